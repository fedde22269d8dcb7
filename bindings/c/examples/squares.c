/* Builds a kernel, compiles it, and runs it on the simulator. */
#include <gmir.h>
#include <stdio.h>
#include <stdlib.h>

static void check(gmir_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", gmir_error_message(error));
        gmir_error_free(error);
        exit(1);
    }
}

int main(void) {
    gmir_compiler *compiler;
    check(gmir_compiler_new("gfx950", NULL, &compiler));

    gmir_builder *b = gmir_builder_new(compiler);
    gmir_parameter parameter = {"out", "*global"};
    gmir_build_begin(b, gmir_build_kernel(b, "squares", &parameter, 1));
    gmir_value i = gmir_build_global_id(b, "x");
    gmir_value place = gmir_build_offset(b, gmir_build_parameter(b, 0), "i32", i);
    gmir_build_store(b, place, gmir_build_binary(b, "mul", i, i), 4);
    gmir_build_leave(b);

    gmir_binary *binary;
    gmir_bytes object;
    check(gmir_compile_built(compiler, b, &binary));
    check(gmir_binary_bytes(binary, GMIR_LOADABLE, &object));

    const gmir_kernel *kernel = gmir_binary_kernel(binary, 0);
    uint32_t out[4] = {0};
    gmir_passed argument = {GMIR_BUFFER, out, sizeof out};
    gmir_launch launch = {kernel->name, {4, 1, 1}, {4, 1, 1}, 0, &argument, 1};
    check(gmir_simulate(object.data, object.size, &launch));
    printf("%s(%s) gives %u %u %u %u\n", kernel->name, kernel->arguments[0].name, out[0], out[1], out[2], out[3]);

    gmir_bytes_free(object);
    gmir_binary_free(binary);
    gmir_compiler_free(compiler);
    return 0;
}
