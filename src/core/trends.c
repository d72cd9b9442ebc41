#include "core/trends.h"

#include "core/order.h"
#include "core/vectors.h"

enum { MOST_DEGREE = 3, MOST_LEVELS = 20, MOST_TRENDS = MOST_LEVELS + 1 };

static int level_trends(const context *ctx, const variable *x, int rows, trend *out) {
  const void *mark = ctx->mark();
  const double *counts = count_levels(ctx, x, rows);
  int added = 0;
  for (int level = 0; level <= x->levels; level++) {
    if (counts[level] == rows || counts[level] < (double)rows / MOST_LEVELS) continue;
    /* The second of two levels says nothing new. */
    if (added == 1 && counts[out[0].index] + counts[level] == rows) continue;
    out[added++] = (trend){.kind = TREND_LEVEL, .index = level};
  }
  ctx->release(mark);
  return added;
}

static int quantity_trends(const context *ctx, const variable *x, int rows, trend *out) {
  double *ranks = new_doubles(ctx, (size_t)rows);
  const void *mark = ctx->mark();
  double *values = new_doubles(ctx, (size_t)rows);
  int *present = new_ints(ctx, (size_t)rows), count = 0, distinct = 0, added = 0;
  for (int i = 0; i < rows; i++) {
    ranks[i] = (double)NAN;
    values[count] = variable_value(x, i);
    if (!isnan(values[count])) present[count++] = i;
  }
  const int *order = sorting_order(ctx, values, count);
  for (int first = 0, end = 0; first < count; first = end, distinct++) {
    while (end < count && values[order[end]] == values[order[first]]) end++;
    for (int k = first; k < end; k++) ranks[present[order[k]]] = ((double)first + end) / count - 1;
  }
  if (distinct > 2) {
    const double lowest = values[order[count / 100]];
    const double highest = values[order[count - 1 - count / 100]];
    if (highest > lowest && isfinite(highest - lowest))
      out[added++] = (trend){.kind = TREND_VALUE, .lowest = lowest, .highest = highest};
  }
  for (int degree = 1; degree <= MOST_DEGREE && degree < distinct; degree++)
    out[added++] = (trend){.kind = TREND_RANK, .index = degree, .ranks = ranks};
  if (count > 0 && count < rows) out[added++] = (trend){.kind = TREND_MISSING};
  ctx->release(mark);
  return added;
}

trend_set list_trends(const context *ctx, const variable *columns, int count, int rows) {
  trend *trends = allocate_zeroed(ctx, (size_t)count * MOST_TRENDS, sizeof(trend));
  trend_set set = {.trends = trends, .rows = rows};
  for (int j = 0; j < count; j++) {
    const variable *x = &columns[j];
    trend *own = trends + set.count;
    const int added = (x->levels > 0 ? level_trends : quantity_trends)(ctx, x, rows, own);
    for (int k = 0; k < added; k++) {
      own[k].x = x;
      own[k].column = j;
      own[k].siblings = added;
    }
    set.count += added;
    set.variables += added > 0;
    ctx->poll();
  }
  return set;
}

static double legendre(int degree, double u) {
  return degree == 1 ? u : degree == 2 ? 1.5 * u * u - 0.5 : (2.5 * u * u - 1.5) * u;
}

static double trend_value(const trend *t, int row) {
  if (t->kind == TREND_RANK) return legendre(t->index, t->ranks[row]);
  if (t->kind == TREND_LEVEL) return variable_level(t->x, row) == t->index;
  const double value = variable_value(t->x, row);
  if (t->kind == TREND_MISSING) return isnan(value) ? 1 : 0;
  return 2 * ((clamp(value, t->lowest, t->highest) - t->lowest) / (t->highest - t->lowest)) - 1;
}

void fill_trend(const trend *t, int rows, double *out) {
  for (int i = 0; i < rows; i++) {
    const double value = trend_value(t, i);
    out[i] = isnan(value) ? 0 : value;
  }
}
