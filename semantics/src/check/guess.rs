//! Works back from the condition of a branch to the loads and arguments that would change it.
//!
//! Each instruction on the way is inverted in one of its inputs, with the others as they were in an earlier run. That
//! ignores all other ways in which those loads matter, so it is a guess, which the next run confirms or not.

use gmir::{Block, FloatFormat, Function, Inst, IntPredicate, Operand, Props, Reg, bits::mask, op};
use index_vec::IndexVec;

use super::Rng;
use super::inputs::Patch;
use super::steer::Edge;
use super::trace::Trace;
use crate::{Value, Word};

/// How many instructions one guess looks at, which also bounds its recursion.
const MAX_STEPS: u32 = 300;
const PHI_HEIGHT: u32 = 8;
/// An input that is so much further from its sources than the other, as a hash is, is not worth inverting.
const HOPELESS_HEIGHT: u32 = 40;

pub(super) struct Guesser<'a> {
    func: &'a Function,
    /// The longest chain of instructions from a load or an argument; `None` if the value depends on neither.
    heights: IndexVec<Reg, Option<u32>>,
}

impl<'a> Guesser<'a> {
    pub fn new(func: &'a Function) -> Self {
        let mut heights: IndexVec<Reg, Option<u32>> = index_vec::index_vec![None; func.regs.len()];
        // The second sweep passes heights round loops.
        for inst in func.all_insts().chain(func.all_insts()) {
            let above = func.used_regs(inst).filter_map(|input| heights[input]).max().map(|height| height + 1);
            // Even a phi of constants depends on the branches before it.
            let above = above.or(func.opcode(inst).is_phi().then_some(PHI_HEIGHT));
            func.defined_regs(inst).for_each(|reg| heights[reg] = if is_source(func, inst) { Some(0) } else { above });
        }
        Guesser { func, heights }
    }

    /// Inputs with which the run of `trace` might take the edge.
    pub fn guess(&self, trace: &Trace, rng: &mut Rng, edge: Edge) -> Vec<Patch> {
        self.guess_value(trace, rng, edge.condition, Word::constant(1, edge.wanted.into()))
    }

    /// Inputs that might give a register this value.
    pub fn guess_value(&self, trace: &Trace, rng: &mut Rng, reg: Reg, value: Word) -> Vec<Patch> {
        let mut guess = Guess { func: self.func, heights: &self.heights, trace, rng, patches: Vec::new(), steps: 0 };
        guess.want(reg, 0, value);
        guess.patches
    }
}

fn is_source(func: &Function, inst: Inst) -> bool {
    match func.opcode(inst) {
        op::COPY => func.inputs(inst)[0].phys().is_some(),
        _ => func.info(inst).has(Props::LOAD) && func.memory(inst).is_some(),
    }
}

struct Guess<'a> {
    func: &'a Function,
    heights: &'a IndexVec<Reg, Option<u32>>,
    trace: &'a Trace,
    rng: &'a mut Rng,
    patches: Vec<Patch>,
    steps: u32,
}

impl Guess<'_> {
    /// What the earlier run had there.
    fn value(&self, reg: Reg, offset: u32, width: u32) -> Word {
        self.trace.value(reg, offset, width).unwrap_or(Word::constant(width, 0))
    }

    fn want_edge(&mut self, edge: Edge) -> bool {
        self.want(edge.condition, 0, Word::constant(1, edge.wanted.into()))
    }

    /// Asks that control pass from one block to the next.
    fn want_path(&mut self, from: Block, to: Block) -> bool {
        self.steps += 1;
        let func = self.func;
        let edge = Edge::between(func, from, to).filter(|edge| self.trace.truth(edge.condition) != Some(edge.wanted));
        match func.predecessors(from) {
            _ if self.trace.has_entered(func, from) && func.terminators(from).next().is_some() => {
                edge.is_some_and(|edge| self.want_edge(edge))
            }
            earlier if earlier.is_empty() || self.steps >= MAX_STEPS => false,
            earlier => {
                let entered = earlier.iter().copied().find(|&block| self.trace.has_entered(func, block));
                let before = entered.unwrap_or_else(|| self.rng.pick(earlier));
                self.want_path(before, from)
            }
        }
    }

    /// Either the input that the phi had gets the value, or control comes from an input that may have it.
    fn want_phi(&mut self, phi: Inst, offset: u32, value: Word) -> bool {
        let (func, trace, width) = (self.func, self.trace, value.width());
        let had = trace.value(func.result(phi, 0), offset, width);
        let mut incoming = Vec::from_iter(func.incoming(phi).filter(|&(reg, _)| !func.is_undef(reg)));
        let first = self.rng.below(incoming.len() as u32);
        incoming.rotate_left(first as usize);
        let was_taken = |&(reg, from): &(Reg, Block)| {
            trace.has_entered(func, from)
                && trace.value(reg, offset, width).zip(had).is_none_or(|(own, had)| own == had)
        };
        let is_bold = self.rng.one_in(4);
        incoming.sort_by_key(|input| was_taken(input) == is_bold);
        incoming.into_iter().any(|input @ (reg, from)| {
            let constant = func.unsigned_constant(reg).filter(|_| offset == 0).map(|bits| value.like(bits));
            match constant.or(trace.value(reg, offset, width)) {
                Some(own) if own == value => self.want_path(from, func.block_of(phi)),
                _ if constant.is_some() => false,
                _ if was_taken(&input) => self.want(reg, offset, value),
                _ => self.want(reg, offset, value) && self.want_path(from, func.block_of(phi)),
            }
        })
    }

    /// The positions of the inputs to try, mostly with the one that is nearer to its sources first.
    fn easier_first(&mut self, inputs: [Reg; 2]) -> Vec<usize> {
        let heights = inputs.map(|reg| self.heights[reg].unwrap_or(u32::MAX));
        let easier = usize::from(heights[1] < heights[0]);
        match heights[0].abs_diff(heights[1]) > HOPELESS_HEIGHT {
            true => vec![easier],
            false if self.rng.one_in(4) => vec![1 - easier, easier],
            false => vec![easier, 1 - easier],
        }
    }

    /// Asks that `reg` have `value` from bit `offset` on, and says whether that led to a source.
    fn want(&mut self, reg: Reg, offset: u32, value: Word) -> bool {
        self.steps += 1;
        let (func, ty) = (self.func, self.func.ty(reg));
        let is_open = self.steps < MAX_STEPS && self.heights[reg].is_some() && offset < ty.bits();
        let Some(inst) = func.def(reg).filter(|_| is_open) else { return false };
        let (opcode, value) = (func.opcode(inst), value.zext(value.width().min(ty.bits() - offset)));
        if is_source(func, inst) {
            self.patch(reg, offset, value);
            return true;
        }
        let inputs = Vec::from_iter(func.used_regs(inst));
        let part = if opcode.is_merge_like() { ty.bits() / inputs.len() as u32 } else { ty.element_bits() };
        let (index, within) = (offset / part, offset % part);
        if within + value.width() > part {
            let (low, high) = (value.zext(part - within), value.extract(part - within, value.width() + within - part));
            return self.want(reg, offset, low) | self.want(reg, offset + low.width(), high);
        }
        match opcode {
            _ if opcode.is_merge_like() => self.want(inputs[index as usize], within, value),
            _ if opcode.is_phi() => self.want_phi(inst, offset, value),
            op::COPY | op::G_BITCAST => self.want(inputs[0], offset, value),
            op::G_UNMERGE_VALUES => {
                self.want(inputs[0], func.result_index(reg).unwrap_or(0) as u32 * ty.bits() + offset, value)
            }
            op::G_EXTRACT_VECTOR_ELT => {
                let chosen = self.value(inputs[1], 0, 10).bits() as u32;
                self.want(inputs[0], chosen * part + within, value)
            }
            op::G_INSERT_VECTOR_ELT if self.value(inputs[2], 0, 10).bits() == index.into() => {
                self.want(inputs[1], within, value)
            }
            op::G_INSERT_VECTOR_ELT => self.want(inputs[0], offset, value),
            op::G_SHUFFLE_VECTOR => {
                let Operand::ShuffleMask(choices) = func.inputs(inst)[2] else { return false };
                let (chosen, count) = (func.words(choices)[index as usize] as u32, func.ty(inputs[0]).lanes());
                chosen < 2 * count
                    && self.want(inputs[(chosen / count) as usize], chosen % count * part + within, value)
            }
            // Structured control flow passes its condition on, but the second half of an if-else gets the other lanes.
            _ if opcode.is_intrinsic() && func.num_results(inst) == 2 && func.info(inst).has(Props::SIDE_EFFECTS) => {
                let is_mask = func.result_index(reg) == Some(1);
                self.want(inputs[0], 0, value.bit(0) ^ Word::constant(1, is_mask.into()))
            }
            _ => {
                let width = part.min(64);
                let around =
                    self.value(reg, index * part, width) & !(Word::constant(width, mask(value.width())) << within);
                let element = Element { inst, index };
                within < width && self.want_element(element, &inputs, around | value.zext(width) << within)
            }
        }
    }

    fn patch(&mut self, reg: Reg, offset: u32, value: Word) {
        let [bits, chosen] = [value.bits(), mask(value.width())].map(|bits| u128::from(bits) << (offset % 32));
        for word in (0..3).filter(|word| (chosen >> (32 * word)) as u32 != 0) {
            let [bits, chosen] = [bits, chosen].map(|bits| (bits >> (32 * word)) as u32);
            let (reg, word) = self.trace.origin(reg, offset / 32 + word);
            self.patches.push(Patch { reg, word, bits, chosen });
        }
    }

    /// Where an input has the element.
    fn place(&self, element: Element, input: Reg) -> (u32, u32) {
        let ty = self.func.ty(input);
        (if ty.is_vector() { element.index * ty.element_bits() } else { 0 }, ty.element_bits().min(64))
    }

    fn input(&self, element: Element, input: Reg) -> Word {
        let (offset, width) = self.place(element, input);
        self.value(input, offset, width)
    }

    /// Whether the input had that value already, or might now get it.
    fn want_input(&mut self, element: Element, input: Reg, value: Word) -> bool {
        let (offset, width) = self.place(element, input);
        self.input(element, input) == value.sext(width) || self.want(input, offset, value.sext(width))
    }

    fn want_element(&mut self, element: Element, inputs: &[Reg], value: Word) -> bool {
        let (func, opcode, width) = (self.func, self.func.opcode(element.inst), value.width());
        match (opcode, inputs) {
            (op::G_ICMP, &[a, b]) => self.want_comparison(element, [a, b], value.bit(0)),
            (op::G_FCMP | op::G_IS_FPCLASS, _) => self.want_float(element, inputs),
            (op::G_SELECT, &[condition, if_set, if_clear]) => {
                let is_set = self.input(element, condition).bit(0);
                let has_it = [if_clear, if_set].map(|arm| self.input(element, arm) == value);
                let sides = if has_it[(!is_set).bits() as usize] || self.rng.one_in(4) {
                    [!is_set, is_set]
                } else {
                    [is_set, !is_set]
                };
                sides.into_iter().any(|side| {
                    self.want_input(element, [if_clear, if_set][side.bits() as usize], value)
                        && self.want_input(element, condition, side)
                })
            }
            (op::G_TRUNC, &[input]) if width == 1 => self.want(input, self.place(element, input).0, value),
            (op::G_TRUNC, &[input]) => self.want_input(element, input, value.zext(64)),
            (op::G_BSWAP, &[input]) => {
                let swapped = Word::constant(64, value.bits().swap_bytes()).extract(64 - width, width);
                self.want_input(element, input, swapped)
            }
            (op::G_FSHL | op::G_ROTL | op::G_FSHR | op::G_ROTR, &[input, .., amount]) => {
                let by = (self.input(element, amount).bits() % u64::from(width)) as u32;
                let by = if matches!(opcode, op::G_FSHL | op::G_ROTL) { by } else { width - by };
                self.want_input(element, input, value.concat(value).extract(by, width))
            }
            (_, &[a, b]) if func.info(element.inst).has(Props::LANEWISE) => self.want_binary(element, [a, b], value),
            _ => inputs
                .iter()
                .any(|&input| self.want(input, self.place(element, input).0, value.sext(self.place(element, input).1))),
        }
    }

    fn want_binary(&mut self, element: Element, inputs: [Reg; 2], value: Word) -> bool {
        let opcode = self.func.opcode(element.inst);
        let now = inputs.map(|input| self.input(element, input).zext(value.width()));
        let needs_both = match opcode {
            op::G_AND => now.iter().all(|&input| input & value != value),
            op::G_OR => now.iter().all(|&input| input | value != value),
            op::G_SMIN | op::G_UMIN | op::G_SMAX | op::G_UMAX => self.rng.one_in(2),
            _ => false,
        };
        if needs_both {
            return self.want_input(element, inputs[0], value) | self.want_input(element, inputs[1], value);
        }
        self.easier_first(inputs).into_iter().any(|side| {
            let (own, other) = (now[side], now[1 - side]);
            let inverse = match (opcode, side) {
                (op::G_ADD | op::G_PTR_ADD, _) => value - other,
                (op::G_SUB, 0) => value + other,
                (op::G_SUB, _) => other - value,
                (op::G_XOR, _) => value ^ other,
                (op::G_AND, _) if other & value == value => value | own & !other,
                (op::G_OR, _) if other | value == value => value & !other | own & other,
                (op::G_AND | op::G_OR, _) => return false,
                (op::G_SHL, 0) => value.shift_right_signed(other),
                (op::G_LSHR | op::G_ASHR, 0) => value.shift_left(other),
                (op::G_UDIV | op::G_SDIV, 0) => value * other,
                (op::G_MUL, _) if other.bits() != 0 => value.like(value.bits().div_ceil(other.bits())),
                (op::G_MUL, _) => {
                    return self.want_input(element, inputs[1 - side], value.like(1))
                        & self.want_input(element, inputs[side], value);
                }
                (op::G_UREM | op::G_SREM, 1) => value + value.like(1),
                (op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_UDIV | op::G_SDIV, 1) => value.like(1),
                _ => value,
            };
            inverse != own && self.want_input(element, inputs[side], inverse)
        })
    }

    fn want_comparison(&mut self, element: Element, inputs: [Reg; 2], wanted: Word) -> bool {
        let Operand::IntPredicate(predicate) = self.func.inputs(element.inst)[0] else { return false };
        let now = inputs.map(|input| self.input(element, input));
        self.easier_first(inputs).into_iter().any(|side| {
            let (other, far) = (now[1 - side], self.rng.pick(&[0, 0, 0, 0, 1, 1, 1, 2, 4, 16, 64]));
            let holds = |&value: &Word| {
                let [a, b] = if side == 0 { [value, other] } else { [other, value] };
                a.compare(predicate, b) == wanted
            };
            // Small numbers keep loops short, so an unequal one is best taken near zero.
            let tested = self.tested_bits(element, inputs[side]).filter(|_| other.bits() == 0);
            let small = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne).then(|| other.like(far.max(1) as u64));
            let near = [far, -far, 0, 1, -1].map(|distance: i64| other + other.like(distance as u64));
            tested
                .into_iter()
                .chain(small)
                .chain(near)
                .find(holds)
                .is_some_and(|value| self.want_input(element, inputs[side], value))
        })
    }

    /// If `reg` is an `and`, the bits that it tests in the easier of its inputs.
    fn tested_bits(&mut self, element: Element, reg: Reg) -> Option<Word> {
        let inputs = self.func.input_regs(self.func.def(reg).filter(|&def| self.func.opcode(def) == op::G_AND)?);
        let mask = inputs[1 - self.easier_first(inputs)[0]];
        Some(self.input(element, mask)).filter(|_| self.heights[mask].is_some())
    }

    /// Makes a float, or one that it comes from, a value that the comparison may single out.
    fn want_float(&mut self, element: Element, inputs: &[Reg]) -> bool {
        let Some(format) = FloatFormat::of_width(self.func.ty(inputs[0]).element_bits()) else { return false };
        let pair = [inputs[0], inputs[inputs.len() - 1]];
        self.easier_first(pair).into_iter().any(|side| {
            let other = format.decode(self.input(element, pair[1 - side]).bits());
            let choices = [
                other,
                other,
                other * 2.0,
                other / 2.0,
                other + 1.0,
                other - 1.0,
                -other,
                0.0,
                1e-30,
                1e30,
                f64::INFINITY,
                f64::NAN,
            ];
            let value = Word::constant(format.bits(), format.encode(self.rng.pick(&choices)));
            self.want(pair[side], self.place(element, pair[side]).0, value)
        })
    }
}

/// One element of what an instruction computes.
#[derive(Clone, Copy)]
struct Element {
    inst: Inst,
    index: u32,
}
