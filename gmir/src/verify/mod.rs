//! The verifier. It runs on every input, so that passes can take operand kinds, types and SSA form for granted.

mod control_flow;
mod forms;
mod signature;
mod types;

use index_vec::IndexVec;

use crate::analysis::{Analyses, Dominators, FormCache};
use crate::*;

/// What is wrong with an instruction.
pub type Verdict = Result<(), String>;

/// Returns the message as a [`Verdict`] unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

/// Checks functions. It holds only buffers.
#[derive(Default)]
pub struct Verifier {
    /// Where the walk has met the definition of each register.
    defined_in: IndexVec<Reg, Packed<Block>>,
    edges: control_flow::Edges,
    /// Of plain instructions that have passed all checks, and of others that have passed those of their operands.
    right_forms: FormCache<()>,
    right_operands: FormCache<()>,
    /// The family of targets and the stage for which those are right.
    forms_are_for: Option<(&'static str, Stage)>,
}

impl Verifier {
    /// Checks the rules of the IR, those of the function's [`Stage`], and the target's own.
    pub fn verify(&mut self, func: &Function, target: &impl Target, analyses: &mut Analyses) -> Result<()> {
        let (cfg, dominators) = analyses.dominators(func);
        self.defined_in.clear();
        self.defined_in.resize(func.regs.len(), Packed::NONE);
        for (phys, reg) in func.live_ins.iter().filter_map(|live_in| Some((live_in.phys, live_in.reg?))) {
            if let Constraint::Class(class) = func.constraint(reg)
                && func.isa.classes[class.index()].bits.div_ceil(32) != (func.isa.phys_reg_bits)(phys).div_ceil(32)
            {
                let message =
                    format!("the class of the live-in {} has not the size of its register", func.reg_name(reg));
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            if func.def(reg).is_none() {
                self.defined_in[reg] = func.entry().into();
            }
        }
        self.edges.start(func);
        let situation = (func.isa.name, func.stage);
        if self.forms_are_for.replace(situation).is_some_and(|earlier| earlier != situation) {
            self.right_forms.clear();
            self.right_operands.clear();
        }
        // In this order a definition is met before the uses that it dominates.
        for &block in cfg.order() {
            let dominators = cfg.is_reachable(block).then_some(dominators);
            self.block(func, target, block, dominators)?;
        }
        for &block in cfg.order() {
            self.edges.check(func, block)?;
            for phi in func.phis(block) {
                for (reg, from) in func.incoming(phi) {
                    let verdict = self.reaches(func, reg, from, cfg.is_reachable(from).then_some(dominators));
                    verdict
                        .or_else(|message| if reads_undef(func, phi, reg) { Ok(()) } else { Err(message) })
                        .map_err(|message| Error::invalid(func, phi, message))?;
                }
            }
        }
        convergence::verify_tokens(func)
    }

    #[inline(never)]
    fn block(
        &mut self,
        func: &Function,
        target: &impl Target,
        block: Block,
        dominators: Option<&Dominators>,
    ) -> Result<()> {
        let mut has_ended = false;
        for inst in func.insts(block) {
            let is_known =
                !has_ended && forms::of(func, inst).is_some_and(|form| self.right_forms.get(&form).is_some());
            if is_known && self.define_plainly(func, inst, block, dominators) {
                continue;
            }
            self.unknown_form(func, target, inst, dominators)?;
            has_ended |= func.has(inst, Props::TERMINATOR);
        }
        Ok(())
    }

    /// Takes note of a plain instruction's result, if it is new and all that the instruction reads reaches it.
    #[inline(always)]
    fn define_plainly(&mut self, func: &Function, inst: Inst, block: Block, dominators: Option<&Dominators>) -> bool {
        let Some(plain) = func.plain(inst) else { return false };
        let ([a, b, c], here) = (plain.padded_reads.map(|reg| self.defined_in[reg]), Packed::some(block));
        let dominates =
            |home: Packed<Block>| home.get().zip(dominators).is_some_and(|(home, it)| it.dominates(home, block));
        let is_right =
            (a == here && b == here && c == here || plain.reads().is_empty() || [a, b, c].into_iter().all(dominates))
                && self.defined_in[plain.result] == Packed::NONE;
        if is_right {
            self.defined_in[plain.result] = here;
        }
        is_right
    }

    #[inline(never)]
    fn unknown_form(
        &mut self,
        func: &Function,
        target: &impl Target,
        inst: Inst,
        dominators: Option<&Dominators>,
    ) -> Result<()> {
        let verdict = self.instruction(func, inst, func.block_of(inst), dominators);
        verdict.and_then(|()| target.verify(func, inst)).map_err(|message| Error::invalid(func, inst, message))?;
        if let Some(form) = forms::of(func, inst) {
            self.right_forms.insert(form, ());
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, func: &Function, inst: Inst, block: Block, dominators: Option<&Dominators>) -> Verdict {
        let (opcode, info) = (func.opcode(inst), func.info(inst));
        control_flow::check_place(func, inst, info)?;
        // The operands of a machine instruction are only counted, which is quicker than looking them up.
        let form = if info.signature.is_empty() { None } else { forms::of_operands(func, inst) };
        if form.is_none_or(|form| self.right_operands.get(&form).is_none()) {
            types::check(func, inst, signature::check(func, inst, info)?)?;
            form.into_iter().for_each(|form| self.right_operands.insert(form, ()));
        }
        require!(
            !(func.stage.selected && !func.stage.failed && info.has(Props::GENERIC)),
            "a selected function has a generic instruction"
        );
        if info.has(Props::DEBUG) {
            return Ok(());
        }
        // Inputs first, so that an instruction cannot read its own result.
        for operand in func.operands(inst).iter().rev() {
            let &Operand::Reg(reg, how) = operand else { continue };
            if how.is_def() {
                require!(self.defined_in[reg].get().is_none(), "{} is defined twice", func.reg_name(reg));
                self.defined_in[reg] = Packed::some(block);
                check_home(func, reg)?;
            } else if self.defined_in[reg] != Packed::some(block)
                && !opcode.is_phi()
                && !(how.flags.contains(RegFlags::UNDEF) && func.ty(reg).is_none())
            {
                self.reaches(func, reg, block, dominators)?;
            }
        }
        Ok(())
    }

    /// Whether a definition that has been met is on every path to `block`. An unreachable block has no `dominators`.
    #[inline]
    fn reaches(&self, func: &Function, reg: Reg, block: Block, dominators: Option<&Dominators>) -> Verdict {
        match (self.defined_in[reg].get(), dominators) {
            (Some(home), Some(dominators)) if dominators.dominates(home, block) => Ok(()),
            (Some(_), None) => Ok(()),
            (None, _) if func.def(reg).is_none() => Err(format!("{} is never defined", func.reg_name(reg))),
            _ => Err(format!("the definition of {} is not on every path to this use", func.reg_name(reg))),
        }
    }
}

/// A register needs what its stage has decided.
#[inline]
fn check_home(func: &Function, reg: Reg) -> Verdict {
    let Stage { banks_selected, selected, failed, .. } = func.stage;
    match func.constraint(reg) {
        Constraint::Class(_) => return Ok(()),
        _ if failed => return Ok(()),
        _ if selected => return Err(format!("{} has no register class in a selected function", func.reg_name(reg))),
        Constraint::None => require!(!banks_selected, "{} has no bank after bank selection", func.reg_name(reg)),
        Constraint::Bank(_) => {}
    }
    // A convergence token has no type.
    let is_token = || func.def(reg).is_some_and(|def| func.has(def, Props::CONVERGENT));
    require!(!func.ty(reg).is_none() || is_token(), "{} has no type", func.reg_name(reg));
    Ok(())
}

fn reads_undef(func: &Function, inst: Inst, reg: Reg) -> bool {
    let is_undef =
        |input: &Operand| matches!(*input, Operand::Reg(r, how) if r == reg && how.flags.contains(RegFlags::UNDEF));
    func.inputs(inst).iter().any(is_undef)
}
