#include "inference/support.h"

#include <math.h>

#include "core/linalg.h"
#include "core/vectors.h"
#include "inference/units.h"

/* A share of the information this close to one is all of it. */
static const double rounding = 1e-7;

/* `shares` has eigenvalues from zero to one. A column for each eigenvector at one. */
static matrix whole_directions(const context *ctx, matrix shares) {
  const matrix excess = copy_matrix(ctx, shares);
  for (int j = 0; j < excess.rows; j++) *cell(excess, j, j) -= 1 - rounding;
  double *values;
  return positive_eigenvectors(ctx, excess, &values);
}

/* Flags the coefficients that move in any of the orthonormal `directions`, and returns the moves.
 */
static matrix flag_moved(const context *ctx, matrix to_user, matrix directions, support reason,
                         int *supports) {
  const matrix moves = multiply(ctx, to_user, directions);
  const double *moved = row_dots(ctx, moves, moves), *whole = row_dots(ctx, to_user, to_user);
  for (int j = 0; j < moves.rows; j++) {
    if (moved[j] > rounding * whole[j])
      supports[j] = max_int(supports[j], (int)reason);
    else
      matrix_fill(0, row_range(moves, j, 1));
  }
  return moves;
}

static void check_unit(const problem *p, const output_fit *fit, const miss_model *misses,
                       unit_index index, int unit, int *supports, matrix covariance) {
  const context *ctx = p->ctx;
  const int first = unit_start(index, unit), count = unit_start(index, unit + 1) - first;
  const matrix rows = unfilled_matrix(ctx, count, fit->rows.columns);
  double variance = 0;
  for (int r = 0; r < count; r++) {
    const int i = indexed_row(index, first + r);
    const double root = sqrt(p->outcome_weights[i] * fit->curvature[i]);
    for (int j = 0; j < rows.columns; j++) *cell(rows, r, j) = root * *cell(fit->rows, i, j);
    variance += p->outcome_weights[i] * (p->truth.family->is_linear ? misses->squares[i] : 1);
  }
  const matrix across = transpose(ctx, rows);
  const matrix directions = count < rows.columns
                                ? multiply(ctx, across, whole_directions(ctx, gram(ctx, across)))
                                : whole_directions(ctx, gram(ctx, rows));
  if (directions.columns == 0) return;
  const matrix moves =
      transpose(ctx, flag_moved(ctx, fit->to_user, directions, RESTS_ON_ONE_UNIT, supports));
  add_cross_product(scaled(ctx, variance, moves), moves, true, covariance);
}

matrix find_lone_units(const problem *p, const output_fit *fits, const miss_model *misses,
                       int *supports) {
  const context *ctx = p->ctx;
  const int covariates = p->truth.x.columns;
  const matrix covariance = new_matrix(ctx, parameter_count(p), parameter_count(p));
  const unit_index index = index_units(ctx, labeled_clustering(p));
  for (int k = 0; k < p->truth.y.columns; k++) {
    const matrix leverages = unit_sums(p, fits[k].leverages);
    for (int unit = 0; unit < leverages.rows; unit++) {
      if (leverages.values[unit] < 1 - rounding) continue;
      const void *mark = ctx->mark();
      check_unit(p, fits + k, misses + k, index, unit, supports + (size_t)k * (size_t)covariates,
                 diagonal_block(covariance, covariates, k));
      ctx->release(mark);
      ctx->poll();
    }
  }
  mirror_lower(covariance);
  return covariance;
}

/* Class k's column, where -1 is the class that has none. */
static double class_value(matrix values, int i, int k, double total) {
  if (k >= 0) return *cell(values, i, k);
  for (int l = 0; l < values.columns; l++) total -= *cell(values, i, l);
  return total;
}

/* Flags the rows whose mean of class k is next to zero, and was still falling in the last step. */
static int find_vanishing(const problem *p, matrix means, matrix steps, int k, int *is_vanishing) {
  int count = 0;
  for (int i = 0; i < means.rows; i++) {
    double rival = 0;
    for (int l = 0; l < steps.columns && p->truth.family->is_bounded; l++)
      rival = fmax(rival, *cell(steps, i, l));
    const double step = (k >= 0 ? *cell(steps, i, k) : 0) - rival;
    count += is_vanishing[i] = step < -0.01 && class_value(means, i, k, 1) < rounding;
  }
  return count;
}

static matrix add_half_events(const problem *p, matrix diverged) {
  const matrix y = copy_matrix(p->ctx, p->truth.y);
  const matrix means = fitted_means(p->ctx, &p->truth, diverged);
  const matrix steps = multiply(p->ctx, p->truth.x, p->direction);
  const bool is_bounded = p->truth.family->is_bounded;
  int *is_vanishing = new_ints(p->ctx, (size_t)y.rows);
  for (int k = is_bounded ? -1 : 0; k < y.columns; k++) {
    const int count = find_vanishing(p, means, steps, k, is_vanishing);
    for (int i = 0; i < y.rows; i++) {
      if (!is_vanishing[i]) continue;
      const double share = 0.5 / (count + is_bounded);
      if (is_bounded) matrix_scale(1 - share, row_range(y, i, 1));
      if (k >= 0) *cell(y, i, k) += share;
    }
  }
  return y;
}

fit_status fit_separated(problem *p, int *supports) {
  const context *ctx = p->ctx;
  const int size = p->direction.rows * p->direction.columns;
  const matrix start = new_matrix(ctx, p->direction.rows, p->direction.columns);
  matrix diverged;
  if (p->truth.family->is_linear || fit_labeled(p, &p->truth, start, &diverged))
    return FIT_SEPARATED;
  const matrix direction = copy_matrix(ctx, p->direction);
  p->truth.y = add_half_events(p, diverged);
  int flagged = 0;
  if (fit_classical(p) == FIT_OK) {
    const matrix kept = sandwich(ctx, transpose(ctx, p->classical_whitener),
                                 regression_hessian(ctx, &p->truth, diverged, p->outcome_weights));
    flag_moved(ctx, multiply(ctx, p->to_user, p->classical_whitener),
               whole_directions(ctx, difference(ctx, identity_matrix(ctx, size), kept)),
               HAS_NO_EVENT, supports);
    for (int j = 0; j < size; j++) flagged += supports[j] == HAS_NO_EVENT;
  }
  p->direction = direction;
  return flagged > 0 && flagged < size ? FIT_OK : FIT_SEPARATED;
}
