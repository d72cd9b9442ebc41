#include "planning/parts.h"

#include "inference/units.h"
#include "inference/variance.h"

static matrix influence_of_predictions(const problem *p, const solution *s, const double *weights) {
  const matrix scores = regression_scores(p->ctx, &p->proxy, s->unlabeled_theta);
  solution part = *s;
  part.scores = multiply(p->ctx, weigh_scores(p, scores, weights), transpose(p->ctx, s->weight));
  return labeled_influence(p, &part);
}

influence_parts split_influence(const problem *p, const solution *s) {
  const matrix whole = labeled_influence(p, s);
  if (s->weight.rows == 0)
    return (influence_parts){whole, new_matrix(p->ctx, whole.rows, whole.columns)};
  matrix_add_scaled(1, influence_of_predictions(p, s, p->prediction_weights), whole);
  return (influence_parts){whole, influence_of_predictions(p, s, p->outcome_weights)};
}
