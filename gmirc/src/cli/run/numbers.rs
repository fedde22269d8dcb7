//! Numbers as people write and read them.

use std::str::FromStr;

use gmir::FloatFormat;
use gmir::bits::{mask, sign_extend};
use gmir_semantics::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Signed(u32),
    Unsigned(u32),
    Hex(u32),
    Float(FloatFormat),
}

impl FromStr for NumberType {
    type Err = String;

    fn from_str(name: &str) -> Result<NumberType, String> {
        let (kind, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let known = bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64)).and_then(|bits| match kind {
            "i" => Some(NumberType::Signed(bits)),
            "u" => Some(NumberType::Unsigned(bits)),
            "x" => Some(NumberType::Hex(bits)),
            "f" => FloatFormat::of_width(bits).map(NumberType::Float),
            "bf" if bits == 16 => Some(NumberType::Float(FloatFormat::BFloat)),
            _ => None,
        });
        known.ok_or_else(|| {
            format!("'{name}' is no type; those are i, u or x with 8, 16, 32 or 64, f16, bf16, f32 and f64")
        })
    }
}

impl NumberType {
    /// The type of `bits` bits that numbers without a stated one look like.
    pub fn guess(numbers: &[&str], bits: u32) -> NumberType {
        match FloatFormat::of_width(bits) {
            _ if numbers.iter().any(|number| number.starts_with("0x")) => NumberType::Hex(bits),
            Some(format) if numbers.iter().any(|number| number.parse::<i128>().is_err()) => NumberType::Float(format),
            _ => NumberType::Signed(bits),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            NumberType::Signed(bits) | NumberType::Unsigned(bits) | NumberType::Hex(bits) => bits,
            NumberType::Float(format) => format.bits(),
        }
    }

    /// A hexadecimal number gives the bits themselves, of a float too.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let bits = self.bits();
        let integer = match (text.strip_prefix("0x"), self) {
            (Some(digits), _) => i128::from_str_radix(digits, 16),
            (None, NumberType::Float(format)) => {
                return text.parse().map(|value| format.encode(value)).map_err(|_| format!("'{text}' is not a number"));
            }
            (None, _) => text.parse(),
        };
        match integer {
            Ok(value) if (-(1 << (bits - 1))..1 << bits).contains(&value) => Ok(value as u64 & mask(bits)),
            Ok(_) => Err(format!("{text} does not fit {bits} bits")),
            Err(_) => Err(format!("'{text}' is not an integer")),
        }
    }

    /// A value with undefined bits is shown in hexadecimal, with a `?` for each digit that has any.
    pub fn show(self, value: Word) -> String {
        match (self, value.known()) {
            (NumberType::Hex(_), _) | (_, None) => value.to_string(),
            (NumberType::Signed(width), Some(bits)) => sign_extend(bits, width).to_string(),
            (NumberType::Unsigned(_), Some(bits)) => bits.to_string(),
            (NumberType::Float(FloatFormat::Double), Some(bits)) => format!("{:?}", f64::from_bits(bits)),
            (NumberType::Float(format), Some(bits)) => format!("{:?}", format.decode(bits) as f32),
        }
    }
}
