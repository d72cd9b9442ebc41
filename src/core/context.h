#ifndef RECTIFY_CONTEXT_H
#define RECTIFY_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/blocks.h"

/* What the core needs from its host. The host owns all memory and frees it when the call ends, so
   `allocate`, `poll` and `progress` may leave by a long jump. None of these may be called inside a
   task. */
typedef struct {
  void *(*allocate)(size_t count, size_t size); /* never returns NULL */
  void *(*mark)(void);
  void (*release)(const void *mark); /* frees everything allocated since `mark` */
  void (*poll)(void);                /* lets the user interrupt */
  void (*progress)(double share);    /* polls, and tells the user what share of the job is done */
  int threads;
  block_stack *blocks;           /* the host's, on which core/jobs.c puts a stack for each worker */
  void (*run_out)(double bytes); /* reports that there was no memory, and does not return */
} context;

/* Zero-filled memory. */
void *allocate_zeroed(const context *ctx, size_t count, size_t size);
double *new_doubles(const context *ctx, size_t count);
int *new_ints(const context *ctx, size_t count);

double *copy_doubles(const context *ctx, const double *values, size_t count);

#endif
