//! The selector gives each reader a constant of its own. Here they become literals, or are shared.
//!
//! Sharing costs a register for as long as the constant waits, so it reaches only over short distances and round loops.
//! Where registers run out, the allocator makes the constant again. The same walk pairs accesses to LDS.

use gmir::analysis::{Cycle, Cycles, Dominators};
use gmir::pass::{RuleInfo, fired};
use gmir::{
    Block, Constraint, Function, Inst, Opcode, Operand, Pass, PassContext, PhysReg, Props, Reg, RegClass, RegFlags,
    RegUse, Result, SubReg,
};
use gmir_amdgpu::code::Forms;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Feature, Role, Subtarget, ValueType, Writer, abi, bank, class, reg};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::lds_pairs::{self, PAIR_LOADS, PAIR_STORES};

const LITERAL: &str = "literal";
const SHARE: &str = "share-constant";
const HOIST: &str = "hoist-constant";
const RESOURCE: &str = "scratch-resource";
const RULES: [(&str, &str); 6] = [
    (LITERAL, "takes the short form, which has room for a constant"),
    (SHARE, "reads a constant from the register that an earlier reader has it in"),
    (HOIST, "makes a constant once, before its loop"),
    (RESOURCE, "reads the descriptor of scratch memory where it lies"),
    (PAIR_LOADS, "makes one instruction of two loads from one LDS address with different offsets"),
    (PAIR_STORES, "makes one instruction of two stores to one LDS address with different offsets"),
];

const MOVES: [Opcode; 5] = [S_MOV_B32, S_MOV_B64, S_MOV_B64_IMM_PSEUDO, V_MOV_B32_e32, V_MOV_B64_PSEUDO];

/// By the tag of a register's definition, whether that may be one of [`MOVES`] or a copy.
const IS_OF_INTEREST: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    table[COPY.tag() as usize] = true;
    while index < MOVES.len() {
        table[MOVES[index].tag() as usize] = true;
        index += 1;
    }
    table
};

/// For scalar and for vector constants: for how many instructions one waits, and how many may leave a loop.
const PATIENCE: [u32; 2] = [256, 48];
const MOST_HOISTED: [u32; 2] = [12, 3];

/// The pass `machine-cleanup`.
#[derive(Default)]
pub struct Cleanup {
    constants: HashMap<(Opcode, RegClass, i64), Shared>,
    hoisted: HashMap<Cycle, [u32; 2]>,
}

#[derive(Clone, Copy)]
struct Shared {
    reg: Reg,
    last_read: u32,
    /// The loop throughout which it is live anyway.
    held_in: Option<Cycle>,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Place<'a> {
    flow: Option<(&'a Dominators, &'a Cycles)>,
    block: Block,
    position: u32,
}

impl Pass<Subtarget> for Cleanup {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let (target, mut position) = (context.target, 0);
        let is_straight = func.layout().all(|block| func.successors(block).len() == 0);
        let flow = (!is_straight).then(|| context.analyses.nesting(func));
        let entry = func.entry();
        self.constants.clear();
        self.hoisted.clear();
        for &block in flow.map_or(entry.as_slice(), |(cfg, ..)| cfg.reachable()) {
            let mut is_vcc_free = !func.blocks[block].live_ins.iter().any(|&it| reg::overlap(it, reg::VCC));
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                (next, position) = (func.next_inst(inst), position + 1);
                let is_of_interest = |operand: &Operand| match *operand {
                    Operand::Reg(reg, how) => !how.is_def() && IS_OF_INTEREST[usize::from(func.def_tag(reg))],
                    Operand::Phys(register, _) => reg::overlap(register, reg::VCC),
                    _ => false,
                };
                if let Some(first) = func.operands(inst).iter().position(is_of_interest) {
                    let place =
                        Place { flow: flow.map(|(_, dominators, cycles)| (dominators, cycles)), block, position };
                    self.visit(func, target, (inst, first), place, &mut is_vcc_free);
                }
                if func.has(inst, Props::CALL) {
                    self.constants.clear();
                } else if func.has(inst, Props::LOAD | Props::STORE) {
                    lds_pairs::pair(func, target, inst);
                }
            }
        }
        func.erase_dead_code();
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(RULES)
    }
}

impl Cleanup {
    /// Goes through the operands from the `first` on.
    fn visit(
        &mut self,
        func: &mut Function,
        target: &Subtarget,
        (inst, first): (Inst, usize),
        place: Place<'_>,
        is_vcc_free: &mut bool,
    ) {
        for position in first..func.operands(inst).len() {
            let (reg, how) = match func.operands(inst)[position] {
                Operand::Reg(reg, how) if !how.is_def() && IS_OF_INTEREST[usize::from(func.def_tag(reg))] => (reg, how),
                Operand::Phys(reg::VCC | reg::VCC_LO | reg::VCC_HI, how) if !how.flags.contains(RegFlags::DEAD) => {
                    *is_vcc_free = false;
                    continue;
                }
                _ => continue,
            };
            if copied_register(func, reg) == Some(abi::SCRATCH_RESOURCE) && how.sub == SubReg::WHOLE {
                read_resource(func, target, inst, position);
            } else if let Some((def, value)) = constant(func, reg) {
                let how = RegUse { flags: how.flags - RegFlags::KILLED, ..how };
                // A join or a tied operand needs a register of its own.
                let slot = Desc::of(func.opcode(inst)).and_then(|desc| desc.operands().get(position));
                let slot = slot.filter(|slot| slot.tied_to.is_none() && how.sub == SubReg::WHOLE);
                if slot.is_some_and(|slot| fits_literal(slot.ty, value))
                    && fold(func, target, inst, position, value, *is_vcc_free)
                {
                    return;
                }
                let shared = if slot.is_some() { self.share(func, inst, def, value, place) } else { reg };
                func.set_operand(inst, position, Operand::Reg(shared, how));
            }
        }
    }

    /// The register from which `reader` is to have the constant that `def` makes.
    fn share(&mut self, func: &mut Function, reader: Inst, def: Inst, value: i64, place: Place<'_>) -> Reg {
        let (own, file) =
            (func.result(def, 0), usize::from(matches!(func.opcode(def), V_MOV_B32_e32 | V_MOV_B64_PSEUDO)));
        let Constraint::Class(class) = func.constraint(own) else { return own };
        let is_at_hand = |known: &Shared| {
            let is_near = place.position - known.last_read <= PATIENCE[file];
            place.flow.map_or(is_near, |(dominators, cycles)| {
                (is_near || known.held_in.is_some_and(|cycle| cycles.contains(cycle, place.block)))
                    && func.def(known.reg).is_some_and(|def| dominators.dominates(func.block_of(def), place.block))
            })
        };
        let key = (func.opcode(def), class, value);
        if let Some(known) = self.constants.get_mut(&key).filter(|known| is_at_hand(known)) {
            known.last_read = place.position;
            if known.reg != own {
                fired(SHARE, func, reader);
            }
            return known.reg;
        }
        let held_in = self.hoist(func, def, file, place);
        self.constants.insert(key, Shared { reg: own, last_read: place.position, held_in });
        own
    }

    /// Gives the loop of the reader, if the constant is made before it.
    fn hoist(&mut self, func: &mut Function, def: Inst, file: usize, place: Place<'_>) -> Option<Cycle> {
        let (dominators, cycles) = place.flow?;
        let cycle = cycles.innermost(place.block).filter(|&cycle| cycles.is_reducible(cycle))?;
        if cycles.contains(cycle, func.block_of(def)) {
            let before =
                dominators.parent(cycles.header(cycle)).filter(|&it| cycles.innermost(it) == cycles.parent(cycle))?;
            *Some(&mut self.hoisted.entry(cycle).or_default()[file]).filter(|count| **count < MOST_HOISTED[file])? += 1;
            fired(HOIST, func, def);
            func.move_inst(def, func.before_terminators(before));
        }
        Some(cycle)
    }
}

#[inline]
fn constant(func: &Function, reg: Reg) -> Option<(Inst, i64)> {
    // A shader's descriptor of scratch memory never changes either.
    if copied_register(func, reg) == Some(reg::PRIVATE_RSRC_REG) {
        return Some((func.def(reg)?, 0));
    }
    let def = MOVES.into_iter().find_map(|opcode| func.def_with(reg, opcode))?;
    Some((def, func.inputs(def)[0].imm()?))
}

fn copied_register(func: &Function, reg: Reg) -> Option<PhysReg> {
    func.inputs(func.def_with(reg, COPY)?)[0].phys()
}

fn fits_literal(ty: ValueType, value: i64) -> bool {
    match ty {
        ValueType::I32 | ValueType::F32 => true,
        ValueType::I16 | ValueType::F16 => u16::try_from(value).is_ok(),
        _ => false,
    }
}

/// Before gfx10 only the short form has a literal, in its first source.
fn fold(func: &mut Function, target: &Subtarget, inst: Inst, position: usize, value: i64, is_vcc_free: bool) -> bool {
    let Some(desc) = Desc::of(func.opcode(inst)).filter(|_| !target.has(Feature::Vop3Literal)) else { return false };
    let (mut operands, mut short) = (SmallVec::<[Operand; 12]>::from_slice(func.operands(inst)), SmallVec::new());
    operands[position] = Operand::Imm(value);
    if let Some(carry) = desc.position(Role::Sdst).filter(|&carry| carry > 0 && is_vcc_free) {
        let is_unread = operands[carry].reg().is_some_and(|carry| func.use_count(carry) == 0);
        operands[carry] = if is_unread { Operand::NoReg } else { operands[carry] };
    }
    let is_vector = |_, operand: Operand| matches!(operand.reg().map(|it| func.constraint(it)), Some(Constraint::Class(class)) if class::has_bank(class, bank::VGPR));
    let Some(opcode) = Forms::shorten(target, func.opcode(inst), &operands, is_vector, &mut short) else {
        return false;
    };
    let folded = Writer::before(func, target, inst).emit(opcode, &short[..1], &short[1..]);
    func.set_flags(folded, func.flags(inst));
    fired(LITERAL, func, inst);
    func.erase(inst);
    true
}

/// In a shader those registers may hold anything.
fn read_resource(func: &mut Function, target: &Subtarget, inst: Inst, position: usize) {
    let is_direct = Desc::of(func.opcode(inst)).is_some_and(|desc| desc.position(Role::Srsrc) == Some(position));
    if is_direct && !target.has(Feature::FlatScratch) && !target.abi.convention.is_shader() {
        fired(RESOURCE, func, inst);
        func.set_operand(inst, position, abi::SCRATCH_RESOURCE.into());
    }
}
