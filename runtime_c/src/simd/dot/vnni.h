/* AVX-512 VNNI sums four products of an unsigned byte and a signed one. each.h explains the names. */

#define DOT(name) name##_vnni
#define DOT_TARGET __attribute__((target("avx512vnni,avx512f,avx512bw,avx512vl,avx2,fma")))
#define DOT_ROWS 8
#define DOT_VECTORS 2
#define SHORT_DOT_ROWS 2
#define INPUT_SIZE 1
#define INPUT_OFFSET 128
#define PACKS_IN_PLACE 1
#define READS_WINDOWS 1

INLINE DOT_TARGET __m512i DOT(make_unsigned)(__m512i bytes) {
    return _mm512_xor_si512(bytes, _mm512_set1_epi8(-128));
}

/* It writes up to a vector past the end. */
INLINE DOT_TARGET void pack_rows(int8_t *to, const int8_t *from, Index stride, Index depth, Index count) {
    if (stride == depth)
        depth *= count, count = 1;
    const __mmask8 last = (__mmask8)((1u << depth % 64 / 8) - 1);
    for (Index r = 0; r < count; r++, to += depth, from += stride) {
        Index k = 0;
        for (; k + 64 <= depth; k += 64)
            _mm512_storeu_si512(to + k, DOT(make_unsigned)(_mm512_loadu_si512(from + k)));
        _mm512_storeu_si512(to + k, DOT(make_unsigned)(_mm512_maskz_loadu_epi64(last, from + k)));
    }
}

/* With `in_pairs`, a row's two vectors are one vector of channels, each with two lanes: one for each of two
 * quads. */
INLINE DOT_TARGET void DOT(sum_products)(Ints sums[DOT_ROWS][DOT_VECTORS], PackedRows packed,
                                         QuadWeights weights, const int rows, const int vectors,
                                         const bool in_pairs) {
    const int8_t *x[DOT_ROWS], *w = weights.first;
    const int step_depth = in_pairs ? QUAD : DEPTH_MULTIPLE;
    UNROLL for (int r = 0; r < rows; r++) {
        x[r] = packed.first + packed.offsets[r];
        HIDE_VALUE(x[r]);
    }
    for (Index k = 0, end = packed.run, runs = packed.runs;;
         k += packed.run_step - packed.run, end += packed.run_step) {
        do {
            HIDE_VALUE(k);
            UNROLL for (int quad = 0; quad < step_depth; quad += QUAD) {
                const __m512i first = _mm512_loadu_si512(w + quad * PANEL_WIDTH);
                const __m512i second =
                    vectors < 2
                        ? first
                        : _mm512_loadu_si512(w + (in_pairs ? QUAD : weights.depth + quad) * PANEL_WIDTH);
                const __m512i channels[] = {in_pairs ? _mm512_unpacklo_epi32(first, second) : first,
                                            in_pairs ? _mm512_unpackhi_epi32(first, second) : second};
                UNROLL for (int r = 0; r < rows; r++) {
                    __m512i values = in_pairs
                                         ? _mm512_broadcastq_epi64(_mm_loadl_epi64((const void *)(x[r] + k)))
                                         : _mm512_set1_epi32(read_quad(x[r] + k + quad));
                    UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
                        _mm512_dpbusd_epi32(sums[r][v], values, channels[v]);
                }
            }
            w += DEPTH_MULTIPLE * PANEL_WIDTH;
        } while ((k += DEPTH_MULTIPLE) < end);
        if (--runs == 0)
            return;
    }
}

INLINE DOT_TARGET void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                                     QuadWeights weights, const int rows, const int vectors) {
    /* A tile of one vector would load as often as it multiplies. Pairs halve that, and repay their cost if
     * deep. */
    if (vectors == 2 || weights.depth < 64) {
        UNROLL for (int i = 0; i < rows * vectors; i++) sums[i / vectors][i % vectors] = starts[i % vectors];
        DOT(sum_products)(sums, packed, weights, rows, vectors, false);
        return;
    }
    UNROLL for (int r = 0; r < rows; r++) {
        sums[r][0] = _mm512_unpacklo_epi32(*starts, _mm512_setzero_si512());
        sums[r][1] = _mm512_unpackhi_epi32(*starts, _mm512_setzero_si512());
    }
    DOT(sum_products)(sums, packed, weights, rows, 2, true);
    UNROLL for (int r = 0; r < rows; r++) {
        const __m512 low = _mm512_castsi512_ps(sums[r][0]), high = _mm512_castsi512_ps(sums[r][1]);
        sums[r][0] = ints_add(_mm512_castps_si512(_mm512_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0))),
                              _mm512_castps_si512(_mm512_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 3, 1))));
    }
}

typedef __m512i Triple;

/* Each quad gets one channel from the three rows, and a zero. */
INLINE DOT_TARGET Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                            Index count) {
    const __m512i channels =
        _mm512_mullo_epi32(_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
                           _mm512_set1_epi32(0x01010101));
    const int8_t *rows[] = {first, second, third};
    Triple triple = _mm512_setzero_si512();
    UNROLL for (int i = 0; i < 3; i++) {
        __m128i row =
            count >= INT_LANES ? _mm_loadu_si128((const void *)rows[i]) : ISA(load_bytes)(rows[i], count);
        triple =
            _mm512_mask_shuffle_epi8(triple, 0x1111111111111111u << i, _mm512_broadcast_i32x4(row), channels);
    }
    return triple;
}

INLINE DOT_TARGET Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                           Index count) {
    return DOT(make_unsigned)(load_weight_triple(first, second, third, count));
}

INLINE DOT_TARGET Ints add_products(Ints sums, Triple x, Triple w) { return _mm512_dpbusd_epi32(sums, x, w); }
