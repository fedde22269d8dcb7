//! The YAML around the body.

use std::borrow::Cow;

use super::Writer;
use super::out::Append;
use crate::text::spelling::STAGE_KEYS;
use crate::text::yaml;
use crate::*;

/// The fields whose values come from the IR, in llc's order.
const OWN_KEYS: [&str; 9] =
    ["name", "legalized", "regBankSelected", "selected", "failedISel", "registers", "liveins", "fixedStack", "stack"];

/// llc breaks a flow mapping before the first key that would start past this column.
const WRAP_COLUMN: usize = 70;

impl Writer<'_> {
    pub(super) fn document(&mut self) {
        let header = with_frame_flags(self.func);
        self.out.text("---\n");
        self.own_field("name", true);
        let mut seen = [false; OWN_KEYS.len()];
        for (key, lines) in header.sections() {
            match OWN_KEYS.iter().position(|&own| own == key) {
                Some(0) => {}
                Some(index) => {
                    seen[index] = true;
                    self.own_field(key, !self.printer.simplify);
                }
                None if self.is_outdated(key) => self.scalar_field(key, "false"),
                None if self.printer.simplify && matches!(header.field(&[key]), Some("false" | "[]")) => {}
                None => self.out.text(lines),
            }
        }
        for (key, _) in OWN_KEYS.iter().zip(seen).skip(1).filter(|&(_, seen)| !seen) {
            self.own_field(key, false);
        }
        self.scalar_field("body", " |");
        self.body();
        self.out.text("...\n");
    }

    /// Whether the key states a property that a pass has ended; llc refuses a file that claims one falsely.
    fn is_outdated(&self, key: &str) -> bool {
        let func = self.func;
        match key {
            _ if self.as_read => false,
            "noPhis" => func.layout().any(|block| func.phis(block).next().is_some()),
            "noVRegs" => func.regs.indices().any(|reg| func.def(reg).is_some()),
            _ => false,
        }
    }

    fn scalar_field(&mut self, key: &str, value: &str) {
        self.out.text(key);
        self.out.push(b':');
        self.out.extend(std::iter::repeat_n(b' ', yaml::VALUE_COLUMN.saturating_sub(key.len() + 1).max(1)));
        self.out.text(value);
        self.out.push(b'\n');
    }

    fn own_field(&mut self, key: &str, even_if_default: bool) {
        let Stage { legalized, banks_selected, selected, failed } = self.func.stage;
        if key == "name" {
            let name = &self.func.name;
            let is_other_scalar = yaml::boolean(name).is_some_and(|_| name.len() > 3) || name.parse::<i64>().is_ok();
            return self
                .scalar_field(key, &if is_other_scalar { format!("'{name}'").into() } else { yaml::quoted(name) });
        }
        if let Some(index) = STAGE_KEYS.iter().position(|&stage| stage == key) {
            let is_set = [legalized, banks_selected, selected, failed][index];
            if is_set || even_if_default {
                self.scalar_field(key, if is_set { "true" } else { "false" });
            }
            return;
        }
        let start = self.out.len();
        self.out.text(key);
        self.out.text(":\n");
        let has_items = match key {
            "registers" => self.registers(),
            "liveins" => self.live_ins(),
            _ => self.stack_objects(key == "fixedStack"),
        };
        if !has_items {
            self.out.truncate(start);
            if even_if_default {
                self.scalar_field(key, "[]");
            }
        }
    }

    /// Tells whether there are any, as do the other lists.
    fn registers(&mut self) -> bool {
        let (func, mut has_items) = (self.func, false);
        let mut live_ins: Vec<Reg> = func.live_ins.iter().filter_map(|live_in| self.live_in_reg(live_in)).collect();
        live_ins.sort_unstable();
        live_ins.dedup();
        let mut live_ins = live_ins.into_iter().peekable();
        let mut named = func.reg_names.iter().map(|&(reg, _)| reg).peekable();
        let mut hints = func.header.spellings.reg_hints.iter().peekable();
        for (reg, data) in func.regs.iter_enumerated() {
            let (is_live_in, is_named) = (live_ins.next_if_eq(&reg).is_some(), named.next_if_eq(&reg).is_some());
            let hints = hints.next_if(|hints| hints.0 == reg);
            let is_referenced = is_live_in || func.def(reg).is_some() || func.use_count(reg) > 0;
            if is_named || !(is_referenced || (self.as_read && data.listed)) {
                continue;
            }
            has_items = true;
            self.offer_text();
            let line_start = self.out.len();
            self.out.text("  - { id: ");
            self.out.number(reg.raw().into());
            self.out.text(", class: ");
            self.constraint(data.constraint);
            match hints {
                None if self.printer.simplify => self.out.text(" }\n"),
                None if self.out.len() - line_start + ", preferred-register: '', ".len() <= WRAP_COLUMN => {
                    self.out.text(", preferred-register: '', flags: [  ] }\n");
                }
                _ => {
                    let [preferred, flags] =
                        hints.map_or(["''", "[  ]"], |hints| hints.1.each_ref().map(String::as_str));
                    self.finish_mapping(line_start, [("preferred-register", preferred), ("flags", flags)]);
                }
            }
        }
        has_items
    }

    /// Writes the entries that follow the first in a list item whose line starts at `line_start`.
    fn finish_mapping<'e>(&mut self, mut line_start: usize, entries: impl IntoIterator<Item = (&'e str, &'e str)>) {
        for (key, value) in entries {
            self.out.text(", ");
            if self.out.len() - line_start > WRAP_COLUMN {
                self.out.push(b'\n');
                line_start = self.out.len();
                self.out.text("      ");
            }
            self.out.text(key);
            self.out.text(": ");
            self.out.text(value);
        }
        self.out.text(" }\n");
    }

    /// The text form has no place for the type of a live-in that nothing defines, and llc's legalizer crashes on a
    /// register without one. Without the register, it makes its own.
    fn live_in_reg(&self, live_in: &LiveIn) -> Option<Reg> {
        let func = self.func;
        let reg = live_in.reg?;
        (self.as_read || func.stage.legalized || func.def(reg).is_some() || func.use_count(reg) > 0).then_some(reg)
    }

    fn live_ins(&mut self) -> bool {
        for live_in in &self.func.live_ins {
            let line_start = self.out.len();
            self.out.text("  - { reg: '");
            self.phys_reg(live_in.phys);
            self.out.push(b'\'');
            let end = self.out.len();
            if let Some(reg) = self.live_in_reg(live_in) {
                self.reg_name(reg);
            }
            let name = format!("'{}'", String::from_utf8_lossy(&self.out[end..]));
            self.out.truncate(end);
            self.finish_mapping(line_start, [("virtual-reg", &*name)]);
        }
        !self.func.live_ins.is_empty()
    }

    fn stack_objects(&mut self, fixed: bool) -> bool {
        for object in self.func.frame.objects.iter().filter(|object| object.fixed == fixed) {
            let numbers = [
                ("offset", object.offset.to_string()),
                ("size", object.size.to_string()),
                ("alignment", object.align.bytes().to_string()),
            ];
            let spelling =
                if object.spelling.is_empty() { "{ offset: 0, size: 0, alignment: 1 }" } else { &object.spelling };
            let entries =
                yaml::FlowEntries::new(spelling).into_iter().flatten().flatten().filter(|&(key, _)| key != "id");
            let current =
                |(key, value)| numbers.iter().find(|own| own.0 == key).map_or((key, value), |own| (key, &*own.1));
            let line_start = self.out.len();
            self.out.text("  - { id: ");
            self.out.number(object.number.into());
            self.finish_mapping(line_start, entries.map(current));
        }
        self.func.frame.objects.iter().any(|object| object.fixed == fixed)
    }
}

/// The header, with what a pass has changed of the flags in `frameInfo`.
fn with_frame_flags(func: &Function) -> Cow<'_, Header> {
    let mut header = Cow::Borrowed(&func.header);
    for (key, is_set) in [("adjustsStack", func.frame.adjusts_stack), ("hasCalls", func.frame.has_calls)] {
        if header.flag(&["frameInfo", key]).unwrap_or(false) != is_set {
            header.to_mut().set_field(&["frameInfo", key], if is_set { "true" } else { "false" });
        }
    }
    header
}
