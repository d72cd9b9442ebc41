#ifndef RECTIFY_RIDGE_H
#define RECTIFY_RIDGE_H

#include "family/family.h"

/* Labeled rows for a recalibration. */
typedef struct {
  const family *family;
  const double *weights; /* adding to the effective number of rows */
  const int *cluster;    /* 0-based, or NULL */
  const int *by_cluster; /* the rows in order of cluster */
} ridge_sample;

/* Fits one column y on x with a standard normal prior on each coefficient, from `theta`. Writes to
   `held_out` each row's linear predictor from the fit without that row, or without its cluster:
   exactly for a linear model, and by one Newton step otherwise. False when the fit fails. */
bool fit_ridge(const context *ctx, const ridge_sample *sample, matrix x, matrix y, matrix theta,
               double *held_out);

#endif
