//! The queue's part in a transaction's commit.

use super::send::{Batch, Load, prepare};
use super::{Outgoing, Queue};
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

/// What a transaction sends to one queue.
pub struct Enqueue {
    pub queue: Queue,
    pub keys: Vec<String>,
    pub batch: List,
    pub staged: Option<Request>,
}

impl Enqueue {
    pub async fn all(session: &Session, sends: Vec<(Queue, Outgoing)>) -> Result<Vec<Self>> {
        if sends.is_empty() {
            return Ok(Vec::new());
        }
        let mut by_queue: Vec<(Queue, Vec<Outgoing>)> = Vec::new();
        let mut loads = 0;
        for (queue, message) in sends {
            loads += Load::of(&message).work;
            message.check()?;
            if !queue.client.session()?.endpoint.is_same_database(&session.endpoint) {
                return Err(Error::invalid(format!(
                    "queue {:?} is on another server or database",
                    queue.name()
                )));
            } else if loads > MAX_LOADS * Load::FULL.work {
                return Err(Error::invalid(
                    "one transaction can send at most 10,000 messages, or 2,500 with options",
                ));
            }
            match by_queue.iter_mut().find(|(known, _)| known.name() == queue.name()) {
                Some((_, messages)) => messages.push(message),
                None => by_queue.push((queue, vec![message])),
            }
        }
        let server_now = prepare(session, &by_queue[0].0.spec.keys).await?;
        Ok(by_queue
            .into_iter()
            .map(|(queue, messages)| Self::new(session, server_now, queue, &messages))
            .collect())
    }

    fn new(session: &Session, server_now: u64, queue: Queue, messages: &[Outgoing]) -> Self {
        let spec = &queue.spec;
        let Batch { envelopes, details, keys: own_keys, staging, .. } =
            Batch::new(session, &spec.keys, server_now, messages.iter());
        let mut batch = List::default();
        batch.int(spec.options.max_length.unwrap_or(0) as u64).int(staging.is_some().into()).list(&details);
        batch.list(&envelopes.args().collect());
        Self { keys: spec.keys.for_commit(own_keys), queue, batch, staged: staging }
    }
}

impl Queue {
    /// The error for a send that found no room.
    pub(crate) fn full(&self) -> Error {
        let limit = self.spec.options.max_length.unwrap_or_default();
        Error::new(
            ErrorKind::QueueFull,
            format!("queue {:?} has reached its max_length of {limit}", self.name()),
        )
    }
}
