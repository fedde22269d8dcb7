//! The short way for most of a function: a generic instruction becomes one vector instruction where it stands.
//!
//! What the description of an opcode comes to on the GPU at hand is worked out the first time that it is selected.

use gmir::{Blank, RegClass};
use gmir_amdgpu::{Desc, Features, Role};

use super::operands::{Operation, takes_modifiers};
use super::prelude::*;
use super::words::Takes;

const SLOTS: usize = 256;
const MAX_VALUES: usize = 4;

/// An operand that a rule gives a value for.
#[derive(Clone, Copy)]
struct Place {
    position: u8,
    /// `None` for an immediate.
    takes: Option<Takes>,
}

#[derive(Clone, Copy)]
struct Template {
    opcode: Opcode,
    desc: &'static Desc,
    props: Props,
    result: RegClass,
    reads_mode: bool,
    places: [Place; MAX_VALUES],
    num_places: u8,
    /// Where in [`Templates::blanks`] its inputs start and end, with zeros for the values.
    blank: [u32; 2],
}

#[derive(Default)]
pub(super) struct Templates {
    made_for: Features,
    /// Each opcode as the rules name it, with its template if it can have one.
    made: Vec<(Opcode, Option<Template>)>,
    /// By opcode, modulo their number: the position in `made` of the last that was asked for.
    slots: Vec<u16>,
    blanks: Vec<Operand>,
}

impl Templates {
    pub fn begin(&mut self, target: &Subtarget) {
        if self.slots.is_empty() || self.made_for != target.gpu.features() {
            *self = Templates { made_for: target.gpu.features(), slots: vec![0; SLOTS], ..Templates::default() };
        }
    }

    #[inline(always)]
    fn find(&mut self, target: &Subtarget, asked: Opcode) -> Option<Template> {
        match self.made.get(usize::from(self.slots[asked.index() % SLOTS])) {
            Some(&(opcode, template)) if opcode == asked => template,
            _ => self.find_anew(target, asked),
        }
    }

    #[cold]
    fn find_anew(&mut self, target: &Subtarget, asked: Opcode) -> Option<Template> {
        let index = self.made.iter().position(|&(opcode, _)| opcode == asked).unwrap_or_else(|| {
            let template = self.make(target, asked);
            self.made.push((asked, template));
            self.made.len() - 1
        });
        self.slots[asked.index() % SLOTS] = index as u16;
        self.made[index].1
    }

    /// There is none for an instruction that has more than a result, values and modifiers.
    fn make(&mut self, target: &Subtarget, asked: Opcode) -> Option<Template> {
        let opcode = target.spelling(asked)?;
        let (desc, info) = Desc::of(opcode).map(|desc| (desc, desc.info()))?;
        let (slots, is_pure) = (desc.operands(), !info.has(Props::SIDE_EFFECTS) && info.implicit_defs.is_empty());
        if !(desc.encoding.is_valu() && is_pure && info.num_defs == 1) || slots[0].early_clobber {
            return None;
        }
        let (mut places, mut num_places) = ([Place { position: 0, takes: None }; MAX_VALUES], 0);
        for position in desc.value_positions(1).filter(|&position| slots[position].role != Role::Clamp) {
            let slot = &slots[position];
            // After the clamp bit, a last immediate would be taken for it.
            (slot.class.is_some() || desc.position(Role::Clamp).is_none()).then_some(())?;
            let takes = slot.class.map(|_| Takes::of(opcode, desc, slot, takes_modifiers(slots, position)));
            *places.get_mut(usize::from(num_places))? = Place { position: position as u8, takes };
            num_places += 1;
        }
        let (result, start) = (slots[0].class?, self.blanks.len() as u32);
        self.blanks.extend(slots[1..].iter().map(|_| Operand::Imm(0)));
        self.blanks.extend(info.implicit_uses.iter().map(|&read| Operand::Phys(read, RegUse::IMPLICIT)));
        let (blank, reads_mode) = ([start, self.blanks.len() as u32], info.implicit_uses.contains(&reg::MODE));
        Some(Template { opcode, desc, props: info.props, result, reads_mode, places, num_places, blank })
    }
}

impl Cx<'_> {
    /// Makes the current instruction this one, with a value for each source. If it cannot, it changes nothing.
    #[inline(never)]
    pub(super) fn select_in_place(&mut self, asked: Opcode, args: &[Arg]) -> Selected {
        let template = self.scratch.templates.find(self.target, asked)?;
        let (inst, result) = (self.inst, self.func.plain(self.inst)?.result);
        if args.len() != usize::from(template.num_places) || !self.narrow(result, template.result) {
            return None;
        }
        let mut operation = Operation::new(template.opcode, template.desc, args);
        let (mut values, mut count) = ([(0, Operand::NoReg); 2 * MAX_VALUES], 0);
        let mut set = |position: u8, value| {
            values[count % (2 * MAX_VALUES)] = (position - 1, value);
            count += 1;
        };
        for (&Place { position, takes }, arg) in template.places.iter().zip(args) {
            let (value, modifiers) = match takes {
                Some(takes) => self.source_operand(&mut operation, position.into(), takes, arg),
                None => (self.operand_constant(arg.operand).map_or(arg.operand, Operand::Imm), 0),
            };
            set(position, value);
            if modifiers != 0 {
                set(position - 1, modifiers.into());
            }
        }
        let flags = if template.reads_mode { self.float_flags() } else { InstFlags::empty() };
        let inputs = &self.scratch.templates.blanks[template.blank[0] as usize..template.blank[1] as usize];
        self.func.reform(
            inst,
            Blank { opcode: template.opcode, props: template.props, inputs },
            flags,
            &values[..count],
        );
        self.is_kept = true;
        Some(())
    }
}
