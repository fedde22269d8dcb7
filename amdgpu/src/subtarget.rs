//! The target as one function sees it.

#![allow(non_upper_case_globals)]

use std::ops::Deref;

use gmir::analysis::{BitsQuery, KnownBits};
use gmir::target::Divergence;
use gmir::*;

use crate::abi::{Abi, Argument, CallingConvention, FloatMode, FunctionInfo, Preloaded};
use crate::{Desc, Encoding, Feature, Form, Generation, Gpu, ISA, Mark, OperandDesc, Os, bank, class, reg};

/// A [`Gpu`], whose methods it has, beside those facts of one function that no pass changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subtarget {
    pub gpu: Gpu,
    pub abi: Abi,
    pub mode: FloatMode,
    /// The most work-items in a group.
    pub max_group_size: u32,
    pub required_group_size: Option<[u32; 3]>,
}

impl Deref for Subtarget {
    type Target = Gpu;

    #[inline]
    fn deref(&self) -> &Gpu {
        &self.gpu
    }
}

impl Subtarget {
    pub fn new(gpu: &Gpu, func: &Function, module: &IrModule) -> Result<Subtarget> {
        let (&FunctionInfo { abi, mode, .. }, source) = (FunctionInfo::of(func), module.function(&func.name));
        let attribute = |key| source?.attribute(key);
        let gpu = gpu.for_function(attribute("target-cpu"), attribute("target-features"));
        let gpu = gpu.map_err(|error| error.in_function(&func.name))?;
        let is_one_wave = abi.convention.is_shader() && abi.convention != CallingConvention::ComputeShader;
        let stated_group_size = attribute("amdgpu-flat-work-group-size")
            .and_then(|range| range.split_once(',')?.1.trim().parse().ok())
            .filter(|size| (1..=1024).contains(size));
        let max_group_size = stated_group_size.unwrap_or(if is_one_wave { gpu.wave_size() } else { 1024 });
        let required_group_size = source.and_then(|source| source.required_group_size);
        Ok(Subtarget { gpu, abi, mode, max_group_size, required_group_size })
    }

    // The traits of several passes have methods of these two names, which would hide those of the GPU.
    #[inline]
    pub const fn has(&self, feature: Feature) -> bool {
        self.gpu.has(feature)
    }

    #[inline]
    pub const fn wave_size(&self) -> u32 {
        self.gpu.wave_size()
    }

    pub fn argument(&self, value: Preloaded) -> Option<Argument> {
        self.abi.argument(value)
    }

    /// The offset of a kernel's hidden arguments from the kernarg pointer.
    pub fn implicit_kernarg_offset(&self) -> u64 {
        let hidden = self.abi.kernel_arguments.size.checked_next_multiple_of(self.hidden_kernarg_align().bytes());
        hidden.unwrap_or(u64::MAX).saturating_add(self.explicit_kernarg_offset())
    }

    /// The largest work-item id along an axis, 0 to 2.
    pub fn max_work_item_id(&self, axis: usize) -> u32 {
        self.required_group_size.map_or(self.max_group_size, |size| size[axis]).saturating_sub(1)
    }
}

/// Memory.
impl Gpu {
    /// The offset of a kernel's first argument from the kernarg pointer.
    pub fn explicit_kernarg_offset(&self) -> u64 {
        if self.os() == Os::Unknown { 36 } else { 0 }
    }

    /// The alignment of a kernel's hidden arguments, counted from its first.
    pub fn hidden_kernarg_align(&self) -> Align {
        Align::of(if self.os() == Os::AmdHsa { 8 } else { 4 })
    }

    /// How many bits the private address of one lane can have.
    pub fn private_address_bits(&self) -> u32 {
        23 - self.wave_size().ilog2()
    }
}

/// Registers.
impl Gpu {
    /// The integer type with one bit for each lane.
    #[inline]
    pub const fn lane_mask_ty(&self) -> Ty {
        Ty::scalar(self.wave_size())
    }

    /// The class that every instruction takes for a lane mask.
    #[inline]
    pub const fn lane_mask_class(&self) -> RegClass {
        self.by_wave_size(class::SREG_32_XM0_XEXEC, class::SREG_64_XEXEC)
    }

    /// The part of `$exec` that the wave uses.
    pub const fn exec(&self) -> PhysReg {
        self.by_wave_size(reg::EXEC_LO, reg::EXEC)
    }

    pub const fn vcc(&self) -> PhysReg {
        self.by_wave_size(reg::VCC_LO, reg::VCC)
    }

    /// Whether it is the linker that gives a variable its place in LDS.
    pub fn is_placed_by_linker(&self, module: &IrModule, id: GlobalId) -> bool {
        !self.os().knows_lds_layout() && module.globals()[id].linkage.is_empty()
    }

    #[inline]
    pub const fn by_wave_size<T: Copy>(&self, wave32: T, wave64: T) -> T {
        if self.has(Feature::Wave32) { wave32 } else { wave64 }
    }

    /// The class for a value of `bits` in a bank.
    #[inline]
    pub const fn class_for(&self, bank: Bank, bits: u32) -> Option<RegClass> {
        match bank {
            bank::VCC => Some(self.lane_mask_class()),
            bank::VGPR if bits == 16 && self.has(Feature::RealTrue16) => Some(class::VGPR_16),
            _ => class::of(bank, bits, self.has(Feature::AlignedVgprs)),
        }
    }

    /// What the class in a description comes to on this GPU.
    #[inline]
    pub const fn operand_class(&self, class: RegClass) -> RegClass {
        match class {
            class::SREG_1 => self.by_wave_size(class::SREG_32, class::SREG_64),
            class::SREG_1_XEXEC => self.lane_mask_class(),
            _ if self.has(Feature::AlignedVgprs) => class::aligned(class),
            _ => class,
        }
    }
}

/// Instructions.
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
        let is_wide_shift = matches!(opcode, V_LSHLREV_B64_e64 | V_LSHRREV_B64_e64 | V_ASHRREV_I64_e64);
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

    /// The offsets that a global or scratch instruction holds. A flat instruction has those that are not negative.
    #[inline]
    pub fn flat_offsets(&self) -> std::ops::Range<i64> {
        match self.generation() {
            _ if !self.has(Feature::FlatOffsets) => 0..1,
            Generation::Gfx10 => -2048..2048,
            _ => -4096..4096,
        }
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
            (true, false) => 5,
            (true, true) => 13,
        }
    }
}

impl Target for Subtarget {
    fn isa(&self) -> &'static Isa {
        &ISA
    }

    #[inline(always)]
    fn divergence(&self, func: &Function, inst: Inst, reg: Reg) -> Divergence {
        crate::divergence::of_result(self, func, inst, reg)
    }

    fn splits_wave(&self, func: &Function, branch: Inst) -> bool {
        use crate::op::*;
        matches!(func.opcode(branch), SI_IF | SI_ELSE | SI_LOOP | SI_WATERFALL_LOOP)
    }

    fn known_bits(&self, query: &mut BitsQuery<'_>, inst: Inst, reg: Reg) -> KnownBits {
        crate::known_bits::of_result(self, query, inst, reg)
    }

    fn as_field(&self, func: &Function, inst: Inst) -> Option<gmir::target::Field> {
        crate::known_bits::as_field(func, inst)
    }

    #[inline]
    fn verify(&self, func: &Function, inst: Inst) -> Result<(), String> {
        self.check(func, inst)
    }

    fn verify_machine_code(&self, func: &Function) -> Result<()> {
        self.check_machine_code(func)
    }

    #[inline]
    fn can_hold(&self, reg: &RegData) -> bool {
        crate::verify::can_hold(reg)
    }
}
