//! An AMDGPU function as one side of a comparison or a proof.

use gmir::{Function, Inst, IrModule, PhysReg};
use gmir_amdgpu::abi::{FunctionInfo, Stated};
use gmir_amdgpu::{Subtarget, reg};

use super::abi::{Input, Launch};
use super::processor::name_of;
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
            || func.all_insts().any(|inst| Input::of_intrinsic(name_of(func, inst)).is_some());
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
        let is_structuring = |inst| matches!(name_of(self.func, inst), "else" | "loop");
        !self.func.insts(self.func.block_of(branch)).any(is_structuring)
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
        match name_of(func, inst) {
            "COPY" if operands[0].phys() == Some(reg::SCC) => lane.write_mask_bit(0, !whole(lane, 1).is_zero()),
            "COPY" if operands[1].phys() == Some(reg::SCC) => lane.write_mask_bit(0, lane.read(1, 1)),
            "readfirstlane" | "G_AMDGPU_READANYLANE" | "V_READFIRSTLANE_B32" => lane.write(0, whole(lane, first)),
            "ballot" | "inverse.ballot" | "G_AMDGPU_COPY_SCC_VCC" | "G_AMDGPU_COPY_VCC_SCC" => {
                lane.write_mask_bit(0, lane.read_mask_bit(first));
            }
            "S_NOP" | "end.cf" | "SI_END_CF" => {}
            "S_BRANCH" => return jump_if(L::Value::constant(1, 1)),
            "S_CBRANCH_SCC0" => return jump_if(!lane.read(1, 1)),
            "S_CBRANCH_SCC1" => return jump_if(lane.read(1, 1)),
            "S_CBRANCH_VCCZ" => return jump_if(lane.read(1, self.wave_size()).is_zero()),
            "S_CBRANCH_VCCNZ" => return jump_if(!lane.read(1, self.wave_size()).is_zero()),
            // A lane that does not enter an arm waits in the mask, and skips it.
            "if" | "else" => {
                let enters = lane.read_mask_bit(first);
                lane.write_mask_bit(0, enters);
                lane.write_mask_bit(1, !enters);
            }
            "SI_IF" | "SI_ELSE" => {
                let waits = !lane.read_mask_bit(first);
                lane.write_mask_bit(0, waits);
                return jump_if(waits);
            }
            _ => ops::Op::decode(self.subtarget, func, inst)?.apply(lane),
        }
        Some(Step::Next)
    }
}
