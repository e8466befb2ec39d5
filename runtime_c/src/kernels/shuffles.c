/* Moves of bytes within registers, which no two instruction sets do alike.
 *
 * Each function deals with as many of `count` things as fill whole vectors, and returns how many that was. */

#ifndef ISA

/* (to, from, plane_step, count, size) turns three planes into pixels, whose elements have 1 or 4 bytes. */
#define interleave_three ISA(interleave_three)
/* (to, from, table, count) */
#define look_up_bytes ISA(look_up_bytes)
/* (to, from, count) */
#define flip_top_bits ISA(flip_top_bits)

#elif defined(IS_AVX512) || defined(IS_AVX2)
#include "../simd/shuffles/x86.h"
#elif defined(BUILDS_NEON)
#include "../simd/shuffles/neon.h"
#else
#include "../simd/shuffles/portable.h"
#endif
