#ifndef RECTIFY_GROUPS_UNLABELED_H
#define RECTIFY_GROUPS_UNLABELED_H

#include "groups/records.h"

/* The overall estimate takes the predictions to err in the groups with no label as they do in the
   others. Its variance allows for that only as far as chance leaves groups without one. */

/* Sets the term's `excess_unlabeled`, if the labeled `units` leave more of its rows in such groups
   than a random sample within strata would once in a thousand times. */
void measure_unlabeled_excess(const context *ctx, const group_records *records, int units,
                              group_term *term);

/* Adds to the variance of the overall means, the first of `terms`, for the term that needs most. */
void allow_for_unlabeled(const group_records *records, const group_term *terms, int count);

#endif
