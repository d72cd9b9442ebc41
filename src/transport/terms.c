#include "transport/terms.h"

#include <float.h>
#include <math.h>

#include "core/order.h"
#include "core/vectors.h"

enum { FEWEST_TERMS = 96, PRODUCT_TERMS = 64 };

typedef struct {
  basis_term *terms;
  double *importance;
  int count;
} candidates;

static candidates new_candidates(const context *ctx, size_t room) {
  return (candidates){allocate_zeroed(ctx, room, sizeof(basis_term)), new_doubles(ctx, room), 0};
}

/* The `count` most important, in falling order. */
static candidates best_of(const context *ctx, candidates all, int count) {
  const int *order = falling_order(ctx, all.importance, all.count);
  candidates out = new_candidates(ctx, (size_t)count);
  for (; out.count < min_int(count, all.count); out.count++) {
    out.terms[out.count] = all.terms[order[out.count]];
    out.importance[out.count] = all.importance[order[out.count]];
  }
  return out;
}

/* Each usable function's correlation with the outcome, relative to the largest. */
static candidates rate_functions(const context *ctx, const source_description *source,
                                 const variable *variables, const int *is_group,
                                 matrix deviations) {
  const double least_group_importance = 0.5;
  candidates out = new_candidates(ctx, (size_t)source->count);
  for (int j = 0; j < source->count; j++)
    if (source->kinds[j] != KIND_NONE) out.terms[out.count++] = (basis_term){j + 1, 0};
  const void *mark = ctx->mark();
  const basis b =
      bind_basis(ctx, described_plan(source, out.terms, out.count), variables, source->rows);
  const matrix covariances = basis_cross_product(ctx, &b, deviations);
  double largest = DBL_MIN;
  for (int c = 0; c < out.count; c++) {
    const int j = out.terms[c].first - 1;
    const double mean = source->means[j];
    const double variance = source->kinds[j] == KIND_NUMBER ? 1 : mean * (1 - mean);
    for (int k = 0; k < deviations.columns; k++)
      out.importance[c] += fabs(*cell(covariances, c, k));
    out.importance[c] /= sqrt(fmax(variance, 1e-12));
    largest = fmax(largest, out.importance[c]);
  }
  ctx->release(mark);
  for (int c = 0; c < out.count; c++) {
    const int j = out.terms[c].first - 1;
    const bool is_group_level =
        source->kinds[j] == KIND_INDICATOR && is_group[source->functions[j].column];
    out.importance[c] =
        fmax(out.importance[c] / largest, is_group_level ? least_group_importance : 0);
  }
  return out;
}

/* Squares come first, then products by the importance of both factors. */
static candidates rate_products(const context *ctx, const source_description *source,
                                candidates singles) {
  candidates out = new_candidates(ctx, (size_t)singles.count * ((size_t)singles.count + 1) / 2);
  for (int b = 0; b < singles.count; b++) {
    for (int a = 0; a <= b; a++) {
      const int first = singles.terms[a].first, second = singles.terms[b].first;
      const int one = source->functions[first - 1].column;
      const int other = source->functions[second - 1].column;
      const bool is_square = a == b && source->kinds[first - 1] == KIND_NUMBER;
      if (one == other && !is_square) continue;
      out.terms[out.count] = (basis_term){first, second};
      out.importance[out.count++] = singles.importance[a] * singles.importance[b] + is_square;
    }
  }
  return out;
}

static bool is_cell(const source_description *source, basis_term term) {
  return source->kinds[term.first - 1] == KIND_INDICATOR &&
         source->kinds[term.second - 1] == KIND_INDICATOR;
}

/* Leaves out the crossings of two indicators that only a few rows share. Empty ones stay: a target
   with rows there gets a larger standard error. Returns how many terms are left. */
static int drop_thin_cells(const context *ctx, const source_description *source,
                           const variable *variables, basis_term *terms, int count) {
  const void *mark = ctx->mark();
  candidates cells = new_candidates(ctx, (size_t)count);
  for (int c = 0; c < count; c++)
    if (is_cell(source, terms[c])) cells.terms[cells.count++] = terms[c];
  const basis b =
      bind_basis(ctx, described_plan(source, cells.terms, cells.count), variables, source->rows);
  double *ones = new_doubles(ctx, (size_t)source->rows);
  vector_fill(source->rows, 1, ones);
  const double *cell_rows = basis_sums(ctx, &b, ones);
  int kept = 0;
  for (int c = 0; c < count; c++) {
    const double rows = is_cell(source, terms[c]) ? *cell_rows++ : 0;
    if (!(rows > 0 && rows < LEAST_CELL_ROWS)) terms[kept++] = terms[c];
  }
  ctx->release(mark);
  return kept;
}

int choose_terms(const context *ctx, const source_description *source, const variable *variables,
                 const int *is_group, matrix deviations, double effective_rows, basis_term *terms) {
  const candidates usable = rate_functions(ctx, source, variables, is_group, deviations);
  const double most = clamp(usable.count + PRODUCT_TERMS, FEWEST_TERMS, MOST_TERMS) /
                      sqrt(fmax(deviations.columns / 2.0, 1));
  const candidates singles = best_of(ctx, usable, (int)fmin(most, effective_rows / 3));
  const int room = max_int((int)fmin(most, effective_rows / 5) - singles.count - 1, 0);
  const candidates products = best_of(ctx, rate_products(ctx, source, singles), 2 * room);
  const int product_count =
      min_int(room, drop_thin_cells(ctx, source, variables, products.terms, products.count));

  terms[0] = (basis_term){0, 0};
  int *is_chosen = new_ints(ctx, (size_t)source->count + 1), count = 1;
  for (int c = 0; c < singles.count; c++) is_chosen[singles.terms[c].first] = true;
  for (int j = 1; j <= source->count; j++)
    if (is_chosen[j]) terms[count++] = (basis_term){j, 0};
  for (int c = 0; c < product_count; c++) terms[count++] = products.terms[c];
  return count;
}
