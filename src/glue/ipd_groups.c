/* ipd() with `by`. */

#include "glue/frame.h"
#include "glue/ipd.h"
#include "groups/estimate.h"
#include "groups/joint.h"

/* NULL when the field is. */
static const int *optional_codes(SEXP list, const char *name, R_xlen_t length, int lower,
                                 int upper) {
  if (Rf_isNull(list_field(list, name))) return NULL;
  return bounded_ints_field(list, name, length, lower, upper);
}

SEXP ffi_sum_cells(SEXP source, SEXP request, SEXP cells, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const frame rows = frame_from_r(&ctx, source);
  const pass_request wanted = request_from_r(request);
  const int size = count_field(cells, "size");
  cell_codes codes = {.cells = count_field(cells, "cells"),
                      .crossings = count_field(cells, "crossings"),
                      .skips_learned = flag_field(cells, "skips_learned")};
  codes.cell = optional_codes(cells, "cell", size, 1, codes.cells);
  if (codes.crossings > 0)
    codes.crossing = bounded_ints_field(cells, "crossing", size, 1, codes.crossings);
  const cell_sums sums = sum_cells(&ctx, &wanted, &rows, codes);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"cells", "basis", ""}));
  set_field(out, "cells", matrix_to_r(sums.cells));
  set_field(out, "basis", matrix_to_r(sums.basis));
  UNPROTECT(1);
  return out;
}

static clustering clustering_from_r(SEXP list, const char *name, int rows) {
  const int count = count_field(list, "count");
  return (clustering){rows, count, bounded_ints_field(list, name, rows, 1, count), 1};
}

static grouped_rows grouped_rows_from_r(const problem *p, SEXP list, SEXP options) {
  SEXP terms = typed_field(list, "terms", VECSXP, -1);
  const cell_sums sums = {matrix_field(list, "cells", cell_length(p->truth.y.columns)),
                          matrix_from_r(list_field(list, "basis"))};
  const int count = Rf_length(terms), records = sums.cells.columns;
  clustering *groups = p->ctx->allocate(2 * (size_t)count, sizeof(clustering));
  R_xlen_t estimates = 0;
  for (int t = 0; t < count; t++) {
    groups[t] = clustering_from_r(VECTOR_ELT(terms, t), "codes", records);
    groups[count + t] = clustering_from_r(VECTOR_ELT(terms, t), "basis_codes", sums.basis.columns);
    estimates += (R_xlen_t)groups[t].units * p->truth.y.columns;
  }
  const int design_groups = is_clustered(p) ? p->input->clusters : p->input->strata;
  return (grouped_rows){
      .sums = sums,
      .design_groups = optional_codes(list, "design_groups", records, 0, design_groups - 1),
      .crossings = clustering_from_r(list_field(list, "crossings"), "codes", records),
      .sampled_shares = doubles_field(list, "sampled_shares", labeled_count(p)),
      .terms = count,
      .groups = groups,
      .of_basis = groups + count,
      .design_effects = Rf_isNull(list_field(options, "design_effects"))
                            ? NULL
                            : doubles_field(options, "design_effects", estimates),
      .is_quantile = flag_field(options, "is_quantile"),
      .shrinks = flag_field(options, "shrink")};
}

#define REPORTED(field)                                                                            \
  { #field, offsetof(group_estimate, field) }
static const struct {
  const char *name;
  size_t offset;
} reported[] = {REPORTED(estimate),
                REPORTED(se),
                REPORTED(df),
                REPORTED(skewness),
                REPORTED(unseen_fall),
                REPORTED(unseen_rise),
                REPORTED(lower),
                REPORTED(upper),
                REPORTED(least),
                REPORTED(most),
                REPORTED(labeled),
                REPORTED(rows),
                REPORTED(weight),
                REPORTED(prediction),
                REPORTED(labels_alone_se),
                REPORTED(labelling_variance),
                REPORTED(sampling_variance),
                REPORTED(lambda),
                REPORTED(own_weight),
                REPORTED(noise),
                REPORTED(noise_df),
                REPORTED(labeled_share)};
enum { REPORTED_FIELDS = sizeof reported / sizeof reported[0] };

static SEXP estimates_to_r(const group_term *terms, int count) {
  R_xlen_t size = 0;
  for (int t = 0; t < count; t++) size += estimate_count(terms + t);
  const char *names[REPORTED_FIELDS + 1] = {[REPORTED_FIELDS] = ""};
  for (int field = 0; field < REPORTED_FIELDS; field++) names[field] = reported[field].name;
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int field = 0; field < REPORTED_FIELDS; field++) {
    double *next = REAL(SET_VECTOR_ELT(out, field, Rf_allocVector(REALSXP, size)));
    for (int t = 0; t < count; t++)
      for (int a = 0; a < estimate_count(terms + t); a++) {
        const void *value = (const char *)(terms[t].estimates + a) + reported[field].offset;
        *next++ = isnan(*(const double *)value) ? NA_REAL : *(const double *)value;
      }
  }
  UNPROTECT(1);
  return out;
}

/* `gather` is an R function that takes a request to every row, through ffi_sum_cells(). The joint
   covariance is made if there are no more than `most_joint` estimates. */
SEXP ffi_ipd_groups(SEXP data, SEXP options, SEXP gather, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const problem_input input = input_from_r(&ctx, data, options);
  const method *chosen = find_method(string_field(options, "method"));
  if (!chosen || !input.model_family || !input.outcome_family) glue_malformed("method");
  problem p;
  pass_request request;
  fit_status status = load_problem(&ctx, &input, false, &p);
  if (status == FIT_OK) status = prepare_groups(&p, chosen, &request);
  if (status != FIT_OK) return failure_to_r(&p, status);

  SEXP call = PROTECT(Rf_lang2(gather, PROTECT(request_to_r(request))));
  const grouped_rows rows = grouped_rows_from_r(&p, PROTECT(Rf_eval(call, R_BaseEnv)), options);
  const group_fit fit = estimate_groups(&p, chosen, &request, &rows);
  SEXP out = PROTECT(Rf_mkNamed(
      VECSXP, (const char *[]){"estimates", "covariance", "influence", "excess_unlabeled", ""}));
  set_field(out, "estimates", estimates_to_r(fit.terms, rows.terms));
  double *excess = new_doubles(&ctx, (size_t)rows.terms);
  for (int t = 0; t < rows.terms; t++) excess[t] = fit.terms[t].excess_unlabeled;
  set_field(out, "excess_unlabeled", doubles_to_r(excess, rows.terms));
  if (Rf_length(VECTOR_ELT(list_field(out, "estimates"), 0)) <= count_field(options, "most_joint"))
    set_field(out, "covariance",
              matrix_to_r(joint_covariance(&ctx, fit.records, fit.terms, rows.terms)));
  if (flag_field(options, "by_row"))
    set_field(out, "influence",
              matrix_to_r(joint_influence(&ctx, fit.records, fit.terms, rows.terms)));
  UNPROTECT(4);
  return out;
}
