//! A queue that delivers each message until it is acked or dead.
//!
//! Sends gather in an `outbox`. On the other side a `consumer` task on the keeper sends its `courier`
//! to the server with the `changes` that handlers asked for, and puts what comes back on a `tray`.
//! A `worker`'s lanes, or `receive`, take from there. `recovery` returns what a dead consumer held.

mod admin;
mod body;
mod changes;
mod commit;
mod consumer;
mod courier;
mod dead;
mod envelope;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod holdings;
mod json;
mod keys;
mod lane;
mod marker;
mod message;
mod options;
mod outbox;
mod pace;
mod receive;
mod recovery;
mod send;
mod snapshot;
mod tray;
mod worker;

use std::sync::Arc;

pub use admin::Stats;
pub use body::{Body, BodyKind};
pub use commit::Enqueue;
pub(crate) use commit::queue_lua;
pub use envelope::MessageId;
pub use json::Integers;
use keys::Keys;
pub use lane::Lane;
pub use message::{Failure, Message};
pub use options::{ConsumeOptions, Outgoing, QueueOptions, SendOptions};
pub use outbox::Outboxes;
pub use snapshot::{Death, Snapshot};
pub use worker::{Worker, in_handler};

use crate::fork::PerProcess;
use crate::keys::Name;
use crate::{Client, Error, Result};

/// A named queue. Clones are the same queue.
#[derive(Clone)]
pub struct Queue {
    client: Client,
    spec: Arc<Spec>,
    receiver: Arc<PerProcess<receive::Receiver>>,
}

struct Spec {
    keys: Keys,
    options: QueueOptions,
}

impl Queue {
    pub(crate) fn new(client: Client, name: Name, options: QueueOptions) -> Result<Self> {
        options.check()?;
        Ok(Self { client, spec: Arc::new(Spec { keys: Keys::new(name), options }), receiver: Arc::default() })
    }

    /// The key of the queue's list of ready messages, namespace included.
    pub fn name(&self) -> &str {
        self.spec.name()
    }

    /// Runs `work`, and names the queue in its error.
    async fn doing<T>(&self, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        work.await.map_err(|error: Error| error.during(what, self.name()))
    }
}

impl Spec {
    fn name(&self) -> &str {
        &self.keys.name.key
    }
}

impl std::fmt::Debug for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Queue({:?})", self.name())
    }
}
