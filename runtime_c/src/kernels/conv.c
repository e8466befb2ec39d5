/* Convolution, and with it every product of a matrix and constant weights.
 *
 * This is a matrix product whose rows are output pixels, with the input never unrolled: for a block of pixels
 * a table points to each run of input that a pixel reads, or to zeros where that is padding. A strip of
 * output channels then passes over the whole block, a register tile at a time, so its weights are read from
 * memory once. Bias, residual and clamp happen in the registers. */

#ifndef ISA

enum { WEIGHT_ROWS = WEIGHT_PANELS + 1, WEIGHT_COLUMNS, WEIGHT_DEPTH, WEIGHT_LANES };

typedef struct {
    const Call *call;
    WindowAxis rows, columns;
    /* With few input channels, a row of the window is one run. At the edges it is patched together. */
    bool merges_columns;
    Index runs, run_length;
    Index most_block_pixels;
    Partition cut;
} Conv;

static Conv describe_conv(const Call *call) {
    enum { BLOCK_INPUT_FLOATS = 48 * 1024, BLOCK_TABLE_ENTRIES = 8 * 1024 };
    const Tensor *input = &call->operands[CONV_INPUT];
    const Index *weights = call->operands[CONV_WEIGHTS].shape;
    Conv conv = {
        .call = call,
        .rows = window_axis(call, ROW_AXIS, weights[WEIGHT_ROWS]),
        .columns = window_axis(call, COLUMN_AXIS, weights[WEIGHT_COLUMNS]),
    };
    Index depth = weights[WEIGHT_DEPTH];
    conv.merges_columns = conv.columns.taps > 1 && conv.columns.dilation == 1 &&
                          weights[WEIGHT_GROUPS] == 1 && depth <= 8 && input->strides[COLUMN_AXIS] == depth;
    conv.runs = conv.rows.taps * (conv.merges_columns ? 1 : conv.columns.taps);
    conv.run_length = depth * (conv.merges_columns ? conv.columns.taps : 1);
    Index by_input = greater(BLOCK_INPUT_FLOATS / greater(depth, 1), 56);
    Index by_table =
        BLOCK_TABLE_ENTRIES / greater(conv.runs * (conv.merges_columns ? conv.run_length : 1), 1);
    conv.most_block_pixels = greater(lesser(lesser(by_input, by_table), 252), 8);
    return conv;
}

/* For each pixel the table has its runs, its output and its residual. */
static uint64_t conv_table_size(const Conv *conv) {
    return (uint64_t)conv->most_block_pixels * ((uint64_t)conv->runs + 2) * sizeof(float *);
}

/* A strip has at most two panels. */
static uint64_t widened_size(const Conv *conv) {
    return HAS_TYPE(conv, &conv->call->operands[CONV_WEIGHTS], FLOAT32)
               ? 0
               : (uint64_t)(conv->runs * conv->run_length) * 2 * PANEL_WIDTH * sizeof(float);
}

static bool prepare_conv(const Call *call, Scratch *scratch) {
    const Index *weights = call->operands[CONV_WEIGHTS].shape;
    Index groups = weights[WEIGHT_GROUPS];
    bool has_scales = HAS_TYPE(conv, &call->operands[CONV_WEIGHTS], INT8);
    if (!do_panels_cover_channels(call, weights[WEIGHT_LANES]) ||
        call->operands[CONV_SCALES].count != (has_scales ? call->operands[CONV_BIAS].count : 0) ||
        call->operands[CONV_INPUT].shape[CHANNEL_AXIS] != groups * weights[WEIGHT_DEPTH] ||
        !is_window_in_range(call, weights[WEIGHT_ROWS], weights[WEIGHT_COLUMNS]))
        return false;
    Conv conv = describe_conv(call);
    uint64_t run_size = (uint64_t)conv.run_length * sizeof(float);
    scratch->zeros = run_size * (uint64_t)groups;
    scratch->per_thread += widened_size(&conv) + conv_table_size(&conv);
    if (conv.merges_columns)
        scratch->per_thread += (uint64_t)conv.most_block_pixels * (uint64_t)conv.runs * run_size;
    return true;
}

/* The run that starts at `column` of a row, which is partly or wholly outside it. */
static float *find_edge_run(const Conv *conv, const float *row, Index column, float **patches) {
    Index first = greater(column, 0), end = lesser(column + conv->columns.taps, conv->columns.length);
    if (!conv->merges_columns || first >= end)
        return (float *)conv->call->zeros;
    Index depth = conv->call->operands[CONV_INPUT].shape[CHANNEL_AXIS];
    float *patch = memset(*patches, 0, (size_t)conv->run_length * sizeof(float));
    memcpy(patch + (first - column) * depth, row + first * depth,
           (size_t)((end - first) * depth) * sizeof(float));
    *patches += conv->run_length;
    return patch;
}

/* Fills the table for `count` pixels. It has a line for the outputs, one for the residuals and one for each
 * run, each `pitch` long. The last pixel is repeated to the end of the line, to fill the last tile. */
NOINLINE void fill_conv_table(const Conv *conv, Index first, Index count, float **table, Index pitch) {
    const Call *call = conv->call;
    const Tensor *output = &call->operands[CONV_OUTPUT], *input = &call->operands[CONV_INPUT];
    const Tensor *residual = call->operand_count > CONV_RESIDUAL ? &call->operands[CONV_RESIDUAL] : output;
    const WindowAxis rows = conv->rows, columns = conv->columns;
    Index height = output->shape[ROW_AXIS], width = output->shape[COLUMN_AXIS];
    Index run_pixels = conv->merges_columns ? columns.taps : 1, step = input->strides[COLUMN_AXIS];
    float *patches = (float *)((char *)table + conv_table_size(conv));
    Index x = first % width, y = first / width % height, batch = first / width / height;
    for (Index done = 0, length; done < count; done += length, x = 0) {
        length = lesser(count - done, width - x);
        float **line = table + done;
        for (int i = 0; i < 2; i++, line += pitch) {
            const Tensor *image = i ? residual : output;
            float *start = pixel_at(image, batch, y, x);
            for (Index p = 0, stride = image->strides[COLUMN_AXIS]; p < length; p++)
                line[p] = start + p * stride;
        }
        for (Index i = 0; i < rows.taps; i++) {
            Index row = y * rows.stride + i * rows.dilation - rows.pad;
            float *start = row >= 0 && row < rows.length ? pixel_at(input, batch, row, 0) : NULL;
            size_t whole_runs = start ? (size_t)greater(columns.length - run_pixels + 1, 0) : 0;
            for (Index j = 0; j < columns.taps; j += run_pixels, line += pitch) {
                Index column = x * columns.stride + j * columns.dilation - columns.pad;
                for (Index p = 0; p < length; p++, column += columns.stride)
                    line[p] = (size_t)column < whole_runs ? start + column * step
                              : start                     ? find_edge_run(conv, start, column, &patches)
                                                          : (float *)call->zeros;
            }
        }
        y = y + 1 < height ? y + 1 : 0;
        batch += y == 0;
    }
    for (Index line = 0; line < conv->runs + 2; line++)
        for (Index p = count; p < pitch; p++)
            table[line * pitch + p] = table[line * pitch + count - 1];
}

/* A few output channels, and what a tile needs to compute them. */
typedef struct {
    const float *weights, *bias;
    const float *coming_weights;
    Index coming_count, panel_size, runs, pitch;
    Index first_input, end_input; /* The group's part of each run. */
    float low, high;
} Strip;

/* Where a tile's results go, and what is added to them. `residuals` may be NULL. */
typedef struct {
    float *const *outputs, *const *residuals;
    Index channel;
} Destination;

#else

#define TILE_WIDTH (TILE_VECTORS * LANES)

VECTOR_FUNCTION Vec ISA(load_weights)(const float *weights, Index panel_size, int vector) {
    return vec_load(weights + vector * LANES / PANEL_WIDTH * panel_size + vector * LANES % PANEL_WIDTH);
}

VECTOR_FUNCTION void ISA(multiply_tile)(const Strip *strip, float *const *inputs, const Destination *to,
                                   const int rows, const int vectors) {
    Vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_load(strip->bias + v * LANES);
    }
    const float *weights = strip->weights;
    const Index panel_size = strip->panel_size, end = strip->end_input;
    for (Index run = 0; run < strip->runs; run++, inputs += strip->pitch) {
        const float *x[TILE_ROWS];
        UNROLL for (int r = 0; r < rows; r++) x[r] = inputs[r];
        Index k = strip->first_input;
#ifdef MULTIPLIES_BY_LANE
        for (; k + LANES <= end; k += LANES) {
            Vec values[TILE_ROWS];
            UNROLL for (int r = 0; r < rows; r++) values[r] = vec_load(x[r] + k);
            UNROLL for (int lane = 0; lane < LANES; lane++, weights += PANEL_WIDTH) {
                UNROLL for (int v = 0; v < vectors; v++) {
                    Vec w = ISA(load_weights)(weights, panel_size, v);
                    UNROLL for (int r = 0; r < rows; r++) sums[r][v] = vec_multiply_lane_add(w, values[r], lane, sums[r][v]);
                }
            }
        }
#endif
        for (; k < end; k++, weights += PANEL_WIDTH) {
            Vec w[TILE_VECTORS];
            UNROLL for (int v = 0; v < vectors; v++) w[v] = ISA(load_weights)(weights, panel_size, v);
            UNROLL for (int r = 0; r < rows; r++) {
                Vec value = vec_splat(x[r][k]);
                UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_multiply_add(w[v], value, sums[r][v]);
            }
        }
    }
    const Index channel = to->channel;
    if (to->residuals) {
        UNROLL for (int r = 0; r < rows; r++) {
            const float *residual = to->residuals[r] + channel;
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_add(sums[r][v], vec_load(residual + v * LANES));
        }
    }
    const Vec low = vec_splat(strip->low), high = vec_splat(strip->high);
    float *const *outputs = to->outputs;
    UNROLL for (int r = 0; r < rows; r++) {
        float *output = outputs[r] + channel;
        UNROLL for (int v = 0; v < vectors; v++) vec_store(output + v * LANES, vec_clamp(sums[r][v], low, high));
    }
}

/* One function for each shape of tile, so that each has the registers to itself. */
NOINLINE TARGET void ISA(multiply_wide_tile)(const Strip *strip, float *const *inputs, const Destination *to) {
    ISA(multiply_tile)(strip, inputs, to, TILE_ROWS, TILE_VECTORS);
}

NOINLINE TARGET void ISA(multiply_narrow_tile)(const Strip *strip, float *const *inputs, const Destination *to) {
    ISA(multiply_tile)(strip, inputs, to, TILE_ROWS, TILE_VECTORS / 2);
}

NOINLINE TARGET void ISA(multiply_row)(const Strip *strip, float *const *inputs, const Destination *to) {
    ISA(multiply_tile)(strip, inputs, to, 1, TILE_VECTORS);
}

/* `width` channels from `channel`, for `count` pixels of the table. */
static TARGET void ISA(multiply_strip)(const Strip *strip, float *const *table, Index count, Index channel,
                                       Index width, bool has_residual) {
    bool is_narrow = width <= TILE_WIDTH / 2, is_ragged = width != (is_narrow ? TILE_WIDTH / 2 : TILE_WIDTH);
    /* A tile is always whole, so a ragged strip goes by way of this one. */
    float spare[TILE_ROWS][TILE_WIDTH], *spare_rows[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS && is_ragged; r++)
        spare_rows[r] = memset(spare[r], 0, sizeof spare[r]);
    /* Each tile fetches its share of the next strip's weights, so that no tile waits for memory. A longer burst
     * than this would itself stall. */
    enum { LONGEST_BURST = 48 * PANEL_WIDTH };
    const float *coming = strip->coming_weights;
    const Index share = count > TILE_ROWS ? lesser(strip->coming_count / divide_up(count, TILE_ROWS), LONGEST_BURST) : 0;
    for (Index p = 0; p < count; p += TILE_ROWS, coming += share) {
        for (Index i = 0; i < share; i += PANEL_WIDTH)
            PREFETCH(coming + i);
        float *const *outputs = table + p, *const *residuals = outputs + strip->pitch;
        Index rows = lesser(count - p, TILE_ROWS);
        Destination to = {outputs, has_residual ? residuals : NULL, channel};
        if (is_ragged) {
            to = (Destination){spare_rows, has_residual ? spare_rows : NULL, 0};
            for (Index r = 0; r < rows && has_residual; r++)
                vec_copy(spare[r], residuals[r] + channel, width);
        }
        if (is_narrow)
            ISA(multiply_narrow_tile)(strip, residuals + strip->pitch, &to);
        else if (rows == 1)
            ISA(multiply_row)(strip, residuals + strip->pitch, &to);
        else
            ISA(multiply_wide_tile)(strip, residuals + strip->pitch, &to);
        for (Index r = 0; r < rows && is_ragged; r++)
            vec_copy(outputs[r] + channel, spare[r], width);
    }
}

/* Weights that are stored in fewer bits are widened a strip at a time, so they stay small in memory. */
VECTOR_FUNCTION const float *ISA(widen_panels)(const Conv *conv, Index panel, Index count, float *to) {
    const Tensor *weights = &conv->call->operands[CONV_WEIGHTS];
    const bool is_half = HAS_TYPE(conv, weights, FLOAT16);
    const Index size = conv->runs * conv->run_length * PANEL_WIDTH;
    for (Index p = 0; p < count; p++) {
        Vec scales[PANEL_WIDTH / LANES];
        UNROLL for (int v = 0; v < PANEL_WIDTH / LANES; v++) scales[v] = is_half ? vec_splat(1) : vec_load((const float *)conv->call->operands[CONV_SCALES].data + (panel + p) * PANEL_WIDTH + v * LANES);
        const void *from = weights->data;
        for (Index i = p * size; i < (p + 1) * size; i += PANEL_WIDTH) {
            UNROLL for (int v = 0; v < PANEL_WIDTH / LANES; v++) vec_store(to + i + v * LANES, vec_multiply(ISA(load_narrow)(from, panel * size + i + v * LANES, is_half), scales[v]));
        }
    }
    return to;
}

static TARGET void ISA(convolve_block)(const void *context, Index task, void *scratch) {
    const Conv *conv = context;
    const Call *call = conv->call;
    const Tensor *weights = &call->operands[CONV_WEIGHTS];
    const Share share = share_of_task(&conv->cut, task);
    const Index pitch = divide_up(share.pixel_count, TILE_ROWS) * TILE_ROWS;
    float *widened = (float *)((char *)scratch + expression_scratch_size(call));
    float **table = (float **)((char *)widened + widened_size(conv));
    fill_conv_table(conv, share.first_pixel, share.pixel_count, table, pitch);

    Strip strip = {.panel_size = conv->runs * conv->run_length * PANEL_WIDTH, .runs = conv->runs, .pitch = pitch,
                   .low = call->parameters[CONV_LOW], .high = call->parameters[CONV_HIGH]};
    for (Index channel = share.first_channel, width; channel < share.end_channel; channel += width) {
        Index group = channel / conv->cut.group_channels, within = channel % conv->cut.group_channels;
        Index panel = group * weights->shape[WEIGHT_PANELS] + within / PANEL_WIDTH, lane = within % PANEL_WIDTH;
        width = lesser(conv->cut.group_channels - within, TILE_WIDTH);
        if (HAS_TYPE(conv, weights, FLOAT32)) {
            strip.weights = (const float *)weights->data + panel * strip.panel_size + lane;
            Index panels = divide_up(TILE_WIDTH, PANEL_WIDTH), next = lesser((panel + panels) * strip.panel_size, weights->count);
            strip.coming_weights = (const float *)weights->data + next;
            strip.coming_count = lane == 0 ? lesser(panels * strip.panel_size, weights->count - next) : 0;
        } else {
            if (lane == 0 || channel == share.first_channel)
                strip.coming_weights = ISA(widen_panels)(conv, panel, divide_up(width, PANEL_WIDTH), widened);
            strip.weights = widened + lane;
        }
        strip.bias = (const float *)call->operands[CONV_BIAS].data + panel * PANEL_WIDTH + lane;
        strip.first_input = group * conv->run_length;
        strip.end_input = strip.first_input + conv->run_length;
        ISA(multiply_strip)(&strip, table, share.pixel_count, channel, width, call->operand_count > CONV_RESIDUAL);
    }
    ISA(finish_share)(call, share, scratch);
}

static void ISA(run_conv)(const Call *call) {
    Conv conv = describe_conv(call);
    conv.cut = partition_conv(call, TILE_ROWS, TILE_WIDTH, conv.most_block_pixels, 1);
    run_tasks(call->workers, ISA(convolve_block), &conv, conv.cut.blocks * conv.cut.strip_sets);
}

#undef TILE_WIDTH

#endif
