#include "inference/units.h"

matrix weigh_scores(const problem *p, matrix scores, const double *weights) {
  if (!p->pooled) center_columns(weights, scores);
  scale_rows(weights, scores, scores);
  return scores;
}

matrix outcome_scores(const problem *p, matrix theta) {
  return weigh_scores(p, regression_scores(p->ctx, &p->truth, theta), p->outcome_weights);
}

matrix unit_totals(const problem *p, matrix rows) {
  return sum_within_units(p->ctx, labeled_clustering(p), rows);
}

matrix spread_to_rows(const problem *p, matrix units) {
  return repeat_for_rows(p->ctx, labeled_clustering(p), units);
}

int labeled_unit_count(const problem *p) {
  const matrix mass = unit_sums(p, p->outcome_weights);
  int count = 0;
  for (int c = 0; c < mass.rows; c++) count += mass.values[c] > 0;
  return count;
}
