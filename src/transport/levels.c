#include "transport/levels.h"

#include <math.h>

#include "core/order.h"
#include "core/vectors.h"

enum { BACKFITTING_SWEEPS = 8 };

static int code_of(basis_function f) { return max_int(f.level, 0); }

void drop_nested_levels(const context *ctx, const variable *variables, clustering clusters,
                        source_description *description) {
  enum { SEVERAL = -1 };
  for (int j = 0; clusters.codes && j < description->count;) {
    const void *mark = ctx->mark();
    const int column = description->functions[j].column;
    const variable *x = &variables[column];
    int *homes = new_ints(ctx, (size_t)x->levels + 1);
    for (int i = 0; x->levels > 0 && i < clusters.rows; i++) {
      int *home = &homes[variable_level(x, i)];
      *home = *home == 0 || *home == 1 + unit_of(clusters, i) ? 1 + unit_of(clusters, i) : SEVERAL;
    }
    for (; j < description->count && description->functions[j].column == column; j++)
      if (homes[code_of(description->functions[j])] > 0) description->kinds[j] = KIND_NONE;
    ctx->release(mark);
  }
}

/* The mean product of two rows of one level estimates the variance between the L levels. A new
   level's distance from their mean has (L + 1) / (L - 1) times that. */
static double between_levels(const context *ctx, const variable *x, const double *rows,
                             const double *weights, matrix deviations) {
  enum { WEIGHT, SQUARED_WEIGHT, SQUARE, TOTALS };
  const matrix sums = new_matrix(ctx, x->levels + 1, TOTALS + deviations.columns);
  double spread = 0;
  for (int i = 0; i < deviations.rows; i++) {
    const int code = variable_level(x, i);
    *cell(sums, code, WEIGHT) += weights[i];
    *cell(sums, code, SQUARED_WEIGHT) += weights[i] * weights[i];
    for (int k = 0; k < deviations.columns; k++) {
      const double weighted = weights[i] * *cell(deviations, i, k);
      *cell(sums, code, TOTALS + k) += weighted;
      *cell(sums, code, SQUARE) += weighted * weighted;
      spread += weighted * *cell(deviations, i, k);
    }
  }
  spread /= vector_sum(deviations.rows, weights);
  double products = 0, df = 0, levels = 0;
  for (int code = 0; code < sums.rows; code++) {
    levels += rows[code] > 0;
    const double squared = pow(*cell(sums, code, WEIGHT), 2);
    const double pairs = squared - *cell(sums, code, SQUARED_WEIGHT);
    if (!(pairs > 1e-8 * squared)) continue;
    double own = -*cell(sums, code, SQUARE);
    for (int k = 0; k < deviations.columns; k++) own += pow(*cell(sums, code, TOTALS + k), 2);
    products += (rows[code] - 1) * own / pairs;
    df += rows[code] - 1;
  }
  if (levels < 2) return spread;
  return df > 0 ? clamp(products / df, 0, spread) * (levels + 1) / (levels - 1) : 0;
}

level_effects plan_levels(const context *ctx, const correction_problem *problem, basis_plan plan,
                          int column, int least_rows, matrix deviations) {
  const variable *x = &problem->basis.variables[column];
  level_effects out = {.column = column, .codes = x->levels + 1, .count = POOLED_CELL};
  int *cells = new_ints(ctx, (size_t)out.codes);
  const void *mark = ctx->mark();
  const double *rows = count_levels(ctx, x, deviations.rows);
  for (int code = 0; code < out.codes; code++) cells[code] = POOLED_CELL;
  for (int j = 0; j < plan.term_count; j++) {
    if (plan.terms[j].first == 0 || plan.terms[j].second > 0) continue;
    const basis_function f = plan.functions[plan.terms[j].first - 1];
    if (f.column == column) cells[code_of(f)] = HAS_TERM;
  }
  const int *ranked = falling_order(ctx, rows, out.codes);
  for (int rank = 0; rank < out.codes && out.count <= MOST_LEVEL_EFFECTS; rank++)
    if (cells[ranked[rank]] != HAS_TERM && rows[ranked[rank]] >= least_rows)
      cells[ranked[rank]] = ++out.count;
  out.between = between_levels(ctx, x, rows, problem->weights, deviations);
  ctx->release(mark);
  out.cells = cells;
  out.effects = new_matrix(ctx, out.count, deviations.columns);
  out.shares = new_doubles(ctx, (size_t)out.count);
  out.variances = new_doubles(ctx, (size_t)out.count);
  return out;
}

/* Each row's cell from 0, or -1. A pool of a few rows joins the smallest other cell, or subtracting
   the others from the total would give back its outcomes. */
static const int *fitted_cells(const context *ctx, const correction_problem *problem,
                               const level_effects *factor, int least_rows) {
  const int rows = problem->basis.rows;
  int *cells = new_ints(ctx, (size_t)rows), pooled = 0;
  for (int i = 0; i < rows; i++) {
    cells[i] = cell_of(factor, &problem->basis.variables[factor->column], i) - 1;
    pooled += cells[i] == 0;
  }
  for (int i = 0; pooled < least_rows && i < rows; i++)
    if (cells[i] == 0) cells[i] = factor->count - 1;
  return cells;
}

/* Moves each cell's mean residual into its effect. */
static void absorb_means(const context *ctx, const int *cells, const double *weights,
                         level_effects *factor, matrix residuals) {
  const void *mark = ctx->mark();
  vector_fill(factor->count, 0, factor->shares);
  for (int i = 0; i < residuals.rows; i++)
    if (cells[i] >= 0) factor->shares[cells[i]] += weights[i];
  for (int k = 0; k < residuals.columns; k++) {
    double *means = new_doubles(ctx, (size_t)factor->count), *own = column_of(residuals, k);
    for (int i = 0; i < residuals.rows; i++)
      if (cells[i] >= 0 && weights[i] > 0)
        means[cells[i]] += weights[i] / factor->shares[cells[i]] * own[i];
    for (int i = 0; i < residuals.rows; i++)
      if (cells[i] >= 0) own[i] -= means[cells[i]];
    vector_add_scaled(factor->count, 1, means, column_of(factor->effects, k));
  }
  const double total = vector_sum(factor->count, factor->shares);
  if (total > 0) vector_affine(factor->count, factor->shares, 0, 1 / total, factor->shares);
  ctx->release(mark);
}

/* With t and W a unit's total residual and weight in a cell of k units and mean m, the variance is
     (sum (t - m W)^2 + s^2 sum W^2 / k) / (sum W)^2,
   where s^2 = sum t^2 / sum W^2 over all cells stands for the degree of freedom that m took. */
static void add_effect_variances(const context *ctx, const correction_problem *problem,
                                 const int *cells, const double *residuals, level_effects *factor) {
  enum { UNITS, W, T, WW, WT, TT, OPEN_W, OPEN_T, COLUMNS };
  const void *mark = ctx->mark();
  const matrix sums = new_matrix(ctx, factor->count, COLUMNS);
  const unit_index index = index_units(ctx, problem->clusters);
  for (int u = 0; u < problem->clusters.units; u++) {
    for (int at = unit_start(index, u); at < unit_start(index, u + 1); at++) {
      const int i = indexed_row(index, at);
      if (cells[i] < 0) continue;
      *cell(sums, cells[i], OPEN_W) += problem->weights[i];
      *cell(sums, cells[i], OPEN_T) += problem->weights[i] * residuals[i];
    }
    for (int at = unit_start(index, u); at < unit_start(index, u + 1); at++) {
      const int g = cells[indexed_row(index, at)];
      if (g < 0 || *cell(sums, g, OPEN_W) == 0) continue;
      const double w = *cell(sums, g, OPEN_W), t = *cell(sums, g, OPEN_T);
      const double added[] = {1, w, t, w * w, w * t, t * t, -w, -t};
      for (int j = 0; j < COLUMNS; j++) *cell(sums, g, j) += added[j];
    }
  }
  const double pooled =
      vector_sum(sums.rows, column_of(sums, TT)) / vector_sum(sums.rows, column_of(sums, WW));
  for (int g = 0; g < sums.rows; g++) {
    const double w = *cell(sums, g, W), ww = *cell(sums, g, WW);
    if (ww == 0) continue;
    const double mean = *cell(sums, g, T) / w;
    const double own = *cell(sums, g, TT) - 2 * mean * *cell(sums, g, WT) + mean * mean * ww;
    factor->variances[g] += (fmax(own, 0) + pooled * ww / *cell(sums, g, UNITS)) / w / w;
  }
  ctx->release(mark);
}

matrix fit_levels(const context *ctx, const correction_problem *problem, matrix inverse,
                  level_effects *factors, int count, int least_rows, matrix residuals) {
  const matrix beta = new_matrix(ctx, inverse.rows, residuals.columns);
  const void *mark = ctx->mark();
  const int **cells = allocate_zeroed(ctx, (size_t)count, sizeof(int *));
  bool has_effects = false;
  for (int f = 0; f < count; f++) {
    /* The constant serves for a lone cell. */
    if (factors[f].count == POOLED_CELL) continue;
    const int *own = fitted_cells(ctx, problem, &factors[f], least_rows);
    for (int i = 0; i < residuals.rows && !cells[f]; i++)
      if (own[i] >= 0 && own[i] < factors[f].count - 1) cells[f] = own;
    has_effects |= cells[f] != NULL;
  }
  for (int sweep = 0; sweep < (has_effects ? BACKFITTING_SWEEPS : 1); sweep++) {
    const void *sweep_mark = ctx->mark();
    const matrix step = ridge_step(ctx, problem, inverse, beta, residuals);
    matrix_add_scaled(1, step, beta);
    if (has_effects) subtract_fit(ctx, problem, step, residuals);
    for (int f = 0; f < count; f++)
      if (cells[f]) absorb_means(ctx, cells[f], problem->weights, &factors[f], residuals);
    ctx->release(sweep_mark);
  }
  if (has_effects) {
    matrix_assign(problem->residuals, residuals);
    subtract_fit(ctx, problem, beta, residuals);
  }
  for (int f = 0; f < count; f++)
    for (int k = 0; cells[f] && k < residuals.columns; k++)
      add_effect_variances(ctx, problem, cells[f], column_of(residuals, k), &factors[f]);
  ctx->release(mark);
  return beta;
}
