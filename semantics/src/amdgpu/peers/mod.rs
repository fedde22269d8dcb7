//! Compares two code objects, from any compilers, by launching a kernel of each on the same inputs.
//!
//! The first is the reference: a launch on which it is undefined does not count. Buffers are compared bit for bit, and
//! where they differ, by how far the first object's own rounding could move them (`rounding.rs`).

mod inputs;
mod rounding;

use self::inputs::Inputs;
use self::rounding::{Movement, Nudger};
use super::{Argument, Loaded, Simulator};
use crate::check::{self, Verdict};
use crate::machine::{Dispatch, Fault, FaultKind, Options, Running};

const USUAL_LAUNCHES: u32 = 6;
/// So many launches are tried for each that is to count.
const PATIENCE: u32 = 4;
/// For a launch that is made up. One that is given has the simulator's usual limit.
const STEP_LIMIT: u64 = 2_000_000;
const MOST_EXPANSION: u64 = 50;
const MOST_NUDGES: u64 = 24;

/// A launch that the caller knows to be sensible. Without arguments, they are made up.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    pub dispatch: Dispatch,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub verdict: Verdict,
    /// Those in which the first object was defined and changed some buffer.
    pub launches: u32,
    /// How many bytes it changed in them.
    pub bytes: u64,
    /// How many values differed, by no more than rounding explains.
    pub rounded: u64,
}

/// Each rounding may be off by `tolerance` units in the last place.
pub fn compare(
    objects: [&Loaded; 2],
    kernel: &str,
    given: &[&Launch],
    options: check::Options,
    tolerance: u32,
) -> Report {
    let steps = if given.is_empty() { STEP_LIMIT } else { Options::default().step_limit };
    let simulator = |object, step_limit| {
        Simulator::of_object(object, Options { step_limit, interleaves: false, ..Options::default() })
    };
    let sides = [simulator(objects[0], steps), simulator(objects[1], steps * MOST_EXPANSION)];
    let report = Report { verdict: Verdict::Agree, launches: 0, bytes: 0, rounded: 0 };
    let mut peers = Peers { objects, sides, kernel, tolerance, report };
    let verdict = peers.explore(given, options).err().unwrap_or(Verdict::Agree);
    Report { verdict, ..peers.report }
}

type Buffers = Vec<Option<Vec<u8>>>;

struct Peers<'a> {
    objects: [&'a Loaded; 2],
    sides: [Simulator<'a>; 2],
    kernel: &'a str,
    tolerance: u32,
    report: Report,
}

impl Peers<'_> {
    fn explore(&mut self, given: &[&Launch], check::Options { seed, effort }: check::Options) -> Result<(), Verdict> {
        let [Some(first), Some(second)] = self.objects.map(|it| it.kernels.iter().find(|it| it.name == self.kernel))
        else {
            return Err(Verdict::Unknown("only one of the objects has this kernel".to_owned()));
        };
        let [own, other] = [first, second].map(|kernel| Vec::from_iter(kernel.parameters.iter().map(|it| it.size)));
        if own != other {
            return Err(Verdict::Differ(format!("the arguments have {own:?} bytes before, and {other:?} after\n")));
        }
        let (mut inputs, mut obstacle) = (Inputs::new(first, seed), "it changes no buffer".to_owned());
        let wanted = USUAL_LAUNCHES.saturating_mul(effort).div_ceil(100).max(given.len().try_into().unwrap_or(0));
        for number in 0..wanted.saturating_mul(PATIENCE) {
            let model = given.get(number as usize % given.len().max(1)).copied();
            let is_as_given = (number as usize) < given.len() && model.is_some_and(|it| !it.arguments.is_empty());
            let (dispatch, arguments, outcome) = loop {
                let (dispatch, arguments) = match model.filter(|_| is_as_given) {
                    Some(launch) => (launch.dispatch, launch.arguments.clone()),
                    None => inputs.make(number, model),
                };
                match self.sides[0].launch(self.kernel, &dispatch, &arguments) {
                    Err(Fault { kind: FaultKind::OutOfBounds, .. }) if inputs.enlarge(model) => {}
                    outcome => break (dispatch, arguments, outcome),
                }
            };
            match outcome {
                Ok(expected) => self.judge(number, &dispatch, &arguments, &expected)?,
                Err(fault) if is_as_given || matches!(fault.kind, FaultKind::Unsupported | FaultKind::BadLaunch) => {
                    return Err(Verdict::Unknown(format!("the first object stops in launch {number}: {fault}")));
                }
                Err(fault) => obstacle = format!("the first object is defined on no launch; on the last, {fault}"),
            }
            if self.report.launches >= wanted {
                break;
            }
        }
        if self.report.launches > 0 { Ok(()) } else { Err(Verdict::Unknown(obstacle)) }
    }

    fn judge(
        &mut self,
        number: u32,
        dispatch: &Dispatch,
        arguments: &[Argument],
        expected: &Buffers,
    ) -> Result<(), Verdict> {
        let differ = |difference: String| {
            let Dispatch { grid, group, .. } = dispatch;
            Verdict::Differ(format!("{difference}\nin launch {number}, of {grid:?} in groups of {group:?}\n"))
        };
        let found = self.sides[1].launch(self.kernel, dispatch, arguments).map_err(|fault| match fault.kind {
            FaultKind::Unsupported | FaultKind::Capacity => Verdict::Unknown(fault.to_string()),
            _ => differ(format!("only the second object stops: {fault}")),
        })?;
        let pairs = expected.iter().zip(&found).enumerate().filter(|(_, (before, after))| before != after);
        let mut differing = Vec::from_iter(
            pairs.filter_map(|(at, (before, after))| Some(Movement::new(at, before.as_ref()?, after.as_ref()?))),
        );
        let mut nudges = 0..if self.tolerance == 0 { 0 } else { MOST_NUDGES };
        while let Some(difference) = differing.iter().find_map(Movement::unexplained) {
            let Some(nudge) = nudges.next() else { return Err(differ(difference)) };
            let mut nudger = Nudger::new(self.objects[0], nudge, self.tolerance);
            let after_each = &mut |running: &mut Running<'_>| nudger.apply(running);
            if let Ok(moved) = self.sides[0].launch_watching(self.kernel, dispatch, arguments, after_each) {
                differing.iter_mut().for_each(|it| it.note(&moved));
            }
        }
        let changed = |(argument, after): (&Argument, &Option<Vec<u8>>)| match (argument, after) {
            (Argument::Buffer(before), Some(after)) => before.iter().zip(after).filter(|(a, b)| a != b).count() as u64,
            _ => 0,
        };
        let bytes: u64 = arguments.iter().zip(expected).map(changed).sum();
        self.report.launches += u32::from(bytes > 0);
        self.report.bytes += bytes;
        self.report.rounded += differing.iter().map(Movement::count).sum::<u64>();
        Ok(())
    }
}
