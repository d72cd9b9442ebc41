#include "groups/limits.h"

#include <math.h>

#include "core/vectors.h"

void bound_shares(const group_term *term) {
  for (int j = 0; j < term->groups.units; j++) {
    group_estimate *e = estimates_of(term, j);
    if (isnan(e->estimate)) continue;
    double total = 0;
    for (int k = 0; k < term->outputs; k++) {
      e[k].estimate = e[k].estimate < 1e-12 ? 0 : e[k].estimate > 1 - 1e-12 ? 1 : e[k].estimate;
      total += e[k].estimate;
    }
    for (int k = 0; k < term->outputs && term->outputs > 1; k++) e[k].estimate /= total;
  }
}

/* The scale's top, for a `side` of 1, or its bottom, for -1. If values just beyond an end were as
   common as those at it, five labels at it and none beyond would have a chance of 1 in 32. So the
   extreme label is an end if five share it; and otherwise the `natural` one is, if none lies beyond
   it and five lie within a standard deviation. */
static double scale_end(const group_records *r, double side, double natural) {
  const int least_labels = 5;
  const double *y = r->outcome.values, spread = sqrt(outcome_variance(r, 0));
  double extreme = -INFINITY;
  for (int i = 0; i < r->labeled; i++) extreme = fmax(extreme, side * y[i]);
  int at_extreme = 0, near_natural = 0;
  for (int i = 0; i < r->labeled; i++) {
    at_extreme += side * y[i] == extreme;
    near_natural += side * (natural - y[i]) < spread;
  }
  if (at_extreme >= least_labels && spread > 0) return side * extreme;
  return extreme <= side * natural && near_natural >= least_labels ? natural
                                                                   : side * (double)INFINITY;
}

/* A group with no label may hold values that no label showed, if its mean prediction passes an end
   that no labeled group's does. */
static double group_end(const group_estimate *e, double side, double end, double labeled_reach) {
  const bool is_beyond = side * e->prediction > side * end && side * labeled_reach <= side * end;
  return is_beyond ? side * (double)INFINITY : end;
}

void bound_shrunk_means(const group_records *records, const group_term *term) {
  const double least = scale_end(records, -1, 0), most = scale_end(records, 1, 1);
  value_range predicted = {INFINITY, -INFINITY};
  for (int j = 0; j < term->groups.units; j++) {
    const group_estimate *e = estimates_of(term, j);
    if (e->labeled == 0) continue;
    predicted.lower = fmin(predicted.lower, e->prediction);
    predicted.upper = fmax(predicted.upper, e->prediction);
  }
  for (int j = 0; j < term->groups.units && term->loadings; j++) {
    group_estimate *e = estimates_of(term, j);
    e->least = group_end(e, -1, least, predicted.lower);
    e->most = group_end(e, 1, most, predicted.upper);
    if (!isnan(e->estimate)) e->estimate = clamp(e->estimate, e->least, e->most);
  }
}
