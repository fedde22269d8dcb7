//! What the amdhsa ABI hands to a wave: registers, the dispatch packet and the hidden kernel arguments.

use gmir::{Intrinsic, PhysReg};
use gmir_amdgpu::abi::{self, Preloaded};
use gmir_amdgpu::{Feature, Subtarget, intrinsic, reg};

use super::site::Key;
use crate::machine::{Address, Dispatch, Memory, Space, Wave, lanes};
use crate::{Value, Word};

/// Where the explicit arguments of a kernel are.
pub const KERNARG_ADDRESS: u64 = 0x5000_0010_0000;
const PACKET_ADDRESS: u64 = 0x5000_0000_0000;
const QUEUE_ADDRESS: u64 = 0x5000_0000_1000;

/// The flat addresses of LDS and of the stack.
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

const HIDDEN_BYTES: usize = 256;

/// A value that a wave gets in a register, and through an intrinsic.
#[derive(Clone, Copy)]
pub(super) enum Input {
    ItemId(usize),
    GroupId(usize),
    GroupCount(usize),
    GroupSize(usize),
    Constant(u64),
    /// The register of a kernel has it after the explicit arguments.
    HiddenArguments,
    KernelId,
    StaticSharedBytes,
    WaveId,
}

/// Each value, and the intrinsic that gives it.
const INPUTS: [(Preloaded, Option<Intrinsic>, Input); 15] = [
    (Preloaded::DispatchPtr, Some(intrinsic::DISPATCH_PTR), Input::Constant(PACKET_ADDRESS)),
    (Preloaded::QueuePtr, Some(intrinsic::QUEUE_PTR), Input::Constant(QUEUE_ADDRESS)),
    (Preloaded::ImplicitArgPtr, Some(intrinsic::IMPLICITARG_PTR), Input::HiddenArguments),
    (Preloaded::DispatchId, Some(intrinsic::DISPATCH_ID), Input::Constant(1)),
    (Preloaded::WorkGroupIdX, Some(intrinsic::WORKGROUP_ID_X), Input::GroupId(0)),
    (Preloaded::WorkGroupIdY, Some(intrinsic::WORKGROUP_ID_Y), Input::GroupId(1)),
    (Preloaded::WorkGroupIdZ, Some(intrinsic::WORKGROUP_ID_Z), Input::GroupId(2)),
    (Preloaded::LdsKernelId, Some(intrinsic::LDS_KERNEL_ID), Input::KernelId),
    (Preloaded::WorkItemIdX, Some(intrinsic::WORKITEM_ID_X), Input::ItemId(0)),
    (Preloaded::WorkItemIdY, Some(intrinsic::WORKITEM_ID_Y), Input::ItemId(1)),
    (Preloaded::WorkItemIdZ, Some(intrinsic::WORKITEM_ID_Z), Input::ItemId(2)),
    (Preloaded::KernargSegmentPtr, Some(intrinsic::KERNARG_SEGMENT_PTR), Input::Constant(KERNARG_ADDRESS)),
    (Preloaded::PrivateSegmentWaveByteOffset, None, Input::Constant(0)),
    (Preloaded::FlatScratchInit, None, Input::Constant(0)),
    (Preloaded::PrivateSegmentBuffer, None, Input::Constant(0)),
];

impl Input {
    /// The value that an intrinsic gives.
    pub fn of(key: Key) -> Option<Input> {
        use intrinsic::*;
        let Key::Call(called) = key else { return None };
        let axis = |axes: [Intrinsic; 3]| axes.iter().position(|&axis| axis == called);
        let count = axis([R600_READ_NGROUPS_X, R600_READ_NGROUPS_Y, R600_READ_NGROUPS_Z]).map(Input::GroupCount);
        let size = axis([R600_READ_LOCAL_SIZE_X, R600_READ_LOCAL_SIZE_Y, R600_READ_LOCAL_SIZE_Z]).map(Input::GroupSize);
        count
            .or(size)
            .or((called == WAVE_ID).then_some(Input::WaveId))
            .or_else(|| INPUTS.iter().find(|input| input.1 == Some(called)).map(|input| input.2))
    }

    pub fn preloaded_as(value: Preloaded) -> Option<Input> {
        INPUTS.iter().find(|input| input.0 == value).map(|input| input.2)
    }

    pub fn value(self, wave: &Wave, lane: u32) -> u64 {
        match self {
            Input::ItemId(axis) => wave.item_id(lane)[axis].into(),
            Input::WaveId => (wave.first_item / wave.size).into(),
            Input::GroupId(axis) => wave.group_id[axis].into(),
            Input::GroupCount(axis) => wave.dispatch.grid[axis].div_ceil(wave.dispatch.group[axis]).into(),
            Input::GroupSize(axis) => wave.dispatch.group[axis].into(),
            Input::Constant(value) => value,
            Input::HiddenArguments => wave.read(reg::ttmp(0, 2), 0, 0, 64).bits(),
            Input::KernelId => wave.read(reg::ttmp(2, 1), 0, 0, 32).bits(),
            Input::StaticSharedBytes => wave.read(reg::ttmp(3, 1), 0, 0, 32).bits(),
        }
    }
}

/// A word of the kernel's arguments.
pub(super) fn argument_word(memory: &Memory, index: u32) -> Word {
    memory.read(Address::new(Space::Global, KERNARG_ADDRESS + 4 * u64::from(index)), 4)
}

/// The registers in which a kernel in MIR finds its first arguments, each with its word.
pub(super) fn preloaded_arguments(subtarget: &Subtarget, memory: &Memory) -> Vec<(PhysReg, Word)> {
    let first = subtarget.argument(Preloaded::FirstKernelArgument).filter(|_| subtarget.has(Feature::Gfx90a));
    let first = first.and_then(|it| it.register()).map_or(u32::MAX, |register| reg::decode(register).index);
    let places = (first..subtarget.sgprs_for(1)).zip(0..subtarget.abi.kernel_argument_sgprs);
    places.map(|(place, index)| (reg::sgpr(place, 1), argument_word(memory, index))).collect()
}

/// What a launch decides.
pub(super) struct Launch {
    /// Where the explicit arguments start and end. Without an operating system, the sizes of the grid come first.
    pub explicit_start: u64,
    pub explicit_bytes: u64,
    pub hidden_align: u64,
    pub static_shared_bytes: u64,
    pub shared_bytes: u64,
    pub kernel_id: u64,
    pub code_object_version: i64,
}

impl Launch {
    fn hidden_address(&self) -> u64 {
        KERNARG_ADDRESS + self.explicit_start + self.explicit_bytes.next_multiple_of(self.hidden_align)
    }

    /// The inputs of a function, each with its register and the mask of its bits there.
    pub fn registers(subtarget: &Subtarget) -> Vec<(Input, PhysReg, u64)> {
        let place = |&(value, _, input): &(Preloaded, Option<Intrinsic>, Input)| {
            // LLVM names a descriptor for the stack even where there is none, and passes arguments in its registers.
            let is_real = value != Preloaded::PrivateSegmentBuffer || !subtarget.has(Feature::FlatScratch);
            let argument = subtarget.argument(value).filter(|_| is_real)?;
            Some((input, argument.register()?, if argument.mask == u32::MAX { u64::MAX } else { argument.mask.into() }))
        };
        let wave_id = abi::WAVE_ID.register().filter(|_| subtarget.has(Feature::Gfx12));
        INPUTS.iter().filter_map(place).chain(wave_id.map(|it| (Input::WaveId, it, abi::WAVE_ID.mask.into()))).collect()
    }

    pub fn prepare(&self, registers: &[(Input, PhysReg, u64)], wave: &mut Wave) {
        // No program may rely on the trap handler's first registers, so they can keep what the intrinsics need.
        let fixed = [
            (reg::ttmp(0, 2), self.hidden_address()),
            (reg::ttmp(2, 1), self.kernel_id),
            (reg::ttmp(3, 1), self.static_shared_bytes),
            (reg::SRC_SHARED_BASE, SHARED_APERTURE),
            (reg::SRC_PRIVATE_BASE, PRIVATE_APERTURE),
            (reg::SGPR_NULL64, 0),
        ];
        fixed.into_iter().for_each(|(register, value)| wave.write(register, 0, 0, Word::constant(64, value)));
        for &(input, register, mask) in registers {
            for lane in lanes(if wave.is_per_lane(register) { wave.started } else { 1 }) {
                let others = wave.read(register, lane, 0, 64).bits() & !mask;
                let own = input.value(wave, lane) << (mask.trailing_zeros() % 64) & mask;
                wave.write(register, lane, 0, Word::constant(64, others | own));
            }
        }
    }

    /// Maps the kernel arguments, and writes the hidden ones, the dispatch packet and the queue.
    pub fn write(&self, dispatch: &Dispatch, memory: &mut Memory) {
        let (mut packet, mut queue, mut hidden) = ([0; 64], [0; 128], [0; HIDDEN_BYTES]);
        let put = |bytes: &mut [u8], offset: usize, size: usize, value: u64| {
            bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        };
        let mut sizes = [0; 36];
        let dimensions = dispatch.dimensions.into();
        let is_recent = self.code_object_version >= 5;
        for axis in 0..3 {
            let (grid, group) = (u64::from(dispatch.grid[axis]), u64::from(dispatch.group[axis]));
            for (row, size) in [grid.div_ceil(group), grid, group].into_iter().enumerate() {
                put(&mut sizes, 12 * row + 4 * axis, 4, size);
            }
            put(&mut packet, 4 + 2 * axis, 2, group);
            put(&mut packet, 12 + 4 * axis, 4, grid);
            put(&mut hidden, if is_recent { 40 } else { 0 } + 8 * axis, 8, dispatch.offset[axis]);
            if is_recent {
                put(&mut hidden, 4 * axis, 4, grid / group);
                put(&mut hidden, 12 + 2 * axis, 2, group);
                put(&mut hidden, 18 + 2 * axis, 2, grid % group);
            }
        }
        put(&mut packet, 2, 2, dimensions);
        put(&mut packet, 28, 4, self.shared_bytes);
        put(&mut packet, 40, 8, KERNARG_ADDRESS);
        put(&mut queue, 64, 4, SHARED_APERTURE >> 32);
        put(&mut queue, 68, 4, PRIVATE_APERTURE >> 32);
        put(&mut hidden, 64, 2, dimensions);
        put(&mut hidden, 120, 4, self.shared_bytes - self.static_shared_bytes);
        put(&mut hidden, 192, 4, PRIVATE_APERTURE >> 32);
        put(&mut hidden, 196, 4, SHARED_APERTURE >> 32);
        put(&mut hidden, 200, 8, QUEUE_ADDRESS);
        let global = |address| Address::new(Space::Global, address);
        memory.map_bytes(global(PACKET_ADDRESS), &packet);
        memory.map_bytes(global(QUEUE_ADDRESS), &queue);
        memory.map(global(KERNARG_ADDRESS), self.hidden_address() - KERNARG_ADDRESS + HIDDEN_BYTES as u64);
        memory.write_bytes(global(KERNARG_ADDRESS), &sizes[..sizes.len().min(self.explicit_start as usize)]);
        memory.write_bytes(global(self.hidden_address()), &hidden);
    }
}
