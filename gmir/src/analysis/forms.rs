//! Remembers verdicts on the forms of instructions, since real code repeats a few of them.

use crate::{Function, Opcode, Plain, bits};

const SLOTS: usize = 128;

/// The opcode of a plain instruction, and the types of its registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    /// The opcode, the number of registers, and the [details](Self::with).
    rest: u64,
    /// As a rule, the types.
    words: [u64; 4],
}

impl Form {
    const NONE: Form = Form { rest: u64::MAX, words: [0; 4] };

    #[inline(always)]
    pub fn of(func: &Function, opcode: Opcode, plain: &Plain) -> Form {
        let [a, b, c] = plain.padded_reads;
        let ty = |reg| func.ty(reg).to_bits();
        Form::of_words(opcode, plain.reads().len() as u8, [ty(plain.result), ty(a), ty(b), ty(c)])
    }

    /// For an instruction of so many operands, which the words describe in the caller's way.
    #[inline(always)]
    pub(crate) fn of_words(opcode: Opcode, count: u8, words: [u64; 4]) -> Form {
        Form { rest: u64::from(opcode.0) | u64::from(count) << 16, words }
    }

    /// Adds whatever else a verdict depends on.
    #[inline(always)]
    pub fn with(self, details: u32) -> Form {
        Form { rest: self.rest | u64::from(details) << 24, ..self }
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        let [result, a, b, _] = self.words;
        let sum = self.rest.wrapping_add(result << 9).wrapping_add(a << 3).wrapping_add(b << 13);
        bits::slot(sum, SLOTS)
    }
}

/// One verdict for each hash, so a newer one may push another out.
pub struct FormCache<V>(Box<[(Form, V); SLOTS]>);

impl<V: Copy + Default> Default for FormCache<V> {
    fn default() -> Self {
        FormCache(Box::new([(Form::NONE, V::default()); SLOTS]))
    }
}

impl<V: Copy> FormCache<V> {
    #[inline(always)]
    pub fn get(&self, form: &Form) -> Option<V> {
        let (known, verdict) = &self.0[form.slot()];
        let is_same = known.rest == form.rest && (0..4).all(|index| known.words[index] == form.words[index]);
        is_same.then_some(*verdict)
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|(form, _)| *form = Form::NONE);
    }

    pub fn insert(&mut self, form: Form, verdict: V) {
        self.0[form.slot()] = (form, verdict);
    }
}
