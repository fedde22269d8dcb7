//! A function, decoded for running.

use std::ops::Range;

use gmir::{AtomicOrdering, Block, Function, Inst, InstFlags, MemFlags, Operand, PhysReg, Props, Reg, SubReg, Ty, op};
use index_vec::IndexVec;

use super::access::MemoryOp;
use super::loops::places_in_turn;
use super::races::Synchronization;
use super::registers::{Slot, SlotKind};
use super::{FrameStart, Layout, Options, Processor, Symbols};
use crate::Word;
use crate::float::FloatMode;
use crate::generic::{self, register_bits};

pub(super) enum Action<T> {
    Nothing,
    /// A generic operation on [`Word`]s.
    Compute(generic::Op),
    ComputeWide(generic::Op),
    /// A generic operation on whole lane masks, which does not care which lanes are active.
    ComputeMasks(generic::Op),
    Memory(MemoryOp),
    /// Copies the address that operand 1 stands for.
    Address,
    /// Between these address spaces.
    Cast(u32, u32),
    Jump(Block),
    Branch(Block),
    Allocate,
    SaveStack,
    RestoreStack,
    Trap,
    Target(T),
    /// A part of an instruction that comes later in the block.
    Prologue(T),
    Unsupported,
}

pub(super) struct Step<T> {
    pub inst: Inst,
    pub action: Action<T>,
    pub slots: Range<u32>,
    /// Copies to make first, each to its first slot: of the inputs that a result overwrites.
    pub held: Vec<[Slot; 2]>,
    pub is_whole_wave: bool,
    /// How many steps it counts for.
    pub cost: u32,
    pub synchronization: Synchronization,
    /// The addresses that it must keep to in shared memory.
    pub array: Option<Range<u32>>,
}

/// How many bits of a register, or elements of a vector, one step may handle.
const STEP_BITS: u32 = 1024;
const STEP_ELEMENTS: u32 = 4;
/// How many words of 64 bits the phis of an edge, or a block copy, may move in one step.
pub(super) const STEP_WORDS: u64 = 16;
/// Arithmetic on [`Wide`](crate::Wide) numbers is about so much slower.
const WIDE_COST: u32 = 16;

#[derive(Clone, Default)]
pub(super) struct BlockCode {
    pub steps: Range<usize>,
    pub first_terminator: usize,
    /// Its place in the order in which lanes that have parted take their turns, up to the end of the loop that it heads.
    pub turns: Range<usize>,
    /// For each successor that has phis, their results and what they get from this block.
    pub edges: Vec<(Block, Vec<[Slot; 2]>)>,
}

/// Where each register of a function lives.
pub(super) struct Places {
    layouts: IndexVec<Reg, Layout>,
    starts: IndexVec<Reg, u64>,
    /// How many bits the uniform registers take, and those of one lane.
    ends: [u64; 2],
    wave_size: u32,
    locate: fn(PhysReg) -> (Layout, u32),
}

impl Places {
    fn new<P: Processor>(processor: &P, func: &Function) -> Places {
        let (layouts, mut ends) = (processor.layouts(func), [0; 2]);
        let place = |(reg, &layout): (Reg, &Layout)| {
            let bits = if layout == Layout::Mask { 64 } else { register_bits(func, reg.into()) };
            let is_used = func.def(reg).is_some() || func.use_count(reg) > 0;
            let end = &mut ends[usize::from(layout == Layout::PerLane)];
            std::mem::replace(end, *end + if is_used { u64::from(bits.next_multiple_of(32)) } else { 0 })
        };
        let starts = layouts.iter_enumerated().map(place).collect();
        Places { layouts, starts, ends, wave_size: processor.wave_size(), locate: P::locate }
    }

    pub fn lane_bits(&self) -> u64 {
        self.ends[1]
    }

    /// Hardware reads all inputs of all lanes before it writes a result, and an operation here need not. So an input
    /// that shares a physical register with a result gets a place of its own, after the virtual registers.
    fn hold_overwritten(&self, operands: &[Operand], slots: &mut [Slot]) -> Vec<[Slot; 2]> {
        let is_result = |position: &usize| operands[*position].reg_use().is_some_and(|how| how.is_def());
        let (mut held, mut ends) = (Vec::new(), self.ends);
        for position in (0..slots.len()).filter(|position| !is_result(position)) {
            let input = slots[position];
            if input.is_physical && (0..slots.len()).filter(is_result).any(|result| slots[result].overlaps(&input)) {
                let end = &mut ends[usize::from(input.kind == SlotKind::PerLane)];
                slots[position] = Slot { is_physical: false, start: *end, ..input };
                *end += u64::from(input.bits.next_multiple_of(32));
                held.push([slots[position], input]);
            }
        }
        held
    }

    /// A mask is seen whole, unless there is a `bit` kind to see it as.
    pub fn slot(&self, func: &Function, operand: Operand, bit: Option<SlotKind>) -> Slot {
        let bits = register_bits(func, operand);
        let (whole, sub) = match operand {
            Operand::Reg(reg, how) => {
                let (kind, bits) = match self.layouts[reg] {
                    Layout::PerLane => (SlotKind::PerLane, bits),
                    Layout::Mask if how.sub == SubReg::WHOLE => (bit.unwrap_or(SlotKind::Uniform), self.wave_size),
                    _ => (SlotKind::Uniform, bits),
                };
                (Slot { kind, is_physical: false, bits, start: self.starts[reg] }, how.sub)
            }
            Operand::Phys(reg, how) => (Slot::physical((self.locate)(reg), bits), how.sub),
            Operand::Imm(value) => return Slot::constant(value as u64),
            Operand::Float(_, bits) => return Slot::constant(bits),
            _ => return Slot::NOTHING,
        };
        let offset = if sub == SubReg::WHOLE { 0 } else { func.isa.sub_regs[sub.index()].offset };
        // A uniform register is made of whole words: asked for the upper half of one, it gives the lower.
        let offset = if whole.kind == SlotKind::Uniform { offset - offset % 32 } else { offset };
        Slot { start: whole.start + u64::from(offset), ..whole }
    }

    fn is_mask(&self, operand: Operand) -> bool {
        operand.reg().is_some_and(|reg| self.layouts[reg] == Layout::Mask)
    }

    /// Whether a copy to or from a mask takes this operand for a truth value, and not for the bits of all lanes.
    fn is_truth_value(&self, func: &Function, operand: Operand) -> bool {
        let slot = self.slot(func, operand, None);
        !self.is_mask(operand) && (slot.kind == SlotKind::PerLane || slot.bits < self.wave_size)
    }
}

pub(super) struct Code<T> {
    pub places: Places,
    pub steps: Vec<Step<T>>,
    pub slots: Vec<Slot>,
    /// The slots that stand for stack objects, and so differ from call to call.
    pub stack_operands: Vec<(usize, gmir::StackSlot)>,
    pub blocks: IndexVec<Block, BlockCode>,
    pub float_mode: FloatMode,
    pub stack_pointer: Option<(PhysReg, u32)>,
    pub has_calls: bool,
    pub laid_out: Option<FrameStart>,
    /// The size of a frame that is laid out.
    pub frame_bytes: u64,
    pub reaches_idle_lanes: bool,
    /// The bytes of shared memory that its variables take.
    pub shared_bytes: u64,
}

impl<T> Code<T> {
    pub fn new<P: Processor<Op = T>>(symbols: &Symbols<'_>, options: &Options, func: &Function, processor: &P) -> Self {
        let symbols = symbols.with_shared_of(processor, func);
        let mut code = Code {
            places: Places::new(processor, func),
            steps: Vec::new(),
            slots: Vec::new(),
            stack_operands: Vec::new(),
            blocks: index_vec::index_vec![BlockCode::default(); func.blocks.len()],
            float_mode: processor.float_mode(),
            stack_pointer: processor.stack_pointer(),
            has_calls: func.all_insts().any(|inst| func.info(inst).has(Props::CALL)),
            laid_out: None,
            frame_bytes: 0,
            reaches_idle_lanes: false,
            shared_bytes: symbols.shared_bytes(),
        };
        for block in func.layout() {
            let start = code.steps.len();
            let body =
                func.insts(block).filter(|&inst| !func.opcode(inst).is_phi() && !func.info(inst).has(Props::DEBUG));
            for (inst, op) in body.clone().filter_map(|inst| Some((inst, processor.decode_prologue(func, inst)?))) {
                code.push(processor, &symbols, func, inst, Action::Prologue(op));
            }
            for inst in body {
                let is_homeless = |operand: &Operand| matches!(*operand, Operand::Global { id, .. } if symbols.is_homeless(processor, id));
                let own = match func.operands(inst).iter().any(is_homeless) {
                    true => Some(Action::Trap),
                    false => processor.decode(func, inst).map(Action::Target),
                };
                let action = own.or_else(|| code.decode_generic(&symbols, options, func, inst));
                code.push(processor, &symbols, func, inst, action.unwrap_or(Action::Unsupported));
            }
            code.blocks[block].steps = start..code.steps.len();
            code.blocks[block].first_terminator = code.steps.len() - func.terminators(block).count();
            code.blocks[block].edges = func.successors(block).filter_map(|to| code.edge(func, block, to)).collect();
        }
        let whole_wave = processor.whole_wave_insts(func);
        if !whole_wave.is_empty() {
            code.reaches_idle_lanes = true;
            code.steps.iter_mut().for_each(|step| step.is_whole_wave = whole_wave.contains(&step.inst));
        }
        let is_allocated = || func.stage.selected && func.regs.indices().all(|reg| func.def(reg).is_none());
        if code.stack_operands.is_empty() && (func.frame.size > 0 || is_allocated()) {
            (code.laid_out, code.frame_bytes) = (processor.frame_start(), func.frame.size);
        }
        code.blocks.iter_mut().zip(places_in_turn(func)).for_each(|(block, turns)| block.turns = turns);
        code
    }

    fn push<P: Processor<Op = T>>(
        &mut self,
        processor: &P,
        symbols: &Symbols<'_>,
        func: &Function,
        inst: Inst,
        action: Action<T>,
    ) {
        let first = self.slots.len() as u32;
        let operands = func.operands(inst);
        let sees_bits = match func.opcode(inst) {
            op::COPY => operands.iter().take(2).any(|&operand| self.places.is_truth_value(func, operand)),
            _ => func.info(inst).has(Props::GENERIC),
        };
        for &operand in operands {
            let slot = match operand {
                Operand::Global { id, offset, target_flags } => {
                    Slot::constant(processor.global_operand(symbols, id, offset, target_flags))
                }
                Operand::Stack(object) => {
                    self.stack_operands.push((self.slots.len(), object));
                    Slot::constant(0)
                }
                _ => self.places.slot(func, operand, sees_bits.then_some(bit_kind(func))),
            };
            self.slots.push(slot);
        }
        self.reaches_idle_lanes |= matches!(&action, Action::Target(op) if P::reaches_idle_lanes(op));
        self.steps.push(Step {
            inst,
            slots: first..self.slots.len() as u32,
            held: self.places.hold_overwritten(operands, &mut self.slots[first as usize..]),
            is_whole_wave: false,
            cost: cost_of(func, inst, &action),
            synchronization: synchronization_of::<P>(func, inst),
            array: func.memory(inst).and_then(|memory| memory.shared_array()),
            action,
        });
    }

    fn decode_generic(
        &self,
        symbols: &Symbols<'_>,
        options: &Options,
        func: &Function,
        inst: Inst,
    ) -> Option<Action<T>> {
        let operands = func.operands(inst);
        let space = |position: usize| func.ty(operands.get(position)?.reg()?).address_space();
        Some(match func.opcode(inst) {
            op::G_FRAME_INDEX | op::G_GLOBAL_VALUE => Action::Address,
            op::G_ADDRSPACE_CAST => Action::Cast(space(1)?, space(0)?),
            op::G_BR => Action::Jump(operands.first()?.block()?),
            op::G_BRCOND => Action::Branch(operands.get(1)?.block()?),
            op::G_DYN_STACKALLOC => Action::Allocate,
            op::G_STACKSAVE => Action::SaveStack,
            op::G_STACKRESTORE => Action::RestoreStack,
            op::G_TRAP | op::G_UBSANTRAP => Action::Trap,
            op::G_FENCE | op::G_PREFETCH | op::G_DEBUGTRAP | op::LIFETIME_START | op::LIFETIME_END | op::FAKE_USE => {
                Action::Nothing
            }
            op::CONVERGENCECTRL_ANCHOR | op::CONVERGENCECTRL_ENTRY | op::CONVERGENCECTRL_LOOP => Action::Nothing,
            op::KILL if func.num_results(inst) == 0 => Action::Nothing,
            op::COPY | op::IMPLICIT_DEF if self.places.is_mask(*operands.first()?) => {
                let whole = !operands.iter().take(2).any(|&operand| self.places.is_truth_value(func, operand));
                let copy = generic::Op::copy(if whole { self.places.wave_size } else { 1 });
                if whole || !self.ignores_active_lanes(func, inst) {
                    Action::Compute(copy)
                } else {
                    Action::ComputeMasks(copy)
                }
            }
            _ if func.info(inst).has(Props::LOAD | Props::STORE) => {
                Action::Memory(MemoryOp::decode(symbols.module, options, func, inst)?)
            }
            _ => {
                let honoured = if options.checks_promises { InstFlags::all() } else { InstFlags::empty() };
                match generic::Op::decode(func, inst, honoured)? {
                    op if self.ignores_active_lanes(func, inst) => Action::ComputeMasks(op),
                    op if op.widest_operand() <= Word::MAX_OPERAND_BITS => Action::Compute(op),
                    op if op.widest_operand() <= crate::Wide::MAX_OPERAND_BITS => Action::ComputeWide(op),
                    _ => return None,
                }
            }
        })
    }

    /// Whether the instruction makes a mask from masks and uniform truth values, as scalar instructions will.
    fn ignores_active_lanes(&self, func: &Function, inst: Inst) -> bool {
        let is_scalar = |&operand: &Operand| self.places.slot(func, operand, None).kind != SlotKind::PerLane;
        let is_logic = matches!(
            func.opcode(inst),
            op::COPY | op::G_CONSTANT | op::G_FREEZE | op::G_AND | op::G_OR | op::G_XOR | op::G_IMPLICIT_DEF
        );
        is_logic
            && func.stage.banks_selected
            && self.places.is_mask(func.operands(inst)[0])
            && func.inputs(inst).iter().all(is_scalar)
    }

    fn edge(&self, func: &Function, from: Block, to: Block) -> Option<(Block, Vec<[Slot; 2]>)> {
        let copy = |phi: Inst| {
            let pair = func.inputs(phi).chunks_exact(2).find(|pair| pair[1].block() == Some(from))?;
            let operands = [func.results(phi)[0], pair[0]];
            let by_lane = (func.opcode(phi) == op::G_PHI && !func.stage.banks_selected)
                || operands.iter().any(|&operand| self.places.is_truth_value(func, operand));
            Some(operands.map(|operand| self.places.slot(func, operand, by_lane.then_some(bit_kind(func)))))
        };
        let copies: Vec<_> = func.phis(to).filter_map(copy).collect();
        (!copies.is_empty()).then_some((to, copies))
    }
}

/// Steps stand for time, so that a limit on them is one on that.
fn cost_of<T>(func: &Function, inst: Inst, action: &Action<T>) -> u32 {
    let size = |ty: Ty| ty.bits().div_ceil(STEP_BITS).max(ty.lanes().div_ceil(STEP_ELEMENTS));
    let types = func.operands(inst).iter().filter_map(|operand| operand.reg()).map(|reg| func.ty(reg));
    types.map(size).fold(1, u32::max) * if matches!(action, Action::ComputeWide(_)) { WIDE_COST } else { 1 }
}

fn synchronization_of<P: Processor>(func: &Function, inst: Inst) -> Synchronization {
    use AtomicOrdering::*;
    if P::is_fence(func, inst) {
        let stated = func.operands(inst).first().and_then(|operand| operand.imm());
        let ordering = [Acquire, Release, AcqRel, SeqCst].into_iter().find(|&it| Some(it as i64) == stated);
        return Synchronization { ordering: ordering.unwrap_or_default(), loads: false, stores: false };
    }
    func.memory(inst).map_or_else(Synchronization::default, |memory| Synchronization {
        ordering: memory.ordering,
        loads: memory.flags.contains(MemFlags::LOAD),
        stores: memory.flags.contains(MemFlags::STORE),
    })
}

fn bit_kind(func: &Function) -> SlotKind {
    SlotKind::MaskBit { keeps_inactive: !func.stage.banks_selected }
}
