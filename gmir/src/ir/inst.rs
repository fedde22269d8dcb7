//! What a function stores for one instruction.

use std::ops::Range;

use super::*;

/// It fills one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct InstData {
    pub opcode: Opcode,
    /// Those of the opcode.
    pub props: Props,
    pub num_defs: u16,
    pub flags: InstFlags,
    pub first_operand: u32,
    pub num_operands: u32,
    /// The first memory operand's index times four, plus their number.
    pub memory: u32,
    pub origin: OriginId,
    pub plain: Option<Plain>,
    /// None once it has been erased.
    pub block: Packed<Block>,
    pub previous: Packed<Inst>,
    pub next: Packed<Inst>,
}

impl InstData {
    /// It has no place yet.
    #[inline(always)]
    pub fn new(opcode: Opcode, props: Props, num_defs: usize, operands: Range<usize>, origin: OriginId) -> InstData {
        InstData {
            opcode,
            props,
            num_defs: num_defs as u16,
            flags: InstFlags::empty(),
            first_operand: operands.start as u32,
            num_operands: (operands.end - operands.start) as u32,
            memory: 0,
            origin,
            plain: None,
            block: Packed::NONE,
            previous: Packed::NONE,
            next: Packed::NONE,
        }
    }

    #[inline]
    pub fn input_range(&self) -> Range<usize> {
        self.first_operand as usize + usize::from(self.num_defs)..self.operand_range().end
    }

    #[inline]
    pub fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.num_operands as usize
    }

    /// Brings [`plain`](Self::plain) up to date with the instruction's operands.
    #[inline(always)]
    pub fn summarize(&mut self, operands: &[Operand]) {
        let may_be_plain = InstData::may_be_plain(self.opcode, self.props, self.num_defs);
        self.plain = if may_be_plain { Plain::of(operands) } else { None };
    }

    #[inline(always)]
    pub fn may_be_plain(opcode: Opcode, props: Props, num_defs: u16) -> bool {
        num_defs == 1 && (props.contains(Props::GENERIC) || opcode == op::COPY)
    }
}

/// The registers of a generic instruction or copy that has one result and reads at most three values, as nine in ten
/// do. They are kept beside the opcode, so that a walk over the function need not decode operands.
#[derive(Clone, Copy, Debug)]
pub struct Plain {
    pub result: Reg,
    /// What it reads, filled up with the first of them, or else with the result. So "any" and "all" need no loop.
    pub padded_reads: [Reg; 3],
    num_reads: u8,
    /// It has no other inputs, such as a predicate or an immediate.
    pub has_only_regs: bool,
}

impl Plain {
    #[inline(always)]
    pub(super) fn of_regs<const N: usize>(result: Reg, reads: [Reg; N]) -> Plain {
        let padded_reads = std::array::from_fn(|index| reads[if index < N { index } else { 0 }]);
        Plain { result, padded_reads, num_reads: N as u8, has_only_regs: true }
    }

    #[inline(always)]
    pub(super) fn of_constant(result: Reg) -> Plain {
        Plain { result, padded_reads: [result; 3], num_reads: 0, has_only_regs: false }
    }

    #[inline(always)]
    pub(super) fn of(operands: &[Operand]) -> Option<Plain> {
        const UNUSUAL: RegFlags = RegFlags::DEF.union(RegFlags::IMPLICIT).union(RegFlags::UNDEF).union(RegFlags::DEBUG);
        let &[Operand::Reg(result, RegUse { sub: SubReg::WHOLE, .. }), ref inputs @ ..] = operands else { return None };
        let (mut reads, mut count) = ([result; 3], 0);
        for input in inputs {
            if let Operand::Reg(reg, how) = *input {
                if how.sub != SubReg::WHOLE || how.flags.intersects(UNUSUAL) {
                    return None;
                }
                *reads.get_mut(count)? = reg;
                count += 1;
            }
        }
        let padded_reads = [reads[0], reads[usize::from(count > 1)], reads[2 * usize::from(count > 2)]];
        Some(Plain { result, padded_reads, num_reads: count as u8, has_only_regs: count == inputs.len() })
    }

    #[inline]
    pub fn reads(&self) -> &[Reg] {
        &self.padded_reads[..usize::from(self.num_reads & 3)]
    }
}
