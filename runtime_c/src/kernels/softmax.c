/* Softmax along each row. */

#ifndef ISA

enum { NARROW_SOFTMAX = 8, SOFTMAX_BLOCK = 64, SOFTMAX_TILE = 4 };

#else

static TARGET void ISA(softmax_row)(float *output, const float *input, Index length) {
    enum {
        TILE = SOFTMAX_TILE * LANES,
        SUBTOTAL_LENGTH = 128 * LANES
    }; /* Subtotals keep a long sum accurate. */
    const Index tiled = BUILT_LONG_SOFTMAX ? length - length % TILE : 0;
    Vec largest = vec_splat(-INFINITY), total = vec_splat(0);
    for (Index i = 0; i < tiled; i += TILE) {
        Vec most = vec_load(input + i);
        UNROLL for (int v = 1; v < SOFTMAX_TILE; v++) most = vec_max(most, vec_load(input + i + v * LANES));
        largest = vec_max(largest, most);
    }
    for (Index i = tiled; i < length; i += LANES)
        largest = vec_max(largest, vec_load_first(input + i, length - i, -INFINITY));
    largest = vec_splat(vec_max_lanes(largest));

    for (Index i = 0; i < length;) {
        const Index stop = i + lesser(length - i, SUBTOTAL_LENGTH);
        Vec subtotal = vec_splat(0);
        for (; BUILT_LONG_SOFTMAX && i < lesser(stop, tiled); i += TILE) {
            Vec powers[SOFTMAX_TILE];
            UNROLL for (int v = 0; v < SOFTMAX_TILE; v++) powers[v] =
                vec_exp_of_negative(vec_subtract(vec_load(input + i + v * LANES), largest));
            UNROLL for (int v = 0; v < SOFTMAX_TILE; v++) {
                vec_store(output + i + v * LANES, powers[v]);
                subtotal = vec_add(subtotal, powers[v]);
            }
        }
        for (; i < stop; i += LANES) {
            Vec power =
                vec_exp_of_negative(vec_subtract(vec_load_first(input + i, length - i, -INFINITY), largest));
            vec_store_first(output + i, power, length - i);
            subtotal = vec_add(subtotal, power);
        }
        total = vec_add(total, subtotal);
    }

    const Vec scale = vec_splat(1 / vec_sum_lanes(total));
    for (Index i = 0; i < tiled; i += TILE)
        UNROLL for (int v = 0; v < SOFTMAX_TILE; v++)
            vec_store(output + i + v * LANES, vec_multiply(vec_load(output + i + v * LANES), scale));
    for (Index i = tiled; i < length; i += LANES)
        vec_store_first(output + i, vec_multiply(vec_load_first(output + i, length - i, 0), scale),
                        length - i);
}

/* Rows that would leave most of a vector empty are transposed, so that each has a lane. */
static TARGET void ISA(softmax_block)(const Tensor *output, const Tensor *input, Index first, Index rows) {
    const Index width = output->shape[1], to_step = output->strides[0], from_step = input->strides[0];
    const float *from = (const float *)input->data + first * from_step;
    float *to = (float *)output->data + first * to_step, columns[NARROW_SOFTMAX][SOFTMAX_BLOCK];
    for (Index c = 0; c < width; c++)
        for (Index r = 0; r < rows; r++)
            columns[c][r] = from[r * from_step + c];
    for (Index r = 0; r < rows; r += LANES) {
        Vec largest = vec_splat(-INFINITY), total = vec_splat(0);
        for (Index c = 0; c < width; c++)
            largest = vec_max(largest, vec_load_first(&columns[c][r], rows - r, 0));
        for (Index c = 0; c < width; c++) {
            Vec power =
                vec_exp_of_negative(vec_subtract(vec_load_first(&columns[c][r], rows - r, 0), largest));
            vec_store(&columns[c][r], power);
            total = vec_add(total, power);
        }
        const Vec scale = vec_divide(vec_splat(1), total);
        for (Index c = 0; c < width; c++)
            vec_store(&columns[c][r], vec_multiply(vec_load(&columns[c][r]), scale));
    }
    for (Index c = 0; c < width; c++)
        for (Index r = 0; r < rows; r++)
            to[r * to_step + c] = columns[c][r];
}

static TARGET void ISA(softmax_rows)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[SOFTMAX_OUTPUT], *input = &call->operands[SOFTMAX_INPUT];
    if (BUILT_NARROW_SOFTMAX && LANES > 1 && output->shape[1] < NARROW_SOFTMAX) {
        for (Index rows; (rows = lesser(end - first, SOFTMAX_BLOCK)) > 0; first += rows)
            ISA(softmax_block)(output, input, first, rows);
        return;
    }
    for (Index row = first; row < end; row++)
        ISA(softmax_row)((float *)output->data + row * output->strides[0],
                         (const float *)input->data + row * input->strides[0], output->shape[1]);
}

static void ISA(run_softmax)(const Call *call) {
    const Tensor *output = &call->operands[SOFTMAX_OUTPUT];
    share_range(call, ISA(softmax_rows), output->shape[0],
                (float)output->count * 24 + (float)output->shape[0] * 500);
}

#endif
