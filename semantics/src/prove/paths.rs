//! Runs a function on terms, along each of its paths.

use gmir::{Block, Function, Inst, InstFlags, Operand, PhysReg, Props, Reg, describe, op};
use hashbrown::HashMap;

use super::term::Term;
use super::{Provable, Step};
use crate::float::FloatMode;
use crate::generic::{self, register_bits};
use crate::interface::{is_truth_value, outlets};
use crate::machine::Layout;
use crate::{Lane, Value};

const MAX_PATHS: usize = 256;

/// 32 bits of a physical register: whether each lane has its own, and their number among those.
type Cell = (bool, u32);

fn is_of_active_mask(cell: Cell) -> bool {
    matches!(cell, (false, 0 | 1))
}

/// What the physical registers hold at the start. Both sides share it.
#[derive(Default)]
pub(super) struct Inputs {
    cells: HashMap<Cell, Term>,
    /// The registers that were read before anything had written them.
    read: Vec<(PhysReg, Term)>,
}

impl Inputs {
    pub fn variables(&self) -> impl Iterator<Item = (PhysReg, Term)> {
        self.read.iter().copied()
    }

    fn cell(&mut self, cell: Cell) -> Term {
        *self.cells.entry(cell).or_insert_with(|| match is_of_active_mask(cell) {
            true => Term::constant(32, u64::from(cell.1 == 0)),
            false => Term::variable(32),
        })
    }
}

#[derive(Clone)]
pub(super) struct Path {
    /// It is set for the inputs that take this path.
    pub condition: Term,
    /// What the path hands on, by name.
    pub results: Vec<(String, Term)>,
    virtuals: HashMap<Reg, Term>,
    cells: HashMap<Cell, Term>,
    blocks: Vec<Block>,
}

/// All paths through the function, or why it cannot be expressed. `results` are the registers to read at their ends.
pub(super) fn explore<P: Provable>(
    side: &P,
    results: &[(PhysReg, bool)],
    inputs: &mut Inputs,
) -> Result<Vec<Path>, String> {
    let func = side.function();
    let start = Path {
        condition: Term::constant(1, 1),
        results: Vec::new(),
        virtuals: HashMap::new(),
        cells: HashMap::new(),
        blocks: Vec::new(),
    };
    let mut pending = Vec::from_iter(func.entry().map(|entry| (start, entry)));
    let mut paths = Vec::new();
    while let Some((path, block)) = pending.pop() {
        if paths.len() + pending.len() >= MAX_PATHS {
            return Err(format!("it has more than {MAX_PATHS} paths"));
        }
        let mut walk = Walk { side, func, path, inputs };
        walk.enter(block)?;
        match walk.run(block, &mut pending)? {
            Some(next) => pending.push((walk.path, next)),
            None => {
                for &(phys, is_truth) in results {
                    let value = walk.physical(phys);
                    walk.path.results.push((func.isa.phys_reg_name(phys), if is_truth { value.bit(0) } else { value }));
                }
                paths.push(walk.path);
            }
        }
    }
    Ok(paths)
}

struct Walk<'a, P> {
    side: &'a P,
    func: &'a Function,
    path: Path,
    inputs: &'a mut Inputs,
}

impl<P: Provable> Walk<'_, P> {
    fn enter(&mut self, block: Block) -> Result<(), String> {
        let func = self.func;
        if self.path.blocks.contains(&block) {
            return Err("it has a loop".to_owned());
        }
        let from = self.path.blocks.last().copied();
        self.path.blocks.push(block);
        let mut copies = Vec::new();
        for live_in in func.live_ins.iter().filter(|_| from.is_none()) {
            copies.extend(
                live_in.reg.filter(|&reg| func.def(reg).is_none()).map(|reg| (reg, self.physical(live_in.phys))),
            );
        }
        for phi in func.phis(block) {
            let pair = func.inputs(phi).chunks_exact(2).find(|pair| pair[1].block() == from);
            copies.extend(pair.and_then(|pair| self.read(pair[0])).map(|value| (func.result(phi, 0), value)));
        }
        copies
            .into_iter()
            .for_each(|(reg, value)| self.write(reg.into(), value.anyext(register_bits(func, reg.into()))));
        Ok(())
    }

    /// Returns the next block, if there is one. The paths that branch off are added to `pending`.
    fn run(&mut self, block: Block, pending: &mut Vec<(Path, Block)>) -> Result<Option<Block>, String> {
        let func = self.func;
        for inst in func.insts(block).filter(|&inst| !func.opcode(inst).is_phi() && !func.info(inst).has(Props::DEBUG))
        {
            for (outlet, position) in outlets(func, inst) {
                let operand = func.operands(inst)[position];
                let value =
                    self.read(operand).map(|value| if is_truth_value(func, operand) { value.bit(0) } else { value });
                self.path.results.extend(value.map(|value| (outlet.describe(func.isa), value)));
            }
            if func.info(inst).has(Props::RETURN) && !func.info(inst).has(Props::CALL) {
                return Ok(None);
            }
            let step =
                self.step(inst).ok_or_else(|| format!("the prover has no meaning for {}", describe(func, inst)))?;
            let Step::JumpIf(condition, target) = step else { continue };
            // Where an undefined bit decides a branch of the first side, nothing is claimed.
            let (is_taken, so_far) = (condition.choice(), self.path.condition & !condition.undefined_mask());
            match condition.known() {
                Some(0) => {}
                Some(_) => return Ok(Some(target)),
                None => {
                    pending.push((Path { condition: so_far & is_taken, ..self.path.clone() }, target));
                    self.path.condition = so_far & !is_taken;
                }
            }
        }
        Ok(func.next_block(block).filter(|&next| func.successors(block).any(|successor| successor == next)))
    }

    fn step(&mut self, inst: Inst) -> Option<Step<Term>> {
        let (func, operands) = (self.func, self.func.operands(inst));
        if operands.iter().any(|operand| matches!(operand, Operand::Global { .. } | Operand::Stack(_))) {
            return None;
        }
        let is_def = |operand: Operand| matches!(operand, Operand::Reg(_, how) | Operand::Phys(_, how) if how.is_def());
        let mut lane = Operands {
            widths: operands.iter().map(|&operand| register_bits(func, operand)).collect(),
            values: operands.iter().map(|&operand| if is_def(operand) { None } else { self.read(operand) }).collect(),
            mode: self.side.float_mode(),
        };
        let step = match (self.side.step(inst, &mut lane), func.opcode(inst)) {
            (Some(step), _) => step,
            (None, op::G_BR) => Step::JumpIf(Term::constant(1, 1), operands[0].block()?),
            (None, op::G_BRCOND) => Step::JumpIf(lane.read(0, 1), operands[1].block()?),
            (None, _) => {
                generic::Op::decode(func, inst, InstFlags::all())?.apply(&mut lane);
                Step::Next
            }
        };
        for (position, &operand) in operands.iter().enumerate().filter(|&(_, &operand)| is_def(operand)) {
            // A clobbered register is undefined, but the lane stays active on whichever path it takes.
            let is_mask = operand.phys().is_some_and(|phys| is_of_active_mask(self.cells_of(phys).0[0]));
            if lane.values[position].is_some() || !is_mask {
                self.write(operand, lane.read(position, lane.width(position)));
            }
        }
        Some(step)
    }

    /// `None` for an operand that is no value.
    fn read(&mut self, operand: Operand) -> Option<Term> {
        let (whole, sub) = match operand {
            Operand::Reg(reg, how) => (*self.path.virtuals.get(&reg)?, how.sub),
            Operand::Phys(phys, how) => (self.physical(phys), how.sub),
            Operand::Imm(value) => return Some(Term::constant(64, value as u64)),
            Operand::Float(_, bits) => return Some(Term::constant(64, bits)),
            _ => return None,
        };
        let (offset, width) = (self.func.isa.sub_regs[sub.index()].offset, register_bits(self.func, operand));
        (width > 0).then(|| part(whole, offset, width))
    }

    fn write(&mut self, operand: Operand, value: Term) {
        match operand {
            Operand::Reg(reg, _) => _ = self.path.virtuals.insert(reg, value),
            Operand::Phys(phys, _) => {
                let (cells, skew) = self.cells_of(phys);
                let merged = with_part(self.joined(&cells), skew, value);
                self.path.cells.extend(cells.into_iter().zip((0..).map(|word| merged.extract(32 * word, 32))));
            }
            _ => {}
        }
    }

    fn physical(&mut self, phys: PhysReg) -> Term {
        let (cells, skew) = self.cells_of(phys);
        let value = self.joined(&cells).extract(skew, (self.func.isa.phys_reg_bits)(phys));
        let is_input = cells.iter().any(|cell| !self.path.cells.contains_key(cell)) && self.side.is_free(phys);
        if is_input && self.inputs.read.iter().all(|&(known, _)| known != phys) {
            self.inputs.read.push((phys, value));
        }
        value
    }

    /// The cells that hold a register, and where in the first it starts.
    fn cells_of(&self, phys: PhysReg) -> (Vec<Cell>, u32) {
        let ((layout, start), bits) = (self.side.locate(phys), (self.func.isa.phys_reg_bits)(phys));
        ((start / 32..(start + bits).div_ceil(32)).map(|word| (layout == Layout::PerLane, word)).collect(), start % 32)
    }

    fn joined(&mut self, cells: &[Cell]) -> Term {
        let words =
            cells.iter().map(|&cell| self.path.cells.get(&cell).copied().unwrap_or_else(|| self.inputs.cell(cell)));
        words.reduce(Term::concat).expect("a register has bits")
    }
}

/// Bits past the end are undefined.
fn part(whole: Term, offset: u32, width: u32) -> Term {
    match whole.width().saturating_sub(offset).min(width) {
        0 => Term::undefined(width),
        present => whole.extract(offset, present).anyext(width),
    }
}

/// Bits past the end are dropped.
fn with_part(whole: Term, offset: u32, value: Term) -> Term {
    let (size, end) = (whole.width(), (offset + value.width()).min(whole.width()));
    let pieces = [(whole, 0, offset.min(size)), (value, 0, end.saturating_sub(offset)), (whole, end, size - end)];
    let pieces =
        pieces.into_iter().filter(|&(.., width)| width > 0).map(|(from, offset, width)| from.extract(offset, width));
    pieces.reduce(Term::concat).unwrap_or(whole)
}

/// The operands of one instruction.
struct Operands {
    /// 0 for those that are not registers.
    widths: Vec<u32>,
    values: Vec<Option<Term>>,
    mode: FloatMode,
}

impl Lane for Operands {
    type Value = Term;

    fn index(&self) -> u32 {
        0
    }

    fn float_mode(&self) -> FloatMode {
        self.mode
    }

    fn width(&self, operand: usize) -> u32 {
        self.widths.get(operand).copied().filter(|&width| width > 0).unwrap_or(64)
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Term {
        match self.values.get(operand).copied().flatten() {
            Some(immediate) if self.widths[operand] == 0 => immediate.sext(offset + width).extract(offset, width),
            Some(value) => part(value, offset, width),
            None => Term::undefined(width),
        }
    }

    fn write_part(&mut self, operand: usize, offset: u32, value: Term) {
        self.values[operand] = Some(with_part(self.read(operand, self.width(operand)), offset, value));
    }

    fn read_mask_bit(&self, operand: usize) -> Term {
        self.read(operand, 1)
    }

    fn write_mask_bit(&mut self, operand: usize, bit: Term) {
        self.write(operand, bit.zext(self.width(operand)));
    }
}
