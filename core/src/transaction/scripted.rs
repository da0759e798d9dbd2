//! A commit that depends on a guard or a message, or that sends: `commit.lua` and its arguments.

use std::collections::HashSet;
use std::sync::Arc;

use crate::command::access;
use crate::connection::Request;
use crate::lock::{Tenure, proof_lua};
use crate::pack::List;
use crate::queue::{Enqueue, Spec, queue_lua};
use crate::session::Session;
use crate::{Command, Error, ErrorKind, Message, Outgoing, Queue, Reply, Result};

/// Sent whole each time: after NOSCRIPT the watches would be gone, and the function would run again.
const COMMIT: &str = concat!(
    include_str!("../connection/prelude.lua"),
    proof_lua!(),
    queue_lua!(),
    include_str!("commit.lua")
);

/// Lua cannot pass a command much more than this.
const MAX_ARGUMENTS: usize = 7000;

/// What must hold at the commit.
pub enum Condition {
    /// Nothing but that its reads are unchanged.
    None,
    /// The lock is still held.
    Guard(Arc<Tenure>),
    /// The message is still held, and the commit acks it.
    Message(Message),
}

pub struct Script {
    pub command: Command,
    /// Large bodies, which must reach the server first.
    pub staging: Vec<Request>,
    /// In the order that the script has them.
    queues: Vec<Arc<Spec>>,
}

/// Gathers the script's keys. A part of the script is told where its own begin and end.
#[derive(Default)]
struct Keys(Command);

impl Keys {
    fn declare<K: AsRef<[u8]>>(&mut self, part: &mut List, keys: impl IntoIterator<Item = K>) {
        part.int(self.0.len() as u64 + 1);
        keys.into_iter().for_each(|key| self.0.push(key));
        part.int(self.0.len() as u64);
    }
}

impl Script {
    pub async fn new(
        session: &Session,
        condition: &Condition,
        writes: &[Command],
        sends: Vec<(Queue, Outgoing)>,
    ) -> Result<Self> {
        let mut keys = Keys::default();
        let [mut locks, mut message, mut types, mut commands, mut batches] =
            std::array::from_fn(|_| List::default());
        match condition {
            Condition::None => {}
            Condition::Guard(tenure) => {
                for (key, mut proof) in tenure.proofs()? {
                    keys.0.push(key);
                    locks.list(proof.int(keys.0.len() as u64));
                }
                if session.endpoint.is_cluster() {
                    // During a move, Redis would abort the script at a write to a key that it has just deleted.
                    keys.0.push(tenure.absent_key());
                }
            }
            Condition::Message(delivery) => {
                let (own_keys, ack) = delivery.ack_for_commit()?;
                keys.declare(&mut message, own_keys);
                message.list(&ack);
            }
        }

        let mut touched = HashSet::new();
        for write in writes {
            let access = access(&session.calls, write).await?;
            let is_script = write
                .args()
                .next()
                .and_then(|name| name.get(..4))
                .is_some_and(|name| name.eq_ignore_ascii_case(b"EVAL"));
            if is_script || write.len() > MAX_ARGUMENTS {
                return Err(Error::invalid(format!(
                    "with a guard, a message or a send, a write can be no script and have at most {MAX_ARGUMENTS} arguments"
                )));
            }
            // An earlier write may change a key's type, so only its first use can be checked ahead.
            if let Some((key, holds)) =
                access.keys.first().filter(|&key| !touched.contains(key)).zip(access.holds)
            {
                types.bytes(key).bytes(holds);
            }
            access
                .keys
                .into_iter()
                .filter(|key| touched.insert(key.clone()))
                .for_each(|key| keys.0.push(key));
            commands.list(&write.args().collect());
        }

        let (mut staging, mut queues) = (Vec::new(), Vec::new());
        for Enqueue { spec, keys: own_keys, batch, staged } in Enqueue::all(session, sends).await? {
            let mut part = List::default();
            keys.declare(&mut part, own_keys);
            batches.list(part.list(&batch));
            staging.extend(staged);
            queues.push(spec);
        }

        let plan = [&locks, &message, &types, &commands, &batches]
            .into_iter()
            .fold(&mut List::default(), List::list)
            .encode();
        let head = Command::new("EVAL").arg(COMMIT).int(keys.0.len());
        Ok(Self { command: keys.0.args().fold(head, Command::arg).arg(plan), staging, queues })
    }

    /// The writes' replies, if the script applied them, or `None` if it is worth another try.
    pub async fn replies(
        &self,
        session: &Session,
        condition: &Condition,
        mut exec: Vec<Reply>,
    ) -> Result<Option<Vec<Reply>>> {
        let nothing = |error: Error| error.context("nothing was applied");
        let queue_at = |position: i64| {
            Reply::Nil.parse(|_| self.queues.get((position.unsigned_abs() as usize).checked_sub(1)?))
        };
        match (exec.pop().unwrap_or(Reply::Nil).into_result().map_err(nothing)?, condition) {
            (Reply::Array(replies), condition) => {
                if let Condition::Message(message) = condition {
                    message.committed();
                }
                Ok(Some(replies))
            }
            (Reply::Int(closed @ ..0), _) => {
                let spec = queue_at(closed)?;
                let opened = spec.open(session).await;
                opened.map(|()| None).map_err(|error| nothing(error.during("send to queue", spec.name())))
            }
            (Reply::Int(full), _) => Err(nothing(queue_at(full)?.full())),
            (lost, Condition::Guard(tenure)) => {
                let position = lost.parse(|lost| lost.as_str()?.strip_prefix("lost ")?.parse().ok())?;
                Err(nothing(tenure.refuted(position)))
            }
            _ => Err(nothing(Error::new(
                ErrorKind::LockLost,
                "the message is no longer held, or is already done",
            ))),
        }
    }
}
