"""Operations on values. An operand that would give poison is brought into range first."""

from .types import BFLOAT, DOUBLE, FLOAT, HALF, I1, I8, I16, I32, I64, ODD, Type, integer, number, structure, vector
from .values import Value, Values

PLAIN = "add sub mul and or xor".split()
INT_PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge".split()
FLOAT_PREDICATES = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno".split()
OF_TWO = "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split()
OVERFLOWING = "sadd uadd ssub usub smul umul".split()
REDUCTIONS = "add mul and or xor smin smax umin umax".split()


class Arithmetic(Values):
    def compute(self) -> Value:
        ty = self.rng.choice(self.palette)
        if self.chance(0.12) or ty.kind == "pointer":
            return self.select(self.obtain(ty.of(I1) if ty.is_vector and self.chance(0.5) else I1), *self.two(ty))
        if ty.kind == "aggregate" or ty.parts and self.chance(0.4):
            return self.rearrange(ty)
        return self.of_floats(ty) if ty.kind == "float" else self.of_integers(ty)

    def two(self, ty: Type) -> tuple[Value, Value]:
        return self.obtain(ty), self.obtain(ty)

    def compare(self, ty: Type) -> Value:
        name, predicates = ("fcmp", FLOAT_PREDICATES) if ty.kind == "float" else ("icmp", INT_PREDICATES)
        return self.binary(f"{name} {self.rng.choice(predicates)}", *self.two(ty))

    def rearrange(self, ty: Type) -> Value:
        whole, count, choice = self.obtain(ty), len(ty.parts), self.rng.choice
        index = self.rng.randrange(count)
        match self.rng.randrange(7 if ty.is_vector else 3):
            case 0:
                return self.extract(whole, index)
            case 1:
                return self.insert(whole, self.obtain(ty.parts[index]), index)
            case 2:
                return self.emit(ty, f"freeze {whole}")
            case 3:
                place = self.below(self.obtain(choice((I8, I32, I64))), count)
                return self.emit(ty.parts[0], f"extractelement {whole}, {place}")
            case 4:
                place = self.below(self.obtain(I32), count)
                return self.emit(ty, f"insertelement {whole}, {self.obtain(ty.parts[0])}, {place}")
            case 5 if ty.kind == "int":
                return self.intrinsic(ty.parts[0], f"vector.reduce.{choice(REDUCTIONS)}.{ty.suffix}", whole)
        length = choice((count, count, 2, 3, 4))
        mask = ", ".join(f"i32 {self.rng.randrange(2 * count)}" for _ in range(length))
        text = f"shufflevector {whole}, {self.obtain(ty)}, {vector(I32, length)} <{mask}>"
        return self.emit(vector(ty.parts[0], length), text)

    def of_integers(self, ty: Type) -> Value:
        choice, suffix = self.rng.choice, ty.suffix
        match self.rng.randrange(16):
            case 0 | 1 if ty.bits > 1:
                amount = self.below(self.obtain(ty), ty.bits if ty.bits <= 32 else 1 << ty.bits.bit_length() - 1)
                return self.binary(choice(("shl", "lshr", "ashr")), self.obtain(ty), amount)
            case 2:
                return self.binary(choice(("shl", "lshr", "ashr")), self.obtain(ty), self.rng.randrange(ty.bits))
            case 3 if ty.bits > 2 and (ty.size <= 64 or self.chance(0.2)):
                dividend, divisor = self.two(ty)
                is_safe = self.binary("icmp ugt", self.binary("add", divisor, 1), 1)
                divisor = self.select(is_safe, divisor, Value(ty, number(ty, 3)))
                return self.binary(choice(("udiv", "sdiv", "urem", "srem")), dividend, divisor)
            case 4:
                return self.compare(ty)
            case 5 | 6:
                return self.resize(self.obtain(ty), ty.of(choice((I1, I8, I16, I32, I64, *(() if ty.parts else ODD)))))
            case 7:
                return self.intrinsic(ty, f"{choice(OF_TWO)}.{suffix}", *self.two(ty))
            case 8:
                name = f"{choice(OVERFLOWING)}.with.overflow.{suffix}"
                return self.intrinsic(structure(ty, ty.of(I1)), name, *self.two(ty))
            case 9:
                return self.intrinsic(ty, f"{choice(('ctlz', 'cttz', 'abs'))}.{suffix}", self.obtain(ty), "i1 false")
            case 10:
                name = choice(("ctpop", "bitreverse", "bswap" if ty.bits % 16 == 0 else "ctpop"))
                return self.intrinsic(ty, f"{name}.{suffix}", self.obtain(ty))
            case 11:
                return self.intrinsic(ty, f"{choice(('fshl', 'fshr'))}.{suffix}", *self.two(ty), self.obtain(ty))
            case 12 if ty.size % 16 == 0 and ty.size <= 128:
                element = choice((I8, I16, HALF))
                return self.cast("bitcast", self.obtain(ty), vector(element, ty.size // element.bits))
            case 13 if ty.bits <= 64:
                return self.cast(choice(("sitofp", "uitofp")), self.obtain(ty), ty.of(choice((HALF, FLOAT, DOUBLE))))
        return self.binary(choice(PLAIN), *self.two(ty))

    def of_floats(self, ty: Type) -> Value:
        """Only what IEEE 754 defines to the last bit."""
        choice, suffix = self.rng.choice, ty.suffix
        match self.rng.randrange(12):
            case 0:
                return self.compare(ty)
            case 1:
                return self.emit(ty, f"fneg {self.obtain(ty)}")
            case 2:
                name = choice(("fabs", "floor", "ceil", "trunc", "rint", "round"))
                return self.intrinsic(ty, f"{name}.{suffix}", self.obtain(ty))
            case 3:
                return self.intrinsic(ty, f"copysign.{suffix}", self.obtain(ty), self.without_nan(self.obtain(ty)))
            case 4:
                other = ty.of(choice((HALF, BFLOAT, DOUBLE)) if ty.bits == 32 else FLOAT)
                return self.cast("fpext" if other.bits > ty.bits else "fptrunc", self.obtain(ty), other)
            case 5:
                result = ty.of(integer(choice((8, 16, 32, 64))))
                name = f"{choice(('fptosi', 'fptoui'))}.sat.{result.suffix}.{suffix}"
                return self.intrinsic(result, name, self.obtain(ty))
            case 6 if ty.bits > 16:
                return self.intrinsic(ty, f"fma.{suffix}", *self.two(ty), self.obtain(ty))
            case 7 if ty.bits > 16:
                return self.binary("fdiv", *self.two(ty))
            case 8:
                return self.intrinsic(ty, f"{choice(('minimum', 'maximum'))}.{suffix}", *self.two(ty))
        return self.binary(choice(("fadd", "fsub", "fmul")), *self.two(ty))
