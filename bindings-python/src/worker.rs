use pyo3::prelude::*;
use redkit::Failure;
use redkit::seam::{self, op};

use crate::convert::{Any, duration};
use crate::queue::{Message, Verdict, handler_result};
use crate::run::Op;

#[pyclass(frozen, module = "redkit._native")]
pub struct Worker {
    pub worker: redkit::Worker,
    /// Whether its handlers have a time limit.
    #[pyo3(get)]
    pub timed: bool,
}

#[pymethods]
impl Worker {
    fn stop(&self, timeout: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::stop(&self.worker, duration("timeout", timeout)?).into())
    }

    fn health<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        crate::monitor::health(py, self.worker.health())
    }

    fn wait(&self) -> Op {
        op::wait(&self.worker).into()
    }
}

fn job(messages: &[redkit::Message]) -> Vec<Message> {
    messages.iter().cloned().map(Message).collect()
}

/// A `Retry` with a wrong delay is one more way for a handler to fail.
fn conclusion(verdict: Verdict<'_>) -> Result<(), Failure> {
    handler_result(verdict).unwrap_or_else(|error| Err(Failure::Error(error.to_string())))
}

#[pyclass(module = "redkit._native")]
pub struct Lane(pub seam::Lane);

#[pymethods]
impl Lane {
    /// Keeps the GIL when work is waiting, which saves a contended hand-over for each message.
    fn advance(&mut self, py: Python<'_>, verdict: Verdict<'_>) -> Vec<Message> {
        self.0.finish(conclusion(verdict));
        match self.0.take() {
            [] => py.detach(|| job(seam::next_job(&mut self.0))),
            waiting => job(waiting),
        }
    }
}

#[pyclass(module = "redkit._native")]
pub struct LoopLanes(pub seam::LoopLanes);

#[pymethods]
impl LoopLanes {
    fn ready(&self) -> Op {
        self.0.ready().into()
    }

    fn start(&mut self) -> Option<(usize, Vec<Message>)> {
        self.0.start().map(|(lane, messages)| (lane, job(messages)))
    }

    fn advance(&mut self, lane: usize, verdict: Verdict<'_>) -> Vec<Message> {
        job(self.0.finish(lane, conclusion(verdict)))
    }

    fn abandon(&mut self, lane: usize) {
        self.0.abandon(lane);
    }
}
