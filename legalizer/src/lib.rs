//! The legalizer of gmir.
