"""A kernel with its callees, its variables and its launch."""

from dataclasses import dataclass
from random import Random

from .functions import Function, Signature
from .memory import BYTES, REGION, WORDS, Module
from .types import FLOAT, GLOBAL, I8, I16, I32, I64, LDS, PRIVATE, Type, any_type, constant, pointer, vector

KERNEL_PARAMETERS = (I8, I16, I32, I32, I64, vector(I16, 2), vector(I32, 2), vector(I32, 4))
INLINING = ("", "", "noinline ", "alwaysinline ", "alwaysinline ")


@dataclass
class Program:
    seed: int
    kernel: str
    text: str
    lanes: int
    # The first argument, with `REGION` bytes for each lane.
    buffer: bytes
    values: list[tuple[Type, bytes]]


def signature(rng: Random, palette: list[Type]) -> Signature:
    results = [ty for ty in palette if not ty.has_pointer]
    own = Signature(rng.choice((None, I32, *results)), [(I32, "")], rng.choice(("", "", "fastcc ")))
    for ty in rng.choices(palette, k=rng.choice((0, 1, 2, 3, 5, 20 if rng.random() < 0.4 else 1))):
        is_short = ty.kind == "int" and ty.bits < 32 and not ty.parts
        own.parameters.append((ty, rng.choice(("", "signext ", "zeroext ")) if is_short else ""))
    extras = [(pointer(PRIVATE), f"byval({BYTES}) align 8 "), *((ty, "inreg ") for ty in (I16, I32, I64, FLOAT))]
    for extra in rng.choices(extras, (4, 1, 1, 1, 1), k=rng.choice((0, 0, 1, 2))):
        own.parameters.insert(rng.randint(1, len(own.parameters)), extra)
    if own.result is None and rng.random() < 0.8:
        own.stored_result = rng.choice(results)
        own.parameters.insert(1, (pointer(PRIVATE), f"sret({own.stored_result}) "))
    return own


def generate(seed: int) -> Program:
    rng = Random(seed)
    module = Module(f"p{seed}", lanes=70 if rng.random() < 0.03 else rng.randint(3, 8))
    palette = [I32, *(any_type(rng) for _ in range(rng.randint(1, 4)))]
    callees: list[Signature] = []
    functions: list[str] = []
    for _ in range(rng.choice((0, 0, 1, 1, 2))):
        own = signature(rng, palette)
        for _ in range(2 if rng.random() < 0.15 else 1):
            name, recurses = f"@{module.name}.f{len(functions)}", rng.random() < 0.15
            function = Function(rng, palette, module, own, callees)
            head = f"{rng.choice(('', 'internal '))}{own.spell(name, function.parameters)}"
            body = function.text(name, rng.choice((1, 1, 2, 4, 6)), recurses)
            functions.append(f"define {head} {'' if recurses else rng.choice(INLINING)}{{\n{body}\n}}")
            own.names.append(name)
        callees.append(own)

    types = [pointer(GLOBAL), *rng.choices(KERNEL_PARAMETERS, k=rng.randint(1, 4))]
    preloaded = rng.choice((0, 0, 2, len(types)))
    own = Signature(None, [(ty, "inreg " * (at < preloaded)) for at, ty in enumerate(types)], "amdgpu_kernel ")
    kernel = Function(rng, palette, module, own, callees)
    body = kernel.text("", rng.choice((1, 3, 5, 7, 9, 14)), recurses=False)
    functions.append(
        f"define {own.spell(f'@{module.name}', kernel.parameters)} {{\n{with_lds_set(body, module, rng)}\n}}"
    )

    prefix, lanes = f"@{module.name}", module.lanes
    variables = [
        f"{prefix}.uniform = addrspace({GLOBAL}) externally_initialized global i32 {rng.getrandbits(31)}",
        f"{prefix}.total = internal addrspace({GLOBAL}) global [{lanes} x i32] zeroinitializer",
        f"{prefix}.global = addrspace({GLOBAL}) global [{lanes} x {BYTES}] zeroinitializer, align 8",
        f"{prefix}.lds = internal addrspace({LDS}) global [{lanes} x {BYTES}] poison, align 8",
    ]
    text = "\n".join([*variables, *module.definitions, *functions, ""])
    values = [(ty, rng.randbytes(ty.size // 8)) for ty in types[1:]]
    return Program(seed, module.name, text, lanes, rng.randbytes(lanes * REGION), values)


def with_lds_set(body: str, module: Module, rng: Random) -> str:
    if not module.uses_lds:
        return body
    label, lane, rest = body.split("\n", 2)
    place = f"  %lds = getelementptr {BYTES}, {pointer(LDS)} @{module.name}.lds, i32 %lane"
    return f"{label}\n{lane}\n{place}\n  store {WORDS} {constant(rng, WORDS)}, {pointer(LDS)} %lds, align 8\n{rest}"
