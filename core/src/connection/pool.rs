//! Connections lent to one caller at a time: for blocking commands, long pipelines and transactions.

use std::sync::{Arc, Mutex};

use tokio::runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Endpoint, Link, Node, Patience, Pending, Request};
use crate::{Error, ErrorKind, Result, locked};

pub struct Pool {
    endpoint: Arc<Endpoint>,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<(runtime::Id, Link)>>,
}

/// Dropping this closes its connection, which is the one way to end whatever the server is doing for it.
pub struct Borrowed {
    pool: Arc<Pool>,
    runtime: runtime::Id,
    link: Link,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(endpoint: Arc<Endpoint>) -> Arc<Self> {
        Arc::new(Self {
            permits: Arc::new(Semaphore::new(endpoint.options.pool_size)),
            endpoint,
            idle: Mutex::default(),
        })
    }

    pub async fn borrow(self: &Arc<Self>, node: Arc<Node>) -> Result<Borrowed> {
        let (size, wait) = (self.endpoint.options.pool_size, self.endpoint.options.pool_wait);
        let exhausted = |_| {
            let why = format!(
                "the pool is exhausted: all {size} connections (pool_size) were busy for {wait:?} (pool_wait)"
            );
            Error::new(ErrorKind::Unavailable, why)
        };
        let permit =
            tokio::time::timeout(wait, self.permits.clone().acquire_owned()).await.map_err(exhausted)?;
        let (permit, runtime) = (permit.map_err(|_| Error::closed())?, runtime::Handle::current().id());
        let mut idle = locked(&self.idle);
        idle.retain(|(_, link)| link.is_alive());
        let link = match idle.iter().rposition(|(owner, link)| *owner == runtime && link.leads_to(&node)) {
            Some(index) => idle.swap_remove(index).1,
            None => Link::spawn(self.endpoint.clone(), node),
        };
        Ok(Borrowed { pool: self.clone(), runtime, link, _permit: permit })
    }

    pub fn close(&self) {
        self.permits.close();
        locked(&self.idle).clear();
    }
}

impl Borrowed {
    pub fn node(&self) -> &Arc<Node> {
        &self.link.node
    }

    pub fn send(&self, request: Request, patience: Patience) -> Pending {
        self.link.send(request, patience)
    }

    /// Only for a connection that has answered everything, and watches nothing.
    pub fn give_back(self) {
        let mut idle = locked(&self.pool.idle);
        if idle.len() < self.pool.endpoint.options.pool_idle && !self.pool.permits.is_closed() {
            idle.push((self.runtime, self.link));
        }
    }
}
