//! Handles for pipelines, transactions, scans and subscriptions.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use redkit::Command;
use redkit::seam::{self, op};

use crate::convert::{Any, command, duration, event, fill, raise};
use crate::queue::{Outgoing, Queue};
use crate::run::Op;

#[pyclass(module = "redkit._native")]
pub struct Pipeline {
    pipeline: redkit::Pipeline,
    /// Reused, so that adding a command allocates nothing.
    scratch: Command,
    decode: bool,
}

impl Pipeline {
    pub fn new(pipeline: redkit::Pipeline, decode: bool) -> Self {
        Self { pipeline, scratch: Command::default(), decode }
    }
}

#[pymethods]
impl Pipeline {
    /// Returns the command's position.
    fn push(&mut self, args: &Bound<'_, PyTuple>) -> PyResult<usize> {
        self.scratch.clear();
        fill(&mut self.scratch, args)?;
        Ok(self.pipeline.call(&self.scratch).len() - 1)
    }

    fn __len__(&self) -> usize {
        self.pipeline.len()
    }

    #[getter]
    fn is_full(&self) -> bool {
        self.pipeline.is_full()
    }

    fn reset(&mut self) {
        self.pipeline.reset();
    }

    fn execute(&mut self, strict: bool) -> Op {
        Op::decoding(op::execute(&mut self.pipeline, strict), self.decode)
    }

    fn load(&mut self, loaded: usize) -> Op {
        Op::decoding(op::load(&mut self.pipeline, loaded), self.decode)
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Transaction {
    pub attempts: seam::Transaction,
    pub decode: bool,
}

#[pymethods]
impl Transaction {
    fn read(&self, args: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(Op::decoding(op::read(&self.attempts, command(args)?), self.decode))
    }

    fn write(&self, args: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.attempts.write(command(args)?).map_err(raise)
    }

    fn send(&self, queue: &Queue, data: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<()> {
        self.attempts.send(&queue.0, Outgoing::new(data, Some(options))?.0).map_err(raise)
    }

    fn conclude(&self, succeeded: bool) -> Op {
        Op::decoding(op::conclude(&self.attempts, succeeded), self.decode)
    }

    fn abandon(&self) {
        self.attempts.abandon();
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Scan {
    pub scan: seam::SharedScan,
    pub decode: bool,
}

#[pymethods]
impl Scan {
    fn next_page(&self) -> Op {
        Op::decoding(op::next_page(&self.scan), self.decode)
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Subscription {
    pub subscription: redkit::Subscription,
    pub decode: bool,
}

#[pymethods]
impl Subscription {
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.subscription.try_next().map(|next| event(py, next, self.decode)).transpose()
    }

    fn ready(&self, wait: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::event_ready(&self.subscription, duration("wait", wait)?).into())
    }

    fn close(&self) {
        self.subscription.close();
    }
}
