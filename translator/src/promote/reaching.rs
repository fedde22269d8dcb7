//! Pruned SSA form for many variables: which write or phi each read sees.
//!
//! The work for a variable follows the number of its accesses and phis, and not the size of the function.

use std::ops::Range;

use gmir::analysis::{Analyses, Lists};
use gmir::{Block, Function};
use index_vec::IndexVec;

use super::frontiers::Frontiers;

index_vec::define_index_type! {
    /// One of the values that a variable takes.
    pub(super) struct Version = u32;
}

pub(super) const UNDEFINED: Version = Version::from_raw_unchecked(0);

#[derive(Clone, Copy)]
enum Source {
    /// A write, and the version of which it keeps a part.
    Write(Version),
    /// Whatever comes into the block.
    Entering(Block),
    /// What that has turned out to be.
    Same(Version),
    Phi(Block),
}

/// A phi that some read needs.
pub(super) struct Phi {
    pub variable: usize,
    pub version: Version,
    pub block: Block,
    /// In [`Reaching::incoming`], one for each predecessor.
    pub inputs: Range<usize>,
}

#[derive(Default)]
pub(super) struct Reaching {
    /// Each with whether a read needs it.
    versions: IndexVec<Version, (Source, bool)>,
    /// By variable.
    writes: Lists<(Block, Version)>,
    reads: Lists<Version>,
    pub phis: Vec<Phi>,
    pub incoming: Vec<Version>,
    frontiers: Frontiers,
    has_frontiers: bool,
    /// For one variable, the version from each point on. Block number `n` begins at point `2n` and ends at `2n + 1`.
    timeline: Vec<(u32, Version)>,
    scopes: Vec<(Range<u32>, Version)>,
    open_scopes: Vec<(u32, Version)>,
    blocks: Vec<Block>,
    pending: Vec<Version>,
}

impl Reaching {
    /// Before a new function.
    pub fn start(&mut self) {
        self.has_frontiers = false;
    }

    /// The accesses follow, block by block and in order.
    pub fn reset(&mut self, variables: usize) {
        self.versions.clear();
        self.versions.push((Source::Write(UNDEFINED), true));
        self.writes.reset(variables);
        self.reads.reset(variables);
        self.phis.clear();
        self.incoming.clear();
    }

    /// The version after the accesses so far.
    pub fn current(&mut self, variable: usize, block: Block) -> Version {
        let local = self.writes.get(variable).next().filter(|write| write.0 == block);
        local.map_or_else(|| self.versions.push((Source::Entering(block), false)), |write| write.1)
    }

    pub fn read(&mut self, variable: usize, block: Block) -> Version {
        let version = self.current(variable, block);
        self.reads.push(variable, version);
        version
    }

    pub fn write(&mut self, variable: usize, block: Block, kept: Version) -> Version {
        let version = self.versions.push((Source::Write(kept), false));
        self.writes.push(variable, (block, version));
        version
    }

    pub fn forget(&mut self, variable: usize, block: Block) {
        self.writes.push(variable, (block, UNDEFINED));
    }

    /// Finds all that the reads of a variable need.
    pub fn resolve(&mut self, func: &Function, analyses: &mut Analyses, variable: usize) {
        self.timeline.clear();
        self.pending.extend(self.reads.get(variable));
        while let Some(version) = self.pending.pop() {
            match self.versions[version] {
                (_, true) => continue,
                (Source::Write(other) | Source::Same(other), _) => self.pending.push(other),
                (Source::Entering(block), _) => {
                    if self.timeline.is_empty() {
                        self.lay_out(func, analyses, variable);
                    }
                    let found = self.at(2 * self.frontiers.subtree(block).start);
                    self.versions[version].0 = Source::Same(found);
                    self.pending.push(found);
                }
                (Source::Phi(block), _) => {
                    let first = self.incoming.len();
                    for &from in func.predecessors(block) {
                        self.incoming.push(self.at(2 * self.frontiers.subtree(from).start + 1));
                    }
                    self.pending.extend_from_slice(&self.incoming[first..]);
                    self.phis.push(Phi { variable, version, block, inputs: first..self.incoming.len() });
                }
            }
            self.versions[version].1 = true;
        }
    }

    pub fn num_versions(&self) -> usize {
        self.versions.len()
    }

    pub fn is_needed(&self, version: Version) -> bool {
        self.versions[version].1
    }

    /// The write or the phi that a needed version stands for.
    pub fn origin(&self, version: Version) -> Version {
        if let Source::Same(origin) = self.versions[version].0 { origin } else { version }
    }

    fn at(&self, point: u32) -> Version {
        self.timeline[self.timeline.partition_point(|change| change.0 <= point) - 1].1
    }

    /// A write or a phi holds in all that it dominates, but where another one does further down.
    fn lay_out(&mut self, func: &Function, analyses: &mut Analyses, variable: usize) {
        if !std::mem::replace(&mut self.has_frontiers, true) {
            self.frontiers.compute(func, analyses);
        }
        self.blocks.clear();
        self.scopes.clear();
        for (block, version) in self.writes.get(variable) {
            if self.blocks.last() != Some(&block) {
                let subtree = self.frontiers.subtree(block);
                self.blocks.push(block);
                self.scopes.push((2 * subtree.start + 1..2 * subtree.end, version));
            }
        }
        self.frontiers.iterate(&mut self.blocks);
        for &block in &self.blocks[self.scopes.len()..] {
            let subtree = self.frontiers.subtree(block);
            self.scopes.push((2 * subtree.start..2 * subtree.end, self.versions.push((Source::Phi(block), false))));
        }
        self.scopes.sort_unstable_by_key(|scope| scope.0.start);
        self.scopes.push((u32::MAX..u32::MAX, UNDEFINED));

        self.timeline.push((0, UNDEFINED));
        self.open_scopes.clear();
        for &(Range { start, end }, version) in &self.scopes {
            while let Some((closed, _)) = self.open_scopes.pop_if(|open| open.0 <= start) {
                self.timeline.push((closed, self.open_scopes.last().map_or(UNDEFINED, |outer| outer.1)));
            }
            self.open_scopes.push((end, version));
            self.timeline.push((start, version));
        }
    }
}
