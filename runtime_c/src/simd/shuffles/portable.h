/* Plain C leaves all but the simplest to the caller. kernels/shuffles.c explains the names. */

INLINE Index interleave_three(char *to, const char *from, Index plane_step, Index count, const int size) {
    (void)to, (void)from, (void)plane_step, (void)count, (void)size;
    return 0;
}

INLINE Index look_up_bytes(uint8_t *to, const uint8_t *from, const uint8_t *table, Index count) {
    (void)to, (void)from, (void)table, (void)count;
    return 0;
}

INLINE Index flip_top_bits(uint8_t *to, const uint8_t *from, Index count) {
    Index done = 0;
    for (uint64_t word; count - done >= 8; done += 8) {
        memcpy(&word, from + done, sizeof word);
        word ^= 0x8080808080808080u;
        memcpy(to + done, &word, sizeof word);
    }
    return done;
}
