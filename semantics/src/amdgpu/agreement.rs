//! Compares a kernel with its code object, by launching both over whole groups of several waves.
//!
//! The first side is selected code. No later pass may change how a float is rounded, so every bit must agree. Both sides
//! run their waves in one order, so a race in the kernel shows no difference.

use gmir::{FloatFormat, Function, IrArgument, IrModule};
use gmir_amdgpu::{Subtarget, space};

use super::{Argument, Loaded, Outline, Simulator};
use crate::check::{self, Rng, Verdict};
use crate::machine::{Dispatch, FaultKind, Options};

const USUAL_LAUNCHES: u32 = 12;
const BUFFER_BYTES: usize = 64 << 10;
const SHARED_BYTES: u32 = 8 << 10;
const STEP_LIMIT: u64 = 400_000;
/// Spills, waits and frames make the object run longer.
const MOST_EXPANSION: u64 = 50;

/// The verdict, and the number of launches on which the first side was defined.
pub fn compare<'a>(
    module: &'a IrModule,
    functions: impl IntoIterator<Item = (&'a Function, &'a Subtarget)>,
    object: &Loaded,
    kernel: &str,
    check::Options { seed, effort }: check::Options,
) -> (Verdict, u32) {
    let options = |step_limit| Options { step_limit, interleaves: false, ..Options::default() };
    let before = Simulator::new(module, functions, options(STEP_LIMIT));
    let after = Simulator::of_object(object, options(STEP_LIMIT * MOST_EXPANSION));
    let (Some(declared), Ok(outline)) = (module.function(kernel), after.outline(kernel)) else {
        return (Verdict::Unknown("the object has no such kernel".to_owned()), 0);
    };
    let (mut launches, mut obstacle) = (0, String::new());
    for number in 0..USUAL_LAUNCHES.saturating_mul(effort).div_ceil(100) {
        let rng = &mut Rng::keyed(&[seed, number.into()]);
        let dispatch = dispatch(&outline, object.subtarget.wave_size(), rng);
        let arguments = Vec::from_iter(declared.arguments.iter().map(|it| argument(it, number, &dispatch, rng)));
        let expected = match before.launch(kernel, &dispatch, &arguments) {
            Ok(buffers) => buffers,
            Err(fault) => {
                obstacle = fault.to_string();
                continue;
            }
        };
        let difference = match after.launch(kernel, &dispatch, &arguments) {
            Ok(found) => first_difference(&expected, &found),
            Err(fault) if fault.kind == FaultKind::Unsupported => {
                return (Verdict::Unknown(fault.to_string()), launches);
            }
            Err(fault) => Some(format!("only the object stops: {fault}")),
        };
        if let Some(difference) = difference {
            let Dispatch { grid, group, .. } = dispatch;
            return (
                Verdict::Differ(format!("{difference}\nin launch {number}, of {grid:?} in groups of {group:?}\n")),
                launches,
            );
        }
        launches += 1;
    }
    (if launches > 0 { Verdict::Agree } else { Verdict::Unknown(obstacle) }, launches)
}

fn dispatch(outline: &Outline, wave_size: u32, rng: &mut Rng) -> Dispatch {
    let shapes = [[2 * wave_size, 1, 1], [wave_size / 2, 4, 1], [2 * wave_size + 7, 1, 1], [4, 1, 1]];
    let fitting = Some(rng.pick(&shapes)).filter(|shape| shape.iter().product::<u32>() <= outline.max_group_size);
    let group = outline.required_group_size.or(fitting).unwrap_or([outline.max_group_size, 1, 1]);
    Dispatch::new([group[0].saturating_mul(rng.between(1, 2)), group[1], group[2]], group)
}

/// Integers stay small, since most are sizes or indices. Buffers hold something else from one launch to the next.
fn argument(parameter: &IrArgument, launch: u32, dispatch: &Dispatch, rng: &mut Rng) -> Argument {
    let float = |rng: &mut Rng, format: FloatFormat| format.encode(f64::from(rng.below(4096)) / 1024.0 - 1.0);
    let mut bytes = |count: usize, width: usize, element: &dyn Fn(&mut Rng) -> u64| {
        Vec::from_iter(
            std::iter::repeat_with(|| element(rng).to_le_bytes().into_iter().take(width)).flatten().take(count),
        )
    };
    let size = (parameter.size as usize).min(BUFFER_BYTES);
    match (parameter.address_space.filter(|_| !parameter.is_byref), parameter.simple_type) {
        (Some(space::LOCAL), _) => Argument::Local(SHARED_BYTES),
        (Some(_), _) => Argument::Buffer(match launch % 4 {
            0 => bytes(BUFFER_BYTES, 4, &|rng| rng.below(8).into()),
            1 => bytes(BUFFER_BYTES, 4, &|rng| float(rng, FloatFormat::Single)),
            2 => bytes(BUFFER_BYTES, 8, &|rng| rng.below(8).into()),
            _ => bytes(BUFFER_BYTES, 4, &|rng| rng.edge_integer(32)),
        }),
        (_, Some("half" | "float" | "double")) => {
            let format = FloatFormat::of_width(8 * size as u32).unwrap_or(FloatFormat::Single);
            Argument::Value(bytes(size, size, &|rng| float(rng, format)))
        }
        (_, simple) => {
            let most = [1, 4, dispatch.group[0]][launch as usize % 3];
            Argument::Value(bytes(size, simple.map_or(4, |_| size), &|rng| rng.between(launch % 2, most).into()))
        }
    }
}

fn first_difference(expected: &[Option<Vec<u8>>], found: &[Option<Vec<u8>>]) -> Option<String> {
    expected.iter().zip(found).enumerate().find_map(|(position, (expected, found))| {
        let mut pairs = expected.iter().flatten().zip(found.iter().flatten()).enumerate();
        let (byte, (before, after)) = pairs.find(|(_, (before, after))| before != after)?;
        Some(format!("byte {byte} of argument {position} differs\n  before: {before:#04x}\n  after:  {after:#04x}"))
    })
}
