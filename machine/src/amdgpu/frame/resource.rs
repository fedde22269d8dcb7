//! The descriptor of scratch memory in a shader. A kernel is given one, and a shader gets it as its system has it.
//!
//! Its first SGPRs are a shader's inputs. So `$private_rsrc_reg` stands for the descriptor until four others are known to be free.

use gmir::{IrModule, Operand, PhysReg, Result, operands};
use gmir_amdgpu::abi::{CallingConvention, Preloaded};
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg::{self, File};
use gmir_amdgpu::{Feature, Os, Subtarget};

use super::prologue::Frame;
use super::survey::Usage;

/// In the last word, the lower bit of the number of lanes that share an element.
const WIDE_STRIDE: i64 = 1 << 21;

pub(super) fn is_made_by_shader(target: &Subtarget) -> bool {
    target.abi.convention.is_shader() && !target.has(Feature::FlatScratch)
}

impl Frame<'_> {
    /// Finds its registers, and puts them in the place of their stand-in.
    pub(super) fn claim_resource(&mut self, module: &IrModule) -> Result<()> {
        self.survey.note(self.table_pointer(module), Usage::NAMED);
        self.resource = self.survey.claim(File::Sgpr, 4, true)?;
        let func = &mut *self.writer.func;
        for inst in Vec::from_iter(func.all_insts()) {
            if let Some(index) = func.inputs(inst).iter().position(|it| it.phys() == Some(reg::PRIVATE_RSRC_REG)) {
                func.set_input(inst, index, self.resource);
            }
        }
        Ok(())
    }

    /// Where PAL passes the low word of the address of its tables. Since gfx9 two stages can share a wave.
    fn table_pointer(&self, module: &IrModule) -> PhysReg {
        let convention = module.function(&self.writer.func.name).map(|it| &*it.calling_convention);
        let is_merged = self.writer.target.has(Feature::Gfx9) && matches!(convention, Some("amdgpu_hs" | "amdgpu_gs"));
        reg::sgpr(if is_merged { 8 } else { 0 }, 1)
    }

    pub(super) fn make_resource(&mut self, module: &IrModule) {
        let (pointer, resource, writer) = (self.table_pointer(module), self.resource, &mut self.writer);
        let (target, words) = (writer.target, [0, 1, 2, 3].map(|index| reg::word(resource, index)));
        let (address, is_compute) =
            (reg::sgpr(reg::decode(resource).index, 2), target.abi.convention == CallingConvention::ComputeShader);
        let given = target.argument(Preloaded::ImplicitBufferPtr).and_then(|it| it.register());
        if target.os() == Os::AmdPal {
            let stated = module
                .function(&writer.func.name)
                .and_then(|it| it.attribute("amdgpu-git-ptr-high")?.parse::<u32>().ok());
            match stated.filter(|&high| high != u32::MAX) {
                Some(high) => writer.set(S_MOV_B32, words[1], &operands![i64::from(high as i32)]),
                None => writer.set(S_GETPC_B64, address, &[]),
            };
            writer.set(S_MOV_B32, words[0], &[pointer.into()]);
            writer.set(S_LOAD_DWORDX4_IMM, resource, &operands![address, if is_compute { 16 } else { 0 }, 0]);
            // The driver's is for waves of 64.
            if target.has(Feature::Wave32) {
                writer.set(S_ANDN2_B32, words[3], &operands![words[3], WIDE_STRIDE]);
            }
            return;
        }
        match given {
            Some(base) if is_compute => _ = writer.set(S_MOV_B64, address, &[base.into()]),
            Some(place) => _ = writer.set(S_LOAD_DWORDX2_IMM, address, &operands![place, 0, 0]),
            // The driver defines these as it loads the shader.
            None => {
                for (word, name) in words.into_iter().zip(["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"]) {
                    let name = writer.func.add_symbol(name);
                    writer.set(S_MOV_B32, word, &[Operand::External { target_flags: 0, name }]);
                }
            }
        }
        writer.set(S_MOV_B32, words[2], &operands![-1]);
        writer.set(S_MOV_B32, words[3], &operands![last_word(target)]);
    }
}

/// It makes the lanes of a wave interleave their words. Since gfx10 it also has a format, and switches bounds off.
fn last_word(target: &Subtarget) -> i64 {
    let interleaved = 0xe0_0000 & !target.by_wave_size(WIDE_STRIDE, 0);
    match () {
        () if target.has(Feature::Gfx10) => interleaved | 0x3101_6000,
        () if target.has(Feature::Gfx9) => interleaved,
        () => interleaved | 0x8_0000,
    }
}
