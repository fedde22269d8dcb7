//! Memory accesses of one kind in a row. After a page fault the hardware runs all of them again.

use gmir::{PhysReg, Props};
use gmir_amdgpu::code::Unit;
use gmir_amdgpu::{View, reg};

#[derive(Default)]
pub(super) struct Clause {
    unit: Option<Unit>,
    read: Vec<PhysReg>,
    written: Vec<PhysReg>,
    overwrites_inputs: bool,
}

impl Clause {
    #[inline]
    pub fn end(&mut self) {
        self.unit = None;
    }

    /// Takes in the next access. False if that must begin a clause of its own.
    pub fn admits(&mut self, view: &View<'_>) -> bool {
        let meets = |list: &[PhysReg], register| list.iter().any(|&other| reg::overlap(other, register));
        let continues = self.unit.replace(view.code.unit) == Some(view.code.unit);
        let is_spoiled = continues
            && !self.written.is_empty()
            && (self.overwrites_inputs
                || view.may(Props::STORE)
                || view.read().any(|it| view.writes(it) || meets(&self.written, it))
                || view.written().any(|it| meets(&self.read, it)));
        if !continues || is_spoiled {
            self.read.clear();
            self.written.clear();
            self.overwrites_inputs = false;
        }
        view.read().for_each(|it| {
            if !self.read.contains(&it) {
                self.read.push(it)
            }
        });
        view.written().for_each(|it| {
            if !self.written.contains(&it) {
                self.written.push(it)
            }
        });
        self.overwrites_inputs |= view.written().any(|it| meets(&self.read, it));
        !is_spoiled
    }
}
