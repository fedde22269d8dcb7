"""The values that a block may use, and how one of any type is come by."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from random import Random

from .types import BFLOAT, I1, I16, I32, Type, constant, integer, number


@dataclass(slots=True)
class Value:
    type: Type
    name: str
    # A guess that only steers the choice of operands.
    is_uniform: bool = True
    is_used: bool = True

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"


class Values(ABC):
    def __init__(self, rng: Random, palette: list[Type]) -> None:
        self.rng, self.palette = rng, palette
        self.lines: list[str] = []
        self.pool: list[Value] = []
        self.count = 0
        self.wants_uniform = False

    @abstractmethod
    def new_pointer(self, ty: Type) -> Value: ...

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh(self, ty: Type) -> Value:
        self.count += 1
        return Value(ty, f"%v{self.count}", self.wants_uniform)

    def emit(self, ty: Type, text: str) -> Value:
        value = self.fresh(ty)
        self.lines.append(f"  {value.name} = {text}")
        return value

    def run(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def offer(self, value: Value) -> None:
        value.is_used = False
        self.pool.append(value)

    def binary(self, operation: str, left: Value, right: Value | int) -> Value:
        name = number(left.type, right) if isinstance(right, int) else right.name
        ty = left.type.of(I1) if operation[1:4] == "cmp" else left.type
        return self.emit(ty, f"{operation} {left}, {name}")

    def cast(self, operation: str, value: Value, ty: Type) -> Value:
        return value if value.type is ty else self.emit(ty, f"{operation} {value} to {ty}")

    def select(self, condition: Value, chosen: Value, other: Value) -> Value:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {other}")

    def intrinsic(self, ty: Type, name: str, *arguments: Value | str) -> Value:
        return self.emit(ty, f"call {ty} @llvm.{name}({', '.join(map(str, arguments))})")

    def resize(self, value: Value, ty: Type) -> Value:
        return self.cast("trunc" if ty.bits < value.type.bits else self.rng.choice(("zext", "sext")), value, ty)

    def below(self, value: Value, limit: int) -> Value:
        return self.binary("urem", value, limit) if limit & limit - 1 else self.binary("and", value, limit - 1)

    def pick(self, ty: Type) -> Value | None:
        found = [it for it in self.pool if it.type is ty and (it.is_uniform or not self.wants_uniform)]
        if not found:
            return None
        value = found[-1] if self.chance(0.4) else self.rng.choice(found)
        value.is_used = True
        return value

    def obtain(self, ty: Type) -> Value:
        if self.chance(0.1) and not ty.has_pointer:
            return Value(ty, constant(self.rng, ty))
        value = self.pick(ty) if ty is I32 or self.chance(0.9) else None
        if value is None:
            value = self.make(ty)
            self.pool.append(value)
        return value

    def make(self, ty: Type) -> Value:
        """Of values of other types. The pool always has an `i32` that is uniform."""
        if ty.kind == "pointer":
            return self.new_pointer(ty)
        if ty.parts:
            is_whole = ty.has_pointer or self.chance(0.5)
            value = Value(ty, "poison" if is_whole else constant(self.rng, ty))
            for index in range(len(ty.parts)) if is_whole else [self.rng.randrange(len(ty.parts))]:
                value = self.insert(value, self.obtain(ty.parts[index]), index)
            return value
        if ty is I1:
            return self.binary("icmp ult", self.binary("and", self.obtain(I32), 7), self.rng.randint(1, 7))
        if ty.kind == "float":
            if self.chance(0.3):
                return self.cast("bitcast", self.obtain(integer(ty.bits)), ty)
            return self.cast(self.rng.choice(("sitofp", "uitofp")), self.obtain(I16 if ty is BFLOAT else I32), ty)
        value = self.resize(self.obtain(I32), ty)
        return self.binary("mul", value, self.rng.getrandbits(ty.bits) | 1) if ty.bits > 32 else value

    def insert(self, whole: Value, part: Value, index: int) -> Value:
        if whole.type.is_vector:
            return self.emit(whole.type, f"insertelement {whole}, {part}, i32 {index}")
        return self.emit(whole.type, f"insertvalue {whole}, {part}, {index}")

    def extract(self, whole: Value, index: int) -> Value:
        text = f"extractelement {whole}, i32 {index}" if whole.type.is_vector else f"extractvalue {whole}, {index}"
        return self.emit(whole.type.parts[index], text)

    def without_nan(self, value: Value) -> Value:
        """The bits of a NaN are the machine's choice."""
        return self.select(self.binary("fcmp ord", value, value), value, Value(value.type, "zeroinitializer"))

    def digest(self, value: Value) -> Value:
        """An `i32` that depends on all of the value."""
        ty = value.type
        if ty.kind == "pointer":
            return self.emit(I32, f"load i32, {value}")
        if ty.kind == "float":
            return self.digest(self.cast("bitcast", self.without_nan(value), ty.of(integer(ty.bits))))
        if ty.is_vector and ty.size <= 128 and self.chance(0.5):
            return self.digest(self.cast("bitcast", value, integer(ty.size)))
        if ty.parts:
            total = self.digest(self.extract(value, 0))
            for index in range(1, len(ty.parts)):
                total = self.mix(total, self.extract(value, index))
            return total
        total = self.resize(value, I32)
        for shift in range(32, ty.bits, 32):
            total = self.binary("add", total, self.resize(self.binary("lshr", value, shift), I32))
        return total

    def mix(self, total: Value, value: Value) -> Value:
        return self.binary("add", self.binary("mul", total, 31), self.digest(value))
