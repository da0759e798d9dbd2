use pyo3::prelude::*;
use pyo3::types::PyTuple;
use redkit::seam::op;

use crate::convert::keys;
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct Bloom(pub redkit::Bloom);

#[pymethods]
impl Bloom {
    fn add(&self, items: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::add(&self.0, keys(items)?).into())
    }

    fn contains(&self, items: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::contains(&self.0, keys(items)?).into())
    }

    fn clear(&self) -> Op {
        op::clear(&self.0).into()
    }
}
