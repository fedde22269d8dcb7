//! How floats behave.

use gmir::IrFunction;

use super::CallingConvention;

/// The float mode at a function's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatMode {
    /// Signalling NaNs are quieted, minimum and maximum follow IEEE 754-2008, and output modifiers do nothing.
    pub ieee: bool,
    /// Clamping turns a NaN into 0.
    pub dx10_clamp: bool,
    /// The function may run with any rounding.
    pub is_strict: bool,
    pub f32_denormals: Denormals,
    pub f64_f16_denormals: Denormals,
}

/// Whether denormals are kept, and not flushed to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Denormals {
    pub input: bool,
    pub output: bool,
    /// The caller chooses, so the code must be right either way.
    pub is_dynamic: bool,
}

impl Denormals {
    pub const KEPT: Denormals = Denormals { input: true, output: true, is_dynamic: false };

    /// From an attribute such as `preserve-sign,ieee`, which has the output first.
    fn named(attribute: &str) -> Denormals {
        let (output, input) = attribute.split_once(',').unwrap_or((attribute, attribute));
        let is_kept = |mode| !matches!(mode, "preserve-sign" | "positive-zero");
        Denormals { input: is_kept(input), output: is_kept(output), is_dynamic: [input, output].contains(&"dynamic") }
    }

    pub const fn are_flushed(self) -> bool {
        !self.input && !self.output && !self.is_dynamic
    }

    pub const fn are_kept(self) -> bool {
        self.input && self.output && !self.is_dynamic
    }

    /// The two bits that the mode register has for them.
    pub const fn bits(self) -> u32 {
        self.input as u32 | (self.output as u32) << 1
    }
}

impl FloatMode {
    /// That of a function without attributes.
    pub const fn of_convention(convention: CallingConvention) -> FloatMode {
        FloatMode {
            ieee: !convention.is_shader(),
            dx10_clamp: true,
            is_strict: false,
            f32_denormals: Denormals::KEPT,
            f64_f16_denormals: Denormals::KEPT,
        }
    }

    /// With what a function's attributes ask for.
    pub fn with_attributes(self, source: &IrFunction) -> FloatMode {
        let switch = |key| source.attribute(key).map(|value| value == "true");
        let denormals = |key| source.attribute(key).map(Denormals::named);
        let general = denormals("denormal-fp-math");
        FloatMode {
            ieee: switch("amdgpu-ieee").unwrap_or(self.ieee),
            dx10_clamp: switch("amdgpu-dx10-clamp").unwrap_or(self.dx10_clamp),
            is_strict: self.is_strict || source.attribute("strictfp").is_some(),
            f32_denormals: denormals("denormal-fp-math-f32").or(general).unwrap_or(self.f32_denormals),
            f64_f16_denormals: general.unwrap_or(self.f64_f16_denormals),
        }
    }

    /// For floats of this width.
    pub const fn denormals(&self, bits: u32) -> Denormals {
        if bits == 32 { self.f32_denormals } else { self.f64_f16_denormals }
    }
}
