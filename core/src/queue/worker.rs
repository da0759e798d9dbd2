use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::tray::{Lanes, Phase, Tray};
use super::{ConsumeOptions, Failure, Health, Lane, Message, Queue, crew};
use crate::{Error, Result, limits};

tokio::task_local! {
    static IN_HANDLER: ();
}

/// Whether the caller is a handler, which must not wait for its own worker to stop.
pub fn in_handler() -> bool {
    IN_HANDLER.try_with(|()| ()).is_ok()
}

/// Runs a handler on a queue's messages until it is stopped. Dropping it begins a stop.
#[must_use = "dropping the worker stops it"]
pub struct Worker {
    tray: Arc<Tray>,
}

impl Worker {
    /// How long [`Worker::stop`] gives the handlers that have started.
    pub const STOP_TIMEOUT: Duration = Duration::from_secs(25);

    /// Stops with the default timeout; see [`Worker::stop_within`].
    pub fn stop(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        self.stop_within(Self::STOP_TIMEOUT)
    }

    /// Stops claiming at once, and gives back what has not started. Handlers get `timeout` to finish; then
    /// they are signalled and their messages go back too, with no attempt spent.
    ///
    /// The future waits until the server has every outcome, unless a handler is the caller.
    pub fn stop_within(&self, timeout: Duration) -> impl Future<Output = Result<()>> + Send + use<> {
        if !self.tray.session.origin.is_inherited() {
            self.tray.stop(limits::end_of(timeout));
        }
        let stopped = (!in_handler()).then(|| self.wait());
        async move {
            match stopped {
                Some(stopped) => stopped.await,
                None => Ok(()),
            }
        }
    }

    /// How it is getting on, for a health check. It costs no round trip.
    pub fn health(&self) -> Health {
        self.tray.health()
    }

    /// Waits until the worker has stopped. It fails if the worker could never start, as with a wrong password.
    pub fn wait(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let tray = self.tray.clone();
        async move {
            if tray.session.origin.is_inherited() {
                return Ok(());
            }
            tray.await_phase(
                |phase| if let Phase::Stopped(result) = phase { Some(result.clone()) } else { None },
            )
            .await
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        drop(self.stop());
    }
}

impl Queue {
    /// Starts a worker on the current runtime. A message is done when the handler returns `Ok`.
    ///
    /// A handler's future is dropped when its message is [lost](Message::ended).
    pub fn consume<H, F>(&self, options: ConsumeOptions, handler: H) -> Result<Worker>
    where
        H: Fn(Message) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.spawn_lanes(options, 1, move |job| handler(job[0].clone()))
    }

    /// Like [`Queue::consume`], with up to `batch_size` of the waiting messages at a time. The handler may
    /// settle any of them itself; its result goes to the rest.
    pub fn consume_batch<H, F>(
        &self,
        options: ConsumeOptions,
        batch_size: usize,
        handler: H,
    ) -> Result<Worker>
    where
        H: Fn(Vec<Message>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.spawn_lanes(options, batch_size, move |job| handler(job.to_vec()))
    }

    fn spawn_lanes<H, F>(&self, options: ConsumeOptions, batch_size: usize, handler: H) -> Result<Worker>
    where
        H: Fn(&[Message]) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let runtime =
            tokio::runtime::Handle::try_current().map_err(|cause| Error::invalid(cause.to_string()))?;
        let ((worker, lanes), handler) = (self.start_worker(&options, batch_size)?, Arc::new(handler));
        for lane in lanes {
            runtime.spawn(IN_HANDLER.scope((), run_lane(lane, handler.clone())));
        }
        Ok(worker)
    }

    pub(crate) fn start_worker(
        &self,
        options: &ConsumeOptions,
        batch_size: usize,
    ) -> Result<(Worker, Vec<Lane>)> {
        let start = || {
            options.check(batch_size)?;
            let lanes = Lanes { count: options.concurrency, batch_size, time_limit: options.time_limit };
            crew::start(self.0.client.session()?, &self.0.partitions, Some(lanes))
        };
        let tray = start().map_err(|error| error.during("consume queue", self.name()))?;
        let lanes = (0..options.concurrency).map(|_| Lane::new(tray.clone())).collect();
        Ok((Worker { tray }, lanes))
    }
}

async fn run_lane<F>(mut lane: Lane, handler: Arc<impl Fn(&[Message]) -> F>)
where
    F: Future<Output = Result<(), Failure>>,
{
    loop {
        if lane.take().is_empty() {
            if lane.ready().await { continue } else { return }
        }
        let job = lane.job();
        let result = tokio::select! {
            biased;
            ran = AssertUnwindSafe(async { handler(job).await }).catch_unwind() => {
                ran.unwrap_or_else(|_| Err(Failure::Error("the handler panicked".into())))
            }
            () = any_lost(job) => Ok(()),
        };
        lane.log_failure(&result);
        lane.finish(result);
        tokio::task::coop::consume_budget().await;
    }
}

async fn any_lost(job: &[Message]) {
    for message in job {
        if message.ended().await {
            return;
        }
    }
    std::future::pending().await
}
