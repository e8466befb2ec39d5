/* Any function of one byte, as a table. */

#ifndef ISA

static bool prepare_lookup(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[LOOKUP_TABLE].count == 256;
}

/* A table that only turns uint8 into int8, or back, can be applied to a whole word. */
static bool flips_top_bit(const uint8_t *table) {
    for (unsigned i = 0; i < 256; i++)
        if (table[i] != (i ^ 0x80))
            return false;
    return true;
}

static void look_up(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const uint8_t *input = call->operands[LOOKUP_INPUT].data, *table = call->operands[LOOKUP_TABLE].data;
    uint8_t *output = call->operands[LOOKUP_OUTPUT].data;
    uint64_t words[2];
    if (end - first > 1024 && flips_top_bit(table)) {
        for (; end - first >= (Index)sizeof words; first += sizeof words) {
            memcpy(words, input + first, sizeof words);
    UNROLL for (int i = 0; i < 2; i++) words[i] ^= 0x8080808080808080u;
            memcpy(output + first, words, sizeof words);
        }
    }
    for (; first < end; first++)
        output[first] = table[input[first]];
}

static void run_lookup(const Call *call) {
    Index count = call->operands[LOOKUP_OUTPUT].count;
    share_range(call, look_up, count, (float)count * 8);
}

#endif
