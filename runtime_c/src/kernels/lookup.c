/* Any function of one byte, as a table. */

#ifndef ISA

static bool prepare_lookup(const Call *call, Scratch *scratch) {
    (void)scratch;
    return call->operands[LOOKUP_TABLE].count == 256;
}

/* A table that only turns uint8 into int8, or back, needs no looking up. */
static bool flips_top_bit(const uint8_t *table) {
    for (unsigned i = 0; i < 256; i++)
        if (table[i] != (i ^ 0x80))
            return false;
    return true;
}

#else

static TARGET void ISA(look_up)(const Call *call, Index first, Index end, void *scratch) {
    (void)scratch;
    const uint8_t *input = call->operands[LOOKUP_INPUT].data, *table = call->operands[LOOKUP_TABLE].data;
    uint8_t *output = call->operands[LOOKUP_OUTPUT].data;
    if (end - first > 4096 && flips_top_bit(table))
        first += flip_top_bits(output + first, input + first, end - first);
    else
        first += look_up_bytes(output + first, input + first, table, end - first);
    for (; first < end; first++)
        output[first] = table[input[first]];
}

static void ISA(run_lookup)(const Call *call) {
    Index count = call->operands[LOOKUP_OUTPUT].count;
    share_range(call, ISA(look_up), count, (float)count * 2);
}

#endif
