use pyo3::prelude::*;
use pyo3::types::PyTuple;
use redkit::seam::op;

use crate::convert::{Any, count, duration, keys};
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct RateLimiter(pub redkit::RateLimiter);

#[pymethods]
impl RateLimiter {
    fn try_acquire(&self, key: &Bound<'_, PyTuple>, cost: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::try_admit(&self.0, keys(key)?, count("cost", cost)?).into())
    }

    fn acquire(
        &self,
        key: &Bound<'_, PyTuple>,
        cost: Option<&Any<'_>>,
        wait: Option<&Any<'_>>,
    ) -> PyResult<Op> {
        Ok(op::admit(&self.0, keys(key)?, count("cost", cost)?, duration("wait", wait)?).into())
    }
}
