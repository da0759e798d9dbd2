//! Events, counters and health.

use std::ffi::{CString, c_char, c_void};
use std::io::Write;
use std::mem::MaybeUninit;

use redkit::seam::{self, Listener};
use redkit::{Counters, Health, WorkerState};

use crate::client::redkit_client;
use crate::error::{guarded, redkit_code};
use crate::input::{given, output};
use crate::worker::redkit_worker;

/// Something that an operator should know. It is valid during the listener's call.
#[repr(C)]
pub struct redkit_event {
    /// What happened, such as "lock_lost". The docs list them.
    pub kind: *const c_char,
    /// The lock, queue, cache or server that it is about.
    pub name: *const c_char,
    /// One sentence for a log.
    pub message: *const c_char,
    /// Otherwise it is a warning.
    pub is_error: bool,
}

pub type redkit_listener = Option<extern "C" fn(event: *const redkit_event, context: *mut c_void)>;

pub(crate) fn standard_error() -> Listener {
    // One write keeps the line whole, and the host's standard error may be closed.
    Listener::Called(Box::new(|event| {
        drop(std::io::stderr().write_all(format!("redkit: {}\n", event.message).as_bytes()))
    }))
}

/// Sends the client's events to `listener` until the client is freed, or with null, to standard error again. It
/// is called for one at a time, on a thread that does nothing else. This and redkit_client_free wait for a call
/// of the last listener that is under way, unless they are made from it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_on_event(
    client: Option<&redkit_client>,
    listener: redkit_listener,
    context: *mut c_void,
) -> redkit_code {
    let context = context.expose_provenance();
    let calling = |listener: extern "C" fn(_, _)| {
        Listener::Called(Box::new(move |event| {
            let texts = [event.kind.name(), &event.name, &event.message]
                .map(|text| CString::new(text.replace('\0', " ")).unwrap_or_default());
            let [kind, name, message] = texts.each_ref().map(|text| text.as_ptr());
            let event = redkit_event { kind, name, message, is_error: event.kind.is_error() };
            listener(&raw const event, std::ptr::with_exposed_provenance_mut(context));
        }))
    };
    guarded(|| {
        seam::journal(&given("client", client)?.client).listen(listener.map_or_else(standard_error, calling));
        Ok(())
    })
}

/// What a client has done in this process. Each only grows. The docs say what they count.
#[repr(C)]
pub struct redkit_counters {
    pub locks_acquired: u64,
    pub locks_lost: u64,
    pub messages_sent: u64,
    pub messages_received: u64,
    pub messages_acked: u64,
    pub messages_dead: u64,
    pub handler_errors: u64,
    pub reconnects: u64,
    pub events_dropped: u64,
}

/// It costs no round trip.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_counters(client: Option<&redkit_client>) -> redkit_counters {
    let now = client.map_or_else(Counters::default, |client| client.client.counters());
    redkit_counters {
        locks_acquired: now.locks_acquired,
        locks_lost: now.locks_lost,
        messages_sent: now.messages_sent,
        messages_received: now.messages_received,
        messages_acked: now.messages_acked,
        messages_dead: now.messages_dead,
        handler_errors: now.handler_errors,
        reconnects: now.reconnects,
        events_dropped: now.events_dropped,
    }
}

/// What a worker is doing. Only the first is healthy.
#[repr(C)]
pub enum redkit_worker_state {
    /// It is handling messages, or waiting for them.
    RedkitWorkerRunning = 0,
    /// Its last request to the server failed, and it is trying again.
    RedkitWorkerFailing,
    /// A handler has run for the client's warn_after.
    RedkitWorkerStuck,
    RedkitWorkerStopping,
    RedkitWorkerStopped,
}

/// A worker at one instant.
#[repr(C)]
pub struct redkit_health {
    pub state: redkit_worker_state,
    /// How many handlers are running.
    pub busy: usize,
    /// How long the oldest of them has run.
    pub longest: u64,
    /// Why it is failing, or stopped by itself. Unless it is REDKIT_OK, redkit_last_error says more.
    pub error: redkit_code,
}

/// It costs no round trip.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_health(
    worker: Option<&redkit_worker>,
    out: Option<&mut MaybeUninit<redkit_health>>,
) -> redkit_code {
    guarded(|| {
        let Health { state, busy, longest, error, .. } = given("worker", worker)?.worker.health();
        let state = match state {
            WorkerState::Running => redkit_worker_state::RedkitWorkerRunning,
            WorkerState::Failing => redkit_worker_state::RedkitWorkerFailing,
            WorkerState::Stuck => redkit_worker_state::RedkitWorkerStuck,
            WorkerState::Stopping => redkit_worker_state::RedkitWorkerStopping,
            WorkerState::Stopped => redkit_worker_state::RedkitWorkerStopped,
        };
        let error = guarded(|| error.map_or(Ok(()), |error| Err(error.into())));
        output(out, || Ok(redkit_health { state, busy, longest: longest.as_millis() as u64, error }))
    })
}
