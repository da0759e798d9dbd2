//! How far ahead of its handlers a worker claims.
//!
//! Claiming ahead is what makes fast handlers fast, and it is hoarding for slow ones. So a worker keeps
//! about ten milliseconds of work at its measured speed, and starts from none.

use std::time::Duration;

use super::envelope::Envelope;

const WORK_AHEAD: Duration = Duration::from_millis(10);
const MAX_AHEAD: usize = 2048;
const MAX_CLAIM: usize = 1024;
/// The most body bytes that a consumer fetches at once or keeps ahead, unless one message is larger.
pub const BYTES_AHEAD: usize = 4 << 20;

/// What a message counts for against [`BYTES_AHEAD`]. A group or a dedupe key takes the server several
/// commands to settle, so fewer of those are held at once, which keeps each exchange short.
pub fn weight(envelope: &Envelope) -> usize {
    let costly = envelope.group().or(envelope.dedupe_key()).is_some();
    envelope.size().max(if costly { BYTES_AHEAD / 128 } else { 0 })
}

#[derive(Default)]
pub struct Pace {
    /// A moving average, once anything has been handled.
    handling: Option<Duration>,
    /// Grows with each claim, so one quick message does not fetch a thousand slow ones.
    ramp: usize,
    message_bytes: usize,
}

impl Pace {
    pub fn handled(&mut self, took: Duration) {
        self.handling = Some(self.handling.map_or(took, |average| (average * 7 + took) / 8));
    }

    pub fn claimed(&mut self, count: usize, bytes: usize) {
        if let Some(average) = bytes.checked_div(count) {
            self.message_bytes = average;
            self.ramp = (self.ramp * 4).clamp(1, MAX_AHEAD);
        }
    }

    /// Starts over, after messages claimed ahead had to go back.
    pub fn reset(&mut self) {
        self.ramp = 0;
    }

    fn fit(&self) -> usize {
        BYTES_AHEAD / self.message_bytes.max(1)
    }

    /// How many messages to keep waiting for `slots` that work in parallel.
    pub fn ahead(&self, slots: usize) -> usize {
        let Some(handling) = self.handling.filter(|&handling| handling < WORK_AHEAD) else { return 0 };
        let in_time = WORK_AHEAD.as_nanos() as u64 * slots as u64 / (handling.as_nanos() as u64).max(1);
        (in_time.min(MAX_AHEAD as u64) as usize).min(self.ramp * slots).min(self.fit())
    }

    pub fn max_claim(&self) -> usize {
        self.fit().clamp(1, MAX_CLAIM)
    }
}
