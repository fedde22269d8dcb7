//! Turns the values that a rule names into the operands of an instruction.

use gmir::{Constraint, Inst, Opcode, Operand, PhysReg, Reg, Ty};
use gmir_isel::Arg;
use smallvec::SmallVec;

use super::{Cx, NEG, memory};
use crate::isa::op::{self, *};
use crate::isa::{class, reg};

/// A bundle can read two pairs of constants, so any two words are safe.
const MOST_CONSTANTS: usize = 2;
/// Chains of negations end here, so that selection stays linear.
const MOST_MODIFIERS: usize = 4;

/// What the sources of one instruction share.
#[derive(Default)]
struct Ports {
    literal: Option<u32>,
    constants: usize,
}

/// Emits an ALU instruction, into which it folds constants, parameters and the signs of floats.
pub(super) fn alu(cx: &mut Cx, opcode: Opcode, result: Reg, args: &[Arg]) {
    let Some(Format::Alu(format)) = op::format(opcode) else { unreachable!("the rules emit only ALU instructions") };
    let mut ports = Ports::default();
    let sources = args.iter().map(|&arg| source(cx, format, &mut ports, arg)).collect::<SmallVec<[_; 3]>>();
    insert_alu(cx, (opcode, format), result, &sources, ports.literal.unwrap_or(0));
}

/// Moves the parameter at this offset to a register.
pub(super) fn move_parameter(cx: &mut Cx, result: Reg, offset: u32) {
    insert_alu(cx, (MOV, Alu { sources: 1, reads_floats: true }), result, &[Source::parameter(offset)], 0);
}

fn insert_alu(cx: &mut Cx, (opcode, format): (Opcode, Alu), result: Reg, sources: &[Source], literal: u32) {
    let mut inputs: SmallVec<[Operand; 20]> = format.head().iter().map(|&field| field.into()).collect();
    for source in sources {
        inputs.extend([source.operand, Operand::Imm(source.neg.into()), Operand::Imm(0)]);
        inputs.extend(format.has_abs().then_some(Operand::Imm(source.abs.into())));
        inputs.push(Operand::Imm(source.constant));
    }
    inputs.extend(gmir::operands![1, reg::UNPREDICATED, i64::from(literal as i32), 0]);
    cx.insert(opcode, &[Operand::def(result)], &inputs);
}

#[derive(Clone, Copy)]
struct Source {
    operand: Operand,
    neg: bool,
    abs: bool,
    /// The number of its word in the constant buffers, or -1.
    constant: i64,
}

impl Source {
    fn new(operand: impl Into<Operand>) -> Source {
        Source { operand: operand.into(), neg: false, abs: false, constant: -1 }
    }

    fn parameter(offset: u32) -> Source {
        Source { constant: Alu::FIRST_CONSTANT + i64::from(offset / 4), ..Source::new(reg::CONSTANT) }
    }
}

fn source(cx: &mut Cx, format: Alu, ports: &mut Ports, arg: Arg) -> Source {
    let (mut neg, mut abs) = (arg.modifiers.intersects(NEG), false);
    let Some(mut value) = arg.operand.reg().map(|reg| cx.through_copies(reg)) else {
        let bits = arg.operand.imm().unwrap_or_default();
        return Source::new(ports.immediate(bits).map_or_else(|| in_register(cx, bits).into(), Operand::from));
    };
    for _ in (0..MOST_MODIFIERS).filter(|_| format.reads_floats) {
        let Some(def) = cx.func.def(value) else { break };
        match cx.func.opcode(def) {
            G_FNEG => neg ^= !abs,
            G_FABS if format.has_abs() => abs = true,
            _ => break,
        }
        value = cx.through_copies(cx.func.input(def, 0));
    }
    let immediate = cx.func.constant(value).and_then(|bits| ports.immediate(bits)).map(Source::new);
    let folded = immediate.or_else(|| ports.parameter(memory::parameter_offset(cx, value)?));
    Source { neg, abs, ..folded.unwrap_or(Source::new(value)) }
}

impl Ports {
    fn immediate(&mut self, value: i64) -> Option<PhysReg> {
        let bits = value as u32;
        let inline = reg::INLINE.into_iter().find_map(|(register, own)| (own == bits).then_some(register));
        inline.or_else(|| (*self.literal.get_or_insert(bits) == bits).then_some(reg::LITERAL))
    }

    fn parameter(&mut self, offset: u32) -> Option<Source> {
        self.constants += 1;
        (self.constants <= MOST_CONSTANTS).then(|| Source::parameter(offset))
    }
}

fn in_register(cx: &mut Cx, value: i64) -> Reg {
    compute(cx, MOV, &[value.into()])
}

/// Emits an ALU instruction into a new register.
pub(super) fn compute(cx: &mut Cx, opcode: Opcode, args: &[Arg]) -> Reg {
    let result = cx.func.new_reg(Ty::S32, Constraint::Class(class::WORD));
    alu(cx, opcode, result, args);
    result
}

/// Narrows the classes of the registers of a machine instruction to those that it takes, and ties what it ties.
pub(super) fn fit_classes(cx: &mut Cx, inst: Inst) {
    for (position, wanted) in cx.func.info(inst).operands.iter().enumerate() {
        let (Operand::Reg(reg, how), Some(class)) = (cx.func.operands(inst)[position], wanted.class) else { continue };
        if class == class::CHANNEL_X {
            cx.func.regs[reg].constraint = Constraint::Class(class);
            cx.func.set_operand(inst, position, Operand::Reg(reg, how.or_tied_to(wanted.tied_to)));
        }
    }
}
