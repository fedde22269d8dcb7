use std::num::NonZero;

use gmirc::{Pipeline, Source, Target};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use crate::binary::Binary;
use crate::builder::Builder;
use crate::{detached, raised};

#[pyclass(frozen, module = "gmir")]
pub struct Compiler(pub gmirc::Compiler);

#[derive(FromPyObject)]
enum Given<'py> {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
    Builder(Bound<'py, Builder>),
}

impl Given<'_> {
    fn source(&self) -> PyResult<Source<'_>> {
        Ok(match self {
            Given::Text(text) => Source::from(&**text),
            Given::Bytes(bytes) => Source::from(&**bytes),
            Given::Builder(builder) => builder.try_borrow_mut()?.take()?.into(),
        })
    }
}

#[pymethods]
impl Compiler {
    #[new]
    #[pyo3(signature = (gpu, *, features = "", libraries = Vec::new(), threads = NonZero::<usize>::MIN, contract = false, stop_after = None))]
    fn new(
        gpu: &str,
        features: &str,
        libraries: Vec<PyBackedBytes>,
        threads: NonZero<usize>,
        contract: bool,
        stop_after: Option<&str>,
    ) -> PyResult<Compiler> {
        let target = Target::new(gpu).and_then(|target| target.with_features(features)).map_err(raised)?;
        let pipeline = stop_after.into_iter().try_fold(Pipeline::complete(), Pipeline::stop_after).map_err(raised)?;
        let compiler =
            gmirc::Compiler::new(target).with_pipeline(pipeline).with_threads(threads).with_contraction(contract);
        Ok(Compiler(libraries.iter().fold(compiler, |compiler, library| compiler.with_library(library.to_vec()))))
    }

    #[getter]
    fn gpu(&self) -> &str {
        self.0.target().name()
    }

    #[getter]
    fn wave_size(&self) -> u32 {
        self.0.target().wave_size()
    }

    fn compile(&self, py: Python<'_>, source: Given<'_>) -> PyResult<Binary> {
        let source = source.source()?;
        detached(py, || self.0.compile(source).map(Binary))
    }

    fn lower(&self, py: Python<'_>, source: Given<'_>) -> PyResult<String> {
        let source = source.source()?;
        detached(py, || Ok(self.0.lower(source)?.to_string()))
    }
}
