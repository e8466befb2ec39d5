/* Walks a strided tensor in row-major order, in runs along its last axis. A dense tensor is one run. */

#ifndef ISA

typedef struct {
    const Tensor *tensor;
    Index position[SDK_MAX_RANK];
    Index offset, stride;
} Cursor;

INLINE Cursor start_cursor(const Tensor *tensor, Index first) {
    if (tensor->is_dense)
        return (Cursor){.tensor = tensor, .offset = first, .stride = 1};
    Cursor cursor = {.tensor = tensor, .stride = tensor->strides[tensor->rank - 1]};
    for (int axis = tensor->rank - 1; first; axis--) {
        cursor.position[axis] = first % tensor->shape[axis];
        cursor.offset += cursor.position[axis] * tensor->strides[axis];
        first /= tensor->shape[axis];
    }
    return cursor;
}

INLINE Index run_length(const Cursor *cursor) {
    const Tensor *tensor = cursor->tensor;
    return tensor->is_dense ? tensor->count - cursor->offset
                            : tensor->shape[tensor->rank - 1] - cursor->position[tensor->rank - 1];
}

/* By no more than the run's length. */
INLINE void advance_cursor(Cursor *cursor, Index count) {
    const Tensor *tensor = cursor->tensor;
    if (tensor->is_dense) {
        cursor->offset += count;
        return;
    }
    for (int axis = tensor->rank - 1; axis >= 0; axis--, count = 1) {
        if (cursor->position[axis] + count < tensor->shape[axis]) {
            cursor->position[axis] += count;
            cursor->offset += count * tensor->strides[axis];
            return;
        }
        cursor->offset -= cursor->position[axis] * tensor->strides[axis];
        cursor->position[axis] = 0;
    }
}

/* How many runs from here are whole, evenly spaced and within `count` elements. It is never less than one. */
INLINE Index count_whole_runs(const Cursor *cursor, Index count) {
    const Tensor *tensor = cursor->tensor;
    const int last = tensor->rank - 1;
    if (tensor->is_dense || last < 1 || cursor->position[last] || count < tensor->shape[last])
        return 1;
    Index runs = tensor->shape[last - 1] - cursor->position[last - 1];
    return runs * tensor->shape[last] <= count ? runs : count / tensor->shape[last];
}

/* By no more runs than that, each of `length` elements. */
INLINE void advance_by_runs(Cursor *cursor, Index runs, Index length) {
    if (runs > 1) {
        const int axis = cursor->tensor->rank - 2;
        cursor->position[axis] += runs - 1;
        cursor->offset += (runs - 1) * cursor->tensor->strides[axis];
    }
    advance_cursor(cursor, length);
}

#endif
