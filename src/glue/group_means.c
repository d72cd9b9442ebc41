#include "glue/clusterings.h"
#include "glue/glue.h"
#include "variance/means.h"

static weighted_sample sample_from_r(const context *ctx, SEXP input) {
  SEXP values = typed_field(input, "values", VECSXP, -1);
  if (Rf_length(values) == 0) glue_malformed("values");
  const int rows = Rf_length(VECTOR_ELT(values, 0));
  weighted_sample sample = {.values = variables_field(ctx, input, "values", rows),
                            .columns = Rf_length(values),
                            .clusters = cluster_field(input, rows)};
  if (!Rf_isNull(list_field(input, "weights")))
    sample.weights = doubles_field(input, "weights", rows);
  sample.index = index_units(ctx, sample.clusters);
  return sample;
}

static group_summary summary_rows(group_summary all, int first, int count) {
  return (group_summary){row_range(all.rows, first, count), row_range(all.means, first, count),
                         row_range(all.standard_errors, first, count),
                         row_range(all.df, first, count)};
}

static void mark_missing(matrix m) {
  for (int j = 0; j < m.columns; j++)
    for (int i = 0; i < m.rows; i++) *cell(m, i, j) = or_missing(*cell(m, i, j));
}

/* The weighted means of input$values with their standard errors: a row for all rows, and then for
   each of input$groups a row for where it is missing and one for each level. */
SEXP ffi_group_means(SEXP input, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const weighted_sample sample = sample_from_r(&ctx, input);
  const variable *factors = variables_field(&ctx, input, "groups", sample.clusters.rows);
  const int count = Rf_length(list_field(input, "groups"));
  int groups = 1;
  for (int k = 0; k < count; k++) {
    if (!factors[k].integers || factors[k].levels >= INT_MAX - groups) glue_malformed("groups");
    groups += factors[k].levels + 1;
  }
  const group_summary all = {new_matrix(&ctx, groups, 1), new_matrix(&ctx, groups, sample.columns),
                             new_matrix(&ctx, groups, sample.columns), new_matrix(&ctx, groups, 1)};
  summarise_groups(&ctx, &sample, NULL, summary_rows(all, 0, 1));
  for (int k = 0, first = 1; k < count; first += factors[k++].levels + 1)
    summarise_groups(&ctx, &sample, factors + k, summary_rows(all, first, factors[k].levels + 1));
  mark_missing(all.standard_errors);
  mark_missing(all.df);

  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"rows", "mean", "se", "df", ""}));
  set_field(out, "rows", doubles_to_r(all.rows.values, groups));
  set_field(out, "mean", matrix_to_r(all.means));
  set_field(out, "se", matrix_to_r(all.standard_errors));
  set_field(out, "df", doubles_to_r(all.df.values, groups));
  UNPROTECT(1);
  return out;
}
