/* Vectors of one float, for any processor. */

#define ISA(name) name##_portable
#define TARGET
#define LANES 1
#define TILE_ROWS 3
#define TILE_VECTORS 4
#define TILE_GRAIN 4

typedef float Vec;

VECTOR_FUNCTION Vec vec_splat(float x) { return x; }
VECTOR_FUNCTION Vec vec_load(const float *from) { return *from; }
VECTOR_FUNCTION void vec_store(float *to, Vec x) { *to = x; }
VECTOR_FUNCTION Vec vec_load_halves(const uint16_t *from) { return widen_half(*from); }
VECTOR_FUNCTION Vec vec_load_bytes(const int8_t *from) { return *from; }
VECTOR_FUNCTION Vec vec_load_first(const float *from, Index count, float rest) {
    return count ? *from : rest;
}

VECTOR_FUNCTION void vec_store_first(float *to, Vec x, Index count) {
    (void)count;
    *to = x;
}

VECTOR_FUNCTION Vec vec_add(Vec a, Vec b) { return a + b; }
VECTOR_FUNCTION Vec vec_subtract(Vec a, Vec b) { return a - b; }
VECTOR_FUNCTION Vec vec_multiply(Vec a, Vec b) { return a * b; }
VECTOR_FUNCTION Vec vec_divide(Vec a, Vec b) { return a / b; }
VECTOR_FUNCTION Vec vec_multiply_add(Vec a, Vec b, Vec sum) { return a * b + sum; }
VECTOR_FUNCTION Vec vec_sqrt(Vec x) { return sqrtf(x); }
VECTOR_FUNCTION Vec vec_abs(Vec x) { return fabsf(x); }
VECTOR_FUNCTION Vec vec_min(Vec a, Vec b) { return a < b || a != a ? a : b; }
VECTOR_FUNCTION Vec vec_max(Vec a, Vec b) { return a > b || a != a ? a : b; }

VECTOR_FUNCTION Vec vec_clamp(Vec x, Vec low, Vec high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

VECTOR_FUNCTION Vec vec_if_equal(Vec a, Vec b, Vec then, Vec otherwise) { return a == b ? then : otherwise; }

VECTOR_FUNCTION Vec vec_if_less(Vec a, Vec b, Vec then, Vec otherwise) { return a < b ? then : otherwise; }

/* Only small numbers are rounded. Converting a NaN would be undefined. */
VECTOR_FUNCTION Vec vec_round(Vec x) { return x == x ? (float)(int32_t)(x + (x < 0 ? -0.5f : 0.5f)) : 0; }

VECTOR_FUNCTION Vec vec_power_of_two(Vec n) {
    uint32_t bits = (uint32_t)(n + 127) << 23;
    memcpy(&n, &bits, sizeof n);
    return n;
}

VECTOR_FUNCTION float vec_sum_lanes(Vec x) { return x; }
VECTOR_FUNCTION float vec_max_lanes(Vec x) { return x; }
