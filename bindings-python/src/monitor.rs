//! Events, counters and health.

use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use redkit::seam::{Journal, Listener};
use redkit::{Counters, Health};

use crate::convert::{Any, imported, raise};

/// All clients share one, as they share `logging`. `_events.py` looks by itself, so it needs no waking.
pub static JOURNAL: LazyLock<Arc<Journal>> = LazyLock::new(|| {
    let journal = Journal::default();
    journal.listen(Listener::Woken(Box::new(|| {})));
    journal.into()
});

#[pyfunction]
pub fn next_event() -> Option<(bool, &'static str, String, String)> {
    JOURNAL.take().map(|event| (event.kind.is_error(), event.kind.name(), event.name, event.message))
}

pub fn counters(py: Python<'_>, counters: Counters) -> PyResult<Bound<'_, PyDict>> {
    counters.iter().into_py_dict(py)
}

pub fn health(py: Python<'_>, health: Health) -> PyResult<Any<'_>> {
    imported!(py, "redkit._types", "Health")?.call1((
        health.is_healthy(),
        health.state.name(),
        health.busy,
        health.longest.as_secs_f64(),
        health.error.map(|error| raise(error).into_value(py)),
    ))
}
