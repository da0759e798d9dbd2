use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use redkit::seam::{self, Owner, op};

use crate::commands::{Pipeline, Scan, Transaction};
use crate::convert::{Any, command, duration, raise, settings, text};
use crate::lock::{Guard, Lock};
use crate::queue::{Message, Queue};
use crate::run::Op;

#[pyclass(frozen, weakref, module = "redkit._native")]
pub struct Client {
    client: redkit::Client,
    decode: bool,
}

#[pymethods]
impl Client {
    #[new]
    fn new(url: Option<&Any<'_>>, decode: bool, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let url = url.map(|url| url.extract::<String>()).transpose();
        let url = url.map_err(|_| crate::convert::invalid("the URL must be a str".into()))?;
        let client = settings(options).client().and_then(|options| seam::client(url.as_deref(), options));
        Ok(Self { client: client.map_err(raise)?, decode })
    }

    fn connect(&self) -> Op {
        op::connect(&self.client).into()
    }

    fn set_credentials(&self, user: Option<&str>, password: &str) {
        self.client.set_credentials(user, password);
    }

    fn call(&self, args: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(Op::decoding(op::call(&self.client, command(args)?), self.decode))
    }

    fn pipeline(&self, atomic: bool) -> Pipeline {
        Pipeline::new(
            if atomic { self.client.atomic_pipeline() } else { self.client.pipeline() },
            self.decode,
        )
    }

    fn transaction(&self, owner: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Transaction> {
        let owner = match (owner.cast::<Guard>(), owner.cast::<Message>()) {
            (Ok(guard), _) => Owner::Guard(&guard.get().0),
            (_, Ok(message)) => Owner::Message(&message.get().0),
            _ => Owner::Client(&self.client),
        };
        Ok(Transaction {
            attempts: seam::transaction(owner, settings(options)).map_err(raise)?,
            decode: self.decode,
        })
    }

    fn scan(
        &self,
        head: &Bound<'_, PyTuple>,
        pattern: &Bound<'_, PyTuple>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Scan> {
        let options = settings(options).scan(&command(pattern)?).map_err(raise)?;
        Ok(Scan { scan: seam::scan(&self.client, command(head)?, options), decode: self.decode })
    }

    fn delete_many(&self, keys: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::delete_many(&self.client, command(keys)?).into())
    }

    fn delete_matching(&self, pattern: &Bound<'_, PyTuple>) -> PyResult<Op> {
        Ok(op::delete_matching(&self.client, command(pattern)?).into())
    }

    fn subscribe(
        &self,
        channels: &Bound<'_, PyTuple>,
        patterns: &Bound<'_, PyTuple>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Op> {
        let options = settings(options).subscribe(&command(channels)?, &command(patterns)?).map_err(raise)?;
        Ok(Op::decoding(op::subscribe(&self.client, options), self.decode))
    }

    fn lock(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Lock> {
        let name = text("a lock's name", name)?;
        settings(options)
            .lock()
            .and_then(|options| self.client.lock_with(&name, options))
            .map(Lock)
            .map_err(raise)
    }

    fn queue(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Queue> {
        let name = text("a queue's name", name)?;
        settings(options)
            .queue()
            .and_then(|options| self.client.queue_with(&name, options))
            .map(Queue)
            .map_err(raise)
    }

    fn close(&self, timeout: Option<&Any<'_>>) -> PyResult<Op> {
        Ok(op::close(&self.client, duration("timeout", timeout)?).into())
    }

    fn exit(&self, alone: bool) -> Op {
        op::exit(&self.client, alone).into()
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.client)
    }
}
