//! In a wave of 64 on gfx11, the first write of a scalar after it has served as a lane mask must be waited for.
//!
//! No distance ends this hazard, so it is followed forward through the whole function, and has no row.

use gmir::pass::fired;
use gmir::{Function, Inst, PhysReg};
use gmir_amdgpu::op::S_WAITCNT_DEPCTR;
use gmir_amdgpu::{Subtarget, ValueType, View, Writer, reg};

use super::kind::Kind;
use super::row::{field, wait_for};

pub(super) const RULE: (&str, &str) = ("mask-overwritten", "a scalar that has served as a lane mask is overwritten");

/// A bit for each SGPR, and the highest two for `$vcc`.
type Scalars = u128;

pub(super) fn separate(func: &mut Function, target: &Subtarget) {
    let (mut entries, mut pending) = (vec![0; func.blocks.len()], Vec::from_iter(func.layout()));
    pending.reverse();
    while let Some(block) = pending.pop() {
        let mut masks = entries[block.index()];
        func.insts(block).for_each(|inst| _ = step(func, inst, &mut masks));
        for next in func.successors(block) {
            pending.extend((masks & !entries[next.index()] != 0).then_some(next));
            entries[next.index()] |= masks;
        }
    }
    for block in Vec::from_iter(func.layout()) {
        let mut masks = entries[block.index()];
        for inst in Vec::from_iter(func.insts(block)) {
            let Some(fields) = step(func, inst, &mut masks) else { continue };
            fired(RULE.0, func, inst);
            let at = func.after(inst);
            Writer { at, ..Writer::before(func, target, inst) }.run(S_WAITCNT_DEPCTR, &[wait_for(target, fields)]);
        }
    }
}

/// Notes what the instruction does to the masks, and gives the fields to wait for after it.
fn step(func: &Function, inst: Inst, masks: &mut Scalars) -> Option<u16> {
    let view = View::of(func, inst)?;
    let (kind, written) = (Kind::of(&view), view.written().fold(0, |all, it| all | scalars(it)));
    let is_hazard = *masks & written != 0;
    *masks &= !written;
    if view.is_valu() {
        let slots = view.desc.operands().iter().zip(view.operands).skip(func.num_results(inst));
        let named = slots.filter(|(slot, _)| slot.ty == ValueType::LaneMask).filter_map(|(_, operand)| operand.phys());
        let implicit = view
            .operands
            .iter()
            .filter(|it| it.is_implicit() && it.reg_use().is_some_and(|how| !how.is_def()))
            .filter_map(|it| it.phys());
        *masks |= named.chain(implicit.filter(|&it| it == reg::VCC)).fold(0, |all, it| all | scalars(it));
    }
    match () {
        () if !is_hazard => None,
        () if view.is_valu() && view.writes(reg::VCC) => Some(field::VCC_FROM_VALU),
        () if view.is_valu() => Some(field::SCALARS_FROM_VALU),
        () => kind.contains(Kind::SALU).then_some(field::SCALARS_FROM_SALU),
    }
}

fn scalars(register: PhysReg) -> Scalars {
    match (register, reg::decode(register)) {
        (reg::VCC, _) => 3 << 126,
        (reg::VCC_LO, _) => 1 << 126,
        (reg::VCC_HI, _) => 1 << 127,
        (_, reg::Place { file: reg::File::Sgpr, index, bits, .. }) => ((1 << bits.div_ceil(32)) - 1) << index,
        _ => 0,
    }
}
