#include "planning/spread.h"

#include <math.h>

#include "core/order.h"
#include "core/vectors.h"
#include "recalibrate/ridge.h"

enum { DEGREE = 3, PRIORS = 5 };
static const double prior_scales[PRIORS] = {0, 0.1, 0.2, 0.4, 0.8};
static const double intercept_scale = 10, largest_log_factor = 4;

/* For at most BLOCK_ROWS values, how many of `sorted` lie below each. The searches advance together
   and without branches, so that their loads overlap. */
static void count_below(const double *sorted, int n, const double *values, int count, int *below) {
  for (int i = 0; i < count; i++) below[i] = 0;
  for (; n > 1; n -= n / 2) {
    const int half = n / 2;
    for (int i = 0; i < count; i++) below[i] += half & -(sorted[below[i] + half - 1] < values[i]);
  }
  for (int i = 0; i < count; i++) below[i] += sorted[below[i]] < values[i];
}

/* For each position, twice the mid-rank of the value there, counted from zero. */
static void tied_ranks(const double *sorted, int n, double *ranks) {
  for (int first = 0, end = 0; first < n; first = end) {
    while (end < n && sorted[end] == sorted[first]) end++;
    vector_fill(end - first, (double)first + end, ranks + first);
  }
}

/* The pilot's features, each in increasing order, and their tied_ranks(). */
typedef struct {
  matrix sorted, ranks;
} rank_table;

/* Legendre polynomials of the mid-rank among `sorted`, with less room for the wavier ones. */
static void expand(const double *sorted, const double *ranks, int n, const double *values,
                   double scale, matrix out) {
  int below[BLOCK_ROWS];
  count_below(sorted, n, values, out.rows, below);
  for (int i = 0; i < out.rows; i++) {
    const bool is_tied = below[i] < n && sorted[below[i]] == values[i];
    const double u = (is_tied ? ranks[below[i]] : 2.0 * below[i]) / n - 1;
    *cell(out, i, 0) = scale * 1.7 * u;
    *cell(out, i, 1) = scale * 0.8 * (3 * u * u - 1);
    *cell(out, i, 2) = scale * 0.5 * (5 * u * u - 3) * u;
  }
}

static matrix rank_basis(const context *ctx, const spread_sample *pilot, rank_table table,
                         matrix features) {
  const matrix basis = unfilled_matrix(ctx, features.rows, DEGREE * features.columns);
  for (int j = 0; j < features.columns; j++)
    for (int first = 0; first < features.rows; first += BLOCK_ROWS) {
      const matrix block = row_range(basis, first, min_int(BLOCK_ROWS, features.rows - first));
      expand(column_of(table.sorted, j), column_of(table.ranks, j), table.sorted.rows,
             column_of(features, j) + first, pilot->importance[j],
             column_range(block, DEGREE * j, DEGREE));
    }
  return basis;
}

/* Squares over their expected values, with mean one, and weights that leave a dispersion of one. */
static void standardise_squares(const spread_sample *pilot, double *ratios, double *weights) {
  const int n = pilot->features.rows;
  vector_multiply(n, pilot->mass, pilot->expected, weights);
  const double total = vector_sum(n, weights);
  const double level = vector_dot(n, pilot->mass, pilot->squares) / total;
  double noise = vector_dot(n, weights, weights) / 10;
  for (int i = 0; i < n; i++) {
    ratios[i] = pilot->squares[i] / pilot->expected[i] / level;
    noise += pow(weights[i] * (ratios[i] - 1), 2);
  }
  vector_affine(n, weights, 0, total / noise, weights);
}

/* The held-out Poisson log-likelihood of one prior; `slopes` apply to the unscaled basis. */
static double try_prior(const context *ctx, matrix basis, double scale, matrix ratios,
                        const double *weights, double *slopes, double *held_out) {
  const matrix x = unfilled_matrix(ctx, basis.rows, basis.columns + 1);
  const matrix theta = new_matrix(ctx, x.columns, 1);
  vector_fill(x.rows, intercept_scale, x.values);
  matrix_assign(scaled(ctx, scale, basis), column_range(x, 1, basis.columns));
  const ridge_sample sample = {.family = &poisson_family, .weights = weights};
  if (!fit_ridge(ctx, &sample, x, ratios, theta, held_out)) return -INFINITY;
  vector_affine(basis.columns, theta.values + 1, 0, scale, slopes);
  vector_clamp(x.rows, held_out, -largest_log_factor, largest_log_factor, held_out);
  double fit = 0;
  for (int i = 0; i < x.rows; i++)
    fit += weights[i] * (ratios.values[i] * held_out[i] - exp(held_out[i]));
  return fit;
}

static matrix shares_by_fit(const context *ctx, const double *fits) {
  const matrix shares = new_matrix(ctx, PRIORS, 1);
  double best = -INFINITY;
  for (int k = 0; k < PRIORS; k++) best = fmax(best, fits[k]);
  if (!isfinite(best)) return shares;
  for (int k = 0; k < PRIORS; k++) shares.values[k] = exp(fits[k] - best);
  matrix_scale(1 / vector_sum(PRIORS, shares.values), shares);
  return shares;
}

static double *pool_factors(const context *ctx, const spread_sample *pilot, rank_table table,
                            matrix slopes, matrix pool) {
  const matrix linear = new_matrix(ctx, pool.rows, 1);
  for (int first = 0; first < pool.rows; first += BLOCK_ROWS) {
    const void *mark = ctx->mark();
    const int count = min_int(BLOCK_ROWS, pool.rows - first);
    multiply_into(rank_basis(ctx, pilot, table, row_range(pool, first, count)), slopes,
                  row_range(linear, first, count));
    ctx->release(mark);
    ctx->poll();
  }
  double *factors = linear.values;
  vector_affine(pool.rows, factors, vector_sum(pool.rows, factors) / pool.rows, 1, factors);
  vector_clamp(pool.rows, factors, -largest_log_factor, largest_log_factor, factors);
  vector_exp(pool.rows, factors, factors);
  return factors;
}

spread_factors learn_spread(const context *ctx, const spread_sample *pilot, matrix pool) {
  const int n = pilot->features.rows;
  const matrix sorted = unfilled_matrix(ctx, n, pilot->features.columns);
  const rank_table table = {sorted, unfilled_matrix(ctx, n, sorted.columns)};
  for (int j = 0; j < sorted.columns; j++) {
    matrix_assign(matrix_view(sorted_values(ctx, column_of(pilot->features, j), n), n, 1),
                  column_range(sorted, j, 1));
    tied_ranks(column_of(sorted, j), n, column_of(table.ranks, j));
  }
  const matrix basis = rank_basis(ctx, pilot, table, pilot->features);
  const matrix ratios = new_matrix(ctx, n, 1);
  double *weights = new_doubles(ctx, (size_t)n);
  standardise_squares(pilot, ratios.values, weights);

  const matrix slopes = new_matrix(ctx, basis.columns, PRIORS);
  const matrix held_out = new_matrix(ctx, n, PRIORS);
  double fits[PRIORS];
  for (int k = 0; k < PRIORS; k++) {
    const void *mark = ctx->mark();
    fits[k] = try_prior(ctx, basis, prior_scales[k], ratios, weights, column_of(slopes, k),
                        column_of(held_out, k));
    ctx->release(mark);
    ctx->poll();
  }
  const matrix shares = shares_by_fit(ctx, fits);
  double *own = multiply(ctx, held_out, shares).values;
  vector_exp(n, own, own);
  return (spread_factors){own,
                          pool_factors(ctx, pilot, table, multiply(ctx, slopes, shares), pool)};
}
