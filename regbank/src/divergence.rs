//! Divergence lowering: keeping what belongs to the lanes that wait while the wave runs on.
//!
//! A vector register keeps the values of inactive lanes by itself. A scalar register, and so a lane mask, is written
//! whole. Lanes wait in two places: at the end of a region that they skip, and at the exit of a loop that they have
//! left. So a boolean phi at the end of a region merges what each edge brings into the mask of those that wait, a
//! boolean that leaves a loop is merged over all iterations, and a uniform value that leaves one is copied to a vector
//! register inside it. A divergent value gets the same copy, as a fence: a pattern that looked through its definition
//! from after the loop could find a scalar operand there, and would read that of the last iteration.

use gmir::analysis::{Cycle, LaneFacts};
use gmir::pass::{RuleInfo, fired};
use gmir::{
    Block, Builder, Constraint, Error, Function, Inst, IntPredicate, Operand, Packed, PassContext, Props, Reg, Result,
    Ty, inquiry, op,
};
use hashbrown::hash_map::{Entry, HashMap};
use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::WaveTarget;

/// How a target's branches part a wave, and how it merges lane masks.
pub trait LaneMasks: WaveTarget {
    /// How some lanes may stop at the end of the block while others go on.
    fn parting(&self, func: &Function, block: Block) -> Option<Parting>;

    /// A mask with the bits of `active` in the active lanes and those of `waiting` in the others. At most one of the
    /// two is a constant, unless they differ. The builder makes registers of the mask class.
    fn merge_masks(&self, builder: &mut Builder<'_>, waiting: Mask, active: Mask) -> Reg;
}

/// A branch at which some lanes stop.
#[derive(Clone, Copy)]
pub enum Parting {
    /// They skip to the block `to`. The `condition`, if there is one, is false in them.
    Skip { to: Block, condition: Option<Reg> },
    /// They leave the loop that goes on at `header`.
    Leave { header: Block },
}

/// A boolean for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mask {
    All(bool),
    In(Reg),
}

const PHI: &str = "lane-mask-phi";
const PHI_OF_ONE_VALUE: &str = "lane-mask-phi-of-one-value";
const MERGE: &str = "merge-with-waiting-lanes";
const BOOLEAN_LEAVES: &str = "boolean-leaves-loop";
const BOOLEAN_LEAVES_NEST: &str = "boolean-leaves-nest";
const VALUE_LEAVES: &str = "value-leaves-loop";

/// A mask is merged in each loop that it leaves. Past so many, a word for each lane is cheaper.
const MOST_MERGED_LOOPS: usize = 3;

pub fn rules() -> Vec<RuleInfo> {
    crate::rule_list(&[
        (PHI, "a phi of divergent booleans becomes a PHI of lane masks"),
        (PHI_OF_ONE_VALUE, "a phi of divergent booleans with one input is that input"),
        (MERGE, "an edge into a join keeps the bits of the lanes that wait there"),
        (BOOLEAN_LEAVES, "a boolean that is read after a divergent loop is merged over its iterations"),
        (BOOLEAN_LEAVES_NEST, "a boolean that is read after many divergent loops leaves them as a word"),
        (VALUE_LEAVES, "a value that is read after a divergent loop is copied to the lanes inside it"),
    ])
}

/// The scratch buffers of the pass.
#[derive(Default)]
pub struct DivergenceEngine {
    /// For a value that leaves a loop, its copy in the lanes. That of a boolean is a word.
    lane_copies: IndexVec<Reg, Packed<Reg>>,
    /// For a boolean and a loop, the mask of what each lane had when it left.
    last_values: HashMap<(Reg, Cycle), Reg>,
    /// Instructions, with the index of an input that leaves a divergent loop.
    late_reads: Vec<(Inst, usize)>,
    phis: Vec<Inst>,
}

impl DivergenceEngine {
    pub fn run<T: LaneMasks>(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        let facts = context.analyses.uniformity(func, context.target);
        let mut lowering = Lowering { func, facts, target: context.target };
        self.find_work(&lowering);
        if inquiry::is_open() {
            lowering.answer_inquiry();
        }
        if !self.late_reads.is_empty() {
            self.lower_late_reads(&mut lowering)?;
        }
        for &phi in &self.phis {
            lowering.lower_phi(phi)?;
        }
        func.apply_replacements();
        context.analyses.keep_uniformity();
        Ok(())
    }

    fn find_work<T>(&mut self, Lowering { func, facts, .. }: &Lowering<'_, T>) {
        let LaneFacts { cycles, uniformity, .. } = facts;
        let is_mask = |reg| func.ty(reg) == Ty::S1 && uniformity.is_divergent(reg);
        let phis = cycles.order().iter().flat_map(|&block| func.phis(block));
        self.phis.clear();
        self.phis.extend(phis.filter(|&phi| func.opcode(phi) == op::G_PHI && is_mask(func.result(phi, 0))));
        self.late_reads.clear();
        if !uniformity.has_divergent_cycle() {
            return;
        }
        for &block in facts.cfg.reachable() {
            for inst in func.insts(block).filter(|&inst| !func.has(inst, Props::DEBUG)) {
                for (index, input) in func.inputs(inst).iter().enumerate() {
                    if let Some(reg) = input.used_reg()
                        && uniformity.divergent_cycles_left(func, cycles, reg, block).next().is_some()
                        && (!uniformity.is_divergent(reg) || func.ty(reg) == Ty::S1 || is_transparent(func, reg))
                    {
                        self.late_reads.push((inst, index));
                    }
                }
            }
        }
    }

    fn lower_late_reads<T: LaneMasks>(&mut self, lowering: &mut Lowering<'_, T>) -> Result<()> {
        self.last_values.clear();
        self.lane_copies.clear();
        self.lane_copies.resize(lowering.func.regs.len(), Packed::NONE);
        for &(inst, index) in &self.late_reads {
            let Lowering { func, facts, .. } = lowering;
            let Operand::Reg(mut value, how) = func.inputs(inst)[index] else { continue };
            if func.ty(value) == Ty::S1 {
                let block = func.block_of(inst);
                if facts
                    .uniformity
                    .divergent_cycles_left(func, facts.cycles, value, block)
                    .nth(MOST_MERGED_LOOPS)
                    .is_some()
                {
                    let word = self.lane_copies[value].get().unwrap_or_else(|| lowering.boolean_to_lanes(inst, value));
                    self.lane_copies[value] = Packed::some(word);
                    value = lowering.boolean_from_lanes(inst, index, word);
                }
                let Lowering { func, facts, .. } = lowering;
                let left = facts.uniformity.divergent_cycles_left(func, facts.cycles, value, block);
                for cycle in left.collect::<SmallVec<[Cycle; 4]>>() {
                    value = match self.last_values.entry((value, cycle)) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(slot) => *slot.insert(lowering.last_value(inst, cycle, None, value)?),
                    };
                }
            } else {
                let copy = self.lane_copies[value].get().unwrap_or_else(|| lowering.copy_to_lanes(inst, value));
                self.lane_copies[value] = Packed::some(copy);
                value = copy;
            }
            lowering.func.set_input(inst, index, Operand::Reg(value, how));
        }
        Ok(())
    }
}

/// Whether a combine or a pattern may look through the definition of `reg`.
fn is_transparent(func: &Function, reg: Reg) -> bool {
    func.def(reg).is_some_and(|def| {
        let (opcode, info) = (func.opcode(def), func.info(def));
        func.copied_from(reg).is_some() || (info.has(Props::GENERIC) && !info.has(Props::LOAD) && !opcode.is_phi())
    })
}

struct Lowering<'a, T> {
    func: &'a mut Function,
    facts: LaneFacts<'a>,
    target: &'a T,
}

impl<T: LaneMasks> Lowering<'_, T> {
    /// Gives each instruction that a rule could be for its reason. Where the rule then fires, that is withdrawn.
    #[cold]
    fn answer_inquiry(&self) {
        let (func, LaneFacts { cycles, uniformity, .. }) = (&*self.func, &self.facts);
        let is_about = |rules: &[&str]| rules.iter().any(|rule| inquiry::is_about(rule));
        for inst in func.all_insts() {
            let is_from_loop = |reg| {
                func.def(reg)
                    .is_some_and(|def| cycles.left_between(func.block_of(def), func.block_of(inst)).next().is_some())
            };
            let is_late =
                |&reg: &Reg| uniformity.divergent_cycles_left(func, cycles, reg, func.block_of(inst)).next().is_some();
            let needed = if func.opcode(inst) == op::G_PHI && is_about(&[PHI, PHI_OF_ONE_VALUE, MERGE]) {
                match func.result(inst, 0) {
                    result if func.ty(result) != Ty::S1 => "a phi of booleans".to_owned(),
                    result if !uniformity.is_divergent(result) => "a divergent phi".to_owned(),
                    _ if is_about(&[PHI]) => "more than one input".to_owned(),
                    _ if is_about(&[PHI_OF_ONE_VALUE]) => "exactly one input".to_owned(),
                    _ => "lanes that wait at the join with another value".to_owned(),
                }
            } else if func.used_regs(inst).any(is_from_loop)
                && is_about(&[VALUE_LEAVES, BOOLEAN_LEAVES, BOOLEAN_LEAVES_NEST])
            {
                match func.used_regs(inst).find(is_late).map(|reg| func.ty(reg) == Ty::S1) {
                    None => "a value that changes in a loop which lanes leave in different iterations".to_owned(),
                    Some(is_boolean) if is_boolean == is_about(&[VALUE_LEAVES]) => {
                        format!("a value that is {} boolean", if is_boolean { "no" } else { "a" })
                    }
                    _ if is_about(&[VALUE_LEAVES]) => {
                        "a value that is uniform or computed, and not copied yet".to_owned()
                    }
                    _ if is_about(&[BOOLEAN_LEAVES]) => {
                        format!("a boolean that leaves at most {MOST_MERGED_LOOPS} loops and is not merged yet")
                    }
                    _ => format!("a boolean that leaves more than {MOST_MERGED_LOOPS} loops and is no word yet"),
                }
            } else {
                continue;
            };
            inquiry::missed(func, inst, format!("it needs {needed}"));
        }
    }

    fn copy_to_lanes(&mut self, user: Inst, value: Reg) -> Reg {
        fired(VALUE_LEAVES, self.func, user);
        let def = self.func.def(value).expect("only a value with a definition lies in a loop");
        let (at, origin) = (crate::after_definition::<T>(self.func, def), self.func.origin(def));
        let mut builder = Builder::at(self.func, at, origin);
        let copy = builder.new_reg(builder.ty(value));
        self.target.copy_to_active_lanes(&mut builder, copy, value);
        self.facts.uniformity.set_divergent(copy);
        copy
    }

    fn boolean_to_lanes(&mut self, user: Inst, value: Reg) -> Reg {
        fired(BOOLEAN_LEAVES_NEST, self.func, user);
        let def = self.func.def(value).expect("only a value with a definition lies in a loop");
        let (at, origin) = (crate::after_definition::<T>(self.func, def), self.func.origin(def));
        let mut builder = Builder::at(self.func, at, origin);
        let word = builder.new_reg(Ty::S32);
        builder.inst(op::G_ZEXT, &[word], &[value.into()]);
        if self.facts.uniformity.is_divergent(value) {
            self.facts.uniformity.set_divergent(word);
        }
        self.copy_to_lanes(user, word)
    }

    /// Tests the word where input `index` of `user` is read.
    fn boolean_from_lanes(&mut self, user: Inst, index: usize, word: Reg) -> Reg {
        let (at, origin) = (self.func.place_of_read(user, index), self.func.origin(user));
        let mut builder = Builder::at(self.func, at, origin);
        let (zero, boolean) = (builder.constant(Ty::S32, 0), builder.new_reg(Ty::S1));
        builder.inst(op::G_ICMP, &[boolean], &[Operand::IntPredicate(IntPredicate::Ne), word.into(), zero.into()]);
        self.facts.uniformity.set_divergent(boolean);
        boolean
    }

    /// The mask of what `value` was in each lane when it left `cycle`, and of `before` in lanes that never entered.
    fn last_value(&mut self, user: Inst, cycle: Cycle, before: Option<Mask>, value: Reg) -> Result<Reg> {
        let (cycles, header) = (self.facts.cycles, self.facts.cycles.header(cycle));
        let predecessors = SmallVec::<[Block; 4]>::from_slice(self.func.predecessors(header));
        let mut latches = predecessors.iter().copied().filter(|&block| self.leaves_loop(block) == Some(header));
        // Without such a latch the wave leaves as one, whatever the analysis feared.
        let Some(latch) = latches.next() else { return Ok(value) };
        let def_block = self.func.def(value).map_or(latch, |def| self.func.block_of(def));
        if latches.next().is_some() || !cycles.is_reducible(cycle) || !self.facts.dominators.dominates(def_block, latch)
        {
            return Err(self.unstructured(user));
        }
        fired(BOOLEAN_LEAVES, self.func, user);
        let so_far = self.new_mask();
        let merged = self.merge(user, latch, Some(Mask::In(so_far)), self.classify(value));
        let merged = self.in_register(user, latch, merged);
        let mut inputs = SmallVec::<[Operand; 8]>::new();
        for block in predecessors {
            let incoming = match cycles.contains(cycle, block) {
                true if block == latch => merged,
                true => so_far,
                false => self.in_register(user, block, before),
            };
            inputs.extend([incoming.into(), block.into()]);
        }
        let (at, origin) = (self.func.start_of(header), self.func.origin(user));
        Builder::at(self.func, at, origin).inst(op::PHI, &[so_far], &inputs);
        Ok(merged)
    }

    fn leaves_loop(&self, block: Block) -> Option<Block> {
        match self.target.parting(self.func, block)? {
            Parting::Leave { header } => Some(header),
            Parting::Skip { .. } => None,
        }
    }

    fn lower_phi(&mut self, phi: Inst) -> Result<()> {
        let (result, join) = (self.func.result(phi, 0), self.func.block_of(phi));
        self.func.resolve_inputs(phi);
        let mut edges: SmallVec<[(Reg, Block); 4]> = self.func.incoming(phi).collect();
        if let [(only, _)] = edges[..]
            && only != result
        {
            fired(PHI_OF_ONE_VALUE, self.func, phi);
            if self.func.constraint(result) == Constraint::None {
                self.func.replace_reg(result, only);
            } else {
                Builder::after(self.func, phi).inst(op::COPY, &[result], &[only.into()]);
            }
            self.func.erase(phi);
            return Ok(());
        }
        fired(PHI, self.func, phi);
        // The branches that skip to the join dominate it, and so each other: this order meets the outermost first.
        edges.sort_by_key(|&(_, from)| self.facts.cfg.position(from));
        let mut waiting: Option<(Block, Option<Mask>)> = None;
        let mut inputs = SmallVec::<[Operand; 8]>::new();
        for (value, from) in edges {
            let dominators = self.facts.dominators;
            let is_in_region = |branch| dominators.dominates(branch, from) && !dominators.dominates(join, from);
            let before = waiting.filter(|&(branch, _)| is_in_region(branch)).and_then(|(_, mask)| mask);
            let parting = self.target.parting(self.func, from);
            let mask = match (parting, self.facts.cycles.innermost(from)) {
                (Some(Parting::Leave { header }), Some(cycle)) if header != join && before.is_some() => {
                    Some(Mask::In(self.last_value(phi, cycle, before, value)?))
                }
                _ => self.merge(phi, from, before, self.classify(value)),
            };
            if let Some(Parting::Skip { to, condition }) = parting
                && to == join
            {
                if self.facts.cfg.is_reachable(from) && !dominators.dominates(from, join) {
                    return Err(self.unstructured(phi));
                }
                let known = before.is_none().then(|| self.in_skipping_lanes(value, condition?)).flatten();
                waiting = Some((from, known.or(mask)));
            }
            // A value that needs no merge is taken as it is, also where it is a constant.
            let reg = match mask {
                Some(Mask::All(_)) if mask == self.classify(value) => self.as_mask(phi, from, value),
                _ => self.in_register(phi, from, mask),
            };
            inputs.extend([reg.into(), from.into()]);
        }
        self.func.rewrite(phi, op::PHI, &inputs);
        // A generic result may carry flags that a machine instruction's may not.
        self.func.set_operand(phi, 0, Operand::Reg(result, gmir::RegUse::DEF));
        self.func.regs[result].constraint = Constraint::Class(self.target.mask_class());
        Ok(())
    }

    /// What `value` is in the lanes for which `condition` is false, if that tells.
    fn in_skipping_lanes(&self, value: Reg, condition: Reg) -> Option<Mask> {
        let func = &*self.func;
        let inverts = |outer: Reg, inner: Reg| {
            func.def_with(outer, op::G_XOR).is_some_and(|xor| {
                func.resolve(func.input(xor, 0)) == inner && func.constant(func.input(xor, 1)) == Some(-1)
            })
        };
        let condition = func.resolve(condition);
        let is_inverse = inverts(value, condition) || inverts(condition, value);
        (value == condition || is_inverse).then_some(Mask::All(is_inverse))
    }

    /// `None` stands for a mask of which no lane matters.
    fn classify(&self, value: Reg) -> Option<Mask> {
        let mask = self.func.constant(value).map_or(Mask::In(value), |constant| Mask::All(constant != 0));
        (!self.func.is_undef(value)).then_some(mask)
    }

    /// Merges at the end of `block`.
    fn merge(&mut self, user: Inst, block: Block, waiting: Option<Mask>, active: Option<Mask>) -> Option<Mask> {
        let Some((waiting, active)) = waiting.zip(active).filter(|(waiting, active)| waiting != active) else {
            return waiting.or(active);
        };
        fired(MERGE, self.func, user);
        let [waiting, active] = [waiting, active].map(|mask| match mask {
            Mask::In(reg) => Mask::In(self.as_mask(user, block, reg)),
            constant => constant,
        });
        let (target, first_new) = (self.target, self.func.regs.next_idx());
        let merged = target.merge_masks(&mut self.builder(user, block), waiting, active);
        (first_new.index()..self.func.regs.len()).for_each(|reg| self.facts.uniformity.set_divergent(reg.into()));
        Some(Mask::In(merged))
    }

    /// The mask in a register of the mask class, by the end of `block`.
    fn in_register(&mut self, user: Inst, block: Block, mask: Option<Mask>) -> Reg {
        let (opcode, constant) = match mask {
            Some(Mask::In(reg)) => return self.as_mask(user, block, reg),
            Some(Mask::All(value)) => (op::G_CONSTANT, Some(Operand::Imm(-i64::from(value)))),
            None => (op::IMPLICIT_DEF, None),
        };
        let result = self.new_mask();
        self.builder(user, block).inst(opcode, &[result], constant.as_slice());
        result
    }

    /// A divergent boolean takes the class itself. A uniform one may have scalar users, so it is copied.
    fn as_mask(&mut self, user: Inst, block: Block, value: Reg) -> Reg {
        match self.func.constraint(value) {
            Constraint::Class(_) => value,
            _ if self.facts.uniformity.is_divergent(value) => {
                self.func.regs[value].constraint = Constraint::Class(self.target.mask_class());
                value
            }
            _ => {
                let copy = self.new_mask();
                self.builder(user, block).inst(op::COPY, &[copy], &[value.into()]);
                copy
            }
        }
    }

    fn new_mask(&mut self) -> Reg {
        let mask = self.func.new_reg(Ty::S1, Constraint::Class(self.target.mask_class()));
        self.facts.uniformity.set_divergent(mask);
        mask
    }

    fn builder(&mut self, user: Inst, block: Block) -> Builder<'_> {
        let (at, origin) = (self.func.before_terminators(block), self.func.origin(user));
        Builder { constraint: Constraint::Class(self.target.mask_class()), ..Builder::at(self.func, at, origin) }
    }

    fn unstructured(&self, inst: Inst) -> Error {
        Error::unsupported(self.func, inst, "a boolean crosses divergent control flow that is not structured")
    }
}
