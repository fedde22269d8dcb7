//! Variables and functions.

use super::types::Shape;
use super::{AttributeList, Definitions, IrReader};
use crate::text::cursor::error_at;
use crate::text::names;
use crate::*;

const LINKAGES: [&str; 10] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "common",
    "appending",
    "extern_weak",
];

/// Those of one function.
#[derive(Default)]
struct Attributes {
    own: Vec<(String, String)>,
    groups: Vec<AttributeList>,
}

impl Attributes {
    fn into_list(self) -> AttributeList {
        match &self.groups[..] {
            [group] if self.own.is_empty() => group.clone(),
            groups => self.own.into_iter().chain(groups.iter().flat_map(|group| group.iter().cloned())).collect(),
        }
    }
}

impl<'a> IrReader<'a> {
    /// `None` for the declaration of an intrinsic.
    pub(super) fn global(&mut self, module: &IrModule, definitions: &Definitions<'a>) -> Result<Option<Global>> {
        if self.cursor.eat(b'@') { self.variable(module).map(Some) } else { self.function(module, definitions) }
    }

    /// Takes one word, string or mark, and the group in parentheses after a word. Gives the word and what is inside.
    fn token(&mut self) -> Result<(&'a str, &'a str)> {
        if !self.skip_trivia() {
            return Err(self.cursor.expected("more of the declaration"));
        }
        let (start, word) = (self.cursor.at, self.cursor.identifier());
        if word.is_empty() && self.cursor.peek() == b'"' {
            self.cursor.string()?;
        } else if word.is_empty() {
            self.cursor.at += 1;
        } else if self.cursor.eat(b'(') {
            let inside_start = self.cursor.at;
            while self.cursor.balanced().map(|_| self.cursor.eat(b','))? {}
            let inside = self.cursor.since(inside_start);
            self.cursor.expect_mark(b')')?;
            return Ok((word, inside));
        }
        let token = self.cursor.since(start);
        self.cursor.skip_spaces();
        Ok((token, ""))
    }

    /// The integers of the node that a `!7` here names.
    fn integer_node<'m>(&mut self, module: &'m IrModule) -> Result<Option<&'m [i64]>> {
        self.cursor.skip_spaces();
        let start = self.cursor.at;
        self.cursor.expect_mark(b'!')?;
        self.cursor.name();
        Ok(names::numbered_node(self.cursor.since(start)).and_then(|node| module.integers(node)))
    }

    fn variable(&mut self, module: &IrModule) -> Result<Global> {
        let mut global = Global { name: names::read(&mut self.cursor)?.into_owned(), ..Global::default() };
        self.expect(b'=')?;
        let is_constant = loop {
            match self.token()? {
                ("global", _) => break false,
                ("constant", _) => break true,
                ("alias" | "ifunc", _) => return Ok(global),
                ("external", _) => global.is_declaration = true,
                token => note_property(&mut global, token),
            }
        };
        let (start, ty) = (self.cursor.at, self.ty(0)?);
        let mut variable = IrVariable { size: ty.size, align: ty.align, is_constant, ..IrVariable::default() };
        let value_start = self.cursor.at;
        self.skip_statement()?;
        // The properties are read from the end, past which an initializer may be long.
        let statement = self.cursor.since(value_start);
        let is_string = statement.trim_ascii_start().starts_with("c\"");
        let value_end = if is_string { 0 } else { statement.rfind([']', '}', '>']).map_or(0, |at| at + 1) };
        self.cursor.at = value_start + value_end;
        while !self.cursor.is_at_line_end() {
            match self.token()? {
                ("align", _) => variable.align = Align::of(self.cursor.unsigned()?),
                ("!", _) if self.cursor.eat_keyword("absolute_symbol") => {
                    let bounds = self.integer_node(module)?;
                    let is_one_address =
                        |bounds: &&[i64]| matches!(bounds, &&[first, end] if first.wrapping_add(1) == end);
                    variable.absolute_address = bounds.filter(is_one_address).map(|bounds| bounds[0] as u64);
                }
                _ => {}
            }
            self.cursor.skip_spaces();
        }
        let value = statement.trim_ascii_start();
        variable.is_initialized = !global.is_declaration && !value.starts_with("undef") && !value.starts_with("poison");
        if variable.is_initialized {
            variable.definition = Definition::Spelled(self.cursor.since(start).to_owned());
        }
        global.kind = GlobalKind::Variable(variable);
        Ok(global)
    }

    fn function(&mut self, module: &IrModule, definitions: &Definitions<'a>) -> Result<Option<Global>> {
        let mut global = Global { is_declaration: self.token()?.0 == "declare", ..Global::default() };
        let mut function = IrFunction::default();
        loop {
            match self.token()? {
                ("@", _) => break,
                ("ccc" | "addrspace", _) => {}
                ("cc", _) => function.calling_convention = format!("cc {}", self.token()?.0),
                (word, _)
                    if word.ends_with("cc")
                        || ["amdgpu_", "spir_", "ptx_"].iter().any(|kind| word.starts_with(kind)) =>
                {
                    function.calling_convention = word.to_owned();
                }
                token => {
                    function.simple_result = simple_type(token.0);
                    note_property(&mut global, token);
                }
            }
        }
        let name = names::read(&mut self.cursor)?;
        if global.is_declaration && name.starts_with("llvm.") {
            return Ok(None);
        }
        global.name = name.into_owned();
        self.expect(b'(')?;
        while !self.cursor.eat_mark(b')') {
            if !self.cursor.eat_text("...") {
                let (argument, name) = self.argument()?;
                function.arguments.push(argument);
                if function.calling_convention.ends_with("_kernel") {
                    function.argument_names.push(names::unescaped(name.trim_matches('"')).into_owned());
                }
            }
            self.eat(b',');
        }
        let mut attributes = Attributes::default();
        while if global.is_declaration {
            !self.cursor.is_at_line_end()
        } else {
            self.skip_trivia() && self.cursor.peek() != b'{'
        } {
            self.function_property(&mut function, &mut attributes, module, definitions)?;
            self.cursor.skip_spaces();
        }
        function.attributes = attributes.into_list();
        global.kind = GlobalKind::Function(function);
        Ok(Some(global))
    }

    /// With its name as it is spelled, unless that is a number.
    fn argument(&mut self) -> Result<(IrArgument, &'a str)> {
        self.skip_trivia();
        let (start, mut ty) = (self.cursor.at, self.ty(0)?);
        let simple_type = simple_type(self.cursor.since(start).trim_ascii_end());
        let address_space = if let Shape::Pointer(space) = ty.shape { Some(space) } else { None };
        let mut argument = IrArgument { address_space, simple_type, ..IrArgument::default() };
        let mut name = "";
        while self.skip_trivia() && !matches!(self.cursor.peek(), b',' | b')') {
            if self.cursor.eat_text("byref(") {
                (ty, argument.is_byref) = (self.ty(0)?, true);
                self.expect(b')')?;
                continue;
            }
            match self.token()? {
                ("inreg", _) => argument.is_inreg = true,
                ("align", "") => argument.pointee_align = Some(Align::of(self.cursor.unsigned()?)),
                ("align", bytes) => argument.pointee_align = bytes.trim().parse().ok().map(Align::of),
                ("noalias", _) => argument.is_noalias = true,
                ("readonly", _) => argument.is_never_written = true,
                ("writeonly", _) => argument.is_never_read = true,
                ("readnone", _) => (argument.is_never_read, argument.is_never_written) = (true, true),
                ("%", _) => name = Some(self.token()?.0).filter(|name| name.parse::<u64>().is_err()).unwrap_or(""),
                _ => {}
            }
        }
        argument.size = ty.size;
        argument.align = argument.pointee_align.filter(|_| argument.is_byref).unwrap_or(ty.align);
        if self.cursor.is_at_end() { Err(self.cursor.expected("')'")) } else { Ok((argument, name)) }
    }

    fn function_property(
        &mut self,
        function: &mut IrFunction,
        attributes: &mut Attributes,
        module: &IrModule,
        definitions: &Definitions<'a>,
    ) -> Result<()> {
        let start = self.cursor;
        if self.cursor.eat(b'#') {
            let number = self.cursor.unsigned()?;
            attributes.groups.extend(self.attribute_group(number, definitions)?);
        } else if self.cursor.eat(b'!') {
            let kind = self.cursor.identifier();
            let mut node = self.cursor;
            let number = node.eat_mark(b'!').then(|| node.name().parse::<u32>().ok()).flatten();
            let strings = number.and_then(|number| definitions.string_lists.get(&number));
            let split = |list: &str| list.split('"').skip(1).step_by(2).map(|it| names::unescaped(it).into()).collect();
            function.string_lists.extend(strings.map(|list| (kind.to_owned(), split(list))));
            let Some(integers) = self.integer_node(module)? else { return Ok(()) };
            if kind == "reqd_work_group_size" {
                let sizes = integers.iter().map(|&size| u32::try_from(size).ok().filter(|&size| size > 0));
                let sizes = sizes.collect::<Option<Vec<_>>>().and_then(|sizes| sizes.try_into().ok());
                function.required_group_size =
                    Some(sizes.ok_or_else(|| error_at(start.at, "expected three positive sizes"))?);
            }
            function.metadata.push((kind.to_owned(), integers.to_vec()));
        } else {
            self.attribute(&mut attributes.own)?;
        }
        Ok(())
    }

    /// Reads a group when it is first needed.
    fn attribute_group(&mut self, number: u64, definitions: &Definitions<'a>) -> Result<Option<AttributeList>> {
        if let Some(group) = self.attribute_groups.get(&number) {
            return Ok(Some(group.clone()));
        }
        let Some(&start) = definitions.attribute_groups.get(&number) else { return Ok(None) };
        let (after, mut group) = (std::mem::replace(&mut self.cursor, start), Vec::new());
        self.expect(b'{')?;
        while !self.eat(b'}') {
            self.attribute(&mut group)?;
        }
        self.cursor = after;
        Ok(Some(self.attribute_groups.entry(number).or_insert(group.into()).clone()))
    }

    fn attribute(&mut self, attributes: &mut Vec<(String, String)>) -> Result<()> {
        let (key, mut value) = self.token()?;
        if self.cursor.eat_mark(b'=') {
            value = self.token()?.0;
        }
        let plain = |text: &str| names::unescaped(text.trim_matches('"')).into_owned();
        if key != "local_unnamed_addr" && key != "unnamed_addr" {
            attributes.push((plain(key), plain(value)));
        }
        Ok(())
    }
}

fn simple_type(word: &str) -> Option<&'static str> {
    SIMPLE_TYPES.into_iter().find(|&name| name == word)
}

/// Takes note of a word that variables and functions share.
fn note_property(global: &mut Global, (word, inside): (&str, &str)) {
    global.linkage = LINKAGES.iter().find(|&&linkage| linkage == word).unwrap_or(&global.linkage);
    global.visibility = ["hidden", "protected"].into_iter().find(|&it| it == word).unwrap_or(global.visibility);
    global.is_declaration |= word == "extern_weak";
    match word {
        "private" | "internal" | "dso_local" => global.is_local = true,
        "hidden" | "protected" => global.is_local |= global.linkage != "extern_weak",
        "addrspace" => global.address_space = inside.trim().parse().unwrap_or(0),
        _ => {}
    }
}
