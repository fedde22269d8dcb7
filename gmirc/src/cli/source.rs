//! An input file, and errors that point into it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gmir::text::{self, MirFile};
use gmir::{Error, IrModule};
use gmir_amdgpu::object::is_elf;

use super::{Console, Failure, TargetFlags};
use crate::{Program, Target, program};

const MAX_BYTES: u64 = 512 << 20;
/// How many characters of a long line an error shows on each side of the fault.
const EXCERPT_REACH: usize = 120;

pub struct Source {
    pub name: String,
    pub text: String,
}

/// The contents of a file of any kind.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn load(path: &Path, console: &mut Console) -> Result<Input, Failure> {
        if path.extension().is_some_and(|extension| extension == "ll" || extension == "bc") {
            let advice = "bring it to MIR with `llc -global-isel -stop-before=legalizer`";
            return Err(Failure::new(format!("{} is LLVM IR; {advice}", path.display())));
        }
        if path == "-" { Input::new("<stdin>".to_owned(), read_limited(console.stdin, 0)) } else { Input::read(path) }
    }

    fn read(path: &Path) -> Result<Input, Failure> {
        let bytes = File::open(path).and_then(|file| read_limited(&mut &file, file.metadata()?.len()));
        Input::new(path.display().to_string(), bytes)
    }

    fn new(name: String, bytes: io::Result<Vec<u8>>) -> Result<Input, Failure> {
        Ok(Input { bytes: bytes.map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?, name })
    }

    /// An error about a code object, whose offset is an address.
    pub fn failure(&self, error: &Error) -> Failure {
        let place = error.offset().map_or(String::new(), |address| format!(":{address:#x}"));
        Failure::verbatim(format!("{}{place}: error: {error}\n", self.name))
    }
}

impl Source {
    pub fn load(path: &Path, console: &mut Console) -> Result<Source, Failure> {
        Source::new(Input::load(path, console)?)
    }

    pub fn read(path: &Path) -> Result<Source, Failure> {
        Source::new(Input::read(path)?)
    }

    pub fn new(Input { name, bytes }: Input) -> Result<Source, Failure> {
        if is_elf(&bytes) {
            return Err(Failure::new(format!("{name} is a code object, which only `gmirc run` and `gmirc dis` take")));
        }
        match String::from_utf8(bytes) {
            Ok(text) => {
                let source = Source { name, text };
                program::check_line_ends(&source.text).map_err(|error| source.failure(&error))?;
                Ok(source)
            }
            Err(error) if matches!(error.as_bytes(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
                Err(Failure::new(format!("{name} is in UTF-16; save it as UTF-8")))
            }
            Err(error) => {
                let source = Source { name, text: String::from_utf8_lossy(error.as_bytes()).into_owned() };
                let fault = Error::new(gmir::ErrorKind::Invalid, "the text is not UTF-8");
                Err(source.failure(&fault.at_offset(error.utf8_error().valid_up_to())))
            }
        }
    }

    /// Reads all but the functions.
    pub fn open(&self, flags: &TargetFlags, console: &mut Console) -> Result<(Target, MirFile<'_>, IrModule), Failure> {
        let file = MirFile::split(&self.text).map_err(|error| self.failure(&error))?;
        if file.num_functions() == 0 && file.module_range().is_none() {
            console.warn(format_args!("{} holds no code", self.name));
        }
        let read_module = |isa| file.read_module(isa).map_err(|error| self.failure(&error));
        let isa = flags.isa(file.triple());
        let module = read_module(isa)?;
        let target = flags.target(file.triple(), &module, console)?;
        let module = if target.isa().name == isa.name { module } else { read_module(target.isa())? };
        Ok((target, file, module))
    }

    /// Reads and verifies everything.
    pub fn program(&self, flags: &TargetFlags, console: &mut Console) -> Result<(Target, Program), Failure> {
        let (target, file, module) = self.open(flags, console)?;
        let mut program = Program::read(&file, module, &target).map_err(|error| self.failure(&error))?;
        for function in &mut program.functions {
            flags.floats.apply(&program.module, function).map_err(|error| self.failure(&error))?;
        }
        Ok((target, program))
    }

    /// The error with its position and its line, if it has them.
    pub fn failure(&self, error: &Error) -> Failure {
        Failure::verbatim(self.diagnostic("error", error))
    }

    pub fn diagnostic(&self, severity: &str, error: &Error) -> String {
        let Some(offset) = error.offset() else { return format!("{}: {severity}: {error}\n", self.name) };
        let place = text::locate(&self.text, offset);
        let skipped = (place.column - 1).saturating_sub(EXCERPT_REACH);
        let printable = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        let excerpt: String = place.text.chars().skip(skipped).take(2 * EXCERPT_REACH).map(printable).collect();
        let blank = |c| if c == '\t' { c } else { ' ' };
        let margin: String = excerpt.chars().take(place.column - 1 - skipped).map(blank).collect();
        format!("{}:{}:{}: {severity}: {error}\n{excerpt}\n{margin}^\n", self.name, place.line, place.column)
    }
}

fn read_limited(reader: &mut dyn Read, expected_size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20));
    if expected_size > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}
