//! A queue's keys. `docs/format.md` says what each holds.

use percent_encoding::utf8_percent_encode;

use super::MessageId;
use crate::connection::{Invocation, Script};
use crate::keys::{Name, SEPARATORS};

pub struct Keys {
    pub name: Name,
    pub urgent: String,
    pub suspects: String,
    delayed: String,
    pub parked: String,
    groups: String,
    pub marker: String,
    pub partitions: String,
    pub leases: String,
    pub claims: String,
    pub dead: String,
    pub paused: String,
    pub rate: String,
    pub done: String,
}

impl Keys {
    pub fn new(name: Name) -> Self {
        Self {
            urgent: name.companion("urgent"),
            suspects: name.companion("suspects"),
            delayed: name.companion("delayed"),
            parked: name.companion("parked"),
            groups: name.companion("groups"),
            marker: name.companion("marker"),
            partitions: name.companion("partitions"),
            leases: name.companion("leases"),
            claims: name.companion("claims"),
            dead: name.companion("dead"),
            paused: name.companion("paused"),
            rate: name.companion("rate"),
            done: name.companion("done"),
            name,
        }
    }

    pub fn bodies(&self, batch: MessageId) -> String {
        self.name.record("bodies", batch.encode(&mut Default::default()))
    }

    pub fn staged(&self, batch: MessageId) -> String {
        self.name.record("staged", batch.encode(&mut Default::default()))
    }

    pub fn dedupe(&self, key: &str) -> String {
        self.name.record("dedupe", &utf8_percent_encode(key, SEPARATORS).to_string())
    }

    pub fn receipt(&self, sender: &str) -> String {
        self.name.record("receipt", sender)
    }

    /// The keys that `store.lua` expects first.
    pub fn store(&self) -> [&String; 8] {
        [
            &self.name.key,
            &self.urgent,
            &self.suspects,
            &self.delayed,
            &self.parked,
            &self.groups,
            &self.marker,
            &self.partitions,
        ]
    }

    /// The keys that `transaction.lua` expects.
    pub fn for_commit(&self, messages: Vec<String>) -> Vec<String> {
        self.store().into_iter().chain([&self.claims]).cloned().chain(messages).collect()
    }

    /// Starts a script with the store's keys, then its `own`, then those of single `messages`.
    pub fn invoke(
        &self,
        script: &'static Script,
        own: &[&String],
        messages: &[String],
    ) -> Invocation<'static> {
        script.keys(self.store().into_iter().chain(own.iter().copied()).chain(messages))
    }
}
