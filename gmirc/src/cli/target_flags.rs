//! The flags that choose the target.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches};
use gmir::Isa;
use gmir_amdgpu::Gpu;

use super::float_flags::FloatFlags;
use super::{Console, Failure, Source, spelling, test};
use crate::Target;
use crate::code::CODE_OBJECT_VERSION;
use crate::target::is_r600_triple;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Target")]
pub struct TargetFlags {
    /// The triple, such as amdgcn-amd-amdhsa or amdgpu9.50 [default: the input's]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The architecture, where there is no triple
    #[arg(long, value_name = "ARCH", value_parser = ["amdgcn", "amdgpu", "r600"])]
    march: Option<String>,
    /// The GPU, such as gfx950 [default: the triple's, or the input's]
    #[arg(long, value_name = "GPU")]
    mcpu: Option<String>,
    /// Features to switch on or off, such as +wavefrontsize64,-real-true16
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The version of the code object, for LLVM IR that names none [default: 6]
    #[arg(long, value_name = "VERSION", value_parser = clap::value_parser!(u8).range(5..=6))]
    amdhsa_code_object_version: Option<u8>,
    /// A library of LLVM IR, such as ocml.bc, from which only what is used is taken
    #[arg(long, value_name = "FILE")]
    pub link: Vec<PathBuf>,
    #[command(flatten)]
    pub floats: FloatFlags,
    /// Whether a function that names no GPU is for llc's generic one, which serves for MIR alone.
    #[arg(skip)]
    may_be_generic: bool,
}

impl TargetFlags {
    pub fn for_output(self, is_mir: bool) -> TargetFlags {
        TargetFlags { may_be_generic: is_mir, ..self }
    }

    /// The GPU that the flags name, if they name one.
    fn gpu(&self) -> Option<String> {
        self.mcpu.clone().or_else(|| split_triple(self.mtriple.as_deref()?).1)
    }

    /// Refuses a GPU that is named and unknown, which needs no look at the input.
    pub fn check_gpu(&self) -> Result<(), Failure> {
        self.gpu().map_or(Ok(()), |name| known_gpu(&name).map(drop))
    }

    /// If these flags name no GPU, they go on top of those of the first RUN line for a GPU that we have.
    pub fn or_of_run_line(&self, source: &Source) -> TargetFlags {
        if self.gpu().is_some() || !source.text.contains("RUN:") {
            return self.clone();
        }
        let commands = gmir_filetest::commands(&source.text, &test::FEATURES);
        let lines = commands.iter().filter(|(program, _)| test::PROGRAMS.contains(&program.as_str()));
        let mut lines = lines.filter_map(|(_, arguments)| TargetFlags::among(arguments));
        let Some(line) = lines.find(|line| line.gpu().is_some_and(|name| Target::new(&name).is_ok())) else {
            return self.clone();
        };
        let own = self.clone();
        TargetFlags {
            mcpu: line.gpu(),
            mtriple: own.mtriple.or(line.mtriple),
            march: own.march.or(line.march),
            mattr: [line.mattr, own.mattr].concat(),
            floats: own.floats.or(line.floats),
            ..own
        }
    }

    /// Picks these flags out of a command line that has others too.
    fn among(arguments: &[String]) -> Option<TargetFlags> {
        let command = TargetFlags::augment_args(clap::Command::new("").no_binary_name(true).args_override_self(true));
        let arguments = Vec::from_iter(arguments.iter().map(OsString::from));
        let (mut words, mut own) = (spelling::normalize(&arguments, &command).into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let flag = word.to_str()?.strip_prefix("--").unwrap_or_default();
            if let Some(known) = command.get_arguments().find(|known| known.get_long() == flag.split('=').next()) {
                let value = (known.get_action().takes_values() && !flag.contains('=')).then(|| words.next());
                own.extend([word].into_iter().chain(value.flatten()));
            }
        }
        TargetFlags::from_arg_matches(&command.try_get_matches_from(own).ok()?).ok()
    }

    /// The instruction set, which must be known before the module can be read. A module that has no triple may still
    /// name an R600 GPU, so [`target`](Self::target) has the last word.
    pub fn isa(&self, triple: Option<&str>) -> &'static Isa {
        let is_r600 = self.mtriple.as_deref().or(triple).or(self.march.as_deref()).is_some_and(is_r600_triple)
            || self.mcpu.as_deref().and_then(gmir_r600::Gpu::find).is_some();
        if is_r600 { &gmir_r600::isa::ISA } else { &gmir_amdgpu::ISA }
    }

    /// Times 100.
    pub fn code_object_version(&self) -> i64 {
        self.amdhsa_code_object_version.map_or(CODE_OBJECT_VERSION, |version| 100 * i64::from(version))
    }

    /// What the flags leave open comes from the file's `triple`, and from the GPU that each of its functions names.
    pub fn target<'a>(
        &self,
        triple: Option<&str>,
        gpus: impl Iterator<Item = (&'a str, Option<&'a str>)>,
        console: &mut Console,
    ) -> Result<Target, Failure> {
        let triple = self.mtriple.as_deref().or(triple).or(self.march.as_deref());
        let (triple, gpu_of_triple) = triple.map(split_triple).unzip();
        let is_r600 = triple.as_deref().is_some_and(is_r600_triple);
        let gpu = match self.mcpu.clone().or(gpu_of_triple.flatten()) {
            Some(name) => known_gpu(&name)?,
            None if self.may_be_generic && !is_r600 => {
                let gpus = Vec::from_iter(gpus);
                if gpus.iter().all(|it| it.1.is_some()) && !gpus.is_empty() {
                    gpu_of_functions(gpus.into_iter())?
                } else {
                    Target::new("generic")?
                }
            }
            None => gpu_of_functions(gpus)?,
        };
        let features = self.mattr.join(",");
        let target = triple.iter().try_fold(gpu, |target, triple| target.with_triple(triple))?;
        for feature in Gpu::unknown_attributes(&features) {
            console.warn(format_args!("the feature '{feature}' has no effect on these passes"));
        }
        Ok(target.with_features(&features)?)
    }
}

/// That of the first function. Each must name its own, as none takes it from another.
fn gpu_of_functions<'a>(gpus: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Result<Target, Failure> {
    let unnamed = |subject: &str| {
        let failure = Failure::new(format!("no GPU is named{subject}; choose one with -mcpu"));
        failure.lacking(Some("llc's default GPU, as it has no -mcpu".to_owned()))
    };
    let mut first = None;
    for (function, gpu) in gpus {
        first = first.or(Some(known_gpu(gpu.ok_or_else(|| unnamed(&format!(" for '{function}'")))?)?));
    }
    first.ok_or_else(|| unnamed(""))
}

fn known_gpu(name: &str) -> Result<Target, Failure> {
    Target::new(name).map_err(|_| {
        let known = Vec::from_iter(Target::gpus()).join(", ");
        let failure = Failure::new(format!("unknown GPU '{name}'; the known ones are {known}"));
        failure.lacking(is_other_llvm_gpu(name).then(|| format!("the GPU '{name}'")))
    })
}

/// Whether this is a GPU that only LLVM has, and not a slip.
fn is_other_llvm_gpu(name: &str) -> bool {
    const NAMED: &str =
        "gfx940 gfx941 r600 r630 rs880 rv670 rv710 rv730 rv770 cedar juniper redwood sumo barts caicos turks";
    const GENERATIONS: [&str; 5] = ["gfx117", "gfx11-7", "gfx125", "gfx12-5", "gfx13"];
    NAMED.split(' ').any(|known| known == name) || GENERATIONS.iter().any(|prefix| name.starts_with(prefix))
}

/// The flags that choose this target.
pub fn spelled_target(target: &Target) -> String {
    let features = if target.features.is_empty() { String::new() } else { format!(" -mattr={}", target.features) };
    format!("-mtriple={} -mcpu={}{features}", target.triple(), target.name())
}

/// LLVM's development branch has the GPU in the triple: `amdgpu9.0a-amd-amdhsa` is `amdgcn-amd-amdhsa` and gfx90a.
fn split_triple(triple: &str) -> (String, Option<String>) {
    let Some(rest) = triple.strip_prefix("amdgpu") else { return (triple.to_owned(), None) };
    let (version, system) = rest.split_at(rest.find('-').unwrap_or(rest.len()));
    let gpu = match version.split_once('.') {
        _ if version.is_empty() => None,
        Some((major, model)) if model.len() > 1 => Some(format!("gfx{major}{model}")),
        _ => Some(format!("gfx{}-generic", version.replace('.', "-"))),
    };
    (format!("amdgcn{system}"), gpu)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newer_triples_hold_the_gpu() {
        let expect = |triple: &str, gpu: &str| (triple.to_owned(), Some(gpu.to_owned()));
        assert_eq!(split_triple("amdgpu8.03"), expect("amdgcn", "gfx803"));
        assert_eq!(split_triple("amdgpu9.0a-amd-amdhsa"), expect("amdgcn-amd-amdhsa", "gfx90a"));
        assert_eq!(split_triple("amdgpu10.3--amdpal"), expect("amdgcn--amdpal", "gfx10-3-generic"));
        assert_eq!(split_triple("amdgpu11"), expect("amdgcn", "gfx11-generic"));
        assert_eq!(split_triple("amdgpu-amd-amdhsa"), ("amdgcn-amd-amdhsa".to_owned(), None));
    }
}
