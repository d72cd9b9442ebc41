#include "inference/small_sample.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/units.h"

/* Writes each unit's own part of the Hessian times the bread times its score, as `pull`, and
   returns the dot product of that with the bread times its score. */
static const double *own_hessian_times(const problem *p, const solution *s, matrix scores,
                                       matrix pull) {
  const context *ctx = p->ctx;
  const regression *model = &p->truth;
  const int n = labeled_count(p), covariates = model->x.columns, outputs = model->y.columns;
  double *dots = new_doubles(ctx, (size_t)scores.rows);
  const void *mark = ctx->mark();
  assign_product(ctx, scores, s->bread, pull);
  const matrix steps = spread_to_rows(p, pull), means = fitted_means(ctx, model, s->theta);
  const matrix moves = new_matrix(ctx, n, outputs), changes = new_matrix(ctx, n, outputs);
  double *factors = new_doubles(ctx, (size_t)n);
  for (int l = 0; l < outputs; l++) {
    for (int j = 0; j < covariates; j++)
      vector_add_product(n, column_of(model->x, j), column_of(steps, l * covariates + j),
                         column_of(moves, l));
    for (int k = 0; k < outputs; k++) {
      model->family->curvature(means, k, l, factors);
      vector_add_product(n, factors, column_of(moves, l), column_of(changes, k));
    }
  }
  vector_affine(n, p->prediction_weights, 0, -s->borrowed, factors);
  vector_add_scaled(n, 1, p->outcome_weights, factors);
  scale_rows(factors, changes, changes);
  scores_into(model->x, changes, steps);
  if (is_clustered(p)) matrix_assign(unit_totals(p, steps), pull);
  vector_fill(n, 0, factors);
  for (int k = 0; k < outputs; k++)
    vector_add_product(n, column_of(moves, k), column_of(changes, k), factors);
  matrix_assign(unit_sums(p, factors), matrix_view(dots, scores.rows, 1));
  ctx->release(mark);
  return dots;
}

/* The correction turns a unit's score z into (I - P)^-1/2 z, with P its share of the Hessian. For
   one row and one output that is z + P z / (t + t^2), with t^2 = 1 - r and r the leverage; for
   larger units the same form, with r a Rayleigh quotient, is right to second order. The unit's
   share of the borrowed Hessian is not known, and is taken to be its share of the weight. */
matrix leveraged_scores(const problem *p, const solution *s, matrix units) {
  const context *ctx = p->ctx;
  const double most_leverage = 0.95;
  const matrix scores = copy_matrix(ctx, units);
  if (s->tuning.rows > 0) matrix_add_scaled(1, s->tuning, scores);
  const void *mark = ctx->mark();
  const matrix pull = unfilled_matrix(ctx, scores.rows, scores.columns);
  const double *first = own_hessian_times(p, s, scores, pull);
  const double *second = quadratic_forms(ctx, pull, s->bread);
  const double *share = unit_sums(p, p->outcome_weights).values;
  double *on_score = new_doubles(ctx, (size_t)units.rows);
  double *on_pull = new_doubles(ctx, (size_t)units.rows);
  for (int c = 0; c < units.rows; c++) {
    double borrowed = p->pooled ? 0 : share[c];
    if (is_clustered(p) && s->borrowed > 0)
      borrowed = fmax(borrowed, s->unlabeled.group_mass.values[c]);
    const double kept = 1 - fmin(s->borrowed * borrowed, most_leverage);
    const double leverage = first[c] > 0 ? fmin(second[c] / first[c] / kept, most_leverage) : 0;
    on_score[c] = 1 / sqrt(kept);
    on_pull[c] = on_score[c] / (kept * (sqrt(1 - leverage) + 1 - leverage));
  }
  scale_rows(on_score, scores, scores);
  for (int j = 0; j < scores.columns; j++)
    vector_add_product(units.rows, on_pull, column_of(pull, j), column_of(scores, j));
  ctx->release(mark);
  return scores;
}
