/* Sixteen sums in AVX-512. kernels/integers.c explains the names. */

#define INT_LANES 16

typedef __m512i Ints;

typedef struct {
    Vec high;
    __m512i zero_point;
    __m256i low;
} Storing;

VECTOR_FUNCTION __m128i ISA(load_bytes)(const int8_t *from, Index count) {
    return _mm_maskz_loadu_epi8(ISA(mask_first)(count), from);
}

VECTOR_FUNCTION Ints ints_splat(int32_t x) { return _mm512_set1_epi32(x); }
VECTOR_FUNCTION Ints ints_load(const int32_t *from) { return _mm512_loadu_si512(from); }
VECTOR_FUNCTION void ints_store(int32_t *to, Ints x) { _mm512_storeu_si512(to, x); }
VECTOR_FUNCTION Ints ints_load_bytes(const int8_t *from, Index count) {
    return _mm512_cvtepi8_epi32(ISA(load_bytes)(from, count));
}
VECTOR_FUNCTION Ints ints_add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
VECTOR_FUNCTION Ints ints_multiply(Ints a, Ints b) { return _mm512_mullo_epi32(a, b); }
VECTOR_FUNCTION Ints ints_max(Ints a, Ints b) { return _mm512_max_epi32(a, b); }
VECTOR_FUNCTION Vec ints_to_vec(Ints x, int part) { return (void)part, _mm512_cvtepi32_ps(x); }

VECTOR_FUNCTION Storing prepare_storing(int zero_point, int low, int high) {
    return (Storing){vec_splat((float)(high - zero_point)), _mm512_set1_epi16((short)zero_point),
                     _mm256_set1_epi8((char)low)};
}

/* Converting a float that is too large gives the lowest integer, so only the low end can be left to
 * saturation. */
VECTOR_FUNCTION __m256i ISA(round_to_bytes)(Vec first, Vec second, Storing storing) {
    __m512i shorts = _mm512_packs_epi32(_mm512_cvtps_epi32(_mm512_min_ps(first, storing.high)),
                                        _mm512_cvtps_epi32(_mm512_min_ps(second, storing.high)));
    shorts = _mm512_adds_epi16(shorts, storing.zero_point);
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0);
    return _mm256_max_epi8(
        _mm512_castsi512_si256(_mm512_permutexvar_epi32(order, _mm512_packs_epi16(shorts, shorts))),
        storing.low);
}

VECTOR_FUNCTION void store_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    _mm_mask_storeu_epi8(to, ISA(mask_first)(count),
                         _mm256_castsi256_si128(ISA(round_to_bytes)(*steps, *steps, storing)));
}

VECTOR_FUNCTION void store_twice_the_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    _mm256_mask_storeu_epi8(to, (uint32_t)ISA(mask_first)(count) << 16 | 0xffff,
                            ISA(round_to_bytes)(steps[0], steps[1], storing));
}
