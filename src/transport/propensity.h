#ifndef RECTIFY_TRANSPORT_PROPENSITY_H
#define RECTIFY_TRANSPORT_PROPENSITY_H

#include "transport/basis.h"

/* A weighted logistic regression of `in_target` (0 or 1) on the basis. The
   weights should average about 1. A slight ridge keeps collinear columns and separated rows finite,
   and is raised when the samples are too far apart for it.
   Sets the coefficients and the inverse Hessian at them; false when it does not converge. */
bool fit_propensity(const context *ctx, const basis *b, const double *in_target,
                    const double *weights, matrix *coefficients, matrix *inverse);

#endif
