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
  WANT_ROWS = 8,    /* every row is a group of its own */
  WANT_TERMS = 16, /* the balance terms' sums, and nothing else; with WANT_SPREAD, their products */
  WANT_MODEL_ONLY = 32 /* the weight, `fitted` and the Hessian, which need no proxy */
};

/* Estimated weights turn an unlabeled row's score h into
     h score_map + (1, balance terms) slopes + its stratum's intercepts. */
typedef struct {
  matrix score_map; /* square, or one number; empty leaves the scores as they are */
  matrix slopes, intercepts;
  matrix mean; /* what the result averages */
} control_variate;

typedef struct {
  coordinates coordinates;
  predictor predictor;
  matrix theta;
  matrix score_center;  /* taken from each score, so that its cross-products keep their digits */
  matrix moment_center; /* likewise for the comparable columns */
  matrix thresholds;    /* increasing; when given, the pass is a histogram and nothing else */
  matrix ranges;        /* the labeled rows' least and greatest residuals, a column for each output;
                           with WANT_TERMS, their values of each comparable column. May be empty */
  matrix terms;         /* see balance_terms.h */
  matrix group_strata;  /* each cluster's stratum; empty unless there are both */
  control_variate control;
  int wants;
  int strata; /* at least one */
  int groups;
  int clustered;
  int histogram_column;
} pass_request;

/* With w the weight, h the score less its center, and v the comparable columns less theirs. */
typedef struct {
  double *rows, *weight;
  double *squared_weight, *fourth_weight; /* the sums of w^2 and w^4; zero with clusters */
  double *kept_rows;                      /* those that the guards left */
  matrix score;                           /* sum of w h */
  matrix hessian;                         /* lower triangle */
  matrix fitted;         /* sum of w x mean, with the Hessian of a model that is not linear */
  matrix squared_score;  /* sum of w^2 h */
  matrix cross_products; /* sum of w^2 h h', lower triangle; zero with clusters */
  matrix moments;        /* sums of w v and of w v^2, in two columns */
  matrix groups;         /* a column for each group: the sums of w h, then of w */
  matrix extrapolated;   /* the part of `score` that lies beyond the labeled residuals' range */
} score_sums;

/* With t a constant and the balance terms. */
typedef struct {
  double *rows, *kept_rows, *squared_weight;
  matrix products; /* sum of w t t': the lower triangle, or only the first column */
  matrix outside;  /* the weight beyond each column's range */
  matrix strata;   /* the weight in each */
  matrix clusters; /* a column for each of the first `groups`: the sum of w t */
} term_sums;

/* Cell k holds the values above threshold k - 1, up to threshold k; one more holds the rest. */
typedef struct {
  matrix weights;  /* a column for each cell: the sums of w and of w^2 */
  matrix extremes; /* a column for each cell: the largest value, and minus the smallest */
} histogram_sums;

score_sums view_score_sums(const pass_request *request, const frame *layout, double *sums);
term_sums view_term_sums(const pass_request *request, double *sums);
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
