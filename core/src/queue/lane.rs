use std::sync::Arc;

use tokio::time::Instant;

use super::changes::Outcome;
use super::tray::{Phase, State, Tray};
use super::{Failure, Message};
use crate::monitor::Kind;

/// One of a worker's slots. Whoever runs handlers gives each lane a loop: `take`, or wait until `ready`;
/// call the handler; `finish`. Dropping a lane gives back what it was running.
pub struct Lane {
    tray: Arc<Tray>,
    job: Vec<Message>,
    started: Instant,
    /// Among the tray's jobs.
    slot: usize,
}

impl Lane {
    pub(super) fn new(tray: Arc<Tray>) -> Self {
        Self { tray, job: Vec::new(), started: Instant::now(), slot: 0 }
    }

    /// Starts the next message, or batch of them. Empty if none is waiting.
    pub fn take(&mut self) -> &[Message] {
        if self.job.is_empty() {
            let Self { tray, job, started, slot } = self;
            *started = Instant::now();
            let time_limit = tray.lanes.and_then(|lanes| lanes.time_limit).map(|limit| *started + limit);
            tray.update(|state| {
                while let Some(delivery) = (job.len() < tray.batch_size()).then(|| state.take()).flatten() {
                    job.push(Message::new(tray, state, delivery, time_limit));
                }
                if let Some(first) = job.first() {
                    (state.takers, state.busy) = (state.takers - 1, state.busy + 1);
                    *slot = state.jobs.begin(first.id(), *started);
                }
            });
        }
        &self.job
    }

    /// What it is running.
    pub fn job(&self) -> &[Message] {
        &self.job
    }

    /// Logs a handler's error, for a host that has no place of its own for that.
    pub fn log_failure(&self, result: &Result<(), Failure>) {
        if let (Err(Failure::Error(error)), Some(first)) = (result, self.job.first()) {
            let (id, queue) = (first.id(), self.tray.home.name());
            let message = format_args!("the handler failed on message {id} of queue {queue:?}: {error:?}");
            self.tray.session.monitor.report(Kind::HandlerFailed, queue, message);
        }
    }

    /// Gives the handler's result to each message that it did not settle itself.
    pub fn finish(&mut self, result: Result<(), Failure>) {
        if matches!(result, Err(Failure::Error(_))) && !self.job.is_empty() {
            self.tray.session.monitor.tallies.handler_errors.add(1);
        }
        // A batch can span partitions, each with its own lease. A handler that lost one may have ended early.
        let cut_short = result.is_ok() && self.job.len() > 1 && self.job.iter().any(Message::was_lost);
        let outcome = if cut_short { Outcome::GiveBack } else { result.into() };
        self.conclude(&outcome, |state, took| state.pace.handled(took));
    }

    /// Gives the messages back, with no attempt spent.
    pub fn abandon(&mut self) {
        self.conclude(&Outcome::GiveBack, |_, _| {});
    }

    fn conclude(&mut self, outcome: &Outcome, note: impl FnOnce(&mut State, std::time::Duration)) {
        if !self.job.is_empty() {
            let took = self.started.elapsed();
            self.tray.update(|state| {
                (state.takers, state.busy) = (state.takers + 1, state.busy - 1);
                state.jobs.end(self.slot);
                note(state, took);
                self.job.iter().for_each(|message| message.conclude(state, outcome.clone()));
            });
            self.job.clear();
        }
    }

    /// Has a `ready` look again, because this lane is free and is not going to `take`.
    #[cfg(feature = "seam")]
    pub(crate) fn stand_by(&self) {
        self.tray.arrivals.notify_one();
    }

    /// Resolves to true when `take` is worth a try on a free lane, and to false once the worker is stopping.
    /// It needs no runtime.
    pub fn ready(&self) -> impl Future<Output = bool> + Send + use<> {
        let tray = self.tray.clone();
        async move {
            loop {
                let mut arrival = std::pin::pin!(tray.arrivals.notified());
                arrival.as_mut().enable();
                match &*tray.state() {
                    state if state.takers > 0 && state.next_feed().is_some() => return true,
                    State { phase: Phase::Running, .. } => {}
                    _ => return false,
                }
                arrival.await;
            }
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        if self.tray.session.origin.is_inherited() {
            return std::mem::forget(self.tray.clone());
        }
        self.abandon();
        // A worker that has lost a lane would claim what it cannot run.
        self.tray.stop(None);
    }
}
