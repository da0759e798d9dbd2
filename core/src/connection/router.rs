//! Chooses the connection for a request.

use std::sync::{Arc, Mutex};

use tokio::runtime;

use super::link::Pending;
use super::pool::{Borrowed, Pool};
use super::{Endpoint, Link, Patience, Request, Slot};
use crate::{Error, Result, locked};

/// Keeps a shared link for each runtime that uses it, so no call depends on another runtime being
/// driven, and none pays for a hop between threads. One server owns every slot.
pub struct Router {
    pub(super) endpoint: Arc<Endpoint>,
    /// `None` once closed.
    links: Mutex<Option<Vec<(runtime::Id, Link)>>>,
    pool: Arc<Pool>,
}

impl Router {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { pool: Pool::new(endpoint.clone()), endpoint, links: Mutex::new(Some(Vec::new())) }
    }

    /// Queues a request on the shared connection at once, behind those sent before it.
    pub fn send(&self, _slot: Slot, request: Request, patience: Patience) -> Result<Pending> {
        let runtime = runtime::Handle::current().id();
        let mut links = locked(&self.links);
        let links = links.as_mut().ok_or_else(Error::closed)?;
        links.retain(|(_, link)| link.is_alive());
        let index = links.iter().position(|(owner, _)| *owner == runtime).unwrap_or_else(|| {
            links.push((runtime, Link::spawn(self.endpoint.clone())));
            links.len() - 1
        });
        Ok(links[index].1.send(request, patience))
    }

    pub async fn borrow(&self, _slot: Slot) -> Result<Borrowed> {
        self.pool.borrow().await
    }

    /// A connection for the caller to keep, outside the pool's bound.
    pub fn dedicated(&self, _slot: Slot) -> Link {
        Link::spawn(self.endpoint.clone())
    }

    pub async fn close(&self) {
        self.pool.close();
        let runtime = runtime::Handle::current().id();
        let links = locked(&self.links).take().unwrap_or_default();
        // Other runtimes close theirs when they next run.
        if let Some((_, link)) = links.into_iter().find(|(owner, _)| *owner == runtime) {
            let _ = tokio::time::timeout(self.endpoint.timeout, link.close()).await;
        }
    }
}
