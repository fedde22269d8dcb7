//! Two vector instructions that run as one. Neither sees what the other writes.

use gmir::{Function, InsertPoint, OriginId};
use gmir_amdgpu::code::halves_of_pair;
use gmir_amdgpu::{Form, ISA, Subtarget, reg};

use super::ops;
use super::site::Site;
use crate::float::FloatMode;
use crate::machine::LaneView;
use crate::{Lane, Word};

/// Each with the positions that its operands have in the pair.
pub(super) struct Pair([(ops::Op, Vec<usize>); 2]);

impl Pair {
    pub fn decode(subtarget: &Subtarget, site: &Site<'_>) -> Option<Pair> {
        let halves = site.has_form(Form::PAIR).then(|| halves_of_pair(site.func.opcode(site.inst)))??;
        let (operands, mut alone) = (site.func.operands(site.inst), Function::new(&ISA, ""));
        let block = alone.new_block(None);
        alone.append_block(block);
        let [x_inputs, y_inputs] = halves.map(|half| ISA.opcode(half).operands.len() - 1);
        let (y_start, end) = (2 + x_inputs, 2 + x_inputs + y_inputs);
        let [x, y] = [(0, 2..y_start), (1, y_start..end)].map(|(result, inputs)| {
            // A sum would take the mask of a select beside it for a carry.
            let reads_mask = ISA.opcode(halves[result]).implicit_uses.contains(&reg::VCC);
            let is_own = |&at: &usize| reads_mask || operands[at].phys().is_none_or(|it| !reg::overlap(it, reg::VCC));
            let positions =
                Vec::from_iter([result].into_iter().chain(inputs).chain((end..operands.len()).filter(is_own)));
            let own = positions.iter().map(|&at| operands.get(at).copied()).collect::<Option<Vec<_>>>()?;
            let inst = alone.insert(InsertPoint::End(block), halves[result], &own[..1], &own[1..], OriginId::NONE);
            Some((ops::Op::decode(subtarget, &alone, inst)?, positions))
        });
        Some(Pair([x?, y?]))
    }

    pub fn apply(&self, lane: &mut LaneView<'_>) {
        let results = self.0.each_ref().map(|(op, positions)| {
            let mut half = Half { lane, positions, result: None };
            op.apply(&mut half);
            half.result
        });
        for (operand, result) in results.into_iter().enumerate() {
            result.into_iter().for_each(|value| lane.write(operand, value));
        }
    }
}

/// A lane as one of the two sees it. Its result, a word, is held back.
struct Half<'a, 'l> {
    lane: &'a LaneView<'l>,
    positions: &'a [usize],
    result: Option<Word>,
}

impl Lane for Half<'_, '_> {
    type Value = Word;

    fn index(&self) -> u32 {
        self.lane.index()
    }

    fn float_mode(&self) -> FloatMode {
        self.lane.float_mode()
    }

    fn width(&self, operand: usize) -> u32 {
        self.lane.width(self.positions[operand])
    }

    fn read_part(&self, operand: usize, offset: u32, width: u32) -> Word {
        self.lane.read_part(self.positions[operand], offset, width)
    }

    fn write_part(&mut self, _: usize, _: u32, value: Word) {
        self.result = Some(value);
    }

    fn read_mask_bit(&self, operand: usize) -> Word {
        self.lane.read_mask_bit(self.positions[operand])
    }

    fn write_mask_bit(&mut self, _: usize, _: Word) {
        unreachable!("no half of a pair writes a mask")
    }
}
