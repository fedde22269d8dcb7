//! The other opcodes for what a vector instruction does.

use gmir::{Opcode, Operand, Props, RegClass};

use super::NONE;
use crate::{Desc, Form, Gpu, OperandDesc, Role};

/// The forms of one operation in one spelling, as far as a GPU has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forms {
    pub long: Option<Opcode>,
    /// In one word, without modifiers, and with `$vcc` for any mask.
    pub short: Option<Opcode>,
    pub sdwa: Option<Opcode>,
    pub dpp: Option<Opcode>,
    /// DPP with all that the long form has.
    pub long_dpp: Option<Opcode>,
}

impl Forms {
    /// The opcode may be any of the forms.
    #[inline]
    pub fn of(gpu: &Gpu, opcode: Opcode) -> Forms {
        let group = GROUP_OF.get(number_of(opcode)).and_then(|&group| GROUPS.get(usize::from(group)));
        let [long, short, sdwa, dpp, long_dpp] = group.unwrap_or(&[NONE; 5]).map(|number| available(gpu, number));
        Forms { long, short, sdwa, dpp, long_dpp }
    }
}

/// The way from the long form of an operation to the short one.
#[derive(Clone, Copy)]
pub struct Shortcut {
    pub opcode: Opcode,
    slots: &'static [OperandDesc],
    /// A bit for each operand of the long form: those that the short form has, and the registers among the others.
    kept: u32,
    dropped_registers: u32,
    /// The position of the second source, if it may change places with the first.
    commuted: Option<usize>,
}

impl Shortcut {
    pub fn of(gpu: &Gpu, opcode: Opcode) -> Option<Shortcut> {
        let long = Desc::of(opcode).filter(|long| long.form.contains(Form::E64))?;
        let opcode = available(gpu, GROUPS.get(usize::from(*GROUP_OF.get(number_of(opcode))?))?[1])?;
        let short = Desc::of(opcode)?;
        let (mut slots, mut kept, mut dropped_registers) = (short.operands().iter().peekable(), 0, 0);
        for (position, slot) in long.operands().iter().enumerate() {
            match slots.next_if(|own| own.role == slot.role) {
                Some(_) => kept |= 1 << position,
                None => dropped_registers |= u32::from(slot.class.is_some()) << position,
            }
        }
        let commuted = short.position(Role::Src1).filter(|_| long.info().has(Props::COMMUTATIVE));
        slots.next().is_none().then_some(Shortcut {
            opcode,
            slots: short.operands(),
            kept,
            dropped_registers,
            commuted,
        })
    }

    /// Tells whether these explicit operands allow it, and leaves their short form in `shortened`. `suits` says whether
    /// a register may stand in a slot. A carry that is `NoReg` may go to `$vcc`.
    #[inline]
    pub fn apply(
        &self,
        operands: &[Operand],
        suits: impl Fn(RegClass, Operand) -> bool,
        shortened: &mut Vec<Operand>,
    ) -> bool {
        shortened.clear();
        for (position, &operand) in operands.iter().enumerate() {
            match operand {
                _ if self.kept >> position & 1 != 0 => shortened.push(operand),
                Operand::Imm(0) if self.dropped_registers >> position & 1 == 0 => {}
                Operand::NoReg => {}
                _ => return false,
            }
        }
        let fits = |operands: &[Operand]| {
            self.slots.iter().zip(operands).all(|(slot, &operand)| match slot.class {
                Some(class) if operand.reg_use().is_some() => suits(class, operand),
                _ => slot.takes_constant,
            })
        };
        shortened.len() == self.slots.len()
            && (fits(shortened)
                || self.commuted.inspect(|&second| shortened.swap(second - 1, second)).is_some() && fits(shortened))
    }
}

/// The opcode that runs two short instructions as one. Its results are theirs in turn, and so are its inputs.
pub fn pair(gpu: &Gpu, x: Opcode, y: Opcode) -> Option<Opcode> {
    let (wanted, halves) = ([x, y].map(number_of), |&[x, y, _]: &[u16; 3]| [x, y].map(usize::from));
    let rows = PAIRS[PAIRS.partition_point(|row| halves(row) < wanted)..].iter();
    rows.take_while(|row| halves(row) == wanted).find_map(|row| available(gpu, row[2]))
}

/// The reverse of [`pair`].
pub fn halves_of_pair(pair: Opcode) -> Option<[Opcode; 2]> {
    let &[x, y, _] = PAIRS.iter().find(|row| usize::from(row[2]) == number_of(pair))?;
    Some([x, y].map(|number| Opcode(Opcode::FIRST_TARGET + number)))
}

fn number_of(opcode: Opcode) -> usize {
    opcode.index().wrapping_sub(Opcode::FIRST_TARGET.into())
}

#[inline]
fn available(gpu: &Gpu, number: u16) -> Option<Opcode> {
    let opcode = Opcode(number.checked_add(Opcode::FIRST_TARGET)?);
    Desc::of(opcode)?.needs().met_by(gpu.features()).then_some(opcode)
}

include!(concat!(env!("OUT_DIR"), "/forms.rs"));
