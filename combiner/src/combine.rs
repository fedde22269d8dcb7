//! What a rule sees, and what the engine asks of a target.

use std::ops::{Deref, DerefMut};

use gmir::analysis::{BitsCache, KnownBits};
use gmir::backend::Legality;
use gmir::inquiry::{Needs, lacks, mismatch};
use gmir::{Builder, Function, Inst, InstFlags, Opcode, Operand, Reg, Target, Ty, bits, op};

use crate::Phases;
use crate::demanded::DemandedBits;

/// What the shared rules need to know of a target.
pub trait CombineTarget: Target + Sized + 'static {
    /// The fused or unfused multiply-add that is cheaper than its two parts and that may replace them.
    fn multiply_add(&self, ty: Ty, may_contract: bool) -> Option<Opcode>;

    /// Whether a 24-bit multiply beats the 32-bit one that defines `result`.
    fn prefers_mul24(&self, func: &Function, result: Reg, signed: bool, high: bool) -> bool;

    /// Bits 0 to 31, or 32 to 63, of the product of the low 24 bits of two words.
    fn build_mul24(&self, builder: &mut Builder<'_>, factors: [Reg; 2], signed: bool, high: bool) -> Reg;

    /// The bits of its inputs that an intrinsic or a target opcode reads.
    fn demanded_by(&self, func: &Function, inst: Inst) -> u64;
}

/// One instruction, the facts around it, and a [`Builder`] that stands before it, in the bank of its result.
pub struct Combine<'a, T> {
    pub(crate) builder: Builder<'a>,
    pub(crate) bits: &'a mut BitsCache,
    pub(crate) demanded: &'a DemandedBits,
    pub(crate) legality: Legality<T>,
    pub target: &'a T,
    pub phase: Phases,
    pub inst: Inst,
    pub opcode: Opcode,
    /// The first result, or for an instruction that has none, its first input.
    pub result: Reg,
    /// The type of `result`.
    pub ty: Ty,
}

impl<T: CombineTarget> Combine<'_, T> {
    #[inline]
    pub fn input(&self, index: usize) -> Reg {
        self.func.input(self.inst, index)
    }

    #[inline]
    pub fn inputs<const N: usize>(&self) -> [Reg; N] {
        self.func.input_regs(self.inst)
    }

    /// The two inputs in both orders.
    #[inline]
    pub fn commuted(&self) -> [[Reg; 2]; 2] {
        let [a, b] = self.inputs();
        [[a, b], [b, a]]
    }

    pub fn flags(&self) -> InstFlags {
        self.func.flags(self.inst)
    }

    /// The width of the result, if it is a scalar whose bits fit a word.
    #[inline]
    pub fn width(&self) -> Option<u32> {
        (self.ty.is_scalar() && self.ty.bits() <= 64).needs("a scalar of at most 64 bits").map(|()| self.ty.bits())
    }

    /// The definition of `reg`, if a rule may read its inputs from here. Once divergence is lowered, that holds only
    /// within the block: a scalar input of an instruction in a loop has moved on by the time that the loop ends.
    #[inline(always)]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        let def = self.func.def(reg)?;
        (self.phase != Phases::BANKED || self.func.block_of(def) == self.func.block_of(self.inst))
            .then_some(def)
            .or_else(|| mismatch(|| format!("{} to be computed in this block", self.func.reg_name(reg))))
    }

    /// The inputs of the definition of `reg`, if that has this opcode.
    #[inline(always)]
    pub fn matches<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        let func = &*self.func;
        func.def_with(reg, opcode)
            .or_else(|| mismatch(|| format!("{} to come from {}", func.reg_name(reg), func.isa.opcode_name(opcode))))?;
        self.def(reg).map(|def| func.input_regs(def))
    }

    /// Like [`matches`](Self::matches), where nothing else reads `reg`.
    #[inline]
    pub fn matches_once<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        let inputs = self.matches(reg, opcode)?;
        self.used_once(reg).map(|()| inputs)
    }

    /// `Some` if only one operand reads `reg`.
    #[inline]
    pub fn used_once(&self, reg: Reg) -> Option<()> {
        let condition = || format!("{} to have one use, not {}", self.func.reg_name(reg), self.func.use_count(reg));
        self.func.has_one_use(reg).then_some(()).or_else(|| lacks(condition))
    }

    /// Gives up on a pattern that has matched but for a constant.
    #[inline]
    pub fn lacks_constant<V>(&self, reg: Reg) -> Option<V> {
        lacks(|| format!("{} to be a constant", self.func.reg_name(reg)))
    }

    /// The inputs of `reg = opcode x, constant`; the constant is sign-extended.
    #[inline]
    pub fn matches_imm(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
        let [value, constant] = self.matches(reg, opcode)?;
        Some((value, self.func.splat_constant(constant).or_else(|| self.lacks_constant(constant))?))
    }

    /// The inputs of a shift by a constant that is in range.
    #[inline]
    pub fn matches_shift(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, u32)> {
        let [value, amount] = self.matches(reg, opcode)?;
        let amount = self.func.unsigned_constant(amount).or_else(|| self.lacks_constant(amount))?;
        (amount < self.ty(reg).bits().into()).needs("a shift by less than the width").map(|()| (value, amount as u32))
    }

    /// The `x` of `reg = xor x, -1`.
    #[inline]
    pub fn matches_not(&self, reg: Reg) -> Option<Reg> {
        self.matches_imm(reg, op::G_XOR)
            .and_then(|(value, constant)| (constant == -1).needs("an xor with -1").map(|()| value))
    }

    /// The opcode that defines `reg`.
    #[inline]
    pub fn opcode_of(&self, reg: Reg) -> Option<Opcode> {
        self.def(reg).map(|def| self.func.opcode(def))
    }

    #[inline]
    pub fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.builder.func, self.target, reg)
    }

    /// The bits of the result that anything reads. A rule may change the others.
    #[inline]
    pub fn demanded(&self) -> u64 {
        self.demanded.of(self.result) & bits::mask(self.ty.element_bits())
    }

    /// Whether every bit of `reg` is read, so that no rule has changed any.
    pub fn is_wholly_read(&self, reg: Reg) -> bool {
        !self.demanded.of(reg) & bits::mask(self.ty(reg).element_bits()) == 0
    }

    /// Whether the operation may be built in this phase.
    #[inline]
    pub fn allows(&self, opcode: Opcode, ty: Ty) -> bool {
        self.phase == Phases::GENERIC || self.is_legal(opcode, ty)
    }

    /// Whether the legalizer would leave the operation as it is, whatever the phase.
    #[inline]
    pub fn is_legal(&self, opcode: Opcode, ty: Ty) -> bool {
        let condition = || format!("{} to be legal for {ty}", self.func.isa.opcode_name(opcode));
        (self.legality)(self.target, opcode, ty).then_some(()).or_else(|| lacks(condition)).is_some()
    }

    /// `Some` if the operation may be built for the type of the result.
    #[inline]
    pub fn require(&self, opcode: Opcode) -> Option<()> {
        self.allows(opcode, self.ty).then_some(())
    }

    /// `reg`, with some fixed value in place of poison.
    pub fn frozen(&mut self, reg: Reg) -> Reg {
        if self.func.splat_constant(reg).is_some() { reg } else { self.unary(op::G_FREEZE, reg) }
    }

    /// `reg`, or a copy of it, in the bank of the result.
    pub fn in_result_bank(&mut self, reg: Reg) -> Reg {
        let ty = self.ty(reg);
        if self.func.constraint(reg) == self.constraint { reg } else { self.copy(ty, reg) }
    }

    /// The answer of a rule that has edited the instruction in place, or has replaced it by itself.
    pub fn changed(&self) -> Option<Reg> {
        Some(self.result)
    }

    /// Makes the instruction another, with the same results and without its promises about integers.
    pub fn rewrite(&mut self, opcode: Opcode, inputs: &[Operand]) -> Option<Reg> {
        let (inst, flags) = (self.inst, self.flags() - InstFlags::INTEGER_PROMISES);
        self.func.rewrite(inst, opcode, inputs);
        self.func.set_flags(inst, flags);
        self.changed()
    }
}

impl<'a, T> Deref for Combine<'a, T> {
    type Target = Builder<'a>;

    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<T> DerefMut for Combine<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
