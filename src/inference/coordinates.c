#include "inference/coordinates.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"

/* Scaling by the largest value first keeps squares of 1e200 and 1e-200 finite. Overwrites
   `centered`. */
static double inverse_spread(int n, double *centered, double center) {
  const value_range range = vector_range(n, centered);
  const double largest = fmax(range.upper, -range.lower);
  if (largest <= 1e-14 * fabs(center)) return 0;
  vector_affine(n, centered, 0, 1 / largest, centered);
  return 1 / (largest * sqrt(vector_dot(n, centered, centered) / n));
}

/* Flags column j and those earlier columns that reproduce it. */
static void flag_dependence(const context *ctx, matrix factor, int j, int *involved) {
  involved[j] = 1;
  const matrix whitener = cholesky_whitener(ctx, square_block(factor, 0, j));
  const matrix row = row_range(column_range(factor, 0, j), j, 1);
  const matrix combination = multiply(ctx, whitener, transpose(ctx, row));
  for (int k = 0; k < j; k++) involved[k] = fabs(combination.values[k]) > 1e-6;
}

bool choose_coordinates(const context *ctx, matrix x, int intercept, int width, coordinates *out,
                        int *involved) {
  const double well_conditioned = 1e-4, collinear = 1e-7;
  const int n = x.rows;
  *out = (coordinates){new_matrix(ctx, width, 1), new_matrix(ctx, width, 1), {0}};
  vector_fill(width, 1, out->scale.values);
  const void *mark = ctx->mark();
  const matrix standard = copy_matrix(ctx, x);
  double *scratch = new_doubles(ctx, (size_t)n);
  for (int j = 0; j < x.columns; j++) {
    if (j == intercept) continue;
    double *values = column_of(standard, j);
    const double center = intercept >= 0 ? vector_sum(n, values) / n : 0;
    vector_affine(n, values, center, 1, scratch);
    out->center.values[j] = is_mostly_zero(n, values) ? 0 : center;
    out->scale.values[j] = inverse_spread(n, scratch, center);
    vector_affine(n, values, out->center.values[j], out->scale.values[j], values);
  }
  if (cholesky(ctx, gram(ctx, standard), well_conditioned)) {
    ctx->release(mark);
    return true;
  }
  const matrix factor = scaled(ctx, 1 / sqrt(n), qr_factor(ctx, standard));
  for (int j = 0; j < x.columns; j++) {
    if (fabs(*cell(factor, j, j)) > collinear) continue;
    flag_dependence(ctx, factor, j, involved);
    return false;
  }
  out->whitener = cholesky_whitener(ctx, factor);
  return true;
}

void standardise(const coordinates *system, matrix loaded) {
  for (int j = 0; j < loaded.columns; j++)
    vector_affine(loaded.rows, column_of(loaded, j), system->center.values[j],
                  system->scale.values[j], column_of(loaded, j));
}

void whiten(const coordinates *system, matrix x, matrix scratch) {
  if (system->whitener.columns == 0) return;
  multiply_into(x, system->whitener, scratch);
  matrix_assign(scratch, x);
}

matrix to_user_coefficients(const context *ctx, const coordinates *system, int covariates,
                            int outputs, int intercept) {
  matrix block = new_matrix(ctx, covariates, covariates);
  for (int j = 0; j < covariates; j++) {
    if (intercept >= 0)
      *cell(block, intercept, j) = -system->center.values[j] * system->scale.values[j];
    *cell(block, j, j) = system->scale.values[j];
  }
  if (system->whitener.columns > 0) block = multiply(ctx, block, system->whitener);
  const matrix out = new_matrix(ctx, covariates * outputs, covariates * outputs);
  for (int k = 0; k < outputs; k++) matrix_assign(block, diagonal_block(out, covariates, k));
  return out;
}
