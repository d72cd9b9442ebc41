#include "planning/parts.h"

#include "core/vectors.h"
#include "inference/units.h"
#include "inference/variance.h"

static matrix influence_of_predictions(const problem *p, const solution *s, const double *weights) {
  const matrix scores = regression_scores(p->ctx, &p->proxy, s->unlabeled_theta);
  solution part = *s;
  part.scores = multiply(p->ctx, weigh_scores(p, scores, weights), transpose(p->ctx, s->weight));
  if (s->labeled_control.rows > 0) {
    scale_rows(weights, s->labeled_control, scores);
    matrix_add_scaled(1, scores, part.scores);
  }
  return labeled_influence(p, &part);
}

double *labelling_masses(const problem *p) {
  const int n = labeled_count(p);
  const double *sampling = sampling_weights(p);
  double *masses = new_doubles(p->ctx, (size_t)n);
  for (int i = 0; i < n; i++)
    if (sampling[i] > 0) masses[i] = p->outcome_weights[i] / sampling[i];
  vector_affine(n, masses, 0, 1 / vector_sum(n, masses), masses);
  return masses;
}

influence_parts split_influence(const problem *p, const solution *s) {
  const matrix whole = labeled_influence(p, s);
  if (s->weight.rows == 0)
    return (influence_parts){whole, new_matrix(p->ctx, whole.rows, whole.columns)};
  matrix_add_scaled(1, influence_of_predictions(p, s, p->prediction_weights), whole);
  return (influence_parts){whole, influence_of_predictions(p, s, p->outcome_weights)};
}
