/* A step that is only its expression. */

#ifdef ISA

static TARGET void ISA(elementwise_blocks)(const Call *call, Index first, Index end, void *scratch) {
    Index count = call->operands[0].count;
    ISA(apply_expression)(call, &call->operands[ELEMENTWISE_INPUT], first * EXPRESSION_BLOCK,
                          end > count / EXPRESSION_BLOCK ? count : end * EXPRESSION_BLOCK, scratch);
}

static void ISA(run_elementwise)(const Call *call) {
    Index count = call->operands[0].count;
    share_range(call, ISA(elementwise_blocks), divide_up(count, EXPRESSION_BLOCK),
                (float)count * 4 * (float)(call->term_count + 1));
}

#endif
