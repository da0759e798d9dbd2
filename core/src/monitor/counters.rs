use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub struct Tally(AtomicU64);

impl Tally {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a client has done in this process. Each only grows, and a forked child starts from zero.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            /// Each counter's name and value, for a metrics system.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }

        #[derive(Default)]
        pub struct Tallies {
            $(pub $name: Tally,)*
        }

        impl Tallies {
            pub fn read(&self) -> Counters {
                Counters { $($name: self.$name.0.load(Ordering::Relaxed),)* }
            }
        }
    };
}

counters! {
    /// Grants: one for each name, and none for a re-entry.
    locks_acquired,
    /// Grants that were lost before their release.
    locks_lost,
    /// Messages that the server accepted, duplicates included, outside transactions.
    messages_sent,
    /// Deliveries to a handler or to `receive`.
    messages_received,
    /// Acks that the server confirmed.
    messages_acked,
    /// Messages that this client moved to the dead letters.
    messages_dead,
    /// Calls of a worker's handler that ended in an error, as opposed to a rollback, a retry or a dead letter.
    handler_errors,
    /// Connections that were made in place of broken ones.
    reconnects,
    /// Events that were discarded because the listener was too far behind.
    events_dropped,
}
