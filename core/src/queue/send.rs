//! Sending: one batch as a script call, and a caller's messages as batches.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::envelope::{Envelope, Labels};
use super::keys::Keys;
use super::{Body, MessageId, Outgoing, Queue, SendOptions, Spec};
use crate::connection::{Keeps, Request, script};
use crate::pack::List;
use crate::session::Session;
use crate::{Command, Result};

script!(SEND = "lua/store.lua", "lua/accept.lua", "lua/send.lua");

/// Lua reads every byte that passes through it, so larger bodies go in keys of their own.
const MAX_INLINE: usize = 512;
const MAX_ROOM_PAUSE: Duration = Duration::from_millis(100);

/// A share of what one script call may do, which keeps each to a millisecond or two.
#[derive(Clone, Copy, Default)]
pub struct Load(usize);

impl Load {
    pub const FULL: usize = 1 << 20;

    pub fn of(message: &Outgoing) -> Self {
        let detailed = message.options.is_some() || message.body.bytes.len() > MAX_INLINE;
        let labels = message.options.as_deref().map_or(0, SendOptions::label_bytes);
        Self((message.body.bytes.len() + labels * 2).max(if detailed { 4096 } else { 1024 }))
    }

    /// Without a large body, which does not pass through Lua.
    pub fn share_in_lua(self) -> usize {
        self.0.min(4096)
    }

    /// Adds `more` if it fits. Anything fits in an empty load.
    pub fn add(&mut self, more: Self) -> bool {
        let fits = self.0 == 0 || self.0 + more.0 <= Self::FULL;
        self.0 += if fits { more.0 } else { 0 };
        fits
    }
}

/// Messages with their ids, encoded for `send.lua`.
pub struct Batch {
    pub ids: Vec<MessageId>,
    pub envelopes: Command,
    /// Empty if no message has any.
    pub details: List,
    pub keys: Vec<String>,
    /// Puts large bodies in place under a TTL, which the script lifts. A crash between the two leaves nothing.
    pub staging: Option<Request>,
}

fn whole_millis(duration: Option<Duration>) -> u64 {
    duration.map_or(0, |duration| duration.as_nanos().div_ceil(1_000_000) as u64)
}

fn envelope_for(id: MessageId, Outgoing { body, options }: &Outgoing) -> Envelope {
    // The body is written from where it is.
    let mut envelope = Envelope::new(id, Body { kind: body.kind, bytes: Default::default() });
    envelope.by_reference = Some(body.bytes.len()).filter(|&size| size > MAX_INLINE).map(|size| size as u64);
    if let Some(options) = options {
        envelope.priority = options.priority;
        envelope.labels = Some(Arc::new(Labels {
            group: options.group.clone(),
            dedupe_key: options.dedupe_key.clone(),
            dedupe_window: whole_millis(options.dedupe_window),
            headers: options.headers.clone(),
        }));
    }
    envelope
}

impl Batch {
    pub fn new<'a>(
        session: &Session,
        keys: &Keys,
        server_now: u64,
        messages: impl Iterator<Item = &'a Outgoing> + Clone,
    ) -> Self {
        let sizes = messages.clone().map(|message| message.body.bytes.len());
        let inline: usize = sizes.clone().map(|size| 40 + if size > MAX_INLINE { 0 } else { size }).sum();
        let staged: usize = sizes.filter(|&size| size > MAX_INLINE).map(|size| size + 160).sum();
        let detailed = staged > 0 || messages.clone().any(|message| message.options.is_some());
        let mut staging = Request::builder(staged);
        let staging_ttl = session.endpoint.memory().as_millis().to_string();
        let (mut ids, mut envelopes, mut own_keys) = (Vec::new(), Command::with_capacity(inline), Vec::new());
        let (mut details, mut head) = (List::default(), Vec::new());

        for message in messages {
            let envelope = envelope_for(session.outboxes.next_id(server_now), message);
            let body = &message.body.bytes[..];
            head.clear();
            envelope.encode_head(&mut head);
            envelopes.push_joined(&head, if envelope.by_reference.is_some() { &[] } else { body });
            ids.push(envelope.id);
            if !detailed {
                continue;
            }
            let body_key = envelope.by_reference.map(|_| keys.body(envelope.id));
            if let Some(key) = &body_key {
                // NX, or a late copy would put a TTL back on a body that is in use.
                staging.push(&[], &[b"SET", key.as_bytes(), body, b"NX", b"PX", staging_ttl.as_bytes()]);
            }
            let options = message.options.as_deref();
            let mut detail = List::default();
            detail
                .int(whole_millis(options.and_then(|options| options.delay)))
                .int(whole_millis(options.and_then(SendOptions::since_epoch)))
                .bytes(envelope.group().unwrap_or_default())
                .key(&mut own_keys, body_key)
                .key(&mut own_keys, envelope.dedupe_key().map(|key| keys.dedupe(key)));
            details.list(&detail);
        }
        Self { ids, envelopes, details, keys: own_keys, staging: (staged > 0).then(|| staging.finish()) }
    }

    /// Returns the ids of the messages that were accepted, which are the first ones.
    pub async fn send(mut self, session: &Session, spec: &Spec, sender: &str) -> Result<Vec<MessageId>> {
        let (keys, number) = (&spec.keys, session.next_number());
        let receipt = keys.receipt(sender);
        let details = if self.details.is_empty() { Vec::new() } else { self.details.encode() };
        let answer = session.calls.run_once(keys.name.slot, Duration::MAX, |attempt| {
            keys.invoke(&SEND, &[&receipt], &self.keys)
                .int(attempt.deadline)
                .millis(session.endpoint.memory())
                .int(number)
                .int(spec.options.max_length.unwrap_or(0))
                .arg(&details)
                .then_args(&self.envelopes)
                .after(self.staging.as_ref())
        });
        answer.await?.value.parse(|reply| {
            let (accepted, duplicates) = reply.as_array()?.split_first()?;
            self.ids.truncate(accepted.as_count()? as usize);
            for duplicate in duplicates.chunks_exact(2) {
                let position = (duplicate[0].as_count()? as usize).checked_sub(1)?;
                *self.ids.get_mut(position)? = MessageId::from_bytes(duplicate[1].as_bytes()?)?;
            }
            Some(())
        })?;
        Ok(self.ids)
    }
}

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
        match self.send_slices(messages, &mut ids).await {
            Ok(()) => Ok(ids),
            Err(error) => Err(error
                .after(ids.len(), format_args!("of {total} messages were sent"))
                .during("send to queue", self.name())),
        }
    }

    async fn send_slices(&self, messages: Vec<Outgoing>, ids: &mut Vec<MessageId>) -> Result<()> {
        messages.iter().try_for_each(Outgoing::check)?;
        let (session, started) = (self.client.session()?, Instant::now());
        let mut rest = messages.into_iter().peekable();
        while rest.peek().is_some() {
            let mut load = Load::default();
            let mut slice: Vec<_> =
                std::iter::from_fn(|| rest.next_if(|next| load.add(Load::of(next)))).collect();
            let mut pause = Duration::from_millis(2);
            loop {
                let (accepted, refused) = session.outboxes.post(&session, &self.spec, slice, load).await?;
                if !accepted.is_empty() {
                    pause = Duration::from_millis(2);
                }
                ids.extend(accepted);
                let Some(first) = refused.first() else { break };
                let wait = first.options.as_ref().map_or(Duration::ZERO, |options| options.wait);
                let left = wait.saturating_sub(started.elapsed());
                if left.is_zero() {
                    return Err(self.full());
                }
                sleep(pause.min(left)).await;
                (slice, pause) = (refused, (pause * 2).min(MAX_ROOM_PAUSE));
            }
        }
        Ok(())
    }
}

/// The server's time, once it is known to keep what is sent.
pub async fn prepare(session: &Session) -> Result<u64> {
    Ok(session.calls.refuse_eviction(Keeps::LastingKeys).await?.server_now())
}
