#include "inference/misses.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/population.h"

/* Of the negative values and of the positive ones, the size-biased mean; and the mean square. */
typedef struct {
  double sizes[2], square;
} spread;

static spread measure_spread(const problem *p, const double *values) {
  const void *mark = p->ctx->mark();
  const int n = labeled_count(p);
  double *part = new_doubles(p->ctx, (size_t)n), moments[2];
  spread out = {0};
  for (int side = 0; side < 2; side++) {
    vector_clamp(n, values, side ? 0 : -INFINITY, side ? INFINITY : 0, part);
    vector_moments(n, part, 0, p->outcome_weights, moments);
    out.sizes[side] = moments[1] > 0 ? moments[1] / fabs(moments[0]) : 0;
    out.square += moments[1];
  }
  p->ctx->release(mark);
  return out;
}

/* The spread of a - b for independent a and b, whose sizes add as their variances do. */
static spread spread_of_gap(spread a, spread b) {
  return (spread){{hypot(a.sizes[0], b.sizes[1]), hypot(a.sizes[1], b.sizes[0])},
                  a.square + b.square};
}

/* A number's miss is the gap between one row's residual and what was predicted of another's. A
   missed covariate adds the gap between two rows' means. */
static void describe_numbers(const problem *p, const output_fit *fit, double lambda,
                             miss_model *out) {
  const int n = labeled_count(p);
  double *scales = out->squares, *residuals = out->sizes[0], *predicted = out->sizes[1];
  vector_fill(n, 1, scales);
  vector_subtract(n, p->truth.y.values, fit->means, residuals);
  vector_subtract(n, p->proxy.y.values, fit->means, predicted);
  vector_affine(n, predicted, vector_dot(n, p->outcome_weights, predicted), lambda, predicted);
  for (int i = 0; i < n && !p->truth.family->is_linear; i++) {
    /* A count moves by whole numbers, however small its mean. */
    scales[i] = sqrt(fit->curvature[i] > 1 ? fit->curvature[i] : 1);
    residuals[i] /= scales[i];
    predicted[i] /= scales[i];
  }
  spread gap = spread_of_gap(measure_spread(p, residuals), measure_spread(p, predicted));
  if (predicts_covariates(p)) {
    vector_affine(n, fit->means, vector_dot(n, p->outcome_weights, fit->means),
                  lambda / vector_dot(n, p->outcome_weights, scales), predicted);
    const spread means = measure_spread(p, predicted);
    gap = spread_of_gap(gap, spread_of_gap(means, means));
  }
  for (int side = 0; side < 2; side++) {
    vector_affine(n, scales, 0, gap.sizes[side], out->sizes[side]);
    vector_multiply(n, p->outcome_weights, out->sizes[side], out->masses[side]);
  }
  vector_multiply(n, scales, scales, out->squares);
  vector_affine(n, out->squares, 0, gap.square, out->squares);
}

/* A class's miss takes a row from what was expected of it to the class, or to what that is taken
   against. Its size is known even where no such row was labeled. */
static void describe_class(const problem *p, const output_fit *fit, int k, double lambda,
                           miss_model *out) {
  const double least_chance = 1e-9;
  const double *own = column_of(p->proxy.y, k), *others = other_shares(p, p->proxy.y, k);
  for (int i = 0; i < labeled_count(p); i++) {
    const double chances[] = {clamp(fit->others[i], least_chance, 1),
                              clamp(fit->means[i], least_chance, 1)};
    const double expected[] = {lambda * others[i] + (1 - lambda) * chances[0],
                               lambda * clamp(own[i], 0, 1) + (1 - lambda) * chances[1]};
    const double scale = 1 / (chances[0] + chances[1]);
    for (int side = 0; side < 2; side++) {
      out->sizes[side][i] =
          scale * ((1 - expected[side]) * chances[1 - side] + expected[1 - side] * chances[side]);
      out->masses[side][i] = p->outcome_weights[i] * chances[side] * out->sizes[side][i];
    }
    out->squares[i] = 1;
  }
}

const miss_model *describe_misses(const problem *p, const solution *s, const output_fit *fits) {
  const double lambda = clamp(s->lambda * label_effect_factor(p), 0, 1);
  miss_model *out = p->ctx->allocate((size_t)p->truth.y.columns, sizeof(miss_model));
  for (int k = 0; k < p->truth.y.columns; k++) {
    const matrix all = unfilled_matrix(p->ctx, labeled_count(p), 5);
    out[k] = (miss_model){{column_of(all, 0), column_of(all, 1)},
                          {column_of(all, 2), column_of(all, 3)},
                          column_of(all, 4)};
    if (fits[k].others)
      describe_class(p, fits + k, k, lambda, out + k);
    else
      describe_numbers(p, fits + k, lambda, out + k);
  }
  return out;
}

void add_unseen_meat(const problem *p, const output_fit *fits, const miss_model *misses,
                     matrix seen, matrix meat) {
  const context *ctx = p->ctx;
  const void *mark = ctx->mark();
  const int n = labeled_count(p), covariates = p->truth.x.columns, outputs = p->truth.y.columns;
  const matrix least = new_matrix(ctx, seen.rows, seen.rows);
  double *weights = new_doubles(ctx, (size_t)n);
  for (int k = 0; k < outputs; k++)
    vector_add_product(n, fits[k].leverages, misses[k].squares, weights);
  for (int power = 0; power < 2; power++) {
    vector_multiply(n, p->outcome_weights, weights, weights);
    correct_for_population(p, matrix_view(weights, n, 1));
  }
  const matrix block = scaled(ctx, 0.5 / outputs, weighted_gram(ctx, p->truth.x, weights));
  /* What one class gains, the others lose evenly. */
  for (int k = 0; k < outputs; k++)
    for (int l = 0; l < outputs; l++)
      matrix_add_scaled(l == k ? 1 : -1.0 / (class_count(p) - 1), block,
                        block_at(least, covariates, l, k));
  matrix_add_scaled(-1, seen, least);
  const matrix vectors =
      positive_root(ctx, sandwich(ctx, transpose(ctx, p->classical_whitener), least));
  const matrix roots =
      multiply(ctx, p->classical_hessian, multiply(ctx, p->classical_whitener, vectors));
  matrix_add_scaled(1, row_gram(ctx, roots), meat);
  ctx->release(mark);
}

void miss_influence(int rows, const miss_model *misses, const double *sensitivity, double out[2]) {
  double totals[2] = {0}, squares[2] = {0};
  for (int first = 0; first < rows; first += BLOCK_ROWS) {
    const int count = min_int(BLOCK_ROWS, rows - first);
    double part[BLOCK_ROWS], weighted[BLOCK_ROWS], influence[BLOCK_ROWS];
    for (int is_positive = 0; is_positive < 2; is_positive++) {
      vector_clamp(count, sensitivity + first, is_positive ? 0 : -INFINITY,
                   is_positive ? INFINITY : 0, part);
      for (int side = 0; side < 2; side++) {
        vector_multiply(count, part, misses->masses[side] + first, weighted);
        vector_multiply(count, part, misses->sizes[side] + first, influence);
        totals[side == is_positive] += fabs(vector_sum(count, weighted));
        squares[side == is_positive] += vector_dot(count, weighted, influence);
      }
    }
  }
  for (int side = 0; side < 2; side++)
    out[side] = totals[side] > 0 ? squares[side] / totals[side] : 0;
}
