//! Options that a dynamic language passes by name. A wrong name, type or value gets an error that says so.

use std::time::Duration;

use bytes::Bytes;

use super::{Host, Setting};
use crate::queue::Integers;
use crate::{
    Bloom, CacheOptions, ClientOptions, Command, ConsumeOptions, Error, LockOptions, QueueOptions,
    RateOptions, Result, ScanOptions, SendOptions, SubscribeOptions, TransactionOptions,
};

/// Options by name.
pub struct Settings {
    host: Host,
    given: Vec<(String, Setting)>,
    known: Vec<&'static str>,
}

impl Settings {
    /// Leave out what the host has as nothing.
    pub fn new(host: Host, given: Vec<(String, Setting)>) -> Self {
        Self { host, given, known: Vec::new() }
    }

    fn spelled(&self, name: &str) -> String {
        match (self.host, name.split_once('_')) {
            (Host::JavaScript, Some((head, tail))) => {
                [head, &tail[..1].to_uppercase(), &self.spelled(&tail[1..])].concat()
            }
            _ => name.into(),
        }
    }

    fn take<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Setting, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.given.is_empty() {
            return Ok(None);
        }
        self.known.push(name);
        let name = self.spelled(name);
        let found = self.given.iter().position(|(given, _)| *given == name);
        found.map(|index| read(self.given.swap_remove(index).1, &name)).transpose()
    }

    fn duration(&mut self, name: &'static str) -> Result<Option<Duration>> {
        let host = self.host;
        self.take(name, |value, name| value.duration(name, host))
    }

    fn count<T: TryFrom<u64>>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.take(name, |value, name| value.count(name))
    }

    fn integers(&self) -> Option<Integers> {
        match self.host {
            Host::Python => Some(Integers::Exact),
            Host::JavaScript => Some(Integers::Doubles),
            Host::C => None,
        }
    }

    fn number(&mut self, name: &'static str) -> Result<Option<f64>> {
        self.take(name, |value, name| {
            if let Setting::Number(number) = value { Ok(number) } else { value.wrong(name, "a number") }
        })
    }

    fn finish<T>(self, options: T) -> Result<T> {
        let Some((unknown, _)) = self.given.first() else { return Ok(options) };
        let known: Vec<_> = self.known.iter().map(|name| self.spelled(name)).collect();
        Err(Error::invalid(format!("unknown option {unknown:?}; the options are {}", known.join(", "))))
    }

    /// Reads a client's options.
    pub fn client(mut self) -> Result<ClientOptions> {
        let default = ClientOptions::default();
        let options = ClientOptions {
            namespace: self.take("namespace", Setting::text)?.unwrap_or(default.namespace),
            timeout: self.duration("timeout")?.unwrap_or(default.timeout),
            allow_eviction: self
                .take("allow_eviction", |value, name| value.flag(name))?
                .unwrap_or(default.allow_eviction),
            pool_size: self.count("pool_size")?.unwrap_or(default.pool_size),
            pool_idle: self.count("pool_idle")?.unwrap_or(default.pool_idle),
            pool_wait: self.duration("pool_wait")?.unwrap_or(default.pool_wait),
            replicas: self.count("replicas")?,
            warn_after: self.duration("warn_after")?.unwrap_or(default.warn_after),
        };
        self.finish(options)
    }

    /// Reads a semaphore's number of permits, and its options.
    pub(super) fn semaphore(mut self) -> Result<(usize, LockOptions)> {
        let (permits, weight) = (self.count("permits")?, self.count("weight")?);
        let options = self.lock()?.weight(weight.unwrap_or(1));
        Ok((permits.ok_or_else(|| Error::invalid("a semaphore needs its number of permits"))?, options))
    }

    /// Reads a lock's options.
    pub fn lock(mut self) -> Result<LockOptions> {
        if self.given.iter().any(|(name, _)| name == "timeout") {
            return Err(Error::invalid(
                "a lock has no timeout, as the word means two things: pass lease for how long it outlives a \
                 dead holder, or wait for how long to wait for it",
            ));
        }
        let options = LockOptions {
            lease: self.duration("lease")?.unwrap_or(LockOptions::default().lease),
            wait: self.duration("wait")?,
            max_hold: self.duration("max_hold")?,
            holder: self.take("holder", Setting::text)?,
            weight: 1,
            reentrant: self.take("reentrant", |value, name| value.flag(name))?.unwrap_or_default(),
        };
        self.finish(options)
    }

    /// Reads a queue's options.
    pub fn queue(mut self) -> Result<QueueOptions> {
        let default = QueueOptions::default();
        let options = QueueOptions {
            lease: self.duration("lease")?.unwrap_or(default.lease),
            max_attempts: self.count("max_attempts")?.unwrap_or(default.max_attempts),
            backoff: self.duration("backoff")?.unwrap_or(default.backoff),
            max_backoff: self.duration("max_backoff")?.unwrap_or(default.max_backoff),
            max_rollbacks: self.count("max_rollbacks")?,
            max_length: self.count("max_length")?,
            rate_limit: match (self.count("rate_limit")?, self.duration("rate_period")?) {
                (None, Some(_)) => return Err(Error::invalid("a rate period needs a rate limit")),
                (limit, per) => limit.map(|limit| (limit, per.unwrap_or(Duration::from_secs(1)))),
            },
            dead_retention: self.duration("dead_retention")?,
            partitions: self.count("partitions")?.unwrap_or(default.partitions),
            integers: self.integers(),
        };
        self.finish(options)
    }

    /// Reads a cache's options.
    pub fn cache(mut self, bloom: Option<Bloom>) -> Result<CacheOptions> {
        let default = CacheOptions::default();
        let options = CacheOptions {
            ttl: self.duration("ttl")?.unwrap_or(default.ttl),
            jitter: self.number("jitter")?.unwrap_or(default.jitter),
            stale: self.duration("stale")?.unwrap_or(default.stale),
            miss_ttl: self.duration("miss_ttl")?.unwrap_or(default.miss_ttl),
            wait: self.duration("wait")?,
            max_load: self.duration("max_load")?.unwrap_or(default.max_load),
            bloom,
            integers: self.integers(),
        };
        self.known.push("bloom");
        self.finish(options)
    }

    /// Reads a Bloom filter's capacity and error rate.
    pub(super) fn bloom(mut self) -> Result<(usize, f64)> {
        let (capacity, error_rate) = (self.count("capacity")?, self.number("error_rate")?.unwrap_or(0.01));
        let capacity =
            self.finish(capacity)?.ok_or_else(|| Error::invalid("a Bloom filter needs its capacity"))?;
        Ok((capacity, error_rate))
    }

    /// Reads a rate limiter's options.
    pub fn rate(mut self) -> Result<RateOptions> {
        let (limit, per, burst) = (self.count("limit")?, self.duration("per")?, self.count("burst")?);
        let limit = self.finish(limit)?.ok_or_else(|| Error::invalid("a rate limiter needs its limit"))?;
        Ok(RateOptions::new(limit, per.unwrap_or(Duration::from_secs(1))).burst(burst.unwrap_or(limit)))
    }

    /// Reads a send's options, if there are any.
    pub fn send(mut self) -> Result<Option<SendOptions>> {
        if self.given.is_empty() {
            return Ok(None);
        }
        let host = self.host;
        let priority =
            |value: Setting, name: &str| value.count(name).or_else(|_| value.wrong(name, "from 0 to 9"));
        let options = SendOptions {
            delay: self.duration("delay")?,
            at: self.take("at", |value, name| value.time(name, host))?,
            priority: self.take("priority", priority)?.unwrap_or(0),
            group: self.take("group", Setting::text)?,
            dedupe_key: self.take("dedupe_key", Setting::text)?,
            dedupe_window: self.duration("dedupe_window")?,
            headers: self.take("headers", Setting::pairs)?.unwrap_or_default(),
            wait: self.duration("wait")?.unwrap_or_default(),
        };
        self.finish(Some(options))
    }

    /// Reads options that every message of a `send_many` shares.
    pub fn send_each(self) -> Result<Option<SendOptions>> {
        super::shareable(self.send()?)
    }

    /// Reads a transaction's options.
    pub fn transaction(mut self) -> Result<TransactionOptions> {
        let default = TransactionOptions::default();
        let options = TransactionOptions {
            max_attempts: self.count("max_attempts")?.unwrap_or(default.max_attempts),
            timeout: self.duration("timeout")?.unwrap_or(default.timeout),
        };
        self.finish(options)
    }

    /// Reads a subscription's options. Its channels and patterns are the arguments of two commands.
    pub fn subscribe(mut self, channels: &Command, patterns: &Command) -> Result<SubscribeOptions> {
        let [channels, patterns] =
            [channels, patterns].map(|names| names.args().map(Bytes::copy_from_slice).collect());
        let buffer = self.count("buffer")?.unwrap_or(SubscribeOptions::default().buffer);
        self.finish(SubscribeOptions { channels, patterns, buffer })
    }

    /// Reads a scan's options.
    pub fn scan(mut self, pattern: &Command) -> Result<ScanOptions> {
        let pattern = pattern.args().next().map(Bytes::copy_from_slice);
        let options =
            ScanOptions { pattern, count: self.count("count")?, key_type: self.take("type", Setting::text)? };
        self.finish(options)
    }

    /// Reads a worker's options, and the batch size if its handler takes batches.
    pub fn consume(mut self, batches: bool) -> Result<(ConsumeOptions, usize)> {
        let options = ConsumeOptions {
            concurrency: self.count("concurrency")?.unwrap_or(ConsumeOptions::default().concurrency),
            time_limit: self.duration("time_limit")?,
        };
        let batch_size = if batches { self.count("batch_size")?.unwrap_or(100) } else { 1 };
        self.finish((options, batch_size))
    }
}
