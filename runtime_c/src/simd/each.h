/* Compiles this build's kernels once for each instruction set.
 *
 * A kernel is written against the names below. Each set's header defines them, and ISA() gives every
 * definition a suffix of its own. The header also defines:
 *
 *   LANES                    floats in a Vec
 *   TARGET                   what lets a function use the set without compiler flags
 *   TILE_ROWS, TILE_VECTORS  the largest block of sums that its registers hold
 *   TILE_GRAIN               the vectors that a narrower block's width is a multiple of */

#define VECTOR_FUNCTION INLINE TARGET
/* Whether touching part of a vector costs no more than touching all of it. */
#define IS_MASKING_FREE (LANES == 16)

#define Vec ISA(Vec)
#define vec_splat ISA(vec_splat)
#define vec_load ISA(vec_load)
#define vec_store ISA(vec_store)
/* From float16 and from int8. */
#define vec_load_halves ISA(vec_load_halves)
#define vec_load_bytes ISA(vec_load_bytes)
/* These touch the first `count` floats alone, or a whole vector if it has no more. `count` is at least 1. */
#define vec_load_first ISA(vec_load_first)
#define vec_store_first ISA(vec_store_first)
#define vec_add ISA(vec_add)
#define vec_subtract ISA(vec_subtract)
#define vec_multiply ISA(vec_multiply)
#define vec_divide ISA(vec_divide)
#define vec_multiply_add ISA(vec_multiply_add)
#define vec_sqrt ISA(vec_sqrt)
#define vec_abs ISA(vec_abs)
/* A NaN in either argument comes through. */
#define vec_min ISA(vec_min)
#define vec_max ISA(vec_max)
/* A NaN in the first argument comes through. */
#define vec_clamp ISA(vec_clamp)
/* (a, b, then, otherwise) */
#define vec_if_equal ISA(vec_if_equal)
#define vec_if_less ISA(vec_if_less)
#define vec_round ISA(vec_round)
/* For whole numbers from -126 to 128, which gives infinity. */
#define vec_power_of_two ISA(vec_power_of_two)
#define vec_sum_lanes ISA(vec_sum_lanes)
#define vec_max_lanes ISA(vec_max_lanes)

/* For the sets that cannot convert a float16 themselves. Moved into place, its bits are off by a power of
 * two. */
INLINE float widen_half(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7fff) << 13;
    bits |= (half & 0x7c00) == 0x7c00 ? 0x7f800000u : 0;
    float moved;
    memcpy(&moved, &bits, sizeof moved);
    return moved * 0x1p112f;
}

#include "../generated/kernel_files.h"

#if defined(BUILDS_NEON)
#include "neon.h"
#include "instantiate.h"
#else
#include "portable.h"
#include "instantiate.h"
#endif

#if defined(BUILDS_X86)
#include "avx2.h"
#include "instantiate.h"
#include "avx512.h"
#include "instantiate.h"
#endif
