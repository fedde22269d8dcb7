//! Compiles generic machine IR to AMD GPU instructions.
