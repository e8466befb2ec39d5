/* ARMv8.6 multiplies two rows of eight bytes by two columns at once. each.h explains the names. */

#define DOT(name) name##_neon_i8mm
#ifdef __clang__
#define DOT_TARGET __attribute__((target("i8mm")))
#else
#define DOT_TARGET __attribute__((target("arch=armv8.2-a+i8mm")))
#endif
#define DOT_ROWS 6
#define DOT_VECTORS 2
#define SHORT_DOT_ROWS 6
#define INPUT_SIZE 1
#define INPUT_OFFSET 0
#define PACKS_IN_PLACE 0
#define READS_WINDOWS 0

/* It gains only where weights are used many times. Other work goes to this set. */
#define DOT_FALLBACK(name) name##_neon_dot

#define pack_rows_neon_i8mm pack_rows_neon

/* Brings each channel's two quads together, for one panel. */
INLINE void arrange_weights(int8_t *to, const int8_t *from, Index depth) {
    for (const int8_t *end = from + depth * PANEL_WIDTH; from < end; from += DEPTH_MULTIPLE * PANEL_WIDTH) {
        UNROLL for (int i = 0; i < 4; i++, to += 32) {
            int32x4x2_t both = vzipq_s32(vreinterpretq_s32_s8(vld1q_s8(from + 16 * i)),
                                         vreinterpretq_s32_s8(vld1q_s8(from + QUAD * PANEL_WIDTH + 16 * i)));
            vst1q_s8(to, vreinterpretq_s8_s32(both.val[0]));
            vst1q_s8(to + 16, vreinterpretq_s8_s32(both.val[1]));
        }
    }
}

INLINE DOT_TARGET void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                                     QuadWeights weights, const int rows, const int vectors) {
    const int8_t *inputs = packed.first;
    /* Each holds two channels of two rows. */
    int32x4_t squares[DOT_ROWS / 2][4 * DOT_VECTORS];
    UNROLL for (int i = 0; i < 4 * vectors; i++) {
        int32x4_t four = starts[i / 4].val[i / 2 % 2];
        int32x2_t two = i % 2 ? vget_high_s32(four) : vget_low_s32(four);
        UNROLL for (int pair = 0; pair < rows / 2; pair++) squares[pair][i] = vcombine_s32(two, two);
    }
    const int8_t *w = weights.first, *end = inputs + 2 * weights.depth;
    do {
        HIDE_VALUE(inputs);
        int8x16_t pairs[DOT_ROWS / 2];
        UNROLL for (int pair = 0; pair < rows / 2; pair++) pairs[pair] =
            vld1q_s8(inputs + 2 * pair * weights.depth);
        UNROLL for (int i = 0; i < 4 * vectors; i++) {
            int8x16_t channels = vld1q_s8(w + 16 * i);
            UNROLL for (int pair = 0; pair < rows / 2; pair++) squares[pair][i] =
                vmmlaq_s32(squares[pair][i], pairs[pair], channels);
        }
        w += DEPTH_MULTIPLE * PANEL_WIDTH;
    } while ((inputs += 16) < end);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int i = 0; i < 2 * vectors; i++) {
            int32x4_t a = squares[r / 2][2 * i], b = squares[r / 2][2 * i + 1];
            sums[r][i / 2].val[i % 2] = r % 2 ? vcombine_s32(vget_high_s32(a), vget_high_s32(b))
                                              : vcombine_s32(vget_low_s32(a), vget_low_s32(b));
        }
    }
}
