/* The positions of the k best values along the middle axis, best first. The output doubles as a heap with the
 * worst value kept at its root, so this takes n log k steps and no other memory. */

static bool TYPED(prepare_top_k)(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[TOP_K_OUTPUT].shape[1] <= call->operands[TOP_K_INPUT].shape[1];
}

typedef struct {
    const Tensor *input;
    Index first_value, step;
    int64_t *positions;
    bool largest;
} TYPED(Heap);

/* Of equal values the earlier is better, and NaN is larger than any number. */
INLINE bool TYPED(is_better)(const TYPED(Heap) * heap, int64_t i, int64_t j) {
    Number x = TYPED(load)(heap->input, heap->first_value + (Index)i * heap->input->strides[1]);
    Number y = TYPED(load)(heap->input, heap->first_value + (Index)j * heap->input->strides[1]);
    if (x == y || (TYPED(is_nan)(x) && TYPED(is_nan)(y)))
        return i < j;
    return (x > y || TYPED(is_nan)(x)) == heap->largest;
}

static void TYPED(sink_in_heap)(const TYPED(Heap) * heap, Index hole, Index length, int64_t position) {
    int64_t *positions = heap->positions;
    for (Index child, step = heap->step; hole < length / 2; hole = child) {
        child = 2 * hole + 1;
        child += child + 1 < length &&
                 TYPED(is_better)(heap, positions[child * step], positions[(child + 1) * step]);
        if (!TYPED(is_better)(heap, position, positions[child * step]))
            break;
        positions[hole * step] = positions[child * step];
    }
    positions[hole * heap->step] = position;
}

/* Passes over the values from position i on that are plainly no better than the worst kept, as most are. */
static Index TYPED(find_candidate)(const TYPED(Heap) * heap, Index i) {
    const Tensor *input = heap->input;
    const Index length = input->shape[1], step = input->strides[1];
    const Number worst = TYPED(load)(input, heap->first_value + (Index)heap->positions[0] * step);
    if (heap->largest)
        while (i < length && TYPED(load)(input, heap->first_value + i * step) <= worst)
            i++;
    else
        while (i < length && TYPED(load)(input, heap->first_value + i * step) >= worst)
            i++;
    return i;
}

static void TYPED(run_top_k)(const Call *call) {
    const Tensor *output = &call->operands[TOP_K_OUTPUT], *input = &call->operands[TOP_K_INPUT];
    const Index k = output->shape[1];
    for (Index list = 0; list < output->count / k; list++) {
        Index a = list / output->shape[2], c = list % output->shape[2];
        TYPED(Heap)
        heap = {input, offset_at(input, a, 0, c), output->strides[1],
                (int64_t *)output->data + offset_at(output, a, 0, c), call->attributes[TOP_K_LARGEST]};
        for (Index i = k; i-- > 0;)
            TYPED(sink_in_heap)(&heap, i, k, i);
        for (Index i = k; (i = TYPED(find_candidate)(&heap, i)) < input->shape[1]; i++)
            if (TYPED(is_better)(&heap, i, heap.positions[0]))
                TYPED(sink_in_heap)(&heap, 0, k, i);
        for (Index length = k - 1; length > 0; length--) {
            int64_t worst = heap.positions[0];
            TYPED(sink_in_heap)(&heap, 0, length, heap.positions[length * heap.step]);
            heap.positions[length * heap.step] = worst;
        }
    }
}
