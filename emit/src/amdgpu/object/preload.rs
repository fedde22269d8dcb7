//! The start of a kernel whose first arguments are in registers.
//!
//! Firmware that preloads them skips these bytes. Older firmware runs them, and they load the same registers.

use gmir::{PhysReg, operands};
use gmir_amdgpu::abi::{CallingConvention, Preloaded};
use gmir_amdgpu::code::encode;
use gmir_amdgpu::object::Descriptor;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Subtarget, reg};

use super::routine::S_NOP as NOP_WORD;

/// What `S_WAITCNT` takes on gfx9 to wait for scalar loads alone.
const SCALAR_LOADS_DONE: i64 = 0xc07f;
const MOST_USER_SGPRS: u32 = 16;

/// How many words are preloaded. Elsewhere the count only [pads](Feature::UserSgprInit16Bug) the user SGPRs.
pub(super) fn words(target: &Subtarget) -> u32 {
    let can_preload = target.has(Feature::Gfx90a) && target.abi.convention == CallingConvention::Kernel;
    if can_preload { target.abi.kernel_argument_sgprs } else { 0 }
}

/// Empty if nothing is preloaded. `written` is told each register that is filled.
pub(super) fn header(target: &Subtarget, mut written: impl FnMut(PhysReg)) -> Result<Vec<u8>, String> {
    let (count, mut code) = (words(target), Vec::new());
    if count == 0 {
        return Ok(code);
    }
    let (register, first) = (|value| target.argument(value)?.register(), target.abi.user_sgprs_in_use());
    let segment = register(Preloaded::KernargSegmentPtr).ok_or("preloaded arguments need `kernargSegmentPtr`")?;
    let is_in_place = register(Preloaded::FirstKernelArgument).is_some_and(|it| reg::decode(it).index == first);
    if !is_in_place || target.abi.user_sgprs() > MOST_USER_SGPRS || target.abi.user_sgprs() != first + count {
        return Err(format!("preloaded arguments must be the last of at most {MOST_USER_SGPRS} user SGPRs"));
    }
    let append = |code: &mut Vec<u8>, opcode, operands: &[_]| {
        encode(target, opcode, operands).map(|encoded| code.extend(encoded.bytes())).map_err(|cause| cause.to_string())
    };
    let mut done = 0;
    while done < count {
        let loads = [(8, S_LOAD_DWORDX8_IMM), (4, S_LOAD_DWORDX4_IMM), (2, S_LOAD_DWORDX2_IMM)];
        let fits = |&(size, _): &(u32, _)| done + size <= count && (first + done).is_multiple_of(size.min(4));
        let (size, load) = loads.into_iter().find(fits).unwrap_or((1, S_LOAD_DWORD_IMM));
        let place = reg::sgpr(first + done, size);
        append(&mut code, load, &operands![place, segment, i64::from(4 * done), 0])?;
        written(place);
        done += size;
    }
    append(&mut code, S_WAITCNT, &operands![SCALAR_LOADS_DONE])?;
    let padding = (Descriptor::PRELOAD_HEADER - code.len()) / 4 - 1;
    append(&mut code, S_BRANCH, &operands![padding as i64])?;
    code.extend(std::iter::repeat_n(NOP_WORD.to_le_bytes(), padding).flatten());
    Ok(code)
}
