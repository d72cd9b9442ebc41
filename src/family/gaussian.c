#include "core/vectors.h"
#include "family/family.h"

static void gaussian_mean(matrix values) { (void)values; }

static void gaussian_curvature(matrix means, int k, int l, double *out) {
  vector_fill(means.rows, k == l, out);
}

static double gaussian_link(double mean) { return mean; }

const family gaussian_family = {.name = "gaussian",
                                .is_linear = true,
                                .mean = gaussian_mean,
                                .curvature = gaussian_curvature,
                                .link = gaussian_link};
