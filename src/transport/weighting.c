#include "transport/weighting.h"

#include <math.h>

#include "core/order.h"
#include "core/vectors.h"
#include "transport/quantiles.h"
#include "variance/covariance.h"
#include "variance/degrees.h"

/* What all the subgroups of one target share. */
typedef struct {
  const weighting_problem *problem;
  sample_part whole[SAMPLES];
  matrix outcome;   /* what is weighted */
  const int *order; /* sorts the outcome, for quantiles */
  /* The rest is for the doubly robust estimate. */
  correction_problem correction;
  matrix final_residuals; /* these make the estimate, and those out of fold its influence */
  basis target_basis;
  const double *target_slopes;
  matrix deviations;
} weighting_study;

/* One subgroup's estimates while they are made. Vectors have an entry for each row of a sample. */
typedef struct {
  const sample_part *members;
  double *shares[SAMPLES]; /* the members' weights, which add to 1 */
  matrix influence[SAMPLES];
  double *direction; /* a column of source_errors' directions */
  transported *out;
} subgroup_work;

static weighting_study start_study(const context *ctx, const weighting_problem *problem) {
  const source_sample *source = &problem->source;
  const source_summary *summary = problem->summary;
  const int rows = source->outcome.rows, target_rows = problem->target_rows;
  weighting_study study = {
      .problem = problem,
      .whole = {[TARGET] = {problem->target.variables, problem->target_weights, target_rows, NULL,
                            target_rows},
                [SOURCE] = {source->variables, source->weights, rows, NULL, rows}},
      .outcome = source->outcome};
  if (problem->probabilities) {
    study.outcome = new_matrix(ctx, rows, source->outcome.columns);
    study.order = sorting_order(ctx, source->outcome.values, rows);
  }
  if (!summary) return study;
  study.correction = pose_correction(ctx, source, summary);
  study.outcome = study.correction.residuals;
  study.final_residuals = difference(ctx, source->outcome, source->fitted);
  const void *mark = ctx->mark();
  subtract_fit(ctx, &study.correction, scaled(ctx, summary->mean_slope, summary->coefficients),
               study.final_residuals);
  const matrix zero = new_matrix(ctx, summary->plan.term_count, summary->outputs);
  subtract_fit(ctx, &study.correction,
               ridge_step(ctx, &study.correction, problem->fit.inverse, zero, study.outcome),
               study.outcome);
  ctx->release(mark);
  study.target_basis = bind_basis(ctx, summary->plan, problem->target.variables, target_rows);
  study.deviations = new_matrix(ctx, target_rows, summary->outputs);
  study.target_slopes = add_deviations(ctx, summary, 1, true, &study.target_basis,
                                       problem->target.predictions, study.deviations);
  return study;
}

/* The members' weights times their `odds`, if any, as shares. All are 0 unless at least `least`
   members have one. */
static double *member_shares(const context *ctx, const sample_part *members, const double *odds,
                             int least) {
  double *shares = new_doubles(ctx, (size_t)members->all_rows);
  int positive = 0;
  for (int i = 0; i < members->rows; i++) {
    const int row = part_row(members, i);
    shares[row] = members->weights[row] * (odds ? odds[row] : 1);
    positive += shares[row] > 0;
  }
  const double total = positive < least ? (double)INFINITY : vector_sum(members->all_rows, shares);
  for (int i = 0; i < members->rows; i++) shares[part_row(members, i)] /= total;
  return shares;
}

/* Adds the mean of `values` to the estimates, and share * (value - mean) to the influence. */
static void add_mean(const subgroup_work *work, int sample, matrix values) {
  const sample_part *members = &work->members[sample];
  const double *shares = work->shares[sample];
  for (int k = 0; k < values.columns; k++) {
    const double mean = vector_dot(values.rows, shares, column_of(values, k));
    work->out[k].estimate += mean;
    for (int i = 0; i < members->rows; i++) {
      const int row = part_row(members, i);
      *cell(work->influence[sample], row, k) += shares[row] * (*cell(values, row, k) - mean);
    }
  }
}

/* Estimating the propensity takes variance from the source and passes some to the target. Each
   sample's total weight is held fixed, so what it is passed adds to zero. */
static void add_propensity_influence(const context *ctx, const propensity_model *model,
                                     const subgroup_work *work) {
  const sample_part *members = work->members;
  const basis own =
      basis_on_rows(model->bases[SOURCE], members[SOURCE].order, members[SOURCE].rows);
  const matrix step =
      multiply(ctx, model->inverse, basis_cross_product(ctx, &own, work->influence[SOURCE]));
  for (int s = 0; s < SAMPLES; s++) {
    const void *mark = ctx->mark();
    const int rows = members[s].all_rows;
    const double total_weight = vector_sum(rows, members[s].weights);
    const matrix passed = new_matrix(ctx, rows, step.columns);
    basis_multiply(ctx, &model->bases[s], step, passed);
    scale_rows(model->errors[s], passed, passed);
    matrix_add_scaled(1, passed, work->influence[s]);
    for (int k = 0; k < step.columns; k++)
      vector_add_scaled(rows, -vector_sum(rows, column_of(passed, k)) / total_weight,
                        members[s].weights, column_of(work->influence[s], k));
    ctx->release(mark);
  }
}

/* The members' mean of the slope times the basis, as one row. */
static matrix basis_mean(const context *ctx, const subgroup_work *work, int sample, basis b,
                         const double *slopes) {
  const sample_part *members = &work->members[sample];
  const matrix mean = new_matrix(ctx, 1, b.columns);
  const void *mark = ctx->mark();
  double *multipliers = unfilled_matrix(ctx, members->all_rows, 1).values;
  vector_multiply(members->all_rows, work->shares[sample], slopes, multipliers);
  b = basis_on_rows(b, members->order, members->rows);
  vector_add_scaled(b.columns, 1, basis_sums(ctx, &b, multipliers), mean.values);
  ctx->release(mark);
  return mean;
}

/* The correction acts only on the imbalance in the basis that the propensity weights leave. Through
   it every source residual has a weight, which is added to the source's shares. */
static void add_correction_influence(const context *ctx, const weighting_study *study,
                                     matrix target_mean, const subgroup_work *work) {
  const correction_problem *correction = &study->correction;
  const int terms = correction->basis.columns, rows = study->outcome.rows;
  const matrix imbalance = scaled(ctx, 1 / study->problem->summary->mean_slope, target_mean);
  matrix_add_scaled(-1, basis_mean(ctx, work, SOURCE, correction->basis, correction->slopes),
                    imbalance);
  const matrix direction =
      multiply(ctx, study->problem->fit.inverse, matrix_view(imbalance.values, terms, 1));
  const matrix through = unfilled_matrix(ctx, rows, 1);
  basis_multiply(ctx, &correction->basis, direction, through);
  scale_rows(correction->weights, through, through);
  vector_add_scaled(rows, 1, through.values, work->shares[SOURCE]);
  for (int j = 0; j < terms; j++)
    work->direction[j] = sqrt(correction->penalties[j]) * direction.values[j];
  for (int k = 0; k < study->outcome.columns; k++) {
    vector_add_product(rows, through.values, column_of(study->outcome, k),
                       column_of(work->influence[SOURCE], k));
    work->out[k].estimate += study->problem->summary->center[k];
    work->out[k].source.variance =
        *cell(correction->noise, k, k) * vector_dot(terms, work->direction, work->direction);
  }
}

/* A unit's leverage is its share of the weight, or its leverage in the correction if that is more.
 */
static void inflate_units(const context *ctx, const weighting_study *study, const double *shares,
                          matrix influence) {
  const matrix own = study->problem->fit.leverages;
  const double average = study->problem->summary ? average_leverage(&study->correction) : 0;
  double *leverages = unfilled_matrix(ctx, influence.rows, 1).values;
  for (int k = 0; k < influence.columns; k++) {
    for (int u = 0; u < influence.rows; u++)
      leverages[u] = clamp(shares[u], own.rows > 0 ? *cell(own, u, k) : average, 1);
    inflate_by_leverage(leverages, MOST_LEVERAGE, column_range(influence, k, 1));
  }
}

static weighted_values weighted_outcome(const weighting_study *study, const subgroup_work *work) {
  const matrix outcome = study->problem->source.outcome;
  return (weighted_values){outcome.rows, outcome.values, study->order, work->shares[SOURCE]};
}

/* Sets all but the target's variance, whose influence values are left in `work`. The source units'
   go to `kept`, if it has columns. */
static void estimate_subgroup(const context *ctx, const weighting_study *study,
                              const propensity_model *model, subgroup_work *work, matrix kept) {
  const source_summary *summary = study->problem->summary;
  const clustering clusters = study->problem->source.clusters;
  const int rows = study->outcome.rows, outputs = study->outcome.columns;
  work->shares[TARGET] = member_shares(ctx, &work->members[TARGET], NULL, 1);
  work->shares[SOURCE] = member_shares(ctx, &work->members[SOURCE], model->odds, 2);
  work->influence[SOURCE] = new_matrix(ctx, rows, outputs);
  const matrix shares = matrix_view(work->shares[SOURCE], rows, 1);
  const bool has_source = vector_sum(rows, shares.values) > 0;
  const double source_rows = has_source ? kish_size(rows, shares.values) : 0;
  const double target_rows = kish_size(work->members[TARGET].all_rows, work->shares[TARGET]);
  const matrix unit_shares = copy_matrix(ctx, sum_within_units(ctx, clusters, shares));
  for (int k = 0; study->order && k < outputs; k++)
    mark_below_quantile(weighted_outcome(study, work), study->problem->probabilities[k],
                        column_of(study->outcome, k));
  add_mean(work, SOURCE, study->outcome);
  add_propensity_influence(ctx, model, work);

  if (summary) {
    const matrix mean = basis_mean(ctx, work, TARGET, study->target_basis, study->target_slopes);
    for (int k = 0; k < outputs; k++)
      work->out[k].estimate = vector_dot(rows, shares.values, column_of(study->final_residuals, k));
    add_mean(work, TARGET, study->deviations);
    add_correction_influence(ctx, study, mean, work);
  }
  const matrix units = sum_within_units(ctx, clusters, work->influence[SOURCE]);
  inflate_units(ctx, study, unit_shares.values, units);
  if (kept.columns > 0) matrix_assign(units, kept);
  const matrix seen = design_covariance(ctx, (sampling_design){0}, units, NULL);
  const double df = weighted_df(clusters.units, sum_within_units(ctx, clusters, shares).values);
  for (int k = 0; k < outputs; k++) {
    transported *out = &work->out[k];
    const double variance = out->source.variance + *cell(seen, k, k);
    out->source = (error_part){variance, df, source_rows};
    out->target = (error_part){0, target_df(target_rows), target_rows};
    if (!has_source && !summary) out->estimate = out->source.variance = NAN;
  }
}

/* Sets the target's variance of the estimates that `influence` belongs to, which is overwritten. */
static matrix add_target_variance(const context *ctx, const weighting_problem *problem,
                                  matrix influence, transported *out) {
  const double rows = influence.rows;
  const matrix covariance =
      problem->design ? new_matrix(ctx, influence.columns, influence.columns)
                      : design_covariance(ctx, (sampling_design){1, &rows, NULL}, influence, NULL);
  const double df = problem->design ? problem->design(problem->host, influence, covariance) : 0;
  for (int e = 0; e < influence.columns; e++) {
    out[e].target.variance = clamp(*cell(covariance, e, e), 0, INFINITY);
    if (problem->design) out[e].target.df = df;
  }
  return covariance;
}

/* Turns one subgroup's shares below its quantiles, and their influence, into the quantiles'. */
static void invert_shares(const context *ctx, const weighting_study *study,
                          const subgroup_work *work, matrix kept, matrix ends) {
  const weighting_problem *problem = study->problem;
  const weighted_values sample = weighted_outcome(study, work);
  add_target_variance(ctx, problem, copy_matrix(ctx, work->influence[TARGET]), work->out);
  matrix_fill(NAN, ends);
  for (int k = 0; k < ends.rows && !isnan(work->out[k].estimate); k++) {
    const combined_error error = combine_errors(work->out[k]);
    const double margin = problem->critical_value(problem->host, error.df) * error.standard_error;
    const woodruff_interval interval = invert_share(sample, problem->probabilities[k], margin);
    *cell(ends, k, 0) = interval.lower;
    *cell(ends, k, 1) = interval.upper;
    work->out[k].estimate = quantile_of(sample, problem->probabilities[k]);
    work->out[k].source.variance *= interval.sparsity * interval.sparsity;
    matrix_scale(interval.sparsity, column_range(work->influence[TARGET], k, 1));
    if (kept.columns > 0) matrix_scale(interval.sparsity, column_range(kept, k, 1));
  }
}

int find_wanted(subgroup_set subgroups, int target_rows, int *is_wanted) {
  int count = 0;
  for (int t = 0; t < subgroups.term_count; is_wanted += subgroups.terms[t++].units) {
    for (int i = 0; i < target_rows; i++) {
      const int g = unit_of(subgroups.terms[t], i);
      count += !is_wanted[g];
      is_wanted[g] = true;
    }
  }
  return count;
}

static unit_index index_sample(const context *ctx, clustering pooled, int first, int rows) {
  return index_units(ctx, (clustering){rows, pooled.units, pooled.codes + first, 1});
}

static sample_part cell_members(sample_part whole, unit_index index, int g) {
  const int start = unit_start(index, g), rows = unit_start(index, g + 1) - start;
  if (rows < whole.rows) whole.order = index.order + start;
  whole.rows = rows;
  return whole;
}

static bool needs_own_model(const weighting_problem *problem, const sample_part *members) {
  const bool is_whole = !members[TARGET].order && !members[SOURCE].order;
  return problem->within_subgroups && !is_whole && members[SOURCE].rows > 1;
}

bool weight_to_target(const context *ctx, const weighting_problem *problem, weighting_result *out) {
  const weighting_study study = start_study(ctx, problem);
  const subgroup_set subgroups = problem->subgroups;
  const int outputs = study.outcome.columns, target_rows = problem->target_rows;
  const bool is_joint = out->errors.influence.columns > 0;
  const int wanted = find_wanted(subgroups, target_rows, new_ints(ctx, (size_t)subgroups.count));
  propensity_model overall;
  out->report.is_joined = new_ints(ctx, (size_t)problem->propensity.features);
  if (!fit_propensity(ctx, &problem->propensity, study.whole, &overall, &out->report)) return false;
  out->weights = member_shares(ctx, &study.whole[SOURCE], overall.odds, 1);
  out->estimates = allocate_zeroed(ctx, (size_t)wanted * (size_t)outputs, sizeof(transported));
  out->ends = new_matrix(ctx, study.order ? wanted * outputs : 0, 2);
  out->errors.directions = new_matrix(ctx, study.correction.basis.columns, is_joint ? wanted : 1);
  out->errors.noise = problem->summary ? study.correction.noise : new_matrix(ctx, outputs, outputs);
  const matrix influence = unfilled_matrix(ctx, target_rows, outputs * (is_joint ? wanted : 1));

  for (int t = 0, done = 0; t < subgroups.term_count; t++) {
    const void *term_mark = ctx->mark();
    const clustering cells = subgroups.terms[t];
    const unit_index in_target = index_sample(ctx, cells, 0, target_rows);
    const unit_index in_source = index_sample(ctx, cells, target_rows, study.outcome.rows);
    for (int g = 0; g < cells.units; g++) {
      const sample_part members[SAMPLES] = {cell_members(study.whole[TARGET], in_target, g),
                                            cell_members(study.whole[SOURCE], in_source, g)};
      if (members[TARGET].rows == 0) continue;
      const void *mark = ctx->mark();
      propensity_model model = overall;
      if (needs_own_model(problem, members) &&
          !fit_propensity(ctx, &problem->propensity, members, &model, &out->report))
        return false;
      const int slot = is_joint ? done : 0;
      subgroup_work work = {.members = members,
                            .influence = {column_range(influence, slot * outputs, outputs)},
                            .direction = column_of(out->errors.directions, slot),
                            .out = out->estimates + (size_t)done++ * (size_t)outputs};
      matrix_fill(0, work.influence[TARGET]);
      const matrix kept =
          is_joint ? column_range(out->errors.influence, slot * outputs, outputs) : (matrix){0};
      estimate_subgroup(ctx, &study, &model, &work, kept);
      if (study.order)
        invert_shares(ctx, &study, &work, kept,
                      row_range(out->ends, (done - 1) * outputs, outputs));
      if (!is_joint) add_target_variance(ctx, problem, influence, work.out);
      ctx->release(mark);
    }
    ctx->release(term_mark);
  }
  if (is_joint)
    out->target_covariance = add_target_variance(ctx, problem, influence, out->estimates);
  return true;
}

matrix weighted_covariance(const context *ctx, const source_errors *targets, int count) {
  const matrix noise = targets->noise;
  const int units = targets->influence.rows, outputs = noise.rows;
  int size = 0;
  for (int t = 0; t < count; t++) size += targets[t].influence.columns;
  const influence_sums sums = new_influence_sums(ctx, (sampling_design){0}, size);
  const matrix scratch = unfilled_matrix(ctx, BLOCK_ROWS, size);
  for (int first = 0; first < units; first += BLOCK_ROWS) {
    const matrix block = row_range(scratch, 0, min_int(BLOCK_ROWS, units - first));
    for (int t = 0, e = 0; t < count; e += targets[t++].influence.columns)
      matrix_assign(row_range(targets[t].influence, first, block.rows),
                    column_range(block, e, targets[t].influence.columns));
    add_units(&sums, block, NULL);
    ctx->poll();
  }
  const matrix directions = new_matrix(ctx, targets->directions.rows, size / outputs);
  for (int t = 0, g = 0; t < count; g += targets[t++].directions.columns)
    matrix_assign(targets[t].directions,
                  column_range(directions, g, targets[t].directions.columns));
  const matrix unseen = gram(ctx, directions), out = summed_covariance(ctx, &sums);
  for (int b = 0; b < size; b++)
    for (int a = 0; a < size; a++)
      *cell(out, a, b) +=
          *cell(noise, a % outputs, b % outputs) * *cell(unseen, a / outputs, b / outputs);
  return out;
}
