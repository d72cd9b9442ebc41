#include "groups/records.h"

#include <math.h>

#include "core/vectors.h"
#include "groups/cells.h"

group_records read_records(const context *ctx, matrix cells, const double *center, matrix outcome,
                           matrix held_out) {
  const int count = cells.columns, outputs = outcome.columns;
  const matrix head = transpose(ctx, row_range(cells, 0, CELL_HEAD));
  const group_records out = {.labeled = outcome.rows,
                             .count = count,
                             .outcome = outcome,
                             .proxy = unfilled_matrix(ctx, count, outputs),
                             .deviations = new_matrix(ctx, count, outputs),
                             .squares = new_matrix(ctx, count, outputs),
                             .predictions = unfilled_matrix(ctx, count, outputs),
                             .answers = column_of(head, CELL_ANSWERS),
                             .rows = column_of(head, CELL_ROWS),
                             .weights = column_of(head, CELL_WEIGHT),
                             .squared_weights = column_of(head, CELL_SQUARED_WEIGHT)};
  for (int i = 0; i < count; i++)
    for (int k = 0; k < outputs; k++) {
      const double *sums = cell(cells, cell_length(k), i);
      *cell(out.predictions, i, k) = sums[CELL_PREDICTION];
      if (i < out.labeled) continue;
      const double mean = sums[CELL_PROXY] / out.weights[i];
      const double deviation = sums[CELL_WEIGHTED_PROXY] - mean * out.squared_weights[i];
      *cell(out.proxy, i, k) = center[k] + mean;
      *cell(out.deviations, i, k) = deviation;
      *cell(out.squares, i, k) =
          fmax(sums[CELL_SQUARED_PROXY] - mean * (sums[CELL_WEIGHTED_PROXY] + deviation), 0);
    }
  matrix_assign(held_out, row_range(out.proxy, 0, out.labeled));
  return out;
}

double outcome_variance(const group_records *r, int k) {
  const double *y = column_of(r->outcome, k), mean = vector_sum(r->labeled, y) / r->labeled;
  double squares = 0;
  for (int i = 0; i < r->labeled; i++) squares += (y[i] - mean) * (y[i] - mean);
  return squares / (r->labeled - 1);
}

group_term new_group_term(const context *ctx, const group_records *records, const int *codes,
                          int groups) {
  const int outputs = records->outcome.columns;
  group_term term = {.groups = {records->count, groups, codes, 1}, .outputs = outputs};
  term.members = index_units(ctx, term.groups);
  term.estimates = ctx->allocate((size_t)groups * (size_t)outputs, sizeof(group_estimate));
  term.shares = new_doubles(ctx, (size_t)records->labeled);
  for (int j = 0; j < groups; j++) {
    group_estimate e = {.estimate = NAN,
                        .se = NAN,
                        .df = NAN,
                        .lower = NAN,
                        .upper = NAN,
                        .least = -INFINITY,
                        .most = INFINITY,
                        .labels_alone_se = NAN,
                        .labelling_variance = NAN,
                        .sampling_variance = NAN,
                        .own_weight = 1,
                        .design_effect = 1};
    for (int m = term.members.starts[j]; m < term.members.starts[j + 1]; m++) {
      const int i = term.members.order[m];
      e.labeled += i < records->labeled;
      e.rows += records->rows[i];
      e.weight += records->weights[i];
    }
    for (int k = 0; k < outputs; k++) estimates_of(&term, j)[k] = e;
  }
  return term;
}
