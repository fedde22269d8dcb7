//! Builds `y = a * x + y`, compiles it for gfx950, runs it on the simulator, and prints the selected MIR.
//!
//! `llc -start-after=instruction-select` finishes the output; see docs/embedding.md.

use gmirc::build::{Axis, ProgramBuilder};
use gmirc::simulate::Launch;
use gmirc::{Pipeline, Target};

fn main() -> gmirc::Result<()> {
    let target = Target::new("gfx950")?;
    let mut builder = ProgramBuilder::new(&target);
    builder.kernel("saxpy", |k| {
        let (n, a) = (k.argument::<u32>("n"), k.argument::<f32>("a"));
        let (x, y) = (k.buffer::<f32>("x"), k.buffer::<f32>("y"));
        let i = k.global_id(Axis::X);
        k.if_then(i.lt(n), || y.store(i, a.mul_add(x.load(i), y.load(i))));
    })?;
    let mut program = builder.finish()?;
    Pipeline::standard().compile(&target, &mut program)?;

    let (n, a) = (100u32, 1.1f32);
    let mut x: Vec<f32> = (0..n).map(|i| (i as f32).sqrt()).collect();
    let mut y: Vec<f32> = (0..n).map(|i| 50.0 - i as f32).collect();
    let expected: Vec<f32> = x.iter().zip(&y).map(|(&x, &y)| a.mul_add(x, y)).collect();
    let launch = Launch::new("saxpy", [128, 1, 1], [64, 1, 1]);
    launch.argument(n).argument(a).buffer(&mut x).buffer(&mut y).run(&target, &program)?;
    assert_eq!(y, expected);

    print!("{program}");
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
