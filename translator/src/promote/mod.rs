//! Stack slots become registers.
//!
//! A round [surveys](survey) what is done with each slot's address, [chooses](choice) slots, cuts them into
//! [cells](cells), links each read of a cell to the writes that [reach](reaching) it, and [rewrites](rewrite) the
//! accesses. That may free the address of another slot, so rounds repeat. The slots that stay are
//! [packed](sharing) into a smaller [frame](frame).

#[cfg(feature = "amdgpu")]
mod amdgpu;
mod cells;
mod choice;
mod frame;
mod frontiers;
mod indexing;
mod padding;
mod pieces;
mod reaching;
mod rewrite;
mod sharing;
mod survey;
mod transfers;

use gmir::pass::RuleInfo;
use gmir::{Function, IrModule, Pass, PassContext, Result, op};

use self::choice::Choice;
use self::rewrite::Rewriter;
use self::survey::Survey;
use crate::spaces;

/// What the pass must know of a target.
pub trait Machine: spaces::Machine {
    const STACK_SPACE: u32;
    /// The longest vector that is worth indexing, in words.
    const MOST_INDEXED_WORDS: u32;

    /// How many words the indexed arrays of a function may take in all.
    fn words_for_arrays(&self, func: &Function, module: &IrModule) -> u32;

    /// The least length, from `words` on, of a vector that a uniform index reaches without selects.
    fn indexable_words(words: u32) -> u32;
}

const SPLIT: &str = "split-slot";
const INDEXED_LOAD: &str = "indexed-load";
const INDEXED_STORE: &str = "indexed-store";
const TRANSFER: &str = "expand-transfer";
const COMPARE: &str = "compare-offsets";
const PAD: &str = "pad-indexed-phi";
const NAME_SLOT: &str = "name-slot";
const SHARE: &str = "share-slot";

/// Each round follows one more level of pointers to pointers.
const MOST_ROUNDS: u32 = 12;

/// The pass `amdgpu-promote-alloca`.
#[derive(Default)]
pub struct Promotion {
    survey: Survey,
    choice: Choice,
    rewriter: Rewriter,
}

impl<T: Machine> Pass<T> for Promotion {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        if func.frame.objects.iter().any(|object| !object.fixed) || func.may_contain(op::LIFETIME_START) {
            self.promote(func, context);
        }
        padding::pad_phis(func, context);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list([
            (SPLIT, "turns an access at a constant place in a stack slot into registers"),
            (INDEXED_LOAD, "turns a load at a computed place in a small array into elements of a vector"),
            (INDEXED_STORE, "turns a store at a computed place in a small array into a new vector"),
            (TRANSFER, "turns a copy or a fill of a slot into loads and stores"),
            (COMPARE, "compares addresses in one slot by their offsets, and knows that they are not null"),
            (PAD, "lengthens a phi of a vector to a size whose registers a uniform index reaches"),
            (NAME_SLOT, "gives an access to a slot that stays its place and its alignment"),
            (SHARE, "puts slots that are never live together in one place"),
        ])
    }
}

impl Promotion {
    fn promote<T: Machine>(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) {
        // Where nothing leads, a use may come before its definition.
        let cfg = context.analyses.cfg(func);
        func.erase_unreachable(&cfg.order()[cfg.reachable().len()..]);
        // A phi has no input for the start of the function.
        let loops_to_entry = func.entry().is_some_and(|entry| !func.predecessors(entry).is_empty());

        self.choice.start();
        self.rewriter.start();
        for round in 0.. {
            self.survey.take(func, context);
            let is_late = round >= MOST_ROUNDS / 2;
            if loops_to_entry || round == MOST_ROUNDS || !self.choice.make(func, context, &self.survey, is_late) {
                break;
            }
            transfers::expand(func, &self.survey, &self.choice);
            self.rewriter.promote(func, context.analyses, &self.survey, &self.choice);
            func.apply_replacements();
            func.erase_dead_code();
            func.forget_erased_values();
        }
        let homes = sharing::share(func, context.analyses, &self.survey);
        frame::rebuild::<T>(func, &self.survey, &homes);
    }
}
