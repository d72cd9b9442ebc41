#ifndef RECTIFY_TRANSPORT_CORRECTION_H
#define RECTIFY_TRANSPORT_CORRECTION_H

#include "transport/basis.h"
#include "variance/clusters.h"

/* A unit that all but determines its own fitted value counts ten times, and no more. */
#define MOST_LEVERAGE 0.9

/* A ridge regression of residuals r on a basis b, with fitted values v b' beta:
     beta = A sum(w b r),   A = (sum(w v b b') + diag(penalties))^-1.
   With v = p (1 - p) that is one Newton step on the logit scale. */
typedef struct {
  basis basis;
  matrix residuals;        /* a column for each output */
  matrix noise;            /* their weighted mean products */
  const double *weights;   /* w, which add to the effective number of rows */
  const double *slopes;    /* v, with weighted mean 1 */
  const double *penalties; /* as numbers of rows with no residual */
  clustering clusters;
} correction_problem;

typedef struct {
  matrix inverse;      /* A */
  matrix coefficients; /* beta, a column for each output */
  /* A row for each unit and a column for each output, or no rows when there are so many units that
     the average leverage is as good as each one's own. */
  matrix leverages;
} correction_fit;

/* False when A does not exist. The leverages are left for correction_covariance() to fill. */
bool fit_correction(const context *ctx, const correction_problem *problem, correction_fit *out);

/* The step to the solution for other `residuals`, from a `beta` that they already allow for. */
matrix ridge_step(const context *ctx, const correction_problem *problem, matrix inverse,
                  matrix beta, matrix residuals);

/* Takes v b' beta from the residuals. */
void subtract_fit(const context *ctx, const correction_problem *problem, matrix beta,
                  matrix residuals);

/* The joint covariance of beta for `count` outputs from `first`, in blocks of
     A (sum(s s') + noise diag(penalties)) A,
   where s is a unit's score, divided by the root of one minus its leverage (HC2). The second term
   is the error that the penalty causes if the true beta is as large as the penalty supposes; it
   keeps the variance from vanishing where the source has no rows. Outputs must be asked for in
   their order. */
matrix correction_covariance(const context *ctx, const correction_problem *problem,
                             const correction_fit *fit, int first, int count);

static inline double average_leverage(const correction_problem *problem) {
  return (double)problem->basis.columns / problem->clusters.units;
}

#endif
