#ifndef RECTIFY_COORDINATES_H
#define RECTIFY_COORDINATES_H

#include "core/columns.h"

/* Every fit runs on ((x - center) * scale) whitener, so that years and timestamps lose no digits.
   `center` and `scale` are single columns; the whitener is empty unless x is badly conditioned. */
typedef struct {
  matrix center;
  matrix scale;
  matrix whitener;
} coordinates;

/* Chooses coordinates from the labeled rows' x, for a frame of `width` columns that starts with x.
   `intercept` is its column, or -1. False when columns are collinear; `involved` then flags them.
 */
bool choose_coordinates(const context *ctx, matrix x, int intercept, int width, coordinates *out,
                        int *involved);

/* Centres and scales the leading columns in place. */
void standardise(const coordinates *system, matrix loaded);

/* Whitens x in place. `scratch` has its shape. Safe inside tasks. */
void whiten(const coordinates *system, matrix x, matrix scratch);

/* The matrix that turns stacked working coefficients into the user's. */
matrix to_user_coefficients(const context *ctx, const coordinates *system, int covariates,
                            int outputs, int intercept);

#endif
