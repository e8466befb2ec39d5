/* Follows the runtime in its translation unit, and times each kernel's call within real runs. layers.py has
 * renamed the runtime's own call_kernel. A step that runs in bands is called many times, from every thread.
 */

#include <time.h>

static _Atomic int64_t *step_nanoseconds;

/* From now on, each step's time is added to its element. */
__attribute__((visibility("default"))) void time_steps_into(_Atomic int64_t *times) {
    step_nanoseconds = times;
}

static void call_kernel(const BoundStep *step, const Call *call, int isa) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    call_kernel_untimed(step, call, isa);
    clock_gettime(CLOCK_MONOTONIC, &end);
    int64_t sharers = step->call.workers->count / call->workers->count;
    step_nanoseconds[step->index] +=
        ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / sharers;
}
