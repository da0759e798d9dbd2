//! The lock's three state changes, each one script.

use std::sync::Arc;
use std::time::Duration;

use super::wakeup::CHANNELS;
use super::{LockKind, Spec};
use crate::connection::{Answer, CLOCK_BOUND, Durability, Invocation, Router, Script, script};
use crate::pack::List;
use crate::session::Session;
use crate::{Reply, Result};

script!(ACQUIRE_SOLE = "lua/record.lua", "lua/sole.lua", "lua/line.lua", "lua/acquire.lua");
script!(RELEASE_SOLE = "lua/record.lua", "lua/sole.lua", "lua/line.lua", "lua/release.lua");
script!(RENEW_SOLE = "lua/record.lua", "lua/sole.lua", "lua/renew.lua");
script!(ACQUIRE_SHARED = "lua/record.lua", "lua/shared.lua", "lua/line.lua", "lua/acquire.lua");
script!(RELEASE_SHARED = "lua/record.lua", "lua/shared.lua", "lua/line.lua", "lua/release.lua");
script!(RENEW_SHARED = "lua/record.lua", "lua/shared.lua", "lua/renew.lua");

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
    /// `<session>:<number> redkit@<host>/<process>`, then any label.
    id: String,
    tombstone: String,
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

impl Contender {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>) -> Self {
        let number = session.next_number();
        let unique = session.id_for(number);
        let (space, label) = spec.options.holder.as_deref().map_or(("", ""), |label| (" ", label));
        let id = [&unique, " redkit@", &session.whereabouts, space, label].concat();
        Self { tombstone: spec.name.record("gone", &unique), session, spec, number, id }
    }

    /// What `proof.lua` takes after the lock's key.
    pub fn proof(&self) -> List {
        let mut proof = List::default();
        proof.bytes(self.session.id_for(self.number)).int((self.spec.kind != LockKind::Mutex).into());
        proof
    }

    /// Starts the script for this kind of lock.
    fn invoke<'k>(
        &self,
        [sole, shared]: [&'static Script; 2],
        keys: impl IntoIterator<Item = &'k String>,
    ) -> Invocation<'static> {
        match self.spec.kind.permits() {
            None => sole.keys(keys).arg(&self.id).arg(""),
            Some(permits) => shared.keys(keys).arg(&self.id).int(permits),
        }
    }

    fn with_line(&self, scripts: [&'static Script; 2]) -> Invocation<'static> {
        let name = &self.spec.name;
        let [line, waiters, fence] = ["line", "waiters", "fence"].map(|role| name.companion(role));
        self.invoke(scripts, [&name.key, &line, &waiters, &fence, &self.tombstone])
            .arg(self.session.namespace.channel(CHANNELS))
            .millis(CLOCK_BOUND)
    }

    /// `beat` numbers a waiter's requests from 1; 0 asks without joining the line.
    pub async fn acquire(&self, router: &Router, beat: u64, place: u64) -> Result<Answer<Acquired>> {
        let ttl = self.spec.ttl(Duration::ZERO);
        let Answer { value, repeated } = router
            .run_once(self.spec.name.slot, Duration::MAX, |attempt| {
                self.with_line([&ACQUIRE_SOLE, &ACQUIRE_SHARED])
                    .int(attempt.deadline)
                    .millis(ttl)
                    .int(self.spec.weight)
                    .int(beat)
                    .int(place)
                    .kept_by(Durability::Replicas)
            })
            .await?;
        if let Some([permits]) = value.as_array() {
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

    /// Says whether this held the lock. `bury` leaves a tombstone against a late acquire.
    pub async fn release(&self, router: &Router, bury: bool) -> Result<Answer<bool>> {
        let tombstone = if bury { self.session.endpoint.memory() } else { Duration::ZERO };
        let invoke = || {
            self.with_line([&RELEASE_SOLE, &RELEASE_SHARED])
                .millis(tombstone)
                .kept_by(Durability::ReplicasIfAble)
        };
        let Answer { value, repeated } =
            router.run_idempotent(self.spec.name.slot, Duration::MAX, invoke).await?;
        Ok(Answer { value: value == Reply::Int(1), repeated })
    }

    pub async fn renew(&self, ttl: Duration, budget: Duration) -> Result<Renewed> {
        let name = &self.spec.name;
        let invoke = || {
            self.invoke([&RENEW_SOLE, &RENEW_SHARED], [&name.key]).millis(ttl).kept_by(Durability::Replicas)
        };
        Ok(match self.session.upkeep.run_idempotent(name.slot, budget, invoke).await?.value {
            Reply::Int(1) => Renewed::Extended,
            Reply::Int(-1) => Renewed::Revoked,
            _ => Renewed::Gone,
        })
    }
}
