//! Merges concurrent sends to one queue into one script call.
//!
//! Only one batch per outbox is in flight, so the server needs to remember only the last batch's number
//! to recognise a repeat. Each runtime has its own outboxes, as it has its own connection.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::runtime;
use tokio::sync::{Notify, oneshot};

use super::send::{Batch, Load, prepare};
use super::{MessageId, Outgoing, Spec};
use crate::allowance::{Allowance, Share};
use crate::session::Session;
use crate::{Error, Result, locked};

/// The ids of the messages that were accepted, and the messages for which there was no room.
type Outcome = (Vec<MessageId>, Vec<Outgoing>);
/// A runtime, a queue, and which of its outboxes.
type Address = (runtime::Id, String, u8);

/// How many outboxes a queue has for threads that block.
const FOR_THREADS: u8 = 8;

tokio::task_local! {
    /// Set for a caller whose thread waits for the call. Its sends are in no order with any that are under way, so
    /// they need not wait a round trip behind those.
    pub static BLOCKS_ITS_THREAD: ();
}

struct Parcel {
    spec: Arc<Spec>,
    messages: Vec<Outgoing>,
    load: Load,
    answer: oneshot::Sender<Result<Outcome>>,
    _share: Share,
}

pub struct Outboxes {
    /// An outbox exists only while its task runs.
    open: Mutex<HashMap<Address, VecDeque<Parcel>>>,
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
        let (answer, answered) = oneshot::channel();
        let parcel = Parcel { spec: spec.clone(), messages, load, answer, _share: share };
        if let Some(address) = self.deposit(parcel) {
            tokio::spawn(Outbox { session: session.clone(), address: Some(address) }.run());
        }
        answered.await.unwrap_or_else(|_| Err(Error::runtime_gone()))
    }

    /// Returns the outbox's address if this has opened it.
    fn deposit(&self, parcel: Parcel) -> Option<Address> {
        let mut address = (runtime::Handle::current().id(), parcel.spec.keys.name.key.clone(), 0);
        let choices = BLOCKS_ITS_THREAD.try_with(|()| FOR_THREADS).unwrap_or(1);
        let mut open = locked(&self.open);
        for number in (0..choices).rev() {
            address.2 = number;
            if !open.contains_key(&address) {
                open.insert(address.clone(), [parcel].into());
                return Some(address);
            }
        }
        open.entry(address).or_default().push_back(parcel);
        None
    }

    /// Waits for the sends under way on this runtime.
    pub async fn emptied(&self) {
        let runtime = runtime::Handle::current().id();
        loop {
            let closed_one = self.closed_one.notified();
            if !locked(&self.open).keys().any(|(owner, ..)| *owner == runtime) {
                return;
            }
            closed_one.await;
        }
    }
}

struct Outbox {
    session: Arc<Session>,
    /// `None` once the outbox is closed.
    address: Option<Address>,
}

impl Outbox {
    async fn run(mut self) {
        let Some((runtime, _, number)) = &self.address else { return };
        let sender = format!("{}:outbox{runtime}.{number}", self.session.id);
        while let Some(parcels) = self.next_batch() {
            match self.send(&parcels, &sender).await {
                Ok(ids) => {
                    let mut ids = ids.into_iter();
                    for Parcel { mut messages, answer, .. } in parcels {
                        let accepted: Vec<_> = ids.by_ref().take(messages.len()).collect();
                        let refused = messages.split_off(accepted.len());
                        let _ = answer.send(Ok((accepted, refused)));
                    }
                }
                Err(error) => self.fail(parcels, &error),
            }
        }
    }

    async fn send(&self, parcels: &[Parcel], sender: &str) -> Result<Vec<MessageId>> {
        let (session, spec) = (&self.session, &parcels[0].spec);
        let messages = parcels.iter().flat_map(|parcel| &parcel.messages);
        Batch::new(session, &spec.keys, prepare(session, &spec.keys).await?, messages)
            .send(session, spec, sender)
            .await
    }

    /// In an outage the sends behind the batch fail with it, or each would wait out a timeout in turn.
    fn fail(&self, parcels: Vec<Parcel>, error: &Error) {
        parcels.into_iter().for_each(|parcel| drop(parcel.answer.send(Err(error.clone()))));
        if let Some(address) = self.address.as_ref().filter(|_| error.is_outage()) {
            let behind = locked(&self.session.outboxes.open).get_mut(address).map(std::mem::take);
            let unsent = error.clone().without_effect();
            behind.into_iter().flatten().for_each(|parcel| drop(parcel.answer.send(Err(unsent.clone()))));
        }
    }

    /// Takes what fits in one call, or closes the outbox if it is empty.
    fn next_batch(&mut self) -> Option<Vec<Parcel>> {
        let outboxes = &self.session.outboxes;
        let mut open = locked(&outboxes.open);
        let waiting = open.get_mut(self.address.as_ref()?)?;
        let (mut parcels, mut load) = (Vec::<Parcel>::new(), Load::default());
        while let Some(next) = waiting.front() {
            let bound = |parcel: &Parcel| (parcel.spec.max_length(), parcel.spec.count);
            if next.answer.is_closed() {
                waiting.pop_front();
            } else if parcels.first().is_none_or(|first| bound(first) == bound(next)) && load.add(next.load) {
                parcels.extend(waiting.pop_front());
            } else {
                break;
            }
        }
        if parcels.is_empty() {
            open.remove(&self.address.take()?);
            outboxes.closed_one.notify_waiters();
            return None;
        }
        Some(parcels)
    }
}

/// Runs early only when the runtime shuts down.
impl Drop for Outbox {
    fn drop(&mut self) {
        if let Some(address) = &self.address {
            locked(&self.session.outboxes.open).remove(address);
        }
    }
}
