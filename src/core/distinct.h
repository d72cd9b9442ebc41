#ifndef RECTIFY_DISTINCT_H
#define RECTIFY_DISTINCT_H

#include <stdint.h>

#include "core/context.h"

/* Numbers 64-bit keys from 1, in order of first appearance. */
typedef struct {
  uint64_t *keys;  /* by code - 1 */
  int *first_rows; /* by code - 1 */
  int *slots;
  int count;
  int slot_bits;
} key_table;

key_table new_key_table(const context *ctx);

/* Writes the codes of `count` keys, the first of which belongs to row `first_row`. */
void encode_keys(const context *ctx, key_table *table, const uint64_t *keys, int count,
                 int first_row, int *codes);

#endif
