//! The simulator, checker and prover of gmir.
