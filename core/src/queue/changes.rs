//! What each outcome does to a message: the one place that counts attempts and declares it dead.

use std::time::Duration;

use super::envelope::Envelope;
use super::holdings::{Holdings, Place};
use super::keys::Keys;
use super::{MessageId, Spec};
use crate::monitor::{Kind, Monitor};
use crate::pack::List;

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

/// What a message gives up when it leaves the queue, as `finish.lua` takes it. Its keys join `own_keys`.
pub fn ending(keys: &Keys, envelope: &Envelope, keep_body: bool, own_keys: &mut Vec<String>) -> List {
    let window = envelope.labels.as_ref().map_or(0, |labels| labels.dedupe_window);
    let (body, mut ending) = (envelope.body_place().filter(|_| !keep_body), List::default());
    ending
        .bytes(envelope.id.to_bytes())
        .bytes(envelope.group().unwrap_or_default())
        .key(own_keys, envelope.dedupe_key().map(|key| keys.dedupe(key)))
        .int(if window > 0 { envelope.id.millis().saturating_add(window).min(1 << 52) } else { 1 })
        .key(own_keys, body.map(|(batch, _)| keys.bodies(batch)))
        .int(body.map_or(0, |(_, field)| field));
    ending
}

/// Starts an entry of one of the lists below.
fn entry(list: &mut List, place: Place) -> &mut List {
    list.int(place.batch).int(place.index as u64)
}

/// The writes for a set of outcomes, as `settle.lua` takes them.
#[derive(Default)]
pub struct Changes {
    emptied: List,
    returned: List,
    suspected: List,
    retried: List,
    died: List,
    endings: List,
    /// For each hash, its key's place and then its fields.
    bodies: Vec<(MessageId, List)>,
    keys: Vec<String>,
    pub acked: usize,
    deaths: usize,
    first_death: Option<String>,
}

impl Changes {
    /// Records an outcome and lets go of the message. Call it in order of delivery, which is the order
    /// in which messages return to the head. Returns false if the message was not held.
    pub fn settle(&mut self, spec: &Spec, holdings: &mut Holdings, place: Place, outcome: &Outcome) -> bool {
        let Some(element) = holdings.element(place) else { return false };
        self.acked += usize::from(matches!(outcome, Outcome::Ack));
        if !(matches!(outcome, Outcome::Ack) && Envelope::is_bare(element)) {
            match holdings.envelope(place).expect("it is held") {
                Ok(envelope) if matches!(outcome, Outcome::GiveBack) => {
                    self.put_back(place, &envelope, element)
                }
                Ok(envelope) => self.apply(spec, place, envelope, outcome),
                Err(_) if matches!(outcome, Outcome::Ack) => {}
                Err(why) => {
                    self.note_death("one that cannot be read", why);
                    entry(&mut self.died, place).bytes(element).bytes(why);
                }
            }
        }
        if holdings.remove(place) {
            self.emptied.int(place.batch);
        }
        true
    }

    fn apply(&mut self, spec: &Spec, place: Place, mut envelope: Envelope, outcome: &Outcome) {
        let options = &spec.options;
        let death = match outcome {
            Outcome::Ack => {
                self.delete_body(spec, &envelope);
                return self.end(spec, place, &envelope);
            }
            Outcome::GiveBack => None,
            Outcome::Rollback => {
                (envelope.rollbacks, envelope.crashes) = (envelope.rollbacks.saturating_add(1), 0);
                let exceeded = options.max_rollbacks.filter(|&most| envelope.rollbacks > most);
                exceeded.map(|most| format!("it was rolled back more than {most} times"))
            }
            Outcome::Retry { error, .. } | Outcome::Dead { error } => {
                (envelope.attempts, envelope.crashes) = (envelope.attempts.saturating_add(1), 0);
                if let (Outcome::Retry { delay, .. }, true) =
                    (outcome, envelope.attempts < options.max_attempts)
                {
                    let delay = delay.unwrap_or_else(|| options.delay_after(envelope.attempts));
                    entry(&mut self.retried, place).bytes(envelope.encode()).int(delay.as_millis() as u64);
                    return;
                }
                Some(error.clone())
            }
            Outcome::Crashed { sole } => {
                let to_blame = *sole || envelope.crashes >= SUSPECT_AFTER;
                envelope.attempts = envelope.attempts.saturating_add(to_blame.into());
                envelope.crashes = envelope.crashes.saturating_add(1);
                let spent = to_blame && envelope.attempts >= options.max_attempts;
                spent.then(|| "its consumer died or was cut off while running it".into())
            }
        };
        match death {
            Some(error) => self.bury(spec, place, &envelope, &error),
            None => self.put_back(place, &envelope, &envelope.encode()),
        }
    }

    fn put_back(&mut self, place: Place, envelope: &Envelope, element: &[u8]) {
        let list = if envelope.crashes >= SUSPECT_AFTER { &mut self.suspected } else { &mut self.returned };
        entry(list, place).bytes(element);
    }

    fn bury(&mut self, spec: &Spec, place: Place, envelope: &Envelope, error: &str) {
        let end =
            (0..=error.len().min(MAX_ERROR_BYTES)).rfind(|&end| error.is_char_boundary(end)).unwrap_or(0);
        self.note_death(envelope.id, &error[..end]);
        entry(&mut self.died, place).bytes(envelope.encode()).bytes(&error[..end]);
        self.end(spec, place, envelope);
    }

    fn note_death(&mut self, which: impl std::fmt::Display, error: &str) {
        self.deaths += 1;
        self.first_death.get_or_insert_with(|| format!("{which}: {error:?}"));
    }

    /// Call it once the server has them. There is one event, however many died.
    pub fn report(&self, monitor: &Monitor, queue: &str) {
        monitor.tallies.messages_acked.add(self.acked);
        if let Some(first) = &self.first_death {
            monitor.tallies.messages_dead.add(self.deaths);
            let message = format_args!("queue {queue:?} has new dead letters, starting with {first}");
            monitor.report(Kind::MessagesDead, queue, message);
        }
    }

    /// Leaves its body alone.
    fn end(&mut self, spec: &Spec, place: Place, envelope: &Envelope) {
        if envelope.group().is_some() || envelope.dedupe_key().is_some() {
            entry(&mut self.endings, place).list(&ending(&spec.keys, envelope, true, &mut self.keys));
        }
    }

    /// Neighbours mostly share a hash, and so go with one command.
    fn delete_body(&mut self, spec: &Spec, envelope: &Envelope) {
        let Some((batch, field)) = envelope.body_place() else { return };
        if self.bodies.last().is_none_or(|(last, _)| *last != batch) {
            let mut fields = List::default();
            fields.key(&mut self.keys, Some(spec.keys.bodies(batch)));
            self.bodies.push((batch, fields));
        }
        self.bodies.last_mut().expect("it was just added").1.bytes(itoa::Buffer::new().format(field));
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// Empty if there is nothing to write.
    pub fn encode(&self) -> Vec<u8> {
        let mut bodies = List::default();
        self.bodies.iter().for_each(|(_, fields)| _ = bodies.list(fields));
        let parts = [
            &self.emptied,
            &self.returned,
            &self.suspected,
            &self.retried,
            &self.died,
            &self.endings,
            &bodies,
        ];
        if parts.iter().all(|part| part.is_empty()) {
            return Vec::new();
        }
        parts.into_iter().fold(&mut List::default(), List::list).int(self.keys().len() as u64).encode()
    }
}
