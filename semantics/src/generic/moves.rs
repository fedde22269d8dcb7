//! The opcodes that only put bits in other places.

use gmir::{Constraint, Function, Inst, Operand, SubReg, op};
use smallvec::SmallVec;

use crate::{Lane, Value};

/// The size of a register operand: that of its sub-register, or else of its type, or else of its class.
pub fn register_bits(func: &Function, operand: Operand) -> u32 {
    match operand {
        Operand::Reg(_, how) | Operand::Phys(_, how) if how.sub != SubReg::WHOLE => {
            func.isa.sub_regs[how.sub.index()].bits
        }
        Operand::Reg(reg, _) => match func.constraint(reg) {
            Constraint::Class(class) if func.ty(reg).is_none() => func.isa.classes[class.index()].bits,
            _ => func.ty(reg).bits(),
        },
        Operand::Phys(reg, _) => (func.isa.phys_reg_bits)(reg),
        _ => 0,
    }
}

/// Writes of at most 64 bits, to be made in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Moves(SmallVec<[Move; 1]>);

#[derive(Clone, Copy, Debug)]
struct Move {
    result: u32,
    offset: u32,
    width: u32,
    source: Source,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    /// An operand and an offset in it.
    Input(u32, u32),
    Constant(u64),
    Undefined,
}

impl Moves {
    pub(super) fn copy(width: u32) -> Moves {
        let mut moves = Moves::default();
        moves.push(0, 0, width, Source::Input(1, 0));
        moves
    }

    pub(super) fn decode(func: &Function, inst: Inst) -> Option<Moves> {
        let operands = func.operands(inst);
        let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count() as u32;
        let bits = |position: u32| operands.get(position as usize).map_or(0, |&operand| register_bits(func, operand));
        let element = || Some(func.ty(operands[0].reg()?).element_bits());
        let immediate = |position: usize| u32::try_from(operands.get(position)?.imm()?).ok();
        let sub_reg = |position: u32| match *operands.get(position as usize)? {
            Operand::SubReg(sub) => func.isa.sub_regs.get(sub.index()),
            _ => None,
        };
        let mut moves = Moves::default();
        let mut put = |offset, width, source| moves.push(0, offset, width, source);
        match func.opcode(inst) {
            op::COPY | op::G_BITCAST => put(0, bits(0), Source::Input(1, 0)),
            op::IMPLICIT_DEF | op::G_IMPLICIT_DEF => put(0, bits(0), Source::Undefined),
            op::G_CONSTANT | op::G_FCONSTANT => {
                let words = match *operands.get(1)? {
                    Operand::Imm(value) => &[value as u64],
                    Operand::Float(_, bits) => &[bits],
                    Operand::WideImm(words) => func.words(words),
                    _ => return None,
                };
                let sign = (*words.last()? as i64 >> 63) as u64;
                for offset in (0..bits(0)).step_by(64) {
                    let word = words.get(offset as usize / 64).copied().unwrap_or(sign);
                    put(offset, (bits(0) - offset).min(64), Source::Constant(word));
                }
            }
            op::G_MERGE_VALUES | op::G_BUILD_VECTOR | op::G_BUILD_VECTOR_TRUNC | op::G_CONCAT_VECTORS => {
                let width = bits(0).checked_div(explicit - 1)?;
                (1..explicit).for_each(|input| put((input - 1) * width, width, Source::Input(input, 0)));
            }
            op::G_SPLAT_VECTOR => {
                let width = element()?;
                (0..bits(0) / width).for_each(|index| put(index * width, width, Source::Input(1, 0)));
            }
            op::G_UNMERGE_VALUES => {
                let source = func.num_results(inst) as u32;
                (0..source).for_each(|result| moves.push(result, 0, bits(0), Source::Input(source, result * bits(0))));
            }
            op::G_EXTRACT => put(0, bits(0), Source::Input(1, immediate(2)?)),
            op::G_EXTRACT_SUBVECTOR => put(0, bits(0), Source::Input(1, immediate(2)?.checked_mul(element()?)?)),
            op::EXTRACT_SUBREG => put(0, bits(0), Source::Input(1, sub_reg(2)?.offset)),
            opcode @ (op::G_INSERT | op::G_INSERT_SUBVECTOR) => {
                let unit = if opcode == op::G_INSERT { 1 } else { element()? };
                put(0, bits(0), Source::Input(1, 0));
                put(immediate(3)?.checked_mul(unit)?, bits(2), Source::Input(2, 0));
            }
            op::INSERT_SUBREG | op::SUBREG_TO_REG => {
                put(0, bits(0), if operands.get(1)?.imm().is_some() { Source::Undefined } else { Source::Input(1, 0) });
                put(sub_reg(3)?.offset, sub_reg(3)?.bits, Source::Input(2, 0));
            }
            op::REG_SEQUENCE => {
                for input in (1..explicit).step_by(2) {
                    put(sub_reg(input + 1)?.offset, sub_reg(input + 1)?.bits, Source::Input(input, 0));
                }
            }
            op::G_SHUFFLE_VECTOR => {
                let Operand::ShuffleMask(mask) = *operands.get(3)? else { return None };
                let (width, count) = (element()?, bits(1) / element()?);
                for (index, &chosen) in (0..).zip(func.words(mask)) {
                    let source = match u32::try_from(chosen) {
                        Ok(chosen) if chosen < 2 * count => Source::Input(1 + chosen / count, chosen % count * width),
                        _ => Source::Undefined,
                    };
                    put(index * width, width, source);
                }
            }
            _ => return None,
        }
        Some(moves)
    }

    fn push(&mut self, result: u32, offset: u32, width: u32, source: Source) {
        for done in (0..width).step_by(64) {
            let source =
                if let Source::Input(input, from) = source { Source::Input(input, from + done) } else { source };
            self.0.push(Move { result, offset: offset + done, width: (width - done).min(64), source });
        }
    }

    #[inline]
    pub(super) fn apply<L: Lane>(&self, lane: &mut L) {
        for &Move { result, offset, width, source } in &self.0 {
            let value = match source {
                Source::Input(input, from) => lane.read_part(input as usize, from, width),
                Source::Constant(bits) => L::Value::constant(width, bits),
                Source::Undefined => L::Value::undefined(width),
            };
            lane.write_part(result as usize, offset, value);
        }
    }
}
