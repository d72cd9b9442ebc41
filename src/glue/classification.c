#include "metrics/classification.h"

#include "glue/glue.h"

/* The result has a row for each metric of one class: its estimate, standard error and two ends. */
SEXP ffi_class_metrics(SEXP input) {
  enum { FIELDS = 4 };
  const class_table table = {.curves = matrix_field(input, "curves", count_field(input, "points")),
                             .standard_errors = doubles_field(input, "se", CLASS_SHARES),
                             .correlation = matrix_field(input, "correlation", CLASS_SHARES)};
  if (table.curves.columns != CLASS_SHARES || table.curves.rows < 3) glue_malformed("curves");
  if (table.correlation.columns != CLASS_SHARES) glue_malformed("correlation");
  double values[CLASS_METRICS * FIELDS];
  const matrix out = matrix_view(values, CLASS_METRICS, FIELDS);
  for (int m = 0; m < CLASS_METRICS; m++) {
    const interval_estimate metric = estimate_metric(&table, (class_metric)m);
    const double fields[FIELDS] = {metric.estimate, metric.se, metric.lower, metric.upper};
    for (int j = 0; j < FIELDS; j++) *cell(out, m, j) = or_missing(fields[j]);
  }
  return matrix_to_r(out);
}
