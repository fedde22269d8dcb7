//! From the text of an instruction to its machine code.

use gmir::{FloatFormat, Opcode, Operand, PhysReg, RegUse};
use hashbrown::HashMap;

use super::cursor::Cursor;
use super::syntax::{Item, Setting, Syntax, mnemonic, stem};
use crate::code::Encoded;
use crate::code::decode::{agrees_in_size, formats_of};
use crate::code::encode::Filling;
use crate::code::format::Format;
use crate::field::modifier::{ABS, NEG, SEXT};
use crate::{Gpu, Role, ValueType, bank, class, reg};

/// The opcodes of one GPU, by their mnemonics.
pub struct Assembler {
    gpu: Gpu,
    /// By the stem. The shortest come first.
    candidates: HashMap<String, Vec<(String, Opcode, Format)>>,
}

impl Assembler {
    pub fn new(gpu: &Gpu) -> Assembler {
        let mut candidates = HashMap::<String, Vec<_>>::new();
        for (opcode, format) in formats_of(gpu) {
            let name = mnemonic(opcode, &format);
            candidates.entry_ref(stem(&name)).or_default().push((name, opcode, format));
        }
        let is_exotic = |format: &Format| format.has(Role::DppCtrl) || format.has(Role::Src0Sel);
        candidates.values_mut().for_each(|all| all.sort_by_key(|(.., format)| (is_exotic(format), format.words)));
        Assembler { gpu: *gpu, candidates }
    }

    /// One instruction, without label or comment. The target of a branch is a number of words.
    pub fn assemble(&self, statement: &str) -> Result<Encoded, String> {
        let mut text = Cursor(statement);
        let name = text.word().to_ascii_lowercase();
        let unknown = || format!("'{name}' is no instruction that is known for {}", self.gpu.name());
        let suits = |own: &str| name == stem(&name) || own == name || own == stem(&name);
        let mut cause = unknown();
        let mut least_left = usize::MAX;
        for (_, opcode, format) in self.candidates.get(stem(&name)).into_iter().flatten().filter(|it| suits(&it.0)) {
            let blanks = vec![Operand::NoReg; format.desc.operands().len()];
            let mut reader = Reader { gpu: &self.gpu, format, text, operands: blanks, literals: 0 };
            let (left, fault) = match Syntax::of(*opcode, format).and_then(|syntax| reader.read(&syntax)) {
                None if reader.text.is_at_end() => (0, "an operand is missing".to_owned()),
                None => (reader.text.0.len(), format!("'{name}' cannot take '{}'", reader.text.0.trim())),
                Some(()) if !reader.agrees_in_size(*opcode) => {
                    (0, "the registers do not suit what follows them".to_owned())
                }
                Some(()) => match Filling::new(format, reader.literals).encode(&reader.operands) {
                    Ok(encoded) => return Ok(encoded),
                    Err(fault) => (0, fault.to_string()),
                },
            };
            if left < least_left {
                (least_left, cause) = (left, fault);
            }
        }
        Err(cause)
    }
}

struct Reader<'a> {
    gpu: &'a Gpu,
    format: &'a Format,
    text: Cursor<'a>,
    operands: Vec<Operand>,
    literals: u32,
}

impl Reader<'_> {
    fn read(&mut self, syntax: &Syntax<'_>) -> Option<()> {
        let slots = self.format.desc.operands();
        (0..slots.len()).filter(|&at| slots[at].class.is_none()).for_each(|at| self.operands[at] = Operand::Imm(0));
        for item in &syntax.items {
            self.item(item)?;
            self.text.skip(",");
        }
        self.settings(&syntax.settings)?;
        for (position, slot) in slots.iter().enumerate() {
            let Some(result) = slot.tied_to.map(usize::from).or((slot.role == Role::VdstIn).then_some(0)) else {
                continue;
            };
            match (self.operands[position], self.operands[result]) {
                (Operand::NoReg, known) => self.operands[position] = known,
                (known, Operand::NoReg) => self.operands[result] = known,
                (input, output) => (input == output).then_some(())?,
            }
        }
        self.compress();
        Some(())
    }

    /// A sample without a result may be written with any mask.
    fn agrees_in_size(&self, opcode: Opcode) -> bool {
        let (format, mut operands) = (self.format, self.operands.clone());
        if let Some(mask) =
            format.desc.position(Role::Dmask).filter(|_| !format.has(Role::Vdata) && !format.has(Role::Vdst))
        {
            operands[mask] = Operand::Imm(0);
        }
        agrees_in_size(opcode, format, &operands)
    }

    fn add_bits(&mut self, position: usize, bits: i64) {
        self.operands[position] = Operand::Imm(self.operands[position].imm().unwrap_or(0) | bits);
    }

    fn item(&mut self, item: &Item) -> Option<()> {
        match *item {
            Item::Value(position, modifiers) => {
                let start = self.text;
                let read = self.modified(position).filter(|&bits| bits == 0 || modifiers.is_some());
                self.text = if read.is_some() { self.text } else { start };
                let bits = read?;
                modifiers.into_iter().for_each(|at| self.add_bits(at, bits));
            }
            Item::Scattered(ref positions) => {
                self.text.take("[")?;
                positions.clone().try_for_each(|position| self.value(position).map(|()| _ = self.text.skip(",")))?;
                self.text.take("]")?;
            }
            Item::Exported(position, _) if self.text.skip("off") => self.operands[position] = reg::vgpr(0, 1).into(),
            Item::Exported(position, bit) => {
                self.value(position)?;
                self.add_bits(self.format.desc.position(Role::Enable)?, bit);
            }
            Item::Word(word) => self.text.take(word)?,
            Item::Number(position, notation) => {
                let float = self.text.float().filter(|_| self.format.has_own_literal());
                let float = float.map(|value| float_bits(self.format.slot(Role::Src0).map(|it| it.ty), value));
                self.operands[position] = Operand::Imm(float.or_else(|| notation.read(self.gpu, &mut self.text))?);
            }
            Item::Attribute(attribute, channel) => {
                self.text.prefix("attr")?;
                self.operands[attribute] = Operand::Imm(self.text.integer()?);
                let letter = [".x", ".y", ".z", ".w"].iter().position(|letter| self.text.skip(letter))?;
                self.operands[channel] = Operand::Imm(letter as i64);
            }
            Item::Partner(ref mnemonic) => self.text.take("::").and_then(|()| self.text.take(mnemonic))?,
        }
        Some(())
    }

    /// Gives the modifiers.
    fn modified(&mut self, position: usize) -> Option<i64> {
        let (mut bits, mut closers) = (0, Vec::new());
        for (opener, closer, bit) in
            [("sext(", ")", SEXT), ("neg(", ")", NEG), ("-", "", NEG), ("abs(", ")", ABS), ("|", "|", ABS)]
        {
            let is_number = { self.text }.integer().is_some();
            if !is_number && self.text.skip(opener) {
                bits |= bit;
                closers.push(closer);
            }
        }
        self.value(position)?;
        closers.iter().rev().try_for_each(|closer| self.text.take(closer)).map(|()| bits)
    }

    fn value(&mut self, position: usize) -> Option<()> {
        let slot = &self.format.desc.operands()[position];
        let wanted = slot.class.map(|class| self.gpu.operand_class(class));
        if let Some(register) = self.text.register(wanted.map_or(32, class::bits)) {
            self.operands[position] = Operand::Phys(register, RegUse::READ);
            return self.suits(register, wanted?).then_some(());
        }
        let is_literal = self.text.skip("lit(");
        self.literals |= u32::from(is_literal) << position;
        let value = match self.text.float() {
            Some(value) => float_bits(Some(slot.ty), value),
            // A literal is the upper half of a double.
            None => self.text.integer().map(|value| match slot.ty {
                ValueType::F64 if (is_literal || !slot.ty.is_inline(value)) && value >> 32 == 0 => value << 32,
                ValueType::I16 if (0xfff0..=0xffff).contains(&value) && !is_literal => value - 0x1_0000,
                _ => value,
            })?,
        };
        self.operands[position] = Operand::Imm(value);
        (self.format.takes_constant(slot) && (!is_literal || self.text.skip(")"))).then_some(())
    }

    fn suits(&self, register: PhysReg, class: gmir::RegClass) -> bool {
        // One class of AGPRs and VGPRs serves all GPUs.
        let is_known = reg::bank(register) != bank::AGPR || self.gpu.has(crate::Feature::Mai);
        is_known && class::holds(class, register)
    }

    fn settings(&mut self, settings: &[Setting]) -> Option<()> {
        let mut open = Vec::from_iter(settings);
        while !self.text.is_at_end() {
            let found = open.iter().position(|setting| self.setting(setting).is_some())?;
            open.remove(found);
            self.text.skip(",");
        }
        open.into_iter().try_for_each(|setting| {
            match *setting {
                Setting::Word(_) => return None,
                Setting::Flag(..) | Setting::Bits(_, _, false) => {}
                Setting::Bits(_, ref bits, true) => bits.iter().for_each(|bit| self.add_bits(bit.position, bit.mask)),
                Setting::Number(_, position, _, usual) => self.operands[position] = Operand::Imm(usual?),
            }
            Some(())
        })
    }

    fn setting(&mut self, setting: &Setting) -> Option<()> {
        match *setting {
            Setting::Word(word) => self.text.take(word)?,
            Setting::Flag(name, position, mask) => self.text.take(name).map(|()| self.add_bits(position, mask))?,
            Setting::Bits(name, ref bits, _) => {
                let fits = |digits: &Vec<i64>| {
                    digits.iter().enumerate().all(|(index, &digit)| {
                        digit == 0 || digit == 1 && bits.get(index).is_some_and(|bit| bit.mask != 0)
                    })
                };
                let digits = self.text.attempt(|text| text.take(name).and_then(|()| text.list().filter(fits)))?;
                bits.iter().zip(digits).for_each(|(bit, digit)| self.add_bits(bit.position, bit.mask * digit));
            }
            Setting::Number(name, position, notation, _) => {
                let value = self.text.attempt(|text| text.take(name).and_then(|()| notation.read(self.gpu, text)))?;
                self.operands[position] = Operand::Imm(value);
            }
        }
        Some(())
    }

    /// A compressed export names each of its two registers twice.
    fn compress(&mut self) {
        if self.format.desc.position(Role::Compr).is_some_and(|at| self.operands[at] != Operand::Imm(0)) {
            self.operands[2] = self.operands[3];
            self.operands[3..5].fill(reg::vgpr(0, 1).into());
        }
    }
}

fn float_bits(ty: Option<ValueType>, value: f64) -> i64 {
    let format = match ty {
        Some(ValueType::F16 | ValueType::V2F16 | ValueType::I16) => FloatFormat::Half,
        Some(ValueType::BF16 | ValueType::V2BF16) => FloatFormat::BFloat,
        Some(ValueType::F64 | ValueType::I64) => FloatFormat::Double,
        _ => FloatFormat::Single,
    };
    // The hardware's 1/(2π) is cut short, and not rounded.
    let is_inverse_two_pi = format == FloatFormat::BFloat && value == 0.159_154_94;
    if is_inverse_two_pi { 0x3e22 } else { format.encode(value) as i64 }
}
