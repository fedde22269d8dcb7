//! One LDS instruction can reach two places from one address, which need not be neighbours.

use gmir::pass::fired;
use gmir::{Constraint, Function, Inst, MemOperand, Opcode, Operand, Props, Ty};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Role, Subtarget, View, Writer, bank, class, reg, space, sub};

const PAIR_LOADS: &str = "pair-lds-loads";
const PAIR_STORES: &str = "pair-lds-stores";
pub const RULES: &[(&str, &str)] = &[
    (PAIR_LOADS, "makes one instruction of two loads from one LDS address with different offsets"),
    (PAIR_STORES, "makes one instruction of two stores to one LDS address with different offsets"),
];

/// How many instructions may lie between the two.
const LOOK_BACK: usize = 48;
/// The offsets of the wide forms count in so many elements.
const WIDE_STEP: i64 = 64;

/// For gfx8 and for later GPUs: a single access, a pair, and a pair with wide steps.
const OPCODES: [[[Opcode; 3]; 4]; 2] = [
    [
        [DS_READ_B32, DS_READ2_B32, DS_READ2ST64_B32],
        [DS_READ_B64, DS_READ2_B64, DS_READ2ST64_B64],
        [DS_WRITE_B32, DS_WRITE2_B32, DS_WRITE2ST64_B32],
        [DS_WRITE_B64, DS_WRITE2_B64, DS_WRITE2ST64_B64],
    ],
    [
        [DS_READ_B32_gfx9, DS_READ2_B32_gfx9, DS_READ2ST64_B32_gfx9],
        [DS_READ_B64_gfx9, DS_READ2_B64_gfx9, DS_READ2ST64_B64_gfx9],
        [DS_WRITE_B32_gfx9, DS_WRITE2_B32_gfx9, DS_WRITE2ST64_B32_gfx9],
        [DS_WRITE_B64_gfx9, DS_WRITE2_B64_gfx9, DS_WRITE2ST64_B64_gfx9],
    ],
];

/// A plain load or store of a word or two.
#[derive(Clone, Copy)]
struct Single {
    inst: Inst,
    opcodes: [Opcode; 3],
    address: Operand,
    offset: i64,
    bytes: i64,
    /// What it stores.
    data: Option<Operand>,
    memory: MemOperand,
}

impl Single {
    fn of(func: &Function, target: &Subtarget, inst: Inst) -> Option<Single> {
        let rows = &OPCODES[usize::from(target.has(Feature::Gfx9))];
        let opcodes = *rows.iter().find(|opcodes| opcodes[0] == func.opcode(inst))?;
        let (view, memory) = (View::of(func, inst)?, *func.memory(inst)?);
        let (address, data) = (view.operand(Role::Vaddr)?, view.operand(Role::Vdata));
        let bytes = if opcodes == rows[0] || opcodes == rows[2] { 4 } else { 8 };
        let is_in_vgprs = |operand: Operand| match operand.reg().map(|reg| func.constraint(reg)) {
            Some(Constraint::Class(class)) => class::has_bank(class, bank::VGPR) && !class::has_bank(class, bank::AGPR),
            _ => false,
        };
        let is_plain = memory.is_simple() && memory.align().bytes() >= bytes as u64 && view.immediate(Role::Gds) == 0;
        (is_plain && is_in_vgprs(address) && is_in_vgprs(data.unwrap_or(view.operands[0]))).then(|| Single {
            inst,
            opcodes,
            address,
            offset: view.immediate(Role::Offset),
            bytes,
            data,
            memory,
        })
    }

    /// The opcode that makes both accesses, and the unit of its offsets.
    fn pairing(&self, other: &Single) -> Option<(Opcode, i64)> {
        (self.opcodes == other.opcodes && self.is_apart_from(other)).then_some(())?;
        let holds =
            |unit: i64| [self.offset, other.offset].iter().all(|offset| offset % unit == 0 && offset / unit < 256);
        [(self.opcodes[1], self.bytes), (self.opcodes[2], WIDE_STEP * self.bytes)]
            .into_iter()
            .find(|&(_, unit)| holds(unit))
    }

    fn is_apart_from(&self, other: &Single) -> bool {
        self.address == other.address
            && (self.offset + self.bytes <= other.offset || other.offset + other.bytes <= self.offset)
    }

    fn may_pass(&self, func: &Function, target: &Subtarget, other: Inst) -> bool {
        let writes_exec = |operand: &Operand| matches!(*operand, Operand::Phys(it, how) if how.is_def() && reg::overlap(it, reg::EXEC));
        if func.has(other, Props::SIDE_EFFECTS | Props::CALL) || func.operands(other).iter().any(writes_exec) {
            return false;
        } else if !func.has(other, Props::LOAD | Props::STORE) {
            return true;
        }
        let operands = func.memory_operands(other);
        let is_elsewhere = |memory: &MemOperand| !matches!(memory.address_space, space::LOCAL | space::FLAT);
        !operands.is_empty()
            && operands.iter().all(MemOperand::is_simple)
            && (operands.iter().all(is_elsewhere)
                || (self.data.is_none() && !func.has(other, Props::STORE))
                || Single::of(func, target, other).is_some_and(|other| self.is_apart_from(&other)))
    }
}

/// Pairs an access with an earlier one of its block. Two loads meet at the first, and two stores at the second.
pub(super) fn pair(func: &mut Function, target: &Subtarget, inst: Inst) -> Option<()> {
    let second = Single::of(func, target, inst)?;
    let earlier = || std::iter::successors(func.previous_inst(inst), |&inst| func.previous_inst(inst));
    let mut candidates = earlier().take(LOOK_BACK).filter(|&other| func.opcode(other) == second.opcodes[0]);
    let (first, (opcode, unit)) = candidates.find_map(|other| {
        let first = Single::of(func, target, other)?;
        Some((first, first.pairing(&second)?))
    })?;
    let (moved, place) = if second.data.is_some() { (first, second) } else { (second, first) };
    earlier().take_while(|&other| other != first.inst).all(|other| moved.may_pass(func, target, other)).then_some(())?;
    fired(if second.data.is_some() { PAIR_STORES } else { PAIR_LOADS }, func, inst);
    let parts = if first.offset < second.offset { [first, second] } else { [second, first] };
    let [low, high] = parts.map(|part| Operand::Imm(part.offset / unit));
    let (bits, gds, mut writer) = (8 * place.bytes as u32, Operand::Imm(0), Writer::before(func, target, place.inst));
    let paired = if let [Some(low_data), Some(high_data)] = parts.map(|part| part.data) {
        writer.run(opcode, &[place.address, low_data, high_data, low, high, gds])
    } else {
        let both = writer.new_reg(class::of(bank::VGPR, 2 * bits, false)?);
        let paired = writer.emit(opcode, &[Operand::def(both)], &[place.address, low, high, gds]);
        for (part, offset) in parts.iter().zip([0, bits]) {
            let copy = ([writer.func.results(part.inst)[0]], [Operand::part(both, sub::of(offset, bits)?)]);
            Writer::before(writer.func, target, part.inst).emit(COPY, &copy.0, &copy.1);
        }
        paired
    };
    let (flags, align) = (first.memory.flags & second.memory.flags, first.memory.align().min(second.memory.align()));
    func.set_memory(paired, &[MemOperand::new(flags, Ty::scalar(2 * bits), space::LOCAL, align)]);
    parts.iter().for_each(|part| func.erase(part.inst));
    Some(())
}
