//! Image instructions.
//!
//! LLVM has an opcode for each operation at each size of data and address, in each layout. Here that is a [`Base`]
//! with the fields of an [`ImageOpcode`]. The fields are packed into the number of the [`Opcode`](gmir::Opcode), so
//! passes treat it as any other. No table lists those numbers: a name and operands are worked out when first asked for.

pub mod base;
mod description;
mod dim;
mod opcode;
mod sizes;

pub use base::{Base, ImageOp, Options};
pub(crate) use description::{Description, describe};
pub use dim::Dim;
pub use opcode::{ImageLayout, ImageOpcode};
