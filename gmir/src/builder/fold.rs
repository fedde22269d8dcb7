//! Folding integer arithmetic on constants and neutral elements. The result is an input or a constant of its type.

use super::Builder;
use crate::bits::{mask, sign_extend};
use crate::op::*;
use crate::{Function, Opcode, Operand, Plain, Props, Reg, Ty};

pub(super) const fn is_arithmetic(opcode: Opcode) -> bool {
    G_ADD.0 <= opcode.0 && opcode.0 <= G_CTPOP.0 || matches!(opcode, G_SELECT | G_ICMP | G_SEXT_INREG)
}

/// A fold needs constants only, a neutral element, or two equal inputs.
#[inline(always)]
pub(super) fn has_chance(func: &Function, opcode: Opcode, &Plain { padded_reads: [a, b, c], .. }: &Plain) -> bool {
    let is_neutral = |reg| matches!(func.constant(reg), Some(-1..=1));
    match (opcode, func.may_be_constant(a), func.may_be_constant(b)) {
        (G_SELECT, is_decided, _) => is_decided || b == c,
        (G_FSHL | G_FSHR, ..) => func.unsigned_constant(c).is_some_and(|by| by % u64::from(func.ty(a).bits()) == 0),
        (_, true, true) => true,
        (G_ICMP | G_SEXT_INREG, ..) => false,
        (_, true, false) => is_neutral(a),
        (_, false, true) => is_neutral(b),
        (_, false, false) => a == b,
    }
}

impl Builder<'_> {
    pub(super) fn fold_arithmetic(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Option<Reg> {
        match (opcode, inputs) {
            (G_SELECT, &[Operand::Reg(condition, _), Operand::Reg(a, _), Operand::Reg(b, _)]) => {
                let condition = if a == b { 1 } else { self.func.constant(condition)? };
                self.reuse(if condition & 1 == 1 { a } else { b })
            }
            (G_ICMP, &[Operand::IntPredicate(predicate), Operand::Reg(a, _), Operand::Reg(b, _)]) if ty.is_scalar() => {
                let (b, a) = (self.func.constant(b)?, self.func.constant(a)?);
                // Sign extension keeps the unsigned order too.
                let order = if predicate.is_signed() { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) };
                Some(self.constant(ty, predicate.holds_for(order).into()))
            }
            (G_SEXT_INREG, &[Operand::Reg(value, _), Operand::Imm(width)]) => {
                let value = sign_extend(self.func.constant(value)? as u64, width as u32);
                Some(self.constant(ty, value))
            }
            (G_SELECT | G_ICMP | G_SEXT_INREG, _) => None,
            (_, &[Operand::Reg(value, _)]) if self.ty(value).bits() <= 64 => {
                let value = evaluate_unary(opcode, self.ty(value).bits(), self.func.unsigned_constant(value)?)?;
                Some(self.constant(ty, value as i64))
            }
            (_, &[Operand::Reg(a, _), Operand::Reg(b, _)]) => self.fold_binary(opcode, ty, a, b),
            (G_FSHL | G_FSHR, &[Operand::Reg(high, _), Operand::Reg(low, _), Operand::Reg(amount, _)]) => {
                let whole_turns = self.func.unsigned_constant(amount)? % u64::from(ty.bits()) == 0;
                whole_turns.then(|| self.reuse(if opcode == G_FSHL { high } else { low }))?
            }
            _ => None,
        }
    }

    fn fold_binary(&mut self, opcode: Opcode, ty: Ty, a: Reg, b: Reg) -> Option<Reg> {
        let (left, right) = (self.func.constant(a), self.func.constant(b));
        if let (Some(left), Some(right)) = (left, right)
            && ty.is_scalar()
            && ty.bits() <= 64
        {
            let right = right as u64 & mask(self.ty(b).bits());
            let value = evaluate_binary(opcode, ty.bits(), left as u64 & mask(ty.bits()), right)?;
            return Some(self.constant(ty, value as i64));
        }
        let (value, constant, known) = match (left, right) {
            (_, Some(right)) => (a, b, right),
            (Some(left), _) if INFO[opcode.index()].has(Props::COMMUTATIVE) => (b, a, left),
            (Some(0), _) if matches!(opcode, G_SHL | G_LSHR | G_ASHR) => return self.reuse(a),
            _ if a != b => return None,
            _ => {
                return match opcode {
                    G_AND | G_OR | G_SMIN | G_SMAX | G_UMIN | G_UMAX => self.reuse(a),
                    G_XOR | G_SUB if ty.is_scalar() => Some(self.constant(ty, 0)),
                    _ => None,
                };
            }
        };
        match (opcode, known) {
            (G_ADD | G_SUB | G_OR | G_XOR | G_UMAX | G_PTR_ADD, 0)
            | (G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR, 0)
            | (G_MUL | G_UDIV | G_SDIV, 1)
            | (G_AND | G_UMIN, -1) => self.reuse(value),
            (G_AND | G_MUL | G_UMULH | G_SMULH | G_UMIN, 0) | (G_OR | G_UMAX, -1) => self.reuse(constant),
            (G_UMULH | G_UREM | G_SREM, 1) => Some(self.constant(ty, 0)),
            _ => None,
        }
    }
}

fn evaluate_unary(opcode: Opcode, width: u32, value: u64) -> Option<u64> {
    Some(match opcode {
        G_ABS => sign_extend(value, width).unsigned_abs(),
        G_BSWAP => value.swap_bytes() >> (64 - width),
        G_BITREVERSE => value.reverse_bits() >> (64 - width),
        G_CTLZ | G_CTLZ_ZERO_UNDEF => (value.leading_zeros() - (64 - width)).into(),
        G_CTTZ | G_CTTZ_ZERO_UNDEF => value.trailing_zeros().min(width).into(),
        G_CTPOP => value.count_ones().into(),
        _ => return None,
    })
}

/// The inputs are zero-extended. Bits of the result above `width` mean nothing. `None` where it is undefined.
fn evaluate_binary(opcode: Opcode, width: u32, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b) = (sign_extend(a, width), sign_extend(b, width));
    let rotate_left = |by: u64| a.unbounded_shl(by as u32) | a.unbounded_shr(width - by as u32);
    let (width, in_range) = (u64::from(width), b < width.into());
    Some(match opcode {
        G_ADD => a.wrapping_add(b),
        G_SUB => a.wrapping_sub(b),
        G_MUL => a.wrapping_mul(b),
        G_UMULH => ((u128::from(a) * u128::from(b)) >> width) as u64,
        G_SMULH => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        G_UDIV => a.checked_div(b)?,
        G_UREM => a.checked_rem(b)?,
        G_SDIV => signed_a.checked_div(signed_b)? as u64,
        G_SREM => signed_a.checked_rem(signed_b)? as u64,
        G_AND => a & b,
        G_OR => a | b,
        G_XOR => a ^ b,
        G_SHL if in_range => a << b,
        G_LSHR if in_range => a >> b,
        G_ASHR if in_range => (signed_a >> b) as u64,
        G_ROTL => rotate_left(b % width),
        G_ROTR => rotate_left(width - b % width),
        G_UMIN => a.min(b),
        G_UMAX => a.max(b),
        G_SMIN => signed_a.min(signed_b) as u64,
        G_SMAX => signed_a.max(signed_b) as u64,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_widths_wrap_and_rotate_within_their_width() {
        let at_7 = |opcode, a, b| evaluate_binary(opcode, 7, a, b).map(|value| value & 0x7f);
        assert_eq!(at_7(G_ROTL, 0x41, 8), Some(0x03));
        assert_eq!(at_7(G_ROTR, 0x41, 1), Some(0x60));
        assert_eq!(at_7(G_ASHR, 0x40, 6), Some(0x7f));
        assert_eq!(at_7(G_SMULH, 0x7f, 0x01), Some(0x7f));
        assert_eq!(at_7(G_SHL, 1, 7), None);
        assert_eq!(at_7(G_UDIV, 1, 0), None);
        assert_eq!(evaluate_unary(G_CTLZ, 7, 0), Some(7));
    }
}
