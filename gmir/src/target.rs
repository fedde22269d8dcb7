//! All that this crate knows of a target.

use crate::analysis::{BitsQuery, KnownBits};
use crate::text::FieldReader;
use crate::*;

/// A target as one function sees it: its instruction set, and what its own instructions mean to the analyses.
pub trait Target {
    fn isa(&self) -> &'static Isa;

    /// Whether `reg`, a result of `inst`, differs between lanes whatever the inputs are, or never does.
    fn divergence(&self, func: &Function, inst: Inst, reg: Reg) -> Divergence;

    /// Whether a terminator sends lanes different ways whatever its inputs are.
    fn splits_wave(&self, _func: &Function, _branch: Inst) -> bool {
        false
    }

    /// The known bits of `reg`, the result of an intrinsic, a target opcode, a frame index or a global's address.
    fn known_bits(&self, query: &mut BitsQuery<'_>, inst: Inst, reg: Reg) -> KnownBits;

    /// A machine instruction as a bitfield extract, if it is one of a constant place.
    fn as_field(&self, _func: &Function, _inst: Inst) -> Option<Field> {
        None
    }

    /// The target's own invariants for one instruction, beyond those that its description states. Of shared
    /// instructions without memory or intrinsic that agree in opcode, types and the bank of the result, a verifier may
    /// show it only the first, whichever processor of the family they are for.
    fn verify(&self, func: &Function, inst: Inst) -> Result<(), String>;

    /// Whether the hardware can run the machine instructions of a function that has passed the
    /// [`Verifier`](crate::verify::Verifier): their operands' kinds, classes and ranges, and what those ask of each other.
    fn verify_machine_code(&self, _func: &Function) -> Result<()> {
        Ok(())
    }

    /// Whether the hardware has any place for such a register. The passes after bank selection never see another.
    fn can_hold(&self, _reg: &RegData) -> bool {
        true
    }
}

/// Some bits of a value, moved down and extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub value: Reg,
    pub offset: u32,
    pub bits: u32,
    pub is_signed: bool,
}

/// How a value relates to the lanes that compute it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// Divergent if an input is.
    OfInputs,
    AlwaysUniform,
    AlwaysDivergent,
    /// A control-flow mask. It belongs to the wave, so it stays uniform after a divergent loop, as does a phi of it.
    OfWave,
}

/// The names and descriptions of an instruction set. It is static data, so start-up builds nothing.
pub struct Isa {
    pub name: &'static str,
    /// How many opcodes the target has of its own. They follow [`Opcode::FIRST_TARGET`], and the next three functions
    /// count them from 0. Those are no tables, because the loader would have to relocate every entry. Numbers past
    /// these may stand for a base opcode with fields, which `find_opcode` packs and the other two unpack.
    pub num_opcodes: usize,
    pub describe_opcode: fn(usize) -> &'static OpcodeInfo,
    pub name_opcode: fn(usize) -> &'static str,
    pub find_opcode: fn(&str) -> Option<usize>,
    pub intrinsics: &'static [IntrinsicInfo],
    pub banks: &'static [&'static str],
    pub classes: &'static [ClassInfo],
    /// Entry 0 is [`SubReg::WHOLE`].
    pub sub_regs: &'static [SubRegInfo],
    /// The names of an operand's `target_flags`. Entry 0 is no flag.
    pub operand_flags: &'static [&'static str],
    /// The names of [`MemFlags::TARGET_0`] and those after it.
    pub memory_flags: &'static [&'static str],
    /// The names of its own [`SyncScope`]s.
    pub sync_scopes: &'static [&'static str],
    /// The names of its [`RegMask`]s.
    pub register_masks: &'static [&'static str],
    pub pointer_bits: fn(address_space: u32) -> u32,
    /// The bank of a register of this class; the type tells a lane mask from a scalar.
    pub bank_of_class: fn(RegClass, Ty) -> Bank,
    /// Finds an intrinsic by its name without the `@`.
    pub find_intrinsic: fn(&str) -> Option<Intrinsic>,
    /// Finds a physical register by its name without the `$`.
    pub find_phys_reg: fn(&str) -> Option<PhysReg>,
    /// Appends a physical register's name, without the `$`.
    pub write_phys_reg: fn(PhysReg, &mut String),
    pub phys_reg_bits: fn(PhysReg) -> u32,
    /// Without it, a function's `machineFunctionInfo` stays text.
    pub read_info: Option<ReadInfo>,
}

/// Makes a function's [`TargetInfo`] from its `machineFunctionInfo`, and from what the IR module declares.
pub type ReadInfo = fn(&mut FieldReader<'_>, Option<&IrFunction>) -> Result<Box<dyn TargetInfo>>;

#[derive(Clone, Copy, Debug)]
pub struct IntrinsicInfo {
    /// Such as `llvm.amdgcn.ubfe`.
    pub name: &'static str,
    /// Its results and arguments, spelled as an [opcode's](OpcodeInfo::signature). Empty leaves them unchecked.
    pub signature: &'static str,
    /// Of these, `LOAD`, `STORE`, `SIDE_EFFECTS` and `CONVERGENT` apply.
    pub props: Props,
}

impl IntrinsicInfo {
    /// The generic opcode that calls it.
    pub const fn opcode(&self) -> Opcode {
        let has_effects = self.props.intersects(Props::LOAD.union(Props::STORE).union(Props::SIDE_EFFECTS));
        match (self.props.contains(Props::CONVERGENT), has_effects) {
            (false, false) => op::G_INTRINSIC,
            (false, true) => op::G_INTRINSIC_W_SIDE_EFFECTS,
            (true, false) => op::G_INTRINSIC_CONVERGENT,
            (true, true) => op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub name: &'static str,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct SubRegInfo {
    pub name: &'static str,
    pub offset: u32,
    pub bits: u32,
}

impl Isa {
    /// The name of a physical register, with its `$`.
    pub fn phys_reg_name(&self, reg: PhysReg) -> String {
        let mut name = String::from("$");
        (self.write_phys_reg)(reg, &mut name);
        name
    }

    #[inline]
    pub fn opcode(&self, opcode: Opcode) -> &'static OpcodeInfo {
        op::INFO.get(opcode.index()).unwrap_or_else(|| (self.describe_opcode)(opcode.index() - op::INFO.len()))
    }

    #[inline]
    pub fn opcode_name(&self, opcode: Opcode) -> &'static str {
        op::NAMES.get(opcode.index()).copied().unwrap_or_else(|| (self.name_opcode)(opcode.index() - op::NAMES.len()))
    }

    pub fn opcode_named(&self, name: &str) -> Option<Opcode> {
        let shared = op::NAMES.iter().position(|&shared| shared == name);
        shared.or_else(|| Some(op::NAMES.len() + (self.find_opcode)(name)?)).map(|number| Opcode(number as u16))
    }

    /// The shared opcodes, and then the target's own that have no fields.
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (0..Opcode::FIRST_TARGET + self.num_opcodes as u16).map(Opcode)
    }

    pub fn pointer(&self, address_space: u32) -> Ty {
        Ty::pointer(address_space, (self.pointer_bits)(address_space))
    }
}
