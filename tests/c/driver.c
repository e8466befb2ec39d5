/* driver MODEL THREADS: runs a model of fixed sizes on inputs from standard input, and writes its outputs to
 * standard output and its instruction set to standard error. It lets the tests reach builds that Python
 * cannot load. */

#include "sdk_runtime.h"

#include <stdio.h>
#include <stdlib.h>

static sdk_error error;

static void require(sdk_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

int main(int argc, char **argv) {
    sdk_model *model;
    sdk_session *session;
    sdk_session_options options = sdk_default_session_options();
    options.threads = argc > 2 ? atoi(argv[2]) : 1;
    require(sdk_model_open(argv[1], &model, &error));
    require(sdk_session_open(model, &options, &session, &error));

    fputs(sdk_instruction_set_name(sdk_session_instruction_set(session)), stderr);
    size_t count = sdk_model_input_count(model);
    sdk_tensor_info *infos = calloc(count, sizeof *infos);
    sdk_tensor *inputs = calloc(count, sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        require(sdk_model_input(model, i, &infos[i], &error));
        size_t size = sdk_element_type_size(infos[i].element_type);
        for (size_t axis = 0; axis < infos[i].rank; axis++)
            size *= (size_t)infos[i].shape[axis];
        void *data = malloc(size);
        if (fread(data, 1, size, stdin) != size)
            return 2;
        inputs[i] = (sdk_tensor){NULL, infos[i].element_type, infos[i].rank, infos[i].shape, data, size};
    }
    require(sdk_session_run(session, inputs, count, &error));
    for (size_t i = 0; i < sdk_model_output_count(model); i++) {
        sdk_tensor output;
        require(sdk_session_output_at(session, i, &output, &error));
        fwrite(output.data, 1, output.byte_size, stdout);
    }

    for (size_t i = 0; i < count; i++)
        free((void *)inputs[i].data);
    free(inputs);
    free(infos);
    sdk_session_close(session);
    sdk_model_close(model);
    return 0;
}
