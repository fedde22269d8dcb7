/* Compiles LLVM IR, and runs it on a real GPU through HIP. Its argument is the name of that GPU, such as gfx1100. */
#define __HIP_PLATFORM_AMD__
#include <gmir.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static const char IR[] = "define amdgpu_kernel void @squares(ptr addrspace(1) %out) {\n"
                         "  %i = call i32 @llvm.amdgcn.workitem.id.x()\n"
                         "  %square = mul i32 %i, %i\n"
                         "  %place = getelementptr i32, ptr addrspace(1) %out, i32 %i\n"
                         "  store i32 %square, ptr addrspace(1) %place\n"
                         "  ret void\n"
                         "}\n";

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(gmir_error *error) {
    if (error) fail(gmir_error_message(error));
}

static void check_hip(hipError_t status) {
    if (status != hipSuccess) fail(hipGetErrorString(status));
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: hip GPU");
    gmir_compiler *compiler;
    gmir_binary *binary;
    gmir_bytes object;
    check(gmir_compiler_new(argv[1], NULL, &compiler));
    check(gmir_compile(compiler, IR, sizeof IR - 1, &binary));
    check(gmir_binary_bytes(binary, GMIR_LOADABLE, &object));

    hipModule_t module;
    hipFunction_t kernel;
    uint32_t out[4];
    void *buffer, *arguments[] = {&buffer};
    check_hip(hipModuleLoadData(&module, object.data));
    check_hip(hipModuleGetFunction(&kernel, module, "squares"));
    check_hip(hipMalloc(&buffer, sizeof out));
    check_hip(hipModuleLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, NULL));
    check_hip(hipMemcpy(out, buffer, sizeof out, hipMemcpyDeviceToHost));
    printf("squares gives %u %u %u %u\n", out[0], out[1], out[2], out[3]);

    check_hip(hipFree(buffer));
    check_hip(hipModuleUnload(module));
    gmir_bytes_free(object);
    gmir_binary_free(binary);
    gmir_compiler_free(compiler);
    return 0;
}
