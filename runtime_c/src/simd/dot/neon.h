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
#define SHORT_DOT_ROWS 2
#define INPUT_SIZE 1
#define INPUT_OFFSET 0
#define PACKS_IN_PLACE 0
#define READS_WINDOWS 0

/* Rows go in pairs, so that a register holds two quads of each. The later sets read the same form. */
NOINLINE void pack_rows(int8_t *to, const int8_t *from, Index stride, Index depth, Index count) {
    for (; count > 0; count -= 2) {
        const int8_t *first = from, *second = count > 1 ? from + stride : from;
        for (Index left = depth >> 4; left > 0; left--, first += 16, second += 16, to += 32) {
            HIDE_VALUE(to);
            int8x16_t a = vld1q_s8(first), b = vld1q_s8(second);
            vst1q_s8(to, vcombine_s8(vget_low_s8(a), vget_low_s8(b)));
            vst1q_s8(to + 16, vcombine_s8(vget_high_s8(a), vget_high_s8(b)));
        }
        if (depth & 8) {
            vst1_s8(to, vld1_s8(first));
            vst1_s8(to + 8, vld1_s8(second));
            to += 16;
        }
        from += count > 2 ? 2 * stride : 0;
    }
}

/* Each of four quads, in every lane of a register. */
INLINE int32x4x4_t DOT(spread_quads)(const int8_t *inputs) {
#ifdef __aarch64__
    return vld4q_dup_s32((const int32_t *)inputs);
#else
    return (int32x4x4_t){{vdupq_n_s32(read_quad(inputs)), vdupq_n_s32(read_quad(inputs + 4)),
                          vdupq_n_s32(read_quad(inputs + 8)), vdupq_n_s32(read_quad(inputs + 12))}};
#endif
}

/* A channel has two lanes of `halves`. */
INLINE void DOT(sum_halves)(int32x4_t halves[DOT_ROWS][4 * DOT_VECTORS], const int8_t *inputs,
                            QuadWeights weights, const int vectors, const bool pairs_fit) {
    const int8_t *w = weights.first, *end = inputs + 2 * weights.depth;
    do {
        const int32x4x4_t quads = DOT(spread_quads)(inputs);
        UNROLL for (int v = 0; v < vectors; v++) {
            int8x16_t columns[2][2];
            UNROLL for (int i = 0; i < 4; i++) columns[i / 2][i % 2] =
                vld1q_s8(w + i / 2 * QUAD * PANEL_WIDTH + (2 * v + i % 2) * 16);
            UNROLL for (int i = 0; i < 2; i++) {
                int16x8_t products[2 * DOT_ROWS];
#define HALF(x) (j % 2 ? vget_high_s8(x) : vget_low_s8(x))
#define SUM halves[j / 2][4 * v + 2 * i + j % 2]
                UNROLL for (int j = 0; j < 2 * DOT_ROWS; j++) {
                    products[j] =
                        vmull_s8(HALF(columns[0][i]), HALF(vreinterpretq_s8_s32(quads.val[j / 2 * 2])));
                    if (!pairs_fit)
                        SUM = vpadalq_s16(SUM, products[j]), products[j] = vdupq_n_s16(0);
                    products[j] = vmlal_s8(products[j], HALF(columns[1][i]),
                                           HALF(vreinterpretq_s8_s32(quads.val[j / 2 * 2 + 1])));
                }
                UNROLL for (int j = 0; j < 2 * DOT_ROWS; j++) SUM = vpadalq_s16(SUM, products[j]);
#undef HALF
#undef SUM
                /* The next products wait for these, or the compiler would start on all of them at once, and
                 * spill. */
                __asm__(""
                        : "+r"(w), "+w"(columns[0][1]), "+w"(columns[1][1]),
                          "+w"(halves[1][4 * v + 2 * i + 1]));
            }
        }
        w += DEPTH_MULTIPLE * PANEL_WIDTH;
    } while ((inputs += 16) < end);
}

INLINE int32x4_t DOT(add_neighbours)(int32x4_t a, int32x4_t b) {
#ifdef __aarch64__
    return vpaddq_s32(a, b);
#else
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                        vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
#endif
}

INLINE void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                          QuadWeights weights, const int rows, const int vectors) {
    const int8_t *inputs = packed.first;
    int32x4_t halves[DOT_ROWS][4 * DOT_VECTORS];
    UNROLL for (int i = 0; i < rows * 4 * vectors; i++) halves[i % rows][i / rows] = vdupq_n_s32(0);
    if (weights.pairs_fit)
        DOT(sum_halves)(halves, inputs, weights, vectors, true);
    else
        DOT(sum_halves)(halves, inputs, weights, vectors, false);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            const int32x4_t *own = &halves[r][4 * v];
            sums[r][v] =
                ints_add(starts[v],
                         (Ints){{DOT(add_neighbours)(own[0], own[1]), DOT(add_neighbours)(own[2], own[3])}});
        }
    }
}

typedef int16x8x3_t Triple;

INLINE Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third, Index count) {
    return (Triple){{vmovl_s8(ISA(load_bytes)(first, count)), vmovl_s8(ISA(load_bytes)(second, count)),
                     vmovl_s8(ISA(load_bytes)(third, count))}};
}

INLINE Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                 Index count) {
    return load_input_triple(first, second, third, count);
}

INLINE Ints add_products(Ints sums, Triple x, Triple w) {
    UNROLL for (int i = 0; i < 3; i++) {
        sums.val[0] = vmlal_s16(sums.val[0], vget_low_s16(x.val[i]), vget_low_s16(w.val[i]));
        sums.val[1] = vmlal_s16(sums.val[1], vget_high_s16(x.val[i]), vget_high_s16(w.val[i]));
    }
    return sums;
}

INLINE void load_input_triples(Triple *to, const int8_t *first, const int8_t *second, const int8_t *third) {
    const int8x16_t rows[] = {vld1q_s8(first), vld1q_s8(second), vld1q_s8(third)};
    UNROLL for (int i = 0; i < 3; i++) to[0].val[i] = vmovl_s8(vget_low_s8(rows[i])),
                                       to[1].val[i] = vmovl_s8(vget_high_s8(rows[i]));
}
