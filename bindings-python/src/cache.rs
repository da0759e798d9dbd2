use std::sync::Mutex;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use redkit::seam::{self, op};

use crate::convert::{self, Any, body};
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct Cache(pub redkit::Cache);

#[pymethods]
impl Cache {
    fn look_up(&self, keys: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::look_up(&self.0, convert::keys(keys)?).into())
    }

    fn invalidate(&self, keys: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::invalidate(&self.0, convert::keys(keys)?).into())
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Load {
    #[pyo3(get)]
    positions: Vec<usize>,
    load: Mutex<Option<Box<seam::Load>>>,
}

impl From<Box<seam::Load>> for Load {
    fn from(load: Box<seam::Load>) -> Self {
        Self { positions: load.positions().collect(), load: Mutex::new(Some(load)) }
    }
}

impl Load {
    fn take(&self) -> Option<Box<seam::Load>> {
        self.load.lock().ok()?.take()
    }
}

#[pymethods]
impl Load {
    fn finish(&self, keys: &Bound<'_, PyTuple>, values: Vec<Any<'_>>) -> PyResult<Op> {
        let (keys, values) = (convert::keys(keys)?, values.iter().map(body).collect::<PyResult<_>>()?);
        let load = self.take().ok_or_else(|| PyRuntimeError::new_err("it has already ended"))?;
        Ok(op::finish_load(load, keys, values).into())
    }

    /// A traceback may keep this object alive, and others are waiting for its keys.
    fn close(&self) {
        self.take();
    }
}
