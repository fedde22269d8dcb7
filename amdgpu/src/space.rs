//! Address spaces and their pointer types.

use gmir::Ty;

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
/// The global data share.
pub const REGION: u32 = 2;
/// The local data share.
pub const LOCAL: u32 = 3;
pub const CONSTANT: u32 = 4;
/// Scratch memory: the stack.
pub const PRIVATE: u32 = 5;
/// Constant memory, by the low half of its address.
pub const CONSTANT_32BIT: u32 = 6;
pub const BUFFER_FAT_POINTER: u32 = 7;
pub const BUFFER_RESOURCE: u32 = 8;
pub const BUFFER_STRIDED_POINTER: u32 = 9;

pub const P0: Ty = pointer(FLAT);
pub const P1: Ty = pointer(GLOBAL);
pub const P2: Ty = pointer(REGION);
pub const P3: Ty = pointer(LOCAL);
pub const P4: Ty = pointer(CONSTANT);
pub const P5: Ty = pointer(PRIVATE);
pub const P6: Ty = pointer(CONSTANT_32BIT);
pub const P7: Ty = pointer(BUFFER_FAT_POINTER);
pub const P8: Ty = pointer(BUFFER_RESOURCE);
pub const P9: Ty = pointer(BUFFER_STRIDED_POINTER);

pub const fn pointer_bits(space: u32) -> u32 {
    match space {
        REGION | LOCAL | PRIVATE | CONSTANT_32BIT => 32,
        BUFFER_RESOURCE => 128,
        BUFFER_FAT_POINTER => 160,
        BUFFER_STRIDED_POINTER => 192,
        _ => 64,
    }
}

pub const fn pointer(space: u32) -> Ty {
    Ty::pointer(space, pointer_bits(space))
}

/// Whether global instructions reach the space. One that has no meaning of its own stands for global memory.
pub const fn is_global(space: u32) -> bool {
    matches!(space, GLOBAL | CONSTANT | CONSTANT_32BIT) || space > BUFFER_STRIDED_POINTER
}

pub const fn is_constant(space: u32) -> bool {
    matches!(space, CONSTANT | CONSTANT_32BIT)
}

/// The bits of the null pointer. Address 0 is in use in the small spaces.
pub const fn null(space: u32) -> i64 {
    if matches!(space, REGION | LOCAL | PRIVATE) { -1 } else { 0 }
}
