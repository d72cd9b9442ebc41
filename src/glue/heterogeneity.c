#include "cate/heterogeneity.h"

#include "glue/clusterings.h"
#include "glue/glue.h"

static effect_sample effects_from_r(SEXP input) {
  const int rows = Rf_length(typed_field(input, "scores", REALSXP, -1));
  if (rows == 0) glue_malformed("scores");
  return (effect_sample){.scores = doubles_field(input, "scores", rows),
                         .weights = doubles_field(input, "weights", rows),
                         .clusters = cluster_field(input, rows)};
}

/* The t statistics of trends in input$scores along input$features and along the columns of
   input$candidates, and the weight of each candidate. */
SEXP ffi_heterogeneity(SEXP input, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const effect_sample sample = effects_from_r(input);
  const matrix candidates = matrix_field(input, "candidates", sample.clusters.rows);
  const variable *features = variables_field(&ctx, input, "features", sample.clusters.rows);
  const int feature_count = Rf_length(list_field(input, "features"));

  double *by_feature = new_doubles(&ctx, (size_t)feature_count * MOST_TESTED_LEVELS + 1);
  double *by_candidate = new_doubles(&ctx, (size_t)candidates.columns);
  int tested = 0;
  for (int j = 0; j < feature_count; j++)
    tested += feature_statistics(&ctx, &sample, features + j, by_feature + tested);
  for (int k = 0; k < candidates.columns; k++)
    by_candidate[k] = trend_statistic(&ctx, &sample, column_of(candidates, k));
  const double *weights = stack_candidates(&ctx, &sample, candidates);

  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"features", "candidates", "weights", ""}));
  set_field(out, "features", doubles_to_r(by_feature, tested));
  set_field(out, "candidates", doubles_to_r(by_candidate, candidates.columns));
  set_field(out, "weights", doubles_to_r(weights, candidates.columns));
  UNPROTECT(1);
  return out;
}
