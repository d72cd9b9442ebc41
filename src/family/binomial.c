#include <math.h>

#include "core/vectors.h"
#include "family/family.h"

static void binomial_mean(matrix values) {
  for (int k = 0; k < values.columns; k++)
    vector_logistic(values.rows, column_of(values, k), column_of(values, k));
}

static void binomial_curvature(matrix means, int k, int l, double *out) {
  vector_affine(means.rows, column_of(means, k), 1, k == l ? -1 : 0, out);
  vector_multiply(means.rows, column_of(means, k), out, out);
}

static double binomial_link(double mean) { return log(mean / (1 - mean)); }

const family binomial_family = {.name = "binomial",
                                .is_bounded = true,
                                .mean = binomial_mean,
                                .curvature = binomial_curvature,
                                .link = binomial_link};
