#ifndef RECTIFY_GROUPS_DIRECT_H
#define RECTIFY_GROUPS_DIRECT_H

#include "groups/means.h"

/* Each group's estimate from its own labels, with what its interval needs. A group with no label
   gets only what shrink_groups() needs. */
void estimate_directly(const context *ctx, const group_records *records, group_rule rule,
                       const group_term *term);

#endif
