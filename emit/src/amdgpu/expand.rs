//! Copies and the other pseudo instructions, as instructions that the GPU has.

use gmir::pass::{RuleInfo, fired};
use gmir::{
    Error, Function, Inst, Opcode, Operand, Pass, PassContext, PhysReg, Props, RegFlags, RegUse, Result, operands,
};
use gmir_amdgpu::code::Limits;
use gmir_amdgpu::field::modifier;
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::op::*;
use gmir_amdgpu::reg::{self, File, is_vector};
use gmir_amdgpu::{Desc, Feature, Mark, Role, Subtarget, ValueType, Writer, abi, sub};
use smallvec::SmallVec;

use super::inline_assembly::{self, Tools};

type Expand = fn(&mut Writer<'_>, Inst) -> Option<()>;

/// Each pseudo that is a terminator only to keep copies away, and what it is without that.
const TERMINATORS: [(Opcode, Opcode); 10] = [
    (S_AND_B32_term, S_AND_B32),
    (S_AND_B64_term, S_AND_B64),
    (S_ANDN2_B32_term, S_ANDN2_B32),
    (S_ANDN2_B64_term, S_ANDN2_B64),
    (S_OR_B32_term, S_OR_B32),
    (S_OR_B64_term, S_OR_B64),
    (S_XOR_B32_term, S_XOR_B32),
    (S_XOR_B64_term, S_XOR_B64),
    (S_MOV_B32_term, S_MOV_B32),
    (S_MOV_B64_term, S_MOV_B64),
];

/// Which opcodes a rule takes, its name and summary, and its code, which gives `None` for what it cannot expand.
type Rule = (fn(Opcode) -> bool, &'static str, &'static str, Expand);

const RULES: [Rule; 5] = [
    (
        |it| matches!(it, COPY | S_MOV_B64_IMM_PSEUDO | V_MOV_B64_PSEUDO),
        "move",
        "moves words, halves and the condition bit",
        copy,
    ),
    (|it| it == SI_PC_ADD_REL_OFFSET, "address", "adds a symbol's distance to the program counter", address),
    (|it| it == SI_RETURN, "return", "jumps to the return address", leave),
    (
        |it| matches!(Meaning::of(it), Some(Meaning::ReadElement | Meaning::WriteElement)),
        "element",
        "moves a word of a tuple by an index",
        element,
    ),
    (
        |it| {
            matches!(
                it,
                IMPLICIT_DEF
                    | KILL
                    | WAVE_BARRIER
                    | SI_MASKED_UNREACHABLE
                    | SCHED_BARRIER
                    | SCHED_GROUP_BARRIER
                    | IGLP_OPT
                    | FAKE_USE
            )
        },
        "nothing",
        "drops what only binds the compiler",
        |_, _| Some(()),
    ),
];

/// The pass `postrapseudos`. It leaves fences and soft waits to the passes that follow, and calls as llc has them.
#[derive(Default)]
pub struct Expansion {
    tools: Option<Tools>,
}

impl Pass<Subtarget> for Expansion {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(func)?;
        func.edit_each(|func, inst| match Desc::of(func.opcode(inst)) {
            Some(desc) if !desc.has(Mark::PSEUDO) => Ok(()),
            _ => self.expand(&mut Writer::before(func, context.target, inst), inst),
        })
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(RULES.iter().map(|&(_, name, summary, _)| (name, summary)).chain([inline_assembly::RULE]))
    }
}

impl Expansion {
    fn expand(&mut self, writer: &mut Writer<'_>, inst: Inst) -> Result<()> {
        let opcode = writer.func.opcode(inst);
        let refuse = |func: &Function| Error::unsupported(func, inst, "machine code cannot be made for this");
        if let Some(&(_, name, _, expand)) = RULES.iter().find(|rule| rule.0(opcode)) {
            expand(writer, inst).ok_or_else(|| refuse(writer.func))?;
            fired(name, writer.func, inst);
        } else if let Some(&(_, plain)) = TERMINATORS.iter().find(|pair| pair.0 == opcode) {
            writer.func.set_opcode(inst, plain);
            return Ok(());
        } else if opcode == INLINEASM {
            inline_assembly::expand(writer, inst, &mut self.tools)?;
        } else if Limits::are_named_by(opcode)
            || matches!(opcode, ATOMIC_FENCE | ASYNCMARK | WAIT_ASYNCMARK)
            || matches!(opcode, SI_CALL | SI_TCRETURN | SI_TCRETURN_GFX | SI_RETURN_TO_EPILOG)
        {
            return Ok(());
        } else if !writer.func.has(inst, Props::DEBUG) {
            return Err(refuse(writer.func));
        }
        writer.func.erase(inst);
        Ok(())
    }
}

fn copy(writer: &mut Writer<'_>, inst: Inst) -> Option<()> {
    let (to, source) = (writer.func.results(inst).first()?.phys()?, *writer.func.inputs(inst).first()?);
    let (bits, from) = (reg::bits(to), source.phys());
    let is_pair =
        |register| !is_vector(register) && reg::bits(register) == 64 && reg::decode(register).index.is_multiple_of(2);
    let fits = |value| ValueType::I64.is_inline(value) || ValueType::I64.fits_literal(value);
    match from {
        Some(from) if is_vector(from) && !is_vector(to) => return None,
        Some(from) if to == reg::SCC => {
            writer.run(if is_pair(from) { S_CMP_LG_U64 } else { S_CMP_LG_U32 }, &operands![source, 0])
        }
        Some(reg::SCC) if is_vector(to) => return None,
        Some(reg::SCC) => writer.set(if is_pair(to) { S_CSELECT_B64 } else { S_CSELECT_B32 }, to, &operands![1, 0]),
        Some(from) if bits == 16 || reg::bits(from) == 16 => copy_half(writer, to, from)?,
        Some(from) if reg::bits(from) != bits => return None,
        // A write to half of `$vcc` would leave its flag stale, and an aperture can only be read whole.
        _ if is_pair(to) && (from.is_some_and(is_pair) || source.imm().is_some_and(fits)) => {
            writer.set(S_MOV_B64, to, &[source])
        }
        Some(from) if bits > 32 && reg::file(from) == File::Special && ![reg::EXEC, reg::VCC].contains(&from) => {
            return None;
        }
        _ => return copy_words(writer, to, source),
    };
    Some(())
}

fn copy_words(writer: &mut Writer<'_>, to: PhysReg, source: Operand) -> Option<()> {
    let opcode = match (reg::file(to), source.phys().map(reg::file)) {
        (File::Agpr, Some(File::Vgpr)) => V_ACCVGPR_WRITE_B32_e64,
        (File::Agpr, _) if !writer.target.has(Feature::Gfx90a) => return None,
        (File::Agpr, Some(File::Agpr)) => V_ACCVGPR_MOV_B32,
        (File::Agpr, _) => V_ACCVGPR_WRITE_B32_e64,
        (File::Vgpr, Some(File::Agpr)) => V_ACCVGPR_READ_B32_e64,
        (File::Vgpr, _) => V_MOV_B32_e32,
        _ => S_MOV_B32,
    };
    let (words, goes_up) = (reg::bits(to) / 32, source.phys().is_some_and(|from| reg::overlap(from, to) && from < to));
    // Naming the whole source says that this word of it may be undefined.
    let whole = source
        .phys()
        .filter(|_| words > 1 && writer.func.header.tracks_liveness)
        .map(|from| Operand::Phys(from, RegUse::IMPLICIT));
    for word in (0..words).map(|word| if goes_up { words - 1 - word } else { word }) {
        let part = match source {
            Operand::Phys(from, how) => Operand::Phys(reg::word(from, word), RegUse::with(how.flags & RegFlags::UNDEF)),
            _ => Operand::Imm(i64::from((source.imm()? >> (32 * word)) as i32)),
        };
        writer.set(opcode, reg::word(to, word), &SmallVec::<[Operand; 2]>::from_iter([part].into_iter().chain(whole)));
    }
    Some(())
}

fn copy_half(writer: &mut Writer<'_>, to: PhysReg, from: PhysReg) -> Option<Inst> {
    (is_vector(to) && reg::bits(to) == 16 && writer.target.has_opcode(V_MOV_B16_t16_e64)).then_some(())?;
    let picks_high = !is_vector(from) && reg::decode(from).high_half;
    let source = if is_vector(from) {
        if reg::bits(from) == 16 { from } else { reg::lo16(from) }
    } else {
        reg::whole_words(from)
    };
    Some(writer.set(V_MOV_B16_t16_e64, to, &operands![if picks_high { modifier::OP_SEL_0 } else { 0 }, source, 0]))
}

/// A relocation counts from its own literal, which lies so many bytes past the address that `S_GETPC_B64` gives.
fn address(writer: &mut Writer<'_>, inst: Inst) -> Option<()> {
    let &[Operand::Phys(pair, _), low, high, ..] = writer.func.operands(inst) else { return None };
    writer.set(S_GETPC_B64, pair, &[]);
    // Since gfx12 the program counter has 48 bits, which it does not extend with their sign.
    let first = if writer.target.has(Feature::Gfx12) {
        writer.set(S_SEXT_I32_I16, reg::word(pair, 1), &[reg::word(pair, 1).into()]);
        8
    } else {
        4
    };
    for (word, opcode, symbol, distance) in [(0, S_ADD_U32, low, first), (1, S_ADDC_U32, high, first + 8)] {
        let symbol = match symbol {
            Operand::Global { target_flags, id, offset } => {
                Operand::Global { target_flags, id, offset: offset.checked_add(distance)? }
            }
            other => other.imm()?.into(),
        };
        writer.set(opcode, reg::word(pair, word), &[reg::word(pair, word).into(), symbol]);
    }
    Some(())
}

fn leave(writer: &mut Writer<'_>, inst: Inst) -> Option<()> {
    let address = Operand::Phys(abi::RETURN_ADDRESS, RegUse::with(RegFlags::UNDEF));
    writer.run(S_SETPC_B64_return, &[&[address], writer.func.inputs(inst)].concat());
    Some(())
}

/// The instruction names the word that the index counts from, and has the whole tuple as an implicit operand.
fn element(writer: &mut Writer<'_>, inst: Inst) -> Option<()> {
    const INDEXES_SOURCE: i64 = 1;
    const INDEXES_RESULT: i64 = 8;
    let (opcode, operands) = (writer.func.opcode(inst), writer.func.operands(inst));
    let (desc, tuple, result, second) = (Desc::of(opcode)?, operands[1].phys()?, operands[0].phys()?, operands[2]);
    let base = reg::word(tuple, sub::word_named(operands[desc.position(Role::Imm)?])?);
    let [read, written] = [RegUse::IMPLICIT, RegUse::IMPLICIT_DEF].map(|how| Operand::Phys(tuple, how));
    let [uses_index, undefined] =
        [(reg::M0, RegUse::IMPLICIT), (base, RegUse::with(RegFlags::UNDEF))].map(|(it, how)| Operand::Phys(it, how));
    match (Meaning::of(opcode)?, desc.position(Role::Src2).map(|index| operands[index])) {
        (Meaning::ReadElement, _) => {
            writer.run(S_SET_GPR_IDX_ON, &operands![second, INDEXES_SOURCE]);
            writer.set(V_MOV_B32_e32, result, &[undefined, read, uses_index]);
            writer.run(S_SET_GPR_IDX_OFF, &[])
        }
        (_, Some(index)) => {
            writer.run(S_SET_GPR_IDX_ON, &operands![index, INDEXES_RESULT]);
            writer.set(V_MOV_B32_e32, base, &[second, written, read, uses_index]);
            writer.run(S_SET_GPR_IDX_OFF, &[])
        }
        // llc wants the two tied, and after those that the opcode always has.
        _ if is_vector(tuple) => {
            let write = writer.run(V_MOVRELD_B32_e32, &[undefined, second]);
            let position = writer.func.operands(write).len() as u8;
            writer.func.push_input(write, written);
            writer.func.push_input(write, Operand::Phys(tuple, RegUse::IMPLICIT.or_tied_to(Some(position))));
            write
        }
        _ if desc.operands()[2].ty == ValueType::I64 => {
            let base = Operand::Phys(reg::sgpr(reg::decode(base).index, 2), RegUse::with(RegFlags::UNDEF));
            writer.run(S_MOVRELD_B64, &[base, second, written, read])
        }
        _ => writer.run(S_MOVRELD_B32, &[undefined, second, written, read]),
    };
    Some(())
}
