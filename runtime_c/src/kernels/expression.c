/* Evaluates a step's elementwise expression, one term at a time over blocks that stay in the L1 cache.
 *
 * Operands are used where they lie if they can be. One that repeats a short row, as a scale for each channel
 * does, is written out once for all the blocks. The others are gathered. Only the functions that this build's
 * models use are compiled. */

#ifndef ISA

#define IS_BUILT(function) ((BUILT_FUNCTIONS_float32 >> (function) & 1) != 0)

enum { UNROLLED_VECTORS = 4 };

/* A block of an input or of a term's value. A constant has a step of 0, and fills one unrolled round. */
typedef struct {
    const float *data;
    Index step;
} Slot;

/* An input whose slot differs from block to block. If it has a period, its block holds enough repeats to be
 * read from any point of the first. */
typedef struct {
    const Tensor *tensor;
    Slot *slot;
    float *block;
    Index period;
} ChangingInput;

/* Rows of elements in memory. */
typedef struct {
    float *data;
    Index row_stride, stride;
} Grid;

INLINE float modulo(float x, float y) {
    float rest = fmodf(x, y);
    return rest == 0 ? (y < 0 ? -0.0f : 0.0f) : (rest < 0) != (y < 0) ? rest + y : rest;
}

INLINE bool is_uniform(const Tensor *tensor) {
    return tensor->count == 1 || (tensor->rank == 1 && tensor->strides[0] == 0);
}

INLINE bool repeats_a_short_row(const Tensor *tensor) {
    return tensor->rank == 2 && tensor->strides[0] == 0 && tensor->shape[1] <= EXPRESSION_BLOCK;
}

INLINE void copy_strided(float *to, Index to_stride, const float *from, Index from_stride, Index count) {
    for (Index i = 0; i < count; i++)
        to[i * to_stride] = from[i * from_stride];
}

/* Where `count` elements lie, if that is side by side. */
INLINE float *find_run(const Tensor *tensor, Index first, Index count) {
    if (tensor->is_dense)
        return (float *)tensor->data + first;
    if (tensor->strides[tensor->rank - 1] != 1 || tensor->shape[tensor->rank - 1] < count)
        return NULL;
    Cursor cursor = start_cursor(tensor, first);
    return run_length(&cursor) >= count ? (float *)tensor->data + cursor.offset : NULL;
}

#else

/* The last vector of a row overlaps the one before, since a partial vector is slow on most processors. */
#define COPY_ROWS_OF(load)                                       \
    for (Index row = 0; row < rows; row++) {                     \
        const float *source = from.data + row * from.row_stride; \
        float *target = to.data + row * to.row_stride;           \
        for (Index i = 0; i < width; i += LANES) {               \
            i = lesser(i, width - LANES);                        \
            vec_store(target + i, load);                         \
        }                                                        \
    }

VECTOR_FUNCTION void ISA(copy_elements)(Grid to, Grid from, Index rows, Index width) {
    if (width >= LANES && to.stride == 1 && from.stride == 1)
        COPY_ROWS_OF(vec_load(source + i))
    else if (width >= LANES && to.stride == 1 && from.stride == 0)
        COPY_ROWS_OF(vec_splat(*source))
    else if (LANES > 8 && width >= 4 && to.stride == 1 && from.stride == 1)
        for (Index row = 0; row < rows; row++)
            vec_copy(to.data + row * to.row_stride, from.data + row * from.row_stride, width);
    else if (width >= rows)
        for (Index row = 0; row < rows; row++)
            copy_strided(to.data + row * to.row_stride, to.stride, from.data + row * from.row_stride,
                         from.stride, width);
    else
        for (Index i = 0; i < width; i++)
            copy_strided(to.data + i * to.stride, to.row_stride, from.data + i * from.stride, from.row_stride,
                         rows);
}

#undef COPY_ROWS_OF

/* Moves `count` elements from the tensor to the block, or back. */
NOINLINE TARGET void ISA(transfer_block)(const Tensor *tensor, Index first, Index count, float *block,
                                         bool to_tensor) {
    Cursor cursor = start_cursor(tensor, first);
    while (count > 0) {
        Index width = lesser(count, run_length(&cursor)), rows = count_whole_runs(&cursor, count);
        Grid outer = {(float *)tensor->data + cursor.offset, rows > 1 ? tensor->strides[tensor->rank - 2] : 0,
                      cursor.stride};
        Grid inner = {block, width, 1};
        ISA(copy_elements)(to_tensor ? outer : inner, to_tensor ? inner : outer, rows, width);
        advance_by_runs(&cursor, rows, width);
        block += rows * width;
        count -= rows * width;
    }
}

/* Computes `vectors` vectors at a time while that many are left. Loading them all before storing any lets
 * their arithmetic overlap. */
#define VECTOR_LOOP(vectors, y_value, z_value, result)                                        \
    for (const Index round = (vectors) * LANES; count >= round; count -= round) {             \
        Vec values[vectors];                                                                  \
        UNROLL for (int i = 0; i < (vectors); i++) {                                          \
            const Vec x = vec_load(xs + i * LANES), y = y_value, z = z_value;                 \
            (void)y;                                                                          \
            (void)z;                                                                          \
            values[i] = result;                                                               \
        }                                                                                     \
        UNROLL for (int i = 0; i < (vectors); i++) vec_store(results + i * LANES, values[i]); \
        xs += round * x_step, ys += round * y_step, zs += round * z_step, results += round;   \
    }

#define LOOP_OVER_BLOCKS(vectors, result) \
    VECTOR_LOOP(vectors, vec_load(ys + i * LANES), vec_load(zs + i * LANES), result)

#define VECTOR_CASE(function, result)   \
    case function:                      \
        if (IS_BUILT(function))         \
            LOOP_OVER_BLOCKS(1, result) \
        break

/* For the commonest functions. Where only the first argument varies, the others stay in registers. */
#define UNROLLED_CASE(function, arity, result)                         \
    case function:                                                     \
        if (!IS_BUILT(function))                                       \
            break;                                                     \
        if ((arity < 2 || !y_step) && (arity < 3 || !z_step)) {        \
            const Vec second = vec_splat(*ys), third = vec_splat(*zs); \
            VECTOR_LOOP(UNROLLED_VECTORS, second, third, result)       \
        } else                                                         \
            LOOP_OVER_BLOCKS(UNROLLED_VECTORS, result)                 \
        LOOP_OVER_BLOCKS(1, result)                                    \
        break

#define SCALAR_CASE(function, result)                                                \
    case function:                                                                   \
        for (; count > 0 && IS_BUILT(function); count--, xs += x_step, ys += y_step) \
            *results++ = result;                                                     \
        break

/* `count` is a multiple of LANES. */
static TARGET void ISA(evaluate_term)(Term term, const Slot *slots, float *results, Index count) {
    const float *xs = slots[term.arguments[0]].data, *ys = slots[term.arguments[1]].data,
                *zs = slots[term.arguments[2]].data;
    const Index x_step = slots[term.arguments[0]].step, y_step = slots[term.arguments[1]].step,
                z_step = slots[term.arguments[2]].step;
    switch (term.function) {
        UNROLLED_CASE(FUNCTION_ADD, 2, vec_add(x, y));
        UNROLLED_CASE(FUNCTION_SUBTRACT, 2, vec_subtract(x, y));
        UNROLLED_CASE(FUNCTION_MULTIPLY, 2, vec_multiply(x, y));
        UNROLLED_CASE(FUNCTION_MULTIPLY_ADD, 3, vec_multiply_then_add(x, y, z));
        UNROLLED_CASE(FUNCTION_MINIMUM, 2, vec_min(x, y));
        UNROLLED_CASE(FUNCTION_MAXIMUM, 2, vec_max(x, y));
        UNROLLED_CASE(FUNCTION_CLAMP, 3, vec_min(vec_max(x, y), z));
        UNROLLED_CASE(FUNCTION_PRELU, 2, vec_if_less(x, vec_splat(0), vec_multiply(x, y), x));
        UNROLLED_CASE(FUNCTION_HARD_SIGMOID, 3,
                      vec_clamp(vec_multiply_then_add(x, y, z), vec_splat(0), vec_splat(1)));
        UNROLLED_CASE(FUNCTION_HARD_SWISH, 3, vec_hard_swish(x, y, z));
        UNROLLED_CASE(FUNCTION_GELU, 1, vec_gelu(x));
        UNROLLED_CASE(FUNCTION_SIGMOID, 1, vec_sigmoid(x));
        UNROLLED_CASE(FUNCTION_GELU_TANH, 1, vec_gelu_tanh(x));
        UNROLLED_CASE(FUNCTION_SWISH, 2, vec_times_sigmoid(x, vec_multiply(x, y)));
        VECTOR_CASE(FUNCTION_DIVIDE, vec_divide(x, y));
        VECTOR_CASE(FUNCTION_ABS, vec_abs(x));
        VECTOR_CASE(FUNCTION_SQRT, vec_sqrt(x));
        VECTOR_CASE(FUNCTION_EXP, vec_exp(x));
        VECTOR_CASE(FUNCTION_TANH, vec_tanh(x));
        VECTOR_CASE(FUNCTION_ERF, vec_erf(x));
        VECTOR_CASE(FUNCTION_EQUAL, vec_if_equal(x, y, vec_splat(1), vec_splat(0)));
        VECTOR_CASE(FUNCTION_LESS, vec_if_less(x, y, vec_splat(1), vec_splat(0)));
        VECTOR_CASE(FUNCTION_LESS_EQUAL,
                    vec_if_less(x, y, vec_splat(1), vec_if_equal(x, y, vec_splat(1), vec_splat(0))));
        VECTOR_CASE(FUNCTION_SELECT, vec_if_equal(x, vec_splat(0), z, y));
        SCALAR_CASE(FUNCTION_REMAINDER, fmodf(*xs, *ys));
        SCALAR_CASE(FUNCTION_MODULO, modulo(*xs, *ys));
        SCALAR_CASE(FUNCTION_ROUND, rintf(*xs));
        SCALAR_CASE(FUNCTION_FLOOR, floorf(*xs));
        SCALAR_CASE(FUNCTION_SIN, sinf(*xs));
        SCALAR_CASE(FUNCTION_COS, cosf(*xs));
        SCALAR_CASE(FUNCTION_TAN, tanf(*xs));
        SCALAR_CASE(FUNCTION_ASIN, asinf(*xs));
        SCALAR_CASE(FUNCTION_ACOS, acosf(*xs));
        SCALAR_CASE(FUNCTION_ATAN, atanf(*xs));
        SCALAR_CASE(FUNCTION_SINH, sinhf(*xs));
        SCALAR_CASE(FUNCTION_COSH, coshf(*xs));
        SCALAR_CASE(FUNCTION_ASINH, asinhf(*xs));
        SCALAR_CASE(FUNCTION_ACOSH, acoshf(*xs));
        SCALAR_CASE(FUNCTION_ATANH, atanhf(*xs));
        SCALAR_CASE(FUNCTION_EXPM1, expm1f(*xs));
        SCALAR_CASE(FUNCTION_LOG1P, log1pf(*xs));
        SCALAR_CASE(FUNCTION_LOG, logf(*xs));
        SCALAR_CASE(FUNCTION_POWER, powf(*xs, *ys));
    default: break;
    }
}

#undef VECTOR_LOOP
#undef LOOP_OVER_BLOCKS
#undef VECTOR_CASE
#undef UNROLLED_CASE
#undef SCALAR_CASE

/* Writes the expression's value to elements [first, end) of the output. Slot 0 reads `source`.
 * Each input has two blocks of the scratch, and each term has one. */
NOINLINE TARGET void ISA(apply_expression)(const Call *call, const Tensor *source, Index first, Index end,
                                           void *scratch) {
    const Tensor *output = &call->operands[0];
    const size_t input_count = 1 + call->expression_input_count, term_count = call->term_count;
    Slot slots[1 + MAX_EXPRESSION_INPUTS + MAX_EXPRESSION_TERMS];
    ChangingInput changing[1 + MAX_EXPRESSION_INPUTS], *changing_end = changing;
    float *blocks = scratch;
    for (size_t i = 0; i < input_count; i++, blocks += 2 * EXPRESSION_BLOCK) {
        const Tensor *input = i ? &call->expression_inputs[i - 1] : source;
        slots[i] = (Slot){blocks, !term_count || !is_uniform(input)};
        if (!slots[i].step) {
            const Vec constant = vec_splat(*(const float *)input->data);
            UNROLL for (int v = 0; v < UNROLLED_VECTORS; v++) vec_store(blocks + v * LANES, constant);
            continue;
        }
        Index period = end - first > 2 * EXPRESSION_BLOCK && repeats_a_short_row(input) ? input->shape[1] : 0;
        if (period)
            ISA(transfer_block)(input, 0, period + EXPRESSION_BLOCK, blocks, false);
        *changing_end++ = (ChangingInput){input, &slots[i], blocks, period};
    }
    for (Index start = first, count; start < end; start += count) {
        /* What is left after the last whole vector goes by way of the blocks. */
        count = lesser(end - start, EXPRESSION_BLOCK);
        const bool is_whole = count >= LANES;
        count -= is_whole ? count % LANES : 0;
        for (ChangingInput *input = changing; input < changing_end; input++) {
            const float *run = input->period ? input->block + start % input->period
                               : is_whole    ? find_run(input->tensor, start, count)
                                             : NULL;
            if (!run)
                ISA(transfer_block)(input->tensor, start, count, input->block, false);
            input->slot->data = run ? run : input->block;
        }
        float *in_place = is_whole && term_count ? find_run(output, start, count) : NULL;
        const float *value = slots[0].data;
        for (size_t i = 0; i < term_count; i++) {
            float *results = in_place && i + 1 == term_count ? in_place : blocks + i * EXPRESSION_BLOCK;
            ISA(evaluate_term)(call->terms[i], slots, results, greater(count, LANES));
            slots[input_count + i] = (Slot){value = results, 1};
        }
        if (!in_place)
            ISA(transfer_block)(output, start, count, (float *)value, true);
    }
}

/* The expression as a kernel's epilogue. A build whose models have none drops the whole interpreter. */
VECTOR_FUNCTION void ISA(finish_elements)(const Call *call, Index first, Index end, void *scratch) {
    if (BUILT_FUNCTIONS_float32 != 0 && call->term_count)
        ISA(apply_expression)(call, &call->operands[0], first, end, scratch);
}

#endif
