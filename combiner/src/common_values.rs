//! Finding an instruction that its block has computed before.

use gmir::{Constraint, Function, Inst, Operand, Packed, Plain, Props};

const SLOTS: usize = 1024;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A cache with one instruction for each hash. A collision only loses a chance, and every hit is compared in full, so
/// the table needs neither probing nor upkeep when instructions change.
pub(crate) struct CommonValues {
    slots: Box<[Slot; SLOTS]>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    inst: Packed<Inst>,
    /// More bits of its hash, and its block, which save looking at it.
    check: u32,
}

impl Default for CommonValues {
    fn default() -> Self {
        CommonValues { slots: Box::new([Slot::default(); SLOTS]) }
    }
}

impl CommonValues {
    pub fn clear(&mut self) {
        self.slots.fill(Slot::default());
    }

    /// Finds the twin of `inst`, or else remembers it. Instructions must come in the order of their block.
    #[inline(always)]
    pub fn twin_of(&mut self, func: &Function, inst: Inst) -> Option<Inst> {
        let impure =
            Props::LOAD | Props::STORE | Props::SIDE_EFFECTS | Props::CONVERGENT | Props::TERMINATOR | Props::CALL;
        if func.has(inst, impure) || !func.has(inst, Props::GENERIC) || func.opcode(inst) == gmir::op::G_FREEZE {
            return None;
        }
        let hash = hash(func, inst)?;
        let slot = &mut self.slots[(hash >> (64 - SLOTS.ilog2())) as usize];
        let check = (hash >> 16) as u32 ^ func.block_of(inst).raw();
        let twin = slot.inst.get().filter(|&earlier| slot.check == check && are_twins(func, earlier, inst));
        if twin.is_none() {
            *slot = Slot { inst: Packed::some(inst), check };
        }
        twin
    }

    pub fn merge(func: &mut Function, inst: Inst, twin: Inst) {
        func.set_flags(twin, func.flags(twin) & func.flags(inst));
        for index in 0..func.num_results(inst) {
            func.replace_reg(func.result(inst, index), func.result(twin, index));
        }
        func.erase(inst);
    }
}

#[inline(always)]
fn hash(func: &Function, inst: Inst) -> Option<u64> {
    match func.plain(inst) {
        Some(&Plain { padded_reads, has_only_regs: true, .. }) if func.opcode(inst) != gmir::op::G_IMPLICIT_DEF => {
            let [a, b, c] = padded_reads.map(|reg| u64::from(reg.raw()));
            Some((a ^ b << 16 ^ c << 32 ^ u64::from(func.opcode(inst).0) << 48).wrapping_mul(MIXER))
        }
        Some(plain)
            if plain.reads().is_empty()
                && let Some(value) = func.constant(plain.result) =>
        {
            let kind = u64::from(func.opcode(inst).0) << 16 | u64::from(func.ty(plain.result).element_bits());
            Some((kind.rotate_left(32) ^ value as u64).wrapping_mul(MIXER))
        }
        _ => hash_operands(func, inst),
    }
}

fn hash_operands(func: &Function, inst: Inst) -> Option<u64> {
    let seed = u64::from(func.opcode(inst).0) << 16 | u64::from(func.ty(func.results(inst).first()?.reg()?).bits());
    func.inputs(inst).iter().try_fold(seed, |hash, input| {
        let word = match *input {
            Operand::Reg(reg, _) => reg.raw().into(),
            Operand::Imm(value) => value as u64,
            Operand::Float(_, bits) => bits,
            Operand::Intrinsic(intrinsic) => intrinsic.0.into(),
            // It may have changed in between, as the stack pointer does.
            Operand::Phys(..) => return None,
            _ => 0,
        };
        Some((hash.rotate_left(32) ^ word).wrapping_mul(MIXER))
    })
}

fn are_twins(func: &Function, earlier: Inst, inst: Inst) -> bool {
    let shapes = |inst| func.defined_regs(inst).map(|reg| (func.ty(reg), func.constraint(reg)));
    earlier != inst
        && func.is_placed(earlier)
        && func.block_of(earlier) == func.block_of(inst)
        && func.opcode(earlier) == func.opcode(inst)
        && func.inputs(earlier) == func.inputs(inst)
        && func.defined_regs(inst).all(|reg| !matches!(func.constraint(reg), Constraint::Class(_)))
        && shapes(earlier).eq(shapes(inst))
}
