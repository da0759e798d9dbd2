//! What a tray has from one partition, and owes to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::Spec;
use super::changes::Outcome;
use super::courier::Left;
use super::envelope::Envelope;
use super::holdings::Place;
use crate::Error;
use crate::lease::{Lease, Moment};

pub struct Delivery {
    pub place: Place,
    pub envelope: Envelope,
}

pub struct Settlement {
    pub place: Place,
    pub outcome: Outcome,
    /// Told whether the server took it.
    pub confirm: Option<oneshot::Sender<bool>>,
}

impl Settlement {
    pub fn give_back(place: Place) -> Self {
        Self { place, outcome: Outcome::GiveBack, confirm: None }
    }
}

pub struct Feed {
    pub spec: Arc<Spec>,
    /// Wakes its consumer.
    pub attention: Arc<Notify>,
    pub ready: VecDeque<Delivery>,
    /// When the oldest of `ready` came.
    pub ready_since: Instant,
    pub settled: Vec<Settlement>,
    /// When `settled` must leave.
    pub flush_at: Option<Instant>,
    /// After a rollback nothing starts until all of `ready` has gone back behind it.
    pub rewind: bool,
    pub left: Left,
    pub lease: Arc<Lease>,
    /// The name under which the server has what is held.
    pub token: Arc<str>,
    /// During an exchange: how many messages the other feeds should expect of it.
    pub asking: Option<usize>,
    /// Of the feeds with something left, the one that claimed longest ago goes next.
    pub last_claim: u64,
    pub polls_begun: u64,
    /// The last poll that found nothing more, or failed.
    pub fruitless: (u64, Option<Error>),
    /// Why its last exchange failed, until one succeeds.
    pub trouble: Option<Error>,
    /// Its consumer has ended.
    pub ended: bool,
}

impl Feed {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self {
            spec,
            attention: Arc::default(),
            ready: VecDeque::new(),
            ready_since: Instant::now(),
            settled: Vec::new(),
            flush_at: None,
            rewind: false,
            left: Left::More,
            lease: Arc::new(Lease::new(Moment::now(), Duration::ZERO)),
            token: "".into(),
            asking: None,
            last_claim: 0,
            polls_begun: 0,
            fruitless: (0, None),
            trouble: None,
            ended: false,
        }
    }

    pub fn can_deliver(&self) -> bool {
        !self.ready.is_empty() && !self.rewind && self.lease.held()
    }

    pub fn deliverable(&self) -> usize {
        if self.can_deliver() { self.ready.len() } else { 0 }
    }

    /// How many messages it has or is fetching, as far as the other feeds may count on them.
    pub fn supply(&self) -> usize {
        self.asking.unwrap_or(0) + self.deliverable()
    }
}
