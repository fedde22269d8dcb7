//! Reading one function.

mod assembly;
mod body;
mod header;
mod memory;
mod name_cache;
mod operand;
mod register;
mod unusual;

use std::ops::Range;

pub(super) use body::implied_successors;
use hashbrown::HashMap;

use self::name_cache::{NameCache, ShortWords};
use super::cursor::{Cursor, error_at};
use super::{MirFile, Outline, limits, spelling};
use crate::*;

/// Reads functions. It holds only buffers and caches, so a thread keeps one for all that it reads.
#[derive(Default)]
pub struct Parser {
    /// The name of the instruction set that the caches describe.
    isa: &'static str,
    opcodes: NameCache<Opcode>,
    short_opcodes: ShortWords<Opcode>,
    constraints: NameCache<Constraint>,
    phys_regs: NameCache<PhysReg>,
    sub_regs: NameCache<SubReg>,
    named_regs: HashMap<Box<str>, Reg>,
    /// Those that do not [keep](limits::KEPT_NUMBER_MARGIN) their numbers.
    far_regs: HashMap<u64, Reg>,
    /// By the number in the text. It can be far longer than the function, so only its used entries are cleared.
    blocks: Vec<Packed<Block>>,
    block_numbers: Vec<usize>,
    block_states: index_vec::IndexVec<Block, body::BlockState>,
    slots: HashMap<(bool, u32), StackSlot>,
    operands: Vec<Operand>,
    words: Vec<u64>,
    /// That of the last function, which the next will mostly repeat.
    outline: Outline,
}

/// About how much text llc writes for each instruction, its line among the registers included.
const BYTES_PER_INST: usize = 100;
/// The text may be all comments.
const MOST_RESERVED: usize = 1 << 21;

/// The state of reading one function.
struct Reader<'a> {
    cursor: Cursor<'a>,
    /// The file, up to the end of this function's document.
    text: &'a str,
    start: usize,
    func: &'a mut Function,
    module: &'a IrModule,
    tables: &'a mut Parser,
    /// The greatest number that a register or block may have.
    number_limit: usize,
    lists_registers: bool,
}

impl Parser {
    /// Reads function `index` of the file into `func`, whose memory it reuses. `module` is that of the file.
    pub fn parse(&mut self, file: &MirFile<'_>, index: usize, module: &IrModule, func: &mut Function) -> Result<()> {
        let range = file.function_range(index);
        if let Err(error) = self.read(file.text, range.clone(), module, func) {
            self.parse_any_yaml(file, index, module, func).unwrap_or(Err(error))?;
        }
        if file.module.is_some() && module.function(&func.name).is_none() {
            return Err(error_at(range.start, format!("the IR module has no function '{}'", func.name)));
        }
        Ok(())
    }

    /// Makes room in an empty function for a document of so many bytes.
    pub fn reserve(func: &mut Function, bytes: usize) {
        func.reserve((bytes / BYTES_PER_INST).min(MOST_RESERVED));
    }

    fn read(&mut self, text: &str, range: Range<usize>, module: &IrModule, func: &mut Function) -> Result<()> {
        if self.isa != func.isa.name {
            *self = Parser { isa: func.isa.name, ..Parser::default() };
        }
        self.named_regs.clear();
        self.far_regs.clear();
        self.block_numbers.drain(..).for_each(|number| self.blocks[number] = Packed::NONE);
        self.block_states.clear();
        self.slots.clear();
        func.clear();
        Parser::reserve(func, range.len());

        let (text, start, number_limit) = (&text[..range.end], range.start, range.len() + limits::NUMBER_MARGIN);
        let cursor = Cursor::new(text, start);
        let read =
            Reader { cursor, text, start, func, module, tables: self, number_limit, lists_registers: false }.document();
        read.map_err(|error| if func.name.is_empty() { error } else { error.in_function(&func.name) })?;
        let spellings = &mut func.header.spellings;
        spellings.float_regs.sort_by_key(|&(reg, ..)| reg);
        spellings.reg_hints.sort_by_key(|&(reg, _)| reg);
        if !spellings.float_regs.is_empty() {
            copy_between_spellings(func);
        }
        func.header.as_read = true;
        self.outline.copy_from(&func.header.outline);
        Ok(())
    }
}

/// A later LLVM tells `i32` from `f32`. Here they are one type, so a cast between them is a copy.
fn copy_between_spellings(func: &mut Function) {
    let is_cast = |&inst: &Inst| func.opcode(inst) == op::G_BITCAST && spelling::changes_spelling(func, inst);
    for cast in Vec::from_iter(func.all_insts().filter(is_cast)) {
        func.set_opcode(cast, op::COPY);
        let origin = func.origin(cast);
        func.header.spellings.spelling_casts.push(origin);
    }
}
