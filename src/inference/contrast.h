#ifndef RECTIFY_CONTRAST_H
#define RECTIFY_CONTRAST_H

#include "inference/problem.h"

/* The unlabeled rows' scores h at one value of the coefficients, with weights u. Scores in `spread`
   and `groups` are centred, unless the sample is pooled. */
typedef struct {
  double count, mass; /* the rows, and the sum of u */
  double kept;        /* the rows that the guards left */
  matrix total;       /* sum of u h */
  matrix hessian;     /* with WANT_HESSIAN */
  matrix fitted;      /* likewise, unless the model is linear: the part of `total` that moves */
  /* With WANT_SPREAD: */
  matrix spread;     /* sum of u^2 h h' over the rows, or of its like over the clusters, that are no
                        unit */
  matrix strata;     /* a row for each stratum: the sum of u h over those */
  matrix groups;     /* a row for each cluster that is a unit: the sum of u h */
  matrix group_mass; /* likewise the sum of u */
  double spread_df;  /* Satterthwaite's, for equally noisy rows; infinite with clusters */
  bool has_spread;
  bool is_mapped;      /* are those four of the rows' whole influence, with their weight applied? */
  matrix extrapolated; /* the part of `total` that no label can vouch for; zero unless guarded */
} unlabeled_summary;

/* A request for the problem's unlabeled rows, with the fields that every pass shares. */
pass_request new_request(const problem *p);

/* Each cluster's stratum, as a pass reads it. */
matrix group_strata(const problem *p);

/* Makes one pass. The first one also compares the two samples. */
unlabeled_summary summarise_unlabeled(problem *p, matrix theta, int wants);

/* Likewise with the spread, of the scores as estimated weights change them. */
unlabeled_summary summarise_influence(problem *p, matrix theta, const control_variate *control,
                                      int wants);

typedef struct {
  matrix theta;
  unlabeled_summary unlabeled;
  matrix value; /* sum_U u h - sum_L prediction_weight h */
  matrix rows;  /* the labeled rows' contributions to it */
  matrix units; /* the units' contributions; with clusters, unlabeled rows are in them */
} contrast;

/* `summary` is at theta, and has the spread. */
contrast complete_contrast(const problem *p, matrix theta, unlabeled_summary summary);

/* Makes one pass, with WANT_SPREAD added to `wants`. */
contrast measure_contrast(problem *p, matrix theta, int wants);

#endif
