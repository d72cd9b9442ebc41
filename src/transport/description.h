#ifndef RECTIFY_TRANSPORT_DESCRIPTION_H
#define RECTIFY_TRANSPORT_DESCRIPTION_H

#include "transport/basis.h"

/* No level, extreme value or cell is recorded unless this many source rows share it. */
enum { LEAST_CELL_ROWS = 5 };

/* A sample's variables are its features, then its groups, then any scores that came with it. */
typedef struct {
  int count, features, groups;
  const int *is_factor;
} variable_layout;

/* A function of KIND_NONE describes the source, and no regression should use it. */
typedef enum { KIND_NONE, KIND_INDICATOR, KIND_NUMBER, KIND_COUNT } function_kind;

/* What the source looks like, one variable at a time, with an entry for each basis function. */
typedef struct {
  variable_layout layout;
  int rows, count;
  basis_function *functions;
  function_kind *kinds;
  /* The coefficients in a variable's share of rows that the source does not cover. A factor's share
     starts from 1, and that of numbers from 0. */
  double *outside;
  double *means;
} source_description;

/* Variables that `is_repeat` marks are left out. */
source_description describe_source(const context *ctx, const variable *variables,
                                   variable_layout layout, const int *is_repeat,
                                   const double *weights, int rows);

/* These terms of the description's functions, or each function on its own when `terms` is NULL. */
basis_plan described_plan(const source_description *source, const basis_term *terms, int count);

/* Each function's weighted mean in a sample. */
double *function_means(const context *ctx, const source_description *source,
                       const variable *variables, const double *weights, int rows);

/* A factor's levels take the positions from 0, and missing values the one after them. */
static inline int level_position(const variable *x, int row) {
  const int level = variable_level(x, row);
  return level > 0 ? level - 1 : x->levels;
}

static inline int level_at(const variable *x, int position) {
  return position < x->levels ? position + 1 : LEVEL_MISSING;
}

#endif
