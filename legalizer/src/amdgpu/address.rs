//! Pointers: arithmetic, the addresses of globals and of the stack, and casts between address spaces.

use gmir_amdgpu::abi::FunctionInfo;
use gmir_amdgpu::field::relocation;
use gmir_amdgpu::{Os, class, reg};
use hashbrown::HashMap;
use space::{CONSTANT_32BIT, FLAT, LOCAL, PRIVATE, REGION};

use super::abi;
use super::prelude::*;

const SMALL_SPACES: &[u32] = &[REGION, LOCAL, PRIVATE, CONSTANT_32BIT];

pub(super) const RULES: Chapter = Chapter {
    opcodes: &[
        (
            &[G_PTR_ADD, G_PTRMASK],
            &[
                rule(&[Pair(&[(space::P1, S64), (space::P4, S64), (space::P3, S32), (space::P5, S32)])], Legal),
                SCALARIZE,
                rule(&[Space(0, SMALL_SPACES), Is(1, &[S32])], Legal),
                rule(&[Space(0, SMALL_SPACES), Below(1, 32)], Widen(1, 32)),
                rule(&[Space(0, SMALL_SPACES)], Narrow(1, 32)),
                rule(&[Within(0, 64), Is(1, &[S64])], Legal),
                rule(&[Within(0, 64), Below(1, 64)], Widen(1, 64)),
                rule(&[Within(0, 64)], Narrow(1, 64)),
            ],
        ),
        (&[G_ADDRSPACE_CAST], &[SCALARIZE, otherwise(Custom(&CAST))]),
        (
            &[G_GLOBAL_VALUE],
            &[rule(&[Space(0, &[LOCAL, REGION])], Custom(&SHARED_VARIABLE)), rule(&[Within(0, 64)], Custom(&GLOBAL))],
        ),
        (&[G_FRAME_INDEX, G_STACKRESTORE], &[rule(&[Is(0, &[space::P5])], Legal)]),
        (&[G_DYN_STACKALLOC], &[rule(&[Pair(&[(space::P5, S32)])], Legal), rule(&[Above(1, 32)], Narrow(1, 32))]),
        (&[G_STACKSAVE], &[rule(&[Is(0, &[space::P5])], Custom(&STACK_POINTER))]),
        (&[G_BLOCK_ADDR], &[otherwise(Legal)]),
    ],
    intrinsics: &[
        (&[intrinsic::ADDRSPACECAST_NONNULL], &[otherwise(Custom(&CAST))]),
        (&[intrinsic::IS_SHARED, intrinsic::IS_PRIVATE], &[otherwise(Custom(&IS_IN_APERTURE))]),
        (&[intrinsic::STACKADDRESS], &[rule(&[Is(0, &[space::P5])], Custom(&STACK_POINTER))]),
        (&[intrinsic::MAKE_BUFFER_RSRC], &[rule(&[Is(0, &[space::P8])], Custom(&BUFFER_RESOURCE))]),
    ],
    ..Chapter::EMPTY
};

/// The upper word of the flat addresses of LDS or of private memory.
fn aperture(cx: &mut Cx<'_>, gpu: &Subtarget, segment: u32) -> Result<Reg> {
    if !gpu.has(Feature::ApertureRegs) {
        return abi::load_aperture(cx, gpu, segment);
    }
    let base = cx.func.new_reg(S64, Constraint::Class(class::SREG_64));
    cx.inst(COPY, &[base], &operands![if segment == LOCAL { reg::SRC_SHARED_BASE } else { reg::SRC_PRIVATE_BASE }]);
    Ok(cx.field(base, WORD, S32))
}

pub(super) fn complete_constant(cx: &mut Cx<'_>, gpu: &Subtarget, ty: Ty, pointer: Reg) -> Reg {
    let words = [cx.recast(S32, pointer), cx.word(gpu.abi.high_address_bits)];
    cx.join(ty, &words)
}

const CAST: GpuLowering = custom("address-space-cast", "adds or drops the upper word, and keeps null", |cx, gpu| {
    let ([source], ty) = (cx.args(), cx.result_ty());
    let is_never_null = cx.opcode != G_ADDRSPACE_CAST || is_object(cx, source);
    value(cast(cx, gpu, ty, source, is_never_null)?)
});

/// Whether the pointer is the address of a variable, or lies within one.
fn is_object(cx: &Cx<'_>, pointer: Reg) -> bool {
    let inside = cx.func.def_with(pointer, G_PTR_ADD).filter(|&add| cx.func.flags(add).contains(InstFlags::INBOUNDS));
    let base = inside.map_or(pointer, |add| cx.input_of(add, 0));
    let null = cx.ty(base).address_space().map(space::null);
    cx.func.def_with(base, G_FRAME_INDEX).is_some()
        || cx.signed_constant(base).is_some_and(|address| Some(address) != null)
}

fn cast(cx: &mut Cx<'_>, gpu: &Subtarget, ty: Ty, source: Reg, is_never_null: bool) -> Result<Reg> {
    let (Some(from), Some(to)) = (cx.ty(source).address_space(), ty.address_space()) else {
        return Err(cx.invalid("only a pointer has an address space"));
    };
    let is_wide = |space| space::pointer_bits(space) == 64;
    let address = match (from, to) {
        _ if from == to => return Ok(source),
        _ if is_wide(from) && is_wide(to) => return Ok(cx.emit(G_BITCAST, ty, &operands![source])),
        (_, CONSTANT_32BIT) if is_wide(from) => return Ok(cx.field(source, 0, ty)),
        (CONSTANT_32BIT, _) if is_wide(to) => return Ok(complete_constant(cx, gpu, ty, source)),
        (FLAT, LOCAL | PRIVATE) => cx.field(source, 0, ty),
        (LOCAL | PRIVATE, FLAT) => {
            let words = [cx.recast(S32, source), aperture(cx, gpu, from)?];
            cx.merge(ty, &words)
        }
        // No address is in both spaces, so the IR defines no result.
        _ => return Ok(cx.undef(ty)),
    };
    if is_never_null {
        return Ok(address);
    }
    let [is_valid, null] = [cx.icmp_imm(IntPredicate::Ne, source, space::null(from)), cx.constant(ty, space::null(to))];
    Ok(cx.select(is_valid, address, null))
}

/// Whether `first` lies below `second`, where the two can point into the same memory.
pub(super) fn is_below(cx: &mut Cx<'_>, gpu: &Subtarget, mut first: Reg, mut second: Reg) -> Result<Reg> {
    let (first_ty, second_ty) = (cx.ty(first), cx.ty(second));
    if first_ty != second_ty {
        if ![first_ty, second_ty].contains(&space::P0) && first_ty.bits().min(second_ty.bits()) == WORD {
            return Ok(cx.constant(S1, 0));
        }
        (first, second) = (cast(cx, gpu, space::P0, first, true)?, cast(cx, gpu, space::P0, second, true)?);
    }
    Ok(cx.icmp(IntPredicate::Ult, first, second))
}

const IS_IN_APERTURE: GpuLowering = custom("is-in-aperture", "compares the upper word of a flat address", |cx, gpu| {
    let ([pointer], is_shared) = (cx.args(), cx.input(0) == intrinsic::IS_SHARED.into());
    let [high, aperture] = [cx.field(pointer, WORD, S32), aperture(cx, gpu, if is_shared { LOCAL } else { PRIVATE })?];
    value(cx.icmp(IntPredicate::Eq, high, aperture))
});

const BUFFER_RESOURCE: GpuLowering = custom("make-buffer-resource", "joins base, stride, size and flags", |cx, _| {
    let [base, stride, records, flags] = cx.args();
    let [low, high] = cx.word_pair(base);
    let [high, stride] = [cx.zext_in_reg(high, 16), cx.anyext(S32, stride)];
    let stride = cx.shift(G_SHL, stride, 16);
    let words = [low, cx.or(high, stride), cx.trunc(S32, records), flags];
    value(cx.merge(space::P8, &words))
});

const STACK_POINTER: GpuLowering = custom("stack-save", "turns the wave's stack pointer into a lane's", |cx, gpu| {
    value(cx.emit(G_AMDGPU_WAVE_ADDRESS, space::P5, &operands![gpu.abi.stack_pointer]))
});

fn global_of(func: &Function, inst: Inst) -> Option<(GlobalId, i64)> {
    match func.inputs(inst) {
        &[Operand::Global { id, offset, .. }] if func.opcode(inst) == G_GLOBAL_VALUE => Some((id, offset)),
        _ => None,
    }
}

/// A word that the linker fills in.
fn absolute_word(cx: &mut Cx<'_>, symbol: Operand) -> Reg {
    let word = cx.func.new_reg(S32, Constraint::Class(class::SREG_32));
    cx.machine_inst(S_MOV_B32, &[word], &[symbol]);
    word
}

const GLOBAL: GpuLowering =
    custom("global-address", "finds a global from the PC, the GOT or a relocation", |cx, gpu| {
        let (id, offset) = global_of(cx.func, cx.subject).ok_or_else(|| cx.invalid("a global is missing"))?;
        let (ty, symbol) = (cx.result_ty(), |target_flags| Operand::Global { id, offset: 0, target_flags });
        let wide = if ty.bits() == 64 { ty } else { space::P4 };
        let from_pc = |cx: &mut Cx<'_>, ty, relocations: [u8; 2]| {
            let address = cx.func.new_reg(ty, Constraint::Class(class::SREG_64));
            cx.machine_inst(SI_PC_ADD_REL_OFFSET, &[address], &relocations.map(symbol));
            address
        };
        let address = if matches!(gpu.os(), Os::AmdPal | Os::Mesa3d) {
            let words = [relocation::ABS32_LO, relocation::ABS32_HI].map(|half| absolute_word(cx, symbol(half)));
            cx.merge(wide, &words)
        } else if cx.module.globals()[id].is_local {
            from_pc(cx, wide, [relocation::REL32_LO, relocation::REL32_HI])
        } else {
            let entry = from_pc(cx, space::P4, [relocation::GOTPREL32_LO, relocation::GOTPREL32_HI]);
            cx.load(G_LOAD, wide, entry, MemOperand { base: MemBase::Got, ..abi::constant_memory(wide, 8) })
        };
        let address = cx.field(address, 0, ty);
        value(cx.offset_pointer(address, offset))
    });

const SHARED_VARIABLE: GpuLowering =
    custom("shared-variable", "gives an LDS or GDS variable its address", |cx, gpu| {
        let (subject, ty) = (cx.subject, cx.result_ty());
        let (id, offset) = global_of(cx.func, subject).ok_or_else(|| cx.invalid("a global is missing"))?;
        let variable = variable(cx.module, id).ok_or_else(|| cx.invalid("a function has no address in this space"))?;
        if let Some(address) = variable.absolute_address {
            return value(cx.constant(ty, offset.wrapping_add_unsigned(address)));
        }
        if gpu.is_placed_by_linker(cx.module, id) {
            let symbol = Operand::Global { id, offset: 0, target_flags: relocation::ABS32_LO };
            let address = absolute_word(cx, symbol);
            let address = cx.recast(ty, address);
            return value(cx.offset_pointer(address, offset));
        }
        if !gpu.abi.convention.is_entry() {
            // llc gives an address to every variable that a kernel can reach through calls, so no kernel calls this.
            cx.inst(G_TRAP, &[], &[]);
            return value(cx.undef(ty));
        }
        place_variables(cx, gpu);
        Ok(Outcome::Edited)
    });

fn variable(module: &IrModule, id: GlobalId) -> Option<&IrVariable> {
    match &module.globals()[id].kind {
        GlobalKind::Variable(variable) => Some(variable),
        GlobalKind::Function(_) => None,
    }
}

/// Lays out all of a kernel's variables that have no fixed address, in one go, since those of unknown size must
/// follow the rest. Each use becomes a constant, as does each question for the size.
fn place_variables(cx: &mut Cx<'_>, gpu: &Subtarget) {
    let (module, func) = (cx.module, &mut *cx.func);
    let unplaced = |inst| {
        let (id, offset) = global_of(func, inst)?;
        let (variable, space) = (variable(module, id)?, func.type_at_index(inst, 0).address_space()?);
        (variable.absolute_address.is_none() && matches!(space, LOCAL | REGION) && !gpu.is_placed_by_linker(module, id))
            .then_some((inst, id, offset, variable, space))
    };
    let mut uses: Vec<_> = func.all_insts().filter_map(unplaced).collect();
    uses.sort_by_key(|&(_, _, _, variable, _)| (variable.size == 0, std::cmp::Reverse(variable.align)));

    let (mut shared, mut addresses) = (FunctionInfo::of(func).shared, HashMap::new());
    for (inst, id, offset, variable, space) in uses {
        let address = *addresses.entry(id).or_insert_with(|| shared.place(space, variable.size, variable.align));
        func.rewrite(inst, G_CONSTANT, &operands![i64::from(offset.wrapping_add_unsigned(address) as i32)]);
    }
    let questions: Vec<_> = func
        .all_insts()
        .filter(|&inst| func.intrinsic(inst) == Some(intrinsic::GROUPSTATICSIZE) && gpu.os().knows_lds_layout())
        .collect();
    let size = i64::from(shared.lds_size as i32);
    questions.into_iter().for_each(|inst| func.rewrite(inst, G_CONSTANT, &operands![size]));
    FunctionInfo::of_mut(func).shared = shared;
}
