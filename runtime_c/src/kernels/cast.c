/* Converts between element types, a block at a time, by way of a 64-bit type that holds the source exactly.
 * casting.py gives the rules. Only the types that this build's models cast are compiled. */

#ifndef ISA

enum { CAST_BLOCK = 128 };

typedef struct {
    enum { HOLDS_REALS, HOLDS_SIGNED, HOLDS_UNSIGNED } holds;
    union {
        double reals[CAST_BLOCK];
        int64_t signed_values[CAST_BLOCK];
        uint64_t unsigned_values[CAST_BLOCK];
    };
} WideBlock;

INLINE bool is_cast_built(unsigned type) { return BUILT_TYPES_cast >> type & 1; }

#define LOAD_CASE(type, Element, kind, field, value)                                  \
    case SDK_ELEMENT_TYPE_##type:                                                     \
        block->holds = kind;                                                          \
        for (Index i = 0; i < count && is_cast_built(SDK_ELEMENT_TYPE_##type); i++) { \
            Element x;                                                                \
            memcpy(&x, from + i * step, sizeof x);                                    \
            block->field[i] = value;                                                  \
        }                                                                             \
        break
#define LOAD_NARROW_CASE(type, Element)          \
    LOAD_CASE(type, Element, HOLDS_REALS, reals, \
              decode_narrow_float(describe_narrow_float(SDK_ELEMENT_TYPE_##type), x))

static void load_wide_block(WideBlock *block, unsigned type, const char *from, Index step, Index count) {
    switch (type) {
        LOAD_CASE(FLOAT32, float, HOLDS_REALS, reals, x);
        LOAD_CASE(FLOAT64, double, HOLDS_REALS, reals, x);
        LOAD_CASE(BOOL, uint8_t, HOLDS_SIGNED, signed_values, x != 0);
        LOAD_CASE(INT8, int8_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(UINT8, uint8_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(INT16, int16_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(UINT16, uint16_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(INT32, int32_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(UINT32, uint32_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(INT64, int64_t, HOLDS_SIGNED, signed_values, x);
        LOAD_CASE(UINT64, uint64_t, HOLDS_UNSIGNED, unsigned_values, x);
        LOAD_NARROW_CASE(FLOAT16, uint16_t);
        LOAD_NARROW_CASE(BFLOAT16, uint16_t);
        LOAD_NARROW_CASE(FLOAT8_E4M3FN, uint8_t);
        LOAD_NARROW_CASE(FLOAT8_E4M3FNUZ, uint8_t);
        LOAD_NARROW_CASE(FLOAT8_E5M2, uint8_t);
        LOAD_NARROW_CASE(FLOAT8_E5M2FNUZ, uint8_t);
    default: break;
    }
}

#define WIDE_AS(Type, i)                                            \
    (block->holds == HOLDS_REALS    ? (Type)block->reals[i]         \
     : block->holds == HOLDS_SIGNED ? (Type)block->signed_values[i] \
                                    : (Type)block->unsigned_values[i])

INLINE uint64_t wide_as_integer(const WideBlock *block, Index i, bool is_uint64) {
    if (block->holds != HOLDS_REALS)
        return block->unsigned_values[i];
    double x = block->reals[i];
    if (is_uint64)
        return x >= 0x1p64 ? UINT64_MAX : x > 0 ? (uint64_t)x : 0;
    return (uint64_t)(x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : x == x ? (int64_t)x : 0);
}

#define STORE_CASE(type, Element, value)                                            \
    case SDK_ELEMENT_TYPE_##type:                                                   \
        for (Index i = 0; i < count && is_cast_built(SDK_ELEMENT_TYPE_##type); i++) \
            *(Element *)(to + i * step) = (Element)(value);                         \
        break
#define STORE_INTEGER_CASE(type, Element) STORE_CASE(type, Element, wide_as_integer(block, i, false))
#define STORE_NARROW_CASE(type, Element) \
    STORE_CASE(                          \
        type, Element,                   \
        encode_narrow_float(describe_narrow_float(SDK_ELEMENT_TYPE_##type), WIDE_AS(double, i), saturates))

static void store_wide_block(const WideBlock *block, unsigned type, char *to, Index step, Index count,
                             bool saturates) {
    switch (type) {
        STORE_CASE(FLOAT32, float, WIDE_AS(float, i));
        STORE_CASE(FLOAT64, double, WIDE_AS(double, i));
        STORE_CASE(BOOL, uint8_t, WIDE_AS(bool, i));
        STORE_CASE(UINT64, uint64_t, wide_as_integer(block, i, true));
        STORE_INTEGER_CASE(INT8, uint8_t);
        STORE_INTEGER_CASE(UINT8, uint8_t);
        STORE_INTEGER_CASE(INT16, uint16_t);
        STORE_INTEGER_CASE(UINT16, uint16_t);
        STORE_INTEGER_CASE(INT32, uint32_t);
        STORE_INTEGER_CASE(UINT32, uint32_t);
        STORE_INTEGER_CASE(INT64, uint64_t);
        STORE_NARROW_CASE(FLOAT16, uint16_t);
        STORE_NARROW_CASE(BFLOAT16, uint16_t);
        STORE_NARROW_CASE(FLOAT8_E4M3FN, uint8_t);
        STORE_NARROW_CASE(FLOAT8_E4M3FNUZ, uint8_t);
        STORE_NARROW_CASE(FLOAT8_E5M2, uint8_t);
        STORE_NARROW_CASE(FLOAT8_E5M2FNUZ, uint8_t);
    default: break;
    }
}

static void cast_elements(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const Tensor *output = &call->operands[CAST_OUTPUT], *input = &call->operands[CAST_INPUT];
    const Index to_size = (Index)output->element_size, from_size = (Index)input->element_size;
    Cursor to = start_cursor(output, first), from = start_cursor(input, first);
    WideBlock block = {0};
    for (Index count; first < end; first += count, advance_cursor(&to, count), advance_cursor(&from, count)) {
        count = lesser(lesser(end - first, CAST_BLOCK), lesser(run_length(&to), run_length(&from)));
        load_wide_block(&block, input->type, (const char *)input->data + from.offset * from_size,
                        from.stride * from_size, count);
        store_wide_block(&block, output->type, (char *)output->data + to.offset * to_size,
                         to.stride * to_size, count, call->attributes[CAST_SATURATES]);
    }
}

static void run_cast(const Call *call) {
    share_range(call, cast_elements, call->operands[CAST_OUTPUT].count,
                (float)call->operands[CAST_OUTPUT].count * 30);
}

#endif
