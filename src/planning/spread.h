#ifndef RECTIFY_SPREAD_H
#define RECTIFY_SPREAD_H

#include "core/matrix.h"

/* A pilot's labeled rows, from which to learn where errors are large. */
typedef struct {
  matrix features;
  const double *importance; /* each feature's prior standard deviation, relative to the others */
  const double *squares;    /* squared errors, not all zero */
  const double *expected;   /* positive; what the squares would be, up to a factor, if even */
  const double *mass;       /* how many rows each stands for */
} spread_sample;

/* The factor by which a squared error exceeds the expected one, up to a constant. */
typedef struct {
  double *held_out; /* for each pilot row, learned without it */
  double *pool;
} spread_factors;

/* Averages log-linear ridge fits on the features' ranks, a constant among them, by how well each
   predicts held-out rows. Even errors so give factors near one. `pool` has the same features. */
spread_factors learn_spread(const context *ctx, const spread_sample *pilot, matrix pool);

#endif
