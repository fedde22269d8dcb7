//! Turns the text in `tables/` into constants and static descriptions, so that nothing is built at start-up.

mod images;
mod instructions;
#[path = "../src/name_hash.rs"]
mod name_hash;
mod registers;
mod rows;

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs, io};

use rows::Row;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=tables");
    let read = |names: &[&str]| -> io::Result<String> {
        names.iter().map(|name| fs::read_to_string(format!("tables/{name}.txt"))).collect()
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut instructions = rows::read(&read(&["generic", "scalar", "vector", "memory", "matrix"])?);
    instructions.extend(images::rows(&read(&["image"])?));
    let opcodes = instructions::generate(instructions);
    fs::write(out.join("op.rs"), opcodes.constants)?;
    fs::write(out.join("desc.rs"), opcodes.tables)?;
    fs::write(
        out.join("intrinsic.rs"),
        intrinsics(&read(&["intrinsics"])?, &read(&["signatures"])?, &opcodes.operations),
    )?;
    fs::write(out.join("class.rs"), registers::classes(&read(&["classes"])?))?;
    fs::write(out.join("sub.rs"), registers::sub_registers())
}

fn intrinsics(table: &str, signatures: &str, operations: &[(String, String)]) -> String {
    let letters = |name: &str| name.replace('_', "");
    let vector_opcodes: HashMap<_, _> =
        operations.iter().filter_map(|(name, opcode)| Some((letters(name.strip_prefix("V_")?), opcode))).collect();
    let mut signatures: HashMap<_, _> = rows::read(signatures).into_iter().map(|row| (row.name, row.fields)).collect();
    let mut namesakes = String::new();
    let (mut out, mut infos, mut divergences, mut names) = (String::new(), String::new(), String::new(), Vec::new());
    for (number, Row { name, fields, .. }) in rows::read(table).into_iter().enumerate() {
        let signature = signatures.remove(&name).unwrap_or_default().concat();
        let constant = name.trim_start_matches("llvm.").replace('.', "_").to_uppercase();
        let name = if name.starts_with("llvm.") { name } else { format!("llvm.amdgcn.{name}") };
        let (lanes, props): (Vec<&str>, Vec<&str>) =
            fields[0].split_whitespace().partition(|word| matches!(*word, "divergent" | "uniform"));
        out += &format!("pub const {constant}: Intrinsic = Intrinsic({number});\n");
        infos += &format!(
            "IntrinsicInfo {{ name: {name:?}, signature: {signature:?}, props: {} }},\n",
            props_source(&props)
        );
        divergences += match lanes.first() {
            Some(&"divergent") => "AlwaysDivergent, ",
            Some(_) => "AlwaysUniform, ",
            None => "OfInputs, ",
        };
        let namesake = vector_opcodes.get(&letters(&constant));
        namesakes += &namesake.map_or("None, ".to_owned(), |opcode| format!("Some(crate::op::{opcode}), "));
        names.push(name);
    }
    assert!(signatures.is_empty(), "these have a signature, but are no intrinsics: {:?}", signatures.keys());
    out += &format!("pub(crate) static INFO: &[IntrinsicInfo] = &[{infos}];\n");
    out += &format!("static DIVERGENCE: &[Divergence] = &[{divergences}];\n");
    out += &format!("static NAMESAKES: &[Option<Opcode>] = &[{namesakes}];\n");
    out + &name_table(&names)
}

/// The `Props` with these names in lower case.
fn props_source(names: &[&str]) -> String {
    let union = |name: &&str| format!(".union(Props::{})", name.to_uppercase());
    format!("Props::empty(){}", names.iter().map(union).collect::<String>())
}

/// The table that [`name_hash::probe`] searches. It is at most a third full, so most searches take one step.
fn name_table(names: &[String]) -> String {
    let mut slots = vec![name_hash::EMPTY; (3 * names.len()).next_power_of_two()];
    for (number, name) in names.iter().enumerate() {
        let Err(slot) = name_hash::probe(&slots, name, |other| &names[other]) else { panic!("{name} is listed twice") };
        slots[slot] = (number as u16).to_le_bytes();
    }
    // As one string of bytes, the table costs the compiler nothing.
    format!("static BY_NAME: &[[u8; 2]] = b\"{}\".as_chunks().0;\n", slots.as_flattened().escape_ascii())
}
