use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;

use super::{Op, Output};
use crate::fork::Origin;
use crate::keeper::RuntimeThread;
use crate::{Result, locked};

/// Runs operations for an event loop, on an I/O thread, and wakes the loop once for a batch of results.
pub struct Inbox {
    origin: Origin,
    inner: Option<Inner>,
}

struct Inner {
    io: RuntimeThread,
    finished: Arc<Finished>,
    /// Submitted, and neither cancelled nor drained.
    running: HashMap<u32, AbortHandle>,
    results: HashMap<u32, Result<Output>>,
    last_id: u32,
}

struct Finished {
    results: Mutex<Vec<(u32, Result<Output>)>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Inbox {
    /// `wake` is called from the I/O thread. It must only arrange for the loop to call [`Inbox::drain`].
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let inner = Inner {
            io: RuntimeThread::start("redkit-io")?,
            finished: Arc::new(Finished { results: Mutex::default(), wake: Box::new(wake) }),
            running: HashMap::new(),
            results: HashMap::new(),
            last_id: 0,
        };
        Ok(Self { origin: Origin::here(), inner: Some(inner) })
    }

    fn inner(&mut self) -> &mut Inner {
        self.inner.as_mut().expect("only drop takes it")
    }

    /// Starts `op`, and returns its id.
    pub fn submit(&mut self, op: Op) -> u32 {
        let inner = self.inner();
        let unused = |id: &u32| !inner.running.contains_key(id) && !inner.results.contains_key(id);
        // Ids stay small, which hosts keep unboxed.
        let id = (1..)
            .map(|step| (inner.last_id + step) % (1 << 30))
            .find(unused)
            .expect("ids are never all in use");
        let finished = inner.finished.clone();
        let task = inner.io.handle.spawn(async move {
            let result = op.await;
            let first = {
                let mut results = locked(&finished.results);
                results.push((id, result));
                results.len() == 1
            };
            if first {
                // A new task runs after those that the same read has made ready.
                tokio::spawn(async move { (finished.wake)() });
            }
        });
        inner.running.insert(id, task.abort_handle());
        inner.last_id = id;
        id
    }

    /// The operations that have finished since the last call, whose results can now be taken.
    pub fn drain(&mut self) -> Vec<u32> {
        let inner = self.inner();
        let mut finished = std::mem::take(&mut *locked(&inner.finished.results));
        finished.retain(|(id, _)| inner.running.remove(id).is_some());
        let ids = finished.iter().map(|&(id, _)| id).collect();
        inner.results.extend(finished);
        ids
    }

    /// Takes a drained operation's result.
    pub fn take(&mut self, id: u32) -> Option<Result<Output>> {
        self.inner().results.remove(&id)
    }

    /// Stops an operation, or undoes a result that has not been taken.
    pub fn cancel(&mut self, id: u32) {
        if !self.origin.is_inherited() {
            self.inner().results.remove(&id);
            self.inner().running.remove(&id).inspect(|task| task.abort());
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        if self.origin.is_inherited() {
            let _ = ManuallyDrop::new(self.inner.take());
        }
    }
}
