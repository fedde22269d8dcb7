//! A function, and the questions that it answers. `edit.rs` changes it and `layout.rs` orders it.

use index_vec::IndexVec;

use super::layout::Links;
use super::*;
use crate::Isa;

/// How far down the pipeline a function has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stage {
    pub legalized: bool,
    pub banks_selected: bool,
    pub selected: bool,
    pub failed: bool,
}

/// A physical register that the function receives, and the virtual register that stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    pub phys: PhysReg,
    pub reg: Option<Reg>,
}

/// The input instruction from which an instruction descends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// Its byte offset in the text that it was read from, or 0.
    pub offset: u32,
    /// What followed `debug-location`.
    pub debug_location: Packed<Symbol>,
    /// Other trailing notes, such as `pcsections !3`, as the text form spells them.
    pub notes: Packed<Symbol>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct InstData {
    pub opcode: Opcode,
    pub num_defs: u16,
    pub flags: InstFlags,
    pub first_operand: u32,
    pub num_operands: u32,
    /// The first memory operand's index times four, plus their number.
    pub memory: u32,
    pub origin: OriginId,
}

/// A machine function in SSA form.
///
/// Everything lives in arrays that only grow, so ids are stable and [`Function::clear`] makes the memory reusable.
#[derive(Clone)]
pub struct Function {
    pub isa: &'static Isa,
    pub name: String,
    pub stage: Stage,
    pub live_ins: Vec<LiveIn>,
    pub frame: Frame,
    pub header: Header,
    pub regs: IndexVec<Reg, RegData>,
    /// The names of the registers that have one, in the order of the registers.
    pub reg_names: Vec<(Reg, Symbol)>,
    pub blocks: IndexVec<Block, BlockData>,
    pub origins: IndexVec<OriginId, Origin>,
    pub(super) insts: IndexVec<Inst, InstData>,
    pub(super) links: IndexVec<Inst, Links>,
    pub(super) operand_pool: Vec<Operand>,
    pub(super) memory_pool: Vec<MemOperand>,
    pub(super) first_block: Packed<Block>,
    pub(super) last_block: Packed<Block>,
    pub(super) next_block_number: u32,
    pub(super) cfg_version: u64,
    /// Some operand may still name a register that has been replaced.
    pub(super) has_replacements: bool,
    text_pool: String,
    symbols: IndexVec<Symbol, (u32, u32)>,
    word_pool: Vec<u64>,
}

impl OriginId {
    /// The origin of what descends from no input instruction.
    pub const NONE: OriginId = OriginId::from_raw_unchecked(0);
}

impl Function {
    pub fn new(isa: &'static Isa, name: &str) -> Function {
        Function {
            isa,
            name: name.to_owned(),
            stage: Stage::default(),
            live_ins: Vec::new(),
            frame: Frame::default(),
            header: Header::default(),
            regs: IndexVec::new(),
            reg_names: Vec::new(),
            blocks: IndexVec::new(),
            origins: index_vec::index_vec![Origin::default()],
            insts: IndexVec::new(),
            links: IndexVec::new(),
            operand_pool: Vec::new(),
            memory_pool: Vec::new(),
            first_block: Packed::NONE,
            last_block: Packed::NONE,
            next_block_number: 0,
            cfg_version: 0,
            has_replacements: false,
            text_pool: String::new(),
            symbols: IndexVec::new(),
            word_pool: Vec::new(),
        }
    }

    /// Empties the function and keeps its memory.
    pub fn clear(&mut self) {
        self.name.clear();
        self.stage = Stage::default();
        self.live_ins.clear();
        self.frame = Frame::default();
        self.header = Header::default();
        self.regs.clear();
        self.reg_names.clear();
        self.blocks.clear();
        self.origins.truncate(1);
        self.insts.clear();
        self.links.clear();
        self.operand_pool.clear();
        self.memory_pool.clear();
        (self.first_block, self.last_block) = (Packed::NONE, Packed::NONE);
        (self.next_block_number, self.cfg_version) = (0, 0);
        self.has_replacements = false;
        self.text_pool.clear();
        self.symbols.clear();
        self.word_pool.clear();
    }
}

/// Instructions.
impl Function {
    /// One more than the highest instruction id, for sizing side tables.
    pub fn num_inst_ids(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    #[inline]
    pub fn info(&self, inst: Inst) -> &'static OpcodeInfo {
        self.isa.opcode(self.opcode(inst))
    }

    #[inline]
    pub fn flags(&self, inst: Inst) -> InstFlags {
        self.insts[inst].flags
    }

    #[inline]
    pub fn origin(&self, inst: Inst) -> OriginId {
        self.insts[inst].origin
    }

    /// All operands: [`results`](Self::results), then [`inputs`](Self::inputs).
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operand_pool[data.first_operand as usize..][..data.num_operands as usize]
    }

    #[inline]
    pub fn num_results(&self, inst: Inst) -> usize {
        self.insts[inst].num_defs as usize
    }

    /// The operands before the `=`.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Operand] {
        &self.operands(inst)[..self.num_results(inst)]
    }

    /// The operands after the opcode, implicit ones included.
    #[inline]
    pub fn inputs(&self, inst: Inst) -> &[Operand] {
        &self.operands(inst)[self.num_results(inst)..]
    }

    /// Result `index`, which the opcode's signature promises to be a virtual register.
    #[inline]
    pub fn result(&self, inst: Inst, index: usize) -> Reg {
        self.reg_operand(inst, index)
    }

    /// Input `index`, which the opcode's signature promises to be a virtual register.
    #[inline]
    pub fn input(&self, inst: Inst, index: usize) -> Reg {
        self.reg_operand(inst, self.num_results(inst) + index)
    }

    /// The first `N` inputs, which the opcode's signature promises to be virtual registers.
    #[inline]
    pub fn input_regs<const N: usize>(&self, inst: Inst) -> [Reg; N] {
        std::array::from_fn(|index| self.input(inst, index))
    }

    /// Input `index`, which the opcode's signature promises to be an immediate.
    #[inline]
    pub fn input_imm(&self, inst: Inst, index: usize) -> i64 {
        self.inputs(inst)[index].imm().expect("the verifier checks the kinds of operands")
    }

    #[inline]
    fn reg_operand(&self, inst: Inst, position: usize) -> Reg {
        debug_assert!(position < self.operands(inst).len());
        let operand = self.operand_pool[self.insts[inst].first_operand as usize + position];
        operand.reg().expect("the verifier checks the kinds of operands")
    }

    /// Every virtual register that the instruction reads.
    #[inline]
    pub fn used_regs(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Reg> + Clone {
        self.inputs(inst).iter().filter_map(|operand| operand.used_reg())
    }

    /// Every virtual register that the instruction writes.
    #[inline]
    pub fn defined_regs(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Reg> + Clone {
        self.operands(inst).iter().filter_map(|operand| operand.defined_reg())
    }

    /// The values of a phi, each with the predecessor that it comes from.
    pub fn incoming(&self, phi: Inst) -> impl Iterator<Item = (Reg, Block)> + Clone {
        self.inputs(phi).chunks_exact(2).filter_map(|pair| pair[0].reg().zip(pair[1].block()))
    }

    /// The intrinsic that the instruction calls, if any.
    #[inline]
    pub fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        match self.inputs(inst).first() {
            Some(&Operand::Intrinsic(intrinsic)) => Some(intrinsic),
            _ => None,
        }
    }

    /// The type that a generic instruction has for a type index of its signature, or [`Ty::NONE`].
    #[inline]
    pub fn type_at_index(&self, inst: Inst, type_index: usize) -> Ty {
        let info = self.info(inst);
        let position = match info.type_operands[type_index] {
            OpcodeInfo::NO_OPERAND => return Ty::NONE,
            position if position < info.num_defs => position as usize,
            position => (position - info.num_defs) as usize + self.num_results(inst),
        };
        self.operands(inst)[position].reg().map_or(Ty::NONE, |reg| self.ty(reg))
    }

    #[inline]
    pub fn memory_operands(&self, inst: Inst) -> &[MemOperand] {
        let packed = self.insts[inst].memory as usize;
        &self.memory_pool[packed >> 2..][..packed & 3]
    }

    /// The first memory operand.
    #[inline]
    pub fn memory(&self, inst: Inst) -> Option<&MemOperand> {
        self.memory_operands(inst).first()
    }

    /// Whether the instruction does nothing but compute its results, so that it may go when nothing reads them.
    pub fn is_removable(&self, inst: Inst) -> bool {
        const PINNED: Props =
            Props::STORE.union(Props::SIDE_EFFECTS).union(Props::TERMINATOR).union(Props::CALL).union(Props::DEBUG);
        let info = self.info(inst);
        let writes_phys = |operand: &Operand| matches!(operand, Operand::Phys(_, how) if how.is_def() && !how.flags.contains(RegFlags::DEAD));
        !info.has(PINNED)
            && (!info.has(Props::LOAD) || self.memory(inst).is_some_and(MemOperand::is_simple))
            && (info.has(Props::GENERIC) || !self.operands(inst).iter().any(writes_phys))
    }

    #[inline(always)]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let data = &self.insts[inst];
        let first = self.operand_pool.get(data.first_operand as usize).filter(|_| data.num_defs > 0);
        !matches!(first, Some(&Operand::Reg(reg, _)) if self.use_count(reg) > 0) && self.is_unread_and_removable(inst)
    }

    fn is_unread_and_removable(&self, inst: Inst) -> bool {
        self.results(inst).iter().all(|result| result.reg().is_some_and(|reg| self.use_count(reg) == 0))
            && self.is_removable(inst)
            && self.defined_regs(inst).all(|reg| self.use_count(reg) == 0)
    }
}

/// Virtual registers.
impl Function {
    #[inline]
    pub fn ty(&self, reg: Reg) -> Ty {
        self.regs[reg].ty
    }

    #[inline]
    pub fn constraint(&self, reg: Reg) -> Constraint {
        self.regs[reg].constraint
    }

    /// The register's bank, or that of its class.
    #[inline]
    pub fn bank(&self, reg: Reg) -> Option<Bank> {
        match self.constraint(reg) {
            Constraint::None => None,
            Constraint::Bank(bank) => Some(bank),
            Constraint::Class(class) => Some((self.isa.bank_of_class)(class, self.ty(reg))),
        }
    }

    /// The instruction that defines the register. A live-in that has no `COPY` yet has none.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.regs[reg].def.get()
    }

    /// The instruction that defines the register, if it has this opcode.
    #[inline]
    pub fn def_with(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        (self.def_tag(reg) == opcode.tag()).then(|| self.def(reg))?.filter(|&inst| self.opcode(inst) == opcode)
    }

    /// The [tag](Opcode::tag) of the opcode that defines `reg`; any tag if nothing does.
    #[inline]
    pub fn def_tag(&self, reg: Reg) -> u8 {
        self.regs[reg].def_tag
    }

    /// Which result of its instruction the register is.
    pub fn result_index(&self, reg: Reg) -> Option<usize> {
        let results = self.results(self.def(reg)?);
        // The results of a wide unmerge are nearly always numbered in a row, which saves the search.
        let guess = reg.index().wrapping_sub(results.first()?.reg().map_or(0, Reg::index));
        if results.get(guess).is_some_and(|result| result.reg() == Some(reg)) {
            return Some(guess);
        }
        results.iter().position(|result| result.reg() == Some(reg))
    }

    /// How many operands read the register. Debug instructions do not count, so they change no decision.
    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.regs[reg].uses
    }

    #[inline]
    pub fn has_one_use(&self, reg: Reg) -> bool {
        self.use_count(reg) == 1
    }

    /// The source of a plain `COPY` between virtual registers of one type. A copy with an implicit operand is not
    /// plain: it depends on where it stands, and nothing may look through it.
    #[inline(always)]
    pub fn copied_from(&self, reg: Reg) -> Option<Reg> {
        (self.def_tag(reg) == op::COPY.tag()).then(|| self.source_of_copy(reg))?
    }

    fn source_of_copy(&self, reg: Reg) -> Option<Reg> {
        match *self.inputs(self.def_with(reg, op::COPY)?) {
            [Operand::Reg(source, how)] if how.sub == SubReg::WHOLE && self.ty(source) == self.ty(reg) => Some(source),
            _ => None,
        }
    }

    /// The register at the start of a chain of plain copies, which may cross banks.
    #[inline]
    pub fn through_copies(&self, mut reg: Reg) -> Reg {
        while let Some(source) = self.copied_from(reg) {
            reg = source;
        }
        reg
    }

    /// The bits of an integer or float constant, through copies, sign-extended from its width. `None` also where
    /// they do not fit.
    #[inline(always)]
    pub fn constant(&self, reg: Reg) -> Option<i64> {
        let tag = self.def_tag(reg);
        let may_be = tag == op::G_CONSTANT.tag() || tag == op::COPY.tag() || tag == op::G_FCONSTANT.tag();
        may_be.then(|| self.find_constant(reg))?
    }

    fn find_constant(&self, reg: Reg) -> Option<i64> {
        let def = self.def(self.through_copies(reg))?;
        match (self.opcode(def), self.inputs(def).first()?) {
            (op::G_CONSTANT, &Operand::Imm(value)) => Some(value),
            (op::G_FCONSTANT, &Operand::Float(format, bits)) => Some(crate::bits::sign_extend(bits, format.bits())),
            _ => None,
        }
    }

    /// The bits of a constant, zero-extended from its width. `None` also where they do not fit.
    #[inline]
    pub fn unsigned_constant(&self, reg: Reg) -> Option<u64> {
        let (value, width) = (self.constant(reg)?, self.ty(reg).bits());
        (width <= 64 || value >= 0).then(|| value as u64 & crate::bits::mask(width))
    }

    /// Like [`constant`](Self::constant), and also for a vector with the same constant in every lane.
    pub fn splat_constant(&self, reg: Reg) -> Option<i64> {
        if !self.ty(reg).is_vector() {
            return self.constant(reg);
        }
        let mut lanes = self.used_regs(self.def_with(self.through_copies(reg), op::G_BUILD_VECTOR)?);
        let first = self.constant(lanes.next()?)?;
        lanes.all(|lane| self.constant(lane) == Some(first)).then_some(first)
    }

    pub fn is_undef(&self, reg: Reg) -> bool {
        self.def_with(self.through_copies(reg), op::G_IMPLICIT_DEF).is_some()
    }
}

/// Pooled strings and words.
impl Function {
    pub fn add_symbol(&mut self, text: &str) -> Symbol {
        let start = self.text_pool.len() as u32;
        self.text_pool.push_str(text);
        self.symbols.push((start, self.text_pool.len() as u32))
    }

    pub fn symbol(&self, symbol: Symbol) -> &str {
        let (start, end) = self.symbols[symbol];
        &self.text_pool[start as usize..end as usize]
    }

    pub fn add_words(&mut self, words: &[u64]) -> Words {
        let id = Words::new(self.word_pool.len());
        self.word_pool.push(words.len() as u64);
        self.word_pool.extend_from_slice(words);
        id
    }

    pub fn words(&self, words: Words) -> &[u64] {
        &self.word_pool[words.index() + 1..][..self.word_pool[words.index()] as usize]
    }
}
