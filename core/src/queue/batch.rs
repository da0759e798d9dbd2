//! Messages that are sent with one script call.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;

use super::envelope::{Envelope, Labels, Reference};
use super::keys::Keys;
use super::{Body, MessageId, Outgoing, SendOptions, Spec};
use crate::connection::{Attempt, Durability, Keeps, Request, script};
use crate::pack::List;
use crate::session::Session;
use crate::{Command, Error, ErrorKind, Result};

script!(SEND = "lua/store.lua", "lua/accept.lua", "lua/send.lua");

/// Lua reads every byte that passes through it, so larger bodies are stored apart.
const MAX_INLINE: usize = 512;

/// What one script call may take on, which keeps each to a millisecond or two.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// About the bytes that Lua handles.
    pub work: usize,
    bytes: usize,
}

impl Load {
    pub const FULL: Self = Self { work: 1 << 20, bytes: 2 << 20 };

    pub fn of(message: &Outgoing) -> Self {
        let work = message.options.as_deref().map_or(1024, |options| 4096.max(options.label_bytes() * 2));
        Self { work, bytes: message.body.bytes.len() }
    }

    /// Adds `more` if it fits. Anything fits in an empty load.
    pub fn add(&mut self, more: Self) -> bool {
        let sum = Self { work: self.work + more.work, bytes: self.bytes + more.bytes };
        let fits = self.work == 0 || (sum.work <= Self::FULL.work && sum.bytes <= Self::FULL.bytes);
        *self = if fits { sum } else { *self };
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
    /// Must run ahead of the script, between MULTI and EXEC.
    pub staging: Option<Request>,
}

/// A batch's place among its outbox's.
pub struct Turn<'a> {
    pub receipt: &'a String,
    pub number: u64,
    /// The batch ahead of it, if that is still under way, and what resolves once all that are ahead have ended.
    pub after: Option<(u64, oneshot::Receiver<()>)>,
    /// It reached the server before that one, and had to be sent again.
    pub came_early: bool,
}

fn whole_millis(duration: Option<Duration>) -> u64 {
    duration.map_or(0, |duration| duration.as_nanos().div_ceil(1_000_000) as u64)
}

fn envelope_for(id: MessageId, position: usize, Outgoing { body, options }: &Outgoing) -> Envelope {
    // The body is written from where it is.
    let mut envelope = Envelope::new(id, Body { kind: body.kind, bytes: Default::default() });
    let size = body.bytes.len();
    envelope.by_reference =
        (size > MAX_INLINE).then_some(Reference { position: position as u64, size: size as u64 });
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

/// Puts a batch's large bodies in a hash with a TTL, which the script renames and keeps. So a crash
/// between the two leaves nothing, and a late copy cannot touch bodies that are in use.
fn staging(key: &str, ttl: Duration, bodies: &[(usize, &Bytes)]) -> Request {
    let mut request = Request::builder();
    request.begin(2 + bodies.len() * 2).arg(b"HSET").arg(key.as_bytes());
    for (position, body) in bodies {
        request.arg(itoa::Buffer::new().format(*position).as_bytes()).shared_arg(body);
    }
    request.push(&[&Command::new("PEXPIRE").arg(key).int(ttl.as_millis())]);
    request.finish()
}

impl Batch {
    pub fn new<'a>(
        session: &Session,
        keys: &Keys,
        server_now: u64,
        messages: impl Iterator<Item = &'a Outgoing> + Clone,
    ) -> Self {
        let ids = session.outboxes.next_ids(server_now, messages.clone().count());
        let bodies = messages.clone().map(|message| &message.body.bytes);
        let inline =
            bodies.clone().map(|body| 48 + if body.len() > MAX_INLINE { 0 } else { body.len() }).sum();
        let large: Vec<_> = bodies.enumerate().filter(|(_, body)| body.len() > MAX_INLINE).collect();
        let mut own_keys =
            if large.is_empty() { Vec::new() } else { vec![keys.staged(ids[0]), keys.bodies(ids[0])] };
        let staging = own_keys.first().map(|key| staging(key, session.endpoint.memory(), &large));
        let detailed = messages.clone().any(|message| message.options.is_some());
        let (mut envelopes, mut details, mut head) =
            (Command::with_capacity(inline), List::default(), Vec::new());

        for (position, message) in messages.enumerate() {
            let envelope = envelope_for(ids[position], position, message);
            head.clear();
            envelope.encode_head(&mut head);
            envelopes
                .push_joined(&head, if envelope.by_reference.is_some() { &[] } else { &message.body.bytes });
            if detailed {
                let options = message.options.as_deref();
                details
                    .int(whole_millis(options.and_then(|options| options.delay)))
                    .int(whole_millis(options.and_then(SendOptions::since_epoch)))
                    .bytes(envelope.group().unwrap_or_default())
                    .key(&mut own_keys, envelope.dedupe_key().map(|key| keys.dedupe(key)));
            }
        }
        Self { ids, envelopes, details, keys: own_keys, staging }
    }

    /// Whether the server accepts all of it or none, so that a repeat needs no record of the answer.
    pub fn is_taken_whole(&self, spec: &Spec) -> bool {
        let has_dedupe_keys = self.keys.len() > 2 * usize::from(self.staging.is_some());
        spec.max_length() == 0 && !has_dedupe_keys
    }

    /// Returns the ids of the messages that were accepted, which are the first ones.
    pub async fn send(
        mut self,
        session: &Session,
        spec: &Spec,
        turn: &mut Turn<'_>,
    ) -> Result<Vec<MessageId>> {
        let keys = &spec.keys;
        let details = if self.details.is_empty() { Vec::new() } else { self.details.encode() };
        let staging = self.staging.clone().map(|staging| Request::atomic(&[staging]));
        // A copy that went unanswered may yet find the partition open, or its turn come.
        let doubt = |strayed| {
            move |error: Error| if strayed { error.with_kind(ErrorKind::OutcomeUnknown) } else { error }
        };
        let mut strayed = false;
        let reply = loop {
            let invoke = |attempt: Attempt| {
                keys.invoke(&SEND, &[turn.receipt], &self.keys)
                    .int(attempt.deadline)
                    .millis(session.endpoint.memory())
                    .int(turn.number)
                    .int(turn.after.as_ref().map_or(0, |after| after.0))
                    .int(spec.max_length())
                    .flag(self.staging.is_some())
                    .arg(&details)
                    .int(spec.count)
                    .then_args(&self.envelopes)
                    .after(staging.as_ref())
                    .kept_by(Durability::Replicas)
            };
            let answer = session.calls.run_once(keys.name.slot, Duration::MAX, invoke).await;
            let answer = answer.map_err(doubt(strayed))?;
            strayed |= answer.repeated;
            match (answer.value.as_str(), &mut turn.after) {
                (Some("closed"), _) => Box::pin(spec.open(session)).await.map_err(doubt(strayed))?,
                (Some("early"), Some((_, ahead))) => {
                    let _ = ahead.await;
                    (turn.after, turn.came_early) = (None, true);
                }
                _ => break answer.value,
            }
        };
        reply.parse(|reply| {
            let (accepted, duplicates) = reply.as_array()?.split_first()?;
            self.ids.truncate(accepted.as_count()? as usize);
            for duplicate in duplicates.chunks_exact(2) {
                let position = (duplicate[0].as_count()? as usize).checked_sub(1)?;
                *self.ids.get_mut(position)? = MessageId::from_bytes(duplicate[1].as_bytes()?)?;
            }
            Some(())
        })?;
        session.monitor.tallies.messages_sent.add(self.ids.len());
        Ok(self.ids)
    }
}

/// The server's time, once it is known to keep what is sent.
pub async fn prepare(session: &Session, keys: &Keys) -> Result<u64> {
    Ok(session.calls.refuse_eviction(keys.name.slot, Keeps::LastingKeys).await?.server_now())
}
