//! What only LDS has: accesses in two halves, counters, and on gfx8 a limit in `$m0`.

use gmir::InsertPoint;
use gmir_amdgpu::{Desc, Encoding, Form, Role, intrinsic, space};

use super::modes::Mode;
use super::opcodes::Family;
use super::{Fields, Unit};
use crate::amdgpu::prelude::*;

pub fn load_in_two(cx: &mut Cx, inst: Inst) -> Selected {
    let (mode, half_bytes) = mode_in_two(cx, cx.func.input(inst, 0))?;
    let opcode = if half_bytes == 4 { DS_READ2_B32 } else { DS_READ2_B64 };
    cx.access(Family::lds(opcode), Form::empty(), mode, &[cx.result()])
}

pub fn store_in_two(cx: &mut Cx, inst: Inst) -> Selected {
    let [value, pointer] = cx.func.input_regs(inst);
    let (mode, half_bytes) = mode_in_two(cx, pointer)?;
    let bits = 8 * half_bytes;
    let [low, high] = cx.joined_halves(value).unwrap_or_else(|| [0, bits].map(|at| cx.part(value, at, bits)));
    let opcode = if half_bytes == 4 { DS_WRITE2_B32 } else { DS_WRITE2_B64 };
    cx.access(Family::lds(opcode), Form::empty(), mode.with(Role::Vdata, low).with(Role::Vdata1, high), &[])
}

/// An access of 8 or 16 bytes that is aligned to words but not to its size is two accesses in one instruction.
fn mode_in_two(cx: &mut Cx, pointer: Reg) -> Option<(Mode, u32)> {
    let memory = cx.func.memory(cx.inst)?;
    let (bytes, align) = (memory.ty.bytes(), memory.align().bytes());
    (matches!(bytes, 8 | 16) && (4..bytes.into()).contains(&align) && cx.unit_for(pointer)? == Unit::Lds)
        .needs("8 or 16 bytes of LDS that are aligned to words but not to their size")?;
    let unit = i64::from(bytes / 2);
    let (base, offset) = cx.lds_address(pointer, 0..255 * unit, unit);
    let mode = cx.lds_unit(pointer).with(Role::Vaddr, base);
    Some((mode.with(Role::Offset0, offset / unit).with(Role::Offset1, offset / unit + 1), bytes / 2))
}

pub fn load_transposed(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = match cx.func.intrinsic(inst)? {
        DS_READ_TR4_B64 => DS_READ_B64_TR_B4,
        DS_READ_TR6_B96 => DS_READ_B96_TR_B6,
        DS_READ_TR8_B64 => DS_READ_B64_TR_B8,
        _ => DS_READ_B64_TR_B16,
    };
    let mode = cx.mode(cx.func.input(inst, 1))?;
    cx.access(Family::lds(opcode), Form::empty(), mode, &[cx.result()])
}

/// The wave has one address, in `$m0`.
pub fn counter(cx: &mut Cx, inst: Inst) -> Selected {
    use gmir_amdgpu::op;
    let opcode = if cx.func.intrinsic(inst)? == intrinsic::DS_APPEND { op::DS_APPEND } else { op::DS_CONSUME };
    let pointer = cx.func.input(inst, 1);
    let address = cx.displaced_within(pointer, 0..1 << 16);
    let is_gds = cx.func.ty(pointer).address_space() == Some(space::REGION);
    cx.copy_to_phys(reg::M0, cx.trace(address.base).reg);
    let fields = Fields::default().with(Role::Offset, address.offset).with(Role::Gds, i64::from(is_gds));
    let counter = cx.emit_fields(opcode, &[cx.result()], fields);
    cx.func.share_memory(counter, inst);
    Some(())
}

impl Cx<'_> {
    pub(in crate::amdgpu) fn set_m0(&mut self, value: i64) {
        self.insert(S_MOV_B32, &[Operand::Phys(reg::M0, RegUse::DEF)], &[value.into()]);
    }
}

/// On gfx8, `$m0` bounds every access to LDS. Lifts that bound once for the function if nothing else writes the
/// register, and otherwise once for each run of accesses.
pub fn set_lds_limit(cx: &mut Cx) {
    if !std::mem::take(&mut cx.scratch.uses_lds) || cx.has(Gfx9) {
        return;
    }
    let func = &mut *cx.func;
    let lift = |func: &mut Function, at: InsertPoint, reason: Inst| {
        let (m0, origin) = (Operand::Phys(reg::M0, RegUse::DEF), func.origin(reason));
        func.insert(at, S_MOV_B32, &[m0], &[Operand::Imm(-1)], origin);
    };
    let mut needs = Vec::new();
    let mut is_ever_written = false;
    for block in func.layout() {
        let mut is_lifted = false;
        for inst in func.insts(block) {
            if writes_m0(func, inst) {
                (is_lifted, is_ever_written) = (false, true);
            } else if reads_limit(func, inst) && !std::mem::replace(&mut is_lifted, true) {
                needs.push(inst);
            }
        }
    }
    match (&needs[..], func.entry()) {
        (&[first, _, ..], Some(entry)) if !is_ever_written => lift(func, func.start_of(entry), first),
        _ => needs.into_iter().for_each(|inst| lift(func, InsertPoint::Before(inst), inst)),
    }
}

fn writes_m0(func: &Function, inst: Inst) -> bool {
    let is_m0 = |operand: &Operand| matches!(operand, Operand::Phys(reg::M0, how) if how.is_def());
    func.info(inst).has(Props::CALL) || func.operands(inst).iter().any(is_m0)
}

fn reads_limit(func: &Function, inst: Inst) -> bool {
    let desc = Desc::of(func.opcode(inst)).filter(|desc| desc.encoding == Encoding::Ds);
    let gds = desc.filter(|desc| desc.position(Role::Vaddr).is_some()).and_then(|desc| desc.position(Role::Gds));
    gds.is_some_and(|at| func.operands(inst)[at] == Operand::Imm(0)) && func.info(inst).implicit_uses.contains(&reg::M0)
}
