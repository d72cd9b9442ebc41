#include "planning/spread.h"

#include <math.h>

#include "core/order.h"
#include "core/vectors.h"
#include "recalibrate/ridge.h"

enum { DEGREE = 3 };
static const double slope_variance = 0.04, largest_log_factor = 4;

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

static double *pool_factors(const context *ctx, const spread_sample *pilot, rank_table table,
                            matrix theta, matrix pool) {
  const matrix linear = new_matrix(ctx, pool.rows, 1);
  for (int first = 0; first < pool.rows; first += BLOCK_ROWS) {
    const void *mark = ctx->mark();
    const int count = min_int(BLOCK_ROWS, pool.rows - first);
    multiply_into(rank_basis(ctx, pilot, table, row_range(pool, first, count)),
                  row_range(theta, 1, theta.rows - 1), row_range(linear, first, count));
    ctx->release(mark);
    ctx->poll();
  }
  double *factors = linear.values;
  vector_affine(pool.rows, factors, -theta.values[0], 1, factors);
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

  const matrix x = unfilled_matrix(ctx, n, basis.columns + 1),
               theta = new_matrix(ctx, x.columns, 1);
  vector_fill(n, 1, x.values);
  matrix_assign(basis, column_range(x, 1, basis.columns));
  double effect = slope_variance, variance = slope_variance, *own = new_doubles(ctx, (size_t)n);
  const prior_blocks slopes = {1, (int[]){1, x.columns}, &effect};
  const ridge_sample sample = {.weights = weights, .units = n};
  /* A fit that fails leaves every factor at one. */
  fit_ridge(ctx, &sample, (regression){&poisson_family, x, {0}, ratios}, slopes, &variance, theta,
            own);
  vector_clamp(n, own, -largest_log_factor, largest_log_factor, own);
  vector_exp(n, own, own);
  return (spread_factors){own, pool_factors(ctx, pilot, table, theta, pool)};
}
