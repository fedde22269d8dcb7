//! Cycles of the control-flow graph.
