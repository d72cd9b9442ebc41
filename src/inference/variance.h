#ifndef RECTIFY_VARIANCE_H
#define RECTIFY_VARIANCE_H

#include "inference/solution.h"

/* In the user's coordinates. */
typedef struct {
  matrix covariance;
  matrix df; /* for each coefficient; infinite without the small-sample correction */
} uncertainty;

/* The one place where weights, clusters, strata and the small-sample correction meet a method. */
uncertainty estimate_variance(const problem *p, const solution *s, bool small_sample);

/* Each row's contribution to the estimate's error, uncorrected, in the user's coordinates. The
   unlabeled rows must be in memory; their matrix has no rows when they are not used. */
matrix labeled_influence(const problem *p, const solution *s);
matrix unlabeled_influence(problem *p, const solution *s);

#endif
