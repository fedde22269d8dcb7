/* gmir, a compiler back end for AMD GPUs: from LLVM IR, machine IR or a builder to a code object.
 *
 * Strings are UTF-8. No function keeps a pointer that it is given, prints, or exits. A function that can fail returns
 * NULL or an error, which the caller frees; it writes its result only on success. Each `free` takes NULL.
 */
#ifndef GMIR_H
#define GMIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef struct gmir_error gmir_error;

typedef enum {
    GMIR_OK,
    GMIR_INVALID,        /* The input breaks a rule. */
    GMIR_UNSUPPORTED,    /* The input is valid; another back end may take it. */
    GMIR_LIMIT_EXCEEDED, /* The input is past a stated limit. */
    GMIR_INTERNAL        /* gmir is at fault. The compiler stays usable. */
} gmir_kind;

gmir_kind gmir_error_kind(const gmir_error *error);
/* It lives as long as the error. */
const char *gmir_error_message(const gmir_error *error);
void gmir_error_free(gmir_error *error);

/* Bytes that the caller owns. A zero follows them, so that text is a string. */
typedef struct {
    char *data;
    size_t size;
} gmir_bytes;

void gmir_bytes_free(gmir_bytes bytes);

/* Compiling. Any number of threads may use a compiler at once, through pointers to const. */

typedef struct gmir_compiler gmir_compiler;
typedef struct gmir_binary gmir_binary;
typedef struct gmir_builder gmir_builder;

/* `gpu` is a name such as "gfx950". `features` is NULL, or a list such as "+wavefrontsize64,+cumode". */
gmir_error *gmir_compiler_new(const char *gpu, const char *features, gmir_compiler **compiler);
void gmir_compiler_free(gmir_compiler *compiler);
/* LLVM IR such as ROCm's ocml.bc, from which each program takes the functions that it calls. */
gmir_error *gmir_compiler_add_library(gmir_compiler *compiler, const void *data, size_t size);
/* Among how many threads one compile may share its functions. At first it starts none. */
gmir_error *gmir_compiler_set_threads(gmir_compiler *compiler, size_t threads);
/* Whether it may fuse any product with a sum. */
gmir_error *gmir_compiler_set_contraction(gmir_compiler *compiler, bool contracts);
/* Ends the pipeline at a pass, for gmir_lower. */
gmir_error *gmir_compiler_stop_after(gmir_compiler *compiler, const char *pass);

/* The source is LLVM IR as text or bitcode, or .mir text. */
gmir_error *gmir_compile(const gmir_compiler *compiler, const void *source, size_t size, gmir_binary **binary);
/* It frees the builder, also if it fails. */
gmir_error *gmir_compile_built(const gmir_compiler *compiler, gmir_builder *builder, gmir_binary **binary);
/* Gives .mir text, as the last pass leaves it. */
gmir_error *gmir_lower(const gmir_compiler *compiler, const void *source, size_t size, gmir_bytes *text);

/* Machine code */

typedef enum {
    GMIR_LOADABLE, /* for hipModuleLoadData */
    GMIR_RELOCATABLE,
    GMIR_ASSEMBLY
} gmir_file_type;

typedef struct {
    const char *name;
    const char *kind; /* "by_value", "global_buffer", "dynamic_shared_pointer" and so on */
    uint64_t offset, size;
} gmir_argument;

typedef struct {
    const char *name;
    const gmir_argument *arguments;
    size_t argument_count;
    uint64_t argument_bytes; /* with the hidden ones that the runtime fills in */
    uint64_t max_group_size;
    uint64_t lds_bytes;
    uint64_t scratch_bytes; /* of one work-item */
    uint32_t sgprs, vgprs, agprs;
    uint32_t occupancy;     /* waves in a SIMD */
    bool has_dynamic_stack; /* It may need more than scratch_bytes. */
} gmir_kernel;

gmir_error *gmir_binary_bytes(const gmir_binary *binary, gmir_file_type type, gmir_bytes *file);
/* NULL past the last kernel. It lives as long as the binary. */
const gmir_kernel *gmir_binary_kernel(const gmir_binary *binary, size_t index);
void gmir_binary_free(gmir_binary *binary);
/* The object may come from any compiler. */
gmir_error *gmir_disassemble(const void *object, size_t size, gmir_bytes *text);

/* The simulator */

typedef enum {
    GMIR_VALUE,
    GMIR_BUFFER, /* A run that succeeds leaves the new contents there. One that is written must not overlap another. */
    GMIR_SHARED  /* A pointer to `size` bytes of LDS. */
} gmir_passed_kind;

typedef struct {
    gmir_passed_kind kind;
    void *data;
    size_t size;
} gmir_passed;

typedef struct {
    const char *kernel;
    uint32_t grid[3], group[3]; /* Both count work-items. */
    uint32_t dynamic_shared;
    const gmir_passed *arguments;
    size_t argument_count;
} gmir_launch;

/* Runs a kernel of a loadable object to its end. */
gmir_error *gmir_simulate(const void *object, size_t size, const gmir_launch *launch);

/* The builder. Each gmir_build_NAME is NAME of the Rust type gmirc::frontend::Builder, whose documentation holds here.
 *
 * A type is text such as "i1", "i32", "bf16", "f16x4" or "*global", and an operation is text such as "add" or "ult".
 * No call fails: the first mistake is kept, and is the error of gmir_compile_built. One thread at a time may use a builder.
 */

typedef uint64_t gmir_value, gmir_block, gmir_variable, gmir_function;

typedef struct {
    const char *name, *type;
} gmir_parameter;

typedef struct {
    int64_t value;
    gmir_block block;
} gmir_case;

gmir_builder *gmir_builder_new(const gmir_compiler *compiler);
void gmir_builder_free(gmir_builder *b);

gmir_function gmir_build_kernel(gmir_builder *b, const char *name, const gmir_parameter *parameters, size_t count);
/* `result` is NULL if it has none. */
gmir_function gmir_build_function(gmir_builder *b, const char *name, const gmir_parameter *parameters, size_t count,
                                  const char *result);
void gmir_build_attribute(gmir_builder *b, gmir_function function, const char *key, const char *value);
void gmir_build_require_group_size(gmir_builder *b, gmir_function kernel, uint32_t x, uint32_t y, uint32_t z);
void gmir_build_begin(gmir_builder *b, gmir_function function);
gmir_value gmir_build_parameter(gmir_builder *b, uint32_t index);
void gmir_build_location(gmir_builder *b, const char *file, uint32_t line, uint32_t column);
gmir_value gmir_build_call(gmir_builder *b, gmir_function function, const gmir_value *arguments, size_t count);
/* It writes one of the `results` for each of the `types`. */
void gmir_build_intrinsic(gmir_builder *b, const char *name, const gmir_value *arguments, size_t count,
                          const char *const *types, gmir_value *results, size_t result_count);

gmir_value gmir_build_int(gmir_builder *b, const char *type, int64_t value);
gmir_value gmir_build_float(gmir_builder *b, const char *type, double value);
gmir_value gmir_build_zero(gmir_builder *b, const char *type);
gmir_value gmir_build_undefined(gmir_builder *b, const char *type);
void gmir_build_float_mode(gmir_builder *b, const char *mode);
gmir_value gmir_build_unary(gmir_builder *b, const char *operation, gmir_value value);
gmir_value gmir_build_binary(gmir_builder *b, const char *operation, gmir_value left, gmir_value right);
gmir_value gmir_build_fma(gmir_builder *b, gmir_value left, gmir_value right, gmir_value addend);
gmir_value gmir_build_compare(gmir_builder *b, const char *relation, gmir_value left, gmir_value right);
gmir_value gmir_build_select(gmir_builder *b, gmir_value condition, gmir_value if_true, gmir_value if_false);
gmir_value gmir_build_cast(gmir_builder *b, const char *cast, gmir_value value, const char *to);
gmir_value gmir_build_vector(gmir_builder *b, const gmir_value *elements, size_t count);
gmir_value gmir_build_extract(gmir_builder *b, gmir_value vector, gmir_value index);
gmir_value gmir_build_insert(gmir_builder *b, gmir_value vector, gmir_value index, gmir_value element);
gmir_value gmir_build_pick(gmir_builder *b, gmir_value left, gmir_value right, const uint32_t *lanes, size_t count);

gmir_block gmir_build_block(gmir_builder *b);
void gmir_build_enter(gmir_builder *b, gmir_block block);
void gmir_build_jump(gmir_builder *b, gmir_block to);
void gmir_build_branch(gmir_builder *b, gmir_value condition, gmir_block if_true, gmir_block if_false);
void gmir_build_switch(gmir_builder *b, gmir_value value, const gmir_case *cases, size_t count, gmir_block otherwise);
void gmir_build_leave(gmir_builder *b);
void gmir_build_leave_with(gmir_builder *b, gmir_value result);
void gmir_build_unreachable(gmir_builder *b);
gmir_variable gmir_build_variable(gmir_builder *b, const char *type);
gmir_value gmir_build_get(gmir_builder *b, gmir_variable variable);
void gmir_build_set(gmir_builder *b, gmir_variable variable, gmir_value value);

gmir_value gmir_build_shared_array(gmir_builder *b, const char *element, uint64_t length);
gmir_value gmir_build_dynamic_shared(gmir_builder *b);
gmir_value gmir_build_private_array(gmir_builder *b, const char *element, uint64_t length);
gmir_value gmir_build_global(gmir_builder *b, const char *name, const char *space, const void *data, size_t size);
gmir_value gmir_build_offset(gmir_builder *b, gmir_value pointer, const char *element, gmir_value index);
gmir_value gmir_build_load(gmir_builder *b, const char *type, gmir_value pointer, uint32_t align);
void gmir_build_store(gmir_builder *b, gmir_value pointer, gmir_value value, uint32_t align);
gmir_value gmir_build_atomic_load(gmir_builder *b, const char *type, gmir_value pointer, const char *ordering,
                                  const char *scope);
void gmir_build_atomic_store(gmir_builder *b, gmir_value pointer, gmir_value value, const char *ordering,
                             const char *scope);
gmir_value gmir_build_atomic(gmir_builder *b, const char *operation, gmir_value pointer, gmir_value value,
                             const char *ordering, const char *scope);
gmir_value gmir_build_compare_exchange(gmir_builder *b, gmir_value pointer, gmir_value expected, gmir_value desired,
                                       const char *ordering, const char *scope);
void gmir_build_fence(gmir_builder *b, const char *ordering, const char *scope);
void gmir_build_barrier(gmir_builder *b);

gmir_value gmir_build_local_id(gmir_builder *b, const char *axis);
gmir_value gmir_build_group_id(gmir_builder *b, const char *axis);
gmir_value gmir_build_group_size(gmir_builder *b, const char *axis);
gmir_value gmir_build_group_count(gmir_builder *b, const char *axis);
gmir_value gmir_build_global_id(gmir_builder *b, const char *axis);
gmir_value gmir_build_lane_id(gmir_builder *b);
gmir_value gmir_build_ballot(gmir_builder *b, gmir_value condition);
gmir_value gmir_build_first_lane(gmir_builder *b, gmir_value value);
gmir_value gmir_build_broadcast(gmir_builder *b, gmir_value value, gmir_value lane);
gmir_value gmir_build_shuffle(gmir_builder *b, gmir_value value, gmir_value lane);
gmir_value gmir_build_reduce(gmir_builder *b, const char *reduction, gmir_value value);

#ifdef __cplusplus
}
#endif

#endif
