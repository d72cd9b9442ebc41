#include "glue/transport.h"

#include <math.h>

#include "transport/overlap.h"

clustering cells_from_r(SEXP table, int rows) {
  const int cells = count_field(table, "count");
  return (clustering){rows, cells, bounded_ints_field(table, "codes", rows, 1, cells), 1};
}

subgroup_set subgroups_from_r(const context *ctx, SEXP tables, int rows) {
  subgroup_set out = {.term_count = Rf_length(tables)};
  clustering *terms = allocate_zeroed(ctx, (size_t)out.term_count, sizeof(clustering));
  for (int t = 0; t < out.term_count; t++) {
    terms[t] = cells_from_r(VECTOR_ELT(tables, t), rows);
    out.count += terms[t].units;
  }
  if (out.term_count < 1 || terms[0].units != 1) glue_malformed("tables");
  out.terms = terms;
  return out;
}

predicted_rows predicted_from_r(const context *ctx, const source_description *source, SEXP input,
                                int rows, int outputs) {
  predicted_rows out = {.variables = described_variables(ctx, source, input, rows)};
  if (outputs > 0) out.predictions = matrix_field(input, "predictions", rows);
  if (out.predictions.columns != outputs) glue_malformed("source$center");
  return out;
}

SEXP transported_to_r(const transported *estimates, int count) {
  const char *names[] = {
      "estimate",      "se", "df", "source_df", "source_ess", "target_ess", "source_share",
      "assumed_share", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int j = 0; j < Rf_length(out); j++) SET_VECTOR_ELT(out, j, Rf_allocVector(REALSXP, count));
  for (int e = 0; e < count; e++) {
    const transported one = estimates[e];
    const combined_error error = combine_errors(one);
    const double values[] = {one.estimate,       error.standard_error, error.df,
                             one.source.df,      one.source.rows,      one.target.rows,
                             error.source_share, error.assumed_share};
    for (size_t j = 0; j < sizeof values / sizeof *values; j++)
      REAL(VECTOR_ELT(out, (R_xlen_t)j))[e] = or_missing(values[j]);
  }
  UNPROTECT(1);
  return out;
}

static SEXP overlap_to_r(overlap_table table) {
  const char *names[] = {"variable", "in_source", "in_target", "flagged", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "variable", ints_to_r(table.columns, table.count));
  set_field(out, "in_source", doubles_to_r(table.in_source, table.count));
  set_field(out, "in_target", doubles_to_r(table.in_target, table.count));
  set_field(out, "flagged",
            Rf_coerceVector(PROTECT(ints_to_r(table.is_flagged, table.count)), LGLSXP));
  UNPROTECT(2);
  return out;
}

static SEXP gaps_to_r(double *gaps, int count) {
  for (int j = 0; j < count; j++) gaps[j] = or_missing(gaps[j]);
  return doubles_to_r(gaps, count);
}

static SEXP balance_to_r(balance_table table) {
  const char *last = table.after_weighting ? "after_weighting" : "";
  const char *names[] = {"position", "in_source", "in_target", "difference", last, ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "position", ints_to_r(table.functions, table.count));
  set_field(out, "in_source", doubles_to_r(table.in_source, table.count));
  set_field(out, "in_target", doubles_to_r(table.in_target, table.count));
  set_field(out, "difference", gaps_to_r(table.difference, table.count));
  if (table.after_weighting) set_field(out, last, gaps_to_r(table.after_weighting, table.count));
  UNPROTECT(1);
  return out;
}

SEXP comparison_to_r(const context *ctx, const source_description *source, const double *means,
                     const double *reweighted) {
  const overlap_table overlap = tabulate_overlap(ctx, source, means);
  const char *names[] = {"overlap", "balance", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "overlap", overlap_to_r(overlap));
  set_field(out, "balance", balance_to_r(tabulate_balance(ctx, source, means, reweighted)));
  UNPROTECT(1);
  return out;
}
