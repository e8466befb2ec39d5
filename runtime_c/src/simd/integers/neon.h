/* Eight sums in two NEON registers, since eight bytes are what it loads and stores best. kernels/integers.c
 * explains the names. */

#define INT_LANES 8

typedef int32x4x2_t Ints;

typedef struct {
    int16x8_t zero_point;
    int8x16_t low, high;
} Storing;

VECTOR_FUNCTION int8x8_t ISA(load_bytes)(const int8_t *from, Index count) {
    return count >= INT_LANES ? vld1_s8(from) : vcreate_s8(load_few_bytes(from, count));
}

VECTOR_FUNCTION Ints ints_splat(int32_t x) { return (Ints){{vdupq_n_s32(x), vdupq_n_s32(x)}}; }
VECTOR_FUNCTION Ints ints_load(const int32_t *from) { return (Ints){{vld1q_s32(from), vld1q_s32(from + 4)}}; }

VECTOR_FUNCTION void ints_store(int32_t *to, Ints x) {
    vst1q_s32(to, x.val[0]);
    vst1q_s32(to + 4, x.val[1]);
}

VECTOR_FUNCTION Ints ints_load_bytes(const int8_t *from, Index count) {
    int16x8_t shorts = vmovl_s8(ISA(load_bytes)(from, count));
    return (Ints){{vmovl_s16(vget_low_s16(shorts)), vmovl_s16(vget_high_s16(shorts))}};
}

#define ON_BOTH(function) ((Ints){{function(a.val[0], b.val[0]), function(a.val[1], b.val[1])}})
VECTOR_FUNCTION Ints ints_add(Ints a, Ints b) { return ON_BOTH(vaddq_s32); }
VECTOR_FUNCTION Ints ints_multiply(Ints a, Ints b) { return ON_BOTH(vmulq_s32); }
VECTOR_FUNCTION Ints ints_max(Ints a, Ints b) { return ON_BOTH(vmaxq_s32); }
#undef ON_BOTH

VECTOR_FUNCTION Vec ints_to_vec(Ints x, int part) { return vcvtq_f32_s32(x.val[part]); }

VECTOR_FUNCTION Storing prepare_storing(int zero_point, int low, int high) {
    return (Storing){vdupq_n_s16((int16_t)zero_point), vdupq_n_s8((int8_t)low), vdupq_n_s8((int8_t)high)};
}

VECTOR_FUNCTION int16x4_t ISA(round_to_shorts)(Vec x) {
#ifdef __aarch64__
    return vqmovn_s32(vcvtnq_s32_f32(x));
#else
    return vmovn_s32(vreinterpretq_s32_f32(
        vec_add(vec_clamp(x, vec_splat(-256), vec_splat(256)), vec_splat(ROUNDING_SHIFT))));
#endif
}

VECTOR_FUNCTION int8x8_t ISA(round_to_bytes)(const Vec *steps, Storing storing) {
    return vqmovn_s16(vqaddq_s16(vcombine_s16(ISA(round_to_shorts)(steps[0]), ISA(round_to_shorts)(steps[1])),
                                 storing.zero_point));
}

VECTOR_FUNCTION void store_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    int8x8_t bytes = vmin_s8(vmax_s8(ISA(round_to_bytes)(steps, storing), vget_low_s8(storing.low)),
                             vget_low_s8(storing.high));
    if (count >= INT_LANES)
        vst1_s8(to, bytes);
    else
        store_few_bytes(to, vget_lane_u64(vreinterpret_u64_s8(bytes), 0), count);
}

VECTOR_FUNCTION void store_twice_the_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    (void)count;
    int8x16_t bytes =
        vcombine_s8(ISA(round_to_bytes)(steps, storing), ISA(round_to_bytes)(steps + 2, storing));
    vst1q_s8(to, vminq_s8(vmaxq_s8(bytes, storing.low), storing.high));
}
