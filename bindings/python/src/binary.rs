use gmirc::FileType;
use pyo3::prelude::*;

use crate::detached;

#[pyclass(frozen, module = "gmir")]
pub struct Binary(pub gmirc::Binary);

#[pyclass(frozen, get_all, module = "gmir")]
#[derive(Debug)]
pub struct Kernel {
    name: String,
    arguments: Vec<Argument>,
    argument_bytes: u64,
    max_group_size: u64,
    lds_bytes: u64,
    scratch_bytes: u64,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    occupancy: u32,
    has_dynamic_stack: bool,
}

#[pyclass(frozen, get_all, module = "gmir")]
#[derive(Clone, Debug)]
pub struct Argument {
    name: String,
    kind: String,
    offset: u64,
    size: u64,
}

#[pymethods]
impl Binary {
    fn loadable(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes(FileType::Loadable))
    }

    fn relocatable(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes(FileType::Relocatable))
    }

    fn assembly(&self, py: Python<'_>) -> PyResult<String> {
        Ok(String::from_utf8(detached(py, || self.0.to_bytes(FileType::Assembly))?)?)
    }

    #[getter]
    fn kernels(&self) -> Vec<Kernel> {
        let argument = |gmirc::Argument { name, kind, offset, size, .. }| Argument { name, kind, offset, size };
        let kernel = |gmirc::Kernel { usage, arguments, argument_bytes, max_group_size, .. }| Kernel {
            name: usage.name,
            arguments: arguments.into_iter().map(argument).collect(),
            argument_bytes,
            max_group_size,
            lds_bytes: usage.lds_bytes,
            scratch_bytes: usage.scratch_bytes,
            sgprs: usage.sgprs,
            vgprs: usage.vgprs,
            agprs: usage.agprs,
            occupancy: usage.occupancy,
            has_dynamic_stack: usage.has_dynamic_stack,
        };
        self.0.kernels().into_iter().map(kernel).collect()
    }
}

#[pymethods]
impl Kernel {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

#[pymethods]
impl Argument {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

#[pyfunction]
pub fn disassemble(py: Python<'_>, code: &[u8]) -> PyResult<String> {
    detached(py, || gmirc::disassemble(code))
}
