"""Types and their constants."""

import struct
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Literal

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = 0, 1, 3, 4, 5


@dataclass(frozen=True, eq=False)
class Type:
    """Each is made once. A vector has the kind and the bits of its elements."""

    text: str
    kind: Literal["int", "float", "pointer", "aggregate"]
    bits: int = 0
    # The elements of a vector, or the members of an aggregate.
    parts: tuple["Type", ...] = ()
    # How the name of an intrinsic spells it.
    suffix: str = ""
    space: int = 0

    def __str__(self) -> str:
        return self.text

    @property
    def is_vector(self) -> bool:
        return bool(self.parts) and self.kind != "aggregate"

    @property
    def size(self) -> int:
        """The bits of a number or a vector."""
        return self.bits * max(len(self.parts), 1)

    @property
    def has_pointer(self) -> bool:
        return self.kind == "pointer" or any(part.has_pointer for part in self.parts)

    def of(self, element: "Type") -> "Type":
        """The same shape with other elements."""
        return vector(element, len(self.parts)) if self.parts else element


@cache
def integer(bits: int) -> Type:
    return Type(f"i{bits}", "int", bits, suffix=f"i{bits}")


@cache
def pointer(space: int) -> Type:
    return Type(f"ptr addrspace({space})" if space else "ptr", "pointer", suffix=f"p{space}", space=space)


@cache
def vector(element: Type, count: int) -> Type:
    return Type(f"<{count} x {element}>", element.kind, element.bits, (element,) * count, f"v{count}{element.suffix}")


@cache
def array(element: Type, count: int) -> Type:
    return Type(f"[{count} x {element}]", "aggregate", parts=(element,) * count)


@cache
def structure(*members: Type, is_packed: bool = False) -> Type:
    text = "{ " + ", ".join(map(str, members)) + " }"
    return Type(f"<{text}>" if is_packed else text, "aggregate", parts=members)


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
HALF, BFLOAT = Type("half", "float", 16, suffix="f16"), Type("bfloat", "float", 16, suffix="bf16")
FLOAT, DOUBLE = Type("float", "float", 32, suffix="f32"), Type("double", "float", 64, suffix="f64")
USUAL = (I1, I8, I16, I32, I32, I64, I64, HALF, BFLOAT, FLOAT, FLOAT, DOUBLE)
ODD = tuple(map(integer, (2, 7, 13, 24, 31, 33, 48, 65, 96, 128)))


def any_type(rng: Random, depth: int = 2) -> Type:
    match rng.randrange(12 if depth else 10):
        case 0 | 1 | 2 | 3:
            return rng.choice(USUAL)
        case 4 | 5:
            return rng.choice(ODD)
        case 6 | 7:
            return vector(
                rng.choice(ODD[:6] if rng.random() < 0.1 else USUAL),
                rng.choice((1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 7, 8, 16)),
            )
        case 8 | 9:
            return pointer(rng.choice((FLAT, FLAT, GLOBAL, LDS, PRIVATE)))
        case 10:
            return array(any_type(rng, 0), rng.randint(1, 3))
        case _:
            members = (any_type(rng, depth - 1) for _ in range(rng.randint(1, 3)))
            return structure(*members, is_packed=rng.random() < 0.2)


def edgy(rng: Random, bits: int) -> int:
    """Often small, or next to a power of two."""
    chance = rng.random()
    if chance < 0.3:
        return rng.randrange(-2, 9) % (1 << bits)
    return ((1 << rng.randrange(bits)) - (chance < 0.4)) if chance < 0.5 else rng.getrandbits(bits)


def constant(rng: Random, ty: Type) -> str:
    """The type has no pointer."""
    if ty.parts:
        if rng.random() < 0.1:
            return "zeroinitializer"
        if ty.is_vector and rng.random() < 0.3:
            return f"splat ({ty.parts[0]} {constant(rng, ty.parts[0])})"
        items = ", ".join(f"{part} {constant(rng, part)}" for part in ty.parts)
        return f"<{{ {items} }}>" if ty.text.startswith("<{") else f"{ty.text[0]}{items}{ty.text[-1]}"
    if ty.kind == "float":
        return "0x" + struct.pack(">d", rng.randint(-64, 64) / rng.choice((1, 2, 16))).hex()
    return number(ty, edgy(rng, ty.bits))


def number(ty: Type, value: int) -> str:
    """An integer, or a vector that has it in each element."""
    if ty.parts:
        return f"splat ({ty.parts[0]} {number(ty.parts[0], value)})"
    half = 1 << ty.bits - 1
    return ("false", "true")[value & 1] if ty is I1 else str((value + half) % (2 * half) - half)
