//! What the intrinsics of [the table](table) become.

mod signature;
mod table;

use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;
use gmir_llvm_ir::{self as llvm, Access, ConstantKind, Flags, Type, Value};
use smallvec::SmallVec;

use super::memory::SHORT_TRANSFER;
use super::{Emitter, Lowering, Operation, Val, invalid, unsupported};

pub struct Builtin {
    /// Its results, `=` and its arguments, in the letters of [`signature`].
    signature: &'static str,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// The arguments are the inputs of this opcode.
    Plain(Opcode),
    /// The same, where only the sign matters, so that a bfloat stays as it is.
    OnSign(Opcode),
    /// The second opcode is for where zero has no answer.
    Count(Opcode, Opcode),
    MultiplyAdd,
    Root,
    Directed,
    /// A reduction from a first value, by its step, and by its opcode for where any order will do.
    InOrder(Opcode, Opcode),
    Steps,
    Part,
    Interleave,
    Deinterleave,
    Transfer(Opcode),
    Masked {
        is_store: bool,
    },
    Lifetime(Opcode),
    StartList,
    CopyList,
    Nothing,
    First,
    Number(i64),
    IsConstant,
    UnknownSize,
}

impl<T: Lowering> Emitter<'_, T> {
    pub(super) fn builtin(&mut self, &Builtin { signature, form }: &Builtin, it: &Operation<'_>) -> Result<Val> {
        let letters = self.check_signature(signature, it)?;
        let is_set = |index: usize| self.known(it.operands[index]) != Some(0);
        match form {
            Form::Plain(opcode) => self.plain(opcode, letters, it),
            Form::Count(defined, undefined) => self.plain(if is_set(1) { undefined } else { defined }, letters, it),
            Form::MultiplyAdd => {
                self.plain(self.target.multiply_add(self.working_ty(it.ty)?.element_bits()), letters, it)
            }
            Form::OnSign(opcode) => {
                let inputs = it.operands.iter().map(|&value| self.reg(value).map(Operand::from));
                let (inputs, ty) = (inputs.collect::<Result<SmallVec<[_; 2]>>>()?, self.ty_for(it.ty)?);
                Ok(self.flagged(opcode, ty, &inputs, self.flags_for_bits(it)).into())
            }
            Form::Root => self.rough_root(it)?.map_or_else(|| self.plain(G_FSQRT, letters, it), |root| Ok(root.into())),
            Form::Directed => self.directed(it).map(Val::from),
            Form::InOrder(step, any_order) => self.reduce_in_order(step, any_order, it).map(Val::from),
            Form::Steps => {
                let ty = self.ty_for(it.ty)?;
                let lanes = Parts::from_iter((0..ty.lanes()).map(|lane| self.integer(ty.element(), lane.into())));
                Ok(self.merge(ty, &lanes).into())
            }
            Form::Part | Form::Interleave | Form::Deinterleave => self.rearranged(form, it),
            Form::Transfer(opcode) => self.transfer(opcode, it).map(|()| Val::NONE),
            Form::Masked { is_store } => self.masked_access(is_store, it),
            Form::Lifetime(opcode) => {
                let pointer = it.operands.last().map(|&pointer| self.reg(pointer)).transpose()?;
                if let Some(slot) = pointer.and_then(|pointer| self.slot_at(pointer)) {
                    self.inst(opcode, &[], &[Operand::Stack(slot)]);
                }
                Ok(Val::NONE)
            }
            Form::StartList | Form::CopyList => self.set_list(it).map(|()| Val::NONE),
            Form::Nothing if self.unit.shapes.count(it.ty) == 0 => Ok(Val::NONE),
            Form::Nothing => Err(invalid("this intrinsic gives no value")),
            Form::First => self.value(it.operands[0]),
            Form::Number(number) => Ok(self.integer(self.ty_for(it.ty)?, number).into()),
            Form::UnknownSize => Ok(self.integer(self.ty_for(it.ty)?, if is_set(1) { 0 } else { -1 }).into()),
            Form::IsConstant => {
                let is_constant = self.value(it.operands[0])?.reg().and_then(|reg| self.func.constant(reg)).is_some();
                Ok(self.integer(self.ty_for(it.ty)?, is_constant.into()).into())
            }
        }
    }

    /// The value of an integer constant, sign-extended.
    pub fn known(&self, value: Value) -> Option<i64> {
        let constant = value.as_constant()?;
        let bits = self
            .source
            .bits(constant)
            .or((self.source.constants[constant].kind == ConstantKind::Undefined).then_some(0))?;
        let width = self.source.types[self.source.constants[constant].ty].bits;
        (1..=64).contains(&width).then(|| bits::sign_extend(bits, width))
    }

    fn node(&self, value: Value) -> Option<llvm::NodeId> {
        if let ConstantKind::Node(node) = self.source.constants[value.as_constant()?].kind { Some(node) } else { None }
    }

    /// A metadata node as an operand of MIR.
    pub fn node_operand(&mut self, value: Value) -> Result<Operand> {
        let node = self
            .node(value)
            .filter(|&node| matches!(self.source.items(node), &[it] if self.source.string(it).is_some()));
        let node = node.ok_or_else(|| unsupported("the metadata must be a node that holds one string"))?;
        Ok(Operand::Opaque(self.func.add_symbol(&format!("!{}", node.raw()))))
    }

    fn plain(&mut self, opcode: Opcode, letters: &[u8], it: &Operation<'_>) -> Result<Val> {
        let mut inputs = SmallVec::<[Operand; 4]>::new();
        for (&value, letter) in it.operands.iter().zip(letters) {
            match letter {
                b'c' => inputs.extend(self.known(value).map(Operand::Imm)),
                b'n' => inputs.push(self.node_operand(value)?),
                b'k' | b'm' => {}
                _ => inputs.push(self.operand(value)?.into()),
            }
        }
        let leaves = self.leaves_of(it.ty)?;
        let mut results = Parts::new();
        for leaf in &leaves {
            let ty = self.working_ty(leaf.source)?;
            results.push(self.new_reg(ty));
        }
        let inst = self.inst(opcode, &results, &inputs);
        self.func.set_flags(inst, it.inst_flags());
        results.iter_mut().zip(&leaves).for_each(|(reg, leaf)| *reg = self.result(leaf.source, *reg));
        Ok(self.value_in(&results))
    }

    fn rough_root(&mut self, it: &Operation<'_>) -> Result<Option<Reg>> {
        let is_open = self.source.types.scalar(it.ty) == Type::FLOAT && !it.flags.contains(Flags::AFN);
        let Some(error) = self.allowed_error(it).filter(|_| is_open) else { return Ok(None) };
        let value = self.reg(it.operands[0])?;
        let roots: Option<Parts> = self.lanes(value).into_iter().map(|lane| T::rough_root(self, lane, error)).collect();
        let ty = self.ty(value);
        Ok(roots.map(|roots| self.merge(ty, &roots)))
    }

    fn directed(&mut self, it: &Operation<'_>) -> Result<Reg> {
        const MODES: [&str; 4] = ["round.towardzero", "round.tonearest", "round.upward", "round.downward"];
        let name = self.node(it.operands[1]).and_then(|node| self.source.string(node));
        let mode = MODES.iter().position(|&mode| Some(mode) == name).filter(|_| !self.unit.shapes.is_bfloat(it.ty));
        let mode = mode.ok_or_else(|| unsupported("the GPU cannot round in this way to this type"))?;
        let (value, ty) = (self.operand(it.operands[0])?, self.ty_for(it.ty)?);
        Ok(self.emit(G_INTRINSIC_FPTRUNC_ROUND, ty, &operands![value, mode as i64]))
    }

    fn reduce_in_order(&mut self, step: Opcode, any_order: Opcode, it: &Operation<'_>) -> Result<Reg> {
        let (mut total, vector, flags) = (self.reg(it.operands[0])?, self.operand(it.operands[1])?, it.inst_flags());
        let ty = self.ty(vector).element();
        let terms = match flags.contains(InstFlags::REASSOC) && self.ty(vector).is_vector() {
            true => Parts::from_slice(&[self.flagged(any_order, ty, &operands![vector], flags)]),
            false => self.lanes(vector),
        };
        for term in terms {
            let before = if self.unit.shapes.is_bfloat(it.ty) { self.widen_bfloat(total) } else { total };
            let after = self.flagged(step, ty, &operands![before, term], flags);
            total = self.result(it.ty, after);
        }
        Ok(total)
    }

    fn rearranged(&mut self, form: Form, it: &Operation<'_>) -> Result<Val> {
        let vectors = &it.operands[..it.operands.len() - usize::from(matches!(form, Form::Part))];
        let start = it.operands.last().and_then(|&start| self.known(start)).unwrap_or(0) as usize;
        let sources =
            vectors.iter().map(|&vector| self.reg(vector).map(|reg| self.lanes(reg))).collect::<Result<Vec<_>>>()?;
        self.each_leaf(it.ty, |e, result, leaf| {
            let lane = |index: usize| match (form, &sources[..]) {
                (Form::Interleave, _) => sources[index % 2].get(index / 2),
                (Form::Deinterleave, _) => sources[0].get(2 * index + result),
                (_, [whole, part]) => part.get(index.wrapping_sub(start)).or(whole.get(index)),
                _ => sources[0].get(start.checked_add(index)?),
            };
            let lanes = (0..leaf.ty.lanes() as usize)
                .map(|index| lane(index).copied().filter(|&it| e.ty(it) == leaf.ty.element()));
            let lanes =
                lanes.collect::<Option<Parts>>().ok_or_else(|| invalid("the vectors do not have these lanes"))?;
            Ok(e.merge(leaf.ty, &lanes))
        })
    }

    fn transfer(&mut self, opcode: Opcode, it: &Operation<'_>) -> Result<()> {
        let is_volatile = self.known(it.operands[3]) != Some(0);
        let it = &Operation { flags: if is_volatile { Flags::VOLATILE } else { Flags::empty() }, ..*it };
        let side = |e: &mut Self, index: usize, kind| {
            let access = Access { align_log2: e.passing(it, index).align_log2.unwrap_or(0), ..Access::default() };
            Ok::<_, Error>((e.value(it.operands[index])?, e.access(kind, it.operands[index], access, it)?))
        };
        let (to, from, length) =
            (side(self, 0, MemFlags::STORE)?, side(self, 1, MemFlags::LOAD)?, self.reg(it.operands[2])?);
        if !self.ty(length).is_scalar() || opcode == G_MEMSET && self.type_of(it.operands[1]) != Type::I8 {
            return Err(invalid("the length must be a scalar, and what is filled in a byte"));
        }
        match (opcode, self.func.unsigned_constant(length).filter(|&bytes| bytes <= SHORT_TRANSFER)) {
            (G_MEMSET, Some(bytes)) => self.fill_bytes(to, self.leaf(from.0, 0), bytes),
            (G_MEMSET, None) => self.long_transfer(opcode, (to.0, from.0), length, &[to.1]),
            (_, Some(bytes)) => self.copy_bytes(to, from, bytes),
            (_, None) => self.long_transfer(opcode, (to.0, from.0), length, &[to.1, from.1]),
        }
    }

    /// A `va_list` is one pointer.
    fn set_list(&mut self, it: &Operation<'_>) -> Result<()> {
        let access = Access { align_log2: 2, ..Access::default() };
        let next = match it.operands.get(1) {
            Some(&from) => {
                let (list, memory) = (self.value(from)?, self.access(MemFlags::LOAD, from, access, it)?);
                self.load_value(Type::PTR, list, memory)?
            }
            None => {
                let first = self.target.variable_arguments().filter(|_| !self.active.is_inlined);
                first.ok_or_else(|| invalid("the function takes no variable arguments"))?.into()
            }
        };
        let (list, memory) = (self.value(it.operands[0])?, self.access(MemFlags::STORE, it.operands[0], access, it)?);
        self.store_value(Type::PTR, next, list, memory)
    }
}
