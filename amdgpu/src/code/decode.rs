//! From words to an opcode and its operands.
//!
//! Words are an instruction if the operands in its fields encode to the same words again. So the decoder knows no
//! layout of its own, and takes nothing that the encoder would not write.

use gmir::{Opcode, Operand, Props, RegUse};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::encode::Filling;
use super::format::{Format, MOST_OPERANDS};
use super::{Code, source};
use crate::field::cpol;
use crate::image::{ImageLayout, ImageOpcode};
use crate::{Feature, Form, Gpu, ISA, Mark, OperandDesc, Role, ValueType, bank, class, inline, reg};

/// An instruction with its explicit operands. The target of a branch is a distance in words from its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub opcode: Opcode,
    pub operands: SmallVec<[Operand; 16]>,
    pub words: usize,
    /// A bit for each source that is the literal word. A linker may leave a value there that could be inline.
    pub literals: u32,
}

/// The opcodes of one GPU, by the fixed bits of their first word.
pub struct Decoder {
    /// Each choice of bits that some opcodes fix, those with more bits first.
    masks: Vec<u32>,
    /// By that choice and the value of its bits.
    formats: HashMap<[u32; 2], Vec<(Opcode, Format)>>,
}

impl Decoder {
    pub fn new(gpu: &Gpu) -> Decoder {
        let mut formats = HashMap::<_, Vec<_>>::new();
        for (opcode, format) in formats_of(gpu) {
            let mask = format.fixed_mask();
            formats.entry([mask, format.fixed[0] & mask]).or_default().push((opcode, format));
        }
        let mut masks = Vec::from_iter(formats.keys().map(|key| key[0]));
        masks.sort_unstable_by_key(|&mask| (mask.count_zeros(), mask));
        masks.dedup();
        Decoder { masks, formats }
    }

    /// The instruction at the start of the words. Of several opcodes with the same code, it has the table's first.
    pub fn decode(&self, words: &[u32]) -> Option<Decoded> {
        let first = *words.first()?;
        let candidates = self.masks.iter().filter_map(|&mask| self.formats.get(&[mask, first & mask])).flatten();
        candidates.filter_map(|(opcode, format)| decode_as(*opcode, format, words)).min_by_key(|it| it.opcode)
    }
}

/// The opcodes of a GPU that have a code of their own.
pub(super) fn formats_of(gpu: &Gpu) -> impl Iterator<Item = (Opcode, Format)> {
    let layouts = [false, true].map(|is_scattered| ImageLayout::of(gpu, is_scattered));
    let is_laid_out = move |&opcode: &Opcode| layouts.contains(&ImageOpcode::of(opcode).map(|image| image.layout));
    let opcodes = ISA.opcodes().filter(|&opcode| Code::of_alias(opcode).is_none());
    let opcodes = opcodes.chain(ImageOpcode::all().filter(is_laid_out));
    opcodes.filter_map(|opcode| Some((opcode, Format::of(gpu, opcode)?)))
}

fn decode_as(opcode: Opcode, format: &Format, words: &[u32]) -> Option<Decoded> {
    let (slots, mut values) = (format.desc.operands(), [0; MOST_OPERANDS]);
    let own = words.get(..format.words)?;
    format.fields.iter().for_each(|field| values[usize::from(field.position)] |= field.read(own));
    let literal = if format.has_own_literal() { own.last() } else { words.get(format.words) }.copied();
    let (mut operands, mut literals) = (SmallVec::<[Operand; 16]>::new(), 0);
    for (position, slot) in slots.iter().enumerate() {
        let how = if position < usize::from(format.desc.info().num_defs) { RegUse::DEF } else { RegUse::READ };
        let twin = slots.iter().position(|it| it.tied_to == Some(position as u8));
        let kept = slot.tied_to.map(usize::from).or((slot.role == Role::VdstIn).then_some(0));
        let holder =
            [Some(position), kept, twin].into_iter().flatten().find(|&it| format.is_placed(it)).unwrap_or(position);
        let value = match values[holder] | format.implied(&slots[holder]) & !format.held(holder) {
            value if slot.class.is_none() => value,
            // The bit that would pick the half of a VGPR is a modifier here, or a part of the number.
            value if value >> source::VECTOR & 1 == 0 => value & 0xff,
            value if source::is_low(slot) => value & !0x80,
            value => value,
        };
        operands.push(match slot.class {
            None => Operand::Imm(immediate(format, position, slot, value)),
            Some(_) if slot.takes_constant && value == source::LITERAL => {
                literals |= 1 << position;
                Operand::Imm(of_literal(slot.ty, literal?))
            }
            Some(_) if let Some(constant) = constant(format, slot, value) => Operand::Imm(constant),
            Some(_) if format.implies_vcc && slot.role == Role::Sdst && value == 0 => {
                Operand::Phys(if format.features.has(Feature::Wave32) { reg::VCC_LO } else { reg::VCC }, how)
            }
            Some(class) => {
                let number = if format.implies_vcc && slot.role == Role::Sdst { value & 0x7f } else { value };
                let register = source::register(format.family, number, format.bits(class))?;
                // Twin opcodes differ only in the file of their accumulator.
                let is_of_twin = class::has_bank(class, bank::AGPR) && !class::has_bank(class, reg::bank(register));
                (!is_of_twin).then_some(Operand::Phys(register, how))?
            }
        });
    }
    let again = Filling::new(format, literals).encode(&operands).ok()?;
    let is_same = words.starts_with(again.words()) && agrees_in_size(opcode, format, &operands);
    is_same.then(|| Decoded { opcode, operands, words: again.words().len(), literals })
}

fn constant(format: &Format, slot: &OperandDesc, value: u32) -> Option<i64> {
    inline::value(slot.ty, u8::try_from(value).ok().filter(|_| format.takes_constant(slot))?)
}

fn of_literal(ty: ValueType, word: u32) -> i64 {
    match ty {
        ValueType::F64 => i64::from(word) << 32,
        _ => word.into(),
    }
}

fn immediate(format: &Format, position: usize, slot: &OperandDesc, value: u32) -> i64 {
    let is_signed = match slot.role {
        Role::Target => true,
        Role::Offset => format.has_signed_offset,
        Role::Imm => format.desc.has(Mark::SIGNED_IMM),
        _ => false,
    };
    let unused = format.held(position).leading_zeros() % 32;
    if is_signed { ((value << unused) as i32 >> unused).into() } else { value.into() }
}

/// The sizes of some operands have no field, and follow from other fields.
pub(super) fn agrees_in_size(opcode: Opcode, format: &Format, operands: &[Operand]) -> bool {
    let field = |role| format.desc.position(role).and_then(|position| operands[position].imm()).unwrap_or(0);
    if let Some(image) = ImageOpcode::of(opcode) {
        return image.is_sized_for(format.features, field);
    }
    if format.has(Role::A16) {
        // A ray takes 11 or 12 words, and 8 or 9 with its direction in halves.
        let bits: u32 = format.positions(Role::Vaddr).filter_map(|it| operands[it].phys()).map(reg::bits).sum();
        return (bits <= 9 * 32) == (field(Role::A16) != 0);
    }
    if format.has(Role::Cpol) && format.has(Role::Vdata) && format.desc.info().has(Props::LOAD) {
        return format.desc.form.contains(Form::RTN) == (field(Role::Cpol) & cpol::GLC != 0);
    }
    // A product of small floats names the format of each factor: two of 8 bits, two of 6, and one of 4.
    let has_formats = format.has(Role::Cbsz) && !format.has(Role::Abid);
    let fits = |(choice, factor)| {
        let bits = format.desc.position(factor).and_then(|position| operands[position].phys()).map(reg::bits);
        bits == [256, 256, 192, 192, 128].get(field(choice) as usize).copied()
    };
    !has_formats || [(Role::Cbsz, Role::Src0), (Role::Blgp, Role::Src1)].into_iter().all(fits)
}
