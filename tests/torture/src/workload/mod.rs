//! The calls that the drivers are made to do. Every driver takes every part.
//!
//! The workload's own keys have `:data:` in their names. Any other key is redkit's.

mod actor;
pub mod bank;
mod consumers;
mod counters;
mod locks;
pub mod queues;

use std::sync::Arc;
use std::time::Duration;

use actor::Actor;
use fastrand::Rng;
use redkit::{Command, Commands, Reply, Result};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::check::Promise;
use crate::plan::PATIENCE;
use crate::run::{Phase, Run};

/// The hash tags that the workload uses. On a Cluster, each primary starts with two.
const TAGS: [&str; 6] = ["a", "b", "c", "d", "f", "g"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Mutexes,
    /// A read-write lock and a semaphore.
    SharedLocks,
    /// Locks of several names, beside mutexes of the same.
    MultiLocks,
    /// Batches of messages, some large, delayed or urgent.
    Bulk,
    /// Groups that all drivers send to and consume.
    Groups,
    /// Both of those on queues with partitions.
    Partitions,
    /// A queue with one consumer at a time, which shows the order of delivery.
    Ordered,
    /// Messages with dedupe keys, taken by `receive`.
    Received,
    /// Transfers between accounts, audits of them, and receipts that are paid with their ack.
    Bank,
    /// Commands and pipelines.
    Counters,
}

impl Work {
    pub const ALL: [Self; 10] = [
        Self::Mutexes,
        Self::SharedLocks,
        Self::MultiLocks,
        Self::Bulk,
        Self::Groups,
        Self::Partitions,
        Self::Ordered,
        Self::Received,
        Self::Bank,
        Self::Counters,
    ];

    /// Text that marks each kind of request that it makes.
    pub(crate) fn needles(self) -> &'static [&'static str] {
        match self {
            Self::Mutexes => &["busy:line", ":slow", "tried:line", ":commits"],
            Self::SharedLocks => &[":rw", ":permits", "permits:data"],
            Self::MultiLocks => &["one:line", "two:line", "three:line"],
            Self::Bulk => &["bulk:claims", ":outbox"],
            Self::Groups => &["groups:claims", ":groups"],
            Self::Partitions => &["spread#3:", "groups#3:", "/3/claims", "/3/receipt"],
            Self::Ordered => &["ordered:claims", ":ordered"],
            Self::Received => &["received:claims", "received:dedupe"],
            Self::Bank => &["WATCH", ":ledger", ":paid"],
            Self::Counters => &["INCRBY"],
        }
    }
}

/// The running actors.
#[derive(Default)]
pub struct Cast {
    /// These stop when draining begins.
    callers: JoinSet<()>,
    consumers: JoinSet<()>,
}

/// Returns once every driver has made every kind of call.
pub async fn start(run: &Arc<Run>, mut random: Rng) -> Cast {
    let mut cast = Cast::default();
    bank::open_accounts(run).await.unwrap();
    for work in &run.plan.work {
        let seats = 0..run.plan.drivers.len();
        let mut actors: Vec<_> =
            seats.map(|seat| Actor { run: run.clone(), seat, random: random.fork() }).collect();
        match work {
            Work::Mutexes => locks::start(&locks::MUTEXES, actors, &mut cast),
            Work::SharedLocks => locks::start(&locks::SHARED, actors, &mut cast),
            Work::MultiLocks => locks::start(&locks::SEVERAL, actors, &mut cast),
            Work::Bulk => queues::start(&queues::BULK, actors, &mut cast),
            Work::Groups => queues::start(&queues::GROUPS, actors, &mut cast),
            Work::Partitions => {
                queues::start(&queues::SPREAD, actors.iter_mut().map(Actor::fork).collect(), &mut cast);
                queues::start(&queues::SPREAD_GROUPS, actors, &mut cast);
            }
            Work::Ordered => queues::start(&queues::ORDERED, actors, &mut cast),
            Work::Received => queues::start(&queues::RECEIVED, actors, &mut cast),
            Work::Bank => bank::start(actors, &mut cast),
            Work::Counters => counters::start(actors, &mut cast),
        }
    }
    await_progress(run).await;
    cast
}

/// Asks what is amiss, and by how much, until nothing is. A slow machine is no violation, so it gives up only
/// when things have got no better for as long as `patience`.
async fn patiently(patience: Duration, mut amiss: impl AsyncFnMut() -> Vec<(String, u64)>) -> Vec<String> {
    let (mut least, mut improved) = (u64::MAX, Instant::now());
    loop {
        let (found, amounts): (Vec<_>, Vec<_>) = amiss().await.into_iter().unzip();
        if amounts.iter().sum::<u64>() < least {
            (least, improved) = (amounts.iter().sum(), Instant::now());
        }
        if found.is_empty() || improved.elapsed() >= patience {
            return found;
        }
        sleep(Duration::from_millis(100)).await;
    }
}

async fn await_progress(run: &Run) {
    let since = run.now();
    let stuck = async || {
        let progress = run.progress.lock().unwrap();
        let stuck = progress.iter().filter(|&(_, &last)| last < since);
        stuck
            .map(|(&(seat, call), _)| {
                (format!("{} gets nowhere with {call}", run.plan.drivers[seat].name), 1)
            })
            .collect()
    };
    patiently(PATIENCE, stuck).await.into_iter().for_each(|detail| run.mishap(Promise::Recovery, detail));
}

/// Lets the work recover and drain, and records what is then on the servers.
pub async fn finish(run: &Run, cast: Cast) {
    await_progress(run).await;
    run.phase.send_replace(Phase::Draining);
    cast.callers.join_all().await;
    let undrained = patiently(run.plan.patience, async || queues::undrained(run).await.unwrap()).await;
    undrained.into_iter().for_each(|detail| run.mishap(Promise::Drain, detail));
    // A worker that stops closes a partitioned queue, if that has no dead letters either.
    queues::take_dead_letters(run).await.unwrap();
    run.phase.send_replace(Phase::Over);
    cast.consumers.join_all().await;

    locks::read_commits(run).await.unwrap();
    bank::read_books(run).await.unwrap();
    counters::read_totals(run).await.unwrap();
    run.observer.delete_matching("*:data:*").await.unwrap();
    // The clients are still connected. Their last clean-ups may be on the way.
    let lasting = async || {
        let keys = remaining_keys(run).await.unwrap();
        let lasting = keys.iter().filter(|(_, ttl)| ttl.is_none()).map(|(key, _)| (key.clone(), 1)).collect();
        run.history().remains.keys = keys;
        lasting
    };
    patiently(run.plan.patience, lasting).await;
}

async fn remaining_keys(run: &Run) -> Result<Vec<(String, Option<Duration>)>> {
    let mut keys = Vec::new();
    let listed = run.observer.call(Command::new("KEYS").arg("*")).await?;
    for key in listed.as_array().unwrap().iter().filter_map(Reply::as_str) {
        let ttl = run.observer.pttl(key).await?;
        if ttl != -2 {
            keys.push((key.into(), u64::try_from(ttl).ok().map(Duration::from_millis)));
        }
    }
    Ok(keys)
}
