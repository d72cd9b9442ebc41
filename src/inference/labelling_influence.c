/* What estimating the weights does to each row's influence. */

#include <math.h>

#include "core/vectors.h"
#include "inference/labelling.h"
#include "inference/units.h"

/* The proxy's part in the estimating equation, for each labeled row. */
static matrix mapped_scores(const problem *p, const solution *s, matrix score_map) {
  const matrix scores = regression_scores(p->ctx, &p->proxy, s->unlabeled_theta);
  center_columns(p->prediction_weights, scores);
  if (score_map.rows > 1) return multiply(p->ctx, scores, score_map);
  matrix_scale(score_map.values[0], scores);
  return scores;
}

/* What the estimating equation gains from a unit of weight on each labeled row. */
static matrix reweighted_scores(const problem *p, const solution *s, matrix mapped) {
  const matrix scores = regression_scores(p->ctx, &p->truth, s->theta);
  center_columns(p->outcome_weights, scores);
  matrix_scale(p->labelling->comparison.unlabeled_share, scores);
  matrix_add_scaled(-1, mapped, scores);
  return scores;
}

/* Without a unit, the slopes would leave it a residual larger by 1 / (1 - leverage). A stratum's
   mean takes a degree of freedom from its labeled units, where the variance allows for one from
   all its units. */
static matrix held_out_part(const problem *p, const tilt_regression *fit, matrix residuals) {
  const context *ctx = p->ctx;
  const tilt *t = &p->labelling->tilt;
  const double most_leverage = 0.9;
  double *weights = p->prediction_weights;
  const matrix rows = tilt_positions(ctx, t, fit);
  scale_rows(weights, rows, rows);
  const matrix positions = unit_totals(p, rows);
  const double *masses = unit_sums(p, weights).values;
  const double *of_strata = stratum_masses(ctx, t, weights);
  double *factors = row_dots(ctx, positions, positions);
  for (int u = 0; u < positions.rows; u++) {
    if (masses[u] == 0) continue;
    double inflation = 1 / (1 - fmin(factors[u] / masses[u], most_leverage));
    if (t->shares) {
      const int h = stratum_of_unit(p, u);
      const double taken = t->shares[h] * (2 - t->shares[h]) * masses[u] / of_strata[h];
      const double allowed = 1 / p->input->stratum_sizes[h];
      inflation *= sqrt((1 - allowed) / (1 - clamp(taken, allowed, most_leverage)));
    }
    factors[u] = inflation - 1;
  }
  scale_rows(weights, residuals, residuals);
  const matrix units = unit_totals(p, residuals);
  scale_rows(factors, units, units);
  return units;
}

static bool is_multiple_of_identity(matrix m) {
  for (int j = 0; j < m.columns; j++)
    for (int k = 0; k < m.rows; k++)
      if (*cell(m, k, j) != (k == j ? m.values[0] : 0)) return false;
  return true;
}

/* Can the labeled rows show what the control does to the unlabeled rows' spread? */
static bool can_skip_pass(const problem *p, const solution *s) {
  const comparison *c = &p->labelling->comparison;
  if (!c->labels_suffice || !s->unlabeled.has_spread || p->groups) return false;
  const double *base = p->labelling->tilt.base;
  const int n = labeled_count(p);
  const bool are_weights_equal = s->unlabeled.count * c->unlabeled_squared_weight < 1.001 &&
                                 n * vector_dot(n, base, base) < 1.001;
  return are_weights_equal && s->unlabeled.count >= 4.0 * n;
}

/* With h the mapped score and c the control, the spread of h + c is that of h, which was summed,
   plus the mean of (2 h + c) c', which the labeled rows estimate as well as they do their own
   variance. Overwrites `mapped`. */
static void add_control_spread(const problem *p, const solution *s, matrix mapped, matrix spread) {
  const context *ctx = p->ctx;
  const labelling *l = p->labelling;
  matrix_add_scaled(0.5, s->labeled_control, mapped);
  scale_rows(l->weights, mapped, mapped);
  const matrix half = cross_product(ctx, mapped, s->labeled_control);
  matrix_assign(sandwich(ctx, s->weight, s->unlabeled.spread), spread);
  matrix_add_scaled(l->comparison.unlabeled_squared_weight, half, spread);
  matrix_add_scaled(l->comparison.unlabeled_squared_weight, transpose(ctx, half), spread);
}

void count_labelling(problem *p, solution *s) {
  if (!is_reweighted(p)) return;
  const context *ctx = p->ctx;
  const labelling *l = p->labelling;
  if (s->weight.rows == 0) {
    s->weight = new_matrix(ctx, s->scores.columns, s->scores.columns);
    s->unlabeled_theta = s->theta;
  }
  const matrix score_map = is_multiple_of_identity(s->weight) ? diagonal_block(s->weight, 1, 0)
                                                              : transpose(ctx, s->weight);
  const int n = labeled_count(p), size = s->scores.columns;
  const bool small_sample = p->input->options.small_sample;
  s->control = (control_variate){.score_map = score_map,
                                 .slopes = new_matrix(ctx, l->directions.rows, size),
                                 .intercepts = new_matrix(ctx, l->tilt.strata, size),
                                 .mean = new_matrix(ctx, size, 1)};
  s->labeled_control = new_matrix(ctx, n, size);
  if (small_sample && s->tuning.rows == 0) s->tuning = new_matrix(ctx, unit_count(p), size);

  const bool skips_pass = can_skip_pass(p, s);
  const matrix spread = new_matrix(ctx, size, skips_pass ? size : 0);
  const void *mark = ctx->mark();
  const matrix mapped = mapped_scores(p, s, score_map), scores = reweighted_scores(p, s, mapped);
  const tilt_regression fit = regress_on_tilt(ctx, &l->tilt, l->weights, scores);
  matrix_assign(multiply(ctx, l->directions, fit.slopes), s->control.slopes);
  matrix_assign(fit.intercepts, s->control.intercepts);
  matrix_assign(cross_product(ctx, scores, matrix_view(l->weights, n, 1)), s->control.mean);
  matrix_assign(fit.fitted, s->labeled_control);
  if (skips_pass) add_control_spread(p, s, mapped, spread);
  matrix_add_scaled(-1, fit.fitted, scores);
  if (small_sample) matrix_add_scaled(1, held_out_part(p, &fit, scores), s->tuning);
  scale_rows(l->weights, fit.fitted, scores);
  matrix_add_scaled(-1, scores, s->scores);
  ctx->release(mark);
  if (skips_pass) {
    s->unlabeled.spread = spread;
    s->unlabeled.is_mapped = true;
    return;
  }
  const matrix hessian = s->unlabeled.hessian;
  s->unlabeled = summarise_influence(p, s->unlabeled_theta, &s->control, 0);
  s->unlabeled.hessian = hessian;
}
