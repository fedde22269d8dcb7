//! Seeded random programs, compiled and compared with what they were.

mod floats;
mod generate;
mod intrinsics;
mod kernel;
mod memory;
mod print;
mod program;
mod recipes;
mod shrink;
mod tangle;

use std::fmt;

use gmirc::check::{Checker, Verdict};
use gmirc::{Context, FileType, Pipeline, Target};

use kernel::Buffers;
pub use kernel::Frame;
pub use program::Program;

/// A GPU with its options.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    pub name: &'static str,
    pub features: &'static str,
    pub wave_size: u32,
}

const fn gpu(name: &'static str, features: &'static str, wave_size: u32) -> Gpu {
    Gpu { name, features, wave_size }
}

/// The seeds take these in turn. Those that differ most come up most.
pub const GPUS: &[Gpu] = &[
    gpu("gfx950", "", 64),
    gpu("gfx1101", "", 32),
    gpu("gfx1030", "", 32),
    gpu("gfx900", "", 64),
    gpu("gfx803", "", 64),
    gpu("gfx906", "", 64),
    gpu("gfx90a", "", 64),
    gpu("gfx1010", "", 32),
    gpu("gfx950", "", 64),
    gpu("gfx1201", "", 32),
    gpu("gfx1030", "+wavefrontsize64", 64),
    gpu("gfx1201", "+wavefrontsize64", 64),
    gpu("gfx803", "", 64),
    gpu("gfx942", "", 64),
    gpu("gfx1100", "+wavefrontsize64", 64),
    gpu("gfx1101", "-real-true16", 32),
];

impl Gpu {
    pub fn of_seed(seed: u64) -> Gpu {
        GPUS[(seed % GPUS.len() as u64) as usize]
    }

    /// The first of [`GPUS`] with this name, or one that has no machine code.
    pub fn named(name: &str) -> Result<Gpu, String> {
        let oldest = [gpu("tahiti", "", 64), gpu("hawaii", "", 64)];
        GPUS.iter()
            .copied()
            .chain(oldest)
            .find(|gpu| gpu.name == name)
            .ok_or(format!("no random programs are made for '{name}'"))
    }

    /// Text of a program that it cannot run.
    fn lacks(self) -> &'static [&'static str] {
        match self.name {
            "tahiti" => &["amdgcn.perm", "addrspace 0"],
            "hawaii" => &["amdgcn.perm"],
            _ => &[],
        }
    }

    fn target(self) -> gmirc::Result<Target> {
        Target::new(self.name)?.with_features(self.features)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "-mcpu={}", self.name)?;
        if self.features.is_empty() { Ok(()) } else { write!(f, " -mattr={}", self.features) }
    }
}

/// A program that a pipeline gets wrong, cut down. It is displayed as a fixture.
#[derive(Debug)]
pub struct Failure {
    pub seed: u64,
    pub gpu: Gpu,
    pub frame: Option<Frame>,
    pub program: Program,
    /// Its first line says what kind of fault it is.
    pub report: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# RUN: gmirc check {}{} --seed {} %s",
            self.gpu,
            self.frame.map_or("", |_| " --object"),
            self.seed
        )?;
        self.report.lines().try_for_each(|line| writeln!(f, "# {line}"))?;
        f.write_str(&self.frame.map_or_else(|| self.program.to_string(), |frame| frame.around(&self.program, self.gpu)))
    }
}

/// The checker's work on one program, in percent. Many programs find more than many inputs do.
const EFFORT: u32 = 16;

/// Tests one pipeline. Its context serves program after program, so that stale state shows.
pub struct Tester {
    pipeline: Pipeline,
    context: Context,
    makes_objects: bool,
    generate: fn(u64, u32) -> Program,
}

enum Fault {
    Refused(gmirc::Error),
    Differs(String),
    NotCompared(String),
    ObjectDiffers,
}

/// With what the buffers of a code object agree, bit for bit.
enum Agreement {
    WithGeneric,
    WithSelected,
    None,
}

fn launch(program: &Program, gpu: Gpu) -> gmirc::Result<Agreement> {
    let target = gpu.target()?;
    let mut kernel = gmirc::Program::parse(&Frame::of_seed(program.seed).around(program, gpu), &target)?;
    let object =
        kernel.to_binary_with(&target, &Pipeline::complete().verify_each(true))?.to_bytes(FileType::Loadable)?;
    let [mut found, mut generic, mut selected] = std::array::repeat(Buffers::random(program.seed, gpu.wave_size));
    found.launch().run_object(&object)?;
    if generic.launch().run(&target, &kernel).is_ok() && generic == found {
        return Ok(Agreement::WithGeneric);
    }
    Pipeline::standard().compile(&target, &mut kernel)?;
    selected.launch().run(&target, &kernel)?;
    Ok(if selected == found { Agreement::WithSelected } else { Agreement::None })
}

/// A message without its numbers, which change as a program is cut down.
fn gist(error: &gmirc::Error) -> String {
    error.message().replace(|letter: char| letter.is_ascii_digit(), "")
}

impl Tester {
    pub fn new(pipeline: Pipeline) -> Tester {
        Tester {
            pipeline: pipeline.verify_each(true),
            context: Context::new(),
            makes_objects: false,
            generate: Program::generate,
        }
    }

    /// Also puts each program into a kernel, and launches that beside its code object.
    pub fn of_objects() -> Tester {
        Tester { makes_objects: true, ..Tester::new(Pipeline::standard()) }
    }

    /// Takes the programs of [`Program::tangled`].
    #[must_use]
    pub fn tangled(self) -> Tester {
        Tester { generate: Program::tangled, ..self }
    }

    pub fn test(&mut self, seed: u64, gpu: Gpu) -> Result<(), Box<Failure>> {
        let program = (self.generate)(seed, gpu.wave_size);
        if gpu.lacks().iter().any(|lacked| program.to_string().contains(lacked)) {
            return Ok(());
        }
        let checker = Checker::new().with_seed(seed).with_effort(EFFORT);
        let Err(mut fault) = self.examine(&program, gpu, checker) else { return Ok(()) };
        let program = program.shrink(|smaller| match (self.examine(smaller, gpu, checker), &fault) {
            (Err(Fault::Refused(new)), Fault::Refused(old)) if gist(&new) != gist(old) => false,
            (Err(new), old) if std::mem::discriminant(&new) == std::mem::discriminant(old) => {
                fault = new;
                true
            }
            _ => false,
        });
        let report = match fault {
            Fault::Refused(error) => error.to_string(),
            Fault::NotCompared(reason) => format!("not compared: {reason}"),
            Fault::ObjectDiffers => "its code object leaves other buffers".to_owned(),
            Fault::Differs(report) => {
                let pass = self.first_differing_pass(&program, gpu, checker).ok().flatten();
                format!("it differs after {}\n{report}", pass.unwrap_or("a pass that kept state from other programs"))
            }
        };
        Err(Box::new(Failure { seed, gpu, frame: self.makes_objects.then(|| Frame::of_seed(seed)), program, report }))
    }

    fn examine(&mut self, program: &Program, gpu: Gpu, checker: Checker) -> Result<(), Fault> {
        match self.makes_objects.then(|| launch(program, gpu)).transpose().map_err(Fault::Refused)? {
            Some(Agreement::WithGeneric) => Ok(()),
            Some(Agreement::None) => Err(Fault::ObjectDiffers),
            // The checker knows how far the selector may move a float.
            Some(Agreement::WithSelected) | None => self.compare(program, gpu, checker),
        }
    }

    fn compare(&mut self, program: &Program, gpu: Gpu, checker: Checker) -> Result<(), Fault> {
        let mut verdict = || {
            let target = gpu.target()?;
            let gmirc::Program { module, functions, .. } = &gmirc::Program::parse(&program.to_string(), &target)?;
            let mut compiled = functions[0].clone();
            self.pipeline.run(&target, module, &mut compiled, &mut self.context)?;
            let [before, after] = [&functions[0], &compiled].map(|body| gmirc::ir::Function::new(module, body));
            Ok(checker.compare(&target, before, after)?.verdict)
        };
        match verdict().map_err(Fault::Refused)? {
            Verdict::Agree => Ok(()),
            Verdict::Differ(report) => Err(Fault::Differs(report)),
            Verdict::Unknown(reason) => Err(Fault::NotCompared(reason)),
        }
    }

    fn first_differing_pass(
        &self,
        program: &Program,
        gpu: Gpu,
        checker: Checker,
    ) -> gmirc::Result<Option<&'static str>> {
        let target = gpu.target()?;
        let parsed = gmirc::Program::parse(&program.to_string(), &target)?;
        checker.first_differing_pass(
            &target,
            &self.pipeline,
            gmirc::ir::Function::new(&parsed.module, &parsed.functions[0]),
        )
    }
}
