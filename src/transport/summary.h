#ifndef RECTIFY_TRANSPORT_SUMMARY_H
#define RECTIFY_TRANSPORT_SUMMARY_H

#include "transport/levels.h"

/* With more classes than this, the covariances between them would dwarf the rest of a fit. */
enum { MOST_JOINT_CLASSES = 6 };

/* The source's rows. */
typedef struct {
  const variable *variables;
  variable_layout layout;
  const int *is_repeat, *is_group; /* for each variable; see describe_source(), choose_terms() */
  matrix outcome;                  /* a column for each output */
  matrix predictions;              /* out of fold; no columns when there is no predictor */
  matrix fitted;                   /* the final predictor's */
  bool is_risk;                    /* the outcome's mean is a probability, whatever its values */
  int least_level_rows;            /* for an effect of its own; 0 for no level effects */
  const double *weights;           /* from effective_weights() */
  clustering clusters;
} source_sample;

/* What transporting needs to know about the source, without its rows: one ridge regression of the
   final predictor's residuals on a bounded basis, and effects for the levels that it leaves out.
   Averaged over a target, their fitted values correct the predictor's mean there. The source's part
   of the variance comes from the out-of-fold residuals, which a fit has not made smaller. */
typedef struct {
  source_description description;
  basis_plan plan;
  int outputs;
  double units, effective_rows;
  const double *center; /* the outcome's mean */
  bool is_proportion;
  double mean_slope;   /* of correction_slopes() */
  double own_variance; /* of the mean correction in the source itself, over all outputs */
  matrix coefficients; /* terms by outputs */
  matrix *covariances; /* of each output's coefficients */
  /* Between outputs k > l, at pair_position(k, l); NULL when they were not kept. */
  matrix *cross_covariances;
  level_effects *factors;
  int factor_count;
  matrix spread;    /* the outcome's covariance; without rows, there is no remainder */
  double explained; /* the variance of what the predictor learned, over all outputs */
  /* The coefficients on the basis of what the predictor learned. No rows for classes. */
  matrix projection;
} source_summary;

/* What a predictor of one output started from: the row's score, or else the outcome's mean. */
static inline double starting_value(const source_summary *summary, const variable *variables,
                                    int row) {
  const variable_layout layout = summary->description.layout;
  const int score = layout.features + layout.groups;
  return score < layout.count ? variable_value(variables + score, row) : *summary->center;
}

static inline int pair_position(int k, int l) { return k * (k - 1) / 2 + l; }

/* Weights divided by the largest, which is stored in `largest`. NULL stands for equal ones. */
double *relative_weights(const context *ctx, const double *weights, int rows, double *largest);

/* Weights that add to their effective number of rows. NULL stands for equal ones. */
double *effective_weights(const context *ctx, const double *weights, int rows);

/* Also sets `fit`, which must not be saved, as it reveals rows. False when there is no solution. */
bool summarise_source(const context *ctx, const source_sample *source, source_summary *out,
                      correction_fit *fit);

/* The regression that a summary of this source holds the solution of. */
correction_problem pose_correction(const context *ctx, const source_sample *source,
                                   const source_summary *summary);

/* How far a unit of correction moves each prediction: a probability moves on the logit scale. */
double *correction_slopes(const context *ctx, const source_summary *summary, matrix predictions);

/* The variance of the mean correction, with a column for each output. `means` has a row for each
   population: its mean of the slope times the basis. */
matrix correction_variances(const context *ctx, const source_summary *summary, matrix means);

#endif
