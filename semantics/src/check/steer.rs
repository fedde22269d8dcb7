//! Finds inputs that lead where no trial has been.
//!
//! It picks an edge from a block that has been reached to one that has not, and works back from the condition of the
//! branch: through logic to the comparisons that must change, and through arithmetic to the loads and arguments that
//! feed them. What it finds is a guess, which the next run confirms or not.

use gmir::{Block, Function, Inst, IntPredicate, Operand, Props, Reg, op};
use hashbrown::HashMap;

use super::Rng;
use super::inputs::{Patch, Trial};
use crate::{Value, Word};

/// What a run of the first side did in the function itself.
#[derive(Clone, Default)]
pub(super) struct Trace {
    /// By instruction id.
    pub reached: Vec<bool>,
    /// The operands of each integer comparison, in one lane when it first ran.
    pub comparisons: HashMap<Inst, [Word; 2]>,
    /// The instructions that all lanes have executed together.
    pub work: u64,
}

pub(super) struct Steering<'a> {
    func: &'a Function,
    reached: Vec<bool>,
    /// The trials that reached something new.
    pool: Vec<(Trial, Trace)>,
    attempts: HashMap<Block, u32>,
}

const MAX_ATTEMPTS: u32 = 10;
/// How many instructions one guess looks at.
const MAX_STEPS: u32 = 200;

impl<'a> Steering<'a> {
    pub fn new(func: &'a Function) -> Self {
        Steering { func, reached: vec![false; func.num_inst_ids()], pool: Vec::new(), attempts: HashMap::new() }
    }

    /// The instructions that count: a phi is part of an edge, and a debug instruction does nothing.
    fn counted(&self, block: Block) -> impl Iterator<Item = Inst> {
        let func = self.func;
        func.insts(block).filter(|&inst| !func.opcode(inst).is_phi() && !func.info(inst).has(Props::DEBUG))
    }

    /// How many instructions have been reached, and how many there are.
    pub fn share(&self) -> (usize, usize) {
        let all = self.func.layout().flat_map(|block| self.counted(block));
        all.fold((0, 0), |(reached, total), inst| (reached + usize::from(self.reached[inst.index()]), total + 1))
    }

    pub fn is_new(&self, trace: &Trace) -> bool {
        std::iter::zip(&trace.reached, &self.reached).any(|(&now, &before)| now && !before)
    }

    pub fn record(&mut self, trial: Trial, trace: Trace) {
        if self.is_new(&trace) {
            std::iter::zip(&mut self.reached, &trace.reached).for_each(|(before, &now)| *before |= now);
            self.pool.push((trial, trace));
        }
    }

    /// `None` when every edge has been taken or given up.
    pub fn next_trial(&mut self, rng: &mut Rng) -> Option<Trial> {
        loop {
            let (branch, wanted, target) = self.best_edge(rng)?;
            *self.attempts.entry(target).or_default() += 1;
            let parents = Vec::from_iter(self.pool.iter().filter(|(_, trace)| trace.reached[branch.index()]));
            let (parent, trace) = rng.pick(&parents);
            let mut guess = Guess { func: self.func, trace, rng, patches: Vec::new(), steps: 0 };
            guess.want_truth(self.func.input(branch, 0), wanted);
            let (mut trial, patches) = (parent.clone(), guess.patches);
            if patches.is_empty() || rng.one_in(8) {
                trial.seed = rng.word();
                *self.attempts.entry(target).or_default() += 2;
            } else if patches.iter().all(|patch| trial.patches.last_chunk().is_some_and(|[last]| last == patch)) {
                continue;
            }
            trial.patches.extend(patches);
            return Some(trial);
        }
    }

    /// The branch with the most unreached code behind it for the attempts so far, and the way that it should go.
    fn best_edge(&self, rng: &mut Rng) -> Option<(Inst, bool, Block)> {
        let func = self.func;
        let (mut best, mut unreached) = (None, 0);
        for block in Vec::from_iter(func.layout()).into_iter().rev() {
            let Some(first) = self.counted(block).next() else { continue };
            if self.reached[first.index()] {
                unreached = 0;
                continue;
            }
            unreached += self.counted(block).count() as u32;
            let attempts = self.attempts.get(&block).copied().unwrap_or(0);
            let score = f64::from(unreached) / f64::from((attempts + 1).pow(3)) + f64::from(rng.below(100)) * 1e-6;
            for &from in func.predecessors(block).iter().filter(|_| attempts < MAX_ATTEMPTS) {
                let branch = func
                    .terminators(from)
                    .find(|&inst| func.opcode(inst) == op::G_BRCOND && self.reached[inst.index()]);
                if let Some(branch) = branch.filter(|_| best.is_none_or(|(most, _)| score > most)) {
                    best = Some((score, (branch, func.inputs(branch)[1].block() == Some(block), block)));
                }
            }
        }
        best.map(|(_, edge)| edge)
    }
}

struct Guess<'a> {
    func: &'a Function,
    trace: &'a Trace,
    rng: &'a mut Rng,
    patches: Vec<Patch>,
    steps: u32,
}

impl Guess<'_> {
    /// The instruction that defines `reg`, and those of its inputs that are not constant.
    fn step(&mut self, reg: Reg) -> Option<(Inst, Vec<Reg>)> {
        self.steps += 1;
        let func = self.func;
        let inst = func.def(reg).filter(|_| self.steps < MAX_STEPS)?;
        Some((
            inst,
            func.used_regs(inst).filter(|&input| func.constant(input).is_none() && !func.is_undef(input)).collect(),
        ))
    }

    fn want_truth(&mut self, reg: Reg, wanted: bool) {
        let func = self.func;
        let Some((inst, inputs)) = self.step(reg).filter(|(_, inputs)| !inputs.is_empty()) else { return };
        let any = self.rng.pick(&inputs);
        match func.opcode(inst) {
            op::G_ICMP => self.want_comparison(inst, wanted),
            op::G_FCMP | op::G_IS_FPCLASS => self.want_float(any),
            op::G_TRUNC => _ = self.want_value(any, 0, wanted.into(), 0),
            op::G_XOR if inputs.len() == 1 => {
                let inverts = func.used_regs(inst).any(|input| func.constant(input) == Some(-1));
                self.want_truth(any, wanted != inverts);
            }
            opcode @ (op::G_AND | op::G_OR) if wanted == (opcode == op::G_AND) => {
                inputs.into_iter().for_each(|input| self.want_truth(input, wanted));
            }
            // An intrinsic that passes on a mask may invert it, as the second half of an if-else does.
            opcode if opcode.is_intrinsic() && func.ty(inputs[0]).bits() != 1 => {
                let wanted = wanted != self.rng.one_in(2);
                self.want_truth(inputs[0], wanted);
            }
            opcode if opcode.is_intrinsic() => self.want_truth(inputs[0], wanted),
            _ => self.want_truth(any, wanted),
        }
    }

    fn want_comparison(&mut self, inst: Inst, wanted: bool) {
        let (Some(&operands), Operand::IntPredicate(predicate)) =
            (self.trace.comparisons.get(&inst), self.func.inputs(inst)[0])
        else {
            return;
        };
        let holds = |[a, b]: [Word; 2]| a.compare(predicate, b).known() == Some(wanted.into());
        if holds(operands) {
            return;
        }
        let first = self.rng.below(2) as usize;
        for side in [first, 1 - first] {
            let (other, far) = (operands[1 - side], self.rng.pick(&[1, 1, 4, 16, 64]));
            let with = |value| if side == 0 { [value, other] } else { [other, value] };
            let mut distances = [far, -far, 0, 1, -1].into_iter();
            let Some(distance) = distances.find(|&distance| holds(with(other + other.like(distance as u64)))) else {
                continue;
            };
            // Where lanes differ, one run takes many cases of a switch.
            let spread =
                if predicate == IntPredicate::Eq || self.rng.one_in(2) { 0 } else { self.rng.pick(&[3, 15, 63]) };
            let value = (other + other.like(distance as u64)).sext(64).bits();
            if self.want_value(self.func.input(inst, 1 + side), 0, value, spread) {
                return;
            }
        }
    }

    /// Makes a float, or one that it comes from, a value that comparisons single out.
    fn want_float(&mut self, reg: Reg) {
        let Some(format) = gmir::FloatFormat::of_width(self.func.ty(reg).bits()) else { return };
        let value = self.rng.pick(&[0.0, 0.0, 1.0, -1.0, 1e-30, 1e4, 1e30, f64::INFINITY, f64::NAN]);
        self.want_value(reg, 0, format.encode(value), 0);
    }

    /// Asks that `reg` have `value` from bit `offset` on, and says whether that led to an input.
    fn want_value(&mut self, reg: Reg, offset: u32, value: u64, spread: u32) -> bool {
        let func = self.func;
        let Some((inst, mut inputs)) = self.step(reg) else { return false };
        let (opcode, ty) = (func.opcode(inst), func.ty(reg));
        let is_argument = opcode == op::COPY && func.inputs(inst)[0].phys().is_some();
        if is_argument || func.info(inst).has(Props::LOAD) && !opcode.is_intrinsic() {
            let words = ty.element_bits().div_ceil(32).min(2).min(ty.bits().div_ceil(32).saturating_sub(offset / 32));
            self.patches.extend((0..words).map(|word| Patch {
                reg,
                word: offset / 32 + word,
                value: (value << (offset % 32) >> (32 * word)) as u32,
                spread: if word == 0 { spread } else { 0 },
            }));
            return true;
        }
        let constant =
            func.used_regs(inst).next_back().and_then(|last| func.constant(last)).map(|constant| constant as u64);
        let (offset, value, spread) = match (opcode, constant) {
            (op::G_ADD, Some(addend)) => (offset, value.wrapping_sub(addend), spread),
            (op::G_SUB, Some(subtrahend)) => (offset, value.wrapping_add(subtrahend), spread),
            (op::G_XOR, Some(bits)) => (offset, value ^ bits, spread),
            (op::G_LSHR | op::G_ASHR, Some(by @ ..32)) => {
                (offset, value << by, spread.saturating_mul(1 << by).min(1 << 30))
            }
            (op::G_SHL, Some(by @ ..64)) => (offset, value.div_ceil(1 << by), spread >> by.min(31)),
            (op::G_UDIV | op::G_SDIV, Some(divisor)) => (offset, value.wrapping_mul(divisor), spread),
            (op::G_MUL, Some(factor @ 1..)) => (offset, value.div_ceil(factor), spread),
            (op::G_EXTRACT_VECTOR_ELT, Some(index @ ..256)) => (offset + index as u32 * ty.bits(), value, spread),
            (op::G_UNMERGE_VALUES, _) => {
                (offset + func.result_index(reg).unwrap_or(0) as u32 * ty.bits(), value, spread)
            }
            (op::G_UBFX, _) => {
                inputs.truncate(1);
                (offset, value << func.constant(func.input(inst, 1)).unwrap_or(0).clamp(0, 63), spread)
            }
            _ if opcode.is_merge_like() => {
                let bits = func.ty(func.input(inst, 0)).bits();
                let part = func.used_regs(inst).nth((offset / bits) as usize);
                return part.is_some_and(|part| self.want_value(part, offset % bits, value, spread));
            }
            _ => (offset, value, spread),
        };
        inputs.retain(|&input| func.ty(input).bits() != 1);
        if matches!(opcode, op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX | op::G_AND) {
            return inputs.into_iter().filter(|&input| self.want_value(input, offset, value, spread)).count() > 0;
        }
        if inputs.len() > 1 && !matches!(opcode, op::G_SUB | op::G_SHL | op::G_LSHR | op::G_UDIV | op::G_SDIV) {
            let first = self.rng.below(inputs.len() as u32) as usize;
            inputs.rotate_left(first);
        }
        let Some(chosen) = inputs.iter().position(|&input| self.want_value(input, offset, value, spread)) else {
            return false;
        };
        // The other operand is best made neutral.
        if matches!(opcode, op::G_ADD | op::G_SUB | op::G_OR | op::G_XOR | op::G_MUL)
            && inputs.len() == 2
            && self.rng.one_in(2)
        {
            self.want_value(inputs[1 - chosen], offset, (opcode == op::G_MUL).into(), 0);
        }
        true
    }
}
