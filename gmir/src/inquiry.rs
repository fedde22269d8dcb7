//! Asks the passes why one rule does not fire.
//!
//! An inquiry belongs to the thread that [opens](open) it. The passes look for it only where rules are
//! [traced](crate::pass::is_traced), so all that they do for it lies behind the branch that tracing costs anyway.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::error::describe_with;
use crate::pass::is_traced;
use crate::{Function, Inst, OriginId};

/// An instruction that the rule is for, and has not taken.
#[derive(Clone, Debug)]
pub struct Miss {
    pub origin: OriginId,
    /// As it was then.
    pub instruction: String,
    pub reason: String,
}

struct Inquiry {
    rule: String,
    misses: BTreeMap<Inst, Miss>,
    /// What a rule that is code has found lacking since it was called.
    unmet: Vec<String>,
    /// The last of its patterns that did not match, which counts only if nothing else is lacking.
    mismatch: Option<String>,
}

thread_local! {
    static OPEN: RefCell<Option<Inquiry>> = const { RefCell::new(None) };
}

fn with_open<R>(work: impl FnOnce(&mut Inquiry) -> R) -> Option<R> {
    OPEN.with_borrow_mut(|inquiry| inquiry.as_mut().map(work))
}

pub fn open(rule: &str) {
    OPEN.set(Some(Inquiry { rule: rule.to_owned(), misses: BTreeMap::new(), unmet: Vec::new(), mismatch: None }));
}

pub fn close() -> Vec<Miss> {
    OPEN.take().map_or(Vec::new(), |inquiry| inquiry.misses.into_values().collect())
}

#[inline(always)]
pub fn is_open() -> bool {
    is_traced() && is_open_here()
}

#[cold]
fn is_open_here() -> bool {
    with_open(|_| ()).is_some()
}

#[cold]
pub fn is_about(rule: &str) -> bool {
    with_open(|inquiry| inquiry.rule == rule) == Some(true)
}

/// Gives the reason for an instruction, in place of any earlier one.
#[cold]
pub fn missed(func: &Function, inst: Inst, reason: impl Into<String>) {
    let instruction = describe_with(func, inst, |reg| func.reg_name(reg));
    let miss = Miss { origin: func.origin(inst), instruction, reason: reason.into() };
    with_open(|inquiry| inquiry.misses.insert(inst, miss));
}

/// A rule has fired. If it is another, an instruction that has no better reason was taken from the one in question.
pub(crate) fn fired(rule: &str, inst: Inst) {
    with_open(|inquiry| match inquiry.misses.get_mut(&inst) {
        Some(_) if inquiry.rule == rule => _ = inquiry.misses.remove(&inst),
        Some(miss) if miss.reason == PREEMPTED => miss.reason = format!("the rule {rule} took the instruction first"),
        _ => {}
    });
}

/// The reason for an instruction that fits, until the rule or another one fires on it.
pub const PREEMPTED: &str = "the instruction was folded or merged first";

/// Forgets what other rules have found lacking.
#[cold]
pub fn begin_attempt() {
    with_open(|inquiry| (inquiry.unmet, inquiry.mismatch) = Default::default());
}

/// Gives as the reason what the rule has found lacking since [`begin_attempt`].
#[cold]
pub fn fail_attempt(func: &Function, inst: Inst) {
    let lacking = with_open(|inquiry| match inquiry.unmet.is_empty() {
        true => inquiry.mismatch.take(),
        false => Some(inquiry.unmet.join(", or else ")),
    });
    let reason = lacking.flatten().map(|lacking| format!("it needs {lacking}"));
    missed(func, inst, reason.unwrap_or_else(|| "its code does not take these operands".to_owned()));
}

/// Gives up on a rule for want of something. The words go after "it needs".
#[inline(always)]
pub fn lacks<T, S: Into<String>>(condition: impl FnOnce() -> S) -> Option<T> {
    if is_traced() {
        note(condition, true);
    }
    None
}

/// Like [`lacks`], for a pattern that a rule may only be trying out.
#[inline(always)]
pub fn mismatch<T>(pattern: impl FnOnce() -> String) -> Option<T> {
    if is_traced() {
        note(pattern, false);
    }
    None
}

#[cold]
#[inline(never)]
fn note<S: Into<String>>(condition: impl FnOnce() -> S, is_decisive: bool) {
    with_open(|inquiry| match condition().into() {
        pattern if !is_decisive => inquiry.mismatch = Some(pattern),
        condition if !inquiry.unmet.contains(&condition) => inquiry.unmet.push(condition),
        _ => {}
    });
}

/// Names a condition of a rule that is code: `(size <= 32).needs("a field within one word")?`.
pub trait Needs {
    type Value;

    fn needs(self, condition: &'static str) -> Option<Self::Value>;
}

impl Needs for bool {
    type Value = ();

    #[inline(always)]
    fn needs(self, condition: &'static str) -> Option<()> {
        if self { Some(()) } else { lacks(|| condition) }
    }
}

impl<T> Needs for Option<T> {
    type Value = T;

    #[inline(always)]
    fn needs(self, condition: &'static str) -> Option<T> {
        self.or_else(|| lacks(|| condition))
    }
}
