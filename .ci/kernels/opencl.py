"""What the kernels of opencl.cl compute."""

import math

from .case import REALS, SMALL, WORDS, Case, buffer, rounded, value

WORD = 0xFFFFFFFF


def float_math(x: float) -> list[float]:
    first = [math.sin(x), math.cos(x * 1024), math.tan(x), math.exp(x), math.log(x), x**2.5, math.atan2(x, 3)]
    return [*first, math.cbrt(x), math.erf(x), math.tanh(x), x**0.5, x % 0.375, math.hypot(x, 2), math.gamma(x)]


def double_math(x: float) -> list[float]:
    return [math.sin(x), math.cos(x), math.exp(x), math.log(x), x**x, 1 / x, *math.frexp(x)]


def halves(x: float, y: float) -> list[float]:
    return [max(rounded("e", x * y), 1), max(rounded("e", x * y), 2), 2 ** math.floor(x)]


def integers(x: int, y: int) -> list[int]:
    turned = (x << y % 32 | x >> 32 - y % 32) + 32 - y.bit_length()
    sums = bytes(min(a + b, 255) for a, b in zip(x.to_bytes(4, "little"), y.to_bytes(4, "big"), strict=True))
    wide = (x << 32 | y) // (y | 1)
    return [x * y >> 32, turned & WORD, int.from_bytes(sums, "little"), (wide ^ wide >> 32) & WORD]


def structures(i: int) -> int:
    offsets = [10, 200, 3000]
    return i * -7 + offsets[i // 3 % 3] + 5 * (i // 3 % 3 == i % 3) + offsets[i % 3] + (1 << 40)


def interpret(code: int) -> int:
    total = 1
    while code:
        step, code = code & 7, code >> 3
        if step == 7 and total > 40:
            break
        prime = (2, 3, 5, 7, 11, 13, 17, 19)[code & 7]
        total = {0: total - 1, 1: (total + 5) * 3, 2: total * 3, 4: total - prime}.get(step, total ^ 9) + 1
    return total


def cases() -> list[Case]:
    few, small, words = range(12), [buffer("i", SMALL)], [buffer("I", WORDS)]
    floats, doubles, halfs = ([buffer(code, REALS)] for code in "fde")
    counts = [sum(word % 8 == rest for word in WORDS) for rest in range(8)]
    affine = value("bxh3iq", 5, -7, 10, 200, 3000, 1 << 40)
    return [
        Case("lines", [12], [12], small, "i", [SMALL[i] ^ SMALL[i + 1] for i in few]),
        Case("float_math", [12], [12], floats, "f", [y for i in few for y in float_math(REALS[i])], 2e-6),
        Case("double_math", [12], [12], doubles, "d", [y for i in few for y in double_math(REALS[i])], 1e-14),
        Case("halves", [12], [4], halfs, "f", [y for i in few for y in halves(*REALS[2 * i : 2 * i + 2])]),
        Case("integers", [12], [6], words, "I", [y for i in few for y in integers(*WORDS[i : i + 2])]),
        Case("group_sums", [256], [128], [*small, {"local": 512}], "i", [sum(SMALL[1:128]), sum(SMALL[129:])]),
        Case("transpose", [24, 8], [8, 8], small, "i", [SMALL[24 * y + x] for x in range(24) for y in range(8)]),
        Case("histogram", [256], [128], words, "I", [*counts, max(WORDS)]),
        Case("structures", [12], [12], [affine], "q", list(map(structures, few))),
        Case("interpret", [70], [70], words, "i", list(map(interpret, WORDS[:70]))),
        Case("sort_rows", [12], [12], small, "i", [y for i in few for y in sorted(SMALL[6 * i : 6 * i + 6])]),
    ]
