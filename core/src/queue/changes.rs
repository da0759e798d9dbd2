//! What each outcome does to a message: the one place that counts attempts and declares it dead.

use std::time::Duration;

use super::Spec;
use super::envelope::Envelope;
use super::holdings::{Holdings, Place};
use super::keys::Keys;
use super::pack::List;

const MAX_ERROR_BYTES: usize = 4096;
/// One crash is most often a deploy, so its messages go back to full speed. After a second they run alone.
pub const SUSPECT_AFTER: u32 = 2;

#[derive(Clone, Debug)]
pub enum Outcome {
    Ack,
    /// It did not run, or was stopped through no fault of its own.
    GiveBack,
    Rollback,
    Retry {
        delay: Option<Duration>,
        error: String,
    },
    Dead {
        error: String,
    },
    /// Its consumer died. `sole` if that held nothing else.
    Crashed {
        sole: bool,
    },
}

/// The messages that leave the queue and own something, as `finish.lua` takes them.
#[derive(Default)]
pub struct Endings {
    pub list: List,
    pub keys: Vec<String>,
}

impl Endings {
    pub fn add(&mut self, keys: &Keys, envelope: &Envelope, keep_body: bool) {
        let window = envelope.labels.as_ref().map_or(0, |labels| labels.dedupe_window);
        let mut ending = List::default();
        ending
            .bytes(envelope.id.to_bytes())
            .bytes(envelope.group().unwrap_or_default())
            .key(&mut self.keys, envelope.by_reference.filter(|_| !keep_body).map(|_| keys.body(envelope.id)))
            .key(&mut self.keys, envelope.dedupe_key().map(|key| keys.dedupe(key)))
            .int(if window > 0 { envelope.id.millis().saturating_add(window).min(1 << 52) } else { 1 });
        self.list.list(&ending);
    }
}

/// The writes for a set of outcomes, as `settle.lua` takes them.
#[derive(Default)]
pub struct Changes {
    emptied: List,
    returned: List,
    suspected: List,
    retried: List,
    died: List,
    endings: Endings,
}

impl Changes {
    /// Records an outcome and lets go of the message. Call it in order of delivery, which is the order
    /// in which messages return to the head. Returns false if the message was not held.
    pub fn settle(&mut self, spec: &Spec, holdings: &mut Holdings, place: Place, outcome: &Outcome) -> bool {
        let Some(element) = holdings.element(place) else { return false };
        if !(matches!(outcome, Outcome::Ack) && Envelope::is_bare(element)) {
            match holdings.envelope(place).expect("it is held") {
                Ok(envelope) => self.apply(spec, envelope, element, outcome),
                Err(_) if matches!(outcome, Outcome::Ack) => {}
                Err(why) => _ = self.died.bytes(element).bytes(why),
            }
        }
        if holdings.remove(place) {
            self.emptied.bytes(holdings.field(place.batch));
        }
        true
    }

    fn apply(&mut self, spec: &Spec, mut envelope: Envelope, element: &[u8], outcome: &Outcome) {
        let options = &spec.options;
        match outcome {
            Outcome::Ack => self.endings.add(&spec.keys, &envelope, false),
            Outcome::GiveBack => self.put_back(&envelope, element),
            Outcome::Rollback => {
                (envelope.rollbacks, envelope.crashes) = (envelope.rollbacks.saturating_add(1), 0);
                match options.max_rollbacks.filter(|&most| envelope.rollbacks > most) {
                    Some(most) => {
                        self.bury(spec, &envelope, &format!("it was rolled back more than {most} times"))
                    }
                    None => self.put_back(&envelope, &envelope.encode()),
                }
            }
            Outcome::Retry { error, .. } | Outcome::Dead { error } => {
                (envelope.attempts, envelope.crashes) = (envelope.attempts.saturating_add(1), 0);
                match outcome {
                    Outcome::Retry { delay, .. } if envelope.attempts < options.max_attempts => {
                        let delay = delay.unwrap_or_else(|| options.delay_after(envelope.attempts));
                        self.retried.bytes(envelope.encode()).int(delay.as_millis() as u64);
                    }
                    _ => self.bury(spec, &envelope, error),
                }
            }
            Outcome::Crashed { sole } => {
                let to_blame = *sole || envelope.crashes >= SUSPECT_AFTER;
                envelope.attempts = envelope.attempts.saturating_add(to_blame.into());
                envelope.crashes = envelope.crashes.saturating_add(1);
                if to_blame && envelope.attempts >= options.max_attempts {
                    self.bury(spec, &envelope, "its consumer died or was cut off while running it");
                } else {
                    self.put_back(&envelope, &envelope.encode());
                }
            }
        }
    }

    fn put_back(&mut self, envelope: &Envelope, element: &[u8]) {
        let list = if envelope.crashes >= SUSPECT_AFTER { &mut self.suspected } else { &mut self.returned };
        list.bytes(element);
    }

    fn bury(&mut self, spec: &Spec, envelope: &Envelope, error: &str) {
        let end =
            (0..=error.len().min(MAX_ERROR_BYTES)).rfind(|&end| error.is_char_boundary(end)).unwrap_or(0);
        tracing::warn!("message {} of queue {:?} is dead: {:?}", envelope.id, spec.name(), &error[..end]);
        self.died.bytes(envelope.encode()).bytes(&error[..end]);
        self.endings.add(&spec.keys, envelope, true);
    }

    pub fn keys(&self) -> &[String] {
        &self.endings.keys
    }

    /// Empty if there is nothing to write.
    pub fn encode(&self) -> Vec<u8> {
        let parts =
            [&self.emptied, &self.returned, &self.suspected, &self.retried, &self.died, &self.endings.list];
        if parts.iter().all(|part| part.is_empty()) {
            return Vec::new();
        }
        parts.into_iter().fold(&mut List::default(), List::list).int(self.keys().len() as u64).encode()
    }
}
