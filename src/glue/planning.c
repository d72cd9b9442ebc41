#include "glue/glue.h"
#include "planning/allocation.h"
#include "planning/leverage.h"
#include "planning/spread.h"

SEXP ffi_variance_along(SEXP design, SEXP fit, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const regression model = {.family = find_family(string_field(fit, "family")),
                            .x = matrix_from_r(list_field(design, "x")),
                            .offset = matrix_from_r(list_field(design, "offset"))};
  const matrix theta = matrix_from_r(list_field(fit, "theta"));
  const matrix directions = matrix_from_r(list_field(fit, "directions"));
  if (!model.family || theta.rows != model.x.columns || directions.rows != theta.rows ||
      theta.columns == 0 || directions.columns % theta.columns != 0)
    glue_malformed("coefficients");
  return doubles_to_r(variance_along(&ctx, &model, theta, directions), model.x.rows);
}

SEXP ffi_learn_spread(SEXP pilot, SEXP pool_features, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const matrix features = matrix_from_r(list_field(pilot, "features"));
  const matrix pool = matrix_from_r(pool_features);
  if (pool.columns != features.columns) glue_malformed("features");
  const spread_sample sample = {.features = features,
                                .importance = doubles_field(pilot, "importance", features.columns),
                                .squares = doubles_field(pilot, "squares", features.rows),
                                .expected = doubles_field(pilot, "expected", features.rows),
                                .mass = doubles_field(pilot, "mass", features.rows)};
  const spread_factors factors = learn_spread(&ctx, &sample, pool);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"held_out", "pool", ""}));
  set_field(out, "held_out", doubles_to_r(factors.held_out, features.rows));
  set_field(out, "pool", doubles_to_r(factors.pool, pool.rows));
  UNPROTECT(1);
  return out;
}

SEXP ffi_allocate_labels(SEXP rows, SEXP runtime) {
  const context ctx = glue_context(runtime);
  SEXP scale = typed_field(rows, "scale", REALSXP, -1);
  const int count = Rf_length(scale);
  const labelling_round next = {.rows = count,
                                .scales = REAL_RO(scale),
                                .masses = doubles_field(rows, "mass", count),
                                .earlier = doubles_field(rows, "earlier", count),
                                .rate = double_field(rows, "rate")};
  return doubles_to_r(allocate_labels(&ctx, &next), count);
}
