//! The fixtures of gmir, and the harness that makes them tests.
