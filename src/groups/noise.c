#include "groups/noise.h"

#include <math.h>

#include "core/vectors.h"
#include "variance/degrees.h"

/* A group's units, a row each, with the labeled ones first. */
enum { UNIT_RESIDUAL, UNIT_PROXY, UNIT_SHARE, UNIT_SQUARED_SHARE, UNIT_FIELDS };

typedef struct {
  matrix totals;
  int *strata;
  int *rows_of_clusters; /* one more than each cluster's row, while it has one */
} unit_table;

/* Unlabeled rows in no cluster are known only by their cells' sums, and get no row. */
static matrix collect_units(const group_records *r, const group_term *term, int group, int k,
                            const unit_table *table) {
  const group_members members = members_of(term, group);
  const group_estimate *e = estimates_of(term, group) + k;
  const bool is_clustered = r->clusters.codes != NULL;
  const int count = is_clustered ? members.count : members.labeled;
  matrix totals = row_range(table->totals, 0, 0);
  for (int m = 0; m < count; m++) {
    const int i = members.records[m];
    int unit = is_clustered ? table->rows_of_clusters[unit_of(r->clusters, i)] - 1 : -1;
    if (unit < 0) {
      unit = totals.rows++;
      for (int field = 0; field < UNIT_FIELDS; field++) *cell(totals, unit, field) = 0;
      table->strata[unit] = r->strata ? r->strata[i] : 0;
      if (is_clustered) table->rows_of_clusters[unit_of(r->clusters, i)] = unit + 1;
    }
    const double share = m < members.labeled ? term->shares[i] : 0;
    *cell(totals, unit, UNIT_RESIDUAL) += residual_influence(r, term, e, i, k);
    *cell(totals, unit, UNIT_PROXY) += proxy_influence(r, e, i, k);
    *cell(totals, unit, UNIT_SHARE) += share;
    *cell(totals, unit, UNIT_SQUARED_SHARE) += share * share;
  }
  for (int m = 0; m < count && is_clustered; m++)
    table->rows_of_clusters[unit_of(r->clusters, members.records[m])] = 0;
  return totals;
}

/* The covariance of a group's residual_mean and its proxy's part. Overwrites those of `units`. */
static matrix parts_covariance(const context *ctx, const group_records *r, group_members members,
                               const group_estimate *e, int k, matrix units, const int *strata) {
  const influence_sums sums = new_influence_sums(ctx, r->design, 2);
  add_units(&sums, column_range(units, UNIT_RESIDUAL, 2), strata);
  const double scale = e->lambda / e->weight;
  for (int m = members.labeled; m < members.count && !r->clusters.codes; m++) {
    const int i = members.records[m];
    const double factor = r->strata ? stratum_factor(r->design, r->strata[i]) : 1;
    *cell(sums.products, UNIT_PROXY, UNIT_PROXY) +=
        factor * scale * scale * proxy_squares(r, i, k, e->proxy_mean);
    if (r->strata) *cell(sums.totals, r->strata[i], UNIT_PROXY) += proxy_influence(r, e, i, k);
  }
  return summed_covariance(ctx, &sums);
}

/* Each labeled row's y - lambda g less the mean of those, as a new array. */
static double *overall_residuals(const context *ctx, const group_records *r, const group_term *term,
                                 int k) {
  const int n = r->labeled;
  double *out = new_doubles(ctx, (size_t)n);
  for (int i = 0; i < n; i++)
    out[i] = *cell(r->outcome, i, k) -
             estimates_of(term, unit_of(term->groups, i))->lambda * *cell(r->proxy, i, k);
  vector_affine(n, out, vector_sum(n, out) / n, 1, out);
  return out;
}

/* The correlation of two residuals in one cluster. It only says how the groups' variances compare,
   since their common scale is estimated. */
static double cluster_correlation(const context *ctx, const group_records *r,
                                  const group_term *term, int k) {
  if (!r->clusters.codes) return 0;
  const int n = r->labeled;
  const clustering labeled = {n, r->clusters.units, r->clusters.codes, r->clusters.first_code};
  const matrix rows = new_matrix(ctx, n, 2);
  vector_affine(n, overall_residuals(ctx, r, term, k), 0, 1, column_of(rows, 0));
  vector_fill(n, 1, column_of(rows, 1));
  const matrix totals = gram(ctx, sum_within_units(ctx, labeled, rows));
  const double squares = vector_dot(n, rows.values, rows.values), pairs = *cell(totals, 1, 1) - n;
  return pairs > 0 && squares > 0 ? clamp((*cell(totals, 0, 0) / squares - 1) * n / pairs, 0, 1)
                                  : 0;
}

/* Fills in all but the variances, and returns the factor by which leverage raises that of the
   residuals. Overwrites the units' squared shares. */
static double describe_units(matrix units, double correlation, group_noise *out) {
  double *parts = column_of(units, UNIT_SQUARED_SHARE), plain = 0, inflated = 0;
  int labeled = 0;
  for (; labeled < units.rows; labeled++) {
    const double share = *cell(units, labeled, UNIT_SHARE);
    if (!(share > 0)) break;
    parts[labeled] += correlation * (share * share - parts[labeled]);
    out->expected += parts[labeled];
    out->skewness += parts[labeled] * sqrt(parts[labeled]);
  }
  if (labeled > 0) out->skewness /= out->expected * sqrt(out->expected);
  if (labeled < 2) return 0;
  for (int u = 0; u < labeled; u++) {
    const double total = *cell(units, u, UNIT_RESIDUAL), share = *cell(units, u, UNIT_SHARE);
    /* Centring leaves a unit's total this much of its variance. */
    const double kept = fmax(1 - 2 * share + share * share * out->expected / parts[u], 1e-12);
    const double scaled_total = total / sqrt(parts[u] * kept);
    const double square = scaled_total * scaled_total;
    plain += total * total;
    inflated += total * total / kept;
    out->cubes += square * scaled_total;
    out->fourths += square * square;
  }
  out->units = labeled;
  out->df = leverage_df(labeled, parts);
  return plain > 0 ? inflated / plain : 1;
}

group_noise *measure_noise(const context *ctx, const group_records *records, const group_term *term,
                           int k, bool small_sample) {
  const int groups = term->groups.units;
  group_noise *out = allocate_zeroed(ctx, (size_t)groups, sizeof(group_noise));
  const void *mark = ctx->mark();
  const bool is_clustered = records->clusters.codes != NULL;
  const int most = is_clustered ? records->clusters.units : records->labeled;
  const unit_table table = {unfilled_matrix(ctx, most, UNIT_FIELDS), new_ints(ctx, (size_t)most),
                            new_ints(ctx, is_clustered ? (size_t)most : 0)};
  const double correlation = cluster_correlation(ctx, records, term, k);
  for (int j = 0; j < groups; j++) {
    const void *inner = ctx->mark();
    const matrix units = collect_units(records, term, j, k, &table);
    const double inflation = describe_units(units, correlation, out + j);
    const matrix parts = parts_covariance(ctx, records, members_of(term, j),
                                          estimates_of(term, j) + k, k, units, table.strata);
    out[j].residual = fmax(*cell(parts, 0, 0), 0) * (small_sample ? inflation : 1);
    out[j].proxy_alone = *cell(parts, 1, 1);
    out[j].proxy = *cell(parts, 1, 1) + 2 * *cell(parts, 1, 0);
    if (is_clustered && records->strata)
      out[j].df = fmin(out[j].df, fmax(records->clusters.units - records->design.strata, 1));
    ctx->release(inner);
    if (j % 256 == 0) ctx->poll();
  }
  ctx->release(mark);
  return out;
}

/* Buhlmann's credibility. With s^2 a group's variance from n units, over the pooled one, and t the
   variance of its true value among groups,
     E s^4 = kurtosis / n + (1 + t) (1 - (n - 3) / (n (n - 1))),
   and the pooled variance is worth (kurtosis - 1 - t) / t units. */
static double credibility_df(const group_noise *noise, int groups, double variance,
                             double kurtosis) {
  double excess = 0, multiplier = 0;
  for (int j = 0; j < groups; j++) {
    if (noise[j].df == 0) continue;
    const double n = noise[j].df + 1, ratio = noise[j].residual / noise[j].expected / variance;
    excess += noise[j].df * (ratio * ratio - kurtosis / n);
    multiplier += noise[j].df * (1 - (n - 3) / (n * (n - 1)));
  }
  const double spread = multiplier > 0 ? excess / multiplier - 1 : 0;
  return spread > 0 ? fmax((kurtosis - 1 - spread) / spread, 1) : (double)INFINITY;
}

/* One row whose outcome has nothing to do with its group or its prediction is added, so that there
   is a variance when no label shows an error, or no group has two. */
pooled_noise pool_noise(const group_records *records, const group_term *term, int k,
                        const group_noise *noise) {
  double squares = outcome_variance(records, k);
  double df = 1, units = 0, cubes = 0, fourths = 0, kept_cubes = 0;
  for (int j = 0; j < term->groups.units; j++) {
    if (noise[j].df == 0) continue;
    squares += noise[j].df * noise[j].residual / noise[j].expected;
    df += noise[j].df;
    units += noise[j].units;
    cubes += noise[j].cubes;
    fourths += noise[j].fourths;
    /* Centring leaves this much of the third moment. */
    kept_cubes += (noise[j].units - 2) * sqrt(noise[j].units / (noise[j].units - 1));
  }
  const double variance = squares / df;
  if (!(variance > 0) || kept_cubes == 0) return (pooled_noise){variance, df, 0, df};
  const double kurtosis = fourths / units / (variance * variance);
  return (pooled_noise){variance, df, cubes / kept_cubes / (variance * sqrt(variance)),
                        fmin(credibility_df(noise, term->groups.units, variance, kurtosis), df)};
}

void smooth_noise(const group_term *term, int k, const group_noise *noise, pooled_noise all) {
  /* A skewed group's variance errs together with its mean, so an interval that followed it closely
     would be shortest when it missed. With this many, a group of ten gets under a third of the
     weight. */
  const double least_pooled_df = 20, prior_df = fmax(all.prior_df, least_pooled_df);
  for (int j = 0; j < term->groups.units; j++) {
    group_estimate *e = estimates_of(term, j) + k;
    const group_noise own = noise[j];
    e->proxy_variance = fmax(own.proxy_alone, 0);
    e->noise = e->credible_noise = e->own_noise = e->pooled_noise =
        all.variance * (e->labeled > 0 ? own.expected : 1 / e->rows);
    e->noise_df = fmin(own.df + prior_df, all.df);
    if (own.df == 0) continue;
    e->own_noise = own.residual;
    e->noise = moderated_variance(own, all.variance, prior_df);
    e->credible_noise = moderated_variance(own, all.variance, all.prior_df);
  }
}
