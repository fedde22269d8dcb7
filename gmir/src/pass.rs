//! What a pass is, and how it reports the rules that it applies.

use crate::analysis::{Analyses, BitsCache};
use crate::backend::Legality;
use crate::{Function, Inst, IrModule, Result};

/// A pass for functions of the target `T`. The value holds the pass's scratch buffers: a thread keeps one and runs it
/// on function after function, also after an error.
pub trait Pass<T> {
    /// Takes a function that has passed the verifier. After an error, the function is in no particular state.
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()>;

    /// Every rule and lowering that the pass can report as [`fired`].
    fn rules(&self) -> Vec<RuleInfo>;
}

/// What a pass gets beside the function.
pub struct PassContext<'a, T> {
    pub target: &'a T,
    pub module: &'a IrModule,
    pub analyses: &'a mut Analyses,
    /// Empty at the start of a pass.
    pub bits: &'a mut BitsCache,
    /// The optional rules that the user has switched off.
    pub disabled_rules: &'a [String],
    pub legality: Legality<T>,
    /// A pass that has a checker of its own is to run it.
    pub is_verified: bool,
}

/// A rule, for listings and coverage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleInfo {
    /// Unique within its pass, in lower case with hyphens.
    pub name: &'static str,
    /// One line on what it matches and what it makes.
    pub summary: String,
    /// The ways in which it applies, in the order of their [numbers](fired_as), if the pass tells them apart.
    pub forms: Vec<String>,
}

impl RuleInfo {
    /// A rule without forms.
    pub fn new(name: &'static str, summary: impl Into<String>) -> RuleInfo {
        RuleInfo { name, summary: summary.into(), forms: Vec::new() }
    }

    /// Such rules, from their names and summaries.
    pub fn list(rules: impl IntoIterator<Item = (&'static str, &'static str)>) -> Vec<RuleInfo> {
        rules.into_iter().map(|(name, summary)| RuleInfo::new(name, summary)).collect()
    }
}

/// The `tracing` target of the events that [`fired`] sends.
pub const RULE_EVENTS: &str = "gmir::rule";

/// Reports that a rule applies to `inst`. Without a subscriber this costs one load and one branch.
#[inline(always)]
pub fn fired(rule: &'static str, func: &Function, inst: Inst) {
    fired_as(rule, 0, func, inst);
}

/// As [`fired`], for a rule with [forms](RuleInfo::forms).
#[inline(always)]
pub fn fired_as(rule: &'static str, form: u8, func: &Function, inst: Inst) {
    if is_traced() {
        report(rule, form, func, inst);
    }
}

/// If not, [`fired`] does nothing.
#[inline(always)]
pub fn is_traced() -> bool {
    tracing::Level::TRACE <= tracing::level_filters::LevelFilter::current()
}

#[cold]
fn report(rule: &'static str, form: u8, func: &Function, inst: Inst) {
    tracing::trace!(target: RULE_EVENTS, rule, origin = func.origin(inst).raw(), form);
    crate::inquiry::fired(rule, inst);
}
