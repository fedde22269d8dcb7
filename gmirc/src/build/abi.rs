//! Arguments, results and work-item ids, and what the header and the IR module must say about them.

use std::ops::Range;

use gmir::{
    Align, Builder, Error, ErrorKind, Header, Intrinsic, MemBase, MemFlags, MemOperand, Operand, Reg, RegUse, Result,
    Ty, operands,
};
use gmir_amdgpu::{Feature, Gpu, intrinsic, op, reg, space};
use gmir_r600::isa::intrinsic::Query;

use super::body::Draft;
use super::provenance::{BUFFER_ELEMENTS, BUILT_FOR, abi_of};
use super::scalar::ty;
use super::{Body, Numeric, Ptr, Scalar, Val, r600};
use crate::{Target, target};

/// The ordinary convention keeps `$vgpr31` for the work-item ids.
const ARGUMENT_VGPRS: u32 = 31;
/// Among the hidden arguments: three counts of groups of 32 bits, then three sizes of 16.
const GROUP_COUNTS: u32 = 0;
const GROUP_SIZES: u32 = 12;
/// With [`Feature::UserSgprInit16Bug`], so many scalar registers of a wave32 kernel must be initialized.
const PADDED_SGPRS: u32 = 16;
/// What no built kernel reads. llc sets up the hardware by these attributes, and finds the registers by the header.
const UNUSED_INPUTS: [&str; 13] = [
    "cluster-id-x",
    "cluster-id-y",
    "cluster-id-z",
    "completion-action",
    "default-queue",
    "dispatch-id",
    "dispatch-ptr",
    "flat-scratch-init",
    "heap-ptr",
    "hostcall-ptr",
    "lds-kernel-id",
    "multigrid-sync-arg",
    "queue-ptr",
];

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

pub(super) struct Signature {
    pub is_kernel: bool,
    pub shared_bytes: u64,
    /// The addresses of the shared arrays.
    pub shared_arrays: Vec<Range<u32>>,
    buffer_elements: Vec<&'static str>,
    /// Their types as LLVM IR spells them, and their names.
    parameters: Vec<(&'static str, String)>,
    result: &'static str,
    /// The bytes that a kernel's arguments take, or the registers that a function's do.
    taken: u32,
    max_align: u32,
    /// Along how many axes the ids are read.
    local_axes: u32,
    group_axes: u32,
    reads_hidden_arguments: bool,
}

impl<'b> Body<'b> {
    /// Declares the next argument.
    pub fn argument<T: Scalar>(self, name: &str) -> Val<'b, T> {
        Val::new(self, self.draft().parameter(name, T::IR_NAME, ty::<T>()))
    }

    /// Declares the next argument, an array in global memory.
    pub fn buffer<T: Numeric>(self, name: &str) -> Ptr<'b, T> {
        let pointer = if self.draft().is_r600 { r600::global_pointer() } else { space::P1 };
        self.draft().signature.buffer_elements.push(T::IR_NAME);
        Ptr::new(self, self.draft().parameter(name, "ptr addrspace(1)", pointer), space::GLOBAL, MemBase::Unknown)
    }

    /// The position of the work-item in the grid.
    pub fn global_id(self, axis: Axis) -> Val<'b, u32> {
        self.group_id(axis) * self.group_size(axis) + self.local_id(axis)
    }

    /// The position of the work-item in its group.
    pub fn local_id(self, axis: Axis) -> Val<'b, u32> {
        let ids = [intrinsic::WORKITEM_ID_X, intrinsic::WORKITEM_ID_Y, intrinsic::WORKITEM_ID_Z];
        self.ask_r600(Query::ItemId, axis).unwrap_or_else(|| self.id(ids, axis, |signature| &mut signature.local_axes))
    }

    /// The position of the group in the grid.
    pub fn group_id(self, axis: Axis) -> Val<'b, u32> {
        let ids = [intrinsic::WORKGROUP_ID_X, intrinsic::WORKGROUP_ID_Y, intrinsic::WORKGROUP_ID_Z];
        self.ask_r600(Query::GroupId, axis).unwrap_or_else(|| self.id(ids, axis, |signature| &mut signature.group_axes))
    }

    /// The number of work-items in a whole group.
    pub fn group_size(self, axis: Axis) -> Val<'b, u32> {
        self.ask_r600(Query::GroupSize, axis).unwrap_or_else(|| self.hidden_argument::<u16>(GROUP_SIZES, axis).cast())
    }

    /// The number of whole groups.
    pub fn group_count(self, axis: Axis) -> Val<'b, u32> {
        self.ask_r600(Query::GroupCount, axis).unwrap_or_else(|| self.hidden_argument(GROUP_COUNTS, axis))
    }

    fn id(self, ids: [Intrinsic; 3], axis: Axis, axes: fn(&mut Signature) -> &mut u32) -> Val<'b, u32> {
        let mut draft = self.draft();
        let axes = axes(&mut draft.signature);
        *axes = (*axes).max(axis as u32 + 1);
        Val::new(self, draft.entry_builder().intrinsic(ids[axis as usize], Ty::S32, &[]))
    }

    fn hidden_argument<T: Scalar>(self, first: u32, axis: Axis) -> Val<'b, T> {
        let mut draft = self.draft();
        draft.signature.reads_hidden_arguments = true;
        let offset = first + axis as u32 * T::BYTES;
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
        draft.signature.result = T::IR_NAME;
        let mut b = draft.builder();
        let words = match T::BITS {
            64 => b.emit_many(op::G_UNMERGE_VALUES, [Ty::S32; 2], &operands![result.reg]).to_vec(),
            _ => vec![b.anyext(Ty::S32, result.reg)],
        };
        let returned = (0..).zip(words).map(|(index, word)| {
            b.copy_to_phys(reg::vgpr(index, 1), word);
            Operand::Phys(reg::vgpr(index, 1), RegUse::IMPLICIT)
        });
        let returned: Vec<_> = returned.collect();
        b.inst(op::SI_RETURN, &[], &returned);
    }
}

impl Draft {
    fn parameter(&mut self, name: &str, ir_type: &'static str, ty: Ty) -> Reg {
        let signature = &mut self.signature;
        if let Err(error) = check_name(name, signature.parameters.iter().any(|(_, known)| known == name)) {
            self.error.get_or_insert(error);
        }
        signature.parameters.push((ir_type, name.to_owned()));
        if signature.is_kernel {
            let offset = signature.taken.next_multiple_of(ty.bytes());
            (signature.taken, signature.max_align) = (offset + ty.bytes(), signature.max_align.max(ty.bytes()));
            let load: LoadWords = match self.is_r600 {
                true => r600::load_argument,
                false => |b, start, ty| load_words(b, (intrinsic::KERNARG_SEGMENT_PTR, Align::of(16)), start, ty),
            };
            return load_argument(&mut self.entry_builder(), load, offset, ty);
        }
        let registers = signature.taken..signature.taken + ty.bits().div_ceil(32);
        signature.taken = registers.end;
        if registers.end > ARGUMENT_VGPRS {
            self.fail(ErrorKind::Unsupported, format!("the arguments take more than {ARGUMENT_VGPRS} registers"));
            return self.entry_builder().undef(ty);
        }
        let registers = registers.map(|index| reg::vgpr(index, 1));
        self.function.blocks[self.entry].live_ins.extend(registers.clone());
        let mut b = self.entry_builder();
        match *registers.map(|register| b.copy(Ty::S32, register)).collect::<Vec<_>>() {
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

impl Signature {
    pub fn new(is_kernel: bool) -> Signature {
        Signature {
            is_kernel,
            shared_bytes: 0,
            shared_arrays: Vec::new(),
            buffer_elements: Vec::new(),
            parameters: Vec::new(),
            result: "void",
            taken: 0,
            max_align: 1,
            local_axes: 1,
            group_axes: 1,
            reads_hidden_arguments: false,
        }
    }

    pub fn write_header(&self, gpu: target::Gpu, header: &mut Header) {
        let info = match gpu {
            target::Gpu::Amdgcn(gpu) if self.is_kernel => format!("machineFunctionInfo:\n{}", self.kernel_info(&gpu)),
            target::Gpu::Amdgcn(_) => format!("machineFunctionInfo:\n{}", Self::function_info()),
            target::Gpu::R600(_) => String::new(),
        };
        let is_written = header.append(&format!("tracksRegLiveness: true\n{info}"));
        debug_assert!(is_written);
    }

    fn function_info() -> String {
        "  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'\n  frameOffsetReg: '$sgpr33'\n  stackPtrOffsetReg: '$sgpr32'\n"
            .to_owned()
    }

    fn kernel_info(&self, gpu: &Gpu) -> String {
        let Signature { taken, max_align, shared_bytes, .. } = self;
        let mut text = format!(
            "  explicitKernArgSize: {taken}\n  maxKernArgAlign: {max_align}\n  ldsSize: {shared_bytes}\n  \
             isEntryFunction: true\n  argumentInfo:\n"
        );
        let mut next_sgpr = 0;
        for (key, count) in self.scalar_inputs(gpu) {
            if key == "workGroupIDX" && gpu.has(Feature::UserSgprInit16Bug) && gpu.wave_size() == 32 {
                next_sgpr = PADDED_SGPRS - self.group_axes;
            }
            let name = gmir_amdgpu::ISA.phys_reg_name(reg::sgpr(next_sgpr, count));
            text += &format!("    {key}: {{ reg: '{name}' }}\n");
            next_sgpr += count;
        }
        for (axis, letter) in (0..self.local_axes).zip("XYZ".chars()) {
            text += &match gpu.has(Feature::PackedTid) && self.local_axes > 1 {
                true => format!("    workItemID{letter}: {{ reg: '$vgpr0', mask: {} }}\n", 0x3ff << (10 * axis)),
                false => format!("    workItemID{letter}: {{ reg: '$vgpr{axis}' }}\n"),
            };
        }
        text
    }

    /// What the hardware loads into scalar registers, in its order, with their number.
    fn scalar_inputs(&self, gpu: &Gpu) -> impl Iterator<Item = (&'static str, u32)> {
        let sets_up_scratch = !gpu.has(Feature::ArchitectedFlatScratch);
        let inputs = [
            ("privateSegmentBuffer", 4, !gpu.has(Feature::FlatScratch)),
            ("kernargSegmentPtr", 2, self.reads_hidden_arguments || !self.parameters.is_empty()),
            ("flatScratchInit", 2, sets_up_scratch && gpu.has(Feature::FlatScratch)),
            ("workGroupIDX", 1, true),
            ("workGroupIDY", 1, self.group_axes > 1),
            ("workGroupIDZ", 1, self.group_axes > 2),
            ("privateSegmentWaveByteOffset", 1, sets_up_scratch),
        ];
        inputs.into_iter().filter_map(|(key, count, is_loaded)| is_loaded.then_some((key, count)))
    }

    fn unused_inputs(&self) -> impl Iterator<Item = &'static str> {
        let local_ids = ["workitem-id-x", "workitem-id-y", "workitem-id-z"].into_iter().skip(self.local_axes as usize);
        let group_ids =
            ["workgroup-id-x", "workgroup-id-y", "workgroup-id-z"].into_iter().skip(self.group_axes as usize);
        let hidden = (!self.reads_hidden_arguments).then_some("implicitarg-ptr");
        UNUSED_INPUTS.into_iter().chain(local_ids).chain(group_ids).chain(hidden)
    }
}

/// The IR module, in which llc finds the signatures. The bodies only name a fence's scope and the shared arrays.
pub(super) fn module_text(target: &Target, drafts: &[Draft]) -> String {
    let mut text = format!("--- |\n  target triple = \"{}\"\n", target.triple());
    let abi = abi_of(target);
    for Draft { function, signature, is_r600, .. } in drafts {
        let parameters: Vec<_> = signature.parameters.iter().map(|(ty, name)| format!("{ty} %{name}")).collect();
        let convention = if signature.is_kernel { "protected amdgpu_kernel " } else { "" };
        text += &format!("\n  define {convention}{} @{}({})", signature.result, function.name, parameters.join(", "));
        text += &format!(" \"target-cpu\"=\"{}\"", target.name());
        if !target.features.is_empty() {
            text += &format!(" \"target-features\"=\"{}\"", target.features);
        }
        text += &format!(" \"{BUILT_FOR}\"=\"{abi}\"");
        if !signature.buffer_elements.is_empty() {
            text += &format!(" \"{BUFFER_ELEMENTS}\"=\"{}\"", signature.buffer_elements.join(","));
        }
        if signature.is_kernel && !is_r600 {
            text.extend(signature.unused_inputs().map(|input| format!(" \"amdgpu-no-{input}\"")));
        }
        text += " {\n";
        for array in &signature.shared_arrays {
            // An access can lie anywhere in its array, so LLVM must know nothing of this pointer.
            let name = MemOperand::shared_array_name(array.clone());
            text += &format!("    %{name} = load ptr addrspace(3), ptr addrspace(1) poison\n");
        }
        text += "    fence syncscope(\"workgroup\") acquire\n    unreachable\n  }\n";
    }
    text + "\n  !llvm.module.flags = !{!0}\n  !0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}\n...\n"
}
