//! The opcodes, and where each has its operands.

#![allow(non_upper_case_globals)]

pub use gmir::op::*;
use gmir::{Opcode, OpcodeInfo, OperandInfo, Props, RegClass};

use super::class::{CHANNEL_X, PREDICATE, QUAD, WORD};
use crate::Gpu;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// An operation of the target's own, between the passes.
    Generic,
    Alu(Alu),
    /// The result, an address, an offset and a buffer.
    Fetch {
        bytes: u32,
    },
    /// The value and the number of a word of global memory, and perhaps a flag that ends the program.
    Store,
    /// The same with a quad, which has the new bits in its first channel and their mask in its last.
    MaskedStore,
    Return,
}

/// An ALU instruction has its result, a [head](Alu::head), its sources, and a tail of four: whether it ends its bundle,
/// its predicate, its literal and its bank swizzle. A source is a register, `neg`, `rel`, perhaps `abs`, and the
/// number of a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alu {
    pub sources: usize,
    /// Its sources are floats, so it heeds `neg` and `abs`.
    pub reads_floats: bool,
}

impl Alu {
    /// The number of the first word of constant buffer 0.
    pub const FIRST_CONSTANT: i64 = 2048;

    /// The fields of an instruction that writes its result unscaled and unclamped, and does nothing else.
    pub const fn head(self) -> &'static [i64] {
        match self.sources {
            1 => &[1, 0, 0, 0],
            2 => &[0, 0, 1, 0, 0, 0],
            _ => &[0, 0],
        }
    }

    pub const fn has_abs(self) -> bool {
        self.sources < 3
    }

    /// The position of a source. That of the source after the last is the tail's.
    pub const fn source(self, index: usize) -> usize {
        1 + self.head().len() + index * (4 + self.has_abs() as usize)
    }

    pub const fn literal(self) -> usize {
        self.source(self.sources) + 2
    }

    const fn operands<const N: usize>(self) -> [OperandInfo; N] {
        let (mut operands, mut index) = ([IMMEDIATE; N], 0);
        while index < self.sources {
            operands[self.source(index)] = register(WORD);
            index += 1;
        }
        (operands[0], operands[self.literal() - 1]) = (register(WORD), register(PREDICATE));
        operands
    }
}

const IMMEDIATE: OperandInfo = OperandInfo { class: None, tied_to: None, early_clobber: false };
const X: OperandInfo = register(CHANNEL_X);

const fn register(class: RegClass) -> OperandInfo {
    OperandInfo { class: Some(class), ..IMMEDIATE }
}

/// All that is known of an opcode.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub name: &'static str,
    format: Format,
    pub info: OpcodeInfo,
    only_on: Option<Gpu>,
}

impl Row {
    const fn new(format: Format, num_defs: u8, props: Props, operands: &'static [OperandInfo]) -> Row {
        Row {
            format,
            info: OpcodeInfo { num_defs, operands, ..OpcodeInfo::with_signature("", props) },
            name: "",
            only_on: None,
        }
    }

    const fn named(self, name: &'static str) -> Row {
        Row { name, ..self }
    }

    const fn on(self, gpu: Gpu) -> Row {
        Row { only_on: Some(gpu), ..self }
    }
}

const fn generic(signature: &'static str, props: Props) -> Row {
    let info = OpcodeInfo::with_signature(signature, props.union(Props::GENERIC));
    Row { name: "", format: Format::Generic, info, only_on: None }
}

const fn integer(sources: usize) -> Row {
    const fn of(sources: usize) -> Alu {
        Alu { sources, reads_floats: false }
    }
    const OPERANDS: [&[OperandInfo]; 3] = [&of(1).operands::<14>(), &of(2).operands::<21>(), &of(3).operands::<19>()];
    Row::new(Format::Alu(of(sources)), 1, Props::empty(), OPERANDS[sources - 1])
}

const fn float(sources: usize) -> Row {
    Row { format: Format::Alu(Alu { sources, reads_floats: true }), ..integer(sources) }
}

const fn fetch(bytes: u32) -> Row {
    const PART: &[OperandInfo] = &[X, X, IMMEDIATE, IMMEDIATE];
    const WHOLE: &[OperandInfo] = &[X, OperandInfo { tied_to: Some(0), ..X }, IMMEDIATE, IMMEDIATE];
    Row::new(Format::Fetch { bytes }, 1, Props::LOAD, if bytes == 4 { WHOLE } else { PART })
}

const fn store(format: Format, operands: &'static [OperandInfo]) -> Row {
    Row::new(format, 0, Props::STORE, operands)
}

macro_rules! opcodes {
    ($($row:expr => $($name:ident)+;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($($name,)+)* }

        $($(pub const $name: Opcode = Opcode(Opcode::FIRST_TARGET + Number::$name as u16);)+)*

        pub(super) const ROWS: &[Row] = &[$($($row.named(stringify!($name)),)+)*];
    };
}

opcodes! {
    // The low or the high word of the product of the low 24 bits of two words.
    generic("0=00", Props::COMMUTATIVE) => G_R600_MUL_U24 G_R600_MULHI_U24;
    generic("0=00", Props::COMMUTATIVE).on(Gpu::Cayman) => G_R600_MUL_I24 G_R600_MULHI_I24;
    // Right to one unit in the last place.
    generic("0=0", Props::empty()) => G_R600_RCP G_R600_RSQ;

    integer(1) => NOT_INT BCNT_INT FFBH_UINT FFBL_INT INT_TO_FLT_eg UINT_TO_FLT_eg;
    integer(2) => ADD_INT SUB_INT ADDC_UINT SUBB_UINT AND_INT OR_INT XOR_INT LSHL_eg LSHR_eg ASHR_eg BFM_INT_eg;
    integer(2) => MIN_INT MAX_INT MIN_UINT MAX_UINT SETE_INT SETNE_INT SETGT_INT SETGE_INT SETGT_UINT SETGE_UINT;
    integer(2) => MUL_UINT24_eg;
    integer(2).on(Gpu::Cypress) => MULLO_INT_eg MULHI_INT_eg MULHI_UINT_eg MULHI_UINT24_eg;
    integer(2).on(Gpu::Cayman) => MULLO_INT_cm MULHI_INT_cm MULHI_UINT_cm MUL_INT24_cm MULHI_UINT_cm24 MULHI_INT_cm24;
    integer(3) => BFE_UINT_eg BFE_INT_eg BFI_INT_eg BIT_ALIGN_INT_eg CNDE_INT CNDGT_INT CNDGE_INT MULADD_UINT24_eg;
    integer(3).on(Gpu::Cayman) => MULADD_INT24_cm;

    float(1) => MOV FLOOR CEIL TRUNC RNDNE FLT_TO_INT_eg FLT_TO_UINT_eg;
    float(1).on(Gpu::Cypress) => RECIP_IEEE_eg RECIPSQRT_IEEE_eg;
    float(1).on(Gpu::Cayman) => RECIP_IEEE_cm RECIPSQRT_IEEE_cm;
    float(2) => ADD MUL_IEEE MIN_DX10 MAX_DX10 SETE_DX10 SETNE_DX10 SETGT_DX10 SETGE_DX10 SETE SNE SGT SGE;
    float(3) => MULADD_IEEE_eg FMA_eg CNDE_eg;

    fetch(1).on(Gpu::Cypress) => VTX_READ_8_eg;
    fetch(2).on(Gpu::Cypress) => VTX_READ_16_eg;
    fetch(4).on(Gpu::Cypress) => VTX_READ_32_eg;
    fetch(1).on(Gpu::Cayman) => VTX_READ_8_cm;
    fetch(2).on(Gpu::Cayman) => VTX_READ_16_cm;
    fetch(4).on(Gpu::Cayman) => VTX_READ_32_cm;
    store(Format::Store, &[X, X, IMMEDIATE]).on(Gpu::Cypress) => RAT_WRITE_CACHELESS_32_eg;
    store(Format::Store, &[X, X]).on(Gpu::Cayman) => RAT_STORE_DWORD32;
    store(Format::MaskedStore, &[register(QUAD), X]) => RAT_MSKOR;
    Row::new(Format::Return, 0, Props::TERMINATOR.union(Props::RETURN).union(Props::BARRIER), &[]) => RETURN;
}

/// The buffers that a [fetch](Format::Fetch) names.
pub const GLOBAL_BUFFER: i64 = 1;
pub const PARAMETER_BUFFER: i64 = 3;

fn row(opcode: Opcode) -> Option<&'static Row> {
    ROWS.get(usize::from(opcode.0.checked_sub(Opcode::FIRST_TARGET)?))
}

/// `None` for the opcodes that all targets share.
pub fn format(opcode: Opcode) -> Option<Format> {
    row(opcode).map(|row| row.format)
}

pub fn exists_on(opcode: Opcode, gpu: Gpu) -> bool {
    row(opcode).and_then(|row| row.only_on).is_none_or(|own| own == gpu)
}
