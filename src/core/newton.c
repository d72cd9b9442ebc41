#include "core/newton.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"

static double step_size(const context *ctx, matrix metric, matrix step) {
  const matrix stretched = multiply(ctx, metric, step);
  return sqrt(fabs(vector_dot(step.rows * step.columns, step.values, stretched.values)));
}

/* The loss itself is never computed. A step is bounded, and is halved when the slope at its end
   shows that it went well past the minimum. */
bool find_root(const context *ctx, const equation *problem, matrix theta, matrix direction) {
  const int most_evaluations = 60, size = theta.rows * theta.columns;
  const double longest_step = 4;
  const matrix step = new_matrix(ctx, theta.rows, theta.columns);
  const matrix score = new_matrix(ctx, size, 1), hessian = new_matrix(ctx, size, size);
  double length = INFINITY, starting_slope = 0;
  bool converged = false, failed = false;
  for (int count = 0; count < most_evaluations && !converged && !failed; count++) {
    matrix_fill(0, score);
    matrix_fill(0, hessian);
    problem->evaluate(ctx, problem->data, theta, length, score, hessian);
    const double slope = vector_dot(size, score.values, step.values);
    if (count > 0 && !problem->is_linear && !(slope <= -0.5 * starting_slope)) {
      matrix_scale(0.5, step);
      matrix_add_scaled(-1, step, theta);
      starting_slope /= 2;
      length /= 2;
    } else if (cholesky(ctx, hessian, 1e-12)) {
      vector_affine(size, score.values, 0, -1, step.values);
      cholesky_solve(hessian, matrix_view(step.values, size, 1));
      length = step_size(ctx, problem->metric, step);
      if (!problem->is_linear && length > longest_step) matrix_scale(longest_step / length, step);
      starting_slope = vector_dot(size, score.values, step.values);
      matrix_add_scaled(1, step, theta);
      failed = !isfinite(length);
      converged = !failed && (problem->is_linear || length <= problem->tolerance);
    } else {
      failed = true;
    }
    ctx->poll();
  }
  if (direction.values) matrix_assign(step, direction);
  return converged;
}
