#include "recalibrate/block_variances.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"

/* Of log v: a block's effect is within a factor of 20 of what is expected, 19 times in 20. */
static const double prior_precision = 1 / (1.5 * 1.5);
/* Keeps the Hessian's digits when the features fit the outcome exactly. */
static const double largest_variance = 1e7;

bool find_posterior(const context *ctx, const quadratic_loss *loss, ridge_posterior *out) {
  const int size = loss->hessian.rows;
  const matrix factor = copy_matrix(ctx, loss->hessian);
  for (int j = 0; j < size; j++) *cell(factor, j, j) += 1;
  if (!cholesky(ctx, factor, 1e-15)) return false;
  out->whitener = cholesky_whitener(ctx, factor);
  out->theta = multiply(ctx, out->whitener, cross_product(ctx, out->whitener, loss->target));
  /* The penalised loss at its least, over the rows less one for the constant. */
  const double least = loss->constant - vector_dot(size, loss->target.values, out->theta.values);
  out->dispersion = loss->has_dispersion
                        ? fmax(least, 1e-14 * loss->constant + 1e-300) / fmax(loss->rows - 1, 1)
                        : 1;
  return isfinite(least);
}

/* MacKay's (1992) step: at the mode, a block's squared coefficients add to its degrees of freedom.
   The prior's slope goes on whichever side keeps both positive. Returns the change in log v. */
static double variance_step(double squares, double freedom, double variance, double effect) {
  const double pull = 2 * prior_precision * log(effect / variance), damping = 2 * prior_precision;
  const double ratio = (squares + fmax(pull, 0) + damping) / (freedom + fmax(-pull, 0) + damping);
  return log(fmin(ratio, largest_variance / variance));
}

bool learn_block_variances(const context *ctx, prior_blocks blocks, quadratic_loss *loss,
                           double *variances, double *growth) {
  enum { MOST_STEPS = 8 };
  const int size = loss->hessian.rows;
  vector_fill(size, 1, growth);
  for (int step = 0; step < MOST_STEPS; step++) {
    const void *mark = ctx->mark();
    ridge_posterior fit;
    if (!find_posterior(ctx, loss, &fit)) return false;
    const double *uncertainty = row_dots(ctx, fit.whitener, fit.whitener);
    double *factors = new_doubles(ctx, (size_t)size), largest_step = 0;
    vector_fill(size, 1, factors);
    for (int b = 0; b < blocks.count; b++) {
      const int first = blocks.starts[b], count = blocks.starts[b + 1] - first;
      const double *theta = fit.theta.values + first;
      const double change = variance_step(vector_dot(count, theta, theta) / fit.dispersion,
                                          count - vector_sum(count, uncertainty + first),
                                          variances[b], blocks.effects[b]);
      variances[b] *= exp(change);
      vector_fill(count, exp(change / 2), factors + first);
      largest_step = fmax(largest_step, fabs(change));
    }
    scale_rows_and_columns(factors, loss->hessian);
    scale_rows(factors, loss->target, loss->target);
    vector_multiply(size, factors, growth, growth);
    ctx->release(mark);
    if (largest_step < 0.2) break;
  }
  return true;
}

/* With S the posterior covariance over the dispersion, Fisher's information for blocks a and b is
   half the sum of squares of their part of I - S. */
bool log_variance_covariance(const context *ctx, prior_blocks blocks, matrix whitener,
                             matrix *out) {
  const matrix unexplained = row_gram(ctx, whitener);
  for (int j = 0; j < unexplained.rows; j++) *cell(unexplained, j, j) -= 1;
  const matrix information = scaled(ctx, prior_precision, identity_matrix(ctx, blocks.count));
  for (int a = 0; a < blocks.count; a++)
    for (int j = blocks.starts[a]; j < blocks.starts[a + 1]; j++)
      for (int b = 0; b < blocks.count; b++) {
        const double *part = cell(unexplained, blocks.starts[b], j);
        *cell(information, b, a) +=
            vector_dot(blocks.starts[b + 1] - blocks.starts[b], part, part) / 2;
      }
  return invert_positive(ctx, information, out);
}
