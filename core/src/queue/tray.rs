//! Where consumers and handlers meet: claimed messages go one way, outcomes the other.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::Spec;
use super::changes::Outcome;
use super::courier::Left;
use super::envelope::Envelope;
use super::feed::{Delivery, Feed, Settlement};
use super::health::Jobs;
use super::holdings::Place;
use super::pace::Pace;
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Error, Result, locked};

/// An ack waits this long for a claim to ride on.
const ACK_DELAY: Duration = Duration::from_millis(2);
/// A message may be rolled back this often before the worker slows down.
const FREE_ROLLBACKS: u32 = 3;
const MAX_ROLLBACK_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Phase {
    Running,
    /// What is still running at the given time is taken from its handlers.
    Stopping(Option<Instant>),
    Stopped(Result<()>),
}

pub struct State {
    pub phase: Phase,
    /// Why it is stopping, if a consumer failed.
    pub failure: Option<Error>,
    /// One for each partition, the home first.
    pub feeds: Vec<Feed>,
    /// The feed that the last delivery came from.
    last_feed: usize,
    pub claims_begun: u64,
    /// Lanes with nothing to do, or calls to `receive`.
    pub takers: usize,
    /// Lanes at work, or received messages not yet settled.
    pub busy: usize,
    /// Since when.
    pub jobs: Jobs,
    /// With no lanes, each delivery is a job.
    has_lanes: bool,
    pub claim_after: Option<Instant>,
    /// A message that may kill its process is held, so a worker claims nothing more.
    pub suspect: Option<Place>,
    pub pace: Pace,
    /// Consumers to wake once the lock is let go.
    alerts: Vec<Arc<Notify>>,
}

pub struct Tray {
    pub home: Arc<Spec>,
    pub session: Arc<Session>,
    /// `None` for a tray that serves `receive`.
    pub lanes: Option<Lanes>,
    state: Mutex<State>,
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
    pub fn new(session: Arc<Session>, home: Arc<Spec>, lanes: Option<Lanes>) -> Self {
        let state = State {
            phase: Phase::Running,
            failure: None,
            feeds: Vec::new(),
            last_feed: 0,
            claims_begun: 0,
            takers: lanes.map_or(0, |lanes| lanes.count),
            busy: 0,
            jobs: Jobs::default(),
            has_lanes: lanes.is_some(),
            claim_after: None,
            suspect: None,
            pace: Pace::default(),
            alerts: Vec::new(),
        };
        let (arrivals, phase_changed) = Default::default();
        Self { home, session, lanes, state: Mutex::new(state), arrivals, phase_changed }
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

    /// How many messages a feed should claim on its turn, if the server has any.
    pub fn appetite(&self, state: &State, feed: usize) -> usize {
        if !matches!(state.phase, Phase::Running) || state.suspect.is_some() || state.claim_after.is_some() {
            return 0;
        }
        let has_suspects = state.feeds[feed].left == Left::Suspects;
        // A rate limit counts claims, so each must be a start.
        let lanes = self.lanes.filter(|_| !has_suspects && self.home.options.rate_limit.is_none());
        let ahead = lanes.map_or(0, |lanes| state.pace.ahead(lanes.count * lanes.batch_size));
        let (room, ready) =
            (self.room(state), state.feeds[feed].ready.len() + state.sum_beside(feed, Feed::supply));
        // Refill from half empty, so that claims are large and overlap with handling.
        if ready >= room + ahead.div_ceil(2) || (has_suspects && ready > 0) {
            return 0;
        }
        (room + ahead - ready).min(state.pace.max_claim())
    }

    /// Changes the state, and wakes only the consumers that this gave something new to do.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        // A lone consumer watches for sends only while it has an appetite.
        let may_idle = matches!(&state.feeds[..], [only] if only.ready.is_empty());
        if may_idle || !matches!(state.phase, Phase::Running) {
            (0..state.feeds.len()).for_each(|feed| state.alert(feed));
        } else {
            self.pass_turn(&mut state);
        }
        let alerts = std::mem::take(&mut state.alerts);
        drop(state);
        alerts.iter().for_each(|consumer| consumer.notify_one());
        result
    }

    fn pass_turn(&self, state: &mut State) {
        if let Some(feed) = state.turn().filter(|&feed| self.appetite(state, feed) > 0) {
            state.alert(feed);
        }
    }

    /// For a consumer that has changed what the others may claim.
    pub fn rouse_others(&self) {
        let mut state = self.state();
        if state.feeds.len() > 1 {
            self.pass_turn(&mut state);
            state.alerts.drain(..).for_each(|consumer| consumer.notify_one());
        }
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
    pub fn alert(&mut self, feed: usize) {
        self.alerts.push(self.feeds[feed].attention.clone());
    }

    /// The feed that may claim next. Taking turns keeps a busy partition from starving the others.
    pub fn turn(&self) -> Option<usize> {
        let waiting = |(_, feed): &(_, &Feed)| feed.left != Left::Nothing && feed.asking.is_none();
        self.feeds
            .iter()
            .enumerate()
            .filter(waiting)
            .min_by_key(|(_, feed)| feed.last_claim)
            .map(|found| found.0)
    }

    pub fn sum_beside(&self, own: usize, count: fn(&Feed) -> usize) -> usize {
        self.feeds.iter().enumerate().filter(|&(index, _)| index != own).map(|(_, feed)| count(feed)).sum()
    }

    /// The feed that the next delivery can come from.
    pub fn next_feed(&self) -> Option<usize> {
        let in_turn = (self.last_feed + 1..self.feeds.len()).chain(0..=self.last_feed);
        in_turn
            .take_while(|_| matches!(self.phase, Phase::Running))
            .find(|&feed| self.feeds[feed].can_deliver())
    }

    /// The next delivery, with its feed, and its slot among the jobs unless a lane will run it.
    pub fn take(&mut self) -> Option<(usize, Delivery, Option<usize>)> {
        self.last_feed = self.next_feed()?;
        let delivery = self.feeds[self.last_feed].ready.pop_front()?;
        let slot = (!self.has_lanes).then(|| self.jobs.begin(delivery.envelope.id, Instant::now()));
        Some((self.last_feed, delivery, slot))
    }

    /// Queues an outcome for the server.
    pub fn push(&mut self, tray: &Tray, index: usize, envelope: &Envelope, settlement: Settlement) {
        self.suspect.take_if(|suspect| *suspect == settlement.place);
        if matches!(settlement.outcome, Outcome::Rollback) && tray.lanes.is_some() {
            self.slow_down(tray, envelope);
        }
        let feed = &mut self.feeds[index];
        if feed.ended {
            return;
        }
        let flush_at = feed.flush_at;
        let plain_ack = matches!(settlement.outcome, Outcome::Ack) && envelope.group().is_none();
        if !plain_ack {
            // It, or the next of its group, may be there to claim as soon as the server hears.
            feed.left = Left::More;
        }
        if !plain_ack || settlement.confirm.is_some() {
            feed.flush_at = Some(Instant::now());
        }
        feed.flush_at.get_or_insert_with(|| Instant::now() + ACK_DELAY);
        feed.rewind |= matches!(settlement.outcome, Outcome::Rollback | Outcome::GiveBack);
        feed.settled.push(settlement);
        if feed.flush_at != flush_at {
            self.alert(index);
        }
    }

    fn slow_down(&mut self, tray: &Tray, envelope: &Envelope) {
        let Some(excess) = envelope.rollbacks.checked_sub(FREE_ROLLBACKS) else { return };
        let pause = Duration::from_millis(5 << excess.min(10)).min(MAX_ROLLBACK_PAUSE);
        self.claim_after = Some(Instant::now() + pause);
        if envelope.rollbacks.is_power_of_two() {
            let (id, queue, times) = (envelope.id, tray.home.name(), envelope.rollbacks + 1);
            let message =
                format!("message {id} has been rolled back {times} times, and is holding up queue {queue:?}");
            tray.session.monitor.report_later(Kind::MessageRolledBack, queue, message);
        }
    }

    /// Returns a feed's unstarted messages beyond the first `keep` to the server.
    pub fn give_back(&mut self, feed: usize, keep: usize) {
        let feed = &mut self.feeds[feed];
        if feed.ready.len() > keep {
            feed.settled
                .extend(feed.ready.drain(keep..).map(|delivery| Settlement::give_back(delivery.place)));
            self.suspect
                .take_if(|suspect| feed.settled.iter().any(|settlement| settlement.place == *suspect));
            (feed.flush_at, feed.left) = (Some(Instant::now()), Left::More);
            self.pace.reset();
        }
    }
}
