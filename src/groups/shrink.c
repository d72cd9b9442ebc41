#include "groups/shrink.h"

#include <math.h>

#include "core/vectors.h"
#include "groups/effect.h"
#include "inference/units.h"
#include "recalibrate/features.h"
#include "variance/degrees.h"

/* A group's direct estimate is lambda (the mean of g) + (the labels' mean residual). */
typedef struct {
  double value, lambda;
  double noise, own_noise; /* the second part's variance: pooled, and from the group's labels */
  double credible_noise;   /* and the blend of those that predicts best */
  double proxy_noise;      /* that of the mean of g, or 0 where lambda is */
  bool has_label;
} area;

/* The direct estimates of one output, centred and in units of their spread. */
typedef struct {
  int groups, labeled; /* how many there are, and have labels */
  double center, scale;
  double row_variance; /* of the outcome in one row */
  area *areas;
  double
      common_share; /* of the variances: what clusters make common to all, and `areas` leave out */
} area_data;

typedef struct {
  double *fitted, *fitted_variance;
  matrix loadings; /* times their transpose, the covariance of `fitted` */
  double effect;   /* the variance A of a group's own effect, at which the regression is fitted */
  double noise;    /* the typical variance of a group's error */
  double slope;    /* of `fitted` on an error in the mean of g */
  effect_posterior posterior;
} area_fit;

/* The regressors are means over the same rows as g, and so share the error in its mean. This is
   what is left of that error in the gap between a direct estimate and the regression. */
static double unshared_noise(const area *a, const area_fit *fit) {
  return (a->lambda - fit->slope) * (a->lambda - fit->slope) * a->proxy_noise;
}

/* A group's weight in the fit. It owes nothing to the group's own labels: with skewed residuals,
   the groups that erred most would otherwise count least, and bias both the regression and A. */
static double area_precision(const area *a, const area_fit *fit) {
  return a->has_label ? 1 / (fit->effect + a->noise + unshared_noise(a, fit)) : 0;
}

/* The mean correlation of two groups' errors. */
static double common_share(const problem *p, const group_records *r, const group_term *term, int k,
                           int labeled) {
  if (!is_clustered(p)) return 0;
  const matrix scores = new_matrix(p->ctx, r->labeled, 1);
  for (int i = 0; i < r->labeled; i++) {
    const group_estimate *e = estimates_of(term, unit_of(term->groups, i)) + k;
    scores.values[i] = residual_influence(r, term, e, i, k) / sqrt(e->noise);
  }
  const double units = labeled_unit_count(p);
  const double variance = gram(p->ctx, unit_totals(p, scores)).values[0] * units / (units - 1);
  return clamp((variance / labeled - 1) / (labeled - 1), 0, 1 - 1 / units);
}

static double direct_value(const group_estimate *e) {
  return e->lambda * e->proxy_mean + e->residual_mean;
}

static area_data read_areas(const problem *p, const group_records *r, const group_term *term, int k,
                            int labeled) {
  const int groups = term->groups.units;
  area_data out = {.groups = groups,
                   .labeled = labeled,
                   .areas = p->ctx->allocate((size_t)groups, sizeof(area)),
                   .common_share = common_share(p, r, term, k, labeled)};
  for (int j = 0; j < groups; j++) {
    const group_estimate *e = estimates_of(term, j) + k;
    if (e->labeled > 0) out.center += direct_value(e) / labeled;
  }
  double variance = 0, noise = 0;
  for (int j = 0; j < groups; j++) {
    const group_estimate *e = estimates_of(term, j) + k;
    if (e->labeled == 0) continue;
    variance += (direct_value(e) - out.center) * (direct_value(e) - out.center) / (labeled - 1);
    noise += e->pooled_noise / labeled;
  }
  out.scale = noise > 0 ? sqrt(fmax(variance, noise)) : 0;
  out.row_variance = fmax(outcome_variance(r, k) / (out.scale * out.scale), 1);
  const double factor = (1 - out.common_share) / (out.scale * out.scale);
  for (int j = 0; j < groups; j++) {
    const group_estimate *e = estimates_of(term, j) + k;
    const double proxy_noise = e->lambda > 0 ? e->proxy_variance / (e->lambda * e->lambda) : 0;
    out.areas[j] = (area){.value = e->labeled > 0 ? (direct_value(e) - out.center) / out.scale : 0,
                          .lambda = e->lambda,
                          .noise = factor * e->pooled_noise,
                          .own_noise = factor * e->own_noise,
                          .credible_noise = factor * e->credible_noise,
                          .proxy_noise = factor * (1 - e->sampled_share) * proxy_noise,
                          .has_label = e->labeled > 0};
  }
  return out;
}

/* One scoring step finds the mode of the restricted likelihood of A, and its next two derivatives
   give the noise and df. Each squared gap is held against the group's own noise, so that the score
   is unbiased whatever the variances. Its own variance is inflated as far as they differ. */
static void update_effect(const area_data *data, area_fit *fit) {
  double score = 0, information = 0, least = 0, inflation = 0, cubes = 0;
  for (int j = 0; j < data->groups; j++) {
    const area *a = data->areas + j;
    const double weight = area_precision(a, fit), gap = a->value - fit->fitted[j];
    const double freedom = 1 - weight * fit->fitted_variance[j];
    const double expected = freedom * (fit->effect + a->own_noise + unshared_noise(a, fit));
    score += weight * weight * (gap * gap - expected);
    information += weight * weight * freedom;
    least += weight * weight / data->labeled;
    cubes += weight * weight * weight / data->labeled;
    const double relative = 1 + weight * (a->credible_noise - a->noise);
    inflation += weight * weight * relative * relative;
  }
  information = fmax(information, least);
  inflation = fmax(inflation / (least * data->labeled), 1);
  const double total = least / cubes;
  fit->noise = fmax(total - fit->effect, 1e-12 * total);
  const effect_likelihood likelihood = {fit->effect + score / information, fit->noise,
                                        information * total * total / inflation};
  fit->posterior = find_effect_posterior(likelihood, data->row_variance);
  fit->effect = fit->posterior.median;
}

/* Learns the blocks' variances for the current A, and fits the regression. Rescales the features,
 and their `slopes` on g, to match. */
static bool regress_areas(const context *ctx, const area_data *data, const feature_set *features,
                          double *slopes, double *variances, area_fit *fit) {
  const matrix x = features->values, weighted = unfilled_matrix(ctx, x.rows, x.columns);
  double *weights = new_doubles(ctx, (size_t)x.rows), *growth = new_doubles(ctx, (size_t)x.columns);
  const matrix values = unfilled_matrix(ctx, x.rows, 1);
  for (int j = 0; j < x.rows; j++) {
    weights[j] = area_precision(data->areas + j, fit);
    values.values[j] = data->areas[j].value;
  }
  scale_rows(weights, x, weighted);
  quadratic_loss loss = {.hessian = cross_product(ctx, weighted, x),
                         .target = cross_product(ctx, weighted, values)};
  ridge_posterior posterior;
  if (!learn_block_variances(ctx, features->blocks, &loss, variances, growth) ||
      !find_posterior(ctx, &loss, &posterior))
    return false;
  for (int c = 0; c < x.columns; c++) matrix_scale(growth[c], column_range(x, c, 1));
  vector_multiply(x.columns, growth, slopes, slopes);
  fit->slope = data->scale * vector_dot(x.columns, slopes, posterior.theta.values);
  fit->fitted = multiply(ctx, x, posterior.theta).values;
  fit->loadings = multiply(ctx, x, posterior.whitener);
  fit->fitted_variance = row_dots(ctx, fit->loadings, fit->loadings);
  return true;
}

/* The slope of each column of the basis on each output's g, within groups. */
static matrix basis_slopes(const problem *p, const group_records *r, matrix basis,
                           const group_term *term) {
  const context *ctx = p->ctx;
  const matrix out = new_matrix(ctx, basis.columns, term->outputs);
  double *squares = new_doubles(ctx, (size_t)term->outputs);
  for (int first = 0; first < r->labeled; first += BLOCK_ROWS) {
    const void *mark = ctx->mark();
    const int rows = min_int(BLOCK_ROWS, r->labeled - first);
    const matrix x = unfilled_matrix(ctx, rows, basis.columns);
    const matrix g = copy_matrix(ctx, row_range(r->proxy, first, rows));
    expand_basis(&p->predictor.basis, &p->input->labeled, row_range(p->loaded, first, rows), x);
    for (int i = 0; i < rows; i++) {
      const int j = unit_of(term->groups, first + i);
      for (int c = 0; c < x.columns; c++) *cell(x, i, c) -= *cell(basis, j, c);
      for (int k = 0; k < g.columns; k++) *cell(g, i, k) -= estimates_of(term, j)[k].proxy_mean;
    }
    matrix_add_scaled(1, cross_product(ctx, x, g), out);
    for (int k = 0; k < g.columns; k++)
      squares[k] += vector_dot(rows, column_of(g, k), column_of(g, k));
    ctx->release(mark);
    ctx->poll();
  }
  for (int k = 0; k < term->outputs; k++)
    matrix_scale(squares[k] > 0 ? 1 / squares[k] : 0, column_range(out, k, 1));
  return out;
}

static bool fit_areas(const problem *p, const area_data *data, matrix basis, matrix basis_slopes,
                      int k, area_fit *fit) {
  enum { ROUNDS = 4 };
  const double constant_spread = 100;
  const feature_set features =
      build_features(p, &p->predictor.basis, basis, identity_matrix(p->ctx, 1), k);
  const prior_blocks blocks = features.blocks;
  double *variances = copy_doubles(p->ctx, blocks.effects, (size_t)blocks.count);
  double *slopes = cross_product(p->ctx, features.combination, basis_slopes).values;
  matrix_scale(constant_spread, column_range(features.values, 0, 1));
  for (int b = 0; b < blocks.count; b++)
    for (int c = blocks.starts[b]; c < blocks.starts[b + 1]; c++) {
      matrix_scale(sqrt(variances[b]), column_range(features.values, c, 1));
      /* A product with the centred modifier has next to no slope on average. */
      slopes[c] *= c < features.first_modified ? sqrt(variances[b]) : 0;
    }
  /* The search starts with effects as large as the least noise. */
  *fit = (area_fit){.effect = INFINITY, .slope = 1};
  for (const area *a = data->areas; a < data->areas + data->groups; a++)
    if (a->has_label) fit->effect = fmin(fit->effect, a->noise);
  for (int round = 0; round <= ROUNDS; round++) {
    if (round > 0) update_effect(data, fit);
    if (!regress_areas(p->ctx, data, &features, slopes, variances, fit)) return false;
    p->ctx->poll();
  }
  return true;
}

/* A group's posterior, in the units of the data, and the variance of its variance. */
typedef struct {
  double mean, variance, error;
  double own_weight, slope; /* on the labels' mean residual, and on the mean of g */
} area_posterior;

/* The regression's variance grows with that of the estimates that it is fitted to. */
static double variance_growth(const area_fit *fit, double effect) {
  return (effect + fit->noise) / (fit->effect + fit->noise);
}

/* Over the posterior of A, the error is a scale mixture of normals. It is taken for the t whose log
   variance has the same mean and variance: those of -log(chi-square / df) are nearly
   1 / df + 1 / (3 df^2) and 2 / (df - 1). */
static area_posterior predict_area(const area *a, const area_fit *fit, int j,
                                   const group_estimate *e) {
  const double own_rows = e->sampled_share * a->noise + fit->slope * fit->slope * a->proxy_noise;
  double mean = 0, square = 0;
  for (int point = 0; point < EFFECT_POINTS; point++) {
    const double effect = fit->posterior.values[point];
    const double value =
        log(effect + variance_growth(fit, effect) * fit->fitted_variance[j] + own_rows);
    mean += fit->posterior.weights[point] * value;
    square += fit->posterior.weights[point] * value * value;
  }
  const double df = 1 + 2 / fmax(square - mean * mean, 1e-12);
  const double variance = fmax(exp(mean - 1 / df - 1 / (3 * df * df)), fit->fitted_variance[j]);
  return (area_posterior){fit->fitted[j], variance, 2 * variance * variance / df, 0, fit->slope};
}

/* For a known A: the direct estimate, less the regression of its error on its gap from the other
   groups' fit. As under the conjugate prior, a group's effect has a variance in proportion to that
   of its residuals. A group that lies more than three standard deviations from the fit is not one
   of the crowd, and its effect gets the variance that puts it at three. */
static area_posterior shrink_given(double effect, const area *a, const area_fit *fit, int j,
                                   const group_estimate *e) {
  const double dispersion = e->noise / e->pooled_noise;
  const double freedom = fmax(1 - area_precision(a, fit) * fit->fitted_variance[j], 1e-9);
  const double gap = (a->value - fit->fitted[j]) / freedom;
  const double others = variance_growth(fit, effect) * fit->fitted_variance[j] / freedom;
  const double usual = dispersion * (effect + a->noise) + unshared_noise(a, fit) + others;
  const double total = fmax(usual, gap * gap / 9);
  const double noise = (1 - e->labeled_share * e->sampled_share) * dispersion * a->noise;
  const double covariance = noise + a->lambda * (a->lambda - fit->slope) * a->proxy_noise;
  const double pull = covariance / total, kept_noise = (1 - pull) * (1 - pull) * noise;
  const double variance = noise + a->lambda * a->lambda * a->proxy_noise - pull * covariance;
  return (area_posterior){.mean = a->value - pull * gap,
                          .variance = fmax(variance, 0),
                          .error = 2 * kept_noise * kept_noise / e->noise_df,
                          .own_weight = 1 - pull / freedom,
                          .slope = a->lambda - pull * (a->lambda - fit->slope)};
}

/* The estimate is that at the median of A, and its variance the mean squared error over the
   posterior of A. */
static area_posterior shrink_area(const area *a, const area_fit *fit, int j,
                                  const group_estimate *e) {
  area_posterior out = shrink_given(fit->effect, a, fit, j, e);
  double within = 0, squares = 0, between = 0;
  for (int point = 0; point < EFFECT_POINTS; point++) {
    const area_posterior given = shrink_given(fit->posterior.values[point], a, fit, j, e);
    const double weight = fit->posterior.weights[point];
    within += weight * given.variance;
    squares += weight * given.variance * given.variance;
    between += weight * (given.mean - out.mean) * (given.mean - out.mean);
  }
  out.variance = within + between;
  out.error += fmax(squares - within * within, 0);
  return out;
}

/* Misses that no label showed could be in every group, so each keeps the overall allowance for
 * them. */
static void shrink_output(const problem *p, const area_data *data, const area_fit *fit, int k,
                          const group_estimate *overall, const group_term *term) {
  const double square = data->scale * data->scale;
  const double units = is_clustered(p) ? labeled_unit_count(p) : labeled_count(p);
  double typical_noise = 0;
  for (int j = 0; j < data->groups; j++)
    if (data->areas[j].has_label) typical_noise += estimates_of(term, j)[k].noise / data->labeled;
  term->loadings[k] = fit->loadings;
  for (int j = 0; j < data->groups; j++) {
    group_estimate *e = estimates_of(term, j) + k;
    const bool has_label = e->labeled > 0;
    const area_posterior own = (has_label ? shrink_area : predict_area)(data->areas + j, fit, j, e);
    const double unknown = 1 - e->labeled_share * e->sampled_share;
    const double parts[] = {square * own.variance + own.own_weight * own.own_weight * unknown *
                                                        fmax(e->credible_noise - e->noise, 0),
                            data->common_share * (unknown * (has_label ? e->noise : typical_noise) +
                                                  (1 - e->sampled_share) * e->proxy_variance)};
    const double from_proxy = own.slope * own.slope * data->areas[j].proxy_noise;
    const double proxy_df = fmax(is_clustered(p) ? fmin(units, e->rows) - 1 : e->rows - 1, 2);
    const double df[] = {2 * own.variance * own.variance /
                             (own.error + 2 * from_proxy * from_proxy / proxy_df),
                         units - 1};
    e->estimate = data->center + data->scale * own.mean;
    e->se = sqrt(vector_sum(2, parts));
    e->df = fmax(combined_df(2, parts, df), 2);
    if (e->lambda > 0) e->proxy_variance *= own.slope * own.slope / (e->lambda * e->lambda);
    e->own_weight = own.own_weight;
    e->skewness = 0;
    e->unseen_fall = unknown * overall->unseen_fall;
    e->unseen_rise = unknown * overall->unseen_rise;
    matrix_scale(data->scale * (1 - own.own_weight), row_range(fit->loadings, j, 1));
  }
}

/* When all labels agree, as for a class that none shows, there is nothing to regress. A group with
   no label then takes the least precise of the other estimates. */
static void borrow_widest(const group_term *term, int k) {
  group_estimate widest = {.se = -1};
  for (int j = 0; j < term->groups.units; j++)
    if (estimates_of(term, j)[k].se > widest.se) widest = estimates_of(term, j)[k];
  for (int j = 0; j < term->groups.units; j++) {
    group_estimate *e = estimates_of(term, j) + k;
    if (e->labeled > 0) continue;
    e->estimate = widest.estimate;
    e->se = widest.se;
    e->df = widest.df;
    e->unseen_fall = widest.unseen_fall;
    e->unseen_rise = widest.unseen_rise;
    e->own_weight = 0;
  }
}

void shrink_groups(const problem *p, const group_records *records, matrix basis,
                   const group_estimate *overall, group_term *term) {
  int labeled = 0;
  for (int j = 0; j < term->groups.units; j++) labeled += estimates_of(term, j)->labeled > 0;
  if (labeled < 2) return;
  term->loadings = allocate_zeroed(p->ctx, (size_t)term->outputs, sizeof(matrix));
  const matrix slopes = basis_slopes(p, records, basis, term);
  for (int k = 0; k < term->outputs; k++) {
    const area_data data = read_areas(p, records, term, k, labeled);
    area_fit fit;
    if (!(data.scale > 0))
      borrow_widest(term, k);
    else if (fit_areas(p, &data, basis, column_range(slopes, k, 1), k, &fit))
      shrink_output(p, &data, &fit, k, overall + k, term);
  }
}
