//! The types in which instructions compute.

use gmir::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    /// E4M3, E2M3 or E2M1.
    SmallFloat,
    /// E5M2 or E3M2.
    SmallBrainFloat,
    /// A float of which only ten bits of the fraction count.
    TruncatedFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub kind: Kind,
    pub bits: u32,
}

impl Number {
    /// The width of a generic instruction's type is that of its register.
    pub const ANY_BITS: u32 = 0;
    pub const WORD: Number = Number::unsigned(32);
    pub const SINGLE: Number = Number { kind: Kind::Float, bits: 32 };

    pub const fn unsigned(bits: u32) -> Number {
        Number { kind: Kind::Unsigned, bits }
    }

    /// With the width of a register, unless it has its own. `None` if no float has that width.
    pub fn sized(self, bits: u32) -> Option<Number> {
        let sized = if self.bits == Number::ANY_BITS { Number { bits, ..self } } else { self };
        (sized.kind != Kind::Float || sized.format().is_some()).then_some(sized)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<FloatFormat> {
        match self.kind {
            Kind::Float => FloatFormat::of_width(self.bits),
            Kind::BrainFloat => Some(FloatFormat::BFloat),
            _ => None,
        }
    }
}
