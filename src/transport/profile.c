#include "transport/profile.h"

#include <math.h>

#include "core/vectors.h"

/* Keeps the `size` smallest values seen so far, in rising order. */
static inline void keep_smallest(double *kept, int size, double value) {
  if (value >= kept[size - 1]) return;
  int i = size - 1;
  for (; i > 0 && kept[i - 1] > value; i--) kept[i] = kept[i - 1];
  kept[i] = value;
}

number_profile profile_numbers(const context *ctx, const double *x, int n, int rank) {
  double *smallest = new_doubles(ctx, (size_t)rank), *negated = new_doubles(ctx, (size_t)rank);
  vector_fill(rank, INFINITY, smallest);
  vector_fill(rank, INFINITY, negated);
  int observed = 0;
  for (int i = 0; i < n; i++) {
    if (!isfinite(x[i])) continue;
    observed++;
    keep_smallest(smallest, rank, x[i]);
    keep_smallest(negated, rank, -x[i]);
  }
  if (observed < 3 * rank) return (number_profile){.observed = observed};

  const double lowest = smallest[rank - 1], highest = -negated[rank - 1], range = highest - lowest;
  number_profile out = {.observed = observed, .lowest = lowest, .highest = highest, .mean = lowest};
  if (!isnormal(range)) return out;
  /* Moments of the position within the range cannot overflow, and lose no digits to the origin. */
  const double per_range = 1 / range;
  double sum = 0, squares = 0;
  int between = 0;
  for (int i = 0; i < n; i++) {
    if (!isfinite(x[i])) continue;
    const double position = (clamp(x[i], lowest, highest) - lowest) * per_range;
    sum += position;
    squares += position * position;
    between += (x[i] > lowest) & (x[i] < highest);
  }
  const double mean = sum / observed;
  out.mean = lowest + range * mean;
  out.deviation = range * sqrt(fmax(squares / observed - mean * mean, 0));
  out.is_two_valued = between == 0;
  return out;
}
