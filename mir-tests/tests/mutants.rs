//! A short run of the mutator. The program `mutate` makes a long one.

use std::collections::BTreeSet;

use gmir_mir_tests::mutate::Mutator;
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
