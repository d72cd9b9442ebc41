#include "inference/contrast.h"

#include "core/vectors.h"
#include "inference/balance.h"
#include "inference/units.h"

pass_request new_request(const problem *p) {
  return (pass_request){.coordinates = p->coordinates,
                        .predictor = p->predictor,
                        .groups = is_clustered(p) ? p->input->clusters : p->input->strata,
                        .clustered = is_clustered(p)};
}

static matrix labeled_total(const problem *p, matrix theta) {
  const matrix residuals = fitted_means(p->ctx, &p->proxy, theta);
  matrix_add_scaled(-1, p->proxy.y, residuals);
  scale_rows(p->prediction_weights, residuals, residuals);
  return stacked(cross_product(p->ctx, p->proxy.x, residuals));
}

/* Moves the center of the sums by `shift`, and scales the weights by `scale`. */
static void recenter(const problem *p, const score_sums *sums, matrix shift, double scale,
                     unlabeled_summary *out) {
  const int size = shift.rows;
  const double *d = shift.values, *s = sums->squared_score.values;
  out->spread = sums->cross_products;
  for (int l = 0; l < size; l++)
    for (int k = l; k < size; k++)
      *cell(out->spread, k, l) += *sums->squared_weight * d[k] * d[l] - s[k] * d[l] - d[k] * s[l];
  mirror_lower(out->spread);
  matrix_scale(scale * scale, out->spread);

  const matrix groups = transpose(p->ctx, sums->groups);
  matrix_scale(scale, groups);
  out->groups = column_range(groups, 0, size);
  out->group_mass = column_range(groups, size, 1);
  for (int j = 0; j < size; j++)
    matrix_add_scaled(-d[j], out->group_mass, column_range(groups, j, 1));
  out->has_spread = true;
}

unlabeled_summary summarise_unlabeled(problem *p, matrix theta, int wants) {
  const context *ctx = p->ctx;
  const frame *layout = &p->input->labeled;
  const unlabeled_rows *rows = &p->input->unlabeled;
  pass_request request = new_request(p);
  request.theta = theta;
  request.wants = wants;
  request.score_center = labeled_total(p, theta);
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
  unlabeled_summary out = {.count = *sums.rows, .total = scaled(ctx, scale, sums.score)};
  if (wants & WANT_SPREAD)
    recenter(p, &sums, p->pooled ? scaled(ctx, -1, request.score_center) : out.total, scale, &out);
  matrix_add_scaled(scale * *sums.weight, request.score_center, out.total);
  if (wants & WANT_HESSIAN) {
    out.hessian = sums.hessian;
    mirror_lower(out.hessian);
    matrix_scale(scale, out.hessian);
  }
  return out;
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
