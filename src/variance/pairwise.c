#include "variance/pairwise.h"

#include <math.h>

#include "core/linalg.h"
#include "core/order.h"
#include "core/sequences.h"
#include "core/vectors.h"

/* Box and Muller's transformation, which makes two rows at a time. */
static void fill_normal(uint64_t *state, matrix out) {
  const double turn = 6.283185307179586;
  for (int j = 0; j < out.columns; j++) {
    for (int i = 0; i + 1 < out.rows; i += 2) {
      const double radius = sqrt(-2 * log(next_uniform(state))), angle = turn * next_uniform(state);
      *cell(out, i, j) = radius * cos(angle);
      *cell(out, i + 1, j) = radius * sin(angle);
    }
  }
}

/* The symmetric root, which does not depend on the signs that LAPACK gives to eigenvectors. */
static matrix symmetric_root(const context *ctx, matrix a) {
  double *values;
  const matrix vectors = positive_eigenvectors(ctx, a, &values);
  for (int k = 0; k < vectors.columns; k++)
    matrix_scale(sqrt(sqrt(values[k])), column_range(vectors, k, 1));
  return row_gram(ctx, vectors);
}

double pairwise_critical_value(const context *ctx, matrix covariance, const int *compared,
                               double alpha, int draws) {
  const int size = covariance.rows, blocks = (draws + BLOCK_ROWS - 1) / BLOCK_ROWS;
  const int count = blocks * BLOCK_ROWS;
  const matrix root = symmetric_root(ctx, covariance);
  const matrix normal = unfilled_matrix(ctx, BLOCK_ROWS, size);
  const matrix z = unfilled_matrix(ctx, BLOCK_ROWS, size);
  const matrix maxima = unfilled_matrix(ctx, BLOCK_ROWS, blocks);
  uint64_t state = 0;
  for (int block = 0; block < blocks; block++) {
    fill_normal(&state, normal);
    multiply_into(normal, root, z);
    double largest[BLOCK_ROWS] = {0};
    for (int j = 0; j < size; j++) {
      for (int i = 0; i < size; i++) {
        const double variance =
            *cell(covariance, i, i) + *cell(covariance, j, j) - 2 * *cell(covariance, i, j);
        if (!compared[i + (size_t)j * size] || !(variance > 0)) continue;
        const double scale = 1 / sqrt(variance), *first = column_of(z, i),
                     *second = column_of(z, j);
        for (int r = 0; r < BLOCK_ROWS; r++) {
          const double gap = (first[r] - second[r]) * scale;
          largest[r] = gap > largest[r] ? gap : largest[r];
        }
      }
    }
    matrix_assign(matrix_view(largest, BLOCK_ROWS, 1), column_range(maxima, block, 1));
    ctx->poll();
  }
  const int position = (int)clamp(ceil((1 - alpha) * (count + 1)), 1, count) - 1;
  return sorted_values(ctx, maxima.values, count)[position];
}
