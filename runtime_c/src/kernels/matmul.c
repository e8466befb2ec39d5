/* Products of matrices that are both computed at run time, as in attention. */

#ifdef ISA

/* Rows past `rows` repeat the last one, and are not stored. Only a tile of one vector may be ragged. */
VECTOR_FUNCTION void ISA(matmul_tile)(const Call *call, float *output, const float *left, const float *right,
                                      Index rows, Index width, const int vectors) {
    const Index *left_strides = call->operands[MATMUL_LEFT].strides;
    const Index depth = call->operands[MATMUL_LEFT].shape[3],
                right_step = call->operands[MATMUL_RIGHT].strides[2];
    const float *x[TILE_ROWS];
    Vec sums[TILE_ROWS][TILE_VECTORS], w[TILE_VECTORS];
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        x[r] = left + lesser(r, rows - 1) * left_strides[2];
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_splat(0);
    }
    for (Index k = 0, step = left_strides[3]; k < depth; k++) {
        UNROLL for (int v = 0; v < vectors; v++) w[v] =
            vec_load_first(right + k * right_step + v * LANES, vectors == 1 ? width : LANES, 0);
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            Vec value = vec_splat(x[r][k * step]);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_multiply_add(w[v], value, sums[r][v]);
        }
    }
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            if (r < rows)
                vec_store_first(output + r * call->operands[MATMUL_OUTPUT].strides[2] + v * LANES, sums[r][v],
                                vectors == 1 ? width : LANES);
        }
    }
}

/* A band is one tile's worth of rows in one matrix. */
static TARGET void ISA(matmul_bands)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[MATMUL_OUTPUT], *left = &call->operands[MATMUL_LEFT],
                 *right = &call->operands[MATMUL_RIGHT];
    const Index bands = divide_up(output->shape[2], TILE_ROWS), width = output->shape[3];
    for (Index band = first; band < end; band++) {
        Index a = band / bands / output->shape[1], b = band / bands % output->shape[1],
              row = band % bands * TILE_ROWS;
        float *to = (float *)output->data + offset_at(output, a, b, row);
        const float *x = (const float *)left->data + offset_at(left, a, b, row);
        const float *w = (const float *)right->data + offset_at(right, a, b, 0);
        Index column = 0, rows = output->shape[2] - row;
        for (; width - column >= TILE_VECTORS * LANES; column += TILE_VECTORS * LANES)
            ISA(matmul_tile)(call, to + column, x, w + column, rows, width - column, TILE_VECTORS);
        for (; column < width; column += LANES)
            ISA(matmul_tile)(call, to + column, x, w + column, rows, width - column, 1);
    }
}

static void ISA(run_matmul)(const Call *call) {
    const Tensor *output = &call->operands[MATMUL_OUTPUT];
    share_range(call, ISA(matmul_bands),
                output->shape[0] * output->shape[1] * divide_up(output->shape[2], TILE_ROWS),
                (float)output->count * (float)call->operands[MATMUL_LEFT].shape[3]);
}

#endif
