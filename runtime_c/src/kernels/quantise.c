/* Rounds floats to int8 steps. NaN becomes the zero point. */

#ifndef ISA

static bool prepare_quantise(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[QUANTISE_SCALE].count == 1;
}

#else

VECTOR_FUNCTION void ISA(quantise_vector)(int8_t *to, const float *from, Vec scale, Storing storing,
                                          Index count) {
    Vec steps[INT_PARTS];
    UNROLL for (int i = 0; i < INT_PARTS; i++) {
        Vec x = count > i * LANES ? vec_load_first(from + i * LANES, count - i * LANES, 0) : scale;
        x = vec_divide(x, scale);
        steps[i] = vec_if_equal(x, x, x, vec_splat(0));
    }
    store_steps(to, steps, storing, count);
}

static TARGET void ISA(quantise_range)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Vec scale = vec_splat(*(const float *)call->operands[QUANTISE_SCALE].data);
    const Storing storing =
        prepare_storing(*(const int8_t *)call->operands[QUANTISE_ZERO_POINT].data, INT8_MIN, INT8_MAX);
    const float *input = call->operands[QUANTISE_INPUT].data;
    int8_t *output = call->operands[QUANTISE_OUTPUT].data;
    for (; end - first >= INT_LANES; first += INT_LANES)
        ISA(quantise_vector)(output + first, input + first, scale, storing, INT_LANES);
    if (first < end)
        ISA(quantise_vector)(output + first, input + first, scale, storing, end - first);
}

static void ISA(run_quantise)(const Call *call) {
    Index count = call->operands[QUANTISE_OUTPUT].count;
    share_range(call, ISA(quantise_range), count, (float)count * 6);
}

#endif
