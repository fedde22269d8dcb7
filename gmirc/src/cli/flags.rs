//! The flags that several commands share: those that choose the target, and those that choose the passes.

use gmir::pass::RuleInfo;
use gmir::{GlobalKind, IrModule, Isa};
use gmir_amdgpu::Gpu;

use super::{Console, Failure, spelling};
use crate::target::is_r600_triple;
use crate::{Pipeline, Target};

/// The oldest GPU of each family, for input that names none.
pub const DEFAULT_GPUS: [&str; 2] = ["gfx803", "cypress"];
const DENORMAL_MODES: [&str; 3] = ["ieee", "preserve-sign", "positive-zero"];

#[derive(clap::Args)]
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
    /// What becomes of denormals in the functions that do not say
    #[arg(long, value_name = "MODE", value_parser = DENORMAL_MODES)]
    denormal_fp_math: Option<String>,
    /// The same, for floats of 32 bits
    #[arg(long, value_name = "MODE", value_parser = DENORMAL_MODES)]
    denormal_fp_math_f32: Option<String>,
}

impl TargetFlags {
    /// The GPU that the flags name, if they name one.
    pub fn gpu(&self) -> Option<String> {
        self.mcpu.clone().or_else(|| split_triple(self.mtriple.as_deref()?).1)
    }

    /// The instruction set, which must be known before the module can be read. A module that has no triple may still
    /// name an R600 GPU, so [`target`](Self::target) has the last word.
    pub fn isa(&self, triple: Option<&str>) -> &'static Isa {
        let is_r600 = self.mtriple.as_deref().or(triple).or(self.march.as_deref()).is_some_and(is_r600_triple)
            || self.mcpu.as_deref().and_then(gmir_r600::Gpu::find).is_some();
        if is_r600 { &gmir_r600::isa::ISA } else { &gmir_amdgpu::ISA }
    }

    /// What the flags leave open comes from the file's `triple` and from its functions' attributes.
    pub fn target(&self, triple: Option<&str>, module: &IrModule, console: &mut Console) -> Result<Target, Failure> {
        let triple = self.mtriple.as_deref().or(triple).or(self.march.as_deref());
        let (triple, gpu_of_triple) = triple.map(split_triple).unzip();
        let gpu_of_functions = || {
            module.globals().iter().find_map(|global| match &global.kind {
                GlobalKind::Function(function) => function.attribute("target-cpu"),
                GlobalKind::Variable(_) => None,
            })
        };
        let gpu = self.mcpu.as_deref().or(gpu_of_triple.as_ref().and_then(Option::as_deref)).or_else(gpu_of_functions);
        let features = self.mattr.join(",");
        let name = gpu.unwrap_or(DEFAULT_GPUS[usize::from(triple.as_deref().is_some_and(is_r600_triple))]);
        if Target::new(name).is_err() {
            return Err(Failure::new(format!(
                "unknown GPU '{name}'; the known ones are {}",
                Vec::from_iter(Target::gpus()).join(", ")
            )));
        }
        let target = triple.iter().try_fold(Target::new(name)?, |target, triple| target.with_triple(triple))?;
        let mut target = target.with_features(&features)?;
        let modes =
            [self.denormal_fp_math_f32.as_ref().or(self.denormal_fp_math.as_ref()), self.denormal_fp_math.as_ref()];
        target.flushes_denormals = modes.map(|mode| mode.is_some_and(|mode| mode != "ieee"));
        if gpu.is_none() {
            console.warn(format_args!("no GPU is named, so this is for {name}; choose one with -mcpu"));
        }
        for feature in Gpu::unknown_attributes(&features) {
            console.warn(format_args!("the feature '{feature}' has no effect on these passes"));
        }
        Ok(target)
    }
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

#[derive(clap::Args)]
#[command(next_help_heading = "Passes")]
pub struct PassFlags {
    /// Run only these passes; with `none`, only read, verify and print
    #[arg(long, alias = "passes", value_name = "PASS,…", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["start_before", "start_after", "stop_before", "stop_after"])]
    run_pass: Vec<String>,
    /// Start with this pass
    #[arg(long, value_name = "PASS", conflicts_with = "start_after")]
    start_before: Option<String>,
    /// Start with the pass after this one
    #[arg(long, value_name = "PASS")]
    start_after: Option<String>,
    /// End with the pass before this one
    #[arg(long, value_name = "PASS", conflicts_with = "stop_after")]
    stop_before: Option<String>,
    /// End with this pass
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// 0 leaves out the combiners; 1 to 3 are alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// Switch off these optional rules
    #[arg(long, value_name = "RULE,…", value_delimiter = ',')]
    disable_rule: Vec<String>,
    /// Verify each function after each pass, and not only before the first
    #[arg(long)]
    verify_machineinstrs: bool,
}

type Cut = fn(Pipeline, &str) -> gmir::Result<Pipeline>;

impl PassFlags {
    pub fn pipeline(&self) -> Result<Pipeline, Failure> {
        let mut pipeline =
            if self.run_pass.is_empty() { self.part_of_standard()? } else { pipeline_of(&self.run_pass)? };
        for rule in &self.disable_rule {
            check_rule_name(rule)?;
            let is_optional = |pass: &str| pass.ends_with("combiner") || pass == "instruction-select";
            if !all_rules().iter().any(|(_, pass, known)| known.name == rule && is_optional(pass)) {
                return Err(Failure::new(format!(
                    "'{rule}' is no rule of a combiner or the selector, so it must stay"
                )));
            }
            pipeline = pipeline.without_rule(rule);
        }
        Ok(pipeline.verify_each(self.verify_machineinstrs))
    }

    /// A pass that is named, and is neither one of ours nor a slip of one letter.
    pub fn foreign_pass(&self) -> Option<&str> {
        let cuts = self.cuts().into_iter().filter_map(|(_, pass, _)| pass);
        let is_slip = |name| Pipeline::standard().passes().any(|pass| strsim::damerau_levenshtein(name, pass) == 1);
        let mut names = self.run_pass.iter().map(|name| name.trim()).chain(cuts);
        names.find(|&name| pipeline_of(&[name.to_owned()]).is_err() && !is_slip(name))
    }

    /// The flags as a command line has them, each after a space.
    pub fn spelled(&self) -> String {
        let lists = [("run-pass", &self.run_pass), ("disable-rule", &self.disable_rule)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(flag, list)| (flag, list.join(",")));
        let cuts = self.cuts().into_iter().filter_map(|(flag, pass, _)| Some((flag, pass?.to_owned())));
        let level = if self.level == 0 { " -O0" } else { "" };
        lists.chain(cuts).map(|(flag, value)| format!(" -{flag}={value}")).collect::<String>() + level
    }

    fn cuts(&self) -> [(&'static str, Option<&str>, Cut); 4] {
        [
            ("start-before", self.start_before.as_deref(), Pipeline::start_before),
            ("start-after", self.start_after.as_deref(), Pipeline::start_after),
            ("stop-before", self.stop_before.as_deref(), Pipeline::stop_before),
            ("stop-after", self.stop_after.as_deref(), Pipeline::stop_after),
        ]
    }

    fn part_of_standard(&self) -> Result<Pipeline, Failure> {
        let mut pipeline = Pipeline::standard();
        for (_, pass, cut) in self.cuts() {
            if let Some(pass) = pass {
                check_pass_name(pass)?;
                pipeline = cut(pipeline, pass)?;
            }
        }
        if self.level == 0 {
            pipeline.steps.retain(|step| !step.name.ends_with("combiner"));
        }
        Ok(pipeline)
    }
}

/// The passes that a flag lists.
pub fn pipeline_of(names: &[String]) -> Result<Pipeline, Failure> {
    // Reading a file always verifies it.
    let names = names.iter().map(|name| name.trim()).filter(|&name| name != "none" && name != "machineverifier");
    names.clone().try_for_each(check_pass_name)?;
    Ok(Pipeline::of(names)?)
}

/// The rules of both families, each after the name of its instruction set and its pass.
pub fn all_rules() -> Vec<(&'static str, &'static str, RuleInfo)> {
    let (pipeline, targets) = (Pipeline::standard(), DEFAULT_GPUS.into_iter().flat_map(Target::new));
    let of_family = |target: Target| {
        let isa = target.isa().name;
        pipeline.rules(&target).into_iter().map(move |(pass, rule)| (isa, pass, rule))
    };
    targets.flat_map(of_family).collect()
}

pub fn check_rule_name(name: &str) -> Result<(), Failure> {
    let known: Vec<_> = all_rules().into_iter().map(|(.., rule)| rule.name).collect();
    if known.contains(&name) { Ok(()) } else { Err(Failure::new(spelling::unknown("rule", name, known))) }
}

fn check_pass_name(name: &str) -> Result<(), Failure> {
    let suggest = |_| Failure::new(spelling::unknown("pass", name, Pipeline::standard().passes()));
    Pipeline::of([name]).map(drop).map_err(suggest)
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
