#include "groups/effect.h"

#include <math.h>

#include "core/vectors.h"

/* The midpoint rule is in u. That follows the root of A near zero, where the prior is flat in it,
   and the logarithm in the long upper tail. */
static double effect_at(effect_likelihood likelihood, double u) {
  return likelihood.noise * sinh(u) * sinh(u);
}

/* Leaves the log densities of u as the weights, and returns the largest. */
static double place_points(effect_likelihood likelihood, double prior_variance, double lower,
                           double step, effect_posterior *out) {
  double peak = -INFINITY;
  for (int point = 0; point < EFFECT_POINTS; point++) {
    const double effect = effect_at(likelihood, lower + (point + 0.5) * step);
    const double total = effect + likelihood.noise;
    out->values[point] = effect;
    out->weights[point] = (1 - likelihood.df) / 2 * log(total) -
                          likelihood.df / 2 * (likelihood.mode + likelihood.noise) / total -
                          log1p(effect / prior_variance);
    peak = fmax(peak, out->weights[point]);
  }
  return peak;
}

effect_posterior find_effect_posterior(effect_likelihood likelihood, double prior_variance) {
  enum { MOST_ZOOMS = 20 };
  const double negligible = 12.5; /* in log density: five standard deviations of a normal */
  const double largest = exp(negligible) * fmax(prior_variance, likelihood.mode);
  double lower = 0, step = asinh(sqrt(largest / likelihood.noise)) / EFFECT_POINTS, peak;
  effect_posterior out;
  for (int zoom = 0;; zoom++) {
    peak = place_points(likelihood, prior_variance, lower, step, &out);
    int first = 0, end = EFFECT_POINTS;
    while (first + 1 < end && out.weights[first + 1] < peak - negligible) first++;
    while (end - 2 > first && out.weights[end - 2] < peak - negligible) end--;
    if (end - first > EFFECT_POINTS * 3 / 4 || zoom == MOST_ZOOMS) break;
    lower += first * step;
    step *= (double)(end - first) / EFFECT_POINTS;
  }
  for (int point = 0; point < EFFECT_POINTS; point++)
    out.weights[point] = exp(out.weights[point] - peak);
  vector_affine(EFFECT_POINTS, out.weights, 0, 1 / vector_sum(EFFECT_POINTS, out.weights),
                out.weights);
  int point = 0;
  double rest = 0.5;
  while (point + 1 < EFFECT_POINTS && out.weights[point] < rest) rest -= out.weights[point++];
  out.median = effect_at(likelihood, lower + (point + rest / out.weights[point]) * step);
  return out;
}
