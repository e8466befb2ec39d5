/* Sixteen floats in x86's AVX-512. */

#define ISA(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx2,fma")))
#define IS_AVX512 1
#define LANES 16
#define TILE_ROWS 7
#define TILE_VECTORS 3
#define TILE_GRAIN 1

typedef __m512 Vec;

VECTOR_FUNCTION Vec vec_splat(float x) { return _mm512_set1_ps(x); }
VECTOR_FUNCTION Vec vec_load(const float *from) { return _mm512_loadu_ps(from); }
VECTOR_FUNCTION void vec_store(float *to, Vec x) { _mm512_storeu_ps(to, x); }

VECTOR_FUNCTION Vec vec_load_halves(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

VECTOR_FUNCTION Vec vec_load_bytes(const int8_t *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from)));
}

VECTOR_FUNCTION __mmask16 ISA(mask_first)(Index count) {
    return (__mmask16)((1u << lesser(count, LANES)) - 1);
}

VECTOR_FUNCTION Vec vec_load_first(const float *from, Index count, float rest) {
    return _mm512_mask_loadu_ps(vec_splat(rest), ISA(mask_first)(count), from);
}

VECTOR_FUNCTION void vec_store_first(float *to, Vec x, Index count) {
    _mm512_mask_storeu_ps(to, ISA(mask_first)(count), x);
}

VECTOR_FUNCTION Vec vec_add(Vec a, Vec b) { return _mm512_add_ps(a, b); }
VECTOR_FUNCTION Vec vec_subtract(Vec a, Vec b) { return _mm512_sub_ps(a, b); }
VECTOR_FUNCTION Vec vec_multiply(Vec a, Vec b) { return _mm512_mul_ps(a, b); }
VECTOR_FUNCTION Vec vec_divide(Vec a, Vec b) { return _mm512_div_ps(a, b); }
VECTOR_FUNCTION Vec vec_multiply_add(Vec a, Vec b, Vec sum) { return _mm512_fmadd_ps(a, b, sum); }
VECTOR_FUNCTION Vec vec_sqrt(Vec x) { return _mm512_sqrt_ps(x); }
VECTOR_FUNCTION Vec vec_abs(Vec x) { return _mm512_abs_ps(x); }

/* x86's minimum and maximum give their second argument if either is a NaN. */
VECTOR_FUNCTION __mmask16 ISA(find_numbers)(Vec x) { return _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q); }
VECTOR_FUNCTION Vec vec_min(Vec a, Vec b) { return _mm512_mask_min_ps(a, ISA(find_numbers)(a), a, b); }
VECTOR_FUNCTION Vec vec_max(Vec a, Vec b) { return _mm512_mask_max_ps(a, ISA(find_numbers)(a), a, b); }
VECTOR_FUNCTION Vec vec_clamp(Vec x, Vec low, Vec high) { return _mm512_min_ps(high, _mm512_max_ps(low, x)); }

VECTOR_FUNCTION Vec vec_if_equal(Vec a, Vec b, Vec then, Vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ), otherwise, then);
}

VECTOR_FUNCTION Vec vec_if_less(Vec a, Vec b, Vec then, Vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

VECTOR_FUNCTION Vec vec_round(Vec x) { return _mm512_cvtepi32_ps(_mm512_cvtps_epi32(x)); }
VECTOR_FUNCTION Vec vec_power_of_two(Vec n) { return _mm512_scalef_ps(vec_splat(1), n); }
VECTOR_FUNCTION float vec_sum_lanes(Vec x) { return _mm512_reduce_add_ps(x); }
VECTOR_FUNCTION float vec_max_lanes(Vec x) { return _mm512_reduce_max_ps(x); }
