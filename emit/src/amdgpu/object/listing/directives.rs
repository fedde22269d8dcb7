//! What a listing says of a kernel beside its code.

use std::fmt::{self, Write};

use gmir::SourceFile;
use gmir_amdgpu::object::descriptor::{Descriptor, FIELDS};
use gmir_amdgpu::{Feature, Gpu};

use super::{Name, Quoted};
use crate::amdgpu::object::{LineTable, Usage};

/// The counts of registers are the highest that give the same descriptor.
pub(super) fn write(gpu: &Gpu, kernel: Name<'_>, descriptor: &Descriptor, out: &mut String) -> fmt::Result {
    let fields = FIELDS.iter().filter(|field| !field.name.is_empty() && field.needs.met_by(gpu.features()));
    let sgprs = (descriptor.sgprs(gpu) - gpu.special_sgprs()).min(gpu.sgprs_for(1));
    let counts = [("next_free_vgpr", descriptor.vectors(gpu)), ("next_free_sgpr", sgprs)];
    let first_agpr = gpu.has(Feature::Gfx90a).then(|| ("accum_offset", descriptor.vgprs(gpu)));
    writeln!(out, "\t.amdhsa_kernel {kernel}")?;
    for (name, value) in fields.map(|&field| (field.name, descriptor.get(gpu, field))).chain(counts).chain(first_agpr) {
        writeln!(out, "\t\t.amdhsa_{name} {value}")?;
    }
    writeln!(out, "\t.end_amdhsa_kernel")
}

/// Gives the number of each file. The main one is 0, which asks the assembler for DWARF 5.
pub(super) fn write_files(lines: &LineTable, out: &mut String) -> Result<Vec<usize>, fmt::Error> {
    let Some(main) = lines.main_file() else { return Ok(Vec::new()) };
    writeln!(out, "\t.file 0 {} {}", Quoted(&main.directory), Quoted(&main.name))?;
    // The assembler takes any file with the name of the main one for that, so the others get their whole path.
    let path = |file: &SourceFile| match &*file.directory {
        _ if file.name.starts_with('/') => file.name.clone(),
        "" => format!("./{}", file.name),
        directory => format!("{directory}/{}", file.name),
    };
    // It takes no gap in the numbers.
    let mut last = 0;
    let declare = |file| match path(file) {
        own if own == path(main) => Ok(0),
        own => {
            last += 1;
            writeln!(out, "\t.file {last} {}", Quoted(&own)).map(|()| last)
        }
    };
    lines.files.iter().map(declare).collect()
}

pub(super) fn write_usage(usage: &Usage, out: &mut String) -> fmt::Result {
    let Usage { sgprs, vgprs, agprs, sgpr_spills, vgpr_spills, scratch_bytes, lds_bytes, occupancy, .. } = usage;
    writeln!(out, "; Registers: {sgprs} SGPRs, {vgprs} VGPRs, {agprs} AGPRs")?;
    writeln!(out, "; Spills: {sgpr_spills} scalar words, {vgpr_spills} vector words")?;
    writeln!(
        out,
        "; Scratch: {scratch_bytes} bytes{}",
        if usage.has_dynamic_stack { ", and more as it runs" } else { "" }
    )?;
    writeln!(out, "; LDS: {lds_bytes} bytes\n; Occupancy: {occupancy} waves")
}
