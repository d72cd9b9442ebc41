#include "core/variable.h"

#include <string.h>

#include "core/matrix.h"
#include "core/simd.h"

KERNEL(integers_to_doubles, (int n, const int *x, double *out), (n, x, out)) {
  int i = 0;
  for (; i + LANES <= n; i += LANES) {
    const vector values = {x[i], x[i + 1], x[i + 2], x[i + 3]};
    STORE(out + i, SELECT(values == (double)INT_MIN, SPLAT((double)NAN), values));
  }
  for (; i < n; i++) out[i] = x[i] == INT_MIN ? (double)NAN : x[i];
}

/* Rows that leave out only the few labeled ones are mostly in runs. */
static void gather(const double *values, const int *index, int count, double *out) {
  enum { RUN = 8 };
  for (int first = 0; first < count; first += RUN) {
    if (first + RUN <= count && index[first + RUN - 1] - index[first] == RUN - 1)
      memcpy(out + first, values + index[first] - 1, RUN * sizeof(double));
    else
      for (int i = first; i < first + RUN && i < count; i++) out[i] = values[index[i] - 1];
  }
}

const double *read_variable(const variable *x, row_set rows, int first, int count, double *buffer) {
  const int *index = rows.index ? rows.index + first : NULL;
  const bool is_run = !index || index[count - 1] - index[0] == count - 1;
  const int start = index ? index[0] - 1 : first;
  if (x->reals) {
    /* With many columns there are more streams than the processor follows by itself. */
    const int next = first + 2 * count <= rows.count ? count : 0;
    for (int i = 0; i < next; i += 8) __builtin_prefetch(x->reals + start + count + i, 0, 2);
    if (is_run) return x->reals + start;
    gather(x->reals, index, count, buffer);
    return buffer;
  }
  int gathered[BLOCK_ROWS];
  if (!is_run)
    for (int i = 0; i < count; i++) gathered[i] = x->integers[index[i] - 1];
  const variable block = {.integers = is_run ? x->integers + start : gathered,
                          .levels = x->levels,
                          .lookup = x->lookup};
  if (x->lookup)
    for (int i = 0; i < count; i++) buffer[i] = variable_value(&block, i);
  else
    integers_to_doubles(count, block.integers, buffer);
  return buffer;
}

double *count_levels(const context *ctx, const variable *x, int rows) {
  double *counts = new_doubles(ctx, (size_t)x->levels + 1);
  for (int i = 0; i < rows; i++) counts[variable_level(x, i)]++;
  return counts;
}
