#ifndef RECTIFY_BOOST_SHRINKAGE_H
#define RECTIFY_BOOST_SHRINKAGE_H

#include "core/matrix.h"

/* Coefficients of one kind are thought to be alike: mostly zero, all small, a few large... */
typedef enum {
  PRIOR_COVARIATE,
  PRIOR_GROUP,
  PRIOR_SCORE,
  PRIOR_SEARCHED, /* picked from many, so it is zero unless it overcomes `log_odds_against` */
  PRIOR_FIXED     /* its variance is left as given */
} prior_kind;

typedef struct {
  prior_kind kind;
  double log_odds_against;
  double variance;  /* the inverse of its ridge penalty: a starting value, then the learned one */
  double inflation; /* its estimate's variance over what the information implies; at least 1 */
  double evidence;  /* set to its squared z statistic, given the other terms */
} coefficient_prior;

/* Ridge regression with a penalty for each coefficient, learned by empirical Bayes. Maximises
   score'b - b'information b / 2 - sum(b^2 / variance) / 2, and overwrites `score` with b.
   `information` is symmetric, and is destroyed. */
void fit_shrunken(const context *ctx, matrix information, double *score, coefficient_prior *priors);

#endif
