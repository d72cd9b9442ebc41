#include "method/tuning.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/units.h"

double fixed_lambda(const problem *p, const method *m) {
  return isnan(p->input->options.lambda) ? m->lambda : p->input->options.lambda;
}

double labeled_share(const problem *p, const unlabeled_summary *unlabeled) {
  return labeled_count(p) / (labeled_count(p) + unlabeled->count);
}

bool bread_of_all_rows(const problem *p, matrix labeled_hessian, const unlabeled_summary *unlabeled,
                       matrix *bread) {
  const double share = labeled_share(p, unlabeled);
  const matrix hessian = scaled(p->ctx, share, labeled_hessian);
  matrix_add_scaled(1 - share, unlabeled->hessian, hessian);
  return invert_positive(p->ctx, hessian, bread);
}

/* F such that the variance to minimise is the trace of F' meat F. PPI++ adds the coefficients'
   variances as they stand; a recalibrating method weighs them by the Hessian, which has no units.
 */
static matrix variance_metric(const problem *p, const method *m, const contrast *c) {
  const int coordinate = p->input->options.coordinate;
  if (m->recalibrates && coordinate < 0) return p->pilot_whitener;
  matrix bread = p->pilot_bread;
  if (!m->recalibrates && !p->pooled && !predicts_covariates(p))
    bread_of_all_rows(p, p->pilot_hessian, &c->unlabeled, &bread);
  const matrix metric = transpose(p->ctx, multiply(p->ctx, p->to_user, bread));
  return coordinate < 0 ? metric : column_range(metric, coordinate, 1);
}

double best_weight(double covariance, double variance, double outcome_variance) {
  const bool informative = outcome_variance > 0 && variance > 1e-20 * outcome_variance;
  return informative ? clamp(-covariance / variance, 0, 1) : 0;
}

tuned_weight tune_lambda(const problem *p, const method *m, matrix scores, const contrast *c) {
  const context *ctx = p->ctx;
  const int units = unit_count(p);
  tuned_weight out = {.without_unit = new_doubles(ctx, (size_t)units)};
  const void *mark = ctx->mark();
  const matrix metric = variance_metric(p, m, c);
  const matrix outcome = multiply(ctx, unit_totals(p, scores), metric);
  const matrix predicted = multiply(ctx, c->units, metric);
  const double *covariances = row_dots(ctx, outcome, predicted);
  const double *variances = row_dots(ctx, predicted, predicted);
  const double unlabeled =
      vector_sum(metric.rows, row_dots(ctx, multiply(ctx, c->unlabeled.spread, metric), metric));
  /* PPI++ estimates one covariance of the predictions' scores from both samples. */
  const bool pools = !m->recalibrates && !p->pooled && !is_clustered(p);
  const double balance = pools ? labeled_count(p) / c->unlabeled.count : 1;
  const double covariance = vector_sum(units, covariances);
  const double variance = balance * vector_sum(units, variances) + unlabeled / balance;
  const double scale = vector_sum(units, row_dots(ctx, outcome, outcome));
  out.lambda = best_weight(covariance, variance, scale);
  for (int u = 0; u < units; u++)
    out.without_unit[u] =
        best_weight(covariance - covariances[u], variance - balance * variances[u], scale);
  ctx->release(mark);
  return out;
}

void add_weighted_contrast(const problem *p, const contrast *c, tuned_weight weight, solution *s) {
  const context *ctx = p->ctx;
  add_contrast(p, c, scaled(ctx, weight.lambda, identity_matrix(ctx, c->value.rows)), s);
  s->lambda = s->borrowed = weight.lambda;
  if (!weight.without_unit || !p->input->options.small_sample) return;
  /* Without a unit, the change in the weight applies to the contrast of the other units. */
  const int units = unit_count(p);
  double *change = new_doubles(ctx, (size_t)units);
  vector_affine(units, weight.without_unit, weight.lambda, 1, change);
  s->tuning = unfilled_matrix(ctx, units, c->value.rows);
  for (int j = 0; j < c->value.rows; j++)
    vector_affine(units, column_of(c->units, j), c->value.values[j], 1, column_of(s->tuning, j));
  scale_rows(change, s->tuning, s->tuning);
}
