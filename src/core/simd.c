#include "core/simd.h"

bool simd_uses_avx2 = false;

void simd_select(bool allowed) {
#ifdef RECTIFY_HAS_AVX2
  simd_uses_avx2 = allowed && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  (void)allowed;
#endif
}
