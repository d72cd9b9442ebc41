#ifndef RECTIFY_TRANSPORT_BASIS_H
#define RECTIFY_TRANSPORT_BASIS_H

#include "core/matrix.h"

/* An atom is one column made from one variable. A positive `level` is the indicator of that factor
   code, and these are the other kinds. */
enum { ATOM_VALUE = 0, ATOM_MISSING = -1, ATOM_OUTSIDE = -2 };

typedef struct {
  const double *numbers; /* NULL for a factor; anything not finite is missing */
  const int *codes;      /* NULL for numbers; anything below 1 is missing */
  int level;
  double center, scale; /* the value is (x - center) / scale, and 0 where x is missing */
  double lower, upper;  /* the values beyond these are outside */
} basis_atom;

/* A design matrix that is never stored: each column is the product of two atoms. */
typedef struct {
  int rows;
  const basis_atom *atoms;
  int atom_count;
  const int *terms; /* 2 x columns; atoms count from 1, and 0 is the constant */
  int columns;
  double limit; /* values are clamped to [-limit, limit] */
  matrix atom_scratch, block_scratch;
} basis;

/* Allocates the scratch space, once the other fields are set. */
void basis_prepare(const context *ctx, basis *b);

/* Up to BLOCK_ROWS rows from position `first` of `order`, or of the data when that is NULL. The
   result lasts until the next call. Polls. */
matrix basis_block(const context *ctx, const basis *b, const int *order, int first, int count);

/* B coefficients, with a row for each row of the data. */
void basis_multiply(const context *ctx, const basis *b, matrix coefficients, matrix out);

/* B' multipliers. */
matrix basis_cross_product(const context *ctx, const basis *b, matrix multipliers);

/* The sum of multiplier * B over each group's rows, as groups x columns. Groups count from 1. */
matrix basis_group_sums(const context *ctx, const basis *b, const double *multipliers,
                        const int *groups, int group_count);

/* Adds block' diag(weights) block to the lower triangle of `out`, and overwrites `block`. */
void add_weighted_gram(matrix block, const double *weights, matrix out);

#endif
