//! Short names for common operations. All of them fold.

use super::Builder;
use crate::*;

macro_rules! binary {
    ($($name:ident $opcode:ident,)*) => {$(
        #[inline]
        pub fn $name(&mut self, a: Reg, b: Reg) -> Reg {
            self.binary(op::$opcode, a, b)
        }
    )*};
}

macro_rules! casts {
    ($($name:ident $opcode:ident,)*) => {$(
        /// The value itself where it has the type already.
        #[inline]
        pub fn $name(&mut self, ty: Ty, value: Reg) -> Reg {
            self.cast(op::$opcode, ty, value)
        }
    )*};
}

impl Builder<'_> {
    binary! {
        add G_ADD, sub G_SUB, mul G_MUL, and G_AND, or G_OR, xor G_XOR, shl G_SHL, lshr G_LSHR, ashr G_ASHR,
        ptr_add G_PTR_ADD, fadd G_FADD, fsub G_FSUB, fmul G_FMUL,
    }

    casts! { trunc G_TRUNC, zext G_ZEXT, sext G_SEXT, anyext G_ANYEXT, bitcast G_BITCAST, }

    /// An operation whose result has the type of its input.
    #[inline]
    pub fn unary(&mut self, opcode: Opcode, value: Reg) -> Reg {
        self.op(opcode, self.ty(value), &operands![value])
    }

    /// An operation whose result has the type of its first input.
    #[inline]
    pub fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.op(opcode, self.ty(a), &operands![a, b])
    }

    /// An operation whose result has the type of its first input.
    #[inline]
    pub fn ternary(&mut self, opcode: Opcode, a: Reg, b: Reg, c: Reg) -> Reg {
        self.op(opcode, self.ty(a), &operands![a, b, c])
    }

    /// [`binary`](Self::binary) with a constant of the same type.
    pub fn binary_imm(&mut self, opcode: Opcode, value: Reg, constant: i64) -> Reg {
        let constant = self.constant(self.ty(value), constant);
        self.binary(opcode, value, constant)
    }

    /// A shift by a constant, which has 32 bits for a wider value and else the value's own type.
    pub fn shift(&mut self, opcode: Opcode, value: Reg, amount: u32) -> Reg {
        if amount == 0 && self.reuse(value).is_some() {
            return value;
        }
        let ty = self.ty(value);
        let amount = self.constant(ty.with_element(Ty::scalar(ty.element_bits().min(32))), amount.into());
        self.binary(opcode, value, amount)
    }

    pub fn not(&mut self, value: Reg) -> Reg {
        self.binary_imm(op::G_XOR, value, -1)
    }

    pub fn neg(&mut self, value: Reg) -> Reg {
        let zero = self.constant(self.ty(value), 0);
        self.sub(zero, value)
    }

    /// Clears all but the low `width` bits of each lane.
    pub fn zext_in_reg(&mut self, value: Reg, width: u32) -> Reg {
        let words: smallvec::SmallVec<[u64; 4]> = (0..width).step_by(64).map(|at| bits::mask(width - at)).collect();
        let mask = self.wide_constant(self.ty(value), &words);
        self.and(value, mask)
    }

    /// Copies bit `width - 1` of each lane into those above it.
    pub fn sext_in_reg(&mut self, value: Reg, width: u32) -> Reg {
        let ty = self.ty(value);
        if width >= ty.element_bits() {
            value
        } else {
            self.op(op::G_SEXT_INREG, ty, &operands![value, i64::from(width)])
        }
    }

    pub fn icmp(&mut self, predicate: IntPredicate, a: Reg, b: Reg) -> Reg {
        self.op(op::G_ICMP, self.ty(a).with_element(Ty::S1), &operands![predicate, a, b])
    }

    pub fn icmp_imm(&mut self, predicate: IntPredicate, value: Reg, constant: i64) -> Reg {
        let constant = self.constant(self.ty(value), constant);
        self.icmp(predicate, value, constant)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, a: Reg, b: Reg) -> Reg {
        self.op(op::G_FCMP, self.ty(a).with_element(Ty::S1), &operands![predicate, a, b])
    }

    pub fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        self.op(op::G_SELECT, self.ty(if_true), &operands![condition, if_true, if_false])
    }

    /// A cast, or the value itself where it has the type already.
    #[inline]
    pub fn cast(&mut self, opcode: Opcode, ty: Ty, value: Reg) -> Reg {
        if self.ty(value) == ty { value } else { self.op(opcode, ty, &operands![value]) }
    }

    /// Truncates, or extends with `extension`, as the widths demand.
    pub fn resize(&mut self, extension: Opcode, ty: Ty, value: Reg) -> Reg {
        let narrows = ty.element_bits() < self.ty(value).element_bits();
        self.cast(if narrows { op::G_TRUNC } else { extension }, ty, value)
    }

    /// The same bits as another type of the same size, between pointers and integers too.
    pub fn reinterpret(&mut self, ty: Ty, mut value: Reg) -> Reg {
        let as_integers = |ty: Ty| ty.with_element(Ty::scalar(ty.element_bits()));
        if self.ty(value) != ty {
            value = self.cast(op::G_PTRTOINT, as_integers(self.ty(value)), value);
            value = self.bitcast(as_integers(ty), value);
        }
        self.cast(op::G_INTTOPTR, ty, value)
    }

    /// A copy into a register of the builder's bank or class.
    pub fn copy(&mut self, ty: Ty, source: impl Into<Operand>) -> Reg {
        self.emit(op::COPY, ty, &[source.into()])
    }

    pub fn copy_to_phys(&mut self, target: PhysReg, source: Reg) -> Inst {
        self.func.insert(self.at, op::COPY, &[Operand::Phys(target, RegUse::DEF)], &[source.into()], self.origin)
    }

    /// Calls an intrinsic that has one result.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Ty, arguments: &[Operand]) -> Reg {
        let result = self.new_reg(ty);
        self.call_intrinsic(intrinsic, &[result], arguments);
        result
    }

    pub fn call_intrinsic(&mut self, intrinsic: Intrinsic, results: &[Reg], arguments: &[Operand]) -> Inst {
        let mut inputs = smallvec::SmallVec::<[Operand; 8]>::from_slice(&[intrinsic.into()]);
        inputs.extend_from_slice(arguments);
        self.inst(self.func.isa.intrinsics[intrinsic.index()].opcode(), results, &inputs)
    }

    /// `pointer`, moved by a constant number of bytes.
    pub fn offset_pointer(&mut self, pointer: Reg, bytes: i64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let offset = self.constant(self.ty(pointer).as_scalar(), bytes);
        self.ptr_add(pointer, offset)
    }

    /// `opcode` is `G_LOAD` or one of the extending loads.
    pub fn load(&mut self, opcode: Opcode, ty: Ty, pointer: Reg, memory: MemOperand) -> Reg {
        let result = self.new_reg(ty);
        let inst = self.inst(opcode, &[result], &operands![pointer]);
        self.func.set_memory(inst, &[memory]);
        result
    }

    pub fn store(&mut self, value: Reg, pointer: Reg, memory: MemOperand) -> Inst {
        let inst = self.inst(op::G_STORE, &[], &operands![value, pointer]);
        self.func.set_memory(inst, &[memory]);
        inst
    }
}
