#include "core/blocks.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct memory_block {
  _Alignas(max_align_t) struct memory_block *previous;
  size_t bytes;
  bool holds_stack;
} block;

/* malloc() returns a large block to the system, which must then clear each page of the next one.
   So released blocks of this size are kept as spares. */
static const size_t least_spare = 1 << 16;

static void free_spares(block_stack *stack, size_t bytes) {
  for (size_t freed = 0; stack->spares && freed < bytes;) {
    block *spare = stack->spares;
    stack->spares = spare->previous;
    freed += spare->bytes;
    free(spare);
  }
}

/* When no spare fits, some make way for the new block, so that they never raise the peak. */
static block *find_block(block_stack *stack, size_t bytes) {
  if (bytes >= least_spare) {
    for (block **link = &stack->spares; *link; link = &(*link)->previous) {
      block *spare = *link;
      if (spare->bytes < bytes || spare->bytes > bytes + bytes / 8) continue;
      *link = spare->previous;
      return spare;
    }
    free_spares(stack, bytes);
  }
  block *added = malloc(sizeof(block) + bytes);
  if (added) *added = (block){.bytes = bytes};
  return added;
}

void *push_block(block_stack *stack, size_t count, size_t size) {
  if (size > 0 && count > (SIZE_MAX / 2) / size) return NULL;
  block *added = find_block(stack, count * size);
  if (!added) return NULL;
  added->previous = stack->newest;
  stack->newest = added;
  return added + 1;
}

block_stack *push_stack(block_stack *owner) {
  block_stack *added = push_block(owner, 1, sizeof(block_stack));
  if (!added) return NULL;
  owner->newest->holds_stack = true;
  *added = (block_stack){0};
  return added;
}

void pop_blocks(block_stack *stack, const void *mark) {
  while (stack->newest && stack->newest != mark) {
    block *popped = stack->newest;
    stack->newest = popped->previous;
    if (popped->holds_stack) free_blocks((block_stack *)(popped + 1), NULL);
    if (popped->bytes < least_spare) {
      free(popped);
    } else {
      popped->previous = stack->spares;
      stack->spares = popped;
    }
  }
}

void free_blocks(block_stack *stack, const void *mark) {
  pop_blocks(stack, mark);
  free_spares(stack, SIZE_MAX);
}
