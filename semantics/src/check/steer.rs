//! Finds inputs that lead where no trial has been.
//!
//! It picks an edge from a block that has been reached to one that has not, and [guesses](super::guess) at inputs that
//! turn the branch. Where that keeps failing, it turns the branch by force and explores what lies behind: the inputs
//! that pass a later test, such as the right digest of a hash, often pass the earlier ones too. A run counts only if
//! force changed nothing in it.

use gmir::{Block, Function, Inst, Props, Reg, op};
use hashbrown::HashMap;

use super::Rng;
use super::guess::Guesser;
use super::inputs::Trial;
use crate::machine::Running;
use crate::{Lane, Value, Word};

const MAX_ATTEMPTS: u32 = 12;
/// The attempt at an edge that uses force.
const FORCED_ATTEMPT: u32 = 4;
const MAX_FORCED: usize = 4;

/// What a run of the first side did.
#[derive(Default)]
pub(super) struct Trace {
    /// By instruction id.
    pub reached: Vec<bool>,
    /// The instructions that all lanes have executed together.
    pub work: u64,
    pub needed_force: bool,
    /// What each register first held in the lowest active lane, as the place of its words in `words`.
    starts: HashMap<Reg, u32>,
    words: Vec<u64>,
}

impl Trace {
    pub fn new(func: &Function) -> Trace {
        Trace { reached: vec![false; func.num_inst_ids()], ..Trace::default() }
    }

    /// Notes an instruction that has just run, and forces its result if the trial says so.
    pub fn note(&mut self, running: &mut Running<'_>, trial: &Trial, with_values: bool) {
        let (func, inst, active) = (running.func, running.inst, running.active);
        self.work += u64::from(active.count_ones());
        if std::mem::replace(&mut self.reached[inst.index()], true) || !with_values {
            return;
        }
        for (position, reg) in
            func.results(inst).iter().enumerate().filter_map(|(at, result)| Some((at, result.reg()?)))
        {
            let mut view = running.lane(active.trailing_zeros());
            if let Some(&(_, wanted)) = trial.forced.iter().find(|forced| forced.0 == reg) {
                self.needed_force |= view.read(position, 1).known() != Some(wanted.into());
                view.write(position, Word::constant(1, wanted.into()));
            }
            self.starts.insert(reg, self.words.len() as u32);
            self.words
                .extend((0..func.ty(reg).bits()).step_by(64).map(|offset| view.read_part(position, offset, 64).bits()));
        }
    }

    /// Up to 64 bits within a register's type. Phis have no value here.
    pub fn value(&self, reg: Reg, offset: u32, width: u32) -> Option<Word> {
        let first = (*self.starts.get(&reg)? + offset / 64) as usize;
        let [low, high] =
            [first, first + 1].map(|index| Word::constant(64, self.words.get(index).copied().unwrap_or(0)));
        Some(low.concat(high).extract(offset % 64, width))
    }
}

pub(super) struct Steering<'a> {
    func: &'a Function,
    guesser: Guesser<'a>,
    /// By the runs that count.
    reached: Vec<bool>,
    /// By those, or with force.
    glimpsed: Vec<bool>,
    /// The trials that got somewhere new.
    pool: Vec<(Trial, Trace)>,
    attempts: HashMap<Block, u32>,
}

impl<'a> Steering<'a> {
    pub fn new(func: &'a Function) -> Self {
        let none = vec![false; func.num_inst_ids()];
        Steering {
            func,
            guesser: Guesser::new(func),
            reached: none.clone(),
            glimpsed: none,
            pool: Vec::new(),
            attempts: HashMap::new(),
        }
    }

    /// The instructions that count: a phi is part of an edge, and a debug instruction does nothing.
    fn counted(&self, block: Block) -> impl Iterator<Item = Inst> + use<'a> {
        let func = self.func;
        func.insts(block).filter(|&inst| !func.opcode(inst).is_phi() && !func.info(inst).has(Props::DEBUG))
    }

    /// How many instructions have been reached, and how many there are.
    pub fn share(&self) -> (usize, usize) {
        let all = self.func.layout().flat_map(|block| self.counted(block));
        all.fold((0, 0), |(reached, total), inst| (reached + usize::from(self.reached[inst.index()]), total + 1))
    }

    pub fn is_new(&self, trace: &Trace) -> bool {
        let known = if trace.needed_force { &self.glimpsed } else { &self.reached };
        std::iter::zip(&trace.reached, known).any(|(&now, &before)| now && !before)
    }

    /// Takes a trial that counts, or one that needed force.
    pub fn record(&mut self, trial: Trial, trace: Trace) {
        if self.is_new(&trace) {
            for (index, _) in trace.reached.iter().enumerate().filter(|(_, is_reached)| **is_reached) {
                self.glimpsed[index] = true;
                self.reached[index] |= !trace.needed_force;
            }
            self.pool.push((trial, trace));
        }
    }

    /// `None` when every edge has been taken or given up.
    pub fn next_trial(&mut self, rng: &mut Rng) -> Option<Trial> {
        let (branch, wanted, target) = self.best_edge(rng)?;
        let attempt = self.attempts.entry(target).and_modify(|attempts| *attempts += 1).or_insert(1);
        let mut parents = Vec::from_iter(self.pool.iter().filter(|(_, trace)| trace.reached[branch.index()]));
        parents.retain(|(_, trace)| !trace.needed_force || !self.reached[branch.index()]);
        let ((parent, trace), condition) = (rng.pick(&parents), self.func.input(branch, 0));
        let mut trial = parent.clone();
        if *attempt == FORCED_ATTEMPT && trial.forced.len() < MAX_FORCED {
            trial.forced.push((condition, wanted));
            return Some(trial);
        }
        let patches = self.guesser.guess(trace, rng, condition, wanted);
        if patches.is_empty() || *attempt > FORCED_ATTEMPT && rng.one_in(4) {
            trial.seed = rng.word();
        }
        trial.patches.extend(patches);
        Some(trial)
    }

    /// The branch with the most unreached code behind it for the attempts so far, and the way that it should go.
    fn best_edge(&self, rng: &mut Rng) -> Option<(Inst, bool, Block)> {
        let func = self.func;
        let (mut best, mut unreached) = (None, 0);
        for block in Vec::from_iter(func.layout()).into_iter().rev() {
            let Some(first) = self.counted(block).next() else { continue };
            if self.reached[first.index()] {
                unreached = 0;
                continue;
            }
            unreached += self.counted(block).count() as u32;
            let attempts = self.attempts.get(&block).copied().unwrap_or(0);
            for &from in func.predecessors(block).iter().filter(|_| attempts < MAX_ATTEMPTS) {
                let is_open = |&inst: &Inst| func.opcode(inst) == op::G_BRCOND && self.glimpsed[inst.index()];
                let Some(branch) = func.terminators(from).find(is_open) else { continue };
                let promise = if self.reached[branch.index()] { 4.0 } else { 1.0 } + f64::from(rng.below(100)) * 1e-3;
                let score = promise * f64::from(unreached) / f64::from((attempts + 1).pow(2));
                if best.is_none_or(|(most, _)| score > most) {
                    best = Some((score, (branch, func.inputs(branch)[1].block() == Some(block), block)));
                }
            }
        }
        best.map(|(_, edge)| edge)
    }
}
