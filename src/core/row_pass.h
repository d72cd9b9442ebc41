#ifndef RECTIFY_ROW_PASS_H
#define RECTIFY_ROW_PASS_H

#include "core/matrix.h"

/* What a pass leaves behind: `added` totals, then `maxima` running maxima. Results for two sets of
   rows combine into the result for their union. */
typedef struct {
  double *values;
  size_t added;
  size_t maxima;
} row_sums;

/* Folds `count` <= BLOCK_ROWS rows, from `first`, into `sums`. It runs inside a task. */
typedef void (*block_function)(const void *data, int first, int count, matrix scratch,
                               double *sums);

typedef struct {
  block_function add_block;
  const void *data;
  int rows;
  int scratch_columns; /* each has BLOCK_ROWS rows */
  double work_per_row; /* arithmetic operations, roughly */
  size_t added;
  size_t maxima;
} row_pass;

/* Threaded and interruptible. The result does not depend on the number of threads. */
row_sums run_row_pass(const context *ctx, const row_pass *pass);

#endif
