#ifndef RECTIFY_FITTED_H
#define RECTIFY_FITTED_H

#include "core/regression.h"

/* The model's means, with a multinomial's baseline class first. */
matrix means_of_all_classes(const context *ctx, const regression *model, matrix theta);

/* Their standard errors by the delta method, given the covariance of the stacked coefficients. */
matrix errors_of_means(const context *ctx, const regression *model, matrix theta,
                       matrix covariance);

/* `outputs` with a first column that makes each row add to one, if the family is multinomial. */
matrix with_baseline(const context *ctx, const family *model, matrix outputs);

#endif
