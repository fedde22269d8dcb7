//! Shows the instruction table to the scripts that generate it and hold it against LLVM.
//!
//! `table opcodes GPU FEATURES` lists the machine opcodes of a GPU. `table samples GPU FEATURES COUNT SEED` prints
//! random instructions of each, as MIR, machine code and assembly. `table assemble GPU FEATURES` gives the
//! machine code of each line of its input.

mod sample;

use std::error::Error;
use std::io::{self, Write};

use gmir::Opcode;
use gmir_amdgpu::code::Assembler;
use gmir_amdgpu::image::ImageOpcode;
use gmir_amdgpu::{Desc, Encoding, Gpu, ISA, Mark, class};
use sample::Sampler;

/// Those that have machine code.
fn opcodes(gpu: &Gpu) -> impl Iterator<Item = (Opcode, &'static Desc)> {
    let all = ISA.opcodes().chain(ImageOpcode::all()).filter_map(|opcode| Some((opcode, Desc::of(opcode)?)));
    all.filter(|(_, desc)| desc.encoding != Encoding::Generic && !desc.has(Mark::PSEUDO))
        .filter(|(_, desc)| desc.needs().met_by(gpu.features()))
}

/// The name, that of the row that has its code, the operation, where it comes from, and the width of each register.
fn describe(opcode: Opcode, desc: &Desc) -> String {
    let name = ISA.opcode_name(opcode);
    let first = desc.siblings().next().map_or(name, |(first, _)| ISA.opcode_name(first));
    let origin = if desc.siblings().any(|(sibling, _)| sibling == opcode) { "written" } else { "derived" };
    let widths =
        desc.operands().iter().filter_map(|slot| Some(format!(" {:?}:{}", slot.role, class::bits(slot.class?))));
    match ImageOpcode::of(opcode).map(|image| (image.base.name(), image.returns)) {
        Some((base, returns)) => {
            format!("{name} IMAGE_{base} IMAGE_{base} {}", if returns { "image" } else { "blind" })
        }
        None => format!("{name} {name} {first} {origin}{}", String::from_iter(widths)),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let mut out = io::BufWriter::new(io::stdout().lock());
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["opcodes", gpu, features] => {
            for (opcode, desc) in opcodes(&Gpu::new(gpu, features)?) {
                writeln!(out, "{}", describe(opcode, desc))?;
            }
        }
        ["samples", gpu, features, count, seed] => {
            let gpu = Gpu::new(gpu, features)?;
            let mut sampler = Sampler::new(&gpu, seed.parse()?)?;
            for (opcode, _) in opcodes(&gpu) {
                // The thousands of images differ only in the sizes of their registers.
                for index in 0..if ImageOpcode::of(opcode).is_some() { 1 } else { count.parse()? } {
                    sampler.is_plain = index == 0;
                    match sampler.round_trip(opcode) {
                        Ok(Some(spellings)) => writeln!(out, "{}", spellings.join(" ; "))?,
                        Ok(None) => {}
                        Err(fault) => writeln!(out, "error: {fault}")?,
                    }
                }
            }
        }
        ["assemble", gpu, features] => {
            let assembler = Assembler::new(&Gpu::new(gpu, features)?);
            for line in io::stdin().lines() {
                writeln!(out, "{}", assembler.assemble(&line?).map_or_else(|cause| cause, sample::hex))?;
            }
        }
        _ => return Err("usage: table opcodes|assemble GPU FEATURES, or table samples GPU FEATURES COUNT SEED".into()),
    }
    Ok(out.flush()?)
}

#[test]
fn every_opcode_is_encoded_and_decoded() {
    for name in ["gfx803", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1150", "gfx1201"] {
        let gpu = Gpu::new(name, "").unwrap();
        let mut sampler = Sampler::new(&gpu, 1).unwrap();
        let faults = Vec::from_iter(opcodes(&gpu).filter_map(|(opcode, _)| sampler.round_trip(opcode).err()));
        assert_eq!(faults, [""; 0], "{name}");
    }
}
