//! The code that takes arguments, gives results and reads work-item ids.

use gmir::{
    Align, Builder, Error, ErrorKind, Intrinsic, MemBase, MemFlags, MemOperand, Operand, Reg, RegUse, Result, Ty,
    operands,
};
use gmir_amdgpu::abi::{Inputs, Location, VectorWords, implicit_argument};
use gmir_amdgpu::{intrinsic, op, space};
use gmir_r600::isa::intrinsic::Query;

use super::body::Draft;
use super::scalar::ty;
use super::{Body, Numeric, Ptr, Scalar, Val, r600};

/// A dimension of the grid of work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The first, along which the lanes of a wave lie.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

impl<'b> Body<'b> {
    /// Declares the next argument.
    pub fn argument<T: Scalar>(self, name: &str) -> Val<'b, T> {
        Val::new(self, self.draft().parameter(name, ty::<T>(), Some(T::IR_NAME)))
    }

    /// Declares the next argument, an array in global memory.
    pub fn buffer<T: Numeric>(self, name: &str) -> Ptr<'b, T> {
        let pointer = if self.draft().is_r600 { r600::global_pointer() } else { space::P1 };
        self.draft().signature.buffer_elements.push(T::IR_NAME);
        Ptr::new(self, self.draft().parameter(name, pointer, None), space::GLOBAL, MemBase::Unknown)
    }

    /// The position of the work-item in the grid.
    pub fn global_id(self, axis: Axis) -> Val<'b, u32> {
        self.group_id(axis) * self.group_size(axis) + self.local_id(axis)
    }

    /// The position of the work-item in its group.
    pub fn local_id(self, axis: Axis) -> Val<'b, u32> {
        let ids = [intrinsic::WORKITEM_ID_X, intrinsic::WORKITEM_ID_Y, intrinsic::WORKITEM_ID_Z];
        self.ask_r600(Query::ItemId, axis).unwrap_or_else(|| self.id(ids, axis, Inputs::WORK_ITEM_ID))
    }

    /// The position of the group in the grid.
    pub fn group_id(self, axis: Axis) -> Val<'b, u32> {
        let ids = [intrinsic::WORKGROUP_ID_X, intrinsic::WORKGROUP_ID_Y, intrinsic::WORKGROUP_ID_Z];
        self.ask_r600(Query::GroupId, axis).unwrap_or_else(|| self.id(ids, axis, Inputs::WORK_GROUP_ID))
    }

    /// The number of work-items in a whole group.
    pub fn group_size(self, axis: Axis) -> Val<'b, u32> {
        self.ask_r600(Query::GroupSize, axis)
            .unwrap_or_else(|| self.hidden_argument::<u16>(implicit_argument::GROUP_SIZES, axis).cast())
    }

    /// The number of whole groups.
    pub fn group_count(self, axis: Axis) -> Val<'b, u32> {
        self.ask_r600(Query::GroupCount, axis)
            .unwrap_or_else(|| self.hidden_argument(implicit_argument::GROUP_COUNTS, axis))
    }

    fn id(self, ids: [Intrinsic; 3], axis: Axis, inputs: [Inputs; 3]) -> Val<'b, u32> {
        let mut draft = self.draft();
        draft.signature.inputs |= inputs[axis as usize];
        Val::new(self, draft.entry_builder().intrinsic(ids[axis as usize], Ty::S32, &[]))
    }

    fn hidden_argument<T: Scalar>(self, first: i64, axis: Axis) -> Val<'b, T> {
        let mut draft = self.draft();
        draft.signature.inputs |= Inputs::HIDDEN_ARGUMENTS;
        let offset = first as u32 + axis as u32 * T::BYTES;
        let load: LoadWords = |b, start, ty| load_words(b, (intrinsic::IMPLICITARG_PTR, Align::of(8)), start, ty);
        Val::new(self, load_argument(&mut draft.entry_builder(), load, offset, ty::<T>()))
    }

    pub(super) fn end_kernel(self) {
        let mut draft = self.draft();
        match draft.is_r600 {
            true => draft.builder().inst(gmir_r600::isa::op::RETURN, &[], &[]),
            false => draft.builder().inst(op::S_ENDPGM, &[], &operands![0]),
        };
    }

    pub(super) fn end_function<T: Scalar>(self, result: Val<'b, T>) {
        let mut draft = self.draft();
        draft.signature.declared.simple_result = Some(T::IR_NAME);
        let mut b = draft.builder();
        let words = match T::BITS {
            64 => b.emit_many(op::G_UNMERGE_VALUES, [Ty::S32; 2], &operands![result.reg]).to_vec(),
            _ => vec![b.anyext(Ty::S32, result.reg)],
        };
        let returned = VectorWords::RESULTS.map_while(Location::register).zip(words).map(|(register, word)| {
            b.copy_to_phys(register, word);
            Operand::Phys(register, RegUse::IMPLICIT)
        });
        let returned: Vec<_> = returned.collect();
        b.inst(op::SI_RETURN, &[], &returned);
    }
}

impl Draft {
    fn parameter(&mut self, name: &str, ty: Ty, simple_type: Option<&'static str>) -> Reg {
        let signature = &mut self.signature;
        if let Err(error) = check_name(name, signature.declared.argument_names.iter().any(|known| known == name)) {
            self.error.get_or_insert(error);
        }
        let declared = signature.declare(name, ty, simple_type);
        if signature.is_kernel {
            let offset = signature.kernel_arguments.place(declared.size, declared.align) as u32;
            let load: LoadWords = match self.is_r600 {
                true => r600::load_argument,
                false => |b, start, ty| load_words(b, (intrinsic::KERNARG_SEGMENT_PTR, Align::of(16)), start, ty),
            };
            return load_argument(&mut self.entry_builder(), load, offset, ty);
        }
        let words = signature.argument_words.by_ref().take(ty.bits().div_ceil(32) as usize);
        let Some(registers) = words.map(Location::register).collect::<Option<Vec<_>>>() else {
            let most = VectorWords::ARGUMENTS.map_while(Location::register).count();
            self.fail(ErrorKind::Unsupported, format!("the arguments take more than {most} registers"));
            return self.entry_builder().undef(ty);
        };
        self.function.blocks[self.entry].live_ins.extend(&registers);
        let mut b = self.entry_builder();
        match *registers.into_iter().map(|register| b.copy(Ty::S32, register)).collect::<Vec<_>>() {
            [word] => b.trunc(ty, word),
            ref words => b.op_regs(op::G_MERGE_VALUES, ty, words),
        }
    }
}

type LoadWords = fn(&mut Builder<'_>, u32, Ty) -> Reg;

/// Arguments are loaded as whole words, so a small one is cut out of a word.
fn load_argument(b: &mut Builder<'_>, load: LoadWords, offset: u32, ty: Ty) -> Reg {
    let loaded = load(b, offset & !3, if ty.bits() < 32 { Ty::S32 } else { ty });
    let shifted = b.shift(op::G_LSHR, loaded, offset % 4 * 8);
    b.trunc(ty, shifted)
}

fn load_words(b: &mut Builder<'_>, (segment, align): (Intrinsic, Align), start: u32, ty: Ty) -> Reg {
    let base = b.intrinsic(segment, space::P4, &[]);
    let address = b.offset_pointer(base, start.into());
    let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
    b.load(op::G_LOAD, ty, address, MemOperand::new(flags, ty, space::CONSTANT, align.at_offset(start.into())))
}

pub(super) fn check_name(name: &str, is_taken: bool) -> Result<()> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match (is_identifier, is_taken) {
        (false, _) => Err(Error::new(ErrorKind::Invalid, format!("the name '{name}' is not an identifier of C"))),
        (_, true) => Err(Error::new(ErrorKind::Invalid, format!("the name '{name}' is given twice"))),
        _ => Ok(()),
    }
}
