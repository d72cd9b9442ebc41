#include "planning/leverage.h"

#include "core/vectors.h"

double *variance_along(const context *ctx, const regression *model, matrix theta,
                       matrix direction) {
  const int n = model->x.rows;
  const matrix means = fitted_means(ctx, model, theta), levers = multiply(ctx, model->x, direction);
  double *variance = new_doubles(ctx, (size_t)n), *term = new_doubles(ctx, (size_t)n);
  for (int k = 0; k < theta.columns; k++) {
    ctx->poll();
    for (int l = 0; l < theta.columns; l++) {
      model->family->curvature(means, k, l, term);
      vector_multiply(n, term, column_of(levers, k), term);
      vector_add_product(n, term, column_of(levers, l), variance);
    }
  }
  return variance;
}
