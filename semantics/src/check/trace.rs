//! What a run of the first side did, for steering the next.

use gmir::{Block, Function, Inst, Reg};
use hashbrown::HashMap;

use crate::machine::{Address, Running};
use crate::{Lane, Value, Word};

#[derive(Default)]
pub(super) struct Trace {
    /// By instruction id.
    reached: Vec<bool>,
    /// The instructions that all lanes have executed together.
    pub work: u64,
    pub needed_force: bool,
    /// By register: where `words` has what it first held in the lowest active lane.
    starts: Vec<Option<u32>>,
    words: Vec<u64>,
    /// Where each load first read.
    addresses: HashMap<Reg, Address>,
    /// The load, and the word of it, for which a word of memory was made up.
    origins: HashMap<Address, (Reg, u32)>,
}

impl Trace {
    pub fn new(func: &Function) -> Trace {
        Trace { reached: vec![false; func.num_inst_ids()], starts: vec![None; func.regs.len()], ..Trace::default() }
    }

    /// Notes an instruction that has just run.
    pub fn note(&mut self, running: &mut Running<'_>, with_values: bool) {
        let (func, inst, active) = (running.func, running.inst, running.active);
        self.work += u64::from(active.count_ones());
        if std::mem::replace(&mut self.reached[inst.index()], true) || !with_values {
            return;
        }
        let view = running.lane(active.trailing_zeros());
        // The value of a phi is seen at its first use.
        for (position, operand) in func.operands(inst).iter().enumerate() {
            let Some(reg) = operand.reg().filter(|reg| self.starts[reg.index()].is_none()) else { continue };
            self.starts[reg.index()] = Some(self.words.len() as u32);
            let offsets = (0..func.ty(reg).bits()).step_by(64);
            self.words.extend(offsets.map(|offset| view.read_part(position, offset, 64).bits()));
        }
    }

    pub fn note_load(&mut self, reg: Reg, address: Address) {
        self.addresses.entry(reg).or_insert(address);
    }

    pub fn note_origin(&mut self, address: Address, reg: Reg, word: u32) {
        self.origins.insert(address, (reg, word));
    }

    /// Memory is made up for the first load that asks, so it is that one whose input decides what a later one reads.
    pub fn origin(&self, reg: Reg, word: u32) -> (Reg, u32) {
        let address = self.addresses.get(&reg).map(|start| start.plus(4 * u64::from(word)));
        address.and_then(|address| self.origins.get(&address).copied()).unwrap_or((reg, word))
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.reached.len()
            + 8 * (self.starts.len() + self.words.len())
            + 32 * (self.addresses.len() + self.origins.len())
    }

    pub fn reached(&self) -> &[bool] {
        &self.reached
    }

    pub fn count_reached(&self) -> usize {
        self.reached.iter().filter(|&&is_reached| is_reached).count()
    }

    pub fn has_run(&self, inst: Inst) -> bool {
        self.reached[inst.index()]
    }

    /// A block of nothing but phis leaves no trace, and may have been entered.
    pub fn has_entered(&self, func: &Function, block: Block) -> bool {
        func.insts(block).find(|&inst| super::steer::counts(func, inst)).is_none_or(|first| self.has_run(first))
    }

    /// A number that grows with the time at which a register was first computed.
    pub fn time_of(&self, reg: Reg) -> Option<u32> {
        self.starts[reg.index()]
    }

    /// Up to 64 bits within a register's type.
    pub fn value(&self, reg: Reg, offset: u32, width: u32) -> Option<Word> {
        let first = (self.starts[reg.index()]? + offset / 64) as usize;
        let word = |index: usize| Word::constant(64, self.words.get(index).copied().unwrap_or(0));
        Some(word(first).concat(word(first + 1)).extract(offset % 64, width))
    }

    pub fn truth(&self, condition: Reg) -> Option<bool> {
        self.value(condition, 0, 1).map(|bit| bit.bits() == 1)
    }
}
