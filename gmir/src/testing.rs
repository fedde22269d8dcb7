//! What the unit tests of this crate share.

use crate::*;

/// An instruction set of only the shared opcodes.
pub static ISA: Isa = Isa {
    name: "bare",
    num_opcodes: 0,
    describe_opcode: |_| unreachable!(),
    name_opcode: |_| unreachable!(),
    intrinsics: &[],
    banks: &[],
    classes: &[],
    sub_regs: &[],
    operand_flags: &[],
    memory_flags: &[],
    sync_scopes: &[],
    register_masks: &[],
    pointer_bits: |_| 32,
    bank_of_class: |_, _| Bank(0),
    find_opcode: |_| None,
    find_intrinsic: |_| None,
    find_phys_reg: |_| None,
    write_phys_reg: |_, _| {},
    phys_reg_bits: |_| 32,
    read_info: None,
};
