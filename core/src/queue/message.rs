use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::changes::{Outcome, ending};
use super::envelope::Envelope;
use super::feed::{Delivery, Settlement};
use super::holdings::Place;
use super::tray::{State, Tray};
use super::{Body, MessageId};
use crate::lease::Lease;
use crate::limits::MAX_DURATION;
use crate::pack::List;
use crate::session::Session;
use crate::transaction::Condition;
use crate::{Error, ErrorKind, Result, sleep_until};

/// How a handler says that a message is not done. Any error converts to [`Failure::Error`], so `?` works.
#[derive(Clone, Debug)]
pub enum Failure {
    /// Back to the head of the queue: it is the next one delivered. No attempt is spent.
    Rollback,
    /// Try again after this delay, or the queue's backoff. An attempt is spent.
    Retry(Option<Duration>),
    /// Give up now, for this reason.
    DeadLetter(String),
    /// Try again after the queue's backoff, and keep this as the last error. An attempt is spent.
    Error(String),
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error(error.into().to_string())
    }
}

impl From<Result<(), Failure>> for Outcome {
    fn from(result: Result<(), Failure>) -> Self {
        match result {
            Ok(()) => Self::Ack,
            Err(Failure::Rollback) => Self::Rollback,
            Err(Failure::Retry(delay)) => Self::Retry {
                delay: delay.map(|delay| delay.min(MAX_DURATION)),
                error: "a retry was asked for".into(),
            },
            Err(Failure::DeadLetter(error)) => Self::Dead { error },
            Err(Failure::Error(error)) => Self::Retry { delay: None, error },
        }
    }
}

/// One delivery of a message. Clones are the same delivery. If the last is dropped unsettled, the message
/// returns to the queue with no attempt spent.
#[derive(Clone)]
pub struct Message(Arc<Inner>);

struct Inner {
    tray: Arc<Tray>,
    feed: usize,
    place: Place,
    envelope: Envelope,
    lease: Arc<Lease>,
    time_limit: Option<Instant>,
    /// Among the tray's jobs, unless a lane runs it.
    slot: Option<usize>,
    settled: AtomicBool,
    settled_late: AtomicBool,
    settling: Notify,
}

impl Message {
    pub(super) fn new(
        tray: &Arc<Tray>,
        state: &State,
        (feed, Delivery { place, envelope }, slot): (usize, Delivery, Option<usize>),
        time_limit: Option<Instant>,
    ) -> Self {
        let (tray, lease) = (tray.clone(), state.feeds[feed].lease.clone());
        tray.session.monitor.tallies.messages_received.add(1);
        let (settled, settled_late) = Default::default();
        Self(Arc::new(Inner {
            tray,
            feed,
            place,
            envelope,
            lease,
            time_limit,
            slot,
            settled,
            settled_late,
            settling: Notify::new(),
        }))
    }

    /// The same in every delivery of this message.
    pub fn id(&self) -> MessageId {
        self.0.envelope.id
    }

    /// The content, and what kind it was sent as.
    pub fn body(&self) -> &Body {
        &self.0.envelope.body
    }

    /// The content's bytes.
    pub fn data(&self) -> &[u8] {
        &self.body().bytes
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.envelope.attempts.saturating_add(1)
    }

    /// How often it has been rolled back.
    pub fn rollbacks(&self) -> u32 {
        self.0.envelope.rollbacks
    }

    /// The group that it was sent in.
    pub fn group(&self) -> Option<&str> {
        self.0.envelope.group()
    }

    /// The headers that it was sent with.
    pub fn headers(&self) -> &[(String, String)] {
        self.0.envelope.headers()
    }

    /// False once it is settled, its lease is lost, its time limit has passed, or a stop has run out of
    /// time. In the last three cases it will be delivered again, whatever the handler goes on to do.
    pub fn held(&self) -> bool {
        let inner = &self.0;
        !inner.settled.load(Ordering::Relaxed)
            && !inner.tray.session.origin.is_inherited()
            && inner.lease.held()
            && !inner.is_overdue()
    }

    /// Resolves when it stops being [held](Message::held): false if it was settled, and true if it was
    /// lost, so that its handler should give up.
    pub fn ended(&self) -> impl Future<Output = bool> + Send + use<> {
        let inner = self.0.clone();
        async move {
            let settling = inner.settling.notified();
            let lost = async {
                tokio::select! {
                    () = inner.lease.ended() => {}
                    () = sleep_until(inner.time_limit) => {}
                }
            };
            if !inner.settled.load(Ordering::SeqCst) {
                tokio::select! {
                    () = settling => {}
                    () = lost => return true,
                }
            }
            inner.settled_late.load(Ordering::SeqCst)
        }
    }

    /// Marks it done.
    pub fn ack(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        self.settle(Ok(()))
    }

    /// Puts it back at the head of the queue.
    pub fn rollback(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        self.settle(Err(Failure::Rollback))
    }

    /// Has it delivered again after `delay`, or the queue's backoff.
    pub fn retry(&self, delay: Option<Duration>) -> impl Future<Output = Result<()>> + Send + use<> {
        self.settle(Err(Failure::Retry(delay)))
    }

    /// Moves it to the dead letters.
    pub fn dead_letter(&self, reason: &str) -> impl Future<Output = Result<()>> + Send + use<> {
        self.settle(Err(Failure::DeadLetter(reason.into())))
    }

    /// Gives it its outcome at once. The future waits for the server, and fails with
    /// [`ErrorKind::LockLost`] if the message was no longer held.
    pub fn settle(&self, result: Result<(), Failure>) -> impl Future<Output = Result<()>> + Send + use<> {
        let (inner, (confirm, confirmed)) = (self.0.clone(), oneshot::channel());
        let was_held = self.held();
        let queued = !inner.tray.session.origin.is_inherited()
            && inner.tray.update(|state| inner.settle(state, result.into(), Some(confirm)));
        async move {
            let Tray { home, session, .. } = &*inner.tray;
            let (kind, why) = match tokio::time::timeout(session.endpoint.timeout, confirmed).await {
                _ if !queued => {
                    (ErrorKind::InvalidArgument, "it is already settled, or belongs to the parent process")
                }
                Ok(Ok(true)) if was_held => return Ok(()),
                Ok(Err(_)) | Err(_) if was_held => {
                    (ErrorKind::OutcomeUnknown, "the server did not confirm it in time")
                }
                _ => (ErrorKind::LockLost, "it is no longer held, and will be delivered again"),
            };
            Err(Error::new(kind, why)
                .during(&format!("settle message {} of queue", inner.envelope.id), home.name()))
        }
    }

    pub(crate) fn commit_condition(&self) -> Result<(Arc<Session>, Condition)> {
        self.check()?;
        Ok((self.0.tray.session.clone(), Condition::Message(self.clone())))
    }

    fn check(&self) -> Result<()> {
        let lost = || {
            Error::new(
                ErrorKind::LockLost,
                format!("message {} is no longer held, or is already done", self.id()),
            )
        };
        self.held().then_some(()).ok_or_else(lost)
    }

    /// The keys and the ack that `transaction.lua` takes.
    pub(crate) fn ack_for_commit(&self) -> Result<(Vec<String>, List)> {
        let Inner { tray, feed, place, envelope, .. } = &*self.0;
        // The token changes only after the lease has ended, so this order gets the message's own.
        let (token, spec) = {
            let feed = &tray.state().feeds[*feed];
            (feed.token.clone(), feed.spec.clone())
        };
        self.check()?;
        let (mut own_keys, mut ack) = (Vec::new(), List::default());
        ack.bytes(&*token).int(place.batch).int(place.index as u64);
        ack.list(&ending(&spec.keys, envelope, false, &mut own_keys)).int(own_keys.len() as u64);
        Ok((spec.keys.for_commit(own_keys), ack))
    }

    /// A transaction has acked it on the server.
    pub(crate) fn committed(&self) {
        self.0.tray.update(|state| self.conclude(state, Outcome::Ack));
    }

    pub(super) fn was_lost(&self) -> bool {
        if self.0.settled.load(Ordering::SeqCst) {
            self.0.settled_late.load(Ordering::SeqCst)
        } else {
            !self.held()
        }
    }

    /// Settles it, unless its handler already did.
    pub(super) fn conclude(&self, state: &mut State, outcome: Outcome) {
        self.0.settle(state, outcome, None);
    }
}

impl Inner {
    fn is_overdue(&self) -> bool {
        self.time_limit.is_some_and(|limit| Instant::now() >= limit)
    }

    /// Returns false if it was already settled.
    fn settle(&self, state: &mut State, outcome: Outcome, confirm: Option<oneshot::Sender<bool>>) -> bool {
        // The tray's lock makes this check and the store below one step.
        if self.settled.load(Ordering::Relaxed) {
            return false;
        }
        let (overdue, lapsed) = (self.is_overdue(), !self.lease.held());
        self.settled_late.store(overdue || lapsed, Ordering::Relaxed);
        self.settled.store(true, Ordering::SeqCst);
        self.settling.notify_waiters();
        // A handler that was told to give up may return early, so its success proves nothing.
        let outcome = match outcome {
            Outcome::Dead { .. } => outcome,
            _ if overdue => Outcome::Retry { delay: None, error: "it ran past its time limit".into() },
            _ if lapsed => Outcome::GiveBack,
            _ => outcome,
        };
        if let Some(slot) = self.slot {
            state.busy -= 1;
            state.jobs.end(slot);
        }
        state.push(&self.tray, self.feed, &self.envelope, Settlement { place: self.place, outcome, confirm });
        true
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if *self.settled.get_mut() {
            return;
        }
        if self.tray.session.origin.is_inherited() {
            return std::mem::forget(self.tray.clone());
        }
        self.tray.update(|state| self.settle(state, Outcome::GiveBack, None));
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Message({}, attempt {})", self.id(), self.attempt())
    }
}
