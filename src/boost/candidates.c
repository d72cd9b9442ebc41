#include "boost/candidates.h"

/* Sums over bins of g, g x, h, h x and h x^2, for gradient g, curvature h and the line x. */
typedef struct {
  double g, gx, h, hx, hxx;
} line_sums;

static inline void add_bin(line_sums *sums, moments bin, double x) {
  sums->g += bin[GRADIENT];
  sums->gx += bin[GRADIENT] * x;
  sums->h += bin[CURVATURE];
  sums->hx += bin[CURVATURE] * x;
  sums->hxx += bin[CURVATURE] * x * x;
}

/* A few rows alone cannot show a shape. */
static double least_curvature(const audit *task) { return 8 * task->row_curvature; }

static candidate best_indicator(const audit *task, const moments *histogram, int feature) {
  const feature_bins *x = &task->bins->features[feature];
  const split best = best_split(task->bins, histogram, feature, 0, least_curvature(task));
  if (best.gain <= 0) return (candidate){0};
  const double rivals = x->count <= 2 ? 1 : x->is_factor ? x->count : 2 * sqrt(x->count);
  candidate found = {.factor = bins_term(task->bins, feature, best.first, best.last),
                     .evidence = best.gain / task->dispersion,
                     .log_rivals = log(rivals)};
  /* The side that is further off is the one to correct. */
  const moments squares = {best.inside[GRADIENT] * best.inside[GRADIENT],
                           best.outside[GRADIENT] * best.outside[GRADIENT]};
  if (squares[1] * best.inside[CURVATURE] > squares[0] * best.outside[CURVATURE])
    found.factor.shape = SHAPE_OUTSIDE;
  return found;
}

/* The hinge max(x - knot, 0), judged by what it adds to a constant and the line. */
static candidate best_hinge(const audit *task, const feature_bins *x, const moments *bins,
                            line_sums all) {
  const double mean = all.hx / all.h, spread = all.hxx - mean * all.hx;
  const double level = all.g / all.h, slope = (all.gx - mean * all.g) / spread;
  const double least = least_curvature(task), per_curvature = 1 / all.h, per_spread = 1 / spread;
  candidate found = {.factor = x->line, .is_hinge = true, .log_rivals = log(3)};
  line_sums above = {0};
  double best = 0;
  for (int b = x->count; b > 1; b--) {
    add_bin(&above, bins[b], x->means[b]);
    if (above.h < least || all.h - above.h < least) continue;
    const double knot = (x->edges[b - 1] - x->line.center) * x->line.scale;
    const double sum = above.hx - knot * above.h, with_x = above.hxx - knot * above.hx;
    const double with_line = with_x - mean * sum, square = with_x - knot * sum;
    const double variance = square - sum * sum * per_curvature - with_line * with_line * per_spread;
    const double score = above.gx - knot * above.g - level * sum - slope * with_line;
    if (variance > 1e-6 * square && score * score > best * (1 + 1e-9) * variance &&
        x->edges[b - 1] > x->line.lower && x->edges[b - 1] < x->line.upper) {
      best = score * score / variance;
      const bool rises = above.h < (0.5 + 1e-9) * all.h;
      found.factor.center = x->edges[b - 1];
      found.factor.lower = rises ? x->edges[b - 1] : x->line.lower;
      found.factor.upper = rises ? x->line.upper : x->edges[b - 1];
    }
  }
  found.evidence = best / task->dispersion;
  return found;
}

static candidate better(candidate a, candidate b) {
  return b.evidence > 0 && candidate_merit(&b) > candidate_merit(&a) ? b : a;
}

candidate best_candidate(const audit *task, const moments *histogram, int feature) {
  const feature_bins *x = &task->bins->features[feature];
  const candidate indicator = best_indicator(task, histogram, feature);
  if (x->is_factor || x->count <= 2) return indicator;

  const moments *bins = histogram + (size_t)feature * (size_t)task->bins->stride;
  line_sums all = {0};
  for (int b = 1; b <= x->count; b++) add_bin(&all, bins[b], x->means[b]);
  if (all.h < 2 * least_curvature(task)) return indicator;
  const double mean = all.hx / all.h, spread = all.hxx - mean * all.hx;
  if (!(spread > 1e-6 * all.hxx)) return indicator;
  const double score = all.gx - mean * all.g;
  const candidate line = {.factor = x->line, .evidence = score * score / spread / task->dispersion};
  return better(better(line, best_hinge(task, x, bins, all)), indicator);
}
