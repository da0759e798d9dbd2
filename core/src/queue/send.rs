//! Sending a caller's messages, a slice at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::batch::Load;
use super::{Body, MessageId, Outgoing, Queue, SendOptions, Spec};
use crate::Result;
use crate::session::Session;

const MAX_ROOM_PAUSE: Duration = Duration::from_millis(100);

impl Queue {
    /// Sends a message, and returns its id once the server has it.
    pub async fn send(&self, message: impl Into<Outgoing>) -> Result<MessageId> {
        Ok(self.send_all(vec![message.into()]).await?[0])
    }

    /// Sends a message with a delay, a priority, a group, a dedupe key or headers.
    pub async fn send_with(&self, body: impl Into<Body>, options: SendOptions) -> Result<MessageId> {
        self.send(Outgoing::new(body, options)).await
    }

    /// Sends messages in order, in slices that do not stall the server. If it fails part of the way,
    /// [`Error::sent`] says how many of the first ones the server has.
    pub async fn send_many(
        &self,
        messages: impl IntoIterator<Item = impl Into<Outgoing>>,
    ) -> Result<Vec<MessageId>> {
        self.send_all(messages.into_iter().map(Into::into).collect()).await
    }

    pub(crate) async fn send_all(&self, messages: Vec<Outgoing>) -> Result<Vec<MessageId>> {
        let (total, mut ids) = (messages.len(), Vec::with_capacity(messages.len()));
        let sending = async {
            messages.iter().try_for_each(Outgoing::check)?;
            let session = self.0.client.session()?;
            match &*self.0.partitions {
                [only] => self.send_slices(&session, only, messages, Instant::now(), &mut ids).await,
                _ => Box::pin(self.send_spread(&session, messages, &mut ids)).await,
            }
        };
        match sending.await {
            Ok(()) => Ok(ids),
            Err(error) => Err(error
                .after(ids.len(), format_args!("of {total} messages were sent"))
                .during("send to queue", self.name())),
        }
    }

    pub(super) async fn send_slices(
        &self,
        session: &Arc<Session>,
        spec: &Arc<Spec>,
        messages: Vec<Outgoing>,
        started: Instant,
        ids: &mut Vec<MessageId>,
    ) -> Result<()> {
        let mut rest = messages.into_iter();
        while rest.len() > 0 {
            let mut load = Load::default();
            let fitting = rest.as_slice().iter().take_while(|next| load.add(Load::of(next))).count();
            // Taken whole, the messages stay where they are.
            let mut slice: Vec<_> = if fitting == rest.len() {
                std::mem::take(&mut rest).collect()
            } else {
                rest.by_ref().take(fitting).collect()
            };
            let mut pause = Duration::from_millis(2);
            loop {
                let (accepted, refused) = session.outboxes.post(session, spec, slice, load).await?;
                if !accepted.is_empty() {
                    pause = Duration::from_millis(2);
                }
                ids.extend(accepted);
                let Some(first) = refused.first() else { break };
                let wait = first.options.as_ref().map_or(Duration::ZERO, |options| options.wait);
                let left = wait.saturating_sub(started.elapsed());
                if left.is_zero() {
                    return Err(spec.full());
                }
                sleep(pause.min(left)).await;
                (slice, pause) = (refused, (pause * 2).min(MAX_ROOM_PAUSE));
            }
        }
        Ok(())
    }
}
