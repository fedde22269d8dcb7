//! Fewer live words: what makes more words than it ends waits until one of them is needed, and the last reader of a wide
//! value follows the one before it.

use gmir::pass::fired;
use gmir::{Block, Function};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Region, Unit, weight};
use crate::code::{Code, Word};
use crate::liveness::Liveness;
use crate::{Effects, File};

pub(super) const RULE: &str = "sink";
pub(super) const FINISH: &str = "finish-tuple";

/// From so many words on, a value is worth ending early.
const WIDE: u32 = 4;
/// How many units its last reader takes along at most.
const LONGEST_TRAIN: usize = 48;

pub(super) fn run(func: &Function, region: &mut Region, code: &Code, liveness: &Liveness, block: Block) {
    let units = std::mem::take(&mut region.units);
    let states = vec![State::Ahead; units.len()];
    let mut queue = Queue {
        units: &units,
        states,
        pending: Vec::new(),
        wide: HashMap::new(),
        due: Vec::new(),
        code,
        liveness,
        block,
    };
    queue.find_wide_values();
    let first_inst = |id: usize| code.blocks[block].steps[units[id].steps.at(0)].inst;
    // For each kind of state, the waiting units that read it.
    let mut readers: [Vec<usize>; 8] = Default::default();
    for (id, unit) in units.iter().enumerate() {
        let Effects { reads, writes, .. } = unit.effects;
        if queue.states[id] == State::Placed {
            continue;
        }
        let waits = writes == 0 && queue.gain(region, unit) > 0;
        queue.states[id] = State::Waiting;
        if waits {
            fired(RULE, func, first_inst(id));
            (0..8).filter(|kind| reads >> kind & 1 != 0).for_each(|kind| readers[kind].push(id));
            continue;
        }
        for kind in (0..8).filter(|kind| writes >> kind & 1 != 0) {
            readers[kind].drain(..).for_each(|reader| queue.release(region, reader));
        }
        queue.release(region, id);
        while let Some(last) = queue.due.pop() {
            if queue.finish(region, id, last) {
                fired(FINISH, func, first_inst(last));
            }
        }
    }
    (0..units.len()).for_each(|id| queue.release(region, id));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ahead,
    Waiting,
    Placed,
}

/// A wide value that ends in the block.
#[derive(Clone, Copy, Default)]
struct Readers {
    unplaced: u32,
    last: Option<usize>,
}

struct Queue<'a> {
    units: &'a [Unit],
    states: Vec<State>,
    pending: Vec<usize>,
    /// By their first word.
    wide: HashMap<Word, Readers>,
    /// The units that alone are left to read one.
    due: Vec<usize>,
    code: &'a Code,
    liveness: &'a Liveness,
    block: Block,
}

impl<'a> Queue<'a> {
    /// The first word of each wide value that a unit reads, with its index in [`Code::lists`].
    fn wide_reads(&self, id: usize) -> impl Iterator<Item = (usize, Word)> + use<'a> {
        let code = self.code;
        let ports =
            code.blocks[self.block].steps[self.units[id].steps.range()].iter().flat_map(|step| code.ports_of(step));
        let wide = ports.filter(|port| port.words.len >= WIDE && port.access.is_read() && port.file != File::Scalar);
        wide.filter_map(|port| Some((port.words.at(0), code.lists[port.words.at(0)].get()?)))
    }

    fn find_wide_values(&mut self) {
        for id in 0..self.units.len() {
            for (index, word) in self.wide_reads(id) {
                let readers = self.wide.entry(word).or_default();
                *readers = Readers { unplaced: readers.unplaced + 1, last: self.liveness.is_last[index].then_some(id) };
            }
        }
    }

    /// How many registers are saved while the unit waits.
    fn gain(&self, region: &Region, unit: &Unit) -> i32 {
        let Queue { code, block, liveness, .. } = *self;
        let is_held = |word| !region.producer(code, block, word).is_some_and(|id| self.states[id] == State::Waiting);
        let made = unit.words(code, block, false).filter(|&(index, _)| !liveness.is_last[index]);
        let ended = unit.words(code, block, true).filter(|&(index, word)| liveness.is_last[index] && is_held(word));
        made.map(|(_, word)| weight(code, word)).sum::<i32>() - ended.map(|(_, word)| weight(code, word)).sum::<i32>()
    }

    /// Places a unit with all that it needs, if that leaves no more words live and passes no effect. `now` is the last
    /// unit that has had its turn.
    fn finish(&mut self, region: &mut Region, now: usize, last: usize) -> bool {
        let Queue { code, block, units, .. } = *self;
        let (mut train, mut done) = (SmallVec::<[usize; LONGEST_TRAIN]>::from_slice(&[last]), 0);
        let (mut growth, mut reads) = (0, 0);
        while let Some(&id) = train.get(done) {
            let unit = &units[id];
            if self.states[id] == State::Placed || unit.effects.writes != 0 || train.len() > LONGEST_TRAIN {
                return false;
            }
            reads |= if id > now { unit.effects.reads } else { 0 };
            growth += unit.words(code, block, false).map(|(_, word)| weight(code, word)).sum::<i32>();
            for (index, word) in unit.words(code, block, true) {
                let is_only = code.words[word].reads == 1 && self.liveness.is_last[index];
                growth -= if is_only { weight(code, word) } else { 0 };
                let producer = region.producer(code, block, word).filter(|&it| self.states[it] != State::Placed);
                train.extend(producer.filter(|it| !train.contains(it)));
            }
            done += 1;
        }
        let is_ended = |&(_, word): &(usize, Word)| {
            code.words[word].reads > 1 && self.wide[&word].unplaced == 1 && self.wide[&word].last == Some(last)
        };
        let width = |word: Word| code.words[word].tuple.map_or(1, |(tuple, _)| code.tuples[tuple].words.len) as i32;
        growth -= self.wide_reads(last).filter(is_ended).map(|(_, word)| width(word) * weight(code, word)).sum::<i32>();
        let passed = units.get(now + 1..last).unwrap_or_default();
        if growth > 0 || passed.len() > 64 * LONGEST_TRAIN || passed.iter().any(|unit| unit.effects.writes & reads != 0)
        {
            return false;
        }
        train.iter().for_each(|&id| self.states[id] = State::Waiting);
        self.release(region, last);
        true
    }

    /// Places a waiting unit, after those that it needs.
    fn release(&mut self, region: &mut Region, id: usize) {
        self.pending.extend((self.states[id] == State::Waiting).then_some(id));
        while let Some(&id) = self.pending.last() {
            let mut producers = self.units[id]
                .words(self.code, self.block, true)
                .filter_map(|(_, word)| region.producer(self.code, self.block, word));
            let missing = producers.find(|&other| other != id && self.states[other] == State::Waiting);
            match missing {
                Some(other) => self.pending.push(other),
                None => {
                    self.states[id] = State::Placed;
                    self.pending.pop();
                    region.units.push(self.units[id]);
                    self.note_reads(id);
                }
            }
        }
    }

    fn note_reads(&mut self, id: usize) {
        if self.wide.is_empty() {
            return;
        }
        for (_, word) in self.wide_reads(id) {
            let readers = self.wide.get_mut(&word).expect("each has been counted");
            readers.unplaced -= 1;
            self.due.extend(readers.last.filter(|_| readers.unplaced == 1));
        }
    }
}
