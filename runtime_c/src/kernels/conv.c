/* Convolution, and with it every product of a matrix and constant weights.
 *
 * This is a matrix product whose rows are output pixels, with the input never unrolled: for a block of pixels
 * a table points to each run of input that a pixel reads, or to zeros where that is padding. A strip of
 * output channels then passes over the whole block, a register tile at a time, so its weights are read from
 * memory once. Bias, residual and clamp happen in the registers. */

#ifndef ISA

enum { WEIGHT_ROWS = WEIGHT_PANELS + 1, WEIGHT_COLUMNS, WEIGHT_DEPTH, WEIGHT_LANES };
enum { MOST_STRIP_PANELS = 3 };

typedef struct {
    const Call *call;
    WindowAxis rows, columns;
    /* With few input channels, a row of the window is one run. At the edges it is patched together. */
    bool merges_columns;
    Index runs, run_length, panel_size;
    Index most_block_pixels, even_pixels;
    Partition cut;
} Conv;

COMPACT Conv describe_conv(const Call *call) {
    enum { BLOCK_INPUT_FLOATS = 48 * 1024, BLOCK_TABLE_ENTRIES = 8 * 1024 };
    const Index *weights = call->operands[CONV_WEIGHTS].shape, depth = weights[WEIGHT_DEPTH];
    Conv conv = {
        .call = call,
        .rows = window_axis(call, ROW_AXIS, weights[WEIGHT_ROWS]),
        .columns = window_axis(call, COLUMN_AXIS, weights[WEIGHT_COLUMNS]),
        .even_pixels = count_even_pixels(&call->operands[CONV_OUTPUT]),
    };
    if (call->operand_count > CONV_RESIDUAL)
        conv.even_pixels = lesser(conv.even_pixels, count_even_pixels(&call->operands[CONV_RESIDUAL]));
    conv.merges_columns = conv.columns.taps > 1 && conv.columns.dilation == 1 &&
                          weights[WEIGHT_GROUPS] == 1 && depth <= 8 &&
                          call->operands[CONV_INPUT].strides[COLUMN_AXIS] == depth;
    conv.runs = conv.rows.taps * (conv.merges_columns ? 1 : conv.columns.taps);
    conv.run_length = depth * (conv.merges_columns ? conv.columns.taps : 1);
    conv.panel_size = conv.runs * conv.run_length * PANEL_WIDTH;
    Index by_input = greater(BLOCK_INPUT_FLOATS / greater(depth, 1), 56);
    Index by_table =
        BLOCK_TABLE_ENTRIES / greater(conv.runs * (conv.merges_columns ? conv.run_length : 1), 1);
    conv.most_block_pixels = greater(lesser(lesser(by_input, by_table), 252), 8);
    return conv;
}

/* Where a task's scratch has each thing, in bytes. Widened weights come first. */
typedef struct {
    uint64_t ragged, table, patches, end;
} ConvScratch;

INLINE ConvScratch lay_out_conv(const Conv *conv) {
    const uint64_t pixels = (uint64_t)conv->most_block_pixels, runs = pixels * (uint64_t)conv->runs;
    const bool is_wide = HAS_TYPE(conv, &conv->call->operands[CONV_WEIGHTS], FLOAT32);
    ConvScratch places = {.ragged =
                              is_wide ? 0 : (uint64_t)conv->panel_size * MOST_STRIP_PANELS * sizeof(float)};
    places.table = places.ragged + pixels * PANEL_WIDTH * sizeof(float);
    places.patches = places.table + runs * sizeof(float *);
    places.end =
        places.patches + (conv->merges_columns ? runs * (uint64_t)conv->run_length * sizeof(float) : 0);
    return places;
}

COMPACT bool prepare_conv(const Call *call, Scratch *scratch) {
    const Index *weights = call->operands[CONV_WEIGHTS].shape;
    Index groups = weights[WEIGHT_GROUPS];
    bool has_scales = HAS_TYPE(conv, &call->operands[CONV_WEIGHTS], INT8);
    if (!do_panels_cover_channels(call, weights[WEIGHT_LANES]) ||
        call->operands[CONV_SCALES].count != (has_scales ? call->operands[CONV_BIAS].count : 0) ||
        call->operands[CONV_INPUT].shape[CHANNEL_AXIS] != groups * weights[WEIGHT_DEPTH] ||
        !is_window_in_range(call, weights[WEIGHT_ROWS], weights[WEIGHT_COLUMNS]))
        return false;
    Conv conv = describe_conv(call);
    scratch->zeros = (uint64_t)conv.run_length * sizeof(float) * (uint64_t)groups;
    scratch->per_thread += lay_out_conv(&conv).end;
    prepare_winograd(call, scratch);
    return true;
}

/* The run that starts at `column` of a row, which is partly or wholly outside it. `row` may be NULL. */
NOINLINE const float *find_edge_run(const Conv *conv, const float *row, Index column, float **patches) {
    Index first = greater(column, 0), end = lesser(column + conv->columns.taps, conv->columns.length);
    if (!row || !conv->merges_columns || first >= end)
        return conv->call->zeros;
    Index depth = conv->call->operands[CONV_INPUT].shape[CHANNEL_AXIS];
    float *patch = memset(*patches, 0, (size_t)conv->run_length * sizeof(float));
    memcpy(patch + (first - column) * depth, row + first * depth,
           (size_t)((end - first) * depth) * sizeof(float));
    *patches += conv->run_length;
    return patch;
}

/* The table has a line of `count` pixels for each run. */
NOINLINE void fill_conv_table(const Conv *conv, Index first, Index count, const float **table,
                              float *patches) {
    const Tensor *output = &conv->call->operands[CONV_OUTPUT], *input = &conv->call->operands[CONV_INPUT];
    const WindowAxis rows = conv->rows, columns = conv->columns;
    const Index height = output->shape[ROW_AXIS], width = output->shape[COLUMN_AXIS];
    const Index run_pixels = conv->merges_columns ? columns.taps : 1, step = input->strides[COLUMN_AXIS];
    Index x = first % width, y = first / width % height, batch = first / width / height;
    for (Index done = 0, length; done < count; done += length, x = 0) {
        length = lesser(count - done, width - x);
        const float **line = table + done;
        for (Index i = 0; i < rows.taps; i++) {
            Index row = y * rows.stride + i * rows.dilation - rows.pad;
            const float *start = row >= 0 && row < rows.length ? pixel_at(input, batch, row, 0) : NULL;
            size_t whole_runs = start ? (size_t)greater(columns.length - run_pixels + 1, 0) : 0;
            for (Index j = 0; j < columns.taps; j += run_pixels, line += count) {
                Index column = x * columns.stride + j * columns.dilation - columns.pad;
                for (Index p = 0; p < length; p++, column += columns.stride)
                    line[p] = IS_LIKELY((size_t)column < whole_runs)
                                  ? start + column * step
                                  : find_edge_run(conv, start, column, &patches);
            }
        }
        y = y + 1 < height ? y + 1 : 0;
        batch += y == 0;
    }
}

/* A few output channels over a block of pixels. */
typedef struct {
    const float *const *table;
    const float *weights, *bias;
    const float *residual; /* Or NULL. */
    float *output;
    Index pixels, width, residual_step, output_step;
    Index panel_size, runs;
    Index first_input, end_input; /* The group's part of each run. */
    const float *coming_weights;
    Index coming_per_pixel;
    float low, high;
} Strip;

#else

#define TILE_WIDTH (TILE_VECTORS * LANES)

VECTOR_FUNCTION Vec ISA(load_weights)(const float *weights, Index panel_size, int vector) {
    return vec_load(weights + vector * LANES / PANEL_WIDTH * panel_size + vector * LANES % PANEL_WIDTH);
}

VECTOR_FUNCTION void ISA(sum_tile)(Vec sums[TILE_ROWS][TILE_VECTORS], const Strip *strip,
                                   const float *const *inputs, const int rows, const int vectors) {
    const float *weights = strip->weights;
    const Index panel_size = strip->panel_size, end = strip->end_input;
    for (Index run = strip->runs; run > 0; run--, inputs += strip->pixels) {
        const float *x[TILE_ROWS];
        UNROLL for (int r = 0; r < rows; r++) x[r] = inputs[r];
        Index k = strip->first_input;
#ifdef MULTIPLIES_BY_LANE
        for (Index left = (Index)((size_t)(end - k) / LANES); left > 0; left--, k += LANES) {
            HIDE_VALUE(weights);
            Vec values[TILE_ROWS];
            UNROLL for (int r = 0; r < rows; r++) values[r] = vec_load(x[r] + k);
            UNROLL for (int lane = 0; lane < LANES; lane++, weights += PANEL_WIDTH) {
                UNROLL for (int v = 0; v < vectors; v++) {
                    Vec w = ISA(load_weights)(weights, panel_size, v);
                    UNROLL for (int r = 0; r < rows; r++) sums[r][v] =
                        vec_multiply_lane_add(w, values[r], lane, sums[r][v]);
                }
            }
        }
#endif
        for (; k < end; k++, weights += PANEL_WIDTH) {
            Vec w[TILE_VECTORS];
            UNROLL for (int v = 0; v < vectors; v++) w[v] = ISA(load_weights)(weights, panel_size, v);
            UNROLL for (int r = 0; r < rows; r++) {
                Vec value = vec_splat(x[r][k]);
                UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
                    vec_multiply_add(w[v], value, sums[r][v]);
            }
        }
    }
}

/* Whole tiles from `first` to `end`. */
VECTOR_FUNCTION void ISA(multiply_tiles)(const Strip *strip, Index first, Index end, const int rows,
                                         const int vectors) {
    const Index last_count = IS_MASKING_FREE ? strip->width - (vectors - 1) * LANES : LANES;
    for (Index p = first; p < end; p += rows) {
        /* Each tile fetches its share of the next strip's weights, so that none waits for memory. */
        for (Index i = p * strip->coming_per_pixel; i < (p + rows) * strip->coming_per_pixel;
             i += PANEL_WIDTH)
            PREFETCH(strip->coming_weights + i);
        Vec sums[TILE_ROWS][TILE_VECTORS];
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_load(strip->bias + v * LANES);
        }
        ISA(sum_tile)(sums, strip, strip->table + p, rows, vectors);
        if (strip->residual) {
            UNROLL for (int r = 0; r < rows; r++) {
                const float *residual = strip->residual + (p + r) * strip->residual_step;
                UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_add(
                    sums[r][v], v + 1 < vectors ? vec_load(residual + v * LANES)
                                                : vec_load_first(residual + v * LANES, last_count, 0));
            }
        }
        if (strip->low > -INFINITY || strip->high < INFINITY) {
            const Vec low = vec_splat(strip->low), high = vec_splat(strip->high);
            UNROLL for (int i = 0; i < rows * vectors; i++) sums[i / vectors][i % vectors] =
                vec_clamp(sums[i / vectors][i % vectors], low, high);
        }
        const Index step = strip->output_step;
        float *output = strip->output + p * step;
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int v = 0; v + 1 < vectors; v++) vec_store(output + r * step + v * LANES, sums[r][v]);
            vec_store_first(output + r * step + (vectors - 1) * LANES, sums[r][vectors - 1], last_count);
        }
    }
}

VECTOR_FUNCTION void ISA(multiply_any_width)(const Strip *strip, Index first, Index end, const int rows) {
    if (TILE_VECTORS > TILE_GRAIN && strip->width <= TILE_GRAIN * LANES)
        ISA(multiply_tiles)(strip, first, end, rows, TILE_GRAIN);
    else if (TILE_VECTORS > 2 * TILE_GRAIN && strip->width <= 2 * TILE_GRAIN * LANES)
        ISA(multiply_tiles)(strip, first, end, rows, TILE_VECTORS - TILE_GRAIN);
    else
        ISA(multiply_tiles)(strip, first, end, rows, TILE_VECTORS);
}

/* Code size matters less on x86, so it has a third height. */
#define HALF_ROWS (LANES > 4 ? (TILE_ROWS + 1) / 2 : 1)

NOINLINE TARGET void ISA(multiply_tall)(const Strip *strip, Index first, Index end) {
    ISA(multiply_any_width)(strip, first, end, TILE_ROWS);
}
NOINLINE TARGET void ISA(multiply_short)(const Strip *strip, Index first, Index end) {
    ISA(multiply_any_width)(strip, first, end, HALF_ROWS);
}
NOINLINE TARGET void ISA(multiply_flat)(const Strip *strip, Index first, Index end) {
    ISA(multiply_any_width)(strip, first, end, 1);
}

/* A last tile that would overhang the block overlaps the one before it instead, unless it `works_in_place`.
 */
NOINLINE void ISA(multiply_strip)(const Strip *strip, bool works_in_place) {
    const Index count = strip->pixels;
    Index done = count - count % TILE_ROWS;
    ISA(multiply_tall)(strip, 0, done);
    if (done && count - done > (TILE_ROWS + 1) / 2 && !works_in_place) {
        ISA(multiply_tall)(strip, count - TILE_ROWS, count);
        return;
    }
    if (HALF_ROWS > 1 && count - done >= HALF_ROWS) {
        ISA(multiply_short)(strip, done, done + HALF_ROWS);
        done += HALF_ROWS;
    }
    if (HALF_ROWS > 1 && done && count - done > 1 && !works_in_place)
        ISA(multiply_short)(strip, count - HALF_ROWS, count);
    else if (done < count)
        ISA(multiply_flat)(strip, done, count);
}

NOINLINE TARGET void ISA(copy_ragged)(float *to, Index to_step, const float *from, Index from_step,
                                      const Strip *strip) {
    for (Index p = 0, width = strip->width; p < strip->pixels; p++)
        vec_copy(to + p * to_step, from + p * from_step, width);
}

/* Without masks a tile's vectors are always whole, so channels that do not fill them go by way of `spare`. */
VECTOR_FUNCTION void ISA(multiply_ragged_strip)(const Strip *strip, float *spare) {
    Strip whole = *strip;
    whole.output = spare;
    whole.output_step = whole.residual_step = PANEL_WIDTH;
    if (strip->residual) {
        ISA(copy_ragged)(spare, PANEL_WIDTH, strip->residual, strip->residual_step, strip);
        whole.residual = spare;
    }
    ISA(multiply_strip)(&whole, whole.residual);
    ISA(copy_ragged)(strip->output, strip->output_step, spare, PANEL_WIDTH, strip);
}

/* Weights that are stored in fewer bits are widened a strip at a time, so they stay small in memory. */
VECTOR_FUNCTION void ISA(widen_panels)(const Conv *conv, Index panel, Index count, float *to) {
    const Tensor *weights = &conv->call->operands[CONV_WEIGHTS];
    const bool is_half = HAS_TYPE(conv, weights, FLOAT16);
    const Index size = conv->panel_size;
    for (Index p = 0; p < count; p++) {
        Vec scales[PANEL_WIDTH / LANES];
        UNROLL for (int v = 0; v < PANEL_WIDTH / LANES; v++) scales[v] =
            is_half ? vec_splat(1)
                    : vec_load((const float *)conv->call->operands[CONV_SCALES].data +
                               (panel + p) * PANEL_WIDTH + v * LANES);
        const void *from = weights->data;
        for (Index i = p * size; i < (p + 1) * size; i += PANEL_WIDTH) {
            UNROLL for (int v = 0; v < PANEL_WIDTH / LANES; v++) vec_store(
                to + i + v * LANES,
                vec_multiply(ISA(load_narrow)(from, panel * size + i + v * LANES, is_half), scales[v]));
        }
    }
}

/* The share's pixels are evenly spaced. */
static TARGET void ISA(convolve_share)(const void *context, Share share, char *scratch) {
    /* A longer burst of prefetches than this would itself stall. */
    enum { MOST_COMING_PER_PIXEL = 8 * PANEL_WIDTH };
    const Conv *conv = context;
    const Call *call = conv->call;
    const Tensor *output = &call->operands[CONV_OUTPUT], *weights = &call->operands[CONV_WEIGHTS];
    const Tensor *residual = call->operand_count > CONV_RESIDUAL ? &call->operands[CONV_RESIDUAL] : output;
    const ConvScratch places = lay_out_conv(conv);
    const Index group_channels = conv->cut.group_channels, size = conv->panel_size;
    float *outputs = (float *)output->data + pixel_offset(output, share.first_pixel);
    const float *residuals =
        residual == output ? NULL : (float *)residual->data + pixel_offset(residual, share.first_pixel);
    fill_conv_table(conv, share.first_pixel, share.pixel_count, (const float **)(scratch + places.table),
                    (float *)(scratch + places.patches));
    Strip strip = {.table = (const float **)(scratch + places.table),
                   .pixels = share.pixel_count,
                   .residual_step = pixel_step(residual),
                   .output_step = pixel_step(output),
                   .panel_size = size,
                   .runs = conv->runs,
                   .low = call->parameters[CONV_LOW],
                   .high = call->parameters[CONV_HIGH]};
    for (Index channel = share.first_channel; channel < share.end_channel; channel += strip.width) {
        const Index group = channel / group_channels, within = channel % group_channels,
                    lane = within % PANEL_WIDTH;
        const Index panel = group * weights->shape[WEIGHT_PANELS] + within / PANEL_WIDTH;
        const Index left = lesser(group_channels - within, share.end_channel - channel);
        /* Two strips of two panels are faster than one of three and one of one. */
        strip.width = TILE_WIDTH == 3 * PANEL_WIDTH && divide_up(left, PANEL_WIDTH) == 4
                          ? 2 * PANEL_WIDTH
                          : lesser(left, TILE_WIDTH);
        const Index panels = divide_up(strip.width, PANEL_WIDTH);
        if (HAS_TYPE(conv, weights, FLOAT32)) {
            strip.weights = (const float *)weights->data + panel * size + lane;
            strip.coming_weights = strip.weights - lane + panels * size;
            Index coming = lane ? 0 : lesser(panels * size, weights->count - (panel + panels) * size);
            strip.coming_per_pixel =
                strip.pixels > TILE_ROWS ? lesser(coming / strip.pixels, MOST_COMING_PER_PIXEL) : 0;
        } else {
            if (lane == 0 || channel == share.first_channel)
                ISA(widen_panels)(conv, panel, panels, (float *)scratch);
            strip.weights = (const float *)scratch + lane;
        }
        strip.bias = (const float *)call->operands[CONV_BIAS].data + panel * PANEL_WIDTH + lane;
        strip.first_input = group * conv->run_length;
        strip.end_input = strip.first_input + conv->run_length;
        strip.output = outputs + channel;
        strip.residual = residuals ? residuals + channel : NULL;
        if (IS_MASKING_FREE || strip.width % (TILE_GRAIN * LANES) == 0)
            ISA(multiply_strip)(&strip, false);
        else
            ISA(multiply_ragged_strip)(&strip, (float *)(scratch + places.ragged));
    }
}

static TARGET void ISA(convolve_block)(const void *context, Index task, void *scratch) {
    const Conv *conv = context;
    const Share share = share_of_task(&conv->cut, task);
    for_even_parts(ISA(convolve_share), conv, share, conv->even_pixels,
                   (char *)scratch + expression_scratch_size(conv->call));
    ISA(finish_share)(conv->call, share, scratch);
}

static void ISA(run_conv)(const Call *call) {
    if (ISA(try_winograd)(call))
        return;
    Conv conv = describe_conv(call);
    conv.cut = partition_conv(call, TILE_ROWS, TILE_WIDTH, conv.most_block_pixels, 1);
    run_tasks(call->workers, ISA(convolve_block), &conv, conv.cut.blocks * conv.cut.strip_sets);
}

#undef TILE_WIDTH
#undef HALF_ROWS

#endif
