#include "groups/direct.h"

#include <math.h>

#include "core/vectors.h"
#include "groups/limits.h"
#include "groups/noise.h"
#include "variance/degrees.h"

/* Agresti and Coull's (1998) added rows, half of which are events. */
static const double added_rows = 4;
/* Of a mean, by Cochran's rule that n be over 25 times a row's squared skewness. */
static const double harmless_skewness = 0.2;

/* Splits the variances of the two parts between the phases, and returns their sum. */
static double split_phases(double residual, double proxy, group_estimate *e) {
  e->labelling_variance = (1 - e->labeled_share) * residual;
  e->sampling_variance = (1 - e->sampled_share) * fmax(e->labeled_share * residual + proxy, 0);
  return e->labelling_variance + e->sampling_variance;
}

/* The group's variance is drawn towards the pooled one by Smyth's (2004) moderated t, whose prior
   is the inverse gamma with that mean and credibility. The interval must hold however unlike the
   others the group is, so they count for no more than the added rows, and for less as its own
   variance is the larger. Skewness distorts a t statistic through the part w of the variance that
   is the group's own: Edgeworth's term is (3 w - 1) / 2 of its usual size. */
static void shape_number(group_noise own, pooled_noise all, double proxy_df, group_estimate *e) {
  const double excess = fmax(own.residual / (own.expected * all.variance), 1);
  const double prior_df = fmin(all.prior_df + 2, added_rows) / (excess * excess);
  const double residual =
      moderated_variance(own, all.variance * all.prior_df / (all.prior_df + 2), prior_df);
  const double variance = split_phases(residual, own.proxy, e), df = own.df + prior_df;
  const double from_proxy = clamp((1 - e->sampled_share) * own.proxy, 0, variance);
  e->se = sqrt(variance);
  e->df = combined_df(2, (double[]){variance - from_proxy, from_proxy},
                      (double[]){df, fmax(proxy_df, df)});
  if (!(variance > 0)) return;
  const double own_part = own.residual / residual * own.df / df * (1 - from_proxy / variance);
  const double skewness = all.skewness * own.skewness * fmax(3 * own_part - 1, 0) / 2;
  e->skewness = copysign(fmax(fabs(skewness) - harmless_skewness, 0), skewness);
}

/* Wilson's interval needs the variance only as a multiple of a binomial's. The added rows count in
   both, as errors of the predictions. They also set how far a miss that no label showed could move
   the share. */
static void shape_share(group_noise own, double spread, bool is_clustered, group_estimate *e) {
  const double share = e->estimate, binomial = share * (1 - share), added = added_rows / 4;
  const double unknown = 1 - e->labeled_share * e->sampled_share;
  const double seen = split_phases(own.residual, own.proxy, e) / own.expected;
  const double ratio =
      own.df > 0 ? (own.df * seen + added * unknown) / ((own.df + 1) * binomial + added) : unknown;
  e->effective_rows = 1 / (own.expected * ratio);
  e->se = fmax(sqrt(binomial / e->effective_rows), 1 / (e->effective_rows + 1));
  const double sampling = seen > 0
                              ? e->sampling_variance / (seen * own.expected)
                              : (1 - e->sampled_share) * e->labeled_share / fmax(unknown, 1e-300);
  e->sampling_variance = sampling * e->se * e->se;
  e->labelling_variance = fmax(1 - sampling, 0) * e->se * e->se;
  /* The ratio has no error when the predictions play no part, unless rows are clustered. */
  e->df = fmax(own.df, 1) / (is_clustered ? 1 : fmin(fabs(1 - ratio / unknown), 1));
  if (own.df == 0 || unknown == 0 || e->df > 1e9) e->df = INFINITY;

  const double reach = unknown / (1 / own.expected + added_rows);
  const double explained = fmin(e->lambda * e->lambda * spread, binomial);
  e->unseen_fall = share > 0 ? reach * (share + explained / share) : 0;
  e->unseen_rise = share < 1 ? reach * (1 - share + explained / (1 - share)) : 0;
}

static void shape_output(const context *ctx, const group_records *r, group_rule rule,
                         const group_term *term, const lambda_error *tuning, int k) {
  const bool is_clustered = r->clusters.codes != NULL;
  group_noise *noise = measure_noise(ctx, r, term, k, rule.small_sample);
  for (int j = 0; j < term->groups.units && rule.small_sample; j++) {
    const double df = fmax(noise[j].df - tuning[j].leverage, noise[j].df / 2);
    if (df > 0) noise[j].residual *= noise[j].df / df * (1 + tuning[j].variance);
    noise[j].df = df;
  }
  for (int j = 0; j < term->groups.units; j++) {
    const double effect = estimates_of(term, j)[k].design_effect;
    noise[j].residual *= effect;
    noise[j].proxy *= effect;
    noise[j].proxy_alone *= effect;
    noise[j].expected *= effect;
  }
  const pooled_noise all = pool_noise(r, term, k, noise);
  for (int j = 0; j < term->groups.units; j++) {
    group_estimate *e = estimates_of(term, j) + k;
    const group_noise own = noise[j];
    if (e->labeled == 0) continue;
    if (!rule.small_sample) {
      e->se = own.df > 0 ? sqrt(split_phases(own.residual, own.proxy, e)) : (double)NAN;
      e->df = INFINITY;
    } else if (rule.is_share) {
      shape_share(own, proxy_spread(r, members_of(term, j), k, e->proxy_mean), is_clustered, e);
    } else {
      shape_number(own, all, is_clustered ? 0 : e->rows - 1, e);
    }
  }
  smooth_noise(term, k, noise, all);
}

void estimate_directly(const context *ctx, const group_records *records, group_rule rule,
                       const group_term *term) {
  const void *mark = ctx->mark();
  const lambda_error *tuning = estimate_means(ctx, records, rule, term);
  if (rule.is_share && rule.small_sample) bound_shares(term);
  for (int k = 0; k < term->outputs; k++) shape_output(ctx, records, rule, term, tuning, k);
  ctx->release(mark);
}
