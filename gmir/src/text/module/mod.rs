//! Reading the embedded LLVM IR: everything but the bodies of functions, which are only searched for notes.

mod globals;
mod initializer;
mod notes;
mod positions;
mod types;

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
pub(crate) use positions::Positions;
pub(crate) use types::TypeTable;

use super::cursor::{Cursor, error_at};
use super::names;
use crate::*;

type AttributeList = Arc<[(String, String)]>;

/// A position in the IR, and what is needed to read a type there.
struct IrReader<'a> {
    cursor: Cursor<'a>,
    types: Cow<'a, TypeTable>,
    /// The definitions of the named types that have not been needed yet.
    unread_types: HashMap<Cow<'a, str>, Cursor<'a>>,
    /// Those that have been read, by their number.
    attribute_groups: HashMap<u64, AttributeList>,
}

/// What the globals refer to. It follows them in the text, so they are read in a second round.
#[derive(Default)]
struct Definitions<'a> {
    /// Each with the whole text of a function's definition, or with none.
    globals: Vec<(Cursor<'a>, &'a str)>,
    /// The metadata nodes that list other nodes.
    node_lists: Vec<(u32, Cursor<'a>)>,
    /// Those that start with a string, from there to the end of their line.
    string_lists: HashMap<u32, &'a str>,
    /// Those of debug information, likewise.
    debug_nodes: Vec<(u32, &'a str)>,
    attribute_groups: HashMap<u64, Cursor<'a>>,
    /// The list of their nodes.
    printf_formats: Option<&'a str>,
}

pub(super) fn read(cursor: Cursor<'_>, isa: &Isa) -> Result<IrModule> {
    let types = Cow::Owned(TypeTable::new(isa));
    let mut reader = IrReader::new(cursor, types);
    let (mut module, mut definitions) = (IrModule::default(), Definitions::default());
    while reader.skip_trivia() {
        reader.statement(&mut module, &mut definitions)?;
    }
    notes::gather_fenced_spaces(&mut module.fenced_spaces, &definitions.node_lists);
    module.printf_formats = definitions.printf_formats.map(|list| notes::strings_in(list, &module.name_nodes));
    module.positions = Positions::read(&definitions.debug_nodes, &mut module.source_files);
    let [branches, fences] = ["br i1 ", "fence syncscope(\""].map(memchr::memmem::Finder::new);
    for &(global, definition) in &definitions.globals {
        reader.cursor = global;
        if let Some(mut found) = reader.global(&module, &definitions)? {
            if let GlobalKind::Function(function) = &mut found.kind {
                function.uniform_branches = notes::uniform_branches(definition, &branches);
                function.fence_scopes = notes::fence_scopes(definition, &fences);
            }
            if module.find(&found.name).is_some() {
                return Err(error_at(global.at, format!("'@{}' is defined twice", found.name)));
            }
            module.add(found);
        }
    }
    reader.read_remaining_types()?;
    module.types = reader.types.into_owned();
    Ok(module)
}

/// The module of a file that has none: each global is declared, as a variable in the address space of the pointer that
/// a `G_GLOBAL_VALUE` makes of it, or else as a function.
pub(super) fn implied_by(text: &str) -> IrModule {
    let (mut module, mut line_start, mut scanned) = (IrModule::default(), 0, 0);
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        line_start =
            memchr::memrchr(b'\n', &text.as_bytes()[scanned..at]).map_or(line_start, |found| scanned + found + 1);
        let before = &text[line_start.max(scanned)..at];
        scanned = at;
        let Ok(name) = names::read(&mut Cursor::new(text, at + 1)) else { continue };
        if before.ends_with("intrinsic(") || before.contains([';', '#']) || module.find(&name).is_some() {
            continue;
        }
        let space = before.split_once("(p").and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok());
        let address_space = space.filter(|_| before.contains("G_GLOBAL_VALUE")).unwrap_or(0);
        let kind = if address_space == 0 { GlobalKind::default() } else { GlobalKind::Variable(IrVariable::default()) };
        module.add(Global { name: name.into_owned(), address_space, is_declaration: true, kind, ..Global::default() });
    }
    module
}

impl<'a> IrReader<'a> {
    fn new(cursor: Cursor<'a>, types: Cow<'a, TypeTable>) -> Self {
        IrReader { cursor, types, unread_types: HashMap::new(), attribute_groups: HashMap::new() }
    }

    /// Skips spaces, line ends and comments, and tells whether anything follows.
    fn skip_trivia(&mut self) -> bool {
        while !self.cursor.is_at_end() {
            self.cursor.skip_spaces();
            match self.cursor.peek() {
                b'\n' | b';' => self.cursor.skip_line(),
                b'#' if !self.cursor.peek_ahead(1).is_ascii_digit() => self.cursor.skip_line(),
                _ => return true,
            }
        }
        false
    }

    /// Takes a punctuation mark, which may stand on a later line.
    fn eat(&mut self, mark: u8) -> bool {
        self.skip_trivia() && self.cursor.eat(mark) && (self.skip_trivia() | true)
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.cursor.expected(&format!("'{}'", mark as char))) }
    }

    fn statement(&mut self, module: &mut IrModule, definitions: &mut Definitions<'a>) -> Result<()> {
        let start = self.cursor;
        if self.cursor.eat(b'!') {
            self.metadata_node(module, definitions);
        } else if self.cursor.eat(b'%') {
            let name = names::read(&mut self.cursor)?;
            self.expect(b'=')?;
            self.cursor.eat_keyword("type");
            self.unread_types.insert(name, self.cursor);
        } else if self.cursor.peek() == b'@' || self.cursor.eat_keyword("declare") {
            definitions.globals.push((start, ""));
        } else if self.cursor.eat_keyword("define") {
            self.skip_definition()?;
            definitions.globals.push((start, self.cursor.since(start.at)));
            return Ok(());
        } else if self.cursor.eat_keyword("attributes") {
            self.expect(b'#')?;
            let number = self.cursor.unsigned()?;
            self.expect(b'=')?;
            definitions.attribute_groups.insert(number, self.cursor);
        } else if self.cursor.eat_keyword("target") {
            let key = self.cursor.name();
            self.expect(b'=')?;
            match (key, self.cursor.string()?) {
                ("triple", triple) => module.triple = triple.to_owned(),
                (_, layout) => self.types.to_mut().set_layout(layout),
            }
        } else if !["source_filename", "module", "uselistorder"].contains(&self.cursor.name()) && start.peek() != b'$' {
            return Err(start.expected("a definition or a declaration of LLVM IR"));
        }
        self.skip_statement()
    }

    /// Moves to the end of a line on which all brackets are closed.
    fn skip_statement(&mut self) -> Result<()> {
        let (start, mut depth) = (self.cursor.at, 0);
        loop {
            depth += self.skip_line_counting(b"([{", b")]}");
            if depth <= 0 {
                return Ok(());
            }
            if self.cursor.is_at_end() {
                return Err(error_at(start, "a bracket is not closed"));
            }
        }
    }

    /// Moves to the next line, and gives the number of brackets that opened less the number that closed.
    fn skip_line_counting(&mut self, opening: &[u8], closing: &[u8]) -> isize {
        let (mut line, mut depth) = (self.cursor.rest_of_line().as_bytes(), 0);
        self.cursor.skip_line();
        while !line.is_empty() {
            let end = memchr::memchr2(b'"', b';', line).unwrap_or(line.len());
            let count =
                |marks: &[u8]| marks.iter().map(|&mark| memchr::memchr_iter(mark, &line[..end]).count()).sum::<usize>();
            depth += count(opening) as isize - count(closing) as isize;
            line = match &line[end..] {
                [b'"', string @ ..] => memchr::memchr(b'"', string).map_or(&[], |len| &string[len + 1..]),
                _ => &[],
            };
        }
        depth
    }

    /// Skips a function. Most lines of a body have no brace, and are never looked at.
    fn skip_definition(&mut self) -> Result<()> {
        let (start, mut depth, mut is_open) = (self.cursor.at, 0, false);
        while depth > 0 || !is_open {
            let rest = self.cursor.rest();
            let brace =
                memchr::memchr2(b'{', b'}', rest).ok_or_else(|| error_at(start, "the function does not end"))?;
            self.cursor.at += memchr::memrchr(b'\n', &rest[..brace]).map_or(0, |newline| newline + 1);
            let line_start = self.cursor.at;
            depth += self.skip_line_counting(b"{", b"}");
            // Braces that balance on one line are a whole body if the line ends with them, and otherwise a type.
            is_open |= depth > 0
                || self.cursor.since(line_start).split(';').next().is_some_and(|code| code.trim_end().ends_with('}'));
        }
        Ok(())
    }

    /// Keeps a numbered node if it lists integers, is one string, has the form of a module flag, or may confine a fence.
    fn metadata_node(&mut self, module: &mut IrModule, definitions: &mut Definitions<'a>) -> Option<()> {
        let mut node = self.cursor;
        let name = node.name();
        if name == "llvm.printf.fmts" {
            definitions.printf_formats = Some({ node }.rest_of_line());
        }
        let number = name.parse().ok()?;
        node.eat_mark(b'=').then_some(())?;
        if !node.eat_text("!{") {
            node.eat_keyword("distinct");
            node.skip_spaces();
            definitions.debug_nodes.extend(node.rest().starts_with(b"!DI").then(|| (number, node.rest_of_line())));
            return None;
        }
        node.skip_spaces();
        if node.peek() == b'!' && node.peek_ahead(1).is_ascii_digit() {
            definitions.node_lists.push((number, node));
        } else if let Some(space) = notes::fenced_space(node) {
            module.fenced_spaces.insert(number, vec![space]);
        }
        if node.peek() == b'!' && node.peek_ahead(1) == b'"' {
            definitions.string_lists.insert(number, { node }.rest_of_line());
        }
        let (mut integers, mut name) = (Vec::new(), None);
        while !node.eat_mark(b'}') {
            if integers.len() <= 1 && node.eat_text("!") && node.peek() == b'"' {
                name = node.string().ok();
            } else {
                node.eat(b'i').then_some(())?;
                let width = node.name().parse().ok().filter(|width| (1..=64).contains(width))?;
                node.skip_spaces();
                integers.push(bits::sign_extend(node.integer().ok()? as u64, width));
            }
            node.eat_mark(b',');
        }
        match (name, &*integers) {
            (Some(name), &[_, value]) => module.flags.push((name.to_owned(), value)),
            (Some(name), []) => drop(module.name_nodes.insert(number, name.to_owned())),
            (Some(_), _) => {}
            (None, _) => drop(module.integer_nodes.insert(number, integers)),
        }
        Some(())
    }
}
