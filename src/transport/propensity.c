#include "transport/propensity.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"

/* The penalised loss at `coefficients`; adds its negative gradient and its Hessian to zeros. */
static double evaluate(const context *ctx, const basis *b, const double *in_target,
                       const double *weights, matrix coefficients, matrix descent, matrix hessian) {
  const double penalty = 1e-9 * b->rows;
  double loss = 0, logits[BLOCK_ROWS] = {0}, chances[BLOCK_ROWS] = {0};
  double errors[BLOCK_ROWS] = {0}, curvatures[BLOCK_ROWS] = {0};
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    const matrix block = basis_block(ctx, b, NULL, first, count);
    multiply_into(block, coefficients, matrix_view(logits, count, 1));
    vector_logistic(count, logits, chances);
    for (int i = 0; i < count; i++) {
      const double w = weights[first + i], y = in_target[first + i], p = chances[i];
      loss += w * (fmax(logits[i], 0) - y * logits[i] - log(fmax(p, 1 - p)));
      errors[i] = w * (y - p);
      curvatures[i] = w * p * (1 - p);
    }
    add_cross_product(block, matrix_view(errors, count, 1), false, descent);
    add_weighted_gram(block, curvatures, hessian);
  }
  matrix_add_scaled(-penalty, coefficients, descent);
  for (int j = 0; j < b->columns; j++) *cell(hessian, j, j) += penalty;
  return loss + penalty / 2 * vector_dot(b->columns, coefficients.values, coefficients.values);
}

bool fit_propensity(const context *ctx, const basis *b, const double *in_target,
                    const double *weights, matrix *coefficients, matrix *inverse) {
  enum { MOST_PASSES = 200 };
  const double tolerance = 1e-12 * b->rows;
  *coefficients = new_matrix(ctx, b->columns, 1);
  const matrix step = new_matrix(ctx, b->columns, 1);
  double best_loss = INFINITY;
  for (int pass = 0; pass < MOST_PASSES; pass++) {
    const void *mark = ctx->mark();
    const matrix descent = new_matrix(ctx, b->columns, 1);
    const matrix hessian = new_matrix(ctx, b->columns, b->columns);
    const double loss = evaluate(ctx, b, in_target, weights, *coefficients, descent, hessian);
    if (loss <= best_loss + tolerance) {
      best_loss = loss;
      const matrix factor = copy_matrix(ctx, hessian);
      if (!cholesky(ctx, factor, 0)) return false;
      matrix_assign(descent, step);
      cholesky_solve(factor, step);
      matrix_add_scaled(1, step, *coefficients);
      if (vector_dot(b->columns, step.values, descent.values) < tolerance)
        return invert_positive(ctx, hessian, inverse);
    } else {
      matrix_scale(0.5, step);
      matrix_add_scaled(-1, step, *coefficients);
    }
    ctx->release(mark);
  }
  return false;
}
