/* For dynamic quantisation: the scale at which 255 steps span the input and zero, and how far below zero that
 * range starts. */

#ifndef ISA

static bool prepare_byte_range(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[BYTE_RANGE_OUTPUT].count == 2;
}

#else

static TARGET void ISA(run_byte_range)(const Call *call) {
    enum { PARTS = 4 };
    const float *input = call->operands[BYTE_RANGE_INPUT].data;
    const Index count = call->operands[BYTE_RANGE_INPUT].count;
    Vec lows[PARTS], highs[PARTS];
    UNROLL for (int p = 0; p < PARTS; p++) lows[p] = highs[p] = vec_splat(0);
    Index i = 0;
    for (; count - i >= PARTS * LANES; i += PARTS * LANES) {
        UNROLL for (int p = 0; p < PARTS; p++) {
            Vec x = vec_load(input + i + p * LANES);
            lows[p] = vec_min(lows[p], x);
            highs[p] = vec_max(highs[p], x);
        }
    }
    Vec low = vec_min(vec_min(lows[0], lows[1]), vec_min(lows[2], lows[3]));
    Vec high = vec_max(vec_max(highs[0], highs[1]), vec_max(highs[2], highs[3]));
    for (; i < count; i += LANES) {
        Vec x = vec_load_first(input + i, count - i, 0);
        low = vec_min(low, x);
        high = vec_max(high, x);
    }
    /* The largest of the lanes may pass over a NaN, which their sum does not. */
    const bool has_nan = isnan(vec_sum_lanes(high));
    const float depth = has_nan ? NAN : vec_max_lanes(vec_subtract(vec_splat(0), low));
    const float span = vec_max_lanes(high) + depth;
    float *output = call->operands[BYTE_RANGE_OUTPUT].data;
    output[0] = span == 0 ? 1 : span / 255;
    output[1] = depth;
}

#endif
