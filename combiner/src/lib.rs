//! The combiners of gmir.
