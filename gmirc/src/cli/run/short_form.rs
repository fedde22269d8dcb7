//! Arguments and results as numbers on the command line, for people.

use gmir::{IrArgument, PhysReg};
use gmir_amdgpu::abi::CallingConvention;
use gmir_amdgpu::{Feature, Subtarget, reg};
use gmir_semantics::amdgpu::{Argument, RegisterValues};
use gmir_semantics::{Value, Word};

use super::Launcher;
use super::numbers::NumberType;
use super::{Extent, Subject};
use crate::cli::Failure;

const MAX_BUFFER_ELEMENTS: usize = 1 << 24;
/// In all buffers of a launch together.
const MAX_ELEMENTS: usize = 1 << 26;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A number (7, -1, 0xff, 1.5, f64:2). For a function also one for each lane (1,2,3) or a register's (sgpr4=7); for
    /// a kernel also a vector (1,2,3), a buffer ([1,2,3] or f32:[0;64]) or some bytes of LDS (local:256)
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// The function to run [default: the only one]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The work-items in all [default: one for each element of the first buffer, or each number of the longest list]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    grid: Option<Extent>,
    /// The work-items in a group [default: what the kernel requires, or as many along X as it allows]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    group: Option<Extent>,
    /// The LDS that a launch adds to the kernel's own, as for HIP's `extern __shared__`
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Show results as this type, such as u32, x64 or f16 [default: each buffer's, or the first argument's]
    #[arg(long, value_name = "TYPE")]
    print: Option<NumberType>,
}

/// An argument: `[TYPE:]A,B,…`, with the numbers in brackets if it is a buffer.
struct List {
    ty: NumberType,
    numbers: Vec<u64>,
    /// How many times a buffer holds the numbers.
    repeats: usize,
    is_buffer: bool,
}

impl List {
    /// Without a type, the numbers share `total_bytes` if that is known, and else take 32 bits each.
    fn parse(text: &str, total_bytes: impl Fn(usize) -> Option<u64>) -> Result<List, String> {
        let (stated, text) = text.split_once(':').map_or((None, text), |(ty, rest)| (Some(ty), rest));
        let bracketed = text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
        let (text, repeats) = bracketed.map_or((text, "1"), |inner| inner.split_once(';').unwrap_or((inner, "1")));
        let words: Vec<&str> = text.split(',').map(str::trim).collect();
        let bytes = total_bytes(words.len()).filter(|bytes| bracketed.is_none() && matches!(bytes, 1 | 2 | 4 | 8));
        let ty = stated.map_or(Ok(NumberType::guess(&words, 8 * bytes.unwrap_or(4) as u32)), str::parse)?;
        let repeats = repeats.trim().parse().ok().filter(|&repeats| repeats <= MAX_BUFFER_ELEMENTS / words.len());
        let repeats = repeats.ok_or(format!("a buffer has from 0 to {MAX_BUFFER_ELEMENTS} elements"))?;
        let numbers = words.iter().map(|word| ty.parse(word)).collect::<Result<Vec<_>, _>>()?;
        Ok(List { ty, numbers, repeats, is_buffer: bracketed.is_some() })
    }

    fn len(&self) -> usize {
        self.numbers.len() * self.repeats
    }

    fn bytes(&self) -> Vec<u8> {
        let bytes_of = |number: &u64| number.to_le_bytes().into_iter().take(self.ty.bits() as usize / 8);
        Vec::from_iter(self.numbers.iter().flat_map(bytes_of)).repeat(self.repeats)
    }
}

struct Run<'a> {
    launcher: Launcher<'a>,
    subject: &'a Subject<'a>,
    name: &'a str,
    flags: &'a Flags,
}

pub fn run<'a>(launcher: Launcher<'a>, subject: &'a Subject<'a>, flags: &'a Flags) -> Result<String, Failure> {
    let (file, names): (_, Vec<&str>) = match subject {
        Subject::Mir(source, program, _) => {
            (&source.name, program.functions.iter().map(|it| it.name.as_str()).collect())
        }
        Subject::Object(input, object) => (&input.name, object.kernels().collect()),
    };
    let index = match &flags.function {
        Some(wanted) => names.iter().position(|name| name == wanted),
        None => (names.len() == 1).then_some(0),
    };
    let index = index.ok_or_else(|| match names.len() {
        0 => Failure::new(format!("{file} has no functions to run")),
        _ => Failure::new(format!("choose a function with --function: {}", names.join(", "))),
    })?;
    let run = Run { launcher, subject, name: names[index], flags };
    match subject {
        Subject::Mir(_, program, subtargets) if subtargets[index].abi.convention != CallingConvention::Kernel => {
            run.function(program.module.function(run.name).map_or(&[], |it| &it.arguments), &subtargets[index])
        }
        _ => run.kernel(),
    }
}

fn bad_argument(position: usize) -> impl Fn(String) -> Failure {
    move |message| Failure::new(format!("argument {position}: {message}"))
}

impl Run<'_> {
    fn kernel(&self) -> Result<String, Failure> {
        let outline = self.launcher.simulator.outline(self.name).map_err(|fault| self.subject.failure(&fault.error))?;
        let (mut arguments, mut buffers, mut elements) = (Vec::new(), Vec::new(), 0);
        for (position, text) in self.flags.arguments.iter().enumerate() {
            if let Some(size) = text.strip_prefix("local:") {
                let size = size.parse().map_err(|_| format!("'{size}' is not a number of bytes"));
                arguments.push(Argument::Local(size.map_err(bad_argument(position))?));
                continue;
            }
            let element = |count: usize| Some(outline.sizes.get(position)? / count.next_power_of_two() as u64);
            let list = List::parse(text, element).map_err(bad_argument(position))?;
            elements += if list.is_buffer { list.len() } else { 0 };
            if elements > MAX_ELEMENTS {
                return Err(bad_argument(position)(format!(
                    "the buffers have more than {MAX_ELEMENTS} elements in all"
                )));
            }
            arguments.push(if list.is_buffer { Argument::Buffer(list.bytes()) } else { Argument::Value(list.bytes()) });
            buffers.extend(list.is_buffer.then_some((position, list)));
        }
        let along_x = |size| Extent { sizes: [size, 1, 1], dimensions: 1 };
        let grid = self.flags.grid.unwrap_or(along_x(buffers.first().map_or(1, |(_, list)| list.len() as u32)));
        let widest = along_x(grid.sizes[0].clamp(1, outline.max_group_size));
        let group = self.flags.group.map(|group| group.sizes).or(outline.required_group_size);
        let mut dispatch = grid.dispatch(group.unwrap_or(widest.sizes));
        dispatch.added_shared_bytes = self.flags.dynamic_lds;
        let results = self.launcher.launch(self.name, &dispatch, &arguments);
        let (results, cost) = results.map_err(|fault| self.subject.failure(&fault.error))?;
        let line = |(&(position, ref list), bytes): (&(usize, List), &Vec<u8>)| {
            let ty = self.flags.print.unwrap_or(list.ty);
            let number = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let values = bytes.chunks(ty.bits() as usize / 8).map(|bytes| Word::constant(ty.bits(), number(bytes)));
            format!("argument {position} = [{}]\n", join(ty, values))
        };
        let cost = cost.map(|it| format!("{} instructions, {} cycles\n", it.instructions, it.cycles));
        Ok(buffers.iter().zip(results.iter().flatten()).map(line).chain(cost).collect())
    }

    fn function(&self, parameters: &[IrArgument], subtarget: &Subtarget) -> Result<String, Failure> {
        let (mut inputs, mut first_ty) = (Vec::new(), None);
        // Arguments pass over the scratch descriptor, if there is one, and over the ABI's inputs after it.
        let first_taken = if subtarget.has(Feature::FlatScratch) { 4 } else { 0 };
        let taken = match subtarget.abi.convention {
            CallingConvention::Ordinary => first_taken..16,
            CallingConvention::Graphics => 0..4,
            _ => 0..0,
        };
        let mut scalars =
            (0..reg::file_size(reg::File::Sgpr)).filter(|index| !taken.contains(index)).map(|it| reg::sgpr(it, 1));
        let mut vectors = (0..reg::file_size(reg::File::Vgpr)).map(|index| reg::vgpr(index, 1));
        let mut parameters = parameters.iter();
        for (position, text) in self.flags.arguments.iter().enumerate() {
            let (named, text) = text.split_once('=').map_or((None, text.as_str()), |(name, rest)| (Some(name), rest));
            let place = |name: &str| reg::find(name.trim_start_matches('$')).ok_or(format!("'{name}' is no register"));
            let named = named.map(place).transpose().map_err(bad_argument(position))?;
            let parameter = if named.is_none() { parameters.next() } else { None };
            let size = named.map(|register| u64::from(reg::bits(register) / 8)).or(parameter.map(|own| own.size));
            let list = List::parse(text, |_| size).map_err(bad_argument(position))?;
            let words = list.ty.bits().div_ceil(32) as usize;
            let registers = match named {
                Some(register) => vec![register],
                None if parameter.is_some_and(|own| own.is_inreg) => scalars.by_ref().take(words).collect(),
                None => vectors.by_ref().take(words).collect(),
            };
            if named.is_none() && registers.len() < words {
                return Err(bad_argument(position)("there are no registers left for it".to_owned()));
            }
            for (word, register) in (0u32..).zip(registers) {
                check_input(register, &list).map_err(bad_argument(position))?;
                let widen = |&number: &u64| {
                    let is_signed = matches!(list.ty, NumberType::Signed(_));
                    Word::constant(list.ty.bits(), number).extend(is_signed, 64) >> (32 * word)
                };
                inputs.push((register, list.numbers.iter().map(widen).collect::<Vec<_>>()));
            }
            first_ty = first_ty.or(Some(list.ty));
        }
        let longest = inputs.iter().map(|(_, values)| values.len() as u32).max().unwrap_or(1);
        let lanes = self.flags.grid.map_or(longest, |grid| grid.sizes.into_iter().fold(1, u32::saturating_mul));
        let results = self
            .launcher
            .simulator
            .call(self.name, lanes, &inputs)
            .map_err(|fault| self.subject.failure(&fault.error))?;
        let ty = self.flags.print.or(first_ty).unwrap_or(NumberType::Signed(32));
        Ok(results.chunks(ty.bits().div_ceil(32) as usize).map(|words| result_line(ty, words)).collect())
    }
}

fn check_input(register: PhysReg, list: &List) -> Result<(), String> {
    Err(match () {
        () if list.is_buffer => "only a kernel takes a buffer",
        () if list.numbers.len() > 1 && reg::bank(register) == gmir_amdgpu::bank::SGPR => {
            "a scalar register has one value for all lanes"
        }
        () => return Ok(()),
    }
    .to_owned())
}

/// The registers that hold one value, and that value in each lane.
fn result_line(ty: NumberType, words: &[RegisterValues]) -> String {
    let mut names = String::new();
    for (register, _) in words {
        names.push(if names.is_empty() { '$' } else { '_' });
        reg::write_name(*register, &mut names);
    }
    let in_lane = |lane: usize| words.iter().map(|(_, values)| values[lane % values.len()]).reduce(Word::concat);
    let values: Vec<Word> = (0..words[0].1.len()).filter_map(in_lane).collect();
    let ty = if values[0].width() < ty.bits() { NumberType::Hex(values[0].width()) } else { ty };
    format!("{names} = {}\n", join(ty, values.into_iter().map(|value| value.zext(ty.bits()))))
}

fn join(ty: NumberType, values: impl Iterator<Item = Word>) -> String {
    values.fold(String::new(), |text, value| {
        let separator = if text.is_empty() { "" } else { ", " };
        text + separator + &ty.show(value)
    })
}
