//! `gmirc dis`: a code object as assembly.

use std::path::PathBuf;

use gmir_amdgpu::object::CodeObject;
use gmir_emit::amdgpu::object::listing;

use super::files::write_output;
use super::{Console, Failure, Input};

#[derive(clap::Args)]
pub struct Flags {
    /// The code object, relocatable or loadable, or - for standard input
    input: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let input = Input::load(&flags.input, console)?;
    let object = CodeObject::read(&input.bytes).map_err(|error| input.failure(&error))?;
    write_output(&flags.output, &[listing(&object)], console).map(|()| 0)
}
