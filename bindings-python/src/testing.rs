use std::path::PathBuf;

use pyo3::prelude::*;
use redkit::seam;

use crate::convert::raise;

#[pyclass(module = "redkit._native")]
pub struct LocalServer {
    server: Option<seam::LocalServer>,
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    port: u16,
    #[pyo3(get)]
    socket: Option<PathBuf>,
    #[pyo3(get)]
    pid: u32,
}

#[pymethods]
impl LocalServer {
    #[new]
    fn new(py: Python<'_>, program: Option<PathBuf>, args: Vec<String>) -> PyResult<Self> {
        let it = py.detach(|| seam::LocalServer::start(program.as_deref(), &args)).map_err(raise)?;
        Ok(Self { url: it.url(), port: it.port(), socket: it.socket(), pid: it.pid(), server: Some(it) })
    }

    fn stop(&mut self) {
        self.server = None;
    }
}
