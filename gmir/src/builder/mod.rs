//! Making instructions.

pub struct Builder;
