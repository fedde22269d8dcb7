//! The formats of floats, and conversion between them.

pub use rustc_apfloat::Round as Rounding;
use rustc_apfloat::{Float, FloatConvert, ieee};

use crate::bits::mask;

const DOUBLE_FRACTION_BITS: u32 = FloatFormat::Double.fraction_bits();

/// Evaluates `$body` with `$name` as the library's type for a format.
macro_rules! with_type {
    ($format:expr, $name:ident => $body:expr) => {
        match $format {
            FloatFormat::Half => with_type!(@ $name = Half, $body),
            FloatFormat::BFloat => with_type!(@ $name = BFloat, $body),
            FloatFormat::Single => with_type!(@ $name = Single, $body),
            FloatFormat::Double => with_type!(@ $name = Double, $body),
        }
    };
    (@ $name:ident = $type:ident, $body:expr) => {{
        type $name = ieee::$type;
        $body
    }};
}

/// The format of a float constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
}

impl FloatFormat {
    /// The IEEE format of this width.
    pub const fn of_width(bits: u32) -> Option<FloatFormat> {
        match bits {
            16 => Some(FloatFormat::Half),
            32 => Some(FloatFormat::Single),
            64 => Some(FloatFormat::Double),
            _ => None,
        }
    }

    pub const fn bits(self) -> u32 {
        match self {
            FloatFormat::Half | FloatFormat::BFloat => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
        }
    }

    /// The width of the stored fraction.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            FloatFormat::Half => 10,
            FloatFormat::BFloat => 7,
            FloatFormat::Single => 23,
            FloatFormat::Double => 52,
        }
    }

    /// The bits of the nearest value of this format, ties to even. A NaN keeps the top of its payload.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            FloatFormat::Double => value.to_bits(),
            FloatFormat::Single if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.encode_toward(Rounding::NearestTiesToEven, value),
        }
    }

    /// Like [`encode`](Self::encode), in any direction.
    pub fn encode_toward(self, rounding: Rounding, value: f64) -> u64 {
        // A conversion would make it quiet.
        if value.is_nan() {
            let payload = value.to_bits() >> (DOUBLE_FRACTION_BITS - self.fraction_bits()) & mask(self.fraction_bits());
            return u64::from(value.is_sign_negative()) << (self.bits() - 1) | self.infinity() | payload.max(1);
        }
        let double = ieee::Double::from_bits(value.to_bits().into());
        with_type!(self, Narrow => FloatConvert::<Narrow>::convert_r(double, rounding, &mut false).value.to_bits() as u64)
    }

    /// The bits of the value nearest to an integer, ties to even.
    pub fn encode_integer(self, integer: i128) -> u64 {
        match self {
            FloatFormat::Double => (integer as f64).to_bits(),
            FloatFormat::Single => (integer as f32).to_bits().into(),
            _ => with_type!(self, Narrow => Narrow::from_i128(integer).value.to_bits() as u64),
        }
    }

    /// The value that `bits` stand for. It is exact, and a NaN keeps its payload.
    ///
    /// Nothing is rounded, and the simulator does this for every operand, so it is not left to the library.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        let (sign, magnitude) = ((bits >> (self.bits() - 1)) << 63, bits & mask(self.bits() - 1));
        let in_place = sign | magnitude << (DOUBLE_FRACTION_BITS - self.fraction_bits());
        if magnitude >= self.infinity() {
            return f64::from_bits(in_place | FloatFormat::Double.infinity());
        }
        // The exponent still has its own bias.
        let rebias = 2 * FloatFormat::Double.bias() - self.bias();
        f64::from_bits(in_place) * f64::from_bits(rebias << DOUBLE_FRACTION_BITS)
    }

    const fn bias(self) -> u64 {
        self.infinity() >> (self.fraction_bits() + 1)
    }

    /// The bits of positive infinity.
    pub const fn infinity(self) -> u64 {
        (1 << (self.bits() - 1)) - (1 << self.fraction_bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_float_survives_the_round_trip() {
        for format in [FloatFormat::Half, FloatFormat::BFloat] {
            for bits in 0..=0xffff {
                assert_eq!(format.encode(format.decode(bits)), bits);
            }
        }
    }

    #[test]
    fn decoding_agrees_with_the_library() {
        for format in [FloatFormat::Half, FloatFormat::BFloat, FloatFormat::Single, FloatFormat::Double] {
            let patterns = (0..=0xffff).map(|top| top << (format.bits() - 16)).chain([1, format.infinity() - 1]);
            for bits in patterns.filter(|bits| bits & mask(format.bits() - 1) <= format.infinity()) {
                let wide: ieee::Double =
                    with_type!(format, Own => Own::from_bits(bits.into()).convert(&mut false).value);
                assert_eq!(u128::from(format.decode(bits).to_bits()), wide.to_bits(), "{format:?} {bits:#x}");
            }
        }
    }

    #[test]
    fn the_host_rounds_singles_as_the_library_does() {
        for value in [0.1, -1e-45, 7e-46, 1e-300, 3.402_823_567_8e38, 1e39, 16_777_217.0, 16_777_219.0, -0.0] {
            let by_library = FloatFormat::Single.encode_toward(Rounding::NearestTiesToEven, value);
            assert_eq!(FloatFormat::Single.encode(value), by_library, "{value}");
        }
    }
}
