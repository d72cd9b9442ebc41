#ifndef RECTIFY_BOOST_BASIS_H
#define RECTIFY_BOOST_BASIS_H

#include "boost/auditor.h"
#include "boost/shrinkage.h"

/* The terms of a ridge regression, with what has been fitted on them so far. */
typedef struct {
  int size, capacity;
  term *terms;
  coefficient_prior *priors;
  double *applied; /* the coefficients of the corrections already made */
  double *change;  /* those of the latest one */
} basis;

/* How many of a factor's most common levels get a term of their own. */
int most_level_terms(const feature_set *features);

/* A constant, a line for each quantity, and indicators of levels and of missing values. */
basis linear_basis(const audit *task, int spare_capacity);

void add_term(basis *model, term added, coefficient_prior prior);

/* Refits all the coefficients by one penalised Newton step, and sets `change`. Returns the step's
   squared length in standard errors. */
double newton_change(const audit *task, basis *model);

#endif
