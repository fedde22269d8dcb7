//! What the generic opcodes compute.
