//! The target as one function sees it.

#![allow(non_upper_case_globals)]

use std::ops::Deref;

use gmir::analysis::{BitsQuery, KnownBits};
use gmir::target::Divergence;
use gmir::*;

use crate::abi::{Abi, Argument, CallingConvention, FloatMode, FunctionInfo, Inputs, Preloaded};
use crate::{Feature, Gpu, ISA};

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
        let (&FunctionInfo { mut abi, mut mode, .. }, source) = (FunctionInfo::of(func), module.function(&func.name));
        let attribute = |key| source?.attribute(key);
        let gpu = gpu.for_function(attribute("target-cpu"), attribute("target-features"));
        let gpu = gpu.map_err(|error| error.in_function(&func.name))?;
        let is_one_wave = abi.convention.is_shader() && abi.convention != CallingConvention::ComputeShader;
        if gpu.has(Feature::Gfx12) {
            // It has no switches for these.
            (mode.ieee, mode.dx10_clamp) = (true, true);
            if !is_one_wave {
                abi.place_architected_ids(source.map_or(Inputs::all(), Inputs::of));
            }
        }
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

    /// Whether a minimum or a maximum gives a NaN for a signalling one, and not its other operand.
    pub fn minds_signaling_nans(&self) -> bool {
        self.mode.ieee && !self.has(Feature::Gfx12)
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
