//! Everything that a client owns in one process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::connection::{Endpoint, Router};
use crate::fork::Origin;
use crate::keeper::{Keeper, drained};
use crate::keys::Namespace;
use crate::monitor::Monitor;
use crate::{Error, Result, cache, command, limits, lock, queue};

pub struct Session {
    /// 128 random bits in hex. Every id that this session makes starts with it.
    pub id: String,
    pub origin: Origin,
    /// `<host>/<process>`, for operators.
    pub whereabouts: String,
    pub namespace: Namespace,
    pub endpoint: Arc<Endpoint>,
    pub monitor: Arc<Monitor>,
    pub warn_after: Duration,
    /// The callers' connections.
    pub calls: Arc<Router>,
    /// The keeper's connection for locks, which nothing large can hold up.
    pub upkeep: Arc<Router>,
    /// The keeper's connection for claims and acks.
    pub deliveries: Router,
    pub keeper: Keeper,
    pub scripts: command::KnownScripts,
    pub holds: lock::Holds,
    pub merges: lock::Merges,
    pub owned: lock::Owned,
    pub loads: cache::Loads,
    pub wakeups: lock::Wakeups,
    pub outboxes: queue::Outboxes,
    /// Set when closing begins, to the time by which handlers must have finished.
    pub stop_workers_by: watch::Sender<Option<Instant>>,
    pub closed: CancellationToken,
    counter: AtomicU64,
}

fn random() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| Error::internal("draw a random id", cause))?;
    Ok(u128::from_le_bytes(bytes))
}

impl Session {
    pub fn new(endpoint: Endpoint, namespace: Namespace, warn_after: Duration) -> Result<Self> {
        let (endpoint, host) = (Arc::new(endpoint), hostname::get().unwrap_or_default());
        Ok(Self {
            id: format!("{:032x}", random()?),
            origin: Origin::here(),
            whereabouts: format!(
                "{}/{}",
                host.to_string_lossy().replace(char::is_whitespace, "-"),
                std::process::id()
            ),
            namespace,
            calls: Router::new(endpoint.clone()).into(),
            upkeep: Router::new(endpoint.clone()).into(),
            deliveries: Router::new(endpoint.clone()),
            monitor: endpoint.monitor.clone(),
            warn_after,
            endpoint,
            keeper: Keeper::default(),
            scripts: command::KnownScripts::default(),
            holds: lock::Holds::default(),
            merges: lock::Merges::default(),
            owned: lock::Owned::default(),
            loads: cache::Loads::default(),
            wakeups: lock::Wakeups::default(),
            outboxes: queue::Outboxes::new(random()?),
            stop_workers_by: watch::Sender::new(None),
            closed: CancellationToken::new(),
            counter: AtomicU64::new(1),
        })
    }

    /// A number larger than any that this session has given out.
    pub fn next_number(&self) -> u64 {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }

    /// An id that no other session, anywhere, makes.
    pub fn id_for(&self, number: u64) -> String {
        [&self.id, ":", itoa::Buffer::new().format(number)].concat()
    }

    pub async fn stop_workers(&self, grace: Duration) {
        self.stop_workers_by.send_replace(limits::end_of(grace.min(limits::MAX_DURATION)));
        drained(&self.keeper.workers).await;
    }

    pub async fn flush(&self) {
        let _ = timeout(self.endpoint.timeout, drained(&self.keeper.cleanups)).await;
    }

    pub async fn close(&self) {
        self.closed.cancel();
        self.holds.give_up_all();
        // What an absent server cannot be told in time ends with its lease.
        let _ = timeout(self.endpoint.timeout, async {
            drained(&self.keeper.holdings).await;
            drained(&self.keeper.cleanups).await;
            self.outboxes.emptied().await;
        })
        .await;
        self.keeper.stop();
        // The keeper's links would keep its runtime's descriptors open.
        tokio::join!(self.calls.close(), self.upkeep.close(), self.deliveries.close());
    }
}
