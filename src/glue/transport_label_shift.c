#include "core/vectors.h"
#include "glue/transport.h"
#include "transport/share_interval.h"

/* `source` has `predictions`, `weights`, and `classes` and perhaps `clusters` as tables of cells.
 */
static gold_sample gold_from_r(const context *ctx, SEXP source) {
  const int rows = Rf_length(list_field(source, "weights"));
  SEXP clusters = list_field(source, "clusters");
  double largest;
  const gold_sample gold = {
      matrix_field(source, "predictions", rows), cells_from_r(list_field(source, "classes"), rows),
      clusters == R_NilValue ? (clustering){.rows = rows, .units = rows}
                             : cells_from_r(clusters, rows),
      relative_weights(ctx, doubles_field(source, "weights", rows), rows, &largest)};
  if (gold.predictions.columns < 2 || gold.classes.units < 2) glue_malformed("source");
  return gold;
}

/* The problems of several populations, side by side. */
typedef struct {
  error_rates rates;
  matrix means, covariances;
  double *rows;
} shift_model;

static shift_problem problem_of(const shift_model *model, int g) {
  const int size = model->means.rows;
  return (shift_problem){&model->rates, column_range(model->means, g, 1),
                         column_range(model->covariances, g * size, size), model->rows[g]};
}

static SEXP model_to_r(const shift_model *model, matrix shares) {
  const char *names[] = {"rates", "rate_covariances", "is_joint", "class_rows",
                         "means", "covariances",      "rows",     "shares",
                         ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "rates", matrix_to_r(model->rates.means));
  set_field(out, "rate_covariances", matrix_to_r(model->rates.covariances));
  set_field(out, "is_joint", Rf_ScalarLogical(model->rates.is_joint));
  set_field(out, "class_rows", doubles_to_r(model->rates.rows, shares.rows));
  set_field(out, "means", matrix_to_r(model->means));
  set_field(out, "covariances", matrix_to_r(model->covariances));
  set_field(out, "rows", doubles_to_r(model->rows, shares.columns));
  set_field(out, "shares", matrix_to_r(shares));
  UNPROTECT(1);
  return out;
}

static shift_model model_from_r(SEXP saved, matrix shares) {
  const int size = matrix_from_r(list_field(saved, "rates")).rows, classes = shares.rows;
  const bool is_joint = flag_field(saved, "is_joint");
  if (size < 1 || classes < 2) glue_malformed("rates");
  return (shift_model){
      {shaped_field(saved, "rates", size, classes),
       shaped_field(saved, "rate_covariances", size, size * rate_blocks(classes, is_joint)),
       is_joint, doubles_field(saved, "class_rows", classes)},
      shaped_field(saved, "means", size, shares.columns),
      shaped_field(saved, "covariances", size, size * shares.columns),
      (double *)doubles_field(saved, "rows", shares.columns)};
}

/* `populations` has their `rows` and `df`, their `means` end to end, and for each target the joint
   `covariances` of those. The result has the `estimates` of every class in each, each population's
   `misfit`, the `model` for ffi_label_shift_ends() and, if `is_joint`, the joint `covariance`. */
SEXP ffi_label_shift(SEXP source, SEXP populations, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const gold_sample gold = gold_from_r(&ctx, source);
  const measured_rates measured = measure_error_rates(&ctx, &gold);
  const int count = Rf_length(list_field(populations, "rows")), classes = gold.classes.units;
  const int entries = gold.predictions.columns, size = entries - 1;
  const double *means = doubles_field(populations, "means", (R_xlen_t)count * entries);
  SEXP targets = typed_field(populations, "covariances", VECSXP, -1);
  const int joined = flag_field(populations, "is_joint") ? count * classes : 0;

  const shift_model model = {measured.rates, new_matrix(&ctx, size, count),
                             new_matrix(&ctx, size, size * count),
                             new_doubles(&ctx, (size_t)count)};
  const matrix shares = new_matrix(&ctx, classes, count);
  const matrix gains = new_matrix(&ctx, classes * count, size);
  double *misfits = new_doubles(&ctx, (size_t)count);
  shift_fit *fits = allocate_zeroed(&ctx, (size_t)count, sizeof(shift_fit));
  transported *estimates = allocate_zeroed(&ctx, (size_t)gains.rows, sizeof(transported));
  const matrix covariance = new_matrix(&ctx, joined, joined);
  for (int t = 0, g = 0; t < Rf_length(targets); t++) {
    const matrix joint = matrix_from_r(VECTOR_ELT(targets, t));
    const int first = g, subgroups = joint.rows / entries;
    if (first + subgroups > count || joint.rows != joint.columns) glue_malformed("covariances");
    for (; g < first + subgroups; g++) {
      const predicted_population population = {
          means + (size_t)g * (size_t)entries, diagonal_block(joint, entries, g - first),
          doubles_field(populations, "rows", count)[g], doubles_field(populations, "df", count)[g],
          flag_field(populations, "finite")};
      const void *mark = ctx.mark();
      shift_problem problem = problem_of(&model, g);
      fits[g] = (shift_fit){column_of(shares, g), row_range(gains, g * classes, classes)};
      misfits[g] = fit_label_shift(&ctx, &measured, population, &problem, fits[g],
                                   estimates + (size_t)g * (size_t)classes);
      model.rows[g] = problem.rows;
      ctx.release(mark);
    }
    const int start = first * classes, length = subgroups * classes;
    if (joined)
      add_target_part(&ctx, fits + first, estimates + start, joint,
                      square_block(covariance, start, length));
  }
  if (joined) matrix_add_scaled(1, shared_covariance(&ctx, &model.rates, fits, count), covariance);

  const char *names[] = {"estimates", "misfit", "model", "covariance", ""};
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, names));
  set_field(out, "estimates", transported_to_r(estimates, gains.rows));
  set_field(out, "misfit", doubles_to_r(misfits, count));
  set_field(out, "model", model_to_r(&model, shares));
  set_field(out, "covariance", matrix_to_r(covariance));
  UNPROTECT(1);
  return out;
}

/* A row of two ends for each entry of test$critical: every class of each population, or of two
   classes only the second. */
SEXP ffi_label_shift_ends(SEXP saved, SEXP test, SEXP runtime) {
  const context ctx = glue_context(runtime);
  const matrix shares = matrix_from_r(list_field(saved, "shares"));
  const shift_model model = model_from_r(saved, shares);
  const int first = shares.rows == 2, count = (shares.rows - first) * shares.columns;
  const double *critical = doubles_field(test, "critical", count);
  const matrix ends = new_matrix(&ctx, count, 2);
  for (int g = 0, e = 0; g < shares.columns; g++) {
    const shift_problem problem = problem_of(&model, g);
    for (int k = first; k < shares.rows; k++, e++)
      for (int side = 0; side < 2; side++)
        *cell(ends, e, side) =
            share_interval_end(&ctx, &problem, column_of(shares, g), k,
                               (share_test){critical[e], double_field(test, "weak")}, side);
  }
  return matrix_to_r(ends);
}
