//! Changing instructions and registers. Every change goes through here, so that definitions and use counts stay true.

use super::inst::InstData;
use super::replace::{UNCOUNTED, follow};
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
        self.insert_pooled(at, opcode, first, num_defs, origin)
    }

    /// [`insert`](Self::insert) for operands that stand in one list, the results first.
    #[inline]
    pub fn insert_list(
        &mut self,
        at: InsertPoint,
        opcode: Opcode,
        num_results: usize,
        operands: &[Operand],
        origin: OriginId,
    ) -> Inst {
        let first = self.operand_pool.len();
        self.operand_pool.extend_from_slice(operands);
        self.insert_pooled(at, opcode, first, num_results as u16, origin)
    }

    /// The operands are the end of the pool, from `first` on.
    fn insert_pooled(
        &mut self,
        at: InsertPoint,
        opcode: Opcode,
        first: usize,
        num_defs: u16,
        origin: OriginId,
    ) -> Inst {
        let props = self.note_opcode(opcode);
        let inst = self.insts.next_idx();
        let (block, previous, next) = self.open_gap(inst, at);
        let operands = &mut self.operand_pool[first..];
        let plain = attach_all(&mut self.regs, inst, opcode, InstData::may_be_plain(opcode, props, num_defs), operands);
        self.insts.push(InstData {
            opcode,
            props,
            num_defs,
            flags: InstFlags::empty(),
            first_operand: first as u32,
            num_operands: operands.len() as u32,
            memory: 0,
            origin,
            plain,
            block,
            previous,
            next,
        })
    }

    #[inline(always)]
    fn note_opcode(&mut self, opcode: Opcode) -> Props {
        let props = self.isa.opcode(opcode).props;
        self.seen_tags[usize::from(opcode.tag())] |= props.contains(Props::GENERIC);
        self.has_debug_insts |= props.contains(Props::DEBUG);
        props
    }

    /// Takes the instruction out. It can still be read, and its results may be given a new definition before or after.
    pub fn erase(&mut self, inst: Inst) {
        self.detach_operands(inst);
        self.unlink(inst);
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
                self.used_regs(def).for_each(|input| regs.push(input));
            }
        }
    }

    /// Erases all instructions whose results nothing reads. It looks at the registers, which lie closer than they do.
    pub fn erase_dead_code(&mut self) {
        let mut end = self.regs.len();
        let is_unread = |data: &RegData| (data.uses == 0) & (data.def != Packed::NONE);
        while let Some(index) = self.regs.raw[..end].iter().rposition(is_unread) {
            self.erase_dead_defs(smallvec::smallvec![Reg::new(index)]);
            end = index;
        }
    }

    /// Gives the instruction another opcode and other inputs, and keeps its place, results, flags and memory operands.
    pub fn rewrite(&mut self, inst: Inst, opcode: Opcode, inputs: &[Operand]) {
        self.detach_operands(inst);
        let props = self.note_opcode(opcode);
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
        (data.opcode, data.props, data.first_operand, data.num_operands) = (opcode, props, first as u32, len as u32);
        let may_be_plain = InstData::may_be_plain(opcode, props, data.num_defs);
        data.plain = attach_all(&mut self.regs, inst, opcode, may_be_plain, &mut self.operand_pool[first..first + len]);
    }

    /// Makes a [plain](Self::plain) instruction a machine instruction with the same result, and without memory operands.
    /// `blank` are its inputs, which name no virtual register until some are [filled in](Blanks::fill).
    #[inline(always)]
    pub fn reform(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        props: Props,
        flags: InstFlags,
        blank: &[Operand],
    ) -> Blanks<'_> {
        debug_assert_eq!(props, self.isa.opcode(opcode).props);
        let data = &mut self.insts[inst];
        let plain = data.plain.take().expect("only a plain instruction is reformed");
        for &reg in plain.reads() {
            self.stale_links -= detach(&mut self.regs, inst, &reg.into());
        }
        self.regs[plain.result].def_tag = opcode.tag();
        let first = self.operand_pool.len();
        self.operand_pool.push(Operand::def(plain.result));
        self.operand_pool.extend_from_slice(blank);
        (data.opcode, data.props, data.flags, data.memory) = (opcode, props, flags, 0);
        (data.first_operand, data.num_operands) = (first as u32, 1 + blank.len() as u32);
        Blanks { operands: &mut self.operand_pool[first..], regs: &mut self.regs }
    }

    /// Appends one input.
    pub fn push_input(&mut self, inst: Inst, mut operand: Operand) {
        let data = &mut self.insts[inst];
        let range = data.operand_range();
        if range.end != self.operand_pool.len() {
            data.first_operand = self.operand_pool.len() as u32;
            self.operand_pool.extend_from_within(range);
        }
        data.num_operands += 1;
        attach(&mut self.regs, inst, data.opcode, &mut operand);
        self.operand_pool.push(operand);
        data.summarize(&self.operand_pool[data.operand_range()]);
    }

    /// Sets an operand by its position among all operands.
    #[inline]
    pub fn set_operand(&mut self, inst: Inst, position: usize, operand: Operand) {
        let data = &mut self.insts[inst];
        let operands = &mut self.operand_pool[data.operand_range()];
        self.stale_links -= detach(&mut self.regs, inst, &operands[position]);
        operands[position] = operand;
        attach(&mut self.regs, inst, data.opcode, &mut operands[position]);
        data.summarize(operands);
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
        let props = self.note_opcode(opcode);
        let data = &mut self.insts[inst];
        (data.opcode, data.props) = (opcode, props);
        let operands = &self.operand_pool[data.operand_range()];
        data.summarize(operands);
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

    #[inline(always)]
    fn detach_operands(&mut self, inst: Inst) {
        let data = &self.insts[inst];
        if let (Some(plain), 0) = (&data.plain, self.stale_links) {
            detach(&mut self.regs, inst, &Operand::def(plain.result));
            return plain.reads().iter().for_each(|&reg| self.regs[reg].uses -= 1);
        }
        for operand in &self.operand_pool[data.operand_range()] {
            self.stale_links -= detach(&mut self.regs, inst, operand);
        }
    }
}

/// The operands of an instruction that has just been [reformed](Function::reform).
pub struct Blanks<'f> {
    operands: &'f mut [Operand],
    regs: &'f mut Regs,
}

impl Blanks<'_> {
    /// Sets an input, once, by its position among all operands.
    #[inline(always)]
    pub fn fill(&mut self, position: usize, mut input: Operand) {
        if let Operand::Reg(reg, how) = &mut input {
            follow(self.regs, reg, how);
            self.regs[*reg].uses += 1;
        }
        self.operands[position] = input;
    }
}

pub(super) type Regs = index_vec::IndexVec<Reg, RegData>;

/// Attaches the operands of an instruction. The commonest lists take no loop.
#[inline(always)]
fn attach_all(
    regs: &mut Regs,
    inst: Inst,
    opcode: Opcode,
    may_be_plain: bool,
    operands: &mut [Operand],
) -> Option<Plain> {
    use Operand::Reg as R;
    let mut read = |reg: &mut Reg| {
        follow(regs, reg, &mut { RegUse::READ });
        regs[*reg].uses += 1;
        *reg
    };
    let plain = match (may_be_plain, &mut *operands) {
        (true, [R(result, RegUse::DEF), R(a, RegUse::READ)]) => Plain::of_regs(*result, [read(a)]),
        (true, [R(result, RegUse::DEF), R(a, RegUse::READ), R(b, RegUse::READ)]) => {
            Plain::of_regs(*result, [read(a), read(b)])
        }
        (true, [R(result, RegUse::DEF), R(a, RegUse::READ), R(b, RegUse::READ), R(c, RegUse::READ)]) => {
            Plain::of_regs(*result, [read(a), read(b), read(c)])
        }
        _ => {
            operands.iter_mut().for_each(|operand| attach(regs, inst, opcode, operand));
            return may_be_plain.then(|| Plain::of(operands))?;
        }
    };
    attach(regs, inst, opcode, &mut Operand::def(plain.result));
    Some(plain)
}

#[inline(always)]
fn attach(regs: &mut Regs, inst: Inst, opcode: Opcode, operand: &mut Operand) {
    let Operand::Reg(reg, how) = operand else { return };
    if how.is_def() {
        let data = &mut regs[*reg];
        (data.def, data.def_tag) = (Packed::some(inst), opcode.tag());
    } else if !how.flags.contains(RegFlags::DEBUG) {
        follow(regs, reg, how);
        regs[*reg].uses += 1;
    }
}

/// Returns the number of links that the operand was behind.
#[inline(always)]
fn detach(regs: &mut Regs, inst: Inst, operand: &Operand) -> usize {
    let &Operand::Reg(mut reg, mut how) = operand else { return 0 };
    if how.flags.intersects(UNCOUNTED) {
        if regs[reg].def == Packed::some(inst) {
            regs[reg].def = Packed::NONE;
        }
        return 0;
    }
    let links = follow(regs, &mut reg, &mut how);
    regs[reg].uses -= 1;
    links
}
