//! Reading stored messages without taking them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::future::try_join_all;

use super::envelope::Envelope;
use super::keys::Keys;
use super::{Body, BodyKind, MessageId, Spec};
use crate::connection::{Request, Router};
use crate::{Command, Reply, Result};

pub const MAX_PAGE: usize = 1000;
/// A page ends early rather than bring more than this, unless one message is larger.
const PAGE_BYTES: usize = 64 << 20;

/// A copy of a message that is waiting or dead.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// `None` for an element that has no envelope, or one that cannot be read. `body` is then all its bytes.
    pub id: Option<MessageId>,
    /// The content, as the kind that it was sent as, or as bytes if it cannot be read as that.
    pub body: Body,
    /// How many attempts have failed.
    pub attempts: u32,
    /// From 0 to 9.
    pub priority: u8,
    /// The group that it was sent in.
    pub group: Option<String>,
    /// The headers that it was sent with.
    pub headers: Vec<(String, String)>,
    /// How it ended, if it is a dead letter.
    pub death: Option<Death>,
}

/// How a message became a dead letter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Death {
    /// The last error, or the reason that was given.
    pub error: String,
    /// By the server's clock.
    pub at: SystemTime,
    /// Pass it to [`Queue::dead_letters`](super::Queue::dead_letters) for the page after this letter.
    pub cursor: String,
}

fn no_id() -> MessageId {
    MessageId::new(0, 0)
}

/// Reads an element's envelope, if it has one that can be read.
pub fn envelope_of(element: &Bytes) -> Option<Envelope> {
    Envelope::decode(element.clone(), no_id()).ok().filter(|envelope| envelope.id != no_id())
}

/// How many of the first sizes fit in `budget`. The first always does.
pub fn prefix_within(sizes: impl Iterator<Item = usize>, budget: usize) -> usize {
    let mut total = 0_usize;
    let fits = |&(index, size): &(usize, usize)| {
        total = total.saturating_add(size);
        index == 0 || total <= budget
    };
    sizes.enumerate().take_while(fits).count()
}

/// Fills in the bodies that are stored apart. One that is gone stays empty.
pub async fn fetch_bodies(router: &Router, keys: &Keys, envelopes: &mut Vec<&mut Envelope>) -> Result<()> {
    envelopes.retain(|envelope| envelope.lacks_body());
    let places: Vec<_> = envelopes.iter().filter_map(|envelope| envelope.body_place()).collect();
    if places.is_empty() {
        return Ok(());
    }
    let mut request = Request::builder();
    for run in places.chunk_by(|first, second| first.0 == second.0) {
        let read = Command::new("HMGET").arg(keys.bodies(run[0].0));
        request.push(&[&run.iter().fold(read, |read, &(_, field)| read.int(field))]);
    }
    let replies = router.read(keys.name.slot, request.finish()).await?;
    let replies = replies.into_iter().map(Reply::into_result).collect::<Result<Vec<_>>>()?;
    for (envelope, body) in envelopes.iter_mut().zip(replies.iter().filter_map(Reply::as_array).flatten()) {
        envelope.body.bytes = body.as_bytes().cloned().unwrap_or_default();
    }
    Ok(())
}

/// An element, and where it was found.
pub struct Stored {
    pub spec: Arc<Spec>,
    pub element: Bytes,
    pub death: Option<Death>,
}

pub async fn page(router: &Router, stored: Vec<Stored>) -> Result<Vec<Snapshot>> {
    let open = |Stored { element, .. }: &Stored| {
        envelope_of(element).unwrap_or_else(|| Envelope::new(no_id(), element.clone().into()))
    };
    let mut envelopes: Vec<_> = stored.iter().map(open).collect();
    envelopes.truncate(prefix_within(envelopes.iter().map(Envelope::size), PAGE_BYTES));
    let mut by_partition = BTreeMap::<_, (_, Vec<_>)>::new();
    for (envelope, Stored { spec, .. }) in envelopes.iter_mut().zip(&stored) {
        by_partition.entry(spec.index).or_insert((spec, Vec::new())).1.push(envelope);
    }
    try_join_all(by_partition.values_mut().map(|(spec, own)| fetch_bodies(router, &spec.keys, own))).await?;
    for (envelope, Stored { spec, .. }) in envelopes.iter_mut().zip(&stored) {
        if envelope.body.check(spec.options.integers).is_err() {
            envelope.body.kind = BodyKind::Bytes;
        }
    }
    let snapshots = envelopes.into_iter().zip(stored).map(|(envelope, Stored { death, .. })| Snapshot {
        id: Some(envelope.id).filter(|&id| id != no_id()),
        attempts: envelope.attempts,
        priority: envelope.priority,
        group: envelope.group().map(Into::into),
        headers: envelope.headers().to_vec(),
        body: envelope.body,
        death,
    });
    Ok(snapshots.collect())
}
