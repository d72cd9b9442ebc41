#include "method/tuning.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/labelling.h"
#include "inference/population.h"
#include "inference/units.h"

double fixed_lambda(const problem *p, const method *m) {
  if (is_nearly_all_labeled(p)) return 0;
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
  if (m->recalibrates && coordinate < 0) return p->classical_whitener;
  matrix bread = p->classical_bread;
  if (!m->recalibrates && !p->pooled && !predicts_covariates(p))
    bread_of_all_rows(p, p->classical_hessian, &c->unlabeled, &bread);
  const matrix metric = transpose(p->ctx, multiply(p->ctx, p->to_user, bread));
  return coordinate < 0 ? metric : column_range(metric, coordinate, 1);
}

double best_weight(double covariance, double variance, double outcome_variance) {
  const bool informative = outcome_variance > 0 && variance > 1e-20 * outcome_variance;
  return informative ? clamp(-covariance / variance, 0, 1) : 0;
}

/* Each unit's part in the covariance of the two scores and in the variance of the second. */
typedef struct {
  double *covariances, *variances;
  double unlabeled_variance; /* from rows that belong to no unit */
  double other_variance;
} score_moments;

/* Adds `share` times the best weight, and times the best without each unit. */
static void add_best_weight(int units, score_moments moments, double scale, double share,
                            tuned_weight *out) {
  const double covariance = vector_sum(units, moments.covariances);
  const double own = vector_sum(units, moments.variances) + moments.other_variance;
  const double variance = own + moments.unlabeled_variance;
  out->lambda += share * best_weight(covariance, variance, scale);
  out->ignoring_unlabeled += share * best_weight(covariance, own, scale);
  for (int u = 0; u < units; u++)
    out->without_unit[u] += share * best_weight(covariance - moments.covariances[u],
                                                variance - moments.variances[u], scale);
}

/* Adds the squared lengths of the first scores to `scale`. */
static score_moments measure_moments(const context *ctx, matrix scores, matrix contrasts,
                                     matrix metric, double *scale) {
  const size_t rows = (size_t)scores.rows;
  const score_moments out = {.covariances = new_doubles(ctx, rows),
                             .variances = new_doubles(ctx, rows)};
  const void *mark = ctx->mark();
  const matrix outcome = unfilled_matrix(ctx, min_int(BATCH_ROWS, scores.rows), metric.columns);
  const matrix predicted = unfilled_matrix(ctx, outcome.rows, metric.columns);
  for (int first = 0; first < scores.rows; first += BATCH_ROWS) {
    const int count = min_int(BATCH_ROWS, scores.rows - first);
    assign_product(ctx, row_range(scores, first, count), metric, outcome);
    assign_product(ctx, row_range(contrasts, first, count), metric, predicted);
    for (int j = 0; j < metric.columns; j++) {
      const double *a = column_of(outcome, j), *h = column_of(predicted, j);
      vector_add_product(count, a, h, out.covariances + first);
      vector_add_product(count, h, h, out.variances + first);
      *scale += vector_dot(count, a, a);
    }
    ctx->poll();
  }
  ctx->release(mark);
  return out;
}

/* The moments of rows taken one by one, each weighted once where the variance weighs it twice. */
static score_moments steady_moments(const problem *p, score_moments rows, const contrast *c,
                                    double unlabeled_ratio) {
  const int n = labeled_count(p);
  double *tempering = tempering_factors(p);
  vector_multiply(n, tempering, tempering, tempering);
  const matrix tempered = unfilled_matrix(p->ctx, n, 2);
  vector_multiply(n, tempering, rows.covariances, column_of(tempered, 0));
  vector_multiply(n, tempering, rows.variances, column_of(tempered, 1));
  const matrix units = unit_totals(p, tempered);
  const double total = vector_sum(units.rows, column_of(units, 1));
  score_moments out = {column_of(units, 0), column_of(units, 1), unlabeled_ratio * total, 0};
  if (is_clustered(p))
    out.other_variance = total * c->unlabeled.mass * c->unlabeled.mass / c->unlabeled.count /
                         vector_dot(n, p->prediction_weights, p->prediction_weights);
  return out;
}

/* The best weight for a calibrated proxy is the unlabeled rows' share of the effective rows. Going
   past it would trust the spread of those rows, however few or unequal they are. */
static void cap_weight(const problem *p, const contrast *c, tuned_weight *out) {
  const double labeled_rows = kish_size(labeled_count(p), p->prediction_weights);
  const double other_rows =
      fmin(c->unlabeled.kept, 1 / p->labelling->comparison.unlabeled_squared_weight);
  const double most = other_rows / (other_rows + labeled_rows);
  out->lambda = fmin(out->lambda, most);
  out->ignoring_unlabeled = fmin(out->ignoring_unlabeled, most);
  vector_clamp(unit_count(p), out->without_unit, 0, most, out->without_unit);
}

tuned_weight tune_lambda(const problem *p, const method *m, matrix scores, const contrast *c) {
  const context *ctx = p->ctx;
  const int units = unit_count(p);
  tuned_weight out = {.without_unit = new_doubles(ctx, (size_t)units)};
  const void *mark = ctx->mark();
  const matrix metric = variance_metric(p, m, c);
  double scale = 0;
  score_moments moments = measure_moments(ctx, unit_totals(p, scores), c->units, metric, &scale);
  double *variances = moments.variances;
  moments.unlabeled_variance = matrix_dot(multiply(ctx, c->unlabeled.spread, metric), metric);
  const double labeled = vector_sum(units, variances);
  const matrix bias = cross_product(ctx, metric, c->unlabeled.extrapolated);
  moments.unlabeled_variance += vector_dot(bias.rows, bias.values, bias.values);
  double trust = 1;
  if (!m->recalibrates && !p->pooled && !is_clustered(p)) {
    /* PPI++ estimates one covariance of the predictions' scores from both samples. */
    const double balance = labeled_count(p) / c->unlabeled.count;
    vector_affine(units, variances, 0, balance, variances);
    moments.unlabeled_variance /= balance;
  } else if (m->recalibrates && p->is_complex && labeled > 0) {
    /* A few clusters or heavy rows give a noisy weight, so it leans on a steadier one. */
    const double units_for_half_trust = 30;
    double *shares = new_doubles(ctx, (size_t)units);
    vector_affine(units, variances, 0, 1 / labeled, shares);
    const double effective_units = kish_size(units, shares);
    trust = effective_units / (effective_units + units_for_half_trust);
    const score_moments rows =
        is_clustered(p) ? measure_moments(ctx, scores, c->rows, metric, &(double){0}) : moments;
    add_best_weight(units, steady_moments(p, rows, c, moments.unlabeled_variance / labeled), scale,
                    1 - trust, &out);
  }
  add_best_weight(units, moments, scale, trust, &out);
  if (m->recalibrates && !p->pooled) cap_weight(p, c, &out);
  ctx->release(mark);
  return out;
}

double *tempering_factors(const problem *p) {
  const int n = labeled_count(p);
  double *factors = new_doubles(p->ctx, (size_t)n);
  for (int i = 0; i < n; i++)
    if (p->outcome_weights[i] > 0) factors[i] = 1 / sqrt(n * p->outcome_weights[i]);
  return factors;
}

/* Without a unit, the change in the weight applies to the contrast of the other units. */
matrix tuning_scores(const problem *p, const contrast *c, tuned_weight weight) {
  const int units = unit_count(p);
  const matrix scores = c->units;
  vector_affine(units, weight.without_unit, weight.lambda, 1, weight.without_unit);
  for (int j = 0; j < c->value.rows; j++)
    vector_affine(units, column_of(scores, j), c->value.values[j], 1, column_of(scores, j));
  scale_rows(weight.without_unit, scores, scores);
  return scores;
}

void add_weighted_contrast(const problem *p, const contrast *c, tuned_weight weight, solution *s) {
  add_contrast(p, c, scaled(p->ctx, weight.lambda, identity_matrix(p->ctx, c->value.rows)), s);
  s->lambda = s->borrowed = weight.lambda;
  if (weight.without_unit && p->input->options.small_sample)
    s->tuning = tuning_scores(p, c, weight);
}
