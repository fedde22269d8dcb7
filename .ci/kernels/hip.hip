// Each kernel has its expected values in hip.py. What HIP's headers would declare comes first.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define NOINLINE __attribute__((noinline))

extern "C" DEVICE float __ocml_exp_f32(float), __ocml_sin_f32(float);
extern "C" DEVICE double __ocml_log_f64(double);
extern "C" DEVICE int __ockl_wfred_add_i32(int);

static DEVICE unsigned local_id() { return __builtin_amdgcn_workitem_id_x(); }
static DEVICE unsigned group_size() { return __builtin_amdgcn_workgroup_size_x(); }
static DEVICE unsigned global_id() { return __builtin_amdgcn_workgroup_id_x() * group_size() + local_id(); }

static DEVICE void synchronize() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

static DEVICE int shuffle_xor(int value, unsigned mask) {
    unsigned lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    return __builtin_amdgcn_ds_bpermute((lane ^ mask) * 4, value);
}

KERNEL lines(int *out, const int *in) {
    unsigned i = local_id();
    int mixed = in[i] ^ in[i + 1]; // line of v_xor_b32
    out[i] = mixed;                // line of _store_
}

KERNEL library(double *out, const float *in) {
    float x = in[global_id()];
    out[global_id()] = __ocml_exp_f32(x) + __ocml_log_f64(x) + __ocml_sin_f32(x);
}

KERNEL shuffles(int *out, const int *in) {
    int own = in[global_id()], total = own;
    for (unsigned mask = 8; mask; mask /= 2)
        total += shuffle_xor(total, mask);
    int odd = __builtin_popcountll(__builtin_amdgcn_ballot_w64(own & 1));
    out[global_id()] = total + 1000 * odd + __builtin_amdgcn_readfirstlane(own) - __ockl_wfred_add_i32(own);
}

static DEVICE NOINLINE int from_neighbour(int value) {
    SHARED int ring[128];
    ring[local_id()] = value;
    synchronize();
    return ring[(local_id() + 1) % group_size()];
}

extern SHARED long added[];

static DEVICE NOINLINE long from_other_end() { return added[group_size() - 1 - local_id()]; }

KERNEL ring(int *out, const int *in) { out[global_id()] = from_neighbour(in[global_id()]); }

KERNEL ring_and_mirror(int *out, const int *in) {
    SHARED char first[3];
    if (local_id() < 3)
        first[local_id()] = local_id() + 1;
    added[local_id()] = from_neighbour(in[global_id()]);
    synchronize();
    out[global_id()] = from_other_end() * first[local_id() % 3];
}

DEVICE unsigned arrivals = 5;

KERNEL atomics(float *out, unsigned char *small) {
    unsigned i = global_id();
    __hip_atomic_fetch_add(&out[i % 2], float(i), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    __atomic_fetch_add(&small[i % 3], 1, __ATOMIC_RELAXED);
    unsigned seen = __atomic_load_n(&arrivals, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&arrivals, &seen, seen + 2, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {}
    synchronize();
    if (i == 0)
        out[2] = arrivals, out[3] = small[0] + 100 * small[2];
}

struct Box {
    float corner[3];
    bool is_open;
    double weight;
};

static DEVICE NOINLINE Box grown(Box box, unsigned axis) {
    box.corner[axis] *= 2;
    return box;
}

KERNEL structures(double *out, Box box, short extra) {
    Box own = grown(box, global_id() % 3);
    out[global_id()] = own.corner[0] + own.corner[1] * own.corner[2] + (box.is_open ? own.weight : 0) + extra;
}

static DEVICE int twice(int x) { return 2 * x; }
static DEVICE int square(int x) { return x * x; }
static DEVICE int with_lane(int x) { return x + local_id(); }
DEVICE int (*steps[])(int) = {twice, square, with_lane};

struct Shape {
    DEVICE virtual int area(int side) const { return side * side; }
};

struct Triangle : Shape {
    int height = 6;
    DEVICE int area(int side) const override { return side * height / 2; }
};

KERNEL pointers(int *out, const int *in) {
    unsigned i = global_id();
    Shape plain;
    Triangle triangle;
    const Shape *shape = in[i] & 1 ? &triangle : &plain;
    out[i] = steps[i % 3](in[i]) + shape->area(i);
}

static DEVICE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL recursion(int *out) { out[global_id()] = fibonacci(global_id() % 9); }

KERNEL small_floats(float *out, const _Float16 *in) {
    unsigned i = global_id();
    _Float16 product = in[i] * in[i + 1];
    __bf16 coarse = __bf16(float(product));
    out[2 * i] = product, out[2 * i + 1] = coarse;
}

KERNEL wide(unsigned long *out, const unsigned *in) {
    unsigned i = global_id();
    unsigned __int128 power = 1;
    for (int k = 0; k < 4; k++)
        power *= in[i + k];
    out[i] = power % 1000000007 + (power >> 70);
}
