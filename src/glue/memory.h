#ifndef RECTIFY_GLUE_MEMORY_H
#define RECTIFY_GLUE_MEMORY_H

#include <Rinternals.h>

#include "core/context.h"

/* A context with only its memory filled in: a stack of malloc() blocks, which raises a
   rectify_error when there are no more. R_alloc() would do the same, but its volume sets off R's
   garbage collector, which then takes a third of a medium fit's time; and sanitizers can't see its
   bounds. */
context memory_context(void);

/* Runs an entry point and frees what it allocated, also after an error or an interrupt. */
SEXP with_memory(SEXP (*run)(void *arguments), SEXP *arguments);

#endif
