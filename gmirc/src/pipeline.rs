//! Which passes run, and in what order.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gmir::backend::{Backend, Slot};
use gmir::pass::RuleInfo;
use gmir::{Error, ErrorKind, Function, IrModule, Result};

use crate::ir::Stage;
use crate::optional::Optional;
use crate::pass::{CustomPass, Editor};
use crate::target::Gpu;
use crate::{Context, Observer, Program, Target, amdgcn};

#[derive(Clone)]
pub(crate) struct Step {
    pub name: &'static str,
    pub work: Work,
    /// A function that enters the pipeline further along than this skips the pass.
    pub latest_entry: Stage,
    /// Only a function that was translated from LLVM IR needs it.
    pub follows_translation: bool,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// Whatever pass the target has there.
    Slot(Slot),
    Optional(Optional),
    /// The user's own pass, which serves both families.
    Custom(Arc<CustomPass>),
}

impl Step {
    fn of(slot: Slot) -> Step {
        let latest_entry = match slot {
            _ if slot.is_late() => Stage::Selected,
            _ if slot <= Slot::Legalizer => Stage::Generic,
            Slot::BankCombiner | Slot::Selector => Stage::Banked,
            _ => Stage::Legalized,
        };
        Step {
            name: slot.name(),
            work: Work::Slot(slot),
            latest_entry,
            follows_translation: Slot::FRONT.contains(&slot),
        }
    }

    pub fn slot(&self) -> Option<Slot> {
        if let Work::Slot(slot) = self.work { Some(slot) } else { None }
    }

    pub fn is_standard(&self) -> bool {
        self.slot().is_some_and(|slot| !slot.is_late())
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.work, Work::Custom(_))
    }

    pub fn only_prints(&self) -> bool {
        matches!(self.work, Work::Optional(pass) if pass.only_prints())
    }
}

/// A sequence of passes. They go by LLVM's names, in which hyphens do not count.
///
/// ```
/// let pipeline = gmirc::Pipeline::standard().start_before("legalizer")?.stop_after("legalizer")?;
/// assert!(pipeline.passes().eq(["legalizer"]));
/// # Ok::<(), gmirc::Error>(())
/// ```
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
    pub(crate) disabled_rules: Vec<String>,
    pub(crate) verifies_each: bool,
}

/// LLVM's older bank selection, which does the work of two passes.
const OLD_BANK_SELECT: (&str, [Slot; 2]) = ("regbankselect", [Slot::BankSelect, Slot::BankLegalize]);

/// LLVM's first pass on MIR. Its output has been through the like of all our passes up to the structurizer.
const TRANSLATOR: &str = "irtranslator";

const BANK_PASSES: [Slot; 3] = [Slot::DivergenceLowering, Slot::BankSelect, Slot::BankLegalize];

impl Pipeline {
    /// All passes, from generic to selected instructions. A function that is already legalized, or has its banks,
    /// joins at that point. The first five are only for a program that comes [from LLVM IR](Program::from_ir).
    pub fn standard() -> Pipeline {
        let steps = Slot::FRONT.into_iter().chain(Slot::STANDARD).map(Step::of).collect();
        Pipeline { steps, disabled_rules: Vec::new(), verifies_each: false }
    }

    /// The standard passes, and then those that make machine code of their output.
    pub fn complete() -> Pipeline {
        let mut pipeline = Pipeline::standard();
        pipeline.steps.extend(Slot::LATE.map(Step::of));
        pipeline
    }

    /// Just these passes, in the order given. With none, functions are only verified. Beside those of the complete
    /// pipeline there are `machine-scheduler`, `dead-mi-elimination`, `localizer`, and the printers `print-machine-uniformity` and
    /// `print<gisel-value-tracking>`, whose text goes to [`tracing`](crate#tracing).
    pub fn of<'a>(passes: impl IntoIterator<Item = &'a str>) -> Result<Pipeline> {
        let known = Pipeline::every_pass();
        let mut steps = Vec::new();
        for pass in passes {
            steps.extend_from_slice(&known.steps[known.position(pass)?]);
        }
        Ok(Pipeline { steps, ..known })
    }

    /// A list to choose from, and no order in which to run them.
    pub(crate) fn every_pass() -> Pipeline {
        let mut pipeline = Pipeline::complete().start_at(0);
        pipeline.steps.push(Step::of(Slot::Scheduler));
        pipeline.steps.extend(Optional::NAMED.map(|(name, pass)| Step {
            name,
            work: Work::Optional(pass),
            latest_entry: Stage::Selected,
            follows_translation: false,
        }));
        pipeline
    }

    /// Leaves out the passes before this one.
    pub fn start_before(self, pass: &str) -> Result<Pipeline> {
        let place = self.position(pass)?;
        Ok(self.start_at(place.start))
    }

    /// Leaves out this pass and those before it.
    pub fn start_after(self, pass: &str) -> Result<Pipeline> {
        let place = self.position(pass)?;
        Ok(self.start_at(place.end))
    }

    /// Leaves out this pass and those after it.
    pub fn stop_before(mut self, pass: &str) -> Result<Pipeline> {
        self.steps.truncate(self.position(pass)?.start);
        Ok(self)
    }

    /// Leaves out the passes after this one.
    pub fn stop_after(mut self, pass: &str) -> Result<Pipeline> {
        self.steps.truncate(self.position(pass)?.end);
        Ok(self)
    }

    /// Leaves out this pass.
    pub fn without(mut self, pass: &str) -> Result<Pipeline> {
        self.steps.drain(self.position(pass)?);
        Ok(self)
    }

    /// Adds a [pass of your own](crate::pass) under `name`, just before the pass `next`.
    pub fn insert_before(
        self,
        next: &str,
        name: &'static str,
        pass: impl Fn(&mut Editor<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Pipeline> {
        let place = self.position(next)?.start;
        Ok(self.insert(place, name, Arc::new(pass)))
    }

    /// Adds a [pass of your own](crate::pass) under `name`, just after the pass `previous`.
    pub fn insert_after(
        self,
        previous: &str,
        name: &'static str,
        pass: impl Fn(&mut Editor<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Pipeline> {
        let place = self.position(previous)?.end;
        Ok(self.insert(place, name, Arc::new(pass)))
    }

    fn insert(mut self, place: usize, name: &'static str, pass: Arc<CustomPass>) -> Pipeline {
        let latest_entry = self.steps.get(place).map_or(Stage::Selected, |next| next.latest_entry);
        self.steps.insert(place, Step { name, work: Work::Custom(pass), latest_entry, follows_translation: false });
        self
    }

    /// Switches off a rule of a combiner, a memory pass or the selector. Any other name has no effect: rules come and go
    /// from one version to the next, and `gmirc rules` lists those of this one.
    #[must_use]
    pub fn without_rule(mut self, rule: &str) -> Pipeline {
        self.disabled_rules.push(rule.to_owned());
        self
    }

    /// Whether to verify a function after each pass, and not only before the first and after the last. Each machine
    /// instruction is then also held against what the GPU can encode.
    #[must_use]
    pub fn verify_each(self, verifies_each: bool) -> Pipeline {
        Pipeline { verifies_each, ..self }
    }

    /// The names of the passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().map(|step| step.name)
    }

    /// Every rule of every pass for the target's family of GPUs, after the name of its pass.
    #[doc(hidden)]
    pub fn rules(&self, target: &Target) -> Vec<(&'static str, RuleInfo)> {
        match target.gpu {
            Gpu::Amdgcn(_) => self.rules_of(&amdgcn::BACKEND).collect(),
            Gpu::R600(_) => self.rules_of(&gmir_r600::BACKEND).collect(),
        }
    }

    fn rules_of<T>(&self, backend: &Backend<T>) -> impl Iterator<Item = (&'static str, RuleInfo)> {
        let passes = self.steps.iter().filter_map(|step| Some((step.name, backend.pass(step.slot()?)?())));
        passes.flat_map(|(name, pass)| pass.rules().into_iter().map(move |rule| (name, rule)))
    }

    /// [Compiles](Context::compile) each function in turn with a new context, up to the first error.
    pub fn compile(&self, target: &Target, program: &mut Program) -> Result<()> {
        let mut context = Context::new();
        program.functions_mut().try_for_each(|function| context.compile(self, target, function))
    }

    /// Verifies a function of `module` and runs the passes on it. After an error the function is in no particular
    /// state, but the context can be used again.
    #[doc(hidden)]
    pub fn run(
        &self,
        target: &Target,
        module: &IrModule,
        function: &mut Function,
        context: &mut Context,
    ) -> Result<()> {
        self.run_observed(target, module, function, context, &mut ())
    }

    /// Like [`run`](Self::run), and shows the function to `observer` around each pass.
    #[doc(hidden)]
    pub fn run_observed(
        &self,
        target: &Target,
        module: &IrModule,
        function: &mut Function,
        context: &mut Context,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        target.check_owns(module, function)?;
        match target.gpu {
            Gpu::R600(gpu) => context.run(self, (&gmir_r600::BACKEND, &gpu), module, function, observer),
            Gpu::Amdgcn(_) => {
                let subtarget = target.subtarget(module, function)?;
                if self.steps.iter().filter_map(Step::slot).any(Slot::is_late) {
                    subtarget.require_machine_code().map_err(|error| error.in_function(&function.name))?;
                }
                context.run(self, (&amdgcn::BACKEND, &subtarget), module, function, observer)
            }
        }
    }

    /// Whether, of the standard passes, only those run that leave dead code alone in LLVM.
    pub(crate) fn keeps_dead_code(&self) -> bool {
        self.steps.iter().filter_map(Step::slot).all(|slot| BANK_PASSES.contains(&slot) || slot.is_late())
    }

    /// Whether the three passes that put values in their banks run one after the other.
    pub(crate) fn has_bank_passes(&self) -> bool {
        self.steps.windows(BANK_PASSES.len()).any(|steps| steps.iter().map(Step::slot).eq(BANK_PASSES.map(Some)))
    }

    /// Whether its standard passes end with the selector, and all are the target's own.
    pub(crate) fn selects_by_itself(&self) -> bool {
        self.steps.iter().filter_map(Step::slot).rfind(|slot| !slot.is_late()) == Some(Slot::Selector)
            && self.steps.iter().all(|step| step.slot().is_some())
    }

    /// Whoever names the first pass knows what the functions need, whatever their headers say.
    fn start_at(mut self, first: usize) -> Pipeline {
        self.steps.drain(..first);
        for step in &mut self.steps {
            (step.latest_entry, step.follows_translation) = (step.latest_entry.max(Stage::Banked), false);
        }
        self
    }

    pub(crate) fn position(&self, pass: &str) -> Result<Range<usize>> {
        let is_pass = |name: &str| name.split('-').flat_map(str::chars).eq(pass.split('-').flat_map(str::chars));
        if let (true, [first, last]) = (is_pass(OLD_BANK_SELECT.0), OLD_BANK_SELECT.1) {
            let (first, last) = (self.position(first.name())?, self.position(last.name())?);
            return Ok(first.start.min(last.start)..first.end.max(last.end));
        }
        if is_pass(TRANSLATOR) {
            let is_part = |step: &Step| step.slot().is_some_and(|slot| slot <= Slot::Structurizer);
            let first = self.steps.iter().position(is_part).unwrap_or(0);
            return Ok(first..self.steps.iter().rposition(is_part).map_or(first, |last| last + 1));
        }
        self.passes().position(is_pass).map(|index| index..index + 1).ok_or_else(|| {
            let passes = self.passes().collect::<Vec<_>>().join(", ");
            Error::new(ErrorKind::Invalid, format!("the pass '{pass}' is not among those that run ({passes})"))
        })
    }
}

impl Default for Pipeline {
    fn default() -> Pipeline {
        Pipeline::standard()
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passes()).finish()
    }
}
