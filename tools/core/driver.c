/* A host for the core on plain malloc, with one block for each allocation. */

#include "driver.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/simd.h"
#include "core/threads.h"

enum { MOST_BLOCKS = 1 << 20 };
static void *blocks[MOST_BLOCKS];
static void **next_block = blocks;

void require(bool holds, const char *name, const char *detail) {
  if (holds) return;
  fprintf(stderr, "Failed: %s, %s\n", name, detail);
  exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size) {
  require(next_block < blocks + MOST_BLOCKS, "allocation", "too many blocks");
  *next_block = malloc(count * size);
  require(*next_block != NULL, "allocation", "no memory");
  return *next_block++;
}

static void *mark(void) { return next_block; }

static void release(const void *marked) {
  while (next_block != marked) free(*--next_block);
}

static void ignore_progress(double share) { (void)share; }
static void never_interrupt(void) {}

double draw_uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return ldexp((double)(state >> 12) + 0.5, -52);
}

double draw_normal(void) {
  const double radius = sqrt(-2 * log(draw_uniform()));
  return radius * cos(2 * acos(-1) * draw_uniform());
}

bool all_finite(matrix m) {
  for (int j = 0; j < m.columns; j++)
    for (int i = 0; i < m.rows; i++)
      if (!isfinite(*cell(m, i, j))) return false;
  return true;
}

enum { THREADS = 4, MOST_TASKS = 9 };

typedef struct {
  int runs[MOST_TASKS], by_worker[THREADS];
} task_counts;

static void count_task(void *data, int index, int worker) {
  task_counts *counts = data;
  for (volatile int step = 0; step < 2000; step++) continue; /* time for another thread to wake */
  counts->runs[index]++;
  counts->by_worker[worker]++;
}

/* Many short jobs, so that threads wake late and find another job than the one that woke them. */
static void run_short_jobs(void) {
  for (int job = 0; job < 5000; job++) {
    const context ctx = {.threads = 1 + job % THREADS};
    const int count = job % MOST_TASKS;
    task_counts counts = {{0}, {0}};
    run_tasks(&ctx, count, INFINITY, count_task, &counts);
    for (int index = 0; index < MOST_TASKS; index++)
      require(counts.runs[index] == (index < count), "threads", "each task runs once");
    for (int worker = ctx.threads; worker < THREADS; worker++)
      require(counts.by_worker[worker] == 0, "threads", "no more workers than were asked for");
  }
}

int main(void) {
  open_thread_pool();
  run_short_jobs();
  block_stack job_blocks = {0};
  const context ctx = {allocate,
                       mark,
                       release,
                       never_interrupt,
                       ignore_progress,
                       .threads = 2,
                       .blocks = &job_blocks};
  for (int vectorised = 0; vectorised < 2; vectorised++) {
    simd_select(vectorised);
    check_audits(&ctx);
    check_heterogeneity(&ctx);
    check_censoring(&ctx);
    check_variances(&ctx);
    check_transport(&ctx);
    const int estimates = run_estimators(&ctx), layers = run_boosting(&ctx);
    printf("%s kernels: %d estimates and %d calibration layers\n",
           simd_uses_avx2 ? "AVX2" : "Portable", estimates, layers);
  }
  release(blocks);
  free_blocks(&job_blocks, NULL);
  close_thread_pool();
  return EXIT_SUCCESS;
}
