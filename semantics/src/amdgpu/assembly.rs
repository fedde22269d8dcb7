//! Inline assembly, as far as it is made of plain arithmetic instructions.
//!
//! Each statement becomes a machine instruction whose meaning [`ops`] knows. Its operands may be `$N` and numbers.

use gmir::{FloatFormat, Function, InsertPoint, Operand, OriginId, Props, RegUse};
use gmir_amdgpu::meaning::{Meaning, Packing};
use gmir_amdgpu::{Desc, Encoding, ISA, Role, Subtarget, ValueType, reg};

use super::ops;
use super::site::Site;
use crate::float::FloatMode;
use crate::machine::{Context, LaneView};
use crate::{Lane, Value, Word};

pub(super) struct Assembly {
    /// The positions of an output and of the input that is tied to it.
    ties: Vec<[usize; 2]>,
    statements: Vec<Statement>,
}

struct Statement {
    op: ops::Op,
    is_scalar: bool,
    operands: Vec<Binding>,
}

#[derive(Clone, Copy)]
enum Binding {
    /// A position among the operands of the `INLINEASM`.
    Operand(usize),
    Constant(i64),
    /// A register that the instruction names implicitly. It does not outlast the statement.
    Scratch,
}

impl Assembly {
    pub fn decode(subtarget: &Subtarget, site: &Site<'_>) -> Option<Assembly> {
        let Operand::External { name, .. } = site.operand(0)? else { return None };
        // After the text and its options, each `$N` is a word that describes it and then its registers.
        let (mut groups, mut ties, mut position) = (Vec::new(), Vec::new(), 2);
        while let Some(word) = site.imm(position) {
            if word as u32 >> 31 == 1 {
                ties.push([*groups.get((word >> 16 & 0x7fff) as usize)?, position + 1]);
            }
            groups.push(position + 1);
            position += 1 + (word >> 3 & 0x1fff) as usize;
        }
        let text = site.func.symbol(name).trim_matches('"').replace("\\0A", "\n").replace("\\09", " ");
        let lines = text.lines().filter_map(|line| line.split(';').next()).map(str::trim);
        let lines =
            lines.filter(|line| !line.is_empty() && !line.starts_with("s_nop") && !line.starts_with("s_waitcnt"));
        let statements = lines.map(|line| Statement::parse(subtarget, line, &groups)).collect::<Option<_>>()?;
        Some(Assembly { ties, statements })
    }

    pub fn execute(&self, cx: &mut Context<'_>) {
        let active = cx.active;
        for &[output, input] in &self.ties {
            for offset in (0..cx.width(output)).step_by(32) {
                let copy = |lane: &mut LaneView<'_>| lane.write_part(output, offset, lane.read_part(input, offset, 32));
                if cx.is_uniform(output) { copy(&mut cx.scalar()) } else { cx.for_lanes(active, copy) }
            }
        }
        for Statement { op, is_scalar, operands } in &self.statements {
            let run = |lane: &mut LaneView<'_>| op.apply(&mut Bound { lane, operands });
            if *is_scalar { run(&mut cx.scalar()) } else { cx.for_lanes(active, run) }
        }
    }
}

impl Statement {
    fn parse(subtarget: &Subtarget, line: &str, groups: &[usize]) -> Option<Statement> {
        let (mnemonic, rest) = line.split_once(char::is_whitespace)?;
        let name = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64").to_ascii_uppercase();
        let opcode = ISA.opcode_named(&format!("{name}_e64")).or_else(|| ISA.opcode_named(&name))?;
        let (desc, info, mut words) = (Desc::of(opcode)?, ISA.opcode(opcode), rest.split(',').map(str::trim));
        let bind = |operand: &gmir_amdgpu::OperandDesc| match operand.role {
            _ if let Some(result) = operand.tied_to => {
                Some(Binding::Operand(groups.get(usize::from(result)).copied()?))
            }
            Role::Vdst | Role::Sdst | Role::Src0 | Role::Src1 | Role::Src2 => {
                Binding::parse(words.next()?, operand.ty, groups)
            }
            Role::Src0Modifiers | Role::Src1Modifiers | Role::Src2Modifiers if desc.encoding == Encoding::Vop3p => {
                Some(Binding::Constant(gmir_amdgpu::field::modifier::OP_SEL_1))
            }
            _ => Some(Binding::Constant(0)),
        };
        let mut operands = desc.operands().iter().map(bind).collect::<Option<Vec<_>>>()?;
        let reads_flag = info.implicit_uses.iter().any(|&register| matches!(register, reg::SCC | reg::VCC));
        let is_mixed = matches!(Meaning::of(opcode), Some(Meaning::Compute(it)) if it.packing == Packing::Mixed);
        if words.next().is_some() || reads_flag || info.has(Props::TERMINATOR) || is_mixed {
            return None;
        }

        let mut func = Function::new(&ISA, "");
        let block = func.new_block(None);
        func.append_block(block);
        let stand_in = |binding: &Binding| {
            if let &Binding::Constant(value) = binding { Operand::Imm(value) } else { Operand::NoReg }
        };
        let (results, inputs) = operands.split_at(info.num_defs.into());
        let implicit = info.implicit_defs.iter().map(|&register| Operand::Phys(register, RegUse::IMPLICIT_DEF));
        let (results, inputs) =
            (Vec::from_iter(results.iter().map(stand_in)), Vec::from_iter(inputs.iter().map(stand_in).chain(implicit)));
        let inst = func.insert(InsertPoint::End(block), opcode, &results, &inputs, OriginId::NONE);
        operands.resize(func.operands(inst).len(), Binding::Scratch);
        Some(Statement {
            op: ops::Op::decode(subtarget, &func, inst)?,
            is_scalar: desc.encoding == Encoding::Salu,
            operands,
        })
    }
}

impl Binding {
    fn parse(word: &str, ty: ValueType, groups: &[usize]) -> Option<Binding> {
        if let Some(number) = word.strip_prefix('$') {
            return Some(Binding::Operand(*groups.get(number.trim_matches(['{', '}']).parse::<usize>().ok()?)?));
        }
        let integer = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i64::from_str_radix(digits, 16));
        let format = match ty {
            ValueType::F16 => FloatFormat::Half,
            ValueType::F64 | ValueType::I64 => FloatFormat::Double,
            _ => FloatFormat::Single,
        };
        integer.ok().or_else(|| Some(format.encode(word.parse().ok()?) as i64)).map(Binding::Constant)
    }
}

/// The operands of one statement.
struct Bound<'a, 'l> {
    lane: &'a mut LaneView<'l>,
    operands: &'a [Binding],
}

impl Lane for Bound<'_, '_> {
    type Value = Word;

    fn index(&self) -> u32 {
        self.lane.index()
    }

    fn float_mode(&self) -> FloatMode {
        self.lane.float_mode()
    }

    fn width(&self, operand: usize) -> u32 {
        if let Binding::Operand(position) = self.operands[operand] { self.lane.width(position) } else { 64 }
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Word {
        match self.operands[operand] {
            Binding::Operand(position) => self.lane.read_part(position, offset, width),
            Binding::Constant(value) => Word::signed_constant(width, value >> offset.min(63)),
            Binding::Scratch => Word::undefined(width),
        }
    }

    fn write_part(&mut self, operand: usize, offset: u32, value: Word) {
        if let Binding::Operand(position) = self.operands[operand] {
            self.lane.write_part(position, offset, value);
        }
    }

    fn read_mask_bit(&self, operand: usize) -> Word {
        match self.operands[operand] {
            Binding::Operand(position) => self.lane.read_mask_bit(position),
            _ => self.read_part(operand, self.index(), 1),
        }
    }

    fn write_mask_bit(&mut self, operand: usize, bit: Word) {
        if let Binding::Operand(position) = self.operands[operand] {
            self.lane.write_mask_bit(position, bit);
        }
    }
}
