//! The world around a run.

use gmir::Block;

use super::{Access, Fault, Running, Wave};
use crate::Word;

/// Supplies what a program reads from outside, and sees what it does. `()` supplies nothing.
#[allow(unused_variables)]
pub trait Host {
    /// A wave is about to start, with the registers of the ABI set.
    fn starting(&mut self, wave: &mut Wave) {}

    /// Whether to allow an access outside all that has been [mapped](super::Memory::map).
    fn allows(&mut self, access: &Access<'_>) -> bool {
        false
    }

    /// A load touches bytes that nothing has written or filled. The host either gives the contents of the whole
    /// access, of which those bytes are taken for good, or returns false to leave them undefined.
    fn fill(&mut self, access: &Access<'_>, bytes: &mut [u8]) -> bool {
        false
    }

    /// A compare-and-exchange is about to load, and hopes for this value.
    fn expects(&mut self, access: &Access<'_>, value: Word) {}

    /// A store of up to eight bytes. A longer one comes in parts.
    fn stored(&mut self, access: &Access<'_>, value: Word) -> Result<(), Fault> {
        Ok(())
    }

    /// An instruction other than a phi has run; a branch, call or return has yet to pass control on. The host may
    /// change its results, or stop the run.
    fn executed(&mut self, running: &mut Running<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// The lanes that a conditional branch is to send to `target`, where its condition would send `jumping`.
    fn overrule(&mut self, running: &Running<'_>, target: Block, jumping: u64) -> u64 {
        jumping
    }

    /// Stands in for a callee without a body, which has a name unless the call is indirect. False refuses.
    fn call(&mut self, running: &mut Running<'_>, name: Option<&str>) -> bool {
        false
    }

    /// All lanes of a wave have returned or run off the end of the function.
    fn finished(&mut self, wave: &Wave) {}
}

impl Host for () {}
