#ifndef RECTIFY_BOOST_HISTOGRAM_H
#define RECTIFY_BOOST_HISTOGRAM_H

#include "boost/bins.h"

/* A gradient and a curvature, added in one instruction. */
typedef double moments __attribute__((vector_size(16), aligned(8), may_alias));
enum { GRADIENT, CURVATURE };

/* Some rows, in increasing order, each with its moments. */
typedef struct {
  int *rows;
  moments *values;
  int count;
} row_list;

/* Feature j's bins start at position j * bins->stride of a histogram. */
int histogram_size(const binned_features *bins);
void fill_histogram(const context *ctx, const binned_features *bins, row_list list,
                    moments *histogram);

/* A feature's bins from `first` to `last` against all the other rows. */
typedef struct {
  double gain; /* the sum over both sides of gradient^2 / curvature, less that of the whole */
  int feature, first, last;
  moments inside, outside;
} split;

/* The best split of one feature, or a gain of 0. `penalty` is added to each curvature, and each
   side needs `least_curvature`. If no value is missing, the outside is the larger side. */
split best_split(const binned_features *bins, const moments *histogram, int feature, double penalty,
                 double least_curvature);

#endif
