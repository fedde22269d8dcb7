//! Which place in the source each piece of code comes from.

use gmir::{IrModule, SourceFile, SourcePosition};

#[derive(Default)]
pub(super) struct LineTable {
    pub files: Vec<SourceFile>,
    /// Those that have a row, in the order of their code.
    pub functions: Vec<FunctionLines>,
}

pub(super) struct FunctionLines {
    pub symbol: usize,
    pub rows: Vec<Row>,
}

/// It holds up to the next one, or to the end of its function.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// From the start of the function.
    pub at: u64,
    pub position: SourcePosition,
}

impl LineTable {
    pub fn new(module: &IrModule, functions: Vec<FunctionLines>) -> LineTable {
        // DWARF ends a name with a zero byte.
        let whole = |text: &str| text.replace('\0', "?");
        let file = |file: &SourceFile| SourceFile { directory: whole(&file.directory), name: whole(&file.name) };
        LineTable { files: module.source_files.iter().map(file).collect(), functions }
    }

    /// The file that the table is named after, if it has any row.
    pub fn main_file(&self) -> Option<&SourceFile> {
        Some(&self.files[self.functions.first()?.rows[0].position.file as usize])
    }
}

/// The rows of a function that is being encoded.
///
/// What the compiler adds has no place. It counts with the instruction before it, or at the start of a block with the next.
pub(super) struct Rows {
    pub rows: Vec<Row>,
    files: usize,
    /// The start of the current block, until one of its instructions has a place.
    unclaimed: Option<u64>,
}

impl Rows {
    pub fn new(module: &IrModule) -> Rows {
        Rows { rows: Vec::new(), files: module.source_files.len(), unclaimed: None }
    }

    pub fn are_wanted(&self) -> bool {
        self.files > 0
    }

    pub fn start_block(&mut self, at: usize) {
        self.unclaimed = Some(if self.rows.is_empty() { 0 } else { at as u64 });
    }

    pub fn add(&mut self, at: usize, position: SourcePosition) {
        if position.line == 0 || position.file as usize >= self.files {
            return;
        }
        let at = self.unclaimed.take().unwrap_or(at as u64);
        if self.rows.last().is_none_or(|last| last.position != position) {
            self.rows.push(Row { at, position });
        }
    }
}
