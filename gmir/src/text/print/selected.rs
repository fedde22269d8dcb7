//! The short way to write most selected instructions: on the stack, from pieces of text that have been written before.

use super::Writer;
use super::out::{Append, GROUP, short_number};
use crate::*;

const PIECE_BYTES: usize = 32;
const SLOTS: usize = 128;

/// A text that is copied by one store of a fixed size.
#[derive(Clone, Copy, Default)]
struct Piece {
    bytes: [u8; PIECE_BYTES],
    len: u8,
}

/// What a piece spells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Opcode(Opcode),
    /// With the marks around it in a definition.
    Class(RegClass),
    Flags(InstFlags),
    ImplicitRead(PhysReg),
}

impl Subject {
    /// A number that is not 0, and that no other subject has.
    #[inline(always)]
    fn key(self) -> u64 {
        match self {
            Subject::Opcode(opcode) => 1 << 32 | u64::from(opcode.0),
            Subject::Class(class) => 2 << 32 | u64::from(class.0),
            Subject::Flags(flags) => 3 << 32 | u64::from(flags.bits()),
            Subject::ImplicitRead(reg) => 4 << 32 | u64::from(reg.0),
        }
    }
}

/// One piece for each hash, so a newer one may push another out.
pub(super) struct Pieces {
    /// The family of targets, and whether tuples have their short names.
    are_for: (&'static str, bool),
    slots: Box<[(u64, Piece); SLOTS]>,
}

impl Default for Pieces {
    fn default() -> Pieces {
        Pieces { are_for: ("", false), slots: Box::new([Default::default(); SLOTS]) }
    }
}

impl Pieces {
    pub fn begin(&mut self, func: &Function) {
        let situation = (func.isa.name, func.header.spellings.short_tuples);
        if std::mem::replace(&mut self.are_for, situation) != situation {
            self.slots.fill(Default::default());
        }
    }
}

/// Its length is a byte, so a store needs no check of the bounds.
struct Line {
    bytes: [u8; 256 + PIECE_BYTES],
    len: u8,
}

impl Line {
    /// Appends the first `len` bytes. `None` if the line is full.
    #[inline(always)]
    fn push<const N: usize>(&mut self, bytes: &[u8; N], len: u8) -> Option<()> {
        self.bytes[self.len.into()..][..N].copy_from_slice(bytes);
        self.len = self.len.checked_add(len)?;
        Some(())
    }

    #[inline(always)]
    fn text<const N: usize>(&mut self, bytes: &[u8; N]) -> Option<()> {
        self.push(bytes, N as u8)
    }

    #[inline(always)]
    fn number(&mut self, value: u64) -> Option<()> {
        let (digits, len) = short_number(value)?;
        self.push(&digits, len as u8)
    }

    #[inline(always)]
    fn word(&mut self, word: &str) -> Option<()> {
        self.bytes.get_mut(self.len.into()..)?.get_mut(..word.len())?.copy_from_slice(word.as_bytes());
        self.len = self.len.checked_add(word.len().try_into().ok()?)?;
        Some(())
    }
}

impl Writer<'_> {
    /// Writes an instruction up to its last operand. Where that takes a type, a tie, a name or a comment, or is
    /// otherwise unusual, it writes nothing.
    #[inline(never)]
    pub(super) fn selected_instruction(&mut self, inst: Inst, info: &OpcodeInfo) -> Option<()> {
        let (func, line) = (self.func, &mut Line { bytes: [0; _], len: 0 });
        let class_of = |reg| match func.constraint(reg) {
            Constraint::Class(class) if func.resolve(reg) == reg && func.def(reg).is_some() => Some(class),
            _ => None,
        };
        match *func.results(inst) {
            [] => {}
            [Operand::Reg(result, RegUse::DEF)] => {
                line.text(b"%").and(line.number(result.raw().into()))?;
                self.piece(Subject::Class(class_of(result)?), line)?;
            }
            _ => return None,
        }
        if !func.flags(inst).is_empty() {
            self.piece(Subject::Flags(func.flags(inst)), line)?;
        }
        self.piece(Subject::Opcode(func.opcode(inst)), line)?;
        // Each input brings its separator, and the first comma is taken out afterwards.
        let comma = usize::from(line.len);
        for (input, position) in func.inputs(inst).iter().zip(func.num_results(inst)..) {
            match *input {
                Operand::Imm(digit @ 0..=9) => line.push(&[b',', b' ', b'0' + digit as u8, 0], 3)?,
                Operand::Reg(reg, how) if how.flags.is_empty() && how.tie.is_none() => {
                    class_of(reg).and(line.text(b", %")).and(line.number(reg.raw().into()))?;
                    if how.sub != SubReg::WHOLE {
                        line.text(b".").and(line.word(func.isa.sub_regs[how.sub.index()].name))?;
                    }
                }
                Operand::Phys(reg, RegUse::IMPLICIT) => {
                    let index = position.wrapping_sub(info.operands.len() + info.implicit_defs.len());
                    (info.implicit_uses.get(index) == Some(&reg)).then_some(())?;
                    self.piece(Subject::ImplicitRead(reg), line)?;
                }
                Operand::Imm(value) => {
                    line.push(b", -", 2 + u8::from(value < 0))?;
                    let size = u32::try_from(value.unsigned_abs()).ok()?;
                    if u64::from(size) < GROUP {
                        line.number(size.into())?;
                    } else {
                        line.number((size / 100).into())?;
                        line.text(&[b'0' + (size / 10 % 10) as u8, b'0' + (size % 10) as u8])?;
                    }
                }
                Operand::Block(block) => line.text(b", %bb.").and(line.number(func.blocks[block].number.into()))?,
                Operand::SubReg(sub) => line.text(b", %subreg.").and(line.word(func.isa.sub_regs[sub.index()].name))?,
                _ => return None,
            }
        }
        self.out.extend_from_slice(&line.bytes[..comma]);
        self.out.extend_from_slice(line.bytes.get(comma + 1..line.len.into()).unwrap_or_default());
        Some(())
    }

    #[inline(always)]
    fn piece(&mut self, subject: Subject, line: &mut Line) -> Option<()> {
        let slot = bits::slot(subject.key(), SLOTS);
        if self.printer.pieces.slots[slot].0 != subject.key() {
            self.printer.pieces.slots[slot] = (subject.key(), self.spell(subject)?);
        }
        let piece = &self.printer.pieces.slots[slot].1;
        line.push(&piece.bytes, piece.len)
    }

    /// `None` if the text is too long for a piece.
    #[cold]
    fn spell(&mut self, subject: Subject) -> Option<Piece> {
        let (isa, start) = (self.func.isa, self.out.len());
        match subject {
            Subject::Opcode(opcode) => self.out.text(isa.opcode_name(opcode)),
            Subject::Class(class) => {
                [":", isa.classes[class.index()].name, " = "].iter().for_each(|it| self.out.text(it))
            }
            Subject::Flags(flags) => self.inst_flags(flags),
            Subject::ImplicitRead(reg) => {
                self.out.text(", implicit ");
                self.phys_reg(reg);
            }
        }
        let (text, mut bytes) = (self.out.drain(start..), [0; PIECE_BYTES]);
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_slice());
        Some(Piece { bytes, len: text.len() as u8 })
    }
}
