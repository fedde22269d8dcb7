//! All of a function's translation that depends on the GPU and its ABI.

mod assembly;
mod atomics;
mod buffers;
mod calls;
mod convention;
mod entry;
mod floats;
mod intrinsics;
mod kernel;
mod memory;
mod old_names;

use gmir::*;
use gmir_amdgpu::abi::{Abi, CallingConvention, FloatMode, FunctionInfo};
use gmir_amdgpu::{Feature, Subtarget, field};
use gmir_llvm_ir::{self as llvm, Attachment, Binary, Op, Type};

use super::Translator;
use crate::function::{Call, Emitter, Lowering, Operation, Val, unsupported};
use crate::unit::base_name;
use gmir_amdgpu::{ISA, intrinsic::loads_into_lds};

/// The state of one function.
pub struct Amdgpu<'t> {
    program: &'t Translator,
    id: llvm::GlobalId,
    source: &'t IrFunction,
    gpu: Subtarget,
    /// Where a result goes that is too large for registers.
    result_address: Option<Reg>,
    variable_arguments: Option<Reg>,
}

type Cx<'a, 't> = Emitter<'a, Amdgpu<'t>>;

impl<'t> Amdgpu<'t> {
    pub fn new(program: &'t Translator, id: llvm::GlobalId, func: &mut Function) -> Result<Amdgpu<'t>> {
        let source = program.module.function(&func.name).expect("each function is declared");
        if ["amdgpu_cs_chain", "amdgpu_gfx_whole"].iter().any(|kind| source.calling_convention.starts_with(kind)) {
            let error = unsupported(format!("the convention {} is not supported", source.calling_convention));
            return Err(error.in_function(&func.name));
        }
        let mut target = Amdgpu {
            program,
            id,
            source,
            gpu: Subtarget::new(&program.gpu, func, &program.module)?,
            result_address: None,
            variable_arguments: None,
        };
        target.gpu.abi.convention = CallingConvention::named(&source.calling_convention);
        target.gpu.mode = FloatMode::of_convention(target.gpu.abi.convention).with_attributes(source);
        Ok(target)
    }

    fn has(&self, feature: Feature) -> bool {
        self.gpu.has(feature)
    }
}

impl Cx<'_, '_> {
    fn set_abi(&mut self, mut abi: Abi) {
        let Amdgpu { program, id, source, .. } = self.target;
        let high_bits =
            source.attribute("amdgpu-32bit-address-high-bits").and_then(|bits| match bits.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok(),
                None => bits.parse().ok(),
            });
        abi.high_address_bits = high_bits.unwrap_or(0);
        let mut info = FunctionInfo::new(abi, program.lds.taken_by(id));
        (info.mode, self.target.gpu.abi) = (self.target.gpu.mode, abi);
        *FunctionInfo::of_mut(self.func) = info;
    }

    /// What a register holds when the function starts.
    fn live_in(&mut self, register: PhysReg, ty: Ty) -> Reg {
        let entry = self.func.entry().expect("it is made first");
        if !self.func.blocks[entry].live_ins.contains(&register) {
            self.func.blocks[entry].live_ins.push(register);
        }
        self.copy(ty, register)
    }
}

impl Lowering for Amdgpu<'_> {
    fn arguments(e: &mut Emitter<'_, Self>) -> Result<Vec<Val>> {
        match e.target.gpu.abi.convention {
            CallingConvention::Kernel => e.kernel_arguments(),
            _ => e.function_arguments(),
        }
    }

    fn leave(e: &mut Emitter<'_, Self>, result: Val) -> Result<()> {
        e.give_back(result)
    }

    fn call(e: &mut Emitter<'_, Self>, call: &Call<'_>) -> Result<Val> {
        e.function_call(call)
    }

    fn intrinsic(
        e: &mut Emitter<'_, Self>,
        intrinsic: Option<Intrinsic>,
        name: &str,
        it: &Operation<'_>,
    ) -> Result<Val> {
        // Each load into LDS has an asynchronous twin.
        let twin = || (ISA.find_intrinsic)(&base_name(name).replace(".load.async.", ".load."));
        match intrinsic {
            Some(intrinsic) => e.target_intrinsic(intrinsic, false, it),
            None if let Some(load) = twin().filter(|&it| loads_into_lds(it)) => e.target_intrinsic(load, true, it),
            None => e.old_intrinsic(name, it),
        }
    }

    fn assembly(e: &mut Emitter<'_, Self>, assembly: &llvm::Assembly, it: &Operation<'_>) -> Result<Val> {
        e.inline_assembly(assembly, it)
    }

    #[inline]
    fn special(e: &mut Emitter<'_, Self>, it: &Operation<'_>) -> Result<Option<Val>> {
        match it.op {
            Op::Binary(Binary::FDiv) if e.source.types.scalar(it.ty) == Type::FLOAT => e.rough_quotient(it),
            Op::Modify(..) | Op::CompareExchange(..) => e.atomic_instruction(it).map(Some),
            Op::Cast(_) | Op::ICmp(_) => e.on_buffer_pointers(it),
            _ => Ok(None),
        }
    }

    fn address(e: &mut Emitter<'_, Self>, global: llvm::GlobalId) -> Option<i64> {
        let (variable, Amdgpu { program, id, .. }) = (e.unit.global(global), &e.target);
        let is_dynamic = variable.address_space == gmir_amdgpu::space::LOCAL
            && e.source.types[variable.ty].size == 0
            && variable.attachments.iter().all(|attached| attached.0 != Attachment::AbsoluteSymbol);
        program.lds.dynamic_start(*id).filter(|_| is_dynamic).map(|start| start as i64)
    }

    fn load(e: &mut Emitter<'_, Self>, pointer: Val, memory: MemOperand) -> Result<Reg> {
        e.load_from(pointer, memory)
    }

    fn store(e: &mut Emitter<'_, Self>, value: Reg, pointer: Val, memory: MemOperand) -> Result<()> {
        e.store_to(value, pointer, memory)
    }

    fn memory_flag(attachment: Attachment) -> MemFlags {
        match attachment {
            Attachment::NoClobber => field::memory::NO_CLOBBER,
            Attachment::LastUse => field::memory::LAST_USE,
            _ => MemFlags::empty(),
        }
    }

    fn multiply_add(&self, bits: u32) -> Opcode {
        if floats::is_fused_quicker(&self.gpu, bits) { op::G_FMA } else { op::G_FMAD }
    }

    fn rough_root(e: &mut Emitter<'_, Self>, value: Reg, error: f32) -> Option<Reg> {
        e.root_within(value, error)
    }

    fn variable_arguments(&self) -> Option<Reg> {
        self.variable_arguments
    }
}
