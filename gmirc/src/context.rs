//! What one thread needs to take functions through a pipeline.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use gmir::analysis::{Analyses, BitsCache};
use gmir::verify::Verifier;
use gmir::{Constraint, Error, ErrorKind, Function, Inst, IrModule, PassContext, Result, op};

use crate::family::{Family, Passes};
use crate::ir::Stage;
use crate::pass::Editor;
use crate::pipeline::Step;
use crate::{FunctionMut, Pipeline, Target, unused};

/// Watches a function on its way through a [`Pipeline`]. `()` is the observer that does nothing.
pub trait Observer {
    /// Called with what the pass is about to get.
    fn before_pass(&mut self, _pass: &'static str, _function: &Function) {}

    /// Called with what the pass has made, unless it failed.
    fn after_pass(&mut self, _pass: &'static str, _function: &Function) {}
}

impl Observer for () {}

/// The scratch buffers of one thread. Keep it from function to function, so that they are allocated once. It serves
/// any target and any pipeline.
#[derive(Default)]
pub struct Context {
    passes: Passes,
    analyses: Analyses,
    bits: BitsCache,
    verifier: Verifier,
}

/// What a pass needs to know of the pipeline that it is in.
#[derive(Clone, Copy)]
struct Course<'a> {
    disabled_rules: &'a [String],
    keeps_dead_code: bool,
    runs_on_to_selector: bool,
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

    pub(crate) fn run<T: Family>(
        &mut self,
        pipeline: &Pipeline,
        target: &T,
        module: &IrModule,
        function: &mut Function,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        self.analyses.reset();
        self.verify(function, target)?;
        if function.stage.failed {
            return Ok(());
        }
        let entry = Stage::of(function);
        if !pipeline.steps.is_empty() {
            make_phis_generic(function);
        }
        let course = Course {
            disabled_rules: &pipeline.disabled_rules,
            keeps_dead_code: pipeline.keeps_dead_code(),
            runs_on_to_selector: pipeline.selects_by_itself(),
        };
        for step in pipeline.steps.iter().filter(|step| entry <= step.latest_entry) {
            if T::maker(step).is_none() && step.custom.is_none() {
                continue;
            }
            function.header.as_read = false;
            if !step.needs_banks && step.custom.is_none() {
                // What such a pass builds has no bank.
                function.stage.banks_selected = false;
            } else if step.needs_banks && !function.stage.banks_selected {
                // Fixtures often leave the flag out, so the banks themselves decide.
                function.stage.banks_selected = true;
                self.verify(function, target).map_err(|error| error.in_pass(step.name))?;
            }
            observer.before_pass(step.name, function);
            let span = tracing::debug_span!(target: "gmir::pass", "pass", name = step.name, function = function.name);
            let outcome = span
                .in_scope(|| self.contain_panic(|context| context.run_pass(step, course, target, module, function)));
            outcome.map_err(|error| error.in_pass(step.name).in_function(&function.name))?;
            observer.after_pass(step.name, function);
            // A front end knows more of uniformity than MIR can show, so its branches are taken on trust.
            if pipeline.selects_after_banks(step) && module.function(&function.name).is_none() {
                target.admit(function).map_err(|error| error.in_pass(step.name))?;
            }
            if pipeline.verifies_each || step.custom.is_some() {
                self.verify(function, target).map_err(|error| error.made_by(step.name))?;
            }
        }
        if function.stage.selected && entry < Stage::Selected {
            target.hand_over(function);
        }
        Ok(())
    }

    fn verify(&mut self, function: &Function, target: &impl Family) -> Result<()> {
        let outcome = self.contain_panic(|context| context.verifier.verify(function, target, &mut context.analyses));
        outcome.map_err(|error| error.in_function(&function.name))
    }

    fn run_pass<T: Family>(
        &mut self,
        step: &Step,
        Course { disabled_rules, keeps_dead_code, runs_on_to_selector }: Course<'_>,
        target: &T,
        module: &IrModule,
        function: &mut Function,
    ) -> Result<()> {
        let Some(maker) = T::maker(step) else {
            let editor = &mut Editor { module, body: function, analyses: &mut self.analyses };
            return step.custom.iter().try_for_each(|pass| pass(editor));
        };
        let passes = T::made(&mut self.passes);
        let index = passes.iter().position(|&(id, _)| id == maker.id).unwrap_or_else(|| {
            passes.push((maker.id, (maker.create)()));
            passes.len() - 1
        });
        let readers = keeps_dead_code.then(|| unused::keep(function, T::READER)).flatten();
        self.bits.clear();
        let (analyses, bits) = (&mut self.analyses, &mut self.bits);
        let context = &mut PassContext { target, module, analyses, bits, disabled_rules, runs_on_to_selector };
        passes[index].1.run(function, context)?;
        readers.into_iter().for_each(|readers| readers.remove(function));
        Ok(())
    }

    /// A fault of ours must not take the host down, which can still fall back on another back end.
    fn contain_panic(&mut self, work: impl FnOnce(&mut Context) -> Result<()>) -> Result<()> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|payload| {
            *self = Context::new();
            Err(Error::new(ErrorKind::Internal, format!("internal error: {}", panic_message(&*payload))))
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

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
