/* What the float and the int8 convolution share. Each is a matrix product whose rows are output pixels, and
 * whose weights lie in panels of output channels. A task takes a block of tiles of pixels, and a set of
 * strips of channels. */

#ifndef ISA

enum { WEIGHT_GROUPS, WEIGHT_PANELS };

COMPACT bool do_panels_cover_channels(const Call *call, Index lanes) {
    const Index *weights = call->operands[2].shape;
    Index groups = weights[WEIGHT_GROUPS], channels = call->operands[0].shape[CHANNEL_AXIS];
    return groups && channels % groups == 0 && lanes == PANEL_WIDTH &&
           weights[WEIGHT_PANELS] == divide_up(channels / groups, PANEL_WIDTH);
}

/* Whether each output pixel reads the input pixel at the same place, and no other. */
INLINE bool is_pointwise(const Call *call, WindowAxis rows, WindowAxis columns) {
    const Index *shape = call->operands[0].shape;
    return (rows.taps | rows.stride | columns.taps | columns.stride) == 1 && rows.taps && columns.taps &&
           !rows.pad && !columns.pad && rows.length == shape[ROW_AXIS] &&
           columns.length == shape[COLUMN_AXIS];
}

/* From one pixel to the next, in row-major order. */
INLINE Index pixel_step(const Tensor *image) {
    return image->strides[image->shape[COLUMN_AXIS] > 1 ? COLUMN_AXIS
                          : image->shape[ROW_AXIS] > 1  ? ROW_AXIS
                                                        : BATCH_AXIS];
}

/* For how many pixels at a time that step holds. */
COMPACT Index count_even_pixels(const Tensor *image) {
    Index count = 1;
    for (int axis = COLUMN_AXIS;
         axis >= BATCH_AXIS &&
         (image->shape[axis] == 1 || image->strides[axis] == (int64_t)count * pixel_step(image));
         axis--)
        count *= image->shape[axis];
    return count;
}

COMPACT Index pixel_offset(const Tensor *image, Index pixel) {
    Index row = pixel / image->shape[COLUMN_AXIS];
    return offset_at(image, row / image->shape[ROW_AXIS], row % image->shape[ROW_AXIS],
                     pixel % image->shape[COLUMN_AXIS]);
}

/* The steps and the size are in bytes. */
NOINLINE void copy_rows(void *to, Index to_step, const void *from, Index from_step, Index rows, size_t size) {
    for (Index r = 0; r < rows; r++)
        memcpy((char *)to + r * to_step, (const char *)from + r * from_step, size);
}

typedef struct {
    Index pixels, group_channels, tile_rows, tile_width;
    Index tiles, blocks, strips, strip_sets;
} Partition;

typedef struct {
    Index first_pixel, pixel_count, first_channel, end_channel;
} Share;

/* `speed` is how many of the kernel's multiply-adds cost as much as a float one. */
COMPACT Partition partition_conv(const Call *call, Index tile_rows, Index tile_width, Index most_block_pixels,
                                 float speed) {
    const Tensor *output = &call->operands[0], *weights = &call->operands[2];
    Partition cut = {.pixels = count_pixels(output),
                     .group_channels = output->shape[CHANNEL_AXIS] / weights->shape[WEIGHT_GROUPS],
                     .tile_rows = tile_rows,
                     .tile_width = tile_width};
    cut.tiles = divide_up(cut.pixels, tile_rows);
    cut.strips = weights->shape[WEIGHT_GROUPS] * divide_up(cut.group_channels, tile_width);
    cut.blocks = divide_up(cut.tiles, most_block_pixels / tile_rows);
    Index tasks =
        count_tasks(call->workers, (float)weights->count * (float)cut.tiles * (float)tile_rows / speed,
                    cut.tiles * cut.strips);
    /* Threads that share out channels each read only their own weights. But an expression is fastest on whole
     * pixels. */
    if (call->term_count)
        cut.blocks = greater(cut.blocks, lesser(cut.tiles, tasks));
    cut.strip_sets = lesser(cut.strips, divide_up(tasks, cut.blocks));
    cut.blocks = greater(cut.blocks, lesser(cut.tiles, divide_up(tasks, cut.strip_sets)));
    return cut;
}

/* Strips are numbered through all the groups. */
COMPACT Index first_channel_of_set(const Partition *cut, Index set) {
    Index strip = part_start(cut->strips, cut->strip_sets, set),
          group_strips = divide_up(cut->group_channels, cut->tile_width);
    return strip / group_strips * cut->group_channels + strip % group_strips * cut->tile_width;
}

COMPACT Share share_of_task(const Partition *cut, Index task) {
    Index block = task / cut->strip_sets, set = task % cut->strip_sets;
    Index first = part_start(cut->tiles, cut->blocks, block) * cut->tile_rows,
          end_tile = part_start(cut->tiles, cut->blocks, block + 1);
    return (Share){first, (end_tile == cut->tiles ? cut->pixels : end_tile * cut->tile_rows) - first,
                   first_channel_of_set(cut, set), first_channel_of_set(cut, set + 1)};
}

typedef void ShareFunction(const void *context, Share share, char *scratch);

/* Cuts a share wherever its pixels stop being evenly spaced, as they do in a part of a wider image. */
INLINE void for_even_parts(ShareFunction *function, const void *context, Share share, Index even_pixels,
                           char *scratch) {
    for (Index end = share.first_pixel + share.pixel_count; share.first_pixel < end;
         share.first_pixel += share.pixel_count) {
        share.pixel_count = lesser(end - share.first_pixel, even_pixels - share.first_pixel % even_pixels);
        function(context, share, scratch);
    }
}

#else

VECTOR_FUNCTION void ISA(finish_share)(const Call *call, Share share, void *scratch) {
    Index channels = call->operands[0].shape[CHANNEL_AXIS], end = share.first_pixel + share.pixel_count;
    if (share.end_channel - share.first_channel == channels)
        ISA(finish_elements)(call, share.first_pixel * channels, end * channels, scratch);
    else
        for (Index p = share.first_pixel; p < end; p++)
            ISA(finish_elements)(call, p * channels + share.first_channel, p * channels + share.end_channel,
                                 scratch);
}

#endif
