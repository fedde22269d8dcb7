//! Runs one fixture, with `gmirc` and `llc` both standing for this program.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::{io, panic};

use gmir::{Function, IrModule};
use gmir_amdgpu::Subtarget;
use gmir_filetest::{Fixture, Output, Stop, Tools};

use crate::check::{Proof, Prover};
use crate::cli::meaning::{self, Agreement};
use crate::cli::{self, Cli, Console, Failure, Source, compile, files, rule_log};
use crate::context::panic_message;
use crate::family::Family;
use crate::target::Gpu;
use crate::{Context, Observer, Target, ir, unused};

/// What holds in `REQUIRES:` lines.
const FEATURES: [&str; 3] = ["gmirc", "amdgpu-registered-target", "asserts"];
/// Starts the line on which a fixture says why its meaning cannot be checked.
const UNCHECKED: &str = "UNCHECKED:";

/// What a fixture is judged by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Its CHECK lines.
    Text,
    Meaning,
    /// Both.
    Strict,
    /// Meaning, where that can be checked; its CHECK lines are then rewritten.
    Bless,
    /// `Bless` if its CHECK lines were generated, and `Text` if a person wrote them.
    Renew,
}

/// The name of an instruction set, and of one of its passes.
pub type PassOf = (&'static str, &'static str);

pub struct Verdict {
    pub outcome: Result<(), Stop>,
    pub(super) is_rewritten: bool,
    /// The passes that ran.
    pub(super) passes: BTreeSet<PassOf>,
    /// The passes and rules that fired in functions whose meaning was compared.
    pub(super) fired: BTreeSet<(PassOf, String)>,
    /// Those that fired in a fixture that says why its meaning cannot be checked.
    pub(super) excused: BTreeSet<(PassOf, String)>,
    /// Those that fired in functions that were proved, and the outcome of each attempt.
    pub(super) proved: BTreeSet<(PassOf, String)>,
    pub(super) proofs: Vec<(String, Proof)>,
}

pub fn run_fixture(path: &Path, mode: Mode) -> Verdict {
    run_judged(path, mode, meaning::compare, None)
}

/// Also tries to prove each function that keeps its meaning.
pub(super) fn run_and_prove(path: &Path, mode: Mode, prover: Option<&Prover>) -> Verdict {
    run_judged(path, mode, meaning::compare, prover)
}

type Judge = fn(&Target, &IrModule, &Function, &Function) -> Agreement;

fn run_judged(path: &Path, mode: Mode, judge: Judge, prover: Option<&Prover>) -> Verdict {
    rule_log::enable();
    let verdict = Verdict {
        outcome: Ok(()),
        is_rewritten: false,
        passes: BTreeSet::new(),
        fired: BTreeSet::new(),
        excused: BTreeSet::new(),
        proved: BTreeSet::new(),
        proofs: Vec::new(),
    };
    let mut runner =
        Runner { mode, judge, prover: prover.cloned(), is_excused: false, compared: 0, unknown: None, verdict };
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| runner.run_file(path)));
    let outcome =
        outcome.unwrap_or_else(|payload| Err(Stop::Failed(format!("internal error: {}", panic_message(&*payload)))));
    Verdict { outcome, ..runner.verdict }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Failed(failure.to_string())
    }
}

struct Runner {
    mode: Mode,
    judge: Judge,
    prover: Option<Prover>,
    is_excused: bool,
    /// How many functions were found to keep their meaning.
    compared: usize,
    /// Why the first function that could not be compared could not.
    unknown: Option<String>,
    verdict: Verdict,
}

impl Runner {
    fn run_file(&mut self, path: &Path) -> Result<(), Stop> {
        let text = Source::read(path)?.text;
        let fixture = Fixture::parse(path, &text, &FEATURES)?;
        let excuse = text.lines().find_map(|line| Some(line.split_once(UNCHECKED)?.1.trim()));
        if excuse == Some("") {
            return Err(Stop::Failed(format!("{UNCHECKED} needs a reason")));
        }
        self.is_excused = excuse.is_some();
        if self.mode == Mode::Renew && !fixture.is_generated() {
            self.mode = Mode::Text;
        }
        match self.mode {
            Mode::Text | Mode::Strict => fixture.run(self)?,
            Mode::Meaning => {
                fixture.run_unchecked(self)?;
                if let Some(reason) = self.unknown.take() {
                    return Err(Stop::Unsupported(reason));
                }
                if self.compared == 0 {
                    let reason = excuse.unwrap_or("no RUN line compiles a function");
                    return Err(Stop::Unsupported(format!("there is no meaning to judge: {reason}")));
                }
            }
            Mode::Bless | Mode::Renew => {
                let blessed = fixture.bless(self)?;
                if blessed != text {
                    files::replace(path, &blessed)?;
                    self.verdict.is_rewritten = true;
                }
            }
        }
        Ok(())
    }

    fn recompiles(&self) -> bool {
        self.mode == Mode::Strict || self.mode != Mode::Text && !self.is_excused
    }

    /// Compiles the input again, with the verifier on, and compares each function with what it was.
    fn compare(&mut self, flags: &compile::Flags, mut stdin: &[u8]) -> Result<(), Stop> {
        let console =
            &mut Console { stdin: &mut stdin, stdout: &mut io::sink(), stderr: &mut io::sink(), is_terminal: false };
        let pipeline = flags.passes.pipeline()?.verify_each(true);
        if pipeline.passes().next().is_none() {
            return Ok(());
        }
        let source = Source::load(&flags.input, console)?;
        let (target, program) = source.program(&flags.target, console)?;
        let mut context = Context::new();
        let isa = target.isa().name;
        self.verdict.passes.extend(pipeline.passes().map(|pass| (isa, pass)));
        let reader = if let Gpu::R600(_) = target.gpu { gmir_r600::Gpu::READER } else { Subtarget::READER };
        for function in &program.functions {
            // LLVM's fixtures often leave their results unused, but it is those that are to be judged.
            let mut read = function.clone();
            let is_read = self.mode != Mode::Strict
                && unused::keep(&mut read, reader).is_some()
                && pipeline.run(&target, &program.module, &mut read.clone(), &mut context).is_ok();
            let before = if is_read { &read } else { function };
            let (mut after, mut fired) = (before.clone(), FiredRules(Vec::new()));
            match pipeline.run_observed(&target, &program.module, &mut after, &mut context, &mut fired) {
                // The command succeeded, so it has marked this function as failed.
                Err(error) if compile::is_declined(&error) => continue,
                outcome => outcome.map_err(|error| source.failure(&error))?,
            }
            let fired = Vec::from_iter(fired.0.into_iter().map(|(pass, rule)| ((isa, pass), rule)));
            if self.is_excused {
                self.verdict.excused.extend(fired);
                continue;
            }
            let name = &before.name;
            match ((self.judge)(&target, &program.module, before, &after), self.mode) {
                (Agreement::Same, _) => {
                    self.compared += 1;
                    if self.proves(&target, &program.module, before, &after)? {
                        self.verdict.proved.extend(fired.iter().cloned());
                    }
                    self.verdict.fired.extend(fired);
                }
                (Agreement::Different(report), _) => {
                    return Err(Stop::Failed(format!("the passes change the meaning of '{name}':\n{report}")));
                }
                (Agreement::Unknown(reason), Mode::Strict) => {
                    let advice = format!("Make it comparable, or say why it is not on a line `# {UNCHECKED} …`.");
                    return Err(Stop::Failed(format!("the meaning of '{name}' cannot be checked: {reason}\n{advice}")));
                }
                (Agreement::Unknown(reason), Mode::Meaning) => {
                    self.unknown.get_or_insert(format!("the meaning of '{name}' cannot be checked: {reason}"));
                }
                (Agreement::Unknown(_), _) => {}
            }
        }
        Ok(())
    }

    fn proves(
        &mut self,
        target: &Target,
        module: &IrModule,
        before: &Function,
        after: &Function,
    ) -> Result<bool, Stop> {
        let Some(prover) = &self.prover else { return Ok(false) };
        let proof = prover.prove(target, ir::Function::new(module, before), ir::Function::new(module, after));
        let proof = proof.map_err(|error| Stop::Failed(error.to_string()))?;
        if let Proof::Counterexample(report) = proof {
            return Err(Stop::Failed(format!("the passes change the meaning of '{}':\n{report}", before.name)));
        }
        self.verdict.proofs.push((before.name.clone(), proof.clone()));
        Ok(proof == Proof::Proved)
    }
}

impl Tools for Runner {
    fn provides(&self, program: &str) -> bool {
        program == "gmirc" || program == "llc"
    }

    fn run(&mut self, command: &[String], stdin: &[u8]) -> Result<Output, Stop> {
        let arguments: Vec<OsString> = command.iter().map(OsString::from).collect();
        let compilation = match Cli::from_arguments(&arguments) {
            Ok(Cli { command: Some(cli::Command::Test(_)), .. }) => {
                return Err(Stop::Unsupported("a fixture cannot run `gmirc test`".to_owned()));
            }
            Ok(Cli { command: None, compile }) => Some(compile),
            _ => None,
        };
        if let Some(flags) = compilation.as_ref().filter(|_| command[0] == "llc") {
            if let Some(gpu) = flags.target.gpu().filter(|gpu| is_other_llvm_gpu(gpu)) {
                return Err(Stop::Unsupported(format!("it needs the GPU '{gpu}'")));
            }
            if let Some(pass) = flags.passes.foreign_pass() {
                return Err(Stop::Unsupported(format!("it needs the pass '{pass}'")));
            }
        }
        let mut output = Output::default();
        let (stdout, stderr) = (&mut output.stdout, &mut output.stderr);
        output.status = cli::main(arguments, &mut Console { stdin: &mut &*stdin, stdout, stderr, is_terminal: false });
        if let Some(flags) = compilation.filter(|_| self.recompiles() && output.status == 0) {
            self.compare(&flags, stdin)?;
        }
        Ok(output)
    }
}

/// Whether this looks like a GPU from before gfx8 or after gfx11, and not like a slip.
fn is_other_llvm_gpu(name: &str) -> bool {
    const OLDER: [&str; 11] = [
        "generic",
        "generic-hsa",
        "tahiti",
        "pitcairn",
        "verde",
        "oland",
        "hainan",
        "kaveri",
        "hawaii",
        "kabini",
        "bonaire",
    ];
    let is_other_generation = ["gfx6", "gfx7", "gfx12", "gfx13"].iter().any(|prefix| name.starts_with(prefix));
    (is_other_generation || OLDER.contains(&name)) && Target::new(name).is_err()
}

struct FiredRules(Vec<(&'static str, String)>);

impl Observer for FiredRules {
    fn before_pass(&mut self, _: &'static str, _: &Function) {
        rule_log::start();
    }

    fn after_pass(&mut self, pass: &'static str, _: &Function) {
        self.0.extend(rule_log::finish().into_iter().map(|firing| (pass, firing.rule)));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Judges as if the passes had turned each addition into a subtraction.
    fn with_planted_fault(target: &Target, module: &IrModule, before: &Function, after: &Function) -> Agreement {
        let mut wrong = after.clone();
        let sums = after.all_insts().filter(|&inst| after.opcode(inst) == gmir::op::G_ADD);
        sums.for_each(|sum| wrong.set_opcode(sum, gmir::op::G_SUB));
        meaning::compare(target, module, before, &wrong)
    }

    #[test]
    fn output_with_another_meaning_is_neither_blessed_nor_passed() {
        let text = "# RUN: llc -mcpu=gfx900 -run-pass=legalizer %s -o - | FileCheck %s\n---\nname: f\nbody: |\n  bb.0:\n    \
                    %0:_(s32) = COPY $vgpr0\n    %1:_(s32) = G_ADD %0, %0\n    $vgpr0 = COPY %1\n";
        let path = std::env::temp_dir().join(format!("gmirc-planted-{}.mir", std::process::id()));
        fs::write(&path, text).unwrap();
        let outcomes =
            [Mode::Bless, Mode::Meaning].map(|mode| run_judged(&path, mode, with_planted_fault, None).outcome);
        let left = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();
        for outcome in outcomes {
            assert!(matches!(outcome, Err(Stop::Failed(report)) if report.contains("change the meaning of 'f'")));
        }
        assert_eq!(left, text);
    }
}
