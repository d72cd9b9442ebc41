#include "inference/labelling.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/guard.h"
#include "inference/labelling_report.h"
#include "inference/units.h"

/* On a log odds ratio per standard deviation: twice Gelman et al.'s (2008) weak default. It keeps
 * the tilt finite. */
static const double prior_spread = 2.5;

static int *labeled_strata(const problem *p) {
  int *strata = new_ints(p->ctx, (size_t)labeled_count(p));
  for (int i = 0; i < labeled_count(p) && p->input->strata > 0; i++)
    strata[i] = stratum_of_unit(p, is_clustered(p) ? p->groups[i] : i);
  return strata;
}

/* The penalty under which a ridge closes this share of a small gap. */
static double penalty_for(imbalance gap, double share) {
  return (1 - share) / fmax(share, 1e-12) + gap.null_variance / (prior_spread * prior_spread);
}

/* An analysis of variance: how likely are such differences between strata, were there none? */
static double chance_of_differences(const problem *p, const tilt *t, matrix values) {
  const context *ctx = p->ctx;
  const int n = values.rows;
  const double *masses = stratum_masses(ctx, t, t->base);
  int occupied = 0;
  for (int h = 0; h < t->strata; h++) occupied += masses[h] > 0;
  tilt by_stratum = *t;
  by_stratum.z.columns = 0;
  by_stratum.shares = NULL;
  const matrix overall = regress_on_tilt(ctx, &by_stratum, t->base, values).fitted;
  double *ones = new_doubles(ctx, (size_t)t->strata);
  vector_fill(t->strata, 1, ones);
  by_stratum.shares = ones;
  const matrix means = regress_on_tilt(ctx, &by_stratum, t->base, values).fitted;
  const matrix between = difference(ctx, means, overall), within = difference(ctx, values, means);
  const double noise = vector_dot(n, t->base, row_dots(ctx, within, within));
  if (n <= occupied || !(noise > 0)) return 0;
  return upper_tail((imbalance){(occupied - 1) * values.columns,
                                vector_dot(n, t->base, row_dots(ctx, between, between)),
                                noise / (n - occupied) / values.columns});
}

/* The recalibration does not see the strata, so an imbalance left in them is harmless only if they
   don't matter. Returns the p-value of that, from the outcome's residuals given the balance terms,
   alone and times x. */
static double chance_strata_are_alike(const problem *p, const comparison *c, tilt t) {
  const context *ctx = p->ctx;
  if (predicts_covariates(p)) return 0;
  const void *mark = ctx->mark();
  t.z = multiply(ctx, c->labeled_terms, c->directions);
  t.penalties = new_doubles(ctx, (size_t)t.z.columns);
  vector_fill(t.z.columns, 1.0 / t.z.rows, t.penalties);
  const matrix residuals =
      difference(ctx, p->truth.y, regress_on_tilt(ctx, &t, t.base, p->truth.y).fitted);
  double chance = chance_of_differences(p, &t, residuals);
  const matrix factor = copy_matrix(ctx, p->metric);
  if (factor.rows > 1 && cholesky(ctx, factor, 1e-12)) {
    const matrix x = multiply(ctx, p->truth.x, cholesky_whitener(ctx, factor));
    chance = fmin(chance, chance_of_differences(p, &t, row_scores(ctx, x, residuals)));
    chance *= 2 - chance; /* the p-value of the smaller of two */
  }
  ctx->release(mark);
  return chance;
}

static double *repeat_for_strata(const problem *p, double share) {
  double *shares = new_doubles(p->ctx, (size_t)p->input->strata);
  vector_fill(p->input->strata, share, shares);
  return shares;
}

/* A stratum with one labeled unit shows no variance of its own, so it gets no credit. */
static double *credited_shares(const problem *p, double share) {
  double *shares = repeat_for_strata(p, share);
  const matrix masses = unit_sums(p, p->outcome_weights);
  int *units = new_ints(p->ctx, (size_t)p->input->strata);
  for (int u = 0; u < masses.rows; u++) units[stratum_of_unit(p, u)] += masses.values[u] > 0;
  for (int h = 0; h < p->input->strata; h++)
    if (units[h] < 2) shares[h] = 0;
  return shares;
}

/* Sets up the tilt on the blocks that have something to close. Returns the tilt to credit. */
static tilt choose_penalties(const problem *p, labelling *out) {
  const comparison *c = &out->comparison;
  int blocks = c->strata.directions > 0;
  for (int b = 0; b < BLOCK_COUNT; b++) blocks += c->blocks[b].directions > 0;
  const double budget = variance_budget / max_int(blocks, 1);
  const size_t most = (size_t)c->directions.columns;
  double *penalties = new_doubles(p->ctx, most), *credited = new_doubles(p->ctx, most);
  matrix kept = column_range(copy_matrix(p->ctx, c->directions), 0, 0);
  for (int b = 0, first = 0; b < BLOCK_COUNT; first += c->blocks[b++].directions) {
    const imbalance gap = c->blocks[b];
    const double share = share_to_close(gap, budget);
    if (share == 0) continue;
    matrix_assign(column_range(c->directions, first, gap.directions),
                  column_range(kept, kept.columns, gap.directions));
    vector_fill(gap.directions, penalty_for(gap, share), penalties + kept.columns);
    vector_fill(gap.directions, penalty_for(gap, share_to_credit(gap, share)),
                credited + kept.columns);
    kept.columns += gap.directions;
  }
  out->directions = kept;
  out->tilt = (tilt){.z = multiply(p->ctx, c->labeled_terms, kept),
                     .base = p->outcome_weights,
                     .penalties = penalties,
                     .strata = max_int(p->input->strata, 1),
                     .stratum = labeled_strata(p),
                     .targets = c->stratum_masses};
  tilt credit = out->tilt;
  credit.penalties = credited;
  if (c->strata.directions > 0) {
    const double open = 1 - share_to_close(c->strata, budget);
    const double share = open > 0 ? 1 - open * chance_strata_are_alike(p, c, out->tilt) : 1;
    out->tilt.shares = repeat_for_strata(p, share);
    credit.shares = credited_shares(p, share_to_credit(c->strata, share));
  }
  return credit;
}

/* Each labeled row stands for itself, and for its part of the unlabeled rows. */
static double *population_weights(const problem *p, const labelling *l, const double *tilted) {
  const int n = labeled_count(p);
  const double share = l->comparison.unlabeled_share;
  double *weights = new_doubles(p->ctx, (size_t)n);
  vector_affine(n, l->tilt.base, 0, 1 - share, weights);
  vector_add_scaled(n, share, tilted, weights);
  return weights;
}

/* Where the samples barely overlap, balance would put all the weight on fewer rows than the model
   needs. The penalties then grow until it does not. Returns NULL if they never suffice. */
static double *solve_weights(const problem *p, const labelling *l, double *credited) {
  const int n = labeled_count(p), most_tries = 12;
  const tilt *t = &l->tilt;
  const double fewest = fmin(p->truth.x.columns + 2, kish_size(n, t->base) / 2);
  double *weights = new_doubles(p->ctx, (size_t)n);
  for (int tries = 0; tries < most_tries; tries++) {
    const void *mark = p->ctx->mark();
    const bool is_usable =
        solve_tilt(p->ctx, t, weights) && kish_size(n, population_weights(p, l, weights)) >= fewest;
    p->ctx->release(mark);
    if (is_usable) return weights;
    for (int j = 0; j < t->z.columns; j++) {
      t->penalties[j] = 4 * t->penalties[j] + 1.0 / n;
      credited[j] = fmax(credited[j], t->penalties[j]);
    }
  }
  return NULL;
}

/* So many predictions beyond the labeled ones are no mere tail. Were any guards changed? */
static bool tighten_guards(const comparison *c, matrix guards) {
  bool changed = false;
  for (int g = 0; g < guards.columns; g++) {
    if (!exceeds_range(c, (int)*cell(guards, GUARD_COLUMN, g))) continue;
    tighten_guard(column_of(guards, g));
    changed = true;
  }
  return changed;
}

fit_status estimate_labelling(problem *p) {
  labelling *l = allocate_zeroed(p->ctx, 1, sizeof(labelling));
  if (!compare_samples(p, &l->comparison)) return FIT_NO_UNLABELED;
  if (tighten_guards(&l->comparison, p->predictor.guards)) compare_samples(p, &l->comparison);
  const tilt credit = choose_penalties(p, l);
  if (credit.z.columns > 0 || credit.shares) l->weights = solve_weights(p, l, credit.penalties);
  l->tilt = credit;
  report_labelling(p, l);
  p->labelling = l;
  return FIT_OK;
}

bool adopt_labelling(problem *p) {
  if (!awaits_labelling(p)) return false;
  const labelling *l = p->labelling;
  p->prediction_weights = l->weights;
  p->outcome_weights = population_weights(p, l, l->weights);
  p->metric = weighted_gram(p->ctx, p->truth.x, p->outcome_weights);
  p->is_complex = true;
  return true;
}
