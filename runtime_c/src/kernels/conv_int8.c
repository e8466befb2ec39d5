/* Convolution of int8 values, and with it their matrix products.
 *
 * A block of pixels has its windows gathered into rows, and packed as the instruction set's dot product wants
 * them. Each strip of output channels then passes over the block a register tile at a time. The sums are
 * exact, and the zero points enter only through where they start. */

#ifndef DOT

/* Short runs are copied in whole chunks, so each gathered row has one to spare. */
enum { GATHER_CHUNK = 16, MOST_DOT_ROWS = 8 };

typedef struct {
    const Call *call;
    WindowAxis rows, columns;
    Index group_depth, depth, padded_depth, most_block_pixels;
    /* For the output and the input, how many pixels in a row are evenly spaced. */
    Index even_pixels;
    bool is_pointwise; /* Then the input already is the rows. */
    int8_t input_zero;
    Partition cut;
} ByteConv;

static ByteConv describe_byte_conv(const Call *call) {
    enum { BLOCK_BYTES = 16 * 1024 };
    const Tensor *output = &call->operands[CONV_INT8_OUTPUT], *input = &call->operands[CONV_INT8_INPUT];
    const Index *weights = call->operands[CONV_INT8_WEIGHTS].shape;
    ByteConv conv = {
        .call = call,
        .rows = window_axis(call, ROW_AXIS, call->attributes[CONV_INT8_TAPS_Y]),
        .columns = window_axis(call, COLUMN_AXIS, call->attributes[CONV_INT8_TAPS_X]),
        .group_depth = input->shape[CHANNEL_AXIS] / weights[WEIGHT_GROUPS],
        .padded_depth = weights[2] * QUAD,
        .even_pixels = count_even_pixels(output),
    };
    conv.depth = conv.group_depth * conv.rows.taps * conv.columns.taps;
    conv.is_pointwise = conv.depth == conv.padded_depth && is_pointwise(call, conv.rows, conv.columns);
    if (conv.is_pointwise)
        conv.even_pixels = lesser(conv.even_pixels, count_even_pixels(input));
    conv.most_block_pixels = lesser(greater(BLOCK_BYTES / (conv.padded_depth + 1), 64), 256);
    return conv;
}

INLINE bool has_weight_zero_points(const Call *call) {
    return BUILT_WEIGHT_ZERO_POINTS && call->operand_count > CONV_INT8_WEIGHT_ZERO_POINTS;
}

/* Where a task's scratch has each thing, in bytes. The packed rows come first. */
typedef struct {
    uint64_t gathered, row_sums, weights, end;
} ByteConvScratch;

static ByteConvScratch lay_out_byte_conv(const ByteConv *conv) {
    const uint64_t rows = (uint64_t)conv->most_block_pixels + MOST_DOT_ROWS,
                   depth = (uint64_t)conv->padded_depth;
    ByteConvScratch places = {.gathered = whole_lines(rows * depth * sizeof(int16_t)) + CACHE_LINE};
    places.row_sums = places.gathered + (conv->is_pointwise ? 0 : whole_lines(rows * (depth + GATHER_CHUNK)));
    places.weights = places.row_sums + whole_lines(rows * sizeof(int32_t));
    places.end = places.weights + depth * PANEL_WIDTH;
    return places;
}

static bool prepare_conv_int8(const Call *call, Scratch *scratch) {
    const Index *weights = call->operands[CONV_INT8_WEIGHTS].shape,
                *taps = call->attributes + CONV_INT8_TAPS_Y;
    const Index channels = call->operands[CONV_INT8_INPUT].shape[CHANNEL_AXIS];
    const uint64_t window = (uint64_t)taps[0] * (uint64_t)taps[1];
    /* A batch of matrices has a group for each, and may be empty. */
    if (!call->operands[CONV_INT8_OUTPUT].count)
        return true;
    if (!do_panels_cover_channels(call, weights[3]) || weights[4] != QUAD ||
        channels % weights[WEIGHT_GROUPS] || window > MAX_ELEMENTS ||
        (window * (uint64_t)(channels / weights[WEIGHT_GROUPS]) + DEPTH_MULTIPLE - 1) / DEPTH_MULTIPLE * 2 !=
            (uint64_t)weights[2] ||
        call->operands[CONV_INT8_INPUT_ZERO_POINT].count != 1 ||
        !is_window_in_range(call, taps[0], taps[1]) ||
        ((call->term_count || call->expression_input_count) &&
         call->operands[CONV_INT8_OUTPUT].type != SDK_ELEMENT_TYPE_FLOAT32))
        return false;
    ByteConv conv = describe_byte_conv(call);
    scratch->per_thread += lay_out_byte_conv(&conv).end;
    return true;
}

/* `taps` neighbouring pixels from `column` of a row, some or all of which may be padding. `row` may be NULL.
 */
NOINLINE void gather_edge_run(const ByteConv *conv, int8_t *to, const int8_t *row, Index column, Index taps) {
    const Index depth = conv->group_depth, first = greater(column, 0),
                end = lesser(column + taps, conv->columns.length);
    if (!row || end - first < taps)
        memset(to, conv->input_zero, (size_t)(taps * depth));
    if (row && first < end)
        memcpy(to + (first - column) * depth,
               row + first * conv->call->operands[CONV_INT8_INPUT].strides[COLUMN_AXIS],
               (size_t)((end - first) * depth));
}

/* Makes a row of each pixel's window. Where the input's pixels touch, a row of the window is one run. */
NOINLINE void gather_windows(const ByteConv *conv, int8_t *rows, Index pitch, Index first, Index count,
                             Index group) {
    const Tensor *output = &conv->call->operands[CONV_INT8_OUTPUT],
                 *input = &conv->call->operands[CONV_INT8_INPUT];
    const WindowAxis columns = conv->columns;
    const Index height = output->shape[ROW_AXIS], width = output->shape[COLUMN_AXIS],
                step = input->strides[COLUMN_AXIS];
    const bool do_pixels_touch = step == conv->group_depth && step > 0;
    const Index run_taps = do_pixels_touch && columns.dilation == 1 ? columns.taps : 1,
                run = run_taps * conv->group_depth;
    /* The columns from which whole chunks stay inside the row. */
    const Index chunked =
        do_pixels_touch ? columns.length - divide_up(divide_up(run, GATHER_CHUNK) * GATHER_CHUNK, step) + 1
                        : 0;
    for (Index length; count > 0; count -= length, first += length, rows += length * pitch) {
        const Index x = first % width, y = first / width % height, batch = first / width / height;
        length = lesser(count, width - x);
        int8_t *runs = rows;
        for (Index i = 0; i < conv->rows.taps; i++) {
            const Index row = y * conv->rows.stride + i * conv->rows.dilation - conv->rows.pad;
            const int8_t *from = row >= 0 && row < conv->rows.length
                                     ? byte_pixel_at(input, batch, row, 0) + group * conv->group_depth
                                     : NULL;
            const size_t quick_columns = from ? (size_t)greater(chunked, 0) : 0;
            for (Index j = 0; j < columns.taps; j += run_taps, runs += run) {
                Index column = x * columns.stride + j * columns.dilation - columns.pad;
                for (int8_t *to = runs, *end = to + length * pitch; to < end;
                     to += pitch, column += columns.stride) {
                    if ((size_t)column >= quick_columns) {
                        gather_edge_run(conv, to, from, column, run_taps);
                        continue;
                    }
                    memcpy(to, from + column * step, GATHER_CHUNK);
                    for (Index k = GATHER_CHUNK; k < run; k += GATHER_CHUNK)
                        memcpy(to + k, from + column * step + k, GATHER_CHUNK);
                }
            }
        }
    }
}

/* A few output channels over a block of pixels. The arrays start at its first channel. */
typedef struct {
    QuadWeights weights;
    const int8_t *inputs;
    const int32_t *bias, *weight_sums;
    const int32_t *weight_zero_points, *row_sums; /* Both NULL, or neither. */
    const float *scales;
    const Index *storing;
    int8_t *output;
    Index output_step; /* In bytes. */
    Index pixels, width;
    int32_t input_zero;
    bool stores_bytes;
} ByteStrip;

#else

#define DOT_WIDTH (DOT_VECTORS * INT_LANES)

INLINE DOT_TARGET void DOT(multiply_tiles)(const ByteStrip *strip, const int rows, const int vectors) {
    const bool stores_bytes = BUILT_TYPES_conv_int8 == 1u << SDK_ELEMENT_TYPE_INT8 ||
                              (BUILT_TYPES_conv_int8 >> SDK_ELEMENT_TYPE_INT8 & 1 && strip->stores_bytes);
    const bool fits_width = strip->width == vectors * INT_LANES || (IS_MASKING_FREE && stores_bytes);
    Ints starts[DOT_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) starts[v] = ints_add(ints_load(strip->bias + v * INT_LANES), ints_multiply(ints_load(strip->weight_sums + v * INT_LANES), ints_splat(-strip->input_zero - INPUT_OFFSET)));
    const Storing storing = ISA(storing_of)(strip->storing);
    for (Index p = 0; p < strip->pixels; p += rows) {
        Ints sums[DOT_ROWS][DOT_VECTORS];
        multiply_rows(sums, starts, strip->inputs + p * strip->weights.depth * INPUT_SIZE, strip->weights, rows, vectors);
        if (BUILT_WEIGHT_ZERO_POINTS && strip->row_sums) {
            UNROLL for (int r = 0; r < rows; r++) {
                UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = ints_add(sums[r][v], ints_multiply(ints_load(strip->weight_zero_points + v * INT_LANES), ints_splat(strip->row_sums[p + r])));
            }
        }
        /* A tile is always whole, so one that overhangs the output goes by way of this one. */
        int32_t spare[DOT_ROWS][DOT_WIDTH];
        const bool fits = fits_width && p + rows <= strip->pixels;
        int8_t *const output = strip->output + p * strip->output_step, *const to = fits ? output : (int8_t *)spare;
        const Index step = fits ? strip->output_step : (Index)sizeof *spare, width = strip->width;
        if (stores_bytes) {
            UNROLL for (int v = 0; v < vectors; v++) {
                const Scales scales = load_scales(strip->scales + v * INT_LANES);
                UNROLL for (int r = 0; r < rows; r++) store_rescaled(to + r * step + v * INT_LANES, sums[r][v], scales, storing, IS_MASKING_FREE && v + 1 == vectors ? width - v * INT_LANES : INT_LANES);
            }
        } else {
            UNROLL for (int r = 0; r < rows; r++) {
                UNROLL for (int v = 0; v < vectors; v++) ints_store((int32_t *)(to + r * step) + v * INT_LANES, sums[r][v]);
            }
        }
        if (!fits)
            copy_rows(output, strip->output_step, spare, sizeof *spare, lesser(strip->pixels - p, rows), (size_t)width * (stores_bytes ? 1 : sizeof(int32_t)));
    }
}

/* One function for each shape of tile, so that each has the registers to itself. */
NOINLINE DOT_TARGET void DOT(multiply_wide_tiles)(const ByteStrip *strip) { DOT(multiply_tiles)(strip, DOT_ROWS, DOT_VECTORS); }
NOINLINE DOT_TARGET void DOT(multiply_narrow_tiles)(const ByteStrip *strip) { DOT(multiply_tiles)(strip, DOT_ROWS, (DOT_VECTORS + 1) / 2); }
NOINLINE DOT_TARGET void DOT(multiply_short_tiles)(const ByteStrip *strip) { DOT(multiply_tiles)(strip, ROWS_TOGETHER, DOT_VECTORS); }

INLINE void DOT(multiply_byte_strip)(const ByteStrip *strip) {
    if (DOT_VECTORS > 1 && strip->width <= DOT_WIDTH / 2)
        DOT(multiply_narrow_tiles)(strip);
    else if (ROWS_TOGETHER < DOT_ROWS && strip->pixels <= 2)
        DOT(multiply_short_tiles)(strip);
    else
        DOT(multiply_wide_tiles)(strip);
}

/* What the weights' zero points multiply: for each row, its zero points less its values. */
INLINE DOT_TARGET void DOT(sum_rows)(const ByteConv *conv, int32_t *sums, const int8_t *rows, Index pitch, Index count) {
    for (Index r = 0; r < count; r++) {
        Ints partial = ints_splat(0);
        for (Index k = 0; k < conv->depth; k += INT_LANES)
            partial = ints_add(partial, ints_load_bytes(rows + r * pitch + k, conv->depth - k));
        int32_t lanes[INT_LANES];
        ints_store(lanes, partial);
        uint32_t sum = (uint32_t)conv->depth * (uint32_t)conv->input_zero;
        for (int i = 0; i < INT_LANES; i++)
            sum -= (uint32_t)lanes[i];
        sums[r] = (int32_t)sum;
    }
}

/* Turns the sums that a strip left in a float output into floats. */
INLINE DOT_TARGET void DOT(rescale_strip)(const ByteStrip *strip) {
    for (Index p = 0; p < strip->pixels; p++) {
        char *row = (char *)strip->output + p * strip->output_step;
        Index c = 0;
        for (; c + INT_LANES <= strip->width; c += INT_LANES) {
            Ints sums = ints_load((const int32_t *)row + c);
            UNROLL for (int i = 0; i < INT_PARTS; i++) vec_store((float *)row + c + i * LANES, vec_multiply(ints_to_vec(sums, i), vec_load(strip->scales + c + i * LANES)));
        }
        for (int32_t sum; c < strip->width; c++) {
            memcpy(&sum, (float *)row + c, sizeof sum);
            ((float *)row)[c] = (float)sum * strip->scales[c];
        }
    }
}

/* The share's pixels are evenly spaced. */
INLINE DOT_TARGET void DOT(convolve_byte_share)(const ByteConv *conv, Share share, int8_t *scratch) {
    const Call *call = conv->call;
    const Tensor *output = &call->operands[CONV_INT8_OUTPUT], *input = &call->operands[CONV_INT8_INPUT];
    const ByteConvScratch places = lay_out_byte_conv(conv);
    const Index size = (Index)output->element_size, depth = conv->padded_depth, group_channels = conv->cut.group_channels;
    int8_t *const outputs = (int8_t *)output->data + pixel_offset(output, share.first_pixel) * size;
    ByteStrip strip = {
        .weights = {.depth = depth, .pairs_fit = call->attributes[CONV_INT8_PAIRS_FIT]},
        .inputs = scratch,
        .storing = call->attributes + CONV_INT8_ZERO_POINT,
        .output_step = pixel_step(output) * size,
        .pixels = share.pixel_count,
        .input_zero = conv->input_zero,
        .stores_bytes = size == 1,
    };
    for (Index channel = share.first_channel; channel < share.end_channel; channel += strip.width) {
        const Index group = channel / group_channels, within = channel % group_channels;
        if (channel == share.first_channel || within == 0) {
            const Index pitch = conv->is_pointwise ? pixel_step(input) : depth + GATHER_CHUNK;
            int8_t *rows = conv->is_pointwise ? (int8_t *)input->data + pixel_offset(input, share.first_pixel) + group * depth : scratch + places.gathered;
            if (!conv->is_pointwise)
                gather_windows(conv, rows, pitch, share.first_pixel, share.pixel_count, group);
            pack_rows(scratch, rows, pitch, depth, share.pixel_count);
            if (has_weight_zero_points(call))
                DOT(sum_rows)(conv, (int32_t *)(scratch + places.row_sums), rows, pitch, share.pixel_count);
        }
        const Index lane = within % PANEL_WIDTH, first = group * call->operands[CONV_INT8_BIAS].shape[1] * PANEL_WIDTH + within;
        strip.weights.first = (const int8_t *)call->operands[CONV_INT8_WEIGHTS].data + (first - lane) * depth + lane * QUAD;
#ifdef DOT_FALLBACK
        arrange_weights(scratch + places.weights, strip.weights.first, depth);
        strip.weights.first = scratch + places.weights;
#endif
        strip.bias = (const int32_t *)call->operands[CONV_INT8_BIAS].data + first;
        strip.weight_sums = (const int32_t *)call->operands[CONV_INT8_WEIGHT_SUMS].data + first;
        strip.scales = (const float *)call->operands[CONV_INT8_SCALES].data + first;
        if (has_weight_zero_points(call)) {
            strip.weight_zero_points = (const int32_t *)call->operands[CONV_INT8_WEIGHT_ZERO_POINTS].data + first;
            strip.row_sums = (const int32_t *)(scratch + places.row_sums);
        }
        strip.output = outputs + channel * size;
        strip.width = lesser(group_channels - within, DOT_WIDTH);
        DOT(multiply_byte_strip)(&strip);
        if (HAS_TYPE(conv_int8, output, FLOAT32))
            DOT(rescale_strip)(&strip);
    }
}

static DOT_TARGET void DOT(convolve_byte_block)(const void *context, Index task, void *scratch) {
    const ByteConv *conv = context;
    const Share whole = share_of_task(&conv->cut, task);
    Share part = whole;
    for (const Index end = whole.first_pixel + whole.pixel_count; part.first_pixel < end; part.first_pixel += part.pixel_count) {
        part.pixel_count = lesser(end - part.first_pixel, conv->even_pixels - part.first_pixel % conv->even_pixels);
        DOT(convolve_byte_share)(conv, part, (int8_t *)scratch + expression_scratch_size(conv->call));
    }
    if (HAS_TYPE(conv_int8, &conv->call->operands[CONV_INT8_OUTPUT], FLOAT32))
        ISA(finish_share)(conv->call, whole, scratch);
}

static void DOT(run_conv_int8)(const Call *call) {
#ifdef DOT_FALLBACK
    if (count_pixels(&call->operands[CONV_INT8_OUTPUT]) <= 2 * DOT_ROWS) {
        DOT_FALLBACK(run_conv_int8)(call);
        return;
    }
#endif
    ByteConv conv = describe_byte_conv(call);
    conv.input_zero = *(const int8_t *)call->operands[CONV_INT8_INPUT_ZERO_POINT].data;
    conv.cut = partition_conv(call, DOT_ROWS, DOT_WIDTH, conv.most_block_pixels, 3);
    run_tasks(call->workers, DOT(convolve_byte_block), &conv, conv.cut.blocks * conv.cut.strip_sets);
}

#undef DOT_WIDTH

#endif
