//! The walk that gives out registers, and what it remembers of each word.

use gmir::{Block, Error, ErrorKind, Function, InsertPoint, Operand, OriginId, Props, RegUse, Result, op};
use index_vec::{IndexVec, index_vec};

use crate::code::{Code, Word};
use crate::edges::Border;
use crate::file::{RegisterFile, cost};
use crate::liveness::Liveness;
use crate::{File, RegSet, RegisterTarget, Span};

/// Vector registers are handed to a wave in groups of at least so many, so the rest of a group is free of charge.
const GRANULE: u32 = 4;

pub(crate) struct Assignment<'a, T> {
    pub func: &'a mut Function,
    pub target: &'a T,
    pub code: &'a Code,
    pub liveness: &'a Liveness,
    files: [RegisterFile; 2],
    /// Where each live word is.
    pub homes: IndexVec<Word, u32>,
    plans: IndexVec<Word, Plan>,
    /// By the root of a web, the register that its last member got, or that one of them must come to.
    web_homes: IndexVec<Word, Option<u32>>,
    /// For the blocks that have been visited.
    pub borders: IndexVec<Block, Option<Border>>,
    /// Where moves go.
    pub at: InsertPoint,
    pub origin: OriginId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Open,
    /// This register is kept for it, as long as others can be found for other words.
    Awaited(u32),
    Written,
}

impl<'a, T: RegisterTarget> Assignment<'a, T> {
    pub fn new(
        func: &'a mut Function,
        target: &'a T,
        code: &'a Code,
        liveness: &'a Liveness,
        usable: [RegSet; 2],
    ) -> Self {
        // Scalar registers seldom decide how many waves fit.
        let expected = [File::SIZE, liveness.demand[File::Vector as usize].next_multiple_of(GRANULE)];
        let mut web_homes = index_vec![None; code.words.len()];
        for (port, first) in code.ports.iter().filter_map(|port| Some((port, port.fixed?))) {
            code.defined(&port.words).for_each(|(offset, word)| web_homes[code.words[word].web] = Some(first + offset));
        }
        Assignment {
            files: [0, 1].map(|file| RegisterFile::new(usable[file], expected[file])),
            homes: index_vec![0; code.words.len()],
            plans: index_vec![Plan::Open; code.words.len()],
            web_homes,
            borders: func.blocks.iter().map(|_| None).collect(),
            at: InsertPoint::End(Block::new(0)),
            origin: OriginId::NONE,
            func,
            target,
            code,
            liveness,
        }
    }

    pub fn run(mut self, order: &[Block]) -> Result<()> {
        let code = self.code;
        for &block in order {
            self.enter(block)?;
            let steps = code.steps_of(block).iter().filter(|step| !step.ports.is_empty());
            let (last, body): (Vec<_>, Vec<_>) = steps.partition(|step| self.func.has(step.inst, Props::TERMINATOR));
            for step in body {
                self.at = InsertPoint::Before(step.inst);
                self.step(step)?;
                self.files.iter_mut().for_each(RegisterFile::unlock);
            }
            // All moves come before the first terminator, so what one of them needs stays locked.
            self.at = self.func.before_terminators(block);
            self.close_loop(block)?;
            last.into_iter().try_for_each(|step| self.step(step))?;
            self.leave(block)?;
        }
        Ok(())
    }

    pub fn file(&self, file: File) -> &RegisterFile {
        &self.files[file as usize]
    }

    pub fn file_mut(&mut self, file: File) -> &mut RegisterFile {
        &mut self.files[file as usize]
    }

    pub fn file_of(&self, word: Word) -> File {
        self.code.words[word].file
    }

    pub fn out_of_registers(&self, file: File) -> Error {
        let (needed, available) = (self.liveness.demand[file as usize], self.file(file).usable.iter().count());
        let message = format!(
            "{available} {} registers are too few for the {needed} words that are live at once, and nothing is spilled",
            file.name()
        );
        Error::new(ErrorKind::LimitExceeded, message)
    }

    pub fn emit_move(&mut self, file: File, to: u32, from: u32) {
        let [to, from] = [to, from].map(|index| T::register_at(Span::word(file, index)));
        self.func.insert(self.at, op::COPY, &[Operand::Phys(to, RegUse::DEF)], &[from.into()], self.origin);
    }

    /// Notes that a live word is in a register.
    pub fn settle(&mut self, word: Word, index: u32) {
        self.homes[word] = index;
        self.file_mut(self.file_of(word)).take(index, Some(word));
    }

    pub fn release(&mut self, word: Word) {
        let (index, file) = (self.homes[word], self.file_mut(self.file_of(word)));
        if file.holder(index) == Some(word) {
            file.taken.remove(index);
        }
    }

    /// Moves the word in a register, if there is one, out of the way.
    pub fn evict(&mut self, file: File, index: u32) -> Result<()> {
        let Some(word) = self.file(file).holder(index) else { return Ok(()) };
        let spare = self.file(file).spare(self.file(file).locked).ok_or_else(|| self.out_of_registers(file))?;
        self.emit_move(file, spare, index);
        self.release(word);
        self.settle(word, spare);
        Ok(())
    }

    /// Gives a word its first register, and keeps those beside it for the rest of its tuple.
    pub fn define(&mut self, word: Word, index: u32) {
        let (code, data) = (self.code, self.code.words[word]);
        let plan = std::mem::replace(&mut self.plans[word], Plan::Written);
        if let Plan::Awaited(awaited) = plan {
            self.file_mut(data.file).awaited.remove(awaited);
        } else if let Some((tuple, offset)) = data.tuple
            && let Some(first) =
                index.checked_sub(offset).filter(|first| first.is_multiple_of(code.tuples[tuple].align))
        {
            code.members(tuple).for_each(|(offset, member)| self.await_in(member, first + offset));
        }
        self.web_homes[data.web] = Some(index);
        self.settle(word, index);
    }

    pub fn await_in(&mut self, word: Word, index: u32) {
        if self.plans[word] == Plan::Open && self.file(self.file_of(word)).usable.contains(index) {
            self.plans[word] = Plan::Awaited(index);
            self.file_mut(self.file_of(word)).awaited.insert(index);
        }
    }

    /// The first register for a run of new words that starts with `word`. It has none of `avoided`, and may have some that
    /// are taken. `suggested` would save a move.
    pub fn choose(&self, word: Word, words: u32, align: u32, suggested: Option<u32>, avoided: RegSet) -> Result<u32> {
        let (data, file) = (self.code.words[word], self.file(self.file_of(word)));
        let if_free = |_, index| {
            (!file.taken.contains(index) && !avoided.contains(index))
                .then(|| cost::AWAITED * u32::from(file.awaited.contains(index)))
        };
        let is_free =
            |&first: &u32| first.is_multiple_of(align) && file.price_of(first..first + words, if_free).is_some();
        let (offset, whole) = data.tuple.map_or((0, None), |(tuple, offset)| (offset, Some(&self.code.tuples[tuple])));
        let suits_tuple = |&first: &u32| {
            whole.is_none_or(|tuple| first.checked_sub(offset).is_some_and(|start| start.is_multiple_of(tuple.align)))
        };
        let awaited = if let Plan::Awaited(index) = self.plans[word] { Some(index) } else { None };
        let hints = [self.web_homes[data.web], suggested].into_iter().flatten().filter(suits_tuple);
        if let Some(first) = awaited.into_iter().chain(hints).find(is_free) {
            return Ok(first);
        }
        let larger = whole.filter(|tuple| tuple.words.len() as u32 > words && awaited.is_none());
        let in_tuple = larger.and_then(|tuple| {
            let (start, price) = file.cheapest(tuple.words.len() as u32, tuple.align, if_free)?;
            // Gathering the words later would cost no more than this.
            (price <= cost::MOVE * tuple.words.len() as u32).then_some(start + offset)
        });
        let with_evictions = |offset, index| {
            let can_evict = file.taken.contains(index) && !file.locked.contains(index) && !avoided.contains(index);
            if can_evict { Some(cost::MOVE) } else { if_free(offset, index) }
        };
        let alone = || match (words, align) {
            (1, 1) => file.spare(avoided),
            _ => file.cheapest(words, align, with_evictions).map(|(first, _)| first),
        };
        in_tuple.filter(is_free).or_else(alone).ok_or_else(|| self.out_of_registers(data.file))
    }
}
