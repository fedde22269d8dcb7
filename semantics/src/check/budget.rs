//! The bounds on the time and the memory that one comparison takes, whatever its functions do.

use std::cell::Cell;

/// Work is counted in steps of one lane, over all runs of both sides.
const WORK: u64 = 100_000_000;
const WORK_PER_INSTRUCTION: u64 = 10_000;

/// How many places a run of the first side may fill or leave values in. A place has 8 to 64 bytes.
pub(super) const PLACES: u64 = 1 << 18;

/// How much the traces that are kept for steering may take.
pub(super) const TRACE_BYTES: usize = 1 << 27;

pub(super) struct Budget {
    work_left: Cell<u64>,
}

impl Budget {
    /// An effort below the usual makes fewer trials, but each may need as much.
    pub fn new(instructions: u64, effort: u32) -> Budget {
        let usual = WORK + WORK_PER_INSTRUCTION * instructions;
        Budget { work_left: Cell::new(usual.saturating_mul(effort.max(100).into()) / 100) }
    }

    pub fn left(&self) -> u64 {
        self.work_left.get()
    }

    pub fn spend(&self, work: u64) {
        self.work_left.update(|left| left.saturating_sub(work));
    }

    pub fn is_spent(&self) -> bool {
        self.left() == 0
    }
}
