//! Kernels that find their first arguments in registers.

use gmir::Align;
use gmir_amdgpu::Gpu;
use gmir_amdgpu::abi::{Abi, Inputs, Preloaded, Segment};
use gmirc::simulate::Launch;
use gmirc::{FileType, Program, Result, Target};
use object::{Object, ObjectSection};

use crate::assert_has;

const SUM: &str = include_str!("../../fixtures/code-object/preloaded-arguments.mir");

fn compile(text: &str) -> Result<Vec<u8>> {
    let target = Target::new("gfx942")?;
    Program::parse(text, &target)?.to_binary(&target)?.to_bytes(FileType::Loadable)
}

fn sum(object: &[u8]) -> u32 {
    let mut out = [0_u32];
    let launch = Launch::new("sum", [1; 3], [1; 3]).buffer(&mut out);
    [1_u32, 2, 4, 8, 16, 32].into_iter().fold(launch, Launch::argument).run_object(object).unwrap();
    out[0]
}

#[test]
fn firmware_that_preloads_nothing_gets_the_same_result() {
    const PRELOAD_LENGTH: usize = 58;
    let mut object = compile(SUM).unwrap();
    assert_eq!(sum(&object), 31);
    let descriptor = object::File::parse(&*object).unwrap().section_by_name(".rodata").unwrap().file_range().unwrap().0;
    assert_eq!(std::mem::take(&mut object[descriptor as usize + PRELOAD_LENGTH]), 7);
    assert_eq!(sum(&object), 31);
}

#[test]
fn a_layout_that_the_hardware_cannot_give_is_refused() {
    for (old, new, message) in [
        ("PreloadSGPRs: 7", "PreloadSGPRs: 15", "the last of at most 16"),
        ("PreloadSGPRs: 7", "PreloadSGPRs: 6", "the last of at most 16"),
        ("Reg: { reg: '$sgpr2' }", "Reg: { reg: '$sgpr3' }", "the last of at most 16"),
        ("kernargSegmentPtr", "dispatchPtr", "need `kernargSegmentPtr`"),
        ("inreg, i32)", "inreg, i32 %_hidden_block_count_x)", "hidden arguments"),
    ] {
        assert_has(compile(&SUM.replace(old, new)).unwrap_err().message(), message);
    }
}

/// As llc lays out `(ptr, i8, i16, <4 x i32>, i64)` in a kernel that reads every input.
#[test]
fn as_many_whole_arguments_are_preloaded_as_there_are_registers_for() {
    for (gpu, words, group_id) in [("gfx90a", 2, 16), ("gfx950", 8, 16), ("gfx908", 0, 14)] {
        let gpu = Gpu::new(gpu, "").unwrap().with_triple("amdgcn-amd-amdhsa").unwrap();
        let arguments = Segment { size: 40, align: Align::of(16) };
        let abi = Abi::of_kernel_preloading(&gpu, arguments, Inputs::all(), &[8, 9, 12, 32, 40]);
        assert_eq!((abi.kernel_argument_sgprs, abi.user_sgprs()), (words, group_id));
        assert_eq!(abi.argument(Preloaded::FirstKernelArgument).is_some(), words > 0);
    }
}
