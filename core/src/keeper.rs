//! The background thread that owns whatever outlives a call: renewals, waits, acks and clean-up.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use crate::{Error, Result, locked};

const NAME: &str = "redkit-keeper";

/// Whether the caller is a keeper, on which nothing may block.
pub fn is_this_thread() -> bool {
    std::thread::current().name() == Some(NAME)
}

/// A Tokio runtime on a thread of its own, which ends when this is dropped.
pub struct RuntimeThread {
    pub handle: Arc<Handle>,
    _stop: oneshot::Sender<()>,
}

impl RuntimeThread {
    pub fn start(name: &str) -> Result<Self> {
        let failed = |cause| Error::internal("start a background thread", cause);
        let runtime = Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let handle = Arc::new(runtime.handle().clone());
        let (stop, stopped) = oneshot::channel();
        std::thread::Builder::new()
            .name(name.into())
            .spawn(move || runtime.block_on(stopped))
            .map_err(failed)?;
        Ok(Self { handle, _stop: stop })
    }
}

#[derive(Default)]
pub struct Keeper {
    /// Weak, as a handle keeps its runtime's descriptors open, and a closed client may wait long to be collected.
    handle: OnceLock<Weak<Handle>>,
    thread: Mutex<Option<RuntimeThread>>,
    /// Workers, which closing waits for first, as their handlers may still use the client.
    pub workers: TaskTracker,
    /// Tasks that last as long as the caller holds or waits for something.
    pub holdings: TaskTracker,
    /// Short tasks that give something back, which even a process about to exit waits for.
    pub cleanups: TaskTracker,
}

impl Keeper {
    /// Starts the thread on first use. Call this before taking anything that it will have to look after.
    pub fn start(&self) -> Result<()> {
        if self.handle.get().is_none() {
            let mut thread = locked(&self.thread);
            if self.handle.get().is_none() {
                let started = thread.insert(RuntimeThread::start(NAME)?);
                self.handle.get_or_init(|| Arc::downgrade(&started.handle));
            }
        }
        Ok(())
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(handle) =
            self.handle.get().expect("the keeper is started before it is given work").upgrade()
        {
            handle.spawn(task);
        }
    }

    pub fn stop(&self) {
        locked(&self.thread).take();
    }
}

/// Waits until none of the tracker's tasks is left.
pub async fn drained(tasks: &TaskTracker) {
    // A closed tracker still takes tasks; closing only lets `wait` return.
    tasks.close();
    tasks.wait().await;
}
