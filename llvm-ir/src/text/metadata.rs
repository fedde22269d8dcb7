//! Metadata. A specialized node that [`Node`] has no place for is passed over unread.

use super::Parser;
use super::cursor::unescape;
use super::names::Name;
use crate::*;

/// Those fields of a specialized node that are kept.
struct Fields {
    line: u32,
    column: u32,
    /// The scope of a location, the file of a scope, or the name of a file.
    link: NodeId,
    directory: NodeId,
}

impl<'s> Parser<'_, 's> {
    /// `!0 = …` or `!name = !{…}`.
    pub(super) fn node_definition(&mut self) -> Result<()> {
        let offset = self.input.offset();
        if !self.input.peek_at(1).is_ascii_digit() {
            let name = String::from_utf8_lossy(&unescape(self.metadata_name()?.as_bytes())).into_owned();
            self.input.expect(b'=')?;
            self.input.expect(b'!')?;
            let items = self.tuple()?;
            self.module.named_nodes.push(NamedNodes { name, items, file: self.file.index });
            return Ok(());
        }
        let number = self.input.number_after(1)?;
        let id = self.numbered_node(number, offset)?;
        let first_use = self.unresolved.as_mut().and_then(|unresolved| unresolved.define_node(id));
        first_use.ok_or_else(|| Name::Number(number).redefined('!', offset))?;
        self.input.expect(b'=')?;
        self.input.eat_word("distinct");
        self.module.nodes[id] = self.node_in_place()?;
        Ok(())
    }

    /// With its escapes.
    #[inline]
    fn metadata_name(&mut self) -> Result<&'s str> {
        let start = self.input;
        let mut len = 0;
        while len == 0 || start.peek_at(len) == b'\\' {
            self.input.seek(start.offset() + len as u32 + 1);
            len += 1 + self.input.peek_name().len();
        }
        self.input = start;
        if len == 1 {
            return Err(start.expected("the name of metadata"));
        }
        self.input.advance(len);
        Ok(&start.peek_text(len)[1..])
    }

    #[inline]
    fn numbered_node(&mut self, number: u32, offset: u32) -> Result<NodeId> {
        let name = Name::Number(number);
        if let Some(known) = self.file.nodes.get(&name) {
            return Ok(known);
        }
        let Some(unresolved) = &mut self.unresolved else { return Err(name.undefined('!', offset)) };
        let id = self.module.nodes.push(Node::Other);
        unresolved.mention_node(id, number, offset);
        self.file.nodes.insert(&name, id);
        Ok(id)
    }

    /// `!kind !0`, if the kind is one that is kept.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<Option<(Attachment, NodeId)>> {
        let kind = match self.input.peek() {
            b'!' if self.input.rest().starts_with(b"!dbg ") => {
                self.input.advance("!dbg".len());
                Some(Attachment::Debug)
            }
            b'!' if !self.input.peek_at(1).is_ascii_digit() => Attachment::named(self.metadata_name()?),
            _ => return Err(self.input.expected("attached metadata")),
        };
        if self.input.peek() != b'!' {
            return Err(self.input.expected("a metadata node"));
        }
        Ok(kind.zip(Some(self.metadata()?)))
    }

    /// A node, a string, a constant with its type, or `null`.
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<NodeId> {
        if self.input.peek() == b'!' && self.input.peek_at(1).is_ascii_digit() {
            let (offset, number) = (self.input.offset(), self.input.number_after(1)?);
            return self.numbered_node(number, offset);
        }
        self.nested(Self::unnumbered_metadata)
    }

    #[inline(never)]
    fn unnumbered_metadata(&mut self) -> Result<NodeId> {
        let mut after_sigil = self.input;
        let node = match (after_sigil.eat(b'!'), after_sigil.peek()) {
            (true, b'0'..=b'9') => {
                self.input = after_sigil;
                let number = self.input.number()?;
                return self.numbered_node(number, after_sigil.offset());
            }
            (true, b'"') => {
                self.input = after_sigil;
                Node::String(self.input.string()?.into())
            }
            (true, _) => self.node_in_place()?,
            _ if self.input.eat_word("null") => Node::Other,
            _ => match self.ty()? {
                _ if self.input.peek() == b'%' && self.unresolved.is_none() => {
                    self.input.name().map(|_| Node::Other)?
                }
                ty => Node::Constant(self.constant(ty)?),
            },
        };
        Ok(if node == Node::Other { NodeId::NULL } else { self.module.nodes.push(node) })
    }

    fn tuple(&mut self) -> Result<Vec<NodeId>> {
        let mut items = Vec::new();
        self.input.expect(b'{')?;
        self.list(b'}', |parser| parser.metadata().map(|item| items.push(item)))?;
        Ok(items)
    }

    fn node_in_place(&mut self) -> Result<Node> {
        self.input.expect(b'!')?;
        if self.input.peek() == b'{' {
            return Ok(Node::Tuple(self.tuple()?.into()));
        }
        let kind = self.input.peek_word();
        if !kind.starts_with(b"DI") && kind != b"GenericDINode" {
            return Err(self.input.expected("a metadata node"));
        }
        self.input.advance(kind.len());
        Ok(match kind {
            b"DILocation" => {
                let Fields { line, column, link, .. } = self.fields(b"scope")?;
                Node::Location { line, column, scope: link }
            }
            b"DISubprogram" | b"DILexicalBlock" | b"DILexicalBlockFile" | b"DICompileUnit" => {
                let Fields { line, link, .. } = self.fields(b"file")?;
                Node::Scope { file: link, line }
            }
            b"DIFile" => {
                let Fields { link, directory, .. } = self.fields(b"filename")?;
                Node::File { name: link, directory }
            }
            _ => self.input.skip_group(b'(', b')').map(|()| Node::Other)?,
        })
    }

    fn fields(&mut self, link: &[u8]) -> Result<Fields> {
        let mut fields = Fields { line: 0, column: 0, link: NodeId::NULL, directory: NodeId::NULL };
        self.input.expect(b'(')?;
        self.list(b')', |parser| {
            let name = parser.input.peek_word();
            parser.input.advance(name.len());
            parser.input.expect(b':')?;
            match name {
                b"line" => fields.line = parser.input.number()?,
                b"column" => fields.column = parser.input.number()?,
                b"directory" => fields.directory = parser.field_value()?,
                _ if name == link => fields.link = parser.field_value()?,
                _ => parser.skip_field_value()?,
            }
            Ok(())
        })?;
        Ok(fields)
    }

    fn field_value(&mut self) -> Result<NodeId> {
        if self.input.peek() != b'"' {
            return self.metadata();
        }
        let string = self.input.string()?;
        Ok(self.module.nodes.push(Node::String(string.into())))
    }

    fn skip_field_value(&mut self) -> Result<()> {
        loop {
            match self.input.peek() {
                b',' | b')' => return Ok(()),
                b'(' => self.input.skip_group(b'(', b')')?,
                b'{' => self.input.skip_group(b'{', b'}')?,
                // A lost bracket must not swallow the definitions that follow.
                b'=' => return Err(self.input.expected("')'")),
                _ => self.input.skip_token()?,
            }
        }
    }
}
