//! Merges concurrent sends to one queue into script calls, and keeps those in order.
//!
//! The server remembers only the number of an outbox's last batch. So a batch that leaves while another is under
//! way names that one, and runs only straight after it. Each runtime has its own outboxes, as it has its own
//! connection.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use tokio::runtime;
use tokio::sync::{Notify, oneshot};

use super::batch::{Batch, Load, Turn, prepare};
use super::{MessageId, Outgoing, Spec};
use crate::allowance::{Allowance, Share};
use crate::session::Session;
use crate::{Error, Result, locked};

/// The ids of the messages that were accepted, and the messages for which there was no room.
type Outcome = (Vec<MessageId>, Vec<Outgoing>);

/// Beyond this many batches under way, sends gather into larger ones.
const MAX_UNDER_WAY: usize = 8;

struct Parcel {
    spec: Arc<Spec>,
    messages: Vec<Outgoing>,
    load: Load,
    answer: oneshot::Sender<Result<Outcome>>,
    _share: Share,
}

#[derive(Default)]
struct Waiting {
    parcels: VecDeque<Parcel>,
    /// The outbox's task, while it could send more.
    task: Option<Waker>,
}

/// By runtime, and then by queue. An outbox exists only while its task runs.
type Open = HashMap<runtime::Id, HashMap<String, Waiting>>;

pub struct Outboxes {
    open: Mutex<Open>,
    closed_one: Notify,
    allowance: Allowance,
    seed: u128,
    sent: AtomicU64,
}

impl Outboxes {
    pub fn new(seed: u128) -> Self {
        let (open, closed_one, allowance, sent) = Default::default();
        Self { open, closed_one, allowance, seed, sent }
    }

    /// Ids count up from a random start, so messages due in the same millisecond keep their order.
    pub(super) fn next_ids(&self, server_now: u64, count: usize) -> Vec<MessageId> {
        let first = self.seed.wrapping_add(self.sent.fetch_add(count as u64, Ordering::Relaxed).into());
        (0..count as u128).map(|offset| MessageId::new(server_now, first.wrapping_add(offset))).collect()
    }

    pub(super) async fn post(
        &self,
        session: &Arc<Session>,
        spec: &Arc<Spec>,
        messages: Vec<Outgoing>,
        load: Load,
    ) -> Result<Outcome> {
        let size = |Outgoing { body, options }: &Outgoing| {
            size_of::<Outgoing>()
                + body.bytes.len()
                + options.as_ref().map_or(0, |options| options.label_bytes())
        };
        let share = self.allowance.admit(messages.iter().map(size).sum())?;
        let ((answer, answered), runtime) = (oneshot::channel(), runtime::Handle::current().id());
        if self.deposit(runtime, Parcel { spec: spec.clone(), messages, load, answer, _share: share }) {
            tokio::spawn(
                Outbox { session: session.clone(), runtime, spec: spec.clone(), is_open: true }.run(),
            );
        }
        answered.await.unwrap_or_else(|_| Err(Error::runtime_gone()))
    }

    /// Returns true if this has opened the outbox.
    fn deposit(&self, runtime: runtime::Id, parcel: Parcel) -> bool {
        let (mut open, queue) = (locked(&self.open), &parcel.spec.keys.name.key);
        let queues = open.entry(runtime).or_default();
        let Some(waiting) = queues.get_mut(queue) else {
            queues.insert(queue.clone(), Waiting { parcels: [parcel].into(), task: None });
            return true;
        };
        waiting.parcels.push_back(parcel);
        waiting.task.take().into_iter().for_each(Waker::wake);
        false
    }

    /// Waits for the sends under way on this runtime.
    pub async fn emptied(&self) {
        let runtime = runtime::Handle::current().id();
        loop {
            let closed_one = self.closed_one.notified();
            if !locked(&self.open).contains_key(&runtime) {
                return;
            }
            closed_one.await;
        }
    }
}

struct Outbox {
    session: Arc<Session>,
    runtime: runtime::Id,
    /// The first sender's, of which only the keys count.
    spec: Arc<Spec>,
    is_open: bool,
}

/// A batch that has come to its end, and whose turn is over once this is dropped.
struct Ended {
    parcels: Vec<Parcel>,
    accepted: Result<Vec<MessageId>>,
    came_early: bool,
    _turn: oneshot::Sender<()>,
}

enum Next {
    Send(Vec<Parcel>),
    Answer(Ended),
    Close,
}

impl Outbox {
    async fn run(mut self) {
        let (session, spec) = (&self.session.clone(), self.spec.clone());
        let receipt = &spec.keys.receipt(&format!("{}:outbox{}", session.id, self.runtime));
        let (mut under_way, mut last, mut may_follow) = (FuturesOrdered::new(), None, true);
        loop {
            let next = poll_fn(|cx| match under_way.poll_next_unpin(cx) {
                Poll::Ready(Some(ended)) => Poll::Ready(Next::Answer(ended)),
                Poll::Pending if !may_follow || under_way.len() >= MAX_UNDER_WAY => Poll::Pending,
                others => self.poll_parcels(cx, others.is_ready()),
            });
            let parcels = match next.await {
                Next::Send(parcels) => parcels,
                Next::Answer(ended) => {
                    // Whatever followed one that came early would come early too.
                    may_follow &= !ended.came_early;
                    self.answer(ended.parcels, ended.accepted);
                    continue;
                }
                Next::Close => return,
            };
            let server_now = match prepare(session, &spec.keys).await {
                Ok(server_now) => server_now,
                Err(error) => {
                    self.answer(parcels, Err(error));
                    continue;
                }
            };
            let messages = parcels.iter().flat_map(|parcel| &parcel.messages);
            let (batch, number) =
                (Batch::new(session, &spec.keys, server_now, messages), session.next_number());
            may_follow = batch.is_taken_whole(&parcels[0].spec);
            let (_turn, turn_over) = oneshot::channel();
            let after = last.replace((number, turn_over)).filter(|_| !under_way.is_empty());
            under_way.push_back(async move {
                let mut turn = Turn { receipt, number, after, came_early: false };
                let accepted = batch.send(session, &parcels[0].spec, &mut turn).await;
                Ended { parcels, accepted, came_early: turn.came_early, _turn }
            });
        }
    }

    fn waiting<'a>(&self, open: &'a mut Open) -> &'a mut Waiting {
        let waiting = open.get_mut(&self.runtime).and_then(|queues| queues.get_mut(&self.spec.keys.name.key));
        waiting.expect("only this task closes it")
    }

    /// Takes what fits in one call. With nothing to take, an outbox that `is_idle` closes.
    fn poll_parcels(&mut self, cx: &Context<'_>, is_idle: bool) -> Poll<Next> {
        let mut open = locked(&self.session.outboxes.open);
        let (waiting, mut parcels, mut load) =
            (self.waiting(&mut open), Vec::<Parcel>::new(), Load::default());
        while let Some(next) = waiting.parcels.front() {
            let bound = |parcel: &Parcel| (parcel.spec.max_length(), parcel.spec.count);
            if next.answer.is_closed() {
                waiting.parcels.pop_front();
            } else if parcels.first().is_none_or(|first| bound(first) == bound(next)) && load.add(next.load) {
                parcels.extend(waiting.parcels.pop_front());
            } else {
                break;
            }
        }
        if !parcels.is_empty() {
            return Poll::Ready(Next::Send(parcels));
        } else if !is_idle {
            waiting.task = Some(cx.waker().clone());
            return Poll::Pending;
        }
        self.close(&mut open);
        self.is_open = false;
        Poll::Ready(Next::Close)
    }

    fn answer(&self, parcels: Vec<Parcel>, accepted: Result<Vec<MessageId>>) {
        let mut ids = match accepted {
            Ok(ids) => ids.into_iter(),
            Err(error) => return self.fail(parcels, &error),
        };
        for Parcel { mut messages, answer, .. } in parcels {
            let accepted: Vec<_> = ids.by_ref().take(messages.len()).collect();
            let refused = messages.split_off(accepted.len());
            let _ = answer.send(Ok((accepted, refused)));
        }
    }

    /// In an outage the sends behind the batch fail with it, or each would wait out a timeout in turn.
    fn fail(&self, parcels: Vec<Parcel>, error: &Error) {
        parcels.into_iter().for_each(|parcel| drop(parcel.answer.send(Err(error.clone()))));
        if error.is_outage() {
            let behind = std::mem::take(&mut self.waiting(&mut locked(&self.session.outboxes.open)).parcels);
            let unsent = error.clone().without_effect();
            behind.into_iter().for_each(|parcel| drop(parcel.answer.send(Err(unsent.clone()))));
        }
    }

    fn close(&self, open: &mut Open) {
        let queues = open.entry(self.runtime).or_default();
        queues.remove(&self.spec.keys.name.key);
        if queues.is_empty() {
            open.remove(&self.runtime);
        }
        self.session.outboxes.closed_one.notify_waiters();
    }
}

/// It is still open only when the runtime shuts down.
impl Drop for Outbox {
    fn drop(&mut self) {
        if self.is_open {
            self.close(&mut locked(&self.session.outboxes.open));
        }
    }
}
