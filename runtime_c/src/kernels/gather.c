/* output[a][n][c] = input[a][indices[a][n][c]][c]. Indices that are broadcast along c fetch whole rows. */

#ifndef ISA

/* A fault is one word, which threads may not write together, so the indices are checked before they start. */
static bool check_row_indices(const Call *call) {
    const Tensor *indices = &call->operands[GATHER_INDICES];
    for (Index a = 0; a < (indices->strides[0] ? indices->shape[0] : 1); a++)
        for (Index n = 0, m; n < indices->shape[1]; n++)
            if (!resolve_index(call, index_at(indices, offset_at(indices, a, n, 0)),
                               call->operands[GATHER_INPUT].shape[1], &m))
                return false;
    return true;
}

static void gather_rows(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[GATHER_OUTPUT], *input = &call->operands[GATHER_INPUT];
    const Tensor *indices = &call->operands[GATHER_INDICES];
    const Index size = (Index)output->element_size;
    for (Index a = first / output->shape[1], n = first % output->shape[1], m; first < end; a++, n = 0)
        for (; n < output->shape[1] && first < end; n++, first++)
            if (resolve_index(call, index_at(indices, offset_at(indices, a, n, 0)), input->shape[1], &m))
                memmove((char *)output->data + offset_at(output, a, n, 0) * size,
                        (const char *)input->data + offset_at(input, a, m, 0) * size,
                        (size_t)(output->shape[2] * size));
}

INLINE void gather_elements(const Call *call, size_t size) {
    const Tensor *output = &call->operands[GATHER_OUTPUT], *input = &call->operands[GATHER_INPUT];
    const Tensor *indices = &call->operands[GATHER_INDICES];
    for (Index a = 0; a < output->shape[0]; a++) {
        for (Index n = 0; n < output->shape[1]; n++) {
            for (Index c = 0, m; c < output->shape[2]; c++) {
                if (!resolve_index(call, index_at(indices, offset_at(indices, a, n, c)), input->shape[1], &m))
                    return;
                memmove((char *)output->data + offset_at(output, a, n, c) * (Index)size,
                        (const char *)input->data + offset_at(input, a, m, c) * (Index)size, size);
            }
        }
    }
}

static void run_gather(const Call *call) {
    const Tensor *output = &call->operands[GATHER_OUTPUT];
    if (output->shape[2] > 1 && call->operands[GATHER_INDICES].strides[2] == 0 &&
        call->operands[GATHER_INPUT].strides[2] == 1 && output->strides[2] == 1) {
        if (check_row_indices(call))
            share_range(call, gather_rows, output->shape[0] * output->shape[1], (float)output->count * 4);
    } else if (output->element_size == 4) {
        /* With a constant size, each element is one move. */
        gather_elements(call, 4);
    } else {
        gather_elements(call, output->element_size);
    }
}

#endif
