#ifndef RECTIFY_GROUPS_LIMITS_H
#define RECTIFY_GROUPS_LIMITS_H

#include "groups/records.h"

/* Brings each group's shares within 0 and 1, and keeps their sum. */
void bound_shares(const group_term *term);

/* Brings each shrunk mean within the ends of the outcome's scale, where the labels show it to have
   any, and records them for its interval. */
void bound_shrunk_means(const group_records *records, const group_term *term);

#endif
