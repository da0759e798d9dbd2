//! How long messages have been with the user's code, and whether a worker is getting on.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::MessageId;
use super::tray::{Phase, Tray};
use crate::Error;
use crate::monitor::Kind;

/// What a worker is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerState {
    /// It is handling messages, or waiting for them.
    Running,
    /// Its last request to the server failed, and it is trying again.
    Failing,
    /// A handler has run for the client's `warn_after`.
    Stuck,
    /// It claims no more, and is finishing what it has started.
    Stopping,
    /// It has stopped, or it belongs to the parent process.
    Stopped,
}

impl WorkerState {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Failing => "failing",
            Self::Stuck => "stuck",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
        }
    }
}

/// A worker at one instant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Health {
    /// What it is doing.
    pub state: WorkerState,
    /// How many handlers are running.
    pub busy: usize,
    /// How long the oldest of them has run.
    pub longest: Duration,
    /// Why it is failing, or why it stopped by itself.
    pub error: Option<Error>,
}

impl Health {
    /// Whether its state is [`WorkerState::Running`].
    pub fn is_healthy(&self) -> bool {
        self.state == WorkerState::Running
    }
}

struct Job {
    /// Of a batch, the first.
    id: MessageId,
    since: Instant,
    reported: bool,
}

/// The handlers that are running, or the received messages that are not settled.
#[derive(Default)]
pub struct Jobs {
    slots: Vec<Option<Job>>,
    free: Vec<usize>,
}

impl Jobs {
    /// Returns the slot to give to `end`.
    pub fn begin(&mut self, id: MessageId, since: Instant) -> usize {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(Job { id, since, reported: false });
        slot
    }

    pub fn end(&mut self, slot: usize) {
        self.slots[slot] = None;
        self.free.push(slot);
    }

    /// Returns those that have newly reached `limit`, and how soon the next can.
    fn take_overdue(&mut self, limit: Duration) -> (Vec<MessageId>, Duration) {
        let (mut overdue, mut next, now) = (Vec::new(), limit, Instant::now());
        for job in self.slots.iter_mut().flatten().filter(|job| !job.reported) {
            let left = limit.saturating_sub(now - job.since);
            job.reported = left.is_zero();
            if job.reported { overdue.push(job.id) } else { next = next.min(left) }
        }
        (overdue, next)
    }
}

impl Tray {
    pub fn health(&self) -> Health {
        if self.session.origin.is_inherited() {
            return Health { state: WorkerState::Stopped, busy: 0, longest: Duration::ZERO, error: None };
        }
        let now = self.state();
        let oldest = now.jobs.slots.iter().flatten().map(|job| job.since).min();
        let longest = oldest.map_or(Duration::ZERO, |since| since.elapsed());
        let trouble = now.feeds.iter().find_map(|feed| feed.trouble.clone());
        let (state, error) = match now.phase {
            Phase::Stopped(_) => (WorkerState::Stopped, now.failure.clone()),
            Phase::Stopping(_) => (WorkerState::Stopping, now.failure.clone().or(trouble)),
            Phase::Running if trouble.is_some() => (WorkerState::Failing, trouble),
            Phase::Running if longest >= self.session.warn_after => (WorkerState::Stuck, None),
            Phase::Running => (WorkerState::Running, None),
        };
        Health { state, busy: now.busy, longest, error }
    }

    /// Reports each job that lasts too long, once. It never resolves.
    pub async fn watch_jobs(&self) {
        let (limit, queue) = (self.session.warn_after, self.home.name());
        loop {
            let (overdue, next) = self.state().jobs.take_overdue(limit);
            for id in overdue {
                let message =
                    format_args!("message {id} of queue {queue:?} has been held for over {limit:?}");
                self.session.monitor.report(Kind::MessageHeldLong, queue, message);
            }
            sleep(next).await;
        }
    }
}
