//! Whether an instruction has the number and kinds of operands that its opcode describes.

use super::{Verdict, require};
use crate::*;

/// Returns the type of each type index of the [signature](OpcodeInfo::signature).
#[inline]
pub(super) fn check(func: &Function, inst: Inst, info: &OpcodeInfo) -> Result<[Ty; 3], String> {
    let (results, mut inputs) = func.operands(inst).split_at(func.num_results(inst));
    while let [explicit @ .., last] = inputs
        && last.is_implicit()
    {
        inputs = explicit;
    }
    let mut matcher = Matcher { func, types: [Ty::NONE; 3] };
    match info.signature {
        "" => check_machine(info, results, inputs)?,
        signature => matcher.both(signature, results, inputs)?,
    }
    if let (true, [Operand::Intrinsic(callee), arguments @ ..]) = (func.opcode(inst).is_intrinsic(), inputs) {
        Matcher { func, types: [Ty::NONE; 3] }.both(
            func.isa.intrinsics[callee.index()].signature,
            results,
            arguments,
        )?;
    }
    if info.has(Props::GENERIC) {
        let is_whole = |operand: &Operand| !matches!(operand, Operand::Reg(_, how) if how.sub != SubReg::WHOLE);
        require!(results.iter().chain(inputs).all(is_whole), "a generic instruction names a part of a register");
        require!(
            results.iter().all(|result| result.reg().is_some()) || info.has(Props::CALL),
            "a result is not virtual"
        );
        let is_plain = |input: &Operand| input.defined_reg().is_none() && !input.is_implicit();
        require!(inputs.iter().all(is_plain), "an input is marked as a definition or as implicit");
    }
    Ok(matcher.types)
}

struct Matcher<'f> {
    func: &'f Function,
    types: [Ty; 3],
}

impl Matcher<'_> {
    #[inline]
    fn both(&mut self, signature: &str, results: &[Operand], inputs: &[Operand]) -> Verdict {
        let letters = signature.as_bytes();
        let Some(equals) = letters.iter().position(|&letter| letter == b'=') else { return Ok(()) };
        self.list(&letters[..equals], results, "results")?;
        self.list(&letters[equals + 1..], inputs, "inputs")
    }

    #[inline]
    fn list(&mut self, letters: &[u8], operands: &[Operand], what: &str) -> Verdict {
        let (fixed, repeated) = match letters {
            [fixed @ .., repeated, b'*'] => (fixed, Some(repeated)),
            _ => (letters, None),
        };
        let at_least = if repeated.is_some() { "at least " } else { "" };
        require!(
            operands.len() == fixed.len() || repeated.is_some() && operands.len() > fixed.len(),
            "the number of {what} is {}, but the opcode takes {at_least}{}",
            operands.len(),
            fixed.len()
        );
        for (index, &operand) in operands.iter().enumerate() {
            let letter = fixed.get(index).or(repeated).copied().unwrap_or(b'?');
            let (fits, kind) = match (letter, operand) {
                (b'0'..=b'2', Operand::Reg(reg, _)) => {
                    self.unify(usize::from(letter - b'0'), reg)?;
                    continue;
                }
                (b'r' | b'B' | b'W' | b'D' | b'Q', Operand::Reg(reg, _)) => self.size(letter, reg)?,
                (b'0'..=b'2' | b'r' | b'B' | b'W' | b'D' | b'Q', _) => (false, "a virtual register"),
                (b'i', _) => (operand.imm().is_some(), "an immediate"),
                (b'b', _) => (operand.block().is_some(), "a block"),
                (b'p', _) => (matches!(operand, Operand::IntPredicate(_) | Operand::FloatPredicate(_)), "a predicate"),
                _ => continue,
            };
            require!(fits, "number {} of the {what} must be {kind}", index + 1);
        }
        Ok(())
    }

    fn size(&self, letter: u8, reg: Reg) -> Result<(bool, &'static str), String> {
        let (func, ty) = (self.func, self.func.ty(reg));
        require!(!ty.is_none(), "{}", untyped(func, reg));
        let words = if ty == Ty::S1 { 0 } else { ty.bits().div_ceil(32) };
        Ok(match letter {
            // With banks, a uniform boolean is a word.
            b'B' => (words == 0 || ty == Ty::S32 && func.bank(reg).is_some(), "a boolean"),
            b'W' => (words == 1, "one word"),
            b'D' => (words == 2, "two words"),
            b'Q' => (words == 4, "four words"),
            _ => (true, ""),
        })
    }

    #[inline]
    fn unify(&mut self, index: usize, reg: Reg) -> Verdict {
        let (func, expected) = (self.func, &mut self.types[index]);
        match func.ty(reg) {
            Ty::NONE => return Err(untyped(func, reg)),
            ty if expected.is_none() => *expected = ty,
            ty => require!(ty == *expected, "{} has type {ty}, where {expected} is needed", func.reg_name(reg)),
        }
        Ok(())
    }
}

#[cold]
fn untyped(func: &Function, reg: Reg) -> String {
    let is_known = func.def(reg).is_some() || func.live_ins.iter().any(|live_in| live_in.reg == Some(reg));
    format!("{} {}", func.reg_name(reg), if is_known { "has no type" } else { "is never defined" })
}

fn check_machine(info: &OpcodeInfo, results: &[Operand], inputs: &[Operand]) -> Verdict {
    let (found, described) = (results.len() + inputs.len(), info.operands.len());
    let is_variadic = info.has(Props::VARIADIC);
    require!(
        found == described || is_variadic && found > described,
        "the number of operands is {found}, but the opcode takes {described}"
    );
    require!(
        results.len() == usize::from(info.num_defs) || is_variadic,
        "the number of results is {}, but the opcode takes {}",
        results.len(),
        info.num_defs
    );
    Ok(())
}
