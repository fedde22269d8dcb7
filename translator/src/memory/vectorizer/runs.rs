//! Cuts a group into the fewest accesses that the target makes well.

use gmir::op::*;
use gmir::{Align, Function, GlobalKind, MemOperand, Operand, PassContext, Reg, Ty};
use smallvec::{SmallVec, smallvec};

use super::groups::Member;
use super::{Item, Join, Part, Plan, WIDEST, WORD};
use crate::memory::{Memories, MemoryTarget};

/// How many additions are followed to the start of an object.
const MOST_INDICES: usize = 4;
/// The most accesses in one join. Only loads of the same bytes can be more.
const MOST_PARTS: usize = 32;

/// The best way to make the accesses from some member on.
#[derive(Clone, Copy)]
struct Choice {
    accesses: usize,
    /// How many members the first of them serves, and where it ends.
    parts: usize,
    end: i64,
}

impl Plan {
    /// The `stretch` is left as it will be once the joins are made.
    pub(super) fn add_runs<T: MemoryTarget>(
        &mut self,
        func: &Function,
        context: &mut PassContext<'_, T>,
        stretch: &mut [Item],
        group: &[Member],
    ) {
        let item = |member: &Member| stretch[member.place];
        let Item { base: Some(base), inst, writes, .. } = item(&group[0]) else { return };
        if group.windows(2).all(|pair| item(&pair[0]).end < item(&pair[1]).start) {
            return;
        }
        // All of them are made, so the best aligned one tells of the others.
        let stated = group.iter().map(item).map(|item| (func.memory_operands(item.inst)[0].align(), item.start));
        let (best, at) = stated.fold((alignment(func, context, base), 0), std::cmp::max);
        let align_at = |offset: i64| best.at_offset(offset - at);
        let (flags, space) = (func.memory_operands(inst)[0].flags, func.ty(base).address_space().unwrap_or(0));
        let is_fast = |start: i64, end: i64| {
            let memory = MemOperand::new(flags, Ty::scalar(8 * (end - start) as u32), space, align_at(start));
            (end - start == 2 || (end - start) % WORD == 0) && context.target.is_fast(&memory)
        };
        let mut choices: SmallVec<[Choice; 32]> = smallvec![Choice { accesses: 0, parts: 0, end: 0 }; group.len() + 1];
        for first in (0..group.len()).rev() {
            let Item { start, mut end, .. } = item(&group[first]);
            let mut is_repeat = true;
            choices[first].accesses = usize::MAX;
            for (parts, next) in (1..=MOST_PARTS).zip(group[first..].iter().map(item)) {
                // Pairs of registers start at even numbers.
                let is_in_place =
                    (next.start - start) % (1 << (next.end - next.start).trailing_zeros()).min(2 * WORD) == 0;
                if next.start > end || next.end - start > WIDEST || !is_in_place {
                    break;
                }
                is_repeat &= (next.start, next.end) == (start, end);
                end = end.max(next.end);
                let accesses = 1 + choices[first + parts].accesses;
                if accesses <= choices[first].accesses && (is_repeat || is_fast(start, end)) {
                    choices[first] = Choice { accesses, parts, end };
                }
            }
        }
        let mut first = 0;
        while first < group.len() {
            let Choice { parts, end, .. } = choices[first];
            let (run, start) = (&group[first..first + parts], stretch[group[first].place].start);
            first += parts;
            if parts > 1 {
                let places = run.iter().map(|member| member.place);
                let place = if writes { places.max() } else { places.min() }.unwrap_or_default();
                let (parts, align) = (self.parts.len()..self.parts.len() + parts, align_at(start));
                self.joins.push(Join { parts, place: stretch[place].inst, base, bytes: start..end, align });
                let whole = Item { start, end, ..stretch[place] };
                for member in run {
                    let item = &mut stretch[member.place];
                    self.parts.push(Part { inst: item.inst, offset: (item.start - start) as u32 });
                    item.memories = Memories::NONE;
                }
                stretch[place] = whole;
            }
        }
    }
}

/// What the place of a variable and the low bits of the indices say of a pointer.
fn alignment<T: MemoryTarget>(func: &Function, context: &mut PassContext<'_, T>, mut pointer: Reg) -> Align {
    let mut known = |reg| Align::of(1 << context.bits.known(func, context.target, reg).trailing_zeros().min(32));
    let mut align = Align::of(WIDEST as u64);
    for _ in 0..MOST_INDICES {
        let Some(sum) = func.def_with(pointer, G_PTR_ADD) else { break };
        (pointer, align) = (func.input(sum, 0), align.min(known(func.input(sum, 1))));
    }
    align.min(match func.def_with(pointer, G_GLOBAL_VALUE).map(|def| func.inputs(def)[0]) {
        Some(Operand::Global { id, offset, .. }) => match &context.module.globals()[id].kind {
            GlobalKind::Variable(variable) => {
                variable.absolute_address.map_or(variable.align, Align::of).at_offset(offset)
            }
            GlobalKind::Function(_) => Align::of(1),
        },
        _ => known(pointer),
    })
}
