/* Follows the runtime in its translation unit, and times each kernel's call within real runs. layers.py has
 * renamed the runtime's own call_kernel. */

#include <time.h>

static double *step_seconds;

/* From now on, each step's time is added to its element. */
__attribute__((visibility("default"))) void time_steps_into(double *seconds) { step_seconds = seconds; }

static sdk_status call_kernel(Machine *machine, Program *program, Table step, sdk_error *error) {
    /* The step is usually the one after the last. */
    static size_t index;
    Vector steps = vector_field(program->root, PROGRAM_STEPS);
    while (table_at(steps, index).position != step.position)
        index = (index + 1) % steps.count;

    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    sdk_status status = call_kernel_untimed(machine, program, step, error);
    clock_gettime(CLOCK_MONOTONIC, &end);
    step_seconds[index] += (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    return status;
}
