#ifndef RECTIFY_TRANSPORT_PROFILE_H
#define RECTIFY_TRANSPORT_PROFILE_H

#include "core/context.h"

/* A column's finite values after top-coding: those beyond the `rank`th from either end are moved
   to it, so that no single row, however extreme, shows in the result. */
typedef struct {
  int observed;
  double lowest, highest, mean, deviation; /* all 0 with fewer than 3 * rank values */
  bool is_two_valued;
} number_profile;

number_profile profile_numbers(const context *ctx, const double *x, int n, int rank);

#endif
