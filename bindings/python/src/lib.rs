//! The native part of the Python package. `gmir/_native.pyi` documents it.

mod binary;
mod builder;
mod compiler;
mod simulate;

use gmirc::ErrorKind;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(gmir, Error, PyException, "Why code could not be compiled or run.");
pyo3::create_exception!(gmir, Invalid, Error, "The input breaks a rule.");
pyo3::create_exception!(gmir, Unsupported, Error, "The input is valid; another back end may take it.");
pyo3::create_exception!(gmir, LimitExceeded, Error, "The input is past a stated limit.");

fn raised(error: gmirc::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Invalid => Invalid::new_err(message),
        ErrorKind::Unsupported => Unsupported::new_err(message),
        ErrorKind::LimitExceeded => LimitExceeded::new_err(message),
        _ => Error::new_err(message),
    }
}

/// Other threads of Python run meanwhile.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> gmirc::Result<T> + Send) -> PyResult<T> {
    py.detach(|| gmirc::contained(work)).map_err(raised)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::binary::{Argument, Binary, Kernel, disassemble};
    #[pymodule_export]
    use super::{Error, Invalid, LimitExceeded, Unsupported, builder::Builder, compiler::Compiler, simulate::simulate};
}
