//! Covering networks of `and`, `or` and `xor` with functions of up to three inputs.
//!
//! A [`Cut`] is a set of leaves and the table of its root over them. Two cuts are joined by first fixing the leaves of
//! the result and only then rewriting both tables onto those, so a term that both sides share cannot leave a stale
//! column behind.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::TruthTable;
use crate::{Block, Function, Inst, Reg, op};

/// A value as a function of at most three other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// In rising order; the table depends on each of the first `len`.
    leaves: [Reg; 3],
    len: u8,
    pub table: TruthTable,
    /// How many instructions lie between the leaves and the root, counting shared ones twice.
    pub size: u8,
}

/// For each set of columns, every table with its inputs moved to those columns, in order.
static SPREAD: [[TruthTable; 256]; 8] = {
    let mut spread = [[TruthTable::FALSE; 256]; 8];
    let mut entry = 0;
    while entry < 8 * 256 {
        let (mut inputs, mut columns, mut input) = ([TruthTable::FALSE; 3], entry / 256usize, 0);
        while columns != 0 {
            inputs[input] = TruthTable::INPUTS[columns.trailing_zeros() as usize];
            (columns, input) = (columns & (columns - 1), input + 1);
        }
        spread[entry / 256][entry % 256] = TruthTable(entry as u8).compose(inputs);
        entry += 1;
    }
    spread
};

impl Cut {
    /// The inputs of the table, in the order of its columns.
    pub fn leaves(&self) -> &[Reg] {
        &self.leaves[..self.len as usize]
    }

    /// A value as itself, or as no leaf at all if it is all zeros or all ones.
    pub fn of_value(func: &Function, reg: Reg) -> Cut {
        let (len, table) = match func.splat_constant(reg) {
            Some(0) => (0, TruthTable::FALSE),
            Some(-1) => (0, TruthTable::TRUE),
            _ => (1, TruthTable::A),
        };
        Cut { leaves: [reg; 3], len, table, size: 0 }
    }

    /// The cut of a logic instruction whose inputs have these cuts, if they have at most three leaves between them.
    pub fn join(opcode: crate::Opcode, left: &Cut, right: &Cut) -> Option<Cut> {
        let mut joined = Cut { size: left.size.saturating_add(right.size).saturating_add(1), len: 0, ..*left };
        // The two sorted lists are merged, noting which columns each side gets.
        let (mut rest, mut columns) = ([left.leaves(), right.leaves()], [0; 2]);
        while let Some(&leaf) = rest.iter().filter_map(|leaves| leaves.first()).min() {
            *joined.leaves.get_mut(joined.len as usize)? = leaf;
            for (leaves, columns) in rest.iter_mut().zip(&mut columns) {
                if let Some(later) = leaves.strip_prefix(&[leaf]) {
                    (*leaves, *columns) = (later, *columns | 1 << joined.len);
                }
            }
            joined.len += 1;
        }
        let spread = |cut: &Cut, columns: usize| SPREAD[columns][usize::from(cut.table.0)];
        joined.table = TruthTable::of_opcode(opcode, spread(left, columns[0]), spread(right, columns[1]))?;
        Some(joined.without_ignored_leaves())
    }

    /// The cut that reaches through every logic instruction of the root's block that has no other user, as far as
    /// three leaves and `depth` allow. Its instructions all die when the root is replaced.
    pub fn of_private_cone(func: &Function, root: Inst, depth: u32) -> Option<Cut> {
        let [left, right] = func.input_regs(root).map(|input| {
            let inner = logic_def(func, input, func.block_of(root)).filter(|_| depth > 1 && func.has_one_use(input));
            let leaf = Cut::of_value(func, input);
            [inner.and_then(|inner| Cut::of_private_cone(func, inner, depth - 1)).unwrap_or(leaf), leaf]
        });
        left.iter().flat_map(|left| right.iter().filter_map(|right| Cut::join(func.opcode(root), left, right))).next()
    }

    /// This cut's table with the columns of `other`. A leaf that `other` lacks must be one that the table ignores.
    fn table_over(&self, other: &Cut) -> TruthTable {
        self.table.compose(self.leaves.map(|leaf| {
            let column = other.leaves().iter().position(|&candidate| candidate == leaf);
            column.map_or(TruthTable::FALSE, |column| TruthTable::INPUTS[column])
        }))
    }

    fn without_ignored_leaves(self) -> Cut {
        if (0..self.len as usize).all(|column| self.table.depends_on(column)) {
            return self;
        }
        let mut kept = Cut { len: 0, ..self };
        for column in (0..self.len as usize).filter(|&column| self.table.depends_on(column)) {
            kept.leaves[kept.len as usize] = self.leaves[column];
            kept.len += 1;
        }
        Cut { table: self.table_over(&kept), ..kept }
    }
}

fn is_logic(func: &Function, inst: Inst) -> bool {
    matches!(func.opcode(inst), op::G_AND | op::G_OR | op::G_XOR)
}

/// Networks stay within a block: a leaf from inside a loop may have another value after it.
fn logic_def(func: &Function, reg: Reg, block: Block) -> Option<Inst> {
    func.def(reg).filter(|&def| is_logic(func, def) && func.block_of(def) == block)
}

/// More cuts for each node find next to nothing more, and joining is quadratic in them.
const CUTS_KEPT: usize = 4;

/// Chooses a cut for each logic instruction so that the whole network costs little, as LUT mappers do.
///
/// A cut's price is its own cost and a share of that of each leaf, divided among the leaf's users. A leaf that
/// something outside the network reads must be computed anyway, and is free.
#[derive(Default)]
pub struct LogicMapper {
    /// 0 for none, else one more than the index in `nodes`.
    node_of: IndexVec<Reg, u32>,
    nodes: Vec<Node>,
}

struct Node {
    inst: Inst,
    /// The uses by logic instructions of the same block and bank.
    inner_uses: u32,
    /// Cheapest first. They need not be instructions: an unusable cut can be part of a usable one.
    cuts: SmallVec<[Cut; CUTS_KEPT]>,
    chosen: Option<Cut>,
    share: f32,
}

impl LogicMapper {
    /// Maps every network of the function. `cost` says what it takes to compute the result of a logic instruction from
    /// the leaves of a cut, in instructions, or `None` where the target cannot. Cuts without leaves are constants.
    pub fn map(&mut self, func: &Function, mut cost: impl FnMut(Inst, &Cut) -> Option<f32>) {
        self.find_nodes(func);
        for index in 0..self.nodes.len() {
            let inst = self.nodes[index].inst;
            let [left, right] = func.input_regs(inst).map(|input| self.cuts_of_input(func, inst, input));
            let mut priced = SmallVec::<[(f32, Cut); 16]>::new();
            let mut best = None;
            let cuts = left.iter().flat_map(|l| right.iter().filter_map(move |r| Cut::join(func.opcode(inst), l, r)));
            for cut in cuts {
                if priced.iter().any(|(_, seen)| seen.leaves() == cut.leaves()) {
                    continue;
                }
                let leaves: f32 = cut.leaves().iter().filter_map(|&leaf| self.node(leaf)).map(|node| node.share).sum();
                // On a tie the earlier cut wins. It reaches less far back, and so keeps fewer values alive.
                if let Some(price) = cost(inst, &cut).map(|own| own + leaves)
                    && best.is_none_or(|(lowest, _)| price < lowest)
                {
                    best = Some((price, cut));
                }
                priced.push((leaves + f32::from(cut.len) / 4.0, cut));
            }
            priced.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (node, uses) = (&mut self.nodes[index], func.use_count(func.result(inst, 0)));
            node.cuts.extend(priced.iter().take(CUTS_KEPT).map(|&(_, cut)| cut));
            node.chosen = best.map(|(_, cut)| cut);
            if node.inner_uses == uses {
                node.share = best.map_or(1.0, |(price, _)| price) / uses.max(1) as f32;
            }
        }
    }

    /// The cut from which to compute `reg`, if a logic instruction defines it and any cut had a cost.
    pub fn chosen(&self, reg: Reg) -> Option<Cut> {
        self.node(reg)?.chosen
    }

    fn find_nodes(&mut self, func: &Function) {
        self.nodes.clear();
        self.node_of.clear();
        if ![op::G_AND, op::G_OR, op::G_XOR].into_iter().any(|opcode| func.may_contain(opcode)) {
            return;
        }
        self.node_of.resize(func.regs.len(), 0);
        func.all_insts().filter(|&inst| is_logic(func, inst)).for_each(|inst| {
            for input in func.input_regs::<2>(inst) {
                if self.inner_node(func, inst, input).is_some() {
                    self.nodes[self.node_of[input] as usize - 1].inner_uses += 1;
                }
            }
            self.nodes.push(Node { inst, inner_uses: 0, cuts: SmallVec::new(), chosen: None, share: 0.0 });
            self.node_of[func.result(inst, 0)] = self.nodes.len() as u32;
        });
    }

    fn node(&self, reg: Reg) -> Option<&Node> {
        self.nodes.get((*self.node_of.get(reg)? as usize).checked_sub(1)?)
    }

    /// The node of an input of `user`, if both belong to one network.
    fn inner_node(&self, func: &Function, user: Inst, input: Reg) -> Option<&Node> {
        self.node(input).filter(|node| {
            func.block_of(node.inst) == func.block_of(user) && func.bank(input) == func.bank(func.result(user, 0))
        })
    }

    fn cuts_of_input(&self, func: &Function, user: Inst, input: Reg) -> SmallVec<[Cut; CUTS_KEPT + 1]> {
        // Two copies of one value are one leaf.
        let mut cuts = SmallVec::new();
        cuts.push(Cut::of_value(func, func.through_copies(input)));
        if let Some(node) = self.inner_node(func, user, input) {
            cuts.extend(node.cuts.iter().copied());
        }
        cuts
    }
}
