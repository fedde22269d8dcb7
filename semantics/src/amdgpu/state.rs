//! Instructions that read or set the state of a wave: its ids and pointers, its mode, `$scc`, and indexed registers.

use gmir::{Operand, PhysReg, bits::mask};
use gmir_amdgpu::abi::{CallingConvention, Preloaded};
use gmir_amdgpu::meaning::Meaning;
use gmir_amdgpu::{Feature, Role, Subtarget, intrinsic, op, reg, space};

use super::abi::Input;
use super::processor::ComputeUnit;
use super::site::Key::{Call, Code};
use super::site::Site;
use super::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::float::{Denormals, FloatMode};
use crate::machine::{Context, Fault, FaultKind, LaneView};
use crate::{Lane, Value, Word};

pub(super) enum State {
    Input(Input),
    Constant(u64),
    Undefined,
    StackTop,
    /// Copies an operand that has up to 64 bits, shifted right.
    Copy(usize, u32),
    /// Copies this operand, of any size.
    Same(usize),
    /// The first operand in the active lanes, and the second in the others.
    SetInactive(usize, usize),
    /// The mask of active lanes.
    Active,
    /// Copies the first operand to this register.
    Set(PhysReg),
    /// Each of two results takes the input that is tied to the other.
    Swap,
    /// `make.buffer.rsrc`.
    Descriptor,
    FromScc,
    /// With the width that is tested.
    ToScc(u32),
    /// Whether a flat pointer lies in this aperture.
    IsIn(u64),
    /// `addrspacecast.nonnull`: puts a pointer into this aperture, or takes it out of one.
    Widen(u64),
    GetMode(Field),
    SetMode(Field, usize),
    /// The element of the operand `vector` at `index` after its bit `offset`. Without an index operand, `$m0` is used.
    ReadIndexed {
        vector: usize,
        index: Option<usize>,
        offset: u32,
    },
    WriteIndexed {
        index: Option<usize>,
        offset: u32,
        width: u32,
    },
}

/// Some bits of the mode register.
#[derive(Clone, Copy)]
pub(super) struct Field {
    offset: u32,
    width: u32,
}

impl Field {
    /// What `G_GET_FPMODE` and `G_SET_FPMODE` move.
    const FLOAT_MODE: Field = Field { offset: 0, width: 24 };

    /// `None` for another hardware register.
    fn of_selector(selector: i64) -> Option<Field> {
        let (register, offset, width) = (selector & 63, selector as u32 >> 6 & 31, (selector as u32 >> 11 & 31) + 1);
        (register == 1).then_some(Field { offset, width })
    }
}

impl State {
    /// The generic opcodes to which this target gives a meaning of its own.
    pub fn decode_generic(site: &Site<'_>) -> Option<State> {
        match site.func.opcode(site.inst) {
            op::G_READCYCLECOUNTER | op::G_READSTEADYCOUNTER => Some(State::Constant(0)),
            op::G_GET_FPMODE => Some(State::GetMode(Field::FLOAT_MODE)),
            op::G_SET_FPMODE => Some(State::SetMode(Field::FLOAT_MODE, 0)),
            op::COPY if site.operand(1)?.phys() == Some(reg::SCC) => Some(State::FromScc),
            op::COPY if site.operand(0)?.phys() == Some(reg::SCC) => {
                Some(State::ToScc(crate::generic::register_bits(site.func, site.operand(1)?).min(64)))
            }
            _ => None,
        }
    }

    pub fn decode(unit: &ComputeUnit<'_>, site: &Site<'_>) -> Option<State> {
        let func = site.func;
        let part = |position| Some(32 * gmir_amdgpu::sub::word_named(site.operand(position)?)?);
        Some(match site.key {
            Call(intrinsic::WAVEFRONTSIZE) => State::Constant(site.gpu.wave_size().into()),
            // None of these GPUs has clusters.
            Call(called) if called == intrinsic::DEAD || is_of_cluster(called) => State::Undefined,
            // Nothing jumps back to a `setjmp`, allocations start at the stack pointer, and no types are checked.
            Call(intrinsic::EH_SJLJ_SETJMP | intrinsic::GET_DYNAMIC_AREA_OFFSET) => State::Constant(0),
            Call(intrinsic::TYPE_TEST | intrinsic::PUBLIC_TYPE_TEST) => State::Constant(1),
            Call(intrinsic::STACKADDRESS) => State::StackTop,
            Call(intrinsic::RETURNADDRESS) if unit.subtarget.abi.convention.is_entry() || site.imm(2)? != 0 => {
                State::Constant(0)
            }
            // Code has no addresses before it is in an object.
            Call(intrinsic::RETURNADDRESS | intrinsic::S_GETPC) | Code(op::S_GETPC_B64_pseudo) => State::Undefined,
            Call(intrinsic::KERNARG_SEGMENT_PTR) if !has_kernel_arguments(unit.subtarget) => State::Constant(0),
            Call(intrinsic::GROUPSTATICSIZE) | Code(op::GET_GROUPSTATICSIZE) => State::Input(Input::StaticSharedBytes),
            Code(op::SI_PC_ADD_REL_OFFSET) => State::Copy(1, 0),
            Code(op::G_AMDGPU_WAVE_ADDRESS) => State::Copy(1, site.gpu.wave_size().ilog2().min(unit.stack_shift())),
            Call(
                intrinsic::WQM
                | intrinsic::SOFTWQM
                | intrinsic::WWM
                | intrinsic::STRICT_WWM
                | intrinsic::STRICT_WQM
                | intrinsic::ARITHMETIC_FENCE,
            )
            | Code(op::WQM | op::SOFT_WQM | op::STRICT_WWM | op::STRICT_WQM) => State::Same(site.first),
            Call(intrinsic::SET_INACTIVE) => State::SetInactive(2, 3),
            Code(op::V_SET_INACTIVE_B32) => State::SetInactive(2, 4),
            Call(intrinsic::PS_LIVE | intrinsic::LIVE_MASK) | Code(op::SI_PS_LIVE | op::SI_LIVE_MASK) => State::Active,
            Code(op::SI_INIT_M0 | op::S_SET_GPR_IDX_ON) => State::Set(reg::M0),
            Code(op::V_SWAP_B32 | op::V_SWAP_B16) => State::Swap,
            // The symbols that are added to it stand for whole addresses, which count from the first of their literals.
            Code(op::S_GETPC_B64) => State::Constant(if site.gpu.has(Feature::Gfx12) { -8i64 } else { -4 } as u64),
            Call(intrinsic::MAKE_BUFFER_RSRC) => State::Descriptor,
            // Time stands still, so that it is the same before and after a pass.
            Call(intrinsic::S_MEMTIME | intrinsic::S_MEMREALTIME) | Code(op::S_MEMTIME | op::S_MEMREALTIME) => {
                State::Constant(0)
            }
            // The other messages ask for what only a driver knows.
            Call(intrinsic::S_SENDMSG_RTN) | Code(op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64) => {
                if site.imm(site.first)? == GET_REAL_TIME { State::Constant(0) } else { State::Undefined }
            }
            Call(intrinsic::IS_SHARED) => State::IsIn(SHARED_APERTURE),
            Call(intrinsic::IS_PRIVATE) => State::IsIn(PRIVATE_APERTURE),
            Call(intrinsic::ADDRSPACECAST_NONNULL) => State::Widen(match site.ty(site.first)?.address_space()? {
                space::LOCAL => SHARED_APERTURE,
                space::PRIVATE => PRIVATE_APERTURE,
                _ => 0,
            }),
            Code(op::S_DENORM_MODE) => State::SetMode(Field { offset: 4, width: 4 }, 0),
            Code(op::S_ROUND_MODE) => State::SetMode(Field { offset: 0, width: 4 }, 0),
            Call(intrinsic::S_SETREG) => State::SetMode(Field::of_selector(site.imm(1)?)?, 2),
            Call(intrinsic::S_GETREG) => State::GetMode(Field::of_selector(site.imm(2)?)?),
            Code(op::S_SETREG_B32) if site.imm(1)? & 63 == 20 => State::Set(reg::FLAT_SCR_LO),
            Code(op::S_SETREG_B32) if site.imm(1)? & 63 == 21 => State::Set(reg::FLAT_SCR_HI),
            Code(op::S_SETREG_B32 | op::S_SETREG_B32_mode | op::S_SETREG_IMM32_B32 | op::S_SETREG_IMM32_B32_mode) => {
                State::SetMode(Field::of_selector(site.imm(1)?)?, 0)
            }
            Code(op::S_GETREG_B32 | op::S_GETREG_B32_const) => State::GetMode(Field::of_selector(site.imm(1)?)?),
            Code(op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::V_MOVRELS_B32_e32) => {
                let Operand::Reg(tuple, how) = site.operand(1)? else { return None };
                let vector =
                    func.operands(site.inst).iter().position(|it| it.is_implicit() && it.reg() == Some(tuple))?;
                let offset = func.isa.sub_regs[how.sub.index()].offset;
                State::ReadIndexed { vector, index: None, offset }
            }
            key => match key.meaning() {
                Some(Meaning::ReadElement) => State::ReadIndexed { vector: 1, index: Some(2), offset: part(3)? },
                Some(Meaning::WriteElement) => State::WriteIndexed {
                    index: site.position(Role::Src2),
                    offset: part(site.position(Role::Imm)?)?,
                    width: site.bits(Role::Src1)?,
                },
                _ => State::Input(Input::of(key)?),
            },
        })
    }

    pub fn execute(&self, cx: &mut Context<'_>) -> Result<(), Fault> {
        let m0 = cx.wave.read(reg::M0, 0, 0, 32);
        // The bit at which an indexed element starts. Indices count 32-bit registers.
        let start = |lane: &LaneView<'_>, index: Option<usize>, offset: u32| {
            let index = index.map_or(m0, |operand| lane.read(operand, 32)).known()?;
            u32::try_from(i64::from(index as i32) * 32 + i64::from(offset)).ok()
        };
        match *self {
            State::Input(input) => {
                for lane in cx.turns() {
                    let value = input.value(cx.wave, lane.unwrap_or(0));
                    cx.lane_or_scalar(lane).write(0, Word::constant(64, value));
                }
            }
            State::Constant(value) => cx.scalar().write(0, Word::constant(64, value)),
            State::StackTop => {
                let top = cx.wave.stack_top();
                cx.scalar().write(0, Word::constant(32, top));
            }
            State::Undefined => cx.apply(|lane: &mut LaneView<'_>| {
                (0..lane.width(0)).step_by(32).for_each(|offset| lane.write_part(0, offset, Word::undefined(32)));
            }),
            State::Copy(operand, shift) => {
                cx.apply(|lane: &mut LaneView<'_>| lane.write(0, lane.read(operand, lane.width(0).min(64)) >> shift));
            }
            State::Same(operand) => cx.apply(|lane: &mut LaneView<'_>| copy(lane, operand)),
            State::SetInactive(if_active, if_inactive) => {
                let (active, running) = (cx.wave.active(), cx.active);
                cx.for_lanes(running, |lane: &mut LaneView<'_>| {
                    copy(lane, if active >> lane.index() & 1 == 1 { if_active } else { if_inactive });
                });
            }
            State::Active => {
                let active = cx.active_mask();
                cx.write_mask(0, active);
            }
            State::Set(register) => {
                let value = cx.scalar().read(0, 32);
                cx.wave.write(register, 0, 0, value);
            }
            State::Swap => cx.apply(|lane: &mut LaneView<'_>| {
                (0..2).for_each(|result| lane.write(result, lane.read(2 + result, lane.width(0))))
            }),
            State::Descriptor => cx.apply(|lane: &mut LaneView<'_>| {
                lane.write(
                    0,
                    lane.read(2, 48).concat(lane.read(3, 16)).concat(lane.read(4, 32)).concat(lane.read(5, 32)),
                );
            }),
            State::FromScc => {
                let bit = cx.wave.read(reg::SCC, 0, 0, 1);
                cx.scalar().write(0, bit.zext(64));
            }
            State::ToScc(width) => {
                let is_set = !cx.scalar().read(1, width).is_zero();
                cx.wave.write(reg::SCC, 0, 0, is_set);
            }
            State::IsIn(aperture) => cx.apply(|lane: &mut LaneView<'_>| {
                lane.write(0, lane.read_part(2, 32, 32).equals(Word::constant(32, aperture >> 32)).zext(32));
            }),
            State::Widen(aperture) => cx.apply(|lane: &mut LaneView<'_>| {
                lane.write(0, lane.read(2, 32).concat(Word::constant(32, aperture >> 32)));
            }),
            State::GetMode(Field { offset, width }) => {
                let field = encode_mode(cx.wave.float_mode) >> offset & mask(width);
                cx.scalar().write(0, Word::constant(32, field));
            }
            State::SetMode(Field { offset, width }, operand) => {
                let kept = encode_mode(cx.wave.float_mode) & !(mask(width) << offset);
                cx.wave.float_mode = decode_mode(kept | cx.known(None, operand, width, "the mode")? << offset)?;
            }
            State::ReadIndexed { vector, index, offset } => cx.apply(|lane: &mut LaneView<'_>| {
                let width = lane.width(0).next_multiple_of(32);
                let element = start(lane, index, offset).map(|start| lane.read_part(vector, start, width));
                lane.write(0, element.unwrap_or(Word::undefined(width)));
            }),
            State::WriteIndexed { index, offset, width } => cx.apply(|lane: &mut LaneView<'_>| {
                let start = start(lane, index, offset).filter(|&start| start < lane.width(0));
                for word in (0..lane.width(0)).step_by(32) {
                    let value = match start {
                        Some(start) if (start..start + width).contains(&word) => lane.read_part(2, word - start, 32),
                        Some(_) => lane.read_part(1, word, 32),
                        None => Word::undefined(32),
                    };
                    lane.write_part(0, word, value);
                }
            }),
        }
        Ok(())
    }
}

const GET_REAL_TIME: i64 = 131;

fn is_of_cluster(called: gmir::Intrinsic) -> bool {
    (intrinsic::CLUSTER_ID_X.index()..=intrinsic::CLUSTER_WORKGROUP_MAX_FLAT_ID.index()).contains(&called.index())
}

fn has_kernel_arguments(subtarget: &Subtarget) -> bool {
    subtarget.abi.convention == CallingConvention::Kernel || subtarget.argument(Preloaded::KernargSegmentPtr).is_some()
}

fn copy(lane: &mut LaneView<'_>, operand: usize) {
    (0..lane.width(0)).step_by(32).for_each(|offset| lane.write_part(0, offset, lane.read_part(operand, offset, 32)));
}

fn encode_mode(mode: FloatMode) -> u64 {
    let allowed = |denormals: Denormals| u64::from(!denormals.flush_inputs) | u64::from(!denormals.flush_outputs) << 1;
    allowed(mode.single) << 4
        | allowed(mode.other) << 6
        | u64::from(mode.dx10_clamp) << 8
        | u64::from(mode.ieee) << 9
        | u64::from(mode.saturates) << 23
}

fn decode_mode(bits: u64) -> Result<FloatMode, Fault> {
    if bits & 15 != 0 {
        return Err(Fault::new(FaultKind::Unsupported, "only rounding to nearest is simulated"));
    }
    let is_set = |bit: u32| bits >> bit & 1 == 1;
    let denormals = |bit| Denormals { flush_inputs: !is_set(bit), flush_outputs: !is_set(bit + 1) };
    Ok(FloatMode {
        single: denormals(4),
        other: denormals(6),
        dx10_clamp: is_set(8),
        ieee: is_set(9),
        saturates: is_set(23),
    })
}
