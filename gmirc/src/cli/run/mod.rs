//! `gmirc run`: executes a function on the simulator.

mod launches;
mod numbers;
mod short_form;

use std::path::PathBuf;
use std::str::FromStr;

use gmir::Error;
use gmir_amdgpu::Subtarget;
use gmir_amdgpu::object::is_elf;
use gmir_semantics::amdgpu::{Argument, Cost, Loaded, Simulator};
use gmir_semantics::machine::{Dispatch, Fault, Options};

pub(super) use self::launches::read as read_launches;
use super::{Console, Failure, Input, Source, TargetFlags};
use crate::{Program, simulate};

#[derive(clap::Args)]
pub struct Flags {
    /// LLVM IR, a .mir file at any stage, or the code object; - reads standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    short_form: short_form::Flags,
    /// Run the launches in this JSON file, and print their buffers as JSON
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["arguments", "function", "grid", "group", "dynamic_lds", "print"])]
    launch: Option<PathBuf>,
    /// Stop a run after this many instructions, counted once for a wave
    #[arg(long, value_name = "N", default_value_t = Options::default().step_limit)]
    step_limit: u64,
    /// Take a broken promise (nsw, nnan, an alignment, a !range) for undefined, and not for what hardware would do
    #[arg(long)]
    strict: bool,
    /// For a code object: also tell how many instructions its waves execute, and their modelled cycles
    #[arg(long)]
    count: bool,
    #[command(flatten)]
    target: TargetFlags,
}

/// The sizes of a grid or a group.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "Vec<u32>")]
struct Extent {
    sizes: [u32; 3],
    /// How many of them were given.
    dimensions: u8,
}

impl Extent {
    const EXPECTED: &str = "expected from one to three sizes";

    fn dispatch(self, group: [u32; 3]) -> Dispatch {
        Dispatch { dimensions: self.dimensions, ..Dispatch::new(self.sizes, group) }
    }
}

impl TryFrom<Vec<u32>> for Extent {
    type Error = &'static str;

    fn try_from(given: Vec<u32>) -> Result<Extent, Self::Error> {
        let sizes = [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1));
        (1..=3).contains(&given.len()).then_some(Extent { sizes, dimensions: given.len() as u8 }).ok_or(Self::EXPECTED)
    }
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Extent, Self::Err> {
        text.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>().map_err(|_| Self::EXPECTED)?.try_into()
    }
}

/// The file that is run.
enum Subject<'a> {
    Mir(&'a Source, &'a Program, &'a [Subtarget]),
    Object(&'a Input, &'a Loaded),
}

impl Subject<'_> {
    fn failure(&self, error: &Error) -> Failure {
        match self {
            Subject::Mir(source, ..) => source.failure(error),
            Subject::Object(input, _) => input.failure(error),
        }
    }

    /// Where in the file an error's offset lies.
    fn place(&self, offset: usize) -> String {
        match self {
            Subject::Mir(source, ..) => match source.locate(offset) {
                (_, Some(place)) => format!("line {}", place.line),
                (file, None) => format!("in {}", file.name),
            },
            Subject::Object(..) => format!("at {offset:#x}"),
        }
    }
}

#[derive(Clone, Copy)]
struct Launcher<'a> {
    simulator: &'a Simulator<'a>,
    counts: bool,
}

type Buffers = Vec<Option<Vec<u8>>>;

impl Launcher<'_> {
    fn launch(
        self,
        kernel: &str,
        dispatch: &Dispatch,
        arguments: &[Argument],
    ) -> Result<(Buffers, Option<Cost>), Fault> {
        match self.counts {
            true => self.simulator.launch_counting(kernel, dispatch, arguments).map(|(all, cost)| (all, Some(cost))),
            false => self.simulator.launch(kernel, dispatch, arguments).map(|all| (all, None)),
        }
    }
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let input = Input::load(&flags.input, console)?;
    if is_elf(&input.bytes) {
        let object = simulate::load(&input.bytes).map_err(|error| input.failure(&error))?;
        return run(&Subject::Object(&input, &object), flags, console);
    }
    if flags.count {
        return Err(Failure::new("--count needs a code object; compile the file to a .hsaco first"));
    }
    let source = Source::new(input)?.linked_with(&[], &flags.target)?;
    let (target, program) = source.program(&flags.target, console)?;
    let subtargets = simulate::subtargets(&target, &program).map_err(|error| source.failure(&error))?;
    run(&Subject::Mir(&source, &program, &subtargets), flags, console)
}

fn run(subject: &Subject<'_>, flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let mut options = Options::default();
    (options.step_limit, options.checks_promises) = (flags.step_limit, flags.strict);
    let simulator = match *subject {
        Subject::Mir(_, program, subtargets) => {
            Simulator::new(&program.module, program.functions.iter().zip(subtargets), options)
        }
        Subject::Object(_, object) => Simulator::of_object(object, options),
    };
    let launcher = Launcher { simulator: &simulator, counts: flags.count };
    let report = match &flags.launch {
        Some(path) => launches::run(launcher, subject, &Source::load(path, console)?)?,
        None => short_form::run(launcher, subject, &flags.short_form)?,
    };
    console.print(report).map(|()| 0)
}
