//! A quick run of random programs. The long one is the program `random-programs`.

use gmir_mir_tests::random::{Gpu, Tester};
use gmirc::Pipeline;
use gmirc::pass::Editor;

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

#[test]
fn any_control_flow_keeps_its_meaning() {
    let testers = [(Tester::new(Pipeline::standard()), 0..100), (Tester::of_objects(), 100..400)];
    for (mut tester, seeds) in testers.map(|(tester, seeds)| (tester.tangled(), seeds)) {
        for seed in seeds {
            tester.test(seed, Gpu::of_seed(seed)).unwrap_or_else(|failure| panic!("\n{failure}"));
        }
    }
}

fn forget_signs(editor: &mut Editor<'_>) -> gmirc::Result<()> {
    editor.for_each_instruction(|site| {
        if site.instruction().opcode() != "G_ASHR" {
            return Ok(());
        }
        let inputs = site.inputs::<2>()?;
        let shifted = site.build("G_LSHR", site.type_of(inputs[0])?, &inputs.map(Into::into))?;
        site.replace("forget-sign", &[shifted])
    })
}

#[test]
fn a_wrong_pass_is_found_and_named_and_its_program_is_cut_down() {
    let mut tester =
        Tester::new(Pipeline::standard().insert_before("legalizer", "forget-signs", forget_signs).unwrap());
    let failure = (0..200).find_map(|seed| tester.test(seed, Gpu::of_seed(seed)).err()).expect("a failure");
    assert!(failure.report.starts_with("it differs after forget-signs"), "{failure}");
    let original = gmir_mir_tests::random::Program::generate(failure.seed, failure.gpu.wave_size);
    assert!(failure.program.to_string().len() < original.to_string().len(), "{failure}");
}
