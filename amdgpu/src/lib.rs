//! The AMDGPU target of gmir: GPUs, registers, instructions and the kernel ABI.
//!
//! A [`Gpu`] is what the command line chooses, and a [`Subtarget`] is that GPU as one function sees it. The opcodes,
//! intrinsics and register classes come from the text in the crate's `tables` folder.

pub mod abi;
pub mod class;
pub mod code;
mod desc;
mod divergence;
mod feature;
pub mod field;
mod gpu;
pub mod image;
pub mod inline;
pub mod intrinsic;
mod known_bits;
pub mod meaning;
mod name_hash;
pub mod object;
pub mod reg;
pub mod scope;
pub mod space;
pub mod sub;
mod subtarget;
mod verify;
mod view;
mod writer;

pub use desc::{Desc, Encoding, Form, Mark, OperandDesc, Role, ValueType};
pub use feature::{Feature, Features, Needs};
use gmir::Isa;
pub use gpu::{Budget, Generation, Gpu, Os};
pub use subtarget::Subtarget;
pub use view::View;
pub use writer::Writer;

/// Register banks.
pub mod bank {
    use gmir::Bank;

    /// One value for the whole wave.
    pub const SGPR: Bank = Bank(0);
    /// One value for each lane.
    pub const VGPR: Bank = Bank(1);
    /// One bit for each lane, in scalar registers.
    pub const VCC: Bank = Bank(2);
    /// The accumulators of the matrix unit.
    pub const AGPR: Bank = Bank(3);
}

/// The target's opcodes, under LLVM's names, and those that all targets share.
#[allow(non_upper_case_globals)]
pub mod op {
    use gmir::Opcode;
    pub use gmir::op::*;

    const fn nth(number: u16) -> Opcode {
        Opcode(Opcode::FIRST_TARGET + number)
    }

    /// One more than the number of the last generic opcode, for sizing tables.
    pub const GENERIC_COUNT: usize = G_SI_CALL.index() + 1;

    include!(concat!(env!("OUT_DIR"), "/op.rs"));
}

pub static ISA: Isa = Isa {
    name: "amdgcn",
    num_opcodes: desc::COUNT,
    describe_opcode: desc::info,
    name_opcode: desc::name,
    find_opcode: desc::find,
    intrinsics: intrinsic::INFO,
    banks: &["sgpr", "vgpr", "vcc", "agpr"],
    classes: class::INFO,
    sub_regs: sub::INFO,
    operand_flags: field::relocation::NAMES,
    memory_flags: field::memory::NAMES,
    sync_scopes: scope::NAMES,
    register_masks: abi::preserved::NAMES,
    pointer_bits: space::pointer_bits,
    bank_of_class: class::bank,
    find_intrinsic: intrinsic::find,
    find_phys_reg: reg::find,
    write_phys_reg: reg::write_name,
    phys_reg_bits: reg::bits,
    read_info: Some(abi::read_info),
};
