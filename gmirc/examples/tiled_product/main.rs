//! A matrix product with LDS and matrix instructions, built for gfx950 and run on the simulator.

mod kernel;

use gmirc::simulate::Launch;
use gmirc::{Binary, Compiler, FileType, Target};

const SIZE: u32 = 128;
/// The halves -1, 0, 1 and 2, whose sums are exact.
const HALVES: [u16; 4] = [0xbc00, 0, 0x3c00, 0x4000];

/// The elements that differ from a product on the host.
fn wrong_elements(binary: &Binary) -> gmirc::Result<usize> {
    let [a, b] = [7919, 104_729].map(|seed| Vec::from_iter((0..SIZE * SIZE).map(|at| at * seed % 1009 % 4)));
    let [mut left, mut right] = [&a, &b].map(|all| Vec::from_iter(all.iter().map(|&it| HALVES[it as usize])));
    let (mut c, tiles) = (vec![0f32; a.len()], SIZE / kernel::TILE);
    let launch = Launch::new("tiled_product", [tiles * kernel::GROUP, tiles, 1], [kernel::GROUP, 1, 1]);
    let object = binary.to_bytes(FileType::Loadable)?;
    launch.buffer(&mut left).buffer(&mut right).buffer(&mut c).argument(SIZE).run_object(&object)?;

    let dot = |x: &[u32], y: &[u32]| x.iter().zip(y).map(|(&x, &y)| (x as f32 - 1.0) * (y as f32 - 1.0)).sum::<f32>();
    let expected = a.chunks(SIZE as usize).flat_map(|row| b.chunks(SIZE as usize).map(move |column| dot(row, column)));
    Ok(expected.zip(c).filter(|(expected, got)| expected != got).count())
}

fn main() -> gmirc::Result<()> {
    let compiler = Compiler::new(Target::new("gfx950")?);
    let binary = compiler.compile(kernel::build(compiler.target()))?;
    let usage = &binary.kernels()[0].usage;
    println!("{} bytes of LDS, {} VGPRs, {} waves", usage.lds_bytes, usage.vgprs, usage.occupancy);
    println!("{} wrong elements", wrong_elements(&binary)?);
    Ok(())
}

#[test]
fn the_product_is_right() {
    for gpu in ["gfx90a", "gfx950"] {
        let compiler = Compiler::new(Target::new(gpu).unwrap());
        assert_eq!(wrong_elements(&compiler.compile(kernel::build(compiler.target())).unwrap()), Ok(0));
    }
}
