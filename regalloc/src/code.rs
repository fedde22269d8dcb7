//! A function as the allocator sees it: instructions that read and write words.

use std::ops::Range;

use gmir::{Block, Inst, Packed};
use index_vec::IndexVec;

use crate::{File, Half};

index_vec::define_index_type! {
    /// Thirty-two bits that are written once. A value of sixteen has the low half of one.
    pub(crate) struct Word = u32;
}

index_vec::define_index_type! {
    /// Words that would best lie side by side.
    pub(crate) struct Tuple = u32;
}

#[derive(Clone, Copy)]
pub(crate) struct WordData {
    pub file: File,
    /// Where it is written.
    pub block: Block,
    /// With its position there.
    pub tuple: Option<(Tuple, u32)>,
    /// Phis and tied operands join words into webs, which would best share one register. This leads to a web's root.
    pub web: Word,
    pub reads: u32,
}

#[derive(Clone)]
pub(crate) struct TupleData {
    /// In [`Code::lists`]. A word there is a member only if it says so itself.
    pub words: Range<usize>,
    pub align: u32,
}

/// An operand that is one of the allocator's registers.
#[derive(Clone)]
pub(crate) struct Port {
    /// Among all operands of the instruction.
    pub position: usize,
    pub file: File,
    /// In [`Code::lists`].
    pub words: Range<usize>,
    pub half: Option<Half>,
    pub align: u32,
    /// The first register, if the instruction names it.
    pub fixed: Option<u32>,
    pub access: Access,
}

/// In the order in which an instruction's ports get their registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    /// A read of registers that the result at this position takes over.
    Tied(usize),
    /// A read that names a place, so many words into the operand at this position.
    Within(usize, u32),
    /// A write that may come before the last read.
    EarlyWrite,
    Write,
}

impl Access {
    pub fn is_read(self) -> bool {
        self < Access::EarlyWrite
    }
}

/// An instruction that has ports.
#[derive(Clone)]
pub(crate) struct Step {
    pub inst: Inst,
    pub ports: Range<usize>,
}

#[derive(Clone)]
pub(crate) struct Phi {
    pub word: Word,
    /// An undefined value is left out.
    pub inputs: Vec<(Block, Word)>,
}

impl Phi {
    pub fn input_from(&self, block: Block) -> Option<Word> {
        self.inputs.binary_search_by_key(&block, |&(from, _)| from).ok().map(|index| self.inputs[index].1)
    }
}

#[derive(Clone, Default)]
pub(crate) struct BlockCode {
    pub phis: Vec<Phi>,
    pub steps: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Code {
    pub words: IndexVec<Word, WordData>,
    pub tuples: IndexVec<Tuple, TupleData>,
    /// None is an undefined word, for which any register will do.
    pub lists: Vec<Packed<Word>>,
    pub ports: Vec<Port>,
    pub steps: Vec<Step>,
    pub blocks: IndexVec<Block, BlockCode>,
    /// The words that the function receives, each with its register.
    pub arguments: Vec<(Word, u32)>,
}

impl Code {
    pub fn new_word(&mut self, file: File, block: Block) -> Word {
        self.words.push(WordData { file, block, tuple: None, web: self.words.next_idx(), reads: 0 })
    }

    pub fn add_list(&mut self, words: impl IntoIterator<Item = Packed<Word>>) -> Range<usize> {
        let start = self.lists.len();
        self.lists.extend(words);
        start..self.lists.len()
    }

    /// The words of a list that are defined, each with its position.
    pub fn defined(&self, list: &Range<usize>) -> impl Iterator<Item = (u32, Word)> + Clone + use<'_> {
        (0..).zip(&self.lists[list.clone()]).filter_map(|(offset, word)| Some((offset, word.get()?)))
    }

    /// Makes the words of a list the members of a new tuple, whatever they have been before.
    pub fn form_tuple(&mut self, list: Range<usize>, align: u32) {
        let tuple = self.tuples.push(TupleData { words: list.clone(), align });
        for (offset, index) in (0..).zip(list) {
            if let Some(word) = self.lists[index].get() {
                self.words[word].tuple = Some((tuple, offset));
            }
        }
    }

    pub fn members(&self, tuple: Tuple) -> impl Iterator<Item = (u32, Word)> + Clone {
        let is_member = move |&(offset, word): &(u32, Word)| self.words[word].tuple == Some((tuple, offset));
        self.defined(&self.tuples[tuple].words).filter(is_member)
    }

    pub fn join_webs(&mut self, a: Word, b: Word) {
        let (a, b) = (self.find_web(a), self.find_web(b));
        self.words[a.max(b)].web = a.min(b);
    }

    fn find_web(&mut self, mut word: Word) -> Word {
        while self.words[word].web != word {
            self.words[word].web = self.words[self.words[word].web].web;
            word = self.words[word].web;
        }
        word
    }

    /// Makes each word lead straight to the root of its web, which is older.
    pub fn flatten_webs(&mut self) {
        for word in self.words.indices() {
            self.words[word].web = self.words[self.words[word].web].web;
        }
    }

    pub fn steps_of(&self, block: Block) -> &[Step] {
        &self.steps[self.blocks[block].steps.clone()]
    }

    pub fn ports_of(&self, step: &Step) -> &[Port] {
        &self.ports[step.ports.clone()]
    }
}
