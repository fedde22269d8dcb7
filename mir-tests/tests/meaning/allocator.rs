//! Random programs keep their meaning in physical registers, and the allocator's checker sees when they do not.

use gmir::{Function, Operand};
use gmir_amdgpu::{Subtarget, reg};
use gmir_mir_tests::random::{self, Gpu, Tester};
use gmir_regalloc::RegisterTarget;
use gmir_regalloc::check::check;
use gmirc::check::{Checker, Verdict};
use gmirc::{Context, Pipeline, Program, Target};

fn assert_passes(mut tester: Tester, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        tester.test(seed, Gpu::of_seed(seed)).unwrap_or_else(|failure| panic!("\n{failure}"));
    }
}

#[test]
fn random_programs_keep_their_meaning_in_registers() {
    assert_passes(Tester::new(Pipeline::complete().stop_after("regalloc").unwrap()), 0..64);
}

/// The last seeds need waits within an address, all registers at the end of a loop, and phis beside a full other way.
#[test]
fn random_programs_keep_their_meaning_as_code_objects() {
    for seeds in [0..72, 222..223, 1830..1831, 3216..3217, 4392..4393] {
        assert_passes(Tester::of_objects(), seeds);
    }
}

/// Copies of the function, in each of which one operand names the next VGPR.
fn spoiled(function: &Function) -> impl Iterator<Item = Function> {
    let operands = function.all_insts().flat_map(|inst| (0..function.operands(inst).len()).map(move |at| (inst, at)));
    operands.filter_map(|(inst, position)| {
        let Operand::Phys(register, how) = function.operands(inst)[position] else { return None };
        let place = reg::decode(register);
        (place.file == reg::File::Vgpr && place.bits == 32).then(|| {
            let mut copy = function.clone();
            copy.set_operand(inst, position, Operand::Phys(reg::vgpr(place.index + 1, 1), how));
            copy
        })
    })
}

#[test]
fn the_checker_refuses_each_wrong_register_that_the_simulator_notices() {
    let (target, gpu) = (Target::new("gfx900").unwrap(), gmir_amdgpu::Gpu::new("gfx900", "").unwrap());
    let mut noticed = 0;
    for seed in 0..12 {
        let mut program = Program::parse(&random::Program::generate(seed, 64).to_string(), &target).unwrap();
        Pipeline::complete().stop_before("regalloc").unwrap().compile(&target, &mut program).unwrap();
        let (module, before) = (&program.module, &program.functions[0]);
        let mut after = before.clone();
        Pipeline::of(["regalloc"]).unwrap().run(&target, module, &mut after, &mut Context::new()).unwrap();
        let subtarget = Subtarget::new(&gpu, before, module).unwrap();
        let verdict_on = |after: &Function| check(before, after, &subtarget, subtarget.managed(before, module));
        assert_eq!(verdict_on(&after), Ok(()));
        for wrong in spoiled(&after).step_by(13).take(6) {
            let [good, bad] = [before, &wrong].map(|body| gmirc::ir::Function::new(module, body));
            let comparison = Checker::new().with_effort(5).compare(&target, good, bad);
            if comparison.is_ok_and(|it| matches!(it.verdict, Verdict::Differ(_))) {
                assert!(verdict_on(&wrong).is_err(), "seed {seed}");
                noticed += 1;
            }
        }
    }
    assert!(noticed >= 15, "only {noticed} faults were noticed");
}
