//! Shows that compiled code computes what its input did, without a GPU.
//!
//! A [`Checker`] runs two functions on the same inputs, which it makes up. A [`Prover`] shows loop-free integer code
//! equal for all inputs. Each side may be at any stage.
//!
//! ```
//! use gmirc::check::{Checker, Verdict};
//! use gmirc::{Program, Target};
//!
//! let doubling = |opcode: &str| {
//!     format!("---\nname: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    %1:_(s32) = {opcode} %0, %0\n    $vgpr0 = COPY %1\n")
//! };
//! let target = Target::new("gfx950")?;
//! let (right, wrong) = (Program::parse(&doubling("G_ADD"), &target)?, Program::parse(&doubling("G_MUL"), &target)?);
//! let report = Checker::new().compare(&target, right.function("f").unwrap(), wrong.function("f").unwrap())?;
//! assert!(matches!(report.verdict, Verdict::Differ(_)));
//! # Ok::<(), gmirc::Error>(())
//! ```

use std::io;
use std::time::Duration;

use gmir::{Error, ErrorKind, Function, Result};
use gmir_semantics::check::{self, Options};
pub use gmir_semantics::check::{Report, Verdict};
pub use gmir_semantics::prove::Proof;
use gmir_semantics::prove::{self, Provable, Solver};

use crate::target::Gpu;
use crate::{Context, Observer, Pipeline, Program, Target, ir, simulate};

/// Compares functions by running them. The same settings always give the same report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checker {
    options: Options,
}

impl Checker {
    /// A checker with seed 0 and the usual effort.
    pub fn new() -> Checker {
        Checker::default()
    }

    /// Another seed gives other inputs.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Checker {
        self.options.seed = seed;
        self
    }

    /// How much work to spend on each function, in percent of the usual.
    #[must_use]
    pub fn with_effort(mut self, percent: u32) -> Checker {
        self.options.effort = percent.max(1);
        self
    }

    /// Whether `after` has the effects of `before`, wherever those are defined.
    pub fn compare(&self, target: &Target, before: ir::Function<'_>, after: ir::Function<'_>) -> Result<Report> {
        judge(self, target, before, after)
    }

    /// Whether a kernel of a loadable code object leaves the same bits in its buffers as it does in the selected
    /// `program`, and on how many launches. Each has whole groups, so that waves meet at barriers.
    pub fn compare_object(
        &self,
        target: &Target,
        program: &Program,
        object: &[u8],
        kernel: &str,
    ) -> Result<(Verdict, u32)> {
        let (subtargets, object) = (simulate::subtargets(target, program)?, simulate::load(object)?);
        let functions = program.functions.iter().zip(&subtargets);
        Ok(gmir_semantics::amdgpu::agreement::compare(&program.module, functions, &object, kernel, self.options))
    }

    /// The first pass of the pipeline after which the function no longer computes what it did.
    pub fn first_differing_pass(
        &self,
        target: &Target,
        pipeline: &Pipeline,
        function: ir::Function<'_>,
    ) -> Result<Option<&'static str>> {
        for (pass, after) in stages(target, pipeline, function)? {
            if let Verdict::Differ(_) =
                self.compare(target, function, ir::Function::new(function.module, &after))?.verdict
            {
                return Ok(Some(pass));
            }
        }
        Ok(None)
    }
}

/// Proves functions equal through the SMT solver z3, which runs as a process of its own.
#[derive(Clone, Debug)]
pub struct Prover {
    solver: Solver,
}

impl Prover {
    /// Looks for the solver on `PATH`; the error says what to install. It may take `limit` for each function.
    pub fn new(limit: Duration) -> io::Result<Prover> {
        Ok(Prover { solver: Solver::find(limit)? })
    }

    /// Like [`Checker::compare`], for all inputs of one lane.
    pub fn prove(&self, target: &Target, before: ir::Function<'_>, after: ir::Function<'_>) -> Result<Proof> {
        let proof = judge(self, target, before, after)?;
        proof.map_err(|error| Error::new(ErrorKind::Unsupported, format!("the solver failed: {error}")))
    }

    /// The first pass of the pipeline after which there is a counterexample.
    pub fn first_differing_pass(
        &self,
        target: &Target,
        pipeline: &Pipeline,
        function: ir::Function<'_>,
    ) -> Result<Option<&'static str>> {
        for (pass, after) in stages(target, pipeline, function)? {
            if let Proof::Counterexample(_) =
                self.prove(target, function, ir::Function::new(function.module, &after))?
            {
                return Ok(Some(pass));
            }
        }
        Ok(None)
    }
}

/// A way to compare two sides of any one family.
trait Judge {
    type Finding;

    fn judge<S: Provable>(&self, before: &S, after: &S) -> Self::Finding;
}

impl Judge for Checker {
    type Finding = Report;

    fn judge<S: Provable>(&self, before: &S, after: &S) -> Report {
        check::compare(before, after, &self.options)
    }
}

impl Judge for Prover {
    type Finding = io::Result<Proof>;

    fn judge<S: Provable>(&self, before: &S, after: &S) -> io::Result<Proof> {
        prove::prove(before, after, &self.solver)
    }
}

/// Refuses a function that cannot be a side of a comparison.
pub(crate) fn admit(target: &Target, side: ir::Function<'_>) -> Result<()> {
    target.check_owns(side.module, side.body)?;
    if side.body.entry().is_none() && side.has_failed() {
        return Err(Error::new(ErrorKind::Invalid, "it could not be compiled").in_function(side.name()));
    }
    if let Gpu::R600(_) = target.gpu {
        return Ok(());
    }
    let subtarget = target.subtarget(side.module, side.body)?;
    gmir::Target::verify_machine_code(&subtarget, side.body).map_err(|error| error.in_function(side.name()))
}

fn judge<J: Judge>(
    judge: &J,
    target: &Target,
    before: ir::Function<'_>,
    after: ir::Function<'_>,
) -> Result<J::Finding> {
    admit(target, before)?;
    admit(target, after)?;
    let renumbered = numbered_like(before.body, after.body);
    let before = ir::Function::new(before.module, renumbered.as_ref().unwrap_or(before.body));
    if let Gpu::R600(gpu) = target.gpu {
        use gmir_r600::semantics::Side;
        return Ok(judge.judge(&Side::new(gpu, before.module, before.body), &Side::new(gpu, after.module, after.body)));
    }
    use gmir_semantics::amdgpu::Side;
    let subtargets = [target.subtarget(before.module, before.body)?, target.subtarget(after.module, after.body)?];
    if subtargets[0].wave_size() != subtargets[1].wave_size() {
        return Err(Error::new(ErrorKind::Invalid, "the two sides have waves of different sizes")
            .in_function(&before.body.name));
    }
    Ok(judge.judge(
        &Side::new(before.module, before.body, &subtargets[0]),
        &Side::new(after.module, after.body, &subtargets[1]),
    ))
}

/// Both sides are steered by the numbers of their blocks, which a compiler gives anew when it reads a function.
fn numbered_like(before: &Function, after: &Function) -> Option<Function> {
    let numbers = |function: &Function| Vec::from_iter(function.layout().map(|block| function.blocks[block].number));
    let (old, new) = (numbers(before), numbers(after));
    let mut later = new.iter();
    let are_kept = old.first() == new.first() && old.iter().all(|number| later.any(|other| other == number));
    (!are_kept).then(|| {
        let mut renumbered = before.clone();
        renumbered.number_blocks_in_order();
        renumbered
    })
}

/// The function after each pass.
fn stages(target: &Target, pipeline: &Pipeline, function: ir::Function<'_>) -> Result<Vec<(&'static str, Function)>> {
    struct Stages(Vec<(&'static str, Function)>);

    impl Observer for Stages {
        fn after_pass(&mut self, pass: &'static str, function: &Function) {
            self.0.push((pass, function.clone()));
        }
    }

    let mut stages = Stages(Vec::new());
    pipeline.run_observed(target, function.module, &mut function.body.clone(), &mut Context::new(), &mut stages)?;
    Ok(stages.0)
}
