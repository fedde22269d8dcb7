//! Image intrinsics. Each becomes a target opcode that keeps the intrinsic and the places of its operands. The address
//! moves into as few of those as the encoding needs, with `$noreg` in the others, and the data is whole words.

use std::ops::Range;

use gmir_amdgpu::field::cpol;
use gmir_amdgpu::image::ImageOp;
use gmir_amdgpu::intrinsic::Image;
use smallvec::SmallVec;

use super::buffer::{Elements, words_ty};
use super::prelude::*;

const ROWS: &[Rule] = &[rule(&[Has(Feature::Images)], Custom(&IMAGE))];

pub(super) const RULES: Chapter = Chapter {
    intrinsic_ranges: &[
        ([intrinsic::IMAGE_LOAD_1D, intrinsic::IMAGE_MSAA_LOAD_X_2DARRAYMSAA], ROWS),
        ([intrinsic::IMAGE_STORE_1D, intrinsic::IMAGE_GETRESINFO_2DARRAYMSAA], ROWS),
    ],
    ..Chapter::EMPTY
};

const IMAGE: GpuLowering = custom("image", "packs the address and the data of an image operation into words", lower);

/// The bits of the last operand.
const HALF_COORDINATES: i64 = 1;
const HALF_GRADIENTS: i64 = 2;

type Inputs = SmallVec<[Operand; 24]>;

fn lower(cx: &mut Cx<'_>, gpu: &Subtarget) -> Lowered {
    let mut inputs = Inputs::from_slice(cx.func.inputs(cx.subject));
    let image = cx.func.intrinsic(cx.subject).and_then(Image::of).filter(|image| is_well_formed(cx, image));
    let image = image.ok_or_else(|| cx.invalid("these are not the operands of this image intrinsic"))?;
    if cx.func.input_imm(cx.subject, image.cache_policy) & !(gpu.cache_policy_bits() | -cpol::VOLATILE) != 0 {
        return Err(cx.invalid("the cache policy has a bit that means nothing for an image"));
    }
    if (image.num_data > 0 || !image.returns) && inputs[image.fail_control] != Operand::Imm(0) {
        return Err(cx.unsupported("this operation has no room for a status"));
    }
    let flags = pack_address(cx, gpu, &image, &mut inputs)?;
    inputs.push(flags.into());
    match image.dmask {
        None => atomic(cx, &image, inputs),
        Some(dmask) if image.op == ImageOp::Store => store(cx, gpu, dmask, inputs),
        Some(_) if !image.returns => {
            cx.like_subject(G_AMDGPU_INTRIN_IMAGE_LOAD_NORET, &[], &inputs);
            Ok(Outcome::Gone)
        }
        Some(dmask) => load(cx, gpu, &image, dmask, inputs),
    }
}

fn is_well_formed(cx: &Cx<'_>, image: &Image) -> bool {
    let (results, inputs) = (cx.func.results(cx.subject), cx.func.inputs(cx.subject));
    let is_data = |operand: &Operand| {
        let ty = operand.reg().map_or(Ty::NONE, |reg| cx.ty(reg));
        if image.dmask.is_some() { matches!(ty.element_bits(), 16 | 32) } else { matches!(ty.bits(), 32 | 64) }
    };
    let fits = |(index, input): (usize, &Operand)| match input.reg().map(|reg| cx.width(reg)) {
        _ if index <= image.num_data => is_data(input),
        width if image.address.contains(&index) => matches!(width, Some(16 | 32)),
        width if index == image.resource || Some(index) == image.sampler => matches!(width, Some(128 | 256)),
        _ => input.imm().is_some(),
    };
    let num_results = if image.returns { 1..=1 + usize::from(image.dmask.is_some()) } else { 0..=0 };
    inputs.len() == image.cache_policy + 1
        && inputs.iter().enumerate().skip(1).all(fits)
        && num_results.contains(&results.len())
        && results.first().is_none_or(is_data)
}

/// Returns the flags that say what has 16 bits.
fn pack_address(cx: &mut Cx<'_>, gpu: &Subtarget, image: &Image, inputs: &mut Inputs) -> Result<i64> {
    let regs = |range: Range<usize>| -> Parts { range.map(|index| cx.func.input(cx.subject, index)).collect() };
    let (gradients, coordinates) = (regs(image.gradients.clone()), regs(image.coordinates.clone()));
    let options = regs(image.address.start..image.gradients.start);
    let a16 = cx.width(coordinates[0]) == 16;
    // A GPU without `G16` has one flag for both.
    let g16 = gradients.first().map_or(a16 && !gpu.has(Feature::G16), |&first| cx.width(first) == 16);
    if (a16 && !gpu.has(Feature::A16)) || (a16 != g16 && !gpu.has(Feature::G16)) {
        return Err(cx.unsupported("this GPU lacks 16-bit coordinates or gradients"));
    }

    // The gradients along each screen axis start a new word, as do the coordinates.
    let (along_x, along_y) = gradients.split_at(gradients.len() / 2);
    let mut words = Parts::new();
    for group in options.chunks(1).chain([along_x, along_y, &coordinates]) {
        if group.iter().all(|&reg| cx.width(reg) == WORD) {
            words.extend_from_slice(group);
        } else if group.iter().all(|&reg| cx.width(reg) == 16) {
            for pair in group.chunks(2) {
                let high = pair.get(1).copied().unwrap_or_else(|| cx.undef(S16));
                words.push(cx.join(V2S16, &[pair[0], high]));
            }
        } else {
            return Err(cx.invalid("the coordinates or gradients of an image differ in width"));
        }
    }

    let separate = match gpu.max_nsa_parts() {
        most if words.len() <= most => words.len(),
        most if gpu.has(Feature::PartialNsa) => most.saturating_sub(1),
        _ => 0,
    };
    if separate < words.len() {
        let tuple = cx.join(words_ty((words.len() - separate) as u32), &words[separate..]);
        words.truncate(separate);
        words.push(tuple);
    }
    for (index, input) in inputs[image.address.clone()].iter_mut().enumerate() {
        *input = words.get(index).map_or(Operand::NoReg, |&reg| reg.into());
    }
    Ok(if a16 { HALF_COORDINATES } else { 0 } | if g16 { HALF_GRADIENTS } else { 0 })
}

fn channels(dmask: Operand) -> u32 {
    (dmask.imm().unwrap_or(0) & 0xf).count_ones()
}

/// A second result is the status of the access, which comes in one more word.
fn load(cx: &mut Cx<'_>, gpu: &Subtarget, image: &Image, dmask: usize, mut inputs: Inputs) -> Lowered {
    let (ty, has_status) = (cx.result_ty(), cx.func.num_results(cx.subject) == 2);
    let count = match channels(inputs[dmask]) {
        _ if image.op.gathers() => 4,
        0 if !has_status => return value(cx.undef(ty)),
        0 => {
            // The hardware gives no status without a channel.
            inputs[dmask] = Operand::Imm(1);
            1
        }
        count => count,
    };
    let elements = Elements::new(gpu, ty, count);
    if elements.is_d16 && matches!(image.op, ImageOp::GetLod | ImageOp::GetResInfo) {
        return Err(cx.unsupported("a question about an image has no answer in 16 bits"));
    }
    let opcode = if elements.is_d16 { G_AMDGPU_INTRIN_IMAGE_LOAD_D16 } else { G_AMDGPU_INTRIN_IMAGE_LOAD };
    let writes_status = inputs[image.fail_control] != Operand::Imm(0);
    if has_status && !writes_status {
        return Err(cx.invalid("a status is read, but not asked for"));
    }
    // With this fault the instruction claims a register for each element, although it writes them packed.
    let claims_more = elements.is_packed && image.op == ImageOp::Gather4 && gpu.has(Feature::ImageGather4D16Bug);
    let claimed = if claims_more { count } else { elements.words() };
    let words = if writes_status || claims_more { words_ty(claimed + u32::from(writes_status)) } else { elements.ty() };
    let loaded = cx.like_subject(opcode, &[words], &inputs)[0];
    let data = elements.gather(cx, ty, loaded);
    if has_status { values(&[data, cx.field(loaded, elements.words() * WORD, S32)]) } else { value(data) }
}

fn store(cx: &mut Cx<'_>, gpu: &Subtarget, dmask: usize, mut inputs: Inputs) -> Lowered {
    let [data] = cx.args();
    let elements = Elements::new(gpu, cx.ty(data), channels(inputs[dmask]).max(1));
    let mut words = elements.spread(cx, data);
    if elements.is_packed && gpu.has(Feature::ImageStoreD16Bug) && elements.count > 1 {
        // The instruction claims a register for each element, although it reads them packed.
        words = cx.pad(words_ty(elements.count), words);
    }
    inputs[1] = words.into();
    let opcode = if elements.is_d16 { G_AMDGPU_INTRIN_IMAGE_STORE_D16 } else { G_AMDGPU_INTRIN_IMAGE_STORE };
    cx.like_subject(opcode, &[], &inputs);
    Ok(Outcome::Gone)
}

/// A compare-and-swap takes its two values as one tuple.
fn atomic(cx: &mut Cx<'_>, image: &Image, mut inputs: Inputs) -> Lowered {
    let ty = cx.result_ty();
    if image.num_data == 2 {
        let pair = cx.args::<2>();
        if pair.iter().any(|&reg| cx.ty(reg) != ty) || !ty.is_scalar() {
            return Err(cx.invalid("a compare-and-swap takes and gives one scalar type"));
        }
        (inputs[1], inputs[2]) = (cx.join(ty.with_lanes(2), &pair).into(), Operand::NoReg);
    }
    value(cx.like_subject(G_AMDGPU_INTRIN_IMAGE_LOAD, &[ty], &inputs)[0])
}
