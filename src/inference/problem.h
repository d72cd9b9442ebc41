#ifndef RECTIFY_PROBLEM_H
#define RECTIFY_PROBLEM_H

#include "core/regression.h"
#include "inference/pass.h"

/* With a the score of the true outcome and h the score of its proxy, every method starts from
     sum_L outcome_weight a + W (sum_U u h - sum_L prediction_weight h).
   The bracket, the contrast, has mean zero whatever the predictions are. */

typedef enum {
  FIT_OK,
  FIT_COLLINEAR,             /* `involved` flags the columns */
  FIT_SEPARATED,             /* no finite fit to the labels; `direction` says why */
  FIT_PREDICTIONS_SEPARATED, /* no finite fit to the predictions */
  FIT_NO_ROOT,               /* the combined equation has no solution */
  FIT_NO_UNLABELED,
  /* With absorbed effects: */
  FIT_ABSORBED,  /* they reproduce every covariate, or the prediction of one that is `involved` */
  FIT_SATURATED, /* no degree of freedom is left */
  FIT_NOT_CONVERGED,
  FIT_FEW_PAIRS, /* of labeled rows in one level, which a predicted covariate needs */
  FIT_TOO_MANY_LEVELS
} fit_status;

/* Sources of random numbers, for the one method that resamples. */
typedef struct {
  int (*index)(int count); /* uniform on 0, ..., count - 1 */
  double (*uniform)(void);
  double (*normal)(void);
  double (*poisson)(double mean);
} random_source;

typedef struct {
  double lambda;  /* NaN leaves it to the method */
  int coordinate; /* the coefficient to tune for, or -1 for all */
  bool small_sample;
  bool finite;           /* are the rows the whole population? */
  double q, alpha;       /* for quantiles; alpha is the probability in each tail */
  double variance_ratio; /* for quantiles; a design effect found elsewhere */
  int resamples;
  random_source random;
  double (*t_quantile)(double upper_tail, double df);
} fit_options;

typedef struct {
  frame labeled;
  column_set outcome;
  column_set true_x, true_offset; /* true_x has no columns unless covariates were predicted */
  column_set label_probability;   /* no columns, or one */
  unlabeled_rows unlabeled;
  const family *model_family, *outcome_family;
  int intercept;         /* its column, or -1 */
  const int *is_derived; /* for each column of x: is it an interaction, or a function of another? */
  int predictions;       /* how many direct predictions there are */
  bool
      predicts_outcome; /* is the outcome predicted? If not, the direct prediction is the outcome */
  const int *naming;    /* the class that each score and class column speaks for, or -1 */
  const int
      *auxiliary_terms; /* the term of each auxiliary and wide column; a term's are adjacent */
  int clusters, strata; /* clusters that hold a label are numbered first */
  const double *stratum_sizes; /* units in each stratum */
  const int *cluster_strata;   /* 0-based; NULL unless there are both */
  fit_options options;
} problem_input;

typedef struct labelling labelling;
typedef struct population population;

typedef struct {
  const context *ctx;
  const problem_input *input;
  matrix loaded;     /* the labeled frame, in working coordinates */
  matrix unwhitened; /* its x, as the comparison with the unlabeled rows needs it */
  regression truth;  /* true covariates and outcome */
  regression proxy;  /* predicted covariates, and the outcome's proxy */
  predictor predictor;
  coordinates coordinates;
  matrix to_user;
  matrix metric; /* mean x x' */

  double *outcome_weights, *prediction_weights;
  /* Pooled rows are one sample in which some were labeled. Otherwise there are two samples, each
     with weights that add to one. */
  bool pooled;
  double pooled_scale;
  const labelling *labelling;   /* how rows came to be labeled, if that was estimated */
  const population *population; /* NULL for an infinite one */
  bool is_guarded;              /* are predictions distrusted beyond their labeled values? */
  bool is_complex;              /* are rows clustered, or unequally weighted? */
  int cluster_units;            /* the leading clusters that are units */
  int *groups;                  /* each labeled row's cluster, or else its stratum; or NULL */

  matrix classical; /* the fit to the labels alone */
  matrix classical_hessian, classical_bread;
  matrix classical_whitener; /* times its transpose, the bread */

  int *involved;
  matrix direction;
  double mass_ratio, mass_gap; /* the unlabeled weight that label_prob implies over what there is;
                                  their gap in standard errors */
  double set_aside;            /* how many unlabeled rows' worth the guards took out */
  matrix imbalance; /* a standardised difference for each comparable column, once it is known */
} problem;

static inline int labeled_count(const problem *p) { return p->truth.x.rows; }
static inline int parameter_count(const problem *p) {
  return p->classical.rows * p->classical.columns;
}
static inline bool is_clustered(const problem *p) { return p->input->clusters > 0; }
static inline bool predicts_covariates(const problem *p) { return p->input->true_x.count > 0; }

/* Those of the labeled rows, before any allowance for their chance of a label. */
static inline const double *sampling_weights(const problem *p) {
  return role_columns(&p->input->labeled, p->loaded, ROLE_WEIGHT).values;
}

/* Is the model a constant, fitted to two samples? Then a constant in the proxy cancels. */
static inline bool is_two_sample_mean(const problem *p) {
  return p->truth.x.columns == 1 && p->input->intercept >= 0 && !p->pooled;
}

/* The outputs, and the baseline class too for a multinomial. */
static inline int class_count(const problem *p) {
  return p->truth.y.columns + (p->truth.family == &multinomial_family);
}

/* Coefficients as one column, output by output. */
static inline matrix stacked(matrix theta) {
  return matrix_view(theta.values, theta.rows * theta.columns, 1);
}

/* Loads the labeled rows. `fills_in` treats predictions as outcomes, as the naive method does. */
fit_status load_problem(const context *ctx, const problem_input *input, bool fills_in, problem *p);

/* Guards the numeric predictions, and any predicted covariates, against values far from the labeled
 * ones. */
void guard_predictions(problem *p);

/* Fits the labels alone, and takes the first direct prediction as the proxy. */
fit_status fit_classical(problem *p);

/* Fits them again, from the last fit, after their weights have changed. */
fit_status refit_classical(problem *p);

/* Of the labeled rows' true outcomes, with their weights. */
matrix outcome_hessian(const problem *p, matrix theta);

/* Takes `classical` as the fit to the labels alone. False when its Hessian is singular. */
bool adopt_classical(problem *p, matrix classical);

/* The weighted fit of a model to the labeled rows, from `start`; false when it is not finite. */
bool fit_labeled(const problem *p, const regression *model, matrix start, matrix *theta);

#endif
