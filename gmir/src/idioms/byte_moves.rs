//! The way back from the byte provider: the shifts and masks that make a word from its bytes.

use smallvec::SmallVec;

use super::{Byte, ByteMap, Word};
use crate::op::*;
use crate::{Builder, Reg, Ty};

/// How to make a word of bytes in few generic operations. Bytes that move the same distance move together.
#[derive(Clone, Debug)]
pub struct ByteMoves {
    moves: SmallVec<[Move; 4]>,
    ones: u32,
    /// The moves make the word backwards.
    is_swapped: bool,
}

/// Some bytes of one word, which all move up by the same number of places, or down if that is negative.
#[derive(Clone, Copy, Debug)]
struct Move {
    word: Word,
    places: i32,
    /// The bits of the result that they supply.
    supplied: u32,
    /// Whether the shift alone would leave something in a byte that has another source.
    is_masked: bool,
}

impl ByteMoves {
    /// The cheapest plan for a map of four bytes. `None` if one of them is the sign of another.
    pub fn of(map: &ByteMap, has_byte_swap: bool) -> Option<ByteMoves> {
        let bytes: [Byte; 4] = map.bytes().try_into().ok()?;
        let straight = ByteMoves::in_order(bytes, false)?;
        let swapped = has_byte_swap.then(|| ByteMoves::in_order(std::array::from_fn(|at| bytes[3 - at]), true));
        Some(swapped.flatten().filter(|swapped| swapped.cost() < straight.cost()).unwrap_or(straight))
    }

    fn in_order(bytes: [Byte; 4], is_swapped: bool) -> Option<ByteMoves> {
        let (mut plan, mut undefined) = (ByteMoves { moves: SmallVec::new(), ones: 0, is_swapped }, 0);
        for (at, byte) in (0..).zip(bytes) {
            let bits = 0xff << (8 * at);
            match byte {
                Byte::Undefined => undefined |= bits,
                Byte::Zero => {}
                Byte::Ones => plan.ones |= bits,
                Byte::SignOf(..) => return None,
                Byte::Of(..) => {
                    let (word, places) = byte.place().map(|(word, from)| (word, at - i32::from(from)))?;
                    match plan.moves.iter_mut().find(|it| (it.word, it.places) == (word, places)) {
                        Some(shared) => shared.supplied |= bits,
                        None => plan.moves.push(Move { word, places, supplied: bits, is_masked: false }),
                    }
                }
            }
        }
        for it in &mut plan.moves {
            let reached = if it.places < 0 { u32::MAX >> (-8 * it.places) } else { u32::MAX << (8 * it.places) };
            it.is_masked = reached & !(it.supplied | undefined | plan.ones) != 0;
        }
        Some(plan)
    }

    /// The number of operations.
    pub fn cost(&self) -> u32 {
        let moves: u32 = self.moves.iter().map(|it| 1 + u32::from(it.places != 0) + u32::from(it.is_masked)).sum();
        (moves + u32::from(self.ones != 0)).saturating_sub(1) + u32::from(self.is_swapped)
    }

    /// Builds the word. `word_of` gives each source as 32 bits, of which those above a narrow one may be anything.
    pub fn build(&self, builder: &mut Builder<'_>, mut word_of: impl FnMut(&mut Builder<'_>, Word) -> Reg) -> Reg {
        let mut result = builder.constant(Ty::S32, self.ones.into());
        for it in &self.moves {
            let word = word_of(builder, it.word);
            let moved = builder.shift(if it.places < 0 { G_LSHR } else { G_SHL }, word, 8 * it.places.unsigned_abs());
            let part = if it.is_masked { builder.binary_imm(G_AND, moved, it.supplied.into()) } else { moved };
            result = builder.or(part, result);
        }
        if self.is_swapped { builder.unary(G_BSWAP, result) } else { result }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(bytes: [Byte; 4], has_byte_swap: bool) -> Option<u32> {
        ByteMoves::of(&ByteMap::new(&bytes), has_byte_swap).map(|plan| plan.cost())
    }

    #[test]
    fn bytes_that_move_together_share_their_operations() {
        let [a, b] = [0, 1].map(|reg| move |at| Byte::Of(Reg::new(reg), at));
        assert_eq!(cost([a(0), a(1), a(2), a(3)], false), Some(0));
        assert_eq!(cost([a(1), a(2), a(3), Byte::Zero], false), Some(1));
        assert_eq!(cost([a(1), a(2), Byte::Undefined, Byte::Zero], false), Some(1));
        assert_eq!(cost([a(1), a(2), Byte::Zero, Byte::Zero], false), Some(2));
        assert_eq!(cost([a(2), a(3), b(0), b(1)], false), Some(3));
        assert_eq!(cost([a(3), a(2), a(1), a(0)], false), Some(9));
        assert_eq!(cost([a(3), a(2), a(1), a(0)], true), Some(1));
        assert_eq!(cost([a(0), Byte::SignOf(Reg::new(0), 0), Byte::Zero, Byte::Zero], true), None);
    }
}
