#include "transport/error_rates.h"

#include "core/vectors.h"
#include "transport/summary.h"
#include "variance/covariance.h"
#include "variance/degrees.h"

void add_rate_covariance(const error_rates *rates, const double *a, const double *b, matrix out) {
  const int classes = rates->means.columns;
  for (int j = 0; j < classes; j++)
    for (int l = rates->is_joint ? 0 : j; l < (rates->is_joint ? classes : j + 1); l++)
      if (a[j] * b[l] != 0) matrix_add_scaled(a[j] * b[l], rate_block(rates, j, l), out);
}

void add_unseen_rows(const measured_rates *source, const double *mean, double rows,
                     matrix covariance) {
  const matrix extremes = source->extremes;
  const int spare = max_int(extremes.columns - source->rates.means.columns, 0);
  const double weight = (1 + spare) / (rows * rows * extremes.columns);
  for (int e = 0; e < extremes.columns; e++) {
    const double *row = column_of(extremes, e);
    for (int b = 0; b < extremes.rows; b++)
      for (int a = 0; a < extremes.rows; a++)
        *cell(covariance, a, b) += weight * (row[a] - mean[a]) * (row[b] - mean[b]);
  }
}

static matrix find_extremes(const context *ctx, matrix predictions) {
  const matrix extremes = new_matrix(ctx, predictions.columns - 1, predictions.columns);
  for (int e = 0; e < predictions.columns; e++) {
    const double *values = column_of(predictions, e);
    const double highest = vector_range(predictions.rows, values).upper;
    int ties = 0;
    for (int i = 0; i < predictions.rows; i++) {
      if (values[i] != highest) continue;
      ties++;
      for (int m = 0; m < extremes.rows; m++) *cell(extremes, m, e) += *cell(predictions, i, m);
    }
    matrix_scale(1.0 / ties, column_range(extremes, e, 1));
  }
  return extremes;
}

/* Fills in class j's mean and sizes, and returns each unit's influence on that mean. Without
   clusters, only the class's own rows are units. */
static matrix class_influence(const context *ctx, const gold_sample *gold, unit_index members,
                              int j, double *mean, double *rows, double *df) {
  const int first = unit_start(members, j), count = unit_start(members, j + 1) - first;
  const int *order = members.order + first, size = gold->predictions.columns - 1;
  double *shares = new_doubles(ctx, (size_t)count);
  for (int i = 0; i < count; i++) shares[i] = gold->weights[order[i]];
  vector_affine(count, shares, 0, 1 / vector_sum(count, shares), shares);
  *rows = kish_size(count, shares);

  const bool is_clustered = gold->clusters.codes != NULL;
  const matrix influence = new_matrix(ctx, is_clustered ? gold->clusters.units : count, size);
  double *unit_shares = new_doubles(ctx, (size_t)influence.rows);
  for (int m = 0; m < size; m++)
    for (int i = 0; i < count; i++) mean[m] += shares[i] * *cell(gold->predictions, order[i], m);
  double units = 0;
  for (int i = 0; i < count; i++) {
    const int unit = is_clustered ? unit_of(gold->clusters, order[i]) : i;
    units += unit_shares[unit] == 0;
    unit_shares[unit] += shares[i];
    for (int m = 0; m < size; m++)
      *cell(influence, unit, m) += shares[i] * (*cell(gold->predictions, order[i], m) - mean[m]);
  }
  *df = weighted_df(influence.rows, unit_shares);
  /* For independent rows, the unseen row does the work of n / (n - 1). */
  if (is_clustered)
    matrix_scale(sqrt(stratum_factor((sampling_design){.strata = 1, .sizes = &units}, 0)),
                 influence);
  return influence;
}

measured_rates measure_error_rates(const context *ctx, const gold_sample *gold) {
  const int size = gold->predictions.columns - 1, classes = gold->classes.units;
  const bool is_joint = gold->clusters.codes != NULL;
  double *rows = new_doubles(ctx, (size_t)classes), *df = new_doubles(ctx, (size_t)classes);
  const error_rates rates = {new_matrix(ctx, size, classes),
                             new_matrix(ctx, size, size * rate_blocks(classes, is_joint)), is_joint,
                             rows};
  const measured_rates out = {rates, df, gold->clusters.units - 1,
                              find_extremes(ctx, gold->predictions)};
  const unit_index members = index_units(ctx, gold->classes);
  matrix *influence = allocate_zeroed(ctx, (size_t)classes, sizeof(matrix));
  for (int j = 0; j < classes; j++)
    influence[j] =
        class_influence(ctx, gold, members, j, column_of(rates.means, j), rows + j, df + j);
  for (int j = 0; j < classes; j++) {
    for (int l = is_joint ? 0 : j; l < (is_joint ? classes : j + 1); l++)
      matrix_assign(cross_product(ctx, influence[j], influence[l]), rate_block(&rates, j, l));
    add_unseen_rows(&out, column_of(rates.means, j), rows[j], rate_block(&rates, j, j));
    ctx->poll();
  }
  return out;
}
