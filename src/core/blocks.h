#ifndef RECTIFY_BLOCKS_H
#define RECTIFY_BLOCKS_H

#include <stddef.h>

/* A stack of malloc() blocks, for one thread at a time. It is empty when zeroed. */
typedef struct {
  struct memory_block *newest; /* also the mark of everything pushed so far */
  struct memory_block *spares;
} block_stack;

/* These two return NULL when there is no memory. */
void *push_block(block_stack *stack, size_t count, size_t size);
/* An empty stack, whose blocks are freed when it is popped from `owner`. */
block_stack *push_stack(block_stack *owner);

/* Both release what was pushed since `mark`. The first keeps large blocks to be used again. */
void pop_blocks(block_stack *stack, const void *mark);
void free_blocks(block_stack *stack, const void *mark);

#endif
