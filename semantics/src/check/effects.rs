//! All that can be seen of a run from outside, and how two runs differ in it.

use gmir::{Inst, PhysReg, bits::mask};
use hashbrown::HashMap;

use super::inputs::LENT_STACK;
use super::latitude::is_excused;
use super::run::Filled;
use crate::interface::Outlet;
use crate::machine::{Address, Memory, Space};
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

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub address: Address,
    pub value: Word,
    pub inst: Inst,
    pub lane: u32,
    /// The same for all stores of one execution of an instruction.
    pub step: u64,
    pub is_atomic: bool,
}

impl Store {
    pub fn bytes(&self) -> impl Iterator<Item = Address> {
        (0..u64::from(self.value.width() / 8)).map(|byte| self.address.plus(byte))
    }
}

#[derive(Clone, Copy)]
struct Effect {
    value: Word,
    /// Which of its bits the run has written.
    written: u64,
    inst: Option<Inst>,
}

#[derive(Default)]
pub(super) struct Effects {
    pub stores: Vec<Store>,
    by_place: HashMap<Place, Effect>,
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
}

impl Effects {
    pub fn note(&mut self, place: Place, value: Word, inst: Option<Inst>) {
        self.by_place.insert(place, Effect { value, written: u64::MAX, inst });
    }

    /// Notes what the stores have left.
    pub fn gather_stores(&mut self, memory: &Memory, with_own_stack: bool) {
        let is_seen = |at: Address| with_own_stack || at.space != Space::Private || at.offset >= LENT_STACK;
        for store in self.stores.iter().filter(|store| is_seen(store.address)) {
            let (skew, bits) = (store.address.offset % 8, u128::from(mask(store.value.width())));
            let first = Address { offset: store.address.offset - skew, ..store.address };
            for (start, written) in
                [(first, (bits << (8 * skew)) as u64), (first.plus(8), (bits << (8 * skew) >> 64) as u64)]
            {
                if written != 0 {
                    let fresh = || Effect { value: memory.read(start, 8), written: 0, inst: None };
                    self.by_place.entry(Place::Memory(start)).or_insert_with(fresh).written |= written;
                }
            }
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

    /// Whether two lanes store different values to the same byte at once. Which one stays is then open, and changes
    /// when the store is split.
    pub fn has_race(&self) -> bool {
        self.stores.chunk_by(|a, b| a.step == b.step).filter(|stores| !stores[0].is_atomic).any(|stores| {
            let mut written = HashMap::new();
            let mut bytes =
                stores.iter().flat_map(|store| store.bytes().zip((0..).map(|byte| store.value.extract(8 * byte, 8))));
            bytes.any(|(address, byte)| written.insert(address, byte).is_some_and(|other| other != byte))
        })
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
            (wrong | stray != 0).then_some(Mismatch { place, expected, found, stray, inst: own.inst })
        };
        let mut mismatches = Vec::from_iter(self.by_place.keys().chain(stray_places).filter_map(mismatch));
        mismatches.sort_by_key(|mismatch| mismatch.place);
        mismatches
    }
}

impl Mismatch {
    pub fn is_excused_by(&self, nudged: &[Effects]) -> bool {
        let moved = nudged.iter().filter_map(|effects| effects.by_place.get(&self.place));
        self.stray == 0 && is_excused(self.expected, self.found, &Vec::from_iter(moved.map(|effect| effect.value)))
    }
}
