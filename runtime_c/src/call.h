/* What a kernel is given, and how the runtime knows a kernel.
 *
 * A kernel's file is included once with ISA undefined, for its plain C, and then once for each instruction
 * set. Its operands have been checked against its rules, and its output is never empty. */

typedef struct {
    void *data;
    size_t region, start; /* Where `data` comes from, since the inputs move from run to run. */
    Index count;
    size_t element_size;
    unsigned type;
    int rank;
    bool is_dense, is_writable;
    Index shape[SDK_MAX_RANK];
    Index strides[SDK_MAX_RANK];
} Tensor;

INLINE Index offset_at(const Tensor *tensor, Index i, Index j, Index k) {
    return i * tensor->strides[0] + j * tensor->strides[1] + k * tensor->strides[2];
}

/* Weights may be aligned to only four bytes. */
INLINE int64_t index_at(const Tensor *tensor, Index offset) {
    int64_t value;
    memcpy(&value, (const char *)tensor->data + offset * (Index)sizeof value, sizeof value);
    return value;
}

typedef struct {
    uint8_t function;
    uint8_t arguments[3];
} Term;

typedef struct {
    const char *fault; /* A kernel sets this to stop the run. */
    uint32_t draws;    /* Random numbers so far in this session. */
} KernelState;

typedef struct {
    Tensor *operands; /* The expression's inputs follow them. */
    size_t operand_count;
    Index attributes[MAX_ATTRIBUTES];
    float parameters[MAX_PARAMETERS];
    const Term *terms;
    size_t term_count;
    Tensor *expression_inputs;
    size_t expression_input_count;
    Workers *workers;
    const void *zeros;
    KernelState *state;
} Call;

enum { MAX_VIEWS = MAX_OPERANDS + (BUILT_EXPRESSIONS ? MAX_EXPRESSION_INPUTS : 0) };

/* Bytes that a call needs beside its operands. */
typedef struct {
    uint64_t zeros;      /* Shared and never written: what padding reads. */
    uint64_t per_thread; /* A task's `scratch`. It starts with the expression's blocks. */
} Scratch;

enum { EXPRESSION_BLOCK = 512 };

INLINE size_t expression_scratch_size(const Call *call) {
    return (2 * (1 + call->expression_input_count) + call->term_count) * EXPRESSION_BLOCK * sizeof(float);
}

enum { OWN_TYPE = 0, ANY_TYPE = 255 };

/* catalogue.py explains these rules. */
typedef struct {
    char axes[SDK_MAX_RANK + 1];
    uint8_t dense_axes;
    uint8_t layout;
    uint8_t type;
} OperandRule;

typedef struct {
    int32_t lowest, highest;
} AttributeRule;

typedef struct {
    uint16_t number;
    uint32_t types;     /* A bit for each element type. */
    uint64_t functions; /* And for each function that its expression may use. */
    uint8_t typed_operand, required_operands, operand_count, attribute_count, parameter_count;
    bool takes_expression;
    OperandRule operands[MAX_OPERANDS];
    AttributeRule attributes[MAX_ATTRIBUTES];
    /* Checks what the rules cannot express, and asks for scratch. It may be NULL. */
    bool (*prepare)(const Call *call, Scratch *scratch);
    void (*run[COUNT_OF(built_isas)])(const Call *call);
} Kernel;

typedef struct {
    const char *name;
    uint32_t version;
} Capability;

/* A job whose tasks are even parts of `count` pieces: rows, say. */
typedef void RangeFunction(const Call *call, Index first, Index end, void *scratch);

typedef struct {
    const Call *call;
    RangeFunction *function;
    Index count, tasks;
} RangeJob;

NOINLINE void run_range_task(const void *context, Index task, void *scratch) {
    const RangeJob *job = context;
    job->function(job->call, part_start(job->count, job->tasks, task),
                  part_start(job->count, job->tasks, task + 1), scratch);
}

NOINLINE void share_range(const Call *call, RangeFunction *function, Index count, float cost) {
    RangeJob job = {call, function, count, count_tasks(call->workers, cost, count)};
    run_tasks(call->workers, run_range_task, &job, job.tasks);
}
