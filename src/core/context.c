#include "core/context.h"

#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

void *allocate_zeroed(const context *ctx, size_t count, size_t size) {
  const size_t at_least_one = count > 0 ? count : 1;
  return memset(ctx->allocate(at_least_one, size), 0, at_least_one * size);
}

double *new_doubles(const context *ctx, size_t count) {
  return allocate_zeroed(ctx, count, sizeof(double));
}

int *new_ints(const context *ctx, size_t count) { return allocate_zeroed(ctx, count, sizeof(int)); }

double *copy_doubles(const context *ctx, const double *values, size_t count) {
  return memcpy(ctx->allocate(count > 0 ? count : 1, sizeof(double)), values,
                count * sizeof(double));
}

void run_tasks(const context *ctx, int count, double work, task_function task, void *data) {
  const double least_threaded_work = 1e6;
  if (ctx->threads > 1 && count > 1 && work >= least_threaded_work) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(ctx->threads) schedule(dynamic)
    for (int index = 0; index < count; index++) task(data, index, omp_get_thread_num());
    return;
#endif
  }
  for (int index = 0; index < count; index++) task(data, index, 0);
}
