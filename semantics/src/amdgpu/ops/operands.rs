//! Where a machine instruction's operands are, and what its modifiers do to them.

use gmir::{FloatFormat, Function, Inst, Operand};
use gmir_amdgpu::field::modifier::*;
use gmir_amdgpu::meaning::{Computation, FloatFormula, Formula, IntegerFormula, Meaning, Number, Options, Packing};
use gmir_amdgpu::{Desc, Encoding, Feature, Mark, Role, Subtarget, reg};

use super::Op;
use super::types::{gives_half, gives_only_flag, source_type};
use crate::{Lane, Value};

/// The offset and width of what each SDWA selector names.
const SDWA_FIELDS: [(u8, u8); 7] = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)];
const SDWA_SIGN_EXTEND: i64 = 1;
const SDWA_PRESERVE: i64 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Source {
    operand: u8,
    bits: u8,
    /// For the low and the high half of a packed instruction.
    offsets: [u8; 2],
    negate: [bool; 2],
    absolute: bool,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Shape {
    #[default]
    Plain,
    /// Both halves at once.
    Pair,
    /// A half that stands for a float.
    WidenedHalf,
    /// A field that is extended to the type.
    Field { bits: u8, signed: bool },
}

impl Source {
    pub fn plain(operand: usize, ty: Number) -> Source {
        Source { operand: operand as u8, bits: ty.bits as u8, offsets: [0, ty.bits as u8], ..Source::default() }
    }

    fn modified(operand: usize, index: usize, computation: &Computation, modifiers: i64) -> Source {
        let (ty, has) = (source_type(computation, index), |bit| modifiers & bit != 0);
        let plain = Source::plain(operand, ty);
        let packed = |bits: u8| Source {
            bits,
            offsets: [OP_SEL_0, OP_SEL_1].map(|bit| u8::from(has(bit)) * bits),
            negate: [NEG, NEG_HI].map(|bit| has(bit) && computation.source.format().is_some()),
            ..plain
        };
        let single = Source { negate: [has(NEG); 2], absolute: has(ABS), ..plain };
        let half = [u8::from(has(OP_SEL_0)) * 16; 2];
        match (computation.packing, computation.formula) {
            (Packing::Packed, _) | (_, Formula::Integer(IntegerFormula::PackWords)) => packed(plain.bits),
            (Packing::Dot, _) if index < 2 && computation.source.bits == 16 => {
                Source { shape: Shape::Pair, ..packed(16) }
            }
            (Packing::Dot, Formula::Integer(_)) => plain,
            (Packing::Dot, Formula::Float(FloatFormula::ByteDot { .. })) => Source { absolute: has(NEG_HI), ..single },
            (Packing::Mixed, _) if has(OP_SEL_1) => {
                Source { bits: 16, offsets: half, shape: Shape::WidenedHalf, ..single }
            }
            (Packing::None, Formula::Integer(IntegerFormula::Align { .. })) if index == 2 => {
                Source { offsets: half, bits: 16, ..plain }
            }
            (Packing::None, _) if ty.bits == 16 => Source { offsets: half, ..single },
            _ => single,
        }
    }

    #[inline]
    pub fn read<L: Lane>(&self, lane: &L, half: usize) -> L::Value {
        match self.shape {
            Shape::Plain | Shape::Field { .. } => self.read_half(lane, half),
            Shape::Pair => self.read_half(lane, 0).concat(self.read_half(lane, 1)),
            Shape::WidenedHalf => {
                let (from, to) = (lane.float_mode().of(FloatFormat::Half), lane.float_mode().of(FloatFormat::Single));
                L::Value::numeric(32, [self.read_half(lane, 0)], |[a]| to.round(from.value(a)))
            }
        }
    }

    #[inline]
    fn read_half<L: Lane>(&self, lane: &L, half: usize) -> L::Value {
        let read = |bits: u8| lane.read_part(self.operand.into(), self.offsets[half].into(), bits.into());
        let mut value = match self.shape {
            Shape::Field { bits, signed } => read(bits).extend(signed, self.bits.into()),
            _ => read(self.bits),
        };
        if self.absolute {
            value = value & !value.sign_mask();
        }
        if self.negate[half] { value ^ value.sign_mask() } else { value }
    }
}

/// The place of the result in operand 0.
#[derive(Clone, Copy, Debug)]
pub(super) enum Destination {
    /// From this bit on. Other bits keep what they held, which in SSA form is nothing.
    At(u8),
    /// A field of a word whose other bits are zero, or copies of the sign above it.
    Extended { offset: u8, bits: u8, signed: bool },
    /// A field of a word whose other bits come from an operand.
    Merged { offset: u8, bits: u8, operand: u8 },
}

impl Destination {
    #[inline]
    pub fn write<L: Lane>(self, lane: &mut L, value: L::Value) {
        match self {
            Destination::At(offset) => lane.write_part(0, offset.into(), value),
            Destination::Extended { offset, bits, signed } => {
                lane.write(0, value.zext(bits.into()).extend(signed, 32) << offset.into());
            }
            Destination::Merged { offset, bits, operand } => {
                let kept =
                    lane.read(operand.into(), 32) & L::Value::constant(32, !(gmir::bits::mask(bits.into()) << offset));
                lane.write(0, kept | value.zext(bits.into()).zext(32) << offset.into());
            }
        }
    }
}

/// An operand that holds one bit for the lane.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flag {
    /// SCC, or a boolean of generic code.
    Bit(u8),
    Mask(u8),
}

impl Flag {
    #[inline]
    pub fn read<L: Lane>(self, lane: &L) -> L::Value {
        match self {
            Flag::Bit(operand) => lane.read(operand.into(), 1),
            Flag::Mask(operand) => lane.read_mask_bit(operand.into()),
        }
    }

    #[inline]
    pub fn write<L: Lane>(self, lane: &mut L, bit: L::Value) {
        match self {
            Flag::Bit(operand) => lane.write(operand.into(), bit.zext(lane.width(operand.into()))),
            Flag::Mask(operand) => lane.write_mask_bit(operand.into(), bit),
        }
    }
}

pub(super) fn decode(subtarget: &Subtarget, func: &Function, inst: Inst) -> Option<Op> {
    let (desc, operands) = (Desc::of(func.opcode(inst))?, func.operands(inst));
    let meaning = Meaning::of(func.opcode(inst)).filter(|_| operands.len() >= desc.operands().len())?;
    let Meaning::Compute(mut computation) = meaning else { return None };
    let is_scalar = desc.runs_once();
    let option = |role| desc.position(role).and_then(|at| operands[at].imm());
    let implicit_flag = |def: bool| {
        let is_flag = |phys| {
            if is_scalar {
                phys == reg::SCC
            } else {
                reg::overlap(phys, reg::VCC) || def && reg::overlap(phys, reg::EXEC)
            }
        };
        let position = operands.iter().position(|operand| {
            matches!(*operand, Operand::Phys(phys, how) if how.is_implicit() && how.is_def() == def && is_flag(phys))
        });
        position.map(|at| if is_scalar { Flag::Bit(at as u8) } else { Flag::Mask(at as u8) })
    };

    // Machine code picks the half of such a register twice, by its name and by a modifier.
    let names_half = |at: usize| operands[at].phys().is_some_and(|register| reg::bits(register) == 16);
    let role = |at: usize| desc.operands()[at].role;
    let is_input = |&at: &usize| {
        matches!(role(at), Role::Src0 | Role::Src1 | Role::Src2 | Role::Imm) || role(at) == Role::VdstIn && is_scalar
    };
    let mut inputs = (func.num_results(inst)..desc.operands().len()).filter(is_input);
    let (mut sources, mut modifiers) = ([Source::default(); 3], [0; 3]);
    for index in 0..computation.arity.into() {
        let at = inputs.next()?;
        sources[index] = match at.checked_sub(1).map(role) {
            Some(Role::Src0Modifiers | Role::Src1Modifiers | Role::Src2Modifiers) => {
                modifiers[index] = operands[at - 1].imm()?;
                Source::modified(at, index, &computation, modifiers[index] & !if names_half(at) { OP_SEL_0 } else { 0 })
            }
            _ => Source::plain(at, source_type(&computation, index)),
        };
        if role(at) == Role::Imm && desc.has(Mark::SIGNED_IMM) {
            sources[index].shape = Shape::Field { bits: 16, signed: true };
        }
        if let Some(selector) = [Role::Src0Sel, Role::Src1Sel].get(index).and_then(|&role| option(role)) {
            let (offset, bits) = *SDWA_FIELDS.get(selector as usize)?;
            sources[index].offsets = [offset; 2];
            sources[index].shape = Shape::Field { bits, signed: modifiers[index] & SEXT != 0 };
        }
    }
    let flag_in = inputs.next().map(|at| Flag::Mask(at as u8)).or(implicit_flag(false));

    let options = computation.options;
    match &mut computation.formula {
        Formula::Integer(IntegerFormula::Bitop3(table)) => *table = option(Role::Bitop3)? as u8,
        Formula::Integer(IntegerFormula::Dot { signed }) if options.contains(Options::SIGNS_IN_MODIFIERS) => {
            *signed = [0, 1].map(|index| modifiers[index] & NEG != 0);
        }
        _ if options.contains(Options::UPPER_SOURCE) => sources[0].offsets = [16; 2],
        _ => {}
    }
    if desc.encoding != Encoding::Vop3p {
        // A dot product in another encoding takes the halves as they lie.
        for source in sources.iter_mut().filter(|source| source.shape == Shape::Pair) {
            (source.offsets, source.negate) = ([0, 16], [source.negate[0]; 2]);
        }
    }
    if options.contains(Options::REVERSED) {
        sources.swap(0, 1);
    }

    let destination = if let Some(selector) = option(Role::DstSel) {
        let (offset, bits) = *SDWA_FIELDS.get(selector as usize)?;
        match option(Role::DstUnused)? {
            SDWA_PRESERVE => {
                let kept = operands.iter().rposition(|operand| operand.used_reg().is_some()).unwrap_or(0);
                Destination::Merged { offset, bits, operand: kept as u8 }
            }
            unused => Destination::Extended { offset, bits, signed: unused == SDWA_SIGN_EXTEND },
        }
    } else if let Some(kept) = desc.position(Role::VdstIn).filter(|_| computation.packing == Packing::Mixed) {
        let offset = if options.contains(Options::UPPER_RESULT) { 16 } else { 0 };
        Destination::Merged { offset, bits: 16, operand: kept as u8 }
    } else if !gives_half(&computation) || desc.encoding == Encoding::Vop3p || names_half(0) {
        Destination::At(0)
    } else if modifiers[0] & DST_OP_SEL != 0 {
        Destination::At(16)
    } else if is_scalar || clears_high_half(subtarget, desc, &computation) {
        Destination::Extended { offset: 0, bits: 16, signed: false }
    } else {
        Destination::At(0)
    };
    let (destination, flag_out) = match func.num_results(inst) {
        0 => (None, implicit_flag(true)),
        1 if gives_only_flag(&computation) => (None, Some(Flag::Mask(0))),
        1 => (Some(destination), implicit_flag(true)),
        _ => (Some(destination), Some(Flag::Mask(1))),
    };
    let scale = *[0, 1, 2, -1].get(option(Role::Omod).unwrap_or(0) as usize)?;
    let clamp = option(Role::Clamp).is_some_and(|clamp| clamp != 0);
    Some(Op {
        computation,
        sources,
        destination,
        flag_in,
        flag_out,
        clamp,
        scale,
        prefers_numbers: subtarget.has(Feature::Gfx12),
    })
}

/// gfx8 clears the half of a register above a 16-bit result, and gfx10 keeps it. In between, it is kept by the
/// multiply-adds and by the instructions that can choose their half.
fn clears_high_half(subtarget: &Subtarget, desc: &Desc, computation: &Computation) -> bool {
    let keeps_on_gfx9 = computation.arity == 3 || desc.position(Role::OpSel).is_some();
    !(subtarget.has(Feature::Gfx10) || subtarget.has(Feature::Gfx9) && keeps_on_gfx9)
}
