#include "transport/average.h"

#include <math.h>

#include "core/vectors.h"
#include "transport/remainder.h"
#include "variance/covariance.h"
#include "variance/means.h"

double *add_deviations(const context *ctx, const source_summary *source, double sign,
                       bool is_corrected, const basis *b, matrix predictions, matrix deviations) {
  double *slopes = correction_slopes(ctx, source, predictions);
  const matrix scratch = new_matrix(ctx, BLOCK_ROWS, source->outputs);
  for (int first = 0; first < b->rows; first += BLOCK_ROWS) {
    const matrix moves = row_range(scratch, 0, min_int(BLOCK_ROWS, b->rows - first));
    if (is_corrected)
      multiply_into(basis_block(ctx, b, first, moves.rows), source->coefficients, moves);
    for (int k = 0; k < source->outputs; k++)
      for (int i = 0, row = first; i < moves.rows; i++, row++)
        *cell(deviations, row, k) += sign * (*cell(predictions, row, k) - source->center[k] +
                                             slopes[row] * *cell(moves, i, k));
  }
  if (is_corrected) add_level_effects(source, b->variables, sign, deviations);
  return slopes;
}

static int summed_columns(const source_summary *source) {
  return source->plan.term_count + remainder_columns(source);
}

/* The columns of `linear` that belong to one source. */
static matrix source_columns(const signed_predictor *predictor, matrix linear, int source) {
  int first = 1 + predictor->outputs;
  for (int s = 0; s < source; s++) first += summed_columns(&predictor->sources[s]);
  return column_range(linear, first, summed_columns(&predictor->sources[source]));
}

static matrix basis_part(const source_summary *source, matrix own) {
  return column_range(own, 0, source->plan.term_count);
}

static matrix remainder_part(const source_summary *source, matrix own) {
  return column_range(own, source->plan.term_count, remainder_columns(source));
}

static double *function_sums(const signed_predictor *predictor, target_sums sums, int source) {
  double *start = sums.functions.values;
  for (int s = 0; s < source; s++) start += predictor->sources[s].description.count;
  return start;
}

target_sums new_target_sums(const context *ctx, const signed_predictor *predictor, int subgroups) {
  int terms = 0, functions = 0;
  for (int s = 0; s < predictor->source_count; s++) {
    terms += summed_columns(&predictor->sources[s]);
    functions += predictor->sources[s].description.count;
  }
  return (target_sums){.linear = new_matrix(ctx, subgroups, 1 + predictor->outputs + terms),
                       .quadratic = new_matrix(ctx, subgroups, 1 + 2 * predictor->outputs),
                       .functions = new_matrix(ctx, 1, functions)};
}

static void add_moments(clustering cells, const double *weights, matrix deviations, matrix linear,
                        matrix quadratic) {
  const int outputs = deviations.columns;
  for (int i = 0; i < deviations.rows; i++) {
    const int g = unit_of(cells, i);
    const double w = weights[i];
    *cell(linear, g, 0) += w;
    *cell(quadratic, g, 0) += w * w;
    for (int k = 0; k < outputs; k++) {
      const double weighted = w * *cell(deviations, i, k);
      *cell(linear, g, 1 + k) += weighted;
      *cell(quadratic, g, 1 + k) += w * weighted;
      *cell(quadratic, g, 1 + outputs + k) += weighted * weighted;
    }
  }
}

/* Sets the first row to the sum of the next `count`. */
static void total_first_rows(matrix sums, int count) {
  for (int j = 0; j < sums.columns; j++) *cell(sums, 0, j) = vector_sum(count, cell(sums, 1, j));
}

void sum_target(const context *ctx, const signed_predictor *predictor, const predicted_rows *rows,
                const double *weights, subgroup_set subgroups, matrix deviations,
                target_sums sums) {
  const int count = deviations.rows, sources = predictor->source_count;
  basis *bases = allocate_zeroed(ctx, (size_t)sources, sizeof(basis));
  double **multipliers = allocate_zeroed(ctx, (size_t)sources, sizeof(double *));
  double **departures = allocate_zeroed(ctx, (size_t)sources, sizeof(double *));
  matrix_fill(0, deviations);
  for (int s = 0; s < sources; s++) {
    const source_summary *source = &predictor->sources[s];
    bases[s] = bind_basis(ctx, source->plan, rows[s].variables, count);
    multipliers[s] = add_deviations(ctx, source, predictor->signs[s], predictor->is_corrected,
                                    &bases[s], rows[s].predictions, deviations);
    departures[s] = find_departures(ctx, source, &bases[s], rows[s].predictions);
    vector_multiply(count, weights, multipliers[s], multipliers[s]);
    vector_add_scaled(source->description.count, vector_sum(count, weights),
                      function_means(ctx, &source->description, rows[s].variables, weights, count),
                      function_sums(predictor, sums, s));
  }
  /* Any term's cells add up to the whole, which then needs no pass of its own. */
  const int first_term = subgroups.term_count > 1;
  for (int t = first_term, first = first_term; t < subgroups.term_count; t++) {
    const void *mark = ctx->mark();
    const clustering cells = subgroups.terms[t];
    const matrix linear = row_range(sums.linear, first, cells.units);
    add_moments(cells, weights, deviations, linear, row_range(sums.quadratic, first, cells.units));
    const int *order = cells.units > 1 ? index_units(ctx, cells).order : NULL;
    for (int s = 0; s < sources; s++) {
      const basis ordered = basis_on_rows(bases[s], order, count);
      const source_summary *source = &predictor->sources[s];
      const matrix own = source_columns(predictor, linear, s);
      add_group_sums(ctx, &ordered, multipliers[s], cells.codes, basis_part(source, own));
      add_remainder_sums(source, rows[s].variables, departures[s], weights, cells,
                         remainder_part(source, own));
    }
    first += cells.units;
    ctx->release(mark);
  }
  if (first_term == 0) return;
  total_first_rows(sums.linear, subgroups.terms[1].units);
  total_first_rows(sums.quadratic, subgroups.terms[1].units);
}

static matrix source_means(const context *ctx, const signed_predictor *predictor, matrix linear,
                           int source) {
  const matrix means = copy_matrix(ctx, source_columns(predictor, linear, source));
  for (int j = 0; j < means.columns; j++)
    for (int g = 0; g < means.rows; g++) *cell(means, g, j) /= *cell(linear, g, 0);
  return means;
}

static void add_source(const context *ctx, const source_summary *source, double sign, matrix means,
                       transported *out) {
  const matrix variances = correction_variances(ctx, source, basis_part(source, means));
  const remainder_roots roots = find_remainder(ctx, source, remainder_part(source, means));
  const double *sampled = row_dots(ctx, roots.sampled, roots.sampled);
  const double *assumed = row_dots(ctx, roots.assumed, roots.assumed);
  for (int g = 0; g < means.rows; g++) {
    double total = sampled[g];
    for (int k = 0; k < source->outputs; k++) total += *cell(variances, g, k);
    /* As many rows as would give a variance if they were drawn from the subgroup itself. */
    const double own = source->own_variance * *cell(means, g, 0) / source->mean_slope;
    const double rows = source->effective_rows * fmin(own / (total + assumed[g]), 1);
    /* Uneven weights cost a variance more degrees of freedom than they cost a mean rows. */
    const double df =
        fmax(fmin(source->units - 1, source->effective_rows * fmin(own / total, 1) / 2), 1);
    for (int k = 0; k < source->outputs; k++, out++) {
      const double share = output_share(source, k, k);
      const double variance = *cell(variances, g, k) + share * (sampled[g] + assumed[g]);
      out->estimate += sign * source->center[k];
      out->assumed += sign * sign * share * assumed[g];
      out->source = (error_part){out->source.variance + sign * sign * variance,
                                 fmin(out->source.df, df), fmin(out->source.rows, rows)};
    }
  }
}

transported *average_estimates(const context *ctx, const signed_predictor *predictor,
                               target_sums sums) {
  const int outputs = predictor->outputs;
  transported *out =
      allocate_zeroed(ctx, (size_t)sums.linear.rows * (size_t)outputs, sizeof(transported));
  for (int g = 0, e = 0; g < sums.linear.rows; g++) {
    for (int k = 0; k < outputs; k++, e++) {
      const mean_sums own = {.weight = *cell(sums.linear, g, 0),
                             .value = *cell(sums.linear, g, 1 + k),
                             .squared_weight = *cell(sums.quadratic, g, 0),
                             .weighted_value = *cell(sums.quadratic, g, 1 + k),
                             .square = *cell(sums.quadratic, g, 1 + outputs + k)};
      const double rows = own.weight * own.weight / own.squared_weight;
      out[e] = (transported){.estimate = own.value / own.weight,
                             .source = {0, INFINITY, INFINITY},
                             .target = {mean_variance(own, sums.rows), target_df(rows), rows}};
    }
  }
  for (int s = 0; s < predictor->source_count; s++) {
    const void *mark = ctx->mark();
    add_source(ctx, &predictor->sources[s], predictor->signs[s],
               source_means(ctx, predictor, sums.linear, s), out);
    ctx->release(mark);
  }
  return out;
}

const double *target_means(const context *ctx, const signed_predictor *predictor, target_sums sums,
                           int source) {
  const int count = predictor->sources[source].description.count;
  double *means = copy_doubles(ctx, function_sums(predictor, sums, source), (size_t)count);
  for (int j = 0; j < count; j++) means[j] /= *sums.linear.values;
  return means;
}

/* Adds factor * (M V M' + its share of the remainder) for outputs k >= l to the estimates'
 * covariance, on both sides. */
static void add_output_pair(const context *ctx, const source_summary *source, double factor,
                            matrix means, matrix remainder, int k, int l, matrix out) {
  const void *mark = ctx->mark();
  const matrix block = new_matrix(ctx, means.rows, means.rows);
  if (k == l || source->cross_covariances) {
    const matrix v =
        k == l ? source->covariances[k] : source->cross_covariances[pair_position(k, l)];
    multiply_into(multiply(ctx, means, v), transpose(ctx, means), block);
    matrix_add_scaled(output_share(source, k, l), remainder, block);
  } else {
    matrix_fill(NAN, block);
  }
  for (int h = 0; h < means.rows; h++) {
    for (int g = 0; g < means.rows; g++) {
      const int row = g * source->outputs + k, column = h * source->outputs + l;
      *cell(out, row, column) += factor * *cell(block, g, h);
      if (k != l) *cell(out, column, row) += factor * *cell(block, g, h);
    }
  }
  ctx->release(mark);
}

matrix source_covariance(const context *ctx, const signed_predictor *predictor, matrix linear) {
  const int size = linear.rows * predictor->outputs;
  const matrix out = new_matrix(ctx, size, size);
  for (int s = 0; s < predictor->source_count; s++) {
    const source_summary *source = &predictor->sources[s];
    const matrix means = source_means(ctx, predictor, linear, s);
    const remainder_roots roots = find_remainder(ctx, source, remainder_part(source, means));
    const matrix remainder = row_gram(ctx, roots.sampled);
    matrix_add_scaled(1, row_gram(ctx, roots.assumed), remainder);
    const double factor = predictor->signs[s] * predictor->signs[s];
    for (int k = 0; k < predictor->outputs; k++)
      for (int l = 0; l <= k; l++)
        add_output_pair(ctx, source, factor, basis_part(source, means), remainder, k, l, out);
  }
  mirror_lower(out);
  return out;
}

static int product_column(int outputs, int k, int l) {
  return 1 + outputs + pair_position(max_int(k, l) + 1, min_int(k, l));
}

matrix sum_patterns(const context *ctx, clustering patterns, const double *weights,
                    matrix deviations, bool is_joint) {
  const int outputs = deviations.columns;
  const matrix out = new_matrix(ctx, patterns.units, pattern_columns(outputs));
  for (int i = 0; i < deviations.rows; i++) {
    const int p = unit_of(patterns, i);
    const double squared = weights[i] * weights[i];
    *cell(out, p, 0) += squared;
    for (int k = 0; k < outputs; k++) {
      const double weighted = squared * *cell(deviations, i, k);
      *cell(out, p, 1 + k) += weighted;
      for (int l = is_joint ? 0 : k; l <= k; l++)
        *cell(out, p, product_column(outputs, k, l)) += weighted * *cell(deviations, i, l);
    }
  }
  return out;
}

/* Adds one pattern's sum of z z', where z = w (d - mean) / sum w, for two of its subgroups. */
static void add_pattern(int outputs, matrix linear, matrix pattern, int g, int h, matrix products) {
  const double one = *cell(linear, g, 0), other = *cell(linear, h, 0);
  for (int k = 0; k < outputs; k++) {
    for (int l = 0; l < outputs; l++) {
      const double a = *cell(linear, g, 1 + k) / one, b = *cell(linear, h, 1 + l) / other;
      const double sum = *cell(pattern, 0, product_column(outputs, k, l)) -
                         a * *cell(pattern, 0, 1 + l) - b * *cell(pattern, 0, 1 + k) +
                         a * b * *cell(pattern, 0, 0);
      *cell(products, g * outputs + k, h * outputs + l) += sum / one / other;
    }
  }
}

matrix target_covariance(const context *ctx, int outputs, target_sums sums, matrix patterns,
                         const int *members, int term_count) {
  const int size = sums.linear.rows * outputs;
  const matrix products = new_matrix(ctx, size, size);
  for (int a = 0; a < term_count; a++) {
    for (int b = 0; b < term_count; b++) {
      const int *one = members + (size_t)a * (size_t)patterns.rows;
      const int *other = members + (size_t)b * (size_t)patterns.rows;
      for (int p = 0; p < patterns.rows; p++)
        add_pattern(outputs, sums.linear, row_range(patterns, p, 1), one[p] - 1, other[p] - 1,
                    products);
      ctx->poll();
    }
  }
  const sampling_design design = {.strata = 1, .sizes = &sums.rows};
  const influence_sums influence = new_influence_sums(ctx, design, size);
  matrix_scale(stratum_factor(design, 0), products);
  add_summed_units(&influence, products, new_matrix(ctx, 1, size));
  return summed_covariance(ctx, &influence);
}
