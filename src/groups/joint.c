#include "groups/joint.h"

#include <math.h>

#include "core/vectors.h"

typedef struct {
  const group_records *records;
  const group_term *terms;
  int count, outputs;
  int *starts;        /* each term's first estimate, and then their number */
  matrix correlation; /* of the outputs among the labels */
} joint_job;

/* A vector with few entries. `values` has its full length, and is zero elsewhere. */
typedef struct {
  int *positions, *is_listed, count;
  double *values;
} sparse_vector;

static const group_estimate *estimate_for(const group_term *term, int i, int k) {
  return estimates_of(term, unit_of(term->groups, i)) + k;
}

static double record_influence(const group_records *records, const group_term *term, int i, int k) {
  const group_estimate *e = estimate_for(term, i, k);
  return e->own_weight * sqrt(1 - e->labeled_share * e->sampled_share) *
             residual_influence(records, term, e, i, k) +
         sqrt(1 - e->sampled_share) * proxy_influence(records, e, i, k);
}

/* The root of what the rows of a cell add to a sum of squares, beyond equal shares of its total. */
static double hidden_influence(const group_records *r, const group_term *term, int i, int k) {
  const group_estimate *e = estimate_for(term, i, k);
  const double scale = e->lambda / e->weight, total = proxy_influence(r, e, i, k);
  const double squares = scale * scale * proxy_squares(r, i, k, e->proxy_mean);
  return sqrt((1 - e->sampled_share) * fmax(squares - total * total / r->rows[i], 0));
}

static void add_record(const joint_job *job, int i,
                       double (*influence)(const group_records *, const group_term *, int, int),
                       sparse_vector *out) {
  for (int t = 0; t < job->count; t++)
    for (int k = 0; k < job->outputs; k++) {
      const int position = job->starts[t] + unit_of(job->terms[t].groups, i) * job->outputs + k;
      if (!out->is_listed[position]) out->positions[out->count++] = position;
      out->is_listed[position] = 1;
      out->values[position] += influence(job->records + t, job->terms + t, i, k);
    }
}

/* Adds factor v v' to the lower triangle, times the outputs' correlation if there is one, and
   empties v. */
static void flush_products(sparse_vector *v, double factor, matrix correlation, matrix out) {
  for (int a = 0; a < v->count; a++)
    for (int b = 0; b < v->count; b++) {
      const int column = v->positions[a], row = v->positions[b], outputs = correlation.rows;
      if (row < column) continue;
      *cell(out, row, column) +=
          factor * v->values[row] * v->values[column] *
          (outputs > 0 ? *cell(correlation, row % outputs, column % outputs) : 1);
    }
  for (; v->count > 0; v->count--) {
    v->values[v->positions[v->count - 1]] = 0;
    v->is_listed[v->positions[v->count - 1]] = 0;
  }
}

/* A unit touches few estimates, so the cost does not grow as units times estimates squared. */
static matrix influence_covariance(const context *ctx, const joint_job *job) {
  const group_records *r = job->records;
  const size_t size = (size_t)job->starts[job->count];
  const bool is_clustered = r->clusters.codes != NULL;
  const influence_sums sums = new_influence_sums(ctx, r->design, (int)size);
  const unit_index index = index_units(ctx, r->clusters);
  sparse_vector v = {new_ints(ctx, size), new_ints(ctx, size), 0, new_doubles(ctx, size)};
  for (int u = 0; u < r->clusters.units; u++) {
    const int first = unit_start(index, u), end = unit_start(index, u + 1);
    if (first == end) continue;
    for (int m = first; m < end; m++) add_record(job, indexed_row(index, m), record_influence, &v);
    const int i = indexed_row(index, first);
    const double factor = r->strata ? stratum_factor(r->design, r->strata[i]) : 1;
    for (int a = 0; a < v.count && r->strata; a++)
      *cell(sums.totals, r->strata[i], v.positions[a]) += v.values[v.positions[a]];
    flush_products(&v, is_clustered ? factor : factor / r->rows[i], (matrix){0}, sums.products);
    if (!is_clustered && r->rows[i] > 1) {
      add_record(job, i, hidden_influence, &v);
      flush_products(&v, factor, job->correlation, sums.products);
    }
    if (u % 1024 == 0) ctx->poll();
  }
  return summed_covariance(ctx, &sums);
}

static matrix output_correlation(const context *ctx, matrix outcome) {
  const matrix scores = copy_matrix(ctx, outcome);
  const int n = scores.rows;
  for (int k = 0; k < scores.columns; k++) {
    double *y = column_of(scores, k);
    vector_affine(n, y, vector_sum(n, y) / n, 1, y);
    vector_affine(n, y, 0, 1 / sqrt(fmax(vector_dot(n, y, y), 1e-300)), y);
  }
  const matrix out = gram(ctx, scores);
  for (int k = 0; k < out.rows; k++) *cell(out, k, k) = 1;
  return out;
}

/* The part of an estimate's variance that is its influence's. */
static double influence_variance(const group_term *term, int group, int k) {
  const group_estimate *e = estimates_of(term, group) + k;
  if (!term->loadings) return fmax(e->se * e->se - e->extrapolation_variance, 0);
  const double unknown = e->labeled > 0 ? 1 - e->labeled_share * e->sampled_share : 0;
  double shared = 0;
  for (int c = 0; c < term->loadings[k].columns; c++)
    shared += *cell(term->loadings[k], group, c) * *cell(term->loadings[k], group, c);
  return fmin(e->own_weight * e->own_weight * unknown * e->noise +
                  (1 - e->sampled_share) * e->proxy_variance,
              fmax(e->se * e->se - shared, 0));
}

static void add_regression_errors(const context *ctx, const group_term *term, matrix out) {
  for (int k = 0; k < term->outputs; k++) {
    const void *mark = ctx->mark();
    const matrix shared = gram(ctx, transpose(ctx, term->loadings[k]));
    for (int a = 0; a < shared.columns; a++)
      for (int b = 0; b < shared.rows; b++)
        *cell(out, b * term->outputs + k, a * term->outputs + k) += *cell(shared, b, a);
    ctx->release(mark);
  }
}

/* What is left of a group's variances is its own, and shared only among its outputs. */
static void add_remainder(const joint_job *job, const group_estimate *e, double *roots,
                          matrix out) {
  for (int k = 0; k < job->outputs; k++)
    roots[k] = sqrt(fmax(e[k].se * e[k].se - *cell(out, k, k), 0));
  for (int k = 0; k < job->outputs; k++)
    for (int l = 0; l < job->outputs; l++)
      *cell(out, l, k) += roots[k] * roots[l] * *cell(job->correlation, l, k);
}

matrix joint_covariance(const context *ctx, const group_records *records, const group_term *terms,
                        int count) {
  const int outputs = terms->outputs;
  const joint_job job = {records,
                         terms,
                         count,
                         outputs,
                         new_ints(ctx, (size_t)count + 1),
                         output_correlation(ctx, records->outcome)};
  for (int t = 0; t < count; t++) job.starts[t + 1] = job.starts[t] + estimate_count(terms + t);
  const matrix out = influence_covariance(ctx, &job);
  double *factors = new_doubles(ctx, (size_t)out.rows), *roots = new_doubles(ctx, (size_t)outputs);
  for (int t = 0; t < count; t++)
    for (int a = job.starts[t], own = 0; a < job.starts[t + 1]; a++, own++) {
      const double variance = influence_variance(terms + t, own / outputs, own % outputs);
      /* An influence that is only rounding error has no correlations. */
      factors[a] = *cell(out, a, a) > 1e-12 * variance ? sqrt(variance / *cell(out, a, a)) : 0;
      if (!isfinite(terms[t].estimates[own].se)) factors[a] = NAN;
    }
  scale_rows_and_columns(factors, out);
  for (int t = 0; t < count; t++) {
    const matrix block = square_block(out, job.starts[t], job.starts[t + 1] - job.starts[t]);
    if (terms[t].loadings) add_regression_errors(ctx, terms + t, block);
    for (int j = 0; j < terms[t].groups.units; j++)
      add_remainder(&job, estimates_of(terms + t, j), roots, diagonal_block(block, outputs, j));
  }
  return out;
}

matrix joint_influence(const context *ctx, const group_records *records, const group_term *terms,
                       int count) {
  int size = 0;
  for (int t = 0; t < count; t++) size += estimate_count(terms + t);
  const matrix out = new_matrix(ctx, records->count, size);
  for (int t = 0, start = 0; t < count; start += estimate_count(terms + t++))
    for (int i = 0; i < out.rows; i++)
      for (int k = 0; k < terms->outputs; k++)
        *cell(out, i, start + unit_of(terms[t].groups, i) * terms->outputs + k) =
            record_influence(records + t, terms + t, i, k);
  return out;
}
