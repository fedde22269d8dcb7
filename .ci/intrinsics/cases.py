"""The calls to try, and the IR of a function that makes one."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle

from choices import GLOBAL, LOCAL, METADATA, immediates, look_up, shapes
from declarations import Declaration, bits, element, lanes, like

KERNEL, FUNCTION, SHADER = "amdgpu_kernel", "ccc", "amdgpu_ps"
CONTEXTS = [(convention, is_uniform) for is_uniform in (False, True) for convention in (FUNCTION, KERNEL, SHADER)]
# The most scalar words that one call gets. Wider operands stay divergent.
MOST_UNIFORM_WORDS = 16


@dataclass(frozen=True)
class Case:
    intrinsic: str
    result: str
    operands: tuple[tuple[str, str | None], ...]
    """Each has a type, and a value if it is a constant."""
    convention: str = FUNCTION
    is_uniform: bool = False

    def __str__(self) -> str:
        operands = ", ".join(ty if value is None else f"{ty} {value}" for ty, value in self.operands)
        return f"{self.result} {self.intrinsic}({operands}) in {self.convention}{', uniform' * self.is_uniform}"

    @property
    def triple(self) -> str:
        return "amdgcn-amd-amdhsa" if self.convention in (KERNEL, FUNCTION) else "amdgcn-amd-amdpal"

    def twin_for_halves(self) -> str:
        return "amdgcn.fdot2" if re.search(r"fdot2c?\.f32", self.intrinsic) else self.intrinsic.replace("bf16", "f16")

    def inputs(self) -> Iterator[tuple[str, str]]:
        """The type and the name of each operand that is no constant."""
        return ((ty, f"x{n}") for n, (ty, value) in enumerate(self.operands) if value is None)

    def traced(self, name: str) -> str:
        """A function in which inline assembly marks the registers of the operands and of the results."""
        lines = [line for ty, operand in self.inputs() for line in marked_input(ty, operand, self.is_uniform)]
        # What the call does to LDS must be waited for.
        later = [(f"load volatile i32, {LOCAL} %{operand}", "i32") for ty, operand in self.inputs() if ty == LOCAL]
        lines.append(self.call())
        for n, (value, ty) in enumerate(self.results() + later * self.intrinsic.endswith("lds")):
            lines += [f"%y{n} = {value}", *marked_output(ty, f"y{n}")]
        return self.function(name, [], lines)

    def plain(self, name: str) -> str:
        """A function that takes the operands as arguments and stores the results, so that `gmirc check` can run it."""
        in_registers = " inreg" * (self.is_uniform and self.convention != KERNEL)
        parameters = [f"{GLOBAL}{' inreg' * (self.convention == SHADER)} %out"]
        parameters += [f"{ty}{in_registers} %{operand}" for ty, operand in self.inputs()]
        lines = [self.call()]
        for n, (value, ty) in enumerate(self.results()):
            lines += [f"%y{n} = {value}", f"store volatile {ty} %y{n}, {GLOBAL} %out"]
        return self.function(name, parameters, lines)

    def call(self) -> str:
        operands = ", ".join(
            f"{ty} {f'%x{n}' if value is None else value}" for n, (ty, value) in enumerate(self.operands)
        )
        return f"{'%r = ' * (self.result != 'void')}call {self.result} @llvm.{self.intrinsic}({operands})"

    def results(self) -> list[tuple[str, str]]:
        if self.result[0] == "{":
            return [(f"extractvalue {self.result} %r, {n}", ty) for n, ty in enumerate(self.result[1:-1].split(", "))]
        return [] if self.result in ("void", "token") else [(f"bitcast {self.result} %r to {self.result}", self.result)]

    def function(self, name: str, parameters: list[str], lines: list[str]) -> str:
        attribute = (
            "strictfp" if "constrained" in self.intrinsic else "convergent" if "convergence" in self.intrinsic else ""
        )
        lines = [f"{line} {attribute}" if attribute == "strictfp" and "call " in line else line for line in lines]
        return (
            f"define {self.convention} void @{name}({', '.join(parameters)}) {attribute} {{\n"
            + "\n".join(lines)
            + "\nret void\n}\n"
        )


@dataclass(frozen=True)
class Written(Case):
    """A call that needs control flow, or a caller of a certain shape."""

    text: str = ""

    def traced(self, name: str) -> str:
        return self.text.replace("NAME", name)

    plain = traced


def words_of(ty: str) -> tuple[int, str, str]:
    """The number of words that hold a type, their type, and the integers that its pointers are."""
    count = -(-bits(ty) // 32)
    return count, f"<{count} x i32>" if count > 1 else "i32", like(ty, f"i{bits(element(ty))}")


def conversions(ty: str) -> list[tuple[str, str, str]]:
    """The steps from words to a type: the cast that makes each, the cast that undoes it, and its type."""
    count, words, integers = words_of(ty)
    steps = [("", "", words)]
    if bits(ty) % 32 and bits(element(ty)) == 16 and lanes(ty) > 1:
        steps += [("bitcast", "bitcast", f"<{2 * count} x {element(ty)}>"), ("shuffle", "shuffle", ty)]
    elif bits(ty) % 32:
        steps += [
            ("bitcast", "bitcast", f"i{32 * count}"),
            ("trunc", "zext", f"i{bits(ty)}"),
            ("bitcast", "bitcast", ty),
        ]
    elif "ptr" in ty:
        steps += [("bitcast", "bitcast", integers), ("inttoptr", "ptrtoint", ty)]
    else:
        steps += [("bitcast", "bitcast", ty)]
    return steps


def cast(how: str, value: str, source: str, target: str) -> str:
    if how != "shuffle":
        return f"{how} {source} {value} to {target}"
    picks = ", ".join(f"i32 {min(n, lanes(source) - 1)}" for n in range(lanes(target)))
    return f"shufflevector {source} {value}, {source} poison, <{lanes(target)} x i32> <{picks}>"


def marked_input(ty: str, name: str, is_uniform: bool) -> Iterator[str]:
    steps = conversions(ty)
    bank = "s" if is_uniform and bits(ty) <= 32 * MOST_UNIFORM_WORDS else "v"
    yield f'%{name}.0 = call {steps[0][2]} asm sideeffect "; in {name} $0", "={bank}"()'
    for n in range(1, len(steps)):
        yield f"%{name}{f'.{n}' * (n + 1 < len(steps))} = {cast(steps[n][0], f'%{name}.{n - 1}', steps[n - 1][2], steps[n][2])}"


def marked_output(ty: str, name: str) -> Iterator[str]:
    steps = conversions(ty)
    for n in reversed(range(1, len(steps))):
        yield f"%{name}.{n - 1} = " + cast(
            steps[n][1], f"%{name}{f'.{n}' * (n + 1 < len(steps))}", steps[n][2], steps[n - 1][2]
        )
    yield f'call void asm sideeffect "; out {name} $0", "v"({steps[0][2]} %{name}.0)'


def fitted_to_shape(name: str, chosen: list[str], usual: list[int]) -> list[int]:
    """Some immediates say what the types say."""
    if "mfma.scale" in name:
        return [{8: 0, 6: 2, 4: 4}[lanes(factor)] for factor in chosen] + usual[2:]
    if ".image." in name and chosen and chosen[0][0] == "{":
        return [*usual[:-2], 1, usual[-1]]
    if ".image." in name and chosen and usual[:1] == [15]:
        return [(1 << lanes(chosen[0])) - 1, *usual[1:]]
    return usual


def is_other_dimension(name: str) -> bool:
    """Whether it differs from an operation on flat images only in its number of coordinates."""
    return bool(re.search(r"image.*\.(1d|3d|cube|[12]darray|2darraymsaa)\b", name))


def variations(declaration: Declaration, mask: str) -> Iterator[tuple[Case, bool]]:
    """The usual call for each choice of types, marked as such. With the first, immediates and constant operands vary."""
    name = declaration.name
    for number, chosen in enumerate(shapes(declaration, mask)):
        results, types = declaration.types(chosen)
        result = "void" if not results else results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
        positions = [n for n in declaration.immediates if types[n][0] == "i"]
        options = immediates(name, [types[n] for n in positions])
        usual = dict(zip(positions, map(str, fitted_to_shape(name, chosen, [values[0] for values in options]))))
        usual |= {
            n: "none" if ty == "token" else "0.5"
            for n, ty in enumerate(types)
            if ty == "token" or n in declaration.immediates and n not in usual
        }
        notes = [
            dict(zip((n for n, ty in enumerate(types) if ty == "metadata"), cycle(choice.split(";"))))
            for choice in look_up(METADATA, name) or []
        ]
        changes = list(notes)
        if number == 0 and is_other_dimension(name):
            largest = [max(value for value in values if value < 16) for values in options]
            changes += [
                dict(zip(positions, map(str, edge))) for edge in ([0] * len(options), [1] * len(options), largest)
            ]
        elif number == 0:
            changes += [notes[0] | {n: str(value)} for n, values in zip(positions, options) for value in values]
        if number == 0 and name.startswith("amdgcn") and not is_other_dimension(name):
            numbers = [n for n, ty in enumerate(types) if n not in usual and ty in ("i32", "i1", "float")]
            changes += [
                {n: "zeroinitializer" for n in some} for some in ([numbers[-1:], numbers[-2:]] if numbers else [])
            ]
            changes += [{n: {"i32": "4100", "i1": "1", "float": "1.0"}[types[n]]} for n in numbers[-2:]]
        for change in changes:
            yield (
                Case(name, result, tuple((ty, (notes[0] | usual | change).get(n)) for n, ty in enumerate(types))),
                change is changes[0],
            )


def cases(declaration: Declaration, mask: str, in_every_context: bool) -> dict[Case, bool]:
    """Variations take turns at the contexts. Those that are marked tell whether a GPU has the intrinsic at all."""
    varied: dict[Case, bool] = {}
    for case, is_usual in variations(declaration, mask):
        varied.setdefault(case, is_usual)
    first, *others = varied
    repeats = len(CONTEXTS) - len(others) * is_other_dimension(declaration.name) if in_every_context else 1
    found: dict[Case, bool] = {}
    for turn, case in enumerate([first] * max(repeats, 1) + others):
        convention, is_uniform = CONTEXTS[(zlib.crc32(declaration.name.encode()) + turn) % len(CONTEXTS)]
        placed = replace(case, convention=convention, is_uniform=is_uniform and any(case.inputs()))
        found.setdefault(placed, varied[case] and (case is not first or turn < 3))
    return found
