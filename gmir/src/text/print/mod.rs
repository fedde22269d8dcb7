//! Writing one function.

mod body;
mod dump;
mod header;
mod memory;
mod module;
mod operand;
mod out;
mod selected;

pub use dump::Dump;
pub use module::write_module;
pub(super) use out::Append;

use crate::*;

/// Writes functions as llc does. It holds only its options and buffers, so a thread keeps one for all that it writes.
#[derive(Default)]
pub struct Printer {
    /// Leaves out what a reader would assume, as `-simplify-mir` does.
    pub simplify: bool,
    /// Set by a [`Dump`]: the number to write for each register.
    dump_numbers: Option<index_vec::IndexVec<Reg, Reg>>,
    name: String,
    pieces: selected::Pieces,
}

type Drain<'a> = dyn FnMut(&mut Vec<u8>) + 'a;

const DRAIN_BYTES: usize = 120 << 10;

/// The state of writing one function.
struct Writer<'a> {
    func: &'a Function,
    module: &'a IrModule,
    out: &'a mut Vec<u8>,
    drain: Option<&'a mut Drain<'a>>,
    /// The length of `out` from which on `drain` is called.
    drain_at: usize,
    printer: &'a mut Printer,
    /// No pass has run; see [`Header::as_read`].
    as_read: bool,
    /// Selection leaves registers that have a class without a type.
    hides_types: bool,
}

impl Printer {
    /// Appends the function's document, from `---` to `...`. The text is UTF-8.
    pub fn print(&mut self, func: &Function, module: &IrModule, out: &mut Vec<u8>) {
        self.writer(func, module, out).document();
    }

    /// [`print`](Self::print), which now and then lets `drain` take the text so far out of `out`. A buffer that stays
    /// small also stays in the cache.
    pub fn stream<'a>(
        &'a mut self,
        func: &'a Function,
        module: &'a IrModule,
        out: &'a mut Vec<u8>,
        drain: &'a mut Drain<'a>,
    ) {
        Writer { drain: Some(drain), drain_at: DRAIN_BYTES, ..self.writer(func, module, out) }.document();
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
        self.pieces.begin(func);
        Writer { func, module, out, drain: None, drain_at: usize::MAX, printer: self, as_read, hides_types }
    }
}

impl Writer<'_> {
    /// Comes between two lines. No position in `out` may be kept across it.
    #[inline(always)]
    fn offer_text(&mut self) {
        if self.out.len() >= self.drain_at
            && let Some(drain) = &mut self.drain
        {
            drain(self.out);
            self.drain_at = self.out.len() + DRAIN_BYTES;
        }
    }
}
