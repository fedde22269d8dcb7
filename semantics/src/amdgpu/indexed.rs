//! Moves to and from the physical register that lies `$m0` places after the one that they name.

use gmir::{Function, Inst, PhysReg};
use gmir_amdgpu::{Desc, op, reg};
use hashbrown::HashMap;

use super::site::Key::Code;
use super::site::Site;
use crate::machine::{Context, Fault, lanes};
use crate::{Lane, Value, Word};

/// The bits of `S_SET_GPR_IDX_ON` that say which operands the index applies to.
const SOURCE: i64 = 1;
const RESULT: i64 = 8;

/// The vector instructions that run under an index, each with those bits.
pub(super) fn modes(func: &Function) -> HashMap<Inst, i64> {
    let mut mode = None;
    let with_mode = |inst| {
        match func.opcode(inst) {
            op::S_SET_GPR_IDX_ON => mode = func.inputs(inst)[1].imm(),
            op::S_SET_GPR_IDX_OFF => mode = None,
            _ => {}
        }
        Some((inst, mode.filter(|_| Desc::of(func.opcode(inst)).is_some_and(|desc| desc.encoding.is_valu()))?))
    };
    func.all_insts().filter_map(with_mode).collect()
}

pub(super) struct Indexed {
    base: PhysReg,
    is_written: bool,
}

impl Indexed {
    pub fn decode(site: &Site<'_>, mode: Option<i64>) -> Option<Indexed> {
        let is_written = match (site.key, mode) {
            (Code(op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::V_MOVRELS_B32_e32), None)
            | (Code(op::V_MOV_B32_e32), Some(SOURCE)) => false,
            (Code(op::S_MOVRELD_B32 | op::S_MOVRELD_B64 | op::V_MOVRELD_B32_e32), None)
            | (Code(op::V_MOV_B32_e32), Some(RESULT)) => true,
            _ => return None,
        };
        Some(Indexed { base: site.operand(usize::from(!is_written))?.phys()?, is_written })
    }

    pub fn execute(&self, cx: &mut Context<'_>) -> Result<(), Fault> {
        let reg::Place { file, index, bits, .. } = reg::decode(self.base);
        let first = cx.wave.read(reg::M0, 0, 0, 32).known().map(|distance| index.wrapping_add(distance as u32));
        let first = first.filter(|first| first.saturating_add(bits / 32) <= reg::file_size(file));
        let register = first
            .map(|first| if reg::is_vector(self.base) { reg::vgpr(first, 1) } else { reg::sgpr(first, bits / 32) });
        for lane in lanes(if reg::is_vector(self.base) { cx.active } else { 1 }) {
            if self.is_written {
                let value = cx.lane(lane).read(1, bits);
                cx.wave.write(register.ok_or_else(|| Fault::undefined("the index", lane))?, lane, 0, value);
            } else {
                let value = register.map_or(Word::undefined(bits), |register| cx.wave.read(register, lane, 0, bits));
                cx.lane(lane).write(0, value);
            }
        }
        Ok(())
    }
}
