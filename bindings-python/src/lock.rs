use pyo3::prelude::*;
use redkit::seam::{self, op};
use redkit::{LockState, Party};

use crate::convert::{Any, duration, imported, raise};
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct Lock(pub redkit::Lock);

#[pymethods]
impl Lock {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn reentrant(&self) -> bool {
        seam::is_reentrant(&self.0)
    }

    fn acquire(&self, wait: Option<&Any<'_>>, owner: Option<u64>) -> PyResult<Op> {
        Ok(op::acquire(&self.0, duration("wait", wait)?, owner.as_slice()).into())
    }

    fn try_acquire(&self, owner: Option<u64>) -> Op {
        op::try_acquire(&self.0, owner.as_slice()).into()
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
    fn fences(&self) -> Vec<(&str, u64)> {
        self.0.fences().collect()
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

fn party<'py>(py: Python<'py>, party: &Party) -> PyResult<Any<'py>> {
    let Party { label, host, process, since, weight, shared, expires_in, revoked, .. } = party;
    let expires_in = expires_in.map(|left| left.as_secs_f64());
    imported!(py, "redkit._types", "Party")?
        .call1((label, host, process, since, weight, shared, expires_in, revoked))
}

pub fn lock_state<'py>(py: Python<'py>, state: &LockState) -> PyResult<Any<'py>> {
    let all = |parties: &[Party]| parties.iter().map(|one| party(py, one)).collect::<PyResult<Vec<_>>>();
    let kind = state.kind.map(|kind| kind.to_string());
    imported!(py, "redkit._types", "LockState")?.call1((
        kind,
        state.permits(),
        all(&state.holders)?,
        all(&state.waiters)?,
    ))
}
