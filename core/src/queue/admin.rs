//! Looking into a queue, and steering it.

use std::sync::Arc;
use std::time::Duration;

use super::changes::{Outcome, ending};
use super::courier::{Courier, Left, Order};
use super::envelope::Envelope;
use super::snapshot::{self, MAX_PAGE, envelope_of};
use super::{MessageId, Queue, Snapshot};
use crate::connection::{Request, script};
use crate::pack::List;
use crate::session::Session;
use crate::{Command, Error, Reply, Result, limits};

script!(STATS = "lua/store.lua", "lua/stats.lua");
script!(PAUSE = "lua/store.lua", "lua/finish.lua", "lua/pause.lua");
script!(CANCEL = "lua/store.lua", "lua/finish.lua", "lua/cancel.lua");

const SLICE: usize = 256;

/// How many messages a queue has in each state, at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Waiting for a consumer, or for their turn in a group.
    pub ready: u64,
    /// Claimed by a consumer.
    pub active: u64,
    /// Not due yet, retries included.
    pub delayed: u64,
    /// Given up on.
    pub dead: u64,
    /// Whether deliveries are paused.
    pub paused: bool,
}

impl Queue {
    /// Counts the queue's messages.
    pub async fn stats(&self) -> Result<Stats> {
        self.doing("count queue", async {
            let (session, keys) = (self.client.session()?, &self.spec.keys);
            let invoke = || keys.invoke(&STATS, &[&keys.leases, &keys.claims, &keys.dead, &keys.paused], &[]);
            let answer = session.calls.run_idempotent(keys.name.slot, Duration::MAX, invoke).await;
            answer.map_err(Error::without_effect)?.value.parse(|reply| {
                let counts: Vec<_> = reply.as_array()?.iter().map(Reply::as_count).collect::<Option<_>>()?;
                let [ready, active, delayed, dead, paused] = counts[..] else { return None };
                Some(Stats { ready, active, delayed, dead, paused: paused == 1 })
            })
        })
        .await
    }

    /// Copies of up to `limit` of the messages that are next to be delivered.
    pub async fn peek(&self, limit: usize) -> Result<Vec<Snapshot>> {
        self.doing("peek into queue", async {
            let (session, keys) = (self.client.session()?, &self.spec.keys);
            let last = limits::count("limit", limit, MAX_PAGE)? - 1;
            let reads = [("LRANGE", &keys.suspects), ("ZRANGE", &keys.urgent), ("LRANGE", &keys.name.key)];
            let reads = reads.map(|(command, key)| Command::new(command).arg(key).int(0).int(last));
            let mut stored = Vec::new();
            for reply in session.calls.read(keys.name.slot, Request::of(&reads.each_ref())).await? {
                let elements = reply.into_result()?;
                let elements = elements.as_array().unwrap_or_default().iter().filter_map(Reply::as_bytes);
                stored.extend(elements.map(|element| (element.clone(), None)));
            }
            stored.truncate(limit);
            snapshot::page(&session.calls, &self.spec, stored).await
        })
        .await
    }

    /// Stops deliveries to every consumer. Sends go on, and what has been claimed still runs.
    pub async fn pause(&self) -> Result<()> {
        self.doing("pause queue", self.set_paused(true)).await
    }

    /// Undoes [`Queue::pause`].
    pub async fn resume(&self) -> Result<()> {
        self.doing("resume queue", self.set_paused(false)).await
    }

    async fn set_paused(&self, paused: bool) -> Result<()> {
        let (session, keys) = (self.client.session()?, &self.spec.keys);
        let invoke = |attempt: crate::connection::Attempt| {
            keys.invoke(&PAUSE, &[&keys.paused], &[]).int(attempt.deadline).flag(paused)
        };
        session.calls.run_once(keys.name.slot, Duration::MAX, invoke).await.map(drop)
    }

    /// Removes a message that is delayed, or waiting behind others of its group. Returns false if it is
    /// neither, as when it has already been delivered.
    pub async fn cancel(&self, id: MessageId) -> Result<bool> {
        self.doing("cancel a message of queue", async {
            // Most own no other key. For one that does, the first try brings the envelope that names them.
            let session = self.client.session()?;
            let mut reply = self.remove_parked(&session, &[Envelope::new(id, "".into())], true).await?;
            if let Some(envelope) = reply.as_bytes().and_then(envelope_of) {
                reply = self.remove_parked(&session, &[envelope], false).await?;
            }
            Ok(reply == Reply::Int(1))
        })
        .await
    }

    async fn remove_parked(&self, session: &Session, envelopes: &[Envelope], guessed: bool) -> Result<Reply> {
        let (keys, mut endings, mut own_keys) = (&self.spec.keys, List::default(), Vec::new());
        envelopes.iter().for_each(|envelope| _ = endings.list(&ending(keys, envelope, false, &mut own_keys)));
        let (receipt, list) = (keys.receipt(&session.id_for(session.next_number())), endings.encode());
        let answer = session.calls.run_once(keys.name.slot, Duration::MAX, |attempt| {
            let invocation = keys.invoke(&CANCEL, &[&receipt], &own_keys).int(attempt.deadline);
            invocation.millis(session.endpoint.memory()).arg(&list).int(own_keys.len()).flag(guessed)
        });
        Ok(answer.await?.value)
    }

    /// Deletes the messages that are waiting or delayed, and returns how many. Running messages and dead
    /// letters stay.
    pub async fn purge(&self) -> Result<u64> {
        let session = self.client.session()?;
        let parked = self.doing("purge queue", self.purge_parked(&session)).await?;
        // Only as many as are there now, or a purge beside a producer would never end.
        let ready = self.stats().await?.ready;
        Ok(parked + self.doing("purge queue", self.purge_ready(session, ready)).await?)
    }

    async fn purge_parked(&self, session: &Session) -> Result<u64> {
        let (keys, mut removed, mut cursor) = (&self.spec.keys, 0, bytes::Bytes::from_static(b"0"));
        loop {
            let scan = Command::new("HSCAN").arg(&keys.parked).arg(&cursor).arg("COUNT").int(SLICE);
            let reply = session.calls.query(keys.name.slot, &scan).await?;
            let pairs;
            (cursor, pairs) = reply.parse(|_| match reply.as_array()? {
                [next, pairs] => Some((next.as_bytes()?.clone(), pairs.as_array()?)),
                _ => None,
            })?;
            let envelopes: Vec<_> =
                pairs.iter().skip(1).step_by(2).filter_map(|one| envelope_of(one.as_bytes()?)).collect();
            if !envelopes.is_empty() {
                removed += self.remove_parked(session, &envelopes, false).await?.parse(Reply::as_count)?;
            }
            if cursor == "0" {
                return Ok(removed);
            }
        }
    }

    /// Claims and acks them, so that each gives up what it owns in the usual way.
    async fn purge_ready(&self, session: Arc<Session>, most: u64) -> Result<u64> {
        let mut courier = Courier::new(session.clone(), self.spec.clone());
        let (mut removed, mut left) = (0, Left::More);
        while courier.is_on_record() || (removed < most && left != Left::Nothing) {
            let want = (most - removed).min(SLICE as u64) as usize;
            let mut trip =
                courier.prepare(Order { want, idle: true, ignore_expired: true, unhindered: true });
            let Some(haul) = courier.run(&session.calls, &mut trip, Duration::MAX).await? else { continue };
            haul.places.iter().for_each(|&place| _ = courier.settle(place, &Outcome::Ack));
            (removed, left) = (removed + haul.places.len() as u64, haul.left);
        }
        Ok(removed)
    }
}
