//! Hazards: pairs of instructions that the hardware does not keep apart by itself.

mod table;

use gmir::pass::{RuleInfo, fired};
use gmir::{Block, Error, Function, InsertPoint, Inst, Operand, Pass, PassContext, PhysReg, Props, Result};
use gmir_amdgpu::code::{Hazard, Unit};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Feature, Subtarget, reg};
use smallvec::{SmallVec, smallvec};
use table::{ROWS, Row};

use super::view::{View, is_vgpr};

const CLAUSE: &str = "replayed-clause";
const TRANSCENDENTAL: &str = "transcendental-use";

/// The most wait states that one `S_NOP` gives on every GPU.
const LONGEST_NOP: u32 = 8;
/// The operand of `S_WAITCNT_DEPCTR` that waits for all vector results.
const VECTOR_RESULTS: i64 = 0x0fff;
/// On gfx11, a transcendental result is there after so many other vector instructions.
const TRANSCENDENTAL_SHADOW: u32 = 6;

/// The pass `post-RA-hazard-rec`.
#[derive(Default)]
pub struct Hazards;

impl Pass<Subtarget> for Hazards {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, Subtarget>) -> Result<()> {
        let gpu = &context.target.gpu;
        super::require_allocated(gpu, func)?;
        let rows = Vec::from_iter(ROWS.iter().filter(|row| (row.gpus)(gpu)));
        let mut clause = Clause::default();
        for inst in Vec::from_iter(func.all_insts()) {
            let Some(view) = View::of(func, inst).filter(|view| has_known_hazards(view)) else {
                return Err(Error::unsupported(func, inst, "the hazards of this instruction are not yet known"));
            };
            let mut lacking = missing_states(func, inst, &view, &rows);
            if gpu.has(Feature::Xnack) && !clause.admits(&view, lacking.is_some()) {
                lacking = lacking.or(Some((1, CLAUSE)));
            }
            let is_early = gpu.has(Feature::Gfx11) && reads_transcendental(func, inst, &view);
            let (at, origin) = (InsertPoint::Before(inst), func.origin(inst));
            if let Some((states, rule)) = lacking {
                fired(rule, func, inst);
                for done in (0..states).step_by(LONGEST_NOP as usize) {
                    func.insert_machine(
                        at,
                        S_NOP,
                        &[],
                        &[Operand::Imm(i64::from((states - done).min(LONGEST_NOP)) - 1)],
                        origin,
                    );
                }
            }
            if is_early {
                fired(TRANSCENDENTAL, func, inst);
                func.insert_machine(at, S_WAITCNT_DEPCTR, &[], &[Operand::Imm(VECTOR_RESULTS)], origin);
            }
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        let others = [
            (CLAUSE, "ends a run of memory accesses that could not be run again after a page fault"),
            (TRANSCENDENTAL, "waits for a transcendental result that a vector instruction reads soon"),
        ];
        ROWS.iter()
            .map(|row| (row.name, row.summary))
            .chain(others)
            .map(|(name, summary)| RuleInfo::new(name, summary))
            .collect()
    }
}

fn has_known_hazards(view: &View<'_>) -> bool {
    use Hazard::*;
    let is_unknown = matches!(
        view.code.hazard,
        Message | Interpolation | Accumulator | Dgemm | Sgemm | Xdl | Wmma | LdsDirect | Export
    );
    !(is_unknown || view.is_valu() && view.writes(reg::EXEC))
}

/// Visits what may run less than `reach` before an instruction, each with its least distance on some path. `length`
/// says how far an instruction counts, or `None` if nothing before it matters.
fn look_back(
    func: &Function,
    inst: Inst,
    reach: u32,
    length: impl Fn(&View<'_>) -> Option<u32>,
    mut visit: impl FnMut(&View<'_>, u32),
) {
    let mut paths: SmallVec<[_; 4]> = smallvec![(func.block_of(inst), func.previous_inst(inst), 0)];
    let mut entered = SmallVec::<[(Block, u32); 4]>::new();
    'paths: while let Some((block, last, mut distance)) = paths.pop() {
        let earlier = std::iter::successors(last, |&inst| func.previous_inst(inst));
        for view in earlier.filter_map(|inst| View::of(func, inst)) {
            visit(&view, distance);
            match length(&view).map(|length| distance + length) {
                Some(further) if further < reach => distance = further,
                _ => continue 'paths,
            }
        }
        for &from in func.predecessors(block) {
            if !entered.iter().any(|&(seen, nearest)| seen == from && nearest <= distance) {
                entered.push((from, distance));
                paths.push((from, func.last_inst(from), distance));
            }
        }
    }
}

/// The most wait states that any row misses before an instruction, and the name of that row.
fn missing_states(func: &Function, inst: Inst, second: &View<'_>, rows: &[&Row]) -> Option<(u32, &'static str)> {
    let rows = SmallVec::<[&Row; 8]>::from_iter(rows.iter().copied().filter(|row| (row.concerns)(second)));
    let (reach, mut worst) = (rows.iter().map(|row| row.states).max()?, None);
    let states =
        |view: &View<'_>| Some(if view.opcode == S_NOP { 1 + (view.operands[0].imm()? & 7) as u32 } else { 1 });
    look_back(func, inst, reach, states, |first, distance| {
        for row in rows.iter().filter(|row| distance < row.states && (row.conflicts)(first, second)) {
            worst = worst.max(Some((row.states - distance, row.name)));
        }
    });
    worst
}

fn reads_transcendental(func: &Function, inst: Inst, reader: &View<'_>) -> bool {
    let length = |view: &View<'_>| {
        let is_wait = view.opcode == S_WAITCNT_DEPCTR && view.operands[0].imm().is_some_and(|it| it & 0xf000 == 0);
        let drains = is_wait || matches!(view.code.unit, Unit::VectorMemory | Unit::Lds);
        (!drains).then_some(u32::from(view.is_valu()))
    };
    let mut is_found = false;
    if reader.is_valu() {
        look_back(func, inst, TRANSCENDENTAL_SHADOW, length, |first, _| {
            is_found |=
                first.code.hazard == Hazard::Transcendental && reader.read().any(|it| is_vgpr(it) && first.writes(it));
        });
    }
    is_found
}

/// Memory accesses of one kind in a row. After a page fault the hardware runs all of them again.
#[derive(Default)]
struct Clause {
    unit: Option<Unit>,
    read: Vec<PhysReg>,
    written: Vec<PhysReg>,
    overwrites_inputs: bool,
}

impl Clause {
    /// Takes in the next instruction. False if that must begin a clause of its own.
    fn admits(&mut self, view: &View<'_>, follows_nop: bool) -> bool {
        let unit = Some(view.code.unit).filter(|unit| matches!(unit, Unit::ScalarMemory | Unit::VectorMemory));
        let meets = |list: &[PhysReg], register| list.iter().any(|&other| reg::overlap(other, register));
        let overwrites_own = || view.read().any(|register| view.writes(register));
        let continues = unit.is_some() && unit == self.unit && !follows_nop;
        let is_spoiled = continues
            && !self.written.is_empty()
            && (self.overwrites_inputs
                || view.may(Props::STORE)
                || overwrites_own()
                || view.read().any(|it| meets(&self.written, it))
                || view.written().any(|it| meets(&self.read, it)));
        if !continues || is_spoiled {
            self.read.clear();
            self.written.clear();
            (self.unit, self.overwrites_inputs) = (unit, false);
        }
        if unit.is_some() {
            self.read.extend(view.read());
            self.written.extend(view.written());
            self.overwrites_inputs |= view.written().any(|it| meets(&self.read, it));
        }
        !is_spoiled
    }
}
