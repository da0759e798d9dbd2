//! Taking messages one at a time, with no handler.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::courier::Left;
use super::tray::{Phase, State, Tray};
use super::{Message, Queue, consumer};
use crate::{Error, Result, limits, sleep_until};

/// The consumer behind a queue's `receive`. It ends when the queue is dropped and its messages are settled.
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
            let session = self.client.session()?;
            let start = || Ok(Arc::new(Receiver(consumer::start(session.clone(), self.spec.clone(), None)?)));
            next_message(&self.receiver.get_or_make(start)?.0, limits::end_of(wait)).await
        })
        .await
    }
}

async fn next_message(tray: &Arc<Tray>, give_up: Option<Instant>) -> Result<Option<Message>> {
    // Only a poll that begins after this call can show that the queue is empty.
    let earlier_polls = tray.update(|state| {
        (state.takers, state.left) = (state.takers + 1, Left::More);
        state.polls_begun
    });
    let demand = Demand(tray);
    loop {
        let arrival = tray.arrivals.notified();
        let overdue = give_up.is_some_and(|at| Instant::now() >= at);
        {
            let mut state = tray.state();
            if let Some(delivery) = state.can_deliver().then(|| state.ready.pop_front()).flatten() {
                demand.end(&mut state);
                state.busy += 1;
                return Ok(Some(Message::new(tray, &state, delivery, None)));
            }
            // A later poll that is under way may claim for this call, which would leave a message to give back.
            // Other callers can keep polls coming, so only two are waited out.
            let is_last = |poll| poll == state.polls_begun || poll > earlier_polls + 2;
            match &state.fruitless {
                _ if !matches!(state.phase, Phase::Running) => return Err(Error::closed()),
                (poll, Some(error)) if *poll > earlier_polls => return Err(error.clone().without_effect()),
                (poll, None) if *poll > earlier_polls && overdue && is_last(*poll) => {
                    demand.end(&mut state);
                    return Ok(None);
                }
                _ => {}
            }
        }
        tokio::select! {
            () = arrival => {}
            () = sleep_until(give_up), if !overdue => {}
        }
    }
}
