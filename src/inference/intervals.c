#include "inference/intervals.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/population.h"
#include "inference/units.h"
#include "variance/degrees.h"
#include "variance/shape.h"

interval_shape new_interval_shape(const context *ctx, int coefficients) {
  const interval_shape out = {new_matrix(ctx, coefficients, 1), new_matrix(ctx, coefficients, 1),
                              new_matrix(ctx, coefficients, 2)};
  matrix_fill(INFINITY, out.df);
  return out;
}

/* What the labeled rows or clusters allow. */
static double most_df(const problem *p, const solution *s) {
  const int tuned = s->tuning.rows > 0 ? 2 : 0; /* a weight, and the choice of what it weighs */
  const int spent = is_clustered(p) ? max_int(p->input->strata, 1) : p->truth.x.columns + tuned;
  const int units = labeled_unit_count(p);
  return fmax(is_clustered(p) ? fmin(units - 1, p->input->clusters - spent) : units - spent, 1);
}

typedef struct {
  const problem *problem;
  matrix theta, rows, steps;
} curvature_job;

enum { LINEAR, MEANS, SHIFTS, EFFECTS, MOVED, CURVATURE_SCRATCH };

static void add_curvature_block(const void *data, int first, int count, matrix scratch,
                                double *curvatures) {
  const curvature_job *job = data;
  const regression *model = &job->problem->truth;
  const int covariates = job->theta.rows, outputs = job->theta.columns;
  matrix part[CURVATURE_SCRATCH];
  for (int k = 0; k < CURVATURE_SCRATCH; k++) part[k] = column_range(scratch, k * outputs, outputs);
  regression unlinked = {&gaussian_family, row_range(model->x, first, count), {0}, {0}};
  if (model->offset.columns > 0) unlinked.offset = row_range(model->offset, first, count);
  means_into(&unlinked, job->theta, part[LINEAR]);
  matrix_assign(part[LINEAR], part[MEANS]);
  model->family->mean(part[MEANS]);
  for (int j = 0; j < job->rows.columns; j++) {
    multiply_into(unlinked.x, matrix_view(column_of(job->steps, j), covariates, outputs),
                  part[SHIFTS]);
    multiply_into(unlinked.x, matrix_view(column_of(job->rows, j), covariates, outputs),
                  part[EFFECTS]);
    scale_rows(job->problem->outcome_weights + first, part[EFFECTS], part[EFFECTS]);
    for (int sign = -1; sign <= 1; sign += 2) {
      matrix_assign(part[LINEAR], part[MOVED]);
      matrix_add_scaled(sign, part[SHIFTS], part[MOVED]);
      model->family->mean(part[MOVED]);
      matrix_add_scaled(-1, part[MEANS], part[MOVED]);
      for (int k = 0; k < outputs; k++)
        curvatures[j] -= vector_dot(count, column_of(part[EFFECTS], k), column_of(part[MOVED], k));
    }
  }
}

/* A link bends the estimate. For each coefficient, whose row of the bread is a column of `rows`,
   this is the link's part in its second difference as all of them take a column of `steps` either
   way. */
static double *link_curvatures(const problem *p, const solution *s, matrix rows, matrix steps) {
  const curvature_job job = {p, s->theta, rows, steps};
  const row_pass pass = {.add_block = add_curvature_block,
                         .data = &job,
                         .rows = labeled_count(p),
                         .scratch_columns = CURVATURE_SCRATCH * s->theta.columns,
                         .work_per_row = (2.0 * rows.rows + 60.0 * s->theta.columns) * rows.columns,
                         .added = (size_t)rows.columns};
  return run_row_pass(p->ctx, &pass).values;
}

/* Bell and McCaffrey's degrees of freedom for the labeled units. The unlabeled rows' part of the
   variance earns no more, since its size next to theirs is known no better. Overwrites
   `sensitivity`. */
static double design_df(const problem *p, const output_fit *fit, matrix sensitivity) {
  scale_rows(sensitivity.values, sensitivity, sensitivity);
  scale_rows(fit->curvature, sensitivity, sensitivity);
  const matrix parts = unit_totals(p, sensitivity);
  return leverage_df(parts.rows, parts.values);
}

/* Satterthwaite's rule for the unlabeled rows' part of each variance, which may rest on a few heavy
   rows. Lowers `df` to that. */
static void limit_df_by_unlabeled(const problem *p, const solution *s, matrix rows,
                                  const double *variances, double *df) {
  if (s->weight.rows == 0 || p->population || s->unlabeled.spread_df >= most_df(p, s)) return;
  const matrix effects = cross_product(p->ctx, rows, unlabeled_weight(p, s));
  const double *parts = quadratic_forms(p->ctx, effects, s->unlabeled.spread);
  for (int j = 0; j < rows.columns; j++) {
    const double share = clamp(parts[j] / variances[j], 0, 1);
    df[j] = fmin(df[j], s->unlabeled.spread_df / (share * share));
  }
}

/* Neighbouring coefficients of one output, from `first`. Their rows of the bread are the columns of
   `rows`. */
static void shape_batch(const problem *p, const solution *s, const corrected_scores *scores,
                        matrix rows, int first, interval_shape out) {
  const context *ctx = p->ctx;
  const int output = first / p->truth.x.columns;
  const output_fit *fit = scores->fits + output;
  const matrix images = multiply(ctx, scores->meat, rows);
  const double *variances = row_dots(ctx, transpose(ctx, rows), transpose(ctx, images));
  limit_df_by_unlabeled(p, s, rows, variances, out.df.values + first);
  const matrix influence = multiply(ctx, scores->units, scaled(ctx, -1, rows));
  const matrix sensitivity = outcome_sensitivity(p, fit, first % p->truth.x.columns, rows.columns);
  correct_for_population(p, sensitivity);
  const shape_factors finite = finite_shape_factors(p);
  for (int j = 0; j < rows.columns; j++)
    matrix_scale(1 / sqrt(variances[j]), column_range(images, j, 1));
  const double *curvatures = p->truth.family->is_linear
                                 ? NULL
                                 : link_curvatures(p, s, rows, multiply(ctx, s->bread, images));

  for (int j = 0; j < rows.columns; j++) {
    const double variance = variances[j];
    const influence_shape shape = measure_shape(influence.rows, column_of(influence, j), variance);
    /* An end moves by critical^2 (skewness / 3 + curvature / 2) standard errors. */
    const double skewness =
        finite.skewness * shape.skewness + (curvatures ? 1.5 * curvatures[j] / sqrt(variance) : 0);
    out.skewness.values[first + j] = fmax(fmin(skewness, 1), -1);
    double sizes[2];
    miss_influence(sensitivity.rows, scores->misses + output, column_of(sensitivity, j), sizes);
    for (int side = 0; side < 2; side++)
      *cell(out.unseen, first + j, side) =
          finite.unseen * sqrt(fmax(sizes[side] * sizes[side] - shape.sides[side] * variance, 0));
    const double df = fmin(design_df(p, fit, column_range(sensitivity, j, 1)),
                           kurtosis_df(shape.skewness, shape.kurtosis));
    out.df.values[first + j] = fmin(out.df.values[first + j], df);
  }
}

void shape_intervals(const problem *p, const solution *s, const corrected_scores *scores,
                     interval_shape out) {
  /* Enough coefficients at a time to share the cost of reading the rows. */
  const int covariates = p->truth.x.columns, batch = (int)clamp(covariates / 4.0, 24, 96);
  const context *ctx = p->ctx;
  const matrix rows = transpose(ctx, multiply(ctx, p->to_user, s->bread));
  matrix_fill(most_df(p, s), out.df);
  for (int first = 0, count; first < rows.columns; first += count) {
    const void *mark = ctx->mark();
    count = min_int(batch, covariates - first % covariates);
    shape_batch(p, s, scores, column_range(rows, first, count), first, out);
    ctx->release(mark);
    ctx->poll();
  }
}
