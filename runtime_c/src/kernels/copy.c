/* Copies one strided view to another: transposing, slicing, concatenating, padding and broadcasting.
 * The last two axes go in square tiles, so that a transpose uses whole cache lines on both sides. */

#ifndef ISA

enum { COPY_TILE = 32, SHORT_RUN_BYTES = 256 };

/* An axis of both views. Steps are in bytes. */
typedef struct {
    Index length, to_step, from_step;
} CopyAxis;

static CopyAxis copy_axis(const Call *call, int axis) {
    const Tensor *to = &call->operands[COPY_OUTPUT], *from = &call->operands[COPY_INPUT];
    Index size = (Index)call->operands[COPY_OUTPUT].element_size;
    if (axis < 0 || to->shape[axis] == 1)
        return (CopyAxis){1, size, size};
    return (CopyAxis){to->shape[axis], to->strides[axis] * size, from->strides[axis] * size};
}

INLINE void copy_tile(char *to, const char *from, CopyAxis outer, CopyAxis inner, size_t size) {
    for (Index i = 0; i < outer.length; i++)
        for (Index j = 0; j < inner.length; j++)
            memcpy(to + i * outer.to_step + j * inner.to_step,
                   from + i * outer.from_step + j * inner.from_step, size);
}

INLINE bool is_built_size(size_t size, size_t constant) {
    return size == constant && (constant & BUILT_ELEMENT_SIZES);
}

/* The last piece of each row may overlap the one before it. */
INLINE void copy_in_pieces(char *to, const char *from, CopyAxis rows, Index bytes, const Index piece) {
    for (Index i = 0; i < rows.length; i++) {
        char *row_to = to + i * rows.to_step;
        const char *row_from = from + i * rows.from_step;
        for (Index at = 0; at < bytes - piece; at += piece)
            memmove(row_to + at, row_from + at, (size_t)piece);
        memmove(row_to + bytes - piece, row_from + bytes - piece, (size_t)piece);
    }
}

/* For rows too short to be worth a call of memmove, or that all repeat one element. */
INLINE bool copy_short_runs(char *to, const char *from, CopyAxis rows, CopyAxis columns, size_t size) {
    const Index bytes = lesser(columns.length, SHORT_RUN_BYTES + 1) * (Index)size;
    if (columns.to_step != (Index)size || bytes < 8 || bytes > SHORT_RUN_BYTES)
        return false;
    char repeated[SHORT_RUN_BYTES];
    if (columns.from_step == 0 && rows.from_step == 0) {
        for (Index i = 0; i < bytes; i++)
            repeated[i] = from[(size_t)i & (size - 1)];
        from = repeated;
    } else if (columns.from_step != (Index)size) {
        return false;
    }
    if (bytes < 16)
        copy_in_pieces(to, from, rows, bytes, 8);
    else
        copy_in_pieces(to, from, rows, bytes, 16);
    return true;
}

static void copy_band(char *to, const char *from, CopyAxis rows, CopyAxis columns, size_t size) {
    if (BUILT_SHORT_RUNS && copy_short_runs(to, from, rows, columns, size))
        return;
    if (columns.to_step == (Index)size && columns.from_step == (Index)size && columns.length >= 8) {
        for (Index i = 0; i < rows.length; i++)
            memmove(to + i * rows.to_step, from + i * rows.from_step, (size_t)columns.length * size);
        return;
    }
    for (Index j = 0; j < columns.length; j += COPY_TILE) {
        CopyAxis part = {lesser(columns.length - j, COPY_TILE), columns.to_step, columns.from_step};
        CopyAxis outer = part.length < rows.length ? part : rows,
                 inner = part.length < rows.length ? rows : part;
        char *tile_to = to + j * columns.to_step;
        const char *tile_from = from + j * columns.from_step;
        /* With a constant size, each memcpy is one move. */
        if (is_built_size(size, 4))
            copy_tile(tile_to, tile_from, outer, inner, 4);
        else if (is_built_size(size, 1))
            copy_tile(tile_to, tile_from, outer, inner, 1);
        else if (is_built_size(size, 2))
            copy_tile(tile_to, tile_from, outer, inner, 2);
        else if (is_built_size(size, 8))
            copy_tile(tile_to, tile_from, outer, inner, 8);
    }
}

/* Narrow bands are taller, so that finding each costs little beside copying it. */
INLINE Index band_height(Index columns) { return columns > COPY_TILE / 2 ? COPY_TILE : 16 * COPY_TILE; }

#else

/* Turns planes into pixels of three channels, if that is the job. Returns how many rows it has done. */
VECTOR_FUNCTION Index ISA(copy_planes)(char *to, const char *from, CopyAxis rows, CopyAxis columns,
                                       size_t size) {
    if (columns.length != 3 || columns.to_step != (Index)size || rows.to_step != 3 * (Index)size ||
        rows.from_step != (Index)size)
        return 0;
    return is_built_size(size, 4)   ? interleave_three(to, from, columns.from_step, rows.length, 4)
           : is_built_size(size, 1) ? interleave_three(to, from, columns.from_step, rows.length, 1)
                                    : 0;
}

static TARGET void ISA(copy_bands)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    int rank = call->operands[COPY_OUTPUT].rank;
    CopyAxis rows = copy_axis(call, rank - 2), columns = copy_axis(call, rank - 1);
    const size_t size = call->operands[COPY_OUTPUT].element_size;
    const Index height = band_height(columns.length), bands = divide_up(rows.length, height);
    for (Index band = first; band < end; band++) {
        Index row = band % bands * height, rest = band / bands;
        char *to = (char *)call->operands[COPY_OUTPUT].data + row * rows.to_step;
        const char *from = (const char *)call->operands[COPY_INPUT].data + row * rows.from_step;
        for (int axis = rank - 3; axis >= 0; axis--) {
            CopyAxis outer = copy_axis(call, axis);
            to += rest % outer.length * outer.to_step;
            from += rest % outer.length * outer.from_step;
            rest /= outer.length;
        }
        CopyAxis part = {lesser(rows.length - row, height), rows.to_step, rows.from_step};
        Index done = BUILT_THREE_PLANES ? ISA(copy_planes)(to, from, part, columns, size) : 0;
        if ((part.length -= done) > 0)
            copy_band(to + done * rows.to_step, from + done * rows.from_step, part, columns, size);
    }
}

static void ISA(run_copy)(const Call *call) {
    const Tensor *output = &call->operands[COPY_OUTPUT];
    Index rows = copy_axis(call, output->rank - 2).length, columns = copy_axis(call, output->rank - 1).length;
    share_range(call, ISA(copy_bands), output->count / rows / columns * divide_up(rows, band_height(columns)),
                (float)output->count * 8);
}

#endif
