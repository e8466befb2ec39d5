/* ARMv8.2's dot product sums four products of signed bytes. each.h explains the names. */

#define DOT(name) name##_neon_dot
#ifdef __clang__
#define DOT_TARGET __attribute__((target("dotprod")))
#else
#define DOT_TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define DOT_ROWS 6
#define DOT_VECTORS 2
#define SHORT_DOT_ROWS 2
#define INPUT_SIZE 1
#define INPUT_OFFSET 0
#define PACKS_IN_PLACE 0
#define READS_WINDOWS 0

#define pack_rows_neon_dot pack_rows_neon

/* `lane` is a constant once the caller's loop is unrolled. */
INLINE DOT_TARGET int32x4_t DOT(add_lane_products)(int32x4_t sums, int8x16_t w, int8x16_t quads, int lane) {
    return lane == 0   ? vdotq_laneq_s32(sums, w, quads, 0)
           : lane == 1 ? vdotq_laneq_s32(sums, w, quads, 1)
           : lane == 2 ? vdotq_laneq_s32(sums, w, quads, 2)
                       : vdotq_laneq_s32(sums, w, quads, 3);
}

INLINE DOT_TARGET void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                                     QuadWeights weights, const int rows, const int vectors) {
    const int8_t *inputs = packed.first;
    UNROLL for (int r = 0; r < rows; r++) { UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = starts[v]; }
    const int8_t *w = weights.first, *end = inputs + 2 * weights.depth;
    do {
        HIDE_VALUE(inputs);
        int8x16_t quads[DOT_ROWS / 2];
        UNROLL for (int pair = 0; pair < rows / 2; pair++) quads[pair] =
            vld1q_s8(inputs + 2 * pair * weights.depth);
        UNROLL for (int quad = 0; quad < 2; quad++, w += QUAD * PANEL_WIDTH) {
            UNROLL for (int i = 0; i < 2 * vectors; i++) {
                int8x16_t channels = vld1q_s8(w + 16 * i);
                UNROLL for (int r = 0; r < rows; r++) sums[r][i / 2].val[i % 2] = DOT(add_lane_products)(
                    sums[r][i / 2].val[i % 2], channels, quads[r / 2], r % 2 * 2 + quad);
            }
        }
    } while ((inputs += 16) < end);
}

typedef int8x16x2_t Triple;

INLINE int8x16_t DOT(load_low_bytes)(const int8_t *from, Index count) {
    return vcombine_s8(ISA(load_bytes)(from, count), vdup_n_s8(0));
}

/* Each quad gets one channel from the three rows, and a zero. */
INLINE Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third, Index count) {
    return vzipq_s8(vzip1q_s8(DOT(load_low_bytes)(first, count), DOT(load_low_bytes)(third, count)),
                    vzip1q_s8(DOT(load_low_bytes)(second, count), vdupq_n_s8(0)));
}

INLINE Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                 Index count) {
    return load_input_triple(first, second, third, count);
}

INLINE DOT_TARGET Ints add_products(Ints sums, Triple x, Triple w) {
    return (Ints){{vdotq_s32(sums.val[0], x.val[0], w.val[0]), vdotq_s32(sums.val[1], x.val[1], w.val[1])}};
}

INLINE void load_input_triples(Triple *to, const int8_t *first, const int8_t *second, const int8_t *third) {
    int8x16x2_t evens = vzipq_s8(vld1q_s8(first), vld1q_s8(third)),
                odds = vzipq_s8(vld1q_s8(second), vdupq_n_s8(0));
    UNROLL for (int i = 0; i < 2; i++) {
        Triple triple = vzipq_s8(evens.val[i], odds.val[i]);
        /* Otherwise clang makes these interleaving stores, which are slower. */
        KEEP_IN_REGISTER(triple.val[0]);
        KEEP_IN_REGISTER(triple.val[1]);
        to[i] = triple;
    }
}
