#include "recalibrate/blend.h"

#include <math.h>

#include "core/vectors.h"
#include "inference/units.h"
#include "recalibrate/candidates.h"

/* A candidate with less is left out, of the labeled rows and of the others alike. */
static const double least_share = 1e-100;

typedef struct {
  matrix proxy;
  double log_prior;
  double lambda;        /* its best weight on its own */
  const double *losses; /* each unit's part in the variance at that weight */
  double loss;
  bool is_dropped;
} candidate;

/* What an error in each output of each row adds to the variance, in the Hessian's metric. */
static matrix error_costs(const problem *p) {
  const matrix x = p->proxy.x, costs = unfilled_matrix(p->ctx, x.rows, p->truth.y.columns);
  for (int k = 0; k < costs.columns; k++) {
    const matrix bread = diagonal_block(p->classical_bread, x.columns, k);
    vector_multiply(x.rows, quadratic_forms(p->ctx, x, bread), p->outcome_weights,
                    column_of(costs, k));
  }
  scale_rows(p->prediction_weights, costs, costs);
  return costs;
}

static matrix centered(const problem *p, matrix values) {
  const matrix out = copy_matrix(p->ctx, values);
  center_columns(p->outcome_weights, out);
  return out;
}

static matrix times(const problem *p, matrix a, matrix b) {
  const matrix out = unfilled_matrix(p->ctx, a.rows, a.columns);
  for (int k = 0; k < a.columns; k++)
    vector_multiply(a.rows, column_of(a, k), column_of(b, k), column_of(out, k));
  return out;
}

static void assess(const problem *p, matrix costs, matrix means, candidate *c) {
  const context *ctx = p->ctx;
  const matrix losses = unfilled_matrix(ctx, unit_count(p), 1);
  const void *mark = ctx->mark();
  const matrix errors = difference(ctx, p->truth.y, means);
  matrix explained = difference(ctx, c->proxy, means);
  if (is_two_sample_mean(p)) explained = centered(p, explained);
  const matrix costed = times(p, costs, explained);
  const double variance = matrix_dot(costed, explained);
  const double covariance = matrix_dot(costed, errors);
  c->lambda = variance > 0 && isfinite(variance) ? clamp(covariance / variance, 0, 1) : 0;
  if (c->lambda > 0) matrix_add_scaled(-c->lambda, explained, errors);
  matrix_assign(unit_sums(p, row_dots(ctx, times(p, costs, errors), errors)), losses);
  ctx->release(mark);
  c->losses = losses.values;
  c->loss = vector_sum(losses.rows, losses.values);
}

/* Exponential weights: shares in proportion to prior x lambda x loss^-evidence, for every unit
   left out in turn (a row each) and then for none (the last row). */
static matrix candidate_shares(const problem *p, const candidate *candidates, int count,
                               double evidence) {
  const int units = unit_count(p);
  const matrix shares = new_matrix(p->ctx, units + 1, count);
  double *least = new_doubles(p->ctx, (size_t)units + 1),
         *total = new_doubles(p->ctx, (size_t)units + 1);
  double scale = 0;
  for (int c = 0; c < count; c++) scale = fmax(scale, candidates[c].loss);
  vector_fill(units + 1, INFINITY, least);
  for (int c = 0; c < count; c++) {
    double *loss = column_of(shares, c);
    vector_affine(units, candidates[c].losses, candidates[c].loss, -1, loss);
    loss[units] = candidates[c].loss;
    vector_clamp(units + 1, loss, 1e-12 * scale + 1e-300, INFINITY, loss);
    vector_log(units + 1, loss, loss);
    for (int u = 0; u <= units; u++) least[u] = loss[u] < least[u] ? loss[u] : least[u];
  }
  for (int c = 0; c < count; c++) {
    double *share = column_of(shares, c);
    vector_subtract(units + 1, share, least, share);
    vector_affine(units + 1, share, candidates[c].log_prior / evidence, -evidence, share);
    vector_exp(units + 1, share, share);
    vector_affine(units + 1, share, 0, candidates[c].is_dropped ? 0 : candidates[c].lambda + 1e-200,
                  share);
    vector_add_scaled(units + 1, 1, share, total);
  }
  for (int u = 0; u <= units; u++) total[u] = 1 / total[u];
  scale_rows(total, shares, shares);
  return shares;
}

/* A quarter of the effective number of rows, which is half that of a normal log likelihood. At this
   temperature the blend does about as well as its best candidate (Leung and Barron 2006). */
static double weight_of_evidence(const problem *p, matrix costs) {
  const matrix ones = new_matrix(p->ctx, costs.columns, 1);
  matrix_fill(1, ones);
  const double *row_costs = multiply(p->ctx, costs, ones).values;
  const double total = vector_sum(costs.rows, row_costs);
  return total > 0 ? 0.25 * total * total / vector_dot(costs.rows, row_costs, row_costs) : 1;
}

static candidate direct_candidate(const problem *p, int which) {
  predictor alone = {.model_family = p->predictor.model_family,
                     .classical = p->predictor.classical,
                     .threshold = p->predictor.threshold,
                     .direct_shares = new_matrix(p->ctx, p->input->predictions, 1)};
  alone.direct_shares.values[which] = 1;
  /* A prediction taken as it is costs nothing to estimate, so it is preferred when labels are few.
     Several share that preference, or their number alone would outvote the recalibrations. */
  return (candidate){.proxy = predict_rows(p->ctx, &alone, &p->input->labeled, p->loaded),
                     .log_prior = 2 - log(p->input->predictions)};
}

/* The labeled rows' blend. Leaving a unit out moves the shares, which then act on centred values so
   that the origin of a prediction plays no part. */
static matrix blend_labeled(const problem *p, const candidate *candidates, matrix shares) {
  const int n = labeled_count(p), units = unit_count(p);
  const matrix blend = new_matrix(p->ctx, n, p->truth.y.columns);
  const matrix row_shares = spread_to_rows(p, row_range(shares, 0, units));
  double *change = new_doubles(p->ctx, (size_t)n);
  for (int c = 0; c < shares.columns; c++) {
    const double share = *cell(shares, units, c);
    if (share < least_share) continue;
    const void *mark = p->ctx->mark();
    const matrix deviations = centered(p, candidates[c].proxy);
    vector_affine(n, column_of(row_shares, c), share, 1, change);
    scale_rows(change, deviations, deviations);
    matrix_add_scaled(share, candidates[c].proxy, blend);
    matrix_add_scaled(1, deviations, blend);
    p->ctx->release(mark);
  }
  return blend;
}

/* Linear recalibrations add up to one, which spares every pass the others. */
static void add_learned(const recalibration *fit, double share, predictor *out) {
  const bool merges = out->outcome_family->is_linear;
  const int classes = fit->coefficients.columns;
  if (!merges || out->learned.columns == 0) {
    double *learned = column_of(out->learned, out->learned.columns++);
    learned[LEARNED_SHARE] = merges ? 1 : share;
    learned[LEARNED_IS_LINEAR] = fit->is_linear;
    out->slopes.columns = out->coefficients.columns += classes;
  }
  const int first = out->coefficients.columns - classes;
  const double factor = merges ? share : 1;
  matrix_add_scaled(factor, fit->coefficients, column_range(out->coefficients, first, classes));
  matrix_add_scaled(factor, fit->slopes, column_range(out->slopes, first, classes));
}

void recalibrate(problem *p, matrix reference) {
  const context *ctx = p->ctx;
  const int direct = p->input->predictions, units = unit_count(p);
  recalibration learned[MOST_RECALIBRATIONS];
  const int count = direct + fit_recalibrations(p, learned);
  predictor *out = &p->predictor;
  const int width = out->modifiers.rows, most = (count - direct) * class_count(p);
  out->coefficients = column_range(new_matrix(ctx, width, most), 0, 0);
  out->slopes = column_range(new_matrix(ctx, width, most), 0, 0);
  out->learned = column_range(new_matrix(ctx, LEARNED_FIELDS, count - direct), 0, 0);
  p->proxy.y = unfilled_matrix(ctx, labeled_count(p), p->truth.y.columns);

  const void *mark = ctx->mark();
  candidate *candidates = allocate_zeroed(ctx, (size_t)count, sizeof(candidate));
  const matrix costs = error_costs(p), means = fitted_means(ctx, &p->proxy, reference);
  for (int c = 0; c < count; c++) {
    candidates[c] =
        c < direct ? direct_candidate(p, c) : (candidate){.proxy = learned[c - direct].held_out};
    assess(p, costs, means, candidates + c);
  }
  const double evidence = weight_of_evidence(p, costs);
  const void *shares_mark = ctx->mark();
  matrix shares = candidate_shares(p, candidates, count, evidence);
  /* A recalibration with next to no share would slow every pass for nothing. */
  bool pruned = false;
  for (int c = direct; c < count; c++) {
    if (*cell(shares, units, c) > 0.01) continue;
    candidates[c].is_dropped = pruned = true;
  }
  if (pruned) {
    ctx->release(shares_mark);
    shares = candidate_shares(p, candidates, count, evidence);
  }
  matrix_assign(blend_labeled(p, candidates, shares), p->proxy.y);

  for (int c = 0; c < count; c++) {
    const double share = *cell(shares, units, c);
    if (c < direct) {
      out->direct_shares.values[c] = share < least_share ? 0 : share;
    } else if (!candidates[c].is_dropped) {
      add_learned(learned + c - direct, share, out);
    }
  }
  ctx->release(mark);
}
