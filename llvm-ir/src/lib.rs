//! LLVM IR as data. The crate knows no target and no machine IR.
//!
//! Any number of files are read into one [`Module`], which holds their types, constants, globals and metadata. The
//! [`Body`] of a function is read only when it is asked for, so a library costs little more than what is used of it.

mod attributes;
pub mod bitcode;
mod body;
mod constant;
mod error;
mod global;
mod instruction;
mod layout;
pub mod limits;
mod link;
mod metadata;
mod module;
pub mod text;
mod types;
mod verify;

pub use attributes::*;
pub use body::*;
pub use constant::*;
pub use error::{Error, ErrorKind, Result};
pub use global::*;
pub use instruction::*;
pub use layout::{DataLayout, PointerLayout};
pub use link::{Built, Extra, Input, Program, link};
pub use metadata::*;
pub use module::{BodySource, Module};
pub use types::*;
pub use verify::{verify, verify_globals};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    )*};
}

ids! {
    /// Equal types have equal ids, and a named structure is the same as its contents.
    Type;
    /// Equal constants may have different ids.
    ConstId;
    /// A variable, function or alias as one file declares or defines it; see [`Module::resolve`].
    GlobalId;
    /// A metadata node or string.
    NodeId;
    /// The attributes of a function or of a call.
    AttributesId;
    /// An instruction of a [`Body`].
    InstId;
    /// A block of a [`Body`]. The first is the entry.
    BlockId;
}
