//! What a kernel asks the hardware and the runtime for.

use gmir::IrFunction;

macro_rules! inputs {
    ($($flag:ident $bit:literal $name:literal;)*) => {
        bitflags::bitflags! {
            /// The values that a kernel, or any function that it calls, may read.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct Inputs: u32 {
                /// It has arguments of its own.
                const ARGUMENTS = 1;
                $(const $flag = 1 << $bit;)*
            }
        }

        /// Each with the attribute by which LLVM IR promises not to read it.
        const DENIALS: &[(Inputs, &str)] = &[$((Inputs::$flag, concat!("amdgpu-no-", $name)),)*];
    };
}

inputs! {
    CLUSTER_ID_X 1 "cluster-id-x";
    CLUSTER_ID_Y 2 "cluster-id-y";
    CLUSTER_ID_Z 3 "cluster-id-z";
    COMPLETION_ACTION 4 "completion-action";
    DEFAULT_QUEUE 5 "default-queue";
    DISPATCH_ID 6 "dispatch-id";
    DISPATCH_PTR 7 "dispatch-ptr";
    FLAT_SCRATCH_INIT 8 "flat-scratch-init";
    HEAP_PTR 9 "heap-ptr";
    HOSTCALL_PTR 10 "hostcall-ptr";
    LDS_KERNEL_ID 11 "lds-kernel-id";
    MULTIGRID_SYNC 12 "multigrid-sync-arg";
    QUEUE_PTR 13 "queue-ptr";
    WORK_ITEM_ID_X 14 "workitem-id-x";
    WORK_ITEM_ID_Y 15 "workitem-id-y";
    WORK_ITEM_ID_Z 16 "workitem-id-z";
    WORK_GROUP_ID_X 17 "workgroup-id-x";
    WORK_GROUP_ID_Y 18 "workgroup-id-y";
    WORK_GROUP_ID_Z 19 "workgroup-id-z";
    HIDDEN_ARGUMENTS 20 "implicitarg-ptr";
}

impl Inputs {
    pub const WORK_ITEM_ID: [Inputs; 3] = [Self::WORK_ITEM_ID_X, Self::WORK_ITEM_ID_Y, Self::WORK_ITEM_ID_Z];
    pub const WORK_GROUP_ID: [Inputs; 3] = [Self::WORK_GROUP_ID_X, Self::WORK_GROUP_ID_Y, Self::WORK_GROUP_ID_Z];

    /// All that the declaration of a kernel does not rule out.
    pub fn of(source: &IrFunction) -> Inputs {
        let mut inputs = Inputs::allowed_by(source.attributes.iter().map(|(key, _)| key.as_str()));
        inputs.set(Inputs::ARGUMENTS, !source.arguments.is_empty());
        // Along such an axis the id is always 0.
        let sizes = source.required_group_size.into_iter().flatten();
        sizes.zip(Inputs::WORK_ITEM_ID).filter(|&(size, _)| size == 1).for_each(|(_, id)| inputs.remove(id));
        inputs
    }

    /// All that none of these attributes rules out.
    pub fn allowed_by<'a>(attributes: impl Iterator<Item = &'a str>) -> Inputs {
        let denied = attributes.filter_map(|key| DENIALS.iter().find(|row| row.1 == key)).map(|row| row.0);
        Inputs::all() - Inputs::ARGUMENTS - denied.collect()
    }

    /// The attributes that rule out the others.
    pub fn denials(self) -> impl Iterator<Item = &'static str> {
        DENIALS.iter().filter(move |&&(input, _)| !self.contains(input)).map(|&(_, denial)| denial)
    }
}
