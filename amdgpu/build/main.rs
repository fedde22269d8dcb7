//! Turns the text in `tables/` into constants and static descriptions, so that nothing is built at start-up.

mod images;
mod instructions;
mod intrinsics;
#[path = "../src/name_hash.rs"]
mod name_hash;
mod registers;
mod rows;
mod source;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=tables");
    let read = |names: &[&str]| -> io::Result<String> {
        names.iter().map(|name| fs::read_to_string(format!("tables/{name}.txt"))).collect()
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let opcodes = instructions::generate(rows::read(&read(&["generic", "scalar", "vector", "memory", "matrix"])?));
    fs::write(out.join("op.rs"), opcodes.constants)?;
    fs::write(out.join("desc.rs"), opcodes.tables)?;
    fs::write(out.join("image.rs"), images::bases(&read(&["image"])?))?;
    let intrinsics = intrinsics::generate(&read(&["intrinsics"])?, &read(&["signatures"])?, &opcodes.operations);
    fs::write(out.join("intrinsic.rs"), intrinsics)?;
    fs::write(out.join("class.rs"), registers::classes(&read(&["classes"])?))?;
    fs::write(out.join("sub.rs"), registers::sub_registers())
}
