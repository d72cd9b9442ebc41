#include "core/matrix.h"

#include <math.h>
#include <string.h>

#include "core/vectors.h"

matrix new_matrix(const context *ctx, int rows, int columns) {
  return matrix_view(new_doubles(ctx, (size_t)rows * (size_t)columns), rows, columns);
}

matrix unfilled_matrix(const context *ctx, int rows, int columns) {
  return matrix_view(ctx->allocate((size_t)rows * (size_t)columns + 1, sizeof(double)), rows,
                     columns);
}

matrix identity_matrix(const context *ctx, int size) {
  const matrix out = new_matrix(ctx, size, size);
  for (int j = 0; j < size; j++) *cell(out, j, j) = 1;
  return out;
}

matrix copy_matrix(const context *ctx, matrix m) {
  const matrix out = unfilled_matrix(ctx, m.rows, m.columns);
  matrix_assign(m, out);
  return out;
}

matrix transpose(const context *ctx, matrix m) {
  const matrix out = unfilled_matrix(ctx, m.columns, m.rows);
  enum { STRIP = 32 }; /* columns at a time, so that the lines being read stay in the cache */
  for (int first = 0; first < m.columns; first += STRIP)
    for (int i = 0; i < m.rows; i++)
      for (int j = first; j < min_int(first + STRIP, m.columns); j++)
        *cell(out, j, i) = *cell(m, i, j);
  return out;
}

matrix sandwich(const context *ctx, matrix bread, matrix meat) {
  const matrix out = unfilled_matrix(ctx, bread.rows, bread.rows);
  const void *mark = ctx->mark();
  assign_product(ctx, multiply(ctx, bread, meat), transpose(ctx, bread), out);
  ctx->release(mark);
  mirror_lower(out);
  return out;
}

matrix difference(const context *ctx, matrix a, matrix b) {
  const matrix out = unfilled_matrix(ctx, a.rows, a.columns);
  for (int j = 0; j < a.columns; j++)
    vector_subtract(a.rows, column_of(a, j), column_of(b, j), column_of(out, j));
  return out;
}

matrix scaled(const context *ctx, double factor, matrix m) {
  const matrix out = unfilled_matrix(ctx, m.rows, m.columns);
  for (int j = 0; j < m.columns; j++)
    vector_affine(m.rows, column_of(m, j), 0, factor, column_of(out, j));
  return out;
}

double *row_dots(const context *ctx, matrix a, matrix b) {
  double *dots = new_doubles(ctx, (size_t)a.rows);
  for (int j = 0; j < a.columns; j++)
    vector_add_product(a.rows, column_of(a, j), column_of(b, j), dots);
  return dots;
}

double matrix_dot(matrix a, matrix b) {
  double total = 0;
  for (int j = 0; j < a.columns; j++) total += vector_dot(a.rows, column_of(a, j), column_of(b, j));
  return total;
}

/* Scores at their own root have a mean of zero but for rounding. Taking that from a rare level's
   scores would fill in the zeros that products skip. */
static bool is_sparse_and_centered(int n, const double *x, double mean) {
  if (!is_mostly_zero(n, x)) return false;
  const value_range range = vector_range(n, x);
  return n * fabs(mean) <= 1e-10 * (range.upper - range.lower);
}

void center_columns(const double *weights, matrix m) {
  for (int j = 0; j < m.columns; j++) {
    double *x = column_of(m, j);
    const double mean = vector_dot(m.rows, weights, x);
    if (!is_sparse_and_centered(m.rows, x, mean)) vector_affine(m.rows, x, mean, 1, x);
  }
}

void matrix_fill(double value, matrix out) {
  for (int j = 0; j < out.columns; j++) vector_fill(out.rows, value, column_of(out, j));
}

void matrix_assign(matrix from, matrix to) {
  for (int j = 0; j < from.columns; j++)
    memcpy(column_of(to, j), column_of(from, j), (size_t)from.rows * sizeof(double));
}

void matrix_add_scaled(double factor, matrix m, matrix out) {
  for (int j = 0; j < m.columns; j++)
    vector_add_scaled(m.rows, factor, column_of(m, j), column_of(out, j));
}

void matrix_scale(double factor, matrix m) {
  for (int j = 0; j < m.columns; j++)
    vector_affine(m.rows, column_of(m, j), 0, factor, column_of(m, j));
}

void scale_rows(const double *factors, matrix m, matrix out) {
  for (int j = 0; j < m.columns; j++)
    vector_multiply(m.rows, factors, column_of(m, j), column_of(out, j));
}

void scale_rows_and_columns(const double *factors, matrix m) {
  scale_rows(factors, m, m);
  for (int j = 0; j < m.columns; j++) matrix_scale(factors[j], column_range(m, j, 1));
}

matrix weighted_rows(const double *weights, matrix m, matrix out) {
  const value_range range = vector_range(m.rows, weights);
  if (range.lower == 1 && range.upper == 1) return m;
  scale_rows(weights, m, out);
  return out;
}

void mirror_lower(matrix m) {
  for (int j = 0; j < m.columns; j++)
    for (int i = j + 1; i < m.rows; i++) *cell(m, j, i) = *cell(m, i, j);
}
