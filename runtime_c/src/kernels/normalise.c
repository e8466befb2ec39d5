/* Layer normalisation of each row, or root-mean-square normalisation if it is not centred. The variance has a
 * pass of its own, since a difference of sums would lose it beside a large mean. */

#ifdef ISA

/* The mean of the row less `centre`, or of the squares of that. */
VECTOR_FUNCTION float ISA(average_row)(const float *row, Index length, float centre, bool squares) {
    enum { SUMS = 4, SUBTOTAL_LENGTH = 64 * SUMS * LANES }; /* Subtotals keep a long sum accurate. */
    Vec total = vec_splat(0);
    for (Index i = 0; i < length;) {
        const Index end = i + lesser(length - i, SUBTOTAL_LENGTH);
        Vec sums[SUMS];
        UNROLL for (int s = 0; s < SUMS; s++) sums[s] = vec_splat(0);
        for (; end - i >= SUMS * LANES; i += SUMS * LANES) {
            UNROLL for (int s = 0; s < SUMS; s++) {
                Vec x = vec_subtract(vec_load(row + i + s * LANES), vec_splat(centre));
                sums[s] = squares ? vec_multiply_add(x, x, sums[s]) : vec_add(x, sums[s]);
            }
        }
        for (; i < end; i += lesser(end - i, LANES)) {
            Vec x = vec_subtract(vec_load_first(row + i, end - i, centre), vec_splat(centre));
            sums[0] = squares ? vec_multiply_add(x, x, sums[0]) : vec_add(x, sums[0]);
        }
        total = vec_add(total, vec_add(vec_add(sums[0], sums[1]), vec_add(sums[2], sums[3])));
    }
    return vec_sum_lanes(total) / (float)length;
}

static TARGET void ISA(normalise_rows)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[NORMALISE_OUTPUT], *input = &call->operands[NORMALISE_INPUT];
    const float *scale = call->operands[NORMALISE_SCALE].data, *shift = call->operands[NORMALISE_SHIFT].data;
    const Index length = output->shape[1];
    for (Index row = first; row < end; row++) {
        const float *from = (const float *)input->data + row * input->strides[0];
        float *to = (float *)output->data + row * output->strides[0];
        const float mean = call->attributes[NORMALISE_CENTRES] ? ISA(average_row)(from, length, 0, false) : 0;
        const float variance = ISA(average_row)(from, length, mean, true);
        const Vec centre = vec_splat(mean),
                  inverse = vec_splat(1 / sqrtf(variance + call->parameters[NORMALISE_EPSILON]));
        Index i = 0;
        for (; length - i >= LANES; i += LANES) {
            Vec x = vec_multiply(vec_subtract(vec_load(from + i), centre), inverse);
            vec_store(to + i, vec_multiply_add(x, vec_load(scale + i), vec_load(shift + i)));
        }
        if (i < length) {
            const Index rest = length - i;
            Vec x = vec_multiply(vec_subtract(vec_load_first(from + i, rest, 0), centre), inverse);
            vec_store_first(
                to + i,
                vec_multiply_add(x, vec_load_first(scale + i, rest, 0), vec_load_first(shift + i, rest, 0)),
                rest);
        }
    }
}

static void ISA(run_normalise)(const Call *call) {
    const Tensor *output = &call->operands[NORMALISE_OUTPUT];
    share_range(call, ISA(normalise_rows), output->shape[0],
                (float)output->count * 8 + (float)output->shape[0] * 500);
}

#endif
