//! The time from the first call of the builder to the bytes of a code object, and the memory that 10,000 compiles leave.
//! `.ci/latency` sets it beside llc's.

#[path = "../examples/tiled_product/kernel.rs"]
mod tiled_product;

use std::hint::black_box;
use std::time::Instant;

use gmirc::frontend::{Axis, Builder, Compare, Space, Type};
use gmirc::{Compiler, FileType, Target};

const COMPILES: usize = 10_000;

/// As `examples/saxpy.ll`.
fn saxpy(target: &Target) -> Builder {
    let (mut b, global) = (Builder::new(target), Type::pointer(Space::Global));
    let kernel = b.kernel("saxpy", &[("x", global), ("y", global), ("a", Type::F32), ("count", Type::I32)]);
    b.begin(kernel);
    let ([x, y, a, count], i) = ([0, 1, 2, 3].map(|index| b.parameter(index)), b.global_id(Axis::X));
    let (is_inside, work, done) = (b.compare(Compare::Ult, i, count), b.block(), b.block());
    b.branch(is_inside, work, done);
    b.enter(work);
    let places = [x, y].map(|array| b.offset(array, Type::F32, i));
    let [x, y] = places.map(|place| b.load(Type::F32, place, 4));
    let sum = b.fma(a, x, y);
    b.store(places[1], sum, 4);
    b.jump(done);
    b.enter(done);
    b.leave(None);
    b
}

/// As Linux tells it.
fn resident_kib() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
}

fn main() -> gmirc::Result<()> {
    let compiler = Compiler::new(Target::new("gfx950")?);
    let mut times = vec![f64::NAN; COMPILES];
    for (name, build) in [("saxpy", saxpy as fn(&Target) -> Builder), ("tiled-product", tiled_product::build)] {
        let mut warm = None;
        for (round, time) in times.iter_mut().enumerate() {
            let start = Instant::now();
            black_box(compiler.compile(build(compiler.target()))?.to_bytes(FileType::Loadable)?);
            *time = start.elapsed().as_secs_f64() * 1e6;
            if round == 100 {
                warm = resident_kib();
            }
        }
        let growth = resident_kib().zip(warm).map_or("?".to_owned(), |(end, start)| (end - start).to_string());
        times.sort_unstable_by(f64::total_cmp);
        println!("{name}: {:.1} µs, and {growth} KiB more after {COMPILES} compiles", times[COMPILES / 2]);
    }
    Ok(())
}
