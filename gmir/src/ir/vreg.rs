//! Virtual registers.

use super::{Bank, Inst, Packed, Reg, RegClass, Ty};

/// Where a virtual register may live.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub enum Constraint {
    /// Anywhere: `_` in the text form.
    #[default]
    None,
    Bank(Bank),
    Class(RegClass),
}

/// The derived comparison would branch on the variants, and nearly every rule compares banks.
impl PartialEq for Constraint {
    #[inline(always)]
    fn eq(&self, other: &Constraint) -> bool {
        let as_number = |constraint: &Constraint| match *constraint {
            Constraint::None => 0,
            Constraint::Bank(bank) => 1 | u16::from(bank.0) << 8,
            Constraint::Class(class) => 2 | u16::from(class.0) << 8,
        };
        as_number(self) == as_number(other)
    }
}

/// What a function knows of one virtual register.
///
/// There are no use lists: they would triple the stores of every edit. A count answers "dead?" and "one use?", a
/// forwarding link stands in for rewriting all uses, and the few analyses that need the users themselves build
/// [`Users`](crate::analysis::Users).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct RegData {
    pub ty: Ty,
    pub constraint: Constraint,
    /// The text form listed it under `registers:`, and no pass has run since.
    pub listed: bool,
    /// The [tag](super::Opcode::tag) of the opcode of `def`, which answers most questions about that in one load.
    pub(super) def_tag: u8,
    pub(super) replacement: Packed<Reg>,
    pub(super) def: Packed<Inst>,
    pub(super) uses: u32,
}

impl RegData {
    #[inline]
    pub fn def(&self) -> Option<Inst> {
        self.def.get()
    }

    /// It has a definition and no use. The two fields lie side by side, so this is one comparison.
    #[inline(always)]
    pub(super) fn is_unread(&self) -> bool {
        (u64::from(self.uses) << 32 | u64::from(self.def.raw())) < u64::from(Packed::<Inst>::NONE.raw())
    }
}
