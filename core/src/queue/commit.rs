//! The queue's part in a transaction's commit.

use std::sync::Arc;

use super::batch::{Batch, Load, prepare};
use super::{Outgoing, Queue, Spec};
use crate::connection::Request;
use crate::pack::List;
use crate::session::Session;
use crate::{Error, ErrorKind, Result};

/// The most that one commit may send, in script calls' worth, so that it does not stall the server.
const MAX_LOADS: usize = 10;

/// Lua that defines `open_queue(keys)`; see `transaction.lua`.
macro_rules! queue_lua {
    () => {
        concat!(
            "local function open_queue(KEYS)\n",
            include_str!("../queue/lua/store.lua"),
            include_str!("../queue/lua/finish.lua"),
            include_str!("../queue/lua/accept.lua"),
            include_str!("../queue/lua/transaction.lua"),
            "end\n",
        )
    };
}
pub(crate) use queue_lua;

/// What a transaction sends to one partition.
pub struct Enqueue {
    pub spec: Arc<Spec>,
    pub keys: Vec<String>,
    pub batch: List,
    pub staged: Option<Request>,
}

impl Enqueue {
    pub async fn all(session: &Session, sends: Vec<(Queue, Outgoing)>) -> Result<Vec<Self>> {
        if sends.is_empty() {
            return Ok(Vec::new());
        }
        let mut by_partition: Vec<(Arc<Spec>, Vec<Outgoing>)> = Vec::new();
        let mut loads = 0;
        for (queue, message) in sends {
            loads += Load::of(&message).work;
            message.check()?;
            if !queue.0.client.session()?.endpoint.is_same_database(&session.endpoint) {
                return Err(Error::invalid(format!(
                    "queue {:?} is on another server or database",
                    queue.name()
                )));
            } else if loads > MAX_LOADS * Load::FULL.work {
                return Err(Error::invalid(
                    "one transaction can send at most 10,000 messages, or 2,500 with options",
                ));
            }
            // The home is in the slot of the queue's name, which on a Cluster is where the rest of the commit is.
            let spec = &queue.0.partitions[message.partition(queue.0.partitions.len()).unwrap_or(0)];
            match by_partition.iter_mut().find(|(known, _)| known.keys.name.key == spec.keys.name.key) {
                Some((_, messages)) => messages.push(message),
                None => by_partition.push((spec.clone(), vec![message])),
            }
        }
        let server_now = prepare(session, &by_partition[0].0.keys).await?;
        Ok(by_partition
            .into_iter()
            .map(|(spec, messages)| Self::new(session, server_now, spec, &messages))
            .collect())
    }

    fn new(session: &Session, server_now: u64, spec: Arc<Spec>, messages: &[Outgoing]) -> Self {
        let Batch { envelopes, details, keys: own_keys, staging, .. } =
            Batch::new(session, &spec.keys, server_now, messages.iter());
        let mut batch = List::default();
        batch.int(spec.max_length() as u64).int(staging.is_some().into()).list(&details);
        batch.list(&envelopes.args().collect()).int(spec.count as u64);
        Self { keys: spec.keys.for_commit(own_keys), spec, batch, staged: staging }
    }
}

impl Spec {
    /// The error for a send that found no room.
    pub fn full(&self) -> Error {
        let (name, limit) = (self.name(), self.options.max_length.unwrap_or_default());
        let why = match self.count {
            1 => format!("queue {name:?} has reached its max_length of {limit}"),
            _ => format!("a partition of queue {name:?} has reached its share of the max_length of {limit}"),
        };
        Error::new(ErrorKind::QueueFull, why)
    }
}
