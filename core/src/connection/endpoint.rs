//! A deployment: one server, a primary that Sentinels watch, or a Cluster.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::time::Instant;

use super::cluster::SlotMap;
use super::dial::{Dialer, Line, unavailable};
use super::survey::Notes;
use super::{Command, Node, Reply, Server, Slot};
use crate::monitor::Monitor;
use crate::{ClientOptions, Error, ErrorKind, Result, locked};

pub struct Endpoint {
    pub(super) server: Server,
    pub(super) dialer: Arc<Dialer>,
    pub timeout: Duration,
    pub monitor: Arc<Monitor>,
    pub(super) options: ClientOptions,
    /// The only node, unless this is a Cluster.
    pub(super) seed: Arc<Node>,
    pub(super) cluster: ArcSwapOption<SlotMap>,
    /// A server has answered, so whether this is a Cluster is known.
    reached: AtomicBool,
    looked_at: Mutex<Option<Instant>>,
    pub(super) notes: Notes,
}

/// A field of a reply that lists names and values in turn.
pub(super) fn field<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    reply.as_array()?.chunks_exact(2).find(|pair| pair[0].as_str() == Some(name))?[1].as_str()
}

impl Endpoint {
    pub fn new(server: Server, dialer: Arc<Dialer>, options: ClientOptions, monitor: Arc<Monitor>) -> Self {
        let (cluster, reached, looked_at, notes) = Default::default();
        let seed = Arc::new(Node::new(server.addresses[0].clone()));
        Self {
            server,
            dialer,
            timeout: options.timeout,
            monitor,
            options,
            seed,
            cluster,
            reached,
            looked_at,
            notes,
        }
    }

    pub fn is_same_database(&self, other: &Self) -> bool {
        let place = |server: &Server| {
            (server.addresses.clone(), server.sentinel.as_ref().map(|s| s.service.clone()), server.database)
        };
        place(&self.server) == place(&other.server)
    }

    pub(super) fn was_reached(&self) -> bool {
        self.reached.load(Ordering::SeqCst)
    }

    /// Until a server or a Sentinel has answered, a refusal more likely means a wrong address than a restart
    /// or a failover.
    pub(super) fn is_worth_waiting_for(&self) -> bool {
        self.was_reached() || self.seed.epoch() > 0
    }

    /// Only meaningful after [`Router::discover`](super::Router::discover).
    pub fn is_cluster(&self) -> bool {
        self.cluster.load().is_some()
    }

    /// Whether something other than the primary itself can say who the primary is.
    pub(super) fn is_managed(&self) -> bool {
        self.server.sentinel.is_some() || self.is_cluster()
    }

    /// Whether it is known to be a single server, with no Sentinel.
    #[cfg(feature = "seam")]
    pub fn is_one_server(&self) -> bool {
        self.was_reached() && !self.is_managed()
    }

    pub fn node(&self, slot: Slot) -> Arc<Node> {
        self.cluster.load().as_ref().and_then(|map| map.owner(slot)).unwrap_or(&self.seed).clone()
    }

    /// One slot of each primary.
    pub fn shards(&self) -> Vec<Slot> {
        self.cluster.load().as_ref().map_or_else(|| vec![Slot::ANY], |map| map.shards())
    }

    /// True at most once in `interval`, for whoever should ask where the primaries are.
    pub(super) fn is_time_to_look(&self, interval: Duration) -> bool {
        let mut looked_at = locked(&self.looked_at);
        let due = looked_at.is_none_or(|at| at.elapsed() >= interval);
        *looked_at = if due { Some(Instant::now()) } else { *looked_at };
        due
    }

    /// Asks the Sentinels or the Cluster where the primaries are, without holding up the caller.
    pub(super) fn look_soon(self: &Arc<Self>, interval: Duration) {
        if self.is_time_to_look(interval) {
            let endpoint = self.clone();
            tokio::spawn(async move {
                let _ = if endpoint.is_cluster() {
                    endpoint.map_cluster().await
                } else {
                    endpoint.follow_sentinels().await
                };
            });
        }
    }

    /// Opens a socket to a primary that is answering, so that a frozen one is never sent real work.
    /// Returns it with the node's epoch.
    pub(super) async fn connect(&self, node: &Node) -> Result<(Line, u64)> {
        let troubled = node.troubled.swap(true, Ordering::Relaxed);
        if self.server.sentinel.is_some() {
            // With every Sentinel away, the last primary will do for as long as it says that it is one.
            self.follow_sentinels()
                .await
                .or_else(|error| if self.was_reached() && error.is_outage() { Ok(()) } else { Err(error) })?;
        } else if !self.was_reached() && self.server.addresses.len() > 1 {
            self.choose_seed().await?;
        } else if troubled && self.is_cluster() && self.is_time_to_look(Duration::from_millis(50)) {
            let _ = self.map_cluster().await;
        }
        let (epoch, address) = (node.epoch(), node.address());
        let mut line = self.dialer.dial(&address, self.dialer.credentials.load_full()).await?;
        line.ask_if_able(Command::new("PING")).await?;
        if !self.was_reached() || self.server.sentinel.is_some() {
            self.identify(&mut line).await?;
        }
        if let database @ 1.. = self.server.database {
            let selected = line.ask(Command::new("SELECT").int(database)).await;
            selected.map_err(|error| error.context(format!("select database {database}")))?;
        }
        self.reached.store(true, Ordering::SeqCst);
        node.troubled.store(false, Ordering::Relaxed);
        Ok((line, epoch))
    }

    async fn identify(&self, line: &mut Line) -> Result<()> {
        let hello = line.ask_if_able(Command::new("HELLO")).await?.unwrap_or(Reply::Nil);
        match (field(&hello, "mode"), field(&hello, "role")) {
            (Some("cluster"), _) => {
                let slots = line.ask(Command::new("CLUSTER").arg("SLOTS")).await;
                self.adopt_slots(&slots.map_err(|error| error.context("map the Cluster"))?, &line.address)
            }
            (Some("sentinel"), _) => Err(Error::invalid(format!(
                "{} is a Sentinel: write the URL as redis+sentinel://host:port/service",
                line.address
            ))),
            (_, Some("replica")) if self.server.sentinel.is_some() => {
                Err(unavailable(&line.address, "it is not the primary"))
            }
            _ => Ok(()),
        }
    }
}

impl Node {
    pub(super) fn unavailable(&self, cause: impl Display) -> Error {
        unavailable(&self.address(), cause)
    }

    pub(super) fn unanswered(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::OutcomeUnknown, format!("no reply from {}: {cause}", self.address()))
    }
}
