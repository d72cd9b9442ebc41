#include "glue/clusterings.h"

#include "core/vectors.h"
#include "variance/two_way.h"

const clustering *clusterings_from_r(const context *ctx, SEXP codes, int rows) {
  clustering *out = allocate_zeroed(ctx, (size_t)Rf_length(codes), sizeof(clustering));
  for (int k = 0; k < Rf_length(codes); k++) {
    SEXP own = VECTOR_ELT(codes, k);
    if (TYPEOF(own) != INTSXP || Rf_length(own) < rows) glue_malformed("codes");
    out[k] = (clustering){.rows = rows, .codes = INTEGER_RO(own), .first_code = 1};
    int least = 1;
    for (int i = 0; i < rows; i++) {
      least = min_int(least, out[k].codes[i]);
      out[k].units = max_int(out[k].units, out[k].codes[i]);
    }
    if (least < 1) glue_malformed("codes");
  }
  return out;
}

clustering cluster_field(SEXP list, int rows) {
  if (Rf_isNull(list_field(list, "cluster"))) return (clustering){.rows = rows, .units = rows};
  clustering out = {rows, 0, bounded_ints_field(list, "cluster", rows, 1, rows), 1};
  for (int i = 0; i < rows; i++) out.units = max_int(out.units, out.codes[i]);
  return out;
}

/* input$clusterings holds the first clusters, the second ones, and their cells. */
SEXP ffi_two_way_covariance(SEXP input, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const matrix influence = matrix_from_r(typed_field(input, "influence", REALSXP, -1));
  const clustering *ways =
      clusterings_from_r(&ctx, typed_field(input, "clusterings", VECSXP, 3), influence.rows);
  return matrix_to_r(two_way_covariance(&ctx, matrix_field(input, "one_way", influence.columns),
                                        influence, ways[0], ways[1], ways[2],
                                        flag_field(input, "keeps_one_way")));
}
