//! The scopes of atomic operations, beside the two that every target has.

use gmir::SyncScope;

macro_rules! scopes {
    ($($index:literal $constant:ident $name:literal)*) => {
        $(pub const $constant: SyncScope = SyncScope::of_target($index);)*
        pub(crate) const NAMES: &[&str] = &[$($name,)*];
    };
}

// One that ends in `ONE_SPACE` orders only the address space of the access itself.
scopes! {
    0 WAVEFRONT "wavefront"
    1 WORK_GROUP "workgroup"
    2 CLUSTER "cluster"
    3 AGENT "agent"
    4 SINGLE_THREAD_ONE_SPACE "singlethread-one-as"
    5 WAVEFRONT_ONE_SPACE "wavefront-one-as"
    6 WORK_GROUP_ONE_SPACE "workgroup-one-as"
    7 CLUSTER_ONE_SPACE "cluster-one-as"
    8 AGENT_ONE_SPACE "agent-one-as"
    9 SYSTEM_ONE_SPACE "one-as"
}

pub fn named(name: &str) -> Option<SyncScope> {
    NAMES.iter().position(|&known| known == name).map(|index| SyncScope::of_target(index as u8))
}
