/* One regression tree on binned features and the current prediction, grown depth first. A node's
   larger child gets its histogram by subtraction. */
#include <string.h>

#include "boost/auditor.h"
#include "core/vectors.h"

enum { MOST_DEPTH = 6, MOST_NODES = (2 << MOST_DEPTH) - 1 };

typedef struct {
  const audit *task;
  int depth, features;
  double penalty, least_curvature, least_gain;
  double chance_gain; /* what the best split of pure noise would gain */
  matrix histograms;  /* a column for each level */
  int size;
  term nodes[MOST_NODES];
  double values[MOST_NODES];
} tree;

typedef struct {
  int index; /* among the tree's nodes */
  int *rows;
  int count;
  moments total;
} node;

static void node_histogram(const audit *task, node at, double *histogram) {
  const row_list list = {at.rows, task->list.values, at.count};
  for (int i = 0; i < at.count; i++)
    list.values[i] = (moments){*cell(task->derivatives, at.rows[i], GRADIENT),
                               *cell(task->derivatives, at.rows[i], CURVATURE)};
  fill_histogram(task->ctx, task->bins, list, (moments *)histogram);
}

/* Moves the rows inside the split to the front, keeping their order, and counts them. */
static int partition_rows(const audit *task, node at, const split *by) {
  const uint8_t *bins = bin_of(task->bins, by->feature, 0);
  const unsigned first = (unsigned)by->first, width = (unsigned)(by->last - by->first);
  int *outside = (int *)task->list.values, inside_count = 0;
  for (int i = 0; i < at.count; i++) {
    const int row = at.rows[i];
    at.rows[inside_count] = outside[i - inside_count] = row;
    inside_count += bins[(size_t)row * PACK] - first <= width;
  }
  memcpy(at.rows + inside_count, outside, (size_t)(at.count - inside_count) * sizeof(int));
  return inside_count;
}

static double newton_value(const tree *t, moments total) {
  return total[GRADIENT] / (total[CURVATURE] + t->penalty);
}

/* A child departs from its parent's value as far as the split's gain exceeds chance. */
static node add_node(tree *t, node parent, const split *by, term_shape side) {
  const double trust = fmax(1 - t->chance_gain / by->gain, 0.1);
  const moments total = side == SHAPE_INSIDE ? by->inside : by->outside;
  term *added = &t->nodes[t->size];
  *added = bins_term(t->task->bins, by->feature, by->first, by->last);
  added->parent = parent.index;
  added->shape = side;
  t->values[t->size] =
      t->values[parent.index] + trust * (newton_value(t, total) - newton_value(t, parent.total));
  return (node){.index = t->size++, .total = total};
}

/* The node's histogram is in column `slot`, and the columns after it are free. */
static void grow(tree *t, node at, int level, int slot) {
  const audit *task = t->task;
  double *histogram = column_of(t->histograms, slot);
  split best = {.gain = t->least_gain};
  for (int j = 0; j < t->features; j++) {
    const split found =
        best_split(task->bins, (const moments *)histogram, j, t->penalty, t->least_curvature);
    if (found.gain > best.gain * (1 + 1e-9)) best = found;
  }
  if (best.first == 0) return;
  node inside = add_node(t, at, &best, SHAPE_INSIDE);
  node outside = add_node(t, at, &best, SHAPE_OUTSIDE);
  t->values[at.index] = 0;
  if (level + 1 == t->depth) return;

  inside.rows = at.rows;
  inside.count = partition_rows(task, at, &best);
  outside.rows = at.rows + inside.count;
  outside.count = at.count - inside.count;
  const bool inside_is_smaller = inside.count < outside.count;
  const node smaller = inside_is_smaller ? inside : outside;
  double *part = column_of(t->histograms, slot + 1);
  node_histogram(task, smaller, part);
  vector_subtract(t->histograms.rows, histogram, part, histogram);
  grow(t, smaller, level + 1, slot + 1);
  grow(t, inside_is_smaller ? outside : inside, level + 1, slot);
}

static bool fit_tree(const audit *task, auditor_memory *memory, correction *found) {
  /* The current prediction soon holds each row's own noise, and splitting on it would amplify that.
     So only the first trees see it; the initial prediction is a feature throughout. */
  const int trees_that_see_prediction = 5;
  const bool sees_prediction = memory->fits < trees_that_see_prediction;
  node root = {.rows = task->list.rows};
  for (int i = 0; i < task->features->rows; i++) {
    root.rows[root.count] = i;
    root.count += task->weights[i] > 0;
    root.total +=
        (moments){*cell(task->derivatives, i, GRADIENT), *cell(task->derivatives, i, CURVATURE)};
  }
  const double leaf_rows = fmax(sqrt(root.count) / 2, 10) - 0.5;
  tree t = {.task = task,
            .depth = (int)clamp(log(root.count) / log(7), 3, MOST_DEPTH),
            .least_curvature = leaf_rows * task->row_curvature,
            .features = task->features->count + sees_prediction,
            .size = 1};
  if (task->is_validated) {
    t.penalty = fmax(2 * t.least_curvature, 4);
    t.least_gain = 2 * task->dispersion;
    t.chance_gain = 2 * log(3.0 * task->bins->count) * task->dispersion;
  } else {
    /* With no held-out rows to stop it, a tree makes only splits that chance would seldom offer. */
    t.least_gain = 2 * log(50.0 * task->bins->count) * task->dispersion;
  }
  t.histograms = reserve(task->ctx, task->sums, 2 * histogram_size(task->bins), t.depth);
  t.values[0] = newton_value(&t, root.total);
  if (sees_prediction) bin_prediction(task->bins, task->current);
  node_histogram(task, root, t.histograms.values);
  grow(&t, root, 0, 0);
  *found = terms_correction(task->ctx, t.size, t.nodes, t.values);
  return true;
}

const auditor tree_auditor = {.name = "tree",
                              .default_eta = 0.25,
                              .patience = 10,
                              .needs_bins = true,
                              .gives_newton_step = true,
                              .fit = fit_tree};
