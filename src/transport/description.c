#include "transport/description.h"

#include <math.h>

#include "core/order.h"
#include "core/vectors.h"

/* A factor's commonest levels can be terms. Any other that holds one row in ROWS_PER_LEVEL is only
   described. */
enum { COMMONEST_LEVELS = 32, ROWS_PER_LEVEL = 400 };

/* A column's finite values after top-coding: those beyond the LEAST_CELL_ROWSth from either end are
   moved to it, so that no single row, however extreme, shows in the result. */
typedef struct {
  int observed;
  double lowest, highest, mean, deviation; /* all 0 with fewer than 3 * LEAST_CELL_ROWS values */
  bool is_two_valued;
} number_profile;

/* Keeps the `size` smallest values seen so far, in rising order. */
static inline void keep_smallest(double *kept, int size, double value) {
  if (value >= kept[size - 1]) return;
  int i = size - 1;
  for (; i > 0 && kept[i - 1] > value; i--) kept[i] = kept[i - 1];
  kept[i] = value;
}

static number_profile profile_numbers(variable x, int n) {
  const int rank = LEAST_CELL_ROWS;
  double smallest[LEAST_CELL_ROWS], negated[LEAST_CELL_ROWS];
  vector_fill(rank, INFINITY, smallest);
  vector_fill(rank, INFINITY, negated);
  int observed = 0;
  for (int i = 0; i < n; i++) {
    const double value = variable_value(&x, i);
    if (!isfinite(value)) continue;
    observed++;
    keep_smallest(smallest, rank, value);
    keep_smallest(negated, rank, -value);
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
    const double value = variable_value(&x, i);
    if (!isfinite(value)) continue;
    const double position = (clamp(value, lowest, highest) - lowest) * per_range;
    sum += position;
    squares += position * position;
    between += (value > lowest) & (value < highest);
  }
  const double mean = sum / observed;
  out.mean = lowest + range * mean;
  out.deviation = range * sqrt(fmax(squares / observed - mean * mean, 0));
  out.is_two_valued = between == 0;
  return out;
}

static void add_function(source_description *out, basis_function f, function_kind kind,
                         double outside) {
  out->functions[out->count] = f;
  out->kinds[out->count] = kind;
  out->outside[out->count++] = outside;
}

/* The end of the usual range, widened to a coarse grid so that it is nobody's value. */
static double range_end(double distance, double scale) {
  return ceil(4 * distance / scale + 1) / 4;
}

static void describe_numbers(const variable *x, int column, source_description *out) {
  const number_profile profile = profile_numbers(*x, out->rows);
  const bool varies = profile.deviation > 1e-12 * fabs(profile.mean);
  const function_kind kind =
      !varies ? KIND_NONE : (profile.is_two_valued ? KIND_INDICATOR : KIND_NUMBER);
  basis_function f = {column, LEVEL_VALUE, profile.mean, profile.deviation, -INFINITY, INFINITY};
  if (kind != KIND_NUMBER) {
    f.center = profile.lowest;
    f.scale = varies ? profile.highest - profile.lowest : fmax(fabs(f.center), 1);
  }
  if (profile.observed >= 3 * LEAST_CELL_ROWS) {
    f.lower = -range_end(f.center - profile.lowest, f.scale);
    f.upper = range_end(profile.highest - f.center, f.scale);
  }
  const bool is_often_missing = out->rows - profile.observed >= LEAST_CELL_ROWS;
  add_function(out, f, kind, 0);
  f.level = LEVEL_MISSING;
  add_function(out, f, is_often_missing && varies ? KIND_INDICATOR : KIND_NONE, !is_often_missing);
  f.level = LEVEL_OUTSIDE;
  add_function(out, f, KIND_NONE, 1);
}

static void describe_factor(const context *ctx, const variable *x, int column,
                            source_description *out) {
  const void *mark = ctx->mark();
  const int positions = x->levels + 1;
  double *counts = new_doubles(ctx, (size_t)positions), others = out->rows;
  for (int i = 0; i < out->rows; i++) counts[level_position(x, i)]++;
  const int *ranked = falling_order(ctx, counts, positions);
  int *is_kept = new_ints(ctx, (size_t)positions), *is_term = new_ints(ctx, (size_t)positions);
  for (int rank = 0; rank < positions; rank++) {
    const double count = counts[ranked[rank]];
    const bool is_common = rank < COMMONEST_LEVELS || count * ROWS_PER_LEVEL >= out->rows;
    is_kept[ranked[rank]] = is_common && count >= LEAST_CELL_ROWS;
    is_term[ranked[rank]] = is_kept[ranked[rank]] && rank < COMMONEST_LEVELS;
    if (is_term[ranked[rank]]) others -= count;
  }
  /* The intercept stands for the other levels, joined by the commonest when they are too few. */
  const int reference = others < LEAST_CELL_ROWS ? ranked[0] : -1;
  for (int k = 0; k < positions; k++) {
    const basis_function f = {.column = column, .level = level_at(x, k), .scale = 1};
    if (is_kept[k])
      add_function(out, f, is_term[k] && k != reference ? KIND_INDICATOR : KIND_NONE, -1);
  }
  ctx->release(mark);
}

source_description describe_source(const context *ctx, const variable *variables,
                                   variable_layout layout, const int *is_repeat,
                                   const double *weights, int rows) {
  size_t room = 0;
  for (int j = 0; j < layout.count; j++)
    room += 3 + (size_t)min_int(variables[j].levels, ROWS_PER_LEVEL);
  source_description out = {.layout = layout,
                            .rows = rows,
                            .functions = allocate_zeroed(ctx, room, sizeof(basis_function)),
                            .kinds = allocate_zeroed(ctx, room, sizeof(function_kind)),
                            .outside = new_doubles(ctx, room)};
  for (int j = 0; j < layout.count; j++) {
    ctx->poll();
    if (is_repeat[j]) continue;
    if (layout.is_factor[j] && !variables[j].reals)
      describe_factor(ctx, &variables[j], j, &out);
    else
      describe_numbers(&variables[j], j, &out);
  }
  out.means = function_means(ctx, &out, variables, weights, rows);
  return out;
}

basis_plan described_plan(const source_description *source, const basis_term *terms, int count) {
  const double limit = 6; /* standard deviations, so that no square dominates a sum */
  return (basis_plan){source->functions, source->count, terms, count, limit};
}

double *function_means(const context *ctx, const source_description *source,
                       const variable *variables, const double *weights, int rows) {
  double *means = new_doubles(ctx, (size_t)source->count);
  const void *mark = ctx->mark();
  const basis b = bind_basis(ctx, described_plan(source, NULL, 0), variables, rows);
  const double *sums = basis_sums(ctx, &b, weights), total = vector_sum(rows, weights);
  for (int j = 0; j < source->count; j++) means[j] = sums[j] / total;
  ctx->release(mark);
  return means;
}
