#include "core/linalg.h"

#include <math.h>

#include <R_ext/Lapack.h>

#include "core/threads.h"
#include "core/vectors.h"

enum { PANEL = 48 };

static int leading_dimension(matrix m) { return max_int((int)m.stride, 1); }

/* Factors a panel's columns, given that the earlier panels have been taken out of them. A column
   whose pivot is not above `least` is dropped. Returns how many were. */
static int factor_panel(matrix panel, const double *least) {
  int dropped = 0;
  for (int j = 0; j < panel.columns; j++) {
    const int below = panel.rows - j;
    double *column = cell(panel, j, j);
    for (int k = 0; k < j; k++)
      vector_add_scaled(below, -*cell(panel, j, k), cell(panel, j, k), column);
    if (column[0] > least[j] && column[0] > 0) {
      vector_affine(below, column, 0, 1 / sqrt(column[0]), column);
    } else {
      vector_fill(below, 0, column);
      dropped++;
    }
  }
  return dropped;
}

static int factor_panels(const context *ctx, matrix a, const double *least, int most_dropped) {
  int dropped = 0;
  for (int first = 0; first < a.rows && dropped <= most_dropped; first += PANEL) {
    const int width = min_int(PANEL, a.rows - first), height = a.rows - first;
    const matrix panel = row_range(column_range(a, first, width), first, height);
    if (first > 0) {
      const void *mark = ctx->mark();
      const matrix done = row_range(column_range(a, 0, first), first, height);
      add_product(ctx, done, scaled(ctx, -1, transpose(ctx, row_range(done, 0, width))), panel);
      ctx->release(mark);
      ctx->poll();
    }
    dropped += factor_panel(panel, least + first);
  }
  for (int j = 0; j < a.rows; j++) vector_fill(j, 0, column_of(a, j));
  return dropped;
}

bool cholesky(const context *ctx, matrix a, double tolerance) {
  const void *mark = ctx->mark();
  double *least = new_doubles(ctx, (size_t)a.rows);
  for (int j = 0; j < a.rows; j++) least[j] = tolerance * *cell(a, j, j);
  const bool positive = factor_panels(ctx, a, least, 0) == 0;
  ctx->release(mark);
  return positive;
}

void cholesky_dropping(const context *ctx, matrix a, const double *least) {
  factor_panels(ctx, a, least, a.rows);
}

void cholesky_solve(matrix factor, matrix b) {
  const int size = factor.rows;
  for (int k = 0; k < b.columns; k++) {
    double *x = column_of(b, k);
    for (int j = 0; j < size; j++) {
      x[j] /= *cell(factor, j, j);
      vector_add_scaled(size - j - 1, -x[j], cell(factor, j + 1, j), x + j + 1);
    }
    for (int j = size - 1; j >= 0; j--)
      x[j] = (x[j] - vector_dot(size - j - 1, cell(factor, j + 1, j), x + j + 1)) /
             *cell(factor, j, j);
  }
}

/* Solves W L' = I, a panel of columns at a time. */
matrix cholesky_whitener(const context *ctx, matrix factor) {
  const matrix whitener = identity_matrix(ctx, factor.rows);
  for (int first = 0; first < factor.rows; first += PANEL) {
    const int last = min_int(first + PANEL, factor.rows);
    if (first > 0) {
      const void *mark = ctx->mark();
      const matrix top = row_range(whitener, 0, first);
      const matrix rows = row_range(column_range(factor, 0, first), first, last - first);
      add_product(ctx, column_range(top, 0, first), scaled(ctx, -1, transpose(ctx, rows)),
                  column_range(top, first, last - first));
      ctx->release(mark);
      ctx->poll();
    }
    for (int j = first; j < last; j++) {
      const double pivot = *cell(factor, j, j);
      double *column = column_of(whitener, j);
      for (int k = first; k < j; k++)
        vector_add_scaled(k + 1, -*cell(factor, j, k), column_of(whitener, k), column);
      vector_affine(j + 1, column, 0, pivot != 0 ? 1 / pivot : 0, column);
    }
  }
  return whitener;
}

bool invert_positive(const context *ctx, matrix a, matrix *inverse) {
  const matrix factor = copy_matrix(ctx, a);
  if (!cholesky(ctx, factor, 1e-13)) return false;
  *inverse = row_gram(ctx, cholesky_whitener(ctx, factor));
  return true;
}

/* Q' a Q, where Q is a product of Householder's reflections I - tau v v'. LAPACK's own reduction
   can't be interrupted, and on the reference BLAS it takes many seconds at 2,000 rows. */
typedef struct {
  double *diagonal, *subdiagonal, *taus;
  matrix reflectors; /* each v, below the diagonal */
} tridiagonal;

/* Reads the lower triangle of `a`, and overwrites it. */
static tridiagonal tridiagonalise(const context *ctx, matrix a) {
  const size_t size = (size_t)a.rows;
  const tridiagonal out = {new_doubles(ctx, size), new_doubles(ctx, size), new_doubles(ctx, size),
                           a};
  double *w = new_doubles(ctx, size);
  for (int j = 0; j < a.rows; j++) {
    const int count = a.rows - j - 1, step = 1;
    out.diagonal[j] = *cell(a, j, j);
    if (count == 0) break;
    const matrix rest = square_block(a, j + 1, count);
    double *v = cell(a, j + 1, j);
    F77_CALL(dlarfg)(&count, v, v + 1, &step, out.taus + j);
    out.subdiagonal[j] = v[0];
    v[0] = 1;
    vector_fill(count, 0, w);
    for (int k = 0; k < count; k++) {
      w[k] += vector_dot(count - k, cell(rest, k, k), v + k);
      vector_add_scaled(count - k - 1, v[k], cell(rest, k + 1, k), w + k + 1);
    }
    vector_affine(count, w, 0, out.taus[j], w);
    vector_add_scaled(count, -0.5 * out.taus[j] * vector_dot(count, w, v), v, w);
    for (int k = 0; k < count; k++) {
      vector_add_scaled(count - k, -w[k], v + k, cell(rest, k, k));
      vector_add_scaled(count - k, -v[k], w + k, cell(rest, k, k));
    }
    if (j % PANEL == PANEL - 1) ctx->poll();
  }
  return out;
}

typedef struct {
  tridiagonal form;
  matrix vectors;
} reflection_job;

enum { REFLECTED_COLUMNS = 16 };

/* Multiplies some columns by Q. */
static void reflect_columns(void *data, int task, int worker) {
  (void)worker;
  const reflection_job *job = data;
  const int first = task * REFLECTED_COLUMNS, size = job->vectors.rows;
  for (int j = size - 2; j >= 0; j--) {
    const double *v = cell(job->form.reflectors, j + 1, j);
    for (int k = first; k < min_int(first + REFLECTED_COLUMNS, job->vectors.columns); k++) {
      double *x = cell(job->vectors, j + 1, k);
      vector_add_scaled(size - j - 1, -job->form.taus[j] * vector_dot(size - j - 1, v, x), v, x);
    }
  }
}

/* The eigenvectors of symmetric `a` whose eigenvalues are positive, with those in increasing order;
   none on failure. Overwrites `a`. */
static matrix eigenvectors(const context *ctx, matrix a, double **values) {
  int size = a.rows, unused = 0, work_size = 20 * size, index_size = 10 * size;
  const matrix vectors = unfilled_matrix(ctx, size, size);
  double zero = 0, total = 0;
  for (int j = 0; j < size; j++) total += vector_sum(size - j, cell(a, j, j));
  *values = new_doubles(ctx, (size_t)size);
  if (size == 0 || !isfinite(total)) return column_range(vectors, 0, 0);
  const tridiagonal form = tridiagonalise(ctx, a);
  int count, info;
  F77_CALL(dstevr)
  ("V", "A", &size, form.diagonal, form.subdiagonal, &zero, &zero, &unused, &unused, &zero, &count,
   *values, vectors.values, &size, new_ints(ctx, 2 * (size_t)size),
   new_doubles(ctx, (size_t)work_size), &work_size, new_ints(ctx, (size_t)index_size), &index_size,
   &info FCONE FCONE);
  int first = size;
  while (info == 0 && first > 0 && (*values)[first - 1] > 0) first--;
  *values += first;
  reflection_job job = {form, column_range(vectors, first, size - first)};
  run_polled_tasks(ctx, (size - first + REFLECTED_COLUMNS - 1) / REFLECTED_COLUMNS,
                   (double)REFLECTED_COLUMNS * size * size, reflect_columns, &job);
  return job.vectors;
}

matrix pseudo_inverse(const context *ctx, matrix a) {
  const double rank_tolerance = 1e-10;
  const matrix scratch = copy_matrix(ctx, a);
  if (cholesky(ctx, scratch, 1e3 * rank_tolerance))
    return row_gram(ctx, cholesky_whitener(ctx, scratch));
  matrix_assign(a, scratch);
  double *values;
  const matrix vectors = eigenvectors(ctx, scratch, &values);
  for (int j = 0; j < vectors.columns; j++) {
    const bool in_range = values[j] > rank_tolerance * values[vectors.columns - 1];
    matrix_scale(in_range ? 1 / sqrt(values[j]) : 0, column_range(vectors, j, 1));
  }
  return row_gram(ctx, vectors);
}

matrix positive_eigenvectors(const context *ctx, matrix a, double **values) {
  const matrix scratch = scaled(ctx, -1, a);
  *values = NULL;
  /* There are often none, which this shows at a small part of the cost. */
  if (cholesky(ctx, scratch, 0)) return column_range(scratch, 0, 0);
  matrix_assign(a, scratch);
  return eigenvectors(ctx, scratch, values);
}

matrix positive_root(const context *ctx, matrix a) {
  double *values;
  const matrix vectors = positive_eigenvectors(ctx, a, &values);
  for (int j = 0; j < vectors.columns; j++)
    matrix_scale(sqrt(values[j]), column_range(vectors, j, 1));
  return vectors;
}

/* Folds the rows in a few thousand at a time, beneath the triangle found so far. */
matrix qr_factor(const context *ctx, matrix x) {
  const int size = x.columns, step = max_int(size, 2000), work_size = 64 * size;
  const matrix stack = new_matrix(ctx, size + step, size);
  const int lda = leading_dimension(stack);
  double *tau = new_doubles(ctx, (size_t)size), *work = new_doubles(ctx, (size_t)work_size);
  for (int first = 0; first < x.rows; first += step) {
    const int count = min_int(step, x.rows - first), rows = size + count;
    matrix_assign(row_range(x, first, count), row_range(stack, size, count));
    int info;
    F77_CALL(dgeqrf)(&rows, &size, stack.values, &lda, tau, work, &work_size, &info);
    for (int j = 0; j < size; j++) vector_fill(size - j - 1, 0, cell(stack, j + 1, j));
    ctx->poll();
  }
  return transpose(ctx, row_range(stack, 0, size));
}
