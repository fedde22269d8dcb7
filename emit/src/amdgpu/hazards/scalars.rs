//! On gfx12, once the vector unit has read a pair of scalars, a later write to it must be waited for before it is read.
//!
//! No distance ends this hazard, so it is followed forward through the whole function, and has no row.

use gmir::pass::fired;
use gmir::{Function, InsertPoint, Inst, Operand, PhysReg, Props};
use gmir_amdgpu::code::Unit;
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Encoding, Subtarget, View, Writer, reg};

use super::row::field::{SCALARS_FROM_SALU, SCALARS_FROM_VALU, VCC_FROM_VALU};
use super::row::{only_immediate, wait_for};

pub(super) const RULE: (&str, &str) =
    ("scalar-rewritten", "a scalar that the vector unit has read before is read just after a write");

/// A bit for each SGPR, and two more for `$vcc`.
type Scalars = u128;

const VCC: Scalars = 3 << 106;
const EVEN: Scalars = Scalars::MAX / 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    /// The pairs that the vector unit may have read.
    exposed: Scalars,
    /// Those of their words with a write under way, by the unit that makes it.
    from_salu: Scalars,
    from_valu: Scalars,
}

pub(super) fn commit(func: &mut Function, target: &Subtarget) {
    let blocks = Vec::from_iter(func.layout());
    let (mut entries, mut is_due) = (vec![State::default(); func.blocks.len()], vec![true; func.blocks.len()]);
    if let Some(entry) = func.entry().filter(|_| !target.abi.convention.is_entry()) {
        entries[entry.index()].exposed = !0;
    }
    // The waits of each block, as its last visit has found them.
    let mut waits = vec![Vec::new(); func.blocks.len()];
    while blocks.iter().any(|block| is_due[block.index()]) {
        for &block in &blocks {
            if !std::mem::take(&mut is_due[block.index()]) {
                continue;
            }
            let (mut state, own) = (entries[block.index()], &mut waits[block.index()]);
            own.clear();
            own.extend(func.insts(block).filter_map(|inst| Some((inst, state.step(func, inst)?))));
            func.successors(block).for_each(|next| is_due[next.index()] |= entries[next.index()].join(state));
        }
    }
    waits.into_iter().flatten().for_each(|(inst, fields)| wait_before(func, target, inst, fields));
}

fn wait_before(func: &mut Function, target: &Subtarget, inst: Inst, fields: u16) {
    fired(RULE.0, func, inst);
    if let Some(wait) = func.previous_inst(inst).filter(|&it| func.opcode(it) == S_WAITCNT_DEPCTR) {
        return func.set_input(wait, 0, func.input_imm(wait, 0) & !i64::from(fields));
    }
    let is_last = func.has(inst, Props::TERMINATOR);
    let at = if is_last { func.before_terminators(func.block_of(inst)) } else { InsertPoint::Before(inst) };
    Writer { at, ..Writer::before(func, target, inst) }.run(S_WAITCNT_DEPCTR, &[wait_for(target, fields)]);
}

impl State {
    /// Adds what another path leaves, and tells whether that is news.
    fn join(&mut self, other: State) -> bool {
        let old = *self;
        self.exposed |= other.exposed;
        self.from_salu |= other.from_salu;
        self.from_valu |= other.from_valu;
        *self != old
    }

    /// Steps over an instruction, and gives the fields to wait for before it.
    #[inline]
    fn step(&mut self, func: &Function, inst: Inst) -> Option<u16> {
        let view = View::of(func, inst)?;
        match view.code.unit {
            _ if view.opcode == S_WAITCNT_DEPCTR => {
                let counts = only_immediate(&view) as u16;
                let drained = [SCALARS_FROM_SALU, SCALARS_FROM_VALU, VCC_FROM_VALU].into_iter();
                self.wait(drained.filter(|field| counts & field == 0).sum());
                None
            }
            // These wait for all writes themselves.
            _ if matches!(view.desc.encoding, Encoding::Smem | Encoding::Mubuf | Encoding::Mtbuf | Encoding::Image) => {
                (self.from_salu, self.from_valu) = (0, 0);
                None
            }
            Unit::VectorMemory | Unit::Lds | Unit::Export => None,
            _ => self.compute(func, inst, &view),
        }
    }

    fn compute(&mut self, func: &Function, inst: Inst, view: &View<'_>) -> Option<u16> {
        let (mut read, mut written, is_valu) = (0, 0, view.is_valu());
        for (position, operand) in view.operands.iter().enumerate() {
            // Other implicit operands only say what is live.
            if let Operand::Phys(register, how) = *operand
                && (position < view.desc.operands().len() || reg::overlap(register, reg::VCC))
            {
                *if how.is_def() { &mut written } else { &mut read } |= scalars(register);
            }
        }
        // Whoever runs next knows nothing of the writes so far.
        let leaves =
            func.has(inst, Props::CALL | Props::RETURN) && view.opcode != S_ENDPGM || view.opcode == S_SETPC_B64;
        if !is_valu && !leaves {
            // The scalar unit waits by itself for what the vector unit writes.
            let awaited = [VCC, !VCC].into_iter().filter(|part| read & self.exposed & part != 0);
            awaited.for_each(|part| self.from_valu &= !part);
        }
        let needed = if leaves { !0 } else { read };
        let causes = [
            (self.from_salu, SCALARS_FROM_SALU),
            (self.from_valu & !VCC, SCALARS_FROM_VALU),
            (self.from_valu & VCC, VCC_FROM_VALU),
        ];
        let fields = causes.into_iter().filter(|cause| cause.0 & needed != 0).map(|cause| cause.1).sum();
        self.wait(fields);
        if is_valu {
            self.exposed |= ((read | read >> 1) & EVEN) * 3;
        } else if func.has(inst, Props::CALL) {
            self.exposed = !0;
        }
        *if is_valu { &mut self.from_valu } else { &mut self.from_salu } |= written & self.exposed;
        (fields != 0).then_some(fields)
    }

    fn wait(&mut self, fields: u16) {
        let kept = |field, scalars: Scalars| if fields & field == 0 { !0 } else { !scalars };
        self.from_salu &= kept(SCALARS_FROM_SALU, !0);
        self.from_valu &= kept(SCALARS_FROM_VALU, !VCC) & kept(VCC_FROM_VALU, VCC);
    }
}

#[inline]
fn scalars(register: PhysReg) -> Scalars {
    match reg::decode(register) {
        reg::Place { file: reg::File::Sgpr, index, bits, .. } => ((1 << bits.div_ceil(32)) - 1) << index,
        // LLVM takes a trap temporary for the SGPR of the same number in its own file, which is the careful side.
        reg::Place { file: reg::File::Ttmp, .. } => 1,
        _ if reg::overlap(register, reg::VCC) => VCC,
        _ => 0,
    }
}
