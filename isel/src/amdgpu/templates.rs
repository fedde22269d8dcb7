//! The short way for most of a function: a generic instruction becomes one vector instruction where it stands.
//!
//! What the description of an opcode comes to on the GPU at hand is worked out the first time that it is selected.

use std::ops::Range;

use gmir::RegClass;
use gmir_amdgpu::{Desc, Features, OperandDesc, Role};

use super::operands::{Operation, is_modifiers, takes_plain_vgpr};
use super::prelude::*;

const SLOTS: usize = 128;
const MAX_SOURCES: usize = 3;

#[derive(Clone, Copy)]
struct SourceSlot {
    position: usize,
    desc: &'static OperandDesc,
    takes_modifiers: bool,
    /// A word in a vector register can stand here as it is.
    takes_word: bool,
}

#[derive(Clone)]
struct Template {
    /// As the rules name it.
    asked: Opcode,
    opcode: Opcode,
    desc: &'static Desc,
    result: RegClass,
    sources: [Option<SourceSlot>; MAX_SOURCES],
    num_sources: usize,
    /// In [`Templates::blanks`]: its inputs, with zeros for the sources.
    blank: Range<usize>,
    reads_mode: bool,
}

#[derive(Default)]
pub(super) struct Templates {
    made_for: Features,
    /// By opcode, modulo their number.
    slots: Vec<Option<(Opcode, Option<u16>)>>,
    made: Vec<Template>,
    blanks: Vec<Operand>,
}

impl Templates {
    pub fn begin(&mut self, target: &Subtarget) {
        if self.slots.is_empty() || self.made_for != target.gpu.features() {
            self.made_for = target.gpu.features();
            self.slots.clear();
            self.slots.resize(SLOTS, None);
            self.made.clear();
            self.blanks.clear();
        }
    }

    #[inline(always)]
    fn find(&mut self, target: &Subtarget, asked: Opcode) -> Option<usize> {
        match self.slots[asked.index() % SLOTS] {
            Some((opcode, index)) if opcode == asked => index.map(usize::from),
            _ => self.find_anew(target, asked),
        }
    }

    #[inline(never)]
    fn find_anew(&mut self, target: &Subtarget, asked: Opcode) -> Option<usize> {
        let index = self.made.iter().position(|template| template.asked == asked).or_else(|| {
            let template = self.make(target, asked)?;
            self.made.push(template);
            Some(self.made.len() - 1)
        });
        self.slots[asked.index() % SLOTS] = Some((asked, index.map(|index| index as u16)));
        index
    }

    /// There is none for an instruction that has more than a result, sources and modifiers.
    fn make(&mut self, target: &Subtarget, asked: Opcode) -> Option<Template> {
        let opcode = target.spelling(asked)?;
        let (desc, info) = Desc::of(opcode).map(|desc| (desc, desc.info()))?;
        let (slots, is_pure) = (desc.operands(), !info.has(Props::SIDE_EFFECTS) && info.implicit_defs.is_empty());
        if !(desc.encoding.is_valu() && is_pure && info.num_defs == 1) || slots[0].early_clobber {
            return None;
        }
        let (mut sources, mut num_sources) = ([None; MAX_SOURCES], 0);
        for position in desc.value_positions(1).filter(|&position| slots[position].role != Role::Clamp) {
            let slot = &slots[position];
            let takes_word = class::is_subclass(class::VGPR_32, slot.class?) && takes_plain_vgpr(desc, slot);
            let takes_modifiers = is_modifiers(slots[position - 1].role);
            *sources.get_mut(num_sources)? = Some(SourceSlot { position, desc: slot, takes_modifiers, takes_word });
            num_sources += 1;
        }
        let (result, start) = (slots[0].class?, self.blanks.len());
        self.blanks.extend(slots[1..].iter().map(|_| Operand::Imm(0)));
        self.blanks.extend(info.implicit_uses.iter().map(|&read| Operand::Phys(read, RegUse::IMPLICIT)));
        let (blank, reads_mode) = (start..self.blanks.len(), info.implicit_uses.contains(&reg::MODE));
        Some(Template { asked, opcode, desc, result, sources, num_sources, blank, reads_mode })
    }
}

impl Cx<'_> {
    /// Makes the current instruction this one, with a value for each source. If it cannot, it changes nothing.
    pub(super) fn select_in_place(&mut self, asked: Opcode, args: &[Arg]) -> Selected {
        let (inst, result) = (self.inst, self.func.plain(self.inst)?.result);
        let index = self.scratch.templates.find(self.target, asked)?;
        let &Template { opcode, desc, result: class, num_sources, reads_mode, .. } =
            &self.scratch.templates.made[index];
        if args.len() != num_sources || !self.narrow(result, class) {
            return None;
        }
        let mut operation = Operation::new(opcode, desc, args);
        let mut placed = [(Operand::NoReg, 0); MAX_SOURCES];
        for (nth, (placed, &arg)) in placed.iter_mut().zip(args).enumerate() {
            let slot = self.scratch.templates.made[index].sources[nth]?;
            *placed = match self.plain_vgpr(arg).is_some_and(|reg| slot.takes_word && self.func.ty(reg) == Ty::S32) {
                true => (arg.operand, 0),
                false => self.source_operand(&mut operation, slot.desc, arg, slot.takes_modifiers),
            };
        }
        let flags = if reads_mode { self.float_flags() } else { InstFlags::empty() };
        let Templates { made, blanks, .. } = &self.scratch.templates;
        let mut form = self.func.reform(inst, opcode, desc.info().props, flags, &blanks[made[index].blank.clone()]);
        for (slot, &(operand, modifiers)) in made[index].sources.iter().flatten().zip(&placed) {
            form.fill(slot.position, operand);
            if modifiers != 0 {
                form.fill(slot.position - 1, modifiers.into());
            }
        }
        self.is_kept = true;
        Some(())
    }
}
