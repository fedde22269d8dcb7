//! Attributes and calling conventions, as far as a back end heeds them.

pub(crate) mod keywords;

use std::sync::Arc;

use crate::{AttributesId, Type};

/// Those of a function or of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    pub convention: Convention,
    /// Keys and values as LLVM 22 spells them, without quotes, sorted by key. A flag has an empty value. `memory` is
    /// `none`, `read` or absent. Keywords that change nothing in a back end are left out, and all strings are kept.
    pub function: Arc<[(String, String)]>,
    pub result: Passing,
    /// It may be shorter than the list of parameters.
    pub parameters: Vec<Passing>,
}

impl AttributesId {
    /// No attributes, and the ordinary convention.
    pub const NONE: AttributesId = AttributesId::from_raw_unchecked(0);
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.function.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn parameter(&self, index: usize) -> Passing {
        self.parameters.get(index).copied().unwrap_or_default()
    }
}

/// How a parameter or a result is passed, and what is promised of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Passing {
    pub flags: PassingFlags,
    pub align_log2: Option<u8>,
    /// The type in `byval`, `byref`, `sret` or `elementtype`.
    pub pointee: Option<Type>,
    /// From `range` on up to 64 bits: the first value and the one past the last, zero-extended.
    pub range: Option<(u64, u64)>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PassingFlags: u16 {
        const ZERO_EXTENDED = 1 << 0;
        const SIGN_EXTENDED = 1 << 1;
        const IN_REG = 1 << 2;
        const BY_VALUE = 1 << 3;
        const BY_REFERENCE = 1 << 4;
        const STRUCT_RESULT = 1 << 5;
        const NO_ALIAS = 1 << 6;
        /// `writeonly` or `readnone`.
        const NEVER_READ = 1 << 7;
        /// `readonly` or `readnone`.
        const NEVER_WRITTEN = 1 << 8;
        const NON_NULL = 1 << 9;
        /// `"amdgpu-hidden-argument"`.
        const HIDDEN = 1 << 10;
    }
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Convention(pub u16);

const CONVENTIONS: &[(&str, u16)] = &[
    ("ccc", 0),
    ("fastcc", 8),
    ("coldcc", 9),
    ("ptx_kernel", 71),
    ("ptx_device", 72),
    ("spir_func", 75),
    ("spir_kernel", 76),
    ("amdgpu_vs", 87),
    ("amdgpu_gs", 88),
    ("amdgpu_ps", 89),
    ("amdgpu_cs", 90),
    ("amdgpu_kernel", 91),
    ("amdgpu_hs", 93),
    ("amdgpu_ls", 95),
    ("amdgpu_es", 96),
    ("amdgpu_gfx", 100),
    ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105),
    ("amdgpu_gfx_whole_wave", 124),
];

impl Convention {
    pub fn named(name: &str) -> Option<Convention> {
        CONVENTIONS.iter().find(|row| row.0 == name).map(|row| Convention(row.1))
    }

    /// `None` for one that no GPU has.
    pub fn name(self) -> Option<&'static str> {
        CONVENTIONS.iter().find(|row| row.1 == self.0).map(|row| row.0)
    }
}
