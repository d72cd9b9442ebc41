#include "boost/bins.h"

#include <string.h>

#include <R_ext/Utils.h>

#include "core/sequences.h"
#include "core/threads.h"
#include "core/vectors.h"

enum { SAMPLE_PER_BIN = 24, MOST_SAMPLED = SAMPLE_PER_BIN * MOST_BINS + 2 };

/* Sorted values from rows spread by the golden ratio, which no periodic row order can follow. The
   extremes are among them, so that a rare value of an indicator gets its bin. */
static int sorted_sample(const variable *x, int rows, int wanted, double *sample) {
  double least = INFINITY, most = -INFINITY;
  int present = 0, size = 0;
  for (int i = 0; i < rows; i++) {
    const double value = variable_value(x, i);
    least = value < least ? value : least;
    most = value > most ? value : most;
    present += !isnan(value);
  }
  if (present == 0) return 0;
  double position = 0;
  for (int i = 0; i < rows && size < wanted; i++) {
    const double value = variable_value(x, present <= wanted ? i : (int)(position * rows));
    if (!isnan(value)) sample[size++] = value;
    position += position + GOLDEN_FRACTION >= 1 ? GOLDEN_FRACTION - 1 : GOLDEN_FRACTION;
  }
  sample[size++] = least;
  sample[size++] = most;
  R_qsort(sample, 1, (size_t)size);
  return size;
}

/* How many sampled values go in a bin. A value that would fill a bin takes only one, however common
   it is, so that an amount that is mostly zero keeps its detail elsewhere. */
static int bin_spacing(const double *sample, int size, int wanted) {
  const int even = (size + wanted - 1) / wanted;
  int left = size;
  for (int first = 0, last = 0; first < size; first = last) {
    while (last < size && sample[last] == sample[first]) last++;
    if (last - first < even || wanted == 1) continue;
    left -= last - first;
    wanted--;
  }
  return max_int((left + wanted - 1) / wanted, 1);
}

/* Cuts midway between distinct values: at all of them if they are few, or else near quantiles. */
static void choose_edges(const double *sample, int size, int wanted, feature_bins *bins) {
  int distinct = 1, last_cut = 0;
  for (int i = 1; i < size; i++) distinct += sample[i] > sample[i - 1];
  const int spacing = distinct <= wanted ? 1 : bin_spacing(sample, size, wanted);
  bins->edges[0] = -INFINITY;
  bins->count = 1;
  for (int i = 1; i < size && bins->count < wanted; i++) {
    const bool starts_long_tie = sample[min_int(i + spacing, size) - 1] == sample[i];
    if (sample[i] > sample[i - 1] && (i - last_cut >= spacing || starts_long_tie)) {
      bins->edges[bins->count++] = sample[i - 1] / 2 + sample[i] / 2;
      last_cut = i;
    }
  }
  for (int b = bins->count; b < MOST_BINS + 2; b++) bins->edges[b] = INFINITY;
}

/* A line may run on for half the width of the data's bulk on either side, and is flat beyond. */
static term standard_line(feature_role role, int index, const double *sample, int size) {
  const int trimmed = sample[size / 200 + 1] < sample[size - 2 - size / 200] ? size / 200 + 1 : 0;
  const double low = sample[trimmed], high = sample[size - 1 - trimmed], width = high - low;
  term line = {0, index, SHAPE_RAMP, low - width / 2, high + width / 2, 0, 0};
  double squares = 0;
  for (int i = 0; i < size; i++) line.center += clamp(sample[i], line.lower, line.upper) / size;
  for (int i = 0; i < size && width > 0; i++) {
    const double deviation = (clamp(sample[i], line.lower, line.upper) - line.center) / width;
    squares += deviation * deviation;
  }
  if (squares > 0 && isfinite(1 / width)) line.scale = sqrt(size / squares) / width;
  if (role == FEATURE_SCORE) {
    line.lower = -INFINITY;
    line.upper = INFINITY;
  }
  return line;
}

static void bin_quantity(const feature_set *features, int index, int wanted, binned_features *all) {
  const variable *x = &features->columns[index];
  feature_bins *bins = &all->features[index];
  double sample[MOST_SAMPLED];
  const int size = sorted_sample(x, all->rows, SAMPLE_PER_BIN * wanted, sample);
  if (size == 0) return;
  choose_edges(sample, size, wanted, bins);
  const term line = bins->line = standard_line(features->roles[index], index, sample, size);
  int top = 1;
  while (2 * top < bins->count) top *= 2;
  uint8_t *out = bins_of(all, index);
  enum { BATCH = 8 }; /* independent searches overlap in the processor */
  for (int first = 0; first < all->rows; first += BATCH) {
    const int count = min_int(BATCH, all->rows - first);
    double values[BATCH] = {0};
    int below[BATCH] = {0};
    for (int i = 0; i < count; i++) values[i] = variable_value(x, first + i);
    for (int jump = top; jump > 0; jump /= 2)
#pragma GCC unroll 8
      for (int i = 0; i < BATCH; i++) below[i] += jump * (values[i] > bins->edges[below[i] + jump]);
    for (int i = 0; i < count; i++) {
      const int bin = isnan(values[i]) ? 0 : below[i] + 1;
      out[first + i] = (uint8_t)bin;
      bins->rows_in[bin]++;
      if (bin > 0) bins->means[bin] += clamp(values[i], line.lower, line.upper) - line.center;
    }
  }
  for (int b = 1; b <= bins->count; b++)
    bins->means[b] *= line.scale / max_int(bins->rows_in[b], 1);
}

/* Ties go to the level that comes first in the data, so that the order of levels never matters. */
static void bin_factor(const context *ctx, const variable *x, int index, binned_features *all) {
  feature_bins *bins = &all->features[index];
  const void *mark = ctx->mark();
  const size_t slots = (size_t)x->levels + 1;
  int *counts = new_ints(ctx, slots), *seen = new_ints(ctx, slots), *bin = new_ints(ctx, slots);
  int distinct = 0;
  for (int i = 0; i < all->rows; i++) {
    const int level = variable_level(x, i);
    if (level > 0 && counts[level]++ == 0) seen[distinct++] = level;
  }
  bins->is_factor = true;
  bins->count = min_int(distinct, MOST_BINS);
  for (int k = 0; k < distinct; k++) bin[seen[k]] = bins->count + 1;
  for (int b = 1; b <= bins->count; b++) {
    int best = 0;
    for (int k = 0; k < distinct; k++)
      if (counts[seen[k]] > counts[best]) best = seen[k];
    bins->levels[b] = best;
    bin[best] = b;
    counts[best] = 0;
  }
  for (int i = 0; i < all->rows; i++)
    bins->rows_in[bins_of(all, index)[i] = (uint8_t)bin[variable_level(x, i)]]++;
  ctx->release(mark);
}

typedef struct {
  const feature_set *features;
  binned_features *bins;
  int first, wanted;
} binning;

static void bin_task(void *data, int task, int worker) {
  (void)worker;
  const binning *job = data;
  const int j = job->first + task;
  if (job->features->columns[j].levels == 0) bin_quantity(job->features, j, job->wanted, job->bins);
}

binned_features bin_features(const context *ctx, const feature_set *features) {
  const int rows = features->rows;
  const size_t padded_rows = ((size_t)rows / BYTE_LANES + 1) * BYTE_LANES;
  binned_features bins = {
      .features = allocate_zeroed(ctx, (size_t)features->count + 1, sizeof(feature_bins)),
      .count = features->count + 1,
      .rows = rows,
      .padded_rows = padded_rows,
      .codes = allocate_zeroed(ctx, (size_t)features->count + 1, padded_rows)};
  binning job = {features, &bins, 0, (int)clamp(sqrt(rows), 16, MOST_BINS)};
  for (; job.first < features->count; job.first += 4 * ctx->threads) {
    const int count = min_int(4 * ctx->threads, features->count - job.first);
    run_tasks(ctx, count, 25.0 * count * rows, bin_task, &job);
    ctx->poll();
  }
  bins.features[features->count].count = job.wanted;
  for (int j = 0; j < bins.count; j++) {
    if (j < features->count && features->columns[j].levels > 0) {
      bin_factor(ctx, &features->columns[j], j, &bins);
      ctx->poll();
    }
    feature_bins *x = &bins.features[j];
    if (x->count > 2) x->log_splits = log(x->is_factor ? x->count : 2 * sqrt(x->count));
    bins.stride = max_int(bins.stride, x->count + 2);
  }
  return bins;
}

binned_features copy_bins(const context *ctx, const binned_features *bins) {
  const size_t count = (size_t)bins->count;
  binned_features copy = *bins;
  copy.features = memcpy(ctx->allocate(count, sizeof(feature_bins)), bins->features,
                         count * sizeof(feature_bins));
  copy.codes =
      memcpy(ctx->allocate(count, bins->padded_rows), bins->codes, count * bins->padded_rows);
  return copy;
}

void bin_prediction(binned_features *bins, const double *current) {
  feature_bins *own = &bins->features[bins->count - 1];
  double least = INFINITY, most = -INFINITY;
  for (int i = 0; i < bins->rows; i++) {
    least = current[i] < least ? current[i] : least;
    most = current[i] > most ? current[i] : most;
  }
  const double width = (most - least) / own->count, per_unit = width > 1e-12 ? 1 / width : 0;
  for (int b = 1; b < own->count; b++) own->edges[b] = least + b * width;
  own->edges[0] = -INFINITY;
  own->edges[own->count] = INFINITY;
  uint8_t *out = bins_of(bins, bins->count - 1);
  const double last = own->count - 1;
  for (int i = 0; i < bins->rows; i++) {
    const double position = (current[i] - least) * per_unit;
    out[i] = (uint8_t)(1 + (position < last ? position : last));
  }
}

term bins_term(const binned_features *bins, int feature, int first, int last) {
  const feature_bins *x = &bins->features[feature];
  term indicator = {0, feature, SHAPE_INSIDE, -INFINITY, INFINITY, 0, 1};
  if (!x->is_factor) {
    indicator.lower = x->edges[first - 1];
    indicator.upper = x->edges[last];
  } else if (first == last) {
    indicator.lower = x->levels[first] - 0.5;
    indicator.upper = x->levels[first] + 0.5;
  }
  return indicator;
}
