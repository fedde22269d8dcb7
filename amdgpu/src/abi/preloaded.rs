//! What a function finds in its registers.

use gmir::PhysReg;

use crate::reg::{sgpr, vgpr};

macro_rules! preloaded {
    ($($variant:ident $key:literal $ordinary:expr;)*) => {
        /// A value that a function gets without naming it as a parameter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Preloaded { $($variant,)* }

        /// Each with its key under `argumentInfo`, and its place in a function of the ordinary convention.
        pub(super) const PRELOADED: &[(Preloaded, &str, Option<Argument>)] = &[$((Preloaded::$variant, $key, $ordinary),)*];
    };
}

preloaded! {
    PrivateSegmentBuffer "privateSegmentBuffer" in_register(sgpr(0, 4), !0);
    DispatchPtr "dispatchPtr" in_register(sgpr(4, 2), !0);
    QueuePtr "queuePtr" in_register(sgpr(6, 2), !0);
    KernargSegmentPtr "kernargSegmentPtr" None;
    DispatchId "dispatchID" in_register(sgpr(10, 2), !0);
    FlatScratchInit "flatScratchInit" None;
    PrivateSegmentSize "privateSegmentSize" None;
    FirstKernelArgument "firstKernArgPreloadReg" None;
    WorkGroupIdX "workGroupIDX" in_register(sgpr(12, 1), !0);
    WorkGroupIdY "workGroupIDY" in_register(sgpr(13, 1), !0);
    WorkGroupIdZ "workGroupIDZ" in_register(sgpr(14, 1), !0);
    WorkGroupInfo "workGroupInfo" None;
    LdsKernelId "LDSKernelId" in_register(sgpr(15, 1), !0);
    PrivateSegmentWaveByteOffset "privateSegmentWaveByteOffset" None;
    ImplicitArgPtr "implicitArgPtr" in_register(sgpr(8, 2), !0);
    ImplicitBufferPtr "implicitBufferPtr" None;
    WorkItemIdX "workItemIDX" in_register(vgpr(31, 1), 0x3ff);
    WorkItemIdY "workItemIDY" in_register(vgpr(31, 1), 0x3ff << 10);
    WorkItemIdZ "workItemIDZ" in_register(vgpr(31, 1), 0x3ff << 20);
}

const fn in_register(reg: PhysReg, mask: u32) -> Option<Argument> {
    Some(Argument { location: Location::Register(reg), mask })
}

impl Preloaded {
    pub const WORK_GROUP_ID: [Preloaded; 3] = [Self::WorkGroupIdX, Self::WorkGroupIdY, Self::WorkGroupIdZ];
    pub const WORK_ITEM_ID: [Preloaded; 3] = [Self::WorkItemIdX, Self::WorkItemIdY, Self::WorkItemIdZ];

    pub fn all() -> impl Iterator<Item = Preloaded> {
        PRELOADED.iter().map(|row| row.0)
    }
}

/// Where a function finds a [`Preloaded`] value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub location: Location,
    /// The bits that hold it; all ones if it has the location to itself.
    pub mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(PhysReg),
    /// At this offset among the arguments on the stack.
    Stack(u32),
}

impl Argument {
    pub const fn whole(register: PhysReg) -> Argument {
        Argument { location: Location::Register(register), mask: u32::MAX }
    }

    pub const fn register(&self) -> Option<PhysReg> {
        self.location.register()
    }
}

impl Location {
    pub const fn register(self) -> Option<PhysReg> {
        match self {
            Location::Register(reg) => Some(reg),
            Location::Stack(_) => None,
        }
    }
}
