#include "boost/loss.h"

#include <math.h>

#include "core/vectors.h"

static void softmax(matrix values) {
  double largest[BLOCK_ROWS], total[BLOCK_ROWS] = {0};
  vector_fill(values.rows, -INFINITY, largest);
  for (int k = 0; k < values.columns; k++)
    for (int i = 0; i < values.rows; i++)
      largest[i] = *cell(values, i, k) > largest[i] ? *cell(values, i, k) : largest[i];
  for (int k = 0; k < values.columns; k++) {
    double *column = column_of(values, k);
    vector_subtract(values.rows, column, largest, column);
    vector_exp(values.rows, column, column);
    vector_add_scaled(values.rows, 1, column, total);
  }
  for (int i = 0; i < values.rows; i++) total[i] = 1 / total[i];
  scale_rows(total, values, values);
}

static void block_means(const family *family, matrix values) {
  const double least_probability = 1e-15;
  if (values.columns > 1)
    softmax(values);
  else
    family->mean(values);
  for (int k = 0; k < values.columns && family->is_bounded; k++)
    vector_clamp(values.rows, column_of(values, k), least_probability, 1 - least_probability,
                 column_of(values, k));
}

void links_to_means(const context *ctx, const family *family, matrix values) {
  for (int first = 0; first < values.rows; first += BLOCK_ROWS) {
    block_means(family, row_range(values, first, min_int(BLOCK_ROWS, values.rows - first)));
    if (first % (1000 * BLOCK_ROWS) == 0) ctx->poll();
  }
}

typedef struct {
  double loss, weight, rows, curvature, variance, least_residual, most_residual;
} loss_sums;

typedef struct {
  const objective *loss;
  matrix links;
  const double *weights;
  int output;
  double size;
  const double *direction;
  matrix scratch, out;
  loss_sums parts[MOST_PARTS];
} loss_pass;

static matrix moved_means(const loss_pass *pass, int first, int count, int part) {
  const matrix means = part_block(pass->scratch, part, pass->links.columns, count);
  matrix_assign(row_range(pass->links, first, count), means);
  if (pass->direction)
    vector_add_scaled(count, -pass->size, pass->direction + first, column_of(means, pass->output));
  block_means(pass->loss->family, means);
  return means;
}

static void run_pass(loss_pass *pass, block_function visit) {
  const int rows = pass->links.rows, outputs = pass->links.columns;
  pass->scratch =
      reserve(pass->loss->ctx, pass->loss->space, BLOCK_ROWS, outputs * count_parts(rows));
  for_each_block(pass->loss->ctx, rows, 30.0 * outputs, visit, pass);
}

static void add_losses(void *data, int first, int count, int part) {
  loss_pass *pass = data;
  const matrix means = moved_means(pass, first, count, part);
  const matrix outcome = row_range(pass->loss->outcome, first, count);
  const double *weights = pass->weights + first;
  double total = 0;
  for (int i = 0; i < count; i++) {
    if (weights[i] == 0) continue;
    const double y = outcome.values[i], mean = means.values[i];
    if (pass->loss->family->is_linear) {
      total += weights[i] * (y - mean) * (y - mean) / 2;
    } else {
      double likelihood = means.columns == 1 ? (1 - y) * (1 - mean) : 0;
      for (int k = 0; k < means.columns; k++)
        likelihood += *cell(outcome, i, k) * *cell(means, i, k);
      total -= weights[i] * log(likelihood);
    }
  }
  pass->parts[part].loss += total;
}

double total_loss(const objective *loss, matrix links, const double *weights, int output,
                  double size, const double *direction) {
  loss_pass pass = {.loss = loss,
                    .links = links,
                    .weights = weights,
                    .output = output,
                    .size = size,
                    .direction = direction};
  run_pass(&pass, add_losses);
  double total = 0;
  for (int part = 0; part < MOST_PARTS; part++) total += pass.parts[part].loss;
  return total;
}

static void add_derivatives(void *data, int first, int count, int part) {
  /* A confident wrong prediction has almost no curvature; this bounds the step that it asks for. */
  const double least_curvature_per_residual = 1.0 / 30;
  loss_pass *pass = data;
  const double *means = column_of(moved_means(pass, first, count, part), pass->output);
  const double *outcome = cell(pass->loss->outcome, first, pass->output);
  const bool is_linear = pass->loss->family->is_linear;
  double *gradient = cell(pass->out, first, 0), *curvature = cell(pass->out, first, 1);
  loss_sums sums = pass->parts[part];
  for (int i = 0; i < count; i++) {
    const double weight = pass->weights[first + i], residual = means[i] - outcome[i];
    const double variance = is_linear ? residual * residual : means[i] * (1 - means[i]);
    const double floor = fabs(residual) * least_curvature_per_residual;
    const double own = is_linear ? 1 : variance > floor ? variance : floor;
    gradient[i] = weight * residual;
    curvature[i] = weight * own;
    if (weight == 0) continue;
    sums.weight += weight;
    sums.rows++;
    sums.curvature += curvature[i];
    sums.variance += weight * weight * (is_linear ? variance : own);
    sums.least_residual = residual < sums.least_residual ? residual : sums.least_residual;
    sums.most_residual = residual > sums.most_residual ? residual : sums.most_residual;
  }
  pass->parts[part] = sums;
}

derivative_summary loss_derivatives(const objective *loss, matrix links, const double *weights,
                                    int output, matrix out) {
  loss_pass pass = {.loss = loss, .links = links, .weights = weights, .output = output, .out = out};
  loss_sums all = {.least_residual = INFINITY, .most_residual = -INFINITY};
  for (int part = 0; part < MOST_PARTS; part++) pass.parts[part] = all;
  run_pass(&pass, add_derivatives);
  for (const loss_sums *sums = pass.parts; sums < pass.parts + MOST_PARTS; sums++) {
    all.weight += sums->weight;
    all.rows += sums->rows;
    all.curvature += sums->curvature;
    all.variance += sums->variance;
    all.least_residual = fmin(all.least_residual, sums->least_residual);
    all.most_residual = fmax(all.most_residual, sums->most_residual);
  }
  return (derivative_summary){all.weight, all.variance / all.curvature, all.curvature / all.rows,
                              all.most_residual > all.least_residual};
}
