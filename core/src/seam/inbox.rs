//! Runs operations for an event loop.
//!
//! A hop between threads costs as much as a local round trip. So the loop's own thread starts each batch,
//! and stays for its replies if they are only microseconds away. An I/O thread drives the same runtime for
//! as long as anything is left, and wakes the loop once for a batch of results.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::task::Poll;

use futures_util::future::{AbortHandle, Abortable};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::task::yield_now;

use super::{Op, Output};
use crate::connection::Spin;
use crate::fork::Origin;
use crate::keeper::RuntimeThread;
use crate::{Error, Result, locked};

/// Takes operations from an event loop, and gives it their results.
pub struct Inbox {
    origin: Origin,
    inner: Option<Inner>,
}

struct Inner {
    runtime: Arc<Runtime>,
    /// Has the I/O thread take over.
    summon: mpsc::SyncSender<()>,
    /// For operations that only wait, which would keep the I/O thread in charge for hours.
    waits: Option<RuntimeThread>,
    shared: Arc<Shared>,
    spin: Spin,
    unstarted: Vec<(u32, Abortable<Op>)>,
    /// Submitted, and neither cancelled nor drained.
    running: HashMap<u32, AbortHandle>,
    results: HashMap<u32, Result<Output>>,
    last_id: u32,
}

struct Shared {
    finished: Mutex<Vec<(u32, Result<Output>)>>,
    /// How many operations need the runtime to be driven.
    active: AtomicUsize,
    progress: Notify,
    wake: Box<dyn Fn() + Send + Sync>,
    woken: AtomicBool,
}

impl Shared {
    async fn run(&self, id: u32, op: Abortable<Op>) {
        if let Ok(result) = op.await {
            locked(&self.finished).push((id, result));
        }
    }

    fn wake_for_results(&self) {
        if !locked(&self.finished).is_empty() && !self.woken.swap(true, SeqCst) {
            (self.wake)();
        }
    }

    /// Call it inside the runtime.
    fn start(self: Arc<Self>, ops: Vec<(u32, Abortable<Op>)>) {
        for (id, op) in ops {
            let shared = self.clone();
            tokio::spawn(async move {
                shared.run(id, op).await;
                shared.active.fetch_sub(1, SeqCst);
                shared.progress.notify_one();
            });
        }
    }

    async fn drive_until_idle(&self) {
        loop {
            let idle = self.active.load(SeqCst) == 0;
            self.wake_for_results();
            if idle {
                // Lets what the last operation set off, such as closing a connection, take effect.
                return yield_now().await;
            }
            self.progress.notified().await;
        }
    }
}

impl Inbox {
    /// `wake` is called from another thread. It must only arrange for the loop to call [`Inbox::drain`].
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let failed = |cause| Error::internal("start the I/O thread", cause);
        let runtime = Arc::new(Builder::new_current_thread().enable_all().build().map_err(failed)?);
        let (finished, active, progress, woken) = Default::default();
        let shared = Arc::new(Shared { finished, active, progress, wake: Box::new(wake), woken });
        let (summon, summons) = mpsc::sync_channel(1);
        let (driven, watched) = (runtime.clone(), shared.clone());
        let stand_in = move || summons.iter().for_each(|()| driven.block_on(watched.drive_until_idle()));
        std::thread::Builder::new().name("redkit-io".into()).spawn(stand_in).map_err(failed)?;
        let (waits, spin, unstarted, running, results, last_id) = Default::default();
        let inner = Inner { runtime, summon, waits, shared, spin, unstarted, running, results, last_id };
        Ok(Self { origin: Origin::here(), inner: Some(inner) })
    }

    fn inner(&mut self) -> &mut Inner {
        self.inner.as_mut().expect("only drop takes it")
    }

    /// Queues `op`, and returns its id. The loop must call [`Inbox::drain`] at the end of its turn.
    pub fn submit(&mut self, op: Op) -> u32 {
        let inner = self.inner();
        let unused = |id: &u32| !inner.running.contains_key(id) && !inner.results.contains_key(id);
        // Ids stay small, which hosts keep unboxed.
        let id = (1..)
            .map(|step| (inner.last_id + step) % (1 << 30))
            .find(unused)
            .expect("ids are never all in use");
        let only_waits = op.only_waits;
        let (op, abort) = futures_util::future::abortable(op);
        if only_waits && inner.waits.is_none() {
            inner.waits = RuntimeThread::start("redkit-waits").ok();
        }
        match inner.waits.as_ref().filter(|_| only_waits) {
            Some(waits) => {
                let shared = inner.shared.clone();
                waits.handle.spawn(async move {
                    shared.run(id, op).await;
                    shared.wake_for_results();
                });
            }
            None => inner.unstarted.push((id, op)),
        }
        inner.running.insert(id, abort);
        inner.last_id = id;
        id
    }

    /// Starts what has been submitted. Returns the operations that have finished since the last call, whose
    /// results can now be taken.
    pub fn drain(&mut self) -> Vec<u32> {
        let inner = self.inner();
        inner.start();
        inner.shared.woken.store(false, SeqCst);
        let mut finished = std::mem::take(&mut *locked(&inner.shared.finished));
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
            self.inner().running.remove(&id).inspect(|op| op.abort());
        }
    }
}

impl Inner {
    fn start(&mut self) {
        let (ops, shared) = (std::mem::take(&mut self.unstarted), self.shared.clone());
        if ops.is_empty() {
            return;
        } else if self.shared.active.fetch_add(ops.len(), SeqCst) > 0 {
            self.runtime.spawn(async move { shared.start(ops) });
        } else {
            self.runtime.block_on(async {
                shared.start(ops);
                yield_now().await;
                self.spin.start(self.shared.active.load(SeqCst));
                let idle = || self.shared.active.load(SeqCst) == 0;
                poll_fn(|cx| if self.spin.poll(cx, !idle()) { Poll::Pending } else { Poll::Ready(()) }).await;
            });
        }
        if self.shared.active.load(SeqCst) > 0 {
            let _ = self.summon.try_send(());
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        if self.origin.is_inherited() {
            std::mem::forget(self.inner.take());
        } else {
            self.inner().running.values().for_each(AbortHandle::abort);
        }
    }
}
