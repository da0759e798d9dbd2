use pyo3::prelude::*;
use redkit::seam::{self, op};

use crate::convert::{Any, duration, raise};
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct Lock(pub redkit::Lock);

#[pymethods]
impl Lock {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn acquire(&self, wait: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::acquire(&self.0, duration("wait", wait)?).into())
    }

    fn try_acquire(&self) -> Op {
        op::try_acquire(&self.0).into()
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Guard(pub redkit::Guard);

#[pymethods]
impl Guard {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn fence(&self) -> u64 {
        self.0.fence()
    }

    #[getter]
    fn held(&self) -> bool {
        self.0.held()
    }

    fn check(&self) -> PyResult<()> {
        self.0.check().map_err(raise)
    }

    fn ended(&self) -> Op {
        op::guard_ended(&self.0).into()
    }

    fn release(&self) -> Op {
        op::release(&self.0).into()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        seam::warn_if_held(&self.0);
    }
}
