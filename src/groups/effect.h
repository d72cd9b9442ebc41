#ifndef RECTIFY_GROUPS_EFFECT_H
#define RECTIFY_GROUPS_EFFECT_H

/* The restricted likelihood of A, the variance of the groups' own effects, as if all groups had one
   sampling variance: (mode + noise) / (A + noise) is a chi-square over its df. */
typedef struct {
  double mode; /* may be negative */
  double noise, df;
} effect_likelihood;

/* The posterior of A, as the points and weights of a quadrature. */
enum { EFFECT_POINTS = 32 };
typedef struct {
  double values[EFFECT_POINTS], weights[EFFECT_POINTS];
  double median;
} effect_posterior;

/* The root of A has Gelman's (2006) half-Cauchy prior, whose squared scale is `prior_variance`. So
   A is never taken to be nothing, and even two groups give a proper posterior. */
effect_posterior find_effect_posterior(effect_likelihood likelihood, double prior_variance);

#endif
