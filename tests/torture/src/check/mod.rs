//! Judges a history. It excuses only what docs/deployment.md says that a failover can do, and only there.

mod bank;
mod counters;
mod locks;
mod order;
mod queues;

use std::time::Duration;

use crate::history::History;

/// The longest that docs/format.md lets a key of an idle name live.
const MEMORY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// Those who say `held` at one time never weigh more than the lock's capacity.
    Exclusion,
    FencesGrow,
    ArrivalOrder,
    /// A guard's transaction commits only while the lock is that guard's.
    GuardedCommit,
    /// An accepted message is delivered until it is acked or dead.
    NoLoss,
    /// No message is finished twice.
    NoCopy,
    /// Nothing is delivered that was not sent, or whose send was refused, or before its time.
    NoPhantom,
    SendOrder,
    /// One group's messages run one at a time, in send order.
    GroupOrder,
    /// Transactions stand only on reads that were true together, so balances add up.
    Isolation,
    /// A commit applies as often as its caller was told, and with its send or its ack.
    CommitOnce,
    /// A command runs at most once, and its reply reaches its caller.
    CommandOnce,
    NoKeysLeft,
    /// No call hangs, and once the faults stop, all work goes on.
    Recovery,
    /// Once the producers stop too, the queues empty.
    Drain,
    /// No driver exits, and no call fails with an error that the faults do not explain.
    NoSurprise,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub promise: Promise,
    pub detail: String,
}

#[derive(Default)]
struct Findings(Vec<Violation>);

impl Findings {
    fn add(&mut self, promise: Promise, detail: String) {
        self.0.push(Violation { promise, detail });
    }
}

pub fn check(history: &History) -> Vec<Violation> {
    let mut found = Findings::default();
    locks::check(history, &mut found);
    queues::check(history, &mut found);
    bank::check(history, &mut found);
    counters::check(history, &mut found);
    for (key, ttl) in history.remains.keys.iter().filter(|(_, ttl)| ttl.is_none_or(|ttl| ttl > MEMORY)) {
        found.add(Promise::NoKeysLeft, format!("{key} is left, with a time to live of {ttl:?}"));
    }
    [history.mishaps.clone(), found.0].concat()
}
