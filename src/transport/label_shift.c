#include "transport/label_shift.h"

#include <math.h>

#include "core/linalg.h"
#include "core/simplex.h"
#include "core/vectors.h"
#include "variance/degrees.h"

/* No share varies more than one that is 0 or 1 with even chances. */
static const double MOST_VARIANCE = 0.25;

static matrix as_column(const double *values, int count) {
  return matrix_view((double *)values, count, 1);
}

void factor_covariance(const context *ctx, matrix covariance) {
  double ridge = 1e-18;
  for (int m = 0; m < covariance.rows; m++) ridge += 1e-10 * *cell(covariance, m, m);
  for (int m = 0; m < covariance.rows; m++) *cell(covariance, m, m) += ridge;
  cholesky(ctx, covariance, 0);
}

static matrix solve_with(const context *ctx, matrix factor, matrix b) {
  const matrix solution = copy_matrix(ctx, b);
  cholesky_solve(factor, solution);
  return solution;
}

misfit measure_misfit(const context *ctx, const shift_problem *problem, const double *shares) {
  const error_rates *rates = problem->rates;
  const int size = rates->means.rows, classes = rates->means.columns;
  misfit out = {.factor = copy_matrix(ctx, problem->covariance),
                .rates = copy_matrix(ctx, rates->means)};
  add_rate_covariance(rates, shares, shares, out.factor);
  factor_covariance(ctx, out.factor);
  const matrix gap =
      difference(ctx, problem->mean, multiply(ctx, rates->means, as_column(shares, classes)));
  out.pull = solve_with(ctx, out.factor, gap);
  out.value = vector_dot(size, gap.values, out.pull.values);
  for (int j = 0; j < classes; j++)
    for (int l = rates->is_joint ? 0 : j; l < (rates->is_joint ? classes : j + 1); l++)
      for (int m = 0; shares[l] > 0 && m < size; m++)
        vector_add_scaled(size, shares[l] * out.pull.values[m],
                          column_of(rate_block(rates, j, l), m), column_of(out.rates, j));
  return out;
}

/* Moves `shares` to the weighted least squares fit, with V and these rates held still. */
static void take_newton_step(const context *ctx, misfit at, matrix rates, int fixed,
                             double *shares) {
  const matrix hessian = cross_product(ctx, rates, solve_with(ctx, at.factor, rates));
  const matrix gradient = scaled(ctx, -1, cross_product(ctx, rates, at.pull));
  minimise_on_simplex(hessian, fixed, gradient.values, shares);
}

double reduce_misfit(const context *ctx, const shift_problem *problem, int fixed, double *shares) {
  const int classes = problem->rates->means.columns;
  const void *mark = ctx->mark();
  misfit at = measure_misfit(ctx, problem, shares);
  for (int step = 0; step < 40 && classes - (fixed >= 0) > 1; step++) {
    double *trial = copy_doubles(ctx, shares, (size_t)classes);
    take_newton_step(ctx, at, at.rates, fixed, trial);
    misfit next = measure_misfit(ctx, problem, trial);
    for (int halving = 0; halving < 8 && next.value > at.value + 1e-9; halving++) {
      for (int j = 0; j < classes; j++) trial[j] = (trial[j] + shares[j]) / 2;
      next = measure_misfit(ctx, problem, trial);
    }
    const double gain = at.value - next.value;
    if (!(gain > 0)) break;
    matrix_assign(as_column(trial, classes), as_column(shares, classes));
    at = next;
    if (gain < 1e-7 * (1 + at.value)) break;
  }
  ctx->release(mark);
  ctx->poll();
  return at.value;
}

/* The mean over the rows that count is a ratio, whose covariance follows by the delta method. */
static void pose_problem(const context *ctx, const measured_rates *source,
                         predicted_population population, shift_problem *problem) {
  const int size = problem->mean.rows;
  const double counted = vector_sum(size + 1, population.mean);
  matrix_fill(0, problem->covariance);
  if (counted < 1e-9) {
    /* Nothing is known, which a variance far above any prediction's own says. */
    matrix_fill(1.0 / (size + 1), problem->mean);
    matrix_add_scaled(1e4, identity_matrix(ctx, size), problem->covariance);
    problem->rows = 1;
    return;
  }
  vector_affine(size, population.mean, 0, 1 / counted, problem->mean.values);
  problem->rows = fmax(population.rows * counted, 1);
  if (isinf(problem->rows)) return;
  const matrix slopes = new_matrix(ctx, size, size + 1);
  for (int b = 0; b <= size; b++)
    for (int a = 0; a < size; a++)
      *cell(slopes, a, b) = ((a == b) - problem->mean.values[a]) / counted;
  if (!population.is_finite)
    matrix_assign(sandwich(ctx, slopes, population.covariance), problem->covariance);
  add_unseen_rows(source, problem->mean.values, problem->rows, problem->covariance);
}

/* Given its rows' classes, a finite population's mean prediction varies only by the classifier's
   errors on them. */
static void keep_classifier_noise(const double *shares, const shift_problem *problem) {
  const error_rates *rates = problem->rates;
  matrix_fill(0, problem->covariance);
  for (int j = 0; j < rates->means.columns; j++)
    matrix_add_scaled(shares[j] * rates->rows[j] / problem->rows, rate_block(rates, j, j),
                      problem->covariance);
}

/* The shares' covariance (B' V^-1 B)^-1 in all but the last, where B has each class's rates less
   the last's. A faint ridge keeps it finite where the classifier can't tell classes apart. */
static matrix linearise(const context *ctx, misfit at, matrix gains) {
  const int classes = at.rates.columns;
  const matrix moves = new_matrix(ctx, classes, classes - 1);
  for (int j = 0; j < classes - 1; j++) {
    *cell(moves, j, j) = 1;
    *cell(moves, classes - 1, j) = -1;
  }
  const matrix slopes = multiply(ctx, at.rates, moves),
               weighted = solve_with(ctx, at.factor, slopes);
  const matrix information = cross_product(ctx, slopes, weighted);
  matrix_add_scaled(1e-6, gram(ctx, moves), information);
  factor_covariance(ctx, information);
  const matrix solved = solve_with(ctx, information, transpose(ctx, moves));
  matrix_assign(transpose(ctx, multiply(ctx, weighted, solved)), gains);
  return multiply(ctx, moves, solved);
}

static void describe_errors(const context *ctx, const measured_rates *source,
                            const shift_problem *problem, double target_df, shift_fit fit,
                            transported *estimates) {
  const error_rates *rates = problem->rates;
  const int classes = rates->means.columns;
  const double *shares = fit.shares;
  const matrix total = linearise(ctx, measure_misfit(ctx, problem, shares), fit.gains);
  const matrix gains = fit.gains, by_class = new_matrix(ctx, classes, classes);
  double inverse_rows = 0;
  for (int j = 0; j < classes; j++) {
    const double *own = quadratic_forms(ctx, gains, rate_block(rates, j, j));
    for (int k = 0; k < classes; k++) *cell(by_class, j, k) = shares[j] * shares[j] * own[k];
    inverse_rows += shares[j] * shares[j] / rates->rows[j];
  }
  const double *in_target = quadratic_forms(ctx, gains, problem->covariance);
  for (int k = 0; k < classes; k++) {
    const double variance = *cell(total, k, k), kept = fmin(MOST_VARIANCE / variance, 1);
    const double df =
        fmin(combined_df(classes, column_of(by_class, k), source->df), source->total_df);
    estimates[k] =
        (transported){.estimate = shares[k],
                      .source = {kept * fmax(variance - in_target[k], 0), df, 1 / inverse_rows},
                      .target = {kept * in_target[k], target_df, problem->rows}};
  }
}

double fit_label_shift(const context *ctx, const measured_rates *source,
                       predicted_population population, shift_problem *problem, shift_fit fit,
                       transported *estimates) {
  const int classes = source->rates.means.columns;
  pose_problem(ctx, source, population, problem);
  vector_fill(classes, 1.0 / classes, fit.shares);
  take_newton_step(ctx, measure_misfit(ctx, problem, fit.shares), source->rates.means, -1,
                   fit.shares);
  if (population.is_finite && problem->rows > 1) keep_classifier_noise(fit.shares, problem);
  const double least = reduce_misfit(ctx, problem, -1, fit.shares);
  describe_errors(ctx, source, problem, population.df, fit, estimates);
  return least;
}

matrix shared_covariance(const context *ctx, const error_rates *rates, const shift_fit *fits,
                         int count) {
  const int size = rates->means.rows, classes = rates->means.columns;
  const matrix out = new_matrix(ctx, count * classes, count * classes);
  for (int g = 0; g < count; g++) {
    for (int h = 0; h <= g; h++) {
      const void *mark = ctx->mark();
      const matrix between = new_matrix(ctx, size, size);
      add_rate_covariance(rates, fits[g].shares, fits[h].shares, between);
      multiply_into(multiply(ctx, fits[g].gains, between), transpose(ctx, fits[h].gains),
                    block_at(out, classes, g, h));
      ctx->release(mark);
    }
    ctx->poll();
  }
  mirror_lower(out);
  return out;
}

void add_target_part(const context *ctx, const shift_fit *fits, const transported *estimates,
                     matrix covariance, matrix out) {
  const int classes = fits->gains.rows, size = fits->gains.columns;
  const matrix slopes = new_matrix(ctx, out.rows, covariance.rows);
  for (int g = 0; g < out.rows / classes; g++)
    matrix_assign(fits[g].gains,
                  column_range(row_range(slopes, g * classes, classes), g * (size + 1), size));
  const matrix own = sandwich(ctx, slopes, covariance);
  double *ratios = new_doubles(ctx, (size_t)out.rows);
  for (int e = 0; e < out.rows; e++)
    if (*cell(own, e, e) > 1e-20) ratios[e] = sqrt(estimates[e].target.variance / *cell(own, e, e));
  scale_rows_and_columns(ratios, own);
  for (int e = 0; e < out.rows; e++) *cell(own, e, e) = estimates[e].target.variance;
  matrix_add_scaled(1, own, out);
}
