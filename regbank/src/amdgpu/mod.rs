//! The three bank passes for AMD GPUs.

mod bit_field;
mod condition;
mod integer;
mod masks;
mod memory;
mod rules;
mod waterfall;

use gmir::pass::RuleInfo;
use gmir::{Bank, Builder, Function, Inst, Opcode, Operand, Pass, PassContext, Reg, RegClass, RegUse, Result};
use gmir_amdgpu::{ISA, Subtarget, bank, intrinsic, op, reg};

use self::condition::Condition;
use crate::divergence::{self, DivergenceEngine};
use crate::legalize::{BankRules, LegalizeEngine, Query, Table};
use crate::{WaveTarget, select};

type Emitter<'a> = crate::legalize::Emitter<'a, Subtarget>;

impl WaveTarget for Subtarget {
    const SCALAR: Bank = bank::SGPR;
    const VECTOR: Bank = bank::VGPR;
    const MASK: Bank = bank::VCC;

    fn mask_class(&self) -> RegClass {
        self.lane_mask_class()
    }

    fn copy_to_active_lanes(&self, builder: &mut Builder<'_>, result: Reg, value: Reg) {
        builder.inst(op::COPY, &[result], &[value.into(), Operand::Phys(reg::EXEC, RegUse::IMPLICIT)]);
    }

    #[inline]
    fn wakes_lanes(func: &Function, inst: Inst) -> bool {
        use intrinsic::{END_CF, INIT_EXEC, INIT_EXEC_FROM_INPUT, INIT_WHOLE_WAVE};
        func.opcode(inst).is_intrinsic()
            && matches!(func.intrinsic(inst), Some(END_CF | INIT_EXEC | INIT_EXEC_FROM_INPUT | INIT_WHOLE_WAVE))
    }
}

impl BankRules for Subtarget {
    type Condition = Condition;

    const READ_ANY_LANE: Opcode = op::G_AMDGPU_READANYLANE;
    const BOOLEAN_TO_MASK: Opcode = op::G_AMDGPU_COPY_VCC_SCC;
    const MASK_TO_BOOLEAN: Opcode = op::G_AMDGPU_COPY_SCC_VCC;

    #[inline]
    fn table() -> &'static Table<Subtarget> {
        &rules::TABLE
    }

    #[inline]
    fn holds(condition: Condition, query: &mut Query<'_, Subtarget>, inst: Inst) -> bool {
        condition.holds(query, inst)
    }

    fn waterfall(&self, func: &mut Function, inst: Inst, inputs: &[usize]) -> Result<()> {
        waterfall::enclose(self, func, inst, inputs)
    }
}

/// Turns boolean phis into lane masks, and saves the values that leave divergent loops.
#[derive(Default)]
pub struct DivergenceLowering(DivergenceEngine);

impl Pass<Subtarget> for DivergenceLowering {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        self.0.run(func, context)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        divergence::rules()
    }
}

/// Puts uniform values in scalar registers and divergent ones in vector registers.
#[derive(Default)]
pub struct RegBankSelect;

impl Pass<Subtarget> for RegBankSelect {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        gmir::convergence::drop_tokens(func);
        select::select_banks(func, context);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        select::rules()
    }
}

/// Leaves only operations that their unit has.
#[derive(Default)]
pub struct RegBankLegalize(LegalizeEngine);

impl Pass<Subtarget> for RegBankLegalize {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        self.0.run(func, context)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        rules::TABLE.list(&ISA)
    }
}

/// `implicit-def dead $scc`, which nearly every scalar instruction has.
const CLOBBERS_SCC: Operand =
    Operand::Phys(reg::SCC, RegUse::with(RegUse::IMPLICIT_DEF.flags.union(gmir::RegFlags::DEAD)));
