#ifndef RECTIFY_BOOST_FEATURE_H
#define RECTIFY_BOOST_FEATURE_H

#include <limits.h>
#include <math.h>

typedef enum { ROLE_COVARIATE, ROLE_GROUP, ROLE_SCORE, ROLE_COUNT } feature_role;

/* A column read in place. Exactly one of `numbers` and `codes` is set; NaN and INT_MIN are missing.
 */
typedef struct {
  const double *numbers;
  const int *codes;
  int levels; /* a factor's codes run from 1 to this; 0 for a quantity */
  feature_role role;
} feature;

/* Corrections may also use feature number `count`, which is the current prediction. */
typedef struct {
  const feature *columns;
  int count;
  int rows;
} feature_set;

static inline double feature_value(const feature *x, int row) {
  if (x->numbers) return x->numbers[row];
  return x->codes[row] == INT_MIN ? (double)NAN : (double)x->codes[row];
}

/* A factor's code, or 0 when it is missing. */
static inline int feature_level(const feature *x, int row) {
  const int code = x->codes[row];
  return code >= 1 && code <= x->levels ? code : 0;
}

#endif
