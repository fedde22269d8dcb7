//! What the data share does beside holding memory: counters, semaphores and the stack of a ray's traversal.

use gmir_amdgpu::abi::CallingConvention;
// Opcodes have these names too.
use gmir_amdgpu::intrinsic::{
    DS_ADD_GS_REG_RTN, DS_GWS_BARRIER, DS_GWS_INIT, DS_GWS_SEMA_BR, DS_GWS_SEMA_P, DS_GWS_SEMA_RELEASE_ALL,
    DS_GWS_SEMA_V, DS_SUB_GS_REG_RTN,
};
use gmir_amdgpu::op;

use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "wave-sync"
        DS_GWS_INIT | DS_GWS_BARRIER | DS_GWS_SEMA_BR | DS_GWS_SEMA_P | DS_GWS_SEMA_V | DS_GWS_SEMA_RELEASE_ALL
        => ANY: by(global_wave_sync);
    "ordered-count" DS_ORDERED_ADD | DS_ORDERED_SWAP => V32: by(ordered_count);
    "stream-counter" DS_ADD_GS_REG_RTN | DS_SUB_GS_REG_RTN => V32 | V64: by(stream_counter);
    "traversal-stack" DS_BVH_STACK_RTN | DS_BVH_STACK_PUSH4_POP1_RTN | DS_BVH_STACK_PUSH8_POP1_RTN
        | DS_BVH_STACK_PUSH8_POP2_RTN => V32 | V64: by(traversal_stack);
};

/// The resource is the sum of bits 16 to 21 of `$m0` and the offset.
fn global_wave_sync(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = match cx.func.intrinsic(inst)? {
        DS_GWS_INIT => op::DS_GWS_INIT,
        DS_GWS_BARRIER => op::DS_GWS_BARRIER,
        DS_GWS_SEMA_BR => op::DS_GWS_SEMA_BR,
        DS_GWS_SEMA_P => op::DS_GWS_SEMA_P,
        DS_GWS_SEMA_V => op::DS_GWS_SEMA_V,
        _ => op::DS_GWS_SEMA_RELEASE_ALL,
    };
    let (resource, data) = cx.arguments(inst).split_last()?;
    let (resource, data) = (cx.trace(resource.reg()?), data.first().copied());
    if resource.constant.is_some() {
        cx.set_m0(0);
    } else {
        let resource = cx.in_bank(resource.reg, bank::SGPR);
        let shifted = cx.compute(S_LSHL_B32, &args![resource, 16]);
        cx.copy_to_phys(reg::M0, shifted);
    }
    let inputs: SmallVec<[Operand; 2]> =
        data.into_iter().chain([(resource.constant.unwrap_or(0) & 0xffff).into()]).collect();
    let sync = cx.emit(opcode, &[], &inputs);
    // Where tuples are aligned, the word must be the low one of a pair.
    if let Some(word) = cx.func.inputs(sync)[0].reg().filter(|_| cx.has(AlignedVgprs)) {
        cx.inst = sync;
        let pair = cx.widened(word, 64);
        cx.inst = inst;
        cx.func.set_input(sync, 0, pair);
    }
    cx.func.share_memory(sync, inst);
    Some(())
}

/// The offset holds the counter's number and all options, and `$m0` the address with the wave's place in the order.
fn ordered_count(cx: &mut Cx, inst: Inst) -> Selected {
    let (index, release, done) = (cx.immediate(5)?, cx.bits_if(6, 1)?, cx.bits_if(7, 1)?);
    // Since gfx10 the top byte of the index says how many words the counter has.
    let (counter, words) = if cx.has(Gfx10) { (index & 0xff_ffff, index >> 24) } else { (index, 1) };
    if !(0..64).contains(&counter) || !(1..=4).contains(&words) || done > release {
        return cx.object("an ordered counter is one of 64, has 1 to 4 words, and is released when it is done");
    }
    let stage = match cx.target.abi.convention {
        CallingConvention::OtherShader => return cx.object("this stage of the pipeline has no ordered counters"),
        _ if cx.has(Gfx11) => 0,
        CallingConvention::PixelShader => 1,
        CallingConvention::VertexShader => 2,
        CallingConvention::GeometryShader => 3,
        _ => 0,
    };
    let swaps = i64::from(cx.func.intrinsic(inst)? == DS_ORDERED_SWAP);
    let offset = counter << 2 | release << 8 | done << 9 | stage << 10 | swaps << 12 | (words - 1) << 14;
    cx.copy_to_phys(reg::M0, cx.argument(0)?);
    cx.select_exactly(DS_ORDERED_COUNT, &operands![cx.argument(1)?, offset])
}

/// The instruction always writes two words.
fn stream_counter(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode =
        if cx.func.intrinsic(inst)? == DS_ADD_GS_REG_RTN { op::DS_ADD_GS_REG_RTN } else { op::DS_SUB_GS_REG_RTN };
    let (inputs, old) = (operands![cx.argument(0)?, cx.immediate(1)? & 0xffff], cx.new_vgpr(64));
    let counter = cx.emit(opcode, &[old], &inputs);
    cx.func.share_memory(counter, inst);
    cx.copy_part(cx.result(), old, 0);
    Some(())
}

fn traversal_stack(cx: &mut Cx, inst: Inst) -> Selected {
    let &[address, last_visited, nodes, _] = cx.arguments(inst) else { return None };
    let opcode = match cx.func.intrinsic(inst)? {
        DS_BVH_STACK_PUSH8_POP1_RTN => DS_BVH_STACK_PUSH8_POP1_RTN_B32,
        DS_BVH_STACK_PUSH8_POP2_RTN => DS_BVH_STACK_PUSH8_POP2_RTN_B64,
        _ => DS_BVH_STACK_RTN_B32,
    };
    cx.select_exactly(opcode, &operands![address, last_visited, nodes, cx.immediate(3)? & 0xffff])
}
