/* Four floats in ARM's NEON. The 32-bit set has half the registers, and no division or square root. */

#define ISA(name) name##_neon
#define TARGET
#define LANES 4

typedef float32x4_t Vec;

VECTOR_FUNCTION Vec vec_splat(float x) { return vdupq_n_f32(x); }
VECTOR_FUNCTION Vec vec_load(const float *from) { return vld1q_f32(from); }
VECTOR_FUNCTION void vec_store(float *to, Vec x) { vst1q_f32(to, x); }

VECTOR_FUNCTION Vec vec_load_bytes(const int8_t *from) {
    int32_t four;
    memcpy(&four, from, sizeof four);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four))))));
}

VECTOR_FUNCTION Vec vec_load_first(const float *from, Index count, float rest) {
    if (count >= LANES)
        return vec_load(from);
    Vec x = vld1q_lane_f32(from, vec_splat(rest), 0);
    if (count > 1)
        x = vld1q_lane_f32(from + 1, x, 1);
    return count > 2 ? vld1q_lane_f32(from + 2, x, 2) : x;
}

VECTOR_FUNCTION void vec_store_first(float *to, Vec x, Index count) {
    if (count >= LANES) {
        vec_store(to, x);
        return;
    }
    vst1q_lane_f32(to, x, 0);
    if (count > 1)
        vst1q_lane_f32(to + 1, x, 1);
    if (count > 2)
        vst1q_lane_f32(to + 2, x, 2);
}

VECTOR_FUNCTION Vec vec_add(Vec a, Vec b) { return vaddq_f32(a, b); }
VECTOR_FUNCTION Vec vec_subtract(Vec a, Vec b) { return vsubq_f32(a, b); }
VECTOR_FUNCTION Vec vec_multiply(Vec a, Vec b) { return vmulq_f32(a, b); }
VECTOR_FUNCTION Vec vec_abs(Vec x) { return vabsq_f32(x); }
VECTOR_FUNCTION Vec vec_min(Vec a, Vec b) { return vminq_f32(a, b); }
VECTOR_FUNCTION Vec vec_max(Vec a, Vec b) { return vmaxq_f32(a, b); }
VECTOR_FUNCTION Vec vec_clamp(Vec x, Vec low, Vec high) { return vec_min(vec_max(x, low), high); }

VECTOR_FUNCTION Vec vec_if_equal(Vec a, Vec b, Vec then, Vec otherwise) {
    return vbslq_f32(vceqq_f32(a, b), then, otherwise);
}

VECTOR_FUNCTION Vec vec_if_less(Vec a, Vec b, Vec then, Vec otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

VECTOR_FUNCTION Vec vec_power_of_two(Vec n) {
    return vreinterpretq_f32_s32(vshlq_n_s32(vcvtq_s32_f32(vec_add(n, vec_splat(127))), 23));
}

/* Multiplying by one lane of a register lets a single load serve four steps of a sum. */
#define MULTIPLIES_BY_LANE 1

#ifdef __aarch64__

#define TILE_ROWS 6
#define TILE_VECTORS 4
#define TILE_GRAIN 2

VECTOR_FUNCTION Vec vec_load_halves(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}
VECTOR_FUNCTION Vec vec_multiply_add(Vec a, Vec b, Vec sum) { return vfmaq_f32(sum, a, b); }
VECTOR_FUNCTION Vec vec_divide(Vec a, Vec b) { return vdivq_f32(a, b); }
VECTOR_FUNCTION Vec vec_sqrt(Vec x) { return vsqrtq_f32(x); }
VECTOR_FUNCTION Vec vec_round(Vec x) { return vrndnq_f32(x); }
VECTOR_FUNCTION float vec_sum_lanes(Vec x) { return vaddvq_f32(x); }
VECTOR_FUNCTION float vec_max_lanes(Vec x) { return vmaxvq_f32(x); }

#else

#define TILE_ROWS 4
#define TILE_VECTORS 2
#define TILE_GRAIN 1

VECTOR_FUNCTION Vec vec_load_halves(const uint16_t *from) {
    return (Vec){widen_half(from[0]), widen_half(from[1]), widen_half(from[2]), widen_half(from[3])};
}

VECTOR_FUNCTION Vec vec_multiply_add(Vec a, Vec b, Vec sum) { return vmlaq_f32(sum, a, b); }
VECTOR_FUNCTION Vec vec_divide(Vec a, Vec b) {
    return (Vec){a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]};
}
VECTOR_FUNCTION Vec vec_sqrt(Vec x) { return (Vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }

VECTOR_FUNCTION Vec vec_round(Vec x) {
    Vec half = vec_if_less(x, vec_splat(0), vec_splat(-0.5f), vec_splat(0.5f));
    return vcvtq_f32_s32(vcvtq_s32_f32(vec_add(x, half)));
}

VECTOR_FUNCTION float vec_sum_lanes(Vec x) {
    float32x2_t half = vadd_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpadd_f32(half, half), 0);
}

VECTOR_FUNCTION float vec_max_lanes(Vec x) {
    float32x2_t half = vmax_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpmax_f32(half, half), 0);
}

#endif

/* `lane` is a constant once the caller's loop is unrolled. */
VECTOR_FUNCTION Vec vec_multiply_lane_add(Vec a, Vec b, int lane, Vec sum) {
    return vec_multiply_add(a, vec_splat(b[lane]), sum);
}
