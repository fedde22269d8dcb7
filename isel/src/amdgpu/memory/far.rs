//! Offsets that no instruction holds. Their round part is added first, once for all the accesses that have the same.

use crate::amdgpu::integer::add_halves;
use crate::amdgpu::prelude::*;

/// How many sums wait for another reader. Each keeps a register or two busy.
const MOST_WAITING: usize = 8;

/// The latest sums: a base, a constant, and the register that has both.
pub type FarBases = SmallVec<[(Reg, i64, Reg); MOST_WAITING]>;

impl Cx<'_> {
    /// `base + far`, if `base` is divergent and `pointer` then need not be computed.
    pub(super) fn far_base(&mut self, pointer: Reg, base: Reg, far: i64) -> Option<Reg> {
        (self.has_one_use(pointer) && self.is(base, VECTOR) && self.scalar(base).is_none()).then_some(())?;
        let sum = self.add_constant(base, far);
        let key = (self.trace(base).reg, far);
        let waiting = &mut self.scratch.far_bases;
        let place = waiting.iter().position(|&(base, far, _)| (base, far) == key);
        let later = place.map(|place| waiting.remove(place).2);
        if waiting.len() == MOST_WAITING {
            waiting.remove(0);
        }
        waiting.push((key.0, far, sum));
        // Selection goes backwards, so the sum that was made before stands later.
        if let Some(later) = later
            && let Some(def) = self.func.def(later)
            && self.func.block_of(def) == self.func.block_of(self.inst)
        {
            self.func.replace_reg(later, sum);
            self.func.erase_with_dead_inputs(def);
        }
        Some(sum)
    }

    fn add_constant(&mut self, base: Reg, constant: i64) -> Reg {
        if self.size(base) == 32 {
            return self.add_words(base.into(), constant.into());
        } else if self.has(LshlAddU64) {
            let constant = self.constant_in(bank::SGPR, 64, constant);
            return self.compute(V_LSHL_ADD_U64_e64, &args![base, 0, constant]);
        }
        let (sum, words) = (self.new_vgpr(64), [self.word(base, 0), self.word(base, 1)]);
        add_halves(self, sum, false, [words, [0, 32].map(|shift| i64::from((constant >> shift) as i32).into())]);
        sum
    }
}
