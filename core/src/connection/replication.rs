//! Holding back replies until replicas have the writes. One `WAIT` serves all the calls of a batch, and
//! the next batch gathers while it is out.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::mpsc::WeakUnboundedSender;
use tokio::sync::oneshot;

use super::link::{Broken, Call};
use super::{Command, Endpoint, Patience, Reply};
use crate::lease::Moment;
use crate::{Error, ErrorKind};

/// After this a caller looks whether the replicas are still there, and then waits on.
const MAX_WAIT: Duration = Duration::from_millis(250);
/// A large batch gets time to be copied at this pace.
const BYTES_PER_MILLI: usize = 10_000;

enum Batch {
    Empty,
    /// With the patience of its most impatient call.
    Open(Patience),
    /// Its `WAIT` is out.
    Closed,
}

/// How a write fared that too few replicas confirmed.
pub struct Shortfall {
    pub(super) confirmed: usize,
    pub(super) at: Moment,
    /// Of the primary that it ran on.
    pub(super) epoch: u64,
    /// The way to its link, for as long as its socket lasts.
    socket: Weak<WeakUnboundedSender<Call>>,
}

impl Shortfall {
    /// Asks once more, with no second write. `None` if its socket has gone, as `WAIT` says nothing of another's writes.
    pub(super) async fn wait_again(&self, patience: Patience) -> Option<Result<(), Box<Self>>> {
        let (request, (answer, answered)) = ((&Command::new("PING")).into(), oneshot::channel());
        self.socket
            .upgrade()?
            .upgrade()?
            .send(Call { request, patience: patience.same_socket(), answer })
            .ok()?;
        match answered.await.ok().filter(|_| self.socket.strong_count() > 0)? {
            Ok(replies) => matches!(replies[..], [Reply::Status(_)]).then_some(Ok(())),
            Err(broken) => broken.unconfirmed.map(Err),
        }
    }
}

pub struct Replication {
    socket: Arc<WeakUnboundedSender<Call>>,
    batch: Batch,
    bytes: usize,
    held: Vec<(Call, Vec<Reply>)>,
}

impl Replication {
    pub fn new(entrance: WeakUnboundedSender<Call>) -> Self {
        Self { socket: Arc::new(entrance), batch: Batch::Empty, bytes: 0, held: Vec::new() }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.batch, Batch::Closed)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.held.iter().map(|(call, _)| call)
    }

    pub fn add_to_batch(&mut self, &Call { patience, ref request, .. }: &Call) {
        if patience.replicas > 0 {
            self.bytes += request.len();
            self.batch = Batch::Open(match self.batch {
                Batch::Open(others) => Patience {
                    silence: others.silence.min(patience.silence),
                    replicas: others.replicas.max(patience.replicas),
                    repeatable: others.repeatable && patience.repeatable,
                    ..others
                },
                _ => patience,
            });
        }
    }

    /// The `WAIT` to send, if a batch is open.
    pub fn close_batch(&mut self) -> Option<(Command, Patience)> {
        let Batch::Open(patience) = self.batch else { return None };
        self.batch = Batch::Closed;
        let copying = Duration::from_millis((std::mem::take(&mut self.bytes) / BYTES_PER_MILLI) as u64);
        let limit = (patience.silence / 2).clamp(Duration::from_millis(1), MAX_WAIT) + copying;
        Some((
            Command::new("WAIT").int(patience.replicas).int(limit.as_millis()),
            Patience { blocks: true, silence: patience.silence + limit, ..patience },
        ))
    }

    /// Passes on a call's replies, now or when its batch's `WAIT` is answered.
    pub fn answer(&mut self, endpoint: &Endpoint, epoch: u64, call: Call, replies: Vec<Reply>) {
        let Patience { replicas: wanted, blocks: is_the_wait, .. } = call.patience;
        match replies.last() {
            Some(outcome) if wanted > 0 && is_the_wait => self.release(endpoint, epoch, wanted, outcome),
            // A request that was refused, or that met a conflict, has written nothing.
            Some(Reply::Error(_) | Reply::Nil) => drop(call.answer.send(Ok(replies))),
            _ if wanted > 0 => self.held.push((call, replies)),
            _ => drop(call.answer.send(Ok(replies))),
        }
    }

    fn release(&mut self, endpoint: &Endpoint, epoch: u64, wanted: usize, outcome: &Reply) {
        let (confirmed, at) = (outcome.as_count().map(|count| count as usize), Moment::now());
        let why_not = match outcome {
            Reply::Error(refusal) if endpoint.do_without_wait(refusal) => None,
            Reply::Error(refusal) => Some(format!("replicas could not be asked to confirm it: {refusal}")),
            _ => confirmed
                .filter(|&count| count < wanted)
                .map(|count| format!("{count} of {wanted} replicas confirmed it")),
        };
        self.batch = Batch::Empty;
        for (call, replies) in self.held.drain(..) {
            let shortfall =
                |confirmed| Shortfall { confirmed, at, epoch, socket: Arc::downgrade(&self.socket) };
            let _ = call.answer.send(match &why_not {
                None => Ok(replies),
                Some(why) => Err(Broken {
                    error: Error::new(ErrorKind::OutcomeUnknown, why),
                    replies,
                    written: usize::MAX,
                    unconfirmed: confirmed.map(shortfall).map(Box::new),
                }),
            });
        }
    }

    pub fn abandon(self, error: &Error) {
        for (call, _) in self.held {
            let _ = call.answer.send(Err(Broken { written: usize::MAX, ..error.clone().into() }));
        }
    }
}
