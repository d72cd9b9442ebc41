#include "transport/propensity.h"

#include <math.h>

#include "core/linalg.h"
#include "core/newton.h"
#include "core/vectors.h"

typedef struct {
  const basis *basis;
  const double *in_target, *weights;
  double penalty;
  matrix metric, last_hessian;
} propensity_problem;

static void evaluate(const context *ctx, void *data, matrix theta, double last_step, matrix score,
                     matrix hessian) {
  const propensity_problem *problem = data;
  const basis *b = problem->basis;
  double chances[BLOCK_ROWS] = {0}, errors[BLOCK_ROWS] = {0}, curvatures[BLOCK_ROWS] = {0};
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    const matrix block = basis_block(ctx, b, NULL, first, count);
    multiply_into(block, theta, matrix_view(chances, count, 1));
    vector_logistic(count, chances, chances);
    for (int i = 0; i < count; i++) {
      const double weight = problem->weights[first + i];
      errors[i] = weight * (chances[i] - problem->in_target[first + i]);
      curvatures[i] = weight * chances[i] * (1 - chances[i]);
    }
    add_cross_product(block, matrix_view(errors, count, 1), false, score);
    add_weighted_gram(block, curvatures, hessian);
  }
  matrix_add_scaled(problem->penalty, theta, score);
  for (int j = 0; j < b->columns; j++) *cell(hessian, j, j) += problem->penalty;
  mirror_lower(hessian);
  matrix_assign(hessian, problem->last_hessian);
  /* At the start every chance is a half, so the Hessian is a quarter of the Gram matrix. */
  if (isinf(last_step)) matrix_add_scaled(4.0 / b->rows, hessian, problem->metric);
}

bool fit_propensity(const context *ctx, const basis *b, const double *in_target,
                    const double *weights, matrix *coefficients, matrix *inverse) {
  propensity_problem problem = {.basis = b,
                                .in_target = in_target,
                                .weights = weights,
                                .metric = new_matrix(ctx, b->columns, b->columns),
                                .last_hessian = new_matrix(ctx, b->columns, b->columns)};
  const equation score = {
      .evaluate = evaluate, .data = &problem, .metric = problem.metric, .tolerance = 1e-4};
  *coefficients = new_matrix(ctx, b->columns, 1);
  const double penalties[] = {1e-9, 1e-6, 1e-3};
  for (size_t k = 0; k < sizeof penalties / sizeof *penalties; k++) {
    problem.penalty = penalties[k] * b->rows;
    matrix_fill(0, problem.metric);
    matrix_fill(0, *coefficients);
    if (find_root(ctx, &score, *coefficients, (matrix){0}) &&
        invert_positive(ctx, problem.last_hessian, inverse))
      return true;
  }
  return false;
}
