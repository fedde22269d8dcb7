//! Code objects, as a loader reads them. `.ci/objects` holds them against LLVM's tools.

use gmirc::build::{Axis, ProgramBuilder};
use gmirc::check::{Checker, Verdict};
use gmirc::simulate::Launch;
use gmirc::{ErrorKind, FileType, Pipeline, Program, Target};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::{assert_has, gmirc, scratch_file};

fn squares(target: &Target) -> Program {
    let mut builder = ProgramBuilder::new(target);
    let kernel = builder.kernel("squares", |k| {
        let i = k.global_id(Axis::X);
        k.buffer::<u32>("out").store(i, i * i);
    });
    kernel.unwrap();
    builder.finish().unwrap()
}

fn loadable(program: &Program, target: &Target) -> Vec<u8> {
    program.to_binary(target).unwrap().to_bytes(FileType::Loadable).unwrap()
}

/// The address of a symbol, and its bytes.
fn symbol<'a>(file: &object::File<'a>, name: &str) -> (u64, &'a [u8]) {
    let symbol = file.symbols().find(|symbol| symbol.name() == Ok(name)).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    (symbol.address(), section.data_range(symbol.address(), symbol.size()).unwrap().unwrap())
}

fn metadata(file: &object::File<'_>) -> rmpv::Value {
    rmpv::decode::read_value(&mut &file.section_by_name(".note").unwrap().data().unwrap()[20..]).unwrap()
}

#[test]
fn the_exported_descriptor_leads_to_the_code() {
    for (gpu, end) in [("gfx803", 0xbf81_0000_u32), ("gfx950", 0xbf81_0000), ("gfx1101", 0xbfb0_0000)] {
        let target = Target::new(gpu).unwrap();
        let bytes = loadable(&squares(&target), &target);
        let file = object::File::parse(&*bytes).unwrap();
        assert!(file.dynamic_symbols().any(|symbol| symbol.name() == Ok("squares.kd")));
        let ((head, descriptor), (start, code)) = (symbol(&file, "squares.kd"), symbol(&file, "squares"));
        assert_eq!(head.wrapping_add_signed(i64::from_le_bytes(descriptor[16..24].try_into().unwrap())), start);
        assert!(head % 64 == 0 && start % 256 == 0 && code.ends_with(&end.to_le_bytes()), "{gpu}");
        let argument = &metadata(&file)["amdhsa.kernels"][0][".args"][0];
        assert_eq!(
            (argument[".name"].as_str(), argument[".value_kind"].as_str()),
            (Some("out"), Some("global_buffer"))
        );
    }
}

#[test]
fn the_target_names_the_modes_that_were_chosen() {
    let target = Target::new("gfx942").unwrap().with_features("-xnack,+sramecc").unwrap();
    let bytes = loadable(&squares(&target), &target);
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(metadata(&file)["amdhsa.target"].as_str(), Some("amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"));
    assert!(matches!(file.flags(), object::FileFlags::Elf { e_flags: 0xe4c, abi_version: 4, .. }));
}

#[test]
fn an_address_reaches_its_variable() {
    let target = Target::new("gfx900").unwrap();
    let text = "--- |
  @first = internal addrspace(1) global i8 7
  @table = internal addrspace(1) global [2 x i16] [i16 258, i16 772], align 2
  define void @f() { ret void }
...
---
name: f
body: |
  bb.0:
    %address:_(p1) = G_GLOBAL_VALUE @table
    $vgpr0_vgpr1 = COPY %address
    SI_RETURN implicit $vgpr0_vgpr1
";
    let bytes = loadable(&Program::parse(text, &target).unwrap(), &target);
    let file = object::File::parse(&*bytes).unwrap();
    let ((start, code), (table, contents)) = (symbol(&file, "f"), symbol(&file, "table"));
    // A wait, `S_GETPC_B64`, and two additions with their literals.
    let distance = i64::from_le_bytes([&code[12..16], &code[20..24]].concat().try_into().unwrap());
    assert_eq!(((start + 8).wrapping_add_signed(distance), contents), (table, &[2, 1, 4, 3][..]));
}

fn run_squares(object: &[u8]) -> gmirc::Result<[u32; 130]> {
    let mut out = [0; 130];
    Launch::new("squares", [130, 1, 1], [65, 1, 1]).buffer(&mut out).run_object(object).map(|()| out)
}

#[test]
fn the_object_of_each_gpu_runs() {
    for gpu in Target::gpus().filter(|gpu| gpu.starts_with("gfx")) {
        let target = Target::new(gpu).unwrap();
        if gpu.starts_with("gfx6") || gpu.starts_with("gfx7") {
            assert_eq!(squares(&target).to_binary(&target).unwrap_err().kind(), gmirc::ErrorKind::Unsupported);
            continue;
        }
        let out = run_squares(&loadable(&squares(&target), &target)).unwrap_or_else(|error| panic!("{gpu}: {error}"));
        assert_eq!(out, std::array::from_fn(|i| (i * i) as u32), "{gpu}");
    }
}

#[test]
fn a_result_that_is_not_waited_for_is_reported() {
    const WAIT: [u8; 2] = [0x8c, 0xbf];
    const NOP: [u8; 4] = [0, 0, 0x80, 0xbf];
    let target = Target::new("gfx900").unwrap();
    let mut bytes = loadable(&squares(&target), &target);
    bytes.chunks_exact_mut(4).filter(|word| word.ends_with(&WAIT)).for_each(|word| word.copy_from_slice(&NOP));
    let error = run_squares(&bytes).unwrap_err();
    assert!(error.message().contains("no wait protects it"), "{error}");
}

/// A kernel that keeps 40 words of each work-item at once, in as many VGPRs as it is allowed.
fn crowded(target: &Target, vgprs: u32) -> Program {
    let mut builder = ProgramBuilder::new(target);
    let kernel = builder.kernel("reverse", |k| {
        let (words, first) = (k.buffer::<u32>("words"), k.global_id(Axis::X) * 40);
        let loaded = Vec::from_iter((0..40u32).map(|index| words.load(first + index)));
        (0..40u32).zip(loaded.into_iter().rev()).for_each(|(index, word)| words.store(first + index, word + 1));
    });
    kernel.unwrap();
    let limit = format!("\"amdgpu-num-vgpr\"=\"{vgprs}\" \"target-cpu\"");
    Program::parse(&builder.finish().unwrap().to_string().replace("\"target-cpu\"", &limit), target).unwrap()
}

fn run_crowded(object: &[u8]) -> gmirc::Result<[u32; 80]> {
    let mut words = std::array::from_fn(|index| index as u32);
    Launch::new("reverse", [2, 1, 1], [2, 1, 1]).buffer(&mut words).run_object(object).map(|()| words)
}

#[test]
fn what_does_not_fit_is_spilled_and_counted() {
    let target = Target::new("gfx900").unwrap();
    let binary = crowded(&target, 16).to_binary(&target).unwrap();
    let usage = &binary.usages()[0];
    assert!(usage.vgprs <= 16 && usage.scratch_bytes >= 4 * 24, "{usage:?}");
    let words = run_crowded(&binary.to_bytes(FileType::Loadable).unwrap()).unwrap();
    assert_eq!(words, std::array::from_fn(|index| (index / 40 * 40 + 40 - index % 40) as u32));
}

#[test]
fn a_kernel_that_cannot_fit_is_refused() {
    let target = Target::new("gfx900").unwrap();
    let error = crowded(&target, 2).to_binary(&target).unwrap_err();
    assert!(error.kind() == ErrorKind::LimitExceeded && error.message().contains("too few"), "{error}");
}

#[test]
fn a_wave_has_only_what_its_descriptor_asks_for() {
    const SCRATCH_SIZE: usize = 4;
    const VGPR_BLOCKS: usize = 48;
    let target = Target::new("gfx900").unwrap();
    let bytes = loadable(&crowded(&target, 16), &target);
    let descriptor =
        symbol(&object::File::parse(&*bytes).unwrap(), "reverse.kd").1.as_ptr().addr() - bytes.as_ptr().addr();
    for (field, less, cause) in [(SCRATCH_SIZE, 4, "out of bounds"), (VGPR_BLOCKS, 1, "past the registers")] {
        let mut spoiled = bytes.clone();
        spoiled[descriptor + field] -= less;
        let error = run_crowded(&spoiled).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn no_damage_to_an_object_makes_its_readers_panic() {
    let target = Target::new("gfx1101").unwrap();
    let (bytes, mut rng) = (loadable(&squares(&target), &target), gmir_semantics::check::Rng::new(1));
    let filled = Vec::from_iter((0..bytes.len()).filter(|&index| bytes[index] != 0));
    let mut refused = 0;
    for _ in 0..60 {
        let mut damaged = bytes.clone();
        (0..4).for_each(|_| damaged[rng.pick(&filled)] = rng.edge_integer(8) as u8);
        refused += usize::from(run_squares(&damaged).is_err());
    }
    assert!(refused > 10, "only {refused} are refused");
}

#[test]
fn the_commands_take_an_object() {
    let target = Target::new("gfx942").unwrap();
    let bytes = loadable(&squares(&target), &target);
    assert_eq!(gmirc(&["run", "-", "[0;4]"], &bytes).stdout, "argument 0 = [0, 1, 4, 9]\n");
    assert_has(&gmirc(&["run", "-", "[0;4]", "--grid=64"], &bytes).stderr, "<stdin>:0x");
    assert_has(&gmirc(&["dis", "-"], &bytes).stdout, "\tv_mul_lo_u32 ");
    assert_has(&gmirc(&["dis", "-"], b"squares:").stderr, "is no code object");
    assert_has(&gmirc(&["check", "-"], &bytes).stderr, "is a code object");
}

#[test]
fn a_spill_is_explained_and_checked() {
    let file = scratch_file("crowded.mir", &crowded(&Target::new("gfx900").unwrap(), 16).to_string());
    assert_has(&gmirc(&["explain", "-rule=spill", &file], b"").stdout, "SI_SPILL_WORD $vgpr");
    assert_has(&gmirc(&["check", "--object", "--effort=10", &file], b"").stdout, "and in 2 launches of the object");
}

#[test]
fn the_check_of_an_object_sees_a_wrong_instruction() {
    const PRODUCT_LOW: [u8; 2] = [0x85, 0xd2];
    let target = Target::new("gfx900").unwrap();
    let (mut program, checker) = (squares(&target), Checker::new().with_effort(10));
    let mut bytes = loadable(&program, &target);
    Pipeline::standard().compile(&target, &mut program).unwrap();
    assert_eq!(checker.compare_object(&target, &program, &bytes, "squares").unwrap(), (Verdict::Agree, 2));
    // The next opcode gives the high half.
    bytes.chunks_exact_mut(4).filter(|word| word.ends_with(&PRODUCT_LOW)).for_each(|word| word[2] += 1);
    assert!(matches!(checker.compare_object(&target, &program, &bytes, "squares").unwrap().0, Verdict::Differ(_)));
}

#[test]
fn a_run_counts_each_wave_and_its_wait_for_memory() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out) { store i32 7, ptr addrspace(1) %out\n ret void }";
    let (source, object) = (scratch_file("counted.ll", ir), scratch_file("counted.hsaco", ""));
    gmirc(&["-mcpu=gfx950", &source, "-o", &object], b"");
    // A scalar load, a wide move beside it, the store and the end.
    for (grid, cost) in [("64", "4 instructions, 112 cycles"), ("192", "12 instructions, 336 cycles")] {
        assert_has(&gmirc(&["run", &object, "--count", "--grid", grid, "--group", "64", "[0]"], b"").stdout, cost);
    }
    assert_has(&gmirc(&["run", "-mcpu=gfx950", &source, "--count", "[0]"], b"").stderr, "needs a code object");
}
