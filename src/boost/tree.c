/* One regression tree on binned features and the current prediction, grown depth first. A node's
   larger child gets its histogram by subtraction. Under validation each tree sees half of the
   features, a different half in each fold, so that their mean is smooth as a forest is. */
#include <string.h>

#include "boost/auditor.h"
#include "core/sequences.h"
#include "core/vectors.h"

enum { MOST_DEPTH = 7, MOST_NODES = (2 << MOST_DEPTH) - 1 };

typedef struct {
  const audit *task;
  feature_list chosen;
  int depth;
  double penalty, least_curvature, least_gain;
  double search_price; /* a split's gain is cut by this times the log of its rivals */
  matrix histograms;   /* a column for each level */
  int size;
  term nodes[MOST_NODES];
  double values[MOST_NODES];
  split splits[MOST_NODES / 2]; /* the k-th made nodes 2 k + 1, its inside, and 2 k + 2 */
} tree;

typedef struct {
  int index; /* among the tree's nodes */
  int *rows;
  int count;
} node;

static void node_histogram(const tree *t, node at, double *histogram) {
  const audit *task = t->task;
  const row_list list = {at.rows, task->list.values, at.count};
  const double *gradient = column_of(task->derivatives, GRADIENT);
  const double *curvature = column_of(task->derivatives, CURVATURE);
  for (int i = 0; i < at.count; i++)
    list.values[i] = (moments){gradient[at.rows[i]], curvature[at.rows[i]]};
  fill_histogram(task->ctx, task->bins, t->chosen, list, (moments *)histogram);
}

/* Moves the rows inside the split to the front, keeping their order, and counts them. */
static int partition_rows(const audit *task, node at, const split *by) {
  const uint8_t *bins = bins_of(task->bins, by->feature);
  const unsigned first = (unsigned)by->first, width = (unsigned)(by->last - by->first);
  int *outside = (int *)task->list.values, inside_count = 0;
  for (int i = 0; i < at.count; i++) {
    const int row = at.rows[i];
    at.rows[inside_count] = outside[i - inside_count] = row;
    inside_count += bins[row] - first <= width;
  }
  memcpy(at.rows + inside_count, outside, (size_t)(at.count - inside_count) * sizeof(int));
  return inside_count;
}

static double newton_value(const tree *t, moments total) {
  return total[GRADIENT] / (total[CURVATURE] + t->penalty);
}

static node add_node(tree *t, node parent, const split *by, term_shape side) {
  term *added = &t->nodes[t->size];
  *added = bins_term(t->task->bins, by->feature, by->first, by->last);
  added->parent = parent.index;
  added->shape = side;
  t->values[t->size] = newton_value(t, side == SHAPE_INSIDE ? by->inside : by->outside);
  return (node){.index = t->size++};
}

/* Its `first` is 0 when there is none. */
static split choose_split(const tree *t, const moments *histogram) {
  const binned_features *bins = t->task->bins;
  split best = {0};
  double best_merit = -INFINITY;
  for (int k = 0; k < t->chosen.count; k++, histogram += bins->stride) {
    const int j = t->chosen.features[k];
    const split found = best_split(bins, histogram, j, t->penalty, t->least_curvature);
    const double merit = found.gain - t->search_price * bins->features[j].log_splits;
    if (found.gain > t->least_gain && merit > best_merit + 1e-9 * found.gain) {
      best = found;
      best_merit = merit;
    }
  }
  return best;
}

/* The node's histogram is in column `slot`, and the columns after it are free. */
static void grow(tree *t, node at, int level, int slot) {
  double *histogram = column_of(t->histograms, slot);
  const split best = choose_split(t, (const moments *)histogram);
  if (best.first == 0) return;
  t->splits[t->size / 2] = best;
  node inside = add_node(t, at, &best, SHAPE_INSIDE);
  node outside = add_node(t, at, &best, SHAPE_OUTSIDE);
  t->values[at.index] = 0;
  const double most_curvature = fmax(best.inside[CURVATURE], best.outside[CURVATURE]);
  if (level + 1 == t->depth || most_curvature < 2 * t->least_curvature) return;

  inside.rows = at.rows;
  inside.count = partition_rows(t->task, at, &best);
  outside.rows = at.rows + inside.count;
  outside.count = at.count - inside.count;
  const bool inside_is_smaller = inside.count < outside.count;
  const node smaller = inside_is_smaller ? inside : outside;
  double *part = column_of(t->histograms, slot + 1);
  node_histogram(t, smaller, part);
  vector_subtract(t->histograms.rows, histogram, part, histogram);
  grow(t, smaller, level + 1, slot + 1);
  grow(t, inside_is_smaller ? outside : inside, level + 1, slot);
}

typedef uint8_t bytes __attribute__((vector_size(BYTE_LANES), aligned(1), may_alias));

/* Sends every row down the tree by its bins, which is far quicker than evaluating the terms. */
static void fill_leaf_values(const tree *t, double *out) {
  enum { VECTORS = 128, ROWS = VECTORS * BYTE_LANES };
  const binned_features *bins = t->task->bins;
  for (int first = 0, count = 0; first < bins->rows; first += count) {
    count = min_int(ROWS, bins->rows - first);
    bytes places[VECTORS] = {{0}};
    for (int k = 0; k < t->size / 2; k++) {
      const split *by = &t->splits[k];
      const bytes *codes = (const bytes *)(bins_of(bins, by->feature) + first);
      const uint8_t parent = (uint8_t)t->nodes[2 * k + 1].parent, outside = (uint8_t)(2 * k + 2);
      const uint8_t lowest = (uint8_t)by->first, width = (uint8_t)(by->last - by->first);
      /* A true comparison is -1, which turns the outside child into the inside one. */
      for (int v = 0; v * BYTE_LANES < count; v++) {
        const bytes child = (bytes)(codes[v] - lowest <= width) + outside;
        places[v] += (bytes)(places[v] == parent) & (child - parent);
      }
    }
    for (int i = 0; i < count; i++) out[first + i] = t->values[((const uint8_t *)places)[i]];
  }
}

static feature_list choose_features(const audit *task, int earlier_trees) {
  /* The current prediction soon holds each row's own noise, and splitting on it would amplify that.
     So only the first trees see it; the initial prediction is a feature throughout. */
  const int trees_that_see_prediction = 5, least_chosen = 4;
  const int count =
      task->visible.count + (task->view == VIEW_ALL && earlier_trees < trees_that_see_prediction);
  const int wanted = task->is_validated ? max_int((count + 1) / 2, least_chosen) : count;
  feature_list chosen = {task->chosen, 0};
  uint64_t state = (uint64_t)task->fold << 32 | (uint64_t)earlier_trees;
  for (int k = 0; k < count; k++)
    if (next_uniform(&state) * (count - k) < wanted - chosen.count)
      chosen.features[chosen.count++] =
          k < task->visible.count ? task->visible.features[k] : task->features->count;
  return chosen;
}

static bool fit_tree(const audit *task, auditor_memory *memory, correction *found) {
  node root = {.rows = task->list.rows};
  const int rows = task->features->rows;
  for (int i = 0; i < rows; i++) {
    root.rows[root.count] = i;
    root.count += task->weights[i] > 0;
  }
  const double leaf_rows = fmax(sqrt(root.count) / 2, 10) - 0.5;
  tree t = {.task = task,
            .chosen = choose_features(task, memory->fits),
            .depth = (int)clamp(log(root.count) / log(7), 3, MOST_DEPTH - 1) + task->is_validated,
            .least_curvature = leaf_rows * task->row_curvature,
            .size = 1};
  if (task->is_validated) {
    /* Real errors are often many and each too faint to be significant, so every split is made. */
    t.penalty = fmax(2 * t.least_curvature, 4);
    t.least_gain = 1e-9 * task->dispersion;
    /* A feature with many cuts wins by chance over one with few. Every other tree allows for that,
       so that neither a narrow range of a quantity nor a level of a factor is passed over. */
    t.search_price = (memory->fits + task->fold) % 2 * 2 * task->dispersion;
  } else {
    /* With no held-out rows to stop it, a tree makes only splits that chance would seldom offer. */
    t.least_gain = 2 * log(50.0 * (task->visible.count + 1)) * task->dispersion;
  }
  t.histograms = reserve(task->ctx, task->sums, 2 * t.chosen.count * task->bins->stride, t.depth);
  t.values[0] =
      newton_value(&t, (moments){vector_sum(rows, column_of(task->derivatives, GRADIENT)),
                                 vector_sum(rows, column_of(task->derivatives, CURVATURE))});
  if (t.chosen.count > 0 && t.chosen.features[t.chosen.count - 1] == task->features->count)
    bin_prediction(task->bins, task->current);
  node_histogram(&t, root, t.histograms.values);
  grow(&t, root, 0, 0);
  fill_leaf_values(&t, task->direction);
  *found = terms_correction(task->ctx, t.size, t.nodes, t.values);
  return true;
}

/* Trees fit noise freely, so they must make the held-out rows exp(3), or 20, times as likely. */
const auditor tree_auditor = {.name = "tree",
                              .default_eta = 0.15,
                              .patience = 6,
                              .least_gain = 3,
                              .needs_bins = true,
                              .gives_newton_step = true,
                              .fills_direction = true,
                              .is_averaged = true,
                              .fit = fit_tree};
