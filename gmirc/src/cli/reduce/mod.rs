//! `gmirc reduce`: shrinks a function on which a pass fails, or whose meaning the passes change, to a small fixture.
//!
//! Each candidate is printed, read back and compiled, so what comes out shows the fault as a file.

mod branches;
mod values;

use std::path::PathBuf;

use gmir::analysis::Analyses;
use gmir::text::Printer;
use gmir::{ErrorKind, Function, Inst, Sweep, op};

use self::values::Outputs;
use super::history::SubjectFlags;
use super::meaning::{self, Agreement};
use super::target_flags::spelled_target;
use super::{Console, Failure, files};
use crate::{Context, Pipeline, Program, Target};

#[derive(clap::Args)]
pub struct Flags {
    /// Where to write the fixture, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let subject = flags.subject.load(console)?;
    subject.target.subtarget(&subject.program.module, &subject.program.functions[0])?;
    let Some(reduction) = reduce(&subject.target, &subject.program, &subject.pipeline) else {
        return Err(Failure::new(
            "there is nothing to reduce: no pass fails, and no function is found to change its meaning",
        ));
    };
    let Reduction { text, report, instructions: [before, after] } = reduction;
    let command = format!("gmirc {}{} %s -o -", spelled_target(&subject.target), flags.subject.passes.spelled());
    files::write_output(&flags.output, &[format!("# RUN: {command} | FileCheck %s\n{text}")], console)?;
    console.note(format_args!("{}\nreduced from {before} to {after} instructions\n", report.trim_end()));
    Ok(0)
}

pub struct Reduction {
    /// A `.mir` file with one function.
    pub text: String,
    /// What goes wrong in it.
    pub report: String,
    /// Before and after.
    pub instructions: [usize; 2],
}

/// Reduces the first function of the program that shows a fault.
pub fn reduce(target: &Target, program: &Program, pipeline: &Pipeline) -> Option<Reduction> {
    let pipeline = pipeline.clone().verify_each(true);
    let mut judge = Judge { target, program, pipeline, context: Context::new() };
    let (function, (symptom, report)) =
        program.functions.iter().find_map(|function| Some((function, judge.examine(program, function)?)))?;
    let mut search = Search { judge, symptom, report, best: function.clone(), is_bare: false };
    search.best.header.as_read = false;
    search.run();
    let Search { judge, best, is_bare, report, .. } = &search;
    let text = judge.text(best, *is_bare);
    Some(Reduction {
        text,
        report: report.clone(),
        instructions: [function, best].map(|function| function.all_insts().count()),
    })
}

/// What must stay the same, so that the search does not drift to another fault.
#[derive(PartialEq)]
enum Symptom {
    /// With the words of the error, but for those that name registers or numbers.
    Fails(ErrorKind, Vec<String>),
    ChangesMeaning,
}

struct Judge<'a> {
    target: &'a Target,
    program: &'a Program,
    pipeline: Pipeline,
    context: Context,
}

impl Judge<'_> {
    fn examine(&mut self, program: &Program, before: &Function) -> Option<(Symptom, String)> {
        let mut after = before.clone();
        if let Err(error) = self.pipeline.run(self.target, &program.module, &mut after, &mut self.context) {
            let report = error.to_string();
            let is_stable = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['%', '(']);
            let words = report.split(' ').filter(is_stable).map(str::to_owned).collect();
            return Some((Symptom::Fails(error.kind(), words), report));
        }
        match meaning::compare(self.target, &program.module, before, &after) {
            Agreement::Different(report) => Some((Symptom::ChangesMeaning, report)),
            Agreement::Same | Agreement::Unknown(_) => None,
        }
    }

    fn text(&self, function: &Function, is_bare: bool) -> String {
        let mut text = if is_bare { Vec::new() } else { self.program.module_text.clone() };
        let mut printer = Printer::default();
        printer.simplify = true;
        printer.print(function, &self.program.module, &mut text);
        let text = String::from_utf8_lossy(&text);
        // Each definition repeats what the list of registers says.
        let is_listing = |line: &&str| {
            is_bare && (*line == "registers:" || line.starts_with("  - { id: ") && line.contains("class: "))
        };
        text.lines().filter(|line| !is_listing(line)).flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    fn examine_as_file(&mut self, function: &Function, is_bare: bool) -> Option<(Symptom, String)> {
        let program = Program::parse(&self.text(function, is_bare), self.target).ok()?;
        self.examine(&program, program.functions.first()?)
    }
}

struct Search<'a> {
    judge: Judge<'a>,
    symptom: Symptom,
    report: String,
    best: Function,
    /// It does without the IR module.
    is_bare: bool,
}

/// Every accepted step makes this smaller, so the search ends. Moves count last, as the steps themselves add some.
fn size(function: &Function) -> [usize; 3] {
    let is_move = |&inst: &Inst| {
        matches!(function.opcode(inst), op::COPY | op::G_TRUNC | op::G_BITCAST | op::G_CONSTANT | op::G_BR)
            || values::is_output(function, inst)
    };
    [
        function.layout().count(),
        function.all_insts().filter(|inst| !is_move(inst)).count(),
        function.all_insts().count(),
    ]
}

impl Search<'_> {
    fn run(&mut self) {
        loop {
            let before = (self.is_bare, size(&self.best));
            self.try_bare();
            self.attempt(|function, _| branches::straighten(function));
            for outputs in [Outputs::Dropped, Outputs::Kept] {
                self.cut_in_halves(outputs);
            }
            for (block, successor) in branches::choices(&self.best) {
                self.attempt(|function, _| branches::fold(function, block, successor));
            }
            for (inst, input) in values::shortcuts(&self.best) {
                self.attempt(|function, _| values::bypass(function, inst, input));
            }
            if before == (self.is_bare, size(&self.best)) {
                return;
            }
        }
    }

    fn try_bare(&mut self) {
        if !self.is_bare
            && let Some(candidate) = self.edited(values::detach_from_module)
        {
            self.is_bare = self.adopt(candidate, true);
        }
    }

    /// Tries to do without half of the instructions, then a quarter, and so on down to each one.
    fn cut_in_halves(&mut self, outputs: Outputs) {
        let mut length = usize::MAX;
        while length > 1 {
            let insts = values::removable(&self.best);
            length = length.min(insts.len()).div_ceil(2).max(1);
            for chunk in insts.rchunks(length) {
                self.attempt(|function, target| values::cut(function, target, chunk, outputs));
            }
        }
    }

    fn edited(&self, edit: impl FnOnce(&mut Function, &gmir_amdgpu::Subtarget) -> Option<()>) -> Option<Function> {
        let mut function = self.best.clone();
        let module = if self.is_bare { &gmir::IrModule::default() } else { &self.judge.program.module };
        edit(&mut function, &self.judge.target.subtarget(module, &self.best).ok()?)?;
        let mut sweep = Sweep::default();
        sweep.start(&function, &mut Analyses::default());
        sweep.finish(&mut function);
        values::list_live_ins(&mut function);
        Some(function)
    }

    fn attempt(&mut self, edit: impl FnOnce(&mut Function, &gmir_amdgpu::Subtarget) -> Option<()>) {
        if let Some(candidate) = self.edited(edit).filter(|candidate| size(candidate) < size(&self.best)) {
            self.adopt(candidate, self.is_bare);
        }
    }

    fn adopt(&mut self, candidate: Function, is_bare: bool) -> bool {
        let found = self.judge.examine_as_file(&candidate, is_bare).filter(|(symptom, _)| *symptom == self.symptom);
        found.map(|(_, report)| (self.best, self.report) = (candidate, report)).is_some()
    }
}
