/* Shuffles in AVX2 and AVX-512. kernels/shuffles.c explains the names. */

/* Three shares no factor with a vector's length, so each element of a plane ends in a different lane. One
 * shuffle puts them all there, and each result is then a blend of the three planes. */
VECTOR_FUNCTION Index interleave_three(char *to, const char *from, Index plane_step, Index count,
                                       const int size) {
    const int lanes = 16 / size;
    int8_t orders[3][16], planes_of[3][16];
    UNROLL for (int part = 0; part < 3; part++) {
        UNROLL for (int byte = 0; byte < 16; byte++) {
            int element = part * lanes + byte / size;
            orders[element % 3][byte] = (int8_t)(element / 3 * size + byte % size);
            planes_of[part][byte] = (int8_t)(element % 3);
        }
    }
    const Index done = count - count % lanes;
    for (const char *end = from + done * size; from != end; from += 16, to += 48) {
        __m128i planes[3];
        UNROLL for (int i = 0; i < 3; i++) planes[i] = _mm_shuffle_epi8(
            _mm_loadu_si128((const void *)(from + i * plane_step)), _mm_loadu_si128((const void *)orders[i]));
        UNROLL for (int part = 0; part < 3; part++) {
            __m128i result = planes[0], choice = _mm_loadu_si128((const void *)planes_of[part]);
            UNROLL for (int i = 1; i < 3; i++) result =
                _mm_blendv_epi8(result, planes[i], _mm_cmpeq_epi8(choice, _mm_set1_epi8((char)i)));
            _mm_storeu_si128((void *)(to + 16 * part), result);
        }
    }
    return done;
}

#ifdef IS_AVX512

/* The table is read as 128 pairs of bytes, since one instruction chooses among 64 of those. */
VECTOR_FUNCTION Index look_up_bytes(uint8_t *to, const uint8_t *from, const uint8_t *table, Index count) {
    __m512i quarters[4];
    UNROLL for (int i = 0; i < 4; i++) quarters[i] = _mm512_loadu_si512(table + 64 * i);
    Index done = 0;
    for (; count - done >= 32; done += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(from + done));
        __m512i indices = _mm512_srli_epi16(_mm512_cvtepu8_epi16(bytes), 1);
        __m512i pairs = _mm512_mask_blend_epi16(_mm256_movepi8_mask(bytes),
                                                _mm512_permutex2var_epi16(quarters[0], indices, quarters[1]),
                                                _mm512_permutex2var_epi16(quarters[2], indices, quarters[3]));
        pairs = _mm512_mask_srli_epi16(pairs, _mm256_test_epi8_mask(bytes, _mm256_set1_epi8(1)), pairs, 8);
        _mm256_storeu_si256((void *)(to + done), _mm512_cvtepi16_epi8(pairs));
    }
    return done;
}

#else

/* A shuffle looks in a row of 16 bytes, and gives zero for an index with its top bit set. Taking 16 from the
 * index for each row silences the rows past its own, so each row is kept as its difference from the one
 * before. */
VECTOR_FUNCTION Index look_up_bytes(uint8_t *to, const uint8_t *from, const uint8_t *table, Index count) {
    __m256i differences[16], previous = _mm256_setzero_si256();
    for (int i = 0; i < 16; i++) {
        __m256i row = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 16 * i)));
        differences[i] = i % 8 ? _mm256_xor_si256(row, previous) : row;
        previous = row;
    }
    Index done = 0;
    for (; count - done >= 32; done += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(from + done));
        __m256i indices = _mm256_and_si256(bytes, _mm256_set1_epi8(127)), low = _mm256_setzero_si256(),
                high = low;
        UNROLL for (int i = 0; i < 8; i++) {
            low = _mm256_xor_si256(low, _mm256_shuffle_epi8(differences[i], indices));
            high = _mm256_xor_si256(high, _mm256_shuffle_epi8(differences[8 + i], indices));
            indices = _mm256_sub_epi8(indices, _mm256_set1_epi8(16));
        }
        _mm256_storeu_si256((void *)(to + done), _mm256_blendv_epi8(low, high, bytes));
    }
    return done;
}

#endif

VECTOR_FUNCTION Index flip_top_bits(uint8_t *to, const uint8_t *from, Index count) {
    Index done = 0;
    for (; count - done >= 32; done += 32)
        _mm256_storeu_si256(
            (void *)(to + done),
            _mm256_xor_si256(_mm256_loadu_si256((const void *)(from + done)), _mm256_set1_epi8(INT8_MIN)));
    return done;
}
