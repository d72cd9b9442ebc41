#ifndef RECTIFY_VARIABLE_H
#define RECTIFY_VARIABLE_H

#include <limits.h>
#include <math.h>

#include "core/context.h"

/* One of the user's vectors, read in place. Exactly one of `reals` and `integers` is set, and NaN
   and INT_MIN are missing. A factor's integers are codes from 1 to `levels`. */
typedef struct {
  const double *reals;
  const int *integers;
  int levels;           /* 0 for a quantity */
  const double *lookup; /* the value of each code, such as a contrast; NULL for the code itself */
} variable;

/* A factor's code in a 0-based row, or 0 when it is missing or out of range. */
static inline int variable_level(const variable *x, int row) {
  const int code = x->integers[row];
  return code >= 1 && code <= x->levels ? code : 0;
}

/* The value in a 0-based row, or NaN when it is missing. */
static inline double variable_value(const variable *x, int row) {
  if (x->reals) return x->reals[row];
  if (x->lookup) {
    const int level = variable_level(x, row);
    return level > 0 ? x->lookup[level - 1] : (double)NAN;
  }
  return x->integers[row] == INT_MIN ? (double)NAN : (double)x->integers[row];
}

/* Increasing 1-based row numbers, or the first `count` rows when `index` is NULL. */
typedef struct {
  const int *index;
  int count;
} row_set;

/* The values of `count` <= BLOCK_ROWS rows, from position `first` of the row set. Returns a pointer
   into the user's memory where they are a run of doubles, and else `buffer`. Safe inside tasks. */
const double *read_variable(const variable *x, row_set rows, int first, int count, double *buffer);

/* For a factor's first `rows` rows, how many are missing and how many have each level. */
double *count_levels(const context *ctx, const variable *x, int rows);

#endif
