//! The YAML around the body.

use super::Writer;
use super::out::Append;
use crate::text::fields::Unwritten;
use crate::text::spelling::STAGE_KEYS;
use crate::text::{FieldWriter, yaml};
use crate::*;

/// llc breaks a flow mapping before the first key that would start past this column.
const WRAP_COLUMN: usize = 70;

impl<'a> Writer<'a> {
    pub(super) fn document(&mut self) {
        let Function { header, frame, .. } = self.func;
        let mut top = Unwritten::top_level(&header.outline, self.printer.simplify);
        self.out.text("---\n");
        self.properties(&mut top);
        self.list(&mut top, "registers", Self::registers);
        self.list(&mut top, "liveins", Self::live_ins);
        self.fields(&mut top).within("frameInfo", |fields| {
            fields.put("isReturnAddressTaken", frame.takes_return_address, frame.takes_return_address);
            fields.put("stackSize", frame.size, frame.size > 0);
            fields.put("adjustsStack", frame.adjusts_stack, frame.adjusts_stack);
            fields.put("hasCalls", frame.has_calls, frame.has_calls);
            fields.put("hasOpaqueSPAdjustment", frame.is_dynamic, frame.is_dynamic);
        });
        self.list(&mut top, "fixedStack", |writer| writer.stack_objects(true));
        self.list(&mut top, "stack", |writer| writer.stack_objects(false));
        match &header.target_info {
            Some(info) if header.info_has_changed => {
                self.fields(&mut top).within("machineFunctionInfo", |fields| info.write(fields));
            }
            Some(_) => top.repeat("machineFunctionInfo", self.out),
            None => {}
        }
        top.finish(self.out);
        self.out.text("body:             |\n");
        self.body();
        self.out.text("...\n");
    }

    fn fields<'w>(&'w mut self, unwritten: &'w mut Unwritten<'a>) -> FieldWriter<'w, 'a> {
        FieldWriter { func: self.func, unwritten, out: self.out, name: &mut self.printer.name }
    }

    /// The name, and the flags that follow it.
    fn properties(&mut self, top: &mut Unwritten<'a>) {
        let (func @ Function { name, header, .. }, as_read) = (self.func, self.as_read);
        let mut fields = self.fields(top);
        let is_other_scalar = yaml::boolean(name).is_some_and(|_| name.len() > 3) || name.parse::<i64>().is_ok();
        fields.line("name", &if is_other_scalar { format!("'{name}'").into() } else { yaml::quoted(name) });

        let has_phis = || func.layout().any(|block| func.phis(block).next().is_some());
        let has_registers = || func.regs.indices().any(|reg| func.def(reg).is_some());
        let Stage { legalized, banks_selected, selected, failed } = func.stage;
        let mut flag = |key, is_set: bool| fields.put(key, is_set, is_set);
        for (key, is_set) in STAGE_KEYS.iter().zip([legalized, banks_selected, selected, failed]) {
            flag(key, is_set);
        }
        flag("tracksRegLiveness", header.tracks_liveness);
        flag("noPhis", header.claims_no_phis && (as_read || !has_phis()));
        flag("noVRegs", header.claims_no_registers && (as_read || !has_registers()));
    }

    fn list(&mut self, top: &mut Unwritten<'a>, key: &str, write_items: impl FnOnce(&mut Self) -> bool) {
        let is_wanted = top.reach(key, self.out);
        let start = self.out.len();
        self.out.text(key);
        self.out.text(":\n");
        if !write_items(self) {
            self.out.truncate(start);
            if is_wanted {
                self.fields(top).line(key, "[]");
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
            self.next_entry(&mut line_start);
            self.out.text(key);
            self.out.text(": ");
            self.out.text(value);
        }
        self.out.text(" }\n");
    }

    fn next_entry(&mut self, line_start: &mut usize) {
        self.out.text(", ");
        if self.out.len() - *line_start > WRAP_COLUMN {
            self.out.push(b'\n');
            *line_start = self.out.len();
            self.out.text("      ");
        }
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
            let mut line_start = self.out.len();
            self.out.text("  - { reg: '");
            self.phys_reg(live_in.phys);
            self.out.push(b'\'');
            self.next_entry(&mut line_start);
            self.out.text("virtual-reg: '");
            if let Some(reg) = self.live_in_reg(live_in) {
                self.reg_name(reg);
            }
            self.out.text("' }\n");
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
