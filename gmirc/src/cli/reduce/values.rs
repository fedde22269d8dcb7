//! Steps that take instructions out. Each gives `None` where it does not apply.

use std::collections::HashSet;

use gmir::analysis::Analyses;
use gmir::{
    Builder, Constraint, Function, Inst, MemBase, MemOperand, Operand, Origin, OriginId, Packed, PhysReg, Props, Reg,
    RegUse, Ty, operands,
};
use gmir_amdgpu::abi::{FunctionInfo, Preloaded};
use gmir_amdgpu::reg::{self, File};
use gmir_amdgpu::{Subtarget, bank, class, intrinsic, op};

use super::branches;

/// The parts of the names of the intrinsics that read what a kernel is launched with.
#[rustfmt::skip]
const LAUNCH_INPUTS: [gmir::Intrinsic; 13] = {
    use intrinsic::*;
    [
        WORKITEM_ID_X, WORKITEM_ID_Y, WORKITEM_ID_Z, WORKGROUP_ID_X, WORKGROUP_ID_Y, WORKGROUP_ID_Z, DISPATCH_PTR,
        QUEUE_PTR, IMPLICITARG_PTR, KERNARG_SEGMENT_PTR, IMPLICIT_BUFFER_PTR, DISPATCH_ID, LDS_KERNEL_ID,
    ]
};

/// What becomes of a value that only the instructions which go have read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outputs {
    Dropped,
    Kept,
}

/// Whether it is the `S_NOP 0, implicit %1` with which a fixture keeps a value.
pub fn is_output(function: &Function, inst: Inst) -> bool {
    function.opcode(inst) == op::S_NOP
}

pub fn removable(function: &Function) -> Vec<Inst> {
    let control = branches::control_instructions(function);
    let is_leaf = |inst| function.used_regs(inst).next().is_none() && function.opcode(inst) == op::COPY;
    function.all_insts().filter(|&inst| !control.contains(&inst) && !is_leaf(inst)).collect()
}

/// Erases the instructions. Their results, where they are still read, become arguments.
pub fn cut(function: &mut Function, target: &Subtarget, insts: &[Inst], outputs: Outputs) -> Option<()> {
    let insts: Vec<_> = insts.iter().copied().filter(|&inst| function.is_placed(inst)).collect();
    let mut analyses = Analyses::default();
    let uniformity = analyses.uniformity(function, target).uniformity;
    let read = insts.iter().filter(|&&inst| outputs == Outputs::Kept && !is_output(function, inst));
    let read: Vec<_> = read.flat_map(|&inst| function.used_regs(inst)).collect();
    insts.iter().for_each(|&inst| function.erase(inst));
    for reg in read {
        let is_computed = |&def: &Inst| function.used_regs(def).next().is_some();
        if let Some(def) = function.def(reg).filter(is_computed).filter(|_| function.use_count(reg) == 0) {
            Builder::after(function, def).inst(op::S_NOP, &[], &[0.into(), Operand::Reg(reg, RegUse::IMPLICIT)]);
        }
    }
    let mut registers = FreeRegisters::of(function, target);
    let results: Vec<_> = insts.iter().flat_map(|&inst| function.defined_regs(inst)).collect();
    for reg in results {
        if function.use_count(reg) > 0 {
            make_argument(function, target, reg, uniformity.is_divergent(reg), &mut registers)?;
        }
    }
    (!insts.is_empty()).then_some(())
}

fn make_argument(
    function: &mut Function,
    target: &Subtarget,
    reg: Reg,
    is_divergent: bool,
    free: &mut FreeRegisters,
) -> Option<()> {
    let (ty, home, constraint) = (function.ty(reg), function.bank(reg), function.constraint(reg));
    let bits = match constraint {
        _ if home == Some(bank::VCC) => target.wave_size(),
        Constraint::Class(class) if ty.is_none() => class::bits(class),
        _ => ty.bits(),
    };
    let is_scalar = home.map_or(!is_divergent, |home| home == bank::SGPR || home == bank::VCC);
    let source = free.take(if is_scalar { File::Sgpr } else { File::Vgpr }, bits)?;
    let mut b = Builder::at(function, function.start_of(function.entry()?), OriginId::NONE);
    if bits == reg::bits(source) {
        b.inst(op::COPY, &[reg], &operands![source]);
        return Some(());
    }
    b.constraint = home.map_or(Constraint::None, Constraint::Bank);
    let words = b.copy(Ty::scalar(reg::bits(source)), source);
    let narrow = b.trunc(ty.as_scalar(), words);
    let value = b.reinterpret(ty, narrow);
    b.assign(reg, value);
    Some(())
}

/// The physical registers that the function names, or gets from the ABI.
struct FreeRegisters(Vec<PhysReg>);

impl FreeRegisters {
    fn of(function: &Function, target: &Subtarget) -> FreeRegisters {
        let named = function.all_insts().flat_map(|inst| function.operands(inst)).filter_map(|operand| operand.phys());
        let preloaded = Preloaded::all().filter_map(|value| target.argument(value)?.register());
        let taken: HashSet<_> =
            named.chain(preloaded).chain([target.abi.stack_pointer, target.abi.frame_pointer]).collect();
        FreeRegisters(taken.into_iter().collect())
    }

    fn take(&mut self, file: File, bits: u32) -> Option<PhysReg> {
        let words = class::WIDTHS.into_iter().find(|&width| width >= bits)? / 32;
        let tuple = if file == File::Sgpr { reg::sgpr } else { reg::vgpr };
        let usable = if file == File::Sgpr { 96 } else { reg::file_size(file) };
        let mut tuples =
            (0..=usable - words).step_by(words.next_power_of_two().min(4) as usize).map(|first| tuple(first, words));
        let found = tuples.find(|&tuple| self.0.iter().all(|&taken| !reg::overlap(taken, tuple)))?;
        self.0.push(found);
        Some(found)
    }
}

/// Makes the live-ins of the entry block those registers that it reads before it writes any.
pub fn list_live_ins(function: &mut Function) {
    let Some(entry) = function.entry() else { return };
    let copies = function.insts(entry).filter(|&inst| function.opcode(inst) == op::COPY);
    let copies = copies.take_while(|&inst| function.results(inst).iter().all(|result| result.phys().is_none()));
    let mut read: Vec<_> = copies.filter_map(|inst| function.inputs(inst).first()?.phys()).collect();
    read.retain(|&source| reg::file(source) != File::Special);
    read.sort_unstable_by_key(|source| source.0);
    read.dedup();
    function.blocks[entry].live_ins = read;
}

/// The instructions that could be replaced by one of their inputs, each with that input.
pub fn shortcuts(function: &Function) -> Vec<(Inst, usize)> {
    removable(function)
        .into_iter()
        .flat_map(|inst| (0..function.inputs(inst).len().min(4)).map(move |input| (inst, input)))
        .collect()
}

pub fn bypass(function: &mut Function, inst: Inst, input: usize) -> Option<()> {
    let &[Operand::Reg(result, _)] = function.results(inst) else { return None };
    let value = function.inputs(inst).get(input)?.used_reg()?;
    let fits = function.is_placed(inst) && !function.opcode(inst).is_phi() && function.ty(value) == function.ty(result);
    fits.then(|| Builder::before(function, inst).replace(inst, &[value]))
}

/// Leaves a function that needs no IR module, and no header but for its float mode.
pub fn detach_from_module(function: &mut Function, target: &Subtarget) -> Option<()> {
    let needs_module = |&inst: &Inst| {
        function.info(inst).has(Props::DEBUG)
            || function.opcode(inst) == op::G_GLOBAL_VALUE
            || function.intrinsic(inst).is_some_and(|called| LAUNCH_INPUTS.contains(&called))
    };
    let insts: Vec<_> = function.all_insts().filter(needs_module).collect();
    if !insts.is_empty() {
        cut(function, target, &insts, Outputs::Dropped)?;
    }
    for inst in function.all_insts().collect::<Vec<_>>() {
        let plain = |memory: &MemOperand| {
            let (base, base_align) = (MemBase::Unknown, memory.align());
            MemOperand { base, base_align, offset: 0, facts: Packed::NONE, ..*memory }
        };
        let memory: Vec<_> = function.memory_operands(inst).iter().map(plain).collect();
        function.set_memory(inst, &memory);
    }
    function.origins.iter_mut().for_each(|origin| *origin = Origin::default());
    function.blocks.iter_mut().for_each(|block| (block.name, block.attributes) = (Packed::NONE, Packed::NONE));
    if function.all_insts().flat_map(|inst| function.inputs(inst)).all(|input| !matches!(input, Operand::Stack(_))) {
        function.frame = Default::default();
    }
    function.live_ins.clear();
    function.header.clear();
    function.header.tracks_liveness = true;
    FunctionInfo::of_mut(function).mode = target.mode;
    Some(())
}
