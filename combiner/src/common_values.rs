//! Finding an instruction that its block has computed before.

use gmir::{Function, Inst, Operand, Packed, Plain, Props};

const SLOTS: usize = 1024;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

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
    #[inline(always)]
    pub fn reuse_earlier(&mut self, func: &mut Function, inst: Inst) -> bool {
        let impure =
            Props::LOAD | Props::STORE | Props::SIDE_EFFECTS | Props::CONVERGENT | Props::TERMINATOR | Props::CALL;
        if func.has(inst, impure) || !func.has(inst, Props::GENERIC) || func.opcode(inst) == gmir::op::G_FREEZE {
            return false;
        }
        let slot = &mut self.slots[hash(func, inst)];
        let Some(twin) =
            slot.get().filter(|&earlier| may_be_twins(func, earlier, inst) && are_twins(func, earlier, inst))
        else {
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

#[inline(always)]
fn hash(func: &Function, inst: Inst) -> usize {
    let hash = match func.plain(inst) {
        Some(&Plain { padded_reads, has_only_regs: true, .. }) if func.opcode(inst) != gmir::op::G_IMPLICIT_DEF => {
            let [a, b, c] = padded_reads.map(|reg| u64::from(reg.raw()));
            (a ^ b << 16 ^ c << 32 ^ u64::from(func.opcode(inst).0) << 48).wrapping_mul(MIXER)
        }
        _ => hash_operands(func, inst),
    };
    (hash >> (64 - SLOTS.ilog2())) as usize
}

fn hash_operands(func: &Function, inst: Inst) -> u64 {
    let seed = u64::from(func.opcode(inst).0) << 16 | u64::from(func.ty(func.result(inst, 0)).bits());
    func.inputs(inst).iter().fold(seed, |hash, input| {
        let word = match *input {
            Operand::Reg(reg, _) => reg.raw().into(),
            Operand::Imm(value) => value as u64,
            Operand::Float(_, bits) => bits,
            Operand::Intrinsic(intrinsic) => intrinsic.0.into(),
            _ => 0,
        };
        (hash.rotate_left(32) ^ word).wrapping_mul(MIXER)
    })
}

#[inline(always)]
fn may_be_twins(func: &Function, earlier: Inst, inst: Inst) -> bool {
    let first_read = |inst| func.plain(inst).and_then(|plain| plain.reads().first());
    func.opcode(earlier) == func.opcode(inst) && first_read(earlier) == first_read(inst) && earlier != inst
}

fn are_twins(func: &Function, earlier: Inst, inst: Inst) -> bool {
    let shapes = |inst| func.defined_regs(inst).map(|reg| (func.ty(reg), func.constraint(reg)));
    func.inputs(earlier) == func.inputs(inst)
        && func.is_placed(earlier)
        && func.block_of(earlier) == func.block_of(inst)
        && shapes(earlier).eq(shapes(inst))
}
