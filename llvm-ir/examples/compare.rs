//! Takes files of LLVM IR in pairs, such as a text and its bitcode, and shows where the two first differ. Of a single
//! file it prints the form in which they are compared.

use std::process::ExitCode;

#[path = "../tests/bitcode/dump.rs"]
mod dump;

fn dump(path: &str) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("{path}: {error}"))?;
    dump::dump(&bytes).map_err(|error| format!("{path}, byte {}: {error}", error.offset().unwrap_or(0)))
}

fn compare(paths: &[String]) -> Result<(), String> {
    let first = dump(&paths[0])?;
    let Some(path) = paths.get(1) else {
        print!("{first}");
        return Ok(());
    };
    let second = dump(path)?;
    match first.split('\n').zip(second.split('\n')).find(|(a, b)| a != b) {
        Some((a, b)) => Err(format!("{} has\n{a}\nbut {path} has\n{b}", paths[0])),
        None => Ok(()),
    }
}

fn main() -> ExitCode {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let faults = paths.chunks(2).filter_map(|pair| compare(pair).err()).inspect(|fault| eprintln!("{fault}")).count();
    if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
