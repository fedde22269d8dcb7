//! Changing instructions and registers. Every change goes through here, so that definitions and use counts stay true.

use super::function::InstData;
use super::layout::Links;
use super::*;

impl Function {
    #[inline]
    pub fn new_reg(&mut self, ty: Ty, constraint: Constraint) -> Reg {
        self.regs.push(RegData { ty, constraint, ..RegData::default() })
    }

    /// Makes an instruction and places it. The results must carry [`RegFlags::DEF`].
    #[inline]
    pub fn insert(
        &mut self,
        at: InsertPoint,
        opcode: Opcode,
        results: impl IntoIterator<Item = Operand>,
        inputs: impl IntoIterator<Item = Operand>,
        origin: OriginId,
    ) -> Inst {
        let first = self.operand_pool.len();
        // A loop beats a call to `memcpy` for so few.
        results.into_iter().for_each(|result| self.operand_pool.push(result));
        let num_defs = (self.operand_pool.len() - first) as u16;
        inputs.into_iter().for_each(|input| self.operand_pool.push(input));
        let inst = self.insts.push(InstData {
            opcode,
            num_defs,
            flags: InstFlags::empty(),
            first_operand: first as u32,
            num_operands: (self.operand_pool.len() - first) as u32,
            memory: 0,
            origin,
        });
        self.links.push(Links::default());
        self.attach_operands(inst);
        self.link(inst, at);
        inst
    }

    /// Takes the instruction out. It can still be read, and its results may be given a new definition before or after.
    #[inline]
    pub fn erase(&mut self, inst: Inst) {
        self.unlink(inst);
        self.detach_operands(inst);
    }

    /// Erases the instruction, and whatever only it kept alive.
    pub fn erase_with_dead_inputs(&mut self, inst: Inst) {
        self.erase(inst);
        self.erase_dead_defs(self.used_regs(inst).collect());
    }

    /// Erases the definitions of those of `regs` that are dead, and whatever only they kept alive.
    pub fn erase_dead_defs(&mut self, mut regs: smallvec::SmallVec<[Reg; 8]>) {
        while let Some(reg) = regs.pop() {
            let reg = self.resolve(reg);
            if self.use_count(reg) == 0
                && let Some(def) = self.def(reg)
                && self.is_dead(def)
            {
                self.erase(def);
                regs.extend(self.used_regs(def));
            }
        }
    }

    /// Gives the instruction another opcode and other inputs, and keeps its place, results, flags and memory operands.
    pub fn rewrite(&mut self, inst: Inst, opcode: Opcode, inputs: &[Operand]) {
        self.detach_operands(inst);
        let data = &mut self.insts[inst];
        let (mut first, num_defs) = (data.first_operand as usize, data.num_defs as usize);
        let len = num_defs + inputs.len();
        if len > data.num_operands as usize {
            self.operand_pool.extend_from_within(first..first + num_defs);
            self.operand_pool.extend_from_slice(inputs);
            first = self.operand_pool.len() - len;
        } else {
            self.operand_pool[first + num_defs..first + len].copy_from_slice(inputs);
        }
        (data.opcode, data.first_operand, data.num_operands) = (opcode, first as u32, len as u32);
        self.attach_operands(inst);
    }

    /// Appends one input.
    pub fn push_input(&mut self, inst: Inst, operand: Operand) {
        let data = &mut self.insts[inst];
        let range = data.first_operand as usize..(data.first_operand + data.num_operands) as usize;
        if range.end != self.operand_pool.len() {
            data.first_operand = self.operand_pool.len() as u32;
            self.operand_pool.extend_from_within(range);
        }
        data.num_operands += 1;
        self.operand_pool.push(operand);
        self.has_replacements |= attach(&mut self.regs, inst, self.insts[inst].opcode, &operand);
    }

    /// Sets an operand by its position among all operands.
    #[inline]
    pub fn set_operand(&mut self, inst: Inst, position: usize, operand: Operand) {
        let old = self.operands(inst)[position];
        detach(&mut self.regs, inst, &old);
        self.operand_pool[self.insts[inst].first_operand as usize + position] = operand;
        self.has_replacements |= attach(&mut self.regs, inst, self.insts[inst].opcode, &operand);
    }

    #[inline]
    pub fn set_input(&mut self, inst: Inst, index: usize, operand: impl Into<Operand>) {
        self.set_operand(inst, self.num_results(inst) + index, operand.into());
    }

    #[inline]
    pub fn set_result(&mut self, inst: Inst, index: usize, reg: Reg) {
        self.set_operand(inst, index, Operand::def(reg));
    }

    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        let data = &mut self.insts[inst];
        data.opcode = opcode;
        let operands = &self.operand_pool[data.first_operand as usize..][..data.num_operands as usize];
        for reg in operands.iter().filter_map(|operand| operand.defined_reg()) {
            if self.regs[reg].def == Packed::some(inst) {
                self.regs[reg].def_tag = opcode.tag();
            }
        }
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: InstFlags) {
        self.insts[inst].flags = flags;
    }

    /// Sets up to three memory operands.
    pub fn set_memory(&mut self, inst: Inst, operands: &[MemOperand]) {
        assert!(operands.len() <= 3);
        self.insts[inst].memory = (self.memory_pool.len() << 2 | operands.len()) as u32;
        self.memory_pool.extend_from_slice(operands);
    }

    /// Gives `inst` the memory operands of `source`.
    pub fn share_memory(&mut self, inst: Inst, source: Inst) {
        self.insts[inst].memory = self.insts[source].memory;
    }

    /// Makes every reader of `old` read `new`, in constant time.
    ///
    /// The use counts move at once. The operands follow when a [`Sweep`](crate::Sweep) reaches them, or with
    /// [`apply_replacements`](Self::apply_replacements); until then [`resolve`](Self::resolve) gives the new name.
    #[inline]
    pub fn replace_reg(&mut self, old: Reg, new: Reg) {
        let new = self.resolve(new);
        if old != new {
            self.regs[new].uses += std::mem::take(&mut self.regs[old].uses);
            self.regs[old].replacement = Packed::some(new);
            self.has_replacements = true;
        }
    }

    /// The register that has replaced this one, or itself.
    #[inline]
    pub fn resolve(&self, mut reg: Reg) -> Reg {
        while let Some(replacement) = self.regs[reg].replacement.get() {
            reg = replacement;
        }
        reg
    }

    /// Brings the inputs of one instruction up to date with [`replace_reg`](Self::replace_reg).
    #[inline]
    pub fn resolve_inputs(&mut self, inst: Inst) {
        if !self.has_replacements {
            return;
        }
        let data = &self.insts[inst];
        let operands = &mut self.operand_pool[data.first_operand as usize..][..data.num_operands as usize];
        for operand in &mut operands[data.num_defs as usize..] {
            if let Operand::Reg(reg, how) = operand {
                while let Some(replacement) = self.regs[*reg].replacement.get() {
                    *reg = replacement;
                    how.flags.remove(RegFlags::KILLED);
                }
            }
        }
    }

    /// Brings all instructions up to date with [`replace_reg`](Self::replace_reg).
    pub fn apply_replacements(&mut self) {
        if self.has_replacements {
            for inst in self.insts.indices() {
                if self.is_placed(inst) {
                    self.resolve_inputs(inst);
                }
            }
            self.has_replacements = false;
        }
    }

    pub(crate) fn mark_replacements_applied(&mut self) {
        self.has_replacements = false;
    }

    #[inline]
    fn attach_operands(&mut self, inst: Inst) {
        let InstData { opcode, first_operand, num_operands, .. } = self.insts[inst];
        for operand in &self.operand_pool[first_operand as usize..][..num_operands as usize] {
            self.has_replacements |= attach(&mut self.regs, inst, opcode, operand);
        }
    }

    #[inline]
    fn detach_operands(&mut self, inst: Inst) {
        let InstData { first_operand, num_operands, .. } = self.insts[inst];
        for operand in &self.operand_pool[first_operand as usize..][..num_operands as usize] {
            detach(&mut self.regs, inst, operand);
        }
    }
}

type Regs = index_vec::IndexVec<Reg, RegData>;

/// Returns whether the operand names a register that has been replaced.
#[inline(always)]
fn attach(regs: &mut Regs, inst: Inst, opcode: Opcode, operand: &Operand) -> bool {
    let &Operand::Reg(named, how) = operand else { return false };
    let mut reg = named;
    if how.is_def() {
        let data = &mut regs[reg];
        (data.def, data.def_tag) = (Packed::some(inst), opcode.tag());
    } else if !how.flags.contains(RegFlags::DEBUG) {
        while let Some(replacement) = regs[reg].replacement.get() {
            reg = replacement;
        }
        regs[reg].uses += 1;
    }
    reg != named
}

#[inline(always)]
fn detach(regs: &mut Regs, inst: Inst, operand: &Operand) {
    let &Operand::Reg(mut reg, how) = operand else { return };
    if how.is_def() {
        if regs[reg].def == Packed::some(inst) {
            regs[reg].def = Packed::NONE;
        }
    } else if !how.flags.contains(RegFlags::DEBUG) {
        while let Some(replacement) = regs[reg].replacement.get() {
            reg = replacement;
        }
        regs[reg].uses -= 1;
    }
}
