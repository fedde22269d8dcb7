//! The constant bus, which carries all the scalar registers and literals that one vector instruction reads.

use super::prelude::*;
use super::templates::{Port, Takes, Template};

pub(super) struct Bus<'a> {
    template: &'a Template,
    /// The last value of the instruction.
    addend: Option<&'a Arg>,
    taken: u32,
    has_literal: bool,
    /// What has been asked for, and what the instruction reads for it. One value takes the bus once.
    placed: SmallVec<[(Operand, Operand); 3]>,
}

impl<'a> Bus<'a> {
    #[inline(always)]
    pub fn new(template: &'a Template, args: &'a [Arg]) -> Self {
        Bus { template, addend: args.last(), taken: 0, has_literal: false, placed: SmallVec::new() }
    }
}

fn is_multiply_add(opcode: Opcode) -> bool {
    matches!(opcode, V_FMA_F16_e64 | V_FMA_F32_e64 | V_FMA_F64_e64 | V_FMAC_F16_e64 | V_FMAC_F32_e64 | V_FMAC_F64_e64)
        || matches!(opcode, V_MAD_F16_e64 | V_MAD_F32_e64 | V_MAC_F16_e64 | V_MAC_F32_e64)
}

impl Cx<'_> {
    /// The operand for a scalar or a literal, given what else is on the bus. `vgpr` has the same value.
    #[inline(never)]
    pub(super) fn over_the_bus(&mut self, bus: &mut Bus, port: &Port, wanted: Operand, vgpr: Option<Reg>) -> Operand {
        if let Some(&(_, placed)) =
            bus.placed.iter().find(|&&(asked, placed)| asked == wanted && self.suits(port, placed))
        {
            return placed;
        }
        let takes_vector = port.takes.contains(Takes::VECTOR);
        let placed = if port.takes.contains(Takes::SCALAR) && (bus.taken < bus.template.bus_room || !takes_vector) {
            bus.taken += 1;
            wanted.imm().map_or(wanted, |value| self.scalar_constant(bus, port, value))
        } else {
            match (wanted, vgpr) {
                (Operand::Imm(value), _) => self.constant_in(bank::VGPR, port.bits, value).into(),
                (_, Some(vgpr)) => vgpr.into(),
                (Operand::Reg(reg, _), _) if takes_vector => {
                    let copy = self.new_vgpr(port.bits);
                    self.copy_part(copy, reg, 0);
                    copy.into()
                }
                _ => wanted,
            }
        };
        bus.placed.push((wanted, placed));
        placed
    }

    /// Whether a port can read what has been placed for another.
    fn suits(&self, &Port { slot, takes, bits, .. }: &Port, placed: Operand) -> bool {
        match placed {
            Operand::Reg(reg, _) => {
                slot.class.is_some_and(|class| class::has_bank(class, self.bank(reg)))
                    && self.size(reg).max(32) == bits.max(32)
            }
            _ => {
                takes.contains(Takes::SCALAR)
                    && slot.takes_constant
                    && placed.imm().is_none_or(|it| slot.ty.fits_literal(it))
            }
        }
    }

    #[inline(always)]
    fn scalar_constant(&mut self, bus: &mut Bus, port: &Port, value: i64) -> Operand {
        let can_be_literal =
            port.takes.contains(Takes::LITERAL) && port.slot.ty.fits_literal(value) && !bus.has_literal;
        let must_hide = (can_be_literal || port.bits == 64) && self.hides_constants(bus);
        if must_hide && port.bits == 64 {
            let words = [value, value >> 32].map(|word| self.constant_in(bank::SGPR, 32, word));
            let pair = self.new_sgpr(64);
            self.sequence(pair, &words);
            pair.into()
        } else if can_be_literal && !must_hide {
            bus.has_literal = true;
            value.into()
        } else {
            self.constant_in(bank::SGPR, port.bits.max(32), value).into()
        }
    }

    /// LLVM 22 folds a constant addend into a multiply-add without checking that a constant factor is inline, unless
    /// that factor is in a register that it cannot see through.
    #[inline(always)]
    fn hides_constants(&self, bus: &Bus) -> bool {
        let is_constant = |arg: &Arg| arg.operand.reg().is_none_or(|reg| self.trace(reg).constant.is_some());
        is_multiply_add(bus.template.opcode) && bus.addend.is_some_and(is_constant)
    }
}
