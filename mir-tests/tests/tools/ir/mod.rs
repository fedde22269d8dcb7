//! LLVM IR from its text to the values that its code object leaves.

mod calls;
mod linking;
mod memory;
mod refusals;
mod values;

use gmirc::simulate::Launch;
use gmirc::{FileType, Program, Result, Target};

const GPUS: [&str; 3] = ["gfx803", "gfx950", "gfx1101"];

/// A kernel `k` of these lines. They find the work-item's number in `%id` and its word of the buffer in `%x`, and leave
/// the new word in `%r`.
fn kernel(lines: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %buffer) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr i32, ptr addrspace(1) %buffer, i32 %id
           %x = load i32, ptr addrspace(1) %own
           {lines}
           store i32 %r, ptr addrspace(1) %own
           ret void
         }}\n"
    )
}

fn object(files: &[&str], libraries: &[&str], gpu: &str) -> Result<Vec<u8>> {
    let [files, libraries] = [files, libraries].map(|texts| Vec::from_iter(texts.iter().map(|text| text.as_bytes())));
    let target = Target::new(gpu)?;
    Program::link(&files, &libraries, &target)?.to_binary(&target)?.to_bytes(FileType::Loadable)
}

/// What one group makes of a buffer, with a work-item for each word.
#[track_caller]
fn run<const N: usize>(object: Result<Vec<u8>>, mut words: [u32; N]) -> [u32; N] {
    let (object, size) = (object.unwrap_or_else(|error| panic!("{error}")), [N as u32, 1, 1]);
    Launch::new("k", size, size).buffer(&mut words).run_object(&object).unwrap_or_else(|error| panic!("{error}"));
    words
}

/// `rest` follows the [`kernel`].
#[track_caller]
fn assert_gives<const N: usize>(lines: &str, rest: &str, given: [u32; N], expected: [u32; N]) {
    for gpu in GPUS {
        assert_eq!(run(object(&[&(kernel(lines) + rest)], &[], gpu), given), expected, "on {gpu}");
    }
}
