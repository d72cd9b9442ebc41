#ifndef RECTIFY_VECTORS_H
#define RECTIFY_VECTORS_H

#include <stdbool.h>
#include <stdint.h>

/* Vectorised loops over `n` doubles, safe inside tasks. `out` may be one of the inputs. */

double vector_sum(int n, const double *x);
double vector_dot(int n, const double *x, const double *y);
/* The weighted sums of x - center and of its square, as out[0] and out[1]. */
void vector_moments(int n, const double *x, double center, const double *weights, double *out);

typedef struct {
  double lower, upper;
} value_range;
value_range vector_range(int n, const double *x);

void vector_fill(int n, double value, double *out);
/* out = (x - center) * scale */
void vector_affine(int n, const double *x, double center, double scale, double *out);
/* out += factor * x */
void vector_add_scaled(int n, double factor, const double *x, double *out);
/* out += x * y */
void vector_add_product(int n, const double *x, const double *y, double *out);
void vector_multiply(int n, const double *x, const double *y, double *out);
/* out = x * y - factor * z */
void vector_product_less(int n, const double *x, const double *y, double factor, const double *z,
                         double *out);
void vector_subtract(int n, const double *x, const double *y, double *out);
void vector_clamp(int n, const double *x, double lower, double upper, double *out);
/* out = (x - center) * scale, or its square, for x clamped to the range. */
void vector_clamped_power(int n, const double *x, value_range range, double center, double scale,
                          bool squares, double *out);
/* Rises in a straight line from 0 at `from` to 1 at `to`, and is flat beyond them. */
void vector_ramp(int n, const double *x, double from, double to, double *out);
/* Stirs each value's bits into its entry of `hashes`. */
void vector_hash(int n, const double *x, uint64_t *hashes);

/* Within two units in the last place; arguments are clamped to [-700, 700]. */
void vector_exp(int n, const double *x, double *out);
/* For positive, normal x. */
void vector_log(int n, const double *x, double *out);
/* out = 1 / (1 + exp(-x)) */
void vector_logistic(int n, const double *x, double *out);

/* Kish's effective number of rows, for weights of which the largest is neither huge nor tiny. */
static inline double kish_size(int n, const double *weights) {
  const double total = vector_sum(n, weights);
  return total * total / vector_dot(n, weights, weights);
}

static inline double clamp(double x, double lower, double upper) {
  return x < lower ? lower : x > upper ? upper : x;
}

/* Does any value differ from both ends of the range by more than rounding? */
static inline bool has_inner_value(int n, const double *x, value_range range) {
  const double margin = 1e-7 * (range.upper - range.lower);
  for (int i = 0; i < n; i++)
    if (x[i] > range.lower + margin && x[i] < range.upper - margin) return true;
  return false;
}

/* Costs next to nothing when the first value is not zero. */
bool has_only_zeros(int n, const double *x);
static inline bool is_all_zero(int n, const double *x) { return x[0] == 0 && has_only_zeros(n, x); }

/* Centring such a column would gain no digits, and products skip its zeros. */
static inline bool is_mostly_zero(int n, const double *x) {
  int spare = n / 64;
  for (int i = 0; i < n && spare >= 0; i++) spare -= x[i] != 0;
  return spare >= 0;
}

static inline int min_int(int a, int b) { return a < b ? a : b; }
static inline int max_int(int a, int b) { return a > b ? a : b; }

#endif
