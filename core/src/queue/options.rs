//! Settings for queues, sends and workers, with their defaults and bounds.

#![expect(missing_docs, reason = "each builder method sets the field of its name")]

use std::time::{Duration, SystemTime};

use super::{Body, Integers};
use crate::limits::{self, MAX_CONCURRENCY, MAX_DURATION, MIN_LEASE};
use crate::{Error, Result};

const MAX_BATCH: usize = 1000;
const MAX_RATE: usize = 1_000_000;
/// A group, a dedupe key and headers travel through the server's Lua with the message.
const MAX_LABEL_BYTES: usize = 16 * 1024;

/// Settings for a [`Queue`](super::Queue). All but `max_length` and `partitions` act where messages are consumed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueueOptions {
    /// How long messages stay with a consumer that has died. A live one renews it. Default: 30 s.
    pub lease: Duration,
    /// A message is dead after this many failed attempts. Default: 10.
    pub max_attempts: u32,
    /// The delay before the first retry. It doubles each time, less up to a quarter at random. Default: 1 s.
    pub backoff: Duration,
    /// The longest delay between retries. Default: 10 minutes.
    pub max_backoff: Duration,
    /// A message is dead when it is rolled back more often than this. Default: no bound.
    pub max_rollbacks: Option<u32>,
    /// Sends fail or wait while this many messages are waiting. Default: no bound.
    pub max_length: Option<usize>,
    /// At most this many deliveries in any such period, over all consumers that set it. Default: no bound.
    pub rate_limit: Option<(usize, Duration)>,
    /// Workers delete dead letters older than this. Default: they are kept.
    pub dead_retention: Option<Duration>,
    /// Spreads the queue over this many slots, and so over a Cluster's shards. Senders must agree on it.
    /// Default: 1.
    pub partitions: usize,
    /// Set by a binding whose language parses JSON numbers for its handlers.
    pub(crate) integers: Option<Integers>,
}

impl Default for QueueOptions {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(30),
            max_attempts: 10,
            backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(600),
            max_rollbacks: None,
            max_length: None,
            rate_limit: None,
            dead_retention: None,
            partitions: 1,
            integers: None,
        }
    }
}

impl QueueOptions {
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    pub fn backoff(self, backoff: Duration) -> Self {
        Self { backoff, ..self }
    }

    pub fn max_backoff(self, max_backoff: Duration) -> Self {
        Self { max_backoff, ..self }
    }

    pub fn max_rollbacks(self, max_rollbacks: u32) -> Self {
        Self { max_rollbacks: Some(max_rollbacks), ..self }
    }

    pub fn max_length(self, max_length: usize) -> Self {
        Self { max_length: Some(max_length), ..self }
    }

    pub fn rate_limit(self, limit: usize, per: Duration) -> Self {
        Self { rate_limit: Some((limit, per)), ..self }
    }

    pub fn dead_retention(self, dead_retention: Duration) -> Self {
        Self { dead_retention: Some(dead_retention), ..self }
    }

    pub fn partitions(self, partitions: usize) -> Self {
        Self { partitions, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        limits::duration("lease", self.lease, MIN_LEASE)?;
        limits::count("max_attempts", self.max_attempts as usize, u32::MAX as usize)?;
        limits::duration("backoff", self.backoff, Duration::ZERO)?;
        limits::duration("max_backoff", self.max_backoff, Duration::ZERO)?;
        self.max_length.map(|length| limits::count("max_length", length, u32::MAX as usize)).transpose()?;
        self.dead_retention.map(|age| limits::duration("dead_retention", age, MIN_LEASE)).transpose()?;
        if let Some((limit, per)) = self.rate_limit {
            limits::count("rate_limit", limit, MAX_RATE)?;
            limits::duration("rate_limit's period", per, Duration::from_millis(1))?;
        }
        Ok(())
    }

    /// The delay after `failures` failed attempts.
    pub(super) fn delay_after(&self, failures: u32) -> Duration {
        let doubled = self.backoff.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
        doubled.min(self.max_backoff).mul_f64(1.0 - fastrand::f64() / 4.0)
    }
}

/// Settings for one message.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SendOptions {
    /// Deliver it no sooner than this long after it reaches the server.
    pub delay: Option<Duration>,
    /// Deliver it no sooner than this, by the server's clock.
    pub at: Option<SystemTime>,
    /// From 0, the default, to 9. Higher goes first.
    pub priority: u8,
    /// One group's messages run one at a time, in the order they were sent.
    pub group: Option<String>,
    /// While a message with this key is waiting or running, another send returns that one's id.
    pub dedupe_key: Option<String>,
    /// The key also holds for this long after the send, even if the message is done.
    pub dedupe_window: Option<Duration>,
    /// Text that travels with the message, such as a trace's context.
    pub headers: Vec<(String, String)>,
    /// How long to wait for room in a queue that has reached its `max_length`. Default: not at all.
    pub wait: Duration,
}

impl SendOptions {
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay: Some(delay), ..self }
    }

    pub fn at(self, at: SystemTime) -> Self {
        Self { at: Some(at), ..self }
    }

    pub fn priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    pub fn dedupe_key(self, dedupe_key: impl Into<String>) -> Self {
        Self { dedupe_key: Some(dedupe_key.into()), ..self }
    }

    pub fn dedupe_window(self, dedupe_window: Duration) -> Self {
        Self { dedupe_window: Some(dedupe_window), ..self }
    }

    /// Adds one header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// `at`, as time since 1970.
    pub(super) fn since_epoch(&self) -> Option<Duration> {
        self.at.map(|at| at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }

    pub(super) fn label_bytes(&self) -> usize {
        let headers = self.headers.iter().flat_map(|(name, value)| [name, value]);
        headers.chain(&self.group).chain(&self.dedupe_key).map(|text| text.len() + 1).sum()
    }

    fn check(&self) -> Result<()> {
        self.delay.map(|delay| limits::duration("delay", delay, Duration::ZERO)).transpose()?;
        self.dedupe_window
            .map(|window| limits::duration("dedupe_window", window, Duration::ZERO))
            .transpose()?;
        self.group.as_deref().map(|group| limits::name("group", group)).transpose()?;
        self.dedupe_key.as_deref().map(|key| limits::name("dedupe_key", key)).transpose()?;
        let fault = if self.priority > 9 {
            format!("priority must be from 0 to 9, not {}", self.priority)
        } else if self.delay.is_some() && self.at.is_some() {
            "give either delay or at, not both".into()
        } else if self.since_epoch().is_some_and(|at| at > MAX_DURATION * 2) {
            "at must be before the year 2169".into()
        } else if self.dedupe_window.is_some() && self.dedupe_key.is_none() {
            "dedupe_window needs a dedupe_key".into()
        } else if self.label_bytes() > MAX_LABEL_BYTES {
            format!("headers, group and dedupe_key must together be under {MAX_LABEL_BYTES} bytes")
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }
}

/// A message to send: a body, or a body and its [`SendOptions`].
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub(super) body: Body,
    pub(super) options: Option<Box<SendOptions>>,
}

impl<B: Into<Body>> From<B> for Outgoing {
    fn from(body: B) -> Self {
        Self { body: body.into(), options: None }
    }
}

impl Outgoing {
    /// A body with settings of its own.
    pub fn new(body: impl Into<Body>, options: SendOptions) -> Self {
        Self { body: body.into(), options: Some(Box::new(options)) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.body.check_size()?;
        self.options.as_deref().map_or(Ok(()), SendOptions::check)
    }
}

/// Settings for a [`Worker`](super::Worker).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConsumeOptions {
    /// How many handlers run at once. Default: 1, which keeps the queue's order.
    pub concurrency: usize,
    /// A handler that runs for longer is signalled, and its attempt has failed. Default: no bound.
    pub time_limit: Option<Duration>,
}

impl Default for ConsumeOptions {
    fn default() -> Self {
        Self { concurrency: 1, time_limit: None }
    }
}

impl ConsumeOptions {
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit: Some(time_limit), ..self }
    }

    pub(super) fn check(&self, batch_size: usize) -> Result<()> {
        limits::count("concurrency", self.concurrency, MAX_CONCURRENCY)?;
        limits::count("batch_size", batch_size, MAX_BATCH)?;
        limits::count("concurrency times batch_size", self.concurrency * batch_size, MAX_CONCURRENCY)?;
        self.time_limit
            .map(|limit| limits::duration("time_limit", limit, Duration::from_millis(1)))
            .transpose()?;
        Ok(())
    }
}
