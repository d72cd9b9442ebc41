#include "glue/glue.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#include <R_ext/Utils.h>

#include "core/simd.h"
#include "glue/memory.h"

static void call_package(const char *function, SEXP argument) {
  PROTECT(argument);
  SEXP namespace = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("rectify"))));
  Rf_eval(PROTECT(Rf_lang2(Rf_install(function), argument)), namespace);
  UNPROTECT(4);
}

static double share_done;

/* R hears of progress once a second, so that a poll costs next to nothing. */
static void poll_user(void) {
  static time_t last_shown;
  R_CheckUserInterrupt();
  const time_t now = time(NULL);
  if (now == last_shown) return;
  last_shown = now;
  call_package("show_progress", Rf_ScalarReal(share_done));
}

static void report_progress(double share) {
  share_done = share;
  poll_user();
}

context glue_context(SEXP runtime) {
  share_done = NA_REAL;
  simd_select(flag_field(runtime, "avx2"));
  context ctx = memory_context();
  ctx.poll = poll_user;
  ctx.progress = report_progress;
  ctx.threads = int_field(runtime, "threads");
  return ctx;
}

void glue_raise(const char *signaller, SEXP argument) {
  call_package(signaller, argument);
  Rf_error("%s() returned", signaller);
}

void glue_malformed(const char *name) { glue_raise("abort_malformed", Rf_mkString(name)); }

static R_xlen_t field_position(SEXP list, const char *name) {
  if (TYPEOF(list) != VECSXP) glue_malformed(name);
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return i;
  return -1;
}

SEXP list_field(SEXP list, const char *name) {
  const R_xlen_t position = field_position(list, name);
  return position < 0 ? R_NilValue : VECTOR_ELT(list, position);
}

void set_field(SEXP list, const char *name, SEXP value) {
  PROTECT(value);
  SET_VECTOR_ELT(list, field_position(list, name), value);
  UNPROTECT(1);
}

SEXP typed_field(SEXP list, const char *name, SEXPTYPE type, R_xlen_t length) {
  SEXP field = list_field(list, name);
  if ((SEXPTYPE)TYPEOF(field) != type || (length >= 0 && Rf_xlength(field) != length))
    glue_malformed(name);
  return field;
}

double double_field(SEXP list, const char *name) {
  SEXP field = list_field(list, name);
  if (!Rf_isNumeric(field) || Rf_xlength(field) != 1) glue_malformed(name);
  return Rf_asReal(field);
}

int int_field(SEXP list, const char *name) {
  const double value = double_field(list, name);
  if (!(value > INT_MIN && value <= INT_MAX)) glue_malformed(name);
  return (int)value;
}

bool flag_field(SEXP list, const char *name) { return int_field(list, name) != 0; }

const char *string_field(SEXP list, const char *name) {
  return CHAR(STRING_ELT(typed_field(list, name, STRSXP, 1), 0));
}

int count_field(SEXP list, const char *name) {
  const int count = int_field(list, name);
  if (count < 0) glue_malformed(name);
  return count;
}

const double *doubles_field(SEXP list, const char *name, R_xlen_t length) {
  return REAL_RO(typed_field(list, name, REALSXP, length));
}

const int *ints_field(SEXP list, const char *name, R_xlen_t length) {
  return INTEGER_RO(typed_field(list, name, INTSXP, length));
}

const int *bounded_ints_field(SEXP list, const char *name, R_xlen_t length, int lower, int upper) {
  const int *values = ints_field(list, name, length);
  for (R_xlen_t i = 0, count = Rf_xlength(list_field(list, name)); i < count; i++)
    if (values[i] < lower || values[i] > upper) glue_malformed(name);
  return values;
}

matrix matrix_field(SEXP list, const char *name, int rows) {
  const matrix values = matrix_from_r(typed_field(list, name, REALSXP, -1));
  if (values.rows != rows || values.columns < 1) glue_malformed(name);
  return values;
}

const variable *variables_field(const context *ctx, SEXP list, const char *name, int rows) {
  SEXP columns = typed_field(list, name, VECSXP, -1);
  variable *out = allocate_zeroed(ctx, (size_t)Rf_xlength(columns), sizeof(variable));
  for (R_xlen_t j = 0; j < Rf_xlength(columns); j++) {
    if (Rf_xlength(VECTOR_ELT(columns, j)) != rows) glue_malformed(name);
    out[j] = variable_from_r(VECTOR_ELT(columns, j));
  }
  return out;
}

variable variable_from_r(SEXP x) {
  if (TYPEOF(x) == REALSXP) return (variable){.reals = REAL_RO(x)};
  if (TYPEOF(x) == LGLSXP) return (variable){.integers = LOGICAL_RO(x)};
  if (TYPEOF(x) != INTSXP) glue_malformed("column");
  return (variable){.integers = INTEGER_RO(x), .levels = Rf_nlevels(x)};
}

matrix matrix_from_r(SEXP x) {
  if (TYPEOF(x) != REALSXP) glue_malformed("matrix");
  const int columns = Rf_isMatrix(x) ? Rf_ncols(x) : 1;
  return matrix_view((double *)REAL_RO(x), Rf_isMatrix(x) ? Rf_nrows(x) : Rf_length(x), columns);
}

SEXP doubles_to_r(const double *values, R_xlen_t count) {
  SEXP out = Rf_allocVector(REALSXP, count);
  if (count > 0) memcpy(REAL(out), values, (size_t)count * sizeof(double));
  return out;
}

SEXP ints_to_r(const int *values, R_xlen_t count) {
  SEXP out = Rf_allocVector(INTSXP, count);
  if (count > 0) memcpy(INTEGER(out), values, (size_t)count * sizeof(int));
  return out;
}

SEXP matrix_to_r(matrix m) {
  SEXP out = Rf_allocMatrix(REALSXP, m.rows, m.columns);
  if (m.rows > 0) matrix_assign(m, matrix_view(REAL(out), m.rows, m.columns));
  return out;
}

matrix shaped_field(SEXP list, const char *name, int rows, int columns) {
  const matrix out = matrix_from_r(list_field(list, name));
  if (out.rows != rows || out.columns != columns) glue_malformed(name);
  return out;
}

const int *flags_field(SEXP list, const char *name, R_xlen_t length) {
  return LOGICAL_RO(typed_field(list, name, LGLSXP, length));
}
