#include "inference/population.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/units.h"

const population *count_population(const problem *p) {
  const unlabeled_rows *rows = &p->input->unlabeled;
  pass_request request = new_request(p);
  request.wants = WANT_TERMS;
  request.groups = is_clustered(p) ? unit_count(p) : 0;
  request.group_strata = group_strata(p);
  const term_sums sums =
      view_term_sums(&request, rows->sum(p->ctx, rows->state, &request, &p->input->labeled));
  const double weight = sums.products.values[0];
  population *out = p->ctx->allocate(1, sizeof(population));
  *out = (population){.unlabeled_rows = *sums.rows,
                      .unlabeled_weight = weight,
                      .unlabeled_share =
                          weight / (weight + vector_sum(labeled_count(p), sampling_weights(p))),
                      .cluster_weights = sums.clusters};
  return out;
}

/* 1 - pi: of all that a labeled row stands for, the share that is unlabeled. */
static double *unlabeled_chances(const problem *p) {
  const double share = p->pooled ? 1 : p->population->unlabeled_share;
  double *chances = new_doubles(p->ctx, (size_t)labeled_count(p));
  for (int i = 0; i < labeled_count(p); i++)
    if (p->outcome_weights[i] > 0)
      chances[i] = clamp(share * p->prediction_weights[i] / p->outcome_weights[i], 0, 1);
  return chances;
}

void correct_for_population(const problem *p, matrix rows) {
  if (!p->population) return;
  const void *mark = p->ctx->mark();
  double *roots = unlabeled_chances(p);
  for (int i = 0; i < rows.rows; i++) roots[i] = sqrt(roots[i]);
  scale_rows(roots, rows, rows);
  p->ctx->release(mark);
}

/* The mean of pi, with the rows weighted by their parts in the variance. */
static double typical_chance(const problem *p) {
  const double *unlabeled = unlabeled_chances(p);
  double total = 0, labeled = 0;
  for (int i = 0; i < labeled_count(p); i++) {
    const double part = p->outcome_weights[i] * p->outcome_weights[i] * unlabeled[i];
    total += part;
    labeled += part * (1 - unlabeled[i]);
  }
  return total > 0 ? labeled / total : 0;
}

/* The estimate's third moment has the factor (1 - pi) (1 - 2 pi), and its covariance with the
   variance (1 - pi)^2; Hall's term takes three of these less one of those. And k misses all escape
   the labels with chance (1 - pi)^k, not exp(-k pi). */
shape_factors finite_shape_factors(const problem *p) {
  const double chance = p->population ? typical_chance(p) : 0, root = sqrt(1 - chance);
  if (!(chance > 0 && chance < 1)) return (shape_factors){1, 1};
  return (shape_factors){(1 - chance / 2) / root, -chance / log1p(-chance) / root};
}

/* A row's score, less the one that it would have had without its label. */
matrix label_effects(const problem *p, const solution *s) {
  const context *ctx = p->ctx;
  const matrix effects = copy_matrix(ctx, s->scores);
  if (s->weight.rows == 0) return effects;
  const void *mark = ctx->mark();
  const matrix scores = regression_scores(ctx, &p->proxy, s->unlabeled_theta);
  if (!p->pooled) center_columns(p->prediction_weights, scores);
  const matrix unlabeled = multiply(ctx, scores, transpose(ctx, s->weight));
  if (s->labeled_control.rows > 0) matrix_add_scaled(1, s->labeled_control, unlabeled);
  scale_rows(sampling_weights(p), unlabeled, unlabeled);
  matrix_add_scaled(p->pooled ? -p->pooled_scale : -1 / p->population->unlabeled_weight, unlabeled,
                    effects);
  ctx->release(mark);
  return effects;
}

/* For two rows of a cluster, rho is the product of their chances over their joint chance: 1 when
   rows are labeled one by one, and the cluster's chance when whole clusters are. It is taken to be
   that chance to a power, at which the labeled pairs stand for all pairs that hold a label. */
static const double *pair_independence(const problem *p, const double *unlabeled) {
  const context *ctx = p->ctx;
  const int n = labeled_count(p), units = unit_count(p), most_steps = 50;
  enum { MASS, OWN, SQUARES, OWN_SQUARES, SUMS };
  const matrix rows = unfilled_matrix(ctx, n, SUMS);
  for (int i = 0; i < n; i++) {
    const double mass = p->outcome_weights[i], own = mass * (1 - unlabeled[i]);
    *cell(rows, i, MASS) = mass;
    *cell(rows, i, OWN) = own;
    *cell(rows, i, SQUARES) = mass * mass;
    *cell(rows, i, OWN_SQUARES) = mass * own;
  }
  const matrix sums = unit_totals(p, rows);
  const double scale = vector_sum(units, column_of(sums, OWN)) / vector_sum(n, sampling_weights(p));
  double *logs = new_doubles(ctx, (size_t)units), *pairs = new_doubles(ctx, (size_t)units);
  double all_pairs = 0;
  for (int c = 0; c < units; c++) {
    const double mass = *cell(sums, c, MASS), own = *cell(sums, c, OWN);
    if (!(own > 0)) continue;
    logs[c] = log(own / mass);
    pairs[c] = mass * mass - *cell(sums, c, SQUARES);
    all_pairs += mass * (own + scale * p->population->cluster_weights.values[c]) -
                 *cell(sums, c, OWN_SQUARES);
  }
  /* The excess is convex and falling in the power, so Newton's steps rise to its root. */
  double *rho = new_doubles(ctx, (size_t)units), power = 0;
  for (int step = 0; step < most_steps; step++) {
    double excess = -all_pairs, slope = 0;
    for (int c = 0; c < units; c++) {
      rho[c] = exp(power * logs[c]);
      excess += rho[c] * pairs[c];
      slope -= rho[c] * pairs[c] * logs[c];
    }
    if (power == 1 || !(slope > 0) || excess <= 1e-12 * all_pairs) break;
    power = fmin(power + excess / slope, 1);
  }
  return rho;
}

/* With clusters the variance is  sum_c (1 - rho) E E' + sum_L (rho - pi) e e',  for the clusters'
   totals E. A cluster's rows share its correction by their weights. */
matrix labelling_terms(const problem *p, matrix effects, matrix units) {
  const context *ctx = p->ctx;
  const int n = labeled_count(p);
  if (!is_clustered(p)) {
    correct_for_population(p, units);
    return units;
  }
  const matrix terms = unfilled_matrix(ctx, units.rows + n, units.columns);
  const void *mark = ctx->mark();
  const double *unlabeled = unlabeled_chances(p), *rho = pair_independence(p, unlabeled);
  const double *masses = unit_sums(p, p->outcome_weights).values;
  double *factors = new_doubles(ctx, (size_t)max_int(n, units.rows));
  for (int c = 0; c < units.rows; c++) factors[c] = sqrt(1 - rho[c]);
  scale_rows(factors, units, row_range(terms, 0, units.rows));

  const matrix rows = spread_to_rows(p, difference(ctx, units, unit_totals(p, effects)));
  for (int i = 0; i < n; i++)
    factors[i] = p->outcome_weights[i] > 0 ? p->outcome_weights[i] / masses[p->groups[i]] : 0;
  scale_rows(factors, rows, rows);
  matrix_add_scaled(1, effects, rows);
  for (int i = 0; i < n; i++) factors[i] = sqrt(fmax(rho[p->groups[i]] - 1 + unlabeled[i], 0));
  scale_rows(factors, rows, row_range(terms, units.rows, n));
  ctx->release(mark);
  return terms;
}
