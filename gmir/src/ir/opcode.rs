//! Opcodes and their descriptions.

use super::{PhysReg, RegClass, op};

/// An opcode: one of [`op`], or from [`Opcode::FIRST_TARGET`] on, one of the target's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// One byte in which most opcodes differ. Up to `G_STORE` it is the whole number.
    #[inline]
    pub const fn tag(self) -> u8 {
        self.0 as u8
    }

    /// The first opcode of a target. A target numbers its own generic opcodes first, so that rule tables stay dense.
    pub const FIRST_TARGET: u16 = op::INFO.len() as u16;

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn is_target(self) -> bool {
        self.0 >= Opcode::FIRST_TARGET
    }

    pub const fn is_phi(self) -> bool {
        matches!(self, op::G_PHI | op::PHI)
    }

    pub const fn is_intrinsic(self) -> bool {
        op::G_INTRINSIC.0 <= self.0 && self.0 <= op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS.0
    }

    /// Whether the result is the inputs side by side, lowest bits first.
    pub const fn is_merge_like(self) -> bool {
        matches!(self, op::G_MERGE_VALUES | op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS)
    }

    pub const fn is_extension(self) -> bool {
        matches!(self, op::G_ANYEXT | op::G_ZEXT | op::G_SEXT)
    }
}

const _: () = assert!(op::G_STORE.0 < 256);

impl std::fmt::Debug for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match op::NAMES.get(self.index()) {
            Some(name) => f.write_str(name),
            None => write!(f, "Opcode({})", self.0),
        }
    }
}

bitflags::bitflags! {
    /// What holds for every instruction of an opcode, or every call of an intrinsic.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Props: u16 {
        /// It must be selected: its registers have types, not classes.
        const GENERIC = 1 << 0;
        const LOAD = 1 << 1;
        const STORE = 1 << 2;
        const SIDE_EFFECTS = 1 << 3;
        /// The result depends on which other lanes run it.
        const CONVERGENT = 1 << 4;
        const TERMINATOR = 1 << 5;
        const BRANCH = 1 << 6;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 7;
        const RETURN = 1 << 8;
        const CALL = 1 << 9;
        /// The first two inputs may be exchanged.
        const COMMUTATIVE = 1 << 10;
        /// It takes more operands than its description lists.
        const VARIADIC = 1 << 11;
        /// It only describes the program to a debugger.
        const DEBUG = 1 << 12;
        /// On vectors, it works on each lane by itself.
        const LANEWISE = 1 << 13;
        /// It may raise a float exception, unless it has the flag `nofpexcept`.
        const FP_EXCEPTION = 1 << 14;
    }
}

/// What a machine opcode asks of one explicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandInfo {
    /// `None` where the operand is no register.
    pub class: Option<RegClass>,
    pub tied_to: Option<u8>,
    pub early_clobber: bool,
}

/// The description of an opcode. Many opcodes can share one.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeInfo {
    pub props: Props,
    /// The number of explicit results, or the least number where it varies.
    pub num_defs: u8,
    /// The explicit operands of a generic opcode, one letter each, with `=` after the results.
    ///
    /// A digit is a register of that type index: `0=01` is a shift. `i` is an immediate, `p` a predicate, `b` a block,
    /// and `?` anything. `*` repeats the letter before it any number of times. `r` is any register, `B` a boolean,
    /// and `W`, `D` and `Q` are registers of one, two and four words.
    pub signature: &'static str,
    /// For each type index of the signature, the position of the first operand that has it, or [`Self::NO_OPERAND`].
    /// Results that repeat count as one.
    pub type_operands: [u8; 3],
    /// The explicit operands of a machine opcode, results first.
    pub operands: &'static [OperandInfo],
    pub implicit_defs: &'static [PhysReg],
    pub implicit_uses: &'static [PhysReg],
}

impl OpcodeInfo {
    pub const NO_OPERAND: u8 = u8::MAX;

    /// Describes an opcode by its [`signature`](Self::signature).
    pub const fn with_signature(signature: &'static str, mut props: Props) -> OpcodeInfo {
        let (mut type_operands, mut num_defs) = ([Self::NO_OPERAND; 3], 0);
        let (mut letters, mut position) = (signature.as_bytes(), 0);
        while let [letter, rest @ ..] = letters {
            match *letter {
                b'=' => num_defs = position,
                b'*' => props = props.union(Props::VARIADIC),
                letter => {
                    if letter.is_ascii_digit() && type_operands[(letter - b'0') as usize] == Self::NO_OPERAND {
                        type_operands[(letter - b'0') as usize] = position;
                    }
                    position += 1;
                }
            }
            letters = rest;
        }
        if let [b'?', b'*', ..] = signature.as_bytes() {
            num_defs = 0;
        }
        OpcodeInfo { props, num_defs, signature, type_operands, operands: &[], implicit_defs: &[], implicit_uses: &[] }
    }

    #[inline]
    pub const fn has(&self, any_of: Props) -> bool {
        self.props.intersects(any_of)
    }
}
