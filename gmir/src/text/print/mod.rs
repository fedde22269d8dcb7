//! Writing one function.

mod body;
mod header;
mod memory;
mod operand;
mod out;

use crate::*;

/// Writes functions as llc does. It holds only its options and buffers, so a thread keeps one for all that it writes.
#[derive(Default)]
pub struct Printer {
    /// Leaves out what a reader would assume, as `-simplify-mir` does.
    pub simplify: bool,
    name: String,
}

/// The state of writing one function.
struct Writer<'a> {
    func: &'a Function,
    module: &'a IrModule,
    out: &'a mut Vec<u8>,
    printer: &'a mut Printer,
    /// No pass has run; see [`Header::as_read`].
    as_read: bool,
    /// Selection leaves registers that have a class without a type.
    hides_types: bool,
    implicit_reads: smallvec::SmallVec<[operand::ImplicitRead; 4]>,
}

impl Printer {
    /// Appends the function's document, from `---` to `...`. The text is UTF-8.
    pub fn print(&mut self, func: &Function, module: &IrModule, out: &mut Vec<u8>) {
        self.writer(func, module, out).document();
    }

    /// Appends only the blocks, indented as they are in a document.
    pub fn print_body(&mut self, func: &Function, module: &IrModule, out: &mut Vec<u8>) {
        self.writer(func, module, out).body();
    }

    /// Appends one instruction, without indentation or line end.
    pub fn print_inst(&mut self, func: &Function, module: &IrModule, inst: Inst, out: &mut Vec<u8>) {
        self.writer(func, module, out).instruction(inst);
    }

    fn writer<'a>(&'a mut self, func: &'a Function, module: &'a IrModule, out: &'a mut Vec<u8>) -> Writer<'a> {
        let as_read = func.header.as_read;
        let hides_types = !as_read && func.stage.selected && !func.stage.failed;
        Writer { func, module, out, printer: self, as_read, hides_types, implicit_reads: Default::default() }
    }
}
