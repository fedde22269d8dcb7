//! Sparse memory that knows which of its bits are defined.

use std::fmt;
use std::ops::Range;

use gmir::{Function, Inst, bits::mask};
use hashbrown::HashMap;

use crate::{Value, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    Global,
    /// A work-group's own.
    Shared,
    /// A work-item's own: its stack.
    Private,
    /// Texels and whatever else has no address, each under a hash of all that selects it.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub space: Space,
    /// For private memory, the number of the work-item in its group; else 0.
    pub owner: u32,
    pub offset: u64,
}

impl Address {
    pub const fn new(space: Space, offset: u64) -> Address {
        Address { space, owner: 0, offset }
    }

    pub const fn plus(self, bytes: u64) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.space {
            Space::Global => write!(f, "global address {:#x}", self.offset),
            Space::Shared => write!(f, "shared address {:#x}", self.offset),
            Space::Private => write!(f, "private address {:#x}", self.offset),
            Space::Opaque => write!(f, "texel {:#x}", self.offset),
        }
    }
}

/// A load or store, as the [`Host`](super::Host) sees it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Access<'a> {
    pub func: &'a Function,
    pub inst: Inst,
    pub lane: u32,
    pub address: Address,
    pub bytes: u64,
    pub is_store: bool,
}

const PAGE_BYTES: u64 = 64;

#[derive(Clone)]
struct Page {
    bits: [u8; PAGE_BYTES as usize],
    defined: [u8; PAGE_BYTES as usize],
    /// The bytes that have been written or filled, if only with undefined bits.
    present: u64,
}

#[derive(Clone, Default)]
pub struct Memory {
    pages: HashMap<Address, Page>,
    /// The ranges that may be accessed, sorted by space and start.
    mapped: Vec<(Space, Range<u64>)>,
}

impl Memory {
    /// Allows accesses to a range, which must overlap no other.
    pub fn map(&mut self, start: Address, bytes: u64) {
        let place = self.mapped.partition_point(|(space, range)| (*space, range.start) < (start.space, start.offset));
        if bytes > 0 {
            self.mapped.insert(place, (start.space, start.offset..start.offset.saturating_add(bytes)));
        }
    }

    /// Maps a range and sets its contents.
    pub fn map_bytes(&mut self, start: Address, bytes: &[u8]) {
        self.map(start, bytes.len() as u64);
        self.write_bytes(start, bytes);
    }

    /// Whether one mapped range holds all the bytes.
    pub fn is_mapped(&self, start: Address, bytes: u64) -> bool {
        let after = self.mapped.partition_point(|(space, range)| (*space, range.start) <= (start.space, start.offset));
        let holds = |(space, range): &(Space, Range<u64>)| {
            *space == start.space && range.end.checked_sub(start.offset).is_some_and(|room| bytes <= room)
        };
        self.mapped[..after].last().is_some_and(holds)
    }

    pub fn write_bytes(&mut self, start: Address, bytes: &[u8]) {
        for (offset, chunk) in (0..).step_by(8).zip(bytes.chunks(8)) {
            let bits = chunk.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.write(start.plus(offset), Word::constant(8 * chunk.len() as u32, bits));
        }
    }

    /// Up to eight bytes. Those that nothing has written are undefined.
    pub fn read(&self, start: Address, bytes: u32) -> Word {
        let (mut bits, mut defined) = (0, 0);
        for (key, within, done) in pieces(start, bytes.into()) {
            let Some(page) = self.pages.get(&key) else { continue };
            for (index, byte) in within.zip(done..) {
                bits |= u64::from(page.bits[index]) << (8 * byte);
                defined |= u64::from(page.defined[index]) << (8 * byte);
            }
        }
        Word::partial(8 * bytes, bits, !defined)
    }

    /// Up to eight whole bytes.
    pub fn write(&mut self, start: Address, value: Word) {
        let (bits, defined) = (value.bits().to_le_bytes(), (!value.undefined_bits()).to_le_bytes());
        for (key, within, done) in pieces(start, (value.width() / 8).into()) {
            let page = self.pages.entry(key).or_insert(Page { bits: [0; _], defined: [0; _], present: 0 });
            page.present |= mask(within.len() as u32) << within.start;
            page.bits[within.clone()].copy_from_slice(&bits[done..][..within.len()]);
            page.defined[within.clone()].copy_from_slice(&defined[done..][..within.len()]);
        }
    }

    /// Whether all the bytes have been written or filled.
    pub fn is_present(&self, start: Address, bytes: u64) -> bool {
        pieces(start, bytes).all(|(key, within, _)| {
            let wanted = mask(within.len() as u32) << within.start;
            self.pages.get(&key).is_some_and(|page| page.present & wanted == wanted)
        })
    }

    /// Forgets what a work-group has left in its own memory.
    pub(super) fn end_group(&mut self) {
        self.pages.retain(|key, _| !matches!(key.space, Space::Shared | Space::Private));
    }
}

/// The pages of a range, each with the bytes within it and the number of bytes before them.
fn pieces(start: Address, bytes: u64) -> impl Iterator<Item = (Address, Range<usize>, usize)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (at, before) = (start.plus(done), done);
        let first = at.offset % PAGE_BYTES;
        let count = (bytes - done).min(PAGE_BYTES - first);
        done += count;
        let key = Address { offset: at.offset - first, ..at };
        (count > 0).then_some((key, first as usize..(first + count) as usize, before as usize))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_straddle_two_pages_and_keeps_its_undefined_bits() {
        let (mut memory, at) = (Memory::default(), Address::new(Space::Global, PAGE_BYTES - 1));
        memory.write(at, Word::partial(32, 0x1234_5678, 0xf000));
        assert_eq!(memory.read(at, 5).to_string(), "0x??1234?678");
        assert!(memory.is_present(at, 4) && !memory.is_present(at, 5));
    }

    #[test]
    fn an_access_must_lie_within_one_range_of_its_own_space() {
        let (mut memory, at) = (Memory::default(), Address::new(Space::Global, 100));
        memory.map(at, 8);
        assert!(memory.is_mapped(at.plus(4), 4));
        assert!(!memory.is_mapped(at.plus(5), 4) && !memory.is_mapped(Address::new(Space::Shared, 100), 4));
    }
}
