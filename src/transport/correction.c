#include "transport/correction.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"

bool fit_correction(const context *ctx, const basis *b, const correction_problem *problem,
                    matrix *inverse, matrix *coefficients) {
  const int outputs = problem->residuals.columns;
  const matrix hessian = new_matrix(ctx, b->columns, b->columns);
  const matrix gradient = new_matrix(ctx, b->columns, outputs);
  const matrix scratch = new_matrix(ctx, BLOCK_ROWS, outputs);
  double curvatures[BLOCK_ROWS];
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, b->rows - first);
    const matrix block = basis_block(ctx, b, NULL, first, count);
    const matrix weighted = row_range(scratch, 0, count);
    scale_rows(problem->weights + first, row_range(problem->residuals, first, count), weighted);
    add_cross_product(block, weighted, false, gradient);
    vector_multiply(count, problem->weights + first, problem->slopes + first, curvatures);
    add_weighted_gram(block, curvatures, hessian);
  }
  for (int j = 0; j < b->columns; j++) *cell(hessian, j, j) += problem->penalties[j];
  if (!invert_positive(ctx, hessian, inverse)) return false;
  *coefficients = multiply(ctx, *inverse, gradient);
  return true;
}

/* Walks through the rows of up to BLOCK_ROWS neighbouring units, a block at a time. */
typedef struct {
  const correction_problem *problem;
  int first_unit, unit, position, end;
  matrix block;
  int rows[BLOCK_ROWS];  /* each block row's place in the data */
  int units[BLOCK_ROWS]; /* and its unit, counted from first_unit */
} unit_walk;

static int unit_start(const correction_problem *problem, int unit) {
  return problem->starts ? problem->starts[unit] : unit;
}

static unit_walk start_walk(const correction_problem *problem, int first_unit, int count) {
  return (unit_walk){.problem = problem,
                     .first_unit = first_unit,
                     .unit = first_unit,
                     .position = unit_start(problem, first_unit),
                     .end = unit_start(problem, first_unit + count)};
}

static bool next_block(const context *ctx, const basis *b, unit_walk *walk) {
  const int *order = walk->problem->order;
  const int count = min_int(BLOCK_ROWS, walk->end - walk->position);
  if (count <= 0) return false;
  walk->block = basis_block(ctx, b, order, walk->position, count);
  for (int i = 0; i < walk->block.rows; i++, walk->position++) {
    while (walk->position >= unit_start(walk->problem, walk->unit + 1)) walk->unit++;
    walk->rows[i] = order ? order[walk->position] : walk->position;
    walk->units[i] = walk->unit - walk->first_unit;
  }
  return true;
}

/* A row of `scores` for each unit from `first_unit`: the sum of w b (r - v b' beta). */
static void unit_scores(const context *ctx, const basis *b, const correction_problem *problem,
                        matrix beta, const double *residuals, int first_unit, matrix scores) {
  if (problem->starts)
    for (int j = 0; j < scores.columns; j++) vector_fill(scores.rows, 0, column_of(scores, j));
  unit_walk walk = start_walk(problem, first_unit, scores.rows);
  double errors[BLOCK_ROWS] = {0};
  while (next_block(ctx, b, &walk)) {
    const int count = walk.block.rows;
    multiply_into(walk.block, beta, matrix_view(errors, count, 1));
    for (int i = 0; i < count; i++) {
      const int row = walk.rows[i];
      errors[i] = problem->weights[row] * (residuals[row] - problem->slopes[row] * errors[i]);
    }
    if (!problem->starts) {
      scale_rows(errors, walk.block, scores);
      continue;
    }
    for (int j = 0; j < scores.columns; j++)
      for (int i = 0; i < count; i++)
        *cell(scores, walk.units[i], j) += errors[i] * *cell(walk.block, i, j);
  }
}

/* A unit's leverage is its share of the Hessian in the direction d = A s in which it moves beta,
   sum(w v (b'd)^2) / s'd. For a single row that is the usual hat value. */
static void unit_inflations(const context *ctx, const basis *b, const correction_problem *problem,
                            matrix inverse, int first_unit, matrix scores, double *out) {
  const double most_leverage = 0.9;
  const void *mark = ctx->mark();
  const matrix directions = multiply(ctx, scores, inverse);
  double own[BLOCK_ROWS] = {0}, whole[BLOCK_ROWS] = {0};
  for (int j = 0; j < scores.columns; j++)
    vector_add_product(scores.rows, column_of(scores, j), column_of(directions, j), whole);
  unit_walk walk = start_walk(problem, first_unit, scores.rows);
  while (next_block(ctx, b, &walk)) {
    double moves[BLOCK_ROWS] = {0};
    for (int j = 0; j < scores.columns; j++)
      for (int i = 0; i < walk.block.rows; i++)
        moves[i] += *cell(walk.block, i, j) * *cell(directions, walk.units[i], j);
    for (int i = 0; i < walk.block.rows; i++) {
      const int row = walk.rows[i];
      own[walk.units[i]] += problem->weights[row] * problem->slopes[row] * moves[i] * moves[i];
    }
  }
  for (int u = 0; u < scores.rows; u++)
    out[u] = whole[u] > 0 ? 1 / (1 - fmin(own[u] / whole[u], most_leverage)) : 1;
  ctx->release(mark);
}

matrix correction_covariance(const context *ctx, const basis *b, const correction_problem *problem,
                             matrix inverse, matrix coefficients, int output, double noise,
                             double *inflations) {
  const matrix meat = new_matrix(ctx, b->columns, b->columns);
  const matrix scratch = new_matrix(ctx, BLOCK_ROWS, b->columns);
  for (int first = 0; first < problem->units; first += BLOCK_ROWS) {
    const matrix scores = row_range(scratch, 0, min_int(BLOCK_ROWS, problem->units - first));
    unit_scores(ctx, b, problem, column_range(coefficients, output, 1),
                column_of(problem->residuals, output), first, scores);
    if (inflations) {
      unit_inflations(ctx, b, problem, inverse, first, scores, inflations + first);
      scale_rows(inflations + first, scores, scores);
    }
    add_cross_product(scores, scores, true, meat);
  }
  mirror_lower(meat);
  for (int j = 0; j < b->columns; j++) *cell(meat, j, j) += noise * problem->penalties[j];
  return sandwich(ctx, inverse, meat);
}
