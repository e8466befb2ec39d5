/* One product at a time. each.h explains the names. */

#define DOT(name) name##_portable
#define DOT_TARGET
#define DOT_ROWS 4
#define DOT_VECTORS 2
#define SHORT_DOT_ROWS 1
#define INPUT_SIZE 1
#define INPUT_OFFSET 0
#define PACKS_IN_PLACE 1
#define READS_WINDOWS 0

INLINE void pack_rows(int8_t *to, const int8_t *from, Index stride, Index depth, Index count) {
    for (Index r = 0; r < count; r++)
        memcpy(to + r * depth, from + r * stride, (size_t)depth);
}

INLINE void multiply_rows(Ints sums[DOT_ROWS][DOT_VECTORS], const Ints *starts, PackedRows packed,
                          QuadWeights weights, const int rows, const int vectors) {
    const int8_t *inputs = packed.first;
    UNROLL for (int r = 0; r < rows; r++) { UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = starts[v]; }
    for (Index k = 0; k < weights.depth; k += QUAD) {
        UNROLL for (int i = 0; i < QUAD * vectors; i++) {
            UNROLL for (int r = 0; r < rows; r++) sums[r][i / QUAD] =
                ints_add(sums[r][i / QUAD],
                         inputs[r * weights.depth + k + i % QUAD] * weights.first[k * PANEL_WIDTH + i]);
        }
    }
}

typedef struct {
    int8_t rows[3];
} Triple;

INLINE Triple load_input_triple(const int8_t *first, const int8_t *second, const int8_t *third, Index count) {
    return (void)count, (Triple){{*first, *second, *third}};
}

INLINE Triple load_weight_triple(const int8_t *first, const int8_t *second, const int8_t *third,
                                 Index count) {
    return load_input_triple(first, second, third, count);
}

INLINE Ints add_products(Ints sums, Triple x, Triple w) {
    return ints_add(sums, x.rows[0] * w.rows[0] + x.rows[1] * w.rows[1] + x.rows[2] * w.rows[2]);
}
