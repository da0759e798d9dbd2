//! Counting a queue's messages, and finding queues.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::snapshot::envelope_of;
use super::{MessageId, Queue, Spec};
use crate::connection::script;
use crate::{Client, Command, Error, Reply, Result};

script!(STATS = "lua/store.lua", "lua/stats.lua");

/// The companion keys that only a queue has.
const ROLES: [&str; 8] = ["urgent", "suspects", "parked", "leases", "dead", "paused", "partitions", "done"];

/// How many messages a queue has in each state: at one instant, for each partition.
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

/// What a monitor shows of a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Its counts.
    pub stats: Stats,
    /// How long ago the oldest of the messages that are next to be delivered was sent.
    pub oldest: Option<Duration>,
    /// How many clients hold messages now. An idle worker leaves no trace on the server.
    pub workers: u64,
    /// How many messages were acked. A partition's count starts again after 10 s with none.
    pub done: u64,
    /// How many partitions it has.
    pub partitions: usize,
}

/// When a message was sent, from the fixed part of its envelope.
fn sent_at(head: &Reply) -> Option<u64> {
    let with_no_fields = Bytes::from([&head.as_bytes()?[..], b"\x80"].concat());
    Some(MessageId::millis(envelope_of(&with_no_fields)?.id)).filter(|&millis| millis > 0)
}

impl Activity {
    fn add(&mut self, partition: &Reply, clients: &mut HashSet<String>) -> Option<()> {
        let [counts, tokens, heads] = partition.as_array()? else { return None };
        let counts: Vec<_> = counts.as_array()?.iter().map(Reply::as_count).collect::<Option<_>>()?;
        let [ready, active, delayed, dead, paused, done, now] = counts[..] else { return None };
        self.stats.ready += ready;
        self.stats.active += active;
        self.stats.delayed += delayed;
        self.stats.dead += dead;
        self.stats.paused |= paused == 1;
        self.done += done;
        self.partitions += 1;
        let sent = heads.as_array()?.iter().filter_map(sent_at).min();
        self.oldest = self.oldest.max(sent.map(|sent| Duration::from_millis(now.saturating_sub(sent))));
        clients.extend(
            tokens.as_array()?.iter().filter_map(|token| Some(token.as_str()?.split_once(':')?.0.into())),
        );
        self.workers = clients.len() as u64;
        Some(())
    }
}

impl Queue {
    /// Counts the queue's messages.
    pub async fn stats(&self) -> Result<Stats> {
        Ok(self.activity().await?.stats)
    }

    /// Its counts, with the age of its oldest message, its workers, and its recent work.
    pub async fn activity(&self) -> Result<Activity> {
        self.doing("count queue", async {
            let (mut activity, mut clients) = (Activity::default(), HashSet::new());
            for reply in self.on_each_partition(|spec| self.count(spec)).await? {
                reply.parse(|reply| activity.add(reply, &mut clients))?;
            }
            Ok(activity)
        })
        .await
    }

    pub(super) async fn count_ready(&self, spec: Arc<Spec>) -> Result<u64> {
        let mut activity = Activity::default();
        self.count(spec).await?.parse(|reply| activity.add(reply, &mut HashSet::new()))?;
        Ok(activity.stats.ready)
    }

    async fn count(&self, spec: Arc<Spec>) -> Result<Reply> {
        let (session, keys) = (self.0.client.session()?, &spec.keys);
        let invoke =
            || keys.invoke(&STATS, &[&keys.leases, &keys.claims, &keys.dead, &keys.paused, &keys.done], &[]);
        let answer = session.calls.run_idempotent(keys.name.slot, Duration::MAX, invoke).await;
        Ok(answer.map_err(Error::without_effect)?.value)
    }
}

impl Client {
    /// The names of the queues in this client's namespace that hold anything, or did a moment ago. It walks
    /// all the keys. A list that starts with a bare element, and has never been consumed, looks like any other.
    pub async fn queue_names(&self) -> Result<Vec<String>> {
        let first = |key: &[u8]| Command::new("LRANGE").arg(key).int(0).int(0);
        let is_queue = |reply: &Reply| {
            reply.as_array().and_then(|first| envelope_of(first.first()?.as_bytes()?)).is_some()
        };
        let mut names = self.names_with_companion(&ROLES).await?;
        names.append(&mut self.names_of_type("list", first, is_queue).await?);
        Ok(names.into_iter().collect())
    }
}
