//! What locks and queues need to know about a node: its clock, whether it evicts keys, and its replicas.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::quorum::{Quorum, Roll};
use super::{Command, Endpoint, Node, Reply, Request, Router, Slot};
use crate::lease::Moment;
use crate::monitor::Kind;
use crate::{Error, ErrorKind, Result, locked};

/// How far a server's clock may step back, or lag the one that it replaces, without breaking a promise.
/// `fence.lua` has it too.
const CLOCK_BOUND: Duration = Duration::from_secs(5);
const REFRESH: Duration = Duration::from_secs(4);
/// For a primary that can fail over and lacks a replica, since one is likely on its way.
const EAGER_REFRESH: Duration = Duration::from_secs(1);
/// How long after a refresh is due others may still go by the old count of replicas.
const GRACE: Duration = Duration::from_secs(1);
/// After this long, one more replica may have come, and taken over while the others still follow.
const ABSENCE: Duration = Duration::from_secs(15);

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
    pub(super) received: Moment,
    refresh_at: Moment,
    evicts: Evicts,
    quorum: Quorum,
    /// After this, a replica could have come and taken over unseen.
    trusted_until: Moment,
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

    /// How many replicas must have a write before it counts.
    pub(super) fn replicas(&self) -> usize {
        self.quorum.replicas
    }

    pub(super) fn is_trusted(&self) -> bool {
        Moment::now() < self.trusted_until
    }

    fn is_recent(&self) -> bool {
        self.is_trusted() || (self.replicas() > 0 && self.received.elapsed() < ABSENCE)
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
        locked(&self.node(slot).survey).is_none_or(|survey| survey.replicas() > 0 || !survey.is_trusted())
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

    async fn quorum(&self, node: &Node, info: &str, before: Option<Survey>) -> Quorum {
        let epoch = node.epoch();
        let roll = Roll::read(info).filter(|_| !self.notes.no_wait.load(Ordering::Relaxed));
        let (Some(roll), None) = (roll, self.options.replicas) else {
            return Quorum::of(self.options.replicas.unwrap_or(0));
        };
        let recent = before.filter(Survey::is_recent).map(|recent| recent.quorum);
        let mut quorum = Quorum::present(&roll, recent, self.is_managed());
        if self.is_managed() && recent.is_none_or(|recent| quorum.replicas < recent.replicas) {
            let (is_whole, asked) = (|known| quorum.is_whole(&roll, known), Moment::now());
            let heard = if self.is_cluster() {
                self.ask_cluster_about(node, is_whole).await
            } else {
                self.ask_sentinels_about_replicas(is_whole).await
            };
            let last_count = before.filter(|_| heard.is_err()).map(|before| Quorum::of(before.replicas()));
            quorum = quorum.judged(&roll, heard.unwrap_or_default(), recent.or(last_count), asked);
        }
        // The witnesses may have led to a new primary, of which this says nothing.
        if node.epoch() == epoch && before.is_some_and(|before| quorum.replicas < before.replicas()) {
            let address = node.address().to_string();
            let message = match quorum.replicas {
                0 => format!("{address} has lost its replicas; locks and messages now depend on it alone"),
                left => format!("{address} has a replica that is away or behind, and goes on with {left}"),
            };
            self.monitor.report(Kind::ServerUnsafe, &address, message);
        }
        quorum
    }
}

impl Router {
    /// Asks a slot's node now.
    pub async fn survey(&self, slot: Slot) -> Result<Survey> {
        self.discover().await?;
        let (endpoint, node) = (&self.endpoint, self.endpoint.node(slot));
        let epoch = node.epoch();
        let [memory, replication] =
            ["memory", "replication"].map(|section| Command::new("INFO").arg(section));
        let mut replies =
            self.read(slot, Request::of(&[&memory, &replication, &Command::new("TIME")])).await?;
        let (received, before) = (Moment::now(), *locked(&node.survey));
        let server_millis = replies.pop().unwrap_or(Reply::Nil).into_result()?.parse(|time| {
            let [seconds, micros] = time.as_array()? else { return None };
            Some(seconds.as_count()? * 1000 + micros.as_count()? / 1000)
        })?;
        let info: String = replies.iter().filter_map(Reply::as_str).collect();
        if (eviction(&info).is_none() || Roll::read(&info).is_none())
            && !endpoint.notes.no_info.swap(true, Ordering::Relaxed)
        {
            endpoint.monitor.report(Kind::ServerUnsafe, &node.address().to_string(),
                "the server's INFO does not show its eviction policy or its replicas, so redkit cannot check the \
                 one, and waits for the other only if the client's replicas option is set"
            );
        }
        let evicts = eviction(&info).filter(|_| !endpoint.options.allow_eviction).unwrap_or(Evicts::Nothing);
        let quorum = endpoint.quorum(&node, &info, before).await;
        let fresh_for = if endpoint.is_managed() && quorum.expects_more() { EAGER_REFRESH } else { REFRESH };
        let (refresh_at, trusted_until) = (received + fresh_for, received + fresh_for + GRACE);
        let survey = Survey { server_millis, received, refresh_at, evicts, quorum, trusted_until };
        // What was learnt about a primary that has just been replaced must not count.
        *locked(&node.survey) = (node.epoch() == epoch).then_some(survey);
        Ok(survey)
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
