#include "core/regression.h"

#include "core/newton.h"
#include "core/row_pass.h"
#include "core/vectors.h"

void means_into(const regression *model, matrix theta, matrix out) {
  multiply_into(model->x, theta, out);
  if (model->offset.columns > 0) matrix_add_scaled(1, model->offset, out);
  model->family->mean(out);
}

void scores_into(matrix x, matrix residuals, matrix out) {
  for (int k = 0; k < residuals.columns; k++)
    scale_rows(column_of(residuals, k), x, column_range(out, k * x.columns, x.columns));
}

/* Each pair of outputs has a symmetric block of the Hessian. Taking them one by one halves the
   arithmetic for competing outputs, if the blocks are large enough to repay the loop. */
static bool goes_by_blocks(const family *model, int covariates) {
  return !model->competes || covariates >= 9;
}

int hessian_scratch(const family *model, matrix theta) {
  return goes_by_blocks(model, theta.rows) ? theta.rows : 2 * theta.rows * theta.columns;
}

/* The curvature of competing outputs is diag(mean) - mean mean'. This adds the second part. */
static void subtract_mean_products(matrix x, matrix means, const double *weights, matrix scratch,
                                   matrix out) {
  const matrix plain = column_range(scratch, 0, out.rows),
               negated = column_range(scratch, out.rows, out.rows);
  double factors[BLOCK_ROWS];
  scores_into(x, means, plain);
  vector_affine(means.rows, weights, 0, -1, factors);
  scale_rows(factors, plain, negated);
  add_cross_product(negated, plain, true, out);
}

void add_block_hessian(const regression *model, matrix means, const double *weights, matrix scratch,
                       matrix out) {
  const int size = model->x.columns;
  const bool by_blocks = goes_by_blocks(model->family, size);
  double curvature[BLOCK_ROWS];
  for (int k = 0; k < means.columns; k++) {
    for (int l = by_blocks && model->family->competes ? 0 : k; l <= k; l++) {
      const matrix block = block_at(out, size, k, l);
      if (by_blocks) model->family->curvature(means, k, l, curvature);
      vector_multiply(means.rows, weights, by_blocks ? curvature : column_of(means, k), curvature);
      add_cross_product(weighted_rows(curvature, model->x, column_range(scratch, 0, size)),
                        model->x, true, block);
      if (l < k) mirror_lower(block);
    }
  }
  if (!by_blocks) subtract_mean_products(model->x, means, weights, scratch, out);
}

matrix fitted_means(const context *ctx, const regression *model, matrix theta) {
  const matrix means = unfilled_matrix(ctx, model->x.rows, theta.columns);
  means_into(model, theta, means);
  return means;
}

matrix row_scores(const context *ctx, matrix x, matrix residuals) {
  const matrix scores = unfilled_matrix(ctx, x.rows, x.columns * residuals.columns);
  scores_into(x, residuals, scores);
  return scores;
}

matrix regression_scores(const context *ctx, const regression *model, matrix theta) {
  const matrix residuals = fitted_means(ctx, model, theta);
  matrix_add_scaled(-1, model->y, residuals);
  return row_scores(ctx, model->x, residuals);
}

typedef struct {
  const regression *model;
  matrix theta;
  const double *weights;
  bool wants_hessian;
} equation_job;

/* The sums are the score and then the Hessian. */
static void add_equation_block(const void *data, int first, int count, matrix scratch,
                               double *sums) {
  const equation_job *job = data;
  const int covariates = job->theta.rows, outputs = job->theta.columns, size = covariates * outputs;
  regression block = {job->model->family, row_range(job->model->x, first, count), {0}, {0}};
  if (job->model->offset.columns > 0) block.offset = row_range(job->model->offset, first, count);
  const matrix means = column_range(scratch, 0, outputs);
  means_into(&block, job->theta, means);
  if (job->wants_hessian)
    add_block_hessian(&block, means, job->weights + first,
                      column_range(scratch, outputs, scratch.columns - outputs),
                      matrix_view(sums + size, size, size));
  if (job->model->y.columns == 0) return;
  matrix_add_scaled(-1, row_range(job->model->y, first, count), means);
  scale_rows(job->weights + first, means, means);
  add_cross_product(block.x, means, false, matrix_view(sums, covariates, outputs));
}

void add_equation(const context *ctx, const regression *model, matrix theta, const double *weights,
                  double factor, matrix score, matrix hessian) {
  const void *mark = ctx->mark();
  const int size = theta.rows * theta.columns;
  const equation_job job = {model, theta, weights, hessian.columns > 0};
  const row_pass pass = {.add_block = add_equation_block,
                         .data = &job,
                         .rows = model->x.rows,
                         .scratch_columns = theta.columns + hessian_scratch(model->family, theta),
                         .work_per_row = (double)size * (hessian.columns + 4) + 20,
                         .added = (size_t)size * (size_t)(hessian.columns + 1)};
  const matrix sums = matrix_view(run_row_pass(ctx, &pass).values, size, hessian.columns + 1);
  mirror_lower(column_range(sums, 1, hessian.columns));
  matrix_add_scaled(factor, column_range(sums, 1, hessian.columns), hessian);
  if (score.values) matrix_add_scaled(factor, column_range(sums, 0, 1), score);
  ctx->release(mark);
}

matrix regression_hessian(const context *ctx, const regression *model, matrix theta,
                          const double *weights) {
  const int size = theta.rows * theta.columns;
  const matrix hessian = new_matrix(ctx, size, size);
  const regression without_outcome = {model->family, model->x, model->offset, {0}};
  add_equation(ctx, &without_outcome, theta, weights, 1, (matrix){0}, hessian);
  return hessian;
}

matrix weighted_gram(const context *ctx, matrix x, const double *weights) {
  const regression linear = {.family = &gaussian_family, .x = x};
  return regression_hessian(ctx, &linear, new_matrix(ctx, x.columns, 1), weights);
}

typedef struct {
  const regression *model;
  fit_settings settings;
} fit_job;

static void evaluate_fit(const context *ctx, void *data, matrix theta, double last_step,
                         matrix score, matrix hessian) {
  (void)last_step;
  const fit_job *job = data;
  add_equation(ctx, job->model, theta, job->settings.weights, 1, score, hessian);
  if (job->settings.constant.values) matrix_add_scaled(1, job->settings.constant, score);
  vector_add_scaled(score.rows, job->settings.ridge, theta.values, score.values);
  for (int j = 0; j < hessian.rows; j++) *cell(hessian, j, j) += job->settings.ridge;
}

bool fit_regression(const context *ctx, const regression *model, fit_settings settings,
                    matrix theta) {
  fit_job job = {model, settings};
  equation problem = {evaluate_fit, &job, settings.metric, settings.tolerance,
                      model->family->is_linear};
  if (!problem.metric.values && problem.is_linear) {
    problem.metric = identity_matrix(ctx, theta.rows);
  } else if (!problem.metric.values) {
    problem.metric = weighted_gram(ctx, model->x, settings.weights);
    matrix_scale(1 / vector_sum(model->x.rows, settings.weights), problem.metric);
  }
  return find_root(ctx, &problem, theta, settings.direction);
}
