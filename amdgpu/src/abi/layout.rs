//! Where arguments and preloaded values go. A kernel's are in "Initial Kernel Execution State" of LLVM's AMDGPUUsage, a
//! function's in "Non-Kernel Functions".

use gmir::{Align, PhysReg};

use super::{Abi, Argument, CallingConvention, Inputs, Location, Preloaded};
use crate::{Feature, Gpu, Os, reg};

/// With [`Feature::UserSgprInit16Bug`], a wave32 kernel must have so many scalar registers initialized.
const INITIALIZED_SGPRS: u32 = 16;
/// The dispatch can fill so many scalar registers.
const MOST_USER_SGPRS: u32 = 16;
/// The bits of each work-item id, where they share a register.
const ID_BITS: u32 = 10;

/// Since gfx12: the register of the first work-group id, and that of the other two.
pub const ARCHITECTED_GROUP_IDS: [PhysReg; 2] = [reg::ttmp(9, 1), reg::ttmp(7, 1)];
/// Since gfx12: the number of a wave within its group.
pub const WAVE_ID: Argument = Argument { mask: 31 << 25, ..Argument::whole(reg::ttmp(8, 1)) };

/// The values that the dispatch supplies, and not the hardware. Their registers are the user SGPRs.
const FROM_DISPATCH: [Preloaded; 8] = [
    Preloaded::PrivateSegmentBuffer,
    Preloaded::DispatchPtr,
    Preloaded::QueuePtr,
    Preloaded::KernargSegmentPtr,
    Preloaded::DispatchId,
    Preloaded::FlatScratchInit,
    Preloaded::PrivateSegmentSize,
    Preloaded::LdsKernelId,
];

/// Memory that is filled from its start, each thing at its own alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub size: u64,
    /// The greatest among its contents.
    pub align: Align,
}

impl Segment {
    pub const EMPTY: Segment = Segment { size: 0, align: Align::of(1) };

    /// Makes room, and gives its offset. A size that overflows stays at the greatest number, which no GPU has room for.
    pub fn place(&mut self, size: u64, align: Align) -> u64 {
        let offset = self.size.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX);
        *self = Segment { size: offset.saturating_add(size), align: self.align.max(align) };
        offset
    }
}

/// The places, in order, of the 32-bit words in which an ordinary function takes its arguments or gives its
/// result. A narrower value has a word to itself.
#[derive(Clone, Debug)]
pub struct VectorWords {
    taken: u32,
    registers: u32,
}

impl VectorWords {
    /// The register after these holds the work-item ids.
    pub const ARGUMENTS: VectorWords = VectorWords { taken: 0, registers: 31 };
    /// A result that does not fit in these is returned through a pointer.
    pub const RESULTS: VectorWords = VectorWords { taken: 0, registers: 32 };
}

impl Iterator for VectorWords {
    type Item = Location;

    fn next(&mut self) -> Option<Location> {
        let index = self.taken;
        self.taken = index.checked_add(1)?;
        Some(match index.checked_sub(self.registers) {
            None => Location::Register(reg::vgpr(index, 1)),
            Some(on_stack) => Location::Stack(on_stack.checked_mul(4)?),
        })
    }
}

impl Abi {
    /// That of a function of the ordinary convention.
    pub fn of_function(gpu: &Gpu) -> Abi {
        let abi = Abi::of_convention(CallingConvention::Ordinary);
        if gpu.has(Feature::FlatScratch) { Abi { scratch_resource: reg::PRIVATE_RSRC_REG, ..abi } } else { abi }
    }

    /// That of a shader or a function of shaders, whose own arguments take so many scalar registers.
    pub fn of_shader(gpu: &Gpu, convention: CallingConvention, sgprs: u32, is_merged_stage: bool) -> Abi {
        /// Where two stages run as one, the hardware has a fixed register for it.
        const MERGED_WAVE_OFFSET: u32 = 5;
        let mut abi = Abi::of_convention(convention);
        if gpu.has(Feature::FlatScratch) {
            abi.scratch_resource = reg::PRIVATE_RSRC_REG;
        }
        let is_given = convention.is_shader() && !gpu.has(Feature::ArchitectedFlatScratch);
        let register = if is_merged_stage && gpu.has(Feature::Gfx9) { MERGED_WAVE_OFFSET } else { sgprs };
        abi.place_in_sgprs(register, &[(Preloaded::PrivateSegmentWaveByteOffset, 1, is_given)]);
        abi
    }

    /// That of a kernel with these arguments, which reads these inputs.
    pub fn of_kernel(gpu: &Gpu, arguments: Segment, inputs: Inputs) -> Abi {
        Abi::of_kernel_preloading(gpu, arguments, inputs, &[])
    }

    /// That of a kernel which asks for its first arguments in registers. `ends` are the offsets at which those end. It
    /// gets as many whole ones as the free user SGPRs hold, word for word as they lie in memory.
    pub fn of_kernel_preloading(gpu: &Gpu, arguments: Segment, inputs: Inputs, ends: &[u64]) -> Abi {
        let kernel_arguments = Segment { align: arguments.align.max(gpu.hidden_kernarg_align()), ..arguments };
        let mut abi = Abi { kernel_arguments, ..Abi::of_convention(CallingConvention::Kernel) };
        abi.place_scalar_inputs(gpu, inputs, if gpu.has(Feature::Gfx90a) { ends } else { &[] });
        abi.place_work_item_ids(gpu, inputs);
        abi
    }

    /// The number of user SGPRs that hold a value, but for arguments.
    pub fn user_sgprs_in_use(&self) -> u32 {
        self.places(FROM_DISPATCH).map(|place| place.index + place.bits / 32).max().unwrap_or(0)
    }

    /// The number that the hardware must be told, so that it puts the work-group ids where the code reads them.
    pub fn user_sgprs(&self) -> u32 {
        let first_id = self
            .places(Preloaded::WORK_GROUP_ID)
            .filter(|place| place.file == reg::File::Sgpr)
            .map(|place| place.index)
            .min();
        first_id.unwrap_or(0).max(self.user_sgprs_in_use().saturating_add(self.kernel_argument_sgprs))
    }

    /// Since gfx12 the work-group ids lie in the trap handler's registers, where every function finds them. The text form
    /// does not name those. An id that a kernel does not ask for is zero there.
    pub(crate) fn place_architected_ids(&mut self, inputs: Inputs) {
        let [x, y, z] = group_ids(if self.convention == CallingConvention::Kernel { inputs } else { Inputs::all() });
        let [x_register, shared] = ARCHITECTED_GROUP_IDS;
        let places = [(x, x_register, !0), (y, shared, if z.1 { 0xffff } else { !0 }), (z, shared, 0xffff << 16)];
        for ((id, is_read), register, mask) in places {
            self.arguments[id as usize] = is_read.then_some(Argument { mask, ..Argument::whole(register) });
        }
    }

    fn places<const N: usize>(&self, values: [Preloaded; N]) -> impl Iterator<Item = reg::Place> {
        values.into_iter().filter_map(|value| Some(reg::decode(self.argument(value)?.register()?)))
    }

    fn place_scalar_inputs(&mut self, gpu: &Gpu, inputs: Inputs, preloaded_ends: &[u64]) {
        let (has_flat_scratch, sets_up_scratch) =
            (gpu.has(Feature::FlatScratch), !gpu.has(Feature::ArchitectedFlatScratch));
        let runtime_gives_scratch = matches!(gpu.os(), Os::AmdHsa | Os::Mesa3d);
        let needs_flat_scratch =
            has_flat_scratch || (runtime_gives_scratch && inputs.contains(Inputs::FLAT_SCRATCH_INIT));
        // Old firmware preloads nothing, so the kernel must be able to load its arguments after all.
        let reads_arguments =
            inputs.intersects(Inputs::ARGUMENTS | Inputs::HIDDEN_ARGUMENTS) || !preloaded_ends.is_empty();
        let user = [
            (Preloaded::PrivateSegmentBuffer, 4, runtime_gives_scratch && !has_flat_scratch),
            (Preloaded::DispatchPtr, 2, inputs.contains(Inputs::DISPATCH_PTR)),
            (Preloaded::QueuePtr, 2, inputs.contains(Inputs::QUEUE_PTR)),
            (Preloaded::KernargSegmentPtr, 2, reads_arguments),
            (Preloaded::DispatchId, 2, inputs.contains(Inputs::DISPATCH_ID)),
            (Preloaded::FlatScratchInit, 2, sets_up_scratch && needs_flat_scratch),
        ];
        let ids = group_ids(inputs).map(|(id, is_read)| (id, 1, is_read && !gpu.has(Feature::Gfx12)));
        let mut next = self.place_in_sgprs(0, &user);
        next += self.place_kernel_arguments(next, preloaded_ends);
        if gpu.has(Feature::UserSgprInit16Bug) && gpu.wave_size() == 32 {
            next = next.max(INITIALIZED_SGPRS - ids.iter().filter(|(.., is_loaded)| *is_loaded).count() as u32);
        }
        next = self.place_in_sgprs(next, &ids);
        self.place_in_sgprs(next, &[(Preloaded::PrivateSegmentWaveByteOffset, 1, sets_up_scratch)]);
    }

    /// Gives the number of registers that they take.
    fn place_kernel_arguments(&mut self, first: u32, ends: &[u64]) -> u32 {
        let free = u64::from(MOST_USER_SGPRS - first);
        let words = ends.iter().map(|end| end.div_ceil(4)).take_while(|&words| words <= free).last();
        self.kernel_argument_sgprs = words.unwrap_or(0) as u32;
        if self.kernel_argument_sgprs > 0 {
            self.set_argument(Preloaded::FirstKernelArgument, Argument::whole(reg::sgpr(first, 1)));
        }
        self.kernel_argument_sgprs
    }

    /// Packs the values that are loaded, each with its number of registers, and gives the first that is left.
    fn place_in_sgprs(&mut self, first: u32, values: &[(Preloaded, u32, bool)]) -> u32 {
        values.iter().filter(|(.., is_loaded)| *is_loaded).fold(first, |next, &(value, count, _)| {
            self.set_argument(value, Argument::whole(reg::sgpr(next, count)));
            next + count
        })
    }

    /// The hardware gives X, or X and Y, or all three.
    fn place_work_item_ids(&mut self, gpu: &Gpu, inputs: Inputs) {
        let last = Inputs::WORK_ITEM_ID.iter().rposition(|&id| inputs.contains(id)).unwrap_or(0) as u32;
        for (axis, id) in (0..=last).zip(Preloaded::WORK_ITEM_ID) {
            let argument = match gpu.has(Feature::PackedTid) && last > 0 {
                true => Argument { mask: ((1 << ID_BITS) - 1) << (ID_BITS * axis), ..Argument::whole(reg::vgpr(0, 1)) },
                false => Argument::whole(reg::vgpr(axis, 1)),
            };
            self.set_argument(id, argument);
        }
    }
}

/// Each with whether a kernel gets it. Where there are no clusters, each group counts as one.
fn group_ids(inputs: Inputs) -> [(Preloaded, bool); 3] {
    [
        (Preloaded::WorkGroupIdX, true),
        (Preloaded::WorkGroupIdY, inputs.intersects(Inputs::WORK_GROUP_ID_Y | Inputs::CLUSTER_ID_Y)),
        (Preloaded::WorkGroupIdZ, inputs.intersects(Inputs::WORK_GROUP_ID_Z | Inputs::CLUSTER_ID_Z)),
    ]
}
