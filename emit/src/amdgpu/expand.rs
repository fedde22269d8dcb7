//! Copies and the other pseudo instructions, as instructions that the GPU has.

use gmir::pass::{RuleInfo, fired};
use gmir::{
    Error, Function, InsertPoint, Inst, Opcode, Operand, Pass, PassContext, PhysReg, Props, RegFlags, RegUse, Result,
};
use gmir_amdgpu::field::modifier;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Mark, Subtarget, ValueType, abi, reg};
use smallvec::SmallVec;

use super::view::{is_vgpr, whole_words};

type Expand = fn(&mut Site<'_>) -> Option<()>;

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

/// The opcodes, the name and summary of their rule, and the code. It gives `None` for what it cannot expand.
const RULES: [(&[Opcode], &str, &str, Expand); 4] = [
    (&[COPY, S_MOV_B64_IMM_PSEUDO, V_MOV_B64_PSEUDO], "move", "moves words, halves and the condition bit", |it| {
        it.copy()
    }),
    (&[SI_PC_ADD_REL_OFFSET], "address", "adds a symbol's distance to the program counter", |it| it.address()),
    (&[SI_RETURN], "return", "jumps to the return address", |it| it.leave()),
    (
        &[IMPLICIT_DEF, KILL, WAVE_BARRIER, SI_MASKED_UNREACHABLE, INLINEASM],
        "nothing",
        "drops what only binds the compiler",
        |it| it.vanish(),
    ),
];

/// The pass `postrapseudos`. It leaves fences and soft waits to the passes that follow.
#[derive(Default)]
pub struct Expansion;

impl Pass<Subtarget> for Expansion {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        super::require_allocated(context.target, func)?;
        let is_pseudo = |opcode| Desc::of(opcode).is_none_or(|desc| desc.has(Mark::PSEUDO));
        for inst in Vec::from_iter(func.all_insts().filter(|&inst| is_pseudo(func.opcode(inst)))) {
            let opcode = func.opcode(inst);
            let refuse = |func: &Function| Error::unsupported(func, inst, "machine code cannot yet be made for this");
            if let Some(&(_, name, _, expand)) = RULES.iter().find(|rule| rule.0.contains(&opcode)) {
                expand(&mut Site { func, target: context.target, inst }).ok_or_else(|| refuse(func))?;
                fired(name, func, inst);
                func.erase(inst);
            } else if let Some(&(_, plain)) = TERMINATORS.iter().find(|pair| pair.0 == opcode) {
                func.set_opcode(inst, plain);
            } else if func.has(inst, Props::DEBUG) {
                func.erase(inst);
            } else if !matches!(opcode, ATOMIC_FENCE | S_WAITCNT_soft) {
                return Err(refuse(func));
            }
        }
        super::branches::fall_through(func);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RULES.iter().map(|&(_, name, summary, _)| RuleInfo::new(name, summary)).collect()
    }
}

struct Site<'a> {
    func: &'a mut Function,
    target: &'a Subtarget,
    inst: Inst,
}

impl Site<'_> {
    fn emit(&mut self, opcode: Opcode, result: Option<PhysReg>, inputs: &[Operand]) -> Option<()> {
        let (result, origin) = (result.map(|result| Operand::Phys(result, RegUse::DEF)), self.func.origin(self.inst));
        self.func.insert_machine(InsertPoint::Before(self.inst), opcode, result.as_slice(), inputs, origin);
        Some(())
    }

    fn copy(&mut self) -> Option<()> {
        let (to, source) = (self.func.results(self.inst).first()?.phys()?, *self.func.inputs(self.inst).first()?);
        let (bits, from, [zero, one]) = (reg::bits(to), source.phys(), [0, 1].map(Operand::Imm));
        let is_pair =
            |register| !is_vgpr(register) && reg::bits(register) == 64 && reg::decode(register).index.is_multiple_of(2);
        let fits = |value| ValueType::I64.is_inline(value) || ValueType::I64.fits_literal(value);
        match from {
            Some(from) if is_vgpr(from) && !is_vgpr(to) => None,
            Some(from) if to == reg::SCC => {
                self.emit(if is_pair(from) { S_CMP_LG_U64 } else { S_CMP_LG_U32 }, None, &[source, zero])
            }
            Some(reg::SCC) if is_vgpr(to) => None,
            Some(reg::SCC) => {
                self.emit(if is_pair(to) { S_CSELECT_B64 } else { S_CSELECT_B32 }, Some(to), &[one, zero])
            }
            Some(from) if bits == 16 || reg::bits(from) == 16 => self.copy_half(to, from),
            Some(from) if reg::bits(from) != bits => None,
            // A write to half of `$vcc` would leave its flag stale, and an aperture can only be read whole.
            _ if is_pair(to) && (from.is_some_and(is_pair) || source.imm().is_some_and(fits)) => {
                self.emit(S_MOV_B64, Some(to), &[source])
            }
            Some(from)
                if bits > 32 && reg::file(from) == reg::File::Special && ![reg::EXEC, reg::VCC].contains(&from) =>
            {
                None
            }
            _ => self.copy_words(to, source),
        }
    }

    fn copy_words(&mut self, to: PhysReg, source: Operand) -> Option<()> {
        let (words, opcode) = (reg::bits(to) / 32, if is_vgpr(to) { V_MOV_B32_e32 } else { S_MOV_B32 });
        let goes_up = source.phys().is_some_and(|from| reg::overlap(from, to) && from < to);
        (0..words).map(|word| if goes_up { words - 1 - word } else { word }).try_for_each(|word| {
            let part = match source {
                Operand::Phys(from, how) => {
                    Operand::Phys(reg::word(from, word), RegUse::with(how.flags & RegFlags::UNDEF))
                }
                _ => Operand::Imm(i64::from((source.imm()? >> (32 * word)) as i32)),
            };
            // Naming the whole source says that this word of it may be undefined.
            let whole = source.phys().filter(|_| words > 1).map(|from| Operand::Phys(from, RegUse::IMPLICIT));
            let inputs = SmallVec::<[Operand; 2]>::from_iter([part].into_iter().chain(whole));
            self.emit(opcode, Some(reg::word(to, word)), &inputs)
        })
    }

    fn copy_half(&mut self, to: PhysReg, from: PhysReg) -> Option<()> {
        (is_vgpr(to) && reg::bits(to) == 16 && self.target.has_opcode(V_MOV_B16_t16_e64)).then_some(())?;
        let picks_high = !is_vgpr(from) && reg::decode(from).high_half;
        let source =
            if is_vgpr(from) { if reg::bits(from) == 16 { from } else { reg::lo16(from) } } else { whole_words(from) };
        let modifiers = Operand::Imm(if picks_high { modifier::OP_SEL_0 } else { 0 });
        self.emit(V_MOV_B16_t16_e64, Some(to), &[modifiers, source.into(), Operand::Imm(0)])
    }

    /// A relocation counts from its own literal, which lies so many bytes past the address that `S_GETPC_B64` gives.
    fn address(&mut self) -> Option<()> {
        let (pair, &[low, high, ..]) = (self.func.results(self.inst)[0].phys()?, self.func.inputs(self.inst)) else {
            return None;
        };
        self.emit(S_GETPC_B64, Some(pair), &[])?;
        for (word, opcode, symbol, distance) in [(0, S_ADD_U32, low, 4), (1, S_ADDC_U32, high, 12)] {
            let Operand::Global { target_flags, id, offset } = symbol else { return None };
            let (part, symbol) =
                (reg::word(pair, word), Operand::Global { target_flags, id, offset: offset.checked_add(distance)? });
            self.emit(opcode, Some(part), &[part.into(), symbol])?;
        }
        Some(())
    }

    fn leave(&mut self) -> Option<()> {
        let address = Operand::Phys(abi::RETURN_ADDRESS, RegUse::with(RegFlags::UNDEF));
        let inputs = SmallVec::<[Operand; 8]>::from_iter([address].iter().chain(self.func.inputs(self.inst)).copied());
        self.emit(S_SETPC_B64_return, None, &inputs)
    }

    fn vanish(&mut self) -> Option<()> {
        let is_text = |operand: &Operand| matches!(*operand, Operand::External { name, .. } if !self.func.symbol(name).trim_matches('"').is_empty());
        (!self.func.operands(self.inst).iter().any(is_text)).then_some(())
    }
}
