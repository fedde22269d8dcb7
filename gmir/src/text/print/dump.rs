//! The pieces of a function as LLVM's analyses print them, which is not quite as a file has them.

use index_vec::IndexVec;

use super::{Printer, Writer};
use crate::*;

pub struct Dump<'a> {
    func: &'a Function,
    module: &'a IrModule,
    printer: Printer,
}

impl<'a> Dump<'a> {
    pub fn new(func: &'a Function, module: &'a IrModule) -> Dump<'a> {
        let numbers = if func.header.as_read { numbers_as_read(func) } else { func.regs.indices().collect() };
        Dump { func, module, printer: Printer { dump_numbers: Some(numbers), ..Printer::default() } }
    }

    /// Each register in it has its bank or class.
    pub fn inst(&mut self, inst: Inst) -> String {
        self.text(|writer| writer.instruction(inst))
    }

    pub fn register(&mut self, reg: Reg) -> String {
        self.text(|writer| _ = writer.reg_name(reg))
    }

    pub fn constrained_register(&mut self, reg: Reg) -> String {
        self.register(reg) + ":" + &self.text(|writer| writer.constraint(writer.func.constraint(reg)))
    }

    pub fn physical_register(&mut self, reg: PhysReg) -> String {
        self.text(|writer| writer.phys_reg(reg))
    }

    pub fn block(&self, block: Block) -> String {
        let BlockData { number, name, attributes, .. } = self.func.blocks[block];
        let name = name.get().map(|name| format!(".{}", self.func.symbol(name)));
        let attributes = attributes.get().map(|attributes| format!(" ({})", self.func.symbol(attributes)));
        format!("bb.{number}{}{}", name.unwrap_or_default(), attributes.unwrap_or_default())
    }

    fn text(&mut self, write: impl FnOnce(&mut Writer<'_>)) -> String {
        let mut text = Vec::new();
        write(&mut self.printer.writer(self.func, self.module, &mut text));
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// llc numbers registers as it meets them, and the CHECK lines of its tests count on that.
fn numbers_as_read(func: &Function) -> IndexVec<Reg, Reg> {
    let listed = func.regs.indices().filter(|&reg| func.regs[reg].listed);
    let live_in = func.live_ins.iter().filter_map(|live_in| live_in.reg);
    let mentioned = func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(|operand| operand.reg());
    let (mut numbers, mut fresh) = (index_vec::index_vec![None; func.regs.len()], func.regs.indices());
    for reg in listed.chain(live_in).chain(mentioned) {
        numbers[reg] = numbers[reg].or_else(|| fresh.next());
    }
    numbers.iter_enumerated().map(|(reg, number): (Reg, _)| number.unwrap_or(reg)).collect()
}
