//! A kernel of the size that a JIT makes.

use gmirc::build::{Axis, ProgramBuilder};
use gmirc::{Program, Target};

pub fn saxpy(target: &Target) -> gmirc::Result<Program> {
    let mut builder = ProgramBuilder::new(target);
    builder.kernel("saxpy", |k| {
        let (n, a) = (k.argument::<u32>("n"), k.argument::<f32>("a"));
        let (x, y, i) = (k.buffer::<f32>("x"), k.buffer::<f32>("y"), k.global_id(Axis::X));
        k.if_then(i.lt(n), || y.store(i, a.mul_add(x.load(i), y.load(i))));
    })?;
    builder.finish()
}
