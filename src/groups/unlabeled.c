#include "groups/unlabeled.h"

#include <math.h>

#include "core/vectors.h"
#include "groups/effect.h"
#include "groups/means.h"
#include "variance/degrees.h"

/* For each group, the chance that a label falls in it, when each stratum's labels fall on its rows
   at random. A stratum with no label vouches for nothing, so then the strata are ignored. */
static const double *label_chances(const context *ctx, const group_records *r, clustering groups) {
  clustering strata = {r->count, r->design.strata, r->strata, 0};
  double *labels = new_doubles(ctx, (size_t)max_int(strata.units, 1));
  for (int i = 0; i < r->labeled && r->strata; i++) labels[r->strata[i]]++;
  if (!r->strata || vector_range(strata.units, labels).lower == 0) {
    strata = (clustering){r->count, 1, new_ints(ctx, (size_t)r->count), 0};
    labels[0] = r->labeled;
  }
  const double *rows = sum_within_units(ctx, strata, matrix_view(r->rows, r->count, 1)).values;
  double *chances = new_doubles(ctx, (size_t)groups.units);
  for (int i = 0; i < r->count; i++) {
    const int h = unit_of(strata, i);
    chances[unit_of(groups, i)] += r->rows[i] / rows[h] * labels[h] / r->labeled;
  }
  vector_clamp(groups.units, chances, 0, 1, chances);
  return chances;
}

/* The log of Chernoff's bound on the chance that `share` of all `rows` is in groups with no label.
   It holds because those events are negatively associated. */
static double log_chance_of_share(const group_term *term, const double *chances, double rows,
                                  int units, double share) {
  enum { SLOPES = 48 };
  double least = 0;
  for (int step = 0; step < SLOPES; step++) {
    const double slope = exp2(step / 2.0) / share;
    double bound = -slope * share;
    for (int j = 0; j < term->groups.units; j++) {
      const double own = estimates_of(term, j)->rows / rows, log_empty = units * log1p(-chances[j]);
      const double with_label = log(-expm1(log_empty)), without = log_empty + slope * own;
      bound += fmax(with_label, without) + log1p(exp(-fabs(with_label - without)));
    }
    if (!(bound < least)) break;
    least = bound;
  }
  return least;
}

void measure_unlabeled_excess(const context *ctx, const group_records *records, int units,
                              group_term *term) {
  const double false_alarm_rate = 0.001;
  const void *mark = ctx->mark();
  const double *chances = label_chances(ctx, records, term->groups);
  double rows = 0, weight = 0;
  for (int i = 0; i < records->count; i++) {
    rows += records->rows[i];
    weight += records->weights[i];
  }
  double share = 0, weight_share = 0, expected = 0;
  for (int j = 0; j < term->groups.units; j++) {
    const group_estimate *e = estimates_of(term, j);
    expected += e->weight / weight * exp(units * log1p(-chances[j]));
    if (e->labeled > 0) continue;
    share += e->rows / rows;
    weight_share += e->weight / weight;
  }
  if (weight_share > expected &&
      log_chance_of_share(term, chances, rows, units, share) < log(false_alarm_rate))
    term->excess_unlabeled = (weight_share - expected) / (1 - expected);
  ctx->release(mark);
}

static double mean_residual(const group_records *r, const group_term *term, int group, int k,
                            double lambda) {
  const group_members members = members_of(term, group);
  return labeled_mean(term, members, column_of(r->outcome, k)) -
         lambda * labeled_mean(term, members, column_of(r->proxy, k));
}

typedef struct {
  double variance, df;
} extrapolation;

/* Groups that lack labels by design, such as the last months, may err alike, so together they count
   as one more group. Its mean residual differs from the labeled groups' by a variance of
   A (1 + their sum of squared shares), with the mode of A by DerSimonian and Laird's (1986)
   moments.
 */
static extrapolation extrapolate(const group_records *r, const group_term *term, int k,
                                 const group_estimate *whole) {
  const double unit = outcome_variance(r, k);
  if (!(unit > 0)) return (extrapolation){0};
  double precision = 0, squared_precision = 0, mean = 0, squares = 0;
  double weight = 0, squared_weight = 0, df = -1;
  for (int j = 0; j < term->groups.units; j++) {
    const group_estimate *e = estimates_of(term, j) + k;
    if (e->labeled == 0) continue;
    if (!(e->pooled_noise > 0)) return (extrapolation){0};
    const double own = unit / e->pooled_noise;
    const double gap = mean_residual(r, term, j, k, whole->lambda) - mean;
    squares += own * gap * gap * precision / (precision + own);
    precision += own;
    squared_precision += own * own;
    mean += own * gap / precision;
    weight += e->weight / whole->weight;
    squared_weight += pow(e->weight / whole->weight, 2);
    df++;
  }
  double effect = 1;
  if (df > 0) {
    const double noise = df / (precision - squared_precision / precision);
    const effect_likelihood likelihood = {noise * (squares / unit / df - 1), noise, df};
    effect = find_effect_posterior(likelihood, 1).median;
  }
  const double share = term->excess_unlabeled;
  return (extrapolation){share * share * unit * effect * (1 + squared_weight / (weight * weight)),
                         fmax(df, 1)};
}

void allow_for_unlabeled(const group_records *records, const group_term *terms, int count) {
  for (int k = 0; k < terms->outputs; k++) {
    group_estimate *overall = terms->estimates + k;
    extrapolation widest = {0};
    for (const group_term *term = terms + 1; term < terms + count; term++) {
      if (term->excess_unlabeled == 0) continue;
      const extrapolation own = extrapolate(records, term, k, overall);
      if (own.variance > widest.variance) widest = own;
    }
    if (widest.variance == 0) continue;
    const double variances[] = {overall->se * overall->se, widest.variance};
    overall->df = combined_df(2, variances, (double[]){overall->df, widest.df});
    overall->se = sqrt(variances[0] + variances[1]);
    overall->extrapolation_variance = widest.variance;
    overall->labelling_variance += widest.variance;
  }
}
