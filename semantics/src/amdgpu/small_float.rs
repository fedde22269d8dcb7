//! The floats of 8, 6 and 4 bits, and rounding at random to those and to the two of 16 bits.

use gmir::bits::mask;
use gmir_amdgpu::meaning::{Kind, Number};
use gmir_amdgpu::{Feature, Gpu};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SmallFloat {
    bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

/// Which patterns are no numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// That with all bits of the magnitude set is a NaN.
    LastIsNan,
    /// The negative zero is the one NaN, and the bias is greater by one. This is what FNUZ names.
    NegativeZeroIsNan,
    None,
}

impl SmallFloat {
    /// The two that OCP has standardized.
    pub const FP8: SmallFloat = SmallFloat { bits: 8, fraction_bits: 3, specials: Specials::LastIsNan };
    pub const BF8: SmallFloat = SmallFloat { bits: 8, fraction_bits: 2, specials: Specials::Ieee };

    pub fn of(ty: Number, gpu: &Gpu) -> Option<SmallFloat> {
        let is_fnuz = gpu.has(Feature::Gfx940) && !gpu.has(Feature::Gfx950);
        let (fraction_bits, specials) = match (ty.kind, ty.bits) {
            (Kind::SmallFloat, 8) => (3, if is_fnuz { Specials::NegativeZeroIsNan } else { Specials::LastIsNan }),
            (Kind::SmallBrainFloat, 8) => (2, if is_fnuz { Specials::NegativeZeroIsNan } else { Specials::Ieee }),
            (Kind::SmallFloat, 6) => (3, Specials::None),
            (Kind::SmallBrainFloat, 6) => (2, Specials::None),
            (Kind::SmallFloat, 4) => (1, Specials::None),
            (_, 16) => (ty.format()?.fraction_bits(), Specials::Ieee),
            _ => return None,
        };
        Some(SmallFloat { bits: ty.bits, fraction_bits, specials })
    }

    fn sign_mask(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// That of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.bits - self.fraction_bits - 2)) - i32::from(self.specials == Specials::NegativeZeroIsNan)
    }

    /// The pattern of the greatest finite number.
    fn greatest(self) -> u64 {
        self.sign_mask()
            - match self.specials {
                Specials::Ieee => 1 + (1 << self.fraction_bits),
                Specials::LastIsNan => 2,
                Specials::NegativeZeroIsNan | Specials::None => 1,
            }
    }

    pub fn value(self, bits: u64) -> f64 {
        let (magnitude, is_negative) = (bits & mask(self.bits - 1), bits & self.sign_mask() != 0);
        let size = match self.specials {
            Specials::NegativeZeroIsNan if is_negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == self.greatest() + 1 => f64::INFINITY,
            _ if magnitude > self.greatest() => f64::NAN,
            _ => {
                let above_least = (magnitude >> self.fraction_bits).saturating_sub(1);
                let units = magnitude - (above_least << self.fraction_bits);
                units as f64 * power_of_two(self.least_exponent() + above_least as i32 - self.fraction_bits as i32)
            }
        };
        if is_negative { -size } else { size }
    }

    /// The nearest pattern, with ties to even. With `random`, as many of its top bits as a float has more are added
    /// below the last place, and the rest is cut off. With `saturates`, no finite number overflows.
    pub fn round(self, value: f64, random: Option<u32>, saturates: bool) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_mask() } else { 0 };
        let beyond = match self.specials {
            Specials::NegativeZeroIsNan => self.sign_mask(),
            Specials::None => sign | self.greatest(),
            Specials::Ieee | Specials::LastIsNan => sign | (self.greatest() + 1),
        };
        match self.specials {
            Specials::Ieee if value.is_nan() => return (self.greatest() + 1) | 1 << (self.fraction_bits - 1),
            Specials::LastIsNan | Specials::None if value.is_nan() => return beyond & !self.sign_mask(),
            _ if !value.is_finite() => return beyond,
            _ => {}
        }
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(self.least_exponent());
        let units = value.abs() * power_of_two(self.fraction_bits as i32 - exponent);
        let units = match random {
            Some(random) => {
                let dropped = f32::MANTISSA_DIGITS - 1 - self.fraction_bits;
                ((units * power_of_two(dropped as i32)) as u64 + u64::from(random >> (32 - dropped))) >> dropped
            }
            None => units.round_ties_even() as u64,
        };
        // A carry out of the fraction goes into the exponent.
        match units + (((exponent - self.least_exponent()) as u64) << self.fraction_bits) {
            0 if self.specials == Specials::NegativeZeroIsNan => 0,
            magnitude if magnitude <= self.greatest() => sign | magnitude,
            _ if saturates => sign | self.greatest(),
            _ => beyond,
        }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// What a scale of eight bits stands for. They are an exponent as a float has it.
pub(super) fn scale_of(exponent: u64) -> f64 {
    if exponent == 0xff { f64::NAN } else { power_of_two(exponent as i32 - 127) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(kind: Kind, bits: u32, gpu: &str) -> SmallFloat {
        SmallFloat::of(Number { kind, bits }, &Gpu::new(gpu, "").unwrap()).unwrap()
    }

    /// Each with its least and its greatest positive number, from the OCP's specifications and AMD's manual.
    fn formats() -> [(SmallFloat, f64, f64); 8] {
        [
            (format(Kind::SmallFloat, 8, "gfx950"), 1.0 / 512.0, 448.0),
            (format(Kind::SmallBrainFloat, 8, "gfx950"), 1.0 / 65536.0, 57344.0),
            (format(Kind::SmallFloat, 8, "gfx942"), 1.0 / 1024.0, 240.0),
            (format(Kind::SmallBrainFloat, 8, "gfx942"), 1.0 / 131_072.0, 57344.0),
            (format(Kind::SmallFloat, 6, "gfx950"), 0.125, 7.5),
            (format(Kind::SmallBrainFloat, 6, "gfx950"), 0.0625, 28.0),
            (format(Kind::SmallFloat, 4, "gfx950"), 0.5, 6.0),
            (format(Kind::Float, 16, "gfx950"), 1.0 / 16_777_216.0, 65504.0),
        ]
    }

    #[test]
    fn each_format_has_its_range_and_keeps_its_numbers() {
        for (format, least, greatest) in formats() {
            assert_eq!([1, format.greatest()].map(|bits| format.value(bits)), [least, greatest], "{format:?}");
            for bits in (0..1 << format.bits).filter(|&bits| !format.value(bits).is_nan()) {
                for random in [None, Some(0), Some(u32::MAX)] {
                    assert_eq!(format.round(format.value(bits), random, false), bits, "{format:?}");
                }
            }
        }
    }

    #[test]
    fn a_tie_goes_to_the_even_neighbour_unless_random_bits_decide() {
        for (format, ..) in formats() {
            for below in 0..format.greatest() {
                let tie = f64::midpoint(format.value(below), format.value(below + 1));
                let rounded = [None, Some(0x7fff_ffff), Some(0x8000_0000)].map(|it| format.round(tie, it, false));
                assert_eq!(rounded, [below + (below & 1), below, below + 1], "{format:?}");
            }
        }
    }

    #[test]
    fn each_format_overflows_in_its_own_way() {
        let of = |value: f64, saturates| formats().map(|(format, ..)| format.round(value, None, saturates));
        assert_eq!(of(-1e9, false), [0xff, 0xfc, 0x80, 0x80, 0x3f, 0x3f, 0xf, 0xfc00]);
        assert_eq!(of(1e9, true), [0x7e, 0x7b, 0x7f, 0x7f, 0x1f, 0x1f, 0x7, 0x7bff]);
        assert_eq!(of(f64::INFINITY, true), [0x7f, 0x7c, 0x80, 0x80, 0x1f, 0x1f, 0x7, 0x7c00]);
        assert_eq!(of(-1e-20, false), [0x80, 0x80, 0, 0, 0x20, 0x20, 0x8, 0x8000]);
        assert_eq!([464.0, 465.0].map(|value| formats()[0].0.round(value, None, false)), [0x7e, 0x7f]);
    }
}
