#include "absorb/absorb.h"

#include <math.h>

#include "absorb/chances.h"
#include "absorb/level_errors.h"
#include "absorb/proxies.h"
#include "absorb/within.h"
#include "core/linalg.h"
#include "core/vectors.h"

typedef struct {
  panel panel;
  const method *method;
  bool has_learned;
  bool rectifies;       /* or are all rows taken as they are? */
  matrix chances;       /* of the labeled rows */
  matrix values;        /* all rows' covariates and then their outcome less the offset */
  matrix within;        /* the covariates that are kept, less the effects */
  matrix truth, errors; /* as `values`, for the labeled rows */
  bool *is_predicted;   /* for each covariate */
  int *kept, *involved, *is_derived; /* each begins with the intercept */
} absorption;

/* The labels alone stand for all rows by their weights over their chances. */
static const double *row_weights(const absorption *a) {
  const panel *d = &a->panel;
  double *weights = stack_role(d, ROLE_WEIGHT).values;
  for (int i = 0; i < d->labeled && a->chances.columns > 0 && a->method->lambda == 0; i++)
    weights[i] /= a->chances.values[i];
  vector_affine(d->rows, weights, 0, 1 / vector_range(d->rows, weights).upper, weights);
  return weights;
}

/* Loads the true values, and for every row the covariates that it has. */
static void load_values(absorption *a) {
  const panel *d = &a->panel;
  const problem_input *input = d->input;
  const int width = role_count(&input->labeled, ROLE_X), n = d->labeled;
  const matrix all = unfilled_matrix(d->ctx, d->rows, width + 1);
  load_role(d, ROLE_X, 0, column_range(all, 0, width));
  a->values = column_range(all, 1, width);
  a->truth = copy_matrix(d->ctx, row_range(a->values, 0, n));
  matrix_assign(load_columns(d->ctx, input->outcome, input->labeled.rows), outcome_of(a->truth));
  a->is_predicted = allocate_zeroed(d->ctx, (size_t)width, sizeof(bool));
  if (input->true_x.count == 0) return;
  const matrix true_x = load_columns(d->ctx, input->true_x, input->labeled.rows);
  matrix_assign(column_range(true_x, 1, width - 1), covariates_of(a->truth));
  for (int j = 0; j < width - 1; j++)
    for (int i = 0; i < n; i++)
      a->is_predicted[j] |= *cell(a->truth, i, j) != *cell(a->values, i, j);
  if (a->method->lambda == 0) matrix_assign(a->truth, a->values);
}

/* Flags the columns that the effects and the earlier columns do not reproduce, by a Cholesky
   factorisation that skips the others. The tolerance on a column's spread is lm()'s. */
static void flag_kept(const panel *d, matrix x, matrix within, int *kept) {
  const double *weights = d->effects.weights, total = vector_sum(d->rows, weights);
  const matrix products = weighted_gram(d->ctx, within, weights);
  double *least = new_doubles(d->ctx, (size_t)x.columns);
  for (int j = 0; j < x.columns; j++) {
    const double mean = vector_dot(d->rows, weights, column_of(x, j)) / total;
    double moments[2];
    vector_moments(d->rows, column_of(x, j), mean, weights, moments);
    least[j] = 1e-14 * moments[1] + 1e-24 * total * mean * mean + 1e-12 * *cell(products, j, j);
  }
  cholesky_dropping(d->ctx, products, least);
  for (int j = 0; j < x.columns; j++) kept[j] = *cell(products, j, j) != 0 || !isfinite(least[j]);
}

/* Moves the kept covariates, and any column after them, to the front. */
static matrix keep_columns(const absorption *a, matrix values) {
  const int covariates = role_count(&a->panel.input->labeled, ROLE_X) - 1;
  matrix out = column_range(values, 0, 0);
  for (int j = 0; j < values.columns; j++) {
    if (j < covariates && !a->kept[j + 1]) continue;
    if (out.columns < j)
      matrix_assign(column_range(values, j, 1), column_range(out, out.columns, 1));
    out.columns++;
  }
  return out;
}

/* Also fills in the `features`, which keep the absorbed covariates. */
static fit_status drop_absorbed(absorption *a, panel_features *features) {
  const panel *d = &a->panel;
  const matrix x = covariates_of(a->values);
  for (int j = 0; j < x.columns && a->method->recalibrates; j++)
    if (a->is_predicted[j]) replace_failures(d, column_range(x, j, 1));
  const matrix within = copy_matrix(d->ctx, x);
  if (!remove_effects(d->ctx, &d->effects, EXACT_REMOVAL, within)) return FIT_NOT_CONVERGED;
  flag_kept(d, x, within, a->kept + 1);
  if (a->method->recalibrates && !add_within_parts(d, x, within, a->kept + 1, features))
    return FIT_NOT_CONVERGED;
  for (int j = 0, count = 0; j < x.columns; j++) {
    /* A prediction that the effects reproduce does not show that they reproduce the covariate. */
    if (!a->kept[j + 1] && a->is_predicted[j] && a->method->lambda != 0) {
      a->involved[j + 1] = 1;
      return FIT_ABSORBED;
    }
    if (!a->kept[j + 1]) continue;
    a->is_predicted[count] = a->is_predicted[j];
    a->is_derived[++count] = d->input->is_derived[j + 1];
  }
  a->values = keep_columns(a, a->values);
  a->truth = keep_columns(a, a->truth);
  a->within = keep_columns(a, within);
  return a->within.columns > 0 ? FIT_OK : FIT_ABSORBED;
}

static bool has_predicted(const absorption *a) {
  bool any = false;
  for (int j = 0; j < a->values.columns - 1; j++) any |= a->is_predicted[j];
  return any;
}

/* The first prediction as it is. An abstention is the labels' mean. */
static void use_direct(const absorption *a) {
  const panel *d = &a->panel;
  const matrix proxy = outcome_of(a->values), abstained = stack_role(d, ROLE_ABSTAINED);
  load_role(d, ROLE_DIRECT, 0, proxy);
  const double mean = vector_sum(d->labeled, outcome_of(a->truth).values) / d->labeled;
  if (abstained.columns > 0) vector_add_scaled(d->rows, mean, abstained.values, proxy.values);
}

static fit_status find_proxies(const absorption *a, panel_features *features) {
  const panel *d = &a->panel;
  const bool learns = a->method->recalibrates,
             learns_outcome = learns && d->input->predicts_outcome;
  if (!learns_outcome && a->method->lambda != 0) use_direct(a);
  features->x = covariates_of(a->values);
  if (has_predicted(a)) features->x = copy_matrix(d->ctx, features->x);
  for (int j = 0; j < a->values.columns && learns; j++) {
    const bool is_outcome = j == a->values.columns - 1;
    if (is_outcome ? !learns_outcome : !a->is_predicted[j]) continue;
    if (is_outcome && a->has_learned)
      features->learned = column_range(stack_role(d, ROLE_DIRECT), d->input->predictions - 1, 1);
    const fit_status status =
        learn_proxy(d, features, is_outcome ? d->input->outcome_family : &gaussian_family,
                    column_range(a->truth, j, 1), column_range(a->values, j, 1), a->involved + 1);
    if (status != FIT_OK) return status;
  }
  /* A pair of errors must not depend on each other's labels. */
  if (learns_outcome && !has_predicted(a))
    add_level_errors(d, outcome_of(a->truth).values, outcome_of(a->values).values);
  return FIT_OK;
}

/* Gives the labeled rows their true values, and removes the offset and the effects. */
static bool residualise(absorption *a) {
  const panel *d = &a->panel;
  const matrix within = a->within;
  const matrix offset = stack_role(d, ROLE_OFFSET), labeled = row_range(a->values, 0, d->labeled);
  if (a->method->lambda == 0) matrix_assign(a->truth, labeled);
  if (offset.columns > 0) {
    const column_set own = d->input->true_offset;
    matrix_add_scaled(-1, offset, outcome_of(a->values));
    matrix_add_scaled(-1,
                      own.count > 0 ? load_columns(d->ctx, own, d->input->labeled.rows)
                                    : row_range(offset, 0, d->labeled),
                      outcome_of(a->truth));
  }
  a->errors = difference(d->ctx, a->truth, labeled);
  matrix_assign(a->truth, labeled);
  for (int j = 0; j < a->values.columns; j++) {
    const matrix column = column_range(a->values, j, 1);
    if (j < within.columns && !a->is_predicted[j])
      matrix_assign(column_range(within, j, 1), column);
    else if (!remove_effects(d->ctx, &d->effects,
                             j < within.columns ? EXACT_REMOVAL : OUTCOME_REMOVAL, column))
      return false;
  }
  return true;
}

static fit_status absorb(absorption *a, problem *p, estimate *out) {
  panel_features features = {.chances = a->chances, .is_derived = a->is_derived};
  load_values(a);
  fit_status status = drop_absorbed(a, &features);
  if (status == FIT_OK) status = find_proxies(a, &features);
  if (status == FIT_OK && !residualise(a)) status = FIT_NOT_CONVERGED;
  if (status != FIT_OK) return status;
  const within_rows rows = {.values = a->values,
                            .errors = a->errors,
                            .chances = a->rectifies ? a->chances : (matrix){0},
                            .has_predicted = has_predicted(a),
                            .is_derived = a->is_derived + 1,
                            .involved = a->involved + 1};
  return estimate_within(&a->panel, &rows, a->method, p, out);
}

fit_status estimate_absorbed(const context *ctx, const problem_input *input,
                             absorbed_input absorbed, const method *m, problem *p, estimate *out,
                             int *kept) {
  const int n = input->labeled.rows.count, width = role_count(&input->labeled, ROLE_X);
  absorption a = {.panel = {.ctx = ctx,
                            .input = input,
                            .labeled = n,
                            .rows = absorbed_rows(input, m),
                            .clusterings = absorbed.clusterings,
                            .ways = absorbed.ways},
                  .has_learned = absorbed.has_learned,
                  .method = m,
                  .rectifies = m->lambda != 0 && !m->fills_in,
                  .chances = load_columns(ctx, input->label_probability, input->labeled.rows),
                  .involved = new_ints(ctx, (size_t)width),
                  .is_derived = new_ints(ctx, (size_t)width)};
  a.kept = kept;
  a.panel.effects =
      new_effect_set(ctx, absorbed.effects, absorbed.count, a.panel.rows, row_weights(&a));
  problem labelling = {0};
  fit_status status = FIT_OK;
  if (a.rectifies && a.chances.columns == 0)
    status = estimate_chances(&a.panel, m, &labelling, &a.chances);
  if (status != FIT_OK) {
    *p = labelling;
    return status;
  }
  status = absorb(&a, p, out);
  if (status != FIT_OK) {
    *p = (problem){.ctx = ctx,
                   .involved = new_ints(ctx, (size_t)width),
                   .direction = new_matrix(ctx, width, 1)};
    for (int j = 0, count = 0; j < width; j++)
      if (status == FIT_ABSORBED || kept[j])
        p->involved[j] = a.involved[status == FIT_ABSORBED ? j : ++count];
  } else if (labelling.labelling) {
    p->labelling = labelling.labelling;
    p->imbalance = labelling.imbalance;
    p->mass_gap = 0;
  }
  return status;
}
