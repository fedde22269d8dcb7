//! Damages fixtures at random, to find input on which the reader, the verifier or a pass breaks down.
//!
//! Most changes keep the text well formed, and many keep it valid, so that the passes get odd input too.

mod llvm_ir;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, panic};

use gmir::{Props, Stage};
use gmir_amdgpu::ISA;
use gmir_semantics::check::Rng;
use gmirc::check::{Checker, Verdict};
use gmirc::{Context, ErrorKind, Pipeline, Program, Target, ir};
pub use llvm_ir::{IrMutant, IrMutator};

const GPUS: [&str; 8] = ["gfx803", "gfx900", "gfx90a", "gfx950", "gfx1010", "gfx1030", "gfx1101", "gfx1201"];
const NUMBERS: &str =
    "0 1 2 3 7 16 24 31 32 33 63 64 65 255 65536 -1 2147483648 4294967296 9223372036854775807 18446744073709551616";
const TYPES: &str = "s1,s7,s8,s16,s24,s32,s33,s48,s64,s96,s128,s1024,s4096,p0,p1,p3,p5,p8,\
                     <2 x s1>,<3 x s8>,<2 x s16>,<3 x s16>,<5 x s32>,<2 x s64>,<2 x p1>,<33 x s32>";
const SCRAPS: &str = "\n|\r|\t|  |,|:|(|)|<|{|[|'|\"|%|$|::|é|\n---\n|implicit |undef ";

/// One function, with the IR module of its file, and how its fixture compiles it.
struct Specimen {
    text: String,
    gpu: Option<String>,
    passes: Option<String>,
}

pub struct Mutator {
    specimens: Vec<Specimen>,
    /// The words of all specimens, by their [`kind`].
    words: BTreeMap<u8, Vec<String>>,
    /// The generic opcodes and the intrinsics, each with its signature.
    operations: Vec<(String, &'static str)>,
}

/// A damaged file, and how to compile it.
pub struct Mutant {
    pub text: String,
    gpu: String,
    /// `None` is the whole pipeline.
    passes: Option<String>,
}

/// How far a mutant has come, where nothing broke down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Invalid,
    Declined,
    Compiled,
}

impl Fate {
    fn of(error: &gmirc::Error) -> Result<Fate, String> {
        match error.kind() {
            ErrorKind::Invalid => Ok(Fate::Invalid),
            ErrorKind::Unsupported | ErrorKind::LimitExceeded => Ok(Fate::Declined),
            _ => Err(error.to_string()),
        }
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-%$@".contains(c)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// Words of one kind can often stand for each other: generic opcodes, registers, intrinsics and so on.
fn kind(word: &str) -> u8 {
    match word.as_bytes()[0] {
        b'-' | b'0'..=b'9' => b'0',
        b'a'..=b'z' => b'a',
        first => first,
    }
}

impl Mutator {
    pub fn new(paths: &[PathBuf]) -> std::io::Result<Mutator> {
        let mut specimens = Vec::new();
        for path in paths {
            let text = fs::read_to_string(path)?;
            let flag =
                |name: &str| Some(text.split_once(name)?.1.split_whitespace().next()?.trim_matches('"').to_owned());
            let code: String =
                text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(['#', ';'])).collect();
            let documents = format!("\n{code}");
            let (modules, functions): (Vec<_>, Vec<_>) =
                documents.split("\n---").skip(1).partition(|text| text.starts_with(" |"));
            let module = modules.first().map_or(String::new(), |module| format!("---{module}\n"));
            let specimen = |function| Specimen {
                text: format!("{module}---{function}\n"),
                gpu: flag("-mcpu="),
                passes: flag("-run-pass="),
            };
            specimens.extend(functions.into_iter().map(specimen));
        }
        let mut by_kind: BTreeMap<u8, Vec<String>> = BTreeMap::new();
        let mut all: Vec<_> = specimens.iter().flat_map(|specimen| words(&specimen.text)).collect();
        all.sort_unstable();
        all.dedup();
        all.into_iter().for_each(|word| by_kind.entry(kind(word)).or_default().push(word.to_owned()));
        if specimens.is_empty() {
            return Err(std::io::Error::other("the files hold no function"));
        }
        let opcodes = ISA.opcodes().filter(|&opcode| ISA.opcode(opcode).has(Props::GENERIC));
        let opcodes = opcodes.map(|opcode| (ISA.opcode_name(opcode).to_owned(), ISA.opcode(opcode).signature));
        let intrinsics = ISA.intrinsics.iter().map(|info| (format!("@{}", info.name), info.signature));
        Ok(Mutator { specimens, words: by_kind, operations: opcodes.chain(intrinsics).collect() })
    }

    /// The same seed and the same files give the same mutant.
    pub fn mutant(&self, seed: u64) -> Mutant {
        let rng = &mut Rng::new(seed);
        let specimen = pick(rng, &self.specimens);
        let mut text = specimen.text.clone();
        for _ in 0..rng.pick(&[1, 1, 1, 2, 2, 4]) {
            text = self.damage(&text, rng).unwrap_or(text);
        }
        let gpu = specimen.gpu.clone().filter(|_| !rng.one_in(3)).unwrap_or_else(|| rng.pick(&GPUS).to_owned());
        let passes = match rng.below(8) {
            0 => Some(rng.pick(&Pipeline::standard().passes().collect::<Vec<_>>()).to_owned()),
            1..4 => None,
            _ => specimen.passes.clone(),
        };
        Mutant { text, gpu, passes }
    }

    fn damage(&self, text: &str, rng: &mut Rng) -> Option<String> {
        let start = if rng.one_in(8) { 0 } else { text.find("body:").unwrap_or(0) };
        let own_words: Vec<_> = words(&text[start..]).collect();
        let word = *own_words.get(rng.below(own_words.len() as u32) as usize)?;
        let at = range_of(word, text).start;
        let splice = |range: Range<usize>, new: &str| {
            Some(format!("{}{new}{}", text.get(..range.start)?, text.get(range.end..)?))
        };
        let line = text[..at].rfind('\n').map_or(0, |end| end + 1)..at + text[at..].find('\n').map_or(0, |end| end + 1);
        let own_types: Vec<_> = TYPES.split(',').filter(|ty| text.contains(&format!("({ty})"))).collect();
        match rng.below(24) {
            0..4 => {
                let old = format!("({})", own_types.get(rng.below(own_types.len() as u32) as usize)?);
                let new = pick_among(rng, TYPES.split(','))?;
                let retyped = |line: &str| match line.split_once("G_CONSTANT i").filter(|_| line.contains(&old)) {
                    Some((head, tail)) => {
                        format!("{head}G_CONSTANT i{}{}", &new[1..], tail.trim_start_matches(char::is_numeric))
                    }
                    None => line.to_owned(),
                };
                Some(text.split_inclusive('\n').map(retyped).collect::<String>().replace(&old, &format!("({new})")))
            }
            4..7 => {
                let kin: Vec<_> = own_words.iter().copied().filter(|own| kind(own) == kind(word)).collect();
                splice(at..at + word.len(), rng.pick(&kin))
            }
            7..10 if kind(word) == b'0' => splice(at..at + word.len(), pick_among(rng, NUMBERS.split(' '))?),
            7..10 => splice(at..at + word.len(), pick(rng, self.words.get(&kind(word))?).as_str()),
            10 => {
                let opcode = own_words
                    .iter()
                    .cycle()
                    .skip(rng.below(64) as usize)
                    .take(own_words.len())
                    .find(|own| kind(own) == b'G')?;
                Some(text.replace(&format!("{opcode} "), &format!("{} ", pick(rng, self.words.get(&b'G')?))))
            }
            11 => Some(text.replacen(
                rng.pick(&["sgpr", "vgpr", "vcc", "true"]),
                rng.pick(&["sgpr", "vgpr", "vcc", "agpr", "_"]),
                rng.pick(&[1, 2, 999]),
            )),
            12 => splice(line, ""),
            13 => {
                let donor = if rng.one_in(2) { text } else { &pick(rng, &self.specimens).text };
                splice(line.start..line.start, rng.pick(&donor.split_inclusive('\n').collect::<Vec<_>>()))
            }
            14 => splice(at..at, &pick_among(rng, SCRAPS.split('|'))?.repeat(rng.pick(&[1, 1, 1, 3000]))),
            16..20 => {
                let signature = |word: &str| Some(self.operations.iter().find(|(name, _)| name == word)?.1);
                let old = pick_among(rng, own_words.iter().copied().filter(|own| own.starts_with(['G', '@'])))?;
                let wanted = signature(old)?;
                let alike = self.operations.iter().filter(|(name, own)| *own == wanted && kind(name) == kind(old));
                splice(range_of(old, text), &pick_among(rng, alike)?.0)
            }
            20..22 => {
                let old = pick_among(rng, own_words.iter().copied().filter(|own| kind(own) == b'0'))?;
                splice(range_of(old, text), pick_among(rng, NUMBERS.split(' '))?)
            }
            22.. => {
                let registers = own_words.iter().copied().filter(|own| kind(own) == b'%');
                let used =
                    pick_among(rng, registers.clone().filter(|own| !text[range_of(own, text).end..].starts_with(':')))?;
                let earlier = registers.take_while(|own| own.as_ptr() < used.as_ptr());
                splice(range_of(used, text), pick_among(rng, earlier)?)
            }
            15 => {
                let from = at + rng.below(word.len() as u32 + 2) as usize;
                splice(from..text.len().min(from + rng.pick(&[1, 2, 8, 1 << 20])), "")
            }
        }
    }
}

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.below(items.len() as u32) as usize]
}

fn pick_among<T: Copy>(rng: &mut Rng, items: impl Iterator<Item = T>) -> Option<T> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| rng.pick(&items))
}

/// Where a part of the text lies in it.
fn range_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

impl Mutant {
    /// The mutant as a fixture.
    pub fn fixture(&self) -> String {
        let passes = self.passes.as_ref().map_or(String::new(), |passes| format!(" -run-pass={passes}"));
        format!("# RUN: gmirc -mcpu={}{passes} -verify-machineinstrs %s\n{}", self.gpu, self.text)
    }

    /// Fails on a panic, on invalid output of a pass, and on output that cannot be read back. With a `checker`, it
    /// also fails where the whole pipeline changes the meaning of generic code.
    pub fn compile(&self, context: &mut Context, checker: Option<&Checker>) -> Result<Fate, String> {
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| self.compile_unguarded(context, checker)));
        outcome.unwrap_or_else(|_| Err("a panic outside the passes".to_owned()))
    }

    fn compile_unguarded(&self, context: &mut Context, checker: Option<&Checker>) -> Result<Fate, String> {
        let target = Target::new(&self.gpu).or_else(|_| Target::new(GPUS[0])).map_err(|error| error.to_string())?;
        let chosen =
            self.passes.as_ref().and_then(|passes| Pipeline::of(passes.split(',').filter(|&pass| pass != "none")).ok());
        let pipeline = chosen.unwrap_or_default().verify_each(true);
        let mut program = match Program::parse(&self.text, &target) {
            Ok(program) => program,
            Err(error) => return Fate::of(&error),
        };
        for function in &mut program.functions {
            let is_whole_way = self.passes.is_none() && function.stage == Stage::default();
            let before = checker.filter(|_| is_whole_way).map(|checker| (checker, function.clone()));
            if let Err(error) = pipeline.run(&target, &program.module, function, context) {
                return Fate::of(&error);
            }
            let side = |body| ir::Function::new(&program.module, body);
            if let Some((checker, before)) = &before
                && let Ok(report) = checker.compare(&target, side(before), side(function))
                && let Verdict::Differ(difference) = report.verdict
            {
                return Err(format!("the meaning of {} changes\n{difference}", before.name));
            }
        }
        let reread = Program::parse(&program.to_string(), &target);
        reread.map(|_| Fate::Compiled).map_err(|error| format!("the output cannot be read: {error}"))
    }
}
