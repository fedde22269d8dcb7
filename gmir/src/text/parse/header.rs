//! The YAML around the body.

use std::borrow::Cow;
use std::ops::Range;

use super::{Reader, unusual};
use crate::text::cursor::{Cursor, error_at, past_limit, unsupported_at};
use crate::text::file::{is_marker_at, skip_to_content};
use crate::text::spelling::STAGE_KEYS;
use crate::text::{FieldReader, limits, yaml};
use crate::*;

/// The keys whose values go into the IR, and that leave only their place in the [`Header`].
const LISTS: [&str; 4] = ["registers", "liveins", "fixedStack", "stack"];

impl<'a> Reader<'a> {
    pub(super) fn document(&mut self) -> Result<()> {
        let indent = self.cursor.rest().iter().take_while(|&&byte| byte == b' ').count();
        let (mut lists_seen, mut deferred_body, mut has_body) = ([false; LISTS.len()], None, false);
        while !self.is_at_document_end() {
            let Function { name, header, .. } = &mut *self.func;
            if !name.is_empty() && header.outline.repeat(&mut self.cursor, 0, &self.tables.outline).is_some() {
                continue;
            }
            let (line, start) = (self.cursor, self.cursor.at);
            let key = self.key()?;
            let list = LISTS.iter().position(|&list| list == key);
            if key != "body" && list.is_none() {
                unusual::misspelled(key, start).map_or(Ok(()), Err)?;
                self.cursor = line;
                self.plain_field(key, indent)?;
                continue;
            }
            if std::mem::replace(list.map_or(&mut has_body, |list| &mut lists_seen[list]), true) {
                return Err(error_at(start, format!("the key '{key}' is given twice")));
            }
            if list.is_some() {
                self.list(key, indent)?;
            } else if lists_seen == [true; LISTS.len()] {
                self.body(indent)?;
            } else {
                deferred_body = Some(self.cursor);
                self.skip_section(indent);
            }
        }
        if skip_to_content(self.text, &mut self.cursor).is_some() {
            return Err(self.cursor.expected("'---' before the next function"));
        }
        self.take_fields()?;
        if let Some(cursor) = deferred_body {
            self.cursor = cursor;
            self.body(indent)?;
        }
        Ok(())
    }

    #[inline]
    fn is_at_document_end(&self) -> bool {
        self.cursor.is_at_end() || (self.cursor.peek() == b'.' && is_marker_at(self.text, self.cursor.at, "..."))
    }

    /// Reads a top-level key and its colon.
    fn key(&mut self) -> Result<&'a str> {
        self.cursor.skip_blanks();
        let start = self.cursor;
        let key = match self.cursor.peek() {
            quote @ (b'\'' | b'"') => self.cursor.delimited(quote)?,
            _ => self.cursor.name(),
        };
        self.cursor.skip_blanks();
        if self.cursor.eat(b':') { Ok(key) } else { Err(start.expected("a field of a function, such as 'name:'")) }
    }

    /// Moves to the next top-level key.
    fn skip_section(&mut self, indent: usize) {
        loop {
            self.cursor.skip_line();
            if self.is_at_section_end(indent) {
                return;
            }
        }
    }

    /// Whether the line that starts here no longer belongs to the top-level key before it.
    #[inline]
    pub(super) fn is_at_section_end(&self, indent: usize) -> bool {
        let mut line = self.cursor;
        line.skip_blanks();
        line.is_at_end() || (line.at - self.cursor.at <= indent && !b"\n#-]}".contains(&line.peek()))
    }

    /// Notes a field that is no list of the IR and no body, from the start of its line.
    fn plain_field(&mut self, key: &str, indent: usize) -> Result<()> {
        let is_usual = self.func.header.outline.append(&mut self.cursor, &self.tables.outline);
        if !is_usual {
            self.fields_in_other_layout(indent)?;
        }
        // The name is taken as soon as it is there, so that errors can give it.
        if self.func.name.is_empty() && (key == "name" || !is_usual) {
            let Header { outline, spellings, .. } = &mut self.func.header;
            let name = FieldReader::top_level(self.func.isa, outline, spellings).take_text("name");
            self.func.name.push_str(&yaml::unquoted(name.unwrap_or_default()));
        }
        Ok(())
    }

    /// Takes all fields up to the next list or the body, as one may refer to another's anchor.
    #[cold]
    fn fields_in_other_layout(&mut self, indent: usize) -> Result<()> {
        let start = self.cursor.at;
        while !self.is_at_document_end() {
            let (line, key) = (self.cursor, self.key()?);
            if key == "body" || LISTS.contains(&key) {
                self.cursor = line;
                break;
            }
            unusual::misspelled(key, line.at).map_or(Ok(()), Err)?;
            self.skip_section(indent);
        }
        let fields = any_yaml(self.text, start..self.cursor.at)?;
        if let Some(key) = LISTS.into_iter().chain(["body"]).find(|&key| fields.get(key).is_some()) {
            return Err(error_at(start, format!("the key '{key}' must start a line")));
        }
        let outline = &mut self.func.header.outline;
        match yaml::in_llc_form(&fields) {
            Some(text) if outline.append_rewritten(&text, start) => Ok(()),
            _ => Err(error_at(start, "expected fields with plain keys")),
        }
    }

    fn take_fields(&mut self) -> Result<()> {
        let Function { isa, name, stage, frame, header, .. } = &mut *self.func;
        if name.is_empty() {
            return Err(error_at(self.start, "the function has no 'name'"));
        }
        let flag = |fields: &mut FieldReader<'_>, key| -> Result<bool> { Ok(fields.take(key)?.unwrap_or(false)) };
        let top = &mut FieldReader::top_level(isa, &mut header.outline, &mut header.spellings);
        let [legalized, banks_selected, selected, failed] = STAGE_KEYS.map(|key| flag(top, key));
        *stage = Stage { legalized: legalized?, banks_selected: banks_selected?, selected: selected?, failed: failed? };
        header.tracks_liveness = flag(top, "tracksRegLiveness")?;
        header.claims_no_phis = flag(top, "noPhis")?;
        header.claims_no_registers = flag(top, "noVRegs")?;
        header.has_jump_table = top.has("jumpTable");
        let of_frame = &mut top.within("frameInfo")?;
        frame.takes_return_address = flag(of_frame, "isReturnAddressTaken")?;
        frame.size = of_frame.take("stackSize")?.unwrap_or(0);
        frame.adjusts_stack = flag(of_frame, "adjustsStack")?;
        frame.has_calls = flag(of_frame, "hasCalls")?;
        frame.is_dynamic = flag(of_frame, "hasOpaqueSPAdjustment")?;
        if let Some(read) = isa.read_info {
            header.target_info = Some(read(&mut top.within("machineFunctionInfo")?, self.module.function(name))?);
        }
        Ok(())
    }

    /// Reads one of the [`LISTS`], from just after its colon.
    fn list(&mut self, key: &str, indent: usize) -> Result<()> {
        self.func.header.outline.append_place(key, self.cursor.at);
        if key == "registers" {
            self.registers_as_llc_lists_them()?;
        }
        let start = self.cursor.at;
        self.skip_section(indent);
        let (text, normalized): (_, String);
        let items = match flow_items(&self.text[start..self.cursor.at]) {
            Some(items) => items,
            None => {
                text = any_yaml(self.text, start..self.cursor.at)?;
                normalized = yaml::sequence_in_llc_form(&text).unwrap_or_else(|| "?".to_owned());
                flow_items(&normalized)
                    .ok_or_else(|| error_at(start, format!("expected a list of mappings for '{key}'")))?
            }
        };
        for text in items {
            let own_place = text.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
            let item = Item { text, at: own_place.filter(|&at| at < self.text.len()).unwrap_or(start) };
            match key {
                "registers" => self.listed_register(item)?,
                "liveins" => self.live_in(item)?,
                _ => self.stack_object(item, key == "fixedStack")?,
            }
        }
        Ok(())
    }

    /// These lines are a third of a file. Stops at the end of the line before the first that has another form.
    fn registers_as_llc_lists_them(&mut self) -> Result<()> {
        loop {
            let mut line = self.cursor;
            if !line.eat_text("\n  - { id: ") {
                return Ok(());
            }
            let at = line.at;
            let Some(number) = line.short_number().map(u64::from) else { return Ok(()) };
            if line.eat_text(", class: _, preferred-register: '', flags: [  ] }") {
                self.list_register(number, b"_", at)?;
                self.cursor = line;
                continue;
            }
            let (true, class) = (line.eat_text(", class: "), line.word()) else { return Ok(()) };
            if !line.eat_text(", preferred-register: '', flags: [  ] }")
                && !line.eat_text(", preferred-register: '', \n      flags: [  ] }")
            {
                return Ok(());
            }
            self.list_register(number, class, at)?;
            self.cursor = line;
        }
    }

    #[inline(always)]
    fn list_register(&mut self, number: u64, class: &[u8], at: usize) -> Result<Reg> {
        let reg = self.numbered_reg(number, at)?;
        if std::mem::replace(&mut self.func.regs[reg].listed, true) {
            return Err(error_at(at, format!("register %{number} is listed twice")));
        }
        self.lists_registers = true;
        self.constrain(reg, class, at)?;
        Ok(reg)
    }

    fn listed_register(&mut self, item: Item<'_>) -> Result<()> {
        let reg = self.list_register(item.number("id", None)?, item.required("class")?.as_bytes(), item.at)?;
        let preferred = item.raw("preferred-register").unwrap_or("''");
        let flags = item.raw("flags").filter(|flags| flags.contains(char::is_alphabetic)).unwrap_or("[  ]");
        if (preferred, flags) != ("''", "[  ]") {
            self.func.header.spellings.reg_hints.push((reg, [preferred.to_owned(), flags.to_owned()]));
        }
        Ok(())
    }

    fn live_in(&mut self, item: Item<'_>) -> Result<()> {
        let phys = self.find_phys_reg(item.required("reg")?.trim_start_matches('$').as_bytes(), item.at)?;
        let name = item.raw("virtual-reg").map(yaml::unquoted).unwrap_or_default();
        let reg = match name.strip_prefix('%').filter(|name| Cursor::new(name, 0).name() == *name) {
            None if name.is_empty() => None,
            None | Some("") => return Err(error_at(item.at, format!("'{name}' is no virtual register"))),
            Some(name) => Some(match name.parse() {
                Ok(number) => self.numbered_reg(number, item.at)?,
                Err(_) => self.named_reg(name)?,
            }),
        };
        self.func.live_ins.push(LiveIn { phys, reg });
        Ok(())
    }

    fn stack_object(&mut self, item: Item<'_>, fixed: bool) -> Result<()> {
        let (number, align) = (item.number("id", None)?, item.number("alignment", Some(1))?.max(1));
        let size = item.number("size", Some(0))?;
        let offset = item.raw("offset").map_or(Ok(0), |text| yaml::without_quotes(text).parse());
        let offset = offset.map_err(|_| error_at(item.at, "expected a number for 'offset'"))?;
        if number > self.number_limit as u64 {
            return Err(past_limit(item.at, "the number of the stack object", self.number_limit));
        }
        if size.max(i64::unsigned_abs(offset)) > u32::MAX.into() {
            return Err(unsupported_at(item.at, "stack objects beyond 4 GiB"));
        }
        if !align.is_power_of_two() {
            return Err(error_at(item.at, "the alignment is no power of two"));
        }
        let name = item.raw("name").map(yaml::unquoted).unwrap_or_default().into_owned();
        let (number, align, spelling) = (number as u32, Align::of(align), item.text.to_owned());
        let slot = self.func.frame.objects.push(StackObject { fixed, number, offset, size, align, name, spelling });
        match self.tables.slots.insert((fixed, number), slot) {
            Some(_) => Err(error_at(item.at, format!("stack object {number} is listed twice"))),
            None => Ok(()),
        }
    }
}

pub(super) fn any_yaml(file: &str, range: Range<usize>) -> Result<serde_yaml::Value> {
    let (text, mut depth) = (&file[range.clone()], 0usize);
    // The time that `serde_yaml` takes grows with the square of the depth, before it applies its own limit.
    for (at, byte) in text.bytes().enumerate() {
        depth = (depth + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
        if depth > limits::NESTING {
            return Err(past_limit(range.start + at, "the depth of nesting", limits::NESTING));
        }
    }
    // It takes no tab at the end of a line. A space in its place keeps the offsets.
    let spaced = |line: &str| {
        let (content, end) = line.split_at(line.trim_ascii_end().len());
        content.to_owned() + &end.replace('\t', " ")
    };
    serde_yaml::from_str(&text.split_inclusive('\n').map(spaced).collect::<String>()).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        error_at(range.start + error.location().map_or(0, |place| place.index()), format!("invalid YAML: {cause}"))
    })
}

/// The items of a list that is empty or has only `- { … }` lines.
fn flow_items(mut text: &str) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    while let rest = text.trim_ascii_start()
        && !rest.is_empty()
        && (rest.trim_ascii_end() != "[]" || !items.is_empty())
    {
        let (item, after) = yaml::split_flow_mapping(rest.strip_prefix("- ")?)?;
        yaml::FlowEntries::new(item)?.try_for_each(|entry| entry.map(drop))?;
        items.push(item);
        text = after;
    }
    Some(items)
}

/// A flow mapping in one of the [`LISTS`].
#[derive(Clone, Copy)]
struct Item<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Item<'a> {
    fn raw(self, key: &str) -> Option<&'a str> {
        yaml::FlowEntries::new(self.text)?.flatten().find(|&(own, _)| own == key).map(|(_, value)| value)
    }

    fn required(self, key: &str) -> Result<Cow<'a, str>> {
        self.raw(key).map(yaml::unquoted).ok_or_else(|| error_at(self.at, format!("the entry has no '{key}'")))
    }

    fn number(self, key: &str, default: Option<u64>) -> Result<u64> {
        let number = self.raw(key).map_or(default, |text| yaml::number(yaml::without_quotes(text)));
        number.ok_or_else(|| error_at(self.at, format!("expected a number for '{key}'")))
    }
}
