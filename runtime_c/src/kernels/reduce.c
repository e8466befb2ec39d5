/* Reduces the middle axis of [outer][reduced][inner]. */

#ifndef ISA

/* A long sum is halved until its parts are this short, which keeps it accurate. */
enum { LONGEST_SUM = 128, REDUCE_TILE = 4 };

static float reduction_identity(Index mode) {
    return mode == REDUCE_MODE_MAXIMUM ? -INFINITY : mode == REDUCE_MODE_MINIMUM ? INFINITY : 0;
}

#else

VECTOR_FUNCTION Vec ISA(combine)(Index mode, Vec a, Vec b) {
    return mode == REDUCE_MODE_MAXIMUM   ? vec_max(a, b)
           : mode == REDUCE_MODE_MINIMUM ? vec_min(a, b)
                                         : vec_add(a, b);
}

/* Combines `count` vectors, of `width` floats and `step` apart. */
static TARGET Vec ISA(reduce_vectors)(Index mode, const float *first, Index count, Index step, Index width) {
    if (count > LONGEST_SUM) {
        Vec head = ISA(reduce_vectors)(mode, first, count / 2, step, width);
        return ISA(combine)(
            mode, head, ISA(reduce_vectors)(mode, first + count / 2 * step, count - count / 2, step, width));
    }
    float identity = reduction_identity(mode);
    Vec result = vec_splat(identity);
    for (Index i = 0; i < count; i++)
        result = ISA(combine)(mode, result, vec_load_first(first + i * step, width, identity));
    return result;
}

VECTOR_FUNCTION void ISA(combine_rows)(Vec *results, const float *first, Index count, Index step,
                                       const Index mode) {
    Vec tile[REDUCE_TILE];
    UNROLL for (int v = 0; v < REDUCE_TILE; v++) tile[v] = vec_splat(reduction_identity(mode));
    for (Index i = 0; i < count; i++)
        UNROLL for (int v = 0; v < REDUCE_TILE; v++) tile[v] =
            ISA(combine)(mode, tile[v], vec_load(first + i * step + v * LANES));
    UNROLL for (int v = 0; v < REDUCE_TILE; v++) results[v] = tile[v];
}

/* As reduce_vectors, for several whole vectors side by side. None waits for another, and they use whole cache
 * lines. */
static TARGET void ISA(reduce_tiles)(Index mode, Vec *results, const float *first, Index count, Index step) {
    if (count > LONGEST_SUM) {
        Vec tail[REDUCE_TILE];
        ISA(reduce_tiles)(mode, results, first, count / 2, step);
        ISA(reduce_tiles)(mode, tail, first + count / 2 * step, count - count / 2, step);
        for (int v = 0; v < REDUCE_TILE; v++)
            results[v] = ISA(combine)(mode, results[v], tail[v]);
    } else if (mode == REDUCE_MODE_MAXIMUM) {
        ISA(combine_rows)(results, first, count, step, REDUCE_MODE_MAXIMUM);
    } else if (mode == REDUCE_MODE_MINIMUM) {
        ISA(combine_rows)(results, first, count, step, REDUCE_MODE_MINIMUM);
    } else {
        ISA(combine_rows)(results, first, count, step, REDUCE_MODE_SUM);
    }
}

/* Gives the result for a contiguous run in the first lane. */
static TARGET Vec ISA(reduce_run)(Index mode, const float *run, Index count) {
    const float identity = reduction_identity(mode);
    const Index tiles = BUILT_LONG_REDUCTIONS ? count / (REDUCE_TILE * LANES) : 0,
                done = tiles * REDUCE_TILE * LANES, rest = count % LANES;
    Vec result = ISA(reduce_vectors)(mode, run + done, (count - done) / LANES, LANES, LANES),
        tile[REDUCE_TILE];
    if (tiles) {
        ISA(reduce_tiles)(mode, tile, run, tiles, REDUCE_TILE * LANES);
        for (int v = 0; v < REDUCE_TILE; v++)
            result = ISA(combine)(mode, result, tile[v]);
    }
    if (rest)
        result = ISA(combine)(mode, result, vec_load_first(run + count - rest, rest, identity));
    if (mode == REDUCE_MODE_SUM || mode == REDUCE_MODE_MEAN)
        return vec_splat(vec_sum_lanes(result));
    /* vec_max_lanes may drop a NaN. */
    float lanes[LANES];
    vec_store(lanes, result);
    return ISA(reduce_vectors)(mode, lanes, lesser(count, LANES), 1, 1);
}

#define REDUCE_PIECE ((BUILT_LONG_REDUCTIONS ? REDUCE_TILE : 1) * LANES)

/* A piece is a tile's worth of one row of the output. */
static TARGET void ISA(reduce_pieces)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[REDUCE_OUTPUT], *input = &call->operands[REDUCE_INPUT];
    const Index mode = call->attributes[REDUCE_MODE], count = input->shape[1], inner = input->shape[2];
    const Index row_pieces = divide_up(inner, REDUCE_PIECE), step = input->strides[1];
    for (Index piece = first; piece < end; piece++) {
        Index outer = piece / row_pieces, start = piece % row_pieces * REDUCE_PIECE,
              width = lesser(inner - start, REDUCE_PIECE);
        const float *from = (const float *)input->data + outer * input->strides[0] + start;
        float *to = (float *)output->data + outer * output->strides[0] + start;
        const bool is_tile = BUILT_LONG_REDUCTIONS && width == REDUCE_PIECE;
        Vec tile[REDUCE_TILE];
        if (is_tile)
            ISA(reduce_tiles)(mode, tile, from, count, step);
        for (Index c = 0; c < width; c += LANES) {
            Vec result = is_tile ? tile[c / LANES]
                         : inner == 1 && step == 1
                             ? ISA(reduce_run)(mode, from, count)
                             : ISA(reduce_vectors)(mode, from + c, count, step, width - c);
            if (mode == REDUCE_MODE_MEAN)
                result = vec_divide(result, vec_splat((float)count));
            vec_store_first(to + c, result, width - c);
        }
    }
}

static void ISA(run_reduce)(const Call *call) {
    const Tensor *input = &call->operands[REDUCE_INPUT];
    share_range(call, ISA(reduce_pieces), input->shape[0] * divide_up(input->shape[2], REDUCE_PIECE),
                (float)input->count * 4);
}

#endif
