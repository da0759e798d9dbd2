//! The holder's own view of how long it can trust what the server granted.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;

use crate::locked;

/// A monotonic instant that keeps counting while the machine is suspended.
pub type Moment = boot_time::Instant;

#[derive(Clone, Copy)]
enum State {
    Until(Moment),
    Lost,
    Released,
}

/// Once a lease has ended it stays ended, whatever replies arrive later.
pub struct Lease {
    state: Mutex<State>,
    ended: Notify,
}

/// The server's countdown began no earlier than `sent`. Stopping short of it allows for clocks that
/// run at different rates, and gives the holder time to hear of the loss.
fn trusted_until(sent: Moment, ttl: Duration) -> Moment {
    sent + (ttl - ttl / 20).saturating_sub(Duration::from_millis(2))
}

impl Lease {
    pub fn new(sent: Moment, ttl: Duration) -> Self {
        Self { state: Mutex::new(State::Until(trusted_until(sent, ttl))), ended: Notify::new() }
    }

    /// Moves a live lease to `next(deadline)`, and says whether it was live.
    fn update(&self, next: impl FnOnce(Moment) -> State) -> bool {
        let mut state = locked(&self.state);
        let State::Until(deadline) = *state else { return false };
        // Read the clock under the lock, so that no renewal revives a lease that was seen to end.
        let live = Moment::now() < deadline;
        *state = if live { next(deadline) } else { State::Lost };
        if !matches!(*state, State::Until(_)) {
            drop(state);
            self.ended.notify_waiters();
        }
        live
    }

    pub fn held(&self) -> bool {
        self.update(State::Until)
    }

    pub fn extend(&self, sent: Moment, ttl: Duration) -> bool {
        self.update(|deadline| State::Until(deadline.max(trusted_until(sent, ttl))))
    }

    pub fn lose(&self) {
        self.update(|_| State::Lost);
    }

    /// Ends the lease on purpose. Returns how long it had left, or `None` if it had already ended.
    pub fn release(&self) -> Option<Duration> {
        let left = self.remaining();
        self.update(|_| State::Released).then_some(left)
    }

    pub fn remaining(&self) -> Duration {
        match *locked(&self.state) {
            State::Until(deadline) => deadline.saturating_duration_since(Moment::now()),
            State::Lost | State::Released => Duration::ZERO,
        }
    }

    pub fn was_lost(&self) -> bool {
        !self.held() && matches!(*locked(&self.state), State::Lost)
    }

    /// Waits for the lease to end, either way.
    pub async fn ended(&self) {
        loop {
            let ended = self.ended.notified();
            if !self.held() {
                return;
            }
            let _ = tokio::time::timeout(self.remaining(), ended).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn a_late_renewal_does_not_revive_a_lease() {
        let lease = Lease::new(Moment::now(), Duration::ZERO);
        assert!(!lease.extend(Moment::now(), MINUTE));
        assert!(!lease.held() && lease.was_lost());
    }

    #[test]
    fn a_released_lease_is_not_a_lost_one() {
        let lease = Lease::new(Moment::now(), MINUTE);
        assert!(lease.release().is_some_and(|left| left < MINUTE - MINUTE / 20));
        lease.lose();
        assert!(!lease.held() && !lease.was_lost());
    }
}
