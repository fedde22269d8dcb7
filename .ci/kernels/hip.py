"""What the kernels of hip.hip compute."""

import math

from .case import REALS, SMALL, WORDS, Case, buffer, rounded, value


def shuffles(i: int) -> int:
    """The group is one wave of 32 lanes, or half of one of 64."""
    wave = SMALL[:32]
    return sum(wave[i & 16 :][:16]) + 1000 * sum(own & 1 for own in wave) + wave[0] - sum(wave)


def ring(i: int) -> int:
    return SMALL[i // 96 * 96 + (i + 1) % 96]


def ring_and_mirror(i: int) -> int:
    return ring(i // 96 * 96 + 95 - i % 96) * (i % 3 + 1)


def structures(i: int) -> float:
    x, y, z = (corner * (2 if axis == i % 3 else 1) for axis, corner in enumerate((1.5, 2, 5)))
    return x + y * z + 0.25 - 3


def pointers(i: int) -> int:
    x = SMALL[i]
    return (2 * x, x * x, x + i)[i % 3] + (3 * i if x & 1 else i * i)


def small_floats(i: int) -> list[float]:
    product = rounded("e", REALS[i] * REALS[i + 1])
    fraction, exponent = math.frexp(product)
    return [product, math.ldexp(round(fraction * 256), exponent - 8)]


def wide(i: int) -> int:
    power = math.prod(WORDS[i : i + 4])
    return power % 1000000007 + (power >> 70)


def cases() -> list[Case]:
    few, small = range(12), [buffer("i", SMALL)]
    library = [math.exp(x) + math.log(x) + math.sin(x) for x in REALS[:12]]
    atomics = [sum(range(0, 70, 2)), sum(range(1, 70, 2)), 5 + 2 * 70, 24 + 100 * 23]
    box = [value("3f?3xd", 1.5, 2, 5, True, 0.25), value("h", -3)]
    return [
        Case("lines", [12], [12], small, "i", [SMALL[i] ^ SMALL[i + 1] for i in few]),
        Case("library", [12], [4], [buffer("f", REALS)], "d", library, 2e-6),
        Case("shuffles", [32], [32], small, "i", list(map(shuffles, range(32)))),
        Case("ring", [192], [96], small, "i", list(map(ring, range(192)))),
        Case("ring_and_mirror", [192], [96], small, "i", list(map(ring_and_mirror, range(192))), lds=8 * 96),
        Case("atomics", [70], [70], [buffer("B", [0] * 4)], "f", atomics),
        Case("structures", [12], [12], box, "d", list(map(structures, few))),
        Case("pointers", [12], [12], small, "i", list(map(pointers, few))),
        Case("recursion", [12], [6], [], "i", [(0, 1, 1, 2, 3, 5, 8, 13, 21)[i % 9] for i in few]),
        Case("small_floats", [12], [12], [buffer("e", REALS)], "f", [y for i in few for y in small_floats(i)]),
        Case("wide", [12], [12], [buffer("I", WORDS)], "Q", list(map(wide, few))),
    ]
