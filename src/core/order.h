#ifndef RECTIFY_ORDER_H
#define RECTIFY_ORDER_H

#include "core/context.h"

/* The 0-based permutation that sorts `count` values, none of them NaN. Ties keep their order. */
int *sorting_order(const context *ctx, const double *values, int count);

/* The values in increasing order, as a new array. */
double *sorted_values(const context *ctx, const double *values, int count);

#endif
