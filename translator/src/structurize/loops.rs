//! Cycles, in the walk that draws the new graph.
//!
//! If all lanes that come to the end of an iteration repeat, a loop keeps its edges. Otherwise all its edges, back and
//! out, meet at one latch, where the lanes that leave wait for the rest.

use gmir::pass::fired;
use gmir::{Block, Ty, operands};

use super::bundle::{Bundle, Crowd, Goals, Way};
use super::graph::{Run, add_phi};
use super::order::{Entries, Position};
use super::route::{Queue, Router};
use super::rule;

pub(super) struct Loop {
    /// Where the edges back lead: the cycle's header, or a new block that hands the lanes on to its entries.
    top: Block,
    incoming: Vec<(Block, Run)>,
    outer: Queue,
}

impl Router<'_> {
    pub fn begin_loop(&mut self, position: Position, header: Block, entries: Entries) {
        let repeat = self.order.repeats[header];
        let mut bundles = self.take_before(repeat);
        let is_mixed = bundles.iter().any(Bundle::is_mixed);
        let needs_top = entries == Entries::Several || entries == Entries::SeveralUniform && is_mixed;
        if is_mixed || needs_top {
            let mut all = self.gather(bundles);
            if needs_top {
                all.goals = Goals::Many(self.entering_crowd(all.from, all.goals));
            }
            if all.goals.last() >= Some(repeat) {
                let from = all.from;
                let goals = self.begin_arm(all, repeat, self.order.ends[position as usize]);
                all = Bundle::new(self.add_block(from), 0, goals);
                self.connect(from, 0, all.from);
            }
            bundles = vec![all];
        }
        let outer = std::mem::take(&mut self.queue);
        let (top, incoming) = if needs_top {
            self.add_top(header, bundles.remove(0))
        } else {
            let is_for_side = |bundle: &mut Bundle| bundle.goals.first() != Some(position + 1);
            bundles.extract_if(.., is_for_side).for_each(|bundle| self.open(bundle));
            (header, self.connect_all(&bundles, header))
        };
        self.loops.push(Loop { top, incoming, outer });
    }

    fn entering_crowd(&mut self, block: Block, goals: Goals) -> Crowd {
        self.crowd(block, goals).expect("lanes that enter a cycle are bound for one of its blocks")
    }

    /// The one entry of an irreducible cycle. Its phis are the number and the slots of a crowd.
    fn add_top(&mut self, header: Block, entering: Bundle) -> (Block, Vec<(Block, Run)>) {
        let (from, crowd) = (entering.from, self.entering_crowd(entering.from, entering.goals));
        self.slots.of_phis(self.graph.phi_types(header));
        let types = [&[Ty::S32], &self.slots.types[..]].concat();
        let top = self.graph.add_block(self.func, self.graph.nodes[from].origin, &types);
        self.end_in_jump(top);
        self.connect(from, 0, top);
        let values = self.values_for_top(top, &crowd);
        let phis = Vec::from_iter(self.func.phis(top));
        fired(rule::ONE_ENTRY, self.func, phis[0]);
        let slots = phis[1..].iter().map(|&phi| Some(self.func.result(phi, 0))).collect();
        self.open(Bundle::new(top, 0, Goals::Many(Crowd { number: self.func.result(phis[0], 0), slots, ..crowd })));
        (top, vec![(from, values)])
    }

    fn values_for_top(&mut self, top: Block, crowd: &Crowd) -> Run {
        let values = [Some(crowd.number)].into_iter().chain(crowd.slots.iter().copied()).chain(std::iter::repeat(None));
        self.graph.add_values(values.take(self.graph.phi_types(top).len()))
    }

    pub fn end_loop(&mut self, position: Position, header: Block) {
        let Loop { top, mut incoming, mut outer } = self.loops.pop().expect("a cycle ends after it has begun");
        let (num_entries, mut bundles) = (incoming.len(), self.take_before(position + 1));
        let mut latch = None;
        if bundles.iter().any(Bundle::is_mixed) {
            bundles.extend(self.take_all());
            let mut leaving = self.gather(bundles);
            let (repeats, goals) = self.split(&mut leaving, position + 1);
            incoming.push((leaving.from, goals.ways()[0].values));
            latch = Some((leaving, repeats));
        } else {
            incoming.extend(self.connect_all(&bundles, top));
        }
        if top != header {
            for (from, values) in &mut incoming[num_entries..] {
                let way = Way { to: self.order.positions[header], test: None, values: *values };
                let crowd = self.entering_crowd(*from, Goals::one(way));
                *values = self.values_for_top(top, &crowd);
            }
        }
        self.graph.set_phis(self.func, top, &incoming);
        self.queue.append(&mut outer);
        if let Some((leaving, repeats)) = latch {
            let leaves = (!repeats).build(&mut self.graph.at_end(self.func, leaving.from));
            self.mark_loop(top, &incoming[..num_entries], leaving, leaves);
        }
    }

    fn mark_loop(&mut self, top: Block, entries: &[(Block, Run)], leaving: Bundle, leaves: gmir::Reg) {
        let (marks, latch) = (self.marks, leaving.from);
        let left = self.graph.at_end(self.func, latch).new_reg(marks.mask);
        let nobody =
            |&(from, _): &(Block, Run)| (from, Some(self.graph.at_end(self.func, from).constant(marks.mask, 0)));
        let incoming = Vec::from_iter(entries.iter().map(nobody).chain([(latch, Some(left))]));
        let left_earlier = add_phi(self.func, top, marks.mask, incoming);
        let mut builder = self.graph.at_end(self.func, latch);
        let leave =
            builder.call_intrinsic(marks.leave, &[left], &operands![leaves, builder.func.result(left_earlier, 0)]);
        let have_all_left = builder.intrinsic(marks.repeat, Ty::S1, &operands![left]);
        fired(rule::LOOP, self.func, leave);
        let exit = self.add_block(latch);
        self.end_in_branch(latch, have_all_left);
        self.connect(latch, 0, exit);
        self.connect(latch, 1, top);
        self.graph.at_end(self.func, exit).call_intrinsic(marks.rejoin, &[], &operands![left]);
        self.open(Bundle::new(exit, 0, leaving.goals));
    }
}
