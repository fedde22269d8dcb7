//! Computed addresses as indices into vectors.

use gmir::analysis::SparseRegMap;
use gmir::builder::Parts;
use gmir::op::*;
use gmir::*;

use super::cells::Cell;
use super::pieces;
use super::survey::{Kind, Survey, Use};

/// The computed part of each address, as a word that counts its strides.
#[derive(Default)]
pub(super) struct Offsets {
    strides: SparseRegMap<Reg>,
    /// Phis of addresses, whose counterparts are made when all their inputs are there.
    phis: Vec<Inst>,
}

impl Offsets {
    pub fn clear(&mut self) {
        self.strides.clear();
        self.phis.clear();
    }

    /// Does on offsets what `step`, before which the builder stands, does on addresses.
    pub fn follow(&mut self, b: &mut Builder<'_>, survey: &Survey, step: &Use) {
        let (Some(variable), inst) = (step.address.variable, step.inst) else { return };
        let strides = match b.func.opcode(inst) {
            G_PHI => {
                self.phis.push(inst);
                b.new_reg(Ty::S32)
            }
            G_SELECT => {
                let [condition, if_true, if_false] = b.func.input_regs(inst);
                let [if_true, if_false] = [if_true, if_false].map(|arm| self.in_bytes(b, survey, arm));
                b.select(condition, if_true, if_false)
            }
            G_PTR_ADD => {
                let [base, offset] = b.func.input_regs(inst);
                let from = survey.address(base).expect("a step starts from an address");
                let so_far = self.strides.get(base).zip(from.variable);
                let so_far = so_far.map(|(&it, own)| b.shift(G_SHL, it, own.stride.log2() - variable.stride.log2()));
                let added =
                    (step.kind == Kind::Index).then(|| divided(b, b.func.resolve(offset), variable.stride.log2()));
                so_far.into_iter().chain(added).reduce(|x, y| b.add(x, y)).expect("one of the two is computed")
            }
            _ => *self.strides.get(b.func.input(inst, 0)).expect("a copy keeps what is computed"),
        };
        self.strides.insert(b.func.result(inst, 0), strides);
    }

    pub fn finish_phis(&self, func: &mut Function, survey: &Survey) {
        for &phi in &self.phis {
            let mut inputs = func.inputs(phi).to_vec();
            for index in (0..inputs.len()).step_by(2) {
                let (pointer, at, origin) = (func.input(phi, index), func.place_of_read(phi, index), func.origin(phi));
                inputs[index] = self.in_bytes(&mut Builder::at(func, at, origin), survey, pointer).into();
            }
            let result = *self.strides.get(func.result(phi, 0)).expect("it was given a register");
            Builder::before(func, phi).inst(G_PHI, &[result], &inputs);
        }
    }

    /// The offset of a pointer in its slot.
    pub fn in_bytes(&self, b: &mut Builder<'_>, survey: &Survey, pointer: Reg) -> Reg {
        self.in_units(b, survey, pointer, 0, Align::of(1))
    }

    /// Likewise from `start`, in units that divide it. The top bits, which the division would clear, mean nothing.
    fn in_units(&self, b: &mut Builder<'_>, survey: &Survey, pointer: Reg, start: i64, unit: Align) -> Reg {
        let Some(address) = survey.address(pointer) else { return b.undef(Ty::S32) };
        let constant = i64::from(address.constant) - start;
        let Some((&strides, variable)) = self.strides.get(pointer).zip(address.variable) else {
            return b.constant(Ty::S32, constant >> unit.log2());
        };
        let common = variable.stride.min(unit).log2();
        let scaled = b.shift(G_SHL, strides, variable.stride.log2() - common);
        let sum = b.binary_imm(G_ADD, scaled, constant >> common);
        b.shift(G_LSHR, sum, unit.log2() - common)
    }

    /// The elements of `cell` that an access takes.
    pub fn elements(&self, b: &mut Builder<'_>, survey: &Survey, used: &Use, pointer: Reg, cell: Cell) -> Elements {
        let sizes = [used.bytes.into(), cell.start, cell.ty().bytes().into()];
        let unit = sizes.into_iter().fold(used.align, Align::at_offset);
        let (lanes, count) = (cell.ty().bytes() >> unit.log2(), used.bytes >> unit.log2());
        let first = self.in_units(b, survey, pointer, cell.start, unit);
        let first = b.binary_imm(G_AND, first, i64::from(lanes.next_power_of_two() - 1));
        Elements { view: Ty::vector(lanes, Ty::scalar(8 << unit.log2())), first, count }
    }
}

/// The low word of `offset`, which is a multiple of `1 << log2`, over that. Its top `log2` bits mean nothing.
fn divided(b: &mut Builder<'_>, offset: Reg, log2: u32) -> Reg {
    let scaling = |opcode| {
        let def = b.func.def_with(offset, opcode).filter(|_| b.ty(offset).bits() >= 32)?;
        let [index, by] = b.func.input_regs(def).map(|input| b.func.resolve(input));
        Some((index, b.func.constant(by)?))
    };
    let product = scaling(G_MUL).or_else(|| scaling(G_SHL).map(|(index, by)| (index, 1i64.unbounded_shl(by as u32))));
    let Some((index, factor)) = product.filter(|product| product.1.trailing_zeros() >= log2) else {
        let word = b.resize(G_SEXT, Ty::S32, offset);
        return b.shift(G_LSHR, word, log2);
    };
    let index = b.trunc(Ty::S32, index);
    b.binary_imm(G_MUL, index, factor >> log2)
}

/// Some elements in a row of a cell, seen as a vector of the type `view`.
pub(super) struct Elements {
    view: Ty,
    first: Reg,
    count: u32,
}

impl Elements {
    pub fn load(&self, b: &mut Builder<'_>, cell: Reg, ty: Ty) -> Reg {
        if self.count == self.view.lanes() {
            return b.reinterpret(ty, cell);
        }
        let vector = b.reinterpret(self.view, cell);
        let element = |number: u32| {
            let index = b.binary_imm(G_ADD, self.first, number.into());
            b.emit(G_EXTRACT_VECTOR_ELT, self.view.element(), &operands![vector, index])
        };
        let elements: Parts = (0..self.count).map(element).collect();
        pieces::join(b, ty, &elements)
    }

    /// The new value of the cell.
    pub fn store(&self, b: &mut Builder<'_>, cell: Reg, value: Reg) -> Reg {
        let (lanes, element) = (self.view.lanes(), self.view.element());
        if self.count == lanes {
            return b.reinterpret(b.ty(cell), value);
        }
        // An index past the end would write to the registers of other values.
        let is_bounded = self.count == 1 && lanes.is_power_of_two();
        let first = if is_bounded { self.first } else { b.binary_imm(G_UMIN, self.first, (lanes - self.count).into()) };
        let mut vector = b.reinterpret(self.view, cell);
        for number in 0..self.count {
            let part = pieces::field(b, value, number * element.bits(), element);
            let index = b.binary_imm(G_ADD, first, number.into());
            vector = b.ternary(G_INSERT_VECTOR_ELT, vector, part, index);
        }
        b.reinterpret(b.ty(cell), vector)
    }
}
