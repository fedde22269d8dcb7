//! What each opcode takes, and which GPUs have it.

use gmir::{Opcode, OpcodeInfo, OperandInfo, PhysReg, Props, RegClass};

use self::Encoding::*;
use crate::{Feature, Needs, class, image, inline, name_hash, reg};

/// The format of an instruction, which tells the unit that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Not yet selected.
    Generic,
    /// Control flow, calls and the like, which later passes expand.
    Pseudo,
    Salu,
    /// The 32-bit vector formats, in which only the first source may be scalar or constant.
    Vop,
    Vop3,
    Vop3p,
    /// MFMA and WMMA.
    Matrix,
    Smem,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Image,
    Export,
}

impl Encoding {
    pub const fn is_valu(self) -> bool {
        matches!(self, Vop | Vop3 | Vop3p | Matrix)
    }
}

bitflags::bitflags! {
    /// Which form of its operation an opcode is. The table marks each flag in the opcode's name.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Form: u32 {
        const E32 = 1 << 0;
        const E64 = 1 << 1;
        const DPP = 1 << 2;
        const SDWA = 1 << 3;
        /// An atomic that returns the old value.
        const RTN = 1 << 4;
        const SADDR = 1 << 5;
        const SVS = 1 << 6;
        const ST = 1 << 7;
        const OFFSET = 1 << 8;
        const OFFEN = 1 << 9;
        const IDXEN = 1 << 10;
        const BOTHEN = 1 << 11;
        const IMM = 1 << 12;
        const SGPR = 1 << 13;
        /// A scalar load whose result must not overlap its address.
        const EC = 1 << 14;
        /// A load or store of a 16-bit register.
        const T16 = 1 << 15;
        /// An image instruction whose address is in separate registers.
        const NSA = 1 << 16;
        /// A buffer store that the helper lanes of a pixel shader do not take part in.
        const EXACT = 1 << 17;
        /// A matrix instruction that accumulates in place.
        const MAC = 1 << 18;
        /// A matrix instruction that accumulates in VGPRs.
        const VGPRCD = 1 << 19;
        /// Two short vector instructions that run as one.
        const PAIR = 1 << 20;
        /// A buffer instruction of gfx6 or gfx7 with a whole address for each lane.
        const ADDR64 = 1 << 21;
    }
}

bitflags::bitflags! {
    /// What an opcode's operands do not show.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Mark: u16 {
        /// A later pass makes several instructions of it, so its constants may be of any size.
        const EXPANDS = 1 << 0;
        /// A later pass sets up the index and moves the element, each with the constant bus to itself.
        const INDEXES = 1 << 1;
        /// Its [`Role::Imm`] is a literal word.
        const LITERAL = 1 << 2;
        /// Its [`Role::Imm`] is 16 bits with a sign.
        const SIGNED_IMM = 1 << 3;
        const UNSIGNED_IMM = 1 << 4;
        /// Since gfx90a its one word of data comes as the first of an aligned pair.
        const EVEN_DATA = 1 << 5;
        /// Its further operands need not be implicit.
        const OPEN = 1 << 6;
        /// It has no machine code: a later pass replaces it.
        const PSEUDO = 1 << 7;
        /// It always works on the global data share.
        const GDS = 1 << 8;
        /// One more word of its result tells whether the page was there.
        const STATUS = 1 << 9;
        /// It loads straight into LDS.
        const TO_LDS = 1 << 10;
        /// The last export of its kind.
        const DONE = 1 << 11;
        /// An export to the row that `$m0` names.
        const ROW = 1 << 12;
        /// It takes no literal, although others of its encoding do.
        const INLINE_ONLY = 1 << 13;
        /// The vector unit runs it on scalars alone.
        const ONCE = 1 << 14;
    }
}

/// What an operand is for. The names are LLVM's, but all loads define `Vdst` or `Sdst`, and LDS instructions too take
/// `Vaddr` and `Vdata`. Each immediate does nothing when it is 0, except `RowMask`, `BankMask` and the SDWA selectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Role {
    Vdst, Sdst, Src0, Src1, Src2,
    /// The value whose other lanes or other half the result keeps.
    VdstIn,
    Src0Modifiers, Src1Modifiers, Src2Modifiers, Clamp, Omod, OpSel, OpSelHi, NegLo, NegHi,
    /// The constant of an instruction that always has one.
    Imm,
    /// A block or a callee.
    Target,
    Bitop3, DppCtrl, RowMask, BankMask, BoundCtrl, Fi, DstSel, DstUnused, Src0Sel, Src1Sel, Cbsz, Abid, Blgp,
    Scale0, Scale1,
    /// Which part of its indices a sparse product reads, and which byte a conversion reads or writes.
    IndexKey, ByteSel, Attr, AttrChan, High,
    /// How many earlier instructions of some kind may still be under way.
    Wait, WaitForSources,
    /// The operands of the second instruction of a pair.
    VdstY, Src0Y, Src1Y, Src2Y, ImmY,
    /// The parts of an image address all have this role.
    Vaddr,
    Saddr, Sbase, Srsrc, Ssamp, Soffset, Offset, Offset0, Offset1, Vdata, Vdata1, Cpol, Gds, Swz, Format,
    Dmask, Dim, Unorm, R128, A16, Tfe, Lwe, Da, D16, Vm, Compr, Enable,
    Other,
}

impl Role {
    /// Whether it says how a source is read or the result is scaled, and does nothing if it is 0.
    pub const fn is_modifier(self) -> bool {
        use Role::*;
        matches!(self, Src0Modifiers | Src1Modifiers | Src2Modifiers | Omod | OpSel | OpSelHi | NegLo | NegHi)
    }
}

/// How an instruction reads an operand, which decides what its modifiers and inline constants mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// No register: a field of the instruction, a block or a symbol.
    Immediate,
    LaneMask,
    I16,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
    V2I16,
    V2F16,
    V2BF16,
    V2F32,
    /// More than 64 bits.
    Wide,
}

impl ValueType {
    pub const fn is_float(self) -> bool {
        use ValueType::*;
        matches!(self, F16 | BF16 | F32 | F64 | V2F16 | V2BF16 | V2F32)
    }

    /// Whether an operand of this type can be `value` without a literal word.
    #[inline]
    pub fn is_inline(self, value: i64) -> bool {
        match self {
            ValueType::Immediate => true,
            ValueType::I16 => inline::is_i16(value),
            ValueType::F16 => inline::is_f16(value),
            ValueType::BF16 => inline::is_bf16(value),
            ValueType::I32 | ValueType::F32 | ValueType::V2I16 | ValueType::Wide => inline::is_b32(value),
            ValueType::I64 | ValueType::F64 => inline::is_b64(value),
            ValueType::V2F16 => inline::is_v2f16(value),
            ValueType::V2BF16 => inline::is_v2bf16(value),
            ValueType::LaneMask | ValueType::V2F32 => inline::is_integer(value),
        }
    }

    /// Whether the 32 bits of a literal can stand for `value`.
    #[inline]
    pub fn fits_literal(self, value: i64) -> bool {
        match self {
            ValueType::F64 => value as u32 == 0,
            // Instructions differ in how they extend a literal.
            ValueType::I64 | ValueType::LaneMask => (0..1 << 31).contains(&value),
            ValueType::V2F32 | ValueType::Wide => false,
            _ => true,
        }
    }
}

/// One explicit operand of a machine opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperandDesc {
    pub role: Role,
    pub ty: ValueType,
    /// For any GPU. [`Subtarget::operand_class`](crate::Subtarget::operand_class) narrows it to the one at hand.
    pub class: Option<RegClass>,
    pub takes_constant: bool,
    /// Of a pseudo instruction. In any other, a symbol may stand where a literal may.
    pub takes_symbol: bool,
    pub tied_to: Option<u8>,
    pub early_clobber: bool,
}

impl OperandDesc {
    pub(crate) const fn info(&self) -> OperandInfo {
        OperandInfo { class: self.class, tied_to: self.tied_to, early_clobber: self.early_clobber }
    }
}

/// The description of one of the target's opcodes, beyond its [`OpcodeInfo`].
#[derive(Clone, Copy, Debug)]
pub struct Desc {
    pub encoding: Encoding,
    pub form: Form,
    pub marks: Mark,
    operation: u16,
    shape: u16,
    needs: u16,
    info: u16,
}

impl Desc {
    /// `None` for an opcode that all targets share.
    #[inline]
    pub fn of(opcode: Opcode) -> Option<&'static Desc> {
        let number = opcode.index().checked_sub(Opcode::FIRST_TARGET.into())?;
        DESCS.get(number).or_else(|| Some(&image::describe(opcode)?.desc))
    }

    /// An image opcode is past the end of every table, so its own number leads each look-up to its description.
    pub(crate) fn of_image(opcode: Opcode) -> Desc {
        let number = opcode.0 - Opcode::FIRST_TARGET;
        desc(Image, (Form::empty(), Mark::empty()), number, number, number, number)
    }

    #[inline]
    fn shape(&self) -> &'static Shape {
        SHAPES.get(usize::from(self.shape)).unwrap_or_else(|| &of_image(self.shape.into()).shape)
    }

    #[inline]
    pub fn info(&self) -> &'static OpcodeInfo {
        INFOS.get(usize::from(self.info)).unwrap_or_else(|| &of_image(self.info.into()).info)
    }

    #[inline]
    pub const fn has(&self, mark: Mark) -> bool {
        self.marks.intersects(mark)
    }

    /// Whether it computes one value for the wave, whichever lanes are active.
    #[inline]
    pub fn runs_once(&self) -> bool {
        self.encoding == Salu || self.has(Mark::ONCE)
    }

    /// Results first. A generic opcode has none.
    #[inline]
    pub fn operands(&self) -> &'static [OperandDesc] {
        self.shape().operands
    }

    /// The position, among all operands, of the first with this role.
    #[inline]
    pub fn position(&self, role: Role) -> Option<usize> {
        usize::from(self.shape().positions[role as usize]).checked_sub(1)
    }

    /// The positions, from `first` on, of the operands that are no [modifiers](Role::is_modifier).
    #[inline]
    pub fn value_positions(&self, first: usize) -> impl Iterator<Item = usize> + use<> {
        let mut left = self.shape().values >> first << first;
        std::iter::from_fn(move || {
            let position = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(position)
        })
    }

    /// How many of its explicit inputs are lane masks.
    #[inline]
    pub fn num_masks_read(&self) -> usize {
        let inputs = self.shape().masks >> self.info().num_defs;
        if inputs == 0 { 0 } else { inputs.count_ones() as usize }
    }

    #[inline]
    pub fn needs(&self) -> &'static Needs {
        NEEDS.get(usize::from(self.needs)).unwrap_or_else(|| &of_image(self.needs.into()).needs)
    }

    /// The number that all forms and spellings share, as `DS_ADD_U32` and `DS_ADD_RTN_U32_gfx9` do.
    pub(crate) fn operation(&self) -> usize {
        self.operation.into()
    }

    /// Every opcode of the same operation, but for images and for the [forms](crate::code::Forms) of late passes.
    #[inline]
    pub fn siblings(&self) -> impl Iterator<Item = (Opcode, &'static Desc)> + use<> {
        let operation = self.operation();
        let numbers = OPERATION_STARTS.get(operation..operation + 2).map_or(0..0, |bounds| bounds[0]..bounds[1]);
        numbers.map(|number| (Opcode(Opcode::FIRST_TARGET + number), &DESCS[usize::from(number)]))
    }
}

pub(crate) fn info(number: usize) -> &'static OpcodeInfo {
    DESCS.get(number).map_or_else(|| &of_image(number).info, Desc::info)
}

pub(crate) fn name(number: usize) -> &'static str {
    match NAME_STARTS.get(number + 1) {
        Some(&end) => &NAMES[NAME_STARTS[number] as usize..end as usize],
        None => &of_image(number).name,
    }
}

pub(crate) fn find(wanted: &str) -> Option<usize> {
    let with_fields = || Some(image::ImageOpcode::named(wanted)?.index() - usize::from(Opcode::FIRST_TARGET));
    name_hash::probe(BY_NAME, wanted, name).ok().or_else(with_fields)
}

#[cold]
#[inline(never)]
fn of_image(number: usize) -> &'static image::Description {
    image::describe(Opcode(Opcode::FIRST_TARGET + number as u16)).expect("only image opcodes lie past the table")
}

/// A list of operands, shared by all opcodes that have it.
pub(crate) struct Shape {
    operands: &'static [OperandDesc],
    /// By role, one more than its position, or 0.
    positions: [u8; Role::Other as usize + 1],
    /// A bit for each operand that is no modifier.
    values: u64,
    /// A bit for each lane mask.
    masks: u64,
}

impl Shape {
    pub const fn new(operands: &'static [OperandDesc]) -> Shape {
        let (mut positions, mut values, mut count) = ([0; Role::Other as usize + 1], 0, operands.len());
        let mut masks = 0;
        while count > 0 {
            positions[operands[count - 1].role as usize] = count as u8;
            count -= 1;
            values |= (!operands[count].role.is_modifier() as u64) << count;
            masks |= (matches!(operands[count].ty, ValueType::LaneMask) as u64) << count;
        }
        Shape { operands, positions, values, masks }
    }
}

/// The same operands as this crate and as `gmir` describe them.
struct Operands<const N: usize> {
    descs: [OperandDesc; N],
    infos: [OperandInfo; N],
}

impl<const N: usize> Operands<N> {
    const fn new(descs: [OperandDesc; N]) -> Self {
        let (mut infos, mut index) = ([OperandInfo { class: None, tied_to: None, early_clobber: false }; N], 0);
        while index < N {
            infos[index] = descs[index].info();
            index += 1;
        }
        Operands { descs, infos }
    }
}

// The words in which the build script writes the tables.

impl OperandDesc {
    const fn tied(self, result: u8) -> OperandDesc {
        OperandDesc { tied_to: Some(result), ..self }
    }

    const fn or_symbol(self) -> OperandDesc {
        OperandDesc { takes_symbol: true, ..self }
    }

    const fn early(self) -> OperandDesc {
        OperandDesc { early_clobber: true, ..self }
    }
}

pub(crate) const fn operand(role: Role, ty: ValueType, class: Option<RegClass>, takes_constant: bool) -> OperandDesc {
    OperandDesc { role, ty, class, takes_constant, takes_symbol: false, tied_to: None, early_clobber: false }
}

const fn machine<const N: usize>(
    props: Props,
    num_defs: u8,
    operands: &'static Operands<N>,
    implicit_defs: &'static [PhysReg],
    implicit_uses: &'static [PhysReg],
) -> OpcodeInfo {
    let operands = &operands.infos;
    OpcodeInfo { num_defs, operands, implicit_defs, implicit_uses, ..OpcodeInfo::with_signature("", props) }
}

const fn desc(
    encoding: Encoding,
    (form, marks): (Form, Mark),
    operation: u16,
    shape: u16,
    needs: u16,
    info: u16,
) -> Desc {
    Desc { encoding, form, marks, operation, shape, needs, info }
}

include!(concat!(env!("OUT_DIR"), "/desc.rs"));
