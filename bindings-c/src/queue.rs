use std::mem::MaybeUninit;

use redkit::seam::{self, Op, op};
use redkit::{Body, BodyKind, MessageId, Outgoing, Queue, Stats};

use crate::client::redkit_client;
use crate::error::{Result, free, guarded, invalid, redkit_code};
use crate::input::{array, given, optional_duration, output, redkit_options, redkit_str};
use crate::message::{redkit_id, redkit_message, redkit_page};
use crate::run::{Runner, redkit_cancel};

/// A named queue that delivers each message until it is acked or dead.
pub struct redkit_queue {
    pub(crate) queue: Queue,
    pub(crate) runner: Runner,
}

/// What a body is. It arrives as the same kind in every language.
#[repr(C)]
pub enum redkit_kind {
    RedkitKindBytes = 0,
    RedkitKindText,
    RedkitKindJson,
}

/// A message to send.
#[repr(C)]
pub struct redkit_outgoing {
    pub data: redkit_str,
    /// A redkit_kind.
    pub kind: u8,
    pub options: redkit_options,
}

/// How many messages a queue has in each state.
#[repr(C)]
pub struct redkit_stats {
    pub ready: u64,
    pub active: u64,
    pub delayed: u64,
    pub dead: u64,
    pub paused: bool,
}

pub(crate) fn body(data: redkit_str, kind: u8) -> Result<Body> {
    let kind = BodyKind::from_code(kind).ok_or_else(|| invalid("kind must be a redkit_kind"))?;
    Ok(Body::new(kind, data.bytes("data")?.to_vec())?)
}

impl redkit_outgoing {
    pub(crate) fn read(&self) -> Result<Outgoing> {
        Ok(seam::outgoing(body(self.data, self.kind)?, self.options.settings()?.send()?))
    }
}

/// Runs one of a queue's operations, and writes what `convert` makes of its output.
fn answer<V: TryFrom<seam::Output>, T>(
    queue: Option<&redkit_queue>,
    out: Option<&mut MaybeUninit<T>>,
    start: impl FnOnce(&Queue) -> Result<Op>,
    convert: impl FnOnce(V) -> T,
) -> redkit_code {
    guarded(|| {
        let redkit_queue { queue, runner } = given("queue", queue)?;
        output(out, || runner.value(start(queue)?, None).map(convert))
    })
}

/// The queue whose list of ready messages is `name`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_queue>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let queue = client.queue_with(name.text("a queue's name")?, options.settings()?.queue()?)?;
        output(out, || Ok(Box::new(redkit_queue { queue, runner: runner.clone() })))
    })
}

/// Sends messages in order, and writes their ids unless `ids` is null.
///
/// # Safety
/// `messages` must point at `count` messages, and `ids` at room for as many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn redkit_queue_send(
    queue: Option<&redkit_queue>,
    messages: *const redkit_outgoing,
    count: usize,
    cancel: Option<&redkit_cancel>,
    ids: *mut redkit_id,
) -> redkit_code {
    guarded(|| {
        let redkit_queue { queue, runner } = given("queue", queue)?;
        // SAFETY: the caller's promise.
        let messages = unsafe { array("messages", messages, count) }?;
        let mut read = Vec::with_capacity(count);
        messages.iter().try_for_each(|message| message.read().map(|message| read.push(message)))?;
        let sent: Vec<MessageId> = runner.value(op::send_many(queue, read), cancel)?;
        for (index, id) in sent.into_iter().enumerate().filter(|_| !ids.is_null()) {
            // SAFETY: there is one id for each message, and the caller promises room for them.
            unsafe { ids.add(index).write(Some(id).into()) };
        }
        Ok(())
    })
}

/// Takes the next message, or writes null after `wait`. A null `wait` means until one comes.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_receive(
    queue: Option<&redkit_queue>,
    wait: Option<&f64>,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Option<Box<redkit_message>>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_queue { queue, runner } = given("queue", queue)?;
        let receive = op::receive(queue, optional_duration("wait", wait)?);
        output(out, || Ok(runner.get(receive, cancel)?.map(|message| redkit_message::new(message, runner))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_stats(
    queue: Option<&redkit_queue>,
    out: Option<&mut MaybeUninit<redkit_stats>>,
) -> redkit_code {
    let convert = |Stats { ready, active, delayed, dead, paused, .. }| redkit_stats {
        ready,
        active,
        delayed,
        dead,
        paused,
    };
    answer(queue, out, |queue| Ok(op::stats(queue)), convert)
}

/// Copies of the messages that are next to be delivered. A `limit` of 0 means 10.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_peek(
    queue: Option<&redkit_queue>,
    limit: usize,
    out: Option<&mut MaybeUninit<Box<redkit_page>>>,
) -> redkit_code {
    answer(queue, out, |queue| Ok(op::peek(queue, (limit > 0).then_some(limit))), redkit_page::new)
}

/// A page of dead letters, oldest first, from just after a cursor unless that is empty. A `limit` of 0
/// means 100.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_dead_letters(
    queue: Option<&redkit_queue>,
    limit: usize,
    after: redkit_str,
    out: Option<&mut MaybeUninit<Box<redkit_page>>>,
) -> redkit_code {
    let start = |queue: &_| {
        Ok(op::dead_letters(
            queue,
            (limit > 0).then_some(limit),
            after.optional_text("after")?.map(Into::into),
        ))
    };
    answer(queue, out, start, redkit_page::new)
}

/// Stops or resumes deliveries to every consumer.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_set_paused(queue: Option<&redkit_queue>, paused: bool) -> redkit_code {
    guarded(|| {
        let redkit_queue { queue, runner } = given("queue", queue)?;
        runner.finish(if paused { op::pause(queue) } else { op::resume(queue) })
    })
}

/// Removes a message that is delayed or behind others of its group, and writes whether it was.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_cancel(
    queue: Option<&redkit_queue>,
    id: redkit_str,
    out: Option<&mut MaybeUninit<bool>>,
) -> redkit_code {
    answer(queue, out, |queue| Ok(op::cancel(queue, id.text("id")?.parse()?)), |removed| removed)
}

/// Deletes the messages that are waiting or delayed, and writes how many.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_purge(
    queue: Option<&redkit_queue>,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    answer(queue, out, |queue| Ok(op::purge(queue)), |count| count)
}

/// Queues the dead letters again, with their attempts restored, and writes how many.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_redrive(
    queue: Option<&redkit_queue>,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    answer(queue, out, |queue| Ok(op::redrive(queue)), |count| count)
}

/// Deletes the dead letters, and writes how many.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_purge_dead(
    queue: Option<&redkit_queue>,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    answer(queue, out, |queue| Ok(op::purge_dead(queue)), |count| count)
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_free(queue: Option<Box<redkit_queue>>) {
    free(queue);
}
