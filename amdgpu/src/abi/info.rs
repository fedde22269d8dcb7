//! What a function carries for this target.

use gmir::{Align, Function, PhysReg};

use super::preloaded::PRELOADED;
use super::{Argument, CallingConvention, FloatMode, Preloaded, Segment};
use crate::{reg, space};

/// A function's ABI, modes and shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionInfo {
    pub abi: Abi,
    pub mode: FloatMode,
    pub shared: SharedMemory,
    pub stated: Stated,
    /// How many scalar and how many vector words the allocator has spilled. The text form does not have it.
    pub spills: [u32; 2],
}

/// Where a function finds what it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abi {
    pub convention: CallingConvention,
    /// The size of a kernel's own arguments, and an alignment that also suits the hidden ones after them.
    pub kernel_arguments: Segment,
    /// The number of registers from [`Preloaded::FirstKernelArgument`] on, into which the hardware loads some of those.
    pub kernel_argument_sgprs: u32,
    /// The upper half of every address in [`CONSTANT_32BIT`](crate::space::CONSTANT_32BIT).
    pub high_address_bits: u32,
    /// The buffer resource for private memory, where [`FlatScratch`](crate::Feature::FlatScratch) is off.
    pub scratch_resource: PhysReg,
    pub stack_pointer: PhysReg,
    pub frame_pointer: PhysReg,
    pub(super) arguments: [Option<Argument>; PRELOADED.len()],
}

/// The memory that a function's variables take in the data shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedMemory {
    pub lds_size: u64,
    pub gds_size: u64,
    /// That of the LDS which a launch adds after the variables.
    pub dynamic_lds_align: Align,
}

bitflags::bitflags! {
    /// What has been said of a function in so many words, where it could have been left to the convention or to the
    /// attributes. The text form says it again.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Stated: u16 {
        /// That the hardware starts it. Where an IR module gives the convention, only llc heeds this.
        const ENTRY = 1 << 0;
        const STACK_REGISTERS = 1 << 1;
        /// Where the [`Preloaded`] values are.
        const INPUTS = 1 << 2;
        const IEEE = 1 << 3;
        const DX10_CLAMP = 1 << 4;
        const F32_INPUT_DENORMALS = 1 << 5;
        const F32_OUTPUT_DENORMALS = 1 << 6;
        const F64_F16_INPUT_DENORMALS = 1 << 7;
        const F64_F16_OUTPUT_DENORMALS = 1 << 8;
    }
}

/// That of a function of which nothing is known.
static ORDINARY: FunctionInfo = FunctionInfo::of_convention(CallingConvention::Ordinary);

impl Default for FunctionInfo {
    fn default() -> Self {
        ORDINARY.clone()
    }
}

impl FunctionInfo {
    /// For a function that has been laid out.
    pub fn new(abi: Abi, shared: SharedMemory) -> FunctionInfo {
        let stated = if abi.convention.is_entry() { Stated::ENTRY | Stated::INPUTS } else { Stated::STACK_REGISTERS };
        FunctionInfo { abi, mode: FloatMode::of_convention(abi.convention), shared, stated, spills: [0; 2] }
    }

    pub fn of(func: &Function) -> &FunctionInfo {
        func.header.info().unwrap_or(&ORDINARY)
    }

    /// A [`Subtarget`](crate::Subtarget) that has been made keeps the ABI and the mode that it saw.
    pub fn of_mut(func: &mut Function) -> &mut FunctionInfo {
        func.header.info_mut()
    }

    pub(super) const fn of_convention(convention: CallingConvention) -> FunctionInfo {
        let (abi, mode) = (Abi::of_convention(convention), FloatMode::of_convention(convention));
        FunctionInfo { abi, mode, shared: SharedMemory::NONE, stated: Stated::empty(), spills: [0; 2] }
    }
}

impl Abi {
    /// What a convention fixes for every GPU. The registers of an entry function's stack are chosen when its frame is
    /// laid out, and until then have stand-ins.
    pub(super) const fn of_convention(convention: CallingConvention) -> Abi {
        let (mut arguments, mut index) = ([None; PRELOADED.len()], 0);
        while matches!(convention, CallingConvention::Ordinary) && index < PRELOADED.len() {
            arguments[index] = PRELOADED[index].2;
            index += 1;
        }
        let [scratch_resource, stack_pointer, frame_pointer] = match convention.is_entry() {
            true => [reg::PRIVATE_RSRC_REG, reg::SP_REG, reg::FP_REG],
            false => [super::SCRATCH_RESOURCE, super::STACK_POINTER, super::FRAME_POINTER],
        };
        Abi {
            convention,
            kernel_arguments: Segment::EMPTY,
            kernel_argument_sgprs: 0,
            high_address_bits: 0,
            scratch_resource,
            stack_pointer,
            frame_pointer,
            arguments,
        }
    }

    pub fn argument(&self, value: Preloaded) -> Option<Argument> {
        self.arguments[value as usize]
    }

    pub fn set_argument(&mut self, value: Preloaded, argument: Argument) {
        self.arguments[value as usize] = Some(argument);
    }
}

impl SharedMemory {
    pub const NONE: SharedMemory = SharedMemory { lds_size: 0, gds_size: 0, dynamic_lds_align: Align::of(1) };

    /// Gives a variable in [`LOCAL`](space::LOCAL) or [`REGION`](space::REGION) its address, after all the others.
    pub fn place(&mut self, address_space: u32, size: u64, align: Align) -> u64 {
        let end = if address_space == space::REGION { &mut self.gds_size } else { &mut self.lds_size };
        let mut segment = Segment { size: *end, align };
        let address = segment.place(size, align);
        *end = segment.size;
        address
    }
}
