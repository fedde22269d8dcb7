//! The addressing modes of the vector memory instructions.

use std::ops::Range;

use gmir_amdgpu::{Desc, Form, Role, reg, space};

use super::address::{Displaced, Sum};
use super::opcodes::Family;
use super::{Fields, Unit};
use crate::amdgpu::prelude::*;

/// The offsets that a buffer instruction holds.
pub const BUFFER_OFFSETS: Range<i64> = 0..1 << 12;

/// A way to reach an address: the instructions that have it, and their operands.
pub(super) struct Mode {
    unit: Unit,
    form: Form,
    /// GDS is reached only by the forms of LDS instructions that read `$m0`.
    is_gds: bool,
    pub fields: Fields,
}

impl Mode {
    pub fn new(unit: Unit, form: Form) -> Mode {
        Mode { unit, form, is_gds: false, fields: Fields::default() }
    }

    pub fn gds() -> Mode {
        Mode { is_gds: true, ..Mode::new(Unit::Lds, Form::empty()) }.with(Role::Gds, 1)
    }

    #[inline]
    pub fn with(mut self, role: Role, operand: impl Into<Operand>) -> Mode {
        self.fields.add(role, operand);
        self
    }

    pub fn opcode(&self, target: &Subtarget, family: Family, form: Form) -> Option<Opcode> {
        let (member, form) = (family.member(self.unit)?, self.form | form);
        if !self.is_gds {
            return target.in_form(member, form);
        }
        let reads_m0 = |opcode| gmir_amdgpu::ISA.opcode(opcode).implicit_uses.contains(&reg::M0);
        let mut forms = Desc::of(member)?.siblings().filter(|(_, desc)| desc.form == form).map(|(opcode, _)| opcode);
        forms.find(|&opcode| reads_m0(opcode) && target.has_opcode(opcode))
    }
}

impl Cx<'_> {
    /// Emits what the best mode for a pointer needs, and returns that mode.
    pub(super) fn mode(&mut self, pointer: Reg) -> Option<Mode> {
        Some(match self.unit_for(pointer)? {
            Unit::Flat => self.flat_mode(pointer),
            Unit::Global => self.global_mode(pointer),
            Unit::Scratch => self.scratch_mode(pointer),
            Unit::Buffer => self.private_buffer_mode(pointer),
            Unit::WideBuffer => self.wide_buffer_mode(pointer),
            Unit::Lds => self.lds_mode(pointer),
        })
    }

    /// The constant part of an address, if all of it is among `offsets`.
    pub(super) fn displaced_within(&mut self, address: Reg, offsets: Range<i64>) -> Displaced {
        Some(self.displaced(address)).filter(|it| offsets.contains(&it.offset)).unwrap_or(Displaced::whole(address))
    }

    fn flat_mode(&mut self, pointer: Reg) -> Mode {
        // The register alone decides which memory is meant, so it must point into the object too.
        let address = self.displaced_within(pointer, self.signed_since_gfx12());
        let can_fold = address.is_in_object && !self.has(FlatSegmentOffsetBug);
        let Displaced { base, offset, .. } = if can_fold { address } else { Displaced::whole(pointer) };
        Mode::new(Unit::Flat, Form::empty()).with(Role::Vaddr, base).with(Role::Offset, offset)
    }

    fn global_mode(&mut self, pointer: Reg) -> Mode {
        let Displaced { base, offset, .. } = self.displaced(pointer);
        let (far, near) = split(offset, self.target.flat_offsets());
        if let (Some(base), Ok(far)) = (self.scalar(base), u32::try_from(far)) {
            let far = self.constant_in(bank::VGPR, 32, far.into());
            return scalar_base_mode(base, far).with(Role::Offset, near);
        } else if far == 0 {
            return self.global_mode_without_offset(base).with(Role::Offset, near);
        }
        if let Some((base, index)) = self.base_and_word(base)
            && (0..=i64::from(u32::MAX) - self.known(index).max() as i64).contains(&far)
        {
            let index = self.word(index, 0);
            let index = self.add_words(index, far.into());
            return scalar_base_mode(base, index).with(Role::Offset, near);
        }
        if let Some(base) = self.far_base(pointer, base, far) {
            return Mode::new(Unit::Global, Form::empty()).with(Role::Vaddr, base).with(Role::Offset, near);
        }
        self.global_mode_without_offset(pointer)
    }

    pub(super) fn global_mode_without_offset(&mut self, address: Reg) -> Mode {
        if let Some(base) = self.scalar(address) {
            return scalar_base_mode(base, self.constant_in(bank::VGPR, 32, 0));
        }
        match self.base_and_word(address) {
            Some((base, index)) => scalar_base_mode(base, self.low_word(index, bank::VGPR)),
            None => Mode::new(Unit::Global, Form::empty()).with(Role::Vaddr, address),
        }
    }

    /// The offsets of flat and of scratch instructions.
    fn signed_since_gfx12(&self) -> Range<i64> {
        let offsets = self.target.flat_offsets();
        if self.has(Gfx12) { offsets } else { 0..offsets.end }
    }

    /// Before gfx12 each register of a scratch address is taken as unsigned, so none may be negative.
    fn scratch_mode(&mut self, pointer: Reg) -> Mode {
        let address = self.displaced_within(pointer, self.signed_since_gfx12());
        let origin =
            self.func.def_with(self.trace(address.base).reg, COPY).and_then(|it| self.func.inputs(it)[0].phys());
        let can_fold = self.has(Gfx12)
            || address.stays_in_bounds
            || origin == Some(self.target.abi.stack_pointer)
            || self.known(address.base).is_non_negative();
        let Displaced { base, offset, .. } = if can_fold { address } else { Displaced::whole(pointer) };
        let mode = |form| Mode::new(Unit::Scratch, form).with(Role::Offset, offset);
        if let Some(scalar) = self.scalar_stack_address(base) {
            return mode(Form::SADDR).with(Role::Saddr, scalar);
        }
        match self.scratch_base_and_index(base, offset) {
            Some((scalar, index)) => mode(Form::SVS).with(Role::Saddr, scalar).with(Role::Vaddr, index),
            None => mode(Form::empty()).with(Role::Vaddr, base),
        }
    }

    fn scalar_stack_address(&self, address: Reg) -> Option<Operand> {
        self.frame_index(address).or_else(|| Some(self.scalar(address)?.into()))
    }

    fn scratch_base_and_index(&mut self, address: Reg, offset: i64) -> Option<(Operand, Reg)> {
        let Sum { terms: [base, index], flags } = self.sum(address).filter(|_| self.has(ScratchSvs))?;
        let scalar = self.scalar_stack_address(base)?;
        let (base_bits, index_bits) = (self.known(base), self.known(index));
        // Within an object, no index from its start is negative.
        let is_unsigned = flags.contains(InstFlags::NUW)
            || (flags.contains(InstFlags::INBOUNDS) && self.frame_index(base).is_some())
            || (base_bits.is_non_negative() && index_bits.is_non_negative());
        // gfx11 interleaves the lanes wrongly when the two parts carry out of bit 1.
        let scalar_bits = base_bits + gmir::analysis::KnownBits::constant(32, offset as u64);
        let may_carry = self.has(Gfx11) && (scalar_bits.max() & 3) + (index_bits.max() & 3) > 3;
        (self.has(Gfx12) || is_unsigned && !may_carry).then_some((scalar, index))
    }

    fn private_buffer_mode(&mut self, pointer: Reg) -> Mode {
        let resource = self.frame_register(self.target.abi.scratch_resource.into());
        let mode = |form| Mode::new(Unit::Buffer, form).with(Role::Srsrc, resource);
        let address = self.displaced_within(pointer, BUFFER_OFFSETS);
        // The outgoing arguments of a call are at the stack pointer, which is an offset for the whole wave.
        if let Some(def) = self.traced_def(address.base, G_AMDGPU_WAVE_ADDRESS) {
            let wave_offset = self.frame_register(self.func.inputs(def)[0]);
            return mode(Form::OFFSET).with(Role::Soffset, wave_offset).with(Role::Offset, address.offset);
        }
        // gfx8 checks the range of the register before it adds the offset.
        let can_fold = self.has(Gfx9) || address.stays_in_bounds || self.known(address.base).is_non_negative();
        let Displaced { base, offset, .. } = if can_fold { address } else { Displaced::whole(pointer) };
        mode(Form::OFFEN).with(Role::Vaddr, self.frame_index(base).unwrap_or(base.into())).with(Role::Offset, offset)
    }

    /// The descriptor has no base and no size, and says only that memory holds words.
    fn wide_buffer_mode(&mut self, pointer: Reg) -> Mode {
        const WORDS: i64 = 0xf000;
        const THROUGH_HOST_TABLES: i64 = 1 << 24;
        let last = WORDS | if self.target.os() == gmir_amdgpu::Os::AmdHsa { THROUGH_HOST_TABLES } else { 0 };
        let (words, resource) = ([0, 0, 0, last].map(|it| self.constant_in(bank::SGPR, 32, it)), self.new_sgpr(128));
        self.sequence(resource, &words);
        let Displaced { base, offset, .. } = self.displaced_within(pointer, BUFFER_OFFSETS);
        Mode::new(Unit::WideBuffer, Form::ADDR64)
            .with(Role::Srsrc, resource)
            .with(Role::Vaddr, base)
            .with(Role::Offset, offset)
    }

    fn lds_mode(&mut self, pointer: Reg) -> Mode {
        let (base, offset) = self.lds_address(pointer, 0..1 << 16, 1);
        self.lds_unit(pointer).with(Role::Vaddr, base).with(Role::Offset, offset)
    }

    /// A register, and an offset among `offsets` that is a multiple of `unit`.
    pub(in crate::amdgpu) fn lds_address(&mut self, pointer: Reg, offsets: Range<i64>, unit: i64) -> (Reg, i64) {
        let fits = |offset: &i64| offsets.contains(offset) && offset % unit == 0;
        // All constant addresses then share one register.
        if let Some(offset) = self.trace(pointer).constant.filter(fits) {
            return (self.constant_in(bank::VGPR, 32, 0), offset);
        }
        let Displaced { base, offset, .. } = self.displaced(pointer);
        // gfx6 checks the range of the register before it adds the offset.
        if !self.has(Gfx7) && !self.known(base).is_non_negative() {
            return (pointer, 0);
        } else if fits(&offset) {
            return (base, offset);
        }
        let near = offset.rem_euclid((offsets.end as u64).next_power_of_two() as i64);
        let far_base = if fits(&near) { self.far_base(pointer, base, offset - near) } else { None };
        far_base.map_or((pointer, 0), |base| (base, near))
    }

    pub(super) fn lds_unit(&mut self, pointer: Reg) -> Mode {
        if self.func.ty(pointer).address_space() != Some(space::REGION) {
            self.scratch.uses_lds = true;
            return Mode::new(Unit::Lds, Form::empty());
        }
        let size = gmir_amdgpu::abi::FunctionInfo::of(self.func).shared.gds_size;
        self.set_m0(if size == 0 { -1 } else { size as i64 });
        Mode::gds()
    }

    /// The low word of a value, as a register.
    pub(super) fn low_word(&mut self, value: Reg, bank: gmir::Bank) -> Reg {
        match self.word(value, 0).operand {
            Operand::Reg(word, _) => word,
            constant => self.constant_in(bank, 32, constant.imm().unwrap_or(0)),
        }
    }

    pub(super) fn add_words(&mut self, left: Arg, right: Arg) -> Reg {
        self.compute(if self.has(AddNoCarry) { V_ADD_U32_e64 } else { V_ADD_CO_U32_e64 }, &[left, right])
    }
}

fn scalar_base_mode(base: Reg, index: Reg) -> Mode {
    Mode::new(Unit::Global, Form::SADDR).with(Role::Saddr, base).with(Role::Vaddr, index)
}

/// An offset as a round part, and a rest that is among `offsets`.
fn split(offset: i64, offsets: Range<i64>) -> (i64, i64) {
    let near = offset.wrapping_sub(offsets.start).rem_euclid(offsets.end - offsets.start) + offsets.start;
    (offset.wrapping_sub(near), near)
}
