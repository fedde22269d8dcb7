//! The requests that may be under way at a point of the code.

use gmir::{Function, Inst, PhysReg, Props, Scopes};
use gmir_amdgpu::code::{Counters, Hazard, Limits, Unit, WAITED};
use gmir_amdgpu::reg::{self, File};
use gmir_amdgpu::{Encoding, Mark, Role, View};

/// No counter tells more requests apart.
const MOST_COUNTED: u8 = 63;
/// Transfers that are older than so many marks count as one.
const MOST_MARKS: u8 = 16;
/// It stands for all of LDS, which a load can fill as it does a register.
const LDS: PhysReg = reg::LDS_DIRECT;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Fills,
    /// It fills the register before any later plain load from memory does.
    FillsInTurn,
    /// It has yet to read the register.
    Reads,
}

/// A register that a request is not done with.
#[derive(Clone, Copy)]
struct Promise {
    register: PhysReg,
    claim: Claim,
    /// In [`WAITED`].
    counter: u8,
    /// The fewest requests that have raised the counter since, on any path.
    later: u8,
    transfer: Transfer,
}

/// What more there is to know of a load into LDS.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Transfer {
    /// The part that it fills.
    scopes: Scopes,
    is_asynchronous: bool,
    /// How many `ASYNCMARK`s have come since.
    marks: u8,
}

impl Transfer {
    pub fn of(func: &Function, inst: Inst) -> Transfer {
        Transfer { scopes: scopes_of(func, inst), is_asynchronous: func.is_asynchronous(inst), marks: 0 }
    }
}

pub(super) fn scopes_of(func: &Function, inst: Inst) -> Scopes {
    let mut all = func.memory_operands(inst).iter().map(|memory| func.facts(memory).scopes);
    all.next().filter(|&first| all.all(|other| other == first)).unwrap_or_default()
}

#[derive(Clone)]
pub(super) struct Open {
    promises: Vec<Promise>,
    /// For scalars and for vectors, the [`footprint`] of the promises. It spares most instructions the search.
    summary: [u128; 2],
    pub raised: Counters,
    /// Those whose requests may end in any order, so that only a wait for zero says anything.
    disordered: Counters,
}

/// A bit for each word of a register. Some registers share theirs.
#[inline]
fn footprint(register: PhysReg) -> (usize, u128) {
    let reg::Place { file, index, bits, .. } = reg::decode(register);
    let (half, first) = match file {
        File::Vgpr | File::Agpr => (1, index),
        File::Special => (0, index + 110),
        _ => (0, index),
    };
    (half, u128::from(u64::MAX >> (64 - bits.div_ceil(32))).rotate_left(first))
}

impl Open {
    pub const NOTHING: Open =
        Open { promises: Vec::new(), summary: [0; 2], raised: Counters::empty(), disordered: Counters::empty() };

    /// On either side of a call, only stores may be left.
    pub fn after_call() -> Open {
        Open { raised: Counters::STORES, ..Open::NOTHING }
    }

    /// Adds what another path leaves open, and tells whether that is news.
    pub fn join(&mut self, other: &Open) -> bool {
        let mut grew = !self.raised.contains(other.raised) || !self.disordered.contains(other.disordered);
        (self.raised, self.disordered) = (self.raised | other.raised, self.disordered | other.disordered);
        for new in &other.promises {
            let is_same = |old: &&mut Promise| {
                (old.register, old.counter, old.claim, old.transfer)
                    == (new.register, new.counter, new.claim, new.transfer)
            };
            match self.promises.iter_mut().find(is_same) {
                Some(old) if old.later <= new.later => continue,
                Some(old) => *old = *new,
                None => self.promise(*new),
            }
            grew = true;
        }
        grew
    }

    fn promise(&mut self, promise: Promise) {
        let (half, bits) = footprint(promise.register);
        self.summary[half] |= bits;
        self.promises.push(promise);
    }

    pub fn is_settled(&self) -> bool {
        self.promises.is_empty()
    }

    /// The wait before a register can be read, or written by a claim of this kind.
    #[inline]
    fn needed_for(&self, register: PhysReg, write: Option<Claim>, scopes: Scopes, limits: &mut Limits) {
        let (half, bits) = footprint(register);
        if self.summary[half] & bits == 0 {
            return;
        }
        let is_in_the_way = |it: &&Promise| {
            reg::overlap(it.register, reg::whole_words(register))
                && it.transfer.scopes.may_overlap(scopes)
                && !it.transfer.is_asynchronous
                && !matches!((it.claim, write), (Claim::Reads, None) | (Claim::FillsInTurn, Some(Claim::FillsInTurn)))
        };
        self.promises.iter().filter(is_in_the_way).for_each(|promise| self.insist_on(promise, limits));
    }

    fn insist_on(&self, promise: &Promise, limits: &mut Limits) {
        let counter = usize::from(promise.counter);
        let limit = if self.disordered.contains(WAITED[counter]) { 0 } else { promise.later };
        limits.0[counter] = limits.0[counter].min(limit);
    }

    pub fn mark(&mut self) {
        for Promise { transfer, .. } in self.promises.iter_mut().filter(|it| it.register == LDS) {
            transfer.marks = (transfer.marks + 1).min(MOST_MARKS);
        }
    }

    /// The wait for the transfers before each mark but the latest so many.
    pub fn needed_for_marks(&self, spared: i64) -> Limits {
        let (mut limits, spared) = (Limits::NONE, (spared as u16).min(u16::from(MOST_MARKS) - 1));
        let due = self.promises.iter().filter(|it| u16::from(it.transfer.marks) > spared);
        due.for_each(|promise| self.insist_on(promise, &mut limits));
        limits
    }

    /// The wait before an instruction can touch these operands.
    #[inline]
    pub fn needed_by(&self, view: &View<'_>, operands: &[gmir::Operand]) -> Limits {
        let mut limits = Limits::NONE;
        for operand in operands {
            if let gmir::Operand::Phys(register, how) = *operand {
                self.needed_for(register, how.is_def().then(|| claim_of(view)), Scopes::default(), &mut limits);
            }
        }
        limits
    }

    /// The wait for the loads that write this part of LDS.
    pub fn needed_for_lds(&self, scopes: Scopes) -> Limits {
        let mut limits = Limits::NONE;
        self.needed_for(LDS, None, scopes, &mut limits);
        limits
    }

    pub fn wait(&mut self, Limits(limits): Limits) {
        self.promises.retain(|it| {
            let counter = usize::from(it.counter);
            limits[counter] > 0 && (it.later < limits[counter] || self.disordered.contains(WAITED[counter]))
        });
        self.summary = [0; 2];
        self.promises.iter().map(|it| footprint(it.register)).for_each(|(half, bits)| self.summary[half] |= bits);
        let drained = Counters::from_iter(WAITED.into_iter().zip(limits).filter(|it| it.1 == 0).map(|it| it.0));
        (self.raised, self.disordered) = (self.raised - drained, self.disordered - drained);
    }

    /// `fills_in_turn` says that plain loads write their registers in order, which since gfx12 they need not.
    pub fn issue(
        &mut self,
        view: &View<'_>,
        mut counters: Counters,
        transfer: impl Fn() -> Transfer,
        fills_in_turn: bool,
    ) {
        let is_gds = view.desc.has(Mark::GDS) || view.immediate(Role::Gds) != 0;
        if is_gds {
            counters |= Counters::EXPORTS;
        }
        self.raised |= counters;
        if is_gds || !matches!(view.code.hazard, Hazard::VectorMemory | Hazard::Lds) {
            self.disordered |= counters;
        }
        // To count too few requests only makes a wait stricter, so cache operations are left out.
        let counts = view.may(Props::LOAD | Props::STORE) || view.written().next().is_some();
        for counter in (0..).zip(WAITED).filter(|it| counts && counters.contains(it.1)).map(|it| it.0) {
            let earlier = self.promises.iter_mut().filter(|it| it.counter == counter);
            earlier.for_each(|it| it.later = (it.later + 1).min(MOST_COUNTED));
            let mut promise = |register, claim| {
                let transfer = if register == LDS { transfer() } else { Transfer::default() };
                self.promises.retain(|it| (it.register, it.counter, it.transfer) != (register, counter, transfer));
                self.promise(Promise { register, claim, counter, later: 0, transfer });
            };
            if WAITED[usize::from(counter)] == Counters::EXPORTS && (is_gds || view.code.unit == Unit::Export) {
                view.read().filter(|&it| reg::is_vector(it)).for_each(|register| promise(register, Claim::Reads));
            } else {
                view.written()
                    .chain(view.desc.has(Mark::TO_LDS).then_some(LDS))
                    .for_each(|register| promise(register, if fills_in_turn { claim_of(view) } else { Claim::Fills }));
            }
        }
    }
}

#[inline]
fn claim_of(view: &View<'_>) -> Claim {
    let is_plain =
        view.code.hazard == Hazard::VectorMemory && view.desc.encoding != Encoding::Image && !view.may(Props::STORE);
    if is_plain { Claim::FillsInTurn } else { Claim::Fills }
}
