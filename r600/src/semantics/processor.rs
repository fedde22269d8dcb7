//! R600 as the wave machine sees it.

use gmir::{Function, Inst, PhysReg, Reg};
use gmir_semantics::float::FloatMode;
use gmir_semantics::machine::{Address, Context, Fault, Flow, LaneView, Layout, Processor, Space, Wave, lanes};
use gmir_semantics::{Lane, Value, Word};
use index_vec::IndexVec;

use super::alu::{Operation, Origin};
use crate::Gpu;
use crate::isa::intrinsic::Query;
use crate::isa::op::{self, Format};
use crate::isa::{reg, space};

/// The parameters lie above all that a global pointer can reach.
pub fn parameter(offset: u32) -> Address {
    Address::new(Space::Global, 1 << 32 | u64::from(offset))
}

pub fn answer(wave: &Wave, lane: u32, query: Query, axis: u32) -> Word {
    let (grid, group) = (wave.dispatch.grid[axis as usize], wave.dispatch.group[axis as usize]);
    let answer = match query {
        Query::GroupCount => grid.div_ceil(group),
        Query::GridSize => grid,
        Query::GroupSize => group,
        Query::ItemId => wave.item_id(lane)[axis as usize],
        Query::GroupId => wave.group_id[axis as usize],
    };
    Word::constant(32, answer.into())
}

pub enum Op {
    Alu(Operation),
    Query(Query, u32),
    Fetch { bytes: u32, offset: u64, address_space: u32 },
    Store,
    MaskedStore,
    Return,
}

impl Processor for Gpu {
    type Op = Op;

    fn wave_size(&self) -> u32 {
        Gpu::WAVE_SIZE
    }

    fn locate(register: PhysReg) -> (Layout, u32) {
        (Layout::PerLane, 32 * reg::words(register).start)
    }

    fn layouts(&self, func: &Function) -> IndexVec<Reg, Layout> {
        index_vec::index_vec![Layout::PerLane; func.regs.len()]
    }

    fn float_mode(&self) -> FloatMode {
        super::FLOAT_MODE
    }

    fn home_of(_: u32) -> Space {
        Space::Global
    }

    fn resolve(&self, address_space: u32, pointer: u64) -> Option<Address> {
        match address_space {
            space::GLOBAL => Some(Address::new(Space::Global, (pointer as u32).into())),
            space::PARAMETERS => Some(parameter(pointer as u32)),
            _ => None,
        }
    }

    fn decode(&self, func: &Function, inst: Inst) -> Option<Op> {
        if let Some((query, axis)) = Query::of(func, inst) {
            return Some(Op::Query(query, axis));
        }
        Some(match op::format(func.opcode(inst))? {
            Format::Generic | Format::Alu(_) => Op::Alu(Operation::decode(func, inst)?),
            Format::Fetch { bytes } => {
                let address_space = match func.input_imm(inst, 2) {
                    op::GLOBAL_BUFFER => space::GLOBAL,
                    op::PARAMETER_BUFFER => space::PARAMETERS,
                    _ => return None,
                };
                Op::Fetch { bytes, offset: u16::try_from(func.input_imm(inst, 1)).ok()?.into(), address_space }
            }
            Format::Store => Op::Store,
            Format::MaskedStore => Op::MaskedStore,
            Format::Return => Op::Return,
        })
    }

    fn execute(&self, op: &Op, cx: &mut Context<'_>) -> Result<Flow, Fault> {
        let active = cx.active;
        match *op {
            Op::Return => return Ok(Flow::Return),
            Op::Alu(ref operation) => {
                let mut parameters = [Word::undefined(32); 3];
                for (value, source) in parameters.iter_mut().zip(&operation.sources) {
                    if let Origin::Parameter(offset) = source.origin {
                        *value = cx.load(None, parameter(offset), 4)?;
                    }
                }
                cx.for_lanes(active, |lane: &mut LaneView<'_>| operation.apply(lane, parameters));
            }
            Op::Query(query, axis) => lanes(active).for_each(|lane| {
                let answer = answer(cx.wave, lane, query, axis);
                cx.lane(lane).write(0, answer);
            }),
            Op::Fetch { bytes, offset, address_space } => {
                for lane in lanes(active) {
                    let address = self.resolve(address_space, pointer(cx, lane)? + offset);
                    let loaded = cx.load(Some(lane), address.expect("a fetch names a buffer with memory"), bytes)?;
                    cx.lane(lane).write(0, loaded.zext(32));
                }
            }
            Op::Store => lanes(active).try_for_each(|lane| {
                let (address, value) = (word_address(cx, lane)?, cx.lane(lane).read(0, 32));
                cx.store(Some(lane), address, value)
            })?,
            Op::MaskedStore => lanes(active).try_for_each(|lane| store_masked(cx, lane))?,
        }
        Ok(Flow::Next)
    }
}

/// Every access has its address as operand 1.
fn pointer(cx: &mut Context<'_>, lane: u32) -> Result<u64, Fault> {
    cx.lane(lane).read(1, 32).known().ok_or_else(|| Fault::undefined("the address", lane))
}

fn word_address(cx: &mut Context<'_>, lane: u32) -> Result<Address, Fault> {
    Ok(Address::new(Space::Global, 4 * pointer(cx, lane)?))
}

/// `memory & !mask | bits`, in which a byte that stays as it is does not count as written.
fn store_masked(cx: &mut Context<'_>, lane: u32) -> Result<(), Fault> {
    let start = word_address(cx, lane)?;
    for byte in 0..4 {
        let [bits, mask] = [0, 96].map(|channel| cx.lane(lane).read_part(0, channel + 8 * byte, 8));
        let address = start.plus(byte.into());
        let kept = match (mask.known(), bits.known()) {
            (Some(0), Some(0)) => continue,
            (Some(0xff), _) => bits.like(0),
            _ => cx.load(Some(lane), address, 1)? & !mask,
        };
        cx.store(Some(lane), address, kept | bits)?;
    }
    Ok(())
}
