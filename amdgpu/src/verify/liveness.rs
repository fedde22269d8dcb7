//! Whether a register holds a value where it is read, in a function that says it keeps track of that.

use gmir::{Block, Error, Function, Inst, Operand, PhysReg, Props, Reg, RegFlags, Result};
use hashbrown::HashSet;

use super::{Verdict, require};
use crate::Subtarget;
use crate::abi::{Abi, FunctionInfo};
use crate::reg::{self, File};

pub(super) fn check(target: &Subtarget, func: &Function) -> Result<()> {
    if !func.header.tracks_liveness {
        return Ok(());
    }
    let mut live = Live { target, func, physical: Vec::new(), killed: HashSet::new() };
    func.layout().try_for_each(|block| live.block(block))?;
    // A phi reads at the end of the block that the value comes from.
    func.layout().flat_map(|block| func.phis(block)).try_for_each(|phi| {
        let verdict = func.incoming(phi).try_for_each(|(reg, from)| live.check_not_killed(reg, from));
        verdict.map_err(|message| Error::invalid(func, phi, message))
    })
}

struct Live<'a> {
    target: &'a Subtarget,
    func: &'a Function,
    physical: Vec<PhysReg>,
    /// The virtual registers that are marked as read for the last time, each with the block that says so.
    killed: HashSet<(Reg, Block)>,
}

impl Live<'_> {
    fn block(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        self.physical.clone_from(&func.blocks[block].live_ins);
        for inst in func.insts(block).filter(|&inst| !func.has(inst, Props::DEBUG)) {
            self.reads(inst, block).map_err(|message| Error::invalid(func, inst, message))?;
            self.ends_and_writes(inst, block);
        }
        Ok(())
    }

    /// It is enough if a part is, or a part of a tuple around it that the instruction also names.
    fn is_live_for(&self, inst: Inst, read: PhysReg) -> bool {
        let named = self.func.inputs(inst).iter().filter_map(|input| match *input {
            Operand::Phys(whole, how) if how.is_implicit() && !how.is_def() && reg::contains(whole, read) => {
                Some(whole)
            }
            _ => None,
        });
        named.chain([read]).any(|whole| self.physical.iter().any(|&live| reg::overlap(live, whole)))
    }

    fn reads(&self, inst: Inst, block: Block) -> Verdict {
        let func = self.func;
        for &operand in func.operands(inst) {
            match operand {
                Operand::Reg(reg, how) if how.is_def() => {
                    let is_dead = how.flags.contains(RegFlags::DEAD);
                    require!(
                        !is_dead || func.use_count(reg) == 0,
                        "{} is marked as dead, but is read",
                        func.reg_name(reg)
                    );
                }
                Operand::Reg(_, how) | Operand::Phys(_, how)
                    if how.flags.intersects(RegFlags::UNDEF | RegFlags::DEF) => {}
                Operand::Reg(reg, _) if !func.opcode(inst).is_phi() => self.check_not_killed(reg, block)?,
                Operand::Phys(read, _) if !self.is_reserved(read) && !self.is_live_for(inst, read) => {
                    let name = func.isa.phys_reg_name(read);
                    return Err(format!("{name} is neither live into the block nor written before it is read"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// It looks only where the register is defined and where it is read, so that the time stays linear.
    fn check_not_killed(&self, reg: Reg, block: Block) -> Verdict {
        let mut places = self.func.def(reg).map(|def| self.func.block_of(def)).into_iter().chain([block]);
        let is_killed = !self.killed.is_empty() && places.any(|place| self.killed.contains(&(reg, place)));
        require!(!is_killed, "{} is read after it is marked as killed", self.func.reg_name(reg));
        Ok(())
    }

    fn ends_and_writes(&mut self, inst: Inst, block: Block) {
        let operands = self.func.operands(inst);
        for &operand in operands {
            match operand {
                Operand::Reg(reg, how) if how.flags.contains(RegFlags::KILLED) && !self.func.opcode(inst).is_phi() => {
                    _ = self.killed.insert((reg, block))
                }
                Operand::Phys(ended, how) if how.flags.intersects(RegFlags::KILLED | RegFlags::DEAD) => {
                    self.physical.retain(|&it| !reg::contains(ended, it));
                }
                _ => {}
            }
        }
        for &operand in operands {
            if let Operand::Phys(written, how) = operand
                && how.is_def()
                && !how.flags.contains(RegFlags::DEAD)
                && !self.physical.contains(&written)
            {
                self.physical.push(written);
            }
        }
    }

    /// Whether the register always holds what it should.
    fn is_reserved(&self, register: PhysReg) -> bool {
        // A pass may have named these since the target was made.
        let of_stack = |abi: &Abi| [abi.scratch_resource, abi.stack_pointer, abi.frame_pointer];
        let named = [&self.target.abi, &FunctionInfo::of(self.func).abi].map(of_stack);
        match reg::file(register) {
            File::Special => register != reg::SCC && !reg::overlap(register, self.target.vcc()),
            File::Ttmp => true,
            _ => named.into_iter().flatten().any(|it| reg::overlap(it, register)),
        }
    }
}
