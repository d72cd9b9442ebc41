#include "inference/contrast.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/balance.h"
#include "inference/labelling.h"
#include "inference/units.h"

pass_request new_request(const problem *p) {
  return (pass_request){.coordinates = p->coordinates,
                        .predictor = p->predictor,
                        .groups = is_clustered(p) ? p->input->clusters : p->input->strata,
                        .strata = max_int(p->input->strata, 1),
                        .clustered = is_clustered(p)};
}

matrix group_strata(const problem *p) {
  const matrix strata = new_matrix(p->ctx, p->input->strata > 1 ? p->input->clusters : 0, 1);
  for (int c = 0; c < strata.rows; c++) strata.values[c] = p->input->cluster_strata[c];
  return strata;
}

static matrix residual_ranges(const problem *p, matrix theta) {
  const matrix ranges = new_matrix(p->ctx, 2, theta.columns);
  const void *mark = p->ctx->mark();
  const matrix residuals = fitted_means(p->ctx, &p->proxy, theta);
  matrix_add_scaled(-1, p->proxy.y, residuals);
  for (int k = 0; k < ranges.columns; k++) {
    const value_range range = vector_range(residuals.rows, column_of(residuals, k));
    *cell(ranges, 0, k) = range.lower;
    *cell(ranges, 1, k) = range.upper;
  }
  p->ctx->release(mark);
  return ranges;
}

static matrix labeled_total(const problem *p, matrix theta) {
  const matrix total = new_matrix(p->ctx, theta.rows, theta.columns);
  const void *mark = p->ctx->mark();
  const matrix residuals = fitted_means(p->ctx, &p->proxy, theta);
  matrix_add_scaled(-1, p->proxy.y, residuals);
  scale_rows(p->prediction_weights, residuals, residuals);
  add_long_cross_product(p->ctx, p->proxy.x, residuals, false, total);
  p->ctx->release(mark);
  return stacked(total);
}

static matrix score_center(const problem *p, matrix theta) {
  const matrix center = labeled_total(p, theta);
  for (int j = 0; j < theta.rows; j++) {
    if (!is_mostly_zero(labeled_count(p), column_of(p->proxy.x, j))) continue;
    for (int k = 0; k < theta.columns; k++) center.values[k * theta.rows + j] = 0;
  }
  return center;
}

/* Some groups' sums as a row each, with their center moved by `shift`; the last column is the mass.
 */
static matrix group_rows(const problem *p, matrix sums, matrix shift, double scale) {
  const matrix rows = transpose(p->ctx, sums);
  matrix_scale(scale, rows);
  for (int j = 0; j < shift.rows; j++)
    vector_add_scaled(rows.rows, -shift.values[j], column_of(rows, shift.rows), column_of(rows, j));
  return rows;
}

/* Adds the clusters that are no units to the spread and to their strata. */
static void fold_clusters(const problem *p, matrix sums, matrix shift, double scale,
                          unlabeled_summary *out) {
  const problem_input *input = p->input;
  for (int first = unit_count(p); first < input->clusters; first += BLOCK_ROWS) {
    const void *mark = p->ctx->mark();
    const matrix block = column_range(sums, first, min_int(BLOCK_ROWS, input->clusters - first));
    const matrix totals = column_range(group_rows(p, block, shift, scale), 0, shift.rows);
    double inflation[BLOCK_ROWS];
    for (int c = 0; c < totals.rows; c++) {
      const int stratum = input->strata > 0 ? input->cluster_strata[first + c] : -1;
      const double size = stratum < 0 ? input->clusters : input->stratum_sizes[stratum];
      inflation[c] = sqrt(size / (size - 1));
      for (int j = 0; j < totals.columns && stratum >= 0; j++)
        *cell(out->strata, stratum, j) += *cell(totals, c, j);
    }
    scale_rows(inflation, totals, totals);
    add_cross_product(totals, totals, true, out->spread);
    p->ctx->release(mark);
  }
}

/* Moves the center of the sums by `shift`, and scales the weights by `scale`. */
static void recenter(const problem *p, const score_sums *sums, matrix shift, double scale,
                     bool by_row, unlabeled_summary *out) {
  const int size = shift.rows;
  const double *d = shift.values, *s = sums->squared_score.values;
  out->spread = sums->cross_products;
  for (int l = 0; l < size; l++)
    for (int k = l; k < size; k++)
      *cell(out->spread, k, l) += *sums->squared_weight * d[k] * d[l] - s[k] * d[l] - d[k] * s[l];
  matrix_scale(scale * scale, out->spread);

  const bool folds = is_clustered(p) && !by_row;
  const matrix groups = group_rows(
      p, folds ? column_range(sums->groups, 0, unit_count(p)) : sums->groups, shift, scale);
  out->groups = column_range(groups, 0, size);
  out->group_mass = column_range(groups, size, 1);
  out->strata = folds ? new_matrix(p->ctx, p->input->strata, size) : out->groups;
  if (folds) fold_clusters(p, sums->groups, shift, scale, out);
  mirror_lower(out->spread);
  const double squares = *sums->squared_weight, fourths = *sums->fourth_weight;
  out->spread_df = isnormal(fourths) ? squares / fourths * squares : (double)INFINITY;
  out->has_spread = true;
}

static unlabeled_summary summarise(problem *p, matrix theta, const control_variate *control,
                                   int wants) {
  const context *ctx = p->ctx;
  const frame *layout = &p->input->labeled;
  const unlabeled_rows *rows = &p->input->unlabeled;
  pass_request request = new_request(p);
  request.theta = theta;
  request.wants = wants;
  request.score_center = score_center(p, theta);
  if (p->is_guarded) request.ranges = residual_ranges(p, theta);
  if (control) {
    request.control = *control;
    request.terms = p->labelling->comparison.terms;
    request.group_strata = group_strata(p);
  }
  if (wants & WANT_ROWS) request.groups = rows->in_memory->rows.count;
  if (!p->pooled && p->imbalance.rows == 0) {
    request.wants |= WANT_MOMENTS;
    request.moment_center = comparable_means(p);
  }
  const score_sums sums =
      view_score_sums(&request, layout, rows->sum(ctx, rows->state, &request, layout));
  if (request.wants & WANT_MOMENTS) measure_imbalance(p, request.moment_center, &sums);
  if (p->input->label_probability.count > 0) compare_masses(p, &sums);

  const double scale = p->pooled ? p->pooled_scale : 1 / *sums.weight;
  unlabeled_summary out = {.count = *sums.rows,
                           .kept = *sums.kept_rows,
                           .mass = scale * *sums.weight,
                           .total = scaled(ctx, scale, sums.score)};
  out.extrapolated = scaled(ctx, scale, sums.extrapolated);
  p->set_aside = out.count - out.kept;
  out.is_mapped = control != NULL;
  const matrix shift = p->pooled ? scaled(ctx, -1, request.score_center)
                       : control ? difference(ctx, out.total, control->mean)
                                 : out.total;
  if (wants & WANT_SPREAD) recenter(p, &sums, shift, scale, wants & WANT_ROWS, &out);
  matrix_add_scaled(out.mass, request.score_center, out.total);
  if (wants & WANT_HESSIAN) {
    out.fitted = scaled(ctx, scale, sums.fitted);
    out.hessian = sums.hessian;
    mirror_lower(out.hessian);
    matrix_scale(scale, out.hessian);
  }
  return out;
}

unlabeled_summary summarise_unlabeled(problem *p, matrix theta, int wants) {
  return summarise(p, theta, NULL, wants);
}

unlabeled_summary summarise_influence(problem *p, matrix theta, const control_variate *control,
                                      int wants) {
  return summarise(p, theta, control->score_map.rows > 0 ? control : NULL, wants | WANT_SPREAD);
}

contrast complete_contrast(const problem *p, matrix theta, unlabeled_summary summary) {
  contrast out = {.theta = theta,
                  .unlabeled = summary,
                  .value = difference(p->ctx, summary.total, labeled_total(p, theta))};
  out.rows = weigh_scores(p, regression_scores(p->ctx, &p->proxy, theta), p->prediction_weights);
  matrix_scale(-1, out.rows);
  out.units = unit_totals(p, out.rows);
  if (is_clustered(p)) matrix_add_scaled(1, summary.groups, out.units);
  return out;
}

contrast measure_contrast(problem *p, matrix theta, int wants) {
  return complete_contrast(p, theta, summarise_unlabeled(p, theta, wants | WANT_SPREAD));
}
