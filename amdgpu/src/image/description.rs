//! What the table would say of an image opcode, worked out from its fields.

use std::sync::OnceLock;

use gmir::{Opcode, OpcodeInfo, Props, RegClass};

use super::opcode::{STRIDE, split};
use super::{Base, ImageLayout, ImageOp, ImageOpcode};
use crate::desc::{Shape, operand};
use crate::{Desc, Needs, OperandDesc, Role, ValueType, bank, class, reg};

pub(crate) struct Description {
    pub name: String,
    pub desc: Desc,
    pub info: OpcodeInfo,
    pub shape: Shape,
    pub needs: Needs,
}

/// A program uses a handful of descriptions, so each is made when it is first asked for.
type Slot = OnceLock<Option<Box<Description>>>;

/// By base, and then by the other fields.
static DESCRIPTIONS: [OnceLock<Vec<Slot>>; Base::COUNT] = [const { OnceLock::new() }; Base::COUNT];

#[cold]
pub(crate) fn describe(opcode: Opcode) -> Option<&'static Description> {
    let (base, fields) = split(opcode)?;
    let of_base = DESCRIPTIONS[base.index()].get_or_init(|| (0..STRIDE).map(|_| OnceLock::new()).collect());
    of_base[fields].get_or_init(|| Some(Box::new(Description::new(opcode, ImageOpcode::of(opcode)?)))).as_deref()
}

impl Description {
    fn new(opcode: Opcode, image: ImageOpcode) -> Description {
        let operands: &[OperandDesc] = operands(image).leak();
        let props = match image.base.op() {
            ImageOp::GetLod | ImageOp::GetResInfo => Props::empty(),
            ImageOp::Store => Props::STORE,
            ImageOp::Atomic(_) => Props::LOAD | Props::STORE | Props::SIDE_EFFECTS,
            _ if image.returns => Props::LOAD,
            _ => Props::LOAD | Props::STORE,
        };
        let info = OpcodeInfo {
            num_defs: image.returns.into(),
            operands: Vec::from_iter(operands.iter().map(OperandDesc::info)).leak(),
            implicit_uses: &[reg::EXEC],
            ..OpcodeInfo::with_signature("", props)
        };
        let (own, of_layout) = (image.base.info().needs, image.layout.needs());
        let needs = Needs { all: own.all.union(of_layout.all), none: own.none.union(of_layout.none) };
        Description { name: image.to_string(), desc: Desc::of_image(opcode), info, shape: Shape::new(operands), needs }
    }
}

fn operands(image: ImageOpcode) -> Vec<OperandDesc> {
    use Role::*;
    let (op, mut operands) = (image.base.op(), Vec::new());
    if image.returns {
        operands.push(vector(Vdst, image.data_words));
    }
    if matches!(op, ImageOp::Store | ImageOp::Atomic(_)) {
        operands.push(OperandDesc { tied_to: image.returns.then_some(0), ..vector(Vdata, image.data_words) });
    }
    let singles = match image.layout {
        ImageLayout::Gfx10Nsa => image.address_words - 1,
        // The last part holds all the rest.
        ImageLayout::Gfx11Nsa => image.address_words.min(5) - 1,
        ImageLayout::Gfx12 => image.address_words.min(4) - 1,
        _ => 0,
    };
    operands.extend(std::iter::repeat_n(vector(Vaddr, 1), singles));
    operands.push(vector(Vaddr, image.address_words - singles));
    operands.push(register(Srsrc, class::SREG_256_XNULL));
    operands.extend(op.has_sampler().then(|| register(Ssamp, class::SREG_128_XNULL)));
    let fields: &[Role] = match image.layout {
        ImageLayout::Gfx8 => &[Dmask, Unorm, Cpol, R128, Tfe, Lwe, Da],
        ImageLayout::Gfx90a => &[Dmask, Unorm, Cpol, R128, Lwe, Da],
        ImageLayout::Gfx12 if !op.samples() => &[Dmask, Dim, Cpol, R128, A16, Tfe],
        _ => &[Dmask, Dim, Unorm, Cpol, R128, A16, Tfe, Lwe],
    };
    let d16 = (!matches!(op, ImageOp::Atomic(_) | ImageOp::GetLod | ImageOp::GetResInfo)).then_some(D16);
    operands.extend(fields.iter().copied().chain(d16).map(|role| operand(role, ValueType::Immediate, None, true)));
    operands
}

fn vector(role: Role, words: usize) -> OperandDesc {
    register(role, class::of(bank::VGPR, 32 * words as u32, false).expect("no image operand is wider than a class"))
}

fn register(role: Role, class: RegClass) -> OperandDesc {
    let ty = match class::bits(class) {
        32 => ValueType::I32,
        64 => ValueType::I64,
        _ => ValueType::Wide,
    };
    operand(role, ty, Some(class), false)
}
