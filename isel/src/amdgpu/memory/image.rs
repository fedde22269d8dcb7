//! Image loads, stores, samples and atomics.

use gmir::{Align, MemFlags, MemOperand, Props};
use gmir_amdgpu::field::cpol;
use gmir_amdgpu::image::{ImageLayout, ImageOp, ImageOpcode, Options};
use gmir_amdgpu::{Desc, Role, space};

use super::Fields;
use crate::amdgpu::prelude::*;

pub fn access(cx: &mut Cx, inst: Inst) -> Selected {
    let image = Image::of(cx.func.intrinsic(inst)?)?;
    let inputs = cx.func.inputs(inst);
    let immediate = |position: usize| inputs.get(position)?.imm();
    let (fail_control, sizes) = (immediate(image.fail_control)?, immediate(image.cache_policy + 1)?);
    let (has_half_address, has_half_gradients) = (sizes & 1 != 0, sizes & 2 != 0);
    let is_d16 = matches!(cx.func.opcode(inst), G_AMDGPU_INTRIN_IMAGE_LOAD_D16 | G_AMDGPU_INTRIN_IMAGE_STORE_D16);
    let is_atomic = matches!(image.op, ImageOp::Atomic(_));
    let data = inputs[1].reg().filter(|_| image.num_data > 0);
    let result = cx.func.defined_regs(inst).next().filter(|&result| !is_atomic || cx.func.use_count(result) > 0);
    let data_words = data.or(result).map_or(0, |data| cx.size(data).div_ceil(32));
    let address: SmallVec<[Reg; 8]> = inputs[image.address.clone()].iter().map_while(|part| part.reg()).collect();

    let mut fields = Fields::default();
    address.iter().for_each(|&part| fields.add(Role::Vaddr, part));
    let flag = |is_set: bool| -i64::from(is_set);
    for (role, value) in [
        (Role::Dmask, image.dmask.map_or(Some((1 << data_words) - 1), immediate)?),
        (Role::Dim, image.dim as i64),
        (Role::Unorm, image.sampler.map_or(Some(1), |sampler| Some((immediate(sampler + 1)? != 0).into()))?),
        (
            Role::Cpol,
            immediate(image.cache_policy)? & cx.target.cache_policy_bits()
                | if is_atomic && result.is_some() { cpol::GLC } else { 0 },
        ),
        // gfx9 has no bit of its own for 16-bit addresses.
        (Role::R128, flag(has_half_address && !cx.has(Gfx10))),
        (Role::A16, flag(has_half_address)),
        (Role::Tfe, fail_control & 1),
        (Role::Lwe, fail_control >> 1 & 1),
        (Role::Da, flag(image.dim.is_array())),
        (Role::D16, flag(is_d16)),
    ] {
        fields.add(role, value);
    }
    fields.add(Role::Srsrc, inputs[image.resource]);
    image.sampler.inspect(|&sampler| fields.add(Role::Ssamp, inputs[sampler]));
    data.inspect(|&data| fields.add(Role::Vdata, data));

    let opcode = || {
        let is_g16 = has_half_gradients && cx.has(G16) && !image.gradients.is_empty();
        let options = image.base.options() | Options::HALF_GRADIENTS;
        let fields = ImageOpcode {
            base: if is_g16 { image.base.with_options(options)? } else { image.base },
            layout: ImageLayout::of(&cx.target.gpu, address.len() > 1)?,
            returns: result.is_some(),
            data_words: data_words as usize,
            address_words: address.iter().map(|&part| cx.size(part).div_ceil(32) as usize).sum(),
        };
        fields.opcode().filter(|&opcode| cx.target.has_opcode(opcode))
    };
    let Some(opcode) = opcode().filter(|_| fail_control & 1 == 0 || !cx.has(Gfx90a)) else {
        return cx.object("the GPU has no such image instruction");
    };
    let access = cx.emit_fields(opcode, result.as_slice(), fields);
    cx.align_operand(access, Role::Vaddr);
    describe_memory(cx, access);
    Some(())
}

/// There is an opcode for each way to lay out the address.
pub fn intersect_ray(cx: &mut Cx, inst: Inst) -> Selected {
    const OPERATIONS: [Opcode; 4] = [
        IMAGE_BVH_INTERSECT_RAY_sa_gfx10,
        IMAGE_BVH_INTERSECT_RAY_a16_sa_gfx10,
        IMAGE_BVH64_INTERSECT_RAY_sa_gfx10,
        IMAGE_BVH64_INTERSECT_RAY_a16_sa_gfx10,
    ];
    let mut inputs = SmallVec::<[Operand; 16]>::from_slice(&cx.func.inputs(inst)[1..]);
    let has_halves = inputs.pop()? != Operand::Imm(0);
    let fits = |&(opcode, desc): &(Opcode, &Desc)| {
        let wanted = desc.operands()[1..].iter().filter_map(|slot| slot.class).map(|it| Some(class::bits(it)));
        cx.target.has_opcode(opcode) && wanted.eq(inputs.iter().map(|input| input.reg().map(|reg| cx.size(reg))))
    };
    let (opcode, _) = OPERATIONS.into_iter().filter_map(Desc::of).flat_map(Desc::siblings).find(fits)?;
    inputs.push(Operand::Imm(-i64::from(has_halves)));
    let intersection = cx.emit(opcode, &[cx.result()], &inputs);
    describe_memory(cx, intersection);
    Some(())
}

pub fn intersect_ray_wide(cx: &mut Cx, inst: Inst) -> Selected {
    let is_dual = cx.func.opcode(inst) == G_AMDGPU_BVH_DUAL_INTERSECT_RAY;
    let opcode = if is_dual { IMAGE_BVH_DUAL_INTERSECT_RAY_gfx12 } else { IMAGE_BVH8_INTERSECT_RAY_gfx12 };
    let (results, inputs) = (
        SmallVec::<[Reg; 3]>::from_iter(cx.func.defined_regs(inst)),
        SmallVec::<[Operand; 6]>::from_slice(&cx.func.inputs(inst)[1..]),
    );
    (results.len() == 3 && inputs.len() == 6).needs("three results and six parts")?;
    let intersection = cx.emit(opcode, &results, &inputs);
    describe_memory(cx, intersection);
    Some(())
}

/// llc refuses an image access without a memory operand, which a hand-written call may well lack.
fn describe_memory(cx: &mut Cx, access: Inst) {
    let directions = [(Props::LOAD, MemFlags::LOAD), (Props::STORE, MemFlags::STORE)];
    let flags: MemFlags = directions.into_iter().filter(|it| cx.func.has(access, it.0)).map(|it| it.1).collect();
    match cx.func.memory(cx.inst).is_some() || flags.is_empty() {
        true => cx.func.share_memory(access, cx.inst),
        false => cx.func.set_memory(access, &[MemOperand::new(flags, Ty::NONE, space::BUFFER_RESOURCE, Align::of(1))]),
    }
}
