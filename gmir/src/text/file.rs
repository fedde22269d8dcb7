//! A file as a series of YAML documents: perhaps an IR module, then the functions.

use std::borrow::Cow;
use std::ops::Range;

use super::cursor::{Cursor, error_at, past_limit};
use super::{limits, module};
use crate::{IrModule, Isa, Result};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A `.mir` file whose documents have been found, but not read.
#[derive(Clone, Debug)]
pub struct MirFile<'a> {
    pub(super) text: &'a str,
    /// The lines of LLVM IR.
    pub(super) module: Option<Range<usize>>,
    pub(super) functions: Vec<Range<usize>>,
}

impl<'a> MirFile<'a> {
    /// Finds the documents. All offsets, those of errors too, count from the start of `text`.
    pub fn split(text: &'a str) -> Result<MirFile<'a>> {
        if text.len() > limits::FILE_BYTES {
            return Err(past_limit(0, "the size of the file", limits::FILE_BYTES));
        }
        let mut file = MirFile { text, module: None, functions: Vec::new() };
        let mut start = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let is_marker = |&at: &usize| is_marker_at(text, at, "---");
        let line_starts = memchr::memmem::find_iter(text.as_bytes(), b"\n---").map(|newline| newline + 1);
        for marker in std::iter::once(start).chain(line_starts).filter(is_marker) {
            file.add_document(start..marker)?;
            start = marker + "---".len();
        }
        file.add_document(start..text.len())?;
        Ok(file)
    }

    fn add_document(&mut self, range: Range<usize>) -> Result<()> {
        let mut cursor = Cursor::new(&self.text[..range.end], range.start);
        let Some(line_start) = skip_to_content(self.text, &mut cursor) else { return Ok(()) };
        if cursor.peek() != b'|' {
            self.functions.push(line_start..range.end);
            return Ok(());
        }
        if self.module.is_some() || !self.functions.is_empty() {
            return Err(error_at(cursor.at, "only the first document can be an IR module"));
        }
        cursor.skip_line();
        let lines = &self.text.as_bytes()[cursor.at - 1..range.end];
        let end = memchr::memmem::find(lines, b"\n...").map_or(range.end, |newline| cursor.at + newline);
        self.module = Some(cursor.at..end);
        self.add_document(end..range.end)
    }

    pub fn num_functions(&self) -> usize {
        self.functions.len()
    }

    /// Where a function's document lies in the text.
    pub fn function_range(&self, index: usize) -> Range<usize> {
        self.functions[index].clone()
    }

    /// The document of a function that cannot be read, marked `failedISel` and without its comments.
    pub fn failed_function_text(&self, index: usize) -> String {
        let text = &self.text[self.function_range(index)];
        let indent = &text[..text.len() - text.trim_start_matches(' ').len()];
        let is_dropped =
            |line: &str| ["#", ";", "failedISel:", "..."].iter().any(|start| line.trim_start().starts_with(start));
        let lines = String::from_iter(text.lines().filter(|line| !is_dropped(line)).flat_map(|line| [line, "\n"]));
        let (name, rest) = lines.split_at(if lines.trim_start().starts_with("name:") {
            lines.find('\n').map_or(0, |end| end + 1)
        } else {
            0
        });
        format!("---\n{name}{indent}failedISel:      true\n{rest}...\n")
    }

    /// Where the lines of the IR module lie in the text.
    pub fn module_range(&self) -> Option<Range<usize>> {
        self.module.clone()
    }

    /// The `target triple` of the IR module.
    pub fn triple(&self) -> Option<&'a str> {
        let lines = &self.text[self.module.clone()?];
        let is_first_on_line =
            |&at: &usize| lines[..at].trim_end_matches([' ', '\t']).bytes().last().is_none_or(|byte| byte == b'\n');
        let start = memchr::memmem::find_iter(lines.as_bytes(), b"target triple").find(is_first_on_line)?;
        lines[start..].lines().next()?.split('"').nth(1)
    }

    /// Reads the IR module. A file without one gets a module that declares each global that its functions name.
    pub fn read_module(&self, isa: &Isa) -> Result<IrModule> {
        match &self.module {
            Some(lines) => module::read(Cursor::new(&self.text[..lines.end], lines.start), isa),
            None => Ok(module::implied_by(self.text)),
        }
    }

    /// The IR module's document as it came, in pieces, which are empty if there is none.
    pub fn module_text(&self) -> [Cow<'a, str>; 3] {
        let Some(lines) = self.module.clone().map(|range| &self.text[range]) else { return Default::default() };
        // A module that llc printed is copied whole. Any other loses its comments, which may be the CHECK lines of a test.
        let is_from_llc = lines.starts_with("  ; ModuleID") && lines.ends_with('\n');
        let lines = match memchr::memchr(b'\r', lines.as_bytes()) {
            None if is_from_llc => lines.into(),
            _ => lines.lines().filter(|line| !is_remark(line)).flat_map(|line| [line, "\n"]).collect(),
        };
        ["--- |\n".into(), lines, "...\n".into()]
    }
}

/// Whether a line of the IR module is a comment other than those that llc writes itself.
fn is_remark(line: &str) -> bool {
    let comment = line.trim_ascii_start().strip_prefix(';');
    let is_from_llc = |text: &str| [" ModuleID", " Function Attrs:"].iter().any(|start| text.starts_with(start));
    line.starts_with('#') || comment.is_some_and(|text| !is_from_llc(text))
}

/// Whether a `---` or `...` stands at `at`, which is the start of a line.
pub(super) fn is_marker_at(text: &str, at: usize, marker: &str) -> bool {
    let mut cursor = Cursor::new(text, at);
    cursor.eat_text(marker) && cursor.peek().is_ascii_whitespace()
}

/// Skips blank lines, comments, directives and `...`, and gives the start of the line at which it stops.
pub(super) fn skip_to_content(text: &str, cursor: &mut Cursor<'_>) -> Option<usize> {
    while !cursor.is_at_end() {
        let line_start = cursor.at;
        cursor.skip_blanks();
        if !matches!(cursor.peek(), b'\n' | b'#') && !cursor.eat_text("%YAML") && !is_marker_at(text, line_start, "...")
        {
            return Some(line_start);
        }
        cursor.skip_line();
    }
    None
}

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The whole line, without its end.
    pub text: &'a str,
}

/// Finds an offset, such as that of an [`Error`](crate::Error), in the text that was read.
pub fn locate(text: &str, offset: usize) -> Location<'_> {
    let before = text[..text.floor_char_boundary(offset)].trim_start_matches(BYTE_ORDER_MARK);
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    Location {
        line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
        column: before[start..].chars().count() + 1,
        text: text.trim_start_matches(BYTE_ORDER_MARK)[start..].lines().next().unwrap_or_default(),
    }
}
