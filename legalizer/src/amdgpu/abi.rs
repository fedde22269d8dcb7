//! What a function finds in its registers and among its hidden arguments.

use gmir_amdgpu::abi::{self, Argument, CallingConvention, Preloaded, implicit_argument};
use gmir_amdgpu::{Os, reg};
use intrinsic::*;

use super::prelude::*;

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (&[G_READ_REGISTER], &[otherwise(Custom(&READ_REGISTER))]),
        (&[G_WRITE_REGISTER], &[otherwise(Custom(&WRITE_REGISTER))]),
    ],
    intrinsics: &[
        (&[WORKITEM_ID_X, WORKITEM_ID_Y, WORKITEM_ID_Z], &[rule(&[Is(0, &[S32])], Custom(&WORK_ITEM_ID))]),
        (
            &[
                WORKGROUP_ID_X,
                WORKGROUP_ID_Y,
                WORKGROUP_ID_Z,
                DISPATCH_PTR,
                QUEUE_PTR,
                KERNARG_SEGMENT_PTR,
                IMPLICITARG_PTR,
                IMPLICIT_BUFFER_PTR,
                DISPATCH_ID,
                LDS_KERNEL_ID,
            ],
            &[rule(&[Held(0)], Custom(&PRELOADED))],
        ),
        (&[WAVE_ID], &[rule(&[Is(0, &[S32]), Has(Feature::Gfx12)], Custom(&WAVE_NUMBER))]),
        (&[WAVEFRONTSIZE], &[rule(&[Is(0, &[S32])], Custom(&WAVE_SIZE))]),
        (
            &[
                R600_READ_NGROUPS_X,
                R600_READ_NGROUPS_Y,
                R600_READ_NGROUPS_Z,
                R600_READ_LOCAL_SIZE_X,
                R600_READ_LOCAL_SIZE_Y,
                R600_READ_LOCAL_SIZE_Z,
            ],
            &[rule(&[Is(0, &[S32])], Custom(&GRID_SIZE))],
        ),
    ],
    ..Chapter::EMPTY
};

/// The value that a physical register has at the entry of the function.
fn live_in(cx: &mut Cx<'_>, gpu: &Subtarget, phys: PhysReg, ty: Ty) -> Result<Reg> {
    let class = gpu.class_for(reg::bank(phys), ty.bits()).filter(|_| reg::bits(phys) == ty.bits());
    let class = class.ok_or_else(|| cx.invalid("the type does not fit the register that argumentInfo names"))?;
    let (Some(entry), func) = (cx.func.entry(), &mut *cx.func) else { return Ok(cx.undef(ty)) };
    let position = func.live_ins.iter().position(|live_in| live_in.phys == phys).unwrap_or_else(|| {
        func.live_ins.push(LiveIn { phys, reg: None });
        func.live_ins.len() - 1
    });
    let listed = func.live_ins[position].reg.map(|reg| func.resolve(reg));
    let reg = listed.unwrap_or_else(|| func.new_reg(ty, Constraint::Class(class)));
    func.live_ins[position].reg = Some(reg);
    if func.def(reg).is_none() {
        func.regs[reg].ty = ty;
        if !func.blocks[entry].live_ins.contains(&phys) {
            func.blocks[entry].live_ins.push(phys);
        }
        let start = func.start_of(entry);
        cx.elsewhere(start, |cx| cx.inst(COPY, &[reg], &operands![phys]));
    }
    Ok(if cx.ty(reg).is_none() || cx.ty(reg) == ty { cx.copy(ty, reg) } else { cx.recast(ty, reg) })
}

/// A function that was promised not to need a value does not get it, and then it is undefined.
fn preloaded(cx: &mut Cx<'_>, gpu: &Subtarget, which: Preloaded, ty: Ty) -> Result<Reg> {
    let Some(argument) = gpu.argument(which) else {
        return Ok(if which == Preloaded::KernargSegmentPtr { cx.constant(ty, 0) } else { cx.undef(ty) });
    };
    read(cx, gpu, argument, ty)
}

fn read(cx: &mut Cx<'_>, gpu: &Subtarget, argument: Argument, ty: Ty) -> Result<Reg> {
    let phys = argument.register().ok_or_else(|| cx.unsupported("this value is passed on the stack"))?;
    let whole = live_in(cx, gpu, phys, ty)?;
    if argument.mask == u32::MAX {
        return Ok(whole);
    }
    let offset = argument.mask.trailing_zeros();
    let lowered = cx.shift(G_LSHR, whole, offset);
    Ok(cx.binary_imm(G_AND, lowered, (argument.mask >> offset).into()))
}

fn hidden_arguments(cx: &mut Cx<'_>, gpu: &Subtarget) -> Result<Reg> {
    if !gpu.abi.convention.is_entry() {
        return preloaded(cx, gpu, Preloaded::ImplicitArgPtr, space::P4);
    }
    let arguments = preloaded(cx, gpu, Preloaded::KernargSegmentPtr, space::P4)?;
    Ok(field_address(cx, arguments, gpu.implicit_kernarg_offset() as i64))
}

fn field_address(cx: &mut Cx<'_>, record: Reg, offset: i64) -> Reg {
    let address = cx.offset_pointer(record, offset);
    if let Some(add) = cx.func.def_with(address, G_PTR_ADD).filter(|_| address != record) {
        cx.func.set_flags(add, InstFlags::NUW | InstFlags::INBOUNDS);
    }
    address
}

pub(super) fn constant_memory(ty: Ty, align: u64) -> MemOperand {
    let flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
    MemOperand::new(flags, ty, space::CONSTANT, Align::of(align))
}

fn load_field(cx: &mut Cx<'_>, ty: Ty, record: Reg, offset: i64) -> Reg {
    let address = field_address(cx, record, offset);
    cx.load(G_LOAD, ty, address, constant_memory(ty, ty.bytes().into()))
}

/// Since code object version 5, the hidden arguments hold what the queue did.
fn has_queue_among_arguments(cx: &Cx<'_>) -> bool {
    cx.module.flag("amdhsa_code_object_version").is_none_or(|version| version >= 500)
}

pub(super) fn queue(cx: &mut Cx<'_>, gpu: &Subtarget) -> Result<Reg> {
    if !has_queue_among_arguments(cx) {
        return preloaded(cx, gpu, Preloaded::QueuePtr, space::P4);
    }
    let arguments = hidden_arguments(cx, gpu)?;
    Ok(load_field(cx, space::P4, arguments, implicit_argument::QUEUE_PTR))
}

/// For a GPU that has no aperture registers.
pub(super) fn load_aperture(cx: &mut Cx<'_>, gpu: &Subtarget, segment: u32) -> Result<Reg> {
    const IN_QUEUE: [i64; 2] = [0x40, 0x44];
    const IN_ARGUMENTS: [i64; 2] = [implicit_argument::SHARED_BASE, implicit_argument::PRIVATE_BASE];
    let (record, offsets) = if has_queue_among_arguments(cx) {
        (hidden_arguments(cx, gpu)?, IN_ARGUMENTS)
    } else {
        (queue(cx, gpu)?, IN_QUEUE)
    };
    Ok(load_field(cx, S32, record, offsets[usize::from(segment == space::PRIVATE)]))
}

const WORK_ITEM_ID: GpuLowering = custom("work-item-id", "reads an id and states its range", |cx, gpu| {
    let axis = cx.callee()?.index() - WORKITEM_ID_X.index();
    let (which, bits) = (Preloaded::WORK_ITEM_ID[axis], u32::BITS - gpu.max_work_item_id(axis).leading_zeros());
    if bits == 0 {
        return value(cx.word(0));
    }
    let id = preloaded(cx, gpu, which, S32)?;
    let is_evident = cx.known(id).unsigned_width() <= bits;
    value(if is_evident { id } else { cx.emit(G_ASSERT_ZEXT, S32, &operands![id, i64::from(bits)]) })
});

const PRELOADED: GpuLowering = custom("preloaded-value", "reads a register that the ABI fills", |cx, gpu| {
    let (ty, is_kernel) = (cx.result_ty(), gpu.abi.convention == CallingConvention::Kernel);
    let which = match cx.callee()? {
        WORKGROUP_ID_X => Preloaded::WorkGroupIdX,
        WORKGROUP_ID_Y => Preloaded::WorkGroupIdY,
        WORKGROUP_ID_Z => Preloaded::WorkGroupIdZ,
        DISPATCH_PTR => Preloaded::DispatchPtr,
        DISPATCH_ID => Preloaded::DispatchId,
        QUEUE_PTR => Preloaded::QueuePtr,
        IMPLICIT_BUFFER_PTR => Preloaded::ImplicitBufferPtr,
        KERNARG_SEGMENT_PTR => Preloaded::KernargSegmentPtr,
        IMPLICITARG_PTR if ty == space::P4 => return hidden_arguments(cx, gpu).and_then(value),
        LDS_KERNEL_ID if is_kernel => return kernel_id(cx).and_then(value),
        LDS_KERNEL_ID => Preloaded::LdsKernelId,
        _ => return Err(cx.invalid("the hidden arguments lie in constant memory")),
    };
    if gpu.argument(which).is_none() && !is_in_abi(gpu, which) {
        return Err(cx.unsupported("this operating system does not give the value to a function of this kind"));
    }
    value(preloaded(cx, gpu, which, ty)?)
});

/// Whether a function that lacks the value could have asked for it.
fn is_in_abi(gpu: &Subtarget, which: Preloaded) -> bool {
    let is_compute = match gpu.os() {
        Os::AmdHsa => true,
        Os::Mesa3d => !gpu.abi.convention.is_shader(),
        _ => false,
    };
    match which {
        Preloaded::DispatchPtr | Preloaded::QueuePtr => is_compute,
        Preloaded::ImplicitBufferPtr => !is_compute,
        Preloaded::LdsKernelId => !gpu.abi.convention.is_shader(),
        _ => true,
    }
}

const READ_REGISTER: GpuLowering = custom("read-register", "copies from a register that the IR names", |cx, gpu| {
    let ty = cx.result_ty();
    let register = named_register(cx, gpu, ty)?;
    value(cx.copy(ty, register))
});

const WRITE_REGISTER: GpuLowering = custom("write-register", "copies to a register that the IR names", |cx, gpu| {
    let [source] = cx.args();
    let register = named_register(cx, gpu, cx.ty(source))?;
    cx.copy_to_phys(register, source);
    Ok(Outcome::Gone)
});

fn named_register(cx: &Cx<'_>, gpu: &Subtarget, ty: Ty) -> Result<PhysReg> {
    let name = cx.module.name_in(cx.func, cx.input(0));
    let register =
        match name.ok_or_else(|| cx.invalid("the metadata must be a node of the module that holds one string"))? {
            "m0" => reg::M0,
            "exec" => reg::EXEC,
            "exec_lo" => reg::EXEC_LO,
            "exec_hi" => reg::EXEC_HI,
            "flat_scratch" if !gpu.has(Feature::Gfx10) => reg::FLAT_SCR,
            "flat_scratch_lo" if !gpu.has(Feature::Gfx10) => reg::FLAT_SCR_LO,
            "flat_scratch_hi" if !gpu.has(Feature::Gfx10) => reg::FLAT_SCR_HI,
            name => return Err(cx.unsupported(format!("this GPU has no register '{name}' that a program may name"))),
        };
    let bits = reg::bits(register);
    (ty == Ty::scalar(bits)).then_some(register).ok_or_else(|| cx.invalid(format!("the register has {bits} bits")))
}

fn kernel_id(cx: &mut Cx<'_>) -> Result<Reg> {
    const KIND: &str = "llvm.amdgcn.lds.kernel.id";
    let mut nodes = cx.module.function(&cx.func.name).into_iter().flat_map(|function| &function.metadata);
    let id = nodes.find(|(kind, _)| kind == KIND).and_then(|(_, values)| values.first().copied());
    let (id, ty) = (id.ok_or_else(|| cx.invalid(format!("the kernel has no !{KIND}")))?, cx.result_ty());
    Ok(cx.constant(ty, id))
}

const WAVE_NUMBER: GpuLowering = custom("wave-id", "reads the number of the wave within its group", |cx, gpu| {
    value(read(cx, gpu, abi::WAVE_ID, S32)?)
});

const WAVE_SIZE: GpuLowering =
    custom("wave-size", "gives the number of lanes", |cx, gpu| value(cx.word(gpu.wave_size())));

const GRID_SIZE: GpuLowering = custom("grid-size", "loads a size from before a kernel's arguments", |cx, gpu| {
    // Three words each: the number of groups, the size of the grid, and the size of a group.
    let position = (cx.callee()?.index() - R600_READ_NGROUPS_X.index()) as i64;
    let arguments = preloaded(cx, gpu, Preloaded::KernargSegmentPtr, space::P4)?;
    value(load_field(cx, S32, arguments, 4 * if position < 3 { position } else { position + 3 }))
});
