//! Finds the accesses to shared memory whose outcome depends on the order of the waves.
//!
//! Between two barriers the machine runs one wave after the other, where a GPU would run them in any order. So each
//! byte remembers which waves have touched it since the last barrier. Two waves race if one stores and the other
//! could have seen, or left, another value had they run the other way round. Storing what the byte holds anyway is
//! no race, nor are two atomic accesses, nor two that a release and an acquire put in order.

use gmir::AtomicOrdering;
use hashbrown::HashMap;

use super::{Address, Fault, FaultKind, Memory};
use crate::{Value, Word};

/// Far more than any GPU has.
const MAX_BYTES: usize = 1 << 20;

/// A bit for each wave of the group.
type Waves = u32;

/// A byte's bits, and which of them are undefined.
type Byte = [u8; 2];

/// The waves that have done one thing to a byte.
#[derive(Clone, Copy, Default)]
struct Party {
    plain: Waves,
    atomic: Waves,
}

impl Party {
    fn join(&mut self, wave: Waves, is_atomic: bool) {
        *(if is_atomic { &mut self.atomic } else { &mut self.plain }) |= wave;
    }

    fn rivals_of(self, is_atomic: bool) -> Waves {
        self.plain | if is_atomic { 0 } else { self.atomic }
    }
}

struct History {
    /// What it held at the last barrier.
    initial: Byte,
    /// What has been stored first, and whether anything else has been since.
    stored: Option<Byte>,
    is_varied: bool,
    writers: Party,
    /// Those that have loaded it before any store of their own.
    readers: Party,
}

impl History {
    fn has_stores_other_than(&self, byte: Byte) -> bool {
        self.is_varied || self.stored.is_some_and(|stored| stored != byte)
    }
}

/// What the running wave has done to order its accesses.
#[derive(Default)]
struct Turn {
    wave: Waves,
    has_released: bool,
    /// The publishers that it may have heard from, and those that it has then acquired.
    heard: Waves,
    follows: Waves,
}

/// The accesses of one group since its last barrier.
#[derive(Default)]
pub(super) struct Races {
    bytes: HashMap<u64, History>,
    /// The waves that have made an atomic store after a release.
    publishers: Waves,
    turn: Turn,
}

/// How an instruction orders accesses: as a fence, or as an atomic access.
#[derive(Clone, Copy, Default)]
pub(super) struct Synchronization {
    pub ordering: AtomicOrdering,
    pub loads: bool,
    pub stores: bool,
}

impl Races {
    pub fn begin_turn(&mut self, wave: u32) {
        self.turn = Turn { wave: 1 << wave, ..Turn::default() };
    }

    /// It asks neither which address carries the message nor what a wave does after sending it. That can overlook a
    /// race, and cannot make one up.
    pub fn synchronize(&mut self, Synchronization { ordering, loads, stores }: Synchronization) {
        use AtomicOrdering::*;
        let turn = &mut self.turn;
        turn.has_released |= matches!(ordering, Release | AcqRel | SeqCst);
        if loads {
            turn.heard = self.publishers;
        }
        if matches!(ordering, Acquire | AcqRel | SeqCst) {
            turn.follows = turn.heard;
        }
        if stores && turn.has_released {
            self.publishers |= turn.wave;
        }
    }

    pub fn load(&mut self, memory: &Memory, start: Address, bytes: u64, is_atomic: bool) -> Result<(), Fault> {
        let (wave, others) = (self.turn.wave, self.unordered());
        for address in (0..bytes).map(|offset| start.plus(offset)) {
            let history = self.history(memory, address)?;
            // After a store of its own, any other value would have been a race of the two stores.
            if history.writers.plain & wave == 0 {
                let writers = history.writers.rivals_of(is_atomic) & others;
                if writers != 0 && history.has_stores_other_than(history.initial) {
                    return Err(race(address, (wave, "loads"), (writers, "stores")));
                }
                history.readers.join(wave, is_atomic);
            }
        }
        Ok(())
    }

    /// Call it before memory changes.
    pub fn store(&mut self, memory: &Memory, start: Address, value: Word, is_atomic: bool) -> Result<(), Fault> {
        let (wave, others) = (self.turn.wave, self.unordered());
        for offset in 0..value.width() / 8 {
            let (address, byte) = (start.plus(offset.into()), byte_of(value.extract(8 * offset, 8)));
            let history = self.history(memory, address)?;
            history.is_varied = history.has_stores_other_than(byte);
            history.stored.get_or_insert(byte);
            let [writers, readers] =
                [history.writers, history.readers].map(|party| party.rivals_of(is_atomic) & others);
            if writers != 0 && history.is_varied {
                return Err(race(address, (wave, "stores"), (writers, "stores another value")));
            }
            if readers != 0 && byte != history.initial {
                return Err(race(address, (wave, "stores"), (readers, "loads")));
            }
            history.writers.join(wave, is_atomic);
        }
        Ok(())
    }

    /// The waves that could have run after the running one.
    fn unordered(&self) -> Waves {
        !(self.turn.wave | self.turn.follows)
    }

    fn history(&mut self, memory: &Memory, address: Address) -> Result<&mut History, Fault> {
        if self.bytes.len() > MAX_BYTES {
            return Err(Fault::new(
                FaultKind::Capacity,
                format!("the group uses over {MAX_BYTES} bytes of shared memory"),
            ));
        }
        Ok(self.bytes.entry(address.offset).or_insert_with(|| History {
            initial: byte_of(memory.read(address, 1)),
            stored: None,
            is_varied: false,
            writers: Party::default(),
            readers: Party::default(),
        }))
    }
}

fn byte_of(value: Word) -> Byte {
    [value.bits() as u8, value.undefined_bits() as u8]
}

#[cold]
fn race(address: Address, (wave, does): (Waves, &str), (rivals, rival_does): (Waves, &str)) -> Fault {
    let [wave, rival] = [wave, rivals].map(Waves::trailing_zeros);
    let message =
        format!("a race at {address}: wave {wave} {does} and wave {rival} {rival_does}, with no barrier between");
    Fault::new(FaultKind::Race, message)
}
