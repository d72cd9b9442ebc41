#ifndef RECTIFY_JOBS_H
#define RECTIFY_JOBS_H

#include "core/context.h"

/* A job is a task that may allocate. Each is given a context of one thread, whose polls do nothing,
   so jobs must be short. What a job does not release lasts as long as its `job_pool`. */
typedef struct job_pool job_pool;
typedef void (*job_function)(const context *ctx, void *data, int index, int worker);

/* The pool lasts until the host releases it, as any allocation does. */
job_pool *new_job_pool(const context *ctx, int workers);

/* Runs the job for each index below `count`, with worker below the pool's `workers`. */
void run_jobs(job_pool *pool, int count, job_function job, void *data);

#endif
