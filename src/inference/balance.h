#ifndef RECTIFY_BALANCE_H
#define RECTIFY_BALANCE_H

#include "inference/problem.h"

/* The labeled rows' weighted means of the comparable columns. */
matrix comparable_means(const problem *p);

/* Sets p->imbalance to the difference between the samples' means over its standard error. */
void measure_imbalance(problem *p, matrix labeled_means, const score_sums *sums);

/* For a pooled sample, sets p->mass_ratio and p->mass_gap. */
void compare_masses(problem *p, const score_sums *sums);

#endif
