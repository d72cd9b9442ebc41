#include "glue/glue.h"
#include "planning/leverage.h"
#include "planning/spread.h"

SEXP ffi_variance_along(SEXP design, SEXP fit, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const regression model = {.family = find_family(string_field(fit, "family")),
                            .x = matrix_from_r(list_field(design, "x")),
                            .offset = matrix_from_r(list_field(design, "offset"))};
  const matrix theta = matrix_from_r(list_field(fit, "theta"));
  const matrix direction = matrix_from_r(list_field(fit, "direction"));
  if (!model.family || theta.rows != model.x.columns || direction.rows != theta.rows ||
      direction.columns != theta.columns)
    glue_malformed("coefficients");
  return doubles_to_r(variance_along(&ctx, &model, theta, direction), model.x.rows);
}

SEXP ffi_learn_spread(SEXP pilot, SEXP pool_features, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const matrix features = matrix_from_r(list_field(pilot, "features"));
  const matrix pool = matrix_from_r(pool_features);
  if (pool.columns != features.columns) glue_malformed("features");
  const spread_sample sample = {
      .features = features,
      .importance = REAL_RO(typed_field(pilot, "importance", REALSXP, features.columns)),
      .squares = REAL_RO(typed_field(pilot, "squares", REALSXP, features.rows)),
      .expected = REAL_RO(typed_field(pilot, "expected", REALSXP, features.rows)),
      .mass = REAL_RO(typed_field(pilot, "mass", REALSXP, features.rows))};
  const spread_factors factors = learn_spread(&ctx, &sample, pool);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"held_out", "pool", ""}));
  set_field(out, "held_out", doubles_to_r(factors.held_out, features.rows));
  set_field(out, "pool", doubles_to_r(factors.pool, pool.rows));
  UNPROTECT(1);
  return out;
}
