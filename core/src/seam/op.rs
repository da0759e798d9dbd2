//! The operations, one for each call that waits.

#![expect(missing_docs, reason = "each is the method of its name")]

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Output, SharedScan, Transaction};
use crate::cache::{Load, Lookup};
use crate::transaction::Next;
use crate::{
    Bloom, Body, Cache, Client, Command, Error, Failure, Guard, Lock, LockOwner, Message, MessageId,
    Outgoing, Pipeline, Queue, RateLimiter, Reply, Result, SubscribeOptions, Subscription, Worker,
};

/// How long a process that is exiting waits for its handlers, and then for the server.
const EXIT_GRACE: Duration = Duration::from_secs(1);

pub struct Op {
    pub(super) work: Work,
    pub(super) needs: Needs,
    /// How many commands or messages it carries.
    pub(super) size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    Connections,
    /// It only waits, as the keeper or another call does the work.
    Timers,
    NoRuntime,
}

/// A command or a send stays as data until it starts, so that it can join a burst instead.
pub(super) enum Work {
    Command(Client, Command),
    Send(Queue, Outgoing),
    Future(BoxFuture<'static, Result<Output>>),
    Starting,
}

impl Future for Op {
    type Output = Result<Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Work::Future(future) = &mut self.work {
            return future.poll_unpin(cx);
        }
        *self = match std::mem::replace(&mut self.work, Work::Starting) {
            Work::Command(client, command) => op(async move { client.call(command).await }),
            Work::Send(queue, message) => op(async move { queue.send(message).await }),
            Work::Future(_) | Work::Starting => unreachable!("only this changes it"),
        };
        self.poll(cx)
    }
}

pub(super) fn op<T: Into<Output> + 'static>(future: impl Future<Output = Result<T>> + Send + 'static) -> Op {
    let future = Box::pin(unpanicking(future).map(|result| result.map(Into::into)));
    Op { work: Work::Future(future), needs: Needs::Connections, size: 1 }
}

pub(super) fn unpanicking<T>(future: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    AssertUnwindSafe(future)
        .catch_unwind()
        .map(|ran| ran.unwrap_or_else(|payload| Err(super::panicked(&*payload))))
}

fn waiting<T: Into<Output> + 'static>(future: impl Future<Output = Result<T>> + Send + 'static) -> Op {
    Op { needs: Needs::Timers, ..op(future) }
}

/// Declares operations that run on a clone of their handle.
macro_rules! operations {
    ($(fn $name:ident($handle:ident: $kind:ty $(, $arg:ident: $arg_kind:ty)*) $body:block)*) => {$(
        pub fn $name($handle: &$kind $(, $arg: $arg_kind)*) -> Op {
            let $handle = $handle.clone();
            op(async move $body)
        }
    )*};
}

operations! {
    fn connect(client: Client) { client.connect().await }
    fn delete_many(client: Client, keys: Command) { client.delete_many(keys.args().collect::<Vec<_>>()).await }
    fn delete_matching(client: Client, pattern: Command) {
        client.delete_matching(pattern.args().next().unwrap_or_default()).await
    }
    fn subscribe(client: Client, options: SubscribeOptions) { client.subscribe(options).await }
    fn close(client: Client, timeout: Option<Duration>) {
        client.close_within(timeout.unwrap_or(Worker::STOP_TIMEOUT)).await;
        Ok(())
    }

    fn read(transaction: Transaction, command: Command) { transaction.read(command).await }
    fn conclude(transaction: Transaction, succeeded: bool) { Ok(transaction.conclude(succeeded).await? == Next::Done) }
    fn next_page(scan: SharedScan) {
        let page = scan.lock().await.next_page().await?;
        Ok(page.map(|page| Reply::Array(page.into_iter().map(|item| Reply::Bulk(item.0)).collect())))
    }

    fn inspect_lock(client: Client, name: String) { client.inspect_lock(&name).await }
    fn revoke_lock(client: Client, name: String) { client.revoke_lock(&name).await }

    fn lose_lock(client: Client, name: String) {
        match client.session()?.holds.forfeit(&name).await? {
            0 => Err(Error::invalid(format!("this client does not hold lock {name:?}, so it cannot lose it"))),
            _ => Ok(()),
        }
    }

    fn look_up(cache: Cache, keys: Command) { Lookup::start(&cache, keys).await }
    fn invalidate(cache: Cache, keys: Command) { cache.invalidate_all(keys).await }
    fn add(bloom: Bloom, items: Command) { bloom.add_all(items).await }
    fn contains(bloom: Bloom, items: Command) { bloom.contains_all(items).await }
    fn clear(bloom: Bloom) { bloom.clear().await }
    fn try_admit(limiter: RateLimiter, key: Command, cost: Option<usize>) {
        limiter.try_acquire_many(key.args().next().unwrap_or_default(), cost.unwrap_or(1)).await
    }
    fn admit(limiter: RateLimiter, key: Command, cost: Option<usize>, wait: Option<Duration>) {
        let key = key.args().next().unwrap_or_default();
        limiter.acquire_within(key, cost.unwrap_or(1), wait.unwrap_or(Duration::MAX)).await
    }

    fn stats(queue: Queue) { queue.stats().await }
    fn peek(queue: Queue, limit: Option<usize>) { queue.peek(limit.unwrap_or(10)).await }
    fn pause(queue: Queue) { queue.pause().await }
    fn resume(queue: Queue) { queue.resume().await }
    fn purge(queue: Queue) { queue.purge().await }
    fn cancel(queue: Queue, id: MessageId) { queue.cancel(id).await }
    fn dead_letters(queue: Queue, limit: Option<usize>, after: Option<String>) {
        queue.dead_letters(limit.unwrap_or(100), after.as_deref()).await
    }
    fn redrive(queue: Queue) { queue.redrive().await }
    fn purge_dead(queue: Queue) { queue.purge_dead().await }
}

pub fn call(client: &Client, command: Command) -> Op {
    Op { work: Work::Command(client.clone(), command), needs: Needs::Connections, size: 1 }
}

pub fn send(queue: &Queue, message: Outgoing) -> Op {
    Op { work: Work::Send(queue.clone(), message), needs: Needs::Connections, size: 1 }
}

pub fn send_many(queue: &Queue, messages: Vec<Outgoing>) -> Op {
    let queue = queue.clone();
    Op { size: messages.len(), ..op(async move { queue.send_all(messages).await }) }
}

/// What a process does as it exits. `alone` says that none of the user's code is still running. Otherwise
/// handlers get a moment to finish, and guards are left to expire, as something may be relying on them.
pub fn exit(client: &Client, alone: bool) -> Op {
    let client = client.clone();
    op(async move {
        client.stop_workers(if alone { Duration::ZERO } else { EXIT_GRACE }).await;
        let tidy =
            async { if alone { client.close_within(Duration::ZERO).await } else { client.flush().await } };
        Ok(tokio::time::timeout(EXIT_GRACE, tidy).await.ok())
    })
}

pub fn execute(pipeline: &mut Pipeline, strict: bool) -> Op {
    Op { size: pipeline.len(), ..op(pipeline.run(strict).map(|replies| replies.map(Reply::Array))) }
}

/// Sends one batch of a bulk load, of which `loaded` items have gone before.
pub fn load(pipeline: &mut Pipeline, loaded: usize) -> Op {
    op(pipeline.load(loaded))
}

/// Yields true when an event is waiting, and false after `wait`. The host then takes it, so a cancelled
/// wait loses nothing.
pub fn event_ready(subscription: &Subscription, wait: Option<Duration>) -> Op {
    let ready = subscription.ready();
    waiting(async move {
        tokio::time::timeout(wait.unwrap_or(Duration::MAX), ready)
            .await
            .ok()
            .transpose()
            .map(|ready| ready.is_some())
    })
}

/// For a re-entrant lock, `owners` are the host's numbers for the caller, the innermost last, or none for this
/// thread.
fn entered(lock: &Lock, owners: &[u64]) -> Lock {
    thread_local!(static THREAD: LockOwner = LockOwner::unique());
    match owners {
        _ if !lock.options().reentrant => lock.clone(),
        [] => lock.reentrant(THREAD.with(|owner| *owner)),
        _ => lock.reentrant_within(owners.iter().map(|&number| LockOwner(!number)).collect()),
    }
}

pub fn acquire(lock: &Lock, wait: Option<Duration>, owners: &[u64]) -> Op {
    acquire_afresh(entered(lock, owners), wait)
}

/// Enters nothing that the caller holds, whatever the lock's options say.
pub fn acquire_afresh(lock: Lock, wait: Option<Duration>) -> Op {
    op(async move { lock.acquire_within(wait.or(lock.options().wait).unwrap_or(Duration::MAX)).await })
}

pub fn try_acquire(lock: &Lock, owners: &[u64]) -> Op {
    let lock = entered(lock, owners);
    op(async move { lock.try_acquire().await })
}

/// Yields as `look_up` does: the values, or more to load.
pub fn finish_load(load: Box<Load>, keys: Command, values: Vec<Body>) -> Op {
    op(load.finish(keys, values))
}

pub fn release(guard: &Guard) -> Op {
    op(guard.release())
}

/// Yields true if the lock was lost, and false if it was released.
pub fn guard_ended(guard: &Guard) -> Op {
    waiting(guard.ended().map(Ok))
}

/// Ends after the waits that are already over, such as that for a guard which has just been lost.
pub fn after_waits() -> Op {
    waiting(async { Ok(()) })
}

pub fn receive(queue: &Queue, wait: Option<Duration>) -> Op {
    let queue = queue.clone();
    waiting(async move { queue.receive(wait.unwrap_or(Duration::MAX)).await })
}

pub fn settle(message: &Message, result: Result<(), Failure>) -> Op {
    waiting(message.settle(result))
}

/// Yields true if the message was lost, and false if it was settled first.
pub fn message_ended(message: &Message) -> Op {
    waiting(message.ended().map(Ok))
}

/// The stop begins at once, whether or not the operation is run.
pub fn stop(worker: &Worker, timeout: Option<Duration>) -> Op {
    waiting(worker.stop_within(timeout.unwrap_or(Worker::STOP_TIMEOUT)))
}

pub fn wait(worker: &Worker) -> Op {
    waiting(worker.wait())
}

/// Lets a binding's tests see what becomes of a panic.
pub fn panic() -> Op {
    op::<()>(async { std::panic::resume_unwind(Box::new("on purpose")) })
}
