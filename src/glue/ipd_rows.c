#include "glue/ipd_rows.h"

SEXP rows_to_r(problem *p, const estimate *fit) {
  SEXP out = PROTECT(
      Rf_mkNamed(VECSXP, (const char *[]){"labeled", "unlabeled", "covariance", "stand_in", ""}));
  const double scale = fit->influence_scale;
  const matrix uncorrected = estimate_variance(p, &fit->solution, false).covariance;
  set_field(out, "covariance", matrix_to_r(scaled(p->ctx, scale * scale, uncorrected)));
  set_field(out, "labeled",
            matrix_to_r(scaled(p->ctx, scale, labeled_influence(p, &fit->solution))));
  set_field(out, "unlabeled",
            matrix_to_r(scaled(p->ctx, scale, unlabeled_influence(p, &fit->solution))));
  set_field(out, "stand_in", matrix_to_r(p->proxy.y));
  UNPROTECT(1);
  return out;
}
