#ifndef RECTIFY_GLUE_CLUSTERINGS_H
#define RECTIFY_GLUE_CLUSTERINGS_H

#include "glue/glue.h"
#include "variance/clusters.h"

/* The first `rows` rows of each of a list of integer vectors, whose codes count from 1. */
const clustering *clusterings_from_r(const context *ctx, SEXP codes, int rows);

/* The field `cluster`, whose codes run from 1 to at most `rows`. Without it, each row is a unit. */
clustering cluster_field(SEXP list, int rows);

#endif
