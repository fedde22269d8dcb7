//! The names of the values that each instruction read and wrote before it had registers.

use std::collections::{BTreeMap, BTreeSet};

use gmir::analysis::Cfg;
use gmir::op::*;
use gmir::{Constraint, Function, Inst, Operand, Props, Reg, RegFlags, SubReg};

use super::{Cell, Cells, FIRST_COMPUTED, Facts, Name, Value};
use crate::RegisterTarget;

#[derive(Default)]
pub(super) struct Meaning {
    names: Name,
    pub received: Facts,
    pub values: BTreeMap<Reg, Value>,
    /// By instruction and position, for those that compute and do not merely pass values on.
    pub operands: BTreeMap<Inst, Vec<Option<Value>>>,
}

impl Meaning {
    pub fn of<T: RegisterTarget>(func: &Function, cells: Cells<'_>) -> Meaning {
        let (mut meaning, mut cfg, mut physical) =
            (Meaning { names: FIRST_COMPUTED, ..Meaning::default() }, Cfg::default(), BTreeMap::new());
        cfg.compute(func);
        let listed = func.entry().into_iter().flat_map(|entry| func.blocks[entry].live_ins.iter().copied());
        let received =
            BTreeSet::from_iter(listed.chain(func.live_ins.iter().map(|it| it.phys)).filter_map(cells).flatten());
        for cell in received {
            let name = meaning.new_value(1)[0];
            meaning.received.extend(name.map(|name| (name, Some(cell))));
            physical.insert(cell, name);
        }
        for inst in cfg.reachable().iter().flat_map(|&block| func.insts(block)) {
            meaning.interpret(func, inst, T::constant(func, inst), cells, &mut physical);
        }
        meaning
    }

    fn new_value(&mut self, halves: usize) -> Value {
        self.names += halves as Name;
        (self.names - halves as Name..self.names).map(Some).collect()
    }

    pub fn read(&self, func: &Function, operand: Operand) -> Option<Value> {
        let Operand::Reg(reg, how) = operand else { return None };
        let (value, part) = (
            self.values.get(&reg).filter(|_| !how.flags.contains(RegFlags::UNDEF)),
            func.isa.sub_regs[how.sub.index()],
        );
        let range = if how.sub == SubReg::WHOLE {
            0..halves(func, reg)
        } else {
            part.offset as usize / 16..(part.offset + part.bits) as usize / 16
        };
        Some(range.map(|half| *value?.get(half)?).collect())
    }

    fn interpret(
        &mut self,
        func: &Function,
        inst: Inst,
        constant: Option<i64>,
        cells: Cells<'_>,
        physical: &mut BTreeMap<Cell, Option<Name>>,
    ) {
        let is_read = |operand: &Operand| operand.reg_use().is_some_and(|how| !how.is_def());
        let read = |operand: Operand| match operand {
            Operand::Phys(register, how) => {
                let is_defined = !how.flags.contains(RegFlags::UNDEF);
                Some(
                    cells(register)?
                        .iter()
                        .map(|cell| physical.get(cell).copied().flatten().filter(|_| is_defined))
                        .collect(),
                )
            }
            _ => self.read(func, operand),
        };
        let (operands, opcode) = (func.operands(inst), func.opcode(inst));
        let mut values = Vec::from_iter(operands.iter().map(|&it| is_read(&it).then(|| read(it)).flatten()));
        let size =
            |result: Operand| result.reg().map(|reg| halves(func, reg)).or_else(|| Some(cells(result.phys()?)?.len()));
        let mut passes_on = false;
        for (position, &result) in
            operands.iter().enumerate().filter(|(_, it)| it.reg_use().is_some_and(|how| how.is_def()))
        {
            let Some(size) = size(result) else { continue };
            let joined = (position == 0)
                .then(|| constant.map(|it| of_constant(it, size)).or_else(|| joined(func, inst, &values, size)))
                .flatten();
            passes_on |= joined.is_some();
            let value = joined.unwrap_or_else(|| self.new_value(size));
            match result.reg() {
                Some(reg) => _ = self.values.insert(reg, value.clone()),
                None => physical.extend(result.phys().and_then(cells).into_iter().flatten().zip(value.clone())),
            }
            values[position] = Some(value);
        }
        if !passes_on && !opcode.is_phi() && !func.has(inst, Props::DEBUG) {
            self.operands.insert(inst, values);
        }
    }
}

pub(super) fn of_constant(value: i64, halves: usize) -> Value {
    (0..halves).map(|half| Some((value >> (16 * half)) as u16 as Name)).collect()
}

fn halves(func: &Function, reg: Reg) -> usize {
    let Constraint::Class(class) = func.constraint(reg) else { return 0 };
    func.isa.classes[class.index()].bits.div_ceil(16) as usize
}

/// The result of an instruction that only passes on its inputs, which are `values` from position 1 on.
fn joined(func: &Function, inst: Inst, values: &[Option<Value>], size: usize) -> Option<Value> {
    let offset_at = |position: usize| match func.operands(inst)[position] {
        Operand::SubReg(part) => Some(func.isa.sub_regs[part.index()]),
        other => func.isa.sub_regs.get(other.imm()? as usize).copied(),
    };
    let part = |position: usize| {
        offset_at(position + 1).map(|part| (position, part.offset as usize / 16, part.bits as usize / 16))
    };
    let parts = match func.opcode(inst) {
        IMPLICIT_DEF => Vec::new(),
        COPY => vec![(1, 0, size)],
        INSERT_SUBREG => vec![(1, 0, size), part(2)?],
        REG_SEQUENCE => (1..values.len()).step_by(2).map(part).collect::<Option<_>>()?,
        _ => return None,
    };
    let mut whole = vec![None; size];
    for (position, offset, len) in parts {
        whole.iter_mut().skip(offset).take(len).zip(values[position].as_ref()?).for_each(|(half, name)| *half = *name);
    }
    Some(whole)
}
