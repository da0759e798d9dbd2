//! Runs operations for an event loop.
//!
//! A hop between threads costs as much as a local round trip. So the loop's own thread starts the operations,
//! and stays in charge for as long as replies are only microseconds away. Otherwise an I/O thread drives the
//! same runtime for as long as anything is left, and wakes the loop once for a batch of results.

use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{coop, yield_now};

use super::jobs::{Job, Tether, jobs_of, tethered};
use super::op::{Needs, Work};
use super::{Op, Output};
use crate::connection::Spin;
use crate::fork::Origin;
use crate::keeper::RuntimeThread;
use crate::{Error, Result, locked};

/// Calls leave without waiting for the end of the loop's turn once they weigh this much, so that the server works
/// while the loop does. Fewer would not be worth a write.
const EARLY_START: usize = 64;
const BURST_WEIGHT: usize = 1;
const OPERATION_WEIGHT: usize = 2;
/// So many callers or more are worth two writes.
const MIN_SPLIT: usize = 6;

type Outcome = (u32, Result<Output>);

/// Takes operations from an event loop, and gives it their results.
pub struct Inbox {
    origin: Origin,
    inner: Option<Inner>,
}

struct Inner {
    runtime: Arc<Runtime>,
    starts: UnboundedSender<Vec<Job>>,
    /// Has the I/O thread take over.
    summon: mpsc::SyncSender<()>,
    /// The loop's thread drives the runtime, and the I/O thread does not.
    in_charge: bool,
    /// For operations that only wait, which would keep the I/O thread in charge for hours.
    waits: Option<RuntimeThread>,
    /// Those that need no runtime wake the loop themselves, which saves a hop between threads.
    unaided: FuturesUnordered<BoxFuture<'static, Option<Outcome>>>,
    shared: Arc<Shared>,
    spin: Spin,
    unstarted: Vec<(u32, Op)>,
    /// What those weigh.
    gathered: usize,
    /// The size of the last operation that was submitted for the runtime.
    last_size: usize,
    /// How many the last drain gave.
    last_finished: usize,
    /// Submitted, and neither cancelled nor taken.
    calls: HashMap<u32, Call>,
    last_id: u32,
}

enum Call {
    Unstarted,
    Running { _tether: Tether },
    Drained(Result<Output>),
}

struct Shared {
    finished: Mutex<Vec<Outcome>>,
    /// How many jobs need the runtime to be driven.
    active: AtomicUsize,
    progress: Notify,
    wake: Box<dyn Fn() + Send + Sync>,
    woken: AtomicBool,
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_loop();
    }
}

impl Shared {
    fn has_results(&self) -> bool {
        !locked(&self.finished).is_empty()
    }

    fn wake_for_results(&self) {
        if self.has_results() {
            self.wake_loop();
        }
    }

    fn wake_loop(&self) {
        if !self.woken.swap(true, SeqCst) {
            (self.wake)();
        }
    }

    /// One task runs them all, as a task for each would cost more than a short command does.
    async fn run_all(self: Arc<Self>, mut starts: UnboundedReceiver<Vec<Job>>) {
        let (mut running, mut results) = (FuturesUnordered::new(), Vec::new());
        let run = poll_fn(|cx| {
            while let Poll::Ready(Some(jobs)) = starts.poll_recv(cx) {
                running.extend(jobs.into_iter().map(Job::run));
            }
            let before = running.len();
            while let Poll::Ready(Some(finished)) = running.poll_next_unpin(cx) {
                finished.into_iter().for_each(|finished| finished.add_to(&mut results));
            }
            if running.len() < before {
                locked(&self.finished).append(&mut results);
                self.active.fetch_sub(before - running.len(), SeqCst);
                self.progress.notify_one();
            }
            Poll::Pending
        });
        coop::unconstrained(run).await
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
        let ((summon, summons), (starts, started)) = (mpsc::sync_channel(1), unbounded_channel());
        runtime.spawn(shared.clone().run_all(started));
        let (driven, watched) = (runtime.clone(), shared.clone());
        let stand_in = move || summons.iter().for_each(|()| driven.block_on(watched.drive_until_idle()));
        std::thread::Builder::new().name("redkit-io".into()).spawn(stand_in).map_err(failed)?;
        let inner = Inner {
            runtime,
            starts,
            summon,
            in_charge: false,
            waits: None,
            unaided: FuturesUnordered::new(),
            shared,
            spin: Spin::default(),
            unstarted: Vec::new(),
            gathered: 0,
            last_size: 0,
            last_finished: 0,
            calls: HashMap::default(),
            last_id: 0,
        };
        Ok(Self { origin: Origin::here(), inner: Some(inner) })
    }

    fn inner(&mut self) -> &mut Inner {
        self.inner.as_mut().expect("only drop takes it")
    }

    /// Queues `op`, and returns its id. The loop must call [`Inbox::drain`] at the end of its turn.
    pub fn submit(&mut self, op: Op) -> u32 {
        let inner = self.inner();
        if op.needs == Needs::Timers && inner.waits.is_none() {
            inner.waits = RuntimeThread::start("redkit-waits").ok();
        }
        let id = inner.note(Call::Unstarted);
        let mut started = |op| {
            let (op, _tether) = tethered(op);
            inner.calls.insert(id, Call::Running { _tether });
            op.map(move |result| result.ok().map(|result| (id, result)))
        };
        match (op.needs, &inner.waits) {
            (Needs::NoRuntime, _) => inner.unaided.push(started(op).boxed()),
            (Needs::Timers, Some(waits)) => {
                let shared = inner.shared.clone();
                waits.handle.spawn(started(op).map(move |result| {
                    locked(&shared.finished).extend(result);
                    shared.wake_for_results();
                }));
            }
            _ => inner.gather(id, op),
        }
        id
    }

    /// Starts what has been submitted. Returns the operations that have finished since the last call, whose
    /// results can now be taken.
    pub fn drain(&mut self) -> Vec<u32> {
        let inner = self.inner();
        inner.start();
        inner.drive();
        inner.shared.woken.store(false, SeqCst);
        let mut finished = std::mem::take(&mut *locked(&inner.shared.finished));
        if !inner.unaided.is_empty() {
            let waker = Waker::from(inner.shared.clone());
            while let Poll::Ready(Some(result)) =
                inner.unaided.poll_next_unpin(&mut Context::from_waker(&waker))
            {
                finished.extend(result);
            }
        }
        inner.last_finished = finished.len();
        let keep = |(id, result)| inner.calls.get_mut(&id).map(|call| (*call = Call::Drained(result), id).1);
        finished.into_iter().filter_map(keep).collect()
    }

    /// After a drain: whether the loop must drain again on its next turn, as nothing will wake it.
    pub fn wants_drain(&mut self) -> bool {
        self.inner().in_charge
    }

    /// Takes a drained operation's result.
    pub fn take(&mut self, id: u32) -> Option<Result<Output>> {
        if let Call::Drained(result) = self.inner().calls.remove(&id)? { Some(result) } else { None }
    }

    /// Stops an operation, or undoes a result that has not been taken.
    pub fn cancel(&mut self, id: u32) {
        if !self.origin.is_inherited() {
            self.inner().calls.remove(&id);
        }
    }
}

impl Inner {
    fn note(&mut self, call: Call) -> u32 {
        loop {
            // Ids stay small, which hosts keep unboxed.
            self.last_id = (self.last_id + 1) % (1 << 30);
            if let Entry::Vacant(unused) = self.calls.entry(self.last_id) {
                unused.insert(call);
                return self.last_id;
            }
        }
    }

    fn gather(&mut self, id: u32, op: Op) {
        self.gathered += if matches!(op.work, Work::Future(_)) { OPERATION_WEIGHT } else { BURST_WEIGHT };
        self.last_size = op.size;
        self.unstarted.push((id, op));
        let is_idle = self.shared.active.load(SeqCst) == 0;
        // Callers that were answered together would otherwise go on in step, with one side always waiting.
        let is_half = self.last_finished >= MIN_SPLIT && self.unstarted.len() * 2 >= self.last_finished;
        if (is_idle && is_half) || (self.gathered >= EARLY_START && (self.in_charge || is_idle)) {
            self.start();
            self.runtime.block_on(yield_now());
        }
    }

    fn start(&mut self) {
        self.gathered = 0;
        self.unstarted.retain(|(id, _)| self.calls.contains_key(id));
        if !self.unstarted.is_empty() {
            let next = Vec::with_capacity(self.unstarted.len());
            let ops = std::mem::replace(&mut self.unstarted, next);
            let jobs = jobs_of(ops, |id, _tether| drop(self.calls.insert(id, Call::Running { _tether })));
            self.in_charge |= self.shared.active.fetch_add(jobs.len(), SeqCst) == 0;
            let _ = self.starts.send(jobs);
        }
    }

    /// Stays until the first results come, if that is soon.
    fn drive(&mut self) {
        let shared = &*self.shared;
        if self.in_charge {
            self.runtime.block_on(async {
                yield_now().await;
                let awaited = || !shared.has_results() && shared.active.load(SeqCst) > 0;
                self.spin.start(self.calls.len().max(self.last_size));
                poll_fn(|cx| if self.spin.poll(cx, awaited()) { Poll::Pending } else { Poll::Ready(()) })
                    .await;
            });
        }
        let is_active = shared.active.load(SeqCst) > 0;
        self.in_charge &= is_active && shared.has_results();
        if is_active && !self.in_charge {
            let _ = self.summon.try_send(());
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        if self.origin.is_inherited() {
            return std::mem::forget(self.inner.take());
        }
        let inner = self.inner();
        inner.calls.clear();
        let _ = inner.summon.try_send(());
    }
}
