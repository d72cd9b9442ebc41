#include "inference/variance.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/small_sample.h"
#include "inference/units.h"

static bool uses_unlabeled(const solution *s) { return s->weight.rows > 0; }

static matrix unit_scores(const problem *p, const solution *s) {
  const matrix units = unit_totals(p, s->scores);
  if (is_clustered(p) && uses_unlabeled(s))
    matrix_add_scaled(1, multiply(p->ctx, s->unlabeled.groups, transpose(p->ctx, s->weight)),
                      units);
  return units;
}

/* Centres the units within strata: sum over strata of n / (n - 1) (sum z z' - total total' / n).
   Scales `influence` in place, and returns the part to take from its cross-product. */
static matrix stratify(const problem *p, const solution *s, matrix unlabeled_map,
                       matrix influence) {
  const problem_input *input = p->input;
  const int *stratum = is_clustered(p) ? input->cluster_strata : p->groups;
  const matrix totals =
      uses_unlabeled(s) ? multiply(p->ctx, s->unlabeled.strata, transpose(p->ctx, unlabeled_map))
                        : new_matrix(p->ctx, input->strata, influence.columns);
  double *factors = new_doubles(p->ctx, (size_t)max_int(influence.rows, input->strata));
  for (int j = 0; j < influence.columns; j++)
    for (int c = 0; c < influence.rows; c++) *cell(totals, stratum[c], j) += *cell(influence, c, j);
  for (int c = 0; c < influence.rows; c++)
    factors[c] = sqrt(1 + 1 / (input->stratum_sizes[stratum[c]] - 1));
  scale_rows(factors, influence, influence);
  for (int h = 0; h < input->strata; h++) factors[h] = 1 / sqrt(input->stratum_sizes[h] - 1);
  scale_rows(factors, totals, totals);
  return gram(p->ctx, totals);
}

/* Satterthwaite's rule: a variance that rests on a few units has few degrees of freedom. For n
   normal units the sum of squared shares is near 3 / (n + 2). */
static matrix degrees_of_freedom(const problem *p, const solution *s, matrix influence,
                                 matrix covariance) {
  const int tuned = s->tuning.rows > 0 ? 2 : 0; /* a weight, and the choice of what it weighs */
  const int spent = is_clustered(p) ? max_int(p->input->strata, 1) : p->truth.x.columns + tuned;
  const int units = labeled_unit_count(p);
  const double most =
      fmax(is_clustered(p) ? fmin(units - 1, p->input->clusters - spent) : units - spent, 1);
  const matrix df = new_matrix(p->ctx, influence.columns, 1);
  double *squares = new_doubles(p->ctx, (size_t)influence.rows);
  for (int j = 0; j < influence.columns; j++) {
    vector_affine(influence.rows, column_of(influence, j), 0, 1 / sqrt(*cell(covariance, j, j)),
                  squares);
    vector_multiply(influence.rows, squares, squares, squares);
    df.values[j] = fmin(most, fmax(3 / vector_dot(influence.rows, squares, squares) - 2, 2));
  }
  return df;
}

static uncertainty bootstrap_variance(const problem *p, matrix draws, bool small_sample) {
  const matrix centered = multiply(p->ctx, draws, transpose(p->ctx, p->to_user));
  const int n = labeled_count(p), left = n - p->truth.x.columns;
  for (int j = 0; j < draws.columns; j++) {
    double *values = column_of(centered, j);
    vector_affine(draws.rows, values, vector_sum(draws.rows, values) / draws.rows,
                  sqrt((small_sample ? n / (n - 2.0) : 1) / (draws.rows - 1)), values);
  }
  const uncertainty out = {gram(p->ctx, centered), new_matrix(p->ctx, draws.columns, 1)};
  vector_fill(draws.columns, small_sample ? min_int(left, draws.rows - 1) : (double)INFINITY,
              out.df.values);
  return out;
}

uncertainty estimate_variance(const problem *p, const solution *s, bool small_sample) {
  if (s->draws.rows > 0) return bootstrap_variance(p, s->draws, small_sample);
  const context *ctx = p->ctx;
  const matrix map = multiply(ctx, p->to_user, s->bread);
  const matrix unlabeled_map = uses_unlabeled(s) ? multiply(ctx, map, s->weight) : (matrix){0};
  matrix units = unit_scores(p, s);
  if (small_sample) units = deletion_scores(p, s, units);
  const matrix influence = multiply(ctx, units, transpose(ctx, map));

  uncertainty out = {new_matrix(ctx, map.rows, map.rows), new_matrix(ctx, map.rows, 1)};
  if (p->input->strata > 0)
    matrix_add_scaled(-1, stratify(p, s, unlabeled_map, influence), out.covariance);
  else if (is_clustered(p) && !small_sample)
    matrix_scale(sqrt(1 + 1.0 / (p->input->clusters - 1)), influence);
  matrix_add_scaled(1, gram(ctx, influence), out.covariance);
  if (uses_unlabeled(s))
    matrix_add_scaled(1, sandwich(ctx, unlabeled_map, s->unlabeled.spread), out.covariance);
  vector_fill(map.rows, INFINITY, out.df.values);
  if (small_sample) {
    matrix_add_scaled(1, sandwich(ctx, map, unseen_error_meat(p, s)), out.covariance);
    out.df = degrees_of_freedom(p, s, influence, out.covariance);
  }
  return out;
}

static matrix to_influence(const problem *p, matrix bread, matrix scores) {
  const matrix map = multiply(p->ctx, p->to_user, bread);
  return multiply(p->ctx, scores, scaled(p->ctx, -1, transpose(p->ctx, map)));
}

matrix labeled_influence(const problem *p, const solution *s) {
  return to_influence(p, s->bread, s->scores);
}

matrix unlabeled_influence(problem *p, const solution *s) {
  if (!uses_unlabeled(s)) return new_matrix(p->ctx, 0, s->bread.rows);
  const unlabeled_summary rows =
      summarise_unlabeled(p, s->unlabeled_theta, WANT_SPREAD | WANT_ROWS);
  return to_influence(p, multiply(p->ctx, s->bread, s->weight), rows.groups);
}
