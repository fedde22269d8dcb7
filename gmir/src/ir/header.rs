//! What a function has beside its body.

use std::any::Any;
use std::fmt::Debug;

use crate::text::{FieldWriter, Outline, Spellings};

/// The properties of a function as a whole.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// No pass has run since the function was read. It is then printed just as it came, unused registers and the
    /// spellings that llc writes but cannot read included. Whoever runs a pass clears this.
    pub as_read: bool,
    /// Each block lists the physical registers that are live into it.
    pub tracks_liveness: bool,
    /// A table of jumps, which is kept as text, names blocks by their numbers.
    pub(crate) has_jump_table: bool,
    /// What the text claimed. llc refuses a false claim, so the printer repeats only those that still hold.
    pub(crate) claims_no_phis: bool,
    pub(crate) claims_no_registers: bool,
    pub(crate) is_allocated: bool,
    pub(crate) spellings: Spellings,
    pub(crate) outline: Outline,
    pub(crate) target_info: Option<Box<dyn TargetInfo>>,
    /// It may no longer be what the outline says. Seldom so, and copying that text is far quicker than spelling it.
    pub(crate) info_has_changed: bool,
}

/// What a target keeps for each function, in a type of its own: its ABI and its modes. The text form has it under
/// `machineFunctionInfo`, from which [`Isa::read_info`](crate::Isa) makes it.
pub trait TargetInfo: Any + Debug + Send + Sync + CloneInfo {
    /// Puts every field that reading takes, in llc's order.
    fn write(&self, fields: &mut FieldWriter<'_, '_>);
}

/// `Clone` for a [`TargetInfo`] whose type is not known.
pub trait CloneInfo {
    fn clone_info(&self) -> Box<dyn TargetInfo>;
}

impl<T: TargetInfo + Clone> CloneInfo for T {
    fn clone_info(&self) -> Box<dyn TargetInfo> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn TargetInfo> {
    fn clone(&self) -> Self {
        (**self).clone_info()
    }
}

impl Header {
    /// The target's data, if the function has any of this type.
    pub fn info<T: TargetInfo>(&self) -> Option<&T> {
        (self.target_info.as_deref()? as &dyn Any).downcast_ref()
    }

    /// The target's data, which starts as the default where the function has none of this type.
    pub fn info_mut<T: TargetInfo + Default>(&mut self) -> &mut T {
        if self.info::<T>().is_none() {
            self.target_info = Some(Box::new(T::default()));
        }
        self.info_has_changed = true;
        let info = self.target_info.as_deref_mut().and_then(|info| (info as &mut dyn Any).downcast_mut());
        info.expect("it has just been given this type")
    }

    /// Tells llc that the function has neither phis nor virtual registers.
    pub fn claim_allocated(&mut self) {
        (self.claims_no_phis, self.claims_no_registers, self.is_allocated) = (true, true, true);
    }

    /// Whether a pass has said so.
    pub fn is_allocated(&self) -> bool {
        self.is_allocated
    }

    /// Empties the header and keeps the memory of its outline.
    pub fn clear(&mut self) {
        self.outline.clear();
        *self = Header { outline: std::mem::take(&mut self.outline), ..Header::default() };
    }
}
