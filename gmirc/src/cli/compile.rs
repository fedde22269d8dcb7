//! `gmirc FILE`: what llc does.

use std::path::PathBuf;
use std::time::Instant;

use gmir::text::{MirFile, Parser, Printer};
use gmir::{ErrorKind, Function, IrModule};

use super::parallel::Threads;
use super::report::{self, Report, ReportFlags, Reporter, Wishes};
use super::{Console, Failure, PassFlags, Source, TargetFlags, files};
use crate::{Context, Pipeline, Target, program};

#[derive(clap::Args)]
pub struct Flags {
    /// The .mir file, or - for standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// With `null`, write nothing
    #[arg(long, value_name = "TYPE", default_value = "asm", value_parser = ["asm", "null"])]
    filetype: String,
    /// Leave out of the output what a reader can infer
    #[arg(long)]
    simplify_mir: bool,
    /// What to do with a function that has no rule: 1 is an error; 0 marks it failedISel and goes on; 2 also warns
    #[arg(long, value_name = "MODE", default_value_t = 1, value_parser = clap::value_parser!(u8).range(..=2))]
    global_isel_abort: u8,
    /// Say why each function that is marked failedISel failed; any pattern will do
    #[arg(long, value_name = "PATTERN")]
    pass_remarks_missed: Option<String>,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub passes: PassFlags,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    _without_effect: LlcFlags,
}

/// These ask llc for what gmirc does anyway, or allow what it need not do.
#[derive(clap::Args)]
#[command(next_help_heading = "Taken for llc's sake, without effect")]
struct LlcFlags {
    #[arg(short = 'x', value_name = "LANGUAGE", value_parser = ["mir"])]
    language: Option<String>,
    #[arg(long)]
    global_isel: bool,
    #[arg(long)]
    new_reg_bank_select: bool,
    #[arg(long)]
    regbankselect_fast: bool,
    #[arg(long)]
    regbankselect_greedy: bool,
    #[arg(long)]
    disable_gisel_legality_check: bool,
    #[arg(long)]
    amdgpu_global_isel_risky_select: bool,
    #[arg(long, value_name = "MODE", value_parser = ["fast", "on", "off"])]
    fp_contract: Option<String>,
    #[arg(long)]
    enable_unsafe_fp_math: bool,
    #[arg(long)]
    enable_no_nans_fp_math: bool,
    #[arg(long)]
    enable_no_infs_fp_math: bool,
    #[arg(long)]
    enable_no_signed_zeros_fp_math: bool,
}

impl Flags {
    fn writes_output(&self) -> bool {
        self.filetype != "null"
    }
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let start = Instant::now();
    let (pipeline, wishes) = (flags.passes.pipeline()?, flags.reports.resolve()?);
    let source = Source::load(&flags.input, console)?;
    let mut report = Report::default();
    let (target, file, module) = report.timed(report::PARSE, |_| source.open(&flags.target, console))?;
    let job = Job { flags, wishes: &wishes, source: &source, file: &file, module: &module, target: &target, pipeline };

    // The longest functions go first, so that no thread is left with one of them at the end.
    let mut order: Vec<_> = (0..file.num_functions()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(file.function_range(index).len()));
    let mut results = flags.threads.map(order.len(), || Worker::new(&job), |worker, turn| worker.compile(order[turn]));
    results.sort_unstable_by_key(|result| result.index);
    let names = results.iter().take_while(|result| result.text.is_ok()).map(|result| result.name.as_str());
    program::check_names(&file, names).map_err(|error| source.failure(&error))?;

    let mut pieces = vec![Vec::new()];
    report.timed(report::PRINT, |_| file.print_module(&mut pieces[0]));
    for result in results {
        report.merge(result.report);
        console.note(std::mem::take(&mut report.log));
        pieces.push(result.text.map_err(|error| source.failure(&error))?);
    }
    if flags.writes_output() {
        files::write_output(&flags.output, &pieces, console)?;
    }
    console.note(report.tables(&wishes, start.elapsed()));
    Ok(0)
}

/// Whether another back end could take the function, as `-global-isel-abort` has it.
pub fn is_declined(error: &gmir::Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::LimitExceeded)
}

/// What all threads share.
struct Job<'a> {
    flags: &'a Flags,
    wishes: &'a Wishes<'a>,
    source: &'a Source,
    file: &'a MirFile<'a>,
    module: &'a IrModule,
    target: &'a Target,
    pipeline: Pipeline,
}

/// One thread, with the buffers that it takes from function to function.
struct Worker<'a> {
    job: &'a Job<'a>,
    parser: Parser,
    function: Function,
    context: Context,
    printer: Printer,
}

struct Compiled {
    index: usize,
    name: String,
    text: gmir::Result<Vec<u8>>,
    report: Report,
}

impl<'a> Worker<'a> {
    fn new(job: &'a Job<'a>) -> Worker<'a> {
        let mut printer = Printer::default();
        printer.simplify = job.flags.simplify_mir;
        let function = Function::new(job.target.isa(), "");
        Worker { job, parser: Parser::default(), function, context: Context::new(), printer }
    }

    fn compile(&mut self, index: usize) -> Compiled {
        let mut report = Report::default();
        let text = self.transform(index, &mut report).map(|()| report.timed(report::PRINT, |_| self.print(index)));
        Compiled { index, name: self.function.name.clone(), text, report }
    }

    fn transform(&mut self, index: usize, report: &mut Report) -> gmir::Result<()> {
        let Job { flags, wishes, source, file, module, target, ref pipeline } = *self.job;
        report.timed(report::PARSE, |_| self.parser.parse(file, index, module, &mut self.function))?;
        let outcome = report.timed(report::ALL_PASSES, |report| {
            let reporter = &mut Reporter::new(wishes, module, report);
            pipeline.run_observed(target, module, &mut self.function, &mut self.context, reporter)
        });
        match outcome {
            Err(error) if flags.global_isel_abort != 1 && is_declined(&error) => {
                self.parser.parse(file, index, module, &mut self.function)?;
                (self.function.stage.failed, self.function.header.as_read) = (true, false);
                if flags.pass_remarks_missed.is_some() {
                    report.log += &source.diagnostic("remark", &error);
                }
                if flags.global_isel_abort == 2 {
                    report.log += &format!("gmirc: warning: '{}' is marked failedISel\n", self.function.name);
                }
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn print(&mut self, index: usize) -> Vec<u8> {
        let mut text = Vec::new();
        if self.job.flags.writes_output() {
            // Pages that are never written cost nothing, while growing would copy.
            text.reserve(2 * self.job.file.function_range(index).len());
            self.printer.print(&self.function, self.job.module, &mut text);
        }
        text
    }
}
