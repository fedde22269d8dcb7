//! The two GPUs, and what the verifier and the analyses ask of them.

use gmir::analysis::{BitsQuery, KnownBits};
use gmir::target::Divergence;
use gmir::{Function, Inst, Isa, Operand, Reg, RegData, Target};

use crate::isa::intrinsic::Query;
use crate::isa::op::{self, Format};
use crate::isa::{ISA, MAX_GROUP_SIZE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    /// Of the Evergreen family.
    Cypress,
    Cayman,
}

impl Gpu {
    pub const ALL: [Gpu; 2] = [Gpu::Cypress, Gpu::Cayman];
    pub const WAVE_SIZE: u32 = 64;

    pub fn find(name: &str) -> Option<Gpu> {
        Gpu::ALL.into_iter().find(|gpu| gpu.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Gpu::Cypress => "cypress",
            Gpu::Cayman => "cayman",
        }
    }
}

impl Target for Gpu {
    fn isa(&self) -> &'static Isa {
        &ISA
    }

    /// There is no scalar unit, so no pass asks. The answer serves `gmirc explain`.
    fn divergence(&self, func: &Function, inst: Inst, _: Reg) -> Divergence {
        let reads_register = func.inputs(inst).iter().any(|input| input.phys().is_some());
        match Query::of(func, inst) {
            Some((Query::ItemId, _)) => Divergence::AlwaysDivergent,
            _ if reads_register => Divergence::AlwaysDivergent,
            _ => Divergence::OfInputs,
        }
    }

    fn known_bits(&self, query: &mut BitsQuery<'_>, inst: Inst, reg: Reg) -> KnownBits {
        let width = query.width(reg);
        match (Query::of(query.func, inst), query.func.opcode(inst)) {
            (Some((Query::ItemId, _)), _) => KnownBits::at_most(width, (MAX_GROUP_SIZE - 1).into()),
            (Some((Query::GroupSize, _)), _) => KnownBits::at_most(width, MAX_GROUP_SIZE.into()),
            (_, op::G_R600_MULHI_U24) => KnownBits::at_most(width, u16::MAX.into()),
            _ => KnownBits::unknown(width),
        }
    }

    fn can_hold(&self, reg: &RegData) -> bool {
        reg.ty.bits() <= 32
    }

    fn verify(&self, func: &Function, inst: Inst) -> Result<(), String> {
        let (opcode, operands) = (func.opcode(inst), func.operands(inst));
        let is_word = |reg| func.ty(reg) == gmir::Ty::S32;
        let is_well_formed = match op::format(opcode) {
            _ if opcode.is_intrinsic() => is_word(func.result(inst, 0)),
            Some(Format::Generic) => is_word(func.result(inst, 0)),
            _ => operands.iter().zip(func.info(inst).operands).all(|(operand, info)| match operand {
                Operand::Reg(..) | Operand::Phys(..) => info.class.is_some(),
                Operand::Imm(_) => info.class.is_none(),
                _ => false,
            }),
        };
        match (op::exists_on(opcode, *self), is_well_formed) {
            (false, _) => Err(format!("{} lacks this opcode", self.name())),
            (_, false) => Err("the operands are not those that it takes".to_owned()),
            _ => Ok(()),
        }
    }
}
