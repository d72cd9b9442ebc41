#include "core/vectors.h"
#include "glue/frame.h"
#include "inference/fitted.h"

static matrix new_result(SEXP out, const char *name, int rows, int columns) {
  set_field(out, name, Rf_allocMatrix(REALSXP, rows, columns));
  return matrix_view(REAL(list_field(out, name)), rows, columns);
}

SEXP ffi_ipd_predict(SEXP design, SEXP fit, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const row_set rows = rows_from_r(list_field(design, "rows"));
  const column_set x = columns_from_r(&ctx, list_field(design, "x"), rows);
  const column_set offset = columns_from_r(&ctx, list_field(design, "offset"), rows);
  const family *chosen = find_family(string_field(fit, "family"));
  const matrix theta = matrix_from_r(list_field(fit, "theta"));
  if (!chosen || theta.rows != x.count || theta.columns == 0 || offset.count > 1 ||
      (offset.count > 0 && theta.columns > 1))
    glue_malformed("coefficients");
  const bool has_errors = !Rf_isNull(list_field(fit, "covariance"));
  const matrix covariance = has_errors ? matrix_from_r(list_field(fit, "covariance")) : (matrix){0};
  if (has_errors &&
      (covariance.rows != theta.rows * theta.columns || covariance.columns != covariance.rows))
    glue_malformed("vcov");

  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"fit", "se", ""}));
  const int classes = theta.columns + (chosen == &multinomial_family);
  const matrix means = new_result(out, "fit", rows.count, classes);
  const matrix errors = new_result(out, "se", has_errors ? rows.count : 0, classes);
  for (int first = 0; first < rows.count; first += BLOCK_ROWS) {
    const void *mark = ctx.mark();
    const int count = min_int(BLOCK_ROWS, rows.count - first);
    const regression block = {.family = chosen,
                              .x = unfilled_matrix(&ctx, count, x.count),
                              .offset = unfilled_matrix(&ctx, count, offset.count)};
    load_block(x, rows, first, NULL, NULL, block.x);
    load_block(offset, rows, first, NULL, NULL, block.offset);
    matrix_assign(means_of_all_classes(&ctx, &block, theta), row_range(means, first, count));
    if (has_errors)
      matrix_assign(errors_of_means(&ctx, &block, theta, covariance),
                    row_range(errors, first, count));
    ctx.release(mark);
    ctx.poll();
  }
  UNPROTECT(1);
  return out;
}
