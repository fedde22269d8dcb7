//! A quick run of random programs. The long one is the program `random-programs`.

use gmir_mir_tests::random::{Gpu, Tester};
use gmirc::ir::op;
use gmirc::pass::{Pass, PassContext, RuleInfo, Subtarget};
use gmirc::{Function, Pipeline};

fn assert_passes(pipeline: Pipeline, seeds: std::ops::Range<u64>) {
    let mut tester = Tester::new(pipeline);
    for seed in seeds {
        tester.test(seed, Gpu::of_seed(seed)).unwrap_or_else(|failure| panic!("\n{failure}"));
    }
}

#[test]
fn random_programs_keep_their_meaning() {
    assert_passes(Pipeline::standard(), 0..320);
}

#[test]
fn random_programs_keep_their_meaning_without_the_combiners() {
    let combiners = Vec::from_iter(Pipeline::standard().passes().filter(|pass| pass.ends_with("combiner")));
    assert_passes(combiners.into_iter().try_fold(Pipeline::standard(), Pipeline::without).unwrap(), 320..480);
}

#[derive(Default)]
struct ForgetSigns;

impl Pass<Subtarget> for ForgetSigns {
    fn name(&self) -> &'static str {
        "forget-signs"
    }

    fn run(&mut self, func: &mut Function, _: &mut PassContext<'_, Subtarget>) -> gmirc::Result<()> {
        let shifts = Vec::from_iter(func.all_insts().filter(|&inst| func.opcode(inst) == op::G_ASHR));
        shifts.into_iter().for_each(|shift| func.set_opcode(shift, op::G_LSHR));
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}

#[test]
fn a_wrong_pass_is_found_and_named_and_its_program_is_cut_down() {
    let mut tester = Tester::new(Pipeline::standard().insert::<ForgetSigns>(Some("legalizer")).unwrap());
    let failure = (0..200).find_map(|seed| tester.test(seed, Gpu::of_seed(seed)).err()).expect("a failure");
    assert!(failure.report.starts_with("it differs after forget-signs"), "{failure}");
    let original = gmir_mir_tests::random::Program::generate(failure.seed, failure.gpu.wave_size);
    assert!(failure.program.to_string().len() < original.to_string().len(), "{failure}");
}
