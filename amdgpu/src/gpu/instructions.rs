//! The instructions that a GPU has, and what their operands may be.

#![allow(non_upper_case_globals)]

use gmir::Opcode;

use crate::field::cpol;
use crate::{Desc, Encoding, Feature, Form, Generation, Gpu, Mark, OperandDesc, bank, class};

impl Gpu {
    #[inline]
    pub fn has_opcode(&self, opcode: Opcode) -> bool {
        Desc::of(opcode).is_none_or(|desc| desc.needs().met_by(self.features()))
    }

    /// This GPU's spelling of an opcode: `V_ADD_F16_t16_e64` for `V_ADD_F16_e64`, `DS_READ_B32_gfx9` for `DS_READ_B32`.
    #[inline]
    pub fn spelling(&self, opcode: Opcode) -> Option<Opcode> {
        if self.has_opcode(opcode) { Some(opcode) } else { self.in_form(opcode, Desc::of(opcode)?.form) }
    }

    /// This GPU's opcode for the same operation in another form.
    #[inline]
    pub fn in_form(&self, opcode: Opcode, form: Form) -> Option<Opcode> {
        let fits = |desc: &Desc| desc.form == form && desc.needs().met_by(self.features());
        Desc::of(opcode)?.siblings().find(|(_, desc)| fits(desc)).map(|(opcode, _)| opcode)
    }

    /// How many different scalar registers and literals a vector instruction may read, implicit `$vcc` and `$m0` included.
    #[inline]
    pub fn constant_bus_limit(&self, opcode: Opcode) -> u32 {
        use crate::op::*;
        let is_wide_shift = matches!(
            opcode,
            V_LSHLREV_B64_e64
                | V_LSHLREV_B64_pseudo_e64
                | V_LSHLREV_B64_pseudo_e32
                | V_LSHRREV_B64_e64
                | V_ASHRREV_I64_e64
        );
        if self.has(Feature::Gfx10) && !is_wide_shift { 2 } else { 1 }
    }

    /// Whether an operand that takes constants may be a literal. An instruction has at most one.
    #[inline]
    pub fn takes_literal(&self, desc: &Desc, operand: &OperandDesc) -> bool {
        match desc.encoding {
            _ if desc.has(Mark::INLINE_ONLY) => false,
            Encoding::Salu | Encoding::Pseudo => true,
            Encoding::Vop => desc.form != Form::SDWA && !desc.has(Mark::LITERAL),
            Encoding::Vop3 | Encoding::Vop3p => {
                self.has(Feature::Vop3Literal) && operand.class.is_some_and(|class| class::has_bank(class, bank::VGPR))
            }
            _ => false,
        }
    }

    /// The offsets that a global or scratch instruction holds. Before gfx12, a flat one has none that is negative.
    #[inline]
    pub fn flat_offsets(&self) -> std::ops::Range<i64> {
        match self.generation() {
            _ if !self.has(Feature::FlatOffsets) => 0..1,
            Generation::Gfx10 => -2048..2048,
            Generation::Gfx12 => -(1 << 23)..1 << 23,
            _ => -4096..4096,
        }
    }

    /// The offsets that a buffer instruction holds.
    #[inline]
    pub fn buffer_offsets(&self) -> std::ops::Range<i64> {
        0..1 << if self.has(Feature::Gfx12) { 23 } else { 12 }
    }

    /// The offsets that a scalar load holds. One from a buffer has none that is negative.
    #[inline]
    pub fn scalar_offsets(&self) -> std::ops::Range<i64> {
        match self.generation() {
            _ if !self.has(Feature::Gfx8) => 0..1 << 10,
            Generation::Gfx8 => 0..1 << 20,
            Generation::Gfx12 => -(1 << 23)..1 << 23,
            _ => -(1 << 20)..1 << 20,
        }
    }

    /// How many bytes one step of that offset is.
    #[inline]
    pub fn scalar_offset_unit(&self) -> i64 {
        if self.has(Feature::Gfx8) { 1 } else { 4 }
    }

    /// The bits of an intrinsic's cache policy that go to its instruction.
    pub fn cache_policy_bits(&self) -> i64 {
        if self.has(Feature::Gfx12) { cpol::HINT | cpol::SCOPE } else { cpol::ALL }
    }

    /// The bit of a buffer intrinsic's cache policy that says that the lanes are interleaved.
    pub fn swizzle_bit(&self) -> i64 {
        if self.has(Feature::Gfx12) { cpol::SWIZZLED_SINCE_GFX12 } else { cpol::SWIZZLED }
    }

    /// Among how many lanes a permute through LDS moves values.
    pub fn permuted_lanes(&self) -> u32 {
        if self.has(Feature::Gfx10) && !self.has(Feature::Gfx12) { 32 } else { self.wave_size() }
    }

    /// Whether a DPP instruction has this pattern of lanes.
    pub fn has_dpp_control(&self, control: i64) -> bool {
        match control {
            // Within quads; shifts, rotations and mirrors of rows.
            0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
            // Shifts and rotations of the wave, and broadcasts to later rows.
            0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => !self.has(Feature::Gfx10),
            // One lane of each row.
            0x150..=0x15f => self.has(Feature::Gfx10) || self.has(Feature::Gfx90a),
            // The lane's number with some bits flipped.
            0x160..=0x16f => self.has(Feature::Gfx10),
            _ => false,
        }
    }

    /// The most parts that an image address may have in separate registers; 0 if it must be one tuple.
    pub fn max_nsa_parts(&self) -> usize {
        match (self.has(Feature::Nsa), self.has(Feature::Gfx10_3) && !self.has(Feature::Gfx11)) {
            (false, _) => 0,
            _ if self.has(Feature::Gfx12) => 4,
            (true, false) => 5,
            (true, true) => 13,
        }
    }
}
