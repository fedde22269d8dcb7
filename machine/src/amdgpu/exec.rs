//! Divergent control flow, as the scalar instructions that switch lanes off and on.
//!
//! Lanes go off only at the end of a block, in terminators, and come back only at its start. So all that lies between
//! runs for exactly the lanes that have come to the block, which is what lets the allocator put a copy anywhere there.

use gmir::analysis::SparseRegMap;
use gmir::pass::{RuleInfo, fired};
use gmir::{
    Block, Constraint, Error, Function, InsertPoint, Inst, Opcode, Operand, Pass, PassContext, Reg, RegFlags, RegUse,
    Result, Ty,
};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Desc, Subtarget};

type Lower = fn(&mut Lowering<'_>) -> Result<()>;

/// A pseudo instruction, the name and summary of its rule, and the code.
const RULES: [(Opcode, &str, &str, Lower); 6] = [
    (SI_IF, "if", "keeps the lanes of a condition, and notes the others", |it| it.enter_then()),
    (SI_ELSE, "else", "exchanges the active lanes for those that have waited", |it| it.enter_else()),
    (SI_IF_BREAK, "break", "adds the lanes that leave a loop to those that have left", |it| it.note_leavers()),
    (SI_LOOP, "loop", "goes round again with the lanes that have not left", |it| it.repeat()),
    (SI_WATERFALL_LOOP, "waterfall", "goes round again while a lane is active", |it| it.repeat_while_active()),
    (SI_END_CF, "end-cf", "switches the lanes that have waited on again", |it| it.rejoin()),
];

/// The pass `si-lower-control-flow`.
#[derive(Default)]
pub struct ExecLowering {
    pseudos: Vec<(Inst, usize)>,
    /// For each mask, how many `SI_END_CF` read it.
    endings: SparseRegMap<u32>,
}

impl Pass<Subtarget> for ExecLowering {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let rule_for = |inst| Some((inst, RULES.iter().position(|rule| rule.0 == func.opcode(inst))?));
        self.pseudos.clear();
        self.pseudos.extend(func.all_insts().filter_map(rule_for));
        self.endings.clear();
        for &(inst, _) in self.pseudos.iter().filter(|&&(inst, _)| func.opcode(inst) == SI_END_CF) {
            func.used_regs(inst).for_each(|mask| *self.endings.get_or_default(mask) += 1);
        }
        let mut last_wake = None;
        for &(inst, rule) in &self.pseudos {
            let (_, name, _, lower) = RULES[rule];
            let (target, endings, at) = (context.target, &self.endings, InsertPoint::Before(inst));
            lower(&mut Lowering { func, target, endings, last_wake: &mut last_wake, inst, at })?;
            fired(name, func, inst);
            func.erase(inst);
        }
        func.erase_dead_code();
        func.forget_erased_values();
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RULES.iter().map(|&(_, name, summary, _)| RuleInfo::new(name, summary)).collect()
    }
}

struct Lowering<'a> {
    func: &'a mut Function,
    target: &'a Subtarget,
    endings: &'a SparseRegMap<u32>,
    /// The last instruction that has been put at the start of a block to switch lanes on.
    last_wake: &'a mut Option<Inst>,
    inst: Inst,
    at: InsertPoint,
}

impl Lowering<'_> {
    fn enter_then(&mut self) -> Result<()> {
        let (waiting, [condition, skipped]) = (self.mask_result()?, self.inputs());
        let (exec, result) = (self.exec(), Operand::def(waiting));
        // Where the mask only ends the region, it may have the lanes that go on too.
        if self.endings.get(waiting) == Some(&self.func.use_count(waiting)) {
            self.emit(COPY, &[result], &[exec]);
        } else {
            self.emit(self.target.by_wave_size(S_ANDN2_B32, S_ANDN2_B64), &[result], &[exec, condition]);
        }
        self.change_exec([S_AND_B32_term, S_AND_B64_term], condition);
        self.emit(S_CBRANCH_EXECZ, &[], &[skipped]);
        Ok(())
    }

    fn enter_else(&mut self) -> Result<()> {
        let (done, [waiting, skipped]) = (self.mask_result()?, self.inputs());
        let waiting =
            self.on_entry(waiting).ok_or_else(|| self.refuse("the mask must be known as the block begins"))?;
        let block = self.block();
        let others = self.func.insts(block).filter(|&inst| inst != self.inst && Some(inst) != *self.last_wake);
        let may_lose_lanes = others.into_iter().any(|inst| self.target.writes_exec(self.func, inst));
        let entered = if may_lose_lanes { self.new_mask() } else { done };
        self.wake([S_OR_SAVEEXEC_B32, S_OR_SAVEEXEC_B64], Operand::def(entered), &[waiting]);
        if may_lose_lanes {
            self.emit(
                self.target.by_wave_size(S_AND_B32, S_AND_B64),
                &[Operand::def(done)],
                &[self.exec(), entered.into()],
            );
        }
        self.change_exec([S_XOR_B32_term, S_XOR_B64_term], done.into());
        self.emit(S_CBRANCH_EXECZ, &[], &[skipped]);
        Ok(())
    }

    fn note_leavers(&mut self) -> Result<()> {
        let (left, [mut condition, earlier]) = (self.mask_result()?, self.inputs());
        if !self.has_only_active_lanes(condition) {
            let leaving = self.new_mask();
            self.emit(
                self.target.by_wave_size(S_AND_B32, S_AND_B64),
                &[Operand::def(leaving)],
                &[self.exec(), condition],
            );
            condition = leaving.into();
        }
        self.emit(self.target.by_wave_size(S_OR_B32, S_OR_B64), &[Operand::def(left)], &[condition, earlier]);
        Ok(())
    }

    fn repeat(&mut self) -> Result<()> {
        let [left, header] = self.inputs();
        self.change_exec([S_ANDN2_B32_term, S_ANDN2_B64_term], left);
        self.emit(S_CBRANCH_EXECNZ, &[], &[header]);
        Ok(())
    }

    fn repeat_while_active(&mut self) -> Result<()> {
        self.emit(S_CBRANCH_EXECNZ, &[], &self.inputs::<1>());
        Ok(())
    }

    fn rejoin(&mut self) -> Result<()> {
        let ([waiting], opcodes) = (self.inputs(), [S_OR_B32, S_OR_B64]);
        match self.on_entry(waiting) {
            Some(waiting) => {
                self.wake(opcodes, Operand::Phys(self.target.exec(), RegUse::DEF), &[self.exec(), waiting])
            }
            None => self.change_exec(opcodes, waiting),
        }
        Ok(())
    }
}

/// Looking.
impl Lowering<'_> {
    fn block(&self) -> Block {
        self.func.block_of(self.inst)
    }

    fn exec(&self) -> Operand {
        self.target.exec().into()
    }

    fn refuse(&self, reason: &str) -> Error {
        Error::unsupported(self.func, self.inst, reason)
    }

    fn mask_result(&self) -> Result<Reg> {
        self.func.results(self.inst)[0].reg().ok_or_else(|| self.refuse("the result must be a virtual register"))
    }

    /// A mask may be read twice, so none keeps the flag `killed`.
    fn inputs<const N: usize>(&self) -> [Operand; N] {
        std::array::from_fn(|index| match self.func.inputs(self.inst)[index] {
            Operand::Reg(reg, how) => Operand::Reg(reg, RegUse { flags: how.flags - RegFlags::KILLED, ..how }),
            other => other,
        })
    }

    /// The same mask as it is known at the start of the block, unless the block computes it.
    fn on_entry(&self, mut mask: Operand) -> Option<Operand> {
        let is_local = |&def: &Inst| self.func.block_of(def) == self.block() && !self.func.opcode(def).is_phi();
        while let Some(def) = self.func.def(mask.reg()?).filter(is_local) {
            let source = self.func.inputs(def).first().filter(|_| self.func.opcode(def) == COPY);
            mask = *source.filter(|_| mask.reg_use().is_some_and(|how| how.sub == gmir::SubReg::WHOLE))?;
        }
        Some(mask)
    }

    /// A vector instruction clears the bits of the lanes that are off.
    fn has_only_active_lanes(&self, mask: Operand) -> bool {
        let is_compare = |def| {
            let is_vector = Desc::of(self.func.opcode(def)).is_some_and(|desc| desc.encoding.is_valu());
            is_vector && !self.func.has(def, gmir::Props::CONVERGENT) && self.func.block_of(def) == self.block()
        };
        mask.reg().and_then(|mask| self.func.def(mask)).is_some_and(is_compare)
    }
}

/// Building.
impl Lowering<'_> {
    fn new_mask(&mut self) -> Reg {
        self.func.new_reg(Ty::NONE, Constraint::Class(self.target.lane_mask_class()))
    }

    fn emit(&mut self, opcode: Opcode, results: &[Operand], inputs: &[Operand]) -> Inst {
        self.func.insert_machine(self.at, opcode, results, inputs, self.func.origin(self.inst))
    }

    /// The opcodes are for wave32 and wave64.
    fn change_exec(&mut self, [narrow, wide]: [Opcode; 2], mask: Operand) {
        let result = Operand::Phys(self.target.exec(), RegUse::DEF);
        self.emit(self.target.by_wave_size(narrow, wide), &[result], &[self.exec(), mask]);
    }

    /// Emits at the start of the block, after what has been put there before.
    fn wake(&mut self, [narrow, wide]: [Opcode; 2], result: Operand, inputs: &[Operand]) {
        let earlier = self.last_wake.filter(|&wake| self.func.block_of(wake) == self.block());
        let start = earlier.map_or_else(|| self.func.after_phis(self.block()), |wake| self.func.after(wake));
        let here = std::mem::replace(&mut self.at, start);
        *self.last_wake = Some(self.emit(self.target.by_wave_size(narrow, wide), &[result], inputs));
        self.at = here;
    }
}
