#include "inference/pass.h"

#include "core/regression.h"
#include "core/vectors.h"
#include "inference/balance_terms.h"
#include "inference/guard.h"

typedef struct {
  const pass_request *request;
  const frame *source;
} pass_job;

/* Takes the next piece of a flat array, or only counts its length when the array is NULL. */
static matrix take(double *sums, size_t *position, int rows, int columns) {
  const matrix piece = matrix_view(sums ? sums + *position : NULL, rows, columns);
  *position += (size_t)rows * (size_t)columns;
  return piece;
}

static score_sums lay_out_scores(const pass_request *request, const frame *layout, double *sums,
                                 size_t *length) {
  const int size = request->theta.rows * request->theta.columns;
  const bool spread = request->wants & WANT_SPREAD;
  score_sums view;
  *length = 0;
  view.rows = take(sums, length, 1, 1).values;
  view.kept_rows = take(sums, length, 1, 1).values;
  view.weight = take(sums, length, 1, 1).values;
  view.squared_weight = take(sums, length, 1, 1).values;
  view.fourth_weight = take(sums, length, 1, 1).values;
  view.score = take(sums, length, size, 1);
  view.hessian = take(sums, length, size, request->wants & WANT_HESSIAN ? size : 0);
  const bool bends = request->wants & WANT_HESSIAN && !request->predictor.model_family->is_linear;
  view.fitted = take(sums, length, size, bends);
  view.squared_score = take(sums, length, size, 1);
  view.cross_products = take(sums, length, size, spread ? size : 0);
  view.moments =
      take(sums, length, comparable_count(layout), request->wants & WANT_MOMENTS ? 2 : 0);
  view.groups = take(sums, length, size + 1, spread ? request->groups : 0);
  view.extrapolated = take(sums, length, size, 1);
  return view;
}

static term_sums lay_out_terms(const pass_request *request, double *sums, size_t *length) {
  const int size = request->terms.columns + 1;
  term_sums view;
  *length = 0;
  view.rows = take(sums, length, 1, 1).values;
  view.kept_rows = take(sums, length, 1, 1).values;
  view.squared_weight = take(sums, length, 1, 1).values;
  view.products = take(sums, length, size, request->wants & WANT_SPREAD ? size : 1);
  view.outside = take(sums, length, request->ranges.columns, 1);
  view.strata = take(sums, length, request->strata, 1);
  view.clusters = take(sums, length, size, request->groups);
  return view;
}

term_sums view_term_sums(const pass_request *request, double *sums) {
  size_t length;
  return lay_out_terms(request, sums, &length);
}

score_sums view_score_sums(const pass_request *request, const frame *layout, double *sums) {
  size_t length;
  return lay_out_scores(request, layout, sums, &length);
}

histogram_sums view_histogram(const pass_request *request, double *sums) {
  size_t position = 0;
  const matrix weights = take(sums, &position, 2, request->thresholds.rows + 1);
  return (histogram_sums){weights, take(sums, &position, 2, request->thresholds.rows + 1)};
}

size_t pass_length(const pass_request *request, const frame *layout) {
  size_t length = 4 * ((size_t)request->thresholds.rows + 1);
  if (request->wants & WANT_TERMS)
    lay_out_terms(request, NULL, &length);
  else if (request->thresholds.rows == 0)
    lay_out_scores(request, layout, NULL, &length);
  return length;
}

static void add_moments(matrix columns, const double *center, const double *weights, matrix out) {
  for (int j = 0; j < columns.columns; j++) {
    double moments[2];
    vector_moments(columns.rows, column_of(columns, j), center[j], weights, moments);
    *cell(out, j, 0) += moments[0];
    *cell(out, j, 1) += moments[1];
  }
}

static void add_to_groups(matrix scores, const double *weights, const double *group, int first,
                          matrix out) {
  for (int i = 0; i < scores.rows; i++) {
    const int ahead = min_int(i + 12, scores.rows - 1);
    for (int j = 0; j < out.rows && group; j += 7)
      __builtin_prefetch(cell(out, j, (int)group[ahead]), 1);
    double *total = column_of(out, group ? (int)group[i] : first + i);
    for (int j = 0; j < scores.columns; j++) total[j] += *cell(scores, i, j);
    total[scores.columns] += weights[i];
  }
}

static void read_strata(const pass_job *job, matrix loaded, int *strata) {
  const double *group = role_columns(job->source, loaded, ROLE_GROUP).values;
  const matrix lookup = job->request->group_strata;
  for (int i = 0; i < loaded.rows; i++)
    strata[i] = (int)(lookup.rows > 0 ? lookup.values[(int)group[i]] : group[i]);
}

static bool has_control(const pass_request *request) { return request->control.score_map.rows > 0; }

/* `scores` are weighted, and so is the result. */
static void apply_control(const pass_job *job, matrix loaded, matrix terms, matrix scores,
                          matrix out) {
  const control_variate *control = &job->request->control;
  multiply_into(terms, control->slopes, out);
  int strata[BLOCK_ROWS] = {0};
  if (job->request->strata > 1) read_strata(job, loaded, strata);
  for (int j = 0; j < out.columns; j++) {
    const double *intercepts = column_of(control->intercepts, j);
    double *values = column_of(out, j);
    if (job->request->strata == 1)
      vector_affine(out.rows, values, -intercepts[0], 1, values);
    else
      for (int i = 0; i < out.rows; i++) values[i] += intercepts[strata[i]];
  }
  weighted_rows(role_columns(job->source, loaded, ROLE_WEIGHT).values, out, out);
  if (control->score_map.rows == 1) {
    matrix_add_scaled(control->score_map.values[0], scores, out);
    return;
  }
  for (int j = 0; j < out.columns; j++)
    for (int k = 0; k < out.columns; k++)
      vector_add_scaled(out.rows, *cell(control->score_map, k, j), column_of(scores, k),
                        column_of(out, j));
}

/* `residuals` are weighted; `scores` receives their weighted and centred scores. */
static void expand_scores(const pass_job *job, matrix loaded, matrix residuals, matrix scores) {
  const matrix x = role_columns(job->source, loaded, ROLE_X);
  const double *weights = role_columns(job->source, loaded, ROLE_WEIGHT).values;
  for (int j = 0; j < scores.columns; j++)
    vector_product_less(scores.rows, column_of(x, j % x.columns),
                        column_of(residuals, j / x.columns), job->request->score_center.values[j],
                        weights, column_of(scores, j));
}

static void add_extrapolated(matrix x, matrix residuals, const double *weights, matrix ranges,
                             matrix out) {
  for (int k = 0; k < ranges.columns; k++) {
    const double *residual = column_of(residuals, k), *ends = column_of(ranges, k);
    const value_range range = vector_range(x.rows, residual);
    if (range.lower >= ends[0] && range.upper <= ends[1]) continue;
    double excess[BLOCK_ROWS];
    vector_clamp(x.rows, residual, ends[0], ends[1], excess);
    vector_subtract(x.rows, residual, excess, excess);
    vector_multiply(x.rows, excess, weights, excess);
    add_cross_product(x, matrix_view(excess, x.rows, 1), false,
                      row_range(out, k * x.columns, x.columns));
  }
}

/* Overwrites `scores`, which are weighted, and the weights. */
static void add_spread(const pass_job *job, matrix loaded, int first, matrix scores,
                       const score_sums *out) {
  const pass_request *request = job->request;
  double *weights = role_columns(job->source, loaded, ROLE_WEIGHT).values;
  if (request->groups > 0) {
    const double *group = role_columns(job->source, loaded, ROLE_GROUP).values;
    add_to_groups(scores, weights, request->wants & WANT_ROWS ? NULL : group, first, out->groups);
  }
  if (request->clustered) return;
  if (role_count(job->source, ROLE_INFLATION) > 0) {
    const double *inflation = role_columns(job->source, loaded, ROLE_INFLATION).values;
    scale_rows(inflation, scores, scores);
    vector_multiply(scores.rows, inflation, weights, weights);
  }
  add_cross_product(scores, matrix_view(weights, scores.rows, 1), false, out->squared_score);
  add_cross_product(scores, scores, true, out->cross_products);
  *out->squared_weight += vector_dot(scores.rows, weights, weights);
  vector_multiply(scores.rows, weights, weights, weights);
  *out->fourth_weight += vector_dot(scores.rows, weights, weights);
}

static void add_score_block(const void *data, int first, int count, matrix scratch, double *sums) {
  const pass_job *job = data;
  const pass_request *request = job->request;
  const frame *source = job->source;
  const score_sums out = view_score_sums(request, source, sums);
  const int outputs = request->theta.columns, width = source->columns.count;
  const matrix loaded = column_range(scratch, 0, width);
  const matrix residuals = column_range(scratch, width, outputs);
  const matrix proxy = column_range(scratch, width + outputs, outputs);
  const matrix terms = column_range(scratch, width + 2 * outputs, request->control.slopes.rows);
  const int used = width + 2 * outputs + terms.columns;
  const matrix spare = column_range(scratch, used, scratch.columns - used);

  load_block(source->columns, source->rows, first, request->coordinates.center.values,
             request->coordinates.scale.values, loaded);
  const regression model = {.family = request->predictor.model_family,
                            .x = role_columns(source, loaded, ROLE_X),
                            .offset = role_columns(source, loaded, ROLE_OFFSET)};
  const matrix like_x = column_range(spare, 0, model.x.columns);
  double *weights = role_columns(source, loaded, ROLE_WEIGHT).values;
  if (request->wants & WANT_MOMENTS)
    add_moments(column_range(loaded, 0, comparable_count(source)), request->moment_center.values,
                weights, out.moments);
  const double kept = apply_guards(request->predictor.guards, loaded, weights);
  if (has_control(request)) expand_balance_terms(request->terms, loaded, terms);
  whiten(&request->coordinates, model.x, like_x);

  const double weight = vector_sum(count, weights);
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only pass_length() has no sums. */
  *out.rows += count;
  *out.kept_rows += kept;
  *out.weight += weight;
  means_into(&model, request->theta, residuals);
  if (request->wants & WANT_HESSIAN)
    add_block_hessian(&model, residuals, weights, spare, out.hessian);
  if (out.fitted.columns > 0)
    add_cross_product(model.x, weighted_rows(weights, residuals, proxy), false,
                      matrix_view(out.fitted.values, model.x.columns, outputs));
  if (request->wants & WANT_MODEL_ONLY) return;

  predict_block(&request->predictor, source, loaded, spare, proxy);
  matrix_add_scaled(-1, proxy, residuals);
  add_extrapolated(model.x, residuals, weights, request->ranges, out.extrapolated);
  scale_rows(weights, residuals, residuals);

  const int size = out.score.rows;
  matrix scores = column_range(spare, 0, size);
  if (request->wants & WANT_SPREAD) expand_scores(job, loaded, residuals, scores);
  if (has_control(request)) {
    apply_control(job, loaded, terms, scores, column_range(spare, size, size));
    scores = column_range(spare, size, size);
    for (int j = 0; j < size; j++) out.score.values[j] += vector_sum(count, column_of(scores, j));
  } else {
    add_cross_product(model.x, residuals, false,
                      matrix_view(out.score.values, model.x.columns, outputs));
    matrix_add_scaled(-weight, request->score_center, out.score);
  }
  if (request->wants & WANT_SPREAD) add_spread(job, loaded, first, scores, &out);
}

static void add_outside(matrix loaded, const double *weights, matrix ranges, matrix out) {
  for (int j = 0; j < ranges.columns; j++) {
    const double *values = column_of(loaded, j), *ends = column_of(ranges, j);
    const value_range range = vector_range(loaded.rows, values);
    if (range.lower >= ends[0] && range.upper <= ends[1]) continue;
    double beyond = 0;
    for (int i = 0; i < loaded.rows; i++)
      if (values[i] < ends[0] || values[i] > ends[1]) beyond += weights[i];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only pass_length() has no sums. */
    out.values[j] += beyond;
  }
}

static void add_term_block(const void *data, int first, int count, matrix scratch, double *sums) {
  const pass_job *job = data;
  const pass_request *request = job->request;
  const frame *source = job->source;
  const term_sums out = view_term_sums(request, sums);
  const int width = source->columns.count, size = out.products.rows;
  const matrix loaded = column_range(scratch, 0, width), terms = column_range(scratch, width, size);
  load_block(source->columns, source->rows, first, request->coordinates.center.values,
             request->coordinates.scale.values, loaded);
  double *weights = role_columns(source, loaded, ROLE_WEIGHT).values;
  add_outside(loaded, weights, request->ranges, out.outside);
  const double kept = apply_guards(request->predictor.guards, loaded, weights);
  expand_balance_terms(request->terms, loaded, terms);
  const matrix weighted = weighted_rows(weights, terms, column_range(scratch, width + size, size));
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only pass_length() has no sums. */
  *out.rows += count;
  *out.kept_rows += kept;
  *out.squared_weight += vector_dot(count, weights, weights);
  add_cross_product(weighted, column_range(terms, 0, out.products.columns), true, out.products);

  if (request->strata == 1) {
    out.strata.values[0] += vector_sum(count, weights);
  } else {
    int strata[BLOCK_ROWS] = {0};
    read_strata(job, loaded, strata);
    for (int i = 0; i < count; i++) out.strata.values[strata[i]] += weights[i];
  }
  const double *cluster = role_columns(source, loaded, ROLE_GROUP).values;
  for (int i = 0; i < count && request->groups > 0; i++) {
    if (cluster[i] >= request->groups) continue;
    double *total = column_of(out.clusters, (int)cluster[i]);
    for (int t = 0; t < size; t++) total[t] += *cell(weighted, i, t);
  }
}

static void add_histogram_block(const void *data, int first, int count, matrix scratch,
                                double *sums) {
  const pass_job *job = data;
  const frame *source = job->source;
  const coordinates *system = &job->request->coordinates;
  const int columns[] = {source->role_start[ROLE_DIRECT] + job->request->histogram_column,
                         source->role_start[ROLE_WEIGHT]};
  for (int k = 0; k < 2; k++)
    load_block((column_set){source->columns.columns + columns[k], 1}, source->rows, first,
               system->center.values + columns[k], system->scale.values + columns[k],
               column_range(scratch, k, 1));
  const double *values = column_of(scratch, 0), *weights = column_of(scratch, 1);
  const double *thresholds = job->request->thresholds.values;

  /* All rows take each step of a binary search together, which hides the loads' latency. */
  int cells[BLOCK_ROWS] = {0};
  for (int length = job->request->thresholds.rows + 1; length > 1; length -= length / 2) {
    const int half = length / 2;
    for (int i = 0; i < count; i++)
      cells[i] += (thresholds[cells[i] + half - 1] < values[i]) * half;
  }
  const histogram_sums out = view_histogram(job->request, sums);
  for (int i = 0; i < count; i++) {
    double *total = column_of(out.weights, cells[i]), *extreme = column_of(out.extremes, cells[i]);
    total[0] += weights[i];
    total[1] += weights[i] * weights[i];
    extreme[0] = values[i] > extreme[0] ? values[i] : extreme[0];
    extreme[1] = -values[i] > extreme[1] ? -values[i] : extreme[1];
  }
}

row_sums sum_frame(const context *ctx, const pass_request *request, const frame *source) {
  const pass_job job = {request, source};
  const size_t length = pass_length(request, source);
  row_pass pass = {.data = &job, .rows = source->rows.count};
  if (request->thresholds.rows > 0) {
    pass.add_block = add_histogram_block;
    pass.scratch_columns = 2;
    pass.work_per_row = 200;
    pass.added = pass.maxima = length / 2;
  } else if (request->wants & WANT_TERMS) {
    const int size = request->terms.columns + 1;
    pass.add_block = add_term_block;
    pass.scratch_columns = source->columns.count + 2 * size;
    pass.work_per_row =
        (request->wants & WANT_SPREAD ? (double)size * size : 0) + 10.0 * pass.scratch_columns;
    pass.added = length;
  } else {
    const int size = request->theta.rows * request->theta.columns;
    const int for_predictor = predictor_scratch(&request->predictor);
    const int for_hessian = hessian_scratch(request->predictor.model_family, request->theta);
    const int terms = request->control.slopes.rows;
    const int for_scores = has_control(request) ? 2 * size : size;
    pass.add_block = add_score_block;
    pass.scratch_columns = source->columns.count + 2 * request->theta.columns + terms +
                           max_int(max_int(for_scores, for_predictor), for_hessian);
    pass.work_per_row = (double)size * (size + 2 * terms) + 10.0 * pass.scratch_columns +
                        (double)for_predictor * request->predictor.coefficients.columns;
    pass.added = length;
  }
  return run_row_pass(ctx, &pass);
}
