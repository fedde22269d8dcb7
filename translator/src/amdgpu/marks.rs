//! The intrinsics that mark divergent branches, the branches that need none, and returns for all lanes.

use gmir::{Block, Builder, Error, Function, Inst, IrModule, Operand, PhysReg, RegUse, Result, Ty, operands};
use gmir_amdgpu::abi::RETURN_ADDRESS;
use gmir_amdgpu::{Subtarget, intrinsic, op, reg};

use crate::structurize::{MarkedTarget, Marks};

/// How many registers can hold the result of an ordinary function.
const RESULT_VGPRS: u32 = 32;

impl MarkedTarget for Subtarget {
    fn marks(&self) -> Marks {
        Marks {
            mask: self.lane_mask_ty(),
            enter: intrinsic::IF,
            swap: intrinsic::ELSE,
            leave: intrinsic::IF_BREAK,
            repeat: intrinsic::LOOP,
            rejoin: intrinsic::END_CF,
        }
    }

    /// A front end knows more of uniformity than MIR can show, and says so on the branch in its IR.
    fn is_vouched_for(&self, module: &IrModule, function: &Function, block: Block) -> bool {
        let Some(source) = module.function(&function.name) else { return false };
        let name_of = |block| gmir::text::ir_block_name(function, block);
        // Where a pass has split a block, the first part keeps the name and the last one the branch.
        if name_of(block).is_none() && function.next_block(block).is_some_and(|next| name_of(next).is_none()) {
            return false;
        }
        let mut parts = std::iter::successors(Some(block), |&part| function.previous_block(part));
        parts.find_map(|part| Some((part, name_of(part)?))).is_some_and(|(first, name)| {
            source.uniform_branches.contains(&*name)
                || function.entry() == Some(first) && source.uniform_branches.contains("")
        })
    }

    fn call_and_return(&self, func: &mut Function, tail_call: Inst, model: Option<Inst>) -> Result<()> {
        let refusal =
            |reason: &str| Error::unsupported(func, tail_call, format!("only some lanes may come here, {reason}"));
        let results: Vec<PhysReg> = match model {
            Some(model) => func.inputs(model).iter().filter_map(|input| input.phys()).collect(),
            None if func.opcode(tail_call) == op::SI_TCRETURN => (0..RESULT_VGPRS).map(|it| reg::vgpr(it, 1)).collect(),
            None => return Err(refusal("and no return tells which registers hold the result")),
        };
        let has_stack_arguments = func.frame.objects.iter().any(|object| object.fixed);
        let inputs = match *func.inputs(tail_call) {
            [address, name, Operand::Imm(0), ref rest @ ..] if !has_stack_arguments => {
                [&[address, name], rest].concat()
            }
            _ => return Err(refusal("and arguments on the stack prevent an ordinary call")),
        };
        let named = |how| results.iter().map(move |&result| Operand::Phys(result, how));
        let Builder { at, origin, .. } = Builder::before(func, tail_call);
        let inputs = Vec::from_iter(inputs.into_iter().chain(named(RegUse::IMPLICIT_DEF)));
        func.insert_machine(at, op::ADJCALLSTACKUP, &[], &operands![0, 0], origin);
        func.insert(at, op::G_SI_CALL, &[Operand::Phys(RETURN_ADDRESS, RegUse::DEF)], &inputs, origin);
        let mut builder = Builder::before(func, tail_call);
        let values = Vec::from_iter(
            results.iter().map(|&it| builder.copy(Ty::scalar((builder.func.isa.phys_reg_bits)(it)), it)),
        );
        builder.func.insert_machine(at, op::ADJCALLSTACKDOWN, &[], &operands![0, 0], origin);
        results.iter().zip(values).for_each(|(&result, value)| _ = builder.copy_to_phys(result, value));
        builder.inst(op::SI_RETURN, &[], &Vec::from_iter(named(RegUse::IMPLICIT)));
        func.erase(tail_call);
        func.frame.adjusts_stack = true;
        Ok(())
    }
}
