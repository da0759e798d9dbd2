//! What locks and queues need to know about a node: its clock, whether it evicts keys, and its replicas.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{Command, Endpoint, Node, Reply, Request, Router, Slot};
use crate::lease::Moment;
use crate::monitor::Kind;
use crate::{Error, ErrorKind, Result, locked};

/// How far a server's clock may step back, or lag the one that it replaces, without breaking a promise.
/// `fence.lua` has it too.
const CLOCK_BOUND: Duration = Duration::from_secs(5);
const REFRESH: Duration = Duration::from_secs(4);
/// For a primary that can fail over and has no replica, since one is likely on its way.
const EAGER_REFRESH: Duration = Duration::from_secs(1);
/// How long after a refresh is due others may still take it that a primary has no replica.
const GRACE: Duration = Duration::from_secs(1);
/// A replica reports each second. One that has not for this many has vanished.
const MAX_LAG_SECONDS: u64 = 2;

/// What a feature keeps on the server.
#[derive(Clone, Copy)]
pub enum Keeps {
    ExpiringKeys,
    LastingKeys,
}

#[derive(Clone, Copy, PartialEq)]
enum Evicts {
    Nothing,
    ExpiringKeys,
    AllKeys,
}

#[derive(Clone, Copy)]
pub struct Survey {
    server_millis: u64,
    /// When the reply came, which makes the estimate of the server's clock err on the early side.
    received: Moment,
    refresh_at: Moment,
    evicts: Evicts,
    /// How many replicas must have a write before it counts.
    pub replicas: usize,
    /// After this, a replica could have come and taken over unseen.
    pub(super) trusted_until: Moment,
}

/// What a server has turned out to lack. Each is logged once.
#[derive(Default)]
pub struct Notes {
    no_info: AtomicBool,
    no_wait: AtomicBool,
}

impl Survey {
    /// The server's time in milliseconds since 1970. The client's own calendar clock plays no part.
    pub fn server_now(&self) -> u64 {
        self.server_millis + self.received.elapsed().as_millis() as u64
    }

    pub(super) fn shows_it_alone(&self) -> bool {
        self.replicas == 0 && Moment::now() < self.trusted_until
    }

    fn endangers(&self, keeps: Keeps) -> bool {
        matches!((self.evicts, keeps), (Evicts::AllKeys, _) | (Evicts::ExpiringKeys, Keeps::ExpiringKeys))
    }
}

fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

fn eviction(info: &str) -> Option<Evicts> {
    Some(match (field(info, "maxmemory"), field(info, "maxmemory_policy")?) {
        (Some("0"), _) => Evicts::Nothing,
        (_, policy) if policy.starts_with("allkeys-") => Evicts::AllKeys,
        (_, policy) if policy.starts_with("volatile-") => Evicts::ExpiringKeys,
        _ => Evicts::Nothing,
    })
}

/// How many replicas are keeping up, and how many are still fetching their first copy.
fn replicas(info: &str) -> Option<(usize, usize)> {
    field(info, "connected_slaves")?;
    let listed = info.lines().filter(|line| line.starts_with("slave") && line.contains(",state="));
    let (online, syncing): (Vec<_>, Vec<_>) = listed.partition(|line| line.contains(",state=online"));
    let lag = |line: &str| {
        line.split(',').find_map(|part| part.strip_prefix("lag=")?.parse().ok()).unwrap_or(0_u64)
    };
    Some((online.iter().filter(|line| lag(line) <= MAX_LAG_SECONDS).count(), syncing.len()))
}

impl Endpoint {
    pub(super) fn forget_survey(&self, slot: Slot) {
        locked(&self.node(slot).survey).take();
    }

    /// How long the server keeps a record of a request: until no copy of it can still be in time.
    pub fn memory(&self) -> Duration {
        self.timeout + CLOCK_BOUND
    }

    /// Whether a write to this slot may not count until it has been confirmed.
    pub fn may_await_replicas(&self, slot: Slot) -> bool {
        locked(&self.node(slot).survey).is_none_or(|survey| !survey.shows_it_alone())
    }

    /// Says whether to go on without `WAIT`, which the server has refused.
    pub(super) fn do_without_wait(&self, refusal: &Error) -> bool {
        let able = self.options.replicas.is_none()
            && matches!(refusal.server_code(), Some("NOPERM" | "ERR"))
            && !refusal.message().contains("replica");
        if able && !self.notes.no_wait.swap(true, Ordering::Relaxed) {
            self.monitor.report(
                Kind::ServerUnsafe,
                &self.seed.address().to_string(),
                "the server refuses WAIT, so a failover can lose locks and messages that it had accepted",
            );
        }
        able
    }

    /// A primary that has lost sight of its replicas may itself be the one that is cut off, so it goes on
    /// alone only if those who could replace it see no replica either.
    async fn replicas_to_await(&self, node: &Node, info: &str, before: Option<Survey>) -> usize {
        if let Some(strict) = self.options.replicas {
            return strict;
        }
        let Some((live, syncing)) = replicas(info).filter(|_| !self.notes.no_wait.load(Ordering::Relaxed))
        else {
            return 0;
        };
        if live > 0 || before.is_some_and(|before| before.shows_it_alone()) {
            return live.min(1);
        }
        if self.is_managed() {
            let seen = if self.is_cluster() {
                self.replicas_by_cluster(node).await
            } else {
                self.replicas_by_sentinel().await
            };
            if !matches!(seen, Ok(Some(promotable)) if promotable <= syncing) {
                return 1;
            }
        }
        if before.is_some_and(|before| before.replicas > 0) {
            let address = node.address().to_string();
            let message =
                format!("{address} has lost its replicas; locks and messages now depend on it alone");
            self.monitor.report(Kind::ServerUnsafe, &address, message);
        }
        0
    }
}

impl Router {
    /// Asks a slot's node now.
    pub async fn survey(&self, slot: Slot) -> Result<Survey> {
        self.discover().await?;
        let (endpoint, node) = (&self.endpoint, self.endpoint.node(slot));
        let [memory, replication] =
            ["memory", "replication"].map(|section| Command::new("INFO").arg(section));
        let mut replies =
            self.read(slot, Request::of(&[&memory, &replication, &Command::new("TIME")])).await?;
        let (received, epoch, before) = (Moment::now(), node.epoch(), *locked(&node.survey));
        let server_millis = replies.pop().unwrap_or(Reply::Nil).into_result()?.parse(|time| {
            let [seconds, micros] = time.as_array()? else { return None };
            Some(seconds.as_count()? * 1000 + micros.as_count()? / 1000)
        })?;
        let info: String = replies.iter().filter_map(Reply::as_str).collect();
        if (eviction(&info).is_none() || replicas(&info).is_none())
            && !endpoint.notes.no_info.swap(true, Ordering::Relaxed)
        {
            endpoint.monitor.report(Kind::ServerUnsafe, &node.address().to_string(),
                "the server's INFO does not show its eviction policy or its replicas, so redkit cannot check the \
                 one, and waits for the other only if the client's replicas option is set"
            );
        }
        let evicts = eviction(&info).filter(|_| !endpoint.options.allow_eviction).unwrap_or(Evicts::Nothing);
        let replicas = endpoint.replicas_to_await(&node, &info, before).await;
        let fresh_for = if replicas == 0 && endpoint.is_managed() { EAGER_REFRESH } else { REFRESH };
        let (refresh_at, trusted_until) = (received + fresh_for, received + fresh_for + GRACE);
        let survey = Survey { server_millis, received, refresh_at, evicts, replicas, trusted_until };
        // What was learnt about a primary that has just been replaced must not count.
        let current = node.epoch() == epoch;
        *locked(&node.survey) = current.then_some(survey);
        Ok(if current {
            survey
        } else {
            Survey { replicas: replicas.max(endpoint.options.replicas.unwrap_or(1)), ..survey }
        })
    }

    pub async fn recent_survey(&self, slot: Slot) -> Result<Survey> {
        if let Some(survey) = &mut *locked(&self.endpoint.node(slot).survey) {
            let now = Moment::now();
            if now < survey.refresh_at {
                return Ok(*survey);
            }
            // Other callers go on with the old one meanwhile.
            survey.refresh_at = now + self.endpoint.timeout;
        }
        Box::pin(self.survey(slot)).await
    }

    pub async fn refuse_eviction(&self, slot: Slot, keeps: Keeps) -> Result<Survey> {
        let mut survey = self.recent_survey(slot).await?;
        if survey.endangers(keeps) {
            survey = Box::pin(self.survey(slot)).await?;
        }
        if survey.endangers(keeps) {
            let policy = if survey.evicts == Evicts::AllKeys { "allkeys-*" } else { "volatile-*" };
            let why = format!(
                "the server's maxmemory-policy is {policy}, so it may delete these keys when it is full; set \
                 the policy to noeviction, or accept the risk with the client's allow_eviction option"
            );
            return Err(Error::new(ErrorKind::UnsafeServer, why));
        }
        Ok(survey)
    }
}
