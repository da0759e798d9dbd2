//! Sharing a caller's messages out among a queue's partitions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::{MessageId, Outgoing, Queue};
use crate::session::Session;
use crate::{ErrorKind, Result};

impl Queue {
    /// Gives each message its partition. Those that may go anywhere go in equal runs, each to the next one.
    fn route(&self, messages: Vec<Outgoing>) -> impl Iterator<Item = (usize, Outgoing)> {
        let (count, run) = (self.0.partitions.len(), messages.len().div_ceil(self.0.partitions.len()).max(1));
        let first = self.0.next_partition.fetch_add(messages.len().div_ceil(run), Ordering::Relaxed) % count;
        messages.into_iter().enumerate().map(move |(position, message)| {
            (message.partition(count).unwrap_or((first + position / run) % count), message)
        })
    }

    /// Adds to `ids` those of the first messages that the server is known to have.
    pub(super) async fn send_spread(
        &self,
        session: &Arc<Session>,
        messages: Vec<Outgoing>,
        ids: &mut Vec<MessageId>,
    ) -> Result<()> {
        let (started, mut routed) = (Instant::now(), self.route(messages).peekable());
        if self.home().options.max_length.is_some() {
            // One run at a time, so that `QueueFull` leaves all the rest unsent.
            while let Some(&(index, _)) = routed.peek() {
                let run = std::iter::from_fn(|| Some(routed.next_if(|next| next.0 == index)?.1)).collect();
                self.send_slices(session, &self.0.partitions[index], run, started, ids).await?;
            }
            return Ok(());
        }
        let mut shares = vec![(Vec::new(), Vec::new()); self.0.partitions.len()];
        let places: Vec<_> = routed
            .map(|(index, message)| {
                shares[index].0.push(message);
                (index, shares[index].0.len() - 1)
            })
            .collect();
        let sends = shares.iter_mut().zip(&*self.0.partitions).filter(|(share, _)| !share.0.is_empty()).map(
            |((share, sent), spec)| self.send_slices(session, spec, std::mem::take(share), started, sent),
        );
        let failures = join_all(sends).await.into_iter().filter_map(Result::err);
        let failure = failures.max_by_key(|error| error.kind() == ErrorKind::OutcomeUnknown);
        ids.extend(places.into_iter().map_while(|(index, place)| shares[index].1.get(place)));
        match (failure, shares.iter().map(|(_, sent)| sent.len()).sum::<usize>() - ids.len()) {
            (None, _) => Ok(()),
            (Some(error), 0) => Err(error),
            (Some(error), later) => Err(error
                .with_kind(ErrorKind::OutcomeUnknown)
                .context(format_args!("{later} later messages reached other partitions"))),
        }
    }
}
