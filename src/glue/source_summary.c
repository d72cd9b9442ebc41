#include "glue/source_summary.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/vectors.h"
#include "glue/clusterings.h"

static const char *const kind_names[KIND_COUNT] = {
    [KIND_NONE] = "none", [KIND_INDICATOR] = "indicator", [KIND_NUMBER] = "number"};

source_sample source_from_r(const context *ctx, SEXP input) {
  const int rows = count_field(input, "rows"), count = Rf_length(list_field(input, "columns"));
  source_sample out = {.variables = variables_field(ctx, input, "columns", rows),
                       .layout = {count, count_field(input, "feature_count"),
                                  count_field(input, "group_count"),
                                  flags_field(input, "is_factor", count)},
                       .is_repeat = flags_field(input, "is_repeat", count),
                       .is_group = flags_field(input, "is_group", count),
                       .outcome = matrix_field(input, "outcome", rows),
                       .clusters = cluster_field(input, rows)};
  if (rows < 1 || out.layout.features > count - out.layout.groups) glue_malformed("rows");
  if (list_field(input, "predictions") != R_NilValue) {
    out.predictions = matrix_field(input, "predictions", rows);
    if (out.predictions.columns != out.outcome.columns) glue_malformed("predictions");
    out.fitted = matrix_field(input, "fitted", rows);
    if (out.fitted.columns != out.outcome.columns) glue_malformed("fitted");
    out.is_risk = flag_field(input, "is_risk");
    out.least_level_rows = count_field(input, "least_level_rows");
  }
  const bool is_weighted = list_field(input, "weights") != R_NilValue;
  out.weights =
      effective_weights(ctx, is_weighted ? doubles_field(input, "weights", rows) : NULL, rows);
  return out;
}

static SEXP new_field(SEXP list, const char *name, SEXPTYPE type, int length) {
  set_field(list, name, Rf_allocVector(type, length));
  return list_field(list, name);
}

static SEXP functions_to_r(const source_description *source, SEXP columns) {
  const char *names[] = {"variable", "level", "center",  "scale", "lower", "upper",
                         "label",    "kind",  "outside", "mean",  ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  const int count = source->count;
  int *variables = INTEGER(new_field(out, "variable", INTSXP, count));
  int *levels = INTEGER(new_field(out, "level", INTSXP, count));
  double *centers = REAL(new_field(out, "center", REALSXP, count));
  double *scales = REAL(new_field(out, "scale", REALSXP, count));
  double *lowers = REAL(new_field(out, "lower", REALSXP, count));
  double *uppers = REAL(new_field(out, "upper", REALSXP, count));
  SEXP labels = new_field(out, "label", STRSXP, count);
  SEXP kinds = new_field(out, "kind", STRSXP, count);
  for (int j = 0; j < count; j++) {
    const basis_function f = source->functions[j];
    variables[j] = f.column + 1;
    levels[j] = f.level;
    centers[j] = f.center;
    scales[j] = f.scale;
    lowers[j] = f.lower;
    uppers[j] = f.upper;
    SEXP known = Rf_getAttrib(VECTOR_ELT(columns, f.column), R_LevelsSymbol);
    SET_STRING_ELT(labels, j, f.level > 0 ? STRING_ELT(known, f.level - 1) : NA_STRING);
    SET_STRING_ELT(kinds, j, Rf_mkChar(kind_names[source->kinds[j]]));
  }
  set_field(out, "outside", doubles_to_r(source->outside, count));
  set_field(out, "mean", doubles_to_r(source->means, count));
  UNPROTECT(1);
  return out;
}

static void set_description(SEXP out, const source_description *source, SEXP input) {
  const char *names[] = {"name", "is_factor", ""};
  set_field(out, "variables", Rf_mkNamed(VECSXP, names));
  set_field(list_field(out, "variables"), "name", list_field(input, "name"));
  set_field(list_field(out, "variables"), "is_factor", list_field(input, "is_factor"));
  set_field(out, "basis_functions", functions_to_r(source, list_field(input, "columns")));
  set_field(out, "rows", Rf_ScalarInteger(source->rows));
  set_field(out, "feature_count", Rf_ScalarInteger(source->layout.features));
  set_field(out, "group_count", Rf_ScalarInteger(source->layout.groups));
}

static void set_matrices(SEXP out, const char *name, const matrix *matrices, int count) {
  SEXP list = new_field(out, name, VECSXP, count);
  for (int k = 0; k < count; k++) SET_VECTOR_ELT(list, k, matrix_to_r(matrices[k]));
}

static SEXP levels_to_r(const level_effects *factor) {
  const char *names[] = {"variable", "cells", "effects", "shares", "variances", "between", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "variable", Rf_ScalarInteger(factor->column + 1));
  set_field(out, "cells", ints_to_r(factor->cells, factor->codes));
  set_field(out, "effects", matrix_to_r(factor->effects));
  set_field(out, "shares", doubles_to_r(factor->shares, factor->count));
  set_field(out, "variances", doubles_to_r(factor->variances, factor->count));
  set_field(out, "between", Rf_ScalarReal(factor->between));
  UNPROTECT(1);
  return out;
}

#define DESCRIPTION_FIELDS "variables", "basis_functions", "rows", "feature_count", "group_count"

static SEXP summary_to_r(const source_summary *summary, SEXP input) {
  const char *names[] = {DESCRIPTION_FIELDS,
                         "effective_rows",
                         "center",
                         "is_proportion",
                         "units",
                         "terms",
                         "mean_slope",
                         "coefficients",
                         "covariances",
                         "cross_covariances",
                         "own_variance",
                         "factors",
                         "spread",
                         "explained",
                         "projection",
                         ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_description(out, &summary->description, input);
  set_field(out, "effective_rows", Rf_ScalarReal(summary->effective_rows));
  set_field(out, "center", doubles_to_r(summary->center, summary->outputs));
  set_field(out, "is_proportion", Rf_ScalarLogical(summary->is_proportion));
  set_field(out, "units", Rf_ScalarInteger((int)summary->units));
  set_field(out, "terms", Rf_allocMatrix(INTSXP, 2, summary->plan.term_count));
  int *pairs = INTEGER(list_field(out, "terms"));
  for (int j = 0; j < summary->plan.term_count; j++) {
    *pairs++ = summary->plan.terms[j].first;
    *pairs++ = summary->plan.terms[j].second;
  }
  set_field(out, "mean_slope", Rf_ScalarReal(summary->mean_slope));
  set_field(out, "coefficients", matrix_to_r(summary->coefficients));
  set_matrices(out, "covariances", summary->covariances, summary->outputs);
  set_matrices(out, "cross_covariances", summary->cross_covariances,
               summary->cross_covariances ? pair_position(summary->outputs, 0) : 0);
  set_field(out, "own_variance", Rf_ScalarReal(summary->own_variance));
  SEXP factors = new_field(out, "factors", VECSXP, summary->factor_count);
  for (int f = 0; f < summary->factor_count; f++)
    SET_VECTOR_ELT(factors, f, levels_to_r(&summary->factors[f]));
  set_field(out, "spread", matrix_to_r(summary->spread));
  set_field(out, "explained", Rf_ScalarReal(summary->explained));
  if (summary->projection.rows > 0) set_field(out, "projection", matrix_to_r(summary->projection));
  UNPROTECT(1);
  return out;
}

/* A list of the `summary`, and of the correction's `inverse` and `leverages`, which are not to be
   saved. Without predictions the summary is only a description. NULL when there is no solution. */
SEXP ffi_summarise_source(SEXP input, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const source_sample source = source_from_r(&ctx, input);
  source_summary summary;
  correction_fit fit;
  const bool has_predictor = source.predictions.columns > 0;
  if (has_predictor && !summarise_source(&ctx, &source, &summary, &fit)) return R_NilValue;
  const char *names[] = {"summary", "inverse", "leverages", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  if (has_predictor) {
    set_field(out, "summary", summary_to_r(&summary, input));
    set_field(out, "inverse", matrix_to_r(fit.inverse));
    set_field(out, "leverages", matrix_to_r(fit.leverages));
  } else {
    const source_description description =
        describe_source(&ctx, source.variables, source.layout, source.is_repeat, source.weights,
                        source.outcome.rows);
    const char *fields[] = {DESCRIPTION_FIELDS, ""};
    set_field(out, "summary", Rf_mkNamed(VECSXP, fields));
    set_description(list_field(out, "summary"), &description, input);
  }
  UNPROTECT(1);
  return out;
}

static void require_part(bool is_sound, const char *name) {
  if (is_sound) return;
  char path[64];
  snprintf(path, sizeof path, "source$%s", name);
  glue_malformed(path);
}

static bool is_vector(SEXP x, SEXPTYPE type, int length) {
  return (SEXPTYPE)TYPEOF(x) == type && Rf_xlength(x) == length;
}

static bool is_finite_vector(SEXP x, R_xlen_t length) {
  if (TYPEOF(x) != REALSXP || Rf_xlength(x) != length) return false;
  const double *values = REAL_RO(x);
  for (R_xlen_t i = 0; i < length; i++)
    if (!isfinite(values[i])) return false;
  return true;
}

static SEXP list_part(SEXP summary, const char *name) {
  require_part(TYPEOF(summary) == VECSXP && TYPEOF(list_field(summary, name)) == VECSXP, name);
  return list_field(summary, name);
}

static double number_part(SEXP summary, const char *name, double lower, double upper) {
  SEXP x = list_field(summary, name);
  require_part(Rf_isNumeric(x) && Rf_xlength(x) == 1, name);
  const double value = Rf_asReal(x);
  require_part(value >= lower && value <= upper, name);
  return value;
}

static matrix matrix_part(SEXP x, const char *name, int rows, int columns) {
  require_part(
      Rf_isMatrix(x) && Rf_nrows(x) == rows && is_finite_vector(x, (R_xlen_t)rows * columns), name);
  return matrix_from_r(x);
}

static matrix *covariances_part(const context *ctx, SEXP summary, const char *name, int count,
                                int terms) {
  SEXP list = list_part(summary, name);
  require_part(Rf_xlength(list) == count, name);
  matrix *out = allocate_zeroed(ctx, (size_t)count, sizeof(matrix));
  for (int k = 0; k < count; k++) out[k] = matrix_part(VECTOR_ELT(list, k), name, terms, terms);
  return out;
}

static variable_layout layout_from_r(SEXP summary) {
  SEXP variables = list_part(summary, "variables");
  SEXP names = list_field(variables, "name"), is_factor = list_field(variables, "is_factor");
  const int count = Rf_length(names);
  require_part(is_vector(names, STRSXP, count) && is_vector(is_factor, LGLSXP, count), "variables");
  for (int j = 0; j < count; j++)
    require_part(STRING_ELT(names, j) != NA_STRING && LOGICAL_RO(is_factor)[j] != NA_LOGICAL,
                 "variables");
  const int features = (int)number_part(summary, "feature_count", 0, count);
  return (variable_layout){count, features,
                           (int)number_part(summary, "group_count", 0, count - features),
                           LOGICAL_RO(is_factor)};
}

static const double *function_numbers(SEXP functions, const char *name, int count, bool is_finite) {
  SEXP x = list_field(functions, name);
  require_part(is_finite ? is_finite_vector(x, count) : is_vector(x, REALSXP, count),
               "basis_functions");
  return REAL_RO(x);
}

source_description description_from_r(const context *ctx, SEXP summary) {
  const char *const name = "basis_functions";
  SEXP functions = list_part(summary, name);
  SEXP columns = list_field(functions, "variable"), levels = list_field(functions, "level");
  SEXP kinds = list_field(functions, "kind");
  const int count = Rf_length(columns);
  require_part(is_vector(columns, INTSXP, count) && is_vector(levels, INTSXP, count) &&
                   is_vector(kinds, STRSXP, count) &&
                   is_vector(list_field(functions, "label"), STRSXP, count),
               name);
  const double *centers = function_numbers(functions, "center", count, true);
  const double *scales = function_numbers(functions, "scale", count, true);
  const double *lowers = function_numbers(functions, "lower", count, false);
  const double *uppers = function_numbers(functions, "upper", count, false);
  const source_description out = {
      .layout = layout_from_r(summary),
      .rows = (int)number_part(summary, "rows", 1, INT_MAX),
      .count = count,
      .functions = allocate_zeroed(ctx, (size_t)count, sizeof(basis_function)),
      .kinds = allocate_zeroed(ctx, (size_t)count, sizeof(function_kind)),
      .outside = (double *)function_numbers(functions, "outside", count, true),
      .means = (double *)function_numbers(functions, "mean", count, true)};
  for (int j = 0; j < count; j++) {
    const int column = INTEGER_RO(columns)[j], level = INTEGER_RO(levels)[j];
    int kind = 0;
    while (kind < KIND_COUNT && strcmp(kind_names[kind], CHAR(STRING_ELT(kinds, j))) != 0) kind++;
    require_part(column >= 1 && column <= out.layout.count && level >= LEVEL_OUTSIDE &&
                     kind < KIND_COUNT && isfinite(1 / scales[j]) && lowers[j] <= uppers[j],
                 name);
    out.functions[j] =
        (basis_function){column - 1, level, centers[j], scales[j], lowers[j], uppers[j]};
    out.kinds[j] = (function_kind)kind;
  }
  return out;
}

static basis_plan plan_from_r(const context *ctx, SEXP summary, const source_description *source) {
  SEXP saved = list_field(summary, "terms");
  require_part(TYPEOF(saved) == INTSXP && Rf_isMatrix(saved) && Rf_nrows(saved) == 2 &&
                   Rf_ncols(saved) > 0,
               "terms");
  const int count = Rf_ncols(saved), *factors = INTEGER_RO(saved);
  basis_term *terms = allocate_zeroed(ctx, (size_t)count, sizeof(basis_term));
  for (int j = 0; j < count; j++, factors += 2) {
    terms[j] = (basis_term){factors[0], factors[1]};
    require_part(min_int(factors[0], factors[1]) >= 0 &&
                     max_int(factors[0], factors[1]) <= source->count,
                 "terms");
  }
  return described_plan(source, terms, count);
}

static level_effects levels_from_r(SEXP saved, const source_summary *summary) {
  const char *const name = "factors";
  require_part(TYPEOF(saved) == VECSXP, name);
  SEXP cells = list_field(saved, "cells"), shares = list_field(saved, "shares");
  SEXP variances = list_field(saved, "variances");
  const int count = Rf_length(shares);
  require_part(TYPEOF(cells) == INTSXP && count >= POOLED_CELL && is_finite_vector(shares, count) &&
                   is_finite_vector(variances, count),
               name);
  const level_effects out = {
      .column = (int)number_part(saved, "variable", 1, summary->description.layout.count) - 1,
      .codes = Rf_length(cells),
      .count = count,
      .cells = INTEGER_RO(cells),
      .effects = matrix_part(list_field(saved, "effects"), name, count, summary->outputs),
      .shares = (double *)REAL_RO(shares),
      .variances = (double *)REAL_RO(variances),
      .between = number_part(saved, "between", 0, DBL_MAX)};
  for (int code = 0; code < out.codes; code++)
    require_part(out.cells[code] >= HAS_TERM && out.cells[code] <= count, name);
  for (int c = 0; c < count; c++) require_part(out.variances[c] >= 0, name);
  return out;
}

source_summary summary_from_r(const context *ctx, SEXP summary) {
  source_summary out = {.description = description_from_r(ctx, summary),
                        .outputs = Rf_length(list_field(summary, "center")),
                        .units = number_part(summary, "units", 1, INT_MAX),
                        .effective_rows = number_part(summary, "effective_rows", 0.5, INT_MAX),
                        .is_proportion = number_part(summary, "is_proportion", 0, 1) > 0,
                        .mean_slope = number_part(summary, "mean_slope", DBL_MIN, DBL_MAX),
                        .own_variance = number_part(summary, "own_variance", 0, DBL_MAX)};
  out.plan = plan_from_r(ctx, summary, &out.description);
  const int terms = out.plan.term_count;
  SEXP center = list_field(summary, "center");
  require_part(out.outputs > 0 && is_finite_vector(center, out.outputs), "center");
  out.center = REAL_RO(center);
  out.coefficients =
      matrix_part(list_field(summary, "coefficients"), "coefficients", terms, out.outputs);
  out.covariances = covariances_part(ctx, summary, "covariances", out.outputs, terms);
  if (Rf_xlength(list_part(summary, "cross_covariances")) > 0) {
    require_part(out.outputs <= MOST_JOINT_CLASSES, "cross_covariances");
    out.cross_covariances =
        covariances_part(ctx, summary, "cross_covariances", pair_position(out.outputs, 0), terms);
  }
  SEXP factors = list_part(summary, "factors"), spread = list_field(summary, "spread");
  out.factor_count = Rf_length(factors);
  out.factors = allocate_zeroed(ctx, (size_t)out.factor_count, sizeof(level_effects));
  for (int f = 0; f < out.factor_count; f++)
    out.factors[f] = levels_from_r(VECTOR_ELT(factors, f), &out);
  if (spread == R_NilValue) return out;
  out.spread = matrix_part(spread, "spread", out.outputs, out.outputs);
  out.explained = number_part(summary, "explained", 0, DBL_MAX);
  SEXP projection = list_field(summary, "projection");
  if (projection != R_NilValue) out.projection = matrix_part(projection, "projection", terms, 1);
  return out;
}

const variable *described_variables(const context *ctx, const source_description *source,
                                    SEXP sample, int rows) {
  require_part(Rf_length(list_field(sample, "columns")) == source->layout.count, "variables");
  return variables_field(ctx, sample, "columns", rows);
}
