/* AVX2 sums two products of 16-bit numbers. Its instruction for bytes saturates, and so is not used. each.h
 * explains the names. */

#define DOT(name) name##_avx2
#define DOT_TARGET TARGET
#define DOT_ROWS 5
#define DOT_VECTORS 2
#define SHORT_DOT_ROWS 1
#define INPUT_SIZE 2
#define INPUT_OFFSET 0
#define PACKS_IN_PLACE 0
#define READS_WINDOWS 1

/* A quad becomes its even bytes and then its odd ones, since shifts can split the weights in that way. */
INLINE DOT_TARGET void pack_rows(int8_t *to, const int8_t *from, Index stride, Index depth, Index count) {
    const __m128i order = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
    if (stride == depth)
        depth *= count, count = 1;
    for (Index r = 0; r < count; r++, to += 2 * depth, from += stride) {
        Index k = 0;
        for (; k + 16 <= depth; k += 16)
            _mm256_storeu_si256((void *)(to + 2 * k), _mm256_cvtepi8_epi16(_mm_shuffle_epi8(
                                                          _mm_loadu_si128((const void *)(from + k)), order)));
        if (k < depth)
            _mm_storeu_si128((void *)(to + 2 * k),
                             _mm_cvtepi8_epi16(_mm_shuffle_epi8(ISA(load_bytes)(from + k, 8), order)));
    }
}

INLINE DOT_TARGET void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                                     QuadWeights weights, const int rows, const int vectors) {
    const int8_t *x[DOT_ROWS], *w = weights.first;
    UNROLL for (int r = 0; r < rows; r++) {
        x[r] = packed.first + 2 * packed.offsets[r];
        HIDE_VALUE(x[r]);
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = starts[v];
    }
    for (Index k = 0, end = 2 * packed.run, runs = packed.runs;;
         k += 2 * (packed.run_step - packed.run), end += 2 * packed.run_step) {
        do {
            HIDE_VALUE(k);
            UNROLL for (int is_odd = 0; is_odd < 2; is_odd++) {
                __m256i channels[DOT_VECTORS];
                UNROLL for (int v = 0; v < vectors; v++) {
                    __m256i quads = _mm256_loadu_si256((const void *)(w + v * INT_LANES * QUAD));
                    channels[v] = _mm256_srai_epi16(is_odd ? quads : _mm256_slli_epi16(quads, 8), 8);
                }
                UNROLL for (int r = 0; r < rows; r++) {
                    __m256i pair = _mm256_set1_epi32(read_quad(x[r] + k + QUAD * is_odd));
                    UNROLL for (int v = 0; v < vectors; v++) {
                        sums[r][v] = ints_add(sums[r][v], _mm256_madd_epi16(pair, channels[v]));
                        KEEP_IN_REGISTER(sums[r][v]);
                    }
                }
            }
            w += QUAD * PANEL_WIDTH;
        } while ((k += 2 * QUAD) < end);
        if (--runs == 0)
            return;
    }
}

typedef struct {
    __m256i pairs, singles;
} Triple;

INLINE DOT_TARGET Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                           Index count) {
    __m128i pairs = _mm_unpacklo_epi8(ISA(load_bytes)(first, count), ISA(load_bytes)(second, count));
    return (Triple){_mm256_cvtepi8_epi16(pairs), ints_load_bytes(third, count)};
}

INLINE DOT_TARGET Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                            Index count) {
    Triple triple = load_input_triple(first, second, third, count);
    return (Triple){triple.pairs, _mm256_and_si256(triple.singles, ints_splat(0xffff))};
}

INLINE DOT_TARGET Ints add_products(Ints sums, Triple x, Triple w) {
    return ints_add(sums,
                    ints_add(_mm256_madd_epi16(x.pairs, w.pairs), _mm256_madd_epi16(x.singles, w.singles)));
}
