//! Sparse memory that knows which of its bits are defined.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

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

impl Page {
    const UNDEFINED: Page = Page { bits: [0; _], defined: [0; _], present: 0 };
}

/// Runs of bytes with their offsets, in ascending order.
pub type Runs = Vec<(u64, Vec<u8>)>;

#[derive(Clone)]
struct Region {
    start: Address,
    end: u64,
    /// What it holds until it is written, with zeros between the runs.
    initial: Option<Arc<Runs>>,
}

/// Only what has been written takes room, and a clone shares the rest.
#[derive(Clone, Default)]
pub struct Memory {
    pages: HashMap<Address, Box<Page>>,
    /// The pages that belong to the running work-group.
    group_pages: Vec<Address>,
    /// The ranges that may be accessed, sorted by their starts.
    mapped: Vec<Region>,
}

impl Memory {
    /// Allows accesses to a range, which must overlap no other.
    pub fn map(&mut self, start: Address, bytes: u64) {
        self.add_region(start, bytes, None);
    }

    /// Maps a range that holds zeros but for the `runs`. It must begin a page, and share none with another range.
    pub fn map_initialized(&mut self, start: Address, bytes: u64, runs: Runs) {
        debug_assert!(start.offset.is_multiple_of(PAGE_BYTES));
        self.add_region(start, bytes, Some(Arc::new(runs)));
    }

    fn add_region(&mut self, start: Address, bytes: u64, initial: Option<Arc<Runs>>) {
        let place = self.mapped.partition_point(|region| region.start < start);
        if bytes > 0 {
            self.mapped.insert(place, Region { start, end: start.offset.saturating_add(bytes), initial });
        }
    }

    fn region_at(&self, at: Address) -> Option<&Region> {
        let after = self.mapped.partition_point(|region| region.start <= at);
        self.mapped[..after].last().filter(|region| region.start.space == at.space && at.offset < region.end)
    }

    fn page(&self, key: Address) -> Option<Cow<'_, Page>> {
        self.pages.get(&key).map(|page| Cow::Borrowed(&**page)).or_else(|| self.initial_page(key).map(Cow::Owned))
    }

    fn initial_page(&self, key: Address) -> Option<Page> {
        let region = self.region_at(key)?;
        let (runs, first) = (region.initial.as_ref()?, key.offset - region.start.offset);
        let length = (region.end - key.offset).min(PAGE_BYTES);
        let mut page = Page { present: mask(length as u32), ..Page::UNDEFINED };
        page.defined[..length as usize].fill(u8::MAX);
        let passed = runs.partition_point(|(start, run)| start + run.len() as u64 <= first);
        for (start, run) in runs[passed..].iter().take_while(|(start, _)| *start < first + length) {
            let (from, to) = (first.max(*start), (first + length).min(start + run.len() as u64));
            page.bits[(from - first) as usize..(to - first) as usize]
                .copy_from_slice(&run[(from - start) as usize..(to - start) as usize]);
        }
        Some(page)
    }

    /// How much has been written, counted in whole pages.
    pub fn written_bytes(&self) -> u64 {
        self.pages.len() as u64 * PAGE_BYTES
    }

    /// The offsets within a range that a write may have changed, in ascending order. It must begin a page.
    pub fn written_ranges(&self, start: Address, bytes: u64) -> impl Iterator<Item = Range<u64>> {
        let pages = (0..bytes).step_by(PAGE_BYTES as usize).filter(move |&at| self.pages.contains_key(&start.plus(at)));
        pages.map(move |at| at..bytes.min(at + PAGE_BYTES))
    }

    /// Maps a range and sets its contents.
    pub fn map_bytes(&mut self, start: Address, bytes: &[u8]) {
        self.map(start, bytes.len() as u64);
        self.write_bytes(start, bytes);
    }

    /// Whether one mapped range holds all the bytes.
    pub fn is_mapped(&self, start: Address, bytes: u64) -> bool {
        self.region_at(start).is_some_and(|region| bytes <= region.end - start.offset)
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
            let Some(page) = self.page(key) else { continue };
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
            let page = match self.pages.get_mut(&key) {
                Some(page) => page,
                None => {
                    self.group_pages.extend(matches!(key.space, Space::Shared | Space::Private).then_some(key));
                    let initial = Box::new(self.initial_page(key).unwrap_or(Page::UNDEFINED));
                    self.pages.entry(key).or_insert(initial)
                }
            };
            page.present |= mask(within.len() as u32) << within.start;
            page.bits[within.clone()].copy_from_slice(&bits[done..][..within.len()]);
            page.defined[within.clone()].copy_from_slice(&defined[done..][..within.len()]);
        }
    }

    /// Whether all the bytes have been written or filled.
    pub fn is_present(&self, start: Address, bytes: u64) -> bool {
        pieces(start, bytes).all(|(key, within, _)| {
            let wanted = mask(within.len() as u32) << within.start;
            self.page(key).is_some_and(|page| page.present & wanted == wanted)
        })
    }

    /// Forgets what a work-group has left in its own memory.
    pub(super) fn end_group(&mut self) {
        self.group_pages.drain(..).for_each(|key| _ = self.pages.remove(&key));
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
    fn initial_contents_take_no_room_until_they_are_written() {
        let (mut memory, at) = (Memory::default(), Address::new(Space::Global, 0));
        memory.map_initialized(at, (1 << 40) + 2, vec![(62, vec![1, 2, 3]), (66, vec![4])]);
        assert_eq!(memory.read(at.plus(61), 7).to_string(), "0x00040003020100");
        assert_eq!(memory.read(at.plus(1 << 40), 4).to_string(), "0x????0000");
        assert_eq!(memory.written_bytes(), 0);
        memory.write(at.plus(65), Word::constant(8, 9));
        assert_eq!((memory.read(at.plus(64), 4).bits(), memory.written_bytes()), (0x04_0903, PAGE_BYTES));
    }

    #[test]
    fn an_access_must_lie_within_one_range_of_its_own_space() {
        let (mut memory, at) = (Memory::default(), Address::new(Space::Global, 100));
        memory.map(at, 8);
        assert!(memory.is_mapped(at.plus(4), 4));
        assert!(!memory.is_mapped(at.plus(5), 4) && !memory.is_mapped(Address::new(Space::Shared, 100), 4));
    }
}
