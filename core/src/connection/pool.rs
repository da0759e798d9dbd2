//! Connections lent to one call at a time, for commands that hold a connection while they wait.

use std::sync::{Arc, Mutex};

use tokio::runtime;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Endpoint, Link, Patience, Reply, Request};
use crate::{Error, ErrorKind, Result, locked};

const SIZE: usize = 128;
const MAX_IDLE: usize = 16;

pub struct Pool {
    permits: Semaphore,
    idle: Mutex<Vec<(runtime::Id, Link)>>,
}

pub struct Borrowed<'a> {
    pool: &'a Pool,
    runtime: runtime::Id,
    link: Link,
    _permit: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new() -> Self {
        Self { permits: Semaphore::new(SIZE), idle: Mutex::default() }
    }

    pub async fn borrow(&self, endpoint: &Arc<Endpoint>) -> Result<Borrowed<'_>> {
        let exhausted = |_| {
            let why =
                format!("all {SIZE} connections for blocking commands were busy for {:?}", endpoint.timeout);
            Error::new(ErrorKind::Unavailable, why)
        };
        let permit =
            tokio::time::timeout(endpoint.timeout, self.permits.acquire()).await.map_err(exhausted)?;
        let permit = permit.map_err(|_| Error::closed())?;
        let runtime = runtime::Handle::current().id();
        let mut idle = locked(&self.idle);
        idle.retain(|(_, link)| link.is_alive());
        let link = match idle.iter().position(|(owner, _)| *owner == runtime) {
            Some(index) => idle.swap_remove(index).1,
            None => Link::spawn(endpoint.clone()),
        };
        Ok(Borrowed { pool: self, runtime, link, _permit: permit })
    }

    pub fn close(&self) {
        self.permits.close();
        locked(&self.idle).clear();
    }
}

impl Borrowed<'_> {
    /// Only a connection that has answered goes back. A cancelled call closes its own, which is the one
    /// way to make the server stop waiting.
    pub async fn call(self, request: Request, patience: Patience) -> Result<Reply> {
        let reply = self.link.send(request, patience).last().await?;
        let mut idle = locked(&self.pool.idle);
        if idle.len() < MAX_IDLE && !self.pool.permits.is_closed() {
            idle.push((self.runtime, self.link));
        }
        Ok(reply)
    }
}
