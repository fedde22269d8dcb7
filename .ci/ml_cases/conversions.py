"""Each conversion of small floats, on every pattern of them and on the numbers between."""

import itertools
from collections.abc import Iterator

import numpy as np

from .case import IR_NAMES, Array, Case, Operand, call, decode, encode, pack, unpack, vector, width

LANES = 256
RANDOM = np.random.default_rng(1)
FRACTION_BITS = {"f16": 10, "bf16": 7, "fp8": 3, "bf8": 2, "fp6": 3, "bf6": 2, "fp4": 1}


def words() -> Array:
    return RANDOM.integers(0, 1 << 32, (LANES, 1), np.uint64)


def scales(is_scaled: bool) -> tuple[list[Operand], Array]:
    """Only the exponent of a scale counts."""
    exponents = RANDOM.integers(-3, 4, (LANES, 1)) * is_scaled
    bits = words() & np.uint64(0x807FFFFF) | (exponents + 127 << 23).astype(np.uint64)
    return [Operand("float", pack(bits, 32))] * is_scaled, 2.0**exponents


def merged(codes: Array, ty: str, part: int, old_type: str) -> tuple[Operand, Operand]:
    """The old word, and that with one part replaced."""
    old = pack(words(), 32)
    elements, count = unpack(old, width(ty)), codes.shape[1]
    elements[:, part * count : (part + 1) * count] = codes
    return Operand(old_type, old), Operand(old_type, pack(elements, width(ty)))


def part_named(part: int, bits: int) -> list[str]:
    return [f"i{1 if bits == 16 else 32} {part}"] * (bits < 32)


def widening(target: str, name: str, wide: str, small: str, count: int) -> Iterator[Case]:
    bits = count * width(small)
    for part in range(max(1, 32 // bits)):
        codes = RANDOM.integers(0, 1 << width(small), (LANES, max(count, 32 // width(small))))
        codes[:, part * count] = np.arange(LANES) % (1 << width(small))
        scale, factors = scales("scale" in name)
        results = encode(decode(codes[:, part * count :][:, :count], small, target) * factors, wide, target)
        arguments: list[Operand | str] = [
            Operand(vector(max(1, bits // 32), "i32"), pack(codes, width(small))),
            *scale,
            *part_named(part, bits),
        ]
        if count * width(wide) == 16:
            old, result = merged(results, wide, part % 2, "<2 x half>")
            yield call(name, [old, *arguments, *part_named(part % 2, 16)], result, wide)
        else:
            yield call(name, arguments, Operand(vector(count, IR_NAMES[wide]), pack(results, width(wide))), wide)


def numbers_for(small: str, count: int, target: str, overflows: bool) -> Array:
    """Numbers of the small type, ties between them, and others; with `overflows` also some beyond its range."""
    known = decode(np.arange(1 << width(small) - 1), small, target)
    known = known[np.isfinite(known) & (known < 1e30) & ((known > 1e-30) | (known == 0))]
    if overflows:
        known = np.append(known, known[-1] * np.array([1.05, 1.2, 3]))
    below = RANDOM.integers(0, len(known) - 1, (LANES, count))
    way = np.where(RANDOM.random(below.shape) < 0.5, RANDOM.integers(0, 3, below.shape) / 2, RANDOM.random(below.shape))
    return np.asarray((known[below] + way * np.diff(known)[below]) * RANDOM.choice([-1, 1], below.shape))


def at_random(values: Array, seeds: Array, small: str, target: str) -> Array:
    """Away from zero, if the top bits of the seed make up what is missing to the next number."""
    known = decode(np.arange(1 << width(small) - 1), small, target)
    known, dropped, results = known[np.isfinite(known)], 23 - FRACTION_BITS[small], np.empty_like(values)
    for index, column in enumerate(values.T):
        below = np.minimum(np.searchsorted(known, abs(column), "right") - 1, len(known) - 2)
        way = (abs(column) - known[below]) / np.diff(known)[below]
        is_up = way + (seeds[:, 0] >> np.uint64(32 - dropped)) / 2**dropped >= 1
        results[:, index] = np.copysign(known[below + is_up], column)
        seeds = (seeds << np.uint64(1) ^ (seeds >> np.uint64(31)) * np.uint64(197)) & np.uint64(0xFFFFFFFF)
    return results


def narrowing(target: str, name: str, wide: str, small: str, count: int) -> Iterator[Case]:
    bits, is_random, is_scaled = count * width(small), ".sr." in name, "scale" in name
    for part in range(max(1, 32 // bits)):
        (scale, factors), seeds = scales(is_scaled), words()
        factors = factors if wide != "f16" else np.minimum(factors, 1)
        if scale:
            scale = [
                Operand(
                    "float",
                    pack(unpack(scale[0].data, 32) & np.uint64(0x807FFFFF) | encode(factors, "f32", target), 32),
                )
            ]
        codes = encode(numbers_for(small, count, target, not is_random) * factors, wide, target)
        values = decode(codes, wide, target) / factors
        results = encode(at_random(values, seeds, small, target) if is_random else values, small, target)
        sources = [codes[:, 0::2], codes[:, 1::2]] if wide == "f32" and count > 1 and not is_random else [codes]
        arguments = [Operand(vector(it.shape[1], IR_NAMES[wide]), pack(it, width(wide))) for it in sources]
        arguments += [Operand("i32", pack(seeds, 32))] * is_random + scale
        if bits > 32:
            yield call(name, arguments, Operand("<6 x i32>", pack(results, 6)), small)
            continue
        old_type = "i32" if bits == 8 or not is_scaled else "<2 x i16>"
        old, result = merged(results, small, part, f"<2 x {IR_NAMES[small]}>" if small in IR_NAMES else old_type)
        arguments = [old, *arguments] if is_scaled or small in IR_NAMES else [*arguments, old]
        yield call(name, [*arguments, *part_named(part, bits)], result, small)


def to_bfloats(target: str) -> Case:
    codes = encode(numbers_for("bf16", 2, target, False), "f32", target)
    result = Operand("<2 x bfloat>", pack(encode(decode(codes, "f32", target), "bf16", target), 16))
    body = "%result = fptrunc <2 x float> %x0 to <2 x bfloat>"
    return Case("fptrunc", [Operand("<2 x float>", pack(codes, 32))], body, [], result, "bf16")


def cases(target: str) -> Iterator[Case]:
    yield to_bfloats(target)
    for small in ("fp8", "bf8") if target in ("gfx942", "gfx950") or target.startswith("gfx12") else ():
        yield from widening(target, f"cvt.f32.{small}", "f32", small, 1)
        yield from widening(target, f"cvt.pk.f32.{small}", "f32", small, 2)
        yield from narrowing(target, f"cvt.pk.{small}.f32", "f32", small, 2)
        yield from narrowing(target, f"cvt.sr.{small}.f32", "f32", small, 1)
    if target != "gfx950":
        return
    for half in ("f16", "bf16"):
        yield from narrowing(target, f"cvt.sr.{half}.f32", "f32", half, 1)
    for wide, small in itertools.product(("f32", "f16", "bf16"), ("fp8", "bf8", "fp6", "bf6", "fp4")):
        packed, count = ("pk32", 32) if width(small) == 6 else ("pk", 2)
        yield from widening(target, f"cvt.scalef32.{packed}.{wide}.{small}", wide, small, count)
        twice = "2xpk16" if (wide, count) == ("f32", 32) else packed
        yield from narrowing(target, f"cvt.scalef32.{twice}.{small}.{wide}", wide, small, count)
        if width(small) < 8:
            yield from narrowing(target, f"cvt.scalef32.sr.{packed}.{small}.{wide}", wide, small, count)
            continue
        yield from narrowing(target, f"cvt.scalef32.sr.{small}.{wide}", wide, small, 1)
        if wide != "bf16":
            yield from widening(target, f"cvt.scalef32.{wide}.{small}", wide, small, 1)
