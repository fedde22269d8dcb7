//! Metadata, as far as a back end heeds it. Nodes may form cycles.

use crate::{ConstId, NodeId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Node {
    /// `null`, a local value, or a node of a kind that means nothing here.
    #[default]
    Other,
    String(Box<str>),
    Constant(ConstId),
    Tuple(Box<[NodeId]>),
    /// A `DILocation`.
    Location {
        line: u32,
        column: u32,
        scope: NodeId,
    },
    /// A `DISubprogram`, `DILexicalBlock`, `DILexicalBlockFile` or `DICompileUnit`.
    Scope {
        file: NodeId,
        line: u32,
    },
    /// A `DIFile`. Both parts are strings, but one that is empty may be [`NodeId::NULL`].
    File {
        name: NodeId,
        directory: NodeId,
    },
}

impl NodeId {
    /// A [`Node::Other`] that every module has.
    pub const NULL: NodeId = NodeId::from_raw_unchecked(0);
}

macro_rules! attachments {
    ($($kind:ident $name:literal $(or $later:literal)?;)*) => {
        /// The kinds of attached metadata that are kept. To drop any other never changes what a program means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Attachment { $($kind,)* }

        impl Attachment {
            pub fn named(name: &str) -> Option<Attachment> {
                match name {
                    $($name $(| $later)? => Some(Attachment::$kind),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

attachments! {
    Debug "dbg";
    Range "range";
    FloatAccuracy "fpmath";
    InvariantLoad "invariant.load";
    NonTemporal "nontemporal";
    AliasScope "alias.scope";
    NoAlias "noalias";
    NoAliasSpaces "noalias.addrspace";
    Relaxations "mmra";
    AbsoluteSymbol "absolute_symbol";
    NoClobber "amdgpu.noclobber";
    LastUse "amdgpu.last.use";
    NoFineGrainedMemory "amdgpu.no.fine.grained.memory";
    NoRemoteMemory "amdgpu.no.remote.memory";
    IgnoreDenormalMode "amdgpu.ignore.denormal.mode" or "atomic.ignore.denormal.mode";
    RequiredGroupSize "reqd_work_group_size";
    GroupSizeHint "work_group_size_hint";
    VectorTypeHint "vec_type_hint";
    ArgumentNames "kernel_arg_name";
    ArgumentTypes "kernel_arg_type";
    ArgumentBaseTypes "kernel_arg_base_type";
    ArgumentAccess "kernel_arg_access_qual";
    ArgumentQualifiers "kernel_arg_type_qual";
    LdsKernelId "llvm.amdgcn.lds.kernel.id";
}

/// Such as `!llvm.module.flags = !{!0, !1}`.
#[derive(Clone, Debug)]
pub struct NamedNodes {
    pub name: String,
    pub items: Vec<NodeId>,
    /// Its index in [`Module::files`](crate::Module::files).
    pub file: u32,
}
