//! `gmirc check A.hsaco B.hsaco`: compares the kernels of two code objects.

use gmir_semantics::amdgpu::peers::{self, Launch};
use gmir_semantics::check::Options;

use super::{Finding, Flags, Kind};
use crate::check::Verdict;
use crate::cli::run::read_launches;
use crate::cli::{Console, Failure, Input, Source, spelling};
use crate::simulate;

/// In units of the last place. A fused and an unfused multiply-add are one apart.
const USUAL_TOLERANCE: u32 = 2;

pub fn main(flags: &Flags, first: &Input, console: &mut Console) -> Result<u8, Failure> {
    let Some(second) = flags.after.as_ref().filter(|_| !flags.prove) else {
        return Err(Failure::new(format!(
            "{} is a code object, which can only be run beside a second one",
            first.name
        )));
    };
    let second = Input::load(second, console)?;
    let load = |input: &Input| simulate::load(&input.bytes).map_err(|error| input.failure(&error));
    let objects = [load(first)?, load(&second)?];
    let launches = flags.launch.as_ref().map(|path| read_launches(&Source::load(path, console)?)).transpose()?;

    let mut kernels = Vec::from_iter(objects[0].kernels());
    kernels.extend(objects[1].kernels().filter(|&name| objects[0].kernels().all(|known| known != name)));
    let mut named = flags.function.iter().chain(launches.iter().flatten().map(|launch| &launch.kernel));
    if let Some(name) = named.find(|name| !kernels.contains(&name.as_str())) {
        return Err(Failure::new(spelling::unknown("kernel", name, kernels.iter().copied())));
    }
    kernels.retain(|&name| flags.function.is_empty() || flags.function.iter().any(|wanted| wanted == name));
    if kernels.is_empty() {
        return Err(Failure::new(format!("{} has no kernel to compare", first.name)));
    }

    let mut options = Options::default();
    (options.seed, options.effort) = (flags.seed, flags.effort);
    let examine = |(): &mut (), index: usize| {
        let given: Vec<&Launch> = launches.iter().flatten().filter(|it| it.kernel == kernels[index]).collect();
        let tolerance = flags.tolerance.unwrap_or(USUAL_TOLERANCE);
        finding(peers::compare(objects.each_ref(), kernels[index], &given, options, tolerance))
    };
    let findings = flags.threads.map(kernels.len(), || (), examine);
    for (kernel, finding) in kernels.iter().zip(&findings) {
        console.print(format_args!("{kernel}: {}{}\n", finding.kind.label(), finding.text))?;
    }
    console.print(super::tally(Kind::OF_RUNS, &findings).join(", ") + "\n")?;
    Ok(super::status(&findings))
}

fn finding(peers::Report { verdict, launches, bytes, rounded, .. }: peers::Report) -> Finding {
    let rounding = if rounded == 0 { String::new() } else { format!(", {rounded} values of them within rounding") };
    match verdict {
        Verdict::Agree => Finding::new(Kind::Agrees, format!(" on {bytes} bytes in {launches} launches{rounding}")),
        Verdict::Differ(text) => Finding::difference(Kind::Differs, None, &text),
        Verdict::Unknown(reason) => Finding::new(Kind::NotCompared, format!(": {reason}")),
    }
}
