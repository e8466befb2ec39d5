/* Depthwise convolution of int8 values.
 *
 * A dot product sums along a window's column, three rows at a time. For a row of output and a vector of
 * channels, the input's rows are first interleaved into a line of such triples, with the padding in place.
 * Every window then reads that line, whatever its size, stride and dilation. */

#ifndef DOT

enum { MOST_TRIPLE_SIZE = 64, MOST_INT_LANES = 16 };

typedef struct {
    WindowAxis rows, columns;
    Index lines, line_length; /* A line for each three rows of the window. */
} ByteWindow;

static ByteWindow describe_byte_window(const Call *call) {
    const Index *taps = call->operands[DEPTHWISE_INT8_WEIGHTS].shape + 1,
                width = call->operands[0].shape[COLUMN_AXIS];
    WindowAxis columns = window_axis(call, COLUMN_AXIS, taps[1]);
    return (ByteWindow){window_axis(call, ROW_AXIS, taps[0]), columns, divide_up(taps[0], 3),
                        greater(width - 1, 0) * columns.stride + (columns.taps - 1) * columns.dilation + 1};
}

static bool prepare_depthwise_int8(const Call *call, Scratch *scratch) {
    const Index *weights = call->operands[DEPTHWISE_INT8_WEIGHTS].shape;
    if (!weights[0] || !weights[1] || !weights[2] || !is_window_in_range(call, weights[1], weights[2]))
        return false;
    ByteWindow window = describe_byte_window(call);
    uint64_t triples =
        (uint64_t)window.lines * ((uint64_t)window.line_length + (uint64_t)(weights[0] * weights[2]));
    scratch->per_thread = (triples < MAX_ELEMENTS ? triples : MAX_ELEMENTS) * MOST_TRIPLE_SIZE;
    return triples < MAX_ELEMENTS;
}

/* Three rows of input for some channels. One that is outside the image points to padding, and has no step. */
typedef struct {
    const int8_t *starts[3];
    Index steps[3];
} RowTriple;

#elif defined(DOT_FALLBACK)

static void DOT(run_depthwise_int8)(const Call *call) { DOT_FALLBACK(run_depthwise_int8)(call); }

#else

/* A vector of channels, ready to use. */
typedef struct {
    Ints start;
    Scales scales;
    Storing storing;
    const Triple *weights;
    Index parts, count;
} DOT(Filter);

/* Inputs are not centred, so the sums start at the bias less what a window of padding would add. */
INLINE DOT_TARGET void DOT(load_filter)(DOT(Filter) * filter, const Call *call, Index channel, Triple padding,
                                        Triple *to) {
    static const int8_t none[MOST_INT_LANES] = {0};
    const Tensor *weights = &call->operands[DEPTHWISE_INT8_WEIGHTS];
    const Index rows = weights->shape[1], columns = weights->shape[2], channels = weights->shape[3],
                step = columns * channels;
    Ints of_padding = ints_splat(0);
    for (Index part = 0; part < filter->parts; part++) {
        for (Index i = 0; i < rows; i += 3) {
            const int8_t *w = (const int8_t *)weights->data + (part * rows + i) * step + channel;
            for (Index j = 0; j < columns; j++, w += channels, to++) {
                *to = load_weight_triple(w, i + 1 < rows ? w + step : none,
                                         i + 2 < rows ? w + 2 * step : none, filter->count);
                of_padding = add_products(of_padding, padding, *to);
            }
        }
    }
    const int32_t *bias = (const int32_t *)call->operands[DEPTHWISE_INT8_BIAS].data + channel;
    const float *scales = (const float *)call->operands[DEPTHWISE_INT8_SCALES].data + channel;
    int32_t few_biases[INT_LANES] = {0};
    float few_scales[INT_LANES] = {0};
    if (filter->count < INT_LANES) {
        bias = memcpy(few_biases, bias, (size_t)filter->count * sizeof *bias);
        scales = memcpy(few_scales, scales, (size_t)filter->count * sizeof *scales);
    }
    filter->start = ints_add(ints_load(bias), ints_multiply(of_padding, ints_splat(-1)));
    filter->scales = load_scales(scales);
}

INLINE DOT_TARGET void DOT(fill_line)(Triple *to, const Triple *end, RowTriple rows, Index count) {
    for (Index at[3] = {0}; to < end; to++) {
        *to =
            load_input_triple(rows.starts[0] + at[0], rows.starts[1] + at[1], rows.starts[2] + at[2], count);
    UNROLL for (int i = 0; i < 3; i++) at[i] += rows.steps[i];
    }
}

/* Any window. */
NOINLINE DOT_TARGET void DOT(convolve_lines)(int8_t *output, Index step, Index width, const Triple *lines, const ByteWindow *window, const DOT(Filter) *filter) {
    for (Index x = 0; x < width; x++) {
        Ints sums = filter->start;
        const Triple *w = filter->weights;
        for (Index part = 0; part < filter->parts; part++)
            for (Index line = 0; line < window->lines; line++)
                for (Index j = 0; j < window->columns.taps; j++)
                    sums = add_products(sums, lines[line * window->line_length + x * window->columns.stride + j * window->columns.dilation], *w++);
        store_rescaled(output + x * step, sums, filter->scales, filter->storing, filter->count);
    }
}

/* One line and three columns, whose weights stay in registers. */
INLINE DOT_TARGET void DOT(convolve_small_window)(int8_t *output, Index step, Index width, const Triple *line, Index stride, Index dilation, const DOT(Filter) filter, Index count) {
    const Triple w[] = {filter.weights[0], filter.weights[1], filter.weights[2]};
    for (Index x = 0; x < width; x++, line += stride) {
        Ints sums = filter.start;
        UNROLL for (int j = 0; j < 3; j++) sums = add_products(sums, line[j * dilation], w[j]);
        store_rescaled(output + x * step, sums, filter.scales, filter.storing, count);
    }
}

static DOT_TARGET void DOT(depthwise_byte_rows)(const Call *call, Index first, Index end, void *scratch) {
    enum { BAND_BYTES = 16 * 1024 };
    const Tensor *output = &call->operands[DEPTHWISE_INT8_OUTPUT], *input = &call->operands[DEPTHWISE_INT8_INPUT];
    const ByteWindow window = describe_byte_window(call);
    const Index height = output->shape[ROW_AXIS], width = output->shape[COLUMN_AXIS], channels = output->shape[CHANNEL_AXIS];
    const Index pad = window.columns.pad, first_inside = lesser(greater(pad, 0), window.line_length), end_inside = lesser(window.columns.length + pad, window.line_length);
    int8_t zeros[INT_LANES];
    memset(zeros, (int)call->attributes[DEPTHWISE_INT8_INPUT_ZERO_POINT], sizeof zeros);
    const Triple padding = load_input_triple(zeros, zeros, zeros, INT_LANES);
    Triple *lines = scratch, *weights = lines + window.lines * window.line_length;
    for (Triple *each = lines; each < weights; each++)
        *each = padding;
    DOT(Filter) filter = {.storing = ISA(storing_of)(call->attributes + DEPTHWISE_INT8_ZERO_POINT), .weights = weights, .parts = call->operands[DEPTHWISE_INT8_WEIGHTS].shape[0], .count = lesser(channels, INT_LANES)};
    const bool is_small = filter.parts == 1 && window.lines == 1 && window.columns.taps == 3 && (IS_MASKING_FREE || channels >= INT_LANES);

    /* Every vector of channels passes over a band of rows while that is in the cache. */
    for (Index band_rows; first < end; first += band_rows) {
        const Index batch = first / height, top = first % height;
        band_rows = lesser(lesser(end - first, height - top), greater(BAND_BYTES / window.line_length / channels, 4));
        for (Index next = 0; next < channels; next += INT_LANES) {
            /* The last vector overlaps the one before, so that it is not partial. */
            const Index channel = lesser(next, channels - filter.count);
            DOT(load_filter)(&filter, call, channel, padding, weights);
            for (Index y = top; y < top + band_rows; y++) {
                for (Index line = 0; line < window.lines && first_inside < end_inside; line++) {
                    RowTriple rows;
                    UNROLL for (int i = 0; i < 3; i++) {
                        Index row = y * window.rows.stride + lesser(3 * line + i, window.rows.taps - 1) * window.rows.dilation - window.rows.pad;
                        bool is_inside = (size_t)row < (size_t)window.rows.length;
                        rows.starts[i] = is_inside ? byte_pixel_at(input, batch, row, first_inside - pad) + channel : zeros;
                        rows.steps[i] = is_inside ? input->strides[COLUMN_AXIS] : 0;
                    }
                    Triple *to = lines + line * window.line_length;
                    if (filter.count == INT_LANES)
                        DOT(fill_line)(to + first_inside, to + end_inside, rows, INT_LANES);
                    else
                        DOT(fill_line)(to + first_inside, to + end_inside, rows, filter.count);
                }
                int8_t *results = byte_pixel_at(output, batch, y, 0) + channel;
                if (is_small)
                    DOT(convolve_small_window)(results, output->strides[COLUMN_AXIS], width, lines, window.columns.stride, window.columns.dilation, filter, IS_MASKING_FREE ? filter.count : INT_LANES);
                else
                    DOT(convolve_lines)(results, output->strides[COLUMN_AXIS], width, lines, &window, &filter);
            }
        }
    }
}

static void DOT(run_depthwise_int8)(const Call *call) {
    const Tensor *output = &call->operands[DEPTHWISE_INT8_OUTPUT];
    const Index *weights = call->operands[DEPTHWISE_INT8_WEIGHTS].shape;
    share_range(call, DOT(depthwise_byte_rows), output->shape[BATCH_AXIS] * output->shape[ROW_AXIS], (float)output->count * (float)(weights[1] * weights[2]));
}

#endif
