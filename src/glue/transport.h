#ifndef RECTIFY_GLUE_TRANSPORT_H
#define RECTIFY_GLUE_TRANSPORT_H

#include "glue/source_summary.h"
#include "transport/average.h"

/* What averaging and weighting share. */

/* From a list of each row's `codes` and their `count`. */
clustering cells_from_r(SEXP table, int rows);

/* From subgroup_tables() in R, which gives one such list for each term. */
subgroup_set subgroups_from_r(const context *ctx, SEXP tables, int rows);

/* From a list of `columns` and, if `outputs` is positive, `predictions`. */
predicted_rows predicted_from_r(const context *ctx, const source_description *source, SEXP input,
                                int rows, int outputs);

/* A list of the columns of a result, with NA where there is no estimate. */
SEXP transported_to_r(const transported *estimates, int count);

/* A list of `overlap` and `balance`, as in tabulate_overlap() and tabulate_balance(). */
SEXP comparison_to_r(const context *ctx, const source_description *source, const double *means,
                     const double *reweighted);

#endif
