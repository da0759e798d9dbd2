//! A queue that delivers each message until it is acked or dead.
//!
//! Sends gather in an `outbox`, and leave it as a `batch`. On the other side a `consumer` task on the keeper sends its `courier`
//! to the server with the `changes` that handlers asked for, and puts what comes back on a `tray`.
//! A `worker`'s lanes, or `receive`, take from there. `recovery` returns what a dead consumer held.
//! Where a queue has several `partitions`, a tray has a `feed` and a consumer for each.

mod admin;
mod batch;
mod body;
mod changes;
mod commit;
mod consumer;
mod courier;
mod crew;
mod dead;
mod envelope;
mod feed;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod health;
mod holdings;
mod json;
mod keys;
mod lane;
mod marker;
mod message;
mod options;
mod outbox;
mod pace;
mod partitions;
mod receive;
mod recovery;
mod send;
mod snapshot;
mod spread;
mod stats;
mod tray;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

#[cfg(feature = "seam")]
pub use batch::Load;
pub use body::{Body, BodyKind};
pub use commit::Enqueue;
pub(crate) use commit::queue_lua;
pub use envelope::MessageId;
pub use health::{Health, WorkerState};
pub use json::Integers;
pub use lane::Lane;
pub use message::{Failure, Message};
pub use options::{ConsumeOptions, Outgoing, QueueOptions, SendOptions};
pub use outbox::Outboxes;
use partitions::Partitions;
pub use partitions::Spec;
pub use snapshot::{Death, Snapshot};
pub use stats::{Activity, Stats};
pub use worker::{Worker, in_handler};

use crate::fork::PerProcess;
use crate::keys::Name;
use crate::{Client, Error, Result};

/// A named queue. Clones are the same queue.
#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    client: Client,
    partitions: Partitions,
    /// Where the next message goes that may go anywhere.
    next_partition: AtomicUsize,
    receiver: PerProcess<receive::Receiver>,
}

impl Queue {
    pub(crate) fn new(client: Client, name: Name, options: QueueOptions) -> Result<Self> {
        options.check()?;
        let partitions = partitions::split(&name, &options, options.partitions)?;
        let next_partition = fastrand::usize(..partitions.len()).into();
        Ok(Self(Arc::new(Shared { client, partitions, next_partition, receiver: PerProcess::default() })))
    }

    fn home(&self) -> &Arc<Spec> {
        &self.0.partitions[0]
    }

    #[cfg(feature = "seam")]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether sends that fit in one batch share its fate.
    #[cfg(feature = "seam")]
    pub(crate) fn accepts_all_or_none(&self) -> bool {
        self.home().count == 1 && self.home().max_length() == 0
    }

    /// The key of the queue's list of ready messages, namespace included.
    pub fn name(&self) -> &str {
        self.home().name()
    }

    /// Runs `work`, and names the queue in its error.
    async fn doing<T>(&self, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        work.await.map_err(|error: Error| error.during(what, self.name()))
    }
}

impl std::fmt::Debug for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Queue({:?})", self.name())
    }
}
