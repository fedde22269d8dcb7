//! A line table in DWARF 5, with the one unit and the functions through which tools find it.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, Relocation, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId, constants};
use gmir::SourceFile;
use gmir_amdgpu::object::Symbol;

use crate::amdgpu::object::lines::{FunctionLines, LineTable};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

pub(super) type Dwarf = Vec<(SectionId, Written)>;

/// A section. The only symbol that its relocations name is the start of the code.
#[derive(Clone)]
pub(super) struct Written {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl RelocateWriter for Written {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// Gives no section for a table without rows.
pub(super) fn write(table: &LineTable, symbols: &[Symbol]) -> gimli::write::Result<Dwarf> {
    let (Some(main), Some(last)) = (table.main_file(), table.functions.last()) else { return Ok(Vec::new()) };
    let mut dwarf = DwarfUnit::new(ENCODING);
    let (unit, text) = (&mut dwarf.unit, |text: &str| AttributeValue::String(text.into()));
    unit.line_program = line_program(table, main, symbols);
    let root = unit.root();
    let mut describe = |parent: Option<_>, name: &str, start: u64, size: u64| {
        let entry = parent.map_or(root, |parent| unit.add(parent, constants::DW_TAG_subprogram));
        let entry = unit.get_mut(entry);
        entry.set(constants::DW_AT_name, text(name));
        entry.set(constants::DW_AT_low_pc, AttributeValue::Address(in_code(start)));
        entry.set(constants::DW_AT_high_pc, AttributeValue::Udata(size));
    };
    describe(None, &main.name, 0, symbols[last.symbol].offset + symbols[last.symbol].size);
    for Symbol { name, offset, size, .. } in table.functions.iter().map(|function| &symbols[function.symbol]) {
        describe(Some(root), name, *offset, *size);
    }
    unit.get_mut(root).set(constants::DW_AT_producer, text("gmir"));
    unit.get_mut(root).set(constants::DW_AT_comp_dir, text(&main.directory));

    let (mut sections, mut written) =
        (Sections::new(Written { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }), Vec::new());
    dwarf.write(&mut sections)?;
    sections.for_each(|id, section| {
        written.extend((!section.bytes.slice().is_empty()).then(|| (id, section.clone())));
        gimli::write::Result::Ok(())
    })?;
    Ok(written)
}

fn line_program(table: &LineTable, main: &SourceFile, symbols: &[Symbol]) -> LineProgram {
    let text = |text: &str| LineString::String(text.into());
    let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
    let mut program = LineProgram::new(ENCODING, steps, text(&main.directory), None, text(&main.name), None);
    let files = Vec::from_iter(table.files.iter().map(|file| {
        let directory = program.add_directory(text(&file.directory));
        program.add_file(text(&file.name), directory, None)
    }));
    for FunctionLines { symbol, rows } in &table.functions {
        program.begin_sequence(Some(in_code(symbols[*symbol].offset)));
        for own in rows {
            let row = program.row();
            (row.address_offset, row.file) = (own.at, files[own.position.file as usize]);
            (row.line, row.column) = (own.position.line.into(), own.position.column.into());
            program.generate_row();
        }
        program.end_sequence(symbols[*symbol].size);
    }
    program
}

fn in_code(offset: u64) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}
