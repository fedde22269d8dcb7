//! From a decoded instruction to its text.

use std::fmt::{self, Write};

use gmir::{Operand, PhysReg};

use super::cursor::{FILES, NAMED};
use super::notation::Notation;
use super::syntax::{Bit, Item, Setting, Syntax, mnemonic};
use crate::code::format::Format;
use crate::code::{Decoded, source};
use crate::field::modifier::{ABS, NEG, SEXT};
use crate::{Form, Gpu, Role, ValueType, inline, reg};

/// The floats that are inline, in the order of their numbers.
const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];

/// Appends an instruction that a [`Decoder`](crate::code::Decoder) for the GPU has read. A `symbol` stands for its
/// literal, or for the target of its branch.
pub fn print(gpu: &Gpu, decoded: &Decoded, symbol: Option<&str>, out: &mut String) -> fmt::Result {
    let format = Format::of(gpu, decoded.opcode).ok_or(fmt::Error)?;
    let syntax = Syntax::of(decoded.opcode, &format).ok_or(fmt::Error)?;
    *out += &mnemonic(decoded.opcode, &format);
    let (mut printer, mut separator) = (Printer { gpu, decoded, format: &format, symbol, out }, " ");
    for item in &syntax.items {
        let is_bare = matches!(item, Item::Partner(_) | Item::Number(_, Notation::ExportTarget));
        printer.out.push_str(if is_bare { " " } else { separator });
        printer.item(item)?;
        separator = if is_bare { " " } else { ", " };
    }
    let mut shown = Vec::new();
    syntax.settings.iter().try_for_each(|setting| printer.setting(setting, &mut shown))
}

/// Appends a register as assembly spells it.
pub fn write_register(register: PhysReg, out: &mut String) -> fmt::Result {
    let reg::Place { file, index, high_half, bits } = reg::decode(register);
    match (FILES.iter().find(|it| it.1 == file).map(|it| it.0), bits) {
        (None, _) => out.write_str(NAMED.iter().find(|it| it.1 == register).ok_or(fmt::Error)?.0),
        (Some(prefix), 16) => write!(out, "{prefix}{index}.{}", if high_half { 'h' } else { 'l' }),
        (Some(prefix), 32) => write!(out, "{prefix}{index}"),
        (Some(prefix), _) => write!(out, "{prefix}[{index}:{}]", index + bits / 32 - 1),
    }
}

struct Printer<'a> {
    gpu: &'a Gpu,
    decoded: &'a Decoded,
    format: &'a Format,
    symbol: Option<&'a str>,
    out: &'a mut String,
}

impl Printer<'_> {
    fn number(&self, position: usize) -> i64 {
        self.decoded.operands[position].imm().unwrap_or(0)
    }

    fn field(&self, role: Role) -> i64 {
        self.format.desc.position(role).map_or(0, |position| self.number(position))
    }

    fn item(&mut self, item: &Item) -> fmt::Result {
        match *item {
            Item::Value(position, modifiers) => self.modified(position, modifiers.map_or(0, |at| self.number(at))),
            Item::Scattered(ref positions) => {
                for position in positions.clone() {
                    self.out.push_str(if position == positions.start { "[" } else { ", " });
                    self.value(position)?;
                }
                self.out.write_char(']')
            }
            Item::Exported(_, bit) if self.field(Role::Enable) & bit == 0 => self.out.write_str("off"),
            // Compressed, each of the first two registers has two values.
            Item::Exported(position, _) if self.field(Role::Compr) != 0 => self.value(position.div_ceil(2)),
            Item::Exported(position, _) => self.value(position),
            Item::Word(word) => self.out.write_str(word),
            Item::Number(position, notation) => match self.symbol {
                Some(label) if self.format.desc.position(Role::Target) == Some(position) => self.out.write_str(label),
                _ => notation.write(self.gpu, self.number(position), self.out),
            },
            Item::Attribute(attribute, channel) => {
                let (attribute, channel) = (self.number(attribute), self.number(channel));
                write!(self.out, "attr{attribute}.{}", ['x', 'y', 'z', 'w'][channel as usize & 3])
            }
            Item::Partner(ref mnemonic) => write!(self.out, ":: {mnemonic}"),
        }
    }

    fn modified(&mut self, position: usize, modifiers: i64) -> fmt::Result {
        let has = |bit| modifiers & bit != 0;
        // A minus before a number would be a part of it.
        let negation =
            if self.decoded.operands[position].imm().is_some() && !has(ABS) { ["neg(", ")"] } else { ["-", ""] };
        let is_extended = has(SEXT) && self.format.desc.form == Form::SDWA;
        let wrappers = [(is_extended, ["sext(", ")"]), (has(NEG), negation), (has(ABS), ["|", "|"])];
        let wrappers = wrappers.iter().filter(|it| it.0).map(|it| it.1);
        wrappers.clone().for_each(|[before, _]| self.out.push_str(before));
        self.value(position)?;
        wrappers.rev().try_for_each(|[_, after]| self.out.write_str(after))
    }

    fn value(&mut self, position: usize) -> fmt::Result {
        let (slot, is_literal) = (&self.format.desc.operands()[position], self.decoded.literals >> position & 1 != 0);
        let value = match self.decoded.operands[position] {
            Operand::Phys(register, _) => return write_register(register, self.out),
            operand => operand.imm().ok_or(fmt::Error)?,
        };
        let word = if slot.ty == ValueType::F64 { value >> 32 } else { value } as u32;
        match (inline::number(slot.ty, value).filter(|_| slot.class.is_some()).map(u32::from), self.symbol) {
            (_, Some(symbol)) if is_literal => self.out.write_str(symbol),
            (None, _) => write!(self.out, "{word:#x}"),
            (Some(_), _) if is_literal => write!(self.out, "lit({word:#x})"),
            (Some(source::INVERSE_TWO_PI), _) if matches!(slot.ty, ValueType::F64 | ValueType::I64) => {
                self.out.write_str("0.15915494309189532")
            }
            (Some(number @ source::FIRST_FLOAT..), _) => {
                self.out.write_str(FLOATS[(number - source::FIRST_FLOAT) as usize])
            }
            (Some(_), _) => write!(self.out, "{value}"),
        }
    }

    /// Whether the bit is set, and whether a register shows that already.
    fn bit(&self, Bit { position, mask, half }: Bit) -> (bool, bool) {
        let half = half.and_then(|at| self.decoded.operands[at].phys()).map(reg::decode).filter(|it| it.bits == 16);
        (self.number(position) & mask != 0 || half.is_some_and(|it| it.high_half), half.is_some())
    }

    /// `shown` has the flags so far, since some have two names.
    fn setting(&mut self, setting: &Setting, shown: &mut Vec<(usize, i64)>) -> fmt::Result {
        match *setting {
            Setting::Word(word) => write!(self.out, " {word}"),
            Setting::Flag(name, position, mask)
                if self.number(position) & mask != 0 && !shown.contains(&(position, mask)) =>
            {
                shown.push((position, mask));
                write!(self.out, " {name}")
            }
            Setting::Bits(name, ref bits, usual) if bits.iter().any(|&bit| self.bit(bit) == (!usual, false)) => {
                let digits = Vec::from_iter(bits.iter().map(|&bit| if self.bit(bit).0 { "1" } else { "0" }));
                write!(self.out, " {name}[{}]", digits.join(","))
            }
            Setting::Number(name, position, notation, usual) if usual != Some(self.number(position)) => {
                write!(self.out, " {name}")?;
                notation.write(self.gpu, self.number(position), self.out)
            }
            _ => Ok(()),
        }
    }
}
