#ifndef RECTIFY_GROUPS_RECORDS_H
#define RECTIFY_GROUPS_RECORDS_H

#include "variance/clusters.h"
#include "variance/covariance.h"

/* A record is a labeled row, or a cell of unlabeled rows. The labeled rows come first. Matrices
   have a column for each output; w is a row's sampling weight, and g its proxy. */
typedef struct {
  int labeled, count;
  matrix outcome;             /* labeled rows only */
  matrix proxy;               /* the weighted mean, m */
  matrix deviations, squares; /* sums of w^2 (g - m) and of w^2 (g - m)^2 */
  matrix predictions;         /* the sum of w times the direct predictions */
  double *answers;            /* and of w times their number */
  double *rows, *weights, *squared_weights;
  const double *label_weights;  /* for labeled rows: w over the chance of a label, on any scale */
  const double *sampled_shares; /* for labeled rows: the first phase's sampling fraction */
  clustering clusters;
  const int *strata; /* 0-based, or NULL */
  sampling_design design;
} group_records;

/* Reads the sums of cells.h, whose proxy was measured from `center`. The labeled rows' proxy is
   `held_out` instead. The last five fields are left to the caller. */
group_records read_records(const context *ctx, matrix cells, const double *center, matrix outcome,
                           matrix held_out);

/* Of one output, among all labeled rows. */
double outcome_variance(const group_records *r, int k);

/* One output of one group. */
typedef struct {
  double labeled, rows, weight; /* of the group */
  double prediction;            /* the uncorrected predictions' estimate */
  double estimate, se, df;
  double skewness, unseen_fall, unseen_rise; /* as in interval_shape */
  double lower, upper;                       /* a quantile's interval */
  double least, most;                        /* the ends of a shrunk mean's scale */
  double labels_alone_se;
  double labelling_variance, sampling_variance; /* the two phases, before any shrinking */
  double extrapolation_variance; /* of the overall estimate, for groups with no label */
  double lambda;                 /* the weight on the proxy */
  double own_weight;             /* that on the group's own labels, when shrunk */

  double design_effect;  /* a factor on the variance that was found elsewhere */
  double proxy_mean;     /* over all rows */
  double residual_mean;  /* of y - lambda g */
  double labeled_share;  /* how much of residual_mean's variance is the first phase's */
  double sampled_share;  /* the first phase's sampling fraction */
  double effective_rows; /* of a share: the random sample that would be as precise */

  /* For shrinking, in an infinite population: */
  double proxy_variance;          /* of lambda times proxy_mean */
  double own_noise, pooled_noise; /* of residual_mean: from the group's labels, and from all */
  double credible_noise;          /* the blend of those two that predicts best */
  double noise, noise_df;         /* a blend that is nearer to the pooled one */
} group_estimate;

/* The groups of one term of `by`. */
typedef struct {
  clustering groups; /* of the records */
  unit_index members;
  int outputs;
  group_estimate *estimates; /* the outputs of each group in turn */
  double *shares;            /* each labeled row's weight in its group's mean */
  matrix *loadings; /* if shrunk, for each output: groups by independent errors of the regression */
  double excess_unlabeled; /* the share of all weight in groups with no label, beyond chance */
} group_term;

/* `codes` count from 1. Counts each group's rows, and takes its estimates to be missing. */
group_term new_group_term(const context *ctx, const group_records *records, const int *codes,
                          int groups);

static inline int estimate_count(const group_term *term) {
  return term->groups.units * term->outputs;
}

static inline group_estimate *estimates_of(const group_term *term, int group) {
  return term->estimates + (size_t)group * (size_t)term->outputs;
}

/* A group's records, of which the first `labeled` are. */
typedef struct {
  const int *records;
  int labeled, count;
} group_members;

static inline group_members members_of(const group_term *term, int group) {
  const int *starts = term->members.starts;
  return (group_members){term->members.order + starts[group],
                         (int)estimates_of(term, group)->labeled,
                         starts[group + 1] - starts[group]};
}

/* A group's estimate is lambda (the mean of g) + (the labels' mean of y - lambda g). These are a
   record's influence on the second part, and on the first. */

static inline double residual_influence(const group_records *r, const group_term *term,
                                        const group_estimate *e, int i, int k) {
  if (i >= r->labeled) return 0;
  return term->shares[i] *
         (*cell(r->outcome, i, k) - e->lambda * *cell(r->proxy, i, k) - e->residual_mean);
}

static inline double proxy_influence(const group_records *r, const group_estimate *e, int i,
                                     int k) {
  return e->lambda * r->weights[i] / e->weight * (*cell(r->proxy, i, k) - e->proxy_mean);
}

/* The sum of w^2 (g - center)^2 over a record's rows. */
static inline double proxy_squares(const group_records *r, int i, int k, double center) {
  const double gap = *cell(r->proxy, i, k) - center;
  return *cell(r->squares, i, k) +
         gap * (2 * *cell(r->deviations, i, k) + gap * r->squared_weights[i]);
}

#endif
