#include "core/order.h"

#include <stdint.h>
#include <string.h>

/* An integer that sorts as the double does. */
static uint64_t sort_key(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | (UINT64_C(1) << 63);
}

/* A radix sort, one byte at a time: several times as fast as qsort() at every size used here. */
int *sorting_order(const context *ctx, const double *values, int count) {
  int *order = new_ints(ctx, (size_t)count);
  const void *mark = ctx->mark();
  int *from = order, *to = new_ints(ctx, (size_t)count);
  uint64_t *keys = allocate_zeroed(ctx, (size_t)count, sizeof(uint64_t));
  int starts[8][257] = {{0}};
  for (int i = 0; i < count; i++) {
    order[i] = i;
    keys[i] = sort_key(values[i]);
    for (int byte = 0; byte < 8; byte++) starts[byte][(keys[i] >> (8 * byte) & 255) + 1]++;
  }
  for (int byte = 0; byte < 8; byte++) {
    int *start = starts[byte];
    for (int digit = 0; digit < 256; digit++) start[digit + 1] += start[digit];
    for (int i = 0; i < count; i++) to[start[keys[from[i]] >> (8 * byte) & 255]++] = from[i];
    int *const filled = to;
    to = from;
    from = filled;
    ctx->poll();
  }
  ctx->release(mark);
  return order; /* an even number of swaps ends where it began */
}

double *sorted_values(const context *ctx, const double *values, int count) {
  const int *order = sorting_order(ctx, values, count);
  double *sorted = new_doubles(ctx, (size_t)count);
  for (int i = 0; i < count; i++) sorted[i] = values[order[i]];
  return sorted;
}

const int *falling_order(const context *ctx, const double *values, int count) {
  double *negated = new_doubles(ctx, (size_t)count);
  for (int i = 0; i < count; i++) negated[i] = -values[i];
  return sorting_order(ctx, negated, count);
}

void count_below(const double *sorted, int n, const double *values, int count, int *below) {
  for (int i = 0; i < count; i++) below[i] = 0;
  for (; n > 1; n -= n / 2) {
    const int half = n / 2;
    for (int i = 0; i < count; i++) below[i] += half & -(sorted[below[i] + half - 1] < values[i]);
  }
  for (int i = 0; i < count; i++) below[i] += sorted[below[i]] < values[i];
}
