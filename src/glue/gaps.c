#include "core/vectors.h"
#include "glue/glue.h"
#include "inference/imbalance.h"

/* A row for each block of balance terms: the share of its gap to close, and the share to credit. */
SEXP ffi_gap_shares(SEXP blocks) {
  SEXP counts = typed_field(blocks, "directions", INTSXP, -1);
  const int count = Rf_length(counts), *directions = INTEGER_RO(counts);
  const double *chi_squared = doubles_field(blocks, "chi_squared", count);
  const double df = double_field(blocks, "df");
  int occupied = 0;
  for (int b = 0; b < count; b++) occupied += directions[b] > 0;
  SEXP out = Rf_allocMatrix(REALSXP, count, 2);
  for (int b = 0; b < count; b++) {
    const imbalance gap = {directions[b], chi_squared[b] / df, 1 / df};
    REAL(out)[b] = share_to_close(gap, variance_budget / max_int(occupied, 1));
    REAL(out)[count + b] = share_to_credit(gap, REAL(out)[b]);
  }
  return out;
}
