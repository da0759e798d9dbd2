//! Where a consumer's task and its handlers meet: claimed messages go one way, outcomes the other.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::Spec;
use super::changes::Outcome;
use super::courier::Left;
use super::envelope::Envelope;
use super::holdings::Place;
use super::pace::Pace;
use crate::lease::{Lease, Moment};
use crate::session::Session;
use crate::{Error, Result, locked};

/// An ack waits this long for a claim to ride on.
const ACK_DELAY: Duration = Duration::from_millis(2);
/// A message may be rolled back this often before the worker slows down.
const FREE_ROLLBACKS: u32 = 3;
const MAX_ROLLBACK_PAUSE: Duration = Duration::from_secs(1);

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

#[derive(Clone)]
pub enum Phase {
    Running,
    /// What is still running at the given time is taken from its handlers.
    Stopping(Option<Instant>),
    Stopped(Result<()>),
}

pub struct State {
    pub phase: Phase,
    pub ready: VecDeque<Delivery>,
    /// When the oldest of `ready` came.
    pub ready_since: Instant,
    pub settled: Vec<Settlement>,
    /// When `settled` must leave.
    pub flush_at: Option<Instant>,
    /// Lanes with nothing to do, or calls to `receive`.
    pub takers: usize,
    /// Lanes at work, or received messages not yet settled.
    pub busy: usize,
    /// After a rollback nothing starts until all of `ready` has gone back behind it.
    pub rewind: bool,
    pub claim_after: Option<Instant>,
    /// A message that may kill its process is held, so a worker claims nothing more.
    pub suspect: Option<Place>,
    pub left: Left,
    pub lease: Arc<Lease>,
    /// The name under which the server has what is held.
    pub token: Arc<str>,
    pub pace: Pace,
    pub polls_begun: u64,
    /// The last poll that found nothing more, or failed.
    pub fruitless: (u64, Option<Error>),
}

pub struct Tray {
    pub spec: Arc<Spec>,
    pub session: Arc<Session>,
    /// `None` for a consumer that serves `receive`.
    pub lanes: Option<Lanes>,
    state: Mutex<State>,
    /// Wakes the consumer's task.
    pub attention: Notify,
    /// Wakes takers.
    pub arrivals: Notify,
    pub phase_changed: Notify,
}

#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: usize,
    pub batch_size: usize,
    pub time_limit: Option<Duration>,
}

impl Tray {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>, lanes: Option<Lanes>) -> Self {
        let state = State {
            phase: Phase::Running,
            ready: VecDeque::new(),
            ready_since: Instant::now(),
            settled: Vec::new(),
            flush_at: None,
            takers: lanes.map_or(0, |lanes| lanes.count),
            busy: 0,
            rewind: false,
            claim_after: None,
            suspect: None,
            left: Left::More,
            lease: Arc::new(Lease::new(Moment::now(), Duration::ZERO)),
            token: "".into(),
            pace: Pace::default(),
            polls_begun: 0,
            fruitless: (0, None),
        };
        let [attention, arrivals, phase_changed] = std::array::from_fn(|_| Notify::new());
        Self { spec, session, lanes, state: Mutex::new(state), attention, arrivals, phase_changed }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub fn batch_size(&self) -> usize {
        self.lanes.map_or(1, |lanes| lanes.batch_size)
    }

    /// How many messages could start now.
    pub fn room(&self, state: &State) -> usize {
        state.takers * self.batch_size()
    }

    /// How many messages to claim, if the server has any.
    pub fn appetite(&self, state: &State) -> usize {
        if !matches!(state.phase, Phase::Running) || state.suspect.is_some() || state.claim_after.is_some() {
            return 0;
        }
        // A rate limit counts claims, so each must be a start.
        let may_run_ahead = state.left != Left::Suspects && self.spec.options.rate_limit.is_none();
        let lanes = self.lanes.filter(|_| may_run_ahead);
        let ahead = lanes.map_or(0, |lanes| state.pace.ahead(lanes.count * lanes.batch_size));
        let (room, ready) = (self.room(state), state.ready.len());
        // Refill from half empty, so that claims are large and overlap with handling.
        if ready >= room + ahead.div_ceil(2) || (state.left == Left::Suspects && ready > 0) {
            return 0;
        }
        (room + ahead - ready).min(state.pace.max_claim())
    }

    /// Changes the state, and wakes the consumer's task only if that gave it something new to do.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let flush_at = state.flush_at;
        let result = change(&mut state);
        let hungry = state.left != Left::Nothing && self.appetite(&state) > 0;
        if hungry
            || state.flush_at != flush_at
            || state.ready.is_empty()
            || !matches!(state.phase, Phase::Running)
        {
            drop(state);
            self.attention.notify_one();
        }
        result
    }

    /// Begins to stop. Of several calls, the earliest limit counts.
    pub fn stop(&self, by: Option<Instant>) {
        self.update(|state| match state.phase {
            Phase::Running => state.phase = Phase::Stopping(by),
            Phase::Stopping(limit) => state.phase = Phase::Stopping(limit.into_iter().chain(by).min()),
            Phase::Stopped(_) => {}
        });
        self.announce_phase();
    }

    pub fn announce_phase(&self) {
        self.phase_changed.notify_waiters();
        self.arrivals.notify_waiters();
    }

    /// Waits until `look` finds something in the phase.
    pub async fn await_phase<T>(&self, look: impl Fn(&Phase) -> Option<T>) -> T {
        loop {
            let changed = self.phase_changed.notified();
            if let Some(found) = look(&self.state().phase) {
                return found;
            }
            changed.await;
        }
    }
}

impl State {
    pub fn can_deliver(&self) -> bool {
        !self.ready.is_empty() && !self.rewind && matches!(self.phase, Phase::Running) && self.lease.held()
    }

    /// Queues an outcome for the server.
    pub fn push(&mut self, tray: &Tray, envelope: &Envelope, settlement: Settlement) {
        if matches!(self.phase, Phase::Stopped(_)) {
            return;
        }
        let plain_ack = matches!(settlement.outcome, Outcome::Ack) && envelope.group().is_none();
        if !plain_ack {
            // It, or the next of its group, may be there to claim as soon as the server hears.
            self.left = Left::More;
        }
        if !plain_ack || settlement.confirm.is_some() {
            self.flush_at = Some(Instant::now());
        }
        self.flush_at.get_or_insert_with(|| Instant::now() + ACK_DELAY);
        self.rewind |= matches!(settlement.outcome, Outcome::Rollback | Outcome::GiveBack);
        self.suspect.take_if(|suspect| *suspect == settlement.place);
        if matches!(settlement.outcome, Outcome::Rollback) && tray.lanes.is_some() {
            self.slow_down(tray, envelope);
        }
        self.settled.push(settlement);
    }

    fn slow_down(&mut self, tray: &Tray, envelope: &Envelope) {
        let Some(excess) = envelope.rollbacks.checked_sub(FREE_ROLLBACKS) else { return };
        let pause = Duration::from_millis(5 << excess.min(10)).min(MAX_ROLLBACK_PAUSE);
        self.claim_after = Some(Instant::now() + pause);
        if envelope.rollbacks.is_power_of_two() {
            let (id, queue, times) = (envelope.id, tray.spec.name(), envelope.rollbacks + 1);
            tracing::warn!(
                "message {id} has been rolled back {times} times, and is holding up queue {queue:?}"
            );
        }
    }

    /// Returns the unstarted messages beyond the first `keep` to the server.
    pub fn give_back(&mut self, keep: usize) {
        if self.ready.len() > keep {
            let surplus = self.ready.drain(keep..).map(|delivery| delivery.place);
            self.settled.extend(surplus.map(|place| Settlement {
                place,
                outcome: Outcome::GiveBack,
                confirm: None,
            }));
            self.suspect
                .take_if(|suspect| self.settled.iter().any(|settlement| settlement.place == *suspect));
            self.flush_at = Some(Instant::now());
            self.left = Left::More;
            self.pace.reset();
        }
    }
}
