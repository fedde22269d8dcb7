"""The body of a function. Two values go through all its blocks: a hash of what it computes, and the fuel for its loops."""

from dataclasses import dataclass, field
from random import Random

from . import flow
from .memory import BYTES, Memory, Module
from .types import GLOBAL, I1, I8, I16, I32, I64, Type, array, constant, number, pointer
from .values import Value

MOST_CALLS = 2


@dataclass
class Signature:
    """The first parameter is an `i32`, which bounds the depth of a recursion."""

    result: Type | None
    # Each with its attributes.
    parameters: list[tuple[Type, str]]
    convention: str = ""
    # The type of what is stored through the second parameter.
    stored_result: Type | None = None
    # The functions that have it.
    names: list[str] = field(default_factory=list)

    def spell(self, callee: str, values: list[Value]) -> str:
        pairs = zip(self.parameters, values, strict=True)
        listed = ", ".join(f"{ty} {attributes}{value.name}" for (ty, attributes), value in pairs)
        return f"{self.convention}{self.result or 'void'} {callee}({listed})"


@dataclass
class Phi:
    value: Value
    incoming: list[str] = field(default_factory=list)


class Function(Memory):
    def __init__(self, rng: Random, palette: list[Type], module: Module, own: Signature, callees: list[Signature]):
        super().__init__(rng, palette, module)
        self.signature, self.callees, self.calls = own, callees, 0
        self.is_kernel = "kernel" in own.convention
        self.uniformity = rng.choice((0.1, 0.5, 0.9))
        self.parameters = [self.fresh(ty) for ty, _ in own.parameters]
        for value, (_, attributes) in zip(self.parameters, own.parameters, strict=True):
            value.is_uniform = self.is_kernel or attributes == "inreg "
        # What is certainly the same in all lanes.
        self.invariants = [value for value in self.parameters if value.is_uniform]
        self.label = "b0"
        self.hash = self.fuel = self.lane

    def text(self, name: str, blocks: int, recurses: bool) -> str:
        edges = flow.successors(self.rng, blocks)
        phis = [self.plan_phis(sum(own.count(block) for own in edges)) for block in range(blocks)]
        bodies: list[list[str]] = []
        pools: list[list[Value]] = []
        recursing_block = self.rng.randrange(blocks) if recurses else None
        for block, dominator in enumerate(flow.immediate_dominators(edges)):
            self.lines, self.label, self.pool = [], f"b{block}", pools[dominator].copy() if block else []
            self.enter(phis[block]) if block else self.begin()
            self.fill()
            if block == recursing_block:
                self.recurse(name)
            self.leave(block, edges[block], phis) if edges[block] else self.finish()
            bodies.append(self.lines)
            pools.append(self.pool)
        bodies[0][:0] = ["  %lane = call i32 @llvm.amdgcn.workitem.id.x()", *self.allocas]
        lines = []
        # The order of the text is not that of dominance.
        for block in [0, *self.rng.sample(range(1, blocks), blocks - 1)] if self.chance(0.3) else range(blocks):
            lines.append(f"b{block}:")
            lines += (f"  {it.value.name} = phi {it.value.type} {', '.join(it.incoming)}" for it in phis[block])
            lines += bodies[block]
        return "\n".join([*lines, "never:", "  unreachable"])

    def plan_phis(self, edges: int) -> list[Phi]:
        types = [I32, I32, *self.rng.choices(self.palette, k=self.rng.randint(0, 3 if edges > 1 else 1))]
        phis = [Phi(self.fresh(ty)) for ty in types] if edges else []
        for phi in phis[2:]:
            phi.value.is_uniform = self.chance(self.uniformity)
        return phis

    def begin(self) -> None:
        self.wants_uniform = True
        uniform = self.emit(I32, f"load i32, {pointer(GLOBAL)} @{self.module.name}.uniform")
        self.fuel = self.below(uniform, 8 if self.is_kernel else 3)
        self.wants_uniform = False
        self.pool += [uniform, self.binary("mul", self.binary("add", self.lane, uniform), 0x9E3779B1)]
        if self.is_kernel:
            self.pool.append(self.element(BYTES, self.parameters[0], self.lane))
        else:
            self.pool.append(self.parameters[0])
        for value in self.parameters[2 if self.signature.stored_result else 1 :]:
            self.offer(value)
        for _ in range(self.rng.randint(0, 2)):
            self.add_slot()

    def enter(self, phis: list[Phi]) -> None:
        self.hash, self.fuel = phis[0].value, phis[1].value
        for phi in phis[2:]:
            self.offer(phi.value)

    def fill(self) -> None:
        for _ in range(self.rng.choice((0, 1, 2, 3, 5))):
            self.wants_uniform = self.chance(self.uniformity)
            if self.callees and self.calls < MOST_CALLS and self.chance(0.2):
                self.call(self.rng.choice(self.callees))
            elif self.chance(0.3):
                self.access()
            else:
                self.offer(self.compute())
        self.wants_uniform = False

    def absorb(self, share: float) -> None:
        """Values that are left may be used in later blocks, across the edges of loops."""
        for value in self.pool:
            if not value.is_used and self.chance(share):
                value.is_used, self.hash = True, self.mix(self.hash, value)

    def arguments(self, callee: Signature, depth: Value) -> list[Value]:
        values = [depth]
        for ty, attributes in callee.parameters[1:]:
            if attributes == "inreg ":
                known = [value for value in self.invariants if value.type is ty]
                values.append(self.rng.choice([*known, Value(ty, constant(self.rng, ty))]))
            elif attributes.startswith("sret") and callee.stored_result:
                values.append(self.alloca(callee.stored_result))
            else:
                values.append(self.obtain(ty))
        return values

    def call(self, callee: Signature, name: str = "", depth: Value | None = None) -> None:
        self.calls, self.wants_uniform = self.calls + 1, self.wants_uniform and not name
        values = self.arguments(callee, depth or self.below(self.obtain(I32), 3))
        text = f"call {callee.spell(name or self.choose(callee.names), values)}"
        self.wants_uniform = False
        self.offer(self.emit(callee.result, text)) if callee.result else self.run(text)
        if callee.stored_result:
            self.offer(self.emit(callee.stored_result, f"load {callee.stored_result}, {values[1]}"))

    def choose(self, names: list[str]) -> str:
        if len(names) == 1:
            return names[0]
        first, second = (Value(pointer(0), name) for name in names)
        if self.chance(0.5):
            return self.select(self.obtain(I1), first, second).name
        table = self.module.add_table(array(first.type, 2), f"[{first}, {second}]")
        return self.emit(
            first.type, f"load ptr, {self.element(first.type, table, self.below(self.obtain(I32), 2))}"
        ).name

    def recurse(self, name: str) -> None:
        self.absorb(1)
        depth, before, pool, hash_before = self.parameters[0], self.label, self.pool.copy(), self.hash
        self.run(f"br {self.binary('icmp ne', depth, 0)}, label %deeper, label %back")
        self.lines.append("deeper:")
        self.call(self.signature, name, self.binary("sub", depth, 1))
        self.absorb(1)
        self.lines += ["  br label %back", "back:"]
        self.hash = self.emit(I32, f"phi i32 [ {hash_before.name}, %{before} ], [ {self.hash.name}, %deeper ]")
        self.pool, self.label = pool, "back"

    def leave(self, block: int, targets: list[int], phis: list[list[Phi]]) -> None:
        self.absorb(0.6)
        self.wants_uniform = self.chance(self.uniformity)
        has_fuel = None
        if min(targets) <= block:
            has_fuel, self.fuel = self.binary("icmp sgt", self.fuel, 0), self.binary("sub", self.fuel, 1)
        terminator, taken = self.terminator(targets, has_fuel)
        self.hash = self.binary("xor", self.hash, self.rng.getrandbits(8)) if self.chance(0.5) else self.hash
        for target in sorted(set(targets)):
            values = [self.hash, self.fuel]
            for phi in phis[target][2:]:
                self.wants_uniform = phi.value.is_uniform
                values.append(self.obtain(phi.value.type))
            for phi, value in zip(phis[target], values, strict=True):
                phi.incoming += [f"[ {value.name}, %{self.label} ]"] * taken.count(target)
        self.run(terminator)

    def terminator(self, targets: list[int], has_fuel: Value | None) -> tuple[str, list[int]]:
        """Without fuel it goes to the first target. It also gives the target of each edge that it has."""
        if len(targets) == 1:
            return f"br label %b{targets[0]}", targets
        if len(targets) == 2 and self.chance(0.9):
            numbers = [ty for ty in self.palette if ty.bits and not ty.parts]
            condition = self.obtain(I1) if self.chance(0.5) else self.compare(self.rng.choice(numbers))
            condition = self.binary("and", condition, has_fuel) if has_fuel else condition
            if self.chance(0.5):
                return f"br {self.binary('xor', condition, 1)}, label %b{targets[0]}, label %b{targets[1]}", targets
            return f"br {condition}, label %b{targets[1]}, label %b{targets[0]}", targets
        cases = targets + self.rng.choices(targets, k=self.rng.choice((0, 0, 2, 5)))
        ty, step, first = self.rng.choice((I8, I16, I32, I32, I64)), self.rng.choice((1, 1, 7)), self.rng.randint(-3, 3)
        index = self.below(self.obtain(ty), len(cases))
        index = self.select(has_fuel, index, Value(ty, "0")) if has_fuel else index
        index = self.binary("add", self.binary("mul", index, step), first)
        rows = [f"{ty} {number(ty, first + step * at)}, label %b{target}" for at, target in enumerate(cases)]
        default = "label %never" if self.chance(0.3) else rows.pop(self.rng.randrange(len(rows))).partition(", ")[2]
        return f"switch {index}, {default} [ {' '.join(rows)} ]", cases

    def finish(self) -> None:
        own = self.signature
        self.absorb(1)
        total = self.own_part("total", GLOBAL, I32)
        self.hash = self.mix(self.hash, total)
        if self.is_kernel:
            self.hash = self.mix(self.hash, self.own_part("global", GLOBAL))
            total = self.element(BYTES, self.parameters[0], self.lane)
            self.hash = self.mix(self.hash, total)
        self.run(f"store {self.hash}, {total}")
        if own.stored_result:
            self.run(f"store {self.obtain(own.stored_result)}, {self.parameters[1]}")
        alike = [it for it in self.callees if it.result is own.result and it.convention == own.convention]
        alike = [it for it in alike if not any(ty.has_pointer for ty, _ in it.parameters)]
        if alike and own.result:
            callee = self.rng.choice(alike)
            values = self.arguments(callee, Value(I32, "1"))
            self.run(f"ret {self.emit(own.result, f'tail call {callee.spell(self.choose(callee.names), values)}')}")
        else:
            self.run(f"ret {self.obtain(own.result) if own.result else 'void'}")
