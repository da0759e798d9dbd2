//! Requests that are safe to send again when a reply is lost.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Command, Invocation, Patience, Reply, Request, Router, Slot};
use crate::{Error, ErrorKind, Result};

const PAUSE: Duration = Duration::from_millis(10);

/// What a script is told about the copy of the request that it is running.
#[derive(Clone, Copy)]
pub struct Attempt {
    /// The server time, in milliseconds, after which no copy may act.
    pub deadline: u64,
    /// An earlier copy may have run, or may still arrive.
    pub repeated: bool,
}

pub struct Answer<T> {
    pub value: T,
    /// An earlier copy may have run, or may still arrive.
    pub repeated: bool,
}

impl Router {
    /// Sends copies until one is answered or `budget` is spent. The first may be silent for half the
    /// budget, which leaves time to try a fresh connection.
    async fn repeat<T, F>(&self, budget: Duration, send: impl Fn(Patience, bool) -> F) -> Result<Answer<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let end = Instant::now() + budget;
        let mut patience = Patience { silence: budget / 2, repeatable: true, ..Patience::once(budget) };
        let mut unanswered: Option<Error> = None;
        loop {
            let error = match send(patience, unanswered.is_some()).await {
                Ok(value) => return Ok(Answer { value, repeated: unanswered.is_some() }),
                Err(error) => error,
            };
            let lost = error.kind() == ErrorKind::OutcomeUnknown;
            // A server that is loading or busy refuses at once, where the link waits out other outages.
            let refused = error.kind() == ErrorKind::Unavailable && error.server_code().is_some();
            if !(lost || refused) || Instant::now() + PAUSE * 2 >= end {
                return Err(match unanswered {
                    // The last copy had little time, so the first one's fate says more.
                    Some(first) if !lost || first.message() != error.message() => {
                        error.with_kind(ErrorKind::OutcomeUnknown).context(first)
                    }
                    _ => error,
                });
            }
            if refused || unanswered.is_some() {
                sleep(PAUSE).await;
            }
            unanswered = unanswered.or(lost.then_some(error));
            patience.silence = end.saturating_duration_since(Instant::now());
        }
    }

    /// Sends commands that change nothing.
    pub async fn read(&self, slot: Slot, request: Request) -> Result<Vec<Reply>> {
        let request = &request;
        let send = |patience, _| async move { Ok(self.send(slot, request.clone(), patience).await?) };
        Ok(self.repeat(self.endpoint.timeout, send).await.map_err(Error::without_effect)?.value)
    }

    /// Sends one command that changes nothing.
    pub async fn query(&self, slot: Slot, command: &Command) -> Result<Reply> {
        self.read(slot, command.into()).await?.pop().unwrap_or(Reply::Nil).into_result()
    }

    /// Runs a script that is harmless however often and however late it runs.
    pub async fn run_idempotent<'a>(
        &self,
        slot: Slot,
        budget: Duration,
        invoke: impl Fn() -> Invocation<'a>,
    ) -> Result<Answer<Reply>> {
        self.repeat(budget.min(self.endpoint.timeout), |patience, _| invoke().run(self, slot, patience)).await
    }

    /// Runs a script that recognises its own repeats until the attempt's deadline, and refuses to act
    /// after it.
    pub async fn run_once<'a>(
        &self,
        slot: Slot,
        budget: Duration,
        invoke: impl Fn(Attempt) -> Invocation<'a>,
    ) -> Result<Answer<Reply>> {
        let timeout = self.endpoint.timeout;
        let mut resurveyed = false;
        loop {
            let deadline = self.recent_survey(slot).await?.server_now() + timeout.as_millis() as u64;
            let send = |patience, repeated| invoke(Attempt { deadline, repeated }).run(self, slot, patience);
            match self.repeat(budget.min(timeout), send).await {
                // The server's clock has moved on, or this process was paused.
                Err(error) if error.server_code() == Some("LATE") => {
                    self.endpoint.forget_survey(slot);
                    if error.kind() == ErrorKind::OutcomeUnknown {
                        return Err(error);
                    } else if std::mem::replace(&mut resurveyed, true) {
                        return Err(error.with_kind(ErrorKind::Unavailable));
                    }
                }
                answer => return answer,
            }
        }
    }
}
