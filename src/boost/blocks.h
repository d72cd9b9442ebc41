#ifndef RECTIFY_BOOST_BLOCKS_H
#define RECTIFY_BOOST_BLOCKS_H

#include "core/matrix.h"

/* Rows are dealt to at most this many parts, each with its own sums and scratch. The number of
   parts depends on the rows alone, so threads cannot change a sum. */
enum { MOST_PARTS = 8 };
int count_parts(int rows);

/* Calls visit() on every block of at most BLOCK_ROWS rows, as a task, and polls now and then. */
typedef void (*block_function)(void *data, int first, int count, int part);
void for_each_block(const context *ctx, int rows, double work_per_row, block_function visit,
                    void *data);

/* Scratch that is kept from round to round, since the host reclaims freed memory only lazily. */
typedef struct {
  double *values;
  size_t size;
} workspace;

/* An unfilled matrix that lasts until the next call on `space`. */
matrix reserve(const context *ctx, workspace *space, int rows, int columns);

/* One part's `count` rows of scratch that was reserved with `width` columns for each part. */
static inline matrix part_block(matrix scratch, int part, int width, int count) {
  return row_range(column_range(scratch, part * width, width), 0, count);
}

#endif
