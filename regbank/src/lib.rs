//! The register-bank passes of gmir.
