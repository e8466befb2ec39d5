/* Compiles the int8 convolutions once for each way that the current instruction set has to sum products of
 * bytes.
 *
 * These differ too much for one inner loop, so each header brings its own, and defines:
 *
 *   DOT(name), DOT_TARGET     as ISA and TARGET
 *   DOT_ROWS, DOT_VECTORS     the largest tile of Ints that its registers hold, at most two wide
 *   SHORT_DOT_ROWS            the height of the tile for the last few rows
 *   INPUT_SIZE, INPUT_OFFSET  the bytes in a packed input, and what packing adds to its value
 *   PACKS_IN_PLACE            whether packing leaves each byte where it is
 *   READS_WINDOWS             whether it can read a window's rows from a packed image, with no gathering
 *
 * `depth` is a positive multiple of DEPTH_MULTIPLE throughout. */

/* (to, from, stride, depth, count) puts rows of input into the form that multiply_rows reads. */
#define pack_rows DOT(pack_rows)
/* (sums, starts, packed, weights, rows, vectors) sets each of a tile's sums to its start plus its products.
 */
#define multiply_rows DOT(multiply_rows)

/* For depthwise windows: three bytes for each of INT_LANES channels. */
#define Triple DOT(Triple)
/* (first, second, third, count) */
#define load_input_triple DOT(load_input_triple)
#define load_weight_triple DOT(load_weight_triple)
/* (to, first, second, third) loads two whole vectors of channels. Only NEON gains by having it. */
#define load_input_triples DOT(load_input_triples)
/* (sums, inputs, weights) */
#define add_products DOT(add_products)

#if defined(IS_AVX512)
#include "vnni.h"
#elif defined(IS_AVX2)
#include "avx2.h"
#elif defined(BUILDS_NEON)
#include "neon.h"
#else
#include "portable.h"
#endif
#include "instantiate.h"

#ifdef BUILDS_NEON_DOT
#include "neon_dot.h"
#include "instantiate.h"
#include "neon_i8mm.h"
#include "instantiate.h"
#endif
