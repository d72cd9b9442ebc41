#ifndef RECTIFY_SIMD_H
#define RECTIFY_SIMD_H

#include <stdbool.h>
#include <stdint.h>

/* Four doubles, at any alignment. Macros stand in for functions because passing a vector by value
   has a different ABI with and without AVX. */
enum { LANES = 4 };
typedef double vector __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t vector_bits __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t unsigned_bits __attribute__((vector_size(32), aligned(8), may_alias));

#define LOAD(pointer) (*(const vector *)(pointer))
#define STORE(pointer, value) (*(vector *)(pointer) = (value))
#define SPLAT(value) ((vector){(value), (value), (value), (value)})
#define SUM_LANES(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))
#define SELECT(test, yes, no)                                                                      \
  ((vector)(((vector_bits)(test) & (vector_bits)(yes)) |                                           \
            (~(vector_bits)(test) & (vector_bits)(no))))

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Chooses AVX2 where it is `allowed` and the processor has it. Call outside tasks. */
void simd_select(bool allowed);
extern bool simd_uses_avx2;

/* KERNEL(name, (parameters), (arguments)) { body } defines void name(parameters), compiled once
   plainly and once for AVX2. Other systems misalign the stack or fail to link the second. */
#if defined(__x86_64__) && defined(__linux__)
#define RECTIFY_HAS_AVX2
#define KERNEL(name, parameters, arguments)                                                        \
  ALWAYS_INLINE void name##_body parameters;                                                       \
  __attribute__((target("avx2,fma"))) static void name##_avx2 parameters {                         \
    name##_body arguments;                                                                         \
  }                                                                                                \
  void name parameters {                                                                           \
    if (simd_uses_avx2)                                                                            \
      name##_avx2 arguments;                                                                       \
    else                                                                                           \
      name##_body arguments;                                                                       \
  }                                                                                                \
  ALWAYS_INLINE void name##_body parameters
#else
#define KERNEL(name, parameters, arguments) void name parameters
#endif

#endif
