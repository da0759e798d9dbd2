use std::fmt::Display;

/// Names and errors come from users, and a waiting event must not cost what they like.
const MAX_TEXT_BYTES: usize = 4096;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// What happened.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub(super) const COUNT: usize = [$($name),*].len();

            /// Its name in `snake_case`, which programs match on.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    /// A held lock was lost.
    LockLost = "lock_lost",
    /// A lock has been held for `warn_after`.
    LockHeldLong = "lock_held_long",
    /// A guard was garbage-collected, or its release could not reach the server.
    LockAbandoned = "lock_abandoned",
    /// A handler ended in an error.
    HandlerFailed = "handler_failed",
    /// A message has been held for `warn_after`.
    MessageHeldLong = "message_held_long",
    /// A message keeps being rolled back.
    MessageRolledBack = "message_rolled_back",
    /// Messages became dead letters.
    MessagesDead = "messages_dead",
    /// A consumer, here or elsewhere, lost its messages to others.
    LeaseLost = "lease_lost",
    /// A consumer's request failed, and it tries again.
    WorkerRetrying = "worker_retrying",
    /// A worker stopped, as it could never start.
    WorkerFailed = "worker_failed",
    /// A loaded value was not stored.
    CacheNotStored = "cache_not_stored",
    /// A broken connection was replaced.
    Reconnected = "reconnected",
    /// The server cannot give all the protection that it might.
    ServerUnsafe = "server_unsafe",
    /// The listener was too far behind.
    EventsDropped = "events_dropped",
}

impl Kind {
    /// Whether it is logged as an error. The others are warnings.
    pub fn is_error(self) -> bool {
        matches!(self, Self::HandlerFailed | Self::WorkerFailed)
    }
}

/// Something that an operator should know.
#[derive(Clone, Debug)]
pub struct Event {
    /// The host's number for the client.
    pub client: u32,
    /// What happened.
    pub kind: Kind,
    /// The lock, queue, cache or server that it is about, or empty.
    pub name: String,
    /// One sentence for a log.
    pub message: String,
}

fn clipped(text: &str) -> String {
    let end = (0..=text.len().min(MAX_TEXT_BYTES)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    text[..end].into()
}

impl Event {
    pub(super) fn new(client: u32, kind: Kind, name: &str, message: impl Display) -> Self {
        Self { client, kind, name: clipped(name), message: clipped(&message.to_string()) }
    }

    pub(super) fn trace(&self) {
        let (kind, name, message) = (self.kind.name(), &*self.name, &self.message);
        if self.kind.is_error() {
            tracing::error!(target: "redkit", kind, name, "{message}");
        } else {
            tracing::warn!(target: "redkit", kind, name, "{message}");
        }
    }
}
