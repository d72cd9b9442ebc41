#include "transport/basis.h"

#include <math.h>

#include "core/simd.h"
#include "core/vectors.h"

void basis_prepare(const context *ctx, basis *b) {
  b->atom_scratch = new_matrix(ctx, BLOCK_ROWS, b->atom_count + 1);
  b->block_scratch = new_matrix(ctx, BLOCK_ROWS, b->columns);
  vector_fill(BLOCK_ROWS, 1, b->atom_scratch.values);
}

/* Both fill a whole block, so `codes` and `x` must have BLOCK_ROWS entries. */
KERNEL(fill_factor_atom, (int level, const int *codes, double *out), (level, codes, out)) {
  const vector one = SPLAT(1.0), zero = SPLAT(0.0), wanted = SPLAT((double)level);
  for (int i = 0; i < BLOCK_ROWS; i += LANES) {
    const vector code = {codes[i], codes[i + 1], codes[i + 2], codes[i + 3]};
    STORE(out + i, SELECT(level == ATOM_MISSING ? code < one : code == wanted, one, zero));
  }
}

KERNEL(fill_number_atom, (basis_atom atom, double limit, const double *x, double *out),
       (atom, limit, x, out)) {
  const vector one = SPLAT(1.0), zero = SPLAT(0.0), high = SPLAT(limit), low = -high;
  const double per_scale = 1 / atom.scale;
  for (int i = 0; i < BLOCK_ROWS; i += LANES) {
    const vector_bits is_finite = LOAD(x + i) * zero == zero;
    const vector z = SELECT(is_finite, (LOAD(x + i) - atom.center) * per_scale, zero);
    if (atom.level == ATOM_VALUE)
      STORE(out + i, SELECT(z < low, low, SELECT(z > high, high, z)));
    else if (atom.level == ATOM_MISSING)
      STORE(out + i, SELECT(is_finite, zero, one));
    else
      STORE(out + i, SELECT((z < SPLAT(atom.lower)) | (z > SPLAT(atom.upper)), one, zero));
  }
}

matrix basis_block(const context *ctx, const basis *b, const int *order, int first, int count) {
  ctx->poll();
  const bool in_place = !order && count == BLOCK_ROWS;
  int rows[BLOCK_ROWS], codes[BLOCK_ROWS] = {0};
  double numbers[BLOCK_ROWS] = {0};
  const int gathered = in_place ? 0 : count;
  for (int i = 0; i < gathered; i++) rows[i] = order ? order[first + i] : first + i;
  for (int a = 0; a < b->atom_count; a++) {
    const basis_atom atom = b->atoms[a];
    double *out = column_of(b->atom_scratch, a + 1);
    if (atom.codes) {
      for (int i = 0; i < gathered; i++) codes[i] = atom.codes[rows[i]];
      fill_factor_atom(atom.level, in_place ? atom.codes + first : codes, out);
    } else {
      for (int i = 0; i < gathered; i++) numbers[i] = atom.numbers[rows[i]];
      fill_number_atom(atom, b->limit, in_place ? atom.numbers + first : numbers, out);
    }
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
