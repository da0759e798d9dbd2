//! What a client tells its operator. Any part of it reports an `event` to the client's [`Monitor`], which
//! keeps the `counters`. The `journal` carries the event to whoever listens.

mod counters;
mod event;
mod journal;

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use counters::Counters;
use counters::Tallies;
pub use event::{Event, Kind};
pub use journal::Journal;
#[cfg(feature = "seam")]
pub use journal::Listener;

use crate::locked;

/// A restart breaks all of a client's connections, which is one piece of news.
const ONE_OUTAGE: Duration = Duration::from_secs(1);

/// Where a client's events go, and the number by which a listener to several knows it.
#[derive(Clone, Default)]
pub struct Outlet {
    pub journal: Arc<Journal>,
    pub client: u32,
}

#[derive(Default)]
pub struct Monitor {
    outlet: Outlet,
    pub tallies: Tallies,
    last_reconnect: Mutex<Option<(String, Instant)>>,
}

impl Monitor {
    pub fn new(outlet: Outlet) -> Self {
        Self { outlet, ..Self::default() }
    }

    /// `name` is the lock, queue, cache or server that it is about. On the keeper it never waits for a listener.
    pub fn report(&self, kind: Kind, name: &str, message: impl Display) {
        let event = Event::new(self.outlet.client, kind, name, message);
        if self.outlet.journal.may_trace_here() { event.trace() } else { self.post(event) }
    }

    /// For a caller that holds a mutex which the keeper takes.
    pub fn report_later(&self, kind: Kind, name: &str, message: impl Display) {
        self.post(Event::new(self.outlet.client, kind, name, message));
    }

    fn post(&self, event: Event) {
        if !self.outlet.journal.post(event) {
            self.tallies.events_dropped.add(1);
        }
    }

    /// A connection has been made in place of one that broke for `cause`.
    pub fn reconnected(&self, address: impl Display, cause: impl Display) {
        self.tallies.reconnects.add(1);
        let (address, mut last) = (address.to_string(), locked(&self.last_reconnect));
        if last.as_ref().is_none_or(|(known, at)| *known != address || at.elapsed() >= ONE_OUTAGE) {
            *last = Some((address.clone(), Instant::now()));
            drop(last);
            let message = format_args!("reconnected to {address}, as the last connection broke: {cause}");
            self.report(Kind::Reconnected, &address, message);
        }
    }
}
