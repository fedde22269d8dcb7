//! One function of LLVM IR as generic MIR, in one walk that folds and inlines as it goes.

mod arithmetic;
mod bfloat;
mod blocks;
mod builtin;
mod calls;
mod constants;
mod flow;
mod masked;
mod memory;
mod switch;
mod vectors;

use std::ops::{Deref, DerefMut};

use gmir::builder::Parts;
use gmir::*;
use gmir_llvm_ir::{self as llvm, Attachment, Body, Flags, InstId, NodeId, Op, Type, Value, ValueKind};
use hashbrown::HashMap;
use smallvec::SmallVec;

pub use self::builtin::Builtin;
pub use self::calls::{Argument, Call, Destination};
pub use self::memory::ordering;
use crate::unit::{Leaf, Unit};

/// Of one function, with all that is inlined into it.
const MOST_INSTRUCTIONS: usize = 1 << 22;

/// What only a target can translate. The value is its state for one function.
pub trait Lowering: Sized {
    /// Takes the arguments of the function.
    fn arguments(e: &mut Emitter<'_, Self>) -> Result<Vec<Val>>;

    /// Ends the function.
    fn leave(e: &mut Emitter<'_, Self>, result: Val) -> Result<()>;

    /// A call that stays one. Where it [is the last](Call::is_last), it may [end](Emitter::end_block) the function.
    fn call(e: &mut Emitter<'_, Self>, call: &Call<'_>) -> Result<Val>;

    /// One of its own, or with `None` a name that no table has.
    fn intrinsic(
        e: &mut Emitter<'_, Self>,
        intrinsic: Option<Intrinsic>,
        name: &str,
        it: &Operation<'_>,
    ) -> Result<Val>;

    fn assembly(e: &mut Emitter<'_, Self>, assembly: &llvm::Assembly, it: &Operation<'_>) -> Result<Val>;

    /// Sees each instruction and constant expression first, and must take the atomic ones.
    fn special(e: &mut Emitter<'_, Self>, it: &Operation<'_>) -> Result<Option<Val>>;

    /// The address of a global, where that is a number which only the target knows.
    fn address(e: &mut Emitter<'_, Self>, global: llvm::GlobalId) -> Option<i64>;

    /// `memory` has the type.
    fn load(e: &mut Emitter<'_, Self>, pointer: Val, memory: MemOperand) -> Result<Reg>;

    fn store(e: &mut Emitter<'_, Self>, value: Reg, pointer: Val, memory: MemOperand) -> Result<()>;

    /// The target's own flags for an access with this metadata.
    fn memory_flag(attachment: Attachment) -> MemFlags;

    /// `G_FMA` or `G_FMAD`, whichever is quicker on floats of this width.
    fn multiply_add(&self, bits: u32) -> Opcode;

    /// A root that may be off by so many last places, if that makes it quicker.
    fn rough_root(e: &mut Emitter<'_, Self>, value: Reg, error: f32) -> Option<Reg>;

    /// The pointer to the arguments that follow the named ones.
    fn variable_arguments(&self) -> Option<Reg>;
}

/// The registers that hold a value of the IR: one for each [`Leaf`] of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    /// The one register, or where several start in [`Buffers::leaves`].
    first: u32,
    count: u32,
}

impl Val {
    pub const NONE: Val = Val { first: 0, count: 0 };

    #[inline]
    pub fn reg(self) -> Option<Reg> {
        (self.count == 1).then(|| Reg::from_raw(self.first))
    }
}

impl From<Reg> for Val {
    #[inline]
    fn from(reg: Reg) -> Val {
        Val { first: reg.raw(), count: 1 }
    }
}

/// An instruction or a constant expression. The operands of a call are its arguments.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: &'a [Value],
    pub attachments: &'a [(Attachment, NodeId)],
}

impl Operation<'_> {
    pub fn attachment(&self, kind: Attachment) -> Option<NodeId> {
        self.attachments.iter().find(|attached| attached.0 == kind).map(|attached| attached.1)
    }

    /// The two sets list the same promises in the same order, but for a gap.
    pub fn inst_flags(&self) -> InstFlags {
        let (low, high) = (self.flags.bits() & 0x3ff, self.flags.bits() >> 10 & 0x1f);
        InstFlags::from_bits_retain(low * InstFlags::NNAN.bits() + high * InstFlags::NNEG.bits())
    }
}

/// What a thread keeps from function to function.
#[derive(Default)]
pub struct Buffers {
    /// The arguments and results of the function, and after them those of each body that is being inlined.
    values: Vec<Val>,
    leaves: Vec<Reg>,
    constants: constants::Known,
    slots: HashMap<Reg, StackSlot>,
}

/// A body that is being translated.
#[derive(Clone, Copy)]
struct Activation<'a> {
    id: llvm::GlobalId,
    body: &'a Body,
    /// Where its arguments and its results start among the values.
    arguments: usize,
    results: usize,
    is_inlined: bool,
    /// It has not come to a loop yet.
    is_before_loops: bool,
}

/// A [`Builder`] that knows the IR.
pub struct Emitter<'a, T> {
    builder: Builder<'a>,
    pub unit: &'a Unit,
    pub source: &'a llvm::Module,
    pub target: T,
    buffers: &'a mut Buffers,
    active: Activation<'a>,
    /// No path leads to where the builder stands.
    is_unreached: bool,
    folding: flow::Folding,
}

impl<'a, T> Deref for Emitter<'a, T> {
    type Target = Builder<'a>;

    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a, T> DerefMut for Emitter<'a, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

/// Translates a function that has a body. `start` readies the header of `func`, which is empty but for its name.
pub fn translate<T: Lowering>(
    unit: &Unit,
    id: llvm::GlobalId,
    func: &mut Function,
    buffers: &mut Buffers,
    start: impl Fn(&mut Function) -> Result<T>,
) -> Result<()> {
    let (global, body) = (unit.global(id), unit.body(id).expect("only a definition is translated"));
    for folding in [flow::Folding::On, flow::Folding::Off] {
        func.clear();
        func.name.push_str(&global.name);
        func.header.tracks_liveness = true;
        buffers.values.clear();
        buffers.leaves.clear();
        buffers.constants.clear();
        buffers.slots.clear();
        let (target, entry) = (start(func)?, func.new_block(None));
        func.append_block(entry);
        let origin = func.origins.push(Origin { offset: unit.offset(id, global.offset), ..Origin::default() });
        let (builder, source) = (Builder::at(func, InsertPoint::End(entry), origin), unit.source());
        let active = Activation { id, body, arguments: 0, results: 0, is_inlined: false, is_before_loops: true };
        let mut emitter = Emitter { builder, unit, source, target, buffers, active, is_unreached: false, folding };
        let outcome = emitter.function();
        if emitter.folding != flow::Folding::Failed {
            let offset = emitter.func.origins[emitter.origin].offset as usize;
            outcome.map_err(|error| error.at_offset(offset).in_function(&global.name))?;
            break;
        }
    }
    func.erase_dead_code();
    Ok(())
}

impl<'a, T: Lowering> Emitter<'a, T> {
    fn function(&mut self) -> Result<()> {
        let arguments = T::arguments(self)?;
        let result = self.body(self.active, &arguments)?;
        if self.is_unreached { Ok(()) } else { T::leave(self, result) }
    }

    /// Makes it the origin of what follows.
    fn begin(&mut self, inst: InstId) -> Result<Operation<'a>> {
        let Activation { id, body, is_inlined, .. } = self.active;
        let llvm::Inst { op, ty, flags, offset, .. } = body.insts[inst];
        let it = Operation { op, ty, flags, operands: body.operands_of(inst), attachments: body.attachments_of(inst) };
        // To the user, a library's code is the call.
        if !(is_inlined && self.unit.is_from_library(id)) {
            let position = it.attachment(Attachment::Debug).and_then(|location| self.unit.position(location));
            let (offset, position) = (self.unit.offset(id, offset), position.unwrap_or_default());
            self.builder.origin = self.func.origins.push(Origin { offset, position, ..Origin::default() });
        }
        if self.func.num_inst_ids() + self.buffers.leaves.len() / 16 > MOST_INSTRUCTIONS {
            let message = format!("the function is past the limit of {MOST_INSTRUCTIONS} instructions");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(it)
    }

    /// Any but a phi, a call or a terminator.
    fn operation(&mut self, it: &Operation<'_>) -> Result<Val> {
        if let Some(value) = T::special(self, it)? {
            return Ok(value);
        }
        match it.op {
            Op::Binary(binary) => self.binary_operation(binary, it).map(Val::from),
            Op::FNeg => self.negation(it).map(Val::from),
            Op::Cast(cast) => self.conversion(cast, it).map(Val::from),
            Op::ICmp(_) | Op::FCmp(_) => self.comparison(it).map(Val::from),
            Op::Select => self.selection(it),
            Op::Freeze => self.frozen(it),
            Op::ExtractElement | Op::InsertElement => self.element(it),
            Op::ShuffleVector => self.shuffle(it),
            Op::ExtractValue | Op::InsertValue => self.member(it),
            Op::Alloca { ty, align_log2 } => self.alloca(ty, Align::of(1 << align_log2), it).map(Val::from),
            Op::ElementPointer { source } => self.element_pointer(source, it),
            Op::Load(access) => self.load_instruction(access, it),
            Op::Store(access) => self.store_instruction(access, it).map(|()| Val::NONE),
            Op::Fence(order, scope) => self.fence(order, scope, it).map(|()| Val::NONE),
            Op::VaArg => self.next_argument(it),
            _ => Err(unsupported("the target has no such operation")),
        }
    }

    #[inline]
    pub fn value(&mut self, value: Value) -> Result<Val> {
        match value.kind() {
            ValueKind::Result(inst) => Ok(self.buffers.values[self.active.results + inst.index()]),
            ValueKind::Argument(index) => Ok(self.buffers.values[self.active.arguments + index as usize]),
            ValueKind::Constant(constant) => self.constant_value(constant),
            ValueKind::Block(_) => Ok(Val::NONE),
        }
    }

    /// That of a value which must lie in one.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Result<Reg> {
        self.value(value)?.reg().ok_or_else(|| self.unit.shapes.misfit(&self.source.types, self.type_of(value)))
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.active.body.type_of(self.source, value)
    }

    /// That of a scalar or a vector.
    #[inline]
    pub fn ty_for(&self, ty: Type) -> Result<Ty> {
        let own = self.unit.shapes.ty(ty);
        if own.is_none() { Err(self.unit.shapes.misfit(&self.source.types, ty)) } else { Ok(own) }
    }

    pub fn leaves_of(&self, ty: Type) -> Result<SmallVec<[Leaf; 2]>> {
        self.unit.shapes.leaves(&self.source.types, ty)
    }

    pub fn regs(&self, value: Val) -> Parts {
        match value.reg() {
            Some(reg) => Parts::from_slice(&[reg]),
            None => Parts::from_slice(&self.buffers.leaves[value.first as usize..][..value.count as usize]),
        }
    }

    pub fn value_in(&mut self, regs: &[Reg]) -> Val {
        if let &[reg] = regs {
            return reg.into();
        }
        let first = self.buffers.leaves.len() as u32;
        self.buffers.leaves.extend_from_slice(regs);
        Val { first, count: regs.len() as u32 }
    }

    /// A value of this type from what `make` gives for each of its leaves.
    pub fn each_leaf(&mut self, ty: Type, mut make: impl FnMut(&mut Self, usize, Leaf) -> Result<Reg>) -> Result<Val> {
        let own = self.unit.shapes.ty(ty);
        if !own.is_none() {
            return make(self, 0, Leaf { ty: own, offset: 0, source: ty }).map(Val::from);
        }
        let leaves = self.leaves_of(ty)?.into_iter().enumerate();
        let regs = leaves.map(|(index, leaf)| make(self, index, leaf)).collect::<Result<Parts>>()?;
        Ok(self.value_in(&regs))
    }

    #[inline]
    pub fn leaf(&self, value: Val, index: usize) -> Reg {
        value.reg().unwrap_or_else(|| self.buffers.leaves[value.first as usize + index])
    }

    /// [`Builder::op`], for an instruction with flags.
    #[inline]
    pub fn flagged(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand], flags: InstFlags) -> Reg {
        self.fold(opcode, ty, inputs).unwrap_or_else(|| {
            let result = self.new_reg(ty);
            let inst = self.inst(opcode, &[result], inputs);
            self.func.set_flags(inst, flags);
            result
        })
    }

    /// The lanes of a vector, or a scalar by itself.
    pub fn lanes(&mut self, value: Reg) -> Parts {
        let element = self.ty(value).element();
        self.unmerge(element, value)
    }

    /// The error in last places that `!fpmath` allows.
    pub fn allowed_error(&self, it: &Operation<'_>) -> Option<f32> {
        let &[item] = self.source.items(it.attachment(Attachment::FloatAccuracy)?) else { return None };
        let llvm::Node::Constant(error) = self.source.nodes[item] else { return None };
        let bits = self.source.bits(error).filter(|_| self.source.constants[error].ty == Type::FLOAT)?;
        Some(f32::from_bits(bits as u32))
    }
}

#[cold]
pub fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

#[cold]
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_promise_keeps_its_name() {
        for (name, flags) in Flags::all().iter_names() {
            let it = Operation { op: Op::Freeze, ty: Type::VOID, flags, operands: &[], attachments: &[] };
            assert_eq!(it.inst_flags(), InstFlags::from_name(name).unwrap_or_default(), "{name}");
        }
    }
}
