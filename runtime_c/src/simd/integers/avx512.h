/* Sixteen sums in AVX-512. kernels/integers.c explains the names. */

#define INT_LANES 16

typedef __m512i Ints;

typedef struct {
    Vec low, high;
    __m128i zero_point;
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
    return (Storing){vec_splat((float)(low - zero_point)), vec_splat((float)(high - zero_point)),
                     _mm_set1_epi8((char)zero_point)};
}

VECTOR_FUNCTION void store_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    __m128i bytes = _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(vec_clamp(*steps, storing.low, storing.high)));
    _mm_mask_storeu_epi8(to, ISA(mask_first)(count), _mm_add_epi8(bytes, storing.zero_point));
}
