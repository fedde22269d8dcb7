//! A side table for the few registers that have something to say.

use index_vec::IndexVec;

use crate::Reg;

/// A map whose lookups are two loads, and which is emptied in the time that it took to fill.
pub struct SparseRegMap<V> {
    /// Positions in `entries`, or [`ABSENT`].
    places: IndexVec<Reg, u32>,
    entries: Vec<(Reg, V)>,
}

const ABSENT: u32 = u32::MAX;

impl<V> Default for SparseRegMap<V> {
    fn default() -> Self {
        SparseRegMap { places: IndexVec::new(), entries: Vec::new() }
    }
}

impl<V> SparseRegMap<V> {
    pub fn clear(&mut self) {
        self.entries.drain(..).for_each(|(reg, _)| self.places[reg] = ABSENT);
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg) -> Option<&V> {
        self.entries.get(*self.places.get(reg)? as usize).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, reg: Reg) -> Option<&mut V> {
        self.entries.get_mut(*self.places.get(reg)? as usize).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn insert(&mut self, reg: Reg, value: V) {
        if self.places.len() <= reg.index() {
            self.grow(reg);
        }
        self.places[reg] = self.entries.len() as u32;
        self.entries.push((reg, value));
    }

    #[inline(always)]
    pub fn get_or_default(&mut self, reg: Reg) -> &mut V
    where
        V: Default,
    {
        if self.get(reg).is_none() {
            self.insert(reg, V::default());
        }
        &mut self.entries[self.places[reg] as usize].1
    }

    #[cold]
    fn grow(&mut self, reg: Reg) {
        self.places.resize((reg.index() + 1).next_power_of_two().max(1024), ABSENT);
    }

    #[inline(always)]
    pub fn remove(&mut self, reg: Reg) {
        if let Some(place) = self.places.get_mut(reg) {
            *place = ABSENT;
        }
    }

    /// Also those that have been removed or inserted anew.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = (Reg, &mut V)> {
        self.entries.iter_mut().map(|(reg, value)| (*reg, value))
    }
}
