#include "inference/balance.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/units.h"

static matrix comparable_column(const problem *p, int j) {
  return column_range(j < p->unwhitened.columns ? p->unwhitened : p->loaded, j, 1);
}

matrix comparable_means(const problem *p) {
  const matrix means = new_matrix(p->ctx, comparable_count(&p->input->labeled), 1);
  for (int j = 0; j < means.rows; j++)
    means.values[j] =
        vector_dot(labeled_count(p), p->outcome_weights, comparable_column(p, j).values);
  return means;
}

/* The variance is the larger of two, so that neither a rare value that the labeled rows missed nor
   clustering raises a false alarm. */
void measure_imbalance(problem *p, matrix labeled_means, const score_sums *sums) {
  const int n = labeled_count(p);
  const double squared_weights = vector_dot(n, p->outcome_weights, p->outcome_weights);
  p->imbalance.rows = labeled_means.rows;
  for (int j = 0; j < labeled_means.rows; j++) {
    const void *mark = p->ctx->mark();
    const double gap = *cell(sums->moments, j, 0) / *sums->weight;
    const double unlabeled_variance = *cell(sums->moments, j, 1) / *sums->weight - gap * gap;
    const matrix units = unit_totals(
        p, weigh_scores(p, copy_matrix(p->ctx, comparable_column(p, j)), p->outcome_weights));
    const double variance = fmax(vector_dot(units.rows, units.values, units.values),
                                 unlabeled_variance * squared_weights) *
                            (1 + n / *sums->rows);
    p->imbalance.values[j] = variance > 1e-20 ? -gap / sqrt(variance) : 0;
    p->ctx->release(mark);
  }
}

void compare_masses(problem *p, const score_sums *sums) {
  const matrix implied = unit_sums(p, p->prediction_weights);
  const double expected = vector_sum(implied.rows, implied.values);
  const double found = p->pooled_scale * *sums->weight;
  const double variance =
      vector_dot(implied.rows, implied.values, implied.values) + found * found / *sums->rows;
  p->mass_ratio = expected / found;
  p->mass_gap = (expected - found) / sqrt(variance);
}
