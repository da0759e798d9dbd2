//! Taking messages one at a time, with no handler.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::courier::Left;
use super::tray::{Phase, State, Tray};
use super::{Message, Queue, crew};
use crate::{Error, Result, limits, sleep_until};

/// The tray behind a queue's `receive`. It ends when the queue is dropped and its messages are settled.
pub struct Receiver(Arc<Tray>);

impl Drop for Receiver {
    fn drop(&mut self) {
        self.0.stop(None);
    }
}

/// One call's claim on the next message, until it ends or is cancelled.
struct Demand<'a>(&'a Tray);

impl Demand<'_> {
    /// Ends it under the tray's lock, or the consumer could claim another message for this call.
    fn end(self, state: &mut State) {
        state.takers -= 1;
        std::mem::forget(self);
    }
}

impl Drop for Demand<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.takers -= 1);
    }
}

impl Queue {
    /// Takes the next message, waiting up to `wait` for one. Its lease is renewed until it is settled or dropped.
    pub async fn receive(&self, wait: Duration) -> Result<Option<Message>> {
        self.doing("receive from queue", async {
            let session = self.0.client.session()?;
            let start = || Ok(Arc::new(Receiver(crew::start(session.clone(), &self.0.partitions, None)?)));
            next_message(&self.0.receiver.get_or_make(start)?.0, limits::end_of(wait)).await
        })
        .await
    }
}

async fn next_message(tray: &Arc<Tray>, give_up: Option<Instant>) -> Result<Option<Message>> {
    // Only a poll that begins after this call can show that a partition is empty.
    let earlier: Vec<_> = tray.update(|state| {
        state.takers += 1;
        state.feeds.iter().map(|feed| feed.polls_begun).collect()
    });
    let demand = Demand(tray);
    loop {
        let arrival = tray.arrivals.notified();
        let overdue = give_up.is_some_and(|at| Instant::now() >= at);
        {
            let mut state = tray.state();
            if let Some(delivery) = state.take() {
                demand.end(&mut state);
                state.busy += 1;
                return Ok(Some(Message::new(tray, &state, delivery, None)));
            } else if !matches!(state.phase, Phase::Running) {
                return Err(state.failure.clone().unwrap_or_else(Error::closed));
            } else if found_empty(&mut state, &earlier)? && overdue {
                demand.end(&mut state);
                return Ok(None);
            }
        }
        tokio::select! {
            () = arrival => {}
            () = sleep_until(give_up), if !overdue => {}
        }
    }
}

/// Says whether every partition has been found empty since its `earlier` polls. Those that were empty before
/// are asked again only once no other has anything left.
fn found_empty(state: &mut State, earlier: &[u64]) -> Result<bool> {
    let (mut empty, none_left) = (true, state.feeds.iter().all(|feed| feed.left == Left::Nothing));
    for (feed, &earlier) in state.feeds.iter_mut().zip(earlier.iter().chain(std::iter::repeat(&0))) {
        match &feed.fruitless {
            (poll, Some(error)) if *poll > earlier => return Err(error.clone().without_effect()),
            // A later poll that is under way may claim for this call, which would leave a message to give back.
            // Other callers can keep polls coming, so only two are waited out.
            (poll, None) if *poll > earlier => empty &= *poll == feed.polls_begun || *poll > earlier + 2,
            _ if none_left => {
                (empty, feed.left) = (false, Left::More);
                feed.attention.notify_one();
            }
            _ => empty = false,
        }
    }
    Ok(empty)
}
