#ifndef RECTIFY_TRANSPORT_CORRECTION_H
#define RECTIFY_TRANSPORT_CORRECTION_H

#include "transport/basis.h"

/* A ridge regression of residuals r on a basis b, with fitted values v b' beta:
     beta = A sum(w b r),   A = (sum(w v b b') + diag(penalties))^-1.
   With v = p (1 - p) that is one Newton step on the logit scale. */
typedef struct {
  matrix residuals; /* a column for each output */
  const double *weights;
  const double *slopes; /* v */
  const double *penalties;
  /* Units are what was sampled independently. Unit u holds the rows order[starts[u]] to
     order[starts[u + 1] - 1]. When both are NULL, each row is a unit. */
  const int *order, *starts;
  int units;
} correction_problem;

/* Sets `inverse` to A and `coefficients` to beta, a column for each output. False when A does not
   exist. */
bool fit_correction(const context *ctx, const basis *b, const correction_problem *problem,
                    matrix *inverse, matrix *coefficients);

/* The covariance of one output's beta, A (sum(s s') + noise diag(penalties)) A, where s is a unit's
   score. The second term is the error that the penalty causes if the true beta is as large as the
   penalty supposes; it keeps the variance from vanishing where the source has no rows.
   Unless `inflations` is NULL, each score is divided by one minus its unit's leverage, and the
   factor is stored there. */
matrix correction_covariance(const context *ctx, const basis *b, const correction_problem *problem,
                             matrix inverse, matrix coefficients, int output, double noise,
                             double *inflations);

#endif
