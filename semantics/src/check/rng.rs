//! Seeded random numbers that are the same on every host and in every release, so that a seed names a test.

/// A SplitMix64 generator.
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Rng {
        Rng(seed)
    }

    /// A generator that depends on all of `keys`, for values that must not depend on the order of asking.
    pub fn keyed(keys: &[u64]) -> Rng {
        Rng(keys.iter().fold(0, |state, key| Rng(state ^ key).word()))
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number in `0..bound`.
    pub fn below(&mut self, bound: u32) -> u32 {
        (((self.word() >> 32) * u64::from(bound)) >> 32) as u32
    }

    /// A number in `low..=high`.
    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below(high - low + 1)
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }

    /// An integer of up to 64 bits at which arithmetic tends to go wrong: near zero, or near a power of two.
    pub fn edge_integer(&mut self, width: u32) -> u64 {
        let width = width.min(64);
        let bit = if self.one_in(2) { self.below(width) } else { self.pick(&[7, 8, 15, 16, 23, 24, 31, 32, 63]) };
        let power = 1u64 << bit.min(width - 1);
        let value = match self.below(8) {
            0 => self.pick(&[0, 0, 1, u64::MAX]),
            1 => self.below(70).into(),
            2 => u64::from(self.below(20)).wrapping_neg(),
            3 => power,
            4 => power - 1,
            5 => power.wrapping_neg().wrapping_sub(self.below(2).into()),
            6 => self.word() & (power - 1),
            _ => (0..8).fold(0, |bytes, _| bytes << 8 | self.pick(&[0, 0, 0xff, 0xff, 0x80, 0x7f])),
        };
        value & gmir::bits::mask(width)
    }
}
