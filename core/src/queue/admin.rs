//! Looking into a queue, and steering it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::changes::{Outcome, ending};
use super::courier::{Courier, Left, Order};
use super::envelope::Envelope;
use super::snapshot::{self, MAX_PAGE, Stored, envelope_of};
use super::{MessageId, Queue, Snapshot, Spec};
use crate::connection::{Request, script};
use crate::pack::List;
use crate::session::Session;
use crate::{Command, Reply, Result, limits};

script!(PAUSE = "lua/store.lua", "lua/finish.lua", "lua/pause.lua");
script!(CANCEL = "lua/store.lua", "lua/finish.lua", "lua/cancel.lua");

const SLICE: usize = 256;

impl Queue {
    /// Copies of up to `limit` of the messages that are next to be delivered. Partitions take turns.
    pub async fn peek(&self, limit: usize) -> Result<Vec<Snapshot>> {
        self.doing("peek into queue", async {
            let (session, limit) = (self.0.client.session()?, limits::count("limit", limit, MAX_PAGE)?);
            let heads = self.on_each_partition(|spec| head_of(&session, spec, limit)).await?;
            let mut ranked: Vec<_> =
                heads.into_iter().flat_map(|head| head.into_iter().enumerate()).collect();
            ranked.sort_by_key(|&(rank, _)| rank);
            snapshot::page(&session.calls, ranked.into_iter().take(limit).map(|(_, one)| one).collect()).await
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

    /// The home goes first, so a partition that opens meanwhile follows it.
    async fn set_paused(&self, paused: bool) -> Result<()> {
        let session = self.0.client.session()?;
        let partitions = self.partitions_under(set_paused(&session, self.home(), paused).await?)?;
        try_join_all(partitions[1..].iter().map(|spec| set_paused(&session, spec, paused))).await.map(drop)
    }

    /// Removes a message that is delayed, or waiting behind others of its group. Returns false if it is
    /// neither, as when it has already been delivered.
    pub async fn cancel(&self, id: MessageId) -> Result<bool> {
        self.doing("cancel a message of queue", async {
            let session = self.0.client.session()?;
            Ok(self.on_each_partition(|spec| cancel(&session, spec, id)).await?.contains(&true))
        })
        .await
    }

    /// Deletes the messages that are waiting or delayed, and returns how many. Running messages and dead
    /// letters stay.
    pub async fn purge(&self) -> Result<u64> {
        self.doing("purge queue", async {
            let session = &self.0.client.session()?;
            let purge = |spec: Arc<Spec>| async move {
                let parked = purge_parked(session, &spec).await?;
                // Only as many as are there now, or a purge beside a producer would never end.
                let ready = self.count_ready(spec.clone()).await?;
                Ok(parked + purge_ready(session, spec, ready).await?)
            };
            let removed = self.on_each_partition(purge).await?.into_iter().sum();
            self.home().close_if_drained(&session.calls).await.map(|()| removed)
        })
        .await
    }
}

async fn head_of(session: &Session, spec: Arc<Spec>, limit: usize) -> Result<Vec<Stored>> {
    let keys = &spec.keys;
    let reads = [("LRANGE", &keys.suspects), ("ZRANGE", &keys.urgent), ("LRANGE", &keys.name.key)];
    let reads = reads.map(|(command, key)| Command::new(command).arg(key).int(0).int(limit - 1));
    let mut stored = Vec::new();
    for reply in session.calls.read(keys.name.slot, Request::of(&reads.each_ref())).await? {
        let elements = reply.into_result()?;
        let elements = elements.as_array().unwrap_or_default().iter().filter_map(Reply::as_bytes);
        stored.extend(elements.map(|element| Stored {
            spec: spec.clone(),
            element: element.clone(),
            death: None,
        }));
    }
    Ok(stored)
}

/// Returns the count under which the partition is open.
async fn set_paused(session: &Session, Spec { keys, .. }: &Spec, paused: bool) -> Result<usize> {
    let invoke = |attempt: crate::connection::Attempt| {
        keys.invoke(&PAUSE, &[&keys.paused], &[]).int(attempt.deadline).flag(paused)
    };
    let answer = session.calls.run_once(keys.name.slot, Duration::MAX, invoke).await?;
    Ok(answer.value.parse(Reply::as_count)? as usize)
}

async fn cancel(session: &Session, spec: Arc<Spec>, id: MessageId) -> Result<bool> {
    // Most own no other key. For one that does, the first try brings the envelope that names them.
    let mut reply = remove_parked(session, &spec, &[Envelope::new(id, "".into())], true).await?;
    if let Some(envelope) = reply.as_bytes().and_then(envelope_of) {
        reply = remove_parked(session, &spec, &[envelope], false).await?;
    }
    Ok(reply == Reply::Int(1))
}

async fn remove_parked(
    session: &Session,
    spec: &Spec,
    envelopes: &[Envelope],
    guessed: bool,
) -> Result<Reply> {
    let (keys, mut endings, mut own_keys) = (&spec.keys, List::default(), Vec::new());
    envelopes.iter().for_each(|envelope| _ = endings.list(&ending(keys, envelope, false, &mut own_keys)));
    let (receipt, list) = (keys.receipt(&session.id_for(session.next_number())), endings.encode());
    let answer = session.calls.run_once(keys.name.slot, Duration::MAX, |attempt| {
        let invocation = keys.invoke(&CANCEL, &[&receipt], &own_keys).int(attempt.deadline);
        invocation.millis(session.endpoint.memory()).arg(&list).int(own_keys.len()).flag(guessed)
    });
    Ok(answer.await?.value)
}

async fn purge_parked(session: &Session, spec: &Spec) -> Result<u64> {
    let (keys, mut removed, mut cursor) = (&spec.keys, 0, bytes::Bytes::from_static(b"0"));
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
            removed += remove_parked(session, spec, &envelopes, false).await?.parse(Reply::as_count)?;
        }
        if cursor == "0" {
            return Ok(removed);
        }
    }
}

/// Claims and acks them, so that each gives up what it owns in the usual way.
async fn purge_ready(session: &Arc<Session>, spec: Arc<Spec>, most: u64) -> Result<u64> {
    let mut courier = Courier::new(session.clone(), spec);
    let (mut removed, mut left) = (0, Left::More);
    while courier.is_on_record() || (removed < most && left != Left::Nothing) {
        let want = (most - removed).min(SLICE as u64) as usize;
        let mut trip = courier.prepare(Order { want, idle: true, ignore_expired: true, unhindered: true });
        let Some(haul) = courier.run(&session.calls, &mut trip, Duration::MAX).await? else { continue };
        haul.places.iter().for_each(|&place| _ = courier.settle(place, &Outcome::Ack));
        (removed, left) = (removed + haul.places.len() as u64, haul.left);
    }
    Ok(removed)
}
