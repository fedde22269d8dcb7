//! Slots cut into the pieces that each become one variable.

use std::ops::Range;

use gmir::{Function, StackSlot, Ty};
use index_vec::IndexVec;

use super::choice::Choice;
use super::survey::{Kind, Use};

/// Bytes of a slot that every access takes all or none of, or else all those that computed offsets reach.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub start: i64,
    pub end: i64,
    /// None until an access of just these bytes gives it one.
    ty: Ty,
}

impl Cell {
    pub fn ty(&self) -> Ty {
        if self.ty.is_none() { Ty::scalar(8 * (self.end - self.start) as u32) } else { self.ty }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    pub all: Vec<Cell>,
    of_slot: IndexVec<StackSlot, Range<usize>>,
    cuts: Vec<(StackSlot, i64)>,
}

impl Cells {
    /// `uses` are those of the slots that are promoted.
    pub fn cut(&mut self, func: &Function, choice: &Choice, uses: &[Use]) {
        let accesses = uses.iter().filter(|used| matches!(used.kind, Kind::Load | Kind::Store));
        self.cuts.clear();
        for used in accesses.clone() {
            let (slot, bytes) = (used.address.slot, bytes_of(used, choice));
            let is_in_window = |at| choice.window(slot).is_some_and(|window| window.start < at && at < window.end);
            self.cuts.extend([bytes.start, bytes.end].into_iter().filter(|&at| !is_in_window(at)).map(|at| (slot, at)));
        }
        self.cuts.sort_unstable();
        self.cuts.dedup();

        self.all.clear();
        self.of_slot.clear();
        self.of_slot.resize(func.frame.objects.len(), 0..0);
        for cuts in self.cuts.chunk_by(|a, b| a.0 == b.0) {
            let (slot, first) = (cuts[0].0, self.all.len());
            self.all.extend(cuts.array_windows().map(|&[(_, start), (_, end)]| {
                let vector = choice.window(slot).filter(|window| window.start == start);
                Cell { start, end, ty: vector.map_or(Ty::NONE, |_| Ty::vector((end - start) as u32 / 4, Ty::S32)) }
            }));
            self.of_slot[slot] = first..self.all.len();
        }

        // A pointer stays one through phis, so that later rounds and passes can follow it.
        for used in accesses.filter(|used| used.address.variable.is_none()) {
            let (ty, first) = (
                func.operands(used.inst)[0].reg().map_or(Ty::NONE, |it| func.ty(it)),
                self.touched(used, choice).start,
            );
            let cell = &mut self.all[first];
            let is_whole = (cell.start..cell.end) == bytes_of(used, choice) && ty.bits() == 8 * used.bytes;
            if is_whole && (cell.ty.is_none() || ty.is_pointer() && cell.ty == ty.as_scalar()) {
                cell.ty = ty;
            }
        }
    }

    /// The cells that an access or a marker concerns.
    pub fn touched(&self, used: &Use, choice: &Choice) -> Range<usize> {
        let all = self.of_slot[used.address.slot].clone();
        if used.kind == Kind::Marker {
            return all;
        }
        let (cells, bytes) = (&self.all[all.clone()], bytes_of(used, choice));
        all.start + cells.partition_point(|cell| cell.end <= bytes.start)
            ..all.start + cells.partition_point(|cell| cell.start < bytes.end)
    }
}

/// The bytes of its slot that an access may touch.
pub(super) fn bytes_of(used: &Use, choice: &Choice) -> Range<i64> {
    let start = i64::from(used.address.constant);
    let window = used.address.variable.and_then(|_| choice.window(used.address.slot));
    window.unwrap_or(start..start + i64::from(used.bytes))
}
