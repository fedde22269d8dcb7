//! The builder for front ends, and the one compile call. Each program runs as a code object, against Rust's own answer.

use std::num::NonZero;

use gmirc::frontend::{
    Atomic, Axis, Binary, Builder, Cast, Compare, Ordering, Reduction, Scope, Space, Type, Unary, Value,
};
use gmirc::simulate::Launch;
use gmirc::{Compiler, ErrorKind, FileType, Pipeline, Target};

const ITEMS: usize = 128;
const GLOBAL: Type = Type::pointer(Space::Global);
const TARGETS: [(&str, &str); 5] =
    [("gfx803", ""), ("gfx950", ""), ("gfx1030", ""), ("gfx1100", "+wavefrontsize64"), ("gfx1201", "")];

fn input(item: usize) -> u32 {
    (item as u32 + 1).wrapping_mul(0x9e37_79b9) >> (item % 5)
}

/// Each work-item of one group maps a word to a word. `expected` gets the item and the size of a wave.
#[track_caller]
fn check(body: impl Fn(&mut Builder, Value) -> Value, expected: impl Fn(usize, usize) -> u32) {
    for (gpu, features) in TARGETS {
        let compiler = Compiler::new(Target::new(gpu).unwrap().with_features(features).unwrap());
        let mut b = Builder::new(compiler.target());
        let kernel = b.kernel("map", &[("words", GLOBAL)]);
        b.begin(kernel);
        let (words, item) = (b.parameter(0), b.local_id(Axis::X));
        let place = b.offset(words, Type::I32, item);
        let word = b.load(Type::I32, place, 4);
        let result = body(&mut b, word);
        b.store(place, result, 4);
        b.leave(None);
        let object = compiler.compile(b).unwrap().to_bytes(FileType::Loadable).unwrap();
        let (mut words, size) = (Vec::from_iter((0..ITEMS).map(input)), [ITEMS as u32, 1, 1]);
        Launch::new("map", size, size).dynamic_shared(4 * ITEMS as u32).buffer(&mut words).run_object(&object).unwrap();
        let wave = compiler.target().wave_size() as usize;
        assert_eq!(words, Vec::from_iter((0..ITEMS).map(|item| expected(item, wave))), "{gpu}");
    }
}

fn with(b: &mut Builder, operation: Binary, value: Value, constant: i64) -> Value {
    let constant = b.int(b.type_of(value).unwrap(), constant);
    b.binary(operation, value, constant)
}

fn wave_of(item: usize, wave: usize) -> impl Iterator<Item = u32> {
    (item / wave * wave..).take(wave).map(input)
}

#[test]
fn each_operation_on_integers_is_the_one_that_it_names() {
    type Meaning = fn(u32, u32) -> u32;
    let binary: [(&str, Meaning); 17] = [
        ("add", u32::wrapping_add),
        ("sub", u32::wrapping_sub),
        ("mul", u32::wrapping_mul),
        ("udiv", |x, y| x / y),
        ("urem", |x, y| x % y),
        ("sdiv", |x, y| (x as i32 / y as i32) as u32),
        ("srem", |x, y| (x as i32 % y as i32) as u32),
        ("shl", |x, y| x << y),
        ("lshr", |x, y| x >> y),
        ("ashr", |x, y| (x as i32 >> y) as u32),
        ("and", |x, y| x & y),
        ("or", |x, y| x | y),
        ("xor", |x, y| x ^ y),
        ("umin", u32::min),
        ("umax", u32::max),
        ("smin", |x, y| (x as i32).min(y as i32) as u32),
        ("smax", |x, y| (x as i32).max(y as i32) as u32),
    ];
    for (name, meaning) in binary {
        check(|b, x| with(b, name.parse().unwrap(), x, 13), |item, _| meaning(input(item), 13));
    }
    let unary: [(&str, Meaning); 8] = [
        ("neg", |x, _| x.wrapping_neg()),
        ("not", |x, _| !x),
        ("abs", |x, _| (x as i32).unsigned_abs()),
        ("count_ones", |x, _| x.count_ones()),
        ("leading_zeros", |x, _| x.leading_zeros()),
        ("trailing_zeros", |x, _| x.trailing_zeros()),
        ("reverse_bits", |x, _| x.reverse_bits()),
        ("swap_bytes", |x, _| x.swap_bytes()),
    ];
    for (name, meaning) in unary {
        check(|b, x| b.unary(name.parse().unwrap(), x), |item, _| meaning(input(item), 0));
    }
}

#[test]
fn each_relation_of_floats_treats_a_nan_as_it_says() {
    const NAMES: [&str; 8] = ["feq", "fne", "flt", "fle", "fgt", "fge", "fordered", "funordered"];
    const FLOATS: [f32; 4] = [0.0, 1.0, 2.0, f32::NAN];
    let body = |b: &mut Builder, x| {
        let (all, index) = (FLOATS.map(|it| b.float(Type::F32, it.into())), with(b, Binary::And, x, 3));
        let (vector, none) = (b.vector(&all), b.zero(Type::I32));
        let x = b.extract(vector, index);
        NAMES.iter().fold(none, |bits, name| {
            let (holds, bits) = (b.compare(name.parse().unwrap(), x, all[1]), with(b, Binary::Shl, bits, 1));
            let bit = b.cast(Cast::ZExt, holds, Type::I32);
            b.binary(Binary::Or, bits, bit)
        })
    };
    check(body, |item, _| {
        let x = FLOATS[input(item) as usize % 4];
        let all = [x == 1.0, x != 1.0, x < 1.0, x <= 1.0, x > 1.0, x >= 1.0, !x.is_nan(), x.is_nan()];
        all.into_iter().fold(0, |bits, holds| bits << 1 | u32::from(holds))
    });
}

#[test]
fn vectors_of_each_float_work_lane_by_lane() {
    for element in [Type::F16, Type::BF16, Type::F32, Type::F64] {
        let body = |b: &mut Builder, x| {
            let (bytes, ty) = (b.cast(Cast::Bitcast, x, Type::I8.vector(4)), element.vector(4));
            let small = with(b, Binary::And, bytes, 7);
            let (floats, half) = (b.cast(Cast::UiToFp, small, ty), b.float(ty, 0.5));
            let turned = b.pick(floats, half, &[3, 2, 1, 4]);
            let sums = b.fma(floats, turned, half);
            let whole = b.unary(Unary::Ceil, sums);
            let bytes = b.cast(Cast::FpToUi, whole, Type::I8.vector(4));
            b.cast(Cast::Bitcast, bytes, Type::I32)
        };
        check(body, |item, _| {
            let [x, y, z, w] = input(item).to_le_bytes().map(|byte| f32::from(byte & 7));
            u32::from_le_bytes([x * w, y * z, z * y, w * 0.5].map(|product| (product + 0.5).ceil() as u8))
        });
    }
}

#[test]
fn variables_hold_through_a_loop_with_two_entries() {
    let body = |b: &mut Builder, x| {
        let (left, total, [even, odd, done]) =
            (b.variable(Type::I32), b.variable(Type::I32), [(); 3].map(|()| b.block()));
        let (count, kind) = (with(b, Binary::And, x, 7), with(b, Binary::LShr, x, 30));
        b.set(left, count);
        b.switch(kind, &[(0, even), (1, odd), (3, odd)], done);
        // They are filled out of order.
        for (block, other, gain) in [(odd, even, 100), (even, odd, 1)] {
            b.enter(block);
            let (was_left, so_far, zero) = (b.get(left), b.get(total), b.zero(Type::I32));
            let (is_left, sum) = (with(b, Binary::Sub, was_left, 1), with(b, Binary::Add, so_far, gain));
            b.set(left, is_left);
            b.set(total, sum);
            let is_last = b.compare(Compare::Eq, was_left, zero);
            b.branch(is_last, done, other);
        }
        b.enter(done);
        b.get(total)
    };
    check(body, |item, _| match input(item) >> 30 {
        2 => 0,
        kind => (kind..=kind + (input(item) & 7)).map(|turn| if turn % 2 == 0 { 1 } else { 100 }).sum(),
    });
}

#[test]
fn each_kind_of_array_holds_its_own() {
    let body = |b: &mut Builder, x| {
        let (item, zero) = (b.local_id(Axis::X), b.zero(Type::I32));
        let arrays = [b.shared_array(Type::I32, ITEMS as u64), b.dynamic_shared()];
        for (array, value) in arrays.into_iter().zip([x, item]) {
            let place = b.offset(array, Type::I32, item);
            b.store(place, value, 4);
        }
        b.barrier();
        let (private, other) = (b.private_array(Type::I32, 3), with(b, Binary::Xor, item, 77));
        let (table, index) =
            (b.global("table", Space::Constant, &[5, 0, 0, 0, 9, 0, 0, 0]), with(b, Binary::And, x, 1));
        for (slot, (array, index)) in (0..).zip([(arrays[0], other), (arrays[1], other), (table, index)]) {
            let slot = b.int(Type::I32, slot);
            let (from, to) = (b.offset(array, Type::I32, index), b.offset(private, Type::I32, slot));
            let word = b.load(Type::I32, from, 4);
            b.store(to, word, 4);
        }
        let (flat, slot) =
            (b.cast(Cast::AddressSpace, private, Type::pointer(Space::Flat)), with(b, Binary::URem, item, 3));
        let place = b.offset(flat, Type::I32, slot);
        let word = b.load(Type::I32, place, 4);
        b.binary(Binary::Or, word, zero)
    };
    check(body, |item, _| [input(item ^ 77), item as u32 ^ 77, [5, 9][input(item) as usize & 1]][item % 3]);
}

#[test]
fn atomics_lose_no_change() {
    let body = |b: &mut Builder, x| {
        let (cell, zero) = (b.global("cell", Space::Global, &[0; 4]), b.zero(Type::I32));
        b.atomic(Atomic::Xor, cell, x, Ordering::Relaxed, Scope::Device);
        b.barrier();
        b.compare_exchange(cell, zero, x, Ordering::AcqRel, Scope::System)
    };
    check(body, |_, _| (0..ITEMS).map(input).fold(0, |all, word| all ^ word));
}

#[test]
fn lanes_see_each_other() {
    check(|b, _| b.lane_id(), |item, wave| (item % wave) as u32);
    check(|b, x| b.first_lane(x), |item, wave| input(item / wave * wave));
    check(|b, x| b.reduce(Reduction::Add, x), |item, wave| wave_of(item, wave).fold(0, u32::wrapping_add));
    check(|b, x| b.shuffle(x, x), |item, wave| input(item / wave * wave + input(item) as usize % wave));
    let of_three_halves = |b: &mut Builder, x| {
        let (wide, lane) = (b.cast(Cast::ZExt, x, Type::integer(48)), b.int(Type::I32, 9));
        let halves = b.cast(Cast::Bitcast, wide, Type::I16.vector(3));
        let moved = b.broadcast(halves, lane);
        let wide = b.cast(Cast::Bitcast, moved, Type::integer(48));
        b.cast(Cast::Trunc, wide, Type::I32)
    };
    check(of_three_halves, |item, wave| input(item / wave * wave + 9));
    let odd_lanes = |b: &mut Builder, x| {
        let is_odd = b.cast(Cast::Trunc, x, Type::BOOL);
        let mask = b.ballot(is_odd);
        let count = b.unary(Unary::CountOnes, mask);
        b.cast(Cast::Trunc, count, Type::I32)
    };
    check(odd_lanes, |item, wave| wave_of(item, wave).map(|word| word & 1).sum());
}

#[test]
fn an_intrinsic_gives_each_of_its_results() {
    let body = |b: &mut Builder, x| {
        let results = b.intrinsic("llvm.uadd.with.overflow", &[Type::I32, Type::BOOL], &[x, x]);
        b.select(results[1], results[0], x)
    };
    check(body, |item, _| if input(item) >> 31 == 1 { input(item) << 1 } else { input(item) });
}

fn compiler() -> Compiler {
    Compiler::new(Target::new("gfx950").unwrap())
}

/// A kernel that stores `callee(6)`.
fn caller(compiler: &Compiler) -> Builder {
    let mut b = Builder::new(compiler.target());
    let (callee, kernel) =
        (b.function("callee", &[("x", Type::I32)], Some(Type::I32)), b.kernel("k", &[("out", GLOBAL)]));
    b.begin(kernel);
    b.location("caller.toy", 12, 3);
    let (out, six) = (b.parameter(0), b.int(Type::I32, 6));
    let result = b.call(callee, &[six]).unwrap();
    b.store(out, result, 4);
    b.leave(None);
    b
}

const LIBRARY: &[u8] = b"define i32 @callee(i32 %x) noinline { %y = mul i32 %x, 7\n ret i32 %y }";

#[test]
fn a_declared_function_comes_from_a_library() {
    let compiler = compiler().with_library(LIBRARY);
    let (binary, mut out) = (compiler.compile(caller(&compiler)).unwrap(), [0u32]);
    Launch::new("k", [1; 3], [1; 3])
        .buffer(&mut out)
        .run_object(&binary.to_bytes(FileType::Loadable).unwrap())
        .unwrap();
    assert_eq!(out, [42]);
    let assembly = String::from_utf8(binary.to_bytes(FileType::Assembly).unwrap()).unwrap();
    assert!(assembly.contains("caller.toy") && assembly.contains(" 12 3"), "{assembly}");
}

#[test]
fn the_bytes_are_the_same_from_any_thread_and_by_way_of_any_boundary() {
    let bytes = |binary: gmirc::Result<gmirc::Binary>| binary.unwrap().to_bytes(FileType::Loadable).unwrap();
    let one = compiler().with_library(LIBRARY);
    let (many, expected) =
        (compiler().with_library(LIBRARY).with_threads(NonZero::new(3).unwrap()), bytes(one.compile(caller(&one))));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| assert_eq!(bytes(many.compile(caller(&many))), expected)));
        }
    });
    let front = compiler().with_library(LIBRARY).with_pipeline(Pipeline::complete().stop_after("legalizer").unwrap());
    let back = compiler().with_pipeline(Pipeline::complete().start_after("legalizer").unwrap());
    assert_eq!(bytes(back.compile(front.lower(caller(&front)).unwrap())), expected);
}

#[test]
fn a_mistake_names_its_call() {
    type Mistake = fn(&mut Builder, Value);
    let mistakes: [(&str, &str, Mistake); 12] = [
        ("binary", "i32 and *global", |b, x| {
            let pointer = b.parameter(0);
            b.binary(Binary::Add, x, pointer);
        }),
        ("binary", "", |b, x| _ = b.binary(Binary::FAdd, x, x)),
        ("parameter", "1 parameters", |b, _| _ = b.parameter(1)),
        ("load", "power of two", |b, x| _ = b.load(Type::I32, x, 3)),
        ("load", "", |b, x| _ = b.load(Type::I32, x, 4)),
        ("zero", "one bit", |b, _| _ = b.zero(Type::integer(0))),
        ("cast", "", |b, x| _ = b.cast(Cast::Trunc, x, Type::I64)),
        ("unary", "this builder's", |b, _| _ = b.unary(Unary::Neg, Builder::new(b.target()).zero(Type::I32))),
        ("intrinsic", "llvm.no.such", |b, x| _ = b.intrinsic("llvm.no.such", &[], &[x])),
        ("kernel", "twice", |b, _| _ = b.kernel("k", &[])),
        ("block", "", |b, _| {
            let unfinished = b.block();
            b.jump(unfinished);
            let other = b.block();
            b.enter(other);
        }),
        ("store", "", |b, x| {
            let (out, condition, one, both) =
                (b.parameter(0), b.cast(Cast::Trunc, x, Type::BOOL), b.block(), b.block());
            b.branch(condition, one, both);
            b.enter(one);
            let on_one_way = b.unary(Unary::Not, x);
            b.jump(both);
            b.enter(both);
            b.store(out, on_one_way, 4);
        }),
    ];
    let compiler = compiler();
    for (call, cause, mistake) in mistakes {
        let mut b = Builder::new(compiler.target());
        let kernel = b.kernel("k", &[("out", GLOBAL)]);
        b.begin(kernel);
        let x = b.local_id(Axis::X);
        mistake(&mut b, x);
        b.leave(None);
        let error = compiler.compile(b).unwrap_err();
        let is_named = error.message().contains(&format!("`{call}` at {}:", file!()));
        assert!(is_named && error.message().contains(cause) && error.kind() != ErrorKind::Internal, "{call}: {error}");
    }
}
