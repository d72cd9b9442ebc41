#include "inference/units.h"

#include "core/vectors.h"

matrix weigh_scores(const problem *p, matrix scores, const double *weights) {
  for (int j = 0; j < scores.columns && !p->pooled; j++) {
    double *score = column_of(scores, j);
    vector_affine(scores.rows, score, vector_dot(scores.rows, weights, score), 1, score);
  }
  scale_rows(weights, scores, scores);
  return scores;
}

matrix outcome_scores(const problem *p, matrix theta) {
  return weigh_scores(p, regression_scores(p->ctx, &p->truth, theta), p->outcome_weights);
}

matrix unit_totals(const problem *p, matrix rows) {
  if (!is_clustered(p)) return rows;
  const matrix totals = new_matrix(p->ctx, unit_count(p), rows.columns);
  for (int j = 0; j < rows.columns; j++)
    for (int i = 0; i < rows.rows; i++) *cell(totals, p->groups[i], j) += *cell(rows, i, j);
  return totals;
}

matrix spread_to_rows(const problem *p, matrix units) {
  if (!is_clustered(p)) return units;
  const matrix rows = unfilled_matrix(p->ctx, labeled_count(p), units.columns);
  for (int j = 0; j < rows.columns; j++)
    for (int i = 0; i < rows.rows; i++) *cell(rows, i, j) = *cell(units, p->groups[i], j);
  return rows;
}

int labeled_unit_count(const problem *p) {
  const matrix mass = unit_totals(p, matrix_view(p->outcome_weights, labeled_count(p), 1));
  int count = 0;
  for (int c = 0; c < mass.rows; c++) count += mass.values[c] > 0;
  return count;
}
