//! The lock's three state changes, each one script.

use std::sync::Arc;
use std::time::Duration;

use super::wakeup::CHANNELS;
use super::{LockKind, Spec};
use crate::connection::{Answer, Durability, Invocation, Router, Script, script};
use crate::keys::Name;
use crate::pack::List;
use crate::session::Session;
use crate::{Command, Reply, Result};

#[rustfmt::skip]
mod lua {
    use super::script;

    script!(pub ACQUIRE_SOLE = "lua/fence.lua", { in_full: "lua/parties.lua", "lua/terms.lua", "lua/sole.lua", "lua/line.lua", "lua/acquire.lua" }, "lua/acquire_mutexes.lua");
    script!(pub RELEASE_SOLE = { in_full: "lua/parties.lua", "lua/fence.lua", "lua/terms.lua", "lua/sole.lua", "lua/line.lua", "lua/release.lua" }, "lua/release_mutexes.lua");
    script!(pub RENEW_SOLE = "lua/holder.lua", "lua/sole.lua", "lua/renew.lua");
    script!(pub ACQUIRE_SHARED = "lua/parties.lua", "lua/fence.lua", "lua/terms.lua", "lua/layout.lua", "lua/acquire_free_shared.lua", "lua/shared.lua", "lua/line.lua", "lua/acquire.lua");
    script!(pub RELEASE_SHARED = "lua/parties.lua", "lua/layout.lua", "lua/release_free_shared.lua", "lua/fence.lua", "lua/terms.lua", "lua/shared.lua", "lua/line.lua", "lua/release.lua");
    script!(pub RENEW_SHARED = "lua/holder.lua", "lua/layout.lua", "lua/shared.lua", "lua/renew.lua");
}

/// Lua that defines `holds_lock`, for a transaction's commit.
macro_rules! proof_lua {
    () => {
        include_str!("../lock/lua/proof.lua")
    };
}
pub(crate) use proof_lua;

/// One acquire's identity, from its first request to its release.
pub struct Contender {
    pub session: Arc<Session>,
    pub spec: Arc<Spec>,
    pub number: u64,
    /// `<session>:<number>`.
    key: String,
}

pub enum Acquired {
    Granted { fence: u64 },
    Busy,
    InLine { place: u64, free_in: Option<Duration> },
}

pub enum Renewed {
    Extended,
    Revoked,
    Gone,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Acquire,
    /// `bury` leaves a tombstone against a late acquire.
    Release {
        bury: bool,
    },
}

/// A contender, and for an acquire, its heartbeat's number and its place in line.
pub type Party<'a> = (&'a Contender, [u64; 2]);

impl Change {
    fn invoke<'a>(
        self,
        session: &Session,
        spec: &Spec,
        parties: impl Iterator<Item = Party<'a>> + Clone,
        deadline: u64,
    ) -> Invocation<'static> {
        let script: &'static Script = match (self, spec.kind) {
            (Self::Acquire, LockKind::Mutex) => &lua::ACQUIRE_SOLE,
            (Self::Acquire, _) => &lua::ACQUIRE_SHARED,
            (_, LockKind::Mutex) => &lua::RELEASE_SOLE,
            (_, _) => &lua::RELEASE_SHARED,
        };
        let (mut keys, is_mutex) = (Command::with_capacity(384), spec.kind == LockKind::Mutex);
        let add_lock = |keys: &mut Command, name: &Name| {
            keys.push(&name.key);
            ["line", "waiters", "fence"].iter().for_each(|role| name.add_companion(keys, &[role]));
        };
        if !is_mutex {
            add_lock(&mut keys, &spec.name);
        }
        // While a slot moves, Redis runs a script if all its keys are there, and aborts it halfway if it deletes
        // one and uses it again. A tombstone is not there, so the script waits for the move.
        let names_tombstones = self != (Self::Release { bury: false }) || session.endpoint.is_cluster();
        for (party, _) in parties.clone() {
            if is_mutex {
                add_lock(&mut keys, &party.spec.name);
            }
            if names_tombstones {
                party.spec.name.add_companion(&mut keys, &["gone:", &party.key]);
            }
        }
        let (space, label) = spec.options.holder.as_deref().map_or(("", ""), |label| (" ", label));
        let [mut first, mut second] = [itoa::Buffer::new(); 2];
        let permits = spec.kind.permits().map_or("", |permits| first.format(permits));
        let [namespace, channels] = session.namespace.channel(CHANNELS);
        let invocation = script
            .encoded_keys(keys)
            .joined(&["@", &session.whereabouts, space, label])
            .joined(&[permits, " ", second.format(spec.weight), " ", namespace, channels]);
        let with_keys = |invocation| {
            parties.clone().fold(invocation, |all: Invocation<'_>, (party, _)| all.arg(&party.key))
        };
        match self {
            Self::Acquire => {
                let invocation = with_keys(invocation.int(deadline).millis(spec.ttl(Duration::ZERO)));
                let standing = |all: Invocation<'static>, (_, [beat, place]): Party<'_>| {
                    all.joined(&[first.format(beat), " ", second.format(place)])
                };
                parties.clone().fold(invocation, standing).kept_by(Durability::Replicas)
            }
            Self::Release { bury } => {
                let memory = if bury { session.endpoint.memory().as_millis() } else { 0 };
                with_keys(invocation.int(memory)).kept_by(Durability::ReplicasIfAble)
            }
        }
    }

    /// Makes it for contenders that ask alike. `parties` is asked for each copy that is sent, and the reply is
    /// for those that it gave last.
    pub async fn run<'a, P>(
        self,
        router: &Router,
        session: &Session,
        spec: &Spec,
        parties: impl Fn() -> P,
    ) -> Result<Answer<Reply>>
    where
        P: Iterator<Item = Party<'a>> + Clone,
    {
        let (slot, invoke) = (spec.name.slot, |deadline| self.invoke(session, spec, parties(), deadline));
        match self {
            Self::Acquire => router.run_once(slot, Duration::MAX, |attempt| invoke(attempt.deadline)).await,
            Self::Release { .. } => router.run_idempotent(slot, Duration::MAX, || invoke(0)).await,
        }
    }
}

impl Contender {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>) -> Self {
        let number = session.next_number();
        Self { key: session.id_for(number), session, spec, number }
    }

    /// What `proof.lua` takes after the lock's key.
    pub fn proof(&self) -> List {
        let mut proof = List::default();
        proof.bytes(&self.key).int((self.spec.kind != LockKind::Mutex).into());
        proof
    }

    /// Its tombstone, which is not there while it holds the lock.
    pub fn tombstone(&self) -> String {
        self.spec.name.companion(&["gone:", &self.key].concat())
    }

    /// `beat` numbers a waiter's requests from 1; 0 asks without joining the line.
    pub async fn acquire(
        self: &Arc<Self>,
        router: &Arc<Router>,
        beat: u64,
        place: u64,
    ) -> Result<Answer<Acquired>> {
        let Answer { value, repeated } =
            self.session.merges.make(router, Change::Acquire, self, [beat, place]).await?;
        if let permits @ Reply::Bulk(_) = &value {
            return Err(self.spec.kind.clash(LockKind::stored(permits.parse(Reply::as_count)?)));
        }
        let value = value.parse(|reply| match reply {
            Reply::Int(0) => Some(Acquired::Busy),
            Reply::Int(_) => Some(Acquired::Granted { fence: reply.as_count()? }),
            _ => {
                let [place, free_in] = reply.as_array()? else { return None };
                Some(Acquired::InLine {
                    place: place.as_count()?,
                    free_in: free_in.as_count().map(Duration::from_millis),
                })
            }
        })?;
        Ok(Answer { value, repeated })
    }

    /// Says whether this held the lock.
    pub async fn release(self: &Arc<Self>, router: &Arc<Router>, bury: bool) -> Result<Answer<bool>> {
        let Answer { value, repeated } =
            self.session.merges.make(router, Change::Release { bury }, self, [0; 2]).await?;
        Ok(Answer { value: value == Reply::Int(1), repeated })
    }

    pub async fn renew(&self, ttl: Duration, budget: Duration) -> Result<Renewed> {
        let name = &self.spec.name;
        let invoke = || {
            let invocation = match self.spec.kind.permits() {
                None => lua::RENEW_SOLE.keys([&name.key]).arg(""),
                Some(permits) => lua::RENEW_SHARED.keys([&name.key]).int(permits),
            };
            invocation.arg(&self.key).millis(ttl).kept_by(Durability::Replicas)
        };
        Ok(match self.session.upkeep.run_idempotent(name.slot, budget, invoke).await?.value {
            Reply::Int(1) => Renewed::Extended,
            Reply::Int(-1) => Renewed::Revoked,
            _ => Renewed::Gone,
        })
    }
}
