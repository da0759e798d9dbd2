//! What the language bindings are built on. It is not a stable interface.
//!
//! Every call that waits is an [`Op`]: a future over the ordinary API that yields plain data or a handle.
//! A blocking host runs it with [`Blocking`], and an event loop with an [`Inbox`]. Dropping an [`Output`]
//! that was never delivered undoes it, so a binding has no cancellation race to get right.

mod blocking;
mod burst;
mod inbox;
mod jobs;
mod lanes;
mod local_server;
pub mod op;
mod output;
mod setting;
mod settings;

pub use blocking::Blocking;
pub use inbox::Inbox;
pub use lanes::{LoopLanes, next_job};
pub use local_server::LocalServer;
pub use op::Op;
pub use output::Output;
pub use setting::{Host, Setting};
pub use settings::Settings;

use std::sync::Arc;

pub use crate::cache::Load;
use crate::monitor::Outlet;
pub use crate::monitor::{Event, Journal, Kind as EventKind, Listener};
pub use crate::queue::Lane;
pub use crate::transaction::Attempts;
use crate::{Bloom, Command, Lock, Message, Reply, Scan, ScanOptions};
use crate::{
    Body, BodyKind, Client, ClientOptions, ConsumeOptions, Error, Guard, Outgoing, Queue, Result,
    SendOptions, Worker,
};

/// Makes a client for `url`, or else for `REDIS_URL`. Its events go to `journal`, marked with `number`.
pub fn client(
    url: Option<&str>,
    options: ClientOptions,
    journal: Arc<Journal>,
    number: u32,
) -> Result<Client> {
    Client::with_outlet(url, options, Outlet { journal, client: number })
}

/// Where a client's events go.
pub fn journal(client: &Client) -> &Journal {
    client.journal()
}

/// A transaction whose function the host runs: reads and writes, then [`op::conclude`], until that yields true.
pub type Transaction = Arc<Attempts>;

/// What a transaction is started from.
pub enum Owner<'a> {
    /// It commits if its reads are unchanged.
    Client(&'a Client),
    /// And only while the lock is held.
    Guard(&'a Guard),
    /// And with the message's ack.
    Message(&'a Message),
}

/// Starts a transaction.
pub fn transaction(owner: Owner<'_>, settings: Settings) -> Result<Transaction> {
    let start = match owner {
        Owner::Client(client) => client.commit_condition(),
        Owner::Guard(guard) => guard.commit_condition(),
        Owner::Message(message) => message.commit_condition(),
    };
    Attempts::new(start, settings.transaction()?).map(Arc::new)
}

/// A scan that operations can hold.
pub type SharedScan = Arc<tokio::sync::Mutex<Scan>>;

/// Starts a scan. `head` is its command up to the cursor.
pub fn scan(client: &Client, head: Command, options: ScanOptions) -> SharedScan {
    Arc::new(Scan::new(client, head, options).into())
}

/// Starts a worker whose lanes the host runs.
pub fn start_worker(
    queue: &Queue,
    options: &ConsumeOptions,
    batch_size: usize,
) -> Result<(Worker, Vec<Lane>)> {
    queue.start_worker(options, batch_size)
}

/// A body that the host's own encoder made, so it needs no checking.
pub fn body(kind: BodyKind, bytes: impl Into<bytes::Bytes>) -> Body {
    Body { kind, bytes: bytes.into() }
}

/// A body with its options, if it has any.
pub fn outgoing(body: Body, options: Option<SendOptions>) -> Outgoing {
    match options {
        Some(options) => Outgoing::new(body, options),
        None => body.into(),
    }
}

/// Refuses options that several messages cannot share.
pub fn shareable(options: Option<SendOptions>) -> Result<Option<SendOptions>> {
    if options.as_ref().is_some_and(|options| options.dedupe_key.is_some()) {
        return Err(Error::invalid(
            "one dedupe key for many messages would keep only the first: give each its own",
        ));
    }
    Ok(options)
}

/// A semaphore whose number of permits is among its options.
pub fn semaphore(client: &Client, name: &str, settings: Settings) -> Result<Lock> {
    let (permits, options) = settings.semaphore()?;
    client.semaphore_with(name, permits, options)
}

/// A Bloom filter whose capacity and error rate are options.
pub fn bloom(client: &Client, name: &str, settings: Settings) -> Result<Bloom> {
    let (capacity, error_rate) = settings.bloom()?;
    client.bloom(name, capacity, error_rate)
}

/// Whether a host must say who is acquiring it.
pub fn is_reentrant(lock: &Lock) -> bool {
    lock.options().reentrant
}

/// Runs a command that changes nothing on every primary, and returns each one's address and reply.
pub async fn call_on_primaries(client: &Client, command: Command) -> Result<Vec<(String, Result<Reply>)>> {
    let session = client.session()?;
    session.calls.discover().await?;
    let ask = async |slot| {
        (session.endpoint.node(slot).address().to_string(), session.calls.query(slot, &command).await)
    };
    Ok(futures_util::future::join_all(session.endpoint.shards().into_iter().map(ask)).await)
}

/// For a host that collects garbage, where losing a guard is a mistake.
pub fn warn_if_held(guard: &Guard) {
    if guard.held() {
        let name = guard.name();
        let message =
            format_args!("the guard of lock {name:?} was garbage-collected, so the lock is released");
        guard.monitor().report(EventKind::LockAbandoned, name, message);
    }
}

/// Turns a panic into an error that can cross into the host.
pub fn panicked(payload: &(dyn std::any::Any + Send)) -> Error {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    Error::internal("redkit panicked, which is a bug", text.unwrap_or("no message"))
}
