/* What a host may get wrong comes back as an error, and each call of the builder takes what the header says. */
#undef NDEBUG
#include <assert.h>
#include <gmir.h>
#include <stdio.h>
#include <string.h>

static const char COPY[] = "define amdgpu_kernel void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from) {\n"
                           "  %word = load i32, ptr addrspace(1) %from\n"
                           "  store i32 %word, ptr addrspace(1) %to\n"
                           "  ret void\n"
                           "}\n";

static void expect(gmir_error *error, gmir_kind kind, const char *part) {
    if (gmir_error_kind(error) != kind || !strstr(gmir_error_message(error), part)) {
        fprintf(stderr, "expected kind %d with '%s', got '%s'\n", kind, part, gmir_error_message(error));
        assert(false);
    }
    gmir_error_free(error);
}

static void ok(gmir_error *error) { expect(error, GMIR_OK, ""); }

static void bad_input(gmir_compiler *compiler) {
    gmir_compiler *other = NULL;
    gmir_binary *binary = NULL;
    gmir_bytes text;
    assert(gmir_binary_kernel(NULL, 0) == NULL && gmir_build_block(NULL) == 0);
    expect(gmir_compiler_new(NULL, NULL, &other), GMIR_INVALID, "null");
    expect(gmir_compiler_new("\xff", NULL, &other), GMIR_INVALID, "UTF-8");
    expect(gmir_compiler_set_threads(compiler, 0), GMIR_INVALID, "thread");
    expect(gmir_compiler_stop_after(compiler, "no-such-pass"), GMIR_INVALID, "no-such-pass");
    expect(gmir_compile(compiler, COPY, 90, &binary), GMIR_INVALID, "");
    expect(gmir_compile(compiler, COPY, sizeof COPY - 1, NULL), GMIR_INVALID, "null");
    expect(gmir_disassemble("no object", 9, &text), GMIR_INVALID, "");
    assert(!other && !binary);

    gmir_builder *b = gmir_builder_new(compiler);
    gmir_build_begin(b, gmir_build_kernel(b, "k", NULL, 0));
    gmir_build_zero(b, "float");
    gmir_build_leave(b);
    expect(gmir_compile_built(compiler, b, &binary), GMIR_INVALID, "call 3, `zero`: 'float' is no type");
}

static void overlapping_buffers(gmir_compiler *compiler) {
    gmir_binary *binary;
    gmir_bytes object, text;
    ok(gmir_compile(compiler, COPY, sizeof COPY - 1, &binary));
    expect(gmir_binary_bytes(binary, (gmir_file_type)3, &object), GMIR_INVALID, "gmir_file_type");
    ok(gmir_binary_bytes(binary, GMIR_LOADABLE, &object));
    ok(gmir_disassemble(object.data, object.size, &text));
    assert(strstr(text.data, "s_endpgm") && strlen(text.data) == text.size);
    const gmir_kernel *kernel = gmir_binary_kernel(binary, 0);
    assert(kernel->argument_count == 2 && kernel->arguments[1].offset == 8 && kernel->occupancy == 8);
    assert(kernel->max_group_size == 1024 && !kernel->has_dynamic_stack && !gmir_binary_kernel(binary, 1));

    uint32_t words[2] = {1, 2};
    gmir_passed arguments[] = {{GMIR_BUFFER, words, 8}, {GMIR_BUFFER, words + 1, 4}};
    gmir_launch launch = {"copy", {1, 1, 1}, {1, 1, 1}, 0, arguments, 2};
    expect(gmir_simulate(object.data, object.size, &launch), GMIR_INVALID, "overlaps");
    assert(words[0] == 1);
    arguments[0].size = 4;
    ok(gmir_simulate(object.data, object.size, &launch));
    assert(words[0] == 2);
    gmir_bytes_free(text);
    gmir_bytes_free(object);
    gmir_binary_free(binary);
}

/* out[i] is 7 if i is 1, and else twice the ones in i, by way of a call, a vector, an intrinsic and a switch. */
static void lists(gmir_compiler *compiler) {
    gmir_builder *b = gmir_builder_new(compiler);
    gmir_parameter x = {"x", "i32"}, pointer = {"out", "*global"};
    gmir_function ones = gmir_build_function(b, "ones", &x, 1, "i32");
    gmir_build_begin(b, ones);
    gmir_value input = gmir_build_parameter(b, 0), count;
    const char *type = "i32";
    gmir_build_intrinsic(b, "llvm.ctpop", &input, 1, &type, &count, 1);
    gmir_build_leave_with(b, count);

    gmir_build_begin(b, gmir_build_kernel(b, "k", &pointer, 1));
    gmir_value i = gmir_build_local_id(b, "x"), one = gmir_build_int(b, "i32", 1);
    gmir_value elements[] = {gmir_build_call(b, ones, &i, 1), i}, pair = gmir_build_vector(b, elements, 2);
    uint32_t lanes[] = {1, 0};
    gmir_value chosen = gmir_build_extract(b, gmir_build_pick(b, pair, pair, lanes, 2), one);
    gmir_variable result = gmir_build_variable(b, "i32");
    gmir_build_set(b, result, gmir_build_binary(b, "shl", chosen, one));
    gmir_case special = {1, gmir_build_block(b)};
    gmir_block done = gmir_build_block(b);
    gmir_build_switch(b, i, &special, 1, done);
    gmir_build_enter(b, special.block);
    gmir_build_set(b, result, gmir_build_cast(b, "fptoui", gmir_build_float(b, "f32", 7.5), "i32"));
    gmir_build_jump(b, done);
    gmir_build_enter(b, done);
    gmir_build_store(b, gmir_build_offset(b, gmir_build_parameter(b, 0), "i32", i), gmir_build_get(b, result), 4);
    gmir_build_leave(b);

    gmir_binary *binary;
    gmir_bytes object;
    ok(gmir_compile_built(compiler, b, &binary));
    ok(gmir_binary_bytes(binary, GMIR_LOADABLE, &object));
    uint32_t out[4];
    memset(out, 0xff, sizeof out);
    gmir_passed argument = {GMIR_BUFFER, out, sizeof out};
    gmir_launch launch = {"k", {4, 1, 1}, {4, 1, 1}, 0, &argument, 1};
    ok(gmir_simulate(object.data, object.size, &launch));
    assert(out[0] == 0 && out[1] == 7 && out[2] == 2 && out[3] == 4);
    gmir_bytes_free(object);
    gmir_binary_free(binary);
}

int main(void) {
    gmir_compiler *compiler;
    gmir_bytes text;
    ok(gmir_compiler_new("gfx950", "", &compiler));
    ok(gmir_compiler_set_threads(compiler, 2));
    bad_input(compiler);
    overlapping_buffers(compiler);
    lists(compiler);
    ok(gmir_compiler_stop_after(compiler, "legalizer"));
    ok(gmir_lower(compiler, COPY, sizeof COPY - 1, &text));
    assert(strstr(text.data, "G_STORE"));
    gmir_bytes_free(text);
    gmir_compiler_free(compiler);
    return 0;
}
