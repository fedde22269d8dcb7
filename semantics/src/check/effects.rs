//! All that can be seen of a run from outside, and how two runs differ in it.

use gmir::{Inst, PhysReg, bits::mask};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::inputs::LENT_STACK;
use super::latitude::is_excused;
use super::run::Filled;
use crate::interface::Outlet;
use crate::machine::{Access, Address, Memory, Space, lanes};
use crate::{Value, Word};

/// Where up to 64 bits can be seen. An event is an instruction that hands values on, numbered for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    /// The number of events.
    Events {
        lane: u32,
    },
    Outlet {
        lane: u32,
        event: u32,
        outlet: Outlet,
        offset: u32,
    },
    /// One bit in the first side, and the two that it may be in the second.
    Truth {
        lane: u32,
        event: u32,
        outlet: Outlet,
    },
    /// At the end of the run.
    Register {
        lane: u32,
        phys: PhysReg,
        offset: u32,
    },
    /// An aligned group of eight bytes, at the end of the run.
    Memory(Address),
}

/// Which instruction and lane have stored some bytes of a group of eight.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub inst: Inst,
    pub lane: u8,
    /// A bit for each byte.
    pub bytes: u8,
}

#[derive(Clone, Copy)]
struct Effect {
    value: Word,
    /// Which of its bits the run has written.
    written: u64,
    inst: Option<Inst>,
}

/// It grows with the places that a run touches, and not with how often it does.
#[derive(Default)]
pub(super) struct Effects {
    by_place: HashMap<Place, Effect>,
    /// For each aligned group of eight bytes, the stores of which something is left, the latest last.
    stores: HashMap<Address, SmallVec<[Store; 2]>>,
    /// What the running instruction has stored so far, by groups of eight bytes, with a bit for each byte.
    fresh: HashMap<Address, ([[u8; 2]; 8], u8)>,
    /// Two lanes have stored different values to the same byte at once. Which one stays is then open, and changes when
    /// the store is split.
    pub has_race: bool,
}

pub(super) struct Mismatch {
    pub place: Place,
    /// Undefined where it does not matter.
    pub expected: Word,
    pub found: Word,
    /// The bits that only the second side has stored.
    pub stray: u64,
    /// The instruction of the first side that hands the value on.
    pub inst: Option<Inst>,
    /// The other values that the first side has had there, with its floats nudged.
    moved: Vec<Word>,
}

impl Effects {
    pub fn note(&mut self, place: Place, value: Word, inst: Option<Inst>) {
        self.by_place.insert(place, Effect { value, written: u64::MAX, inst });
    }

    pub fn count_places(&self) -> u64 {
        (self.by_place.len() + self.stores.len()) as u64
    }

    /// Notes a store of up to eight bytes.
    pub fn note_store(&mut self, &Access { inst, lane, address, .. }: &Access<'_>, value: Word, is_atomic: bool) {
        let skew = address.offset % 8;
        let first = Address { offset: address.offset - skew, ..address };
        let covered = ((mask(value.width() / 8) << skew) as u16).to_le_bytes();
        for (start, bytes) in [first, first.plus(8)].into_iter().zip(covered).filter(|&(_, bytes)| bytes != 0) {
            let stores = self.stores.entry(start).or_default();
            stores.retain(|earlier| earlier.bytes & !bytes != 0);
            stores.push(Store { inst, lane: lane as u8, bytes });
            if is_atomic {
                continue;
            }
            let (contents, seen) = self.fresh.entry(start).or_default();
            for byte in lanes(bytes.into()) {
                let part = value.extract(8 * start.plus(byte.into()).offset.wrapping_sub(address.offset) as u32, 8);
                let new = [part.bits() as u8, part.undefined_bits() as u8];
                self.has_race |= std::mem::replace(&mut contents[byte as usize], new) != new && *seen >> byte & 1 != 0;
            }
            *seen |= bytes;
        }
    }

    pub fn end_instruction(&mut self) {
        // Clearing takes as long as the table is large, which one block copy would make it for good.
        match self.fresh.len() {
            0 => {}
            1..=1024 => self.fresh.clear(),
            _ => self.fresh = HashMap::new(),
        }
    }

    /// The latest store to a byte of the group at `start`.
    pub fn store_to(&self, start: Address, byte: u32) -> Option<Store> {
        self.stores.get(&start)?.iter().copied().rfind(|store| store.bytes >> byte & 1 != 0)
    }

    /// Notes what the stores have left.
    pub fn gather_stores(&mut self, memory: &Memory, with_own_stack: bool) {
        let is_seen = |at: Address| with_own_stack || at.space != Space::Private || at.offset >= LENT_STACK;
        for (&start, stores) in self.stores.iter().filter(|(start, _)| is_seen(**start)) {
            let bytes = stores.iter().fold(0, |bytes, store| bytes | store.bytes);
            let written = lanes(bytes.into()).fold(0, |bits, byte| bits | 0xff << (8 * byte));
            self.by_place.insert(Place::Memory(start), Effect { value: memory.read(start, 8), written, inst: None });
        }
    }

    pub fn count_defined(&self) -> u64 {
        let counts = |(place, effect): &(&Place, &Effect)| {
            !matches!(place, Place::Events { .. })
                && !effect.value.undefined_bits() & effect.written & mask(effect.value.width()) != 0
        };
        self.by_place.iter().filter(counts).count() as u64
    }

    pub fn has_places_of(&self, other: &Effects) -> bool {
        let is_shared =
            |(place, own): (&Place, &Effect)| other.by_place.get(place).is_some_and(|it| it.written == own.written);
        self.by_place.len() == other.by_place.len() && self.by_place.iter().all(is_shared)
    }

    /// Where `second` is not a refinement of this run, in the order of the places.
    pub fn mismatches(&self, second: &Effects, filled: &Filled) -> Vec<Mismatch> {
        let stray_places = second
            .by_place
            .keys()
            .filter(|place| matches!(place, Place::Memory(_)) && !self.by_place.contains_key(*place));
        let mismatch = |&place: &Place| {
            let untouched = || {
                let value = if let Place::Memory(at) = place { filled.memory.read(at, 8) } else { Word::undefined(64) };
                Effect { value, written: 0, inst: None }
            };
            let [own, other] = [self, second].map(|side| side.by_place.get(&place).copied().unwrap_or_else(untouched));
            let expected =
                Word::partial(own.value.width(), own.value.bits(), own.value.undefined_bits() | !own.written);
            let found = match place {
                Place::Truth { .. } if other.value.bit(1) == expected => expected,
                _ => other.value.anyext(expected.width()),
            };
            let stray = other.written & !own.written;
            let wrong = (expected.bits() ^ found.bits() | found.undefined_bits()) & !expected.undefined_bits();
            (wrong | stray != 0).then_some(Mismatch {
                place,
                expected,
                found,
                stray,
                inst: own.inst,
                moved: Vec::new(),
            })
        };
        let mut mismatches = Vec::from_iter(self.by_place.keys().chain(stray_places).filter_map(mismatch));
        mismatches.sort_by_key(|mismatch| mismatch.place);
        mismatches
    }
}

impl Mismatch {
    /// Takes one more nudged run into account.
    pub fn is_excused_by(&mut self, nudged: &Effects) -> bool {
        let value = nudged.by_place.get(&self.place).map(|effect| effect.value);
        self.moved.extend(value.filter(|value| !self.moved.contains(value)));
        self.stray == 0 && is_excused(self.expected, self.found, &self.moved)
    }
}
