/* The few calls of HIP that the examples make, on the simulator. It takes only kernels whose arguments are all buffers.
 * With SPOIL in the environment, it gets one bit wrong. */
#define __HIP_PLATFORM_AMD__
#include <elf.h>
#include <gmir.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <string.h>

static gmir_passed buffers[8];
static size_t buffer_count;
static const Elf64_Ehdr *object;
static char *kernel;
static gmir_error *error;

const char *hipGetErrorString(hipError_t status) { return status ? gmir_error_message(error) : ""; }

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    *module = (hipModule_t)(object = image);
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    *function = (hipFunction_t)(kernel = strdup(name));
    return module == (hipModule_t)object ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipModuleUnload(hipModule_t module) {
    free(kernel);
    buffer_count = 0;
    return module == (hipModule_t)object ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipMalloc(void **buffer, size_t size) {
    buffers[buffer_count++] = (gmir_passed){GMIR_BUFFER, *buffer = calloc(size, 1), size};
    return hipSuccess;
}

hipError_t hipFree(void *buffer) {
    free(buffer);
    return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
    const void *on_device = kind == hipMemcpyHostToDevice ? to : kind == hipMemcpyDeviceToHost ? from : NULL;
    for (size_t index = 0; index < buffer_count; index++) {
        if (buffers[index].data == on_device) return memcpy(to, from, size), hipSuccess;
    }
    return hipErrorInvalidValue;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                                 unsigned x, unsigned y, unsigned z, unsigned shared, hipStream_t stream,
                                 void **arguments, void **extra) {
    for (size_t index = 0; index < buffer_count; index++) {
        if (stream || extra || *(void **)arguments[index] != buffers[index].data) return hipErrorInvalidValue;
    }
    gmir_launch launch = {
        (const char *)function, {groups_x * x, groups_y * y, groups_z * z}, {x, y, z}, shared, buffers, buffer_count};
    /* HIP is told no size either. The section headers come last. */
    error = gmir_simulate(object, object->e_shoff + object->e_shnum * sizeof(Elf64_Shdr), &launch);
    *(char *)buffers[0].data ^= getenv("SPOIL") != NULL;
    return error ? hipErrorLaunchFailure : hipSuccess;
}
