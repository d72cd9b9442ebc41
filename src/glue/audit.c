#include "audit/audit.h"

#include "glue/clusterings.h"
#include "glue/layer.h"

static audit_problem problem_from_r(const context *ctx, SEXP data) {
  audit_problem problem = {.features = features_from_r(ctx, list_field(data, "features")),
                           .groups = features_from_r(ctx, list_field(data, "groups")),
                           .is_probability = flag_field(data, "is_probability"),
                           .top = count_field(data, "top")};
  const int rows = problem.features.rows;
  problem.is_ordered = flags_field(data, "is_ordered", problem.features.count);
  problem.outcome = matrix_field(data, "outcome", rows);
  problem.score = matrix_field(data, "score", rows);
  problem.weights = doubles_field(data, "weights", rows);
  if (rows < 1 || problem.groups.rows != rows || problem.outcome.columns != problem.score.columns)
    glue_malformed("audit");
  for (int j = 0; j < problem.groups.count; j++)
    if (!problem.groups.columns[j].integers) glue_malformed("groups");
  if (list_field(data, "null_moments") != R_NilValue) {
    problem.null_moments = matrix_field(data, "null_moments", rows);
    if (problem.null_moments.columns != 2) glue_malformed("null_moments");
  }
  problem.clusters = cluster_field(data, rows);
  return problem;
}

/* A matrix with a row for each group. Columns, relations and codes count from 1. */
static SEXP groups_to_r(const context *ctx, audit_table table) {
  enum { FIELDS = 12 };
  const matrix out = new_matrix(ctx, table.count, FIELDS);
  for (int i = 0; i < table.count; i++) {
    const audited_group *group = &table.groups[i];
    const group_measures *m = &group->measures;
    const double fields[FIELDS] = {group->source + 1, group->output + 1,    m->count,
                                   m->share,          m->observed,          m->predicted,
                                   m->bias,           m->calibration_error, group->statistic,
                                   group->p_value,    m->standard_error,    m->degrees_of_freedom};
    for (int j = 0; j < FIELDS; j++) *cell(out, i, j) = fields[j];
  }
  return matrix_to_r(out);
}

/* A matrix with a row for each condition: its group, column, relation and value. */
static SEXP conditions_to_r(const context *ctx, audit_table table) {
  enum { FIELDS = 4 };
  const matrix out = new_matrix(ctx, table.count * MOST_CONDITIONS, FIELDS);
  int count = 0;
  for (int i = 0; i < table.count; i++) {
    const rule *group = &table.groups[i].rule;
    for (int k = 0; k < group->count; k++, count++) {
      const condition *part = &group->conditions[k];
      const double fields[FIELDS] = {i + 1, part->column + 1, part->relation + 1, part->value};
      for (int j = 0; j < FIELDS; j++) *cell(out, count, j) = fields[j];
    }
  }
  return matrix_to_r(row_range(out, 0, count));
}

static void set_measure(matrix out, int row, int output, double label, measure m) {
  const double fields[] = {output + 1, label, m.value, m.standard_error};
  for (int j = 0; j < out.columns; j++) *cell(out, row, j) = fields[j];
}

/* Two matrices, with the columns output, kind of measure or score, estimate and standard error. */
static void set_performance(const context *ctx, const performance *all, int outputs, SEXP out) {
  const matrix measures = new_matrix(ctx, outputs * MEASURE_COUNT, 4);
  const matrix curve = new_matrix(ctx, outputs * CURVE_POINTS, 4);
  int points = 0;
  for (int output = 0; output < outputs; output++) {
    const performance *own = &all[output];
    for (int k = 0; k < MEASURE_COUNT; k++)
      set_measure(measures, output * MEASURE_COUNT + k, output, k + 1, own->measures[k]);
    for (int k = 0; k < own->points; k++)
      set_measure(curve, points++, output, own->scores[k], own->curve[k]);
  }
  set_field(out, "measures", matrix_to_r(measures));
  set_field(out, "curve", matrix_to_r(row_range(curve, 0, points)));
  set_field(out, "df", Rf_ScalarReal(all->df));
}

/* `strongest` counts from 1 through the mean, the score and the features. */
SEXP ffi_audit(SEXP data, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const audit_problem problem = problem_from_r(&ctx, data);
  const audit_table table = audit_scores(&ctx, &problem);
  SEXP out =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"groups", "conditions", "measures", "curve", "df",
                                                  "p_value", "strongest", ""}));
  set_field(out, "groups", groups_to_r(&ctx, table));
  set_field(out, "conditions", conditions_to_r(&ctx, table));
  set_performance(&ctx, table.performance, problem.score.columns, out);
  set_field(out, "p_value", Rf_ScalarReal(exp(fmin(table.global.log_p, 0))));
  set_field(out, "strongest", Rf_ScalarInteger(table.global.column - GLOBAL_MEAN + 1));
  UNPROTECT(1);
  return out;
}
