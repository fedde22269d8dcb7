//! The instruction set, under LLVM's names.

pub mod intrinsic;
pub mod op;
pub mod reg;

use gmir::target::{ClassInfo, SubRegInfo};
use gmir::{Bank, Intrinsic, Isa, RegClass, SubReg};

pub const MAX_GROUP_SIZE: u32 = 1024;

/// The only bank. It holds words, and booleans as words of all zeros or all ones.
pub const GPR: Bank = Bank(0);

/// The address spaces. All pointers have 32 bits.
pub mod space {
    pub const GLOBAL: u32 = 1;
    /// Constant buffer 0, which holds the sizes of the dispatch and then the kernel's arguments.
    pub const PARAMETERS: u32 = 7;

    /// Where the first argument of a kernel lies among the [`PARAMETERS`].
    pub const FIRST_ARGUMENT: u32 = 36;
    /// How many bytes of them an ALU instruction can name as a source.
    pub const PARAMETER_BYTES: u32 = 4096;
}

pub mod class {
    use super::RegClass;

    pub const WORD: RegClass = RegClass(0);
    /// The first channel of a register, which is all that memory instructions can name.
    pub const CHANNEL_X: RegClass = RegClass(1);
    pub const QUAD: RegClass = RegClass(2);
    pub const PREDICATE: RegClass = RegClass(3);
}

/// The channels of a register of [`class::QUAD`].
pub const CHANNELS: [SubReg; 4] = [SubReg(1), SubReg(2), SubReg(3), SubReg(4)];

pub static ISA: Isa = Isa {
    name: "r600",
    num_opcodes: op::ROWS.len(),
    describe_opcode: |number| &op::ROWS[number].info,
    name_opcode: |number| op::ROWS[number].name,
    find_opcode: |name| op::ROWS.iter().position(|row| row.name == name),
    intrinsics: intrinsic::INFO,
    banks: &["gpr"],
    classes: &[
        ClassInfo { name: "r600_reg32", bits: 32 },
        ClassInfo { name: "r600_treg32_x", bits: 32 },
        ClassInfo { name: "r600_reg128", bits: 128 },
        ClassInfo { name: "r600_predicate", bits: 32 },
        ClassInfo { name: "r600_treg32", bits: 32 },
    ],
    sub_regs: &[
        SubRegInfo { name: "", offset: 0, bits: 0 },
        SubRegInfo { name: "sub0", offset: 0, bits: 32 },
        SubRegInfo { name: "sub1", offset: 32, bits: 32 },
        SubRegInfo { name: "sub2", offset: 64, bits: 32 },
        SubRegInfo { name: "sub3", offset: 96, bits: 32 },
    ],
    operand_flags: &[""],
    memory_flags: &[],
    sync_scopes: &[],
    register_masks: &[],
    pointer_bits: |_| 32,
    bank_of_class: |_, _| GPR,
    find_intrinsic: |name| {
        intrinsic::INFO.iter().position(|info| info.name == name).map(|index| Intrinsic(index as u16))
    },
    find_phys_reg: reg::find,
    write_phys_reg: reg::write_name,
    phys_reg_bits: |register| 32 * reg::words(register).len() as u32,
    read_info: None,
};
