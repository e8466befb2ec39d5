/* One sum at a time. kernels/integers.c explains the names. */

#define INT_LANES 1

typedef int32_t Ints;

typedef struct {
    float low, high;
    int32_t zero_point;
} Storing;

VECTOR_FUNCTION Ints ints_splat(int32_t x) { return x; }
VECTOR_FUNCTION Ints ints_load(const int32_t *from) { return *from; }
VECTOR_FUNCTION void ints_store(int32_t *to, Ints x) { *to = x; }
VECTOR_FUNCTION Ints ints_load_bytes(const int8_t *from, Index count) { return (void)count, *from; }
VECTOR_FUNCTION Ints ints_add(Ints a, Ints b) { return (Ints)((uint32_t)a + (uint32_t)b); }
VECTOR_FUNCTION Ints ints_multiply(Ints a, Ints b) { return (Ints)((uint32_t)a * (uint32_t)b); }
VECTOR_FUNCTION Ints ints_max(Ints a, Ints b) { return a > b ? a : b; }
VECTOR_FUNCTION Vec ints_to_vec(Ints x, int part) { return (void)part, (float)x; }

VECTOR_FUNCTION Storing prepare_storing(int zero_point, int low, int high) {
    return (Storing){(float)(low - zero_point), (float)(high - zero_point), zero_point};
}

VECTOR_FUNCTION void store_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    (void)count;
    float shifted = vec_clamp(*steps, storing.low, storing.high) + ROUNDING_SHIFT;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    *to = (int8_t)(bits + (uint32_t)storing.zero_point);
}

VECTOR_FUNCTION void store_twice_the_steps(int8_t *to, const Vec *steps, Storing storing, Index count) {
    store_steps(to, steps, storing, count);
    store_steps(to + 1, steps + 1, storing, count);
}
