#ifndef RECTIFY_MATRIX_H
#define RECTIFY_MATRIX_H

#include "core/context.h"

/* Rows handled at a time: whole tiles that fit the cache, and not a power of two, so that a block's
   columns fall in different cache sets. */
enum { BLOCK_ROWS = 224 };
/* Rows of a product that is used and dropped: enough for several threads, in little memory. */
enum { BATCH_ROWS = 16 * BLOCK_ROWS };

/* A column-major view. Copying the struct never copies the values. */
typedef struct {
  double *values;
  int rows;
  int columns;
  size_t stride; /* distance between the starts of two columns */
} matrix;

static inline matrix matrix_view(double *values, int rows, int columns) {
  return (matrix){values, rows, columns, (size_t)rows};
}

static inline double *column_of(matrix m, int j) { return m.values + (size_t)j * m.stride; }

static inline double *cell(matrix m, int i, int j) { return column_of(m, j) + i; }

static inline matrix row_range(matrix m, int first, int count) {
  return (matrix){m.values + first, count, m.columns, m.stride};
}

static inline matrix column_range(matrix m, int first, int count) {
  return (matrix){column_of(m, first), m.rows, count, m.stride};
}

/* The same range of rows and of columns. */
static inline matrix square_block(matrix m, int first, int size) {
  return row_range(column_range(m, first, size), first, size);
}

/* Of the square blocks of side `size`, that in row k and column l. */
static inline matrix block_at(matrix m, int size, int k, int l) {
  return row_range(column_range(m, l * size, size), k * size, size);
}

static inline matrix diagonal_block(matrix m, int size, int k) { return block_at(m, size, k, k); }

/* These allocate their result, zero-filled where no values are given. */
matrix new_matrix(const context *ctx, int rows, int columns);
matrix unfilled_matrix(const context *ctx, int rows, int columns); /* to be overwritten */
matrix identity_matrix(const context *ctx, int size);
matrix copy_matrix(const context *ctx, matrix m);
matrix transpose(const context *ctx, matrix m);
matrix multiply(const context *ctx, matrix a, matrix b);        /* a b */
matrix cross_product(const context *ctx, matrix a, matrix b);   /* a'b */
matrix gram(const context *ctx, matrix a);                      /* a'a */
matrix row_gram(const context *ctx, matrix a);                  /* a a' */
matrix sandwich(const context *ctx, matrix bread, matrix meat); /* bread meat bread' */

matrix difference(const context *ctx, matrix a, matrix b); /* a - b */
matrix scaled(const context *ctx, double factor, matrix m);
double *row_dots(const context *ctx, matrix a, matrix b); /* the dot product of each pair of rows */
double *quadratic_forms(const context *ctx, matrix rows, matrix a); /* z' a z for each row z */

/* These allocate nothing and are safe inside tasks. */
double matrix_dot(matrix a, matrix b);                /* the sum of the products of their cells */
void center_columns(const double *weights, matrix m); /* by weights that add to one */
void matrix_fill(double value, matrix out);
void matrix_assign(matrix from, matrix to);
void matrix_add_scaled(double factor, matrix m, matrix out);
void matrix_scale(double factor, matrix m);
void scale_rows(const double *factors, matrix m, matrix out);
void scale_rows_and_columns(const double *factors, matrix m);
/* `m` itself when every weight is one, as most are; else its scaled rows, in `out`. */
matrix weighted_rows(const double *weights, matrix m, matrix out);
void mirror_lower(matrix m); /* copies the lower triangle over the upper */

/* out = a b; `out` must not overlap `a`. */
void multiply_into(matrix a, matrix b, matrix out);

/* out += a'b. With `lower_only`, cells above the diagonal are left alone. */
void add_cross_product(matrix a, matrix b, bool lower_only, matrix out);

/* Outside a task, threaded and interruptible: out = a b, out += a b and out += a'b. */
void assign_product(const context *ctx, matrix a, matrix b, matrix out);
void add_product(const context *ctx, matrix a, matrix b, matrix out);
void add_long_cross_product(const context *ctx, matrix a, matrix b, bool lower_only, matrix out);

#endif
