/* A weighted sum of two int8 tensors and their product, which covers adding, subtracting and multiplying. */

#ifndef ISA

/* Rows that lie evenly in the output and in both inputs. */
typedef struct {
    Index rows, length;
    int8_t *starts[3];
    Index row_steps[3], steps[3];
} ByteRows;

/* As many as there are from element `first` on, and before `end`. Odd strides are rare, and go an element at
 * a time. */
INLINE ByteRows find_byte_rows(const Call *call, Index first, Index end) {
    ByteRows found = {.length = end - first};
    Cursor cursors[3];
    for (int i = 0; i < 3; i++) {
        cursors[i] = start_cursor(&call->operands[i], first);
        found.starts[i] = (int8_t *)call->operands[i].data + cursors[i].offset;
        found.steps[i] = cursors[i].stride;
        bool is_run = found.steps[i] == 1 || (i > 0 && found.steps[i] == 0);
        found.length = lesser(found.length, is_run ? run_length(&cursors[i]) : 1);
    }
    found.rows = (end - first) / found.length;
    for (int i = 0; i < 3; i++) {
        const Tensor *tensor = &call->operands[i];
        const int axis = tensor->rank - 2;
        found.row_steps[i] = found.length * found.steps[i];
        if (!tensor->is_dense && axis >= 0 && tensor->shape[axis + 1] == found.length) {
            found.row_steps[i] = tensor->strides[axis];
            found.rows = lesser(found.rows, tensor->shape[axis] - cursors[i].position[axis]);
        } else {
            found.rows = lesser(found.rows, run_length(&cursors[i]) / found.length);
        }
    }
    return found;
}

#else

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
    while (first < end) {
        const ByteRows block = find_byte_rows(call, first, end);
        const Index count = block.length, left_step = block.steps[1], right_step = block.steps[2];
        const bool is_plain_sum =
            !attributes[PAIRWISE_INT8_PRODUCT_FACTOR] && left_step == 1 && right_step == 1;
        for (Index row = 0; row < block.rows; row++, first += count) {
            int8_t *to = block.starts[0] + row * block.row_steps[0];
            const int8_t *left = block.starts[1] + row * block.row_steps[1],
                         *right = block.starts[2] + row * block.row_steps[2];
            Index i = 0;
            for (const Index whole = is_plain_sum ? count - count % (2 * INT_LANES) : 0; i < whole;
                 i += 2 * INT_LANES) {
                Ints sums[2];
                UNROLL for (int v = 0; v < 2; v++) {
                    Ints a = ints_load_bytes(left + i + v * INT_LANES, INT_LANES),
                         b = ints_load_bytes(right + i + v * INT_LANES, INT_LANES);
                    sums[v] = ints_add(ints_add(bias, ints_multiply(b, right_factor)),
                                       ints_multiply(a, left_factor));
                }
                store_two_rescaled(to + i, sums, (const Scales[]){scales, scales}, storing, INT_LANES);
            }
            for (; i < count; i += INT_LANES) {
                Ints a = ISA(load_run)(left + i * left_step, left_step, count - i),
                     b = ISA(load_run)(right + i * right_step, right_step, count - i);
                Ints factor = ints_add(left_factor, ints_multiply(b, product_factor));
                store_rescaled(
                    to + i,
                    ints_add(ints_add(bias, ints_multiply(b, right_factor)), ints_multiply(a, factor)),
                    scales, storing, count - i);
            }
        }
    }
}

static void ISA(run_pairwise_int8)(const Call *call) {
    Index count = call->operands[PAIRWISE_INT8_OUTPUT].count;
    share_range(call, ISA(combine_bytes), count, (float)count * 4);
}

#endif
