#include "transport/basis.h"

#include <math.h>

#include "core/vectors.h"

void basis_prepare(const context *ctx, basis *b) {
  b->atom_scratch = new_matrix(ctx, BLOCK_ROWS, b->atom_count + 1);
  b->block_scratch = new_matrix(ctx, BLOCK_ROWS, b->columns);
  vector_fill(BLOCK_ROWS, 1, b->atom_scratch.values);
}

static void fill_factor_atom(const basis_atom *atom, const int *rows, int count, double *out) {
  if (atom->level == ATOM_MISSING)
    for (int i = 0; i < count; i++) out[i] = atom->codes[rows[i]] < 1;
  else
    for (int i = 0; i < count; i++) out[i] = atom->codes[rows[i]] == atom->level;
}

static void fill_number_atom(const basis_atom *atom, double limit, const int *rows, int count,
                             double *out) {
  for (int i = 0; i < count; i++) {
    const double x = atom->numbers[rows[i]];
    out[i] = isfinite(x) ? x : atom->center;
  }
  vector_affine(count, out, atom->center, 1 / atom->scale, out);
  if (atom->level == ATOM_VALUE)
    vector_clamp(count, out, -limit, limit, out);
  else if (atom->level == ATOM_MISSING)
    for (int i = 0; i < count; i++) out[i] = !isfinite(atom->numbers[rows[i]]);
  else
    for (int i = 0; i < count; i++) out[i] = (out[i] < atom->lower) | (out[i] > atom->upper);
}

matrix basis_block(const context *ctx, const basis *b, const int *order, int first, int count) {
  ctx->poll();
  int rows[BLOCK_ROWS];
  for (int i = 0; i < count; i++) rows[i] = order ? order[first + i] : first + i;
  for (int a = 0; a < b->atom_count; a++) {
    const basis_atom *atom = &b->atoms[a];
    double *out = column_of(b->atom_scratch, a + 1);
    if (atom->codes)
      fill_factor_atom(atom, rows, count, out);
    else
      fill_number_atom(atom, b->limit, rows, count, out);
  }
  for (int j = 0; j < b->columns; j++) {
    const int *term = b->terms + 2 * (size_t)j;
    vector_multiply(count, column_of(b->atom_scratch, term[0]), column_of(b->atom_scratch, term[1]),
                    column_of(b->block_scratch, j));
  }
  return row_range(b->block_scratch, 0, count);
}

void basis_multiply(const context *ctx, const basis *b, matrix coefficients, matrix out) {
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    multiply_into(basis_block(ctx, b, NULL, first, count), coefficients,
                  row_range(out, first, count));
  }
}

matrix basis_cross_product(const context *ctx, const basis *b, matrix multipliers) {
  const matrix out = new_matrix(ctx, b->columns, multipliers.columns);
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    add_cross_product(basis_block(ctx, b, NULL, first, count), row_range(multipliers, first, count),
                      false, out);
  }
  return out;
}

/* A group's rows are taken together, so that each sum is a dot product. */
matrix basis_group_sums(const context *ctx, const basis *b, const double *multipliers,
                        const int *groups, int group_count) {
  int *ends = new_ints(ctx, (size_t)group_count + 1), *order = new_ints(ctx, (size_t)b->rows);
  for (int i = 0; i < b->rows; i++) ends[groups[i]]++;
  for (int g = 0; g < group_count; g++) ends[g + 1] += ends[g];
  for (int i = 0; i < b->rows; i++) order[ends[groups[i] - 1]++] = i;

  const matrix out = new_matrix(ctx, group_count, b->columns);
  double gathered[BLOCK_ROWS];
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    const matrix block = basis_block(ctx, b, order, first, count);
    for (int i = 0; i < count; i++) gathered[i] = multipliers[order[first + i]];
    for (int start = 0, run = 0; start < count; start += run) {
      const int g = groups[order[first + start]] - 1;
      run = min_int(ends[g] - first, count) - start;
      for (int j = 0; j < b->columns; j++)
        *cell(out, g, j) += vector_dot(run, cell(block, start, j), gathered + start);
    }
  }
  return out;
}

void add_weighted_gram(matrix block, const double *weights, matrix out) {
  double roots[BLOCK_ROWS];
  for (int i = 0; i < block.rows; i++) roots[i] = sqrt(weights[i]);
  scale_rows(roots, block, block);
  add_cross_product(block, block, true, out);
}
