"""A softmax, a matrix product and attention. Triton reads the annotations, so they are only where it wants them."""

import triton
import triton.language as tl


@triton.jit
def softmax(out, x, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * columns + at, mask=at < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + tl.program_id(0) * columns + at, powers / tl.sum(powers, axis=0), mask=at < columns)


@triton.jit
def product(out, a, b, size, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, STEP):
        along = start + tl.arange(0, STEP)
        sums = tl.dot(tl.load(a + rows * size + along[None, :]), tl.load(b + along[:, None] * size + columns), sums)
    tl.store(out + rows * size + columns, sums)


@triton.jit
def attention(out, q, k, v, length, TILE: tl.constexpr, WIDTH: tl.constexpr):
    rows, across = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, WIDTH)
    queries = tl.load(q + rows[:, None] * WIDTH + across[None, :])
    most, total = tl.full((TILE,), -float("inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    sums = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, length, TILE):
        keys = start + tl.arange(0, TILE)
        scores = tl.dot(queries, tl.load(k + keys[None, :] * WIDTH + across[:, None])) * 0.125
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, fading = tl.exp(scores - new_most[:, None]), tl.exp(most - new_most)
        values = tl.load(v + keys[:, None] * WIDTH + across[None, :])
        sums = tl.dot(weights.to(tl.float16), values, sums * fading[:, None])
        most, total = new_most, total * fading + tl.sum(weights, 1)
    tl.store(out + rows[:, None] * WIDTH + across[None, :], sums / total[:, None])
