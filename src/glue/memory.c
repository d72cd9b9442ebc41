#include "glue/memory.h"

#include <stdint.h>
#include <stdlib.h>

#include "glue/glue.h"

typedef union block {
  union block *previous;
  long double alignment;
} block;

static block *newest;

void *memory_allocate(size_t count, size_t size) {
  const bool fits = size == 0 || count <= (SIZE_MAX / 2) / size;
  block *added = fits ? malloc(sizeof(block) + count * size) : NULL;
  if (!added) glue_raise("abort_memory", Rf_ScalarReal((double)count * (double)size));
  added->previous = newest;
  newest = added;
  return added + 1;
}

void *memory_mark(void) { return newest; }

void memory_release(const void *mark) {
  while (newest && newest != mark) {
    block *previous = newest->previous;
    free(newest);
    newest = previous;
  }
}

static void release_on_exit(void *mark) { memory_release(mark); }

SEXP with_memory(SEXP (*run)(void *arguments), SEXP *arguments) {
  return R_ExecWithCleanup(run, arguments, release_on_exit, newest);
}
