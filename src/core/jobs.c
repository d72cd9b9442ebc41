#include "core/jobs.h"

#include <math.h>
#include <setjmp.h>

#include "core/threads.h"

typedef struct {
  block_stack *blocks;
  double refused; /* the bytes that could not be had, or 0 */
  jmp_buf escape;
} worker_memory;

struct job_pool {
  context host;
  worker_memory *memories;
  job_function job;
  void *data;
};

static _Thread_local worker_memory *own_memory;

static void *allocate_in_job(size_t count, size_t size) {
  void *added = push_block(own_memory->blocks, count, size);
  if (added) return added;
  own_memory->refused = fmax((double)count * (double)size, 1);
  longjmp(own_memory->escape, 1);
}

static void *mark_in_job(void) { return own_memory->blocks->newest; }

static void release_in_job(const void *mark) { pop_blocks(own_memory->blocks, mark); }

static void skip_poll(void) {}
static void skip_progress(double share) { (void)share; }

static const context job_context = {.allocate = allocate_in_job,
                                    .mark = mark_in_job,
                                    .release = release_in_job,
                                    .poll = skip_poll,
                                    .progress = skip_progress,
                                    .threads = 1};

job_pool *new_job_pool(const context *ctx, int workers) {
  job_pool *pool = ctx->allocate(1, sizeof(job_pool));
  *pool = (job_pool){.host = *ctx,
                     .memories = allocate_zeroed(ctx, (size_t)workers, sizeof(worker_memory))};
  pool->host.threads = workers;
  for (int worker = 0; worker < workers; worker++) {
    pool->memories[worker].blocks = push_stack(ctx->blocks);
    if (!pool->memories[worker].blocks) ctx->run_out(sizeof(block_stack));
  }
  return pool;
}

static void run_job(void *data, int index, int worker) {
  const job_pool *pool = data;
  own_memory = &pool->memories[worker];
  if (setjmp(own_memory->escape) == 0) pool->job(&job_context, pool->data, index, worker);
}

void run_jobs(job_pool *pool, int count, job_function job, void *data) {
  pool->job = job;
  pool->data = data;
  run_tasks(&pool->host, count, INFINITY, run_job, pool);
  for (int worker = 0; worker < pool->host.threads; worker++)
    if (pool->memories[worker].refused > 0) pool->host.run_out(pool->memories[worker].refused);
  pool->host.poll();
}
