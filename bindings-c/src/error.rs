use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use redkit::{Error, ErrorKind, Reply};

use crate::reply::{own, redkit_reply};

/// How a call ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum redkit_code {
    RedkitOk = 0,
    /// The lock stayed busy for the whole wait.
    RedkitLockTimeout,
    /// The lease on a lock or a message ended before its holder was done.
    RedkitLockLost,
    /// The server could not be reached and the call had no effect: it is safe to repeat.
    RedkitUnavailable,
    /// The request was sent and no reply came: it may have been applied.
    RedkitOutcomeUnknown,
    /// The server refused the credentials.
    RedkitAuthError,
    /// The server replied with an error.
    RedkitServerError,
    /// A transaction ran out of retries.
    RedkitConflict,
    /// The queue has reached its max_length.
    RedkitQueueFull,
    /// The server may evict the keys that the call depends on.
    RedkitUnsafeServer,
    /// An argument is wrong, and nothing was sent.
    RedkitInvalidArgument,
    /// The client is closed.
    RedkitClosed,
    /// A fault in redkit, or the system refused it a thread or a descriptor.
    RedkitInternal,
    /// The call's cancel token was fired.
    RedkitCancelled,
}

/// The details of a failure.
#[repr(C)]
pub struct redkit_error {
    /// What was being done, to which name, and why it failed.
    pub message: *const c_char,
    /// The first word of the server's error, or empty.
    pub server_code: *const c_char,
    /// How many of the first messages of a send, or items of a bulk load, went in.
    pub sent: usize,
}

pub enum Fault {
    Error(Error),
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub fn invalid(message: impl Into<String>) -> Fault {
    Error::new(ErrorKind::InvalidArgument, message).into()
}

thread_local! {
    static LAST: RefCell<(CString, CString, Option<Error>)> = RefCell::default();
}

pub(crate) fn code_of(kind: ErrorKind) -> redkit_code {
    use redkit_code::*;
    match kind {
        ErrorKind::LockTimeout => RedkitLockTimeout,
        ErrorKind::LockLost => RedkitLockLost,
        ErrorKind::Unavailable => RedkitUnavailable,
        ErrorKind::OutcomeUnknown => RedkitOutcomeUnknown,
        ErrorKind::AuthError => RedkitAuthError,
        ErrorKind::ServerError => RedkitServerError,
        ErrorKind::Conflict => RedkitConflict,
        ErrorKind::QueueFull => RedkitQueueFull,
        ErrorKind::UnsafeServer => RedkitUnsafeServer,
        ErrorKind::InvalidArgument => RedkitInvalidArgument,
        ErrorKind::Closed => RedkitClosed,
        ErrorKind::Internal => RedkitInternal,
    }
}

/// Runs a function's body, and turns its failure or panic into a code.
pub fn guarded(body: impl FnOnce() -> Result<()>) -> redkit_code {
    let ran = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|panic| Err(redkit::seam::panicked(&*panic).into()));
    let text = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
    let (code, details) = match ran {
        Ok(()) => return redkit_code::RedkitOk,
        Err(Fault::Cancelled) => {
            (redkit_code::RedkitCancelled, (text("the call was cancelled"), text(""), None))
        }
        Err(Fault::Error(error)) => (
            code_of(error.kind()),
            (text(&error.to_string()), text(error.server_code().unwrap_or("")), Some(error)),
        ),
    };
    // A destructor that runs as its thread ends has nowhere to leave the details.
    let _ = LAST.try_with(|last| last.replace(details));
    code
}

/// Drops a handle without letting a panic cross into C.
pub fn free<T>(handle: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

/// This thread's last failure. Its strings are valid until the thread's next one.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_last_error() -> redkit_error {
    let last = LAST.try_with(|last| {
        let (message, server_code, error) = &*last.borrow();
        redkit_error {
            message: message.as_ptr(),
            server_code: server_code.as_ptr(),
            sent: error.as_ref().map_or(0, Error::sent),
        }
    });
    last.unwrap_or(redkit_error { message: c"".as_ptr(), server_code: c"".as_ptr(), sent: 0 })
}

/// If this thread's last failure was a pipeline or a transaction applied in part: an array with a reply, or
/// an error, for every command. Otherwise null.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_last_error_replies() -> Option<Box<redkit_reply>> {
    let replies = LAST.try_with(|last| Some(last.borrow().2.as_ref()?.replies()?.to_vec()));
    Some(own(Reply::Array(replies.ok()??)))
}

/// Panics, so that a test can see it become REDKIT_INTERNAL.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_test_panic() -> redkit_code {
    guarded(|| std::panic::resume_unwind(Box::new("on purpose")))
}
