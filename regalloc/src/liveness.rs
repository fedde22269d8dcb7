//! Where each word is live, and how many are at once.

use gmir::{Block, Function, op};
use index_vec::{IndexVec, index_vec};

use crate::code::{Access, Code, Step, Word};

pub(crate) struct Liveness {
    /// Without the block's own phis.
    pub live_in: IndexVec<Block, Vec<Word>>,
    /// For each entry of [`Code::lists`] that belongs to a port, whether the word is dead after the instruction.
    pub is_last: Vec<bool>,
    /// By file, the most registers that are needed at once.
    pub demand: [u32; 2],
}

impl Liveness {
    /// It first drops the copies and phis of words that nothing reads.
    pub fn of(func: &mut Function, order: &[Block], code: &mut Code) -> Liveness {
        drop_unread(func, order, code);
        let live_in = live_into_blocks(func, order, code);
        let mut liveness = Liveness { live_in, is_last: vec![false; code.lists.len()], demand: [0; 2] };
        let mut live = LiveSet { block: Block::new(0), live_in: index_vec![None; code.words.len()], counts: [0; 2] };
        for &block in order {
            (live.block, live.counts) = (block, [0; 2]);
            for word in liveness.live_out(func, code, block) {
                live.insert(code, word);
            }
            liveness.note_demand(live.counts);
            code.steps_of(block).iter().rev().for_each(|step| liveness.step_back(code, step, &mut live));
        }
        liveness
    }

    /// Some may come more than once.
    pub fn live_out(&self, func: &Function, code: &Code, block: Block) -> impl Iterator<Item = Word> {
        func.successors(block).flat_map(move |next| {
            let passed = code.blocks[next].phis.iter().filter_map(move |phi| phi.input_from(block));
            self.live_in[next].iter().copied().chain(passed)
        })
    }

    fn step_back(&mut self, code: &Code, step: &Step, live: &mut LiveSet) {
        let (mut after, mut early) = (live.counts, [0; 2]);
        for port in code.ports_of(step) {
            for (offset, word) in code.defined(&port.words) {
                let is_last = !live.contains(word);
                self.is_last[port.words.start + offset as usize] = is_last;
                after[port.file as usize] += u32::from(is_last && !port.access.is_read());
                early[port.file as usize] += u32::from(port.access == Access::EarlyWrite);
            }
        }
        for port in code.ports_of(step) {
            for (_, word) in code.defined(&port.words) {
                if port.access.is_read() { live.insert(code, word) } else { live.remove(code, word) }
            }
        }
        self.note_demand(after);
        self.note_demand([0, 1].map(|file| live.counts[file] + early[file]));
    }

    fn note_demand(&mut self, counts: [u32; 2]) {
        self.demand = [0, 1].map(|file| self.demand[file].max(counts[file]));
    }
}

/// The live words at a point of one block. Turning to another block empties it.
struct LiveSet {
    block: Block,
    live_in: IndexVec<Word, Option<Block>>,
    counts: [u32; 2],
}

impl LiveSet {
    fn contains(&self, word: Word) -> bool {
        self.live_in[word] == Some(self.block)
    }

    fn insert(&mut self, code: &Code, word: Word) {
        self.counts[code.words[word].file as usize] += u32::from(!self.contains(word));
        self.live_in[word] = Some(self.block);
    }

    fn remove(&mut self, code: &Code, word: Word) {
        self.counts[code.words[word].file as usize] -= u32::from(self.contains(word));
        self.live_in[word] = None;
    }
}

fn drop_unread(func: &mut Function, order: &[Block], code: &mut Code) {
    for &block in order.iter().rev() {
        for index in code.blocks[block].steps.clone().rev() {
            let step = code.steps[index].clone();
            let words = |is_read| {
                let ports = code.ports_of(&step).iter().filter(move |port| port.access.is_read() == is_read);
                ports.flat_map(|port| code.defined(&port.words).map(|(_, word)| word))
            };
            let is_copy = func.opcode(step.inst) == op::COPY && words(false).next().is_some();
            if is_copy && words(false).all(|word| code.words[word].reads == 0) {
                Vec::from_iter(words(true)).into_iter().for_each(|word| code.words[word].reads -= 1);
                code.steps[index].ports = 0..0;
                func.erase(step.inst);
            }
        }
        let Code { blocks, words, .. } = code;
        blocks[block].phis.retain(|phi| {
            let is_read = words[phi.word].reads > 0;
            phi.inputs.iter().for_each(|&(_, input)| words[input].reads -= u32::from(!is_read));
            is_read
        });
    }
}

/// Follows each word up from its readers to its definition, so the time is that of the answer's size.
fn live_into_blocks(func: &Function, order: &[Block], code: &Code) -> IndexVec<Block, Vec<Word>> {
    let mut readers = Vec::new();
    for &block in order {
        let ports = code.steps_of(block).iter().flat_map(|step| code.ports_of(step));
        let read = ports.flat_map(|port| code.defined(&port.words)).map(|(_, word)| (word, block));
        let passed = code.blocks[block].phis.iter().flat_map(|phi| &phi.inputs).map(|&(from, word)| (word, from));
        readers.extend(read.chain(passed).filter(|&(word, reader)| code.words[word].block != reader));
    }
    readers.sort_unstable();
    let (mut live_in, mut pending) = (index_vec![Vec::new(); func.blocks.len()], Vec::new());
    for (word, reader) in readers {
        pending.push(reader);
        while let Some(block) = pending.pop() {
            let words: &mut Vec<Word> = &mut live_in[block];
            if block != code.words[word].block && words.last() != Some(&word) {
                words.push(word);
                pending.extend(func.predecessors(block));
            }
        }
    }
    live_in
}
