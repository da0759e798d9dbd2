//! Messages that are delivered, and copies of ones that are not.

use std::ffi::c_char;
use std::time::SystemTime;

use redkit::seam::op;
use redkit::{Failure, Message, MessageId, Snapshot};

use crate::error::{Result, free, guarded, invalid, redkit_code};
use crate::input::{given, optional_duration, redkit_str};
use crate::run::Runner;

/// A message's id, as a C string.
#[repr(C)]
pub struct redkit_id {
    pub text: [c_char; 27],
}

impl From<Option<MessageId>> for redkit_id {
    fn from(id: Option<MessageId>) -> Self {
        let mut letters = [0; 26];
        id.map(|id| id.encode(&mut letters));
        Self { text: std::array::from_fn(|index| letters.get(index).map_or(0, |&letter| letter as c_char)) }
    }
}

/// A message's content. Its pointers are valid as long as the handle that it came from.
#[repr(C)]
pub struct redkit_content {
    pub data: redkit_str,
    /// A redkit_kind.
    pub kind: u8,
    /// Empty if it has none.
    pub group: redkit_str,
    /// A name, its value, the next name, and so on.
    pub headers: *const redkit_str,
    /// Twice the number of headers.
    pub header_texts: usize,
    /// How many attempts have failed.
    pub attempts: u32,
}

fn texts(headers: &[(String, String)]) -> Vec<redkit_str> {
    headers.iter().flat_map(|(name, value)| [name, value]).map(redkit_str::of).collect()
}

fn content(
    body: &redkit::Body,
    group: Option<&str>,
    headers: &[redkit_str],
    attempts: u32,
) -> redkit_content {
    redkit_content {
        data: redkit_str::of(body.bytes()),
        kind: body.kind() as u8,
        group: redkit_str::of(group.unwrap_or_default()),
        headers: headers.as_ptr(),
        header_texts: headers.len(),
        attempts,
    }
}

/// One delivery of a message.
pub struct redkit_message {
    pub(crate) message: Message,
    pub(crate) runner: Runner,
    headers: Vec<redkit_str>,
}

impl redkit_message {
    pub(crate) fn new(message: Message, runner: &Runner) -> Box<Self> {
        Box::new(Self { headers: texts(message.headers()), message, runner: runner.clone() })
    }
}

/// What becomes of a message.
#[repr(C)]
pub enum redkit_outcome {
    /// It is done.
    RedkitAck = 0,
    /// Back to the head of the queue. No attempt is spent.
    RedkitRollback,
    /// Again after `delay`, or if that is null, the queue's backoff. An attempt is spent.
    RedkitRetry,
    /// To the dead letters, with `reason`.
    RedkitDeadLetter,
    /// Again after the queue's backoff, with `reason` as its last error. An attempt is spent.
    RedkitFail,
}

pub(crate) fn verdict(
    outcome: u32,
    delay: Option<&f64>,
    reason: redkit_str,
) -> Result<std::result::Result<(), Failure>> {
    let reason = || reason.bytes("reason").map(|reason| String::from_utf8_lossy(reason).into_owned());
    Ok(Err(match outcome {
        0 => return Ok(Ok(())),
        1 => Failure::Rollback,
        2 => Failure::Retry(optional_duration("delay", delay)?),
        3 => Failure::DeadLetter(reason()?),
        4 => Failure::Error(reason()?),
        _ => return Err(invalid("outcome must be a redkit_outcome")),
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_content(message: Option<&redkit_message>) -> redkit_content {
    match message {
        Some(redkit_message { message, headers, .. }) => {
            content(message.body(), message.group(), headers, message.attempt() - 1)
        }
        None => content(&Vec::new().into(), None, &[], 0),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_id(message: Option<&redkit_message>) -> redkit_id {
    message.map(|message| message.message.id()).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_rollbacks(message: Option<&redkit_message>) -> u32 {
    message.map_or(0, |message| message.message.rollbacks())
}

/// False once it is settled, or its handler should give up: it will be delivered again.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_held(message: Option<&redkit_message>) -> bool {
    message.is_some_and(|message| message.message.held())
}

/// Gives it a redkit_outcome and waits for the server. REDKIT_LOCK_LOST if it was no longer held.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_settle(
    message: Option<&redkit_message>,
    outcome: u32,
    delay: Option<&f64>,
    reason: redkit_str,
) -> redkit_code {
    guarded(|| {
        let redkit_message { message, runner, .. } = given("message", message)?;
        runner.finish(op::settle(message, verdict(outcome, delay, reason)?))
    })
}

/// A received message that was not settled returns to the queue, with no attempt spent.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_free(message: Option<Box<redkit_message>>) {
    free(message);
}

/// Copies of messages that are waiting or dead.
pub struct redkit_page(Vec<(Vec<redkit_str>, Snapshot)>);

impl redkit_page {
    pub(crate) fn new(messages: Vec<Snapshot>) -> Box<Self> {
        Box::new(Self(messages.into_iter().map(|message| (texts(&message.headers), message)).collect()))
    }
}

/// One message of a page. Times are in milliseconds since 1970, or 0 where there is none.
#[repr(C)]
pub struct redkit_snapshot {
    /// Empty for an element with no envelope that can be read.
    pub id: redkit_id,
    pub content: redkit_content,
    pub priority: u8,
    pub sent_at: u64,
    pub died_at: u64,
    pub error: redkit_str,
    pub cursor: redkit_str,
}

pub(crate) fn millis(time: Option<SystemTime>) -> u64 {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_millis()
        as u64
}

/// Writes the message at `index`, or returns false if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_page_item(
    page: Option<&redkit_page>,
    index: usize,
    out: Option<&mut std::mem::MaybeUninit<redkit_snapshot>>,
) -> bool {
    let Some(((headers, message), out)) = page.and_then(|page| page.0.get(index)).zip(out) else {
        return false;
    };
    let death = message.death.as_ref();
    out.write(redkit_snapshot {
        id: message.id.into(),
        content: content(&message.body, message.group.as_deref(), headers, message.attempts),
        priority: message.priority,
        sent_at: millis(message.id.and_then(MessageId::sent_at)),
        died_at: millis(death.map(|death| death.at)),
        error: redkit_str::of(death.map_or("", |death| &death.error)),
        cursor: redkit_str::of(death.map_or("", |death| &death.cursor)),
    });
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_page_free(page: Option<Box<redkit_page>>) {
    free(page);
}
