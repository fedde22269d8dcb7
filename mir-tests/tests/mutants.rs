//! A short run of the mutator. The program `mutate` makes a long one.

use std::collections::BTreeSet;
use std::path::Path;

use gmir_mir_tests::mutate::{IrMutator, Mutator};
use gmirc::Context;
use gmirc::cli::test::find_fixtures;

#[test]
fn damaged_fixtures_compile_or_are_refused() {
    let mutator = Mutator::new(&find_fixtures(&["fixtures".into()]).unwrap()).unwrap();
    let mut context = Context::new();
    let fate = |seed| {
        let mutant = mutator.mutant(seed);
        mutant.compile(&mut context, None).unwrap_or_else(|report| panic!("{report}\n{}", mutant.fixture()))
    };
    assert_eq!((0..2000).map(fate).collect::<BTreeSet<_>>().len(), 3, "each fate is met");
}

#[test]
fn damaged_llvm_ir_compiles_or_is_refused() {
    let files = ["common.ll", "common.22.bc", "flags.ll", "flags.22.bc", "typed.ll", "typed.15.bc"];
    let mutator = IrMutator::new(&files.map(|name| Path::new("../llvm-ir/tests/bitcode/files").join(name))).unwrap();
    let fate = |seed| mutator.mutant(seed).compile().unwrap_or_else(|report| panic!("seed {seed}: {report}"));
    assert_eq!((0..1000).map(fate).collect::<BTreeSet<_>>().len(), 3, "each fate is met");
}
