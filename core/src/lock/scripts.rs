//! The lock's three state changes, each one script.

use std::sync::Arc;
use std::time::Duration;

use super::Spec;
use super::wakeup::CHANNELS;
use crate::connection::{Answer, CLOCK_BOUND, Durability, Invocation, Router, Script, script};
use crate::session::Session;
use crate::{Reply, Result};

script!(ACQUIRE = "line.lua", "acquire.lua");
script!(RELEASE = "line.lua", "release.lua");
script!(RENEW = "renew.lua");

/// One acquire's identity, from its first request to its release.
pub struct Contender {
    pub session: Arc<Session>,
    pub spec: Arc<Spec>,
    pub number: u64,
    /// The lock's value while this holds it: `<session>:<number> redkit`, then any label.
    pub id: String,
    tombstone: String,
}

pub enum Acquired {
    Granted { fence: u64 },
    Busy,
    InLine { place: u64, free_in: Option<Duration> },
}

impl Contender {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>) -> Self {
        let number = session.next_number();
        let unique = session.id_for(number);
        let id = match &spec.options.holder {
            Some(label) => [&unique, " redkit ", label].concat(),
            None => [&unique, " redkit"].concat(),
        };
        Self { tombstone: spec.name.record("gone", &unique), session, spec, number, id }
    }

    fn with_line(&self, script: &'static Script) -> Invocation<'static> {
        let name = &self.spec.name;
        let [line, waiters, fence] = ["line", "waiters", "fence"].map(|role| name.companion(role));
        script
            .keys([&name.key, &line, &waiters, &fence, &self.tombstone])
            .arg(&self.id)
            .arg(self.session.namespace.channel(CHANNELS))
            .millis(CLOCK_BOUND)
    }

    /// `beat` numbers a waiter's requests from 1; 0 asks without joining the line.
    pub async fn acquire(&self, router: &Router, beat: u64, place: u64) -> Result<Answer<Acquired>> {
        let ttl = self.spec.ttl(Duration::ZERO);
        let Answer { value, repeated } = router
            .run_once(self.spec.name.slot, Duration::MAX, |attempt| {
                self.with_line(&ACQUIRE)
                    .int(attempt.deadline)
                    .millis(ttl)
                    .int(beat)
                    .int(place)
                    .kept_by(Durability::Replicas)
            })
            .await?;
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
        let invoke = || self.with_line(&RELEASE).millis(tombstone).kept_by(Durability::ReplicasIfAble);
        let Answer { value, repeated } =
            router.run_idempotent(self.spec.name.slot, Duration::MAX, invoke).await?;
        Ok(Answer { value: value == Reply::Int(1), repeated })
    }

    /// Says whether this still holds the lock.
    pub async fn renew(&self, ttl: Duration, budget: Duration) -> Result<bool> {
        let invoke =
            || RENEW.keys([&self.spec.name.key]).arg(&self.id).millis(ttl).kept_by(Durability::Replicas);
        Ok(self.session.upkeep.run_idempotent(self.spec.name.slot, budget, invoke).await?.value
            == Reply::Int(1))
    }
}
