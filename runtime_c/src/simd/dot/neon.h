/* Plain NEON multiplies bytes into 16 bits, and adds neighbouring products into 32. each.h explains the
 * names. */

#define DOT(name) name##_neon
#define DOT_TARGET
#define DOT_ROWS 2
#ifdef __aarch64__
#define DOT_VECTORS 2
#else
#define DOT_VECTORS 1
#endif
#define ROWS_TOGETHER 2
#define INPUT_SIZE 1
#define INPUT_OFFSET 0

/* Rows go in pairs, so that a register holds two quads of each. The later sets read the same form. */
NOINLINE void pack_rows(int8_t *to, const int8_t *from, Index stride, Index depth, Index count) {
    for (Index r = 0; r < count; r += 2) {
        const int8_t *first = from + r * stride, *second = r + 1 < count ? first + stride : first;
        for (const int8_t *end = first + depth; first < end; first += 8, second += 8, to += 16) {
            vst1_s8(to, vld1_s8(first));
            vst1_s8(to + 8, vld1_s8(second));
        }
    }
}

/* A channel has two lanes of `halves`. */
INLINE void DOT(sum_halves)(int32x4_t halves[DOT_ROWS][4 * DOT_VECTORS], const int8_t *inputs,
                            QuadWeights weights, const int vectors, const bool pairs_fit) {
    const int8_t *w = weights.first, *end = inputs + 2 * weights.depth;
    for (; inputs < end; inputs += 16, w += DEPTH_MULTIPLE * PANEL_WIDTH) {
        int8x16_t quads[4];
    UNROLL for (int i = 0; i < 4; i++) quads[i] = vreinterpretq_s8_s32(vdupq_n_s32(read_quad(inputs + i * QUAD)));
        UNROLL for (int i = 0; i < 2 * vectors; i++) {
            int8x16_t first = vld1q_s8(w + 16 * i), second = vld1q_s8(w + QUAD * PANEL_WIDTH + 16 * i);
            UNROLL for (int j = 0; j < 2 * DOT_ROWS; j++) {
#define HALF(x) (j % 2 ? vget_high_s8(x) : vget_low_s8(x))
                int32x4_t *sum = &halves[j / 2][2 * i + j % 2];
                int16x8_t products = vmull_s8(HALF(first), HALF(quads[j / 2 * 2]));
                if (!pairs_fit)
                    *sum = vpadalq_s16(*sum, products), products = vdupq_n_s16(0);
                *sum = vpadalq_s16(*sum, vmlal_s8(products, HALF(second), HALF(quads[j / 2 * 2 + 1])));
                KEEP_IN_REGISTER(*sum);
#undef HALF
            }
        }
    }
}

INLINE int32x4_t DOT(add_neighbours)(int32x4_t a, int32x4_t b) {
#ifdef __aarch64__
    return vpaddq_s32(a, b);
#else
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)), vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
#endif
}

INLINE void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, const int8_t *inputs, QuadWeights weights, const int rows, const int vectors) {
    int32x4_t halves[DOT_ROWS][4 * DOT_VECTORS];
    UNROLL for (int i = 0; i < rows * 4 * vectors; i++) halves[i % rows][i / rows] = vdupq_n_s32(0);
    if (weights.pairs_fit)
        DOT(sum_halves)(halves, inputs, weights, vectors, true);
    else
        DOT(sum_halves)(halves, inputs, weights, vectors, false);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            const int32x4_t *own = &halves[r][4 * v];
            sums[r][v] = ints_add(starts[v], (Ints){{DOT(add_neighbours)(own[0], own[1]), DOT(add_neighbours)(own[2], own[3])}});
        }
    }
}

typedef int16x8x3_t Triple;

INLINE Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third, Index count) {
    return (Triple){{vmovl_s8(ISA(load_bytes)(first, count)), vmovl_s8(ISA(load_bytes)(second, count)), vmovl_s8(ISA(load_bytes)(third, count))}};
}

INLINE Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third, Index count) {
    return load_input_triple(first, second, third, count);
}

INLINE Ints add_products(Ints sums, Triple x, Triple w) {
    UNROLL for (int i = 0; i < 3; i++) {
        sums.val[0] = vmlal_s16(sums.val[0], vget_low_s16(x.val[i]), vget_low_s16(w.val[i]));
        sums.val[1] = vmlal_s16(sums.val[1], vget_high_s16(x.val[i]), vget_high_s16(w.val[i]));
    }
    return sums;
}
