//! The places that are expected here are answers of AMD's matrix instruction calculator.

use gmir_amdgpu::meaning::{Kind, Number, Product, Variety};

use super::layout::{Entry, Family, Layout, Spot};

/// The shape is the size, the depth and the number of blocks.
fn layout(family: Family, wave_size: u32, [size, depth, blocks]: [u32; 3], bits: u32) -> Layout {
    let sum = Number { kind: Kind::Float, bits };
    let product = Product { size, depth, blocks, sum, factors: [sum; 2], variety: Variety::empty() };
    Layout::new(family, wave_size, product)
}

#[test]
fn the_elements_of_factors_lie_where_amd_says() {
    // The kind of factor and the width of its elements; the block, the line and the position; the lane and the bit.
    for (family, wave_size, shape, [kind, bits], [block, line, position], place) in [
        (Family::CDNA, 64, [32, 8, 1], [0, 16], [0, 5, 6], [37, 32]),
        (Family::CDNA, 64, [16, 4, 4], [0, 16], [2, 5, 3], [37, 48]),
        (Family::CDNA, 64, [4, 4, 4], [0, 64], [2, 1, 3], [57, 0]),
        (Family::CDNA, 64, [16, 64, 1], [2, 8], [0, 3, 37], [35, 40]),
        (Family::RDNA3, 32, [16, 16, 1], [0, 4], [1, 9, 13], [25, 52]),
        (Family::RDNA4, 32, [16, 16, 1], [0, 16], [0, 9, 13], [25, 80]),
        (Family::RDNA4, 64, [16, 16, 1], [0, 16], [0, 9, 13], [57, 16]),
        (Family::RDNA4, 32, [16, 16, 1], [0, 4], [0, 9, 13], [25, 20]),
        (Family::RDNA4, 64, [16, 16, 1], [0, 4], [0, 9, 13], [25, 20]),
        (Family::RDNA4, 32, [16, 64, 1], [2, 4], [0, 9, 27], [9, 108]),
        (Family::RDNA4, 64, [16, 64, 1], [2, 4], [0, 9, 27], [41, 44]),
    ] {
        let spread = layout(family, wave_size, shape, 32).spread(kind as usize, shape[1], bits);
        let Spot { lane, index } = spread.spot(block, line, position);
        assert_eq!([lane, index * bits], place, "{shape:?} of {bits} bits in {wave_size} lanes");
    }
}

#[test]
fn the_elements_of_sums_lie_where_amd_says() {
    for (family, wave_size, shape, bits, [lane, index], [block, row, column]) in [
        (Family::CDNA, 64, [32, 1, 2], 32, [39, 26], [1, 22, 7]),
        (Family::CDNA, 64, [4, 1, 16], 32, [39, 2], [9, 2, 3]),
        (Family::CDNA, 64, [16, 4, 1], 64, [35, 1], [0, 6, 3]),
        (Family::CDNA, 64, [4, 4, 4], 64, [27, 0], [2, 1, 3]),
        (Family::RDNA3, 32, [16, 16, 1], 32, [19, 3], [1, 7, 3]),
        (Family::RDNA3, 64, [16, 16, 1], 32, [51, 1], [3, 7, 3]),
        (Family::RDNA4, 32, [16, 16, 1], 16, [3, 6], [0, 6, 3]),
        (Family::RDNA4, 64, [16, 16, 1], 16, [35, 2], [0, 6, 3]),
    ] {
        let entry = layout(family, wave_size, shape, bits).entry(Spot { lane, index });
        assert_eq!(entry, Entry { block, row, column }, "{shape:?} in {wave_size} lanes");
    }
}
