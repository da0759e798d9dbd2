//! Standing in line. It runs on the keeper, so a stalled caller keeps its place.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Guard;
use super::ticket::{Grant, Standing, Ticket};
use super::wakeup::{Mailbox, News};
use crate::{Error, ErrorKind, Result, sleep_until};

/// The heartbeat when no wake-ups can come, as for an account without channels.
const POLL: Duration = Duration::from_millis(50);
/// How far past its wait a call may run to hear from the server.
const OVERRUN: Duration = Duration::from_millis(500);

pub async fn wait(
    mut ticket: Ticket,
    mut mailbox: Mailbox,
    ask_again_in: Duration,
    give_up: Option<Instant>,
) -> Result<Option<Guard>> {
    let session = ticket.contender.session.clone();
    let (mut deliver, delivered) = oneshot::channel();
    let keeper = &session.clone().keeper;
    keeper.spawn(keeper.holdings.track_future(async move {
        session.wakeups.listen(&session, ticket.contender.spec.name.slot);
        let outcome = tokio::select! {
            outcome = stand(&mut ticket, &mut mailbox, ask_again_in, give_up) => outcome,
            () = deliver.closed() => return,
            () = session.closed.cancelled() => Err(Error::closed()),
        };
        // A guard that nobody takes delivery of is dropped, which releases it.
        let _ = deliver.send(match outcome {
            Ok(Some(grant)) => Ok(Some(Guard::new(ticket, grant))),
            // Leave before saying so, or the caller's next try could queue behind its own ghost.
            Ok(None) => {
                let _ = timeout(OVERRUN, ticket.surrender(&session.upkeep)).await;
                Ok(None)
            }
            Err(error) => Err(error),
        });
    }));
    delivered.await.unwrap_or_else(|_| Err(Error::closed()))
}

async fn stand(
    ticket: &mut Ticket,
    mailbox: &mut Mailbox,
    mut ask_again_in: Duration,
    give_up: Option<Instant>,
) -> Result<Option<Grant>> {
    let session = ticket.contender.session.clone();
    loop {
        let pause = if mailbox.is_listening() { ask_again_in } else { ask_again_in.min(POLL) };
        tokio::select! {
            biased;
            news = mailbox.next() => {
                if let News::HandOff(hand_off) = news && let Some(grant) = ticket.accept(hand_off) {
                    return Ok(Some(grant));
                }
            }
            () = sleep_until(give_up) => return Ok(None),
            () = sleep(pause) => {}
        }
        let standing = tokio::select! {
            standing = ticket.ask(&session.upkeep, true) => standing?,
            () = sleep_until(give_up.map(|at| at + OVERRUN)) => {
                return Err(Error::new(ErrorKind::Unavailable, "the server stopped answering during the wait"));
            }
        };
        match standing {
            Standing::Granted(grant) => return Ok(Some(grant)),
            Standing::Waiting { ask_again_in: next } => ask_again_in = next,
            Standing::Busy => return Ok(None),
        }
    }
}
