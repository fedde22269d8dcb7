//! Where a pointer that is an input must point for the accesses at constant offsets from it to be defined.

use std::ops::Range;

/// One access, seen from the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Use {
    offset: i64,
    align: u64,
}

/// The accesses through a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reach {
    /// The first byte, and one past the last.
    low: i64,
    high: i64,
    strictest: Use,
}

impl Reach {
    pub fn of_access(bytes: u64, align: u64) -> Reach {
        Reach { low: 0, high: bytes as i64, strictest: Use { offset: 0, align } }
    }

    /// The same accesses, seen from a pointer that is lower by `offset`.
    pub fn beyond(self, offset: i64) -> Reach {
        let strictest = Use { offset: self.strictest.offset.wrapping_add(offset), ..self.strictest };
        Reach { low: self.low.saturating_add(offset), high: self.high.saturating_add(offset), strictest }
    }

    pub fn union(self, other: Reach) -> Reach {
        let strictest = if other.strictest.align > self.strictest.align { other.strictest } else { self.strictest };
        Reach { low: self.low.min(other.low), high: self.high.max(other.high), strictest }
    }

    /// The nearest address from `address` on at which the strictest access is aligned.
    pub fn aligned(self, address: u32) -> u32 {
        let Use { offset, align } = self.strictest;
        address.wrapping_add((address.wrapping_add(offset as u32).wrapping_neg()) & (align - 1) as u32)
    }

    /// Like [`aligned`](Self::aligned), and moved if need be so that the accesses lie within `window`. Unless it
    /// `may_wrap`, it is kept from going below zero where that can be done.
    pub fn placed(self, address: u32, window: Range<u32>, may_wrap: bool) -> u32 {
        let (lowest, highest) =
            (i64::from(window.start).saturating_sub(self.low), i64::from(window.end).saturating_sub(self.high));
        let aligned = self.aligned(address);
        if (lowest..=highest).contains(&aligned.into()) {
            return aligned;
        }
        let lowest = if may_wrap || highest < 0 { lowest } else { lowest.max(0) };
        let room = highest.saturating_sub(lowest).saturating_sub(self.strictest.align as i64).max(1);
        self.aligned(lowest.wrapping_add(i64::from(address) % room) as u32)
    }
}
