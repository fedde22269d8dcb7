// Each kernel has its expected values in opencl.py.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void lines(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    int mixed = in[i] ^ in[i + 1]; // line of v_xor_b32
    out[i] = mixed;                // line of _store_
}

kernel void float_math(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float x = in[i];
    float results[] = {sin(x), cos(x * 1024), tan(x), exp(x), log(x), pow(x, 2.5f), atan2(x, 3), cbrt(x), erf(x),
                       tanh(x), sqrt(x), fmod(x, 0.375f), hypot(x, 2), tgamma(x)};
    for (int k = 0; k < 14; k++)
        out[14 * i + k] = results[k];
}

kernel void double_math(global double *out, global const double *in) {
    size_t i = get_global_id(0);
    double x = in[i], cosine, sine = sincos(x, &cosine);
    int exponent;
    double fraction = frexp(x, &exponent);
    vstore8((double8)(sine, cosine, exp(x), log(x), pow(x, x), 1 / x, fraction, exponent), i, out);
}

kernel void halves(global float *out, global const half *in) {
    size_t i = get_global_id(0);
    half2 pair = vload2(i, in);
    half2 mixed = fmax(pair * pair.yx, (half2)(1, 2));
    vstore3((float3)(convert_float2(mixed), exp2(floor(pair.x))), i, out);
}

kernel void integers(global uint *out, global const uint *in) {
    size_t i = get_global_id(0);
    uint x = in[i], y = in[i + 1];
    uchar4 bytes = add_sat(as_uchar4(x), as_uchar4(y).wzyx);
    ulong wide = upsample(x, y) / (y | 1);
    vstore4((uint4)(mul_hi(x, y), rotate(x, y) + clz(y), as_uint(bytes), wide ^ wide >> 32), i, out);
}

kernel void group_sums(global int *out, global const int *in, local int *partial) {
    local int first;
    size_t i = get_local_id(0);
    partial[i] = in[get_global_id(0)];
    if (i == 0)
        first = partial[0];
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step)
            partial[i] += partial[i + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == get_local_size(0) - 1)
        out[get_group_id(0)] = partial[0] - first;
}

kernel void transpose(global int *out, global const int *in) {
    local int tile[8][9];
    size_t x = get_local_id(0), y = get_local_id(1), width = get_global_size(0), height = get_global_size(1);
    tile[y][x] = in[get_global_id(1) * width + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 8 + y) * height + get_group_id(1) * 8 + x] = tile[x][y];
}

kernel void histogram(global uint *out, global const uint *in) {
    local uint counts[8];
    size_t i = get_local_id(0);
    if (i < 8)
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[in[get_global_id(0)] % 8]);
    atomic_max(&out[8], in[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 8)
        atomic_add(&out[i], counts[i]);
}

typedef struct {
    char tag;
    short scale;
    int offsets[3];
    long bias;
} Affine;

__attribute__((noinline)) Affine shifted(Affine map, int index) {
    map.offsets[index] += map.tag;
    return map;
}

kernel void structures(global long *out, Affine map) {
    int i = get_global_id(0);
    Affine own = shifted(map, i % 3);
    out[i] = i * own.scale + own.offsets[i / 3 % 3] + map.offsets[i % 3] + own.bias;
}

constant int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

kernel void interpret(global int *out, global const uint *in) {
    uint code = in[get_global_id(0)];
    int total = 1;
    for (; code; code >>= 3) {
        switch (code & 7) {
        case 0: continue;
        case 1: total += 5;
        case 2: total *= 3; break;
        case 4: total -= primes[code >> 3 & 7]; break;
        case 7: if (total > 40) goto done;
        default: total ^= 9;
        }
        total++;
    }
done:
    out[get_global_id(0)] = total;
}

static void order(int *low, int *high) {
    int least = min(*low, *high);
    *high = max(*low, *high);
    *low = least;
}

kernel void sort_rows(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    int row[6];
    for (int k = 0; k < 6; k++) {
        row[k] = in[6 * i + k];
        for (int at = k; at > 0 && row[at] < row[at - 1]; at--)
            order(&row[at - 1], &row[at]);
    }
    for (int k = 0; k < 6; k++)
        out[6 * i + k] = row[k];
}
