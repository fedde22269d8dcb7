"""A product of every shape and type, on numbers so small that no sum is rounded."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from .case import DTYPES, IR_NAMES, Array, Case, Operand, call, decode, encode, mangled, pack, unpack, vector, width
from .layouts import Shape

BYTES = list(itertools.product(("fp8", "bf8"), repeat=2))
FORMATS = ["fp8", "bf8", "fp6", "bf6", "fp4"]
# For each value of `blgp`, the rows of 16 lanes that stand in for the four.
ROWS = [(0, 1, 2, 3), (0, 1, 0, 1), (2, 3, 2, 3), (1, 2, 3, 0), (0,) * 4, (1,) * 4, (2,) * 4, (3,) * 4]
RANDOM = np.random.default_rng(0)


@dataclass
class Product:
    target: str
    shape: Shape
    total: str
    factors: tuple[str, str]
    element: str
    """The type of which the IR makes the factors."""
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0
    signs: tuple[int, int, int] = (1, 1, 1)
    index_set: int = 0
    scale_bytes: tuple[int, int] | None = None
    half: int = 0
    addend: float | None = None
    saturates: bool = False
    further: list[Operand] = field(default_factory=list)

    def numbers(self, ty: str, size: tuple[int, ...]) -> Array:
        if ty not in DTYPES:
            first = -(1 << width(ty) - 1) if ty[0] == "i" else 0
            return RANDOM.integers(first, first + (1 << width(ty)), size)
        most = 2 if width(self.total) == 16 else 6
        return decode(encode(RANDOM.integers(-most, most + 1, size), ty, self.target), ty, self.target)

    def factor(self, side: int) -> tuple[Operand, Array]:
        """The registers, and for each block the rows of the left factor or the columns of the right one."""
        shape, ty = self.shape, self.factors[side]
        is_sparse = shape.is_sparse and side == 0
        block, line, k = np.indices((shape.blocks, shape.size, shape.depth // 2 if is_sparse else shape.depth))
        if side == 0 and self.cbsz:
            block = block - block % (1 << self.cbsz) + self.abid
        lane, index = shape.factor(side == 0, width(ty), block, line, k)
        if side == 1:
            lane = 16 * np.array(ROWS[self.blgp])[lane // 16] + lane % 16
        held = self.numbers(ty, (shape.lanes, int(index.max()) + 1))
        if shape.family == "gfx11":
            held = np.tile(held[:16], (shape.lanes // 16, 1))
        codes, values = encode(held, ty, self.target), held[lane, index].astype(np.float64)
        if ty == "xf32":
            codes |= RANDOM.integers(0, 1 << 13, codes.shape, np.uint64) * (held != 0)
        if self.scale_bytes:
            scales = RANDOM.integers(125, 130, (shape.lanes, 4))
            values *= 2.0 ** (scales[shape.size * (k // 32) + line, self.scale_bytes[side]] - 127)
            self.further.append(Operand("i32", pack(scales, 8)))
        if is_sparse:
            places = np.array(list(itertools.combinations(range(4), 2)))[RANDOM.integers(0, 6, (shape.lanes, 8))]
            places, dense = places.reshape(shape.lanes, 16), np.zeros((1, shape.size, shape.depth))
            dense[block, line, k // 2 * 4 + places[lane, self.index_set * held.shape[1] + index]] = values
            values = dense
            self.further.append(Operand("i32", pack(places, 2)))
        data = pack(codes, width(ty))
        bits = {"half": 16, "bfloat": 16, "float": 32, "double": 64}.get(self.element) or width(self.element)
        return Operand(vector(8 * data.shape[1] // bits, self.element), data), values

    def operands(self) -> tuple[Operand, Operand, Operand | str, Operand]:
        """The factors, the addend and the result."""
        (left, a), (right, b), shape = self.factor(0), self.factor(1), self.shape
        lane, index = shape.sum(width(self.total), *np.indices((shape.blocks, shape.size, shape.size)))
        if shape.family == "gfx11" and width(self.total) == 16:
            index = 2 * index + self.half
        size = (shape.lanes, (int(index.max()) | (width(self.total) == 16)) + 1)
        before = RANDOM.integers(-9, 10, size) if self.addend is None else np.full(size, self.addend)
        if self.saturates:
            before = np.where(before < 0, -(1 << 31) - before, (1 << 31) - 1 - before)
        after = before.astype(np.float64)
        products = self.signs[0] * self.signs[1] * a @ b.transpose(0, 2, 1)
        after[lane, index] = products + self.signs[2] * before[lane, index]
        after = after.clip(-(1 << 31), (1 << 31) - 1)
        element = "i16" if self.total == "bf16" else IR_NAMES.get(self.total, self.total)
        ty = vector(size[1], element)
        addend, result = (
            Operand(ty, pack(encode(it, self.total, self.target), width(self.total))) for it in (before, after)
        )
        if self.addend is None:
            return left, right, addend, result
        constant = 0x3F80 if self.total == "bf16" else int(self.addend) if element == "i32" else self.addend
        return left, right, f"{ty} " + (f"splat({element}\t{constant})" if size[1] > 1 else str(constant)), result


def mfma(name: str, product: Product) -> Iterator[Case]:
    variants = [product, replace(product, addend=1.0)]
    if product.total == "f64" and product.target != "gfx90a":
        variants += [replace(product, signs=signs) for signs in ((-1, 1, 1), (1, -1, -1))]
    elif product.shape.blocks > 1 and product.total != "f64":
        most = product.shape.blocks.bit_length() - 1
        variants += [replace(product, cbsz=cbsz, abid=(1 << cbsz) - 1 - cbsz // 2) for cbsz in {1, most}]
        variants += [replace(product, blgp=blgp) for blgp in range(1, 8) if product.factors[0] == "f32"]
    for it in variants:
        left, right, addend, result = it.operands()
        blgp = it.blgp + sum(1 << bit for bit, sign in enumerate(it.signs) if sign < 0)
        options = [f"i32 {option}" for option in (it.cbsz, it.abid, blgp)]
        yield call(f"mfma.{name}", [left, right, addend, *options], result, it.total)


def dense(target: str) -> Iterator[Case]:
    def of(suffix: str, factors: tuple[str, str], element: str, shapes: list[tuple[int, int, int]]) -> Iterator[Case]:
        total = {"i8": "i32", "f64": "f64"}.get(factors[0], "f32")
        for size, depth, blocks in shapes:
            product = Product(target, Shape("cdna", 64, size, depth, blocks), total, factors, element)
            yield from mfma(f"{total}.{size}x{size}x{depth}{suffix}", product)

    def whole(per_lane: int) -> list[tuple[int, int, int]]:
        return [(32, 2 * per_lane, 1), (16, 4 * per_lane, 1)]

    def blocked(per_lane: int) -> list[tuple[int, int, int]]:
        return [(size, per_lane, 64 // size) for size in (32, 16, 4)]

    is_early = target in ("gfx908", "gfx90a")
    yield from of("f32", ("f32", "f32"), "float", whole(1) + blocked(1))
    yield from of("f16", ("f16", "f16"), "half", whole(4) + blocked(4))
    yield from of("i8", ("i8", "i8"), "i32", whole(4) * is_early + blocked(4))
    if is_early:
        yield from of("bf16", ("bf16", "bf16"), "i16", whole(2) + blocked(2))
    else:
        yield from of(".i8", ("i8", "i8"), "i64", whole(8))
        for factors in BYTES:
            yield from of(f".{factors[0]}.{factors[1]}", (factors[0], factors[1]), "i64", whole(8))
    if target != "gfx908":
        yield from of("bf16.1k", ("bf16", "bf16"), "i16", whole(4) + blocked(4))
        yield from of("f64", ("f64", "f64"), "double", [(16, 4, 1), (4, 4, 4)])
    if target == "gfx942":
        yield from of(".xf32", ("xf32", "xf32"), "float", whole(2))
    if target == "gfx950":
        for ty, element, per_lane in (("f16", "half", 8), ("bf16", "bfloat", 8), ("i8", "i32", 16)):
            yield from of(f".{ty}", (ty, ty), element, whole(per_lane))


def scaled() -> Iterator[Case]:
    for size, cbsz, blgp in itertools.product((16, 32), range(5), range(5)):
        shape, scale_bytes = Shape("cdna", 64, size, 2048 // size), ((cbsz + blgp) % 4, blgp % 4)
        for is_scaled in {True, cbsz != blgp}:
            factors = (FORMATS[cbsz], FORMATS[blgp])
            product = Product("gfx950", shape, "f32", factors, "i32", scale_bytes=scale_bytes if is_scaled else None)
            left, right, addend, result = product.operands()
            scales: list[Operand | str] = [*product.further] or ["i32 0"] * 2
            name = f"mfma.scale.f32.{size}x{size}x{shape.depth}.f8f6f4.{mangled(left.ty)}.{mangled(right.ty)}"
            options = [
                f"i32 {cbsz}",
                f"i32 {blgp}",
                f"i32 {scale_bytes[0]}",
                scales[0],
                f"i32 {scale_bytes[1]}",
                scales[1],
            ]
            yield call(name, [left, right, addend, *options], result, "f32")


def sparse(target: str) -> Iterator[Case]:
    types = [("f16", "f16"), ("bf16", "bf16"), ("i8", "i8"), *BYTES]
    for (left_type, right_type), size, lane_bits in itertools.product(
        types, (16, 32), (64, 128)[: 1 + (target == "gfx950")]
    ):
        per_lane = lane_bits // width(left_type)
        shape, total = (
            Shape("cdna", 64, size, 128 // size * per_lane, is_sparse=True),
            "i32" if left_type == "i8" else "f32",
        )
        element = {"f16": "half", "bf16": "i16" if lane_bits == 64 else "bfloat"}.get(left_type, "i32")
        suffix = f"{left_type}.{right_type}" if (left_type, right_type) in BYTES else left_type
        for cbsz, abid in {(0, 0), (0, 16 // per_lane - 1), (1, 1)}:
            product = Product(target, shape, total, (left_type, right_type), element, index_set=0 if cbsz else abid)
            left, right, addend, result = product.operands()
            arguments = [left, right, addend, *product.further, f"i32 {cbsz}", f"i32 {abid}"]
            yield call(f"smfmac.{total}.{size}x{size}x{shape.depth}.{suffix}", arguments, result, total)


def wmma(product: Product, suffix: str) -> Case:
    left, right, addend, result = product.operands()
    shape, types = product.shape, [result.ty, left.ty]
    arguments = [left, right, addend, *product.further]
    if shape.is_sparse:
        types += [right.ty, "i32"]
    if product.total == "i32":
        signs = [f"i1 {int(ty[0] == 'i')}" for ty in product.factors]
        arguments = [signs[0], left, signs[1], *arguments[1:], f"i1 {int(product.saturates)}"]
    elif product.total != "f32" and not shape.is_sparse:
        arguments.append(f"i1 {product.half}")
    name = f"{'swmmac' if shape.is_sparse else 'wmma'}.{product.total}.16x16x{shape.depth}.{suffix}"
    case = call(".".join([name, *map(mangled, types)]), arguments, result, product.total)
    if shape.family == "gfx11" and width(product.total) == 16 and "tied" not in suffix:
        # The other halves have no value, so each is stored as its neighbour.
        count = result.data.shape[1] // 2
        chosen = ", ".join(f"i32 {at - at % 2 + product.half}" for at in range(count))
        case.body = case.body.replace("%result", "%both")
        case.body += f"\n  %result = shufflevector {result.ty} %both, {result.ty} poison, <{count} x i32> <{chosen}>"
        result.data = pack(unpack(result.data, 16)[:, product.half :: 2].repeat(2, axis=1), 16)
    return case


def wave_wide(target: str) -> Iterator[Case]:
    family, lanes = target[:5], 64 if "wavefrontsize64" in target else 32
    for is_sparse in (False, True)[: 1 + (family == "gfx12")]:
        shape = Shape(family, lanes, 16, 32 if is_sparse else 16, is_sparse=is_sparse)
        products: list[tuple[Product, str]] = []
        for ty, element in (("f16", "half"), ("bf16", "i16")):
            products += [(Product(target, shape, total, (ty, ty), element), ty) for total in ("f32", ty)]
            if family == "gfx11":
                for half, suffix in ((1, ty), (0, f"{ty}.tied"), (1, f"{ty}.tied")):
                    products.append((Product(target, shape, ty, (ty, ty), element, half=half), suffix))
        for bits, depth in ((8, shape.depth), (4, shape.depth), (4, 2 * shape.depth))[: 2 + (family == "gfx12")]:
            for left, right, saturates in (("i", "u", False), ("u", "i", False), ("i", "i", True)):
                factors = (f"{left}{bits}", f"{right}{bits}")
                product = Product(target, replace(shape, depth=depth), "i32", factors, "i32", saturates=saturates)
                products.append((product, f"iu{bits}"))
        if family == "gfx12":
            products += [(Product(target, shape, "f32", (a, b), "i32"), f"{a}.{b}") for a, b in BYTES]
        for product, suffix in products:
            yield wmma(product, suffix)
            if not is_sparse and not product.saturates:
                yield wmma(replace(product, addend=1.0), suffix)


def cases(target: str) -> Iterator[Case]:
    if target.startswith("gfx1"):
        yield from wave_wide(target)
        return
    yield from dense(target)
    if target in ("gfx942", "gfx950"):
        yield from sparse(target)
    if target == "gfx950":
        yield from scaled()
