//! Chooses the connection for a request, and follows a Cluster's redirections.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime;
use tokio::time::{Instant, sleep, timeout_at};

use super::pool::{Borrowed, Pool};
use super::{Broken, Command, Endpoint, Link, Node, Patience, Pending, Refusal, Reply, Request, Slot};
use crate::{Error, Result, locked};

/// How long to wait when a slot is moving or has no owner.
pub const REFUSAL_PAUSE: Duration = Duration::from_millis(10);

struct Shared {
    runtime: runtime::Id,
    /// Waiting for replicas holds up a connection, so those calls have one of their own.
    waits_for_replicas: bool,
    link: Link,
}

/// Keeps a shared link to each node for each runtime that uses it, so no call depends on another runtime
/// being driven, and none pays for a hop between threads.
pub struct Router {
    pub endpoint: Arc<Endpoint>,
    /// `None` once closed.
    links: Mutex<Option<Vec<Shared>>>,
    pool: Arc<Pool>,
    /// Keeps the first calls in order while they wait to learn whether this is a Cluster.
    gate: tokio::sync::Mutex<()>,
    at_gate: AtomicUsize,
}

struct AtGate<'a>(&'a AtomicUsize);

impl Drop for AtGate<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Router {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        let (gate, at_gate) = Default::default();
        Self {
            pool: Pool::new(endpoint.clone()),
            endpoint,
            links: Mutex::new(Some(Vec::new())),
            gate,
            at_gate,
        }
    }

    /// Makes sure that the slots' owners are known.
    pub async fn discover(&self) -> Result<()> {
        if self.endpoint.was_reached() && self.at_gate.load(Ordering::SeqCst) == 0 {
            return Ok(());
        }
        Box::pin(async {
            self.at_gate.fetch_add(1, Ordering::SeqCst);
            let (_at_gate, patience, seed) =
                (AtGate(&self.at_gate), Patience::once(self.endpoint.timeout), &self.endpoint.seed);
            let _turn = timeout_at(patience.connect_by, self.gate.lock())
                .await
                .map_err(|_| seed.unavailable("it does not answer"))?;
            if !self.endpoint.was_reached() {
                self.send_to(seed, (&Command::new("PING")).into(), patience)?
                    .all()
                    .await
                    .map_err(Error::without_effect)?;
            }
            Ok(())
        })
        .await
    }

    /// Queues a request on a node's shared connection at once, behind those sent before it.
    pub fn send_to(&self, node: &Arc<Node>, request: Request, patience: Patience) -> Result<Pending> {
        if self.endpoint.server.sentinel.is_some() {
            // A primary that has been replaced does not know it for some seconds.
            self.endpoint.look_soon(Duration::from_secs(1));
        }
        let (runtime, waits_for_replicas) = (runtime::Handle::current().id(), patience.replicas > 0);
        let mut links = locked(&self.links);
        let links = links.as_mut().ok_or_else(Error::closed)?;
        let is_it = |shared: &Shared| {
            (shared.runtime, shared.waits_for_replicas) == (runtime, waits_for_replicas)
                && shared.link.leads_to(node)
        };
        let index = links.iter().position(is_it).unwrap_or_else(|| {
            links.retain(|shared| shared.link.is_alive());
            links.push(Shared {
                runtime,
                waits_for_replicas,
                link: Link::spawn(self.endpoint.clone(), node.clone()),
            });
            links.len() - 1
        });
        Ok(links[index].link.send(request, patience))
    }

    /// Sends a request to a slot's owner, and again wherever a refusal points. A refusal of any of its
    /// commands must mean that the whole is safe to send again.
    pub async fn send(
        &self,
        mut slot: Slot,
        request: Request,
        patience: Patience,
    ) -> Result<Vec<Reply>, Broken> {
        self.discover().await?;
        let mut asked = None;
        loop {
            let (node, asking) =
                asked.take().map_or_else(|| (self.endpoint.node(slot), false), |node| (node, true));
            let whole = if asking { request.asking() } else { request.clone() };
            let sent = if patience.blocks {
                Box::pin(self.send_alone(&node, whole, patience)).await
            } else {
                self.send_to(&node, whole, patience)?.outcome().await
            };
            let mut replies = sent?;
            replies.drain(..usize::from(asking));
            let Some((refusal, reply)) =
                replies.iter().find_map(|reply| Some((self.endpoint.refusal(&node, reply)?, reply)))
            else {
                return Ok(replies);
            };
            if Instant::now() + REFUSAL_PAUSE >= patience.connect_by {
                return Err(node.unavailable(reply.as_error().map_or("", Error::message)).into());
            }
            match refusal {
                Refusal::Moved(moved) if !asking => slot = moved,
                Refusal::Ask(target) if request.replies == 1 => asked = Some(target),
                _ => Box::pin(sleep(REFUSAL_PAUSE)).await,
            }
        }
    }

    /// Sends one command, and returns its reply, which may be an error.
    pub async fn send_one(&self, slot: Slot, command: &Command, patience: Patience) -> Result<Reply> {
        Ok(self.send(slot, command.into(), patience).await?.pop().unwrap_or(Reply::Nil))
    }

    async fn send_alone(
        &self,
        node: &Arc<Node>,
        request: Request,
        patience: Patience,
    ) -> Result<Vec<Reply>, Broken> {
        let borrowed = self.pool.borrow(node.clone()).await?;
        let replies = borrowed.send(request, patience).outcome().await?;
        borrowed.give_back();
        Ok(replies)
    }

    pub async fn borrow(&self, slot: Slot) -> Result<Borrowed> {
        self.discover().await?;
        self.pool.borrow(self.endpoint.node(slot)).await
    }

    /// Makes `link` a connection to a slot's owner for the caller to keep, unless it already is.
    pub fn dedicate<'a>(&self, slot: Slot, link: &'a mut Option<Link>) -> &'a Link {
        let node = self.endpoint.node(slot);
        link.take_if(|link| !link.leads_to(&node));
        link.get_or_insert_with(|| Link::spawn(self.endpoint.clone(), node))
    }

    pub async fn close(&self) {
        self.pool.close();
        let runtime = runtime::Handle::current().id();
        let links = locked(&self.links).take().unwrap_or_default();
        // Other runtimes close theirs when they next run.
        let own =
            links.into_iter().filter(|shared| shared.runtime == runtime).map(|shared| shared.link.close());
        let _ = tokio::time::timeout(self.endpoint.timeout, futures_util::future::join_all(own)).await;
    }
}
