// What the profile-guided build learns from: long runs of integer code, library math, and tiled loops.

#define ROUNDS(T, name, words)                                                                  \
  kernel void name(global T *states, global const T *messages, constant T *keys, uint count) {  \
    T w[16], s[8];                                                                              \
    for (uint turn = 0; turn < count; turn++) {                                                 \
      _Pragma("unroll") for (int i = 0; i < 16; i++) w[i] = messages[16 * turn + i] ^ get_global_id(0); \
      _Pragma("unroll") for (int i = 0; i < 8; i++) s[i] = states[8 * get_global_id(0) + i];    \
      _Pragma("unroll") for (int i = 0; i < words; i++) {                                       \
        T a = s[-i & 7], e = s[(4 - i) & 7], old = w[(i + 1) & 15];                             \
        w[i & 15] += (rotate(old, (T)25) ^ rotate(old, (T)14) ^ old >> 3) + w[(i + 9) & 15];    \
        T mixed = s[(7 - i) & 7] + (rotate(e, (T)26) ^ rotate(e, (T)7)) + w[i & 15] + (T)(0x9e3779b97f4a7c15 * (i + 1)); \
        mixed += bitselect(s[(6 - i) & 7], s[(5 - i) & 7], e);                                  \
        s[(3 - i) & 7] += mixed;                                                                \
        s[(7 - i) & 7] = mixed + rotate(a, (T)30) + (a & s[(1 - i) & 7] | ~a & s[(2 - i) & 7]); \
      }                                                                                         \
      if (s[0] == keys[0] && s[3] == keys[1]) atomic_inc((global uint *)states);                \
      else _Pragma("unroll") for (int i = 0; i < 8; i++) states[8 * get_global_id(0) + i] += s[i]; \
    }                                                                                           \
  }

ROUNDS(uint, short_hash, 64)
ROUNDS(uint, long_hash, 192)
ROUNDS(ulong, wide_hash, 80)

#define UNARY(f, T) \
  kernel void f##_of_##T(global T *all) { all[get_global_id(0)] = f(all[get_global_id(0)]); }
#define BINARY(f, T) \
  kernel void f##_of_##T(global T *all) { all[get_global_id(0)] = f(all[get_global_id(0)], all[get_local_id(0)]); }
#define EACH(make, f) make(f, float) make(f, float4) make(f, double)

EACH(UNARY, sin) EACH(UNARY, tanh) EACH(UNARY, asinh) EACH(UNARY, erfc) EACH(UNARY, lgamma) EACH(UNARY, log1p)
EACH(BINARY, pow) EACH(BINARY, atan2) EACH(BINARY, fmod) EACH(BINARY, hypot)
BINARY(add_sat, char8) BINARY(mul_hi, long2) BINARY(abs_diff, ushort4) BINARY(rhadd, uint8) BINARY(max, ulong4)

#define PRODUCT(T, name, SIDE)                                                                  \
  kernel __attribute__((reqd_work_group_size(16, 16, 1)))                                       \
  void name(global T *c, global const T *a, global const T *b, int size, T scale) {             \
    local T tiles[2][8][16 * SIDE];                                                             \
    T sums[SIDE][SIDE] = {0};                                                                   \
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16 * SIDE, top = get_group_id(1) * 16 * SIDE; \
    for (int start = 0; start < size; start += 8) {                                             \
      _Pragma("unroll") for (int i = 0; i < SIDE; i++) {                                        \
        int at = x + 16 * i, row = (start + y % 8) * size;                                      \
        tiles[y / 8][y % 8][at] = y < 8 ? (top + at < size ? a[row + top + at] : 0) : b[row + left + at]; \
      }                                                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                                             \
      _Pragma("unroll") for (int k = 0; k < 8 * SIDE * SIDE; k++) {                             \
        int step = k / (SIDE * SIDE), i = k / SIDE % SIDE, j = k % SIDE;                        \
        sums[i][j] += tiles[0][step][y * SIDE + i] * tiles[1][step][x * SIDE + j];              \
      }                                                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                                             \
    }                                                                                           \
    _Pragma("unroll") for (int k = 0; k < SIDE * SIDE; k++) {                                   \
      int row = top + y * SIDE + k / SIDE, column = left + x * SIDE + k % SIDE;                 \
      if (row < size && column < size) c[row * size + column] = scale * sums[k / SIDE][k % SIDE]; \
    }                                                                                           \
  }

PRODUCT(float, small_product, 4)
PRODUCT(float, large_product, 8)
PRODUCT(double, double_product, 4)
