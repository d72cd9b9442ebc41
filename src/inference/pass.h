#ifndef RECTIFY_PASS_H
#define RECTIFY_PASS_H

#include "core/row_pass.h"
#include "inference/coordinates.h"
#include "inference/predictor.h"

/* Everything that an estimator ever learns about the unlabeled rows comes from sum_frame(). */

enum {
  WANT_HESSIAN = 1,
  WANT_SPREAD = 2,  /* what the variance needs */
  WANT_MOMENTS = 4, /* what the comparison with the labeled rows needs */
  WANT_ROWS = 8     /* every row is a group of its own */
};

typedef struct {
  coordinates coordinates;
  predictor predictor;
  matrix theta;
  matrix score_center;  /* taken from each score, so that its cross-products keep their digits */
  matrix moment_center; /* likewise for the comparable columns */
  matrix thresholds;    /* increasing; when given, the pass is a histogram and nothing else */
  int wants;
  int groups;
  int clustered;
  int histogram_column;
} pass_request;

/* With w the weight, h the score less its center, and v the comparable columns less theirs. */
typedef struct {
  double *rows, *weight, *squared_weight;
  matrix score;          /* sum of w h */
  matrix hessian;        /* lower triangle */
  matrix squared_score;  /* sum of w^2 h */
  matrix cross_products; /* sum of w^2 h h', lower triangle; zero with clusters */
  matrix moments;        /* sums of w v and of w v^2, in two columns */
  matrix groups;         /* a column for each group: the sums of w h, then of w */
} score_sums;

/* Cell k holds the values above threshold k - 1, up to threshold k; one more holds the rest. */
typedef struct {
  matrix weights;  /* a column for each cell: the sums of w and of w^2 */
  matrix extremes; /* a column for each cell: the largest value, and minus the smallest */
} histogram_sums;

score_sums view_score_sums(const pass_request *request, const frame *layout, double *sums);
histogram_sums view_histogram(const pass_request *request, double *sums);

/* The length of what sum_frame() returns. */
size_t pass_length(const pass_request *request, const frame *layout);

row_sums sum_frame(const context *ctx, const pass_request *request, const frame *source);

/* Unlabeled rows, wherever they are kept. `sum` returns what sum_frame() would for all of them. */
typedef struct {
  double *(*sum)(const context *ctx, const void *state, const pass_request *request,
                 const frame *layout);
  const void *state;
  const frame *in_memory; /* NULL for partitions */
} unlabeled_rows;

#endif
