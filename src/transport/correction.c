#include "transport/correction.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "variance/covariance.h"

/* Each unit's own leverage doubles the cost of a fit. It gives way to the average by degrees,
   between 50 and 100 units for each term. */
static double own_leverage_share(const correction_problem *problem) {
  return clamp(2 - 1 / (50 * average_leverage(problem)), 0, 1);
}

bool fit_correction(const context *ctx, const correction_problem *problem, correction_fit *out) {
  const basis *b = &problem->basis;
  const int outputs = problem->residuals.columns, units = problem->clusters.units;
  const matrix hessian = new_matrix(ctx, b->columns, b->columns);
  const matrix gradient = new_matrix(ctx, b->columns, outputs);
  const matrix scratch = new_matrix(ctx, BLOCK_ROWS, outputs);
  double curvatures[BLOCK_ROWS];
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    const matrix block = basis_block(ctx, b, first, count);
    const matrix weighted = row_range(scratch, 0, count);
    scale_rows(problem->weights + first, row_range(problem->residuals, first, count), weighted);
    add_cross_product(block, weighted, false, gradient);
    vector_multiply(count, problem->weights + first, problem->slopes + first, curvatures);
    add_weighted_gram(block, curvatures, hessian);
  }
  for (int j = 0; j < b->columns; j++) *cell(hessian, j, j) += problem->penalties[j];
  if (!invert_positive(ctx, hessian, &out->inverse)) return false;
  out->coefficients = multiply(ctx, out->inverse, gradient);
  out->leverages = new_matrix(ctx, own_leverage_share(problem) > 0 ? units : 0, outputs);
  return true;
}

matrix ridge_step(const context *ctx, const correction_problem *problem, matrix inverse,
                  matrix beta, matrix residuals) {
  const matrix weighted = unfilled_matrix(ctx, residuals.rows, residuals.columns);
  scale_rows(problem->weights, residuals, weighted);
  const matrix gradient = basis_cross_product(ctx, &problem->basis, weighted);
  for (int k = 0; k < beta.columns; k++)
    for (int j = 0; j < beta.rows; j++)
      *cell(gradient, j, k) -= problem->penalties[j] * *cell(beta, j, k);
  return multiply(ctx, inverse, gradient);
}

void subtract_fit(const context *ctx, const correction_problem *problem, matrix beta,
                  matrix residuals) {
  const matrix moves = unfilled_matrix(ctx, residuals.rows, residuals.columns);
  basis_multiply(ctx, &problem->basis, beta, moves);
  scale_rows(problem->slopes, moves, moves);
  matrix_add_scaled(-1, moves, residuals);
}

/* Walks through the rows of up to BLOCK_ROWS neighbouring units, a block at a time. */
typedef struct {
  basis basis; /* in the order of the units */
  clustering clusters;
  int first_unit, position, end;
  matrix block;
  int rows[BLOCK_ROWS];  /* each block row's place in the data */
  int units[BLOCK_ROWS]; /* and its unit, counted from first_unit */
} unit_walk;

static unit_walk start_walk(const correction_problem *problem, unit_index index, int first_unit,
                            int count) {
  return (unit_walk){.basis = basis_on_rows(problem->basis, index.order, problem->basis.rows),
                     .clusters = problem->clusters,
                     .first_unit = first_unit,
                     .position = unit_start(index, first_unit),
                     .end = unit_start(index, first_unit + count)};
}

static bool next_block(const context *ctx, unit_walk *walk) {
  const int count = min_int(BLOCK_ROWS, walk->end - walk->position);
  if (count <= 0) return false;
  walk->block = basis_block(ctx, &walk->basis, walk->position, count);
  for (int i = 0; i < count; i++) {
    walk->rows[i] = basis_row(&walk->basis, walk->position++);
    walk->units[i] = unit_of(walk->clusters, walk->rows[i]) - walk->first_unit;
  }
  return true;
}

/* A row of `scores` for each unit: the sum of w b (r - v b' beta), one output after another. */
static void unit_scores(const context *ctx, const correction_problem *problem, matrix beta,
                        matrix residuals, unit_walk walk, matrix scores) {
  const int terms = beta.rows;
  if (problem->clusters.codes) matrix_fill(0, scores);
  double errors[BLOCK_ROWS] = {0};
  while (next_block(ctx, &walk)) {
    const int count = walk.block.rows;
    for (int k = 0; k < beta.columns; k++) {
      const matrix own = column_range(scores, k * terms, terms);
      multiply_into(walk.block, column_range(beta, k, 1), matrix_view(errors, count, 1));
      for (int i = 0; i < count; i++) {
        const int row = walk.rows[i];
        errors[i] =
            problem->weights[row] * (*cell(residuals, row, k) - problem->slopes[row] * errors[i]);
      }
      if (!problem->clusters.codes) {
        scale_rows(errors, walk.block, own);
        continue;
      }
      for (int j = 0; j < terms; j++)
        for (int i = 0; i < count; i++)
          *cell(own, walk.units[i], j) += errors[i] * *cell(walk.block, i, j);
    }
  }
}

/* The usual hat values, w v b'A b, for units that are single rows. */
static void row_leverages(const context *ctx, const correction_problem *problem, matrix inverse,
                          unit_walk walk, double *out) {
  const void *mark = ctx->mark();
  while (next_block(ctx, &walk)) {
    const double *lengths = row_dots(ctx, walk.block, multiply(ctx, walk.block, inverse));
    for (int i = 0; i < walk.block.rows; i++)
      out[i] = problem->weights[walk.rows[i]] * problem->slopes[walk.rows[i]] * lengths[i];
  }
  ctx->release(mark);
}

/* A cluster's leverage is its share of the Hessian in the direction d = A s in which it moves beta,
   sum(w v (b'd)^2) / s'd. For a single row that is the hat value. */
static void cluster_leverages(const context *ctx, const correction_problem *problem, matrix inverse,
                              unit_walk walk, matrix scores, double *out) {
  const void *mark = ctx->mark();
  const matrix directions = multiply(ctx, scores, inverse);
  const double *whole = row_dots(ctx, scores, directions);
  double own[BLOCK_ROWS] = {0};
  while (next_block(ctx, &walk)) {
    double moves[BLOCK_ROWS] = {0};
    for (int j = 0; j < scores.columns; j++)
      for (int i = 0; i < walk.block.rows; i++)
        moves[i] += *cell(walk.block, i, j) * *cell(directions, walk.units[i], j);
    for (int i = 0; i < walk.block.rows; i++) {
      const int row = walk.rows[i];
      own[walk.units[i]] += problem->weights[row] * problem->slopes[row] * moves[i] * moves[i];
    }
  }
  for (int u = 0; u < scores.rows; u++) out[u] = whole[u] > 0 ? own[u] / whole[u] : 0;
  ctx->release(mark);
}

/* The sum of s s' over the units. */
static matrix score_products(const context *ctx, const correction_problem *problem,
                             const correction_fit *fit, int first, int count) {
  const int terms = problem->basis.columns, units = problem->clusters.units;
  const double average = average_leverage(problem), own_share = own_leverage_share(problem);
  const unit_index index = index_units(ctx, problem->clusters);
  const influence_sums sums = new_influence_sums(ctx, (sampling_design){0}, terms * count);
  const matrix scratch = new_matrix(ctx, BLOCK_ROWS, terms * count);
  for (int unit = 0; unit < units; unit += BLOCK_ROWS) {
    const matrix scores = row_range(scratch, 0, min_int(BLOCK_ROWS, units - unit));
    const unit_walk walk = start_walk(problem, index, unit, scores.rows);
    unit_scores(ctx, problem, column_range(fit->coefficients, first, count),
                column_range(problem->residuals, first, count), walk, scores);
    for (int k = first; fit->leverages.rows > 0 && k < first + count; k++) {
      const matrix own = column_range(scores, (k - first) * terms, terms);
      const matrix leverages = row_range(fit->leverages, unit, scores.rows);
      if (problem->clusters.codes)
        cluster_leverages(ctx, problem, fit->inverse, walk, own, column_of(leverages, k));
      else if (k == 0)
        row_leverages(ctx, problem, fit->inverse, walk, leverages.values);
      else
        matrix_assign(column_range(leverages, 0, 1), column_range(leverages, k, 1));
      for (int u = 0; (problem->clusters.codes || k == 0) && u < leverages.rows; u++)
        *cell(leverages, u, k) = average + own_share * (*cell(leverages, u, k) - average);
      double shrinkages[BLOCK_ROWS];
      for (int u = 0; u < leverages.rows; u++)
        shrinkages[u] = 1 - sqrt(fmax(1 - *cell(leverages, u, k), 0));
      inflate_by_leverage(shrinkages, MOST_LEVERAGE, own);
    }
    add_units(&sums, scores, NULL);
  }
  return summed_covariance(ctx, &sums);
}

matrix correction_covariance(const context *ctx, const correction_problem *problem,
                             const correction_fit *fit, int first, int count) {
  const int terms = problem->basis.columns;
  const matrix out = new_matrix(ctx, terms * count, terms * count);
  const void *mark = ctx->mark();
  const matrix meat = score_products(ctx, problem, fit, first, count);
  if (fit->leverages.rows == 0) matrix_scale(1 / (1 - average_leverage(problem)), meat);
  for (int l = 0; l < count; l++) {
    for (int k = l; k < count; k++) {
      const matrix block = block_at(meat, terms, k, l);
      for (int j = 0; j < terms; j++)
        *cell(block, j, j) += *cell(problem->noise, first + k, first + l) * problem->penalties[j];
      multiply_into(multiply(ctx, fit->inverse, block), fit->inverse, block_at(out, terms, k, l));
    }
  }
  mirror_lower(out);
  ctx->release(mark);
  return out;
}
