//! Calls that return at once, for a program with an event loop of its own.

use std::collections::{HashMap, VecDeque};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};

use redkit::seam::{Inbox, Op, Output, op};

use crate::client::redkit_client;
use crate::error::{Result, free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_args, redkit_str};
use crate::lock::{redkit_guard, redkit_lock};
use crate::message::{redkit_id, redkit_message, verdict};
use crate::queue::{redkit_outgoing, redkit_queue};
use crate::reply::{own, redkit_reply};
use crate::run::Runner;

/// Takes calls from an event loop, and gives it their results. Only one thread at a time may use it.
pub struct redkit_inbox {
    inbox: Inbox,
    bell: Arc<Bell>,
    /// The bell has been rung for calls that are yet to start.
    rung: bool,
    /// For each call, what the handle that it yields will block on.
    runners: HashMap<u32, Runner>,
    finished: VecDeque<u32>,
}

pub type redkit_wake = Option<extern "C" fn(context: *mut c_void)>;

/// The program's function and its context, until the inbox is freed.
struct Bell(Mutex<Option<(extern "C" fn(*mut c_void), usize)>>);

impl Bell {
    fn ring(&self) {
        if let Some((wake, context)) = *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            wake(std::ptr::with_exposed_provenance_mut(context));
        }
    }
}

impl Drop for redkit_inbox {
    fn drop(&mut self) {
        self.bell.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// How a call ended. The handles in it are yours to free, and null where the call yields none.
#[repr(C)]
pub struct redkit_completion {
    /// What starting the call wrote.
    pub call: u32,
    /// Unless it is REDKIT_OK, redkit_last_error says why.
    pub code: redkit_code,
    pub guard: Option<Box<redkit_guard>>,
    pub message: Option<Box<redkit_message>>,
    pub reply: Option<Box<redkit_reply>>,
    /// Of a message that was sent.
    pub id: redkit_id,
    /// For a guard that has ended.
    pub lost: bool,
}

/// `wake(context)` may be called on any thread until the inbox is freed. It must only arrange for the loop to
/// call redkit_inbox_next until that returns false.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_inbox_new(
    wake: redkit_wake,
    context: *mut c_void,
    out: Option<&mut MaybeUninit<Box<redkit_inbox>>>,
) -> redkit_code {
    guarded(|| {
        let bell = Arc::new(Bell(Mutex::new(Some((given("wake", wake)?, context.expose_provenance())))));
        let (ringer, (runners, finished)) = (bell.clone(), Default::default());
        output(out, || {
            Ok(Box::new(redkit_inbox {
                inbox: Inbox::new(move || ringer.ring())?,
                bell,
                rung: false,
                runners,
                finished,
            }))
        })
    })
}

/// Starts the calls that are waiting, and writes one that has ended. It returns false if none has.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_inbox_next(
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<redkit_completion>>,
) -> bool {
    let Some((it, out)) = inbox.zip(out) else { return false };
    let mut ended = None;
    let code = guarded(|| {
        if it.finished.is_empty() {
            (it.finished, it.rung) = (it.inbox.drain().into(), false);
        }
        // The inbox wants another drain only when it has results, and the caller comes back after each of those.
        let Some(call) = it.finished.pop_front() else { return Ok(()) };
        let (runner, (guard, message, reply)) =
            (it.runners.remove(&call).unwrap_or_default(), Default::default());
        let code = redkit_code::RedkitOk;
        let done = ended.insert(redkit_completion {
            call,
            code,
            guard,
            message,
            reply,
            id: None.into(),
            lost: false,
        });
        match it.inbox.take(call).transpose()? {
            Some(Output::Guard(guard)) => done.guard = Some(Box::new(redkit_guard { guard, runner })),
            Some(Output::Message(message)) => done.message = Some(redkit_message::new(message, &runner)),
            Some(Output::Reply(reply)) => done.reply = Some(own(reply)),
            Some(Output::Id(id)) => done.id = Some(id).into(),
            Some(Output::Flag(lost)) => done.lost = lost,
            _ => {}
        }
        Ok(())
    });
    ended.map(|done| out.write(redkit_completion { code, ..done })).is_some()
}

/// Stops a call, which then has no completion. A lock that it has won is released, and a message returns.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_inbox_cancel(inbox: Option<&mut redkit_inbox>, call: u32) -> redkit_code {
    guarded(|| {
        let it = given("inbox", inbox)?;
        it.runners.remove(&call);
        it.finished.retain(|&finished| finished != call);
        it.inbox.cancel(call);
        Ok(())
    })
}

/// Cancels the calls that are left.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_inbox_free(inbox: Option<Box<redkit_inbox>>) {
    free(inbox);
}

fn submit(
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
    start: impl FnOnce() -> Result<(Op, Runner)>,
) -> redkit_code {
    guarded(|| {
        let it = given("inbox", inbox)?;
        output(out, || {
            let (op, runner) = start()?;
            let call = it.inbox.submit(op);
            it.runners.insert(call, runner);
            if !std::mem::replace(&mut it.rung, true) {
                it.bell.ring();
            }
            Ok(call)
        })
    })
}

/// Yields a reply.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_call_async(
    client: Option<&redkit_client>,
    command: redkit_args,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("client", client)?;
        Ok((op::call(&it.client, command.read()?), it.runner.clone()))
    })
}

/// Yields a guard. It never re-enters, as all of a loop's calls share a thread.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_acquire_async(
    lock: Option<&redkit_lock>,
    wait: Option<&f64>,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("lock", lock)?;
        Ok((op::acquire_afresh(it.lock.clone(), optional_duration("wait", wait)?), it.runner.clone()))
    })
}

/// The guard can be freed at once, and that does not block.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_release_async(
    guard: Option<&redkit_guard>,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("guard", guard)?;
        Ok((op::release(&it.guard), it.runner.clone()))
    })
}

/// Yields whether it was lost.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_wait_ended_async(
    guard: Option<&redkit_guard>,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("guard", guard)?;
        Ok((op::guard_ended(&it.guard), it.runner.clone()))
    })
}

/// Yields an id.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_send_async(
    queue: Option<&redkit_queue>,
    message: Option<&redkit_outgoing>,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("queue", queue)?;
        Ok((op::send(&it.queue, given("message", message)?.read()?), it.runner.clone()))
    })
}

/// Yields a message, or none after `wait`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_queue_receive_async(
    queue: Option<&redkit_queue>,
    wait: Option<&f64>,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("queue", queue)?;
        Ok((op::receive(&it.queue, optional_duration("wait", wait)?), it.runner.clone()))
    })
}

/// The message can be freed at once.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_settle_async(
    message: Option<&redkit_message>,
    outcome: u32,
    delay: Option<&f64>,
    reason: redkit_str,
    inbox: Option<&mut redkit_inbox>,
    out: Option<&mut MaybeUninit<u32>>,
) -> redkit_code {
    submit(inbox, out, || {
        let it = given("message", message)?;
        Ok((op::settle(&it.message, verdict(outcome, delay, reason)?), it.runner.clone()))
    })
}
