//! What the conductor saw. It reads its one clock before it gives an order and after it hears an answer, so
//! whatever a driver did lies between the two, however long the driver or the conductor was held up.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use crate::Fault;
use crate::check::Violation;

/// Since the run began.
pub type Time = Duration;
pub type Name = &'static str;

#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub from: Time,
    pub to: Time,
}

impl Span {
    pub fn meets(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }
}

/// What a caller was told of its call's effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// It had none.
    Refused,
    /// It may have one, now or later.
    Unknown,
}

/// A grant of one name. Its holders' weights must never add up to more than its capacity.
#[derive(Clone, Debug)]
pub struct Hold {
    pub name: Name,
    pub weight: u32,
    pub capacity: u32,
    pub fence: u64,
    /// The label that it waited under. A lock of several names has none, as it may join a line more than once.
    pub label: Option<u64>,
    pub acquire: Span,
    /// When it was last asked and said `held`. As that never turns true again, it was held all the while.
    pub held_until: Option<Time>,
}

/// A waiter that was seen in a lock's line on the server.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub name: Name,
    pub label: u64,
    /// From when it was certainly there, until it could have been taken for dead or have missed its turn.
    pub standing: Span,
}

/// One call that sent messages. Each message has a number of its own.
#[derive(Clone, Debug)]
pub struct Sending {
    pub queue: Name,
    pub numbers: Range<usize>,
    pub group: Option<Name>,
    pub delay: Duration,
    pub span: Span,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ack,
    Rollback,
    Retry,
    Dead,
}

/// One call of a handler, or one message received.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub queue: Name,
    pub numbers: Vec<usize>,
    pub span: Span,
    /// When it was last asked and said `held`.
    pub held_until: Option<Time>,
    /// What it was told to do with them while they were held, and when.
    pub verdict: Option<(Verdict, Time)>,
    /// Those for which the server confirmed that verdict.
    pub confirmed: Vec<usize>,
}

impl Delivery {
    /// When it was told to take its messages out of the queue, if it was.
    pub fn finished(&self) -> Option<Time> {
        self.verdict.filter(|(verdict, _)| matches!(verdict, Verdict::Ack | Verdict::Dead)).map(|(_, at)| at)
    }
}

/// A transaction that meant to move money. Its number is also that of its receipt, if it sent one.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub number: usize,
    pub from: usize,
    pub to: usize,
    pub amount: i64,
    pub has_receipt: bool,
    pub span: Span,
    pub outcome: Outcome,
}

/// A key that one caller adds `step` to, again and again.
#[derive(Clone, Debug, Default)]
pub struct Counter {
    pub key: String,
    pub step: i64,
    pub span: Span,
    pub replies: Vec<i64>,
    /// How many more additions may have run.
    pub unknown: i64,
    /// Its value at the end of the run.
    pub stored: i64,
}

/// What the servers held at the end.
#[derive(Debug, Default)]
pub struct Remains {
    pub dead_letters: Vec<usize>,
    pub balances: Vec<i64>,
    /// How often each transfer was committed, and how often its receipt was.
    pub ledger: HashMap<usize, i64>,
    pub paid: HashMap<usize, i64>,
    /// For each lock, the fences of the guards that committed, in order of commit. A sharer's is negative.
    pub commits: Vec<(Name, Vec<i64>)>,
    /// redkit's own keys, with their time to live if they have one.
    pub keys: Vec<(String, Option<Duration>)>,
}

#[derive(Debug, Default)]
pub struct History {
    pub faults: Vec<(Fault, Span)>,
    /// Each time that a replica took over: from when it was known to have all earlier writes, until the old
    /// primary followed it.
    pub failovers: Vec<Span>,
    /// The times when the queue that has one consumer may have had two.
    pub handovers: Vec<Span>,
    pub holds: Vec<Hold>,
    pub sightings: Vec<Sighting>,
    pub sendings: Vec<Sending>,
    pub deliveries: Vec<Delivery>,
    pub transfers: Vec<Transfer>,
    /// The balances that each transaction which only read them all returned on.
    pub audits: Vec<(Time, Vec<i64>)>,
    pub counters: Vec<Counter>,
    /// How many calls failed, by kind.
    pub errors: BTreeMap<String, usize>,
    /// What needs no second look, such as a call that hung.
    pub mishaps: Vec<Violation>,
    pub remains: Remains,
}

impl History {
    pub fn meets_failover(&self, span: Span) -> bool {
        self.failovers.iter().any(|failover| failover.meets(span))
    }
}
