//! Where each word is live, and how many are at once.

use gmir::{Block, Function, Packed, Props, op};
use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::code::{Code, Step, Word};
use crate::{File, Files, Needs};

pub(crate) struct Liveness {
    /// In ascending order, without the block's own phis.
    pub live_in: IndexVec<Block, Vec<Word>>,
    /// For each entry of [`Code::lists`] that belongs to a port, whether the word is dead after the instruction.
    pub is_last: Vec<bool>,
    pub loads: IndexVec<Block, Load>,
    live: LiveSet,
}

/// The most words that a block has live at once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub peak: Files<u32>,
    pub across_calls: Files<u32>,
}

fn raise(most: &mut Files<u32>, counts: Files<u32>) {
    most.0.iter_mut().zip(counts.0).for_each(|(most, count)| *most = count.max(*most));
}

impl Liveness {
    /// It first drops the copies, constants and phis that nothing reads.
    pub fn of(func: &mut Function, order: &[Block], code: &mut Code) -> Liveness {
        drop_unread(func, order, code);
        let (live_in, loads) = (live_into_blocks(func, order, code), index_vec![Load::default(); func.blocks.len()]);
        let mut liveness = Liveness { live_in, is_last: Vec::new(), loads, live: LiveSet::default() };
        order.iter().for_each(|&block| liveness.scan(func, code, block));
        liveness
    }

    pub fn demand(&self) -> Files<u32> {
        let mut demand = Files::default();
        self.loads.iter().for_each(|load| raise(&mut demand, load.peak));
        demand
    }

    pub fn needs(&self, code: &Code) -> Needs {
        Needs { demand: self.demand(), fixed: code.fixed, has_calls: code.preserved.is_some() }
    }

    /// What the block hands to the phis of its successors.
    pub fn passed_on(func: &Function, code: &Code, block: Block) -> impl Iterator<Item = Word> {
        func.successors(block)
            .flat_map(move |next| code.blocks[next].phis.iter().filter_map(move |phi| phi.input_from(block)))
    }

    /// What is live into its successors. Some may come more than once.
    pub fn live_on(&self, func: &Function, block: Block) -> impl Iterator<Item = Word> {
        func.successors(block).flat_map(|next| self.live_in[next].iter().copied())
    }

    /// Brings all that is known within a block up to date with its steps.
    pub fn scan(&mut self, func: &Function, code: &mut Code, block: Block) {
        self.is_last.resize(code.lists.len(), false);
        let mut live = std::mem::take(&mut self.live);
        live.clear(code.words.len());
        for word in self.live_on(func, block).chain(Liveness::passed_on(func, code, block)) {
            live.insert(code, word);
        }
        let (mut load, mut steps) =
            (Load { peak: live.counts, ..Load::default() }, std::mem::take(&mut code.blocks[block].steps));
        for step in steps.iter_mut().rev() {
            self.step_back(code, step, func.has(step.inst, Props::CALL), &mut live, &mut load);
            step.pressure = [File::Scalar, File::Vector].map(|file| live.counts[file] as i32);
        }
        if live.calls > 0 {
            let phis = Vec::from_iter(code.blocks[block].phis.iter().map(|phi| phi.word));
            self.live_in[block].iter().chain(&phis).for_each(|&word| live.remove(code, word));
        }
        (code.blocks[block].steps, self.loads[block], self.live) = (steps, load, live);
    }

    #[inline(always)]
    fn step_back(&mut self, code: &mut Code, step: &Step, is_call: bool, live: &mut LiveSet, load: &mut Load) {
        let mut after = live.counts;
        for index in step.words(false) {
            let Some(word) = code.lists[index].get() else { continue };
            self.is_last[index] = !live.contains(word);
            if self.is_last[index] {
                after[code.words[word].file] += 1;
            }
            live.remove(code, word);
        }
        if is_call {
            raise(&mut load.across_calls, live.counts);
            live.calls += 1;
        }
        live.step += 1;
        for (index, word) in code.words_of(step, true) {
            live.insert(code, word);
            self.is_last[index] = live.entries[word].since == live.step;
        }
        let mut before = live.counts;
        if step.is_early {
            code.words_of(step, false).for_each(|(_, word)| before[code.words[word].file] += 1);
        }
        raise(&mut load.peak, after);
        raise(&mut load.peak, before);
    }
}

/// The live words at a point of one block, on the way up.
#[derive(Default)]
struct LiveSet {
    entries: IndexVec<Word, Entry>,
    counts: Files<u32>,
    /// It counts on from block to block.
    step: u32,
    first_step: u32,
    calls: u32,
}

/// How many steps and calls had been passed as a word became live.
#[derive(Clone, Copy, Default)]
struct Entry {
    since: u32,
    calls: u32,
}

impl LiveSet {
    fn clear(&mut self, words: usize) {
        self.entries.resize(words, Entry::default());
        self.step += 1;
        (self.first_step, self.counts, self.calls) = (self.step, Files::default(), 0);
    }

    #[inline]
    fn contains(&self, word: Word) -> bool {
        self.entries[word].since >= self.first_step
    }

    #[inline]
    fn insert(&mut self, code: &Code, word: Word) {
        if !self.contains(word) {
            self.counts[code.words[word].file] += 1;
            self.entries[word] = Entry { since: self.step, calls: self.calls };
        }
    }

    #[inline]
    fn remove(&mut self, code: &mut Code, word: Word) {
        if self.contains(word) {
            self.counts[code.words[word].file] -= 1;
            if std::mem::take(&mut self.entries[word]).calls != self.calls {
                let web = code.words[word].web;
                code.words[web].outlives_call = true;
            }
        }
    }
}

fn drop_unread(func: &mut Function, order: &[Block], code: &mut Code) {
    for &block in order.iter().rev() {
        let (mut steps, mut has_dropped) = (std::mem::take(&mut code.blocks[block].steps), false);
        for step in steps.iter().rev() {
            let Some(result) = code.ports_of(step).last().filter(|port| !port.access.is_read()) else { continue };
            let is_idle = |(_, word): (u32, Word)| {
                code.words[word].reads == 0
                    && (code.words[word].constant.is_some() || func.opcode(step.inst) == op::COPY)
            };
            if code.defined(result.words).all(is_idle) {
                let read = SmallVec::<[(usize, Word); 4]>::from_iter(code.words_of(step, true));
                read.into_iter().for_each(|(_, word)| code.words[word].reads -= 1);
                func.erase(step.inst);
                has_dropped = true;
            }
        }
        if has_dropped {
            steps.retain(|step| func.is_placed(step.inst));
        }
        let Code { blocks, words, .. } = code;
        blocks[block].steps = steps;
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
    for &block in order.iter().skip(1) {
        let read =
            code.blocks[block].steps.iter().flat_map(|step| code.words_of(step, true)).map(|(_, word)| (word, block));
        let passed = code.blocks[block].phis.iter().flat_map(|phi| &phi.inputs).map(|&(from, word)| (word, from));
        read.chain(passed).filter(|&(word, reader)| code.words[word].block != reader).for_each(|it| readers.push(it));
    }
    readers.sort_unstable_by_key(|&(word, _)| word);
    let (mut lasts, mut found, mut pending) =
        (index_vec![(Packed::NONE, 0); func.blocks.len()], Vec::new(), Vec::new());
    for (word, reader) in readers {
        pending.push(reader);
        while let Some(block) = pending.pop() {
            let (last, count): &mut (Packed<Word>, usize) = &mut lasts[block];
            if block != code.words[word].block && *last != Packed::some(word) {
                (*last, *count) = (Packed::some(word), *count + 1);
                found.push((block, word));
                func.predecessors(block).iter().for_each(|&earlier| pending.push(earlier));
            }
        }
    }
    let mut live_in = IndexVec::from_iter(lasts.iter().map(|&(_, count)| Vec::with_capacity(count)));
    found.into_iter().for_each(|(block, word): (Block, Word)| Vec::push(&mut live_in[block], word));
    live_in
}
