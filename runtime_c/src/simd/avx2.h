/* Eight floats in x86's AVX2, with FMA. */

#define ISA(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define IS_AVX2 1
#define LANES 8
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define TILE_GRAIN 1

typedef __m256 Vec;

VECTOR_FUNCTION Vec vec_splat(float x) { return _mm256_set1_ps(x); }
VECTOR_FUNCTION Vec vec_load(const float *from) { return _mm256_loadu_ps(from); }
VECTOR_FUNCTION void vec_store(float *to, Vec x) { _mm256_storeu_ps(to, x); }

VECTOR_FUNCTION Vec vec_load_halves(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

VECTOR_FUNCTION Vec vec_load_bytes(const int8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from)));
}

VECTOR_FUNCTION __m256i ISA(mask_first)(Index count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

VECTOR_FUNCTION Vec vec_load_first(const float *from, Index count, float rest) {
    if (count >= LANES)
        return vec_load(from);
    __m256i mask = ISA(mask_first)(count);
    return _mm256_blendv_ps(vec_splat(rest), _mm256_maskload_ps(from, mask), _mm256_castsi256_ps(mask));
}

VECTOR_FUNCTION void vec_store_first(float *to, Vec x, Index count) {
    if (count >= LANES)
        vec_store(to, x);
    else
        _mm256_maskstore_ps(to, ISA(mask_first)(count), x);
}

VECTOR_FUNCTION Vec vec_add(Vec a, Vec b) { return _mm256_add_ps(a, b); }
VECTOR_FUNCTION Vec vec_subtract(Vec a, Vec b) { return _mm256_sub_ps(a, b); }
VECTOR_FUNCTION Vec vec_multiply(Vec a, Vec b) { return _mm256_mul_ps(a, b); }
VECTOR_FUNCTION Vec vec_divide(Vec a, Vec b) { return _mm256_div_ps(a, b); }
VECTOR_FUNCTION Vec vec_multiply_add(Vec a, Vec b, Vec sum) { return _mm256_fmadd_ps(a, b, sum); }
VECTOR_FUNCTION Vec vec_sqrt(Vec x) { return _mm256_sqrt_ps(x); }
VECTOR_FUNCTION Vec vec_abs(Vec x) { return _mm256_andnot_ps(vec_splat(-0.0f), x); }

/* x86's minimum and maximum give their second argument if either is a NaN. All ones is a NaN too. */
VECTOR_FUNCTION Vec ISA(find_nans)(Vec x) { return _mm256_cmp_ps(x, x, _CMP_UNORD_Q); }
VECTOR_FUNCTION Vec vec_min(Vec a, Vec b) { return _mm256_or_ps(_mm256_min_ps(a, b), ISA(find_nans)(a)); }
VECTOR_FUNCTION Vec vec_max(Vec a, Vec b) { return _mm256_or_ps(_mm256_max_ps(a, b), ISA(find_nans)(a)); }
VECTOR_FUNCTION Vec vec_clamp(Vec x, Vec low, Vec high) { return _mm256_min_ps(high, _mm256_max_ps(low, x)); }

VECTOR_FUNCTION Vec vec_if_equal(Vec a, Vec b, Vec then, Vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_EQ_OQ));
}

VECTOR_FUNCTION Vec vec_if_less(Vec a, Vec b, Vec then, Vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

VECTOR_FUNCTION Vec vec_round(Vec x) { return _mm256_cvtepi32_ps(_mm256_cvtps_epi32(x)); }

VECTOR_FUNCTION Vec vec_power_of_two(Vec n) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtps_epi32(vec_add(n, vec_splat(127))), 23));
}

VECTOR_FUNCTION float vec_sum_lanes(Vec x) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

VECTOR_FUNCTION float vec_max_lanes(Vec x) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}
