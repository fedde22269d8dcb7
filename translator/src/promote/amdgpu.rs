//! How much of the stack the registers of amdgcn take.

use gmir::{Function, IrModule};
use gmir_amdgpu::{Subtarget, space};

impl super::Machine for Subtarget {
    const STACK_SPACE: u32 = space::PRIVATE;
    const MOST_INDEXED_WORDS: u32 = 32;

    fn words_for_arrays(&self, func: &Function, module: &IrModule) -> u32 {
        let half = self.budget(func, module).vgprs / 2;
        // A function that is called must save much of what it takes beyond the first registers.
        if self.abi.convention.is_entry() { half } else { half.min(Self::MOST_INDEXED_WORDS) }
    }

    fn indexable_words(words: u32) -> u32 {
        if words <= 12 { words } else { words.next_power_of_two() }
    }
}
