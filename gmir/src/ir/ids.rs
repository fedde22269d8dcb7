//! Dense ids. Those of a function index its arrays; those of a target index the tables of its [`Isa`](crate::Isa).

use std::fmt;

macro_rules! function_ids {
    ($($(#[$doc:meta])* $name:ident = $format:literal;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
            DEBUG_FORMAT = $format;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    )*};
}

function_ids! {
    /// A virtual register. Its index is the number that the text form shows.
    Reg = "%{}";
    /// An instruction. Ids are not reused, so an id stays meaningful after its instruction is erased.
    Inst = "inst{}";
    /// A basic block.
    Block = "block{}";
    /// A string in a function's pool.
    Symbol = "symbol{}";
    /// A list of 64-bit words in a function's pool: a wide constant or a shuffle mask.
    Words = "words{}";
    /// An entry in a function's table of [`Origin`](crate::Origin)s.
    OriginId = "origin{}";
    /// An entry in a function's table of [`AccessFacts`](crate::AccessFacts).
    FactsId = "facts{}";
    /// An object in a function's [`Frame`](crate::Frame).
    StackSlot = "slot{}";
    /// A global variable or function of the [`IrModule`](crate::IrModule).
    GlobalId = "global{}";
}

macro_rules! target_ids {
    ($($(#[$doc:meta])* $name:ident($raw:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $raw);

        impl $name {
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

target_ids! {
    /// A physical register or register tuple, in an encoding of the target's choice.
    PhysReg(u32);
    /// A register bank.
    Bank(u8);
    /// A register class.
    RegClass(u8);
    /// A part of a register, such as `sub1`.
    SubReg(u8);
    /// An intrinsic. It is a type of its own so that it cannot be compared with an opcode.
    Intrinsic(u16);
}

impl SubReg {
    /// The whole register.
    pub const WHOLE: SubReg = SubReg(0);
}

/// An optional id in four bytes, where `Option` would take eight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packed<I>(u32, std::marker::PhantomData<I>);

impl<I: index_vec::Idx> Packed<I> {
    pub const NONE: Self = Packed(u32::MAX, std::marker::PhantomData);

    #[inline]
    pub fn some(id: I) -> Self {
        Packed(id.index() as u32, std::marker::PhantomData)
    }

    /// The index, or `u32::MAX` for none.
    #[inline]
    pub fn raw(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn get(self) -> Option<I> {
        (self.0 != u32::MAX).then(|| I::from_usize(self.0 as usize))
    }
}

impl<I: index_vec::Idx> Default for Packed<I> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<I: index_vec::Idx> From<Option<I>> for Packed<I> {
    #[inline]
    fn from(id: Option<I>) -> Self {
        id.map_or(Self::NONE, Self::some)
    }
}

impl<I: index_vec::Idx> fmt::Debug for Packed<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
