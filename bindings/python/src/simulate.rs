use gmirc::simulate::Launch;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::detached;

#[derive(FromPyObject)]
pub enum Passed {
    Shared(u32),
    /// With whether it is a buffer.
    Bytes(PyBackedBytes, bool),
}

/// Gives the bytes of each argument as the kernel has left them.
#[pyfunction]
pub fn simulate(
    py: Python<'_>,
    code: &[u8],
    kernel: &str,
    grid: [u32; 3],
    group: [u32; 3],
    dynamic_shared: u32,
    arguments: Vec<Passed>,
) -> PyResult<Vec<Vec<u8>>> {
    detached(py, || {
        let mut copies = vec![Vec::new(); arguments.len()];
        let start = Launch::new(kernel, grid, group).dynamic_shared(dynamic_shared);
        let launch = arguments.iter().zip(&mut copies).fold(start, |launch, (argument, copy)| match argument {
            Passed::Shared(bytes) => launch.shared(*bytes),
            Passed::Bytes(value, false) => launch.bytes(value),
            Passed::Bytes(contents, true) => {
                copy.extend_from_slice(contents);
                launch.buffer(copy)
            }
        });
        launch.run_object(code).map(|()| copies)
    })
}
