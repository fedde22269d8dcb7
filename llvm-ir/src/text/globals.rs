//! The top level of a file.

use super::attributes::{Draft, Group};
use super::names::Name;
use super::opcodes::operation;
use super::{Parser, unsupported};
use crate::*;

/// Where the parts of a function lie in the text.
#[derive(Clone)]
pub(super) struct Definition {
    pub parameters: u32,
    /// From its first brace to the token after its last.
    pub body: std::ops::Range<u32>,
    pub attachments: Vec<(Attachment, NodeId)>,
}

/// What has been used, and may be defined further down.
#[derive(Default)]
pub(super) struct Unresolved<'s> {
    /// Constants that are to become the address of a global, with the offset of the name.
    pub addresses: Vec<(ConstId, Name<'s>, u32)>,
    functions: Vec<(GlobalId, Draft)>,
    /// By [`NodeId`], the number and the first use of each that is not defined yet.
    nodes: Vec<Option<(u32, u32)>>,
}

impl Unresolved<'_> {
    pub fn mention_node(&mut self, id: NodeId, number: u32, offset: u32) {
        self.nodes.resize(id.index(), None);
        self.nodes.push(Some((number, offset)));
    }

    /// `None` if it is defined already.
    pub fn define_node(&mut self, id: NodeId) -> Option<(u32, u32)> {
        self.nodes[id.index()].take()
    }
}

impl<'s> Parser<'_, 's> {
    pub(super) fn top_level(&mut self) -> Result<()> {
        while !self.input.is_at_end() {
            match self.input.peek() {
                b'!' => self.node_definition()?,
                b'%' => self.type_definition()?,
                b'@' => self.variable_or_alias()?,
                b'$' => self.comdat_definition()?,
                b'^' => self.summary_entry()?,
                _ => self.keyword_entity()?,
            }
        }
        self.resolve()
    }

    fn keyword_entity(&mut self) -> Result<()> {
        let (start, word) = (self.input, self.input.peek_word());
        self.input.advance(word.len());
        match word {
            b"define" => self.function(start.offset(), true)?,
            b"declare" => self.function(start.offset(), false)?,
            b"attributes" => self.attribute_group()?,
            b"target" if self.input.eat_word("triple") => {
                self.module.files[self.file.index as usize] = self.assigned_string()?;
            }
            b"target" => {
                self.input.expect_word("datalayout")?;
                self.file.layout = Some(self.assigned_string()?);
            }
            b"source_filename" => drop(self.assigned_string()?),
            b"module" => self.module_assembly().map_err(|error| error.at(start.offset()))?,
            b"uselistorder" | b"uselistorder_bb" => self.use_list_order(word)?,
            _ => return Err(start.expected("a function, a variable, a type, attributes or metadata")),
        }
        Ok(())
    }

    fn assigned_string(&mut self) -> Result<String> {
        self.input.expect(b'=')?;
        self.input.string()
    }

    fn module_assembly(&mut self) -> Result<()> {
        self.input.expect_word("asm")?;
        if self.input.peek() == b'(' {
            self.input.skip_group(b'(', b')')?;
        }
        while self.input.bytes()?.trim_ascii().is_empty() {
            if self.input.peek() != b'"' {
                return Ok(());
            }
        }
        Err(unsupported("assembly at the level of the module"))
    }

    /// What follows the keyword.
    pub(super) fn use_list_order(&mut self, keyword: &[u8]) -> Result<()> {
        if keyword == b"uselistorder_bb" {
            self.expect_name(b'@')?;
            self.input.expect(b',')?;
            self.expect_name(b'%')?;
        } else if let ty = self.ty()?
            && self.input.peek() != b'%'
        {
            self.constant(ty)?;
        } else {
            self.input.name()?;
        }
        self.input.expect(b',')?;
        self.input.skip_group(b'{', b'}')
    }

    fn expect_name(&mut self, sigil: u8) -> Result<Name<'s>> {
        if self.input.peek() != sigil {
            return Err(self.input.expected(&format!("a name that starts with '{}'", char::from(sigil))));
        }
        self.input.name()
    }

    fn comdat_definition(&mut self) -> Result<()> {
        const KINDS: [&[u8]; 5] = [b"any", b"exactmatch", b"largest", b"nodeduplicate", b"samesize"];
        self.input.name()?;
        self.input.expect(b'=')?;
        self.input.expect_word("comdat")?;
        self.input.expect_keyword("a kind of comdat", |word| KINDS.contains(&word).then_some(()))
    }

    /// `^0 = module: (…)` or `^1 = flags: 8`.
    fn summary_entry(&mut self) -> Result<()> {
        self.input.number_after::<u32>(1)?;
        self.input.expect(b'=')?;
        self.input.advance(self.input.peek_word().len());
        self.input.expect(b':')?;
        if self.input.peek() == b'(' { self.input.skip_group(b'(', b')') } else { self.input.number::<u64>().map(drop) }
    }

    /// Reads the words that start any global. The flag says whether they name a linkage.
    fn global_prefix(&mut self, offset: u32) -> (Global, bool) {
        let linkage = self.input.keyword(|word| Linkage::ALL.iter().find(|row| row.1.as_bytes() == word));
        let mut global = self.blank_global(offset);
        global.linkage = linkage.map_or(Linkage::External, |row| row.0);
        let is_marked_local = !self.input.eat_word("dso_preemptable") && self.input.eat_word("dso_local");
        let visibility = self.input.keyword(|word| match word {
            b"default" => Some(Visibility::Default),
            b"hidden" => Some(Visibility::Hidden),
            b"protected" => Some(Visibility::Protected),
            _ => None,
        });
        global.visibility = visibility.unwrap_or_default();
        global.is_dso_local = is_marked_local
            || global.linkage.is_local()
            || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
        self.input.keyword(|word| matches!(word, b"dllimport" | b"dllexport").then_some(()));
        (global, linkage.is_some())
    }

    /// The declaration of a function, still without a name or a type.
    pub(super) fn blank_global(&self, offset: u32) -> Global {
        Global {
            name: String::new(),
            ty: Type::VOID,
            address_space: 0,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_dso_local: false,
            align_log2: None,
            section: None,
            kind: GlobalKind::Function { attributes: AttributesId::NONE, is_defined: false },
            attachments: Vec::new(),
            file: self.file.index,
            offset,
        }
    }

    fn placement(&mut self) -> Result<u32> {
        self.input.keyword(|word| matches!(word, b"unnamed_addr" | b"local_unnamed_addr").then_some(()));
        self.address_space()
    }

    /// Takes a section, an alignment or the like, if one comes next.
    fn global_property(&mut self, global: &mut Global) -> Result<bool> {
        let (start, word) = (self.input, self.input.peek_word());
        self.input.advance(word.len());
        match word {
            b"section" => global.section = Some(self.input.string()?).filter(|name| !name.is_empty()),
            b"align" => global.align_log2 = Some(self.alignment()?),
            b"partition" | b"code_model" => drop(self.input.quoted()?),
            b"comdat" | b"prefalign" if self.input.peek() == b'(' => self.input.skip_group(b'(', b')')?,
            b"comdat" | b"no_sanitize_address" | b"no_sanitize_hwaddress" => {}
            b"sanitize_address_dyninit" | b"sanitize_memtag" => {}
            b"personality" => drop(self.typed_constant()?),
            b"gc" | b"prefix" | b"prologue" => {
                return Err(unsupported(format_args!("a function with '{}'", word.escape_ascii())).at(start.offset()));
            }
            _ => {
                self.input = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let (offset, name) = (self.input.offset(), self.input.name()?);
        self.input.expect(b'=')?;
        let (mut global, has_linkage) = self.global_prefix(offset);
        if self.input.is_word("thread_local") {
            return Err(unsupported("a thread-local variable"));
        }
        global.address_space = self.placement()?;
        let is_externally_initialized = self.input.eat_word("externally_initialized");
        if self.input.is_word("ifunc") {
            return Err(unsupported("an 'ifunc'"));
        } else if self.input.eat_word("alias") {
            self.alias(&mut global)?;
        } else {
            let is_constant = self.input.expect_keyword("'global' or 'constant'", |word| {
                matches!(word, b"global" | b"constant").then_some(word == b"constant")
            })?;
            global.ty = self.ty()?;
            let is_declared = has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            let initializer = if is_declared { None } else { Some(self.constant(global.ty)?) };
            global.kind = GlobalKind::Variable { initializer, is_constant, is_externally_initialized };
        }
        while self.input.eat(b',') {
            if self.input.peek() == b'!' {
                global.attachments.extend(self.attachment()?);
            } else if !self.global_property(&mut global)? {
                return Err(self.input.expected("a property of a variable"));
            }
        }
        self.function_attributes(&mut Group::default())?;
        self.add_global(&name, global).map(drop)
    }

    fn alias(&mut self, global: &mut Global) -> Result<()> {
        global.ty = self.ty()?;
        self.input.expect(b',')?;
        let start = self.input;
        let target = if operation(start.peek_word()).is_some() { self.expression() } else { self.typed_constant() }?;
        let space = self.module.types.address_space(self.module.constants[target].ty);
        global.address_space = space.ok_or_else(|| start.expected("a pointer"))?;
        global.kind = GlobalKind::Alias(target);
        Ok(())
    }

    fn function(&mut self, offset: u32, is_defined: bool) -> Result<()> {
        while !is_defined && self.input.peek() == b'!' {
            self.attachment()?;
        }
        let (mut global, _) = self.global_prefix(offset);
        let mut draft = Draft::default();
        let (_, result) = self.up_to_name(&mut draft)?;
        let name = self.expect_name(b'@')?;
        let (parameters, mut index) = (self.input.offset(), 0);
        global.ty = self.signature(result, |parser, ty| {
            draft.set_parameter(index, parser.parameter_attributes(ty)?);
            index += 1;
            parser.parameter_name().map(drop)
        })?;
        global.address_space = self.placement()?;
        self.function_attributes(&mut draft.function)?;
        while self.global_property(&mut global)? {}
        global.kind = GlobalKind::Function { attributes: AttributesId::NONE, is_defined };
        let (id, _) = self.add_global(&name, global)?;
        self.unresolved.get_or_insert_default().functions.push((id, draft));
        if is_defined {
            let mut attachments = Vec::new();
            while self.input.peek() == b'!' {
                attachments.extend(self.attachment()?);
            }
            let start = self.input.offset();
            self.input.skip_group(b'{', b'}')?;
            self.file.definitions.insert(id, Definition { parameters, body: start..self.input.offset(), attachments });
        }
        Ok(())
    }

    pub(super) fn parameter_name(&mut self) -> Result<Name<'s>> {
        if self.input.peek() == b'%' { self.input.name() } else { Ok(Name::NONE) }
    }

    /// Gives its address too.
    pub(super) fn add_global(&mut self, name: &Name<'s>, mut global: Global) -> Result<(GlobalId, ConstId)> {
        let offset = global.offset;
        let Ok(text) = str::from_utf8(name.bytes()) else {
            return Err(unsupported("a name that is not UTF-8").at(offset));
        };
        global.name = text.to_owned();
        let ty = self.module.types.pointer(global.address_space).map_err(|error| error.at(offset))?;
        let id = self.module.globals.push(global);
        let address = self.add_constant(ty, ConstantKind::Global(id));
        if *name != Name::NONE && self.file.globals.insert(name, address).is_some() {
            return Err(name.redefined('@', offset));
        }
        Ok((id, address))
    }

    fn resolve(&mut self) -> Result<()> {
        let Unresolved { addresses, functions, nodes } = self.unresolved.take().unwrap_or_default();
        for (placeholder, name, offset) in addresses {
            let address = self.address_of(name, self.module.constants[placeholder].ty, offset)?;
            self.module.constants[placeholder] = self.module.constants[address].clone();
        }
        if let Some((number, offset)) = nodes.into_iter().flatten().next() {
            return Err(Name::Number(number).undefined('!', offset));
        }
        for (id, draft) in functions {
            let (interned, align_log2) = (self.intern_attributes(&draft)?, self.alignment_in(&draft.function));
            let function = &mut self.module.globals[id];
            function.align_log2 = function.align_log2.or(align_log2);
            if let GlobalKind::Function { attributes, .. } = &mut function.kind {
                *attributes = interned;
            }
        }
        Ok(())
    }
}
