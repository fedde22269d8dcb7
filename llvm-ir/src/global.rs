//! Variables, functions and aliases.

use crate::{Attachment, AttributesId, ConstId, NodeId, Type};

#[derive(Clone, Debug)]
pub struct Global {
    /// Without the `@`, quotes or escapes. Empty for one that is only numbered.
    pub name: String,
    /// Of what it holds; for a function, its signature.
    pub ty: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub is_dso_local: bool,
    pub align_log2: Option<u8>,
    pub section: Option<String>,
    pub kind: GlobalKind,
    /// Those of a variable. A function has its own in its [`Body`](crate::Body).
    pub attachments: Vec<(Attachment, NodeId)>,
    /// Its index in [`Module::files`](crate::Module::files), and its first byte there.
    pub file: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum GlobalKind {
    Variable { initializer: Option<ConstId>, is_constant: bool, is_externally_initialized: bool },
    Function { attributes: AttributesId, is_defined: bool },
    Alias(ConstId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    pub const ALL: [(Linkage, &str); 11] = [
        (Linkage::External, "external"),
        (Linkage::Private, "private"),
        (Linkage::Internal, "internal"),
        (Linkage::AvailableExternally, "available_externally"),
        (Linkage::LinkOnce, "linkonce"),
        (Linkage::LinkOnceOdr, "linkonce_odr"),
        (Linkage::Weak, "weak"),
        (Linkage::WeakOdr, "weak_odr"),
        (Linkage::Common, "common"),
        (Linkage::Appending, "appending"),
        (Linkage::ExternWeak, "extern_weak"),
    ];

    pub const fn name(self) -> &'static str {
        Linkage::ALL[self as usize].1
    }

    /// No other file can name it.
    pub const fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

impl Global {
    pub fn is_defined(&self) -> bool {
        match self.kind {
            GlobalKind::Variable { initializer, .. } => initializer.is_some(),
            GlobalKind::Function { is_defined, .. } => is_defined,
            GlobalKind::Alias(_) => true,
        }
    }

    /// Those of a function.
    pub fn attributes(&self) -> Option<AttributesId> {
        if let GlobalKind::Function { attributes, .. } = self.kind { Some(attributes) } else { None }
    }
}
