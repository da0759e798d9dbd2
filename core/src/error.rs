use std::fmt::Display;
use std::sync::Arc;

use crate::Reply;

/// The result of a redkit call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in terms of what the caller can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// The lock stayed busy for the whole wait.
    LockTimeout,
    /// The lease on a lock or a message ended before its holder was done.
    LockLost,
    /// The server could not be reached and the call had no effect: it is safe to repeat.
    Unavailable,
    /// The request was sent and no reply came: it may have been applied.
    OutcomeUnknown,
    /// The server refused the credentials.
    AuthError,
    /// The server replied with an error; see [`Error::server_code`].
    ServerError,
    /// A transaction ran out of retries.
    Conflict,
    /// The queue has reached its maximum length.
    QueueFull,
    /// The server may evict the keys that the call depends on.
    UnsafeServer,
    /// An argument is wrong, and nothing was sent.
    InvalidArgument,
    /// The client is closed.
    Closed,
    /// A fault in redkit, or the system refused it a thread or a descriptor.
    Internal,
}

/// Says what was being done, to which name, and why it failed. It never shows a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    /// Shared, as a broken pipeline has the same error for each of its commands.
    message: Arc<str>,
    server_code: Option<Box<str>>,
    sent: usize,
    replies: Option<Arc<Vec<Reply>>>,
    /// A connection that was working has broken, so a new one may well work.
    broken_connection: bool,
}

impl Error {
    /// Makes an error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into().into(),
            server_code: None,
            sent: 0,
            replies: None,
            broken_connection: false,
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same text as `Display` gives.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The first word of the server's error, such as `WRONGTYPE`.
    pub fn server_code(&self) -> Option<&str> {
        self.server_code.as_deref()
    }

    /// How many of the first messages of a `send_many`, or items of a `bulk_load`, the server is known to have.
    pub fn sent(&self) -> usize {
        self.sent
    }

    /// For a pipeline or a transaction that was applied in part: a reply, or an error, for every command.
    pub fn replies(&self) -> Option<&[Reply]> {
        self.replies.as_deref().map(Vec::as_slice)
    }

    pub(crate) fn with_replies(self, replies: Vec<Reply>) -> Self {
        Self { replies: Some(Arc::new(replies)), ..self }
    }

    /// For a call that failed after the first `sent` of its `things`.
    pub(crate) fn after(self, sent: usize, things: impl Display) -> Self {
        if sent == 0 {
            return self;
        }
        // `Unavailable` would say that the whole call is safe to repeat.
        let kind = if self.is_outage() { ErrorKind::OutcomeUnknown } else { self.kind };
        Self { kind, sent, ..self.context(format_args!("after the first {sent} {things}")) }
    }

    pub(crate) fn of_broken_connection(self) -> Self {
        Self { broken_connection: true, ..self }
    }

    pub(crate) fn is_broken_connection(&self) -> bool {
        self.broken_connection
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed")
    }

    pub(crate) fn internal(doing: &str, cause: impl Display) -> Self {
        Self::new(ErrorKind::Internal, format!("{doing}: {cause}"))
    }

    pub(crate) fn from_server(text: &str) -> Self {
        // Before Redis 7, a script's error comes wrapped in a description of the script.
        let unwrapped = text.strip_prefix("ERR Error running script").and_then(|rest| {
            ["WRONGTYPE ", "OOM ", "READONLY ", "NOPERM "]
                .iter()
                .find_map(|code| Some(&rest[rest.find(code)?..]))
        });
        let text = unwrapped.unwrap_or(text);
        // The rest of this one repeats the arguments, which may be secret.
        let text = text.split(", with args beginning with").next().unwrap_or(text);
        let code = text.split(' ').next().unwrap_or_default();
        let kind = match code {
            "NOAUTH" | "WRONGPASS" => ErrorKind::AuthError,
            "LOADING" | "BUSY" | "MASTERDOWN" | "NOREPLICAS" => ErrorKind::Unavailable,
            _ => ErrorKind::ServerError,
        };
        Self { server_code: Some(code.into()), ..Self::new(kind, text.replace(char::is_control, " ")) }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message).into(), ..self }
    }

    /// For a call whose task ended without answering it.
    pub(crate) fn runtime_gone() -> Self {
        Self::new(ErrorKind::OutcomeUnknown, "the runtime has shut down")
    }

    /// Names the operation. Debug formatting keeps control characters in a name out of terminals.
    pub(crate) fn during(self, doing: &str, name: &str) -> Self {
        self.context(format_args!("{doing} {name:?}"))
    }

    /// For a request that changes nothing or is undone for the caller, so is always safe to repeat.
    pub(crate) fn without_effect(self) -> Self {
        if self.is_outage() { self.with_kind(ErrorKind::Unavailable) } else { self }
    }

    pub(crate) fn is_outage(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::OutcomeUnknown)
    }
}
