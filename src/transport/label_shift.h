#ifndef RECTIFY_TRANSPORT_LABEL_SHIFT_H
#define RECTIFY_TRANSPORT_LABEL_SHIFT_H

#include "transport/error_rates.h"
#include "transport/estimates.h"

/* Under label shift a population's mean prediction is q = A p, with A the error rates and p the
   classes' shares. The estimate is the p in the simplex with the least misfit
     Q(p) = (q - A p)' V(p)^-1 (q - A p),    V(p) = var(q) + var(A p).
   For two classes and a classifier of two, that is Rogan and Gladen's. */
typedef struct {
  const error_rates *rates;
  matrix mean, covariance; /* q and var(q) */
  double rows;             /* the population's effective number; infinite if q is known */
} shift_problem;

typedef struct {
  double value;  /* Q(p) */
  matrix factor; /* of V(p), from cholesky() */
  matrix rates;  /* A, moved towards fitting p. Q's gradient is -2 rates' V^-1 (q - A p). */
  matrix pull;   /* V^-1 (q - A p) */
} misfit;

misfit measure_misfit(const context *ctx, const shift_problem *problem, const double *shares);

/* Moves `shares` downhill, all but that at `fixed` (-1 for none), and returns Q there. */
double reduce_misfit(const context *ctx, const shift_problem *problem, int fixed, double *shares);

/* Overwrites a covariance with its Cholesky factor, after a ridge of the size of rounding. */
void factor_covariance(const context *ctx, matrix covariance);

/* A population as it was summed: with every entry of a prediction, and with zeros for the rows
   whose prediction the source never had. Those rows are left out. */
typedef struct {
  const double *mean;
  matrix covariance;
  double rows, df;
  bool is_finite; /* the shares are those of these very rows, so `covariance` is not used */
} predicted_population;

typedef struct {
  double *shares;
  matrix gains; /* how each share moves with q: a row for each class */
} shift_fit;

/* Fills in `problem`, `fit` and an estimate for each class, which all have their memory. Returns
   the least misfit. */
double fit_label_shift(const context *ctx, const measured_rates *source,
                       predicted_population population, shift_problem *problem, shift_fit fit,
                       transported *estimates);

/* The source's part of the covariance of several populations' shares. */
matrix shared_covariance(const context *ctx, const error_rates *rates, const shift_fit *fits,
                         int count);

/* Adds one target's part for all its subgroups, whose mean predictions have `covariance`. That
   gives the correlations, and `estimates` the variances. */
void add_target_part(const context *ctx, const shift_fit *fits, const transported *estimates,
                     matrix covariance, matrix out);

#endif
