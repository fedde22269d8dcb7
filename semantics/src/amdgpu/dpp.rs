//! An arithmetic instruction whose first source comes from another lane.

use gmir_amdgpu::{Desc, Role};

use super::ops;
use super::pattern::{Pattern, Source};
use super::site::Site;
use crate::float::FloatMode;
use crate::machine::{Context, LaneView, lanes};
use crate::{Lane, Value, Word};

pub(super) struct Dpp {
    op: ops::Op,
    pattern: Pattern,
    source: usize,
    /// What a lane that is left out has as its result.
    kept: Option<usize>,
    /// A lane without a source reads zero. Otherwise it is left out.
    reads_zero: bool,
    reads_inactive: bool,
}

impl Dpp {
    pub fn decode(site: &Site<'_>, op: ops::Op) -> Option<Dpp> {
        let [control, rows, banks] =
            [Role::DppCtrl, Role::RowMask, Role::BankMask].map(|role| site.option(role).map(|it| it as u32));
        Some(Dpp {
            op,
            pattern: Pattern::Dpp { control: control?, rows: rows?, banks: banks?, kept: 0 },
            source: site.position(Role::Src0)?,
            kept: Desc::of(site.func.opcode(site.inst))?.operands().iter().position(|it| it.tied_to == Some(0)),
            reads_zero: site.option(Role::BoundCtrl)? != 0,
            reads_inactive: site.option(Role::Fi).is_some_and(|it| it != 0),
        })
    }

    pub fn execute(&self, cx: &mut Context<'_>) {
        let (mut values, mut enabled, width) = ([Word::constant(64, 0); 64], 0, cx.width(self.source).min(64));
        for lane in lanes(cx.active) {
            match self.pattern.source_of(cx, self.source, lane) {
                Source::Lane(from) if from < cx.wave.size && (self.reads_inactive || cx.active >> from & 1 == 1) => {
                    values[lane as usize] = cx.lane(from).read(self.source, width).zext(64);
                }
                Source::Lane(_) | Source::Outside if self.reads_zero => {}
                _ => continue,
            }
            enabled |= 1 << lane;
        }
        if let Some(kept) = self.kept {
            let left_out = cx.active & !enabled;
            cx.for_lanes(left_out, |lane: &mut LaneView<'_>| lane.write(0, lane.read(kept, lane.width(0))));
        }
        cx.for_lanes(enabled, |lane: &mut LaneView<'_>| {
            let value = values[lane.index() as usize];
            self.op.apply(&mut Substituted { lane, operand: self.source, value });
        });
    }
}

/// A lane with another value for one operand.
struct Substituted<'a, 'l> {
    lane: &'a mut LaneView<'l>,
    operand: usize,
    value: Word,
}

impl Lane for Substituted<'_, '_> {
    type Value = Word;

    fn index(&self) -> u32 {
        self.lane.index()
    }

    fn float_mode(&self) -> FloatMode {
        self.lane.float_mode()
    }

    fn width(&self, operand: usize) -> u32 {
        self.lane.width(operand)
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Word {
        if operand == self.operand {
            self.value.extract(offset, width)
        } else {
            self.lane.read_part(operand, offset, width)
        }
    }

    fn write_part(&mut self, operand: usize, offset: u32, value: Word) {
        self.lane.write_part(operand, offset, value);
    }

    fn read_mask_bit(&self, operand: usize) -> Word {
        self.lane.read_mask_bit(operand)
    }

    fn write_mask_bit(&mut self, operand: usize, bit: Word) {
        self.lane.write_mask_bit(operand, bit);
    }
}
