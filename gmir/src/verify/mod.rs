//! The invariants of each stage.
