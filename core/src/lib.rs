//! Distributed locks and a reliable message queue on Redis and Valkey.
//!
//! ```no_run
//! # async fn example() -> redkit::Result<()> {
//! let client = redkit::connect("redis://localhost").await?;
//!
//! let guard = client.lock("lock:order:42")?.acquire().await?;
//! client.queue("emails")?.send("order 42 has shipped").await?;
//! guard.release().await?;
//! # Ok(())
//! # }
//! ```
//!
//! Calls run on the caller's Tokio runtime. Renewals and clean-up run on one background thread per
//! client, so a busy runtime cannot cost a lock.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod allowance;
mod bloom;
mod cache;
mod client;
mod command;
mod connection;
mod error;
mod fork;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod keeper;
mod keys;
mod lease;
mod limiter;
mod limits;
mod lock;
mod monitor;
mod pack;
mod pipeline;
mod pubsub;
mod queue;
#[cfg(feature = "seam")]
pub mod seam;
mod session;
mod transaction;

pub use bloom::Bloom;
pub use cache::{Cache, CacheOptions};
pub use client::{Client, ClientOptions, connect};
pub use command::{Arg, Commands, FromReply, Scan, ScanOptions, Value};
pub use connection::{Command, Reply};
pub use error::{Error, ErrorKind, Result};
pub use limiter::{Admission, RateLimiter, RateOptions};
pub use lock::{Guard, Lock, LockKind, LockOptions, LockOwner, LockState, Party, RwLock};
pub use monitor::Counters;
pub use pipeline::Pipeline;
pub use pubsub::{Event, Published, SubscribeOptions, Subscription};
pub use queue::{
    Activity, Body, BodyKind, ConsumeOptions, Death, Failure, Health, Message, MessageId, Outgoing, Queue,
    QueueOptions, SendOptions, Snapshot, Stats, Worker, WorkerState,
};
pub use transaction::{Reads, TransactionOptions, Writes};

/// Locks a mutex whose critical sections are too short and plain to leave it inconsistent.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Sleeps until `at`, or for ever without it.
async fn sleep_until(at: Option<tokio::time::Instant>) {
    match at {
        Some(at) => tokio::time::sleep_until(at).await,
        None => std::future::pending().await,
    }
}

/// Property tests run on a fixed seed, so that a failure can be reproduced.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
