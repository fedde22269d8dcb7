//! The other opcodes for what a vector instruction does.

use gmir::{Opcode, Operand, Props, RegClass};
use smallvec::SmallVec;

use super::NONE;
use crate::{Desc, Form, Gpu, Role};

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

    /// The short opcode for a long one with these explicit operands, whose own are left in `shortened`. `suits` says
    /// whether a register may stand in a slot. A carry that is `NoReg` may go to `$vcc`.
    #[inline]
    pub fn shorten(
        gpu: &Gpu,
        opcode: Opcode,
        operands: &[Operand],
        suits: impl Fn(RegClass, Operand) -> bool,
        shortened: &mut SmallVec<[Operand; 8]>,
    ) -> Option<Opcode> {
        let long = Desc::of(opcode).filter(|long| long.form.contains(Form::E64))?;
        let opcode = available(gpu, GROUPS.get(usize::from(*GROUP_OF.get(number_of(opcode))?))?[1])?;
        let short = Desc::of(opcode)?;
        shortened.clear();
        let (mut slots, mut swapped) = (short.operands().iter().peekable(), None);
        for (slot, &operand) in long.operands().iter().zip(operands) {
            if slots.next_if(|own| own.role == slot.role).is_some() {
                swapped = swapped.or((slot.role == Role::Src1).then_some(shortened.len()));
                shortened.push(operand);
            } else if operand != if slot.class.is_some() { Operand::NoReg } else { Operand::Imm(0) } {
                return None;
            }
        }
        let fits = |operands: &[Operand]| {
            short.operands().iter().zip(operands).all(|(slot, &operand)| match slot.class {
                Some(class) if operand.reg_use().is_some() => suits(class, operand),
                _ => slot.takes_constant,
            })
        };
        if slots.next().is_none() && !fits(shortened) {
            let second = swapped.filter(|_| long.info().has(Props::COMMUTATIVE))?;
            shortened.swap(second - 1, second);
            return fits(shortened).then_some(opcode);
        }
        (shortened.len() == short.operands().len()).then_some(opcode)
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
