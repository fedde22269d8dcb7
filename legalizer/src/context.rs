//! What a lowering works with.

use std::ops::{Deref, DerefMut, Range};

use gmir::analysis::{BitsCache, KnownBits};
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;
use hashbrown::HashMap;

use crate::Machine;

/// What has become of an instruction.
#[non_exhaustive]
pub enum Outcome {
    /// It is fine as it is, and nothing has been built.
    Legal,
    /// Its one result has this value.
    Value(Reg),
    /// Its results have these values.
    Values(Parts),
    /// It can go: it has no results, or they have been seen to.
    Gone,
    /// It has been changed in place, and is now legal.
    Edited,
}

pub type Lowered = Result<Outcome>;

pub fn value(reg: Reg) -> Lowered {
    Ok(Outcome::Value(reg))
}

pub fn values(regs: &[Reg]) -> Lowered {
    Ok(Outcome::Values(Parts::from_slice(regs)))
}

/// How many instructions a function may come to have. One on very wide values turns into thousands, so without a limit
/// a few kilobytes of input could take all memory.
const MAX_INSTS: usize = 1 << 21;
const MAX_INSTS_PER_INPUT: usize = 64;

/// What the lowerings of one function share.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The one instruction that takes a register apart into pieces of a type.
    pub splits: HashMap<(Reg, Ty), Inst>,
    /// What phis have put at the ends of their predecessors.
    pub on_edges: Vec<Range<usize>>,
    /// The blocks that the last lowering has split off the current one.
    pub new_blocks: Vec<Block>,
    max_insts: usize,
}

impl Scratch {
    pub fn start(&mut self, func: &Function) {
        self.max_insts = MAX_INSTS + MAX_INSTS_PER_INPUT * func.num_inst_ids();
        self.splits.clear();
        self.on_edges.clear();
        self.new_blocks.clear();
    }
}

/// A [`Builder`] that stands before the instruction to be lowered.
pub struct Cx<'a> {
    builder: Builder<'a>,
    /// The instruction to be lowered.
    pub subject: Inst,
    pub opcode: Opcode,
    pub module: &'a IrModule,
    target: &'a dyn Target,
    pub(crate) bits: &'a mut BitsCache,
    holds: fn(Ty) -> bool,
    pub(crate) scratch: &'a mut Scratch,
    /// Instructions from this id on are legalized next.
    pub(crate) first_new: usize,
}

impl<'a> Deref for Cx<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Cx<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

/// Like [`Function::constant`], and also for the truncated form of a constant that no register holds.
pub(crate) fn constant(func: &Function, reg: Reg) -> Option<i64> {
    match func.def_with(reg, G_TRUNC) {
        Some(trunc) => Some(bits::sign_extend(func.constant(func.input(trunc, 0))? as u64, func.ty(reg).bits())),
        None => func.constant(reg),
    }
}

/// Questions about the subject.
impl<'a> Cx<'a> {
    pub(crate) fn new<M: Machine>(
        func: &'a mut Function,
        subject: Inst,
        context: &'a mut PassContext<'_, M>,
        scratch: &'a mut Scratch,
    ) -> Cx<'a> {
        let (opcode, first_new) = (func.opcode(subject), func.num_inst_ids());
        let (builder, module, target) = (Builder::before(func, subject), context.module, context.target);
        Cx { builder, subject, opcode, module, target, bits: context.bits, holds: M::holds, scratch, first_new }
    }

    /// The first `N` inputs that are registers.
    #[inline]
    pub fn args<const N: usize>(&self) -> [Reg; N] {
        if let Some(&regs) = self.func.plain(self.subject).and_then(|plain| plain.reads().first_chunk()) {
            return regs;
        }
        let mut regs = self.func.used_regs(self.subject);
        std::array::from_fn(|_| regs.next().expect("the verifier checks the number of operands"))
    }

    /// Input `index`, counting all kinds of operands.
    pub fn input(&self, index: usize) -> Operand {
        self.func.inputs(self.subject)[index]
    }

    /// The last input, which is an immediate.
    pub fn immediate(&self) -> i64 {
        self.func.input_imm(self.subject, self.func.inputs(self.subject).len() - 1)
    }

    #[inline]
    pub fn result_ty(&self) -> Ty {
        self.ty(self.func.result(self.subject, 0))
    }

    pub fn is_used(&self, result: usize) -> bool {
        self.func.use_count(self.func.result(self.subject, result)) > 0
    }

    #[inline]
    pub fn flags(&self) -> InstFlags {
        self.func.flags(self.subject)
    }

    pub fn has_flag(&self, flag: InstFlags) -> bool {
        self.flags().contains(flag)
    }

    pub fn memory(&self) -> Result<MemOperand> {
        self.func.memory(self.subject).copied().ok_or_else(|| self.invalid("a memory operand is missing"))
    }

    pub fn callee(&self) -> Result<Intrinsic> {
        self.func.intrinsic(self.subject).ok_or_else(|| self.invalid("an intrinsic is missing"))
    }

    pub fn int_predicate(&self) -> Result<IntPredicate> {
        match self.input(0) {
            Operand::IntPredicate(predicate) => Ok(predicate),
            _ => Err(self.invalid("an integer predicate is missing")),
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.func, self.subject, message)
    }

    pub fn unsupported(&self, message: impl Into<String>) -> Error {
        Error::unsupported(self.func, self.subject, message)
    }
}

/// Questions about values.
impl Cx<'_> {
    #[inline]
    pub fn holds(&self, ty: Ty) -> bool {
        (self.holds)(ty)
    }

    #[inline]
    pub fn width(&self, reg: Reg) -> u32 {
        self.ty(reg).bits()
    }

    pub fn known(&mut self, reg: Reg) -> KnownBits {
        self.bits.known(self.builder.func, self.target, reg)
    }

    /// The value of a constant, sign-extended.
    pub fn signed_constant(&self, reg: Reg) -> Option<i64> {
        constant(self.func, reg)
    }

    /// The value of a constant, zero-extended.
    pub fn unsigned_constant(&self, reg: Reg) -> Option<u64> {
        let (value, width) = (self.signed_constant(reg)?, self.width(reg));
        (width <= 64 || value >= 0).then(|| value as u64 & bits::mask(width))
    }

    pub fn is_zero(&mut self, reg: Reg) -> bool {
        self.known(reg).value() == Some(0)
    }

    /// The value of a float constant.
    pub fn float_value(&self, reg: Reg) -> Option<f64> {
        Some(FloatFormat::of_width(self.width(reg))?.decode(self.unsigned_constant(reg)?))
    }

    /// The opcode that defines the register, and that instruction.
    #[inline]
    pub fn definition(&self, reg: Reg) -> Option<(Opcode, Inst)> {
        self.func.def(reg).map(|def| (self.func.opcode(def), def))
    }

    /// An input of another instruction, which the sweep may not have brought up to date yet.
    #[inline]
    pub fn input_of(&self, inst: Inst, index: usize) -> Reg {
        self.func.resolve(self.func.input(inst, index))
    }
}

/// Building.
impl Cx<'_> {
    /// Gives the subject's fast-math flags to the float instructions that follow. That is right only where they
    /// compute what the subject does, and not for the steps of an algorithm.
    pub fn keep_float_flags(&mut self) {
        self.builder.float_flags = self.flags() & (InstFlags::FAST_MATH | InstFlags::NOFPEXCEPT);
    }

    /// Refuses to go on if so many more instructions would pass the limit. The engine asks before each lowering, so only
    /// one that builds more than a few for each word or lane needs to.
    #[inline]
    pub fn require_room(&self, count: usize) -> Result<()> {
        if self.func.num_inst_ids() + count <= self.scratch.max_insts {
            return Ok(());
        }
        let message = format!("the function would grow past the limit of {} instructions", self.scratch.max_insts);
        Err(Error::new(ErrorKind::LimitExceeded, message).at_inst(self.func, self.subject))
    }

    /// Builds somewhere else.
    pub fn elsewhere<R>(&mut self, at: InsertPoint, build: impl FnOnce(&mut Self) -> R) -> R {
        let here = std::mem::replace(&mut self.builder.at, at);
        let built = build(self);
        self.builder.at = here;
        built
    }

    pub fn word(&mut self, value: impl Into<i64>) -> Reg {
        self.constant(Ty::S32, value.into())
    }

    /// A constant of the type of `like`.
    pub fn constant_like(&mut self, like: Reg, value: i64) -> Reg {
        let ty = self.ty(like);
        self.constant(ty, value)
    }

    /// A float constant of the type of `like`.
    pub fn float_like(&mut self, like: Reg, value: f64) -> Reg {
        let ty = self.ty(like);
        self.float_constant(ty, value)
    }

    /// The greatest signed value of a type.
    pub fn signed_max(&mut self, ty: Ty) -> Reg {
        let ones = self.constant(ty, -1);
        self.zext_in_reg(ones, ty.element_bits() - 1)
    }

    /// All ones for a negative value, and else zero.
    pub fn sign_mask(&mut self, value: Reg) -> Reg {
        let top = self.ty(value).element_bits() - 1;
        self.shift(G_ASHR, value, top)
    }

    pub fn shift_right(&mut self, value: Reg, amount: u32, signed: bool) -> Reg {
        self.shift(if signed { G_ASHR } else { G_LSHR }, value, amount)
    }

    pub fn extend(&mut self, ty: Ty, value: Reg, signed: bool) -> Reg {
        self.cast(if signed { G_SEXT } else { G_ZEXT }, ty, value)
    }

    /// One of two constants.
    pub fn select_imm(&mut self, condition: Reg, ty: Ty, if_true: i64, if_false: i64) -> Reg {
        let (if_true, if_false) = (self.constant(ty, if_true), self.constant(ty, if_false));
        self.select(condition, if_true, if_false)
    }

    /// An operation with a value and a flag for its results, such as `G_UADDO`.
    pub fn with_carry(&mut self, opcode: Opcode, inputs: &[Operand]) -> [Reg; 2] {
        let ty = inputs[0].reg().map_or(Ty::NONE, |reg| self.ty(reg));
        self.emit_many(opcode, [ty, ty.with_element(Ty::S1)], inputs)
    }

    /// [`binary`](Builder::binary) with a float constant.
    pub fn binary_float(&mut self, opcode: Opcode, value: Reg, constant: f64) -> Reg {
        let constant = self.float_like(value, constant);
        self.binary(opcode, value, constant)
    }

    pub fn fcmp_float(&mut self, predicate: FloatPredicate, value: Reg, constant: f64) -> Reg {
        let constant = self.float_like(value, constant);
        self.fcmp(predicate, value, constant)
    }

    /// `a * b + c`, rounded once.
    pub fn fma(&mut self, a: Reg, b: Reg, c: Reg) -> Reg {
        self.ternary(G_FMA, a, b, c)
    }

    /// `c - a * b`, rounded once.
    pub fn fnma(&mut self, a: Reg, b: Reg, c: Reg) -> Reg {
        let negated = self.unary(G_FNEG, a);
        self.fma(negated, b, c)
    }

    pub fn is_class(&mut self, value: Reg, classes: i64) -> Reg {
        self.emit(G_IS_FPCLASS, Ty::S1, &operands![value, classes])
    }

    /// An intrinsic whose result has the type of its one argument.
    pub fn unary_intrinsic(&mut self, intrinsic: Intrinsic, argument: Reg) -> Reg {
        let ty = self.ty(argument);
        self.intrinsic(intrinsic, ty, &operands![argument])
    }

    /// One of the target's own instructions, with the implicit operands that its description lists.
    pub fn machine_inst(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Inst {
        let (inst, info) = (self.inst(opcode, results, inputs), self.func.isa.opcode(opcode));
        for (regs, how) in [(info.implicit_defs, RegUse::IMPLICIT_DEF), (info.implicit_uses, RegUse::IMPLICIT)] {
            regs.iter().for_each(|&reg| self.func.push_input(inst, Operand::Phys(reg, how)));
        }
        inst
    }

    /// An instruction with the subject's flags and memory operands.
    pub fn like_subject(&mut self, opcode: Opcode, types: &[Ty], inputs: &[Operand]) -> Parts {
        let results: Parts = types.iter().map(|&ty| self.new_reg(ty)).collect();
        let (inst, subject, flags) = (self.inst(opcode, &results, inputs), self.subject, self.flags());
        self.func.set_flags(inst, flags);
        self.func.share_memory(inst, subject);
        results
    }
}
