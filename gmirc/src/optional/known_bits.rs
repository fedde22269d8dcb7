//! `print<gisel-value-tracking>`: what is known of the bits of each value, in the layout of LLVM 22.

use std::collections::HashMap;
use std::iter;

use gmir::analysis::BitsCache;
use gmir::op::*;
use gmir::text::Dump;
use gmir::{Function, Inst, Operand, PassContext, Reg, Target};

pub(super) fn print<T: Target>(function: &Function, context: &mut PassContext<'_, T>) -> String {
    let typed_results = |inst| {
        let results = function.results(inst).iter().filter_map(|result| result.reg());
        results.filter(|&reg| !function.ty(reg).is_none()).map(move |reg| (inst, reg))
    };
    let mut tracker = Tracker { function, target: context.target, cache: context.bits, values: HashMap::new() };
    // With definitions before their users, each question builds on earlier answers and sees to any depth.
    for &block in context.analyses.cfg(function).order() {
        function.insts(block).flat_map(typed_results).for_each(|(inst, reg)| tracker.track(inst, reg));
    }
    let (mut dump, mut text) = (Dump::new(function, context.module), format!("name: @{}\n", function.name));
    for (_, reg) in function.all_insts().flat_map(typed_results) {
        let Bits { bits, sign_bits } = &tracker.values[&reg];
        let digits = String::from_iter(bits.iter().rev().map(|bit| bit.map_or('?', |bit| if bit { '1' } else { '0' })));
        text += &format!("  {} KnownBits:{digits} SignBits:{sign_bits}\n", dump.constrained_register(reg));
    }
    text
}

/// Of one lane, from the lowest up.
#[derive(Clone)]
struct Bits {
    bits: Vec<Option<bool>>,
    sign_bits: usize,
}

impl Bits {
    fn new(bits: impl Iterator<Item = Option<bool>>, width: usize, sign_bits: usize) -> Bits {
        let bits = Vec::from_iter(bits.chain(iter::repeat(None)).take(width));
        let known_alike = bits.iter().rev().take_while(|&bit| bit.is_some() && Some(bit) == bits.last()).count();
        Bits { bits, sign_bits: sign_bits.max(known_alike).max(1) }
    }

    fn iter(&self) -> impl Iterator<Item = Option<bool>> {
        self.bits.iter().copied()
    }
}

struct Tracker<'a> {
    function: &'a Function,
    target: &'a dyn Target,
    cache: &'a mut BitsCache,
    values: HashMap<Reg, Bits>,
}

impl Tracker<'_> {
    fn track(&mut self, inst: Inst, reg: Reg) {
        let width = self.function.ty(reg).element_bits() as usize;
        let known = self.cache.known(self.function, self.target, reg);
        let bit = |index: usize| ((known.zeros | known.ones) >> index & 1 == 1).then_some(known.ones >> index & 1 == 1);
        let mut value = Bits::new((0..width.min(64)).map(bit), width, known.sign_bits() as usize);
        if let Some(moved) = self.moved_bits(inst, reg, width) {
            let sign_bits = value.sign_bits.max(moved.sign_bits);
            value = Bits::new(value.iter().zip(moved.iter()).map(|(a, b)| a.or(b)), width, sign_bits);
        }
        self.values.insert(reg, value);
    }

    /// The passes' analysis ends at 64 bits. This follows wider values through what only moves or masks their bits.
    fn moved_bits(&self, inst: Inst, reg: Reg, width: usize) -> Option<Bits> {
        let (function, opcode) = (self.function, self.function.opcode(inst));
        let inputs = function.used_regs(inst).map(|input| self.values.get(&input)).collect::<Option<Vec<_>>>()?;
        let is_scalar = |reg| !function.ty(reg).is_vector();
        let all_scalar = is_scalar(reg) && function.used_regs(inst).all(is_scalar);
        let of = |bits: &mut dyn Iterator<Item = Option<bool>>| Bits::new(bits, width, 1);
        Some(match (opcode, &inputs[..]) {
            (G_CONSTANT, _) => of(&mut (0..).map(|index: usize| match function.inputs(inst)[0] {
                Operand::Imm(value) => Some(value >> index.min(63) & 1 == 1),
                Operand::WideImm(words) => Some(function.words(words)[index / 64] >> (index % 64) & 1 == 1),
                _ => None,
            })),
            (COPY, &[source]) if function.copied_from(reg).is_some() && source.bits.len() == width => source.clone(),
            (G_TRUNC, [source]) => {
                Bits::new(source.iter(), width, (source.sign_bits + width).saturating_sub(source.bits.len()))
            }
            (G_ANYEXT, [source]) => of(&mut source.iter()),
            (G_ZEXT | G_PTRTOINT | G_INTTOPTR, [source]) => of(&mut source.iter().chain(iter::repeat(Some(false)))),
            (G_SEXT, [source]) => {
                let sign = iter::repeat(*source.bits.last()?);
                Bits::new(source.iter().chain(sign), width, source.sign_bits + width - source.bits.len())
            }
            (G_MERGE_VALUES, parts) => of(&mut parts.iter().flat_map(|part| part.iter())),
            (G_UNMERGE_VALUES, [whole]) if all_scalar => {
                of(&mut whole.iter().skip(width * function.result_index(reg)?))
            }
            (G_AND | G_OR | G_XOR, [a, b]) => of(&mut a.iter().zip(b.iter()).map(|bits| match (opcode, bits) {
                (G_AND, (Some(false), _) | (_, Some(false))) => Some(false),
                (G_OR, (Some(true), _) | (_, Some(true))) => Some(true),
                (G_XOR, (a, b)) => Some(a? != b?),
                (_, (a, b)) => a.and(b),
            })),
            _ => return None,
        })
    }
}
