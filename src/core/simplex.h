#ifndef RECTIFY_SIMPLEX_H
#define RECTIFY_SIMPLEX_H

#include "core/matrix.h"

/* Moves `shares`, which are not negative and add to 1, to the minimum of a convex quadratic among
   such vectors. The share at `fixed` stays as it is; -1 is none. `gradient` is that at `shares`,
   before and after. The Hessian may be singular. */
void minimise_on_simplex(matrix hessian, int fixed, double *gradient, double *shares);

#endif
