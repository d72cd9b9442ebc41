#ifndef RECTIFY_UNITS_H
#define RECTIFY_UNITS_H

#include "inference/problem.h"
#include "variance/clusters.h"

/* A unit is what was sampled independently: a cluster, or else a labeled row. Unlabeled rows in no
   cluster are known only by their sums, and so are clusters with no label when there are many. */

static inline int unit_count(const problem *p) {
  return is_clustered(p) ? p->cluster_units : labeled_count(p);
}

static inline clustering labeled_clustering(const problem *p) {
  return (clustering){.rows = labeled_count(p),
                      .units = unit_count(p),
                      .codes = is_clustered(p) ? p->groups : NULL};
}

/* For a design with strata. */
static inline int stratum_of_unit(const problem *p, int unit) {
  return is_clustered(p) ? p->input->cluster_strata[unit] : p->groups[unit];
}

/* Turns labeled rows' scores into their contributions to a weighted mean, in place: they are
   centred, unless the sample is pooled, and weighted. */
matrix weigh_scores(const problem *p, matrix scores, const double *weights);

/* The weighted scores of the true outcome at theta. */
matrix outcome_scores(const problem *p, matrix theta);

/* Adds the labeled rows within each unit. Without clusters the result is `rows` itself. */
matrix unit_totals(const problem *p, matrix rows);

/* The same for one number a row. */
static inline matrix unit_sums(const problem *p, double *values) {
  return unit_totals(p, matrix_view(values, labeled_count(p), 1));
}

/* Gives each labeled row its unit's values. Without clusters the result is `units` itself. */
matrix spread_to_rows(const problem *p, matrix units);

/* How many units hold a label. */
int labeled_unit_count(const problem *p);

#endif
