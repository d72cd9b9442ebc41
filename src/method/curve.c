#include "method/curve.h"

#include <float.h>
#include <math.h>

#include "core/order.h"
#include "core/vectors.h"
#include "inference/contrast.h"

/* A point at each threshold. Its value is the threshold where that was observed, and else the
   largest unlabeled value at or below it. */
static curve_point *probe(const problem *p, curve *c, matrix thresholds, const bool *observed) {
  const unlabeled_rows *rows = &p->input->unlabeled;
  pass_request request = new_request(p);
  request.thresholds = thresholds;
  request.histogram_column = c->column;
  const histogram_sums cells =
      view_histogram(&request, rows->sum(p->ctx, rows->state, &request, &p->input->labeled));
  curve_point *points = p->ctx->allocate((size_t)thresholds.rows, sizeof(curve_point));
  double largest = -INFINITY, smallest = INFINITY;
  c->weight = c->squared_weight = 0;
  for (int k = 0; k <= thresholds.rows; k++) {
    c->weight += *cell(cells.weights, 0, k);
    c->squared_weight += *cell(cells.weights, 1, k);
    if (k == thresholds.rows) break;
    if (*cell(cells.extremes, 0, k) > largest) largest = *cell(cells.extremes, 0, k);
    points[k] = (curve_point){.value = observed && observed[k] ? thresholds.values[k] : largest,
                              .below = c->weight,
                              .squared_below = c->squared_weight};
  }
  for (int k = thresholds.rows; k >= 0; k--) {
    if (-*cell(cells.extremes, 1, k) < smallest) smallest = -*cell(cells.extremes, 1, k);
    (k > 0 ? points + k - 1 : c->points)->next = smallest;
  }
  return points;
}

static int append_point(curve_point *points, int count, const curve_point *point) {
  if (count > 0 && point->value <= points[count - 1].value) return count;
  points[count] = *point;
  return count + 1;
}

static void merge_points(const context *ctx, curve *c, const curve_point *added, int count) {
  curve_point *merged = ctx->allocate((size_t)c->count + (size_t)count, sizeof(curve_point));
  int length = 0;
  for (int old = 0, fresh = 0; old < c->count || fresh < count;) {
    const bool takes_old =
        fresh == count || (old < c->count && c->points[old].value <= added[fresh].value);
    length = append_point(merged, length, takes_old ? c->points + old++ : added + fresh++);
  }
  c->points = merged;
  c->count = length;
}

curve start_curve(const problem *p, const double *outcomes, int column, double anchor) {
  const context *ctx = p->ctx;
  const int n = labeled_count(p);
  curve c = {.column = column, .event_count = column >= 0 ? 2 * n : n, .count = 1};
  const int total = c.event_count + 3;
  const matrix values = new_matrix(ctx, total, 1);
  vector_affine(n, outcomes, 0, 1, values.values);
  if (column >= 0)
    vector_affine(n, column_of(role_columns(&p->input->labeled, p->loaded, ROLE_DIRECT), column), 0,
                  1, values.values + n);
  values.values[c.event_count] = anchor;
  values.values[c.event_count + 2] = DBL_MAX;
  int *order = sorting_order(ctx, values.values, total);

  matrix thresholds = row_range(new_matrix(ctx, total, 1), 0, 0);
  bool *observed = allocate_zeroed(ctx, (size_t)total, sizeof(bool));
  for (int k = 0, events = 0; k < total; k++) {
    const int position = order[k];
    if (thresholds.rows == 0 || values.values[position] > thresholds.values[thresholds.rows - 1])
      thresholds.values[thresholds.rows++] = values.values[position];
    observed[thresholds.rows - 1] |= position < c.event_count;
    if (position < c.event_count) order[events++] = position;
  }
  c.events = values.values;
  c.event_order = order;
  c.points = allocate_zeroed(ctx, (size_t)total + 1, sizeof(curve_point));
  c.points[0] = (curve_point){.value = -INFINITY, .next = INFINITY};
  const curve_point *found = column >= 0 ? probe(p, &c, thresholds, observed) : NULL;
  for (int k = 0; k < thresholds.rows; k++) {
    const curve_point labeled = {.value = thresholds.values[k], .next = INFINITY};
    if (found || observed[k])
      c.count = append_point(c.points, c.count, found ? found + k : &labeled);
  }
  return c;
}

void refine_curve(const problem *p, curve *c, const int *gaps, int count) {
  const int cuts = (int)clamp(2048.0 / count, 8, 1024);
  matrix thresholds = row_range(new_matrix(p->ctx, cuts * count, 1), 0, 0);
  for (int g = 0; g < count; g++) {
    const double from = c->points[gaps[g]].next, to = c->points[gaps[g] + 1].value;
    for (int k = 0; k < cuts; k++) {
      const double share = (double)k / cuts, cut = clamp((1 - share) * from + share * to, from, to);
      if (thresholds.rows == 0 || cut > thresholds.values[thresholds.rows - 1])
        thresholds.values[thresholds.rows++] = cut;
    }
  }
  merge_points(p->ctx, c, probe(p, c, thresholds, NULL), thresholds.rows);
}
