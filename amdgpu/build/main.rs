//! Turns the text in `tables/` into constants and static descriptions, so that nothing is built at start-up.

mod codes;
mod descs;
mod forms;
mod images;
mod instruction;
mod intrinsics;
mod meanings;
#[path = "../src/name_hash.rs"]
mod name_hash;
mod operand;
mod registers;
mod rows;
mod source;

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs, io};

use descs::Opcodes;
use instruction::Instruction;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=tables");
    let read = |name: &str| fs::read_to_string(format!("tables/{name}.txt")).map(|table| rows::read(&table));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let write = |name: &str, source: String| fs::write(out.join(name), source);

    let mut written = Vec::new();
    for table in ["generic", "scalar", "vector", "memory", "matrix"] {
        written.extend(read(table)?.iter().flat_map(Instruction::read));
    }
    let since = HashMap::<_, _>::from_iter(read("generated/since")?.into_iter().map(|row| (row.name.clone(), row)));
    for instruction in &mut written {
        since.get(&instruction.name).into_iter().for_each(|row| instruction.add_traits(&row.fields[0]));
    }
    let derived = forms::derive(&written, &read("generated/forms")?, &read("generated/pairs")?);
    let opcodes = Opcodes::new(written, derived.instructions.clone());
    write("op.rs", opcodes.constants())?;
    write("desc.rs", opcodes.tables())?;
    write("forms.rs", codes::links(&opcodes, &derived))?;

    let bases = read("image")?;
    write("image.rs", images::bases(&bases))?;
    let bases = Vec::from_iter(bases.into_iter().map(|row| row.name));
    write("code.rs", codes::codes(&opcodes, &bases, &derived, &read("generated/codes")?, &read("aliases")?))?;
    write("latency.rs", codes::latencies(&read("generated/latencies")?))?;

    let intrinsics = read("intrinsics")?;
    let names = Vec::from_iter(intrinsics.iter().map(|row| row.name.clone()));
    write("meaning.rs", meanings::generate(&read("meanings")?, opcodes.operation_names(), &names))?;
    write("intrinsic.rs", intrinsics::generate(intrinsics, read("signatures")?, &opcodes.operations()))?;
    write("class.rs", registers::classes(&read("classes")?))?;
    write("sub.rs", registers::sub_registers())
}
