use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use redkit::seam::{self, Owner, Settings, op};

use crate::bloom::Bloom;
use crate::cache::Cache;
use crate::commands::{Pipeline, Scan, Transaction};
use crate::convert::{Any, command, duration, raise, settings, text};
use crate::limiter::RateLimiter;
use crate::lock::{Guard, Lock};
use crate::monitor::{self, JOURNAL};
use crate::queue::{Message, Queue};
use crate::run::Op;

#[pyclass(frozen, weakref, module = "redkit._native")]
pub struct Client {
    client: redkit::Client,
    decode: bool,
}

/// Makes a handle from a name and options.
fn named<T>(
    what: &str,
    name: &Any<'_>,
    options: &Bound<'_, PyDict>,
    make: impl FnOnce(&str, Settings) -> redkit::Result<T>,
) -> PyResult<T> {
    make(&text(what, name)?, settings(options)).map_err(raise)
}

#[pymethods]
impl Client {
    #[new]
    fn new(url: Option<&Any<'_>>, decode: bool, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let url = url.map(|url| url.extract::<String>()).transpose();
        let url = url.map_err(|_| crate::convert::invalid("the URL must be a str".into()))?;
        let client = settings(options)
            .client()
            .and_then(|options| seam::client(url.as_deref(), options, JOURNAL.clone(), 0));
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
        named("a lock's name", name, options, |name, given| self.client.lock_with(name, given.lock()?))
            .map(Lock)
    }

    fn rwlock(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<(Lock, Lock)> {
        let lock = named("a lock's name", name, options, |name, given| {
            self.client.rwlock_with(name, given.lock()?)
        })?;
        Ok((Lock(lock.read()), Lock(lock.write())))
    }

    fn semaphore(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Lock> {
        named("a lock's name", name, options, |name, given| seam::semaphore(&self.client, name, given))
            .map(Lock)
    }

    fn multi_lock(&self, names: &Bound<'_, PyTuple>, options: &Bound<'_, PyDict>) -> PyResult<Lock> {
        let names = names.iter().map(|name| text("a lock's name", &name)).collect::<PyResult<Vec<_>>>()?;
        let lock = settings(options).lock().and_then(|options| self.client.multi_lock_with(names, options));
        lock.map(Lock).map_err(raise)
    }

    fn inspect_lock(&self, name: &Any<'_>) -> PyResult<Op> {
        Ok(op::inspect_lock(&self.client, text("a lock's name", name)?).into())
    }

    fn revoke_lock(&self, name: &Any<'_>) -> PyResult<Op> {
        Ok(op::revoke_lock(&self.client, text("a lock's name", name)?).into())
    }

    fn lose_lock(&self, name: &Any<'_>) -> PyResult<Op> {
        Ok(op::lose_lock(&self.client, text("a lock's name", name)?).into())
    }

    fn counters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        monitor::counters(py, self.client.counters())
    }

    fn cache(&self, name: &Any<'_>, bloom: Option<&Bloom>, options: &Bound<'_, PyDict>) -> PyResult<Cache> {
        let bloom = bloom.map(|bloom| bloom.0.clone());
        named("a cache's name", name, options, |name, given| self.client.cache(name, given.cache(bloom)?))
            .map(Cache)
    }

    fn bloom(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Bloom> {
        named("a Bloom filter's name", name, options, |name, given| seam::bloom(&self.client, name, given))
            .map(Bloom)
    }

    fn rate_limiter(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<RateLimiter> {
        named("a rate limiter's name", name, options, |name, given| {
            self.client.rate_limiter(name, given.rate()?)
        })
        .map(RateLimiter)
    }

    fn queue(&self, name: &Any<'_>, options: &Bound<'_, PyDict>) -> PyResult<Queue> {
        named("a queue's name", name, options, |name, given| self.client.queue_with(name, given.queue()?))
            .map(Queue)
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
