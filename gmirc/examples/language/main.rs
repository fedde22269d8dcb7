//! A tiny language, compiled through the builder for front ends. Each work-item runs the program with its own `x`.
//!
//!     cargo run -p gmirc --example language -- 'while x > 9 { x = x / 2; } return x;'

mod lower;
mod syntax;

use std::error::Error;

use gmirc::simulate::Launch;
use gmirc::{Compiler, FileType, Target};

const SMALLEST_ODD_FACTOR: &str = "
    if x < 2 { return x; }
    d = 1;
    while 1 {
        d = d + 1;
        if d * d > x { break; }
        if d % 2 = 0 { continue; }
        if x % d = 0 { return d; }
    }
    return x;";

fn results(text: &str, gpu: &str) -> Result<[u32; 28], Box<dyn Error>> {
    let compiler = Compiler::new(Target::new(gpu)?);
    let builder = lower::program(compiler.target(), &syntax::parse(text)?)?;
    let (object, mut out) = (compiler.compile(builder)?.to_bytes(FileType::Loadable)?, [0; 28]);
    Launch::new("main", [28, 1, 1], [28, 1, 1]).buffer(&mut out).run_object(&object)?;
    Ok(out)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:?}", results(std::env::args().nth(1).as_deref().unwrap_or(SMALLEST_ODD_FACTOR), "gfx950")?);
    Ok(())
}

#[test]
fn lanes_break_continue_and_return_on_their_own() {
    let expected =
        std::array::from_fn(|x| x as u32).map(|x| (3..=x.isqrt()).step_by(2).find(|d| x % d == 0).unwrap_or(x));
    for gpu in ["gfx900", "gfx950", "gfx1201"] {
        assert_eq!(results(SMALLEST_ODD_FACTOR, gpu).unwrap(), expected);
    }
}
