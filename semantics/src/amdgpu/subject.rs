//! An AMDGPU function as one side of a comparison or a proof.

use gmir::{Function, Inst, IrModule, PhysReg};
use gmir_amdgpu::abi::{FunctionInfo, Stated};
use gmir_amdgpu::meaning::{Access, Meaning};
use gmir_amdgpu::{Desc, Form, Subtarget, intrinsic, op, reg};

use super::abi::{Input, Launch};
use super::site::Key::{self, Call, Code};
use super::{ComputeUnit, Simulator, ops};
use crate::check::{Precision, Subject};
use crate::float::FloatMode;
use crate::machine::{Dispatch, Fault, Host, Layout, Memory, Options, Processor, Space};
use crate::prove::{Provable, Step};
use crate::{Lane, Value};

pub struct Side<'a> {
    func: &'a Function,
    subtarget: &'a Subtarget,
    simulator: Simulator<'a>,
    memory: Result<Memory, Fault>,
    /// The registers that the ABI fills.
    preloaded: Vec<PhysReg>,
}

impl<'a> Side<'a> {
    pub fn new(module: &'a IrModule, func: &'a Function, subtarget: &'a Subtarget) -> Side<'a> {
        let simulator =
            Simulator::new(module, [(func, subtarget)], Options { checks_promises: true, ..Options::default() });
        // A fixture that knows nothing of the ABI takes its own inputs from the same registers.
        let uses_abi = FunctionInfo::of(func).stated.contains(Stated::INPUTS)
            || func.all_insts().any(|inst| Input::of(Key::of(func, inst)).is_some());
        let preloaded = Launch::registers(subtarget).into_iter().filter(|_| uses_abi).map(|(_, register, _)| register);
        let preloaded = preloaded.chain([subtarget.abi.stack_pointer]).collect();
        Side { func, subtarget, memory: simulator.initial_memory(), simulator, preloaded }
    }
}

impl Subject for Side<'_> {
    fn function(&self) -> &Function {
        self.func
    }

    fn wave_size(&self) -> u32 {
        self.subtarget.wave_size()
    }

    fn group_sizes(&self) -> Vec<[u32; 3]> {
        match (self.subtarget.required_group_size, self.subtarget.max_group_size) {
            (Some(required), _) => vec![required],
            (None, most) if most % 16 == 0 => vec![[most, 1, 1], [most, 1, 1], [most / 4, 2, 2], [2, most / 4, 2]],
            (None, most) => vec![[most, 1, 1]],
        }
    }

    fn home_of(&self, address_space: u32) -> Space {
        ComputeUnit::home_of(address_space)
    }

    fn is_free(&self, register: PhysReg) -> bool {
        match reg::file(register) {
            reg::File::Special => [reg::VCC, reg::SCC, reg::M0].into_iter().any(|free| reg::overlap(free, register)),
            reg::File::Ttmp => false,
            _ => !self.preloaded.iter().any(|&preloaded| reg::overlap(preloaded, register)),
        }
    }

    fn precision(&self, inst: Inst) -> Option<Precision> {
        let opcode = self.func.opcode(inst);
        (opcode.is_intrinsic() || opcode.is_target())
            .then(|| ops::Op::decode(self.subtarget, self.func, inst))??
            .precision()
    }

    fn is_plain_branch(&self, branch: Inst) -> bool {
        let is_structuring = |inst| matches!(Key::of(self.func, inst), Call(intrinsic::ELSE | intrinsic::LOOP));
        !self.func.insts(self.func.block_of(branch)).any(is_structuring)
    }

    fn needs_all_lanes(&self) -> bool {
        let mut meanings = self.func.all_insts().filter_map(|inst| Key::of(self.func, inst).meaning());
        meanings.any(|it| matches!(it, Meaning::Product(_) | Meaning::Access(Access::Transposed { .. })))
    }

    fn run(&self, dispatch: &Dispatch, host: &mut dyn Host) -> Result<Memory, Fault> {
        let mut memory = self.memory.clone()?;
        self.simulator.run(0, dispatch, &[], &mut memory, host)?;
        Ok(memory)
    }
}

impl Provable for Side<'_> {
    fn locate(&self, register: PhysReg) -> (Layout, u32) {
        ComputeUnit::locate(register)
    }

    fn float_mode(&self) -> FloatMode {
        self.simulator.program().function(0).1.float_mode()
    }

    fn step<L: Lane>(&self, inst: Inst, lane: &mut L) -> Option<Step<L::Value>> {
        let (func, operands) = (self.func, self.func.operands(inst));
        let first = func.num_results(inst) + usize::from(func.intrinsic(inst).is_some());
        let jump_if = |condition| Some(Step::JumpIf(condition, operands.iter().find_map(|operand| operand.block())?));
        let whole = |lane: &L, operand| lane.read(operand, lane.width(operand));
        match Key::of(func, inst) {
            Code(op::COPY) if operands[0].phys() == Some(reg::SCC) => lane.write_mask_bit(0, !whole(lane, 1).is_zero()),
            Code(op::COPY) if operands[1].phys() == Some(reg::SCC) => lane.write_mask_bit(0, lane.read(1, 1)),
            Call(intrinsic::READFIRSTLANE) | Code(op::G_AMDGPU_READANYLANE | op::V_READFIRSTLANE_B32) => {
                lane.write(0, whole(lane, first))
            }
            Call(intrinsic::BALLOT | intrinsic::INVERSE_BALLOT)
            | Code(op::G_AMDGPU_COPY_SCC_VCC | op::G_AMDGPU_COPY_VCC_SCC) => {
                lane.write_mask_bit(0, lane.read_mask_bit(first));
            }
            Call(intrinsic::END_CF) | Code(op::S_NOP | op::SI_END_CF) => {}
            Code(op::S_BRANCH) => return jump_if(L::Value::constant(1, 1)),
            Code(op::S_CBRANCH_SCC0) => return jump_if(!lane.read(1, 1)),
            Code(op::S_CBRANCH_SCC1) => return jump_if(lane.read(1, 1)),
            Code(op::S_CBRANCH_VCCZ) => return jump_if(lane.read(1, self.wave_size()).is_zero()),
            Code(op::S_CBRANCH_VCCNZ) => return jump_if(!lane.read(1, self.wave_size()).is_zero()),
            // A lane that does not enter an arm waits in the mask, and skips it.
            Call(intrinsic::IF | intrinsic::ELSE) => {
                let enters = lane.read_mask_bit(first);
                lane.write_mask_bit(0, enters);
                lane.write_mask_bit(1, !enters);
            }
            Code(op::SI_IF | op::SI_ELSE) => {
                let waits = !lane.read_mask_bit(first);
                lane.write_mask_bit(0, waits);
                return jump_if(waits);
            }
            Code(opcode) if Desc::of(opcode).is_some_and(|desc| desc.form.contains(Form::DPP)) => return None,
            _ => ops::Op::decode(self.subtarget, func, inst)?.apply(lane),
        }
        Some(Step::Next)
    }
}
