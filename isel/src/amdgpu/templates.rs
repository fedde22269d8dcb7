//! The short way for most of a function: a generic instruction becomes one vector instruction where it stands.
//!
//! What the description of an opcode comes to on the GPU at hand is worked out the first time that it is selected.

use gmir::RegClass;
use gmir_amdgpu::{Desc, Features, Role};

use super::operands::{Operation, sign_bits, takes_modifiers};
use super::prelude::*;
use super::words::{self, Takes, Word};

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
#[repr(C)]
struct Template {
    desc: &'static Desc,
    places: [Place; MAX_VALUES],
    opcode: Opcode,
    props: Props,
    result: RegClass,
    reads_mode: bool,
    num_places: u16,
    /// Where in [`Templates::blanks`] its operands start and end, with zeros for the result and the values.
    blank: [u16; 2],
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
    fn find(&mut self, target: &Subtarget, asked: Opcode) -> Option<&Template> {
        let mut index = usize::from(self.slots[asked.index() % SLOTS]);
        if self.made.get(index).is_none_or(|&(opcode, _)| opcode != asked) {
            index = self.find_anew(target, asked);
        }
        self.made[index].1.as_ref()
    }

    #[cold]
    fn find_anew(&mut self, target: &Subtarget, asked: Opcode) -> usize {
        let index = self.made.iter().position(|&(opcode, _)| opcode == asked).unwrap_or_else(|| {
            let template = self.make(target, asked);
            self.made.push((asked, template));
            self.made.len() - 1
        });
        self.slots[asked.index() % SLOTS] = index as u16;
        index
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
        let (result, start) = (slots[0].class?, self.blanks.len() as u16);
        self.blanks.extend(slots.iter().map(|_| Operand::Imm(0)));
        self.blanks.extend(info.implicit_uses.iter().map(|&read| Operand::Phys(read, RegUse::IMPLICIT)));
        let (blank, reads_mode) = ([start, self.blanks.len() as u16], info.implicit_uses.contains(&reg::MODE));
        Some(Template { opcode, desc, props: info.props, result, reads_mode, places, num_places, blank })
    }
}

impl Cx<'_> {
    /// Makes the current instruction this one, with a value for each source. If it cannot, it changes nothing.
    #[inline(never)]
    pub(super) fn select_in_place(&mut self, asked: Opcode, args: &[Arg]) -> Selected {
        let template = *self.scratch.templates.find(self.target, asked)?;
        let (inst, result) = (self.inst, self.func.plain(self.inst)?.result);
        if args.len() != usize::from(template.num_places) || !self.narrow(result, template.result) {
            return None;
        }
        let draft = self.func.draft(&self.scratch.templates.blanks[template.blank[0].into()..template.blank[1].into()]);
        let mut operation = Operation::new(template.opcode, template.desc, args);
        for (&Place { position, takes }, arg) in template.places.iter().zip(args) {
            let Some(takes) = takes else {
                let value = self.operand_constant(arg.operand).map_or(arg.operand, Operand::Imm);
                self.func.fill(draft, position, value);
                continue;
            };
            // Each arm stores for itself, since an operand that comes through memory has to wait for its fields.
            let modifiers = match words::find(self.func, arg, takes) {
                Some((Word::Vector(reg), sign)) => {
                    self.func.fill(draft, position, reg);
                    sign_bits(sign)
                }
                Some((Word::Constant(value), sign)) if inline::is_b32(value) => {
                    self.func.fill(draft, position, value);
                    sign_bits(sign)
                }
                word => {
                    let (value, modifiers) = self.operand_for(word, &mut operation, position.into(), arg);
                    self.func.fill(draft, position, value);
                    modifiers
                }
            };
            if modifiers != 0 {
                self.func.fill(draft, position - 1, modifiers);
            }
        }
        let flags = if template.reads_mode { self.float_flags() } else { InstFlags::empty() };
        self.func.reform(inst, template.opcode, template.props, flags, draft);
        self.is_kept = true;
        Some(())
    }
}
