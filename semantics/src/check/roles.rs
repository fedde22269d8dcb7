//! What a function takes each word of its values for, so that inputs can be given values that let it run.
//!
//! Types do not say: a kernel loads its pointers as a vector of integers, and its floats as `s32`. So roles flow
//! backwards, from the instructions that use a value to those that produce it.

use gmir::{Function, Inst, InstFlags, Opcode, Reg, op};
use hashbrown::HashMap;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Subject;
use super::placement::Reach;
use crate::generic::register_bits;
use crate::machine::Space;

/// Where a word has several roles, the last of these wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    #[default]
    Bits,
    /// It is compared, or it offsets a pointer.
    Size,
    SizeHigh,
    Halves,
    Single,
    DoubleLow,
    DoubleHigh,
    /// It counts bits, so that most values would leave a result undefined.
    Amount,
    AmountHigh,
    /// An assertion says that it has been extended from so many bits.
    Extended {
        bits: u8,
        signed: bool,
    },
    Pointer,
    PointerHigh,
    SharedPointer,
    PrivatePointer,
}

pub(super) struct Roles {
    words: IndexVec<Reg, SmallVec<[Role; 2]>>,
    /// For the words that are the low ones of pointers.
    reaches: HashMap<(Reg, u32), Reach>,
}

/// Enough for a role to pass through the phis of nested loops.
const SWEEPS: usize = 3;

impl Roles {
    pub fn of(subject: &dyn Subject) -> Roles {
        let func = subject.function();
        let words = |reg: Reg| register_bits(func, reg.into()).div_ceil(32) as usize;
        let words = func.regs.indices().map(|reg| smallvec::smallvec![Role::Bits; words(reg)]).collect();
        let mut roles = Roles { words, reaches: HashMap::new() };
        for reg in func.regs.indices() {
            if let Some(space) = func.ty(reg).address_space() {
                let role = match subject.home_of(space) {
                    Space::Shared => Role::SharedPointer,
                    Space::Private => Role::PrivatePointer,
                    _ => Role::Pointer,
                };
                roles.give(func, reg, role, Role::PointerHigh);
            }
        }
        let insts = Vec::from_iter(func.all_insts());
        let mut computes_floats = vec![false; func.num_inst_ids()];
        insts.iter().for_each(|&inst| {
            computes_floats[inst.index()] = takes_floats(func, inst) || subject.precision(inst).is_some()
        });
        for _ in 0..SWEEPS {
            insts.iter().rev().for_each(|&inst| roles.visit(func, inst, computes_floats[inst.index()]));
        }
        roles
    }

    pub fn get(&self, reg: Reg, word: u32) -> Role {
        self.words[reg].get(word as usize).copied().unwrap_or_default()
    }

    pub fn reach(&self, reg: Reg, word: u32) -> Option<Reach> {
        self.reaches.get(&(reg, word)).copied()
    }

    fn extend_reach(&mut self, reg: Reg, word: u32, reach: Reach) {
        self.reaches.entry((reg, word)).and_modify(|known| *known = known.union(reach)).or_insert(reach);
    }

    /// Starts a reach at an access, or takes it back over a sum or a cast.
    fn follow_pointers(&mut self, func: &Function, inst: Inst) {
        let pointers = func.used_regs(inst).rev().filter(|&reg| func.ty(reg).is_pointer());
        let accesses = func.memory_operands(inst).iter().rev();
        // An exchange has its address first, and a store last.
        let pointers =
            pointers.skip_while(|&reg| func.num_results(inst) > 0 && Some(reg) != func.used_regs(inst).next());
        for (pointer, memory) in pointers.zip(accesses) {
            self.extend_reach(pointer, 0, Reach::of_access(memory.ty.bytes().max(1).into(), memory.align().bytes()));
        }
        let (opcode, Some(result)) = (func.opcode(inst), func.defined_regs(inst).next()) else { return };
        let Some(reach) = self.reach(result, 0) else { return };
        let constant = |position| constant_behind(func, func.input(inst, position));
        let (base, offset) = match opcode {
            op::G_PTR_ADD => (0, constant(1).unwrap_or(0)),
            op::G_ADD if let Some(offset) = constant(1) => (0, offset),
            op::G_ADD if let Some(offset) = constant(0) => (1, offset),
            op::G_SUB if let Some(offset) = constant(1) => (0, offset.wrapping_neg()),
            op::G_PTRTOINT | op::G_ADDRSPACE_CAST => (0, 0),
            _ => return,
        };
        self.extend_reach(func.input(inst, base), 0, reach.beyond(offset));
        if matches!(opcode, op::G_ADD | op::G_SUB) {
            self.give(func, func.input(inst, base), self.get(result, 0), self.get(result, 1));
        }
    }

    fn raise(&mut self, reg: Reg, word: u32, role: Role) {
        if let Some(known) = self.words[reg].get_mut(word as usize) {
            *known = role.max(*known);
        }
    }

    /// Gives `low` to the first word of each element, and `high` to the others.
    fn give(&mut self, func: &Function, reg: Reg, low: Role, high: Role) {
        let element_words = func.ty(reg).element_bits().div_ceil(32).max(1);
        for word in 0..self.words[reg].len() as u32 {
            self.raise(reg, word, if word % element_words == 0 { low } else { high });
        }
    }

    /// `result`, from bit `from` on, has the bits of `input` from bit `to` on.
    fn pass(&mut self, result: Reg, from: u32, input: Reg, to: u32) {
        let words = self.words[result].len().min(self.words[input].len());
        for (from, to) in (from / 32..).zip(to / 32..).take(words) {
            self.raise(input, to, self.get(result, from));
            if let Some(reach) = self.reach(result, from) {
                self.extend_reach(input, to, reach);
            }
        }
    }

    fn visit(&mut self, func: &Function, inst: Inst, computes_floats: bool) {
        self.follow_pointers(func, inst);
        let (opcode, inputs) = (func.opcode(inst), func.used_regs(inst));
        let result = func.defined_regs(inst).next();
        let bits = |reg: Reg| func.ty(reg).bits();
        match (opcode, result) {
            (op::G_ICMP, _) => inputs.for_each(|input| self.give(func, input, Role::Size, Role::SizeHigh)),
            (op::G_PTR_ADD | op::G_MEMCPY | op::G_MEMMOVE | op::G_MEMSET | op::G_DYN_STACKALLOC, _) => {
                inputs.last().into_iter().for_each(|size| self.give(func, size, Role::Size, Role::SizeHigh));
            }
            (
                op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_USHLSAT | op::G_SSHLSAT | op::G_UBFX | op::G_SBFX,
                Some(result),
            ) => {
                if keeps_size(opcode) && self.get(result, 0) == Role::Size {
                    self.give(func, func.input(inst, 0), Role::Size, Role::SizeHigh);
                }
                let amounts = inputs
                    .skip(1)
                    .filter(|&amount| !func.ty(amount).is_vector() || func.ty(amount).element_bits() >= 32);
                amounts.for_each(|amount| self.give(func, amount, Role::Amount, Role::AmountHigh));
            }
            (op::G_ASSERT_ZEXT | op::G_ASSERT_SEXT, _) => {
                let (input, bits) = (func.input(inst, 0), func.input_imm(inst, 1) as u32);
                for word in bits / 32..self.words[input].len() as u32 {
                    let bits = bits.saturating_sub(32 * word) as u8;
                    self.raise(input, word, Role::Extended { bits, signed: opcode == op::G_ASSERT_SEXT && bits > 0 });
                }
            }
            (op::G_UNMERGE_VALUES, Some(first)) => {
                for (index, part) in (0..).zip(func.defined_regs(inst)) {
                    self.pass(part, 0, func.input(inst, 0), index * bits(first));
                }
            }
            (_, Some(result)) if opcode.is_merge_like() => {
                (0..).zip(inputs).for_each(|(index, part)| self.pass(result, index * bits(part), part, 0));
            }
            (op::G_EXTRACT_VECTOR_ELT, Some(result)) => {
                let [vector, index] = func.input_regs(inst);
                let lane = func.unsigned_constant(index).unwrap_or(0).min(func.ty(vector).lanes().into()) as u32;
                self.pass(result, 0, vector, lane * bits(result));
                self.give(func, index, Role::Size, Role::SizeHigh);
            }
            (op::G_TRUNC, _) if func.flags(inst).intersects(InstFlags::NUW | InstFlags::NSW) => {
                inputs.for_each(|input| self.give(func, input, Role::Size, Role::SizeHigh));
            }
            (_, Some(result)) if keeps_bits(opcode) => {
                inputs.filter(|&input| bits(input) != 1).for_each(|input| self.pass(result, 0, input, 0));
            }
            (_, Some(result)) if keeps_size(opcode) => {
                if matches!(self.get(result, 0), Role::Size) {
                    inputs.for_each(|input| self.give(func, input, Role::Size, Role::SizeHigh));
                }
            }
            _ if computes_floats => {
                let floats = if matches!(opcode, op::G_FLDEXP | op::G_FPOWI) { 1 } else { 3 };
                for input in inputs.take(floats) {
                    match func.ty(input).element_bits() {
                        16 => self.give(func, input, Role::Halves, Role::Halves),
                        32 => self.give(func, input, Role::Single, Role::Single),
                        64 => self.give(func, input, Role::DoubleLow, Role::DoubleHigh),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

/// Looks through a few of the instructions that hide a constant from the passes.
fn constant_behind(func: &Function, reg: Reg) -> Option<i64> {
    let source = |&reg: &Reg| {
        let hides = |&def: &Inst| {
            matches!(func.opcode(def), op::COPY | op::G_FREEZE | op::G_CONSTANT_FOLD_BARRIER | op::G_SEXT)
        };
        func.used_regs(func.def(reg).filter(hides)?).next()
    };
    std::iter::successors(Some(reg), source).take(4).find_map(|reg| func.constant(reg))
}

fn keeps_bits(opcode: Opcode) -> bool {
    opcode.is_phi()
        || opcode.is_extension()
        || matches!(opcode, op::COPY | op::G_BITCAST | op::G_FREEZE | op::G_SELECT | op::G_TRUNC | op::G_INTTOPTR)
        || matches!(opcode, op::G_SHUFFLE_VECTOR | op::G_INSERT_VECTOR_ELT | op::G_ASSERT_ALIGN)
        || matches!(opcode, op::G_SEXT_INREG)
}

/// Whether the result is small only if the inputs are. A mask or a hash makes a small number of anything.
fn keeps_size(opcode: Opcode) -> bool {
    matches!(opcode, op::G_ADD | op::G_SUB | op::G_MUL | op::G_SHL | op::G_ASHR | op::G_SDIV | op::G_UDIV)
        || matches!(opcode, op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX | op::G_ABS)
}

pub(super) fn takes_floats(func: &Function, inst: Inst) -> bool {
    let opcode = func.opcode(inst);
    (op::G_FADD..=op::G_STRICT_FLDEXP).contains(&opcode) && !matches!(opcode, op::G_SITOFP | op::G_UITOFP)
        || opcode == op::G_FCMP
}
