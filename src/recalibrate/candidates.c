#include "recalibrate/candidates.h"

#include <math.h>

#include "core/order.h"
#include "core/sequences.h"
#include "core/vectors.h"
#include "inference/fitted.h"
#include "inference/units.h"
#include "recalibrate/choose_basis.h"
#include "recalibrate/features.h"

/* Labelling probabilities depend on x and f, so a fit given those needs no weights for them. Their
   square root keeps rarely labeled rows in view without letting a few of them steer the fit. */
double *recalibration_weights(const problem *p) {
  const int n = labeled_count(p);
  const double *sampling = sampling_weights(p);
  double *weights = new_doubles(p->ctx, (size_t)n);
  for (int i = 0; i < n; i++) weights[i] = sqrt(sampling[i] * p->outcome_weights[i]);
  vector_affine(n, weights, 0, vector_sum(n, weights) / vector_dot(n, weights, weights), weights);
  return weights;
}

/* The labeled rows that a recalibration learns from. */
typedef struct {
  int count;
  int *rows; /* NULL for all of them */
} training_set;

/* A fit with k degrees of freedom adds about k / rows to the residual variance, so beyond 50,000
   rows only whole units up to that many are used, spread evenly by the golden ratio. */
static training_set choose_training(const problem *p) {
  const int n = labeled_count(p);
  const double share = fmax(5e4 / n, 2e3 / labeled_unit_count(p));
  if (share >= 1) return (training_set){n, NULL};
  training_set out = {0, new_ints(p->ctx, (size_t)n)};
  for (int i = 0; i < n; i++) {
    const double place = GOLDEN_FRACTION * (is_clustered(p) ? p->groups[i] : i);
    if (place - floor(place) < share) out.rows[out.count++] = i;
  }
  return out;
}

static matrix training_rows(const context *ctx, training_set training, matrix all) {
  if (!training.rows) return all;
  const matrix out = unfilled_matrix(ctx, training.count, all.columns);
  for (int j = 0; j < all.columns; j++)
    for (int i = 0; i < out.rows; i++) *cell(out, i, j) = *cell(all, training.rows[i], j);
  return out;
}

static ridge_sample describe_sample(const problem *p, training_set training, matrix loaded) {
  const matrix weights = matrix_view(recalibration_weights(p), labeled_count(p), 1);
  ridge_sample sample = {.weights = training_rows(p->ctx, training, weights).values,
                         .units = min_int(labeled_unit_count(p), training.count)};
  if (is_clustered(p)) {
    sample.cluster = role_columns(&p->input->labeled, loaded, ROLE_GROUP).values;
    sample.by_cluster = sorting_order(p->ctx, sample.cluster, loaded.rows);
  }
  return sample;
}

typedef struct {
  recalibration fit;
  bool has_minor_blocks, has_failed;
} attempt;

/* Fits one class in each way. The variances that one way learns are where the next starts. */
static void fit_class(const problem *p, const ridge_sample *sample, const feature_set *features,
                      matrix y, int k, attempt *attempts, int count) {
  const context *ctx = p->ctx;
  double *variances = copy_doubles(ctx, features->blocks.effects, (size_t)features->blocks.count);
  for (attempt *a = attempts; a < attempts + count; a++) {
    prior_blocks blocks = features->blocks;
    if (!a->has_minor_blocks) blocks.count = features->major_blocks;
    const regression model = {.family =
                                  a->fit.is_linear ? &gaussian_family : p->input->outcome_family,
                              .x = features->values,
                              .y = y};
    const matrix effects = new_matrix(ctx, model.x.columns, 1);
    a->has_failed = a->has_failed || !fit_ridge(ctx, sample, model, blocks, variances, effects,
                                                column_of(a->fit.held_out, k));
    const int plain = features->first_modified, modified = effects.rows - plain;
    multiply_into(column_range(features->combination, 0, plain), row_range(effects, 0, plain),
                  column_range(a->fit.coefficients, k, 1));
    if (modified > 0)
      multiply_into(column_range(features->combination, plain, modified),
                    row_range(effects, plain, modified), column_range(a->fit.slopes, k, 1));
  }
}

/* Rows outside the training set need no holding out. */
static matrix with_other_rows(const problem *p, training_set training, const recalibration *fit) {
  if (!training.rows) return fit->held_out;
  predictor alone = p->predictor;
  alone.direct_shares.rows = 0;
  alone.coefficients = fit->coefficients;
  alone.slopes = fit->slopes;
  alone.learned = matrix_view((double[]){1, fit->is_linear}, LEARNED_FIELDS, 1);
  const matrix all = predict_rows(p->ctx, &alone, &p->input->labeled, p->loaded);
  for (int k = 0; k < all.columns; k++)
    for (int i = 0; i < training.count; i++)
      *cell(all, training.rows[i], k) = *cell(fit->held_out, i, k);
  return all;
}

/* The minor blocks cost a few degrees of freedom even when they are useless. */
static int plan_attempts(const problem *p, int width, int rows, attempt *out) {
  const int classes = class_count(p), few_units = 500;
  const bool is_linear = p->input->outcome_family->is_linear;
  int count = 0;
  out[count++] = (attempt){.fit.is_linear = true, .has_minor_blocks = true};
  if (!is_linear) out[count++] = (attempt){.has_minor_blocks = true};
  if (labeled_unit_count(p) < few_units) out[count++] = (attempt){.fit.is_linear = is_linear};
  for (int c = 0; c < count; c++) {
    out[c].fit.coefficients = new_matrix(p->ctx, width, classes);
    out[c].fit.slopes = new_matrix(p->ctx, width, classes);
    out[c].fit.held_out = new_matrix(p->ctx, rows, classes);
  }
  return count;
}

int fit_recalibrations(problem *p, recalibration *out) {
  const context *ctx = p->ctx;
  const frame *layout = &p->input->labeled;
  const training_set training = choose_training(p);
  const matrix loaded = training_rows(ctx, training, p->loaded);
  predictor *shared = &p->predictor;
  shared->basis = choose_basis(p, loaded);
  const int width = lay_out_basis(&shared->basis, layout).width;
  shared->modifiers = new_matrix(ctx, width, class_count(p));
  attempt attempts[MOST_RECALIBRATIONS];
  const int tried = plan_attempts(p, width, loaded.rows, attempts);

  const void *mark = ctx->mark();
  const ridge_sample sample = describe_sample(p, training, loaded);
  const matrix y = with_baseline(ctx, p->truth.family, training_rows(ctx, training, p->truth.y));
  const matrix whitener = covariate_whitener(
      ctx, predicts_covariates(p) ? weighted_gram(ctx, p->proxy.x, p->outcome_weights) : p->metric);
  const matrix expanded = unfilled_matrix(ctx, loaded.rows, width);
  expand_basis(&shared->basis, layout, loaded, expanded);
  bool is_modified = false;
  for (int k = 0; k < y.columns; k++) {
    const void *class_mark = ctx->mark();
    const feature_set features = build_features(p, &shared->basis, expanded, whitener, k);
    matrix_assign(features.modifier, column_range(shared->modifiers, k, 1));
    is_modified |= features.first_modified < features.values.columns;
    fit_class(p, &sample, &features, column_range(y, k, 1), k, attempts, tried);
    ctx->release(class_mark);
  }
  ctx->release(mark);
  if (!is_modified) shared->modifiers.columns = 0;

  int count = 0;
  for (int c = 0; c < tried; c++) {
    if (attempts[c].has_failed) continue;
    recalibration *fit = out + count++;
    *fit = attempts[c].fit;
    fit->held_out = recalibrated_means(p->input->outcome_family, fit->is_linear, p->truth.y.columns,
                                       fit->held_out);
    fit->held_out = with_other_rows(p, training, fit);
  }
  return count;
}
