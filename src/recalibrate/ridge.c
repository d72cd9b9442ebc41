#include "recalibrate/ridge.h"

#include "core/linalg.h"
#include "core/regression.h"
#include "core/vectors.h"

/* In coordinates where the Hessian is the identity, deleting a cluster moves the fit by the d that
   solves (I - sum curvature x x') d = sum residual x. Conjugate gradients need no more steps than
   the cluster has rows, and usually two or three. `points` has a column for each row. */
static void leave_cluster_out(matrix points, const int *rows, int count, const double *residuals,
                              const double *curvature, matrix work, double *linear) {
  const int size = points.rows;
  double *move = column_of(work, 0), *left = column_of(work, 1);
  double *direction = column_of(work, 2), *image = column_of(work, 3);
  matrix_fill(0, work);
  for (int r = 0; r < count; r++)
    vector_add_scaled(size, residuals[rows[r]], column_of(points, rows[r]), left);
  vector_add_scaled(size, 1, left, direction);
  double error = vector_dot(size, left, left);
  const double good_enough = 1e-20 * error;
  for (int step = 0; step < min_int(count, size) && error > good_enough; step++) {
    vector_affine(size, direction, 0, 1, image);
    for (int r = 0; r < count; r++) {
      const double *x = column_of(points, rows[r]);
      vector_add_scaled(size, -curvature[rows[r]] * vector_dot(size, x, direction), x, image);
    }
    const double length = error / vector_dot(size, direction, image), previous = error;
    vector_add_scaled(size, length, direction, move);
    vector_add_scaled(size, -length, image, left);
    error = vector_dot(size, left, left);
    vector_affine(size, direction, 0, error / previous, direction);
    vector_add_scaled(size, 1, left, direction);
  }
  for (int r = 0; r < count; r++)
    linear[rows[r]] += vector_dot(size, column_of(points, rows[r]), move);
}

static void leave_clusters_out(const context *ctx, const ridge_sample *sample, matrix whitened,
                               const double *residuals, const double *curvature, double *linear) {
  const matrix points = transpose(ctx, whitened), work = new_matrix(ctx, whitened.columns, 4);
  const int *rows = sample->by_cluster;
  for (int first = 0, last = 0; first < whitened.rows; first = last) {
    while (last < whitened.rows && sample->cluster[rows[last]] == sample->cluster[rows[first]])
      last++;
    leave_cluster_out(points, rows + first, last - first, residuals, curvature, work, linear);
  }
}

static bool hold_out(const context *ctx, const ridge_sample *sample, const regression *model,
                     matrix theta, double *linear) {
  const int n = model->x.rows;
  const matrix factor = regression_hessian(ctx, model, theta, sample->weights);
  for (int j = 0; j < factor.rows; j++) *cell(factor, j, j) += 1;
  if (!cholesky(ctx, factor, 1e-14)) return false;
  const matrix whitened = multiply(ctx, model->x, cholesky_whitener(ctx, factor));
  const matrix residuals = fitted_means(ctx, model, theta);
  double *curvature = new_doubles(ctx, (size_t)n);
  model->family->curvature(residuals, 0, 0, curvature);
  vector_multiply(n, sample->weights, curvature, curvature);
  matrix_add_scaled(-1, model->y, residuals);
  scale_rows(sample->weights, residuals, residuals);
  multiply_into(model->x, theta, matrix_view(linear, n, 1));
  if (sample->cluster) {
    leave_clusters_out(ctx, sample, whitened, residuals.values, curvature, linear);
    return true;
  }
  const double *distance = row_dots(ctx, whitened, whitened);
  for (int i = 0; i < n; i++)
    linear[i] += distance[i] * residuals.values[i] / (1 - curvature[i] * distance[i]);
  return true;
}

bool fit_ridge(const context *ctx, const ridge_sample *sample, matrix x, matrix y, matrix theta,
               double *held_out) {
  const void *mark = ctx->mark();
  const regression model = {.family = sample->family, .x = x, .y = y};
  const fit_settings settings = {.weights = sample->weights, .ridge = 1, .tolerance = 1e-3};
  const bool fitted = fit_regression(ctx, &model, settings, theta) &&
                      hold_out(ctx, sample, &model, theta, held_out);
  ctx->release(mark);
  return fitted;
}
