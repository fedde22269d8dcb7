//! Blocks and instructions.

use super::Writer;
use super::out::Append;
use crate::text::cursor::is_identifier_byte;
use crate::text::names;
use crate::text::parse::implied_successors;
use crate::text::spelling::{INST_FLAGS, RENAMED_OPCODES, changes_spelling};
use crate::*;

impl Writer<'_> {
    pub(super) fn body(&mut self) {
        let func = self.func;
        for block in func.layout() {
            if func.previous_block(block).is_some() {
                self.out.text("  \n");
            }
            self.label(block);
            let preamble_start = self.out.len();
            self.successors(block);
            self.block_live_ins(block);
            if self.out.len() > preamble_start && func.first_inst(block).is_some() {
                self.out.text("  \n");
            }
            for inst in func.insts(block) {
                self.offer_text();
                self.out.text("    ");
                self.instruction(inst);
                self.out.push(b'\n');
            }
        }
    }

    fn label(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        let name = data.name.get().map(|name| self.func.symbol(name));
        let attributes = data.attributes.get().map(|attributes| self.func.symbol(attributes));
        self.out.text("  bb.");
        self.out.number(data.number.into());
        // llc reads an unusual name only as an attribute, where it can have quotes.
        let quoted = name.filter(|name| !self.as_read && !name.bytes().all(is_identifier_byte));
        if let (Some(name), None) = (name, quoted) {
            self.out.push(b'.');
            self.out.text(name);
        }
        if quoted.or(attributes).is_some() {
            self.out.text(" (");
            if let Some(name) = quoted {
                self.out.text("%ir-block.");
                names::write(name, self.out);
                self.out.text(attributes.map_or("", |_| ", "));
            }
            self.out.text(attributes.unwrap_or_default());
            self.out.push(b')');
        }
        self.out.text(":\n");
    }

    fn successors(&mut self, block: Block) {
        let (func, edges) = (self.func, self.func.edges(block));
        let known = edges.iter().filter_map(|edge| edge.probability).map(u64::from);
        let unknown = (edges.len() - known.clone().count()).max(1) as u64;
        let (certain, sum) = (u64::from(Successor::CERTAIN), known.clone().sum::<u64>());
        let share = (certain.saturating_sub(sum) + unknown / 2) / unknown;
        // People write weights, such as 50 and 50. Those of llc add up to one, but for rounding.
        let are_weights = known.count() == edges.len() && sum > 0 && sum.abs_diff(certain) > edges.len() as u64;
        let scaled =
            |weight: u32| if are_weights { ((u64::from(weight) * certain + sum / 2) / sum) as u32 } else { weight };
        let is_even = self.printer.simplify && edges.iter().all(|edge| edge.probability == edges[0].probability);
        if (edges.is_empty() || is_even) && implied_successors(func, block).eq(func.successors(block)) {
            return;
        }
        self.out.text("    successors:");
        for (index, edge) in edges.iter().enumerate() {
            self.out.text(if index == 0 { " " } else { ", " });
            self.block_reference(edge.block);
            if !is_even {
                let probability = edge.probability.map_or(share as u32, scaled);
                self.out.text("(0x");
                self.out
                    .extend((0..8).rev().map(|digit| b"0123456789abcdef"[(probability >> (4 * digit) & 15) as usize]));
                self.out.push(b')');
            }
        }
        self.out.push(b'\n');
    }

    pub(super) fn block_reference(&mut self, block: Block) {
        self.out.text("%bb.");
        self.out.number(self.func.blocks[block].number.into());
    }

    fn block_live_ins(&mut self, block: Block) {
        let live_ins = &self.func.blocks[block].live_ins;
        for (index, &reg) in live_ins.iter().enumerate() {
            self.out.text(if index == 0 { "    liveins: " } else { ", " });
            self.phys_reg(reg);
        }
        if !live_ins.is_empty() {
            self.out.push(b'\n');
        }
    }

    #[inline]
    pub(super) fn instruction(&mut self, inst: Inst) {
        let (func, info) = (self.func, self.func.info(inst));
        let is_selected = self.hides_types && func.reg_names.is_empty() && !info.has(Props::GENERIC);
        let is_usual = func.opcode(inst) != op::INLINEASM && self.printer.dump_numbers.is_none();
        if !(is_selected && is_usual) || self.selected_instruction(inst, info).is_none() {
            self.any_instruction(inst, info);
        }
        let origin = &func.origins[func.origin(inst)];
        if origin.notes != Packed::NONE || origin.debug_location != Packed::NONE {
            self.notes(origin, func.inputs(inst).is_empty());
        }
        for (index, memory) in func.memory_operands(inst).iter().enumerate() {
            self.out.text(if index == 0 { " :: " } else { ", " });
            self.memory(memory);
        }
    }

    /// Writes an instruction up to its last operand.
    fn any_instruction(&mut self, inst: Inst, info: &OpcodeInfo) {
        let (func, operands) = (self.func, self.func.operands(inst));
        let (num_results, context) = (func.num_results(inst), super::operand::InstContext::new(inst, info, operands));
        for (position, &result) in operands[..num_results].iter().enumerate() {
            self.operand(result, position, true, &context);
            if position + 1 == num_results { self.out.text(" = ") } else { self.out.text(", ") }
        }
        self.inst_flags(func.flags(inst));
        self.out.text(self.opcode_name(inst));
        let mut is_first = true;
        for (position, &input) in operands.iter().enumerate().skip(num_results) {
            self.separate(&mut is_first);
            self.operand(input, position, false, &context);
        }
    }

    /// As the input spelled it.
    #[inline]
    fn opcode_name(&self, inst: Inst) -> &'static str {
        let (func, opcode, spellings) = (self.func, self.func.opcode(inst), &self.func.header.spellings);
        let is_cast = spellings.spelling_casts.binary_search(&func.origin(inst)).is_ok()
            && (opcode == op::COPY && !func.stage.selected)
            && changes_spelling(func, inst)
            && func.constraint(func.result(inst, 0)) == func.constraint(func.input(inst, 0));
        match RENAMED_OPCODES.iter().find(|renamed| spellings.renamed_opcodes && renamed.1 == opcode) {
            Some(&(name, _)) => name,
            None if is_cast => "G_BITCAST",
            None => func.opcode_name(inst),
        }
    }

    pub(super) fn inst_flags(&mut self, flags: InstFlags) {
        let mut flags = flags.bits();
        while flags != 0 {
            self.out.text(INST_FLAGS[flags.trailing_zeros() as usize]);
            self.out.push(b' ');
            flags &= flags - 1;
        }
    }

    #[inline]
    fn separate(&mut self, is_first: &mut bool) {
        if std::mem::take(is_first) { self.out.push(b' ') } else { self.out.text(", ") }
    }

    fn notes(&mut self, origin: &Origin, mut is_first: bool) {
        let func = self.func;
        for note in origin.notes.get().into_iter().flat_map(|notes| func.symbol(notes).split(", ")) {
            // llc cannot read `mmra`, which only ever relaxes an access; the legalizer acts on that of a fence.
            // The others that go would no longer be unique.
            if self.as_read
                || !["mmra", "debug-instr-number", "pre-instr", "post-instr"].iter().any(|kind| note.starts_with(kind))
            {
                self.separate(&mut is_first);
                self.out.text(note);
            }
        }
        if let Some(location) = origin.debug_location.get() {
            self.separate(&mut is_first);
            self.out.text("debug-location ");
            self.out.text(func.symbol(location));
        }
    }
}
