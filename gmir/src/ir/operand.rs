//! Operands of an instruction.

use std::num::NonZeroU8;

use super::{
    Block, FloatFormat, FloatPredicate, GlobalId, IntPredicate, Intrinsic, PhysReg, Reg, RegMask, StackSlot, SubReg,
    Symbol, Words,
};

/// One operand. An instruction lists its explicit results, then its explicit inputs, then its implicit registers.
///
/// The layout is fixed so that every field is an aligned word. Left to itself the compiler packs them at odd offsets,
/// and then each copy of a new operand stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum Operand {
    Reg(Reg, RegUse),
    Phys(PhysReg, RegUse),
    /// `$noreg`.
    NoReg,
    /// An immediate. In a `G_CONSTANT` it is the value, sign-extended from the width of the result.
    Imm(i64),
    /// The value of a `G_CONSTANT` that `Imm` cannot hold: low word first, sign-extended to fill the last word.
    WideImm(Words),
    /// The bits of a float.
    Float(FloatFormat, u64),
    IntPredicate(IntPredicate),
    FloatPredicate(FloatPredicate),
    Block(Block),
    Intrinsic(Intrinsic),
    /// `%subreg.sub0`, as `REG_SEQUENCE` takes it.
    SubReg(SubReg),
    Stack(StackSlot),
    /// The address of a global. `target_flags` is 0, or names a relocation in [`Isa::operand_flags`](crate::Isa).
    Global {
        target_flags: u8,
        id: GlobalId,
        offset: i64,
    },
    /// `&name`: an external symbol, or the text of inline assembly.
    External {
        target_flags: u8,
        name: Symbol,
    },
    /// One word for each lane, with `u64::MAX` for an undefined one.
    ShuffleMask(Words),
    RegMask(RegMask),
    /// Something that only the IR module gives a meaning to, such as metadata, in its text form.
    Opaque(Symbol),
}

/// How an operand touches its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, align(4))]
pub struct RegUse {
    pub flags: RegFlags,
    pub sub: SubReg,
    /// [`tied_to`](Self::tied_to), plus one.
    pub tie: Option<NonZeroU8>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        const DEF = 1 << 0;
        const IMPLICIT = 1 << 1;
        const INTERNAL = 1 << 2;
        const DEAD = 1 << 3;
        const KILLED = 1 << 4;
        const UNDEF = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const RENAMABLE = 1 << 7;
        const DEBUG = 1 << 8;
    }
}

impl RegUse {
    pub const READ: RegUse = RegUse::with(RegFlags::empty());
    pub const DEF: RegUse = RegUse::with(RegFlags::DEF);
    pub const IMPLICIT: RegUse = RegUse::with(RegFlags::IMPLICIT);
    pub const IMPLICIT_DEF: RegUse = RegUse::with(RegFlags::IMPLICIT.union(RegFlags::DEF));

    pub const fn with(flags: RegFlags) -> RegUse {
        RegUse { flags, sub: SubReg::WHOLE, tie: None }
    }

    /// For an input, the position of the result that must get the same register.
    #[inline]
    pub fn tied_to(self) -> Option<u8> {
        self.tie.map(|tie| tie.get() - 1)
    }

    /// Ties it to the result at this position, if there is one, unless it is tied already.
    #[inline]
    pub fn or_tied_to(self, result: Option<u8>) -> RegUse {
        RegUse { tie: self.tie.or_else(|| NonZeroU8::MIN.checked_add(result?)), ..self }
    }

    pub const fn untied(self) -> RegUse {
        RegUse { tie: None, ..self }
    }

    pub const fn is_def(self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    pub const fn is_implicit(self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }
}

impl Operand {
    pub const fn def(reg: Reg) -> Operand {
        Operand::Reg(reg, RegUse::DEF)
    }

    /// A read of one part of a register.
    pub const fn part(reg: Reg, sub: SubReg) -> Operand {
        Operand::Reg(reg, RegUse { sub, ..RegUse::READ })
    }

    /// The virtual register, read or written.
    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, _) => Some(reg),
            _ => None,
        }
    }

    /// The virtual register, if the operand reads one.
    #[inline]
    pub const fn used_reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, how) if !how.is_def() => Some(reg),
            _ => None,
        }
    }

    /// The virtual register, if the operand writes one.
    #[inline]
    pub const fn defined_reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, how) if how.is_def() => Some(reg),
            _ => None,
        }
    }

    pub const fn phys(self) -> Option<PhysReg> {
        match self {
            Operand::Phys(reg, _) => Some(reg),
            _ => None,
        }
    }

    pub const fn imm(self) -> Option<i64> {
        match self {
            Operand::Imm(value) => Some(value),
            _ => None,
        }
    }

    pub const fn block(self) -> Option<Block> {
        match self {
            Operand::Block(block) => Some(block),
            _ => None,
        }
    }

    /// How a register is used, be it virtual or physical.
    pub const fn reg_use(self) -> Option<RegUse> {
        match self {
            Operand::Reg(_, how) | Operand::Phys(_, how) => Some(how),
            _ => None,
        }
    }

    pub const fn is_implicit(self) -> bool {
        matches!(self, Operand::Reg(_, how) | Operand::Phys(_, how) if how.is_implicit())
    }
}

macro_rules! operand_from {
    ($($source:ty => $make:expr,)*) => {$(
        impl From<$source> for Operand {
            #[inline]
            fn from(source: $source) -> Operand {
                $make(source)
            }
        }
    )*};
}

operand_from! {
    Reg => |reg| Operand::Reg(reg, RegUse::READ),
    PhysReg => |reg| Operand::Phys(reg, RegUse::READ),
    i64 => Operand::Imm,
    Block => Operand::Block,
    Intrinsic => Operand::Intrinsic,
    IntPredicate => Operand::IntPredicate,
    FloatPredicate => Operand::FloatPredicate,
    SubReg => Operand::SubReg,
}

/// An array of [`Operand`]s from anything that converts to one: `operands![reg, 16, block]`.
#[macro_export]
macro_rules! operands {
    ($($operand:expr),* $(,)?) => { [$($crate::Operand::from($operand)),*] };
}
