//! The sizes and alignments of LLVM IR's types.

/// The data layout and the named types of a module.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeTable {}
