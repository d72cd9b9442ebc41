#include "glue/ipd.h"

#include <R_ext/Random.h>
#include <Rmath.h>

#include "absorb/absorb.h"
#include "core/vectors.h"
#include "glue/clusterings.h"
#include "glue/frame.h"
#include "glue/ipd_rows.h"
#include "inference/labelling.h"
#include "inference/population.h"
#include "inference/units.h"
#include "method/estimate.h"

static int random_index(int count) { return min_int((int)(unif_rand() * count), count - 1); }

static double upper_t_quantile(double tail, double df) { return Rf_qt(tail, df, FALSE, FALSE); }

static fit_options options_from_r(SEXP options) {
  return (fit_options){.lambda = double_field(options, "lambda"),
                       .coordinate = int_field(options, "coordinate") - 1,
                       .small_sample = flag_field(options, "small_sample"),
                       .finite = flag_field(options, "finite"),
                       .q = double_field(options, "q"),
                       .alpha = double_field(options, "tail"),
                       .variance_ratio = double_field(options, "variance_ratio"),
                       .resamples = int_field(options, "resamples"),
                       .random = {random_index, unif_rand, norm_rand, Rf_rpois},
                       .t_quantile = upper_t_quantile};
}

problem_input input_from_r(const context *ctx, SEXP data, SEXP options) {
  const frame labeled = frame_from_r(ctx, list_field(data, "labeled"));
  const int named = role_count(&labeled, ROLE_SCORES) + role_count(&labeled, ROLE_CLASSES);
  const int auxiliary = role_count(&labeled, ROLE_AUXILIARY) + role_count(&labeled, ROLE_WIDE);
  SEXP sizes = typed_field(data, "stratum_sizes", REALSXP, -1);
  return (problem_input){
      .labeled = labeled,
      .outcome = columns_from_r(ctx, list_field(data, "outcome"), labeled.rows),
      .true_x = columns_from_r(ctx, list_field(data, "true_x"), labeled.rows),
      .true_offset = columns_from_r(ctx, list_field(data, "true_offset"), labeled.rows),
      .label_probability = columns_from_r(ctx, list_field(data, "label_probability"), labeled.rows),
      .unlabeled = unlabeled_from_r(ctx, list_field(data, "unlabeled")),
      .model_family = find_family(string_field(data, "model_family")),
      .outcome_family = find_family(string_field(data, "outcome_family")),
      .intercept = flag_field(data, "intercept") ? 0 : -1,
      .is_derived = flags_field(data, "is_derived", role_count(&labeled, ROLE_X)),
      .predictions = role_count(&labeled, ROLE_DIRECT) / Rf_length(list_field(data, "outcome")),
      .predicts_outcome = flag_field(data, "predicts_outcome"),
      .naming = ints_field(data, "naming", named),
      .auxiliary_terms = ints_field(data, "auxiliary_terms", auxiliary),
      .clusters = int_field(data, "clusters"),
      .strata = Rf_length(sizes),
      .stratum_sizes = REAL_RO(sizes),
      .cluster_strata = ints_field(data, "cluster_strata", -1),
      .options = options_from_r(options)};
}

static SEXP vector_to_r(matrix column) { return doubles_to_r(column.values, column.rows); }

SEXP failure_to_r(const problem *p, fit_status status) {
  static const char *const names[] = {"ok",
                                      "collinear",
                                      "separated",
                                      "predictions_separated",
                                      "no_root",
                                      "no_unlabeled",
                                      "absorbed",
                                      "saturated",
                                      "not_converged",
                                      "few_pairs",
                                      "too_many_levels"};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"failure", "involved", "direction", ""}));
  set_field(out, "failure", Rf_mkString(names[status]));
  set_field(out, "involved", ints_to_r(p->involved, p->direction.rows));
  const matrix whitener = p->coordinates.whitener;
  set_field(
      out, "direction",
      matrix_to_r(whitener.columns > 0 ? multiply(p->ctx, whitener, p->direction) : p->direction));
  UNPROTECT(1);
  return out;
}

static SEXP labelling_to_r(const problem *p) {
  const labelling *l = p->labelling;
  SEXP out = PROTECT(
      Rf_mkNamed(VECSXP, (const char *[]){"is_selective", "strata_differ", "lacks_overlap", ""}));
  set_field(out, "is_selective", Rf_ScalarLogical(l->is_selective));
  set_field(out, "strata_differ", Rf_ScalarLogical(l->strata_differ));
  set_field(out, "lacks_overlap", ints_to_r(l->lacks_overlap, p->imbalance.rows + 1));
  UNPROTECT(1);
  return out;
}

static SEXP estimate_to_r(problem *p, const estimate *fit, SEXP options) {
  SEXP out = PROTECT(Rf_mkNamed(
      VECSXP, (const char *[]){"coefficients",   "covariance", "df",           "skewness",
                               "unseen",         "support",    "labels_alone", "lambda",
                               "direct_shares",  "imbalance",  "masses",       "labeled_units",
                               "effective_rows", "dependence", "inversion",    "rows",
                               "labelling",      "set_aside",  "kept",         ""}));
  const int n = labeled_count(p);
  /* Weights that only mend chance imbalances don't change what the labels count as. */
  const double *weights =
      p->labelling && !p->labelling->is_selective ? p->labelling->tilt.base : p->outcome_weights;
  set_field(out, "coefficients", vector_to_r(fit->coefficients));
  set_field(out, "covariance", matrix_to_r(fit->uncertainty.covariance));
  set_field(out, "df", vector_to_r(fit->uncertainty.shape.df));
  set_field(out, "skewness", vector_to_r(fit->uncertainty.shape.skewness));
  set_field(out, "unseen", matrix_to_r(fit->uncertainty.shape.unseen));
  set_field(out, "support", ints_to_r(fit->uncertainty.supports, fit->coefficients.rows));
  set_field(out, "labels_alone", matrix_to_r(fit->labels_alone));
  set_field(out, "lambda", Rf_ScalarReal(fit->solution.lambda));
  set_field(out, "direct_shares", vector_to_r(p->predictor.direct_shares));
  set_field(out, "imbalance", vector_to_r(p->imbalance));
  set_field(out, "set_aside", Rf_ScalarReal(p->set_aside));
  if (p->labelling) set_field(out, "labelling", labelling_to_r(p));
  set_field(out, "labeled_units", Rf_ScalarInteger(labeled_unit_count(p)));
  set_field(out, "effective_rows", Rf_ScalarReal(kish_size(n, weights)));
  set_field(out, "masses", doubles_to_r((double[]){p->mass_ratio, p->mass_gap}, 2));
  const double dependence[] = {fit->solution.dependence, fit->solution.dependence_df};
  set_field(out, "dependence", doubles_to_r(dependence, 2));
  const double inversion[] = {fit->interval.lower[0], fit->interval.upper[0],
                              fit->interval.against_positive, fit->interval.against_negative};
  if (fit->inverted) set_field(out, "inversion", doubles_to_r(inversion, 4));
  if (flag_field(options, "by_row"))
    set_field(out, "rows", rows_to_r(p, fit, flag_field(options, "by_unlabeled_row")));
  UNPROTECT(1);
  return out;
}

static SEXP fit_absorbed(const context *ctx, const problem_input *input, const method *chosen,
                         SEXP data, SEXP options) {
  SEXP effects = typed_field(data, "effects", VECSXP, -1);
  SEXP clusterings = typed_field(data, "clusterings", VECSXP, -1);
  if (!input->unlabeled.in_memory || input->intercept != 0) glue_malformed("effects");
  const int rows = absorbed_rows(input, chosen), width = role_count(&input->labeled, ROLE_X);
  const absorbed_input absorbed = {.effects = clusterings_from_r(ctx, effects, rows),
                                   .clusterings = clusterings_from_r(ctx, clusterings, rows),
                                   .count = Rf_length(effects),
                                   .ways = Rf_length(clusterings),
                                   .has_learned = flag_field(data, "has_learned")};
  int *kept = new_ints(ctx, (size_t)width);
  problem p;
  estimate fit;
  const fit_status status = estimate_absorbed(ctx, input, absorbed, chosen, &p, &fit, kept);
  if (status != FIT_OK) return failure_to_r(&p, status);
  SEXP out = PROTECT(estimate_to_r(&p, &fit, options));
  set_field(out, "kept", ints_to_r(kept, width));
  UNPROTECT(1);
  return out;
}

SEXP ffi_ipd(SEXP data, SEXP options, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const problem_input input = input_from_r(&ctx, data, options);
  const method *chosen = find_method(string_field(options, "method"));
  if (!chosen || !input.model_family || !input.outcome_family) glue_malformed("method");
  if (Rf_length(list_field(data, "effects")) > 0)
    return fit_absorbed(&ctx, &input, chosen, data, options);
  problem p;
  estimate fit;
  fit_status status = load_problem(&ctx, &input, chosen->fills_in, &p);
  if (status != FIT_OK) return failure_to_r(&p, status);
  if (is_nearly_all_labeled(&p)) chosen = find_method("classical");
  if (input.options.resamples > 0) GetRNGstate();
  status = flag_field(options, "is_quantile") ? estimate_quantile(&p, chosen, &fit)
                                              : estimate_regression(&p, chosen, &fit);
  if (input.options.resamples > 0) PutRNGstate();
  if (status != FIT_OK) return failure_to_r(&p, status);
  return estimate_to_r(&p, &fit, options);
}
