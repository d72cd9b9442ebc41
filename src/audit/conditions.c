#include "audit/conditions.h"

#include <float.h>
#include <string.h>

#include <R_ext/Utils.h>
#include <Rmath.h>

#include "core/order.h"

static const double cut_shares[] = {0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98};
enum { MOST_CUTS = sizeof cut_shares / sizeof cut_shares[0] };

static void add_condition(condition_set *set, relation kind, double value, int first, int last) {
  set->conditions[set->count++] =
      (condition){.relation = kind, .value = value, .first_bin = first, .last_bin = last};
}

static void bin_levels(const context *ctx, const variable *x, int rows, uint8_t *bins,
                       condition_set *set) {
  const int *commonest = falling_order(ctx, count_levels(ctx, x, rows) + 1, x->levels);
  const int kept = imin2(x->levels, MOST_SEARCHED_LEVELS);
  bool *is_common = allocate_zeroed(ctx, (size_t)x->levels + 1, sizeof(bool));
  for (int k = 0; k < kept; k++) is_common[commonest[k] + 1] = true;

  int *bin_of_level = new_ints(ctx, (size_t)x->levels + 1);
  for (int level = 1, bin = 0; level <= x->levels; level++) {
    bin_of_level[level] = is_common[level] ? ++bin : kept + 1;
    if (is_common[level]) add_condition(set, EQUALS, level, bin, bin);
  }
  for (int i = 0; i < rows; i++) bins[i] = (uint8_t)bin_of_level[variable_level(x, i)];
  set->bin_count = kept + 2;
}

/* Puts the values of these increasing ranks, all within [first, end), where sorting would. */
static void place_ranks(double *values, int first, int end, const int *ranks, int count) {
  if (count == 0) return;
  const int middle = count / 2, rank = ranks[middle];
  rPsort(values + first, end - first, rank - first);
  place_ranks(values, first, rank + 1, ranks, middle);
  place_ranks(values, rank, end, ranks + middle + 1, count - middle - 1);
}

/* Writes the distinct percentiles of `count` > 0 values, which are reordered. Returns how many. */
static int find_percentiles(double *values, int count, double *percentiles) {
  int ranks[MOST_CUTS], distinct = 0, found = 0;
  for (int k = 0; k < MOST_CUTS; k++) {
    const int rank = (int)ceil(count * cut_shares[k]) - 1;
    if (distinct == 0 || rank > ranks[distinct - 1]) ranks[distinct++] = rank;
  }
  place_ranks(values, 0, count, ranks, distinct);
  for (int k = 0; k < distinct; k++)
    if (found == 0 || values[ranks[k]] > percentiles[found - 1])
      percentiles[found++] = values[ranks[k]];
  return found;
}

/* A number from `value` to just under `next` with few digits, but no fewer than three. */
static double short_number_below(double value, double next) {
  if (value == floor(value)) return value;
  const int magnitude = (int)floor(log10(fabs(value)));
  for (int digits = imax2(2 - magnitude, 0); digits < DBL_DIG - magnitude; digits++) {
    double rounded = fround(value, digits);
    if (rounded < value) rounded = fround(rounded + pow(10, -digits), digits);
    if (rounded >= value && rounded < next) return rounded;
  }
  return value;
}

/* A cut near `percentile` that reads well. `gap` is the distance to the nearest other one. */
static double readable_cut(const double *values, int count, double percentile, double gap) {
  const double most_tied_share = 0.01;
  double next = INFINITY;
  int ties = 0;
  for (int i = 0; i < count; i++) {
    ties += values[i] == percentile;
    if (values[i] > percentile && values[i] < next) next = values[i];
  }
  /* Rounding must not carry a cut past a value that many rows share. */
  if (ties > most_tied_share * count || isinf(gap)) return short_number_below(percentile, next);
  return fround(percentile, 1 - floor(log10(gap)));
}

static int find_cuts(double *values, int count, bool are_codes, double *cuts) {
  double percentiles[MOST_CUTS];
  const int found = find_percentiles(values, count, percentiles);
  for (int k = 0; k < found; k++) {
    const double below = k > 0 ? percentiles[k] - percentiles[k - 1] : INFINITY;
    const double above = k + 1 < found ? percentiles[k + 1] - percentiles[k] : INFINITY;
    cuts[k] = are_codes ? percentiles[k]
                        : readable_cut(values, count, percentiles[k], fmin(below, above));
  }
  return found;
}

/* Writes the least and the greatest of `count` > 0 values, if there are no others. */
static bool find_two_values(const double *values, int count, double *low, double *high) {
  double other = values[0];
  for (int i = 1; i < count; i++) {
    if (values[i] == values[0] || values[i] == other) continue;
    if (other != values[0]) return false;
    other = values[i];
  }
  *low = fmin(values[0], other);
  *high = fmax(values[0], other);
  return true;
}

static bool is_short(double value) { return value == floor(value) || value == fprec(value, 6); }

static void bin_numbers(const context *ctx, const variable *x, int rows, uint8_t *bins,
                        condition_set *set) {
  double *values = ctx->allocate((size_t)rows, sizeof(double)), cuts[MOST_CUTS], low = 0, high = 0;
  int observed = 0;
  for (int i = 0; i < rows; i++) {
    values[observed] = variable_value(x, i);
    observed += !isnan(values[observed]);
  }
  if (observed == 0) return;

  const bool is_binary = x->levels == 0 && find_two_values(values, observed, &low, &high);
  if (is_binary) cuts[0] = short_number_below(low, high);
  const int count = is_binary ? 1 : find_cuts(values, observed, x->levels > 0, cuts);
  for (int i = 0; i < rows; i++) {
    const double value = variable_value(x, i);
    int bin = !isnan(value);
    for (int k = 0; k < count; k++) bin += value > cuts[k];
    bins[i] = (uint8_t)bin;
  }
  set->bin_count = count + 2;

  if (is_binary && is_short(low) && is_short(high)) {
    add_condition(set, EQUALS, low, 1, 1);
    add_condition(set, EQUALS, high, 2, 2);
  } else {
    for (int k = 0; k < count; k++) add_condition(set, AT_MOST, cuts[k], 1, k + 1);
    for (int k = 0; k < count; k++) add_condition(set, EXCEEDS, cuts[k], k + 2, count + 1);
  }
}

condition_set find_conditions(const context *ctx, const variable *x, bool is_ordered, int rows,
                              int column) {
  uint8_t *bins = allocate_zeroed(ctx, (size_t)rows, sizeof(uint8_t));
  condition_set set = {.bins = bins, .bin_count = 1};
  const void *mark = ctx->mark();
  add_condition(&set, IS_MISSING, 0, 0, 0);
  if (x->levels > 0 && (!is_ordered || x->levels <= 2))
    bin_levels(ctx, x, rows, bins, &set);
  else
    bin_numbers(ctx, x, rows, bins, &set);
  ctx->release(mark);

  int sizes[MOST_BINS] = {0}, useful = 0;
  for (int i = 0; i < rows; i++) sizes[bins[i]]++;
  for (int k = 0; k < set.count; k++) {
    condition *candidate = &set.conditions[k];
    int size = 0;
    for (int bin = candidate->first_bin; bin <= candidate->last_bin; bin++) size += sizes[bin];
    candidate->column = column;
    if (size >= LEAST_SEARCHED_ROWS && size < rows) set.conditions[useful++] = *candidate;
  }
  set.count = useful;
  return set;
}

int select_rows(const condition_set *columns, const rule *group, const int *rows, int count,
                int *members) {
  memmove(members, rows, (size_t)count * sizeof(int));
  for (int k = 0; k < group->count; k++) {
    const condition test = group->conditions[k];
    const uint8_t *bins = columns[test.column].bins;
    int kept = 0;
    for (int i = 0; i < count; i++) {
      const int row = members[i];
      members[kept] = row;
      kept += (bins[row] >= test.first_bin) & (bins[row] <= test.last_bin);
    }
    count = kept;
  }
  return count;
}
