/* Shuffles in NEON. kernels/shuffles.c explains the names. */

VECTOR_FUNCTION Index interleave_three(char *to, const char *from, Index plane_step, Index count,
                                       const int size) {
    const Index done = count - count % (16 / size);
    for (const char *end = from + done * size; from != end; from += 16, to += 48) {
        uint8x16x3_t bytes;
        uint32x4x3_t words;
        UNROLL for (int i = 0; i < 3; i++) {
            bytes.val[i] = vld1q_u8((const void *)(from + i * plane_step));
            words.val[i] = vreinterpretq_u32_u8(bytes.val[i]);
        }
        if (size == 1)
            vst3q_u8((void *)to, bytes);
        else
            vst3q_u32((void *)to, words);
    }
    return done;
}

/* One instruction looks in a quarter of the table, and keeps the lanes whose index lies beyond it. */
VECTOR_FUNCTION Index look_up_bytes(uint8_t *to, const uint8_t *from, const uint8_t *table, Index count) {
    Index done = 0;
#ifdef __aarch64__
    uint8x16x4_t quarters[4];
    UNROLL for (int i = 0; i < 16; i++) quarters[i / 4].val[i % 4] = vld1q_u8(table + 16 * i);
    for (; count - done >= 16; done += 16) {
        uint8x16_t indices = vld1q_u8(from + done), found = vqtbl4q_u8(quarters[0], indices);
        UNROLL for (int i = 1; i < 4; i++) found =
            vqtbx4q_u8(found, quarters[i], veorq_u8(indices, vdupq_n_u8((uint8_t)(64 * i))));
        vst1q_u8(to + done, found);
    }
#else
    (void)to, (void)from, (void)table, (void)count;
#endif
    return done;
}

VECTOR_FUNCTION Index flip_top_bits(uint8_t *to, const uint8_t *from, Index count) {
    Index done = 0;
    for (; count - done >= 32; done += 32) {
        uint8x16_t head = vld1q_u8(from + done), tail = vld1q_u8(from + done + 16);
        vst1q_u8(to + done, veorq_u8(head, vdupq_n_u8(0x80)));
        vst1q_u8(to + done + 16, veorq_u8(tail, vdupq_n_u8(0x80)));
    }
    return done;
}
