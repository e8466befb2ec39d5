/* Turns int8 or float16 values into the floats that they stand for. */

#ifndef ISA

enum { DEQUANTISE_BLOCK = 4096 };

static bool prepare_dequantise(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[DEQUANTISE_ZERO_POINT].count == 1;
}

#else

static TARGET void ISA(dequantise_blocks)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[DEQUANTISE_OUTPUT], *input = &call->operands[DEQUANTISE_INPUT],
                 *scales = &call->operands[DEQUANTISE_SCALES];
    const Index row_blocks = divide_up(output->shape[1], DEQUANTISE_BLOCK), scale_step = scales->strides[1];
    const bool is_half = HAS_TYPE(dequantise, input, FLOAT16);
    const float zero = *(const int8_t *)call->operands[DEQUANTISE_ZERO_POINT].data;
    for (Index block = first; block < end; block++) {
        Index row = block / row_blocks, i = block % row_blocks * DEQUANTISE_BLOCK,
              stop = i + lesser(output->shape[1] - i, DEQUANTISE_BLOCK);
        float *to = (float *)output->data + row * output->strides[0];
        const void *from = (const char *)input->data + row * input->strides[0] * (Index)input->element_size;
        const float *scale = (const float *)scales->data + row * scales->strides[0];
        for (; stop - i >= LANES && (size_t)scale_step <= 1; i += LANES)
            vec_store(to + i, vec_multiply(vec_subtract(ISA(load_narrow)(from, i, is_half), vec_splat(zero)),
                                           scale_step ? vec_load(scale + i) : vec_splat(*scale)));
        for (; i < stop; i++)
            to[i] = ((is_half ? widen_half(((const uint16_t *)from)[i]) : ((const int8_t *)from)[i]) - zero) *
                    scale[i * scale_step];
    }
}

static void ISA(run_dequantise)(const Call *call) {
    const Tensor *output = &call->operands[DEQUANTISE_OUTPUT];
    share_range(call, ISA(dequantise_blocks),
                output->shape[0] * divide_up(output->shape[1], DEQUANTISE_BLOCK), (float)output->count * 3);
}

#endif
