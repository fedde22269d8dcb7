//! The intrinsics, each of which asks about the dispatch along one axis.

use gmir::target::IntrinsicInfo;
use gmir::{Function, Inst, Intrinsic, Props};

/// Where the hardware puts an answer.
pub enum Home {
    Register(gmir::PhysReg),
    /// At this offset among the [parameters](super::space::PARAMETERS).
    Parameter(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    GroupCount,
    GridSize,
    GroupSize,
    ItemId,
    GroupId,
}

macro_rules! along_each_axis {
    ($($name:literal),*) => {
        &[$(info(concat!($name, ".x")), info(concat!($name, ".y")), info(concat!($name, ".z"))),*]
    };
}

const fn info(name: &'static str) -> IntrinsicInfo {
    IntrinsicInfo { name, signature: "W=", props: Props::empty() }
}

/// In the order of [`Query::ALL`].
pub(super) const INFO: &[IntrinsicInfo] = along_each_axis![
    "llvm.r600.read.ngroups",
    "llvm.r600.read.global.size",
    "llvm.r600.read.local.size",
    "llvm.r600.read.tidig",
    "llvm.r600.read.tgid"
];

impl Query {
    pub const ALL: [Query; 5] = [Query::GroupCount, Query::GridSize, Query::GroupSize, Query::ItemId, Query::GroupId];

    /// What the instruction asks, and along which axis.
    pub fn of(func: &Function, inst: Inst) -> Option<(Query, u32)> {
        func.intrinsic(inst).map(|intrinsic| (Query::ALL[intrinsic.index() / 3], u32::from(intrinsic.0 % 3)))
    }

    pub const fn along(self, axis: u32) -> Intrinsic {
        Intrinsic(3 * self as u16 + axis as u16)
    }

    pub fn home(self, axis: u32) -> Home {
        match self {
            Query::ItemId => Home::Register(super::reg::channel(0, axis)),
            Query::GroupId => Home::Register(super::reg::channel(1, axis)),
            _ => Home::Parameter(4 * (3 * self as u32 + axis)),
        }
    }
}
