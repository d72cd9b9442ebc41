#include "cate/heterogeneity.h"

#include <math.h>

#include "core/simplex.h"
#include "core/vectors.h"
#include "variance/covariance.h"

/* Fills `out` with x less its weighted mean; with 0 where x is missing, or if x is constant up to
   rounding. */
static void center(const effect_sample *sample, const double *x, double *out) {
  const int rows = sample->clusters.rows;
  double total = 0, weight = 0, least = INFINITY, most = -INFINITY;
  for (int i = 0; i < rows; i++) {
    if (isnan(x[i])) continue;
    total += sample->weights[i] * x[i];
    weight += sample->weights[i];
    least = fmin(least, x[i]);
    most = fmax(most, x[i]);
  }
  const bool varies = most - least > 1e-12 * fmax(fabs(least), fabs(most));
  for (int i = 0; i < rows; i++) out[i] = varies && !isnan(x[i]) ? x[i] - total / weight : 0;
}

double trend_statistic(const context *ctx, const effect_sample *sample, const double *u) {
  const void *mark = ctx->mark();
  const int rows = sample->clusters.rows;
  const matrix products = unfilled_matrix(ctx, rows, 1);
  double *deviations = unfilled_matrix(ctx, rows, 1).values;
  center(sample, u, products.values);
  center(sample, sample->scores, deviations);
  for (int i = 0; i < rows; i++) products.values[i] *= sample->weights[i] * deviations[i];
  const double total = vector_sum(rows, products.values), units = sample->clusters.units;
  const matrix variance =
      design_covariance(ctx, (sampling_design){.strata = 1, .sizes = &units},
                        sum_within_units(ctx, sample->clusters, products), NULL);
  const double statistic = *variance.values > 0 ? total / sqrt(*variance.values) : (double)NAN;
  ctx->release(mark);
  ctx->poll();
  return statistic;
}

static int level_statistics(const context *ctx, const effect_sample *sample, const variable *factor,
                            double *column, double *out) {
  const int rows = sample->clusters.rows;
  const double *counts = count_levels(ctx, factor, rows);
  int tested = 0;
  for (int level = 0; level <= factor->levels; level++) {
    if (counts[level] * MOST_TESTED_LEVELS < rows) continue;
    for (int i = 0; i < rows; i++) column[i] = variable_level(factor, i) == level;
    out[tested++] = trend_statistic(ctx, sample, column);
  }
  return tested;
}

static int number_statistics(const context *ctx, const effect_sample *sample,
                             const variable *number, double *column, double *out) {
  const int rows = sample->clusters.rows;
  for (int i = 0; i < rows; i++) column[i] = variable_value(number, i);
  out[0] = trend_statistic(ctx, sample, column);
  center(sample, column, column);
  for (int i = 0; i < rows; i++) column[i] *= column[i];
  out[1] = trend_statistic(ctx, sample, column);
  return 2;
}

int feature_statistics(const context *ctx, const effect_sample *sample, const variable *feature,
                       double *out) {
  const void *mark = ctx->mark();
  double *column = unfilled_matrix(ctx, sample->clusters.rows, 1).values;
  const int count = feature->levels > 0 ? level_statistics(ctx, sample, feature, column, out)
                                        : number_statistics(ctx, sample, feature, column, out);
  ctx->release(mark);
  return count;
}

/* The products of each candidate's errors with each other's. The last is the constant. */
static matrix error_products(const context *ctx, const effect_sample *sample, matrix candidates) {
  const int rows = candidates.rows, count = candidates.columns;
  const matrix errors = unfilled_matrix(ctx, rows, count + 1);
  double *deviations = column_of(errors, count);
  center(sample, sample->scores, deviations);
  for (int k = 0; k < count; k++) {
    double *own = column_of(errors, k);
    center(sample, column_of(candidates, k), own);
    for (int i = 0; i < rows; i++) own[i] = deviations[i] - own[i];
  }
  for (int k = 0; k <= count; k++)
    for (int i = 0; i < rows; i++) *cell(errors, i, k) *= sqrt(sample->weights[i]);
  return gram(ctx, errors);
}

/* Minimises a' P a over the simplex, starting from the constant. */
double *stack_candidates(const context *ctx, const effect_sample *sample, matrix candidates) {
  const int constant = candidates.columns;
  const matrix products = error_products(ctx, sample, candidates);
  double *shares = new_doubles(ctx, (size_t)constant + 1);
  shares[constant] = 1;
  const double constant_loss = *cell(products, constant, constant);
  if (!(constant_loss > 0)) return shares;
  /* In units of one row's variance, since the solver's tolerance is absolute. */
  matrix_scale(candidates.rows / constant_loss, products);
  double *gradient = copy_doubles(ctx, column_of(products, constant), (size_t)constant + 1);
  minimise_on_simplex(products, -1, gradient, shares);
  return shares;
}
