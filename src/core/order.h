#ifndef RECTIFY_ORDER_H
#define RECTIFY_ORDER_H

#include "core/context.h"

/* The 0-based permutation that sorts `count` values, none of them NaN. Ties keep their order. */
int *sorting_order(const context *ctx, const double *values, int count);

/* The values in increasing order, as a new array. */
double *sorted_values(const context *ctx, const double *values, int count);

/* The positions from the largest value to the smallest. Ties keep their order. */
const int *falling_order(const context *ctx, const double *values, int count);

/* For each of `count` values, how many of the `n` > 0 in `sorted` lie below it. The searches
   advance together and without branches, so that their loads overlap. Safe inside tasks. */
void count_below(const double *sorted, int n, const double *values, int count, int *below);

#endif
