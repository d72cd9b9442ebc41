#include "transport/summary.h"

#include <math.h>

#include "core/regression.h"
#include "core/vectors.h"
#include "transport/terms.h"

double *relative_weights(const context *ctx, const double *weights, int rows, double *largest) {
  double *out = unfilled_matrix(ctx, rows, 1).values, most = weights ? 0 : 1;
  for (int i = 0; weights && i < rows; i++) most = weights[i] > most ? weights[i] : most;
  for (int i = 0; i < rows; i++) out[i] = weights ? weights[i] / most : 1;
  if (largest) *largest = most;
  return out;
}

double *effective_weights(const context *ctx, const double *weights, int rows) {
  double *out = relative_weights(ctx, weights, rows, NULL);
  vector_affine(rows, out, 0, vector_sum(rows, out) / vector_dot(rows, out, out), out);
  return out;
}

double *correction_slopes(const context *ctx, const source_summary *summary, matrix predictions) {
  const double least_slope = 0.01, *p = predictions.values;
  const bool is_probability = summary->is_proportion && predictions.columns == 1;
  double *slopes = unfilled_matrix(ctx, predictions.rows, 1).values;
  for (int i = 0; i < predictions.rows; i++)
    slopes[i] = is_probability ? clamp(p[i] * (1 - p[i]), least_slope, 1) : 1;
  return slopes;
}

matrix correction_variances(const context *ctx, const source_summary *summary, matrix means) {
  const matrix out = new_matrix(ctx, means.rows, summary->outputs);
  for (int k = 0; k < summary->outputs; k++) {
    const void *mark = ctx->mark();
    const double *forms = quadratic_forms(ctx, means, summary->covariances[k]);
    for (int g = 0; g < means.rows; g++) *cell(out, g, k) = clamp(forms[g], 0, INFINITY);
    ctx->release(mark);
  }
  return out;
}

static bool is_proportion(const source_sample *source) {
  for (int k = 0; k < source->outcome.columns; k++) {
    for (int i = 0; i < source->outcome.rows; i++) {
      const double y = *cell(source->outcome, i, k), p = *cell(source->predictions, i, k);
      if ((y != 0 && y != 1) || p < 0 || p > 1) return false;
    }
  }
  return true;
}

static void center_outcome(const source_sample *source, const double *center, matrix out) {
  for (int k = 0; k < out.columns; k++)
    vector_affine(out.rows, column_of(source->outcome, k), center[k], 1, column_of(out, k));
}

static matrix mean_products(const context *ctx, matrix values, const double *weights) {
  return scaled(ctx, 1 / vector_sum(values.rows, weights), weighted_gram(ctx, values, weights));
}

correction_problem pose_correction(const context *ctx, const source_sample *source,
                                   const source_summary *summary) {
  const double penalty_by_degree[] = {1e-6, 1, 4};
  const int rows = source->outcome.rows;
  double *penalties = new_doubles(ctx, (size_t)summary->plan.term_count);
  for (int j = 0; j < summary->plan.term_count; j++) {
    const basis_term term = summary->plan.terms[j];
    penalties[j] = penalty_by_degree[(term.first > 0) + (term.second > 0)];
  }
  double *slopes = correction_slopes(ctx, summary, source->fitted);
  vector_affine(rows, slopes, 0, 1 / summary->mean_slope, slopes);
  const matrix residuals = difference(ctx, source->outcome, source->predictions);
  return (correction_problem){.basis = bind_basis(ctx, summary->plan, source->variables, rows),
                              .residuals = residuals,
                              .noise = mean_products(ctx, residuals, source->weights),
                              .weights = source->weights,
                              .slopes = slopes,
                              .penalties = penalties,
                              .clusters = source->clusters};
}

/* Fits the regression to the out-of-fold residuals, and sets the summary's covariances. `own_means`
   is one row: the source's mean of the slope times the basis. */
static bool solve_correction(const context *ctx, const correction_problem *problem,
                             matrix own_means, source_summary *out, correction_fit *fit) {
  if (!fit_correction(ctx, problem, fit)) return false;
  const int outputs = out->outputs, terms = problem->basis.columns;
  const int together = outputs <= MOST_JOINT_CLASSES ? outputs : 1;
  const size_t pairs = (size_t)pair_position(together, 0);
  out->covariances = allocate_zeroed(ctx, (size_t)outputs, sizeof(matrix));
  out->cross_covariances = pairs ? allocate_zeroed(ctx, pairs, sizeof(matrix)) : NULL;
  for (int first = 0; first < outputs; first += together) {
    const matrix joint = correction_covariance(ctx, problem, fit, first, together);
    matrix_scale(pow(out->mean_slope, -2), joint);
    for (int k = 0; k < together; k++) {
      out->covariances[first + k] = diagonal_block(joint, terms, k);
      for (int l = 0; out->cross_covariances && l < k; l++)
        out->cross_covariances[pair_position(k, l)] = block_at(joint, terms, k, l);
    }
  }
  out->own_variance = vector_sum(outputs, correction_variances(ctx, out, own_means).values);
  return true;
}

/* All that comes before the regression. */
static source_summary plan_summary(const context *ctx, const source_sample *source) {
  const int rows = source->outcome.rows, outputs = source->outcome.columns;
  const double total = vector_sum(rows, source->weights);
  double *center = new_doubles(ctx, (size_t)outputs);
  for (int k = 0; k < outputs; k++)
    center[k] = vector_dot(rows, source->weights, column_of(source->outcome, k)) / total;
  source_summary out = {.description = describe_source(ctx, source->variables, source->layout,
                                                       source->is_repeat, source->weights, rows),
                        .outputs = outputs,
                        .units = source->clusters.units,
                        .effective_rows = total,
                        .center = center,
                        .is_proportion = source->is_risk || is_proportion(source)};
  drop_nested_levels(ctx, source->variables, source->clusters, &out.description);

  basis_term *terms = allocate_zeroed(ctx, MOST_TERMS + 1, sizeof(basis_term));
  const void *mark = ctx->mark();
  const matrix deviations = unfilled_matrix(ctx, rows, outputs);
  center_outcome(source, center, deviations);
  scale_rows(source->weights, deviations, deviations);
  const int count = choose_terms(ctx, &out.description, source->variables, source->is_group,
                                 deviations, total, terms);
  out.plan = described_plan(&out.description, terms, count);
  out.mean_slope =
      vector_dot(rows, source->weights, correction_slopes(ctx, &out, source->fitted)) / total;
  ctx->release(mark);
  return out;
}

/* Of the final predictions, less any scores that they started from. Overwrites `scratch`. */
static double learned_variance(const source_sample *source, matrix scratch) {
  const int first = source->layout.features + source->layout.groups, rows = scratch.rows;
  const double total = vector_sum(rows, source->weights);
  double variance = 0, moments[2];
  matrix_assign(source->fitted, scratch);
  for (int k = 0; k < scratch.columns; k++) {
    double *own = column_of(scratch, k);
    for (int i = 0; first + k < source->layout.count && i < rows; i++)
      own[i] -= variable_value(&source->variables[first + k], i);
    vector_moments(rows, own, vector_dot(rows, source->weights, own) / total, source->weights,
                   moments);
    variance += moments[1] / total;
  }
  return variance;
}

/* Least squares, where the rows determine it. Each step gives back what the ridge penalty took. */
static matrix project_on_basis(const context *ctx, const correction_problem *problem,
                               matrix inverse, matrix values) {
  const matrix total = ridge_step(ctx, problem, inverse, new_matrix(ctx, inverse.rows, 1), values);
  const matrix step = copy_matrix(ctx, total), penalised = new_matrix(ctx, inverse.rows, 1);
  for (int round = 0; round < 10; round++) {
    vector_multiply(step.rows, problem->penalties, step.values, penalised.values);
    multiply_into(inverse, penalised, step);
    matrix_add_scaled(1, step, total);
  }
  return total;
}

/* Sets the coefficients and the levels' effects, which make the estimate. */
static void fit_final_residuals(const context *ctx, const source_sample *source,
                                const correction_problem *problem, matrix inverse,
                                source_summary *out) {
  const matrix values = unfilled_matrix(ctx, source->outcome.rows, out->outputs);
  center_outcome(source, out->center, values);
  out->spread = mean_products(ctx, values, source->weights);
  out->factors = allocate_zeroed(ctx, (size_t)source->layout.count, sizeof(level_effects));
  for (int j = 0; source->least_level_rows > 0 && j < source->layout.count; j++)
    if (source->variables[j].levels > 0 && !source->is_repeat[j])
      out->factors[out->factor_count++] =
          plan_levels(ctx, problem, out->plan, j, source->least_level_rows, values);
  out->explained = learned_variance(source, values);
  if (!out->is_proportion && out->outputs == 1) {
    for (int i = 0; i < values.rows; i++)
      values.values[i] = source->fitted.values[i] - starting_value(out, source->variables, i);
    out->projection = project_on_basis(ctx, problem, inverse, values);
  }
  matrix_assign(source->outcome, values);
  matrix_add_scaled(-1, source->fitted, values);
  out->coefficients = fit_levels(ctx, problem, inverse, out->factors, out->factor_count,
                                 source->least_level_rows, values);
  matrix_scale(1 / out->mean_slope, out->coefficients);
}

bool summarise_source(const context *ctx, const source_sample *source, source_summary *out,
                      correction_fit *fit) {
  const int rows = source->outcome.rows;
  *out = plan_summary(ctx, source);
  const correction_problem problem = pose_correction(ctx, source, out);
  double *curvatures = unfilled_matrix(ctx, rows, 1).values;
  vector_multiply(rows, problem.weights, problem.slopes, curvatures);
  const matrix own_means =
      matrix_view(basis_sums(ctx, &problem.basis, curvatures), 1, problem.basis.columns);
  matrix_scale(out->mean_slope / out->effective_rows, own_means);
  if (!solve_correction(ctx, &problem, own_means, out, fit)) return false;
  fit_final_residuals(ctx, source, &problem, fit->inverse, out);
  return true;
}
