//! A switch becomes a tree of compares, since lanes that differ cannot share a jump through a table.

use gmir::*;
use gmir_llvm_ir::{BlockId, Op, Value};

use super::flow::{Flow, Folding};
use super::{Emitter, Lowering, Operation};

/// So many ranges are tested one after the other.
const CHAIN: usize = 4;

/// Neighbouring cases that go the same way, as signed numbers.
#[derive(Clone, Copy)]
struct Cases {
    low: i64,
    high: i64,
    to: BlockId,
}

#[derive(Clone, Copy)]
struct Switch {
    value: Reg,
    /// `None` where it is never taken.
    default: Option<BlockId>,
}

impl<T: Lowering> Emitter<'_, T> {
    pub(super) fn switch(&mut self, flow: &mut Flow, it: &Operation<'_>) -> Result<()> {
        let block = |value: Value| value.as_block().expect("the reader puts a block there");
        let (value, default, body) = (self.reg(it.operands[0])?, block(it.operands[1]), self.active.body);
        let pairs = it.operands[2..].chunks_exact(2).map(|pair| (pair[0], block(pair[1])));
        let (pairs, width) = (pairs.filter(|pair| pair.1 != default), self.ty(value).bits());
        if width > 64 {
            for (case, to) in pairs {
                let case = self.reg(case)?;
                let is_equal = self.icmp(IntPredicate::Eq, value, case);
                self.branch_or_go_on(flow, is_equal, to)?;
            }
            return self.jump_to(flow, default);
        }
        let number = |case: Value| case.as_constant().and_then(|case| self.source.bits(case)).unwrap_or(0);
        let numbered = pairs.map(|(case, to)| (bits::sign_extend(number(case), width), to));
        let ranges = ranges(numbered.map(|(low, to)| Cases { low, high: low, to }).collect());
        if let Some(known) = self.decided(value) {
            let taken = ranges.iter().find(|cases| (cases.low..=cases.high).contains(&known));
            return self.jump_to(flow, taken.map_or(default, |cases| cases.to));
        }
        let is_taken = ranges.is_empty() || body.insts_of(default).any(|inst| body.insts[inst].op != Op::Unreachable);
        let least = i64::MIN >> (64 - width);
        self.search(flow, Switch { value, default: is_taken.then_some(default) }, &ranges, (least, !least))
    }

    /// The value is known to lie within `bounds`.
    fn search(&mut self, flow: &mut Flow, switch: Switch, ranges: &[Cases], bounds: (i64, i64)) -> Result<()> {
        if ranges.len() <= CHAIN {
            return self.chain(flow, switch, ranges, bounds);
        }
        let (below, above) = ranges.split_at(ranges.len() / 2);
        let (pivot, [left, right]) = (above[0].low, [(); 2].map(|()| self.new_block()));
        let is_below = self.compare(IntPredicate::Slt, switch.value, pivot);
        self.branch(is_below, left, right);
        self.start_block(left);
        self.search(flow, switch, below, (bounds.0, pivot - 1))?;
        self.start_block(right);
        self.search(flow, switch, above, (pivot, bounds.1))
    }

    fn chain(&mut self, flow: &mut Flow, switch: Switch, ranges: &[Cases], bounds: (i64, i64)) -> Result<()> {
        let covered: u128 = ranges.iter().map(|cases| u128::from(cases.high.abs_diff(cases.low)) + 1).sum();
        let has_gaps = covered <= bounds.1.abs_diff(bounds.0).into();
        let default = switch.default.filter(|_| has_gaps || self.folding != Folding::On);
        let last = default.unwrap_or_else(|| ranges[ranges.len() - 1].to);
        for (index, &Cases { to, .. }) in ranges.iter().enumerate() {
            if to != last && ranges[..index].iter().all(|earlier| earlier.to != to) {
                let mut is_taken = self.integer(Ty::S1, 0);
                for &cases in ranges.iter().filter(|cases| cases.to == to) {
                    let is_among = self.is_among(switch.value, cases, bounds);
                    is_taken = self.or(is_taken, is_among);
                }
                self.branch_or_go_on(flow, is_taken, to)?;
            }
        }
        self.jump_to(flow, last)
    }

    fn is_among(&mut self, value: Reg, Cases { low, high, .. }: Cases, bounds: (i64, i64)) -> Reg {
        match () {
            () if low == high => self.compare(IntPredicate::Eq, value, low),
            () if low == bounds.0 => self.compare(IntPredicate::Sle, value, high),
            () if high == bounds.1 => self.compare(IntPredicate::Sge, value, low),
            () => {
                let start = self.integer(self.ty(value), low);
                let distance = self.sub(value, start);
                self.compare(IntPredicate::Ule, distance, high.wrapping_sub(low))
            }
        }
    }

    fn compare(&mut self, predicate: IntPredicate, value: Reg, with: i64) -> Reg {
        let constant = self.integer(self.ty(value), with);
        self.icmp(predicate, value, constant)
    }

    fn branch_or_go_on(&mut self, flow: &mut Flow, condition: Reg, to: BlockId) -> Result<()> {
        let (taken, next) = (self.edge_to(flow, to)?, self.new_block());
        self.branch(condition, taken, next);
        self.start_block(next);
        Ok(())
    }
}

fn ranges(mut cases: Vec<Cases>) -> Vec<Cases> {
    cases.sort_unstable_by_key(|cases| cases.low);
    cases.dedup_by(|next, last| {
        let goes_on = next.to == last.to && next.low - 1 == last.high;
        last.high = if goes_on { next.high } else { last.high };
        goes_on
    });
    cases
}
