//! Integer operations on one element.

use gmir::{InstFlags, IntPredicate, Opcode, op};

use super::Scalar;
use crate::Value;

pub(super) fn is_fixed_point(opcode: Opcode) -> bool {
    (op::G_SMULFIX..=op::G_UDIVFIXSAT).contains(&opcode)
}

#[inline]
pub(super) fn evaluate<V: Value>(scalar: &Scalar, [a, b, c]: [V; 3]) -> Option<[V; 2]> {
    let (opcode, [width, _], immediate) = (scalar.opcode, scalar.widths, scalar.immediate as u32);
    let no_carry = || V::constant(1, 0);
    let result = match opcode {
        op::G_ADD => a + b,
        op::G_SUB => a - b,
        op::G_MUL => a * b,
        op::G_AND => a & b,
        op::G_OR => a | b,
        op::G_XOR => a ^ b,
        op::G_PTR_ADD => a + b.sext(width),
        // The index of a fat pointer is its low part, and a mask leaves the rest alone.
        op::G_PTRMASK if width > 64 => a & !(!b).zext(width),
        op::G_PTRMASK => a & b.zext(width),
        op::G_SELECT => a.bit(0).select(b, c),
        op::G_ICMP => a.compare(IntPredicate::ALL[immediate as usize], b).zext(width),
        op::G_SCMP | op::G_UCMP => {
            let less = if opcode == op::G_SCMP { IntPredicate::Slt } else { IntPredicate::Ult };
            b.compare(less, a).zext(width) - a.compare(less, b).zext(width)
        }

        // A frozen value is arbitrary but fixed. Calling it undefined keeps its choice from deciding a comparison.
        op::G_FREEZE | op::G_CONSTANT_FOLD_BARRIER => a,
        op::G_ZEXT | op::G_TRUNC | op::G_INTTOPTR | op::G_PTRTOINT => a.zext(width),
        op::G_SEXT => a.sext(width),
        op::G_ANYEXT => a.anyext(width),
        op::G_SEXT_INREG => extend_low(a, true, immediate),
        op::G_TRUNC_SSAT_S => a.saturate(true, width),
        op::G_TRUNC_SSAT_U => a.saturate(false, width),
        op::G_TRUNC_USAT_U => a.zext(a.width() + 1).saturate(false, width),
        op::G_ASSERT_ZEXT | op::G_ASSERT_SEXT => {
            a.undefined_if(!a.equals(extend_low(a, opcode == op::G_ASSERT_SEXT, immediate)))
        }
        op::G_ASSERT_ALIGN => a.undefined_if(!(a & a.like((scalar.immediate as u64).wrapping_sub(1))).is_zero()),

        op::G_SHL => a.shift_left(b).undefined_if(!is_below(b, width)),
        op::G_LSHR => a.shift_right(b).undefined_if(!is_below(b, width)),
        op::G_ASHR => a.shift_right_signed(b).undefined_if(!is_below(b, width)),
        op::G_FSHL => funnel_left(a, b, c),
        op::G_FSHR => funnel_right(a, b, c),
        op::G_ROTL => funnel_left(a, a, b),
        op::G_ROTR => funnel_right(a, a, b),
        op::G_USHLSAT | op::G_SSHLSAT => {
            let signed = opcode == op::G_SSHLSAT;
            let limit = if signed { a.sign().select(a.sign_mask(), !a.sign_mask()) } else { !a.like(0) };
            shift_overflows(signed, a, b).select(limit, a.shift_left(b)).undefined_if(!is_below(b, width))
        }
        op::G_UBFX | op::G_SBFX => bitfield(opcode == op::G_SBFX, a, b, c),

        op::G_SMIN | op::G_UMIN => a.min(opcode == op::G_SMIN, b),
        op::G_SMAX | op::G_UMAX => a.max(opcode == op::G_SMAX, b),
        op::G_ABS => a.abs(),
        op::G_ABDS | op::G_ABDU => a.max(opcode == op::G_ABDS, b) - a.min(opcode == op::G_ABDS, b),
        op::G_UAVGFLOOR | op::G_UAVGCEIL | op::G_SAVGFLOOR | op::G_SAVGCEIL => {
            let signed = matches!(opcode, op::G_SAVGFLOOR | op::G_SAVGCEIL);
            let round_up = V::constant(1, matches!(opcode, op::G_UAVGCEIL | op::G_SAVGCEIL).into());
            exact_sum(signed, a, b, round_up).extract(1, width)
        }
        op::G_UMULH | op::G_SMULH => exact_product(opcode == op::G_SMULH, a, b).extract(width, width),
        op::G_UDIV | op::G_SDIV => divide(opcode == op::G_SDIV, a, b)[0],
        op::G_UREM | op::G_SREM => divide(opcode == op::G_SREM, a, b)[1],
        op::G_UDIVREM | op::G_SDIVREM => return Some(divide(opcode == op::G_SDIVREM, a, b)),

        op::G_UADDO
        | op::G_SADDO
        | op::G_UADDE
        | op::G_SADDE
        | op::G_USUBO
        | op::G_SSUBO
        | op::G_USUBE
        | op::G_SSUBE
        | op::G_UMULO
        | op::G_SMULO => {
            let signed = matches!(opcode, op::G_SADDO | op::G_SADDE | op::G_SSUBO | op::G_SSUBE | op::G_SMULO);
            let exact = match opcode {
                op::G_UADDO | op::G_SADDO => exact_sum(signed, a, b, no_carry()),
                op::G_UADDE | op::G_SADDE => exact_sum(signed, a, b, c.bit(0)),
                op::G_USUBO | op::G_SSUBO => exact_difference(signed, a, b, no_carry()),
                op::G_USUBE | op::G_SSUBE => exact_difference(signed, a, b, c.bit(0)),
                _ => exact_product(signed, a, b),
            };
            return Some([exact.zext(width), overflows(signed, exact, width).zext(scalar.widths[1])]);
        }
        op::G_UADDSAT | op::G_SADDSAT | op::G_USUBSAT | op::G_SSUBSAT => {
            let signed = matches!(opcode, op::G_SADDSAT | op::G_SSUBSAT);
            let (a, b) = (a.extend(signed, width + 2), b.extend(signed, width + 2));
            if matches!(opcode, op::G_UADDSAT | op::G_SADDSAT) { a + b } else { a - b }.saturate(signed, width)
        }
        _ if is_fixed_point(opcode) => fixed_point(opcode, a, b, immediate),

        op::G_CTPOP => a.count_ones().zext(width),
        op::G_CTLZ => a.leading_zeros().zext(width),
        op::G_CTTZ => a.trailing_zeros().zext(width),
        op::G_CTLZ_ZERO_UNDEF => a.leading_zeros().zext(width).undefined_if(a.is_zero()),
        op::G_CTTZ_ZERO_UNDEF => a.trailing_zeros().zext(width).undefined_if(a.is_zero()),
        op::G_BITREVERSE => a.reverse_bits(),
        op::G_BSWAP => (0..width / 8).map(|byte| a.extract(8 * byte, 8)).reduce(|high, low| low.concat(high))?,
        _ => return None,
    };
    let result = match scalar.flags.intersects(InstFlags::INTEGER_PROMISES) {
        true => result.undefined_if(breaks_promise(scalar, a, b)),
        false => result,
    };
    Some([result; 2])
}

fn breaks_promise<V: Value>(scalar: &Scalar, a: V, b: V) -> V {
    let (never, width) = (V::constant(1, 0), scalar.widths[0]);
    let breaks = |flag| {
        let signed = flag == InstFlags::NSW;
        match (flag, scalar.opcode) {
            (InstFlags::NSW | InstFlags::NUW, opcode) => match opcode {
                op::G_ADD => overflows(signed, exact_sum(signed, a, b, never), width),
                op::G_SUB => overflows(signed, exact_difference(signed, a, b, never), width),
                op::G_MUL => overflows(signed, exact_product(signed, a, b), width),
                op::G_SHL => shift_overflows(signed, a, b),
                op::G_TRUNC => overflows(signed, a, width),
                op::G_PTR_ADD if !signed => overflows(false, exact_sum(false, a, b.sext(width), never), width),
                _ => never,
            },
            (InstFlags::EXACT, op::G_LSHR | op::G_ASHR) => !a.shift_right(b).shift_left(b).equals(a),
            (InstFlags::EXACT, op::G_UDIV | op::G_SDIV) => !divide(scalar.opcode == op::G_SDIV, a, b)[1].is_zero(),
            (InstFlags::DISJOINT, op::G_OR) => !(a & b).is_zero(),
            (InstFlags::NNEG, op::G_ZEXT) => a.sign(),
            (InstFlags::SAMESIGN, op::G_ICMP) => a.sign() ^ b.sign(),
            _ => never,
        }
    };
    scalar.flags.iter().fold(never, |broken, flag| broken | breaks(flag))
}

#[inline]
fn extend_low<V: Value>(a: V, signed: bool, bits: u32) -> V {
    a.zext(bits.clamp(1, a.width())).extend(signed, a.width())
}

#[inline]
fn is_below<V: Value>(amount: V, limit: u32) -> V {
    let amount = amount.zext(amount.width().max(32));
    amount.less_than(amount.like(limit.into()))
}

#[inline]
fn modulo<V: Value>(amount: V, width: u32) -> V {
    let amount = amount.zext(amount.width().max(32));
    if width.is_power_of_two() {
        amount & amount.like(u64::from(width) - 1)
    } else {
        amount.div_rem(amount.like(width.into())).1
    }
}

#[inline]
fn funnel_left<V: Value>(high: V, low: V, amount: V) -> V {
    low.concat(high).shift_left(modulo(amount, low.width())).extract(low.width(), low.width())
}

#[inline]
fn funnel_right<V: Value>(high: V, low: V, amount: V) -> V {
    low.concat(high).shift_right(modulo(amount, low.width())).zext(low.width())
}

fn shift_overflows<V: Value>(signed: bool, a: V, amount: V) -> V {
    let shifted = a.shift_left(amount);
    !a.equals(if signed { shifted.shift_right_signed(amount) } else { shifted.shift_right(amount) })
}

/// Undefined unless the field has some bits and lies within the value.
fn bitfield<V: Value>(signed: bool, a: V, offset: V, count: V) -> V {
    let room = offset.width().max(32) + 1;
    let (offset, count) = (offset.zext(room), count.zext(room));
    let (end, width) = (offset + count, offset.like(a.width().into()));
    // Down first, as hardware goes about it: a solver takes minutes to see that the other order comes to the same.
    let down = |value: V, by: V| if signed { value.shift_right_signed(by) } else { value.shift_right(by) };
    let field = down(down(a, offset).shift_left(width - count), width - count);
    field.undefined_if(count.is_zero() | width.less_than(end))
}

fn exact_sum<V: Value>(signed: bool, a: V, b: V, carry: V) -> V {
    let room = a.width() + 1;
    a.extend(signed, room) + b.extend(signed, room) + carry.zext(room)
}

fn exact_difference<V: Value>(signed: bool, a: V, b: V, borrow: V) -> V {
    let room = a.width() + 1;
    a.extend(signed, room) - b.extend(signed, room) - borrow.zext(room)
}

fn exact_product<V: Value>(signed: bool, a: V, b: V) -> V {
    a.extend(signed, 2 * a.width()) * b.extend(signed, 2 * a.width())
}

fn overflows<V: Value>(signed: bool, exact: V, width: u32) -> V {
    let kept = width - u32::from(signed);
    let top = exact.extract(kept, exact.width() - kept);
    if signed { !top.is_zero() & !(!top).is_zero() } else { !top.is_zero() }
}

fn divide<V: Value>(signed: bool, a: V, b: V) -> [V; 2] {
    if !signed {
        return a.div_rem(b).into();
    }
    let (quotient, remainder) = a.abs().div_rem(b.abs());
    let overflow = a.equals(a.sign_mask()) & (!b).is_zero();
    [(a.sign() ^ b.sign()).select(-quotient, quotient), a.sign().select(-remainder, remainder)]
        .map(|result| result.undefined_if(overflow))
}

/// Rounds toward negative infinity.
fn fixed_point<V: Value>(opcode: Opcode, a: V, b: V, scale: u32) -> V {
    let signed = matches!(opcode, op::G_SMULFIX | op::G_SMULFIXSAT | op::G_SDIVFIX | op::G_SDIVFIXSAT);
    let width = a.width();
    let (a, b) = (a.extend(signed, 2 * width + 1), b.extend(signed, 2 * width + 1));
    let exact = if opcode <= op::G_UMULFIXSAT {
        (a * b).shift_right_signed(V::constant(32, scale.into()))
    } else {
        let [quotient, remainder] = divide(true, a << scale, b);
        quotient - ((a.sign() ^ b.sign()) & !remainder.is_zero()).zext(a.width())
    };
    match opcode {
        op::G_SMULFIXSAT | op::G_UMULFIXSAT | op::G_SDIVFIXSAT | op::G_UDIVFIXSAT => exact.saturate(signed, width),
        _ => exact.zext(width).undefined_if(!exact.equals(exact.zext(width).extend(signed, exact.width()))),
    }
}
