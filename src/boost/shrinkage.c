/* A coefficient's prior is a mixture of centred normals, whose shares are estimated within each
   kind. In turn, each coefficient gets the ridge penalty that reproduces its posterior mean under
   that mixture, given the others. The rank-one updates are those of sparse Bayesian learning: with
   V the prior variances, S = (information^-1 + V)^-1 and q = S information^-1 score give b = V q.
 */
#include "boost/shrinkage.h"

#include <math.h>
#include <string.h>

#include "core/vectors.h"

enum { COMPONENTS = 6, SWEEPS = 8 };

/* For terms of unit size, on the logit scale or in residual standard deviations. */
static const double component_variances[COMPONENTS] = {0, 0.001, 0.01, 0.1, 1, 10};

/* The shares expected beforehand, as counts of imagined coefficients. */
static const double prior_counts[PRIOR_FIXED][COMPONENTS] = {
    [PRIOR_COVARIATE] = {2, 0.3, 0.3, 0.4, 0.2, 0.02},
    [PRIOR_GROUP] = {0.5, 0.3, 0.6, 0.8, 0.4, 0.02},
    [PRIOR_SCORE] = {1, 0.3, 0.5, 0.8, 0.4, 0.05},
    [PRIOR_SEARCHED] = {0, 0.05, 0.2, 0.4, 0.33, 0.02}};

/* The share of its estimate that a coefficient keeps. Adds its posterior to `counts`. */
static double kept_share(const coefficient_prior *prior, double precision, const double *shares,
                         double *counts) {
  double kept[COMPONENTS], posterior[COMPONENTS], total = 0, share = 0;
  for (int k = 0; k < COMPONENTS; k++) {
    double ratio = component_variances[k] * precision / prior->inflation;
    /* The widest component stretches, so that no large effect is held back. */
    if (k == COMPONENTS - 1) ratio = fmax(ratio, prior->evidence);
    kept[k] = ratio / (1 + ratio);
  }
  for (int k = 0; k < COMPONENTS; k++) {
    const bool against = k == 0 && prior->kind == PRIOR_SEARCHED;
    posterior[k] = (against ? exp(prior->log_odds_against) : shares[k]) * sqrt(1 - kept[k]) *
                   exp(prior->evidence * (kept[k] - kept[COMPONENTS - 1]) / 2);
    total += posterior[k];
  }
  if (!(total > 0)) return kept[COMPONENTS - 1];
  for (int k = 0; k < COMPONENTS; k++) {
    share += kept[k] * posterior[k] / total;
    if (prior->kind != PRIOR_SEARCHED) counts[k] += posterior[k] / total;
  }
  return share;
}

static void change_variance(const context *ctx, matrix s, double *q, int j, double change) {
  const int polled_size = 200;
  const double *pivot = column_of(s, j), remaining = 1 / (1 + change * pivot[j]);
  const double factor = change * remaining;
  for (int k = 0; k < s.columns; k++)
    if (k != j) vector_add_scaled(s.rows, -factor * pivot[k], pivot, column_of(s, k));
  vector_add_scaled(s.rows, -factor * q[j], pivot, q);
  matrix_scale(remaining, column_range(s, j, 1));
  if (s.rows > polled_size) ctx->poll();
}

void fit_shrunken(const context *ctx, matrix information, double *score,
                  coefficient_prior *priors) {
  const double least_share = 0.03, most_odds = 1e6, least_change = 0.01;
  /* Each coefficient kept costs a pass over the matrix, so among very many only the likely are. */
  const double least_evidence = 3 * log(information.rows / 300.0);
  for (int j = 0; j < information.rows; j++) {
    if (priors[j].variance == 0) continue;
    priors[j].variance = fmin(priors[j].variance, most_odds / fabs(*cell(information, j, j)));
    change_variance(ctx, information, score, j, priors[j].variance);
  }
  double shares[PRIOR_FIXED][COMPONENTS], counts[PRIOR_FIXED][COMPONENTS];
  memcpy(counts, prior_counts, sizeof counts);
  for (int sweep = 0; sweep < SWEEPS; sweep++) {
    memcpy(shares, counts, sizeof counts);
    memcpy(counts, prior_counts, sizeof counts);
    for (int j = 0; j < information.rows; j++) {
      coefficient_prior *prior = &priors[j];
      const double diagonal = *cell(information, j, j), left = 1 - prior->variance * diagonal;
      if (prior->kind == PRIOR_FIXED || !(diagonal > 1e-10 && left > 1e-9)) continue;
      const double precision = diagonal / left;
      prior->evidence = score[j] * score[j] / (diagonal * left * prior->inflation);
      const double share = kept_share(prior, precision, shares[prior->kind], counts[prior->kind]);
      const bool is_dropped = share < least_share || prior->evidence < least_evidence;
      const double variance = is_dropped ? 0 : fmin(share / (1 - share), most_odds) / precision;
      const double change = variance - prior->variance;
      if (change == 0 || (variance > 0 && fabs(change) * diagonal < least_change)) continue;
      change_variance(ctx, information, score, j, change);
      prior->variance = variance;
    }
  }
  for (int j = 0; j < information.rows; j++) score[j] *= priors[j].variance;
}
