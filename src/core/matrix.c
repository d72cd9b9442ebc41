#include "core/matrix.h"

#include <string.h>

#include "core/simd.h"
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
  for (int i = 0; i < m.rows; i++)
    for (int j = 0; j < m.columns; j++) *cell(out, j, i) = *cell(m, i, j);
  return out;
}

/* Rows that take a small fraction of a second, so that long products can be interrupted. */
static int rows_between_polls(matrix a, matrix b) {
  const double work_per_block = (double)BLOCK_ROWS * (a.columns + 1) * (b.columns + 1);
  return BLOCK_ROWS * (int)clamp(2e8 / work_per_block, 1, 1e4);
}

matrix multiply(const context *ctx, matrix a, matrix b) {
  const matrix out = unfilled_matrix(ctx, a.rows, b.columns);
  const int step = rows_between_polls(a, b);
  for (int first = 0; first < a.rows; first += step) {
    const int count = min_int(step, a.rows - first);
    if (first > 0) ctx->poll();
    multiply_into(row_range(a, first, count), b, row_range(out, first, count));
  }
  return out;
}

static matrix polled_cross_product(const context *ctx, matrix a, matrix b, bool lower_only) {
  const matrix out = new_matrix(ctx, a.columns, b.columns);
  const int step = rows_between_polls(a, b);
  for (int first = 0; first < a.rows; first += step) {
    const int count = min_int(step, a.rows - first);
    if (first > 0) ctx->poll();
    add_cross_product(row_range(a, first, count), row_range(b, first, count), lower_only, out);
  }
  return out;
}

matrix cross_product(const context *ctx, matrix a, matrix b) {
  return polled_cross_product(ctx, a, b, false);
}

matrix gram(const context *ctx, matrix a) {
  const matrix out = polled_cross_product(ctx, a, a, true);
  mirror_lower(out);
  return out;
}

matrix sandwich(const context *ctx, matrix bread, matrix meat) {
  const matrix out = multiply(ctx, multiply(ctx, bread, meat), transpose(ctx, bread));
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

void mirror_lower(matrix m) {
  for (int j = 0; j < m.columns; j++)
    for (int i = j + 1; i < m.rows; i++) *cell(m, j, i) = *cell(m, i, j);
}

/* Thirty-two rows of the result stay in registers while the columns of `a` stream past. */
KERNEL(multiply_into, (matrix a, matrix b, matrix out), (a, b, out)) {
  enum { TILE = 8 };
  int i = 0;
  for (; i + TILE * LANES <= a.rows; i += TILE * LANES) {
    for (int k = 0; k < b.columns; k++) {
      vector sums[TILE];
#pragma GCC unroll 8
      for (int t = 0; t < TILE; t++) sums[t] = SPLAT(0.0);
      for (int j = 0; j < a.columns; j++) {
        const double factor = *cell(b, j, k);
        const double *x = cell(a, i, j);
        if (factor == 0) continue;
#pragma GCC unroll 8
        for (size_t t = 0; t < TILE; t++) sums[t] += LOAD(x + t * LANES) * factor;
      }
#pragma GCC unroll 8
      for (int t = 0; t < TILE; t++) STORE(cell(out, i + t * LANES, k), sums[t]);
    }
  }
  for (int k = 0; k < b.columns && i < a.rows; k++) {
    vector_fill(a.rows - i, 0, cell(out, i, k));
    for (int j = 0; j < a.columns; j++)
      if (*cell(b, j, k) != 0)
        vector_add_scaled(a.rows - i, *cell(b, j, k), cell(a, i, j), cell(out, i, k));
  }
}

enum { TILE_SIDE = 3 };

/* A 3 x 3 tile of a'b. Past the edge it repeats the last column, and the caller drops the extra. */
ALWAYS_INLINE void cross_tile(matrix a, int first_a, matrix b, int first_b,
                              double tile[TILE_SIDE][TILE_SIDE]) {
  const double *x[TILE_SIDE], *y[TILE_SIDE];
  vector sums[TILE_SIDE][TILE_SIDE];
#pragma GCC unroll 3
  for (int s = 0; s < TILE_SIDE; s++) {
    x[s] = column_of(a, min_int(first_a + s, a.columns - 1));
    y[s] = column_of(b, min_int(first_b + s, b.columns - 1));
    sums[s][0] = sums[s][1] = sums[s][2] = SPLAT(0.0);
  }
  int i = 0;
  for (; i + LANES <= a.rows; i += LANES) {
    const vector y0 = LOAD(y[0] + i), y1 = LOAD(y[1] + i), y2 = LOAD(y[2] + i);
#pragma GCC unroll 3
    for (int s = 0; s < TILE_SIDE; s++) {
      const vector value = LOAD(x[s] + i);
      sums[s][0] += value * y0;
      sums[s][1] += value * y1;
      sums[s][2] += value * y2;
    }
  }
#pragma GCC unroll 3
  for (int s = 0; s < TILE_SIDE; s++)
#pragma GCC unroll 3
    for (int t = 0; t < TILE_SIDE; t++) tile[s][t] = SUM_LANES(sums[s][t]);
  for (; i < a.rows; i++)
    for (int s = 0; s < TILE_SIDE; s++)
      for (int t = 0; t < TILE_SIDE; t++) tile[s][t] += x[s][i] * y[t][i];
}

KERNEL(add_block_cross_product, (matrix a, matrix b, bool lower_only, matrix out),
       (a, b, lower_only, out)) {
  for (int k = 0; k < b.columns; k += TILE_SIDE) {
    for (int j = lower_only ? k : 0; j < a.columns; j += TILE_SIDE) {
      double tile[TILE_SIDE][TILE_SIDE];
      cross_tile(a, j, b, k, tile);
      for (int t = 0; t < min_int(TILE_SIDE, b.columns - k); t++)
        for (int s = lower_only && j == k ? t : 0; s < min_int(TILE_SIDE, a.columns - j); s++)
          *cell(out, j + s, k + t) += tile[s][t];
    }
  }
}

void add_cross_product(matrix a, matrix b, bool lower_only, matrix out) {
  if (b.columns == 1) {
    for (int j = 0; j < a.columns; j++)
      out.values[j] += vector_dot(a.rows, column_of(a, j), b.values);
    return;
  }
  for (int first = 0; first < a.rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, a.rows - first);
    add_block_cross_product(row_range(a, first, count), row_range(b, first, count), lower_only,
                            out);
  }
}
