#include "core/distinct.h"

#include <string.h>

static inline size_t find_slot(const key_table *table, uint64_t key) {
  const size_t mask = ((size_t)1 << table->slot_bits) - 1;
  size_t slot = (size_t)(((key ^ (key >> 32)) * 0x9e3779b97f4a7c15U) >> (64 - table->slot_bits));
  while (table->slots[slot] && table->keys[table->slots[slot] - 1] != key) slot = (slot + 1) & mask;
  return slot;
}

/* A quarter full at most, so that probes rarely collide. */
static size_t capacity(const key_table *table) { return (size_t)1 << (table->slot_bits - 2); }

static void resize(const context *ctx, key_table *table, int slot_bits) {
  key_table larger = {.count = table->count, .slot_bits = slot_bits};
  larger.slots = new_ints(ctx, (size_t)1 << slot_bits);
  larger.keys = ctx->allocate(capacity(&larger), sizeof(uint64_t));
  larger.first_rows = ctx->allocate(capacity(&larger), sizeof(int));
  for (int k = 0; k < table->count; k++) {
    larger.keys[k] = table->keys[k];
    larger.first_rows[k] = table->first_rows[k];
    larger.slots[find_slot(&larger, table->keys[k])] = k + 1;
  }
  *table = larger;
}

key_table new_key_table(const context *ctx) {
  key_table table = {0};
  resize(ctx, &table, 10);
  return table;
}

void encode_keys(const context *ctx, key_table *table, const uint64_t *keys, int count,
                 int first_row, int *codes) {
  for (int i = 0; i < count; i++) {
    const size_t slot = find_slot(table, keys[i]);
    if (table->slots[slot]) {
      codes[i] = table->slots[slot];
      continue;
    }
    table->keys[table->count] = keys[i];
    table->first_rows[table->count] = first_row + i;
    codes[i] = table->slots[slot] = ++table->count;
    if ((size_t)table->count == capacity(table)) resize(ctx, table, table->slot_bits + 2);
  }
}
