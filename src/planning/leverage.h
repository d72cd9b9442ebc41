#ifndef RECTIFY_LEVERAGE_H
#define RECTIFY_LEVERAGE_H

#include "core/regression.h"

/* For each row, the variance of its score along `direction` if the model were true at theta, up to
   the dispersion. `direction` has the shape of theta. The model needs no outcome. */
double *variance_along(const context *ctx, const regression *model, matrix theta, matrix direction);

#endif
