//! The registers of AMD GPUs, and which of them a function may have.

use gmir::{Error, Function, Inst, IrModule, Opcode, PhysReg, Props, RegClass, Result};
use gmir_amdgpu::abi::{CallingConvention, Preloaded, RETURN_ADDRESS};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Encoding, Feature, Subtarget, bank, class, reg};

use crate::{File, Half, RegSet, RegisterTarget, Span};

const STACK_POINTERS: PhysReg = reg::sgpr(32, 2);
/// `$vcc`, `$flat_scr` and `$xnack_mask`.
const SPECIAL_SGPRS: u32 = 6;

impl RegisterTarget for Subtarget {
    const JUMP: Opcode = S_BRANCH;

    fn file_of(class: RegClass) -> Option<File> {
        match class {
            class::VREG_1 | class::SREG_1 | class::SREG_1_XEXEC => None,
            _ if class::has_bank(class, bank::VGPR) => Some(File::Vector),
            _ if class::is_subclass(class::SGPR_32, class)
                || class::bits(class) > 32 && class::has_bank(class, bank::SGPR) =>
            {
                Some(File::Scalar)
            }
            _ => None,
        }
    }

    fn alignment(&self, class: RegClass, offset: u32, words: u32) -> u32 {
        let is_tuple = words > 1 || class::bits(class) > 32 && offset.is_multiple_of(2);
        match Self::file_of(class) {
            Some(File::Scalar) => words.next_power_of_two().min(4),
            _ => 1 + u32::from(is_tuple && self.has(Feature::AlignedVgprs)),
        }
    }

    fn usable(&self, func: &Function, module: &IrModule) -> [RegSet; 2] {
        let source = module.function(&func.name);
        let asked =
            |name| source?.attribute(name)?.split(',').next()?.trim().parse().ok().filter(|&count: &u32| count > 0);
        let waves = least_waves(self, asked("amdgpu-waves-per-eu"));
        let sgprs = asked("amdgpu-num-sgpr").map_or(u32::MAX, |count| count.saturating_sub(SPECIAL_SGPRS));
        let vgprs = asked("amdgpu-num-vgpr").unwrap_or(u32::MAX);
        let counts = [most_sgprs(self, waves).min(sgprs), most_vgprs(self, waves).min(vgprs)];
        let mut usable = counts.map(|count| RegSet::from_iter(0..count));
        let mut reserved = vec![STACK_POINTERS];
        if !self.abi.convention.is_entry() {
            reserved.extend([RETURN_ADDRESS, self.abi.scratch_resource]);
            // Saving them takes a frame.
            usable = File::BOTH
                .map(|file| usable[file as usize].iter().filter(|&index| !is_callee_saved(file, index)).collect());
        } else if !func.frame.objects.is_empty() && func.frame.size == 0 {
            // Whoever lays out the frame later needs these.
            let inputs =
                [Preloaded::PrivateSegmentBuffer, Preloaded::PrivateSegmentWaveByteOffset, Preloaded::FlatScratchInit];
            reserved.extend(inputs.into_iter().filter_map(|input| self.argument(input)?.register()));
        }
        for span in reserved.into_iter().filter_map(Self::span_of) {
            span.range().for_each(|index| usable[span.file as usize].remove(index));
        }
        usable
    }

    fn span_of(register: PhysReg) -> Option<Span> {
        let place = reg::decode(register);
        let file = match place.file {
            reg::File::Sgpr => File::Scalar,
            reg::File::Vgpr => File::Vector,
            _ => return None,
        };
        let half = (place.bits == 16).then_some(if place.high_half { Half::High } else { Half::Low });
        Some(Span { file, first: place.index, words: place.bits.div_ceil(32), half })
    }

    fn register_at(Span { file, first, words, half }: Span) -> PhysReg {
        let whole = if file == File::Scalar { reg::sgpr(first, words) } else { reg::vgpr(first, words) };
        match half {
            None => whole,
            Some(Half::Low) => reg::lo16(whole),
            Some(Half::High) => reg::hi16(whole),
        }
    }

    fn changes_lanes(&self, func: &Function, inst: Inst) -> bool {
        self.writes_exec(func, inst)
    }

    fn check_lanes(&self, func: &Function) -> Result<()> {
        if self.abi.convention == CallingConvention::Graphics {
            return Err(Error::new(
                gmir::ErrorKind::Unsupported,
                "registers cannot yet be allocated under this calling convention",
            ));
        }
        for block in func.layout() {
            let mut has_begun = false;
            for inst in func.insts(block).filter(|&inst| !func.opcode(inst).is_phi() && !func.has(inst, Props::DEBUG)) {
                let (opcode, writes_exec) = (func.opcode(inst), self.writes_exec(func, inst));
                let is_scalar = Desc::of(opcode).is_some_and(|desc| desc.encoding == Encoding::Salu);
                let fault = match opcode {
                    SI_IF | SI_ELSE | SI_LOOP | SI_END_CF | SI_WATERFALL_LOOP => {
                        Some("si-lower-control-flow must run first")
                    }
                    WQM | SOFT_WQM | STRICT_WQM | STRICT_WWM | V_SET_INACTIVE_B32 => {
                        Some("registers cannot yet be allocated for lanes that are off")
                    }
                    _ if writes_exec && !func.has(inst, Props::TERMINATOR) && (has_begun || !is_scalar) => {
                        Some("registers cannot yet be allocated where lanes change within a block")
                    }
                    _ => None,
                };
                fault.map_or(Ok(()), |fault| Err(Error::unsupported(func, inst, fault)))?;
                has_begun |= !writes_exec;
            }
        }
        Ok(())
    }
}

/// Stripes of eight, so that a function of any size has some of each kind.
fn is_callee_saved(file: File, index: u32) -> bool {
    match file {
        File::Scalar => index >= 30 && (!(32..96).contains(&index) || index % 16 < 8),
        File::Vector => index >= 40 && index % 16 >= 8,
    }
}

/// How many waves one SIMD must hold: its share of the largest group, or what the function asks for.
fn least_waves(target: &Subtarget, asked: Option<u32>) -> u32 {
    let simds = if target.has(Feature::Gfx10) && target.has(Feature::CuMode) { 2 } else { 4 };
    let most = if target.has(Feature::Gfx10) { 16 } else { 8 };
    target.max_group_size.div_ceil(target.wave_size()).div_ceil(simds).max(asked.unwrap_or(1).min(most))
}

/// Some GPUs since gfx11 have half as many again, so this is safe for all.
fn most_vgprs(target: &Subtarget, waves: u32) -> u32 {
    let (total, granule) = match () {
        () if target.has(Feature::Gfx10) => target.by_wave_size((1024, 16), (512, 8)),
        () if target.has(Feature::Gfx90a) => (512, 8),
        () => (256, 4),
    };
    (total / waves / granule * granule).min(File::SIZE)
}

fn most_sgprs(target: &Subtarget, waves: u32) -> u32 {
    const TOTAL: u32 = 800;
    const GRANULE: u32 = 16;
    const FOR_TRAP_HANDLER: u32 = 16;
    // Some GPUs of gfx8 must always be given 96.
    let nameable = if target.has(Feature::Gfx9) { 102 } else { 96 - SPECIAL_SGPRS };
    if target.has(Feature::Gfx10) {
        106
    } else {
        nameable.min((TOTAL / waves - FOR_TRAP_HANDLER) / GRANULE * GRANULE - SPECIAL_SGPRS)
    }
}
