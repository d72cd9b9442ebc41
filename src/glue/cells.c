#include "glue/layer.h"

/* The sums of the columns of data$values within the cells of the factors at positions `factors`:
   a row for each column, and a column for each cell. */
SEXP ffi_sum_by_cell(SEXP data, SEXP factors, SEXP runtime) {
  const double most_cells = 1e8;
  const context ctx = glue_context(runtime);
  const feature_set features = features_from_r(&ctx, list_field(data, "features"));
  const matrix values = matrix_field(data, "values", features.rows);
  const crossing cells = crossing_from_r(factors);
  if (!crossing_is_valid(&features, &cells) || count_cells(&features, &cells) > most_cells)
    glue_malformed("cells");
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, values.columns, (int)count_cells(&features, &cells)));
  sum_by_cell(&features, &cells, values, matrix_from_r(out));
  UNPROTECT(1);
  return out;
}
