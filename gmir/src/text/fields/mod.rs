//! Between the YAML fields of a function and typed data.
//!
//! The parser notes all fields in an [`Outline`]. A [`FieldReader`] takes from it those that have a meaning, as
//! [`FieldValue`]s. A [`FieldWriter`] spells those anew, and copies the others to their places between them.

mod outline;
mod read;
mod value;
mod write;

pub(crate) use outline::Outline;
pub use read::FieldReader;
pub use value::FieldValue;
pub use write::FieldWriter;
pub(super) use write::Unwritten;
