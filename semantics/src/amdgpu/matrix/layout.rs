//! Which lane holds which element of a matrix.
//!
//! The lanes form groups with one lane for each row of the left factor, or for each column of the other matrices.

use gmir_amdgpu::meaning::Product;
use gmir_amdgpu::{Feature, Generation, Gpu};

/// How the GPUs of a family lay out all their matrices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Family {
    /// Each group has all of both factors, and makes its share of the sum from its own copy.
    repeats_factors: bool,
    /// How many bits of consecutive elements a lane has, before the next group takes its turn: in a dense product, and
    /// in the left and the right factor of a sparse one. Elements of fewer than 8 bits come in one run.
    run_bits: [u32; 3],
    /// Likewise the rows of the sum, unless it has doubles.
    run_of_rows: u32,
    /// Each element of the sum has a word, even if it has 16 bits.
    pub sums_in_words: bool,
    /// The layout is that of 32 lanes. With 64, the further ones take over the upper half of the registers.
    halves_registers: bool,
}

impl Family {
    pub const CDNA: Family = Family {
        repeats_factors: false,
        run_bits: [128; 3],
        run_of_rows: 4,
        sums_in_words: true,
        halves_registers: false,
    };
    pub const RDNA3: Family = Family { repeats_factors: true, run_bits: [256; 3], run_of_rows: 1, ..Family::CDNA };
    pub const RDNA4: Family = Family {
        repeats_factors: false,
        run_bits: [64, 64, 128],
        run_of_rows: 8,
        sums_in_words: false,
        halves_registers: true,
    };

    pub fn of(gpu: &Gpu) -> Family {
        match gpu.generation() {
            Generation::Gfx11 => Family::RDNA3,
            _ if gpu.has(Feature::Mai) => Family::CDNA,
            _ => Family::RDNA4,
        }
    }
}

/// A lane, and the number of an element in its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spot {
    pub lane: u32,
    pub index: u32,
}

/// An element of the sum, and the block of each factor that it is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub block: u32,
    pub row: u32,
    pub column: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub family: Family,
    product: Product,
    wave_size: u32,
}

/// Where one factor lies.
pub(super) struct Spread {
    size: u32,
    blocks: u32,
    groups: u32,
    run: u32,
    /// How many elements a lane has.
    pub per_lane: u32,
}

impl Layout {
    pub fn new(family: Family, wave_size: u32, product: Product) -> Layout {
        Layout { family, product, wave_size }
    }

    fn laid_out_lanes(self) -> u32 {
        if self.family.halves_registers { 32 } else { self.wave_size }
    }

    /// The copies of a factor count as blocks.
    pub fn blocks(self) -> u32 {
        if self.family.repeats_factors { self.wave_size / self.product.size } else { self.product.blocks }
    }

    /// For a factor that holds `depth` elements of so many bits for each row or column. `kind` picks from `run_bits`.
    pub fn spread(self, kind: usize, depth: u32, bits: u32) -> Spread {
        let (size, blocks) = (self.product.size, self.blocks());
        let groups = self.laid_out_lanes() / (size * blocks);
        let elements = depth / groups;
        let run = if bits < 8 { elements } else { elements.min(self.family.run_bits[kind] / bits) };
        let is_halved = self.laid_out_lanes() < self.wave_size && elements * bits > 32;
        Spread { size, blocks, groups, run, per_lane: if is_halved { elements / 2 } else { elements } }
    }

    pub fn sums_per_lane(self) -> u32 {
        self.product.blocks * self.product.size.pow(2) / self.wave_size
    }

    pub fn entry(self, Spot { lane, index }: Spot) -> Entry {
        let (Product { size, sum, .. }, lanes) = (self.product, self.laid_out_lanes());
        let (lane, index) = (lane % lanes, index + lane / lanes * self.sums_per_lane());
        let run = if sum.bits == 64 { 1 } else { self.family.run_of_rows };
        // Small blocks lie side by side, and large ones one after another.
        let side_by_side = (lanes * run / size.pow(2)).max(1);
        let (groups, per_block) = (lanes / size / side_by_side, size.pow(2) * side_by_side / lanes);
        let (group, within) = (lane / size, index % per_block);
        let block = if self.family.repeats_factors { group } else { index / per_block + group % side_by_side };
        Entry { block, row: (within / run * groups + group / side_by_side) * run + within % run, column: lane % size }
    }
}

impl Spread {
    /// `line` is the row of the left factor or the column of the right one, and `position` counts along it.
    pub fn spot(&self, block: u32, line: u32, position: u32) -> Spot {
        let (turn, group) = (position / self.run / self.groups, position / self.run % self.groups);
        let index = turn * self.run + position % self.run;
        let lane = (group * self.blocks + block) * self.size + line;
        Spot { lane: lane + index / self.per_lane * 32, index: index % self.per_lane }
    }
}
