//! Each mistake in using the library is an error that names it, and what only looks like one is none.

use gmirc::build::{Axis, Body, ProgramBuilder, Ptr, Val};
use gmirc::simulate::{Call, Launch};
use gmirc::{Pipeline, Program, Target};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: gmirc::Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "'{cause}' is not in: {message}");
}

/// The kernel `fill(u32, [f32])` and the function `halve(f64) -> f64`.
fn two_signatures(target: &Target) -> Program {
    let mut builder = ProgramBuilder::new(target);
    builder
        .kernel("fill", |k| {
            let value = k.argument::<u32>("value");
            k.buffer::<f32>("out").store(0, value.cast::<f32>());
        })
        .unwrap();
    builder.function("halve", |f| f.argument::<f64>("x") * 0.5).unwrap();
    builder.finish().unwrap()
}

#[test]
fn a_built_program_is_for_its_own_target_only() -> gmirc::Result<()> {
    let compile = |built: &Target, given: &Target| Pipeline::standard().compile(given, &mut two_signatures(built));
    let [gfx803, gfx950, gfx1100] = ["gfx803", "gfx950", "gfx1100"].map(|gpu| Target::new(gpu).unwrap());
    assert_refused(compile(&gfx950, &gfx803), "it was built for gfx950");
    assert_refused(compile(&gfx950, &gfx1100), "does not have the ABI of gfx1100");
    assert_refused(compile(&gfx950, &gfx950.clone().with_triple("amdgcn-amd-amdpal")?), "amdpal");
    assert_refused(compile(&gfx1100, &gfx1100.clone().with_features("+wavefrontsize64")?), "wave64");
    assert_refused(Call::new("halve").argument(1.0).run::<f64>(&gfx803, &two_signatures(&gfx950)), "built for");
    compile(&gfx803, &Target::new("fiji")?)
}

#[test]
fn arguments_and_results_have_the_declared_types() -> gmirc::Result<()> {
    let target = Target::new("gfx900")?;
    let program = Program::parse(&two_signatures(&target).to_string(), &target)?;
    let (launch, call) = (|name| Launch::new(name, [1; 3], [1; 3]), || Call::new("halve"));
    let refuses = |launch: Launch, cause| assert_refused(launch.run(&target, &program), cause);
    refuses(launch("fill").argument(1.0f32).buffer(&mut [0f32]), "argument 0 takes i32 or u32, not f32");
    refuses(launch("fill").argument(1).buffer(&mut [0u32]), "takes a buffer of f32, not a buffer of i32 or u32");
    refuses(launch("fill").argument(1).argument(0u64), "argument 1 takes a buffer of f32, not i64");
    refuses(launch("fill").shared(4).buffer(&mut [0f32]), "not shared memory");
    refuses(launch("halve").argument(1.0), "it is no kernel");
    assert_refused(call().argument(1.0).argument(2.0).run::<f64>(&target, &program), "takes 1 arguments, not 2");
    assert_refused(call().argument(1u64).run::<f64>(&target, &program), "takes f64, not i64");
    assert_refused(call().argument(1.0).run::<f32>(&target, &program), "it returns f64, not f32");
    assert_refused(Call::new("fill").run::<u32>(&target, &program), "it is a kernel");

    let mut out = [0f32];
    launch("fill").argument(3).buffer(&mut out).run(&target, &program)?;
    assert_eq!((out, call().argument(3.0).run::<f64>(&target, &program)?), ([3.0], 1.5));
    Ok(())
}

/// Runs 128 work-items, before and after compiling, in both sizes of wave. Each stores what `build` makes of its id and
/// of a shared array of 128 zeros. An outcome is what the last one has stored.
fn outcomes(build: impl for<'b> Fn(Body<'b>, Val<'b, u32>, Ptr<'b, u32>) -> Val<'b, u32>) -> Vec<gmirc::Result<u32>> {
    let mut outcomes = Vec::new();
    for target in ["gfx900", "gfx1100"].map(|gpu| Target::new(gpu).unwrap()) {
        let mut builder = ProgramBuilder::new(&target);
        let kernel = builder.kernel("k", |k| {
            let (out, id, words) = (k.buffer::<u32>("out"), k.local_id(Axis::X), k.shared::<u32>(128));
            words.store(id, 0);
            k.barrier();
            out.store(id, build(k, id, words));
        });
        let generic = kernel.and_then(|()| builder.finish()).unwrap();
        let mut selected = generic.clone();
        Pipeline::standard().compile(&target, &mut selected).unwrap();
        for program in [generic, Program::parse(&selected.to_string(), &target).unwrap()] {
            let mut out = [0u32; 128];
            let outcome = Launch::new("k", [128, 1, 1], [128, 1, 1]).buffer(&mut out).run(&target, &program);
            outcomes.push(outcome.map(|()| out[127]));
        }
    }
    outcomes
}

#[track_caller]
fn assert_all_refused(cause: &str, build: impl for<'b> Fn(Body<'b>, Val<'b, u32>, Ptr<'b, u32>) -> Val<'b, u32>) {
    for outcome in outcomes(build) {
        assert_refused(outcome, cause);
    }
}

#[track_caller]
fn assert_all_give(value: u32, build: impl for<'b> Fn(Body<'b>, Val<'b, u32>, Ptr<'b, u32>) -> Val<'b, u32>) {
    assert_eq!(Vec::from_iter(outcomes(build).into_iter().map(Result::unwrap)), [value; 4]);
}

#[test]
fn an_access_stays_in_its_own_shared_array() {
    assert_all_refused("stores out of bounds, at byte 512 of a shared array of 512 bytes", |k, id, words| {
        k.shared::<u32>(128);
        words.store(id + 1, id);
        id
    });
    assert_all_refused("loads out of bounds, at byte -4", |k, id, _| {
        k.shared::<u32>(128).offset(id.cast::<i32>() - 1).load(0)
    });
}

#[test]
fn waves_that_race_in_shared_memory_are_refused_in_either_order() {
    assert_all_refused("loads and wave 0 stores, with no barrier", |k, id, words| {
        k.if_then(id.eq(0), || words.store(0, 7));
        words.load(0)
    });
    assert_all_refused("stores and wave 0 loads, with no barrier", |k, id, words| {
        k.if_then(id.eq(127), || words.store(0, 7));
        words.load(0)
    });
    assert_all_refused("stores another value", |k, id, words| {
        words.store(0, id >> 6);
        k.barrier();
        words.load(0)
    });
    assert_all_refused("a race", |_, _, words| {
        words.atomic_add(0, 1);
        words.load(0)
    });
}

#[test]
fn what_gives_the_same_in_any_order_is_no_race() {
    assert_all_give(7, |_, _, words| {
        words.store(0, 7);
        words.load(0)
    });
    assert_all_give(128, |k, _, words| {
        words.atomic_add(0, 1);
        k.barrier();
        words.load(0)
    });
    // Each byte of a word has another wave.
    assert_all_give(3, |k, id, _| {
        let bytes = k.shared::<u8>(4);
        bytes.store(id >> 5, (id >> 5).cast::<u8>());
        bytes.load(id >> 5).cast()
    });
}

#[test]
fn every_work_item_must_come_to_a_barrier() {
    assert_all_refused("reach this barrier: item 5 does not", |k, id, _| {
        k.if_then(id.ne(5), || k.barrier());
        id
    });
    assert_all_refused("item 64 does not", |k, id, _| {
        k.if_then(id.lt(64), || k.barrier());
        id
    });
    assert_all_refused("item 64 does not", |k, id, _| {
        k.if_else(id.lt(64), || k.barrier(), || k.barrier());
        id
    });
}
