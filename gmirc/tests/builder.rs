//! What the builder makes must compute what the same Rust code does, before and after the passes.

use gmirc::build::{Axis, Body, ProgramBuilder, Scalar, Val};
use gmirc::simulate::{Call, Launch};
use gmirc::{ErrorKind, Pipeline, Program, Target};

const GPUS: [&str; 6] = ["gfx803", "gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

/// Shows the generic and the selected program for each GPU.
fn for_each_form(build: impl Fn(&mut ProgramBuilder) -> gmirc::Result<()>, test: impl Fn(&Target, &Program)) {
    for gpu in GPUS {
        let target = Target::new(gpu).unwrap();
        let mut builder = ProgramBuilder::new(&target);
        build(&mut builder).unwrap();
        let mut program = builder.finish().unwrap();
        test(&target, &program);
        Pipeline::standard().verify_each(true).compile(&target, &mut program).unwrap();
        test(&target, &Program::parse(&program.to_string(), &target).unwrap());
    }
}

/// Compares a kernel in which each of 70 work-items stores `build(id, 5)` with `expected(id)`.
fn assert_lanes(
    build: impl for<'b> Fn(Body<'b>, Val<'b, u32>, Val<'b, u32>) -> Val<'b, u32>,
    expected: impl Fn(u32) -> u32,
) {
    let kernel = |builder: &mut ProgramBuilder| {
        builder.kernel("k", |k| {
            let (out, five, id) = (k.buffer::<u32>("out"), k.argument("five"), k.global_id(Axis::X));
            out.store(id, build(k, id, five));
        })
    };
    for_each_form(kernel, |target, program| {
        let mut out = [0u32; 70];
        Launch::new("k", [70, 1, 1], [70, 1, 1]).buffer(&mut out).argument(5u32).run(target, program).unwrap();
        assert_eq!(out, std::array::from_fn(|id| expected(id as u32)), "{}\n{program}", target.name());
    });
}

fn assert_function<T: Scalar, R: Scalar + PartialEq + std::fmt::Debug>(
    inputs: &[T],
    build: impl for<'b> Fn(Val<'b, T>, Val<'b, T>) -> Val<'b, R>,
    expected: impl Fn(T, T) -> R,
) {
    let function = |builder: &mut ProgramBuilder| builder.function("f", |f| build(f.argument("a"), f.argument("b")));
    for_each_form(function, |target, program| {
        for (&a, &b) in inputs.iter().zip(inputs.iter().rev()) {
            let result: R = Call::new("f").argument(a).argument(b).run(target, program).unwrap();
            assert_eq!(result, expected(a, b), "{}\n{program}", target.name());
        }
    });
}

#[test]
fn operators_follow_the_signedness_and_width_of_their_type() {
    assert_function(
        &[-100i8, 7, -3, 9],
        |a, b| (a / b) ^ (a >> b) ^ a.min(b).abs(),
        |a, b| (a / b) ^ a.wrapping_shr(b as u32) ^ a.min(b).abs(),
    );
    assert_function(
        &[60000u16, 7, 33, 9],
        |a, b| (a % b) - (a << b) + a.max(b).rotate_left(b),
        |a, b| (a % b).wrapping_sub(a.wrapping_shl(b.into())).wrapping_add(a.max(b).rotate_left(b.into())),
    );
    assert_function(
        &[u64::MAX / 3, 1 << 40, 77],
        |a, b| !(a * b) + a.leading_zeros() + b.count_ones() - b.trailing_zeros(),
        |a, b| {
            (!a.wrapping_mul(b))
                .wrapping_add((a.leading_zeros() + b.count_ones()).into())
                .wrapping_sub(b.trailing_zeros().into())
        },
    );
    assert_function(
        &[-5i32, 3, 4],
        |a, b| a.lt(b) & !a.cast::<u32>().lt(b.cast::<u32>()),
        |a, b| a < b && a as u32 >= b as u32,
    );
}

#[test]
fn floats_round_as_the_host_does() {
    assert_function(
        &[0.1f32, 7.25, 3e10],
        |a, b| (a / b).sqrt().mul_add(-a, b.floor()),
        |a, b| (a / b).sqrt().mul_add(-a, b.floor()),
    );
    assert_function(
        &[-2.5f64, 1e9, 0.3],
        |a, b| (a * b).max(a.ceil()).cast::<i64>(),
        |a, b| (a * b).max(a.ceil()) as i64,
    );
    assert_function(
        &[f32::NAN, 1.0, 2.0],
        |a, b| a.ne(b).select(b.bitcast::<u32>(), 7),
        |a, b| if a != b { b.to_bits() } else { 7 },
    );
}

#[test]
fn variables_merge_after_nested_branches() {
    assert_lanes(
        |k, id, five| {
            let (x, is_big) = (k.variable(1u32), k.variable(false));
            k.if_else(
                (id & 1).eq(0),
                || k.if_else(five.gt(4), || x.set(id * 3), || x.set(0)),
                || k.if_then(id.gt(40), || is_big.set(true)),
            );
            is_big.get().select(five, x.get())
        },
        |id| if id % 2 == 0 { id * 3 } else { [1, 5][usize::from(id > 40)] },
    );
}

#[test]
fn each_lane_keeps_the_values_with_which_it_left_a_loop() {
    assert_lanes(
        |k, id, five| {
            let (rounds, sum, was_odd) = (k.variable(0u32), k.variable(0u32), k.variable(false));
            k.do_while(|| {
                k.for_range(rounds.get(), five, |step| sum.set(sum.get() + step));
                was_odd.set((rounds.get() & 1).eq(1));
                rounds.set(rounds.get() + 1);
                rounds.get().lt(id % 7)
            });
            k.if_then(was_odd.get(), || sum.set(sum.get() + 1000));
            sum.get()
        },
        |id| {
            let rounds = (id % 7).max(1);
            (0..rounds).flat_map(|round| round..5).sum::<u32>() + (rounds - 1) % 2 * 1000
        },
    );
}

#[test]
fn a_barrier_publishes_shared_memory_to_other_waves() {
    assert_lanes(
        |k, id, _| {
            let (bytes, words) = (k.shared::<u8>(70), k.shared::<u32>(70));
            bytes.store(id, id.cast::<u8>());
            words.store(id, id * id);
            k.barrier();
            words.offset(-id.cast::<i32>()).load(69) + bytes.load(1).cast::<u32>()
        },
        |id| (69 - id).pow(2) + 1,
    );
}

#[test]
fn arguments_of_every_size_and_ids_of_every_axis_arrive() {
    let kernel = |builder: &mut ProgramBuilder| {
        builder.kernel("k", |k| {
            let (flag, byte, short) =
                (k.argument::<bool>("flag"), k.argument::<i8>("byte"), k.argument::<u16>("short"));
            let (real, sums) = (k.argument::<f64>("real"), k.buffer::<i64>("sums"));
            let own = flag.select(byte.cast::<i64>() + short.cast::<i64>() + real.cast::<i64>(), 0);
            let (y, z) = (k.global_id(Axis::Y), k.global_id(Axis::Z));
            sums.atomic_add(z, own + (y * k.group_count(Axis::Y)).cast::<i64>());
        })
    };
    for_each_form(kernel, |target, program| {
        let mut sums = [0i64; 4];
        let launch = Launch::new("k", [2, 6, 4], [2, 2, 2]).argument(true).argument(-3i8).argument(1000u16);
        launch.argument(20.0f64).buffer(&mut sums).run(target, program).unwrap();
        assert_eq!(sums, [12 * 1017 + 2 * 15 * 3; 4], "{}", target.name());
    });
}

#[test]
fn only_divergent_branches_manage_the_lane_mask() {
    let target = Target::new("gfx900").unwrap();
    let text = |is_divergent: bool| {
        let mut builder = ProgramBuilder::new(&target);
        let kernel = builder.kernel("k", |k| {
            let (out, end) =
                (k.buffer::<u32>("out"), if is_divergent { k.local_id(Axis::X) } else { k.argument("end") });
            k.for_range(0, end, |i| out.store(i, i));
        });
        kernel.and_then(|()| builder.finish()).unwrap().to_string()
    };
    assert!(text(true).contains("llvm.amdgcn.loop") && !text(false).contains("llvm.amdgcn.end.cf"));
}

#[test]
fn mistakes_are_errors() {
    let target = Target::new("gfx900").unwrap();
    let kind = |name: &str, build: fn(Body)| {
        let mut builder = ProgramBuilder::new(&target);
        builder.kernel(name, build).and_then(|()| builder.finish()).map(drop).map_err(|error| error.kind())
    };
    assert_eq!(kind("k", |_| {}), Ok(()));
    assert_eq!(kind("no name", |_| {}), Err(ErrorKind::Invalid));
    assert_eq!(kind("k", |k| _ = (k.argument::<u8>("a"), k.buffer::<u8>("a"))), Err(ErrorKind::Invalid));
    assert_eq!(kind("k", |k| _ = k.shared::<f64>(u32::MAX)), Err(ErrorKind::LimitExceeded));
    let leaks_variable = |k: Body| {
        let mut inner = None;
        k.if_then(k.argument("flag"), || inner = Some(k.variable(1u8)));
        k.variable(2u8);
        inner.unwrap().set(3);
    };
    assert_eq!(kind("k", leaks_variable), Err(ErrorKind::Invalid));
    let leaks_value = |k: Body| {
        let (out, mut inner) = (k.buffer::<u32>("out"), None);
        k.if_then(k.argument("flag"), || inner = Some(out.load(0)));
        out.store(1, inner.unwrap());
    };
    assert_eq!(kind("k", leaks_value), Err(ErrorKind::Invalid));
}
