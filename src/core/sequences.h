#ifndef RECTIFY_SEQUENCES_H
#define RECTIFY_SEQUENCES_H

#include <stdint.h>

/* Fixed sequences that stand in for random numbers, so that no answer depends on a seed. */

/* The fractional parts of its multiples fill [0, 1) evenly, and follow no period. */
#define GOLDEN_FRACTION 0.6180339887498949

/* SplitMix64, scaled to lie strictly between 0 and 1. */
static inline double next_uniform(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

#endif
