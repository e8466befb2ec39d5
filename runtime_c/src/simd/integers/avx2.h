/* Eight sums in AVX2. kernels/integers.c explains the names. */

#define INT_LANES 8

typedef __m256i Ints;

typedef struct {
    Vec low, high;
    __m128i zero_point;
} Storing;

VECTOR_FUNCTION __m128i ISA(load_bytes)(const int8_t *from, Index count) {
    return count >= INT_LANES ? _mm_loadl_epi64((const void *)from)
                              : _mm_cvtsi64_si128((long long)load_few_bytes(from, count));
}

VECTOR_FUNCTION Ints ints_splat(int32_t x) { return _mm256_set1_epi32(x); }
VECTOR_FUNCTION Ints ints_load(const int32_t *from) { return _mm256_loadu_si256((const void *)from); }
VECTOR_FUNCTION void ints_store(int32_t *to, Ints x) { _mm256_storeu_si256((void *)to, x); }
VECTOR_FUNCTION Ints ints_load_bytes(const int8_t *from, Index count) {
    return _mm256_cvtepi8_epi32(ISA(load_bytes)(from, count));
}
VECTOR_FUNCTION Ints ints_add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
VECTOR_FUNCTION Ints ints_multiply(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
VECTOR_FUNCTION Ints ints_max(Ints a, Ints b) { return _mm256_max_epi32(a, b); }
VECTOR_FUNCTION Vec ints_to_vec(Ints x, int part) { return (void)part, _mm256_cvtepi32_ps(x); }

VECTOR_FUNCTION Storing prepare_storing(int zero_point, int low, int high) {
    return (Storing){vec_splat((float)(low - zero_point)), vec_splat((float)(high - zero_point)),
                     _mm_set1_epi16((short)zero_point)};
}

VECTOR_FUNCTION void store_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    Ints whole = _mm256_cvtps_epi32(vec_clamp(*steps, storing.low, storing.high));
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    shorts = _mm_add_epi16(shorts, storing.zero_point);
    __m128i bytes = _mm_packs_epi16(shorts, shorts);
    if (count >= INT_LANES)
        _mm_storel_epi64((void *)to, bytes);
    else
        store_few_bytes(to, (uint64_t)_mm_cvtsi128_si64(bytes), count);
}

VECTOR_FUNCTION void store_twice_the_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    (void)count;
    Ints whole[2];
    UNROLL for (int i = 0; i < 2; i++) whole[i] =
        _mm256_cvtps_epi32(vec_clamp(steps[i], storing.low, storing.high));
    __m256i shorts = _mm256_add_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                      _mm256_broadcastsi128_si256(storing.zero_point));
    __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    _mm_storeu_si128((void *)to, _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
}
