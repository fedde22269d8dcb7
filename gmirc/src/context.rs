//! What one thread needs to take functions through a pipeline.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use gmir::analysis::{Analyses, BitsCache};
use gmir::backend::{Backend, BoxedPass, Slot, Suspects};
use gmir::verify::Verifier;
use gmir::{Constraint, Error, ErrorKind, Function, Inst, IrModule, PassContext, Result, op};

use crate::ir::Stage;
use crate::pass::Editor;
use crate::pipeline::{Step, Work};
use crate::{FunctionMut, Pipeline, Target, unused};

/// Watches a function on its way through a [`Pipeline`]. `()` is the observer that does nothing.
pub trait Observer {
    /// Called with what the pass is about to get.
    fn before_pass(&mut self, _pass: &'static str, _function: &Function) {}

    /// Called with what the pass has made, unless it failed.
    fn after_pass(&mut self, _pass: &'static str, _function: &Function) {}

    /// Called with the text of a pass that prints.
    fn printed(&mut self, _text: &str) {}
}

impl Observer for () {}

/// The scratch buffers of one thread. Keep it from function to function, so that they are allocated once. It serves
/// any target and any pipeline.
#[derive(Default)]
pub struct Context {
    /// The [`Passes`] of each target that it has met.
    passes: Vec<Box<dyn Any + Send>>,
    analyses: Analyses,
    bits: BitsCache,
    /// For what is not selected yet, and for what is. Each remembers the forms of one stage from function to function.
    verifiers: [Verifier; 2],
    pub(crate) encoder: gmir_amdgpu::code::Encoder,
}

/// By slot, the passes that have been made, with their buffers.
type Passes<T> = [Option<BoxedPass<T>>; Slot::COUNT];

fn passes_for<T: 'static>(all: &mut Vec<Box<dyn Any + Send>>) -> &mut Passes<T> {
    if !all.iter().any(|passes| passes.is::<Passes<T>>()) {
        all.push(Box::new(Passes::<T>::default()));
    }
    all.iter_mut().find_map(|passes| passes.downcast_mut()).expect("they have just been added")
}

/// What a pass needs to know of the pipeline that it is in.
#[derive(Clone, Copy)]
struct Course<'a> {
    disabled_rules: &'a [String],
    keeps_dead_code: bool,
    is_verified: bool,
}

impl Context {
    /// A context that has allocated nothing yet.
    pub fn new() -> Context {
        Context::default()
    }

    /// Runs the passes on one function.
    ///
    /// After an error the function has no code left and is [marked as failed](crate::ir::Function::has_failed). The
    /// other functions and this context are as good as before, so a host can give that one to another back end.
    ///
    /// ```
    /// use gmirc::{Context, ErrorKind, Pipeline, Program, Target};
    ///
    /// let function = |name: &str, opcode: &str| {
    ///     let code = format!("%0:_(s32) = COPY $vgpr0\n    %1:_(s32) = {opcode} %0\n    $vgpr0 = COPY %1");
    ///     format!("---\nname: {name}\nbody: |\n  bb.0:\n    {code}\n")
    /// };
    /// let (target, pipeline, mut context) = (Target::new("gfx950")?, Pipeline::standard(), Context::new());
    /// let mut program = Program::parse(&(function("tangent", "G_FTAN") + &function("sine", "G_FSIN")), &target)?;
    ///
    /// let mut left_over = Vec::new();
    /// for function in program.functions_mut() {
    ///     let name = function.as_function().name().to_owned();
    ///     match context.compile(&pipeline, &target, function) {
    ///         Err(error) if error.kind() == ErrorKind::Unsupported => left_over.push(name),
    ///         outcome => outcome?,
    ///     }
    /// }
    /// assert_eq!(left_over, ["tangent"]);
    /// # Ok::<(), gmirc::Error>(())
    /// ```
    pub fn compile(&mut self, pipeline: &Pipeline, target: &Target, function: FunctionMut<'_>) -> Result<()> {
        let FunctionMut { module, body } = function;
        pipeline.run(target, module, body, self).inspect_err(|_| {
            *body = Function::new(body.isa, &body.name);
            body.stage.failed = true;
        })
    }

    pub(crate) fn run<T: gmir::Target>(
        &mut self,
        pipeline: &Pipeline,
        (backend, target): (&Backend<T>, &T),
        module: &IrModule,
        function: &mut Function,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        self.analyses.reset();
        let is_thorough = pipeline.verifies_each;
        self.verify(function, target, is_thorough)?;
        if function.stage.failed {
            return Ok(());
        }
        let (entry, is_translated) = (Stage::of(function), module.is_translated());
        let is_due = |step: &&Step| {
            entry <= step.latest_entry
                && (is_translated || !step.follows_translation)
                && step.slot().is_none_or(|slot| slot.is_late() || backend.pass(slot).is_some())
        };
        let mut steps = pipeline.steps.iter().filter(is_due);
        if steps.clone().next().is_some() {
            function.number_blocks_in_order();
        }
        if steps.clone().any(|step| !matches!(step.work, Work::Optional(_))) {
            make_phis_generic(function);
        }
        let course = Course {
            disabled_rules: &pipeline.disabled_rules,
            keeps_dead_code: pipeline.keeps_dead_code(),
            is_verified: is_thorough || cfg!(debug_assertions),
        };
        // When our passes take a function all the way, a condition that differs between lanes ends up in a mask.
        let own_banks = entry < Stage::Banked && pipeline.selects_by_itself() && pipeline.has_bank_passes();
        let mut has_bare_constants = false;
        let mut to_come = steps.clone().peekable();
        while let Some(step) = to_come.next() {
            if step.slot().is_some_and(|slot| slot <= Slot::BankSelect) {
                // What such a pass builds has no banks.
                function.stage.banks_selected = false;
            } else if step.is_standard() && !function.stage.banks_selected {
                // Fixtures often leave the flag out, so the banks themselves decide.
                function.stage.banks_selected = true;
                self.verify(function, target, false).map_err(|error| error.in_pass(step.name))?;
            }
            let refuse = |error: Error| error.in_pass(step.name);
            if step.slot() == Some(Slot::Selector) && !own_banks {
                (backend.check_branches)(target, module, function, Suspects::All).map_err(refuse)?;
            }
            function.header.as_read &= step.only_prints();
            observer.before_pass(step.name, function);
            let span = tracing::debug_span!(target: "gmir::pass", "pass", name = step.name, function = function.name);
            let outcome = span.in_scope(|| {
                self.contain_panic(|context| {
                    context.run_pass(step, course, (backend, target), module, function, observer)
                })
            });
            outcome.map_err(|error| refuse(error).in_function(&function.name))?;
            has_bare_constants =
                (has_bare_constants || step.slot() == Some(Slot::BankLegalize)) && !function.stage.selected;
            if !to_come.peek().is_some_and(|next| next.is_standard()) && std::mem::take(&mut has_bare_constants) {
                (backend.spell_out_banks)(function);
            }
            observer.after_pass(step.name, function);
            if step.slot() == Some(Slot::BankSelect) && own_banks {
                (backend.check_branches)(target, module, function, Suspects::OnMasks).map_err(refuse)?;
            }
            // What our passes have taken all the way holds nothing of the user's that has not been verified.
            let is_doubtful = step.is_custom() || to_come.peek().is_none() && (!own_banks || cfg!(debug_assertions));
            if pipeline.verifies_each || is_doubtful {
                self.verify(function, target, is_thorough).map_err(|error| error.made_by(step.name))?;
            }
        }
        if steps.any(Step::is_standard) {
            (backend.hand_over)(target, function);
        }
        Ok(())
    }

    fn verify(&mut self, function: &Function, target: &impl gmir::Target, is_thorough: bool) -> Result<()> {
        let outcome = self.contain_panic(|Context { verifiers, analyses, .. }| {
            verifiers[usize::from(function.stage.selected)].verify(function, target, analyses)?;
            if is_thorough && !function.stage.failed { target.verify_machine_code(function) } else { Ok(()) }
        });
        outcome.map_err(|error| error.in_function(&function.name))
    }

    fn run_pass<T: gmir::Target>(
        &mut self,
        step: &Step,
        Course { disabled_rules, keeps_dead_code, is_verified }: Course<'_>,
        (backend, target): (&Backend<T>, &T),
        module: &IrModule,
        function: &mut Function,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        self.bits.clear();
        self.analyses.begin_pass();
        let (analyses, bits) = (&mut self.analyses, &mut self.bits);
        let context = &mut PassContext {
            target,
            module,
            analyses,
            bits,
            disabled_rules,
            legality: backend.legality,
            is_verified,
        };
        let slot = match &step.work {
            Work::Slot(slot) if slot.is_late() && !function.stage.selected => {
                return Err(Error::new(ErrorKind::Invalid, "the function is not selected"));
            }
            &Work::Slot(slot) => slot,
            Work::Custom(pass) => return pass(&mut Editor { module, body: function, analyses: context.analyses }),
            Work::Optional(pass) => {
                if let Some(text) = pass.run(backend, function, context) {
                    tracing::info!(target: "gmir::print", text);
                    observer.printed(&text);
                }
                return Ok(());
            }
        };
        let make =
            backend.pass(slot).ok_or_else(|| Error::new(ErrorKind::Unsupported, "the target has no such pass"))?;
        let pass = passes_for(&mut self.passes)[slot as usize].get_or_insert_with(make);
        let readers = (keeps_dead_code && step.is_standard()).then(|| unused::keep(function, backend.reader)).flatten();
        pass.run(function, context)?;
        readers.into_iter().for_each(|readers| readers.remove(function));
        Ok(())
    }

    /// A fault of ours must not take the host down, which can still fall back on another back end.
    fn contain_panic(&mut self, work: impl FnOnce(&mut Context) -> Result<()>) -> Result<()> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|payload| {
            *self = Context::new();
            Err(internal_error(&*payload))
        })
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// LLVM takes a `PHI` of values without a class for a `G_PHI`. The passes know only the latter.
fn make_phis_generic(function: &mut Function) {
    let has_no_class = |&phi: &Inst| !matches!(function.constraint(function.result(phi, 0)), Constraint::Class(_));
    let phis = function.layout().flat_map(|block| function.phis(block));
    for phi in Vec::from_iter(phis.filter(|&phi| function.opcode(phi) == op::PHI).filter(has_no_class)) {
        if function.used_regs(phi).all(|value| !function.ty(value).is_none()) {
            function.set_opcode(phi, op::G_PHI);
        }
    }
}

pub(crate) fn internal_error(payload: &(dyn Any + Send)) -> Error {
    Error::new(ErrorKind::Internal, format!("internal error: {}", panic_message(payload)))
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
