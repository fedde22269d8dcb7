//! Finding an instruction that its block has computed before.

use gmir::{Function, Inst, Operand, Packed, Props};

const SLOTS: usize = 1024;

/// A cache with one instruction for each hash. A collision only loses a chance, and every hit is compared in full, so
/// the table needs neither probing nor upkeep when instructions change.
pub(crate) struct CommonValues {
    slots: Box<[Packed<Inst>; SLOTS]>,
}

impl Default for CommonValues {
    fn default() -> Self {
        CommonValues { slots: Box::new([Packed::NONE; SLOTS]) }
    }
}

impl CommonValues {
    pub fn clear(&mut self) {
        self.slots.fill(Packed::NONE);
    }

    /// Replaces `inst` by its twin, or else remembers it. Instructions must come in the order of their block.
    #[inline]
    pub fn reuse_earlier(&mut self, func: &mut Function, inst: Inst) -> bool {
        let impure =
            Props::LOAD | Props::STORE | Props::SIDE_EFFECTS | Props::CONVERGENT | Props::TERMINATOR | Props::CALL;
        let info = func.info(inst);
        if info.has(impure) || !info.has(Props::GENERIC) || func.opcode(inst) == gmir::op::G_FREEZE {
            return false;
        }
        let slot = &mut self.slots[hash(func, inst)];
        let Some(twin) = slot.get().filter(|&earlier| earlier != inst && are_twins(func, earlier, inst)) else {
            *slot = Packed::some(inst);
            return false;
        };
        func.set_flags(twin, func.flags(twin) & func.flags(inst));
        for index in 0..func.num_results(inst) {
            func.replace_reg(func.result(inst, index), func.result(twin, index));
        }
        func.erase(inst);
        true
    }
}

fn hash(func: &Function, inst: Inst) -> usize {
    let seed = u64::from(func.opcode(inst).0) << 16 | u64::from(func.ty(func.result(inst, 0)).bits());
    let hash = func.inputs(inst).iter().fold(seed, |hash, input| {
        let word = match *input {
            Operand::Reg(reg, _) => reg.raw().into(),
            Operand::Imm(value) => value as u64,
            Operand::Float(_, bits) => bits,
            Operand::Intrinsic(intrinsic) => intrinsic.0.into(),
            _ => 0,
        };
        (hash.rotate_left(32) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    (hash >> (64 - SLOTS.ilog2())) as usize
}

fn are_twins(func: &Function, earlier: Inst, inst: Inst) -> bool {
    let shapes = |inst| func.defined_regs(inst).map(|reg| (func.ty(reg), func.constraint(reg)));
    func.opcode(earlier) == func.opcode(inst)
        && func.inputs(earlier) == func.inputs(inst)
        && func.is_placed(earlier)
        && func.block_of(earlier) == func.block_of(inst)
        && shapes(earlier).eq(shapes(inst))
}
