//! Finds inputs that lead where no trial has been.
//!
//! It picks an edge from a block that has been reached to one that has not, and [guesses](super::guess) at inputs that
//! turn the branch. Where that keeps failing, it turns the branch by force and explores what lies behind: the inputs
//! that pass a later test, such as the right digest of a hash, often pass the earlier ones too. Code counts as reached
//! only by a run in which force changed nothing.

use gmir::{Block, Function, Inst, Props, Reg, op};
use index_vec::IndexVec;

use super::budget::{self, Budget};
use super::guess::Guesser;
use super::inputs::Trial;
use super::trace::Trace;
use super::{Rng, Subject};
use crate::Value;
use crate::machine::{FaultKind, loop_depths};

const MAX_ATTEMPTS: u32 = 16;
/// The attempt at an edge that uses force.
const FORCED_ATTEMPT: u32 = 5;
const MAX_FORCED: usize = 24;

/// Whether the instruction counts in the share that is reached. A phi is part of an edge, and a debug instruction does
/// nothing.
pub(super) fn counts(func: &Function, inst: Inst) -> bool {
    !func.opcode(inst).is_phi() && !func.info(inst).has(Props::DEBUG)
}

/// One way out of a conditional branch.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub branch: Inst,
    pub condition: Reg,
    pub wanted: bool,
    pub target: Block,
}

impl Edge {
    pub fn between(func: &Function, from: Block, target: Block) -> Option<Edge> {
        let branch = func.terminators(from).find(|&inst| func.opcode(inst) == op::G_BRCOND)?;
        let wanted = func.inputs(branch)[1].block() == Some(target);
        Some(Edge { branch, condition: func.input(branch, 0), wanted, target })
    }
}

/// A trial that is derived from one of the pool to take an edge.
pub(super) struct Attempt {
    pub trial: Trial,
    pub edge: Edge,
    parent: usize,
}

struct Region {
    block: Block,
    first: Inst,
    size: u32,
    entries: Vec<Edge>,
}

pub(super) struct Steering<'a> {
    subject: &'a dyn Subject,
    func: &'a Function,
    guesser: Guesser<'a>,
    /// The blocks that have instructions, in layout order.
    regions: Vec<Region>,
    loop_exits: Vec<Edge>,
    /// By the runs that count.
    reached: Vec<bool>,
    /// By the trials of the pool that needed no force, and by all of them.
    explored: Vec<bool>,
    glimpsed: Vec<bool>,
    /// The trials from which others are derived.
    pool: Vec<(Trial, Trace)>,
    pool_bytes: usize,
    /// Those with many lanes or rounds, which join the pool when it is exhausted.
    reserve: Vec<(Trial, Trace)>,
    attempts: IndexVec<Block, u32>,
}

impl<'a> Steering<'a> {
    pub fn new(subject: &'a dyn Subject) -> Self {
        let func = subject.function();
        let entries = |block| func.predecessors(block).iter().filter_map(move |&from| Edge::between(func, from, block));
        let region = |block| {
            let mut insts = func.insts(block).filter(|&inst| counts(func, inst));
            Some(Region {
                block,
                first: insts.next()?,
                size: 1 + insts.count() as u32,
                entries: entries(block).collect(),
            })
        };
        let depths = loop_depths(func);
        let leaves_loop = |edge: &Edge| depths[edge.target] < depths[func.block_of(edge.branch)];
        let none = vec![false; func.num_inst_ids()];
        Steering {
            subject,
            func,
            guesser: Guesser::new(func),
            regions: func.layout().filter_map(region).collect(),
            loop_exits: func.layout().flat_map(entries).filter(leaves_loop).collect(),
            reached: none.clone(),
            explored: none.clone(),
            glimpsed: none,
            reserve: Vec::new(),
            pool: Vec::new(),
            pool_bytes: 0,
            attempts: index_vec::index_vec![0; func.blocks.len()],
        }
    }

    /// How many instructions have been reached, and how many there are.
    pub fn share(&self) -> (usize, usize) {
        let all = self.func.all_insts().filter(|&inst| counts(self.func, inst));
        all.fold((0, 0), |(reached, total), inst| (reached + usize::from(self.reached[inst.index()]), total + 1))
    }

    /// Whether a run has got where none that counts has.
    pub fn reaches_more(&self, trace: &Trace) -> bool {
        !trace.needed_force && exceeds(trace, &self.reached)
    }

    /// Whether it has got where no parent of its kind has.
    pub fn is_new(&self, trace: &Trace) -> bool {
        exceeds(trace, if trace.needed_force { &self.glimpsed } else { &self.explored })
    }

    /// Notes a run that counts.
    pub fn record(&mut self, trace: &Trace) {
        include(&mut self.reached, trace);
    }

    pub fn add_parent(&mut self, trial: Trial, trace: Trace) {
        include(&mut self.glimpsed, &trace);
        if !trace.needed_force {
            include(&mut self.explored, &trace);
        }
        if self.pool_bytes < budget::TRACE_BYTES {
            self.pool_bytes += trace.bytes();
            self.pool.push((trial, trace));
        }
    }

    pub fn add_reserve(&mut self, trial: Trial, trace: Trace) {
        if self.reserve.len() * trace.bytes() < budget::TRACE_BYTES {
            self.reserve.push((trial, trace));
        }
    }

    pub fn forced_trials(&self) -> Vec<Trial> {
        self.pool.iter().filter(|(_, trace)| trace.needed_force).map(|(trial, _)| trial.clone()).collect()
    }

    /// The trial with one lane, and with inputs that may end its loops after their first round. A guess knows only the
    /// first value of each register, so it does best on such a run.
    pub fn shortened(&self, trial: &Trial, trace: &Trace, lane: u32, rng: &mut Rng) -> Trial {
        let mut short = trial.clone();
        short.dispatch.lanes = 1 << lane;
        for exit in self.loop_exits.iter().filter(|exit| trace.truth(exit.condition) == Some(!exit.wanted)) {
            short.patches.extend(self.guesser.guess(trace, rng, *exit));
        }
        short
    }

    /// The trial with inputs that may align an access, or bring it back to the start of the object that it has missed.
    pub fn mended(&self, trial: &Trial, trace: &Trace, access: Inst, fault: FaultKind, rng: &mut Rng) -> Option<Trial> {
        let func = self.func;
        let pointer = func.used_regs(access).rfind(|&reg| func.ty(reg).address_space().is_some())?;
        let value_of = |reg| trace.value(reg, 0, func.ty(reg).bits().min(64));
        let base_of = |&reg: &Reg| Some(func.input(func.def(reg).filter(|&def| func.opcode(def) == op::G_PTR_ADD)?, 0));
        let start = match fault {
            FaultKind::Misaligned => {
                let address = value_of(pointer)?;
                address & !address.like(func.memory(access)?.align().bytes() - 1)
            }
            _ => value_of(std::iter::successors(Some(pointer), base_of).last()?)?,
        };
        let patches = Some(self.guesser.guess_value(trace, rng, pointer, start)).filter(|all| !all.is_empty())?;
        Some(Trial { patches: [&trial.patches[..], &patches].concat(), ..trial.clone() })
    }

    /// `None` when every edge has been taken or given up, or there is no time or room to go on.
    pub fn next_attempt(&mut self, rng: &mut Rng, budget: &Budget) -> Option<Attempt> {
        while !budget.is_spent() && self.pool_bytes < budget::TRACE_BYTES {
            budget.spend(self.regions.len() as u64 / 2);
            let Some(edge) = self.best_edge(rng) else {
                let (trial, trace) = self.reserve.pop()?;
                if self.is_new(&trace) {
                    self.add_parent(trial, trace);
                }
                continue;
            };
            self.attempts[edge.target] += 1;
            if let Some(attempt) = self.attempt(edge, rng) {
                return Some(attempt);
            }
        }
        None
    }

    fn attempt(&self, edge: Edge, rng: &mut Rng) -> Option<Attempt> {
        let (parent, number) = (self.parent_for(edge, rng)?, self.attempts[edge.target]);
        let (mut trial, trace) = (self.pool[parent].0.clone(), &self.pool[parent].1);
        if number == FORCED_ATTEMPT && trial.forced.len() < MAX_FORCED && self.can_force(edge) {
            trial.forced.push(self.func.blocks[edge.target].number);
        } else {
            let patches = self.guesser.guess(trace, rng, edge);
            match number > FORCED_ATTEMPT && rng.one_in(4) {
                true => trial.seed = rng.word(),
                false if patches.is_empty() => return None,
                false => {}
            }
            trial.patches.extend(patches);
        }
        Some(Attempt { trial, edge, parent })
    }

    fn can_force(&self, edge: Edge) -> bool {
        self.func.predecessors(edge.target).len() == 1 && self.subject.is_plain_branch(edge.branch)
    }

    /// A trial that gets to the branch, and most often a cheap one.
    fn parent_for(&self, edge: Edge, rng: &mut Rng) -> Option<usize> {
        let fits =
            |trace: &Trace| trace.has_run(edge.branch) && !(trace.needed_force && self.explored[edge.branch.index()]);
        let mut parents = Vec::from_iter((0..self.pool.len()).filter(|&index| fits(&self.pool[index].1)));
        let least = parents.iter().map(|&index| self.pool[index].1.work).min()?;
        if !rng.one_in(8) {
            parents.retain(|&index| self.pool[index].1.work <= 2 * least);
        }
        Some(rng.pick(&parents))
    }

    /// Turns back the first branch at which an attempt has left its parent's path too early. False if it finds no way.
    pub fn repair(&self, attempt: &mut Attempt, trace: &Trace, rng: &mut Rng) -> bool {
        let parent = &self.pool[attempt.parent].1;
        let is_missed = |edge: &&Edge| {
            [parent, trace].map(|run| run.truth(edge.condition)) == [Some(edge.wanted), Some(!edge.wanted)]
                && !trace.has_entered(self.func, edge.target)
        };
        let edges = self.regions.iter().flat_map(|region| &region.entries);
        let missed = edges.filter(is_missed).min_by_key(|edge| trace.time_of(edge.condition));
        let patches = missed.map_or(Vec::new(), |&edge| self.guesser.guess(trace, rng, edge));
        attempt.trial.patches.extend(&patches);
        !patches.is_empty()
    }

    /// The edge with the most unreached code behind it for the attempts so far.
    fn best_edge(&self, rng: &mut Rng) -> Option<Edge> {
        let (mut best, mut unreached) = (None, 0);
        for region in self.regions.iter().rev() {
            let own = if self.reached[region.first.index()] { 0 } else { region.size };
            unreached = if self.explored[region.first.index()] { 0 } else { unreached + own };
            let attempts = self.attempts[region.block];
            if unreached == 0 || attempts >= MAX_ATTEMPTS {
                continue;
            }
            for &edge in region.entries.iter().filter(|edge| self.glimpsed[edge.branch.index()]) {
                let promise =
                    if self.explored[edge.branch.index()] { 4.0 } else { 1.0 } + f64::from(rng.below(100)) * 1e-3;
                let score = promise * f64::from(unreached) / f64::from((attempts + 1).pow(2));
                if best.is_none_or(|(most, _)| score > most) {
                    best = Some((score, edge));
                }
            }
        }
        best.map(|(_, edge)| edge)
    }
}

fn exceeds(trace: &Trace, known: &[bool]) -> bool {
    std::iter::zip(trace.reached(), known).any(|(&now, &before)| now && !before)
}

fn include(known: &mut [bool], trace: &Trace) {
    std::iter::zip(known, trace.reached()).for_each(|(before, &now)| *before |= now);
}
