#include "glue/memory.h"

#include "glue/glue.h"

static block_stack blocks;

static void run_out(double bytes) { glue_raise("abort_memory", Rf_ScalarReal(bytes)); }

static void *allocate(size_t count, size_t size) {
  void *added = push_block(&blocks, count, size);
  if (!added) run_out((double)count * (double)size);
  return added;
}

static void *newest_block(void) { return blocks.newest; }

static void release(const void *mark) { pop_blocks(&blocks, mark); }

context memory_context(void) {
  return (context){.allocate = allocate,
                   .mark = newest_block,
                   .release = release,
                   .blocks = &blocks,
                   .run_out = run_out};
}

static void release_on_exit(void *mark) { free_blocks(&blocks, mark); }

SEXP with_memory(SEXP (*run)(void *arguments), SEXP *arguments) {
  return R_ExecWithCleanup(run, arguments, release_on_exit, blocks.newest);
}
