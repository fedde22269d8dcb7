//! Which lane each lane takes its value from.

use crate::machine::Context;
use crate::{Lane, Value, Word};

#[derive(Clone, Copy)]
pub(super) enum Pattern {
    /// The first input, plus an offset, is four times the lane within a span of lanes.
    Addressed {
        offset: u32,
        span: u32,
    },
    /// The second input is the lane.
    Named,
    Swizzle(u32),
    /// The lanes of rows and banks that are not enabled keep this operand.
    Dpp {
        control: u32,
        rows: u32,
        banks: u32,
        kept: usize,
    },
    Dpp8(u32),
    /// Two operands hold four bits for each lane of a row. With `cross`, they choose from the neighbouring row.
    Permlane16 {
        selectors: [usize; 2],
        cross: bool,
    },
    /// An operand of each lane has its four bits.
    WithinRow {
        selector: usize,
        cross: bool,
    },
    OtherHalf,
}

pub(super) enum Source {
    Lane(u32),
    /// Past the end of a row or of the wave.
    Outside,
    /// This operand of the lane itself.
    Own(usize),
    Undefined,
}

impl Pattern {
    pub fn source_of(self, cx: &mut Context<'_>, first: usize, lane: u32) -> Source {
        let in_quad = |selectors: u32| (lane & !3) | (selectors >> (2 * (lane & 3)) & 3);
        let (row, column) = (lane & !15, lane & 15);
        Source::Lane(match self {
            Pattern::Addressed { offset, span } => {
                let address = cx.lane(lane).read(first, 32) + Word::constant(32, offset.into());
                let Some(chosen) = address.extract(2, span.ilog2()).known() else { return Source::Undefined };
                (lane & !(span - 1)) | chosen as u32
            }
            Pattern::Named => {
                let bits = cx.wave.size.ilog2();
                let Some(chosen) = cx.lane(lane).read(first + 1, bits).known() else { return Source::Undefined };
                chosen as u32
            }
            Pattern::Swizzle(masks @ ..0x8000) => (lane & 32) | (((lane & masks) | masks >> 5) ^ masks >> 10) & 31,
            Pattern::Swizzle(selectors @ ..0xc000) => in_quad(selectors),
            Pattern::Swizzle(rotation @ ..0xe000) => {
                let (fixed, by) = (rotation & 31 | 32, rotation >> 5 & 31);
                let moved = if rotation >> 10 & 1 == 1 { lane.wrapping_sub(by) } else { lane + by };
                (lane & fixed) | (moved & !fixed & 31)
            }
            Pattern::Swizzle(fft) => {
                let reversed = (lane & 31).reverse_bits() >> 27 >> (fft & 31).count_ones();
                reversed | (lane & (fft & 31 | 32))
            }
            Pattern::Dpp { rows, banks, kept, .. } if rows >> (lane / 16) & banks >> (column / 4) & 1 == 0 => {
                return Source::Own(kept);
            }
            Pattern::Dpp { control, .. } => match (control, control & 15) {
                (..=0xff, _) => in_quad(control),
                (0x101..=0x10f, by) if column + by < 16 => lane + by,
                (0x111..=0x11f, by) if column >= by => lane - by,
                (0x121..=0x12f, by) => row | (column + 16 - by) & 15,
                (0x130, _) => lane + 1,
                (0x134, _) => (lane + 1) % 64,
                (0x138, _) if lane > 0 => lane - 1,
                (0x13c, _) => (lane + 63) % 64,
                (0x140, _) => lane ^ 15,
                (0x141, _) => lane ^ 7,
                (0x142, _) if row > 0 => row - 1,
                (0x143, _) if lane >= 32 => 31,
                (0x150..=0x15f, chosen) => row | chosen,
                (0x160..=0x16f, flipped) => lane ^ flipped,
                _ => return Source::Outside,
            },
            Pattern::Dpp8(selectors) => (lane & !7) | (selectors >> (3 * (lane & 7)) & 7),
            Pattern::Permlane16 { selectors, cross } => {
                let chosen = cx.scalar().read_part(selectors[column as usize / 8], 4 * (column % 8), 4);
                let Some(chosen) = chosen.known() else { return Source::Undefined };
                (row ^ u32::from(cross) << 4) | chosen as u32
            }
            Pattern::WithinRow { selector, cross } => {
                let Some(chosen) = cx.lane(lane).read(selector, 4).known() else { return Source::Undefined };
                (row ^ u32::from(cross) << 4) | chosen as u32
            }
            Pattern::OtherHalf => (lane + 32) % cx.wave.size,
        })
    }
}
