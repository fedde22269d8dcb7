//! The order of the instructions within each block.
//!
//! First the function gets as few registers as sinking can give it, which decides how many waves fit. Then loads rise as
//! far as the registers of that occupancy let them.

mod hoist;
mod sink;

use gmir::{Block, Function, InsertPoint, Inst, IrModule, Props, op};
use index_vec::{IndexVec, index_vec};

use crate::code::{Code, Run, Step, Word};
use crate::liveness::Liveness;
use crate::{Effects, File, Files, RegSet, RegisterTarget};

pub(crate) const RULES: [(&str, &str); 2] = [
    (sink::RULE, "computes a value just before it is needed, where registers are short"),
    (hoist::RULE, "starts a load early, as far as registers are free of charge"),
];

/// The files whose pressure counts, as in [`Step::pressure`].
const WEIGHED: [File; 2] = [File::Scalar, File::Vector];

pub(crate) fn run<T: RegisterTarget>(
    func: &mut Function,
    module: &IrModule,
    target: &T,
    managed: &Files<RegSet>,
    order: &[Block],
    code: &mut Code,
    liveness: &mut Liveness,
) {
    let mut region = Region { units: Vec::new(), producers: index_vec![NO_UNIT; code.words.len()] };
    let ample = target.free_of_charge(func, module, Files::default());
    for &block in order {
        let excess = |liveness: &Liveness| {
            [File::Vector, File::Scalar].map(|file| liveness.loads[block].peak[file].saturating_sub(ample[file]))
        };
        let before = excess(liveness);
        if before != [0; 2] {
            region.gather(func, target, managed, code, block);
            sink::run(func, &mut region, code, liveness, block);
            let former = region.rearrange(code, block);
            liveness.scan(func, code, block);
            if excess(liveness) < before {
                link(func, block, &code.blocks[block].steps);
            } else {
                code.blocks[block].steps = former;
                liveness.scan(func, code, block);
            }
        }
    }
    let room = target.free_of_charge(func, module, liveness.demand());
    for &block in order {
        if code.blocks[block].steps.iter().skip(1).any(|step| func.has(step.inst, Props::LOAD)) {
            region.gather(func, target, managed, code, block);
            if hoist::run(func, &mut region, code, liveness, block, WEIGHED.map(|file| room[file] as i32)) {
                region.rearrange(code, block);
                liveness.scan(func, code, block);
                link(func, block, &code.blocks[block].steps);
            }
        }
    }
}

/// Steps that move as one.
#[derive(Clone, Copy)]
struct Unit {
    /// Its position as the region was gathered.
    id: u32,
    steps: Run,
    effects: Effects,
    pressure: [i32; 2],
}

impl Unit {
    fn conflicts_with(&self, other: Effects) -> bool {
        self.effects.writes & (other.reads | other.writes) | self.effects.reads & other.writes != 0
    }

    fn words<'a>(&self, code: &'a Code, block: Block, is_read: bool) -> impl Iterator<Item = (usize, Word)> + use<'a> {
        code.blocks[block].steps[self.steps.range()].iter().flat_map(move |step| code.words_of(step, is_read))
    }
}

const NO_UNIT: u32 = u32::MAX;

/// One block.
struct Region {
    units: Vec<Unit>,
    /// For the words that the block writes.
    producers: IndexVec<Word, u32>,
}

impl Region {
    fn gather<T: RegisterTarget>(
        &mut self,
        func: &Function,
        target: &T,
        managed: &Files<RegSet>,
        code: &Code,
        block: Block,
    ) {
        self.units.clear();
        let (steps, mut live_flags) = (&code.blocks[block].steps, 0);
        for (index, step) in steps.iter().enumerate().rev() {
            let (mut effects, mut len) = (target.effects(func, step.inst, managed), 1);
            let is_joined = live_flags != 0;
            live_flags = live_flags & !effects.flags_written | effects.flags_read;
            if let Some(Unit { effects: later, steps, .. }) = self.units.pop_if(|_| is_joined) {
                (effects.reads, effects.writes) = (effects.reads | later.reads, effects.writes | later.writes);
                (effects.reach, len) = (effects.reach.max(later.reach), steps.len + 1);
            }
            self.units.push(Unit { id: 0, steps: Run { start: index as u32, len }, effects, pressure: step.pressure });
        }
        self.units.reverse();
        // A flag that comes from another block holds its readers at the top.
        self.units.iter_mut().take(usize::from(live_flags != 0)).for_each(|unit| unit.effects.writes = !0);
        for (id, unit) in (0..).zip(&mut self.units) {
            unit.id = id;
            unit.words(code, block, false).for_each(|(_, word)| self.producers[word] = id);
        }
    }

    #[inline]
    fn producer(&self, code: &Code, block: Block, word: Word) -> Option<usize> {
        (code.words[word].block == block && self.producers[word] != NO_UNIT).then(|| self.producers[word] as usize)
    }

    /// Gives the block the order of the units, and returns its former steps.
    fn rearrange(&self, code: &mut Code, block: Block) -> Vec<Step> {
        let former = std::mem::take(&mut code.blocks[block].steps);
        code.blocks[block].steps.reserve(former.len());
        self.units.iter().for_each(|unit| code.blocks[block].steps.extend_from_slice(&former[unit.steps.range()]));
        former
    }
}

fn link(func: &mut Function, block: Block, steps: &[Step]) {
    let mut place = func.first_inst(block);
    for step in steps {
        match place.filter(|&other| other != step.inst) {
            Some(other) => func.move_inst(step.inst, InsertPoint::Before(other)),
            None => place = func.next_inst(step.inst),
        }
    }
}

/// Gives a block the order that it has in `model`, a copy from which all that only names words is erased. Each such
/// instruction comes just before its first reader, and stays between the same two that name registers of their own.
pub(crate) fn follow(func: &mut Function, model: &Function, block: Block) {
    let is_barrier = |inst| func.has(inst, Props::CALL | Props::TERMINATOR) || func.opcode(inst) == op::INLINEASM;
    let (mut former, mut pending) = (func.insts(block).filter(|&inst| !func.opcode(inst).is_phi()), Vec::new());
    for inst in model.insts(block).filter(|inst| inst.index() < func.num_inst_ids()) {
        if is_barrier(inst) {
            pending.extend(former.by_ref().take_while(|&other| other != inst));
        }
        pending.push(inst);
    }
    pending.extend(former);
    pending.reverse();
    let mut is_done = vec![false; func.num_inst_ids()];
    while let Some(&inst) = pending.last() {
        let is_due = |&def: &Inst| func.block_of(def) == block && !func.opcode(def).is_phi() && !is_done[def.index()];
        let missing = func.used_regs(inst).filter_map(|reg| func.def(reg)).find(is_due);
        match missing {
            Some(def) => pending.push(def),
            None if std::mem::replace(&mut is_done[inst.index()], true) => _ = pending.pop(),
            None => func.move_inst(inst, InsertPoint::End(block)),
        }
    }
}
