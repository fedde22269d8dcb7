// Many kinds of things for clang to write: structures, tables, atomics, vectors, a switch, inlining and assembly.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { float3 place; short kind; char name[3]; } Body;

constant double weights[] = {0.5, 0.25, 0.125, 0.125};
constant char *constant names[] = {"near", "far"};

static inline float energy(Body body) {
    switch (body.kind) {
    case 0: return body.place.x * body.place.y;
    case 7: return body.place.zyx.s0 / weights[body.name[0] & 3];
    default: return names[body.kind & 1][1];
    }
}

__attribute__((noinline)) Body moved(Body body, half step) {
    body.place += (float)step;
    return body;
}

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void variety(global Body *restrict bodies, global atomic_int *count, local float *sums, read_only image2d_t image, int n) {
    local int seen[64];
    uint lane = __builtin_amdgcn_workitem_id_x();
    float history[8] = {1};
    for (int i = 0; i < n; i++)
        history[i & 7] += energy(moved(bodies[i], (half)lane));
    seen[lane] = __opencl_atomic_fetch_add(count, 1, memory_order_acquire, memory_scope_device);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __asm__ volatile("v_mov_b32 %0, %1" : "=v"(sums[lane]) : "v"(history[seen[63 - lane] & 7]));
}
