use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyMapping, PyString};
use redkit::Failure;
use redkit::seam::{self, op};

use crate::convert::{self, Any, body, count, duration, invalid, raise, settings, text};
use crate::run::Op;
use crate::worker::{Lane, LoopLanes, Worker};

/// A message with options of its own, for `send_many`.
#[pyclass(frozen, module = "redkit")]
pub struct Outgoing(pub redkit::Outgoing);

#[pymethods]
impl Outgoing {
    #[new]
    #[pyo3(signature = (data, **options))]
    pub fn new(data: &Any<'_>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let options = options.map(|options| settings(options).send()).transpose().map_err(raise)?;
        Ok(Self(seam::outgoing(body(data)?, options.flatten())))
    }
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Queue(pub redkit::Queue);

impl Queue {
    fn start(&self, options: &Bound<'_, PyDict>, batches: bool) -> PyResult<(Worker, Vec<seam::Lane>)> {
        let (options, batch_size) = settings(options).consume(batches).map_err(raise)?;
        let (worker, lanes) = seam::start_worker(&self.0, &options, batch_size).map_err(raise)?;
        Ok((Worker { worker, timed: options.time_limit.is_some() }, lanes))
    }
}

#[pymethods]
impl Queue {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn send(&self, data: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Op> {
        Ok(op::send(&self.0, Outgoing::new(data, Some(options))?.0).into())
    }

    fn send_many(&self, items: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Op> {
        let one_message = items.is_instance_of::<PyString>()
            || items.is_instance_of::<PyBytes>()
            || items.is_instance_of::<PyByteArray>()
            || items.cast::<PyMapping>().is_ok();
        let items = items.try_iter().ok().filter(|_| !one_message);
        let items = items
            .ok_or_else(|| invalid("send_many takes an iterable of messages; use send for one".into()))?;
        let shared = settings(options).send_each().map_err(raise)?;
        let messages = items.map(|item| {
            let item = item?;
            match item.cast_exact::<Outgoing>() {
                Ok(own) => Ok(own.get().0.clone()),
                Err(_) => Ok(seam::outgoing(body(&item)?, shared.clone())),
            }
        });
        Ok(op::send_many(&self.0, messages.collect::<PyResult<_>>()?).into())
    }

    fn receive(&self, wait: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::receive(&self.0, duration("wait", wait)?).into())
    }

    fn consume_on_threads(
        &self,
        options: &Bound<'_, PyDict>,
        batches: bool,
    ) -> PyResult<(Worker, Vec<Lane>)> {
        let (worker, lanes) = self.start(options, batches)?;
        Ok((worker, lanes.into_iter().map(Lane).collect()))
    }

    fn consume_on_loop(&self, options: &Bound<'_, PyDict>, batches: bool) -> PyResult<(Worker, LoopLanes)> {
        let (worker, lanes) = self.start(options, batches)?;
        Ok((worker, LoopLanes(seam::LoopLanes::new(lanes))))
    }

    fn stats(&self) -> Op {
        op::stats(&self.0).into()
    }

    fn peek(&self, limit: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::peek(&self.0, count("limit", limit)?).into())
    }

    fn pause(&self) -> Op {
        op::pause(&self.0).into()
    }

    fn resume(&self) -> Op {
        op::resume(&self.0).into()
    }

    fn purge(&self) -> Op {
        op::purge(&self.0).into()
    }

    fn cancel(&self, id: &Any<'_>) -> PyResult<Op> {
        Ok(op::cancel(&self.0, text("a message's id", id)?.parse().map_err(raise)?).into())
    }

    fn dead_letters(&self, limit: Option<&Any<'_>>, after: Option<&Any<'_>>) -> PyResult<Op> {
        let after = after.map(|after| text("after", after)).transpose()?;
        Ok(op::dead_letters(&self.0, count("limit", limit)?, after).into())
    }

    fn redrive(&self) -> Op {
        op::redrive(&self.0).into()
    }

    fn purge_dead(&self) -> Op {
        op::purge_dead(&self.0).into()
    }
}

/// `None` for done, or what `_handlers.verdict` makes of an exception.
pub type Verdict<'py> = Option<(String, Option<Any<'py>>)>;

pub fn handler_result(verdict: Verdict<'_>) -> PyResult<Result<(), Failure>> {
    let Some((kind, detail)) = verdict else { return Ok(Ok(())) };
    let reason = || detail.as_ref().map(ToString::to_string).unwrap_or_default();
    Ok(Err(match &*kind {
        "rollback" => Failure::Rollback,
        "retry" => Failure::Retry(duration("delay", detail.as_ref())?),
        "dead" => Failure::DeadLetter(reason()),
        _ => Failure::Error(reason()),
    }))
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Message(pub redkit::Message);

#[pymethods]
impl Message {
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        convert::data(py, self.0.body())
    }

    #[getter]
    fn id<'py>(&self, py: Python<'py>) -> Bound<'py, PyString> {
        convert::id(py, self.0.id())
    }

    #[getter]
    fn attempt(&self) -> u32 {
        self.0.attempt()
    }

    #[getter]
    fn rollbacks(&self) -> u32 {
        self.0.rollbacks()
    }

    #[getter]
    fn group(&self) -> Option<&str> {
        self.0.group()
    }

    #[getter]
    fn headers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::headers(py, self.0.headers())
    }

    #[getter]
    fn held(&self) -> bool {
        self.0.held()
    }

    fn ended(&self) -> Op {
        op::message_ended(&self.0).into()
    }

    fn settle(&self, verdict: Verdict<'_>) -> PyResult<Op> {
        Ok(op::settle(&self.0, handler_result(verdict)?).into())
    }
}
