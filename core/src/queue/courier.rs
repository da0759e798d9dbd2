//! A consumer's side of `exchange.lua`. Its exchanges are serial, and each is repeated unchanged until
//! it is answered.

use std::sync::Arc;
use std::time::Duration;

use super::Spec;
use super::changes::{Changes, Outcome};
use super::holdings::{Holdings, Place};
use crate::connection::{Durability, Router, script};
use crate::session::Session;
use crate::{ErrorKind, Reply, Result};

script!(EXCHANGE = "lua/store.lua", "lua/finish.lua", "lua/settle.lua", "lua/exchange.lua");

#[derive(Clone, Copy, Default)]
pub struct Order {
    pub want: usize,
    /// Nothing is waiting to start, so a suspect could be taken.
    pub idle: bool,
    pub ignore_expired: bool,
    /// For a purge, which neither a pause nor a rate limit holds up.
    pub unhindered: bool,
}

/// What the server had left after an exchange.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Left {
    Nothing,
    More,
    Suspects,
}

pub struct Haul {
    pub places: Vec<Place>,
    pub left: Left,
    pub next_in: Option<Duration>,
    /// A consumer whose lease has run out.
    pub expired: Option<String>,
    /// The count under which the partition is open.
    pub partitions: usize,
}

/// One exchange, ready to send.
pub struct Trip {
    number: u64,
    order: Order,
    changes: Changes,
    /// A copy went unanswered.
    pub uncertain: bool,
}

pub struct Courier {
    session: Arc<Session>,
    pub spec: Arc<Spec>,
    pub holdings: Holdings,
    changes: Changes,
    /// The exchange that wrote the server's record of this consumer, or 0 if it has none.
    base: u64,
}

impl Courier {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>) -> Self {
        let holdings = Holdings::new(session.id_for(session.next_number()));
        Self { session, spec, holdings, changes: Changes::default(), base: 0 }
    }

    /// Whether the server has messages down as this consumer's.
    pub fn is_on_record(&self) -> bool {
        self.base != 0
    }

    /// Notes an outcome for the next trip. Returns false if the message is not held.
    pub fn settle(&mut self, place: Place, outcome: &Outcome) -> bool {
        self.changes.settle(&self.spec, &mut self.holdings, place, outcome)
    }

    pub fn prepare(&mut self, order: Order) -> Trip {
        Trip {
            number: self.session.next_number(),
            order,
            changes: std::mem::take(&mut self.changes),
            uncertain: false,
        }
    }

    /// Returns `None` if the lease had run out and the messages were taken away. The courier then starts
    /// afresh under a new token, so that nothing sent under the old one can touch what it claims next.
    pub async fn run(&mut self, router: &Router, trip: &mut Trip, budget: Duration) -> Result<Option<Haul>> {
        let Spec { keys, options, .. } = &*self.spec;
        let Trip { number, order, changes, uncertain } = &*trip;
        let (receipt, encoded, manifest) =
            (keys.receipt(&self.holdings.token), changes.encode(), self.holdings.manifest());
        let (rate, per) = options.rate_limit.filter(|_| !order.unhindered).unwrap_or_default();
        let own = [&keys.leases, &keys.claims, &keys.dead, &receipt, &keys.paused, &keys.rate, &keys.done];
        // A primary that has been replaced would hand out a group's messages in an order of its own.
        let durability = if order.want > 0 { Durability::Replicas } else { Durability::Primary };
        let answer = router.run_once(keys.name.slot, budget, |attempt| {
            keys.invoke(&EXCHANGE, &own, changes.keys())
                .arg(&self.holdings.token)
                .arg(&encoded)
                .int(attempt.deadline)
                .millis(options.lease)
                .millis(self.session.endpoint.memory())
                .flag(attempt.repeated || *uncertain)
                .int(*number)
                .int(self.base)
                .int(self.holdings.count())
                .arg(&manifest)
                .int(order.want)
                .flag(order.idle)
                .flag(order.ignore_expired)
                .flag(order.unhindered)
                .int(self.spec.share(rate))
                .millis(per)
                .int(changes.acked)
                .kept_by(durability)
        });
        let reply = answer
            .await
            .inspect_err(|error| trip.uncertain |= error.kind() == ErrorKind::OutcomeUnknown)?
            .value;
        if reply.as_str() == Some("lost") {
            *self = Self::new(self.session.clone(), self.spec.clone());
            return Ok(None);
        }
        if !trip.order.unhindered {
            trip.changes.report(&self.session.monitor, self.spec.name());
        }
        let haul = reply.parse(|reply| self.unload(trip.number, reply))?;
        self.base = if self.holdings.count() > 0 { trip.number } else { 0 };
        Ok(Some(haul))
    }

    fn unload(&mut self, batch: u64, reply: &Reply) -> Option<Haul> {
        let [packed, left, next_in, expired, partitions] = reply.as_array()? else { return None };
        let left = *[Left::Nothing, Left::More, Left::Suspects].get(left.as_count()? as usize)?;
        let claimed = packed.as_bytes().map_or(Some(0), |packed| self.holdings.add(batch, packed.clone()))?;
        Some(Haul {
            places: (0..claimed).map(|index| Place { batch, index }).collect(),
            left,
            next_in: next_in.as_count().map(Duration::from_millis),
            expired: expired.as_str().map(Into::into),
            partitions: partitions.as_count()? as usize,
        })
    }
}
