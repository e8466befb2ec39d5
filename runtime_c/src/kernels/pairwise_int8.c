/* A weighted sum of two int8 tensors and their product, which covers adding, subtracting and multiplying. */

#ifdef ISA

VECTOR_FUNCTION Ints ISA(load_run)(const int8_t *from, Index stride, Index count) {
    return stride == 1 ? ints_load_bytes(from, count) : ints_splat(*from);
}

static TARGET void ISA(combine_bytes)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Index *attributes = call->attributes;
    const Ints left_factor = ints_splat((int32_t)attributes[PAIRWISE_INT8_LEFT_FACTOR]),
               right_factor = ints_splat((int32_t)attributes[PAIRWISE_INT8_RIGHT_FACTOR]);
    const Ints product_factor = ints_splat((int32_t)attributes[PAIRWISE_INT8_PRODUCT_FACTOR]),
               bias = ints_splat((int32_t)attributes[PAIRWISE_INT8_BIAS]);
    const Scales scales = splat_scales(call->parameters[PAIRWISE_INT8_SCALE]);
    const Storing storing = ISA(storing_of)(attributes + PAIRWISE_INT8_ZERO_POINT);
    Cursor cursors[3];
    for (int i = 0; i < 3; i++)
        cursors[i] = start_cursor(&call->operands[i], first);
    const Index left_step = cursors[1].stride, right_step = cursors[2].stride;
    /* Other strides are rare, and go an element at a time. */
    const bool has_runs = cursors[0].stride == 1 && (size_t)(left_step | right_step) <= 1;
    for (Index count; first < end; first += count) {
        int8_t *runs[3];
        count = has_runs ? end - first : 1;
        for (int i = 0; i < 3; i++) {
            runs[i] = (int8_t *)call->operands[i].data + cursors[i].offset;
            count = lesser(count, run_length(&cursors[i]));
        }
        for (Index i = 0; i < count; i += INT_LANES) {
            Ints a = ISA(load_run)(runs[1] + i * left_step, left_step, count - i),
                 b = ISA(load_run)(runs[2] + i * right_step, right_step, count - i);
            Ints factor = ints_add(left_factor, ints_multiply(b, product_factor));
            store_rescaled(runs[0] + i,
                           ints_add(ints_add(bias, ints_multiply(b, right_factor)), ints_multiply(a, factor)),
                           scales, storing, count - i);
        }
        for (int i = 0; i < 3; i++)
            advance_cursor(&cursors[i], count);
    }
}

static void ISA(run_pairwise_int8)(const Call *call) {
    Index count = call->operands[PAIRWISE_INT8_OUTPUT].count;
    share_range(call, ISA(combine_bytes), count, (float)count * 4);
}

#endif
