//! The selector puts the descriptor of a buffer together for each access. Here the accesses come to share one.

use gmir::op::{COPY, REG_SEQUENCE};
use gmir::pass::fired;
use gmir::{Constraint, Function, Inst, Operand, Reg, SubReg};
use gmir_amdgpu::{bank, class};
use smallvec::SmallVec;

use super::Place;
use super::constants::value_of;

const SHARE: &str = "share-descriptor";
const HOIST: &str = "hoist-descriptor";
pub const RULES: &[(&str, &str)] = &[
    (SHARE, "reads four scalar words where they have been put side by side before"),
    (HOIST, "puts four scalar words side by side once, before their loop"),
];

const REMEMBERED: usize = 8;

/// The words of a descriptor, with each constant as its value.
type Words = [Operand; 4];

#[derive(Default)]
pub struct Descriptors {
    /// The latest last.
    known: SmallVec<[(Words, Reg); REMEMBERED]>,
    hoisted: usize,
}

impl Descriptors {
    pub fn begin(&mut self) {
        self.hoisted = 0;
        self.forget();
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub fn share(&mut self, func: &mut Function, inst: Inst, place: Place<'_>) {
        let Some(words) = words_of(func, inst) else { return };
        let own = func.result(inst, 0);
        let is_at_hand = |&(other, reg): &(Words, Reg)| {
            let dominates = |def| place.flow.is_none_or(|(tree, _)| tree.dominates(func.block_of(def), place.block));
            other == words && func.constraint(reg) == func.constraint(own) && func.def(reg).is_some_and(dominates)
        };
        if let Some(index) = self.known.iter().rposition(is_at_hand) {
            fired(SHARE, func, inst);
            func.rewrite(inst, COPY, &[self.known[index].1.into()]);
            return self.known[index..].rotate_left(1);
        }
        if self.hoisted < REMEMBERED && hoist(func, inst, place).is_some() {
            self.hoisted += 1;
        }
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        self.known.push((words, own));
    }
}

fn words_of(func: &Function, inst: Inst) -> Option<Words> {
    debug_assert_eq!(func.opcode(inst), REG_SEQUENCE);
    let inputs = Some(func.inputs(inst)).filter(|inputs| inputs.len() == 8)?;
    let Constraint::Class(class) = func.constraint(func.results(inst)[0].reg()?) else { return None };
    (class::bits(class) == 128 && class::has_bank(class, bank::SGPR)).then_some(())?;
    let mut words = [Operand::NoReg; 4];
    for pair in inputs.chunks(2) {
        let word = pair[0].reg().filter(|_| pair[0].reg_use().is_some_and(|how| how.sub == SubReg::WHOLE))?;
        let index = gmir_amdgpu::sub::word_named(pair[1])?;
        *words.get_mut(index as usize)? = value_of(func, word).map_or(word.into(), Operand::Imm);
    }
    Some(words)
}

/// Its constants go with it.
fn hoist(func: &mut Function, inst: Inst, place: Place<'_>) -> Option<()> {
    let (cycle, before) = place.loop_with_entry()?;
    let (_, cycles) = place.flow?;
    let defs = func.used_regs(inst).filter_map(|word| func.def(word));
    let inner = SmallVec::<[Inst; 4]>::from_iter(defs.filter(|&def| cycles.contains(cycle, func.block_of(def))));
    inner.iter().all(|&def| value_of(func, func.result(def, 0)).is_some()).then_some(())?;
    fired(HOIST, func, inst);
    inner.into_iter().chain([inst]).for_each(|it| func.move_inst(it, func.before_terminators(before)));
    Some(())
}
