#include "transport/propensity.h"

#include <math.h>

#include "core/linalg.h"
#include "core/newton.h"
#include "core/order.h"
#include "core/vectors.h"

typedef struct {
  basis_function *functions;
  int count;
} function_list;

/* The count of a variable's finite values, and the sums of x - center and of its square. */
static void pooled_moments(const sample_part *parts, int column, double center, double *sums) {
  double count = 0, total = 0, squares = 0;
  for (int s = 0; s < SAMPLES; s++) {
    const variable x = parts[s].variables[column];
    for (int i = 0; i < parts[s].rows; i++) {
      const double value = variable_value(&x, part_row(&parts[s], i));
      if (!isfinite(value)) continue;
      count++;
      total += value - center;
      squares += (value - center) * (value - center);
    }
  }
  sums[0] = count;
  sums[1] = total;
  sums[2] = squares;
}

/* A number if it varies, and whether it is missing if that varies. */
static void add_number(const sample_part *parts, int column, function_list *out) {
  double sums[3];
  pooled_moments(parts, column, 0, sums);
  const double count = sums[0], rough_mean = sums[1] / count;
  pooled_moments(parts, column, rough_mean, sums);
  const double mean = rough_mean + sums[1] / count;
  const double deviation = sqrt((sums[2] - sums[1] * sums[1] / count) / (count - 1));
  if (isfinite(deviation) && deviation > 1e-15 * fabs(mean))
    out->functions[out->count++] = (basis_function){column, LEVEL_VALUE, mean, deviation, 0, 0};
  if (count > 0 && count < (double)parts[TARGET].rows + parts[SOURCE].rows)
    out->functions[out->count++] = (basis_function){column, LEVEL_MISSING, 0, 1, 0, 0};
}

/* A factor's levels other than the commonest. True when there are too many, and the intercept
   stands for the rarest instead. */
static bool add_levels(const context *ctx, const sample_part *parts, int column,
                       function_list *out) {
  const void *mark = ctx->mark();
  const variable *x = &parts[SOURCE].variables[column];
  double *counts = new_doubles(ctx, (size_t)x->levels + 1);
  for (int s = 0; s < SAMPLES; s++)
    for (int i = 0; i < parts[s].rows; i++)
      counts[level_position(&parts[s].variables[column], part_row(&parts[s], i))]++;
  const int *ranked = falling_order(ctx, counts, x->levels + 1);
  int present = 0;
  while (present <= x->levels && counts[ranked[present]] > 0) present++;
  const bool is_joined = present > MOST_PROPENSITY_LEVELS;
  for (int rank = !is_joined; rank < min_int(present, MOST_PROPENSITY_LEVELS); rank++)
    out->functions[out->count++] = (basis_function){column, level_at(x, ranked[rank]), 0, 1, 0, 0};
  ctx->release(mark);
  return is_joined;
}

static bool plan_logit(const context *ctx, const sample_part *parts, int features,
                       bool has_products, basis_plan *plan, propensity_report *report) {
  size_t room = 0;
  for (int j = 0; j < features; j++)
    room += 2 + (size_t)min_int(parts[SOURCE].variables[j].levels, MOST_PROPENSITY_LEVELS);
  function_list list = {allocate_zeroed(ctx, room, sizeof(basis_function)), 0};
  report->terms = 0;
  for (int j = 0; j < features; j++) {
    const int before = list.count;
    ctx->poll();
    if (parts[SOURCE].variables[j].levels == 0)
      add_number(parts, j, &list);
    else if (add_levels(ctx, parts, j, &list))
      report->is_joined[j] = true;
    report->terms += (list.count - before) * (1 + (has_products ? (double)before : 0));
  }
  if (report->terms > MOST_PROPENSITY_TERMS) return false;
  basis_term *terms = allocate_zeroed(ctx, (size_t)report->terms + 1, sizeof(basis_term));
  int count = 0;
  for (; count <= list.count; count++) terms[count].first = count;
  for (int b = 0; has_products && b < list.count; b++)
    for (int a = 0; list.functions[a].column < list.functions[b].column; a++)
      terms[count++] = (basis_term){a + 1, b + 1};
  *plan = (basis_plan){list.functions, list.count, terms, count, INFINITY};
  return true;
}

/* Replaces each part's variables by one factor, its rows' leaves. */
static void use_leaves(const context *ctx, const propensity_settings *settings, sample_part *parts,
                       double *const *weights) {
  const int count = parts[TARGET].rows + parts[SOURCE].rows;
  variable *factors = allocate_zeroed(ctx, SAMPLES, sizeof(variable));
  int *codes = new_ints(ctx, (size_t)parts[TARGET].all_rows + (size_t)parts[SOURCE].all_rows);
  const void *mark = ctx->mark();
  int *rows = new_ints(ctx, (size_t)count), *leaves = new_ints(ctx, (size_t)count);
  double *pooled_weights = new_doubles(ctx, (size_t)count);
  const int starts[SAMPLES] = {0, parts[TARGET].all_rows};
  for (int s = 0, position = 0; s < SAMPLES; s++) {
    for (int i = 0; i < parts[s].rows; i++, position++) {
      rows[position] = starts[s] + part_row(&parts[s], i) + 1;
      pooled_weights[position] = weights[s][part_row(&parts[s], i)];
    }
  }
  const int levels = settings->find_leaves(settings->host, count, rows, pooled_weights, leaves);
  for (int i = 0; i < count; i++) codes[rows[i] - 1] = leaves[i];
  ctx->release(mark);
  for (int s = 0; s < SAMPLES; s++) {
    factors[s] = (variable){.integers = codes + starts[s], .levels = levels};
    parts[s].variables = &factors[s];
  }
}

typedef struct {
  const basis *bases;
  double *const *weights;
  double rows, penalty;
  matrix metric, last_hessian;
} propensity_problem;

static void evaluate(const context *ctx, void *data, matrix theta, double last_step, matrix score,
                     matrix hessian) {
  const propensity_problem *problem = data;
  double chances[BLOCK_ROWS] = {0}, errors[BLOCK_ROWS] = {0}, curvatures[BLOCK_ROWS] = {0};
  for (int s = 0; s < SAMPLES; s++) {
    const basis *b = &problem->bases[s];
    for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
      const int count = min_int(BLOCK_ROWS, b->rows - first);
      const matrix block = basis_block(ctx, b, first, count);
      multiply_into(block, theta, matrix_view(chances, count, 1));
      vector_logistic(count, chances, chances);
      for (int i = 0; i < count; i++) {
        const double weight = problem->weights[s][basis_row(b, first + i)];
        errors[i] = weight * (chances[i] - (s == TARGET));
        curvatures[i] = weight * chances[i] * (1 - chances[i]);
      }
      add_cross_product(block, matrix_view(errors, count, 1), false, score);
      add_weighted_gram(block, curvatures, hessian);
    }
  }
  matrix_add_scaled(problem->penalty, theta, score);
  for (int j = 0; j < hessian.rows; j++) *cell(hessian, j, j) += problem->penalty;
  mirror_lower(hessian);
  matrix_assign(hessian, problem->last_hessian);
  /* At the start every chance is a half, so the Hessian is a quarter of the Gram matrix. */
  if (isinf(last_step)) matrix_add_scaled(4 / problem->rows, hessian, problem->metric);
}

static bool solve_logit(const context *ctx, const basis *bases, double *const *weights,
                        matrix coefficients, matrix *inverse) {
  const int terms = coefficients.rows;
  propensity_problem problem = {.bases = bases,
                                .weights = weights,
                                .rows = (double)bases[TARGET].rows + bases[SOURCE].rows,
                                .metric = new_matrix(ctx, terms, terms),
                                .last_hessian = new_matrix(ctx, terms, terms)};
  const equation score = {
      .evaluate = evaluate, .data = &problem, .metric = problem.metric, .tolerance = 1e-4};
  const double penalties[] = {1e-9, 1e-6, 1e-3};
  for (size_t k = 0; k < sizeof penalties / sizeof *penalties; k++) {
    problem.penalty = penalties[k] * problem.rows;
    matrix_fill(0, problem.metric);
    matrix_fill(0, coefficients);
    if (find_root(ctx, &score, coefficients, (matrix){0}) &&
        invert_positive(ctx, problem.last_hessian, inverse))
      return true;
  }
  return false;
}

/* Weights that average 1 in the part, and are 0 outside it. */
static double *part_weights(const context *ctx, const sample_part *part) {
  double *weights = new_doubles(ctx, (size_t)part->all_rows);
  for (int i = 0; i < part->rows; i++)
    weights[part_row(part, i)] = part->weights[part_row(part, i)];
  const double mean = vector_sum(part->all_rows, weights) / part->rows;
  for (int i = 0; i < part->rows; i++) weights[part_row(part, i)] /= mean;
  return weights;
}

/* Turns the weights in `errors` into the errors, and sets the odds. */
static void score_rows(const context *ctx, const sample_part *part, int sample, matrix coefficients,
                       const propensity_model *model) {
  const void *mark = ctx->mark();
  const matrix logits = new_matrix(ctx, part->all_rows, 1);
  basis_multiply(ctx, &model->bases[sample], coefficients, logits);
  if (sample == SOURCE) {
    double largest = -INFINITY;
    for (int i = 0; i < part->rows; i++) largest = fmax(largest, logits.values[part_row(part, i)]);
    for (int i = 0; i < part->rows; i++)
      model->odds[part_row(part, i)] = exp(logits.values[part_row(part, i)] - largest);
  }
  vector_logistic(part->all_rows, logits.values, logits.values);
  for (int i = 0; i < part->all_rows; i++)
    model->errors[sample][i] *= (sample == TARGET) - logits.values[i];
  ctx->release(mark);
}

bool fit_propensity(const context *ctx, const propensity_settings *settings,
                    const sample_part parts[SAMPLES], propensity_model *out,
                    propensity_report *report) {
  sample_part own[SAMPLES] = {parts[TARGET], parts[SOURCE]};
  for (int s = 0; s < SAMPLES; s++) out->errors[s] = part_weights(ctx, &own[s]);
  if (settings->find_leaves) use_leaves(ctx, settings, own, out->errors);
  const int features = settings->find_leaves ? 1 : settings->features;
  basis_plan plan;
  report->status = PROPENSITY_TOO_LARGE;
  if (!plan_logit(ctx, own, features, settings->has_products, &plan, report)) return false;
  for (int s = 0; s < SAMPLES; s++)
    out->bases[s] =
        basis_on_rows(bind_basis(ctx, plan, own[s].variables, 0), own[s].order, own[s].rows);
  const matrix coefficients = new_matrix(ctx, plan.term_count, 1);
  report->status = PROPENSITY_DIVERGED;
  if (!solve_logit(ctx, out->bases, out->errors, coefficients, &out->inverse)) return false;
  out->odds = new_doubles(ctx, (size_t)own[SOURCE].all_rows);
  for (int s = 0; s < SAMPLES; s++) score_rows(ctx, &own[s], s, coefficients, out);
  report->status = PROPENSITY_FITTED;
  return true;
}
