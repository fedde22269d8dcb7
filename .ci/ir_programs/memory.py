"""Loads, stores and atomics. Every pointer in the pool leads to `REGION` bytes that are the lane's own, and are set.

The CPU lays some types out otherwise. So bytes are only read as another type where that has no padding.
"""

from dataclasses import dataclass, field
from random import Random

from .arithmetic import Arithmetic
from .types import (
    CONSTANT,
    DOUBLE,
    FLAT,
    FLOAT,
    GLOBAL,
    I1,
    I8,
    I16,
    I32,
    I64,
    LDS,
    PRIVATE,
    Type,
    array,
    constant,
    pointer,
    structure,
    vector,
)
from .values import Value

REGION = 32
BYTES, WORDS = array(I8, REGION), vector(I32, REGION // 4)
ATOMIC_OPERATIONS = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split()
ORDERINGS = "monotonic monotonic acquire release acq_rel seq_cst".split()
SCOPES = ["", *(f'syncscope("{scope}") ' for scope in ("agent", "workgroup", "wavefront", "singlethread"))]


@dataclass
class Module:
    """What the functions of one program share. All names start with `name`."""

    name: str
    lanes: int
    uses_lds: bool = False
    definitions: list[str] = field(default_factory=list)

    def add_table(self, ty: Type, contents: str, space: int = CONSTANT) -> Value:
        name = f"@{self.name}.table{len(self.definitions)}"
        # opt breaks an internal table of pointers.
        linkage = "" if ty.has_pointer else "internal "
        self.definitions.append(f"{name} = {linkage}addrspace({space}) constant {ty} {contents}")
        return Value(pointer(space), name)


class Memory(Arithmetic):
    def __init__(self, rng: Random, palette: list[Type], module: Module) -> None:
        super().__init__(rng, palette)
        self.module = module
        self.allocas: list[str] = []
        # The stack slots that are only used as their type.
        self.slots: list[tuple[Value, Type]] = []
        self.lane = Value(I32, "%lane", is_uniform=False)

    def alloca(self, ty: Type, align: str = "") -> Value:
        slot = self.fresh(pointer(PRIVATE))
        self.allocas.append(f"  {slot.name} = alloca {ty}{align}, addrspace({PRIVATE})")
        return slot

    def element(self, ty: Type, base: Value, *indices: Value | str) -> Value:
        flag = self.rng.choice(("", "inbounds ", "inbounds nuw "))
        return self.emit(base.type, f"getelementptr {flag}{ty}, {base}, {', '.join(map(str, indices))}")

    def own_part(self, variable: str, space: int, ty: Type = BYTES) -> Value:
        return self.element(ty, Value(pointer(space), f"@{self.module.name}.{variable}"), self.lane)

    def new_pointer(self, ty: Type) -> Value:
        if ty.space == FLAT:
            return self.cast("addrspacecast", self.obtain(pointer(self.rng.choice((GLOBAL, LDS, PRIVATE)))), ty)
        if ty.space != PRIVATE:
            self.module.uses_lds |= ty.space == LDS
            return self.own_part("lds" if ty.space == LDS else "global", ty.space)
        if self.chance(0.05):
            words = self.binary("add", self.below(self.obtain(I32), 4), REGION // 4)
            slot = self.emit(ty, f"alloca i32, {words}, align {self.rng.choice((8, 64))}, addrspace({PRIVATE})")
            self.run(f"store {WORDS} {constant(self.rng, WORDS)}, {slot}, align 8")
            return slot
        # It is set at the entry, since a loop may come here again while it is in use.
        slot = self.alloca(self.rng.choice((BYTES, WORDS, array(I32, REGION // 4))), ", align 8")
        fill = f"call void @llvm.memset.p5.i32({slot}, i8 {constant(self.rng, I8)}, i32 {REGION}, i1 false)"
        store = f"store {WORDS} {constant(self.rng, WORDS)}, {slot}, align 8"
        self.allocas.append(f"  {self.rng.choice((fill, store))}")
        return slot

    def add_slot(self) -> None:
        ty = self.rng.choice(self.palette)
        ty = array(ty, self.rng.randint(2, 6)) if self.chance(0.5) else ty
        slot = self.alloca(ty)
        self.run(f"store {self.obtain(ty)}, {slot}")
        self.slots.append((self.cast("addrspacecast", slot, pointer(FLAT)) if self.chance(0.3) else slot, ty))

    def place(self, size: int, align: int) -> Value:
        """Of so many bytes in some region."""
        base = self.obtain(pointer(self.rng.choice((FLAT, GLOBAL, LDS, PRIVATE, PRIVATE))))
        places = (REGION - size) // align + 1
        if self.chance(0.6):
            return self.element(I8, base, f"i32 {self.rng.randrange(places) * align}")
        return self.element(array(I8, align), base, self.below(self.obtain(self.rng.choice((I32, I64))), places))

    def descend(self, place: Value, ty: Type) -> tuple[Value, Type]:
        """To some member of an aggregate in memory, or to the whole."""
        indices: list[Value | str] = ["i32 0"]
        part = ty
        while part.kind == "aggregate" and self.chance(0.85):
            index, is_variable = self.rng.randrange(len(part.parts)), part.text[0] == "[" and self.chance(0.5)
            indices.append(self.below(self.obtain(I32), len(part.parts)) if is_variable else f"i32 {index}")
            part = part.parts[index]
        return place if part is ty else self.element(ty, place, *indices), part

    def access(self) -> None:
        match self.rng.randrange(11):
            case 0 | 1 | 2 if self.slots:
                slot, whole = self.rng.choice(self.slots)
                self.load_or_store(*self.descend(slot, whole), ", align 1" if "<{" in whole.text else "")
            case 3:
                self.move_bytes()
            case 4:
                self.offer(self.atomic())
            case 5:
                self.offer(self.look_up())
            case 6:
                self.offer(self.use_briefly() if self.chance(0.5) else self.compare_pointers())
            case _:
                ty = self.rng.choice(self.palette)
                ty = ty if ty.bits and ty.bits % 8 == 0 and ty.size <= 8 * REGION else I32
                align = self.rng.choice((1, 2, 4, 4, 8))
                self.load_or_store(self.place(ty.size // 8, align), ty, f", align {align}")

    def load_or_store(self, place: Value, ty: Type, align: str) -> None:
        volatile = "volatile " if self.chance(0.05) else ""
        if self.chance(0.5):
            return self.offer(self.emit(ty, f"load {volatile}{ty}, {place}{align}"))
        value = self.obtain(ty)
        self.run(f"store {volatile}{self.without_nan(value) if ty.kind == 'float' else value}, {place}{align}")

    def use_briefly(self) -> Value:
        """A slot with a lifetime, whose place others may share."""
        ty = array(I32, self.rng.randint(2, 40))
        slot, word = self.alloca(ty), self.obtain(I32)
        self.run(f"call void @llvm.lifetime.start.p5({slot})")
        self.run(f"store {ty} {constant(self.rng, ty)}, {slot}")
        self.run(f"store {word}, {self.element(I32, slot, self.below(self.obtain(I32), len(ty.parts)))}")
        result = self.emit(I32, f"load i32, {self.element(I32, slot, self.below(self.obtain(I32), len(ty.parts)))}")
        self.run(f"call void @llvm.lifetime.end.p5({slot})")
        return result

    def compare_pointers(self) -> Value:
        first, second = self.two(pointer(self.rng.choice((FLAT, FLAT, GLOBAL, LDS, PRIVATE))))
        if first.type.space == FLAT and self.chance(0.3):
            first, second = self.select(self.obtain(I1), first, Value(first.type, "null")), Value(first.type, "null")
        return self.binary(self.rng.choice(("icmp eq", "icmp ne")), first, second)

    def move_bytes(self) -> None:
        most, ty, align = self.rng.randint(0, REGION), self.rng.choice((I32, I64)), self.rng.choice((1, 4, 8))
        length = self.below(self.obtain(ty), most + 1) if self.chance(0.4) else Value(ty, str(most))
        name, target = self.rng.choice(("memset", "memmove", "memcpy")), self.place(most, align)
        if name == "memset":
            source, suffix = str(self.obtain(I8)), ""
        else:
            # What is copied must not overlap.
            start = self.place(most, align) if name == "memmove" else self.new_pointer(pointer(PRIVATE))
            start, target = (target, start) if self.chance(0.5) else (start, target)
            source, suffix = f"{start.type} align {align} {start.name}", f".{start.type.suffix}"
        arguments = f"{target.type} align {align} {target.name}, {source}, {length}, i1 false"
        self.run(f"call void @llvm.{name}.{target.type.suffix}{suffix}.{ty}({arguments})")

    def atomic(self) -> Value:
        choice = self.rng.choice
        ty, ordering = choice((I8, I16, I32, I32, I64, FLOAT, DOUBLE)), choice(SCOPES) + choice(ORDERINGS)
        place = self.place(ty.bits // 8, ty.bits // 8)
        if ty.kind == "float":
            first, second = (self.cast("sitofp", self.obtain(I8), ty) for _ in range(2))
            self.run(f"store {first}, {place}")
            return self.emit(ty, f"atomicrmw {choice(('fadd', 'fsub', 'fmax', 'fmin'))} {place}, {second} {ordering}")
        if self.chance(0.7):
            return self.emit(ty, f"atomicrmw {choice(ATOMIC_OPERATIONS)} {place}, {self.obtain(ty)} {ordering}")
        present = self.emit(ty, f"load atomic {ty}, {place} monotonic, align {ty.bits // 8}")
        hope = self.select(self.obtain(I1), present, self.obtain(ty))
        return self.emit(structure(ty, I1), f"cmpxchg {place}, {hope}, {self.obtain(ty)} {ordering} monotonic")

    def look_up(self) -> Value:
        """In a constant table, which may be reached through a constant expression or through another table."""
        element = self.rng.choice([ty for ty in self.palette if not ty.has_pointer])
        ty = array(element, self.rng.randint(2, 5))
        table = self.module.add_table(ty, constant(self.rng, ty), self.rng.choice((CONSTANT, GLOBAL)))
        second = Value(table.type, f"getelementptr inbounds ({element}, {table}, i32 1)")
        match self.rng.randrange(6):
            case 0:
                table = Value(pointer(FLAT), f"addrspacecast ({table} to ptr)")
            case 1:
                table, ty = second, element
            case 2:
                both = self.module.add_table(array(table.type, 2), f"[{table}, {second}]")
                entry = self.element(table.type, both, self.below(self.obtain(I32), 2))
                table, ty = self.emit(table.type, f"load {table.type}, {entry}"), element
            case 3:
                past = f"getelementptr (i8, {table}, i32 2)"
                distance = f"sub (i64 ptrtoint ({table.type} {past} to i64), i64 ptrtoint ({table} to i64))"
                return self.binary("add", self.obtain(I32), Value(I32, f"trunc (i64 {distance} to i32)"))
        place, part = self.descend(table, ty)
        return self.emit(part, f"load {part}, {place}{', align 1' if '<{' in ty.text else ''}")
