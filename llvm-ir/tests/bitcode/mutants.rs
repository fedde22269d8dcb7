//! Damaged files. `MUTANTS` in the environment sets how many there are of each kind.

use crate::crafted::with_types;
use crate::dump::dump;
use crate::{files, links};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    /// Mostly small, so that it often names something.
    fn field(&mut self) -> u64 {
        const EDGES: [u64; 6] = [32, 1 << 15, u32::MAX as u64, 1 << 32, 1 << 63, u64::MAX];
        if self.below(16) == 0 { EDGES[self.below(EDGES.len())] } else { self.below(6) as u64 }
    }

    fn records(&mut self, most: usize, codes: usize) -> Vec<Vec<u64>> {
        let record = |random: &mut Random| {
            let code = random.below(codes) as u64;
            [code].into_iter().chain((0..random.below(9)).map(|_| random.field())).collect()
        };
        (0..self.below(most + 1)).map(|_| record(self)).collect()
    }
}

/// Some must be read and some refused, or the damage tells nothing.
fn survives(times: usize, mut make: impl FnMut(&mut Random) -> Vec<u8>) {
    let count = times * std::env::var("MUTANTS").map_or(400, |count| count.parse().unwrap());
    let mut random = Random(1);
    // The dump follows every id, also those that verification never looks at.
    let is_refused = |file: &Vec<u8>| dump(file).is_err() | links(file).is_err();
    let refused = (0..count).map(|_| make(&mut random)).filter(is_refused).count();
    assert!(0 < refused && refused < count, "{refused} of {count} are refused");
}

#[test]
fn changed_bytes_are_read_or_refused() {
    for (_, bitcode) in files() {
        survives(1, |random| {
            let mut mutant = bitcode.clone();
            for _ in 0..1 + random.below(3) {
                let at = 4 + random.below(bitcode.len() - 4);
                mutant[at] = match random.below(8) {
                    0 => random.below(256) as u8,
                    1 => bitcode[random.below(bitcode.len())],
                    _ => mutant[at] ^ 1 << random.below(8),
                };
            }
            mutant
        });
    }
}

/// A changed byte mostly spoils the container, so these are sound as far as that goes.
#[test]
fn random_records_are_read_or_refused() {
    survives(20, |random| {
        let constants = [vec![vec![1, 0], vec![4, 2], vec![1, random.field()]], random.records(1, 38)].concat();
        let body = [vec![vec![1, 1]], random.records(2, 70), vec![vec![10]]].concat();
        with_types(|module| {
            module.record(8, &[0, 1, 3, 0, 0, 0, 0, 0, 0, 0]).records(11, &constants);
            module.record(7, &[1, 1, constants[2][1], 2, 3 * (constants.len() as u64 - 3), 0, 0, 0]);
            module.records([9, 10, 15, 15, 21, 22, 26][random.below(7)], &random.records(1, 40)).records(12, &body)
        })
    });
}
