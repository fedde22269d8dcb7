"""Every operation of LLVM IR on many types, each as one small function."""
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Case:
    """A function whose body leaves its result in `%r`. The arguments are `%a`, `%b` and so on."""

    name: str
    result: str
    arguments: tuple[str, ...]
    body: str
    attributes: str = ""
    convention: str = ""

    def text(self, uniform: bool) -> str:
        arguments = ", ".join(f"{ty}{' inreg' * uniform} %{chr(97 + n)}" for n, ty in enumerate(self.arguments))
        end = "ret void" if self.result == "void" else f"ret {self.result} %r"
        name = re.sub(r"\W+", "_", f"{self.name}_{'uniform' if uniform else 'divergent'}")
        return f"define {self.convention} {self.result} @{name}({arguments}) {self.attributes} {{\n{self.body}\n{end}\n}}\n"


def vectors(*shapes: str) -> list[str]:
    return [f"<{shape.replace('x', ' x ', 1)}>" for shape in shapes]


SCALARS = [f"i{bits}" for bits in (1, 2, 7, 8, 16, 17, 24, 32, 33, 48, 64, 65, 96, 128, 129, 256)]
HUGE = ["i511", "i1024"]
VECTORS = vectors("2xi1", "5xi1", "3xi4", "2xi8", "3xi8", "4xi8", "9xi8", "2xi16", "3xi16", "4xi16", "7xi16", "3xi24",
                  "2xi32", "3xi32", "13xi32", "2xi64", "3xi64", "2xi65", "2xi128")
LONG = vectors("64xi8", "33xi16", "16xi32", "32xi32", "37xi32", "16xi64", "19xi64", "67xi1")
# LLVM 22 translates no operation on bfloat.
FLOATS = ["half", "float", "double"] + vectors("2xhalf", "3xhalf", "4xhalf", "2xfloat", "5xfloat", "2xdouble")
POINTERS = [f"ptr addrspace({space})" for space in (0, 1, 3, 4, 5, 6)]
INTEGERS = SCALARS + VECTORS
EVERY_TYPE = INTEGERS + HUGE + LONG + FLOATS + POINTERS + vectors("2xptr addrspace(1)", "3xptr addrspace(3)")
FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
FLUSHED = '"denormal-fp-math"="preserve-sign,preserve-sign"'


def element(ty: str) -> str:
    return ty[1:-1].split(" x ")[1] if ty[0] == "<" else ty


def lanes(ty: str) -> int:
    return int(ty[1:].split()[0]) if ty[0] == "<" else 1


def like(ty: str, new_element: str) -> str:
    return f"<{lanes(ty)} x {new_element}>" if ty[0] == "<" else new_element


def width(ty: str) -> int:
    return FLOAT_BITS.get(element(ty)) or int(element(ty)[1:])


def constant(ty: str, value: int) -> str:
    value %= 1 << width(ty)
    return f"splat ({element(ty)} {value})" if ty[0] == "<" else str(value)


def call(name: str, result: str, arguments: list[str], extra: str = "", flags: str = "", attributes: str = "") -> Case:
    passed = ", ".join(f"{ty} %{chr(97 + n)}" for n, ty in enumerate(arguments))
    body = f"%r = call {flags} {result} @llvm.{name}({passed}{extra})"
    label = f"{name} {result} {' '.join(dict.fromkeys(arguments))} {extra} {flags} {'flushed' * bool(attributes)}"
    return Case(label, result, tuple(arguments), body, attributes)


def integers() -> Iterator[Case]:
    for ty in INTEGERS + HUGE:
        flag, bits = like(ty, "i1"), width(ty)
        for op in "add sub mul udiv sdiv urem srem and or xor".split():
            yield Case(f"{op} {ty}", ty, (ty, ty), f"%r = {op} {ty} %a, %b")
        for op, value in product("mul udiv sdiv urem srem".split(), (1, 7, 16, -1, -10)):
            if value % (1 << bits) and ty not in HUGE:
                yield Case(f"{op} {ty} by {value}".replace("-", "minus"), ty, (ty,), f"%r = {op} {ty} %a, {constant(ty, value)}")
        for op in ("shl", "lshr", "ashr"):
            in_range = f"%n = and {ty} %b, {constant(ty, (1 << bits.bit_length() - 1) - 1)}"
            yield Case(f"{op} {ty}", ty, (ty, ty), f"{in_range}\n%r = {op} {ty} %a, %n")
            for amount in {1 % bits, bits // 2, bits - 1}:
                yield Case(f"{op} {ty} by {amount}", ty, (ty,), f"%r = {op} {ty} %a, {constant(ty, amount)}")
        for predicate in "eq ne ult uge slt sle".split():
            yield Case(f"{predicate} {ty}", flag, (ty, ty), f"%r = icmp {predicate} {ty} %a, %b")


def integer_intrinsics() -> Iterator[Case]:
    for ty in INTEGERS + HUGE:
        for name in "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat".split():
            yield call(name, ty, [ty, ty])
        for name in "sadd uadd ssub usub smul umul".split():
            yield call(f"{name}.with.overflow", f"{{{ty}, {like(ty, 'i1')}}}", [ty, ty])
        for name in ("fshl", "fshr"):
            yield call(name, ty, [ty, ty, ty])
            yield Case(f"{name} rotate {ty}", ty, (ty, ty), f"%r = call {ty} @llvm.{name}({ty} %a, {ty} %a, {ty} %b)")
            yield call(name, ty, [ty, ty], f", {ty} {constant(ty, 41)}")
        for name, poison in product(("abs", "ctlz", "cttz"), ("false", "true")):
            yield call(name, ty, [ty], f", i1 {poison}")
        for name in ["ctpop", "bitreverse"] + ["bswap"] * (width(ty) % 16 == 0):
            yield call(name, ty, [ty])
        for name in ("scmp", "ucmp"):
            yield call(name, like(ty, "i8"), [ty, ty])
    for ty, name in product(["i8", "i32", "i64", "<2 x i16>"], "smul umul sdiv udiv".split()):
        yield call(f"{name}.fix", ty, [ty, ty], ", i32 3")
        yield call(f"{name}.fix.sat", ty, [ty, ty], ", i32 3")


def floats() -> Iterator[Case]:
    modes = [("", ""), ("fast", ""), ("", FLUSHED)]
    for ty, (flags, attributes) in product(FLOATS, modes):
        label = f"{ty} {flags} {'flushed' * bool(attributes)}"
        for op in "fadd fsub fmul fdiv frem".split():
            yield Case(f"{op} {label}", ty, (ty, ty), f"%r = {op} {flags} {ty} %a, %b", attributes)
        yield Case(f"fneg {label}", ty, (ty,), f"%r = fneg {flags} {ty} %a", attributes)
        unary = "fabs sqrt floor ceil trunc rint nearbyint round roundeven canonicalize".split()
        binary = "minnum maxnum minimum maximum minimumnum maximumnum copysign".split()
        if element(ty) != "double":
            unary, binary = unary + "exp exp2 exp10 log log2 log10 sin cos".split(), binary + ["pow"]
        for names, arity in ((unary, 1), (binary, 2), (["fma", "fmuladd"], 3)):
            yield from (call(name, ty, [ty] * arity, "", flags, attributes) for name in names)
    for ty in FLOATS:
        for predicate in "false oeq olt oge one ord uno ueq ule ugt une true".split():
            yield Case(f"{predicate} {ty}", like(ty, "i1"), (ty, ty), f"%r = fcmp {predicate} {ty} %a, %b")
        for classes in (3, 96, 264, 519, 1):
            yield call("is.fpclass", like(ty, "i1"), [ty], f", i32 {classes}")
        for exponent in ("i16", "i32", "i64"):
            yield call("ldexp", ty, [ty, like(ty, exponent)])
        yield call("frexp", f"{{{ty}, {like(ty, 'i32')}}}", [ty])
        yield call("modf", f"{{{ty}, {ty}}}", [ty])
        yield call("powi", ty, [ty], ", i32 5")
        if element(ty) != "double":
            yield call("powi", ty, [ty, "i32"])
            yield call("sincos", f"{{{ty}, {ty}}}", [ty])
        for name, result in product("lrint llrint lround".split(), ("i32", "i64")):
            yield call(name, like(ty, result), [ty])
        for name, arity in (("fadd", 2), ("fsub", 2), ("fmul", 2), ("fdiv", 2), ("fma", 3), ("sqrt", 1)):
            strict = ', metadata !"round.tonearest", metadata !"fpexcept.strict"'
            yield call(f"experimental.constrained.{name}", ty, [ty] * arity, strict, attributes="strictfp")


def conversions() -> Iterator[Case]:
    def cast(op: str, source: str, result: str) -> Case:
        return Case(f"{op} {source} to {result}", result, (source,), f"%r = {op} {source} %a to {result}")

    for ty, other in product(INTEGERS + HUGE, "i1 i8 i16 i24 i32 i64 i65 i128".split()):
        if width(other) != width(ty):
            ops = ["trunc"] if width(other) < width(ty) else ["zext", "sext"]
            yield from (cast(op, ty, like(ty, other)) for op in ops)
    for ty in FLOATS:
        for other in "i1 i8 i16 i24 i32 i48 i64 i128".split():
            yield from (cast(op, ty, like(ty, other)) for op in ("fptosi", "fptoui"))
            yield from (cast(op, like(ty, other), ty) for op in ("sitofp", "uitofp"))
            yield from (call(f"{op}.sat", like(ty, other), [ty]) for op in ("fptosi", "fptoui"))
        for other in FLOAT_BITS:
            if width(other) != width(ty):
                yield cast("fptrunc" if width(other) < width(ty) else "fpext", ty, like(ty, other))
    for a, b in product(INTEGERS + LONG + FLOATS + vectors("16xi1", "32xi1", "8xi8", "6xi16", "8xi4"), repeat=2):
        if a != b and lanes(a) * width(a) == lanes(b) * width(b):
            yield cast("bitcast", a, b)
    for pointer in POINTERS:
        for ty in ("i16", "i32", "i64", "i128"):
            yield from (cast("ptrtoint", pointer, ty), cast("inttoptr", ty, pointer))
            yield Case(f"index {pointer} {ty}", pointer, (pointer, ty), f"%r = getelementptr [3 x i32], {pointer} %a, {ty} %b")
        yield Case(f"compare {pointer}", "i1", (pointer, pointer), f"%r = icmp ult {pointer} %a, %b")
        if pointer != POINTERS[0]:
            yield from (cast("addrspacecast", pointer, POINTERS[0]), cast("addrspacecast", POINTERS[0], pointer))


def moves() -> Iterator[Case]:
    for ty in EVERY_TYPE:
        yield Case(f"select {ty}", ty, ("i1", ty, ty), f"%r = select i1 %a, {ty} %b, {ty} %c")
        yield Case(f"freeze {ty}", ty, (ty,), f"%r = freeze {ty} %a")
        yield Case(f"loop {ty}", ty, ("i2", ty, ty), f"""entry:\nbr label %loop\nloop:
            %n = phi i2 [%a, %entry], [%m, %loop]\n%r = phi {ty} [%b, %entry], [%s, %loop]
            %s = phi {ty} [%c, %entry], [%r, %loop]\n%m = add i2 %n, 1\n%done = icmp eq i2 %m, 0
            br i1 %done, label %end, label %loop\nend:""")
        yield Case(f"call {ty}", ty, ("ptr", ty), f"%r = call {ty} %a({ty} %b)")
        yield Case(f"tail call {ty}", ty, (ty,), f"%r = tail call {ty} @call_{re.sub(r'[^a-z0-9]', '', ty)}({ty} %a)")
        if ty[0] != "<":
            continue
        lane, count = element(ty), lanes(ty)
        yield Case(f"select lanes {ty}", ty, (like(ty, "i1"), ty, ty), f"%r = select {like(ty, 'i1')} %a, {ty} %b, {ty} %c")
        for index in ("1", "%n"):
            in_range = f"%n = urem i32 %a, {count}\n"
            yield Case(f"extract {ty} {index}", lane, ("i32", ty), f"{in_range}%r = extractelement {ty} %b, i32 {index}")
            yield Case(f"insert {ty} {index}", ty, ("i32", ty, lane), f"{in_range}%r = insertelement {ty} %b, {lane} %c, i32 {index}")
        for length in {1, 3, 4, count}:
            mask = ", ".join(f"i32 {(7 * n + 3) % (2 * count)}" for n in range(length))
            yield Case(f"shuffle {ty} to {length}", f"<{length} x {lane}>", (ty, ty),
                       f"%r = shufflevector {ty} %a, {ty} %b, <{length} x i32> <{mask}>")
        if ty in FLOATS:
            yield from (call(f"vector.reduce.{op}", lane, [ty]) for op in "fmin fmax fminimum fmaximum".split())
            for op, flags in product(("fadd", "fmul"), ("", "reassoc")):
                yield call(f"vector.reduce.{op}", lane, [lane, ty], flags=flags)
        elif lane[0] == "i":
            yield from (call(f"vector.reduce.{op}", lane, [ty]) for op in "add mul and or xor smin umax".split())


def memory() -> Iterator[Case]:
    for ty, pointer, align in product(EVERY_TYPE, POINTERS, (1, 2, 4, 16)):
        label = f"{ty} {pointer} align {align}"
        yield Case(f"load {label}", ty, (pointer,), f"%r = load {ty}, {pointer} %a, align {align}")
        if pointer not in (POINTERS[3], POINTERS[5]):
            yield Case(f"store {label}", "void", (pointer, ty), f"store {ty} %b, {pointer} %a, align {align}")
    for to, source, size in product(POINTERS[:3] + POINTERS[4:5], POINTERS[:5], ("0", "3", "40", "1000", "%n")):
        for name in ("memcpy", "memmove"):
            yield Case(f"{name} {to} {source} {size}", "void", (to, source, "i6"),
                       f"%n = zext i6 %c to i32\ncall void @llvm.{name}({to} %a, {source} %b, i32 {size}, i1 false)")
        if source == to:
            yield Case(f"memset {to} {size}", "void", (to, "i8", "i6"),
                       f"%n = zext i6 %c to i32\ncall void @llvm.memset({to} %a, i8 %b, i32 {size}, i1 false)")
    for size, align in product(("5", "%n"), (4, 256)):
        yield Case(f"alloca {size} {align}", "i32", ("i4", "i32"), f"""%m = zext i4 %a to i32\n%n = add i32 %m, 1
            %p = alloca i32, i32 {size}, align {align}, addrspace(5)\nstore volatile i32 %b, ptr addrspace(5) %p
            %r = load volatile i32, ptr addrspace(5) %p""")


def atomics() -> Iterator[Case]:
    on_integers = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split()
    on_floats = "fadd fsub fmin fmax fminimum fmaximum".split()
    operations = [*product(on_integers, ("i8", "i16", "i32", "i64")),
                  *product(on_floats, ("half", "float", "double", "<2 x half>")),
                  *product(["xchg"], ("float", "double", "ptr", POINTERS[2]))]
    harmless = ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}, !amdgpu.ignore.denormal.mode !{}"
    for pointer in POINTERS[:3]:
        for (op, ty), used in product(operations, (True, False)):
            yield Case(f"atomic {op} {ty} {pointer} {used}", ty if used else "void", (pointer, ty),
                       f'%r = atomicrmw {op} {pointer} %a, {ty} %b syncscope("agent") seq_cst{harmless}')
        for ty in ("i8", "i16", "i32", "i64", "ptr"):
            yield Case(f"cmpxchg {ty} {pointer}", f"{{{ty}, i1}}", (pointer, ty, ty),
                       f"%r = cmpxchg {pointer} %a, {ty} %b, {ty} %c acq_rel monotonic")
        for ty in ("i8", "i16", "half", "i32", "float", "i64", "ptr"):
            yield Case(f"load atomic {ty} {pointer}", ty, (pointer,), f"%r = load atomic {ty}, {pointer} %a acquire, align 8")
            yield Case(f"store atomic {ty} {pointer}", "void", (pointer, ty), f"store atomic {ty} %b, {pointer} %a release, align 8")
    for scope in ("singlethread", "wavefront", "workgroup", "agent", "one-as"):
        yield Case(f"fence {scope}", "void", (), f'fence syncscope("{scope}") seq_cst')


FAMILIES = [integers, integer_intrinsics, floats, conversions, moves, memory, atomics]
