//! Inline constants: the values that an instruction can name without a literal word.
//!
//! Each test takes the operand's bits, extended either way from its width.

/// The bits of 0.5, 1, 2 and 4, which may be negated, and of 1/(2π), which may not.
struct Floats {
    signed: [u64; 4],
    inverse_two_pi: u64,
}

const HALF: Floats = Floats { signed: [0x3800, 0x3c00, 0x4000, 0x4400], inverse_two_pi: 0x3118 };
const BFLOAT: Floats = Floats { signed: [0x3f00, 0x3f80, 0x4000, 0x4080], inverse_two_pi: 0x3e22 };
const SINGLE: Floats =
    Floats { signed: [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000], inverse_two_pi: 0x3e22_f983 };
const DOUBLE: Floats =
    Floats { signed: [0x3fe0 << 48, 0x3ff0 << 48, 0x4000 << 48, 0x4010 << 48], inverse_two_pi: 0x3fc4_5f30_6dc9_c882 };

impl Floats {
    #[inline]
    fn contain(&self, value: i64, width: u32) -> bool {
        let bits = value as u64 & u64::MAX >> (64 - width);
        self.signed.contains(&(bits & !(1 << (width - 1)))) || bits == self.inverse_two_pi
    }
}

/// The integers, which are inline at every width.
#[inline]
pub const fn is_integer(value: i64) -> bool {
    -16 <= value && value <= 64
}

/// For a 16-bit integer operand, which would read the low half of a float constant's 32 bits.
#[inline]
pub fn is_i16(value: i64) -> bool {
    is_integer((value as i16).into())
}

#[inline]
pub fn is_f16(value: i64) -> bool {
    is_i16(value) || HALF.contain(value, 16)
}

#[inline]
pub fn is_bf16(value: i64) -> bool {
    is_i16(value) || BFLOAT.contain(value, 16)
}

/// For a 32-bit operand, integer or float, and for a pair of 16-bit integers as one word.
#[inline]
pub fn is_b32(value: i64) -> bool {
    is_integer((value as i32).into()) || SINGLE.contain(value, 32)
}

#[inline]
pub fn is_b64(value: i64) -> bool {
    is_integer(value) || DOUBLE.contain(value, 64)
}

/// For a pair of halves as one word. A float constant fills the low half only; `op_sel_hi` can repeat it.
#[inline]
pub fn is_v2f16(value: i64) -> bool {
    is_integer((value as i32).into()) || (value as u32 >> 16 == 0 && HALF.contain(value, 16))
}

#[inline]
pub fn is_v2bf16(value: i64) -> bool {
    is_integer((value as i32).into()) || (value as u32 >> 16 == 0 && BFLOAT.contain(value, 16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_inline_at_their_own_width_only() {
        let (single, double) = (i64::from((-4.0f32).to_bits()), 0.5f64.to_bits() as i64);
        assert!(is_b32(single) && is_b32(single as i32 as i64) && !is_b64(single));
        assert!(is_b64(double) && is_f16(0xbc00) && !is_i16(0x3c00) && !is_v2f16(0x3c00_3c00));
        assert!(!is_b32(0x8000_0000) && !is_b32(0xbe22_f983) && is_b32(0x3e22_f983));
    }

    #[test]
    fn integers_end_at_their_bounds() {
        assert!(is_b32(0xffff_fff0) && !is_b64(0xffff_fff0) && is_b64(64) && !is_b64(65) && !is_b64(-17));
    }
}
