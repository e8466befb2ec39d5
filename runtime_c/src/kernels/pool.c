/* Maximum and average pooling. */

#ifndef ISA

static bool prepare_pool(const Call *call, Scratch *scratch) {
    return (void)scratch, is_pooling_in_range(call);
}

#else

static TARGET void ISA(pool_rows)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Pooling pooling = describe_pooling(call);
    const Index *shape = pooling.output->shape, channels = shape[CHANNEL_AXIS];
    for (Index index = first; index < end; index++) {
        for (Index x = 0, batch = index / shape[ROW_AXIS], y = index % shape[ROW_AXIS];
             x < shape[COLUMN_AXIS]; x++) {
            const PoolWindow window = find_pool_window(&pooling, batch, y, x);
            const float *corner = (const float *)pooling.input->data + window.input_offset;
            float *results = (float *)pooling.output->data + window.output_offset;
            const Vec scale = vec_splat(1 / window.divisor);
            for (Index channel = 0; channel < channels; channel += LANES) {
                Vec result = vec_splat(pooling.is_maximum ? -INFINITY : 0);
                for (Index i = 0; i < window.rows; i++) {
                    for (Index j = 0; j < window.columns; j++) {
                        Vec value =
                            vec_load_first(corner + i * window.row_step + j * window.column_step + channel,
                                           channels - channel, 0);
                        result = pooling.is_maximum ? vec_max(result, value) : vec_add(result, value);
                    }
                }
                vec_store_first(results + channel, vec_multiply(result, scale), channels - channel);
            }
        }
    }
}

static void ISA(run_pool)(const Call *call) { share_pooling(call, ISA(pool_rows)); }

#endif
