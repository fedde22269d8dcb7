//! Dominators, by the simple method of Lengauer and Tarjan, which no graph makes quadratic.

use index_vec::{IndexVec, index_vec};

use crate::{BlockId, Body};

/// One for each edge.
pub(super) struct Predecessors {
    starts: Vec<u32>,
    all: Vec<BlockId>,
}

impl Predecessors {
    pub fn new(body: &Body) -> Predecessors {
        let edges =
            || body.block_ends.indices().flat_map(|from| body.successors(from).map(move |to| (from, to.index())));
        let mut starts = vec![0; body.block_ends.len() + 1];
        edges().for_each(|(_, to)| starts[to] += 1);
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut all = vec![BlockId::new(0); total as usize];
        edges().for_each(|(from, to)| {
            starts[to] -= 1;
            all[starts[to] as usize] = from;
        });
        Predecessors { starts, all }
    }

    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.all[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// For each block, its place in a walk of the tree and the number of blocks that it dominates. Both are 0 for one that
/// cannot be reached.
pub(super) struct Dominators(IndexVec<BlockId, (u32, u32)>);

const NONE: usize = usize::MAX;

/// A block, as are its links, by its number in depth-first order.
#[derive(Clone, Copy)]
struct Vertex {
    block: BlockId,
    parent: usize,
    semi: usize,
    dominator: usize,
    /// A shortcut up the part of the tree that is done, and the vertex with the least `semi` that it passes.
    ancestor: usize,
    least: usize,
    /// The list of those whose `semi` this is.
    bucket: usize,
    next_in_bucket: usize,
}

impl Dominators {
    pub fn new(body: &Body, predecessors: &Predecessors) -> Dominators {
        let mut numbers: IndexVec<BlockId, usize> = index_vec![NONE; body.block_ends.len()];
        let mut vertices = Vec::with_capacity(numbers.len());
        let enter = |block, from: Option<BlockId>| {
            let (own, parent) = (vertices.len(), from.map_or(0, |from| numbers[from]));
            numbers[block] = own;
            let (ancestor, bucket, next_in_bucket) = (NONE, NONE, NONE);
            vertices.push(Vertex {
                block,
                parent,
                semi: own,
                dominator: 0,
                ancestor,
                least: own,
                bucket,
                next_in_bucket,
            });
        };
        body.depth_first(enter, |_| ());
        find_immediate(&mut vertices, |block| predecessors.of(block).iter().map(|&from| numbers[from]));

        // A dominator comes before all that it dominates.
        let mut spans: IndexVec<BlockId, (u32, u32)> = index_vec![(0, 0); numbers.len()];
        for (number, vertex) in vertices.iter().enumerate().rev() {
            spans[vertex.block].1 += 1;
            if number > 0 {
                spans[vertices[vertex.dominator].block].1 += spans[vertex.block].1;
            }
        }
        let mut next_place = vec![1; vertices.len()];
        for (number, vertex) in vertices.iter().enumerate().skip(1) {
            let (place, size) = &mut spans[vertex.block];
            *place = next_place[vertex.dominator];
            next_place[vertex.dominator] += *size;
            next_place[number] = *place + 1;
        }
        Dominators(spans)
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.0[block].1 > 0
    }

    /// `block` must be reachable. It dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let (place, size) = self.0[dominator];
        self.0[block].0.wrapping_sub(place) < size
    }
}

fn find_immediate<I: Iterator<Item = usize>>(vertices: &mut [Vertex], predecessors: impl Fn(BlockId) -> I) {
    let mut path = Vec::new();
    for own in (1..vertices.len()).rev() {
        let Vertex { block, parent, .. } = vertices[own];
        for from in predecessors(block).filter(|&from| from != NONE) {
            let least = least_above(vertices, from, &mut path);
            vertices[own].semi = vertices[own].semi.min(vertices[least].semi);
        }
        let semi = vertices[own].semi;
        vertices[own].next_in_bucket = std::mem::replace(&mut vertices[semi].bucket, own);
        vertices[own].ancestor = parent;
        let mut waiting = std::mem::replace(&mut vertices[parent].bucket, NONE);
        while waiting != NONE {
            let least = least_above(vertices, waiting, &mut path);
            vertices[waiting].dominator = if vertices[least].semi < parent { least } else { parent };
            waiting = vertices[waiting].next_in_bucket;
        }
    }
    for own in 1..vertices.len() {
        let Vertex { dominator, semi, .. } = vertices[own];
        if dominator != semi {
            vertices[own].dominator = vertices[dominator].dominator;
        }
    }
}

/// The vertex with the least `semi` on the way up from `start`, which is shortened for the next time.
fn least_above(vertices: &mut [Vertex], start: usize, path: &mut Vec<usize>) -> usize {
    let mut at = start;
    while vertices.get(vertices[at].ancestor).is_some_and(|above| above.ancestor != NONE) {
        path.push(at);
        at = vertices[at].ancestor;
    }
    while let Some(below) = path.pop() {
        let Vertex { least, ancestor, .. } = vertices[vertices[below].ancestor];
        if vertices[least].semi < vertices[vertices[below].least].semi {
            vertices[below].least = least;
        }
        vertices[below].ancestor = ancestor;
    }
    vertices[start].least
}
