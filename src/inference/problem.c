#include "inference/problem.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/guard.h"
#include "inference/population.h"

static void assign_weights(problem *p, bool fills_in) {
  const int n = labeled_count(p);
  const double *weights = sampling_weights(p);
  matrix probability = load_columns(p->ctx, p->input->label_probability, p->input->labeled.rows);
  if (is_all_labeled(p)) probability.columns = 0;
  p->pooled = fills_in || probability.columns > 0;
  p->outcome_weights = copy_doubles(p->ctx, weights, (size_t)n);
  for (int i = 0; i < n && probability.columns > 0; i++)
    p->outcome_weights[i] /= probability.values[i];
  p->pooled_scale = 1 / vector_sum(n, p->outcome_weights);
  p->prediction_weights = copy_doubles(p->ctx, p->outcome_weights, (size_t)n);
  if (p->pooled) vector_add_scaled(n, -1, weights, p->prediction_weights);
  vector_affine(n, p->outcome_weights, 0, p->pooled_scale, p->outcome_weights);
  vector_affine(n, p->prediction_weights, 0, p->pooled_scale, p->prediction_weights);
}

static void read_groups(problem *p) {
  const matrix groups = role_columns(&p->input->labeled, p->loaded, ROLE_GROUP);
  if (groups.columns == 0) return;
  p->groups = new_ints(p->ctx, (size_t)groups.rows);
  const int few_clusters = 2000;
  p->cluster_units = p->input->clusters <= few_clusters ? p->input->clusters : 0;
  for (int i = 0; i < groups.rows; i++) {
    p->groups[i] = (int)groups.values[i];
    p->cluster_units = max_int(p->cluster_units, p->groups[i] + 1);
  }
}

fit_status load_problem(const context *ctx, const problem_input *input, bool fills_in, problem *p) {
  const frame *labeled = &input->labeled;
  *p = (problem){.ctx = ctx, .input = input};
  p->loaded = load_columns(ctx, labeled->columns, labeled->rows);
  p->proxy = (regression){input->model_family,
                          role_columns(labeled, p->loaded, ROLE_X),
                          role_columns(labeled, p->loaded, ROLE_OFFSET),
                          {0}};
  p->truth = p->proxy;
  p->truth.y = load_columns(ctx, input->outcome, labeled->rows);
  if (predicts_covariates(p)) {
    p->truth.x = load_columns(ctx, input->true_x, labeled->rows);
    p->truth.offset = load_columns(ctx, input->true_offset, labeled->rows);
  }
  const int covariates = p->truth.x.columns, outputs = p->truth.y.columns;
  p->involved = new_ints(ctx, (size_t)covariates);
  p->direction = new_matrix(ctx, covariates, outputs);
  p->imbalance = row_range(new_matrix(ctx, comparable_count(labeled), 1), 0, 0);
  if (!choose_coordinates(ctx, p->truth.x, input->intercept, labeled->columns.count,
                          &p->coordinates, p->involved))
    return FIT_COLLINEAR;
  const matrix weights = role_columns(labeled, p->loaded, ROLE_WEIGHT);
  p->coordinates.scale.values[labeled->role_start[ROLE_WEIGHT]] =
      1 / vector_range(weights.rows, weights.values).upper;

  const matrix scratch =
      unfilled_matrix(ctx, labeled_count(p), p->coordinates.whitener.columns > 0 ? covariates : 0);
  standardise(&p->coordinates, p->loaded);
  p->unwhitened = p->proxy.x;
  if (p->coordinates.whitener.columns > 0) p->unwhitened = copy_matrix(ctx, p->proxy.x);
  whiten(&p->coordinates, p->proxy.x, scratch);
  if (predicts_covariates(p)) {
    standardise(&p->coordinates, p->truth.x);
    whiten(&p->coordinates, p->truth.x, scratch);
  }
  p->to_user = to_user_coefficients(ctx, &p->coordinates, covariates, outputs, input->intercept);
  p->predictor = (predictor){.model_family = input->model_family,
                             .outcome_family = input->outcome_family,
                             .direct_shares = new_matrix(ctx, input->predictions, 1)};
  if (input->predictions > 0) p->predictor.direct_shares.values[0] = 1;
  read_groups(p);
  if (input->options.finite) p->population = count_population(p);
  assign_weights(p, fills_in);
  p->is_complex = is_clustered(p);
  for (int i = 1; i < labeled_count(p); i++)
    p->is_complex |= p->outcome_weights[i] != p->outcome_weights[0];
  p->metric = weighted_gram(ctx, p->truth.x, p->outcome_weights);
  return FIT_OK;
}

void guard_predictions(problem *p) {
  const frame *layout = &p->input->labeled;
  matrix guards = column_range(new_matrix(p->ctx, GUARD_FIELDS, p->loaded.columns), 0, 0);
  for (int j = 0; j < p->unwhitened.columns && predicts_covariates(p); j++)
    add_guard(p->unwhitened, j, &guards);
  const column_role first = p->input->predicts_outcome ? ROLE_DIRECT : ROLE_SCORES;
  for (int j = layout->role_start[first]; j < layout->role_start[ROLE_CLASSES]; j++)
    add_guard(p->loaded, j, &guards);
  p->predictor.guards = guards;
  p->is_guarded = true;
}

bool fit_labeled(const problem *p, const regression *model, matrix start, matrix *theta) {
  const fit_settings settings = {.weights = p->outcome_weights,
                                 .metric = p->metric,
                                 .tolerance = 1e-7,
                                 .direction = p->direction};
  *theta = copy_matrix(p->ctx, start);
  return fit_regression(p->ctx, model, settings, *theta);
}

/* Starting at the outcome's mean saves steps, and keeps the digits of an outcome far from zero. */
static matrix starting_point(const problem *p) {
  const regression *model = &p->truth;
  const int n = labeled_count(p);
  const matrix level = new_matrix(p->ctx, 1, model->y.columns);
  for (int k = 0; k < level.columns; k++) {
    const double link =
        model->family->link(vector_dot(n, p->outcome_weights, column_of(model->y, k)));
    const double offset =
        model->offset.columns > 0 ? vector_dot(n, p->outcome_weights, model->offset.values) : 0;
    level.values[k] = isfinite(link) ? link - offset : 0;
  }
  const matrix factor = copy_matrix(p->ctx, p->metric);
  matrix constant = new_matrix(p->ctx, factor.rows, 1);
  if (cholesky(p->ctx, factor, 1e-12)) {
    constant = cross_product(p->ctx, model->x, matrix_view(p->outcome_weights, n, 1));
    cholesky_solve(factor, constant);
  }
  return multiply(p->ctx, constant, level);
}

matrix outcome_hessian(const problem *p, matrix theta) {
  if (!p->truth.family->is_linear)
    return regression_hessian(p->ctx, &p->truth, theta, p->outcome_weights);
  const matrix hessian = new_matrix(p->ctx, theta.rows * theta.columns, theta.rows * theta.columns);
  for (int k = 0; k < theta.columns; k++)
    matrix_assign(p->metric, diagonal_block(hessian, theta.rows, k));
  return hessian;
}

bool adopt_classical(problem *p, matrix classical) {
  p->classical = p->predictor.classical = classical;
  p->classical_hessian = outcome_hessian(p, classical);
  const matrix factor = copy_matrix(p->ctx, p->classical_hessian);
  if (!cholesky(p->ctx, factor, 1e-12)) return false;
  p->classical_whitener = cholesky_whitener(p->ctx, factor);
  p->classical_bread = row_gram(p->ctx, p->classical_whitener);
  p->proxy.y = predict_rows(p->ctx, &p->predictor, &p->input->labeled, p->loaded);
  return true;
}

static fit_status fit_classical_from(problem *p, matrix start) {
  matrix classical;
  const bool finite = fit_labeled(p, &p->truth, start, &classical);
  return finite && adopt_classical(p, classical) ? FIT_OK : FIT_SEPARATED;
}

fit_status fit_classical(problem *p) { return fit_classical_from(p, starting_point(p)); }

fit_status refit_classical(problem *p) { return fit_classical_from(p, p->classical); }
