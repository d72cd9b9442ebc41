#ifndef RECTIFY_GLUE_H
#define RECTIFY_GLUE_H

#include <Rinternals.h>

#include "core/matrix.h"
#include "core/variable.h"

/* `runtime` comes from native_runtime() in R. Memory lasts until the .Call returns. */
context glue_context(SEXP runtime);

/* Readers of named lists. A field of the wrong type or length raises a rectify_error, so damaged
   input stops here. A negative `length` accepts any. */
SEXP list_field(SEXP list, const char *name); /* R_NilValue when absent */
SEXP typed_field(SEXP list, const char *name, SEXPTYPE type, R_xlen_t length);
int int_field(SEXP list, const char *name);
double double_field(SEXP list, const char *name);
bool flag_field(SEXP list, const char *name);
const char *string_field(SEXP list, const char *name);
int count_field(SEXP list, const char *name); /* a whole number that is not negative */

/* Views of vectors, which the core must not write to. */
const double *doubles_field(SEXP list, const char *name, R_xlen_t length);
const int *ints_field(SEXP list, const char *name, R_xlen_t length);
const int *flags_field(SEXP list, const char *name, R_xlen_t length);
const int *bounded_ints_field(SEXP list, const char *name, R_xlen_t length, int lower, int upper);

/* A double vector or matrix with this many rows, and at least one column. */
matrix matrix_field(SEXP list, const char *name, int rows);
matrix shaped_field(SEXP list, const char *name, int rows, int columns);

/* A list of double, integer, logical or factor vectors, each with this many rows. */
const variable *variables_field(const context *ctx, SEXP list, const char *name, int rows);

/* One such vector, or all the columns of a matrix end to end. */
variable variable_from_r(SEXP x);

/* A view of a double vector or matrix, which the core must not write to. */
matrix matrix_from_r(SEXP x);

static inline double or_missing(double value) { return isnan(value) ? NA_REAL : value; }

/* Unprotected copies. */
SEXP doubles_to_r(const double *values, R_xlen_t count);
SEXP ints_to_r(const int *values, R_xlen_t count);
SEXP matrix_to_r(matrix m);

/* Sets a field of a list made by Rf_mkNamed(). */
void set_field(SEXP list, const char *name, SEXP value);

/* Calls one of the package's R functions that signal an error. */
__attribute__((noreturn)) void glue_raise(const char *signaller, SEXP argument);

/* Raises a rectify_error that names the malformed field. */
__attribute__((noreturn)) void glue_malformed(const char *name);

#endif
