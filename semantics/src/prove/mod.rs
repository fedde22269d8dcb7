//! Proves two functions equal for all inputs, through an SMT solver.
