#include <math.h>

#include "core/vectors.h"
#include "family/family.h"

static void poisson_mean(matrix values) {
  for (int k = 0; k < values.columns; k++)
    vector_exp(values.rows, column_of(values, k), column_of(values, k));
}

static void poisson_curvature(matrix means, int k, int l, double *out) {
  vector_affine(means.rows, column_of(means, k), 0, k == l, out);
}

const family poisson_family = {
    .name = "poisson", .mean = poisson_mean, .curvature = poisson_curvature, .link = log};
